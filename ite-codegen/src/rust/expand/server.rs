//! The code that serves a vendor's plain Rust types and traits.

use ite_core::Interface;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Fields, Ident, Item, ItemEnum, ItemStruct, ItemTrait, ReceiverKind, ReturnType, Signature,
    TraitItem, Type, parse_quote,
};

use crate::rust::services::{HOLDER, Shape, owned};
use crate::rust::types::{is_plain, outermost};

/// Changes an item as it needs, and gives what goes beside it.
pub fn item(item: &mut Item, interface: &Interface) -> TokenStream {
    let message = |ident: &Ident| {
        let own = |message: &ite_core::interface::Message| {
            interface[message.origin.file].root && ident.unraw() == message.short_name()
        };
        interface.messages.iter().position(own).unwrap_or(0)
    };
    match item {
        Item::Struct(own) => structure(own, message(&own.ident)),
        Item::Enum(own) if is_plain(own) => cases(own),
        Item::Enum(own) => oneof(own, message(&own.ident)),
        Item::Trait(own) => {
            let service = service(own, interface);
            finish_trait(own, &service);
            TokenStream::new()
        }
        _ => TokenStream::new(),
    }
}

/// Like `item`, where there is no interface, so that the real error is the only one.
pub fn stand_in(item: &mut Item) -> TokenStream {
    if let Item::Trait(own) = item {
        finish_trait(own, &quote!(::ite_runtime::server::Service::default()));
    }
    TokenStream::new()
}

fn wire(name: &Ident, from: &TokenStream, into: &TokenStream) -> TokenStream {
    quote! {
        #[allow(unused_variables)]
        impl ::ite_runtime::server::Wire for #name {
            fn from_value(value: ::ite_runtime::server::Value, interface: &::ite_runtime::server::Interface) -> ::ite_runtime::server::Read<Self> {
                #from
            }

            fn into_value(self, interface: &::ite_runtime::server::Interface) -> ::ite_runtime::server::Value {
                #into
            }
        }
    }
}

