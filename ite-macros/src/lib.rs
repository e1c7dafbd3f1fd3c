//! The macros of `ite`. What they expand to needs the crate `ite-runtime`.

use ite_codegen::rust::expand;
use proc_macro::TokenStream;

/// Exports the traits of a module as protocols, with the structs and enums that they use.
///
/// Each trait gets a method `into_service`, and the module gets the constants `PROTO` and
/// `DESCRIPTORS`. It needs the feature `server` of `ite-runtime`.
#[proc_macro_attribute]
pub fn protocol(arguments: TokenStream, module: TokenStream) -> TokenStream {
    expand::protocol(arguments.into(), module.into()).into()
}

/// Makes a function a block of its file's protocol. List the file under `idl` in `ite.toml`.
#[proc_macro_attribute]
pub fn block(arguments: TokenStream, function: TokenStream) -> TokenStream {
    expand::block(arguments.into(), function.into()).into()
}

/// Makes a model's state a contract, from the functions of an `impl` block. It needs the crate `ite-models`.
///
/// A function is an `#[invariant]`, or an `#[operation]` with `#[requires(…)]`, `#[branch("name", …)]` and
/// `#[ensures(…)]`. For the struct `Map`, the calls are the enum `MapCall`.
#[proc_macro_attribute]
pub fn contract(arguments: TokenStream, block: TokenStream) -> TokenStream {
    expand::contract(arguments.into(), block.into()).into()
}

/// Expands to the adapter of IDL files: a module for each package, and `generated_bindings()`.
///
/// Paths start at the crate's folder. After them may come `include = "folder"`,
/// `define = "NAME=VALUE"`, `template = "file"` and `server`.
#[proc_macro]
pub fn include_protocol(arguments: TokenStream) -> TokenStream {
    expand::include_protocol(arguments.into()).into()
}
