//! What the macros of `ite-macros` expand to.

mod contract;
mod include;
mod server;

use ite_core::{Diagnostic, Interface};
use proc_macro2::{Literal, Span, TokenStream};
use quote::quote;
use syn::{Attribute, FnArg, Item, ItemFn, ItemMod, Signature, TraitItem};

use super::{Positions, Reader};
use crate::decl::File;
use crate::emit::descriptors;
pub use contract::contract;
pub use include::include_protocol;

pub fn protocol(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let Ok(mut module) = syn::parse2::<ItemMod>(input.clone()) else {
        return misplaced("`#[protocol]` goes on a module", &input);
    };
    let linked = link(|reader| reader.module(arguments, &module));
    let Some((_, items)) = &mut module.content else { return linked.err().unwrap_or_default() };
    items.iter_mut().for_each(strip_item);
    let added = linked.map(|interface| {
        let parts: Vec<TokenStream> =
            items.iter_mut().map(|item| server::item(item, &interface)).collect();
        let proto = crate::emit::proto_files(&interface).pop().unwrap_or_default().1;
        let descriptors =
            descriptors::json(&interface, &interface.protocols.iter().collect::<Vec<_>>());
        let interface = embedded(&interface);
        quote! {
            #interface
            /// The protocols of this module, as a `.proto` file with their annotations.
            #[allow(dead_code)]
            pub const PROTO: &str = #proto;
            /// The descriptors of this module's blocks, as JSON.
            #[allow(dead_code)]
            pub const DESCRIPTORS: &str = #descriptors;
            #(#parts)*
        }
    });
    // After an error, the items are still there for the code that uses them.
    let added = added
        .unwrap_or_else(|errors| items.iter_mut().map(server::stand_in).chain([errors]).collect());
    items.push(Item::Verbatim(added));
    quote!(#module)
}

pub fn block(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let Ok(mut function) = syn::parse2::<ItemFn>(input.clone()) else {
        return misplaced("`#[block]` goes on a function", &input);
    };
    let linked = link(|reader| {
        if let Some(first) = arguments.into_iter().next() {
            reader.error(
                first.span(),
                "`#[block]` takes no arguments: annotations go in `#[ite(…)]`",
            );
        }
        match function.sig.receiver() {
            Some(receiver) => reader.error(receiver.self_token.span, "a block is a free function"),
            None => reader.own_blocks("blocks", &[&function]),
        }
    });
    strip_function(&mut function.attrs, &mut function.sig);
    let added = linked.map(|interface| {
        let (name, interface, handler) = (
            &function.sig.ident,
            embedded(&interface),
            server::handler(&function.sig, 0, &interface, None),
        );
        quote! {
            #[doc(hidden)]
            #[allow(dead_code)]
            pub mod #name {
                #interface
                pub fn service() -> ::ite_runtime::server::Service {
                    ::ite_runtime::server::Service::default() #handler
                }
            }
        }
    });
    let added = added.unwrap_or_else(|errors| errors);
    quote!(#function #added)
}

fn misplaced(message: &str, input: &TokenStream) -> TokenStream {
    let error = syn::Error::new(Span::call_site(), message).into_compile_error();
    quote!(#error #input)
}

/// Reads and links. Each error is given back on the tokens that it is about.
fn link(read: impl FnOnce(&mut Reader)) -> Result<Interface, TokenStream> {
    let mut reader = Reader::new(File::default(), Positions::Tokens(Vec::new()));
    read(&mut reader);
    let linked = if reader.errors.is_empty() {
        crate::load::link_alone(reader.file)
    } else {
        Err(reader.errors.into_iter().collect())
    };
    let on_tokens = |error: Diagnostic| {
        let span = match (&reader.positions, &error.place) {
            (Positions::Tokens(spans), Some(place)) => spans.get(place.line as usize - 1).copied(),
            _ => None,
        };
        let label = error.label.as_ref().map(|label| format!(": {label}")).unwrap_or_default();
        syn::Error::new(span.unwrap_or_else(Span::call_site), error.message.clone() + &label)
            .into_compile_error()
    };
    linked.map_err(|errors| errors.into_iter().map(on_tokens).collect())
}

fn embedded(interface: &Interface) -> TokenStream {
    let bytes = Literal::byte_string(&interface.encode());
    quote! {
        #[allow(dead_code)]
        static __ITE: ::ite_runtime::server::Embedded = ::ite_runtime::server::Embedded::new(#bytes);
    }
}

/// Removes `#[ite(…)]`, which the compiler does not know.
fn strip(attributes: &mut Vec<Attribute>) {
    attributes.retain(|attribute| !attribute.path().is_ident("ite"));
}

/// A parameter may have a doc comment for its block, which Rust does not allow.
fn strip_function(attributes: &mut Vec<Attribute>, signature: &mut Signature) {
    strip(attributes);
    for input in &mut signature.inputs {
        if let FnArg::Typed(parameter) = input {
            parameter.attrs.retain(|attribute| {
                !attribute.path().is_ident("ite") && !attribute.path().is_ident("doc")
            });
        }
    }
}

fn strip_item(item: &mut Item) {
    match item {
        Item::Struct(own) => own
            .fields
            .iter_mut()
            .map(|field| &mut field.attrs)
            .chain([&mut own.attrs])
            .for_each(strip),
        Item::Enum(own) => own
            .variants
            .iter_mut()
            .map(|variant| &mut variant.attrs)
            .chain([&mut own.attrs])
            .for_each(strip),
        Item::Trait(own) => {
            strip(&mut own.attrs);
            for item in &mut own.items {
                if let TraitItem::Fn(method) = item {
                    strip_function(&mut method.attrs, &mut method.sig);
                }
            }
        }
        _ => {}
    }
}