fn structure(own: &ItemStruct, id: usize) -> TokenStream {
    let (names, indices): (Vec<_>, Vec<u32>) =
        own.fields.iter().map(|field| &field.ident).zip(0..).unzip();
    let from = quote!(::core::result::Result::Ok(Self { #(#names: ::ite_runtime::server::field(&value, interface, #indices)?),* }));
    let fields = quote!(
        ::std::vec![#((#indices, ::ite_runtime::server::Wire::into_value(self.#names, interface))),*]
    );
    wire(&own.ident, &from, &quote!(::ite_runtime::server::message(interface, #id, #fields)))
}

fn cases(own: &ItemEnum) -> TokenStream {
    let variants: Vec<_> = own.variants.iter().map(|variant| &variant.ident).collect();
    let texts: Vec<_> = variants.iter().map(|variant| variant.unraw().to_string()).collect();
    let from = quote!(::ite_runtime::server::case(&value, [#((#texts, Self::#variants)),*]));
    wire(
        &own.ident,
        &from,
        &quote!(::core::convert::From::from(match self { #(Self::#variants => #texts),* })),
    )
}

fn oneof(own: &ItemEnum, id: usize) -> TokenStream {
    let arms = own.variants.iter().zip(0u32..).map(|(variant, index)| {
        let name = &variant.ident;
        let (pattern, inner) = if matches!(variant.fields, Fields::Unit) { (quote!(Self::#name), quote!(())) } else { (quote!(Self::#name(inner)), quote!(inner)) };
        let from = quote! {
            if let ::core::option::Option::Some(#inner) = ::ite_runtime::server::field(&value, interface, #index)? {
                return ::core::result::Result::Ok(#pattern);
            }
        };
        (from, quote!(#pattern => (#index, ::ite_runtime::server::Wire::into_value(#inner, interface)),))
    });
    let ((from, into), none): ((TokenStream, TokenStream), _) =
        (arms.unzip(), format!("no variant of `{}` is set", own.ident));
    let from = quote!(#from ::core::result::Result::Err(::core::convert::From::from(#none)));
    wire(
        &own.ident,
        &from,
        &quote!(::ite_runtime::server::message(interface, #id, ::std::vec![match self { #into }])),
    )
}

fn methods(own: &ItemTrait) -> impl Iterator<Item = &Signature> {
    own.items
        .iter()
        .filter_map(|item| if let TraitItem::Fn(method) = item { Some(&method.sig) } else { None })
}

fn service(own: &ItemTrait, interface: &Interface) -> TokenStream {
    let ids = interface
        .protocols
        .iter()
        .find(|protocol| own.ident.unraw() == protocol.service)
        .map_or(&[][..], |protocol| &protocol.methods);
    // One method that changes the tool makes all of them take turns.
    let exclusive = methods(own).any(|method| {
        matches!(
            method.receiver().map(|own| &own.kind),
            Some(ReceiverKind::Reference(_, _, Some(_)))
        )
    });
    let (tool, receiver) = match exclusive {
        true => {
            (quote!(::ite_runtime::tokio::sync::Mutex::new(self)), quote!(&mut *tool.lock().await))
        }
        false => (quote!(self), quote!(&*tool)),
    };
    let handlers = methods(own)
        .zip(ids)
        .map(|(method, id)| handler(method, id.index(), interface, Some((&own.ident, &receiver))));
    quote! {
        let tool = ::std::sync::Arc::new(#tool);
        ::ite_runtime::server::Service::default() #(#handlers)*
    }
}

/// `.method(…)`, for a trait's method with its receiver, or else for a function of the module above.
pub fn handler(
    signature: &Signature,
    id: usize,
    interface: &Interface,
    receiver: Option<(&Ident, &TokenStream)>,
) -> TokenStream {
    let (shape, method, name) = (Shape::of(signature), &interface.methods[id], &signature.ident);
    let [holds_request, holds_reply] =
        [method.request, method.reply].map(|id| interface[id].name.ends_with(HOLDER));
    let (mut reads, mut arguments) = (TokenStream::new(), Vec::new());
    for (index, parameter) in (0u32..).zip(&shape.parameters) {
        let local = format_ident!("argument_{index}");
        let borrows = matches!(&*parameter.ty, Type::Reference(_));
        let owner = match outermost(owned(&parameter.ty)).unwrap_or_default().0.as_str() {
            "str" => quote!(::std::string::String),
            "Vec" => quote!(::std::vec::Vec<_>),
            _ => quote!(_),
        };
        let read = if shape.requests.is_some() {
            quote!(call.requests(#holds_request))
        } else {
            quote!(call.argument(#index)?)
        };
        reads.extend(quote!(let #local: #owner = #read;));
        arguments.push(if borrows { quote!(&#local) } else { quote!(#local) });
    }
    let (tool, mut result) = match receiver {
        Some((protocol, receiver)) => {
            (quote!(&tool), quote!(<Self as #protocol>::#name(#receiver, #(#arguments),*)))
        }
        None => (quote!(&::std::sync::Arc::new(())), quote!(super::#name(#(#arguments),*))),
    };
    result.extend(signature.asyncness.map(|_| quote!(.await)));
    if shape.fallible {
        result = quote_spanned!(signature.output.span()=> #result.map_err(::ite_runtime::server::status_of)?);
    }
    let answer = format_ident!("{}", if shape.streams { "replies" } else { "reply" });
    quote! {
        .method(__ITE.get(), #id, #tool, |#[allow(unused_variables)] tool, #[allow(unused_mut)] mut call| async move {
            #reads
            let result = #result;
            call.#answer(result, #holds_reply)
        })
    }
}

/// A server needs a tool and its futures to be `Send`, which `async fn` in a trait cannot say.
fn finish_trait(own: &mut ItemTrait, service: &TokenStream) {
    for item in &mut own.items {
        if let TraitItem::Fn(method) = item
            && method.sig.asyncness.take().is_some()
        {
            let result = if let ReturnType::Type(_, ty) = &method.sig.output {
                quote!(#ty)
            } else {
                quote!(())
            };
            method.sig.output = parse_quote!(-> impl ::core::future::Future<Output = #result> + ::core::marker::Send);
            if let Some(body) = &mut method.default {
                *body = parse_quote!({ async move #body });
                method.attrs.push(parse_quote!(#[allow(clippy::manual_async_fn)]));
            }
        }
    }
    own.colon_token.get_or_insert_default();
    own.supertraits.extend::<[syn::TypeParamBound; 3]>([
        parse_quote!(::core::marker::Send),
        parse_quote!(::core::marker::Sync),
        parse_quote!('static),
    ]);
    own.items.push(parse_quote! {
        /// Offers this tool over gRPC or in this process.
        #[allow(unused_variables, dead_code, clippy::let_unit_value)]
        fn into_service(self) -> ::ite_runtime::server::Service where Self: ::core::marker::Sized {
            #service
        }
    });
}
