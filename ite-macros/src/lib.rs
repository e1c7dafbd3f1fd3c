//! The macros of `ite`. What they expand to needs the crate `ite-runtime`.

use ite_codegen::rust::expand;
use proc_macro::TokenStream;

/// Exports the traits of a module as protocols, with the structs and enums that they use.
///
/// Each trait gets a method `into_service`, and the module gets the constants `PROTO` and
/// `DESCRIPTORS`. It needs the feature `server` of `ite-runtime`.
///
/// ```
/// #[ite_macros::protocol]
/// mod home {
///     pub trait Lamp {
///         fn dim(&mut self, #[ite(range(0, 100))] percent: u32);
///         fn is_on(&self) -> bool;
///     }
/// }
///
/// struct Bulb(u32);
///
/// impl home::Lamp for Bulb {
///     fn dim(&mut self, percent: u32) { self.0 = percent }
///     fn is_on(&self) -> bool { self.0 > 0 }
/// }
///
/// fn main() {
///     assert!(home::PROTO.contains("@ite range 0 100"));
///     // `service.run("127.0.0.1:50051")` would serve it.
///     let service = home::Lamp::into_service(Bulb(0)).named("Lamp rig", "1.2");
/// }
/// ```
#[proc_macro_attribute]
pub fn protocol(arguments: TokenStream, module: TokenStream) -> TokenStream {
    expand::protocol(arguments.into(), module.into()).into()
}

/// Makes a function a block of its file's protocol. List the file under `idl` in `ite.toml`.
///
/// ```
/// #[ite_macros::block]
/// fn is_done(#[ite(range(1, 10))] kilos: u32, minutes: u32) -> bool {
///     minutes >= 40 * kilos
/// }
///
/// fn main() {
///     assert!(is_done(2, 80));
/// }
/// ```
#[proc_macro_attribute]
pub fn block(arguments: TokenStream, function: TokenStream) -> TokenStream {
    expand::block(arguments.into(), function.into()).into()
}

/// Makes a model's state a contract, from the functions of an `impl` block. It needs the crate `ite-models`.
///
/// A function is an `#[invariant]`, or an `#[operation]` with `#[requires(…)]`, `#[branch("name", …)]` and
/// `#[ensures(…)]`. For the struct `Map`, the calls are the enum `MapCall`.
///
/// ```
/// use std::cell::Cell;
///
/// #[derive(Clone, Debug, PartialEq, Eq, Hash)]
/// struct Switch { is_on: bool }
///
/// #[ite_macros::contract]
/// impl Switch {
///     #[operation]
///     #[ensures(self.is_on != old.is_on)]
///     async fn toggle(&mut self, real: &Cell<bool>) -> Result<(), String> {
///         real.set(!real.get());
///         self.is_on = real.get();
///         Ok(())
///     }
/// }
///
/// fn main() -> std::io::Result<()> {
///     let (model, real) = (Switch { is_on: false }, Cell::new(false));
///     let tour = ite_models::contract::tour(model, &real, |own| own.is_on, |_| vec![SwitchCall::Toggle {}]);
///     ite_runtime::tokio::runtime::Builder::new_current_thread().build()?.block_on(tour).assert_complete();
///     Ok(())
/// }
/// ```
#[proc_macro_attribute]
pub fn contract(arguments: TokenStream, block: TokenStream) -> TokenStream {
    expand::contract(arguments.into(), block.into()).into()
}

/// Expands to the adapter of IDL files: a module for each package, and `generated_bindings()`.
///
/// Paths start at the crate's folder. After them may come `include = "folder"`,
/// `define = "NAME=VALUE"`, `template = "file"` and `server`.
///
/// ```
/// ite_macros::include_protocol!("tests/lamp.proto", server);
///
/// use home::{Level, lamp};
/// use ite_runtime::{Channel, server::Status};
///
/// struct Bulb;
///
/// impl lamp::Tool for Bulb {
///     async fn dim(&self, level: Level) -> Result<Level, Status> {
///         Ok(Level { percent: level.percent.min(100) })
///     }
/// }
///
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     let channel = Channel::new(std::sync::Arc::new(lamp::service(Bulb)));
///     let call = async { lamp::Adapter(&channel).dim(&Level { percent: 120 }).await };
///     assert_eq!(ite_runtime::tokio::runtime::Runtime::new()?.block_on(call)?.percent, 100);
///     Ok(())
/// }
/// ```
#[proc_macro]
pub fn include_protocol(arguments: TokenStream) -> TokenStream {
    expand::include_protocol(arguments.into()).into()
}
