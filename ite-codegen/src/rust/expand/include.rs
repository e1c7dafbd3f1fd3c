//! `include_protocol!`

use std::path::PathBuf;

use ite_core::Diagnostics;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Ident, LitStr, Token};

use crate::Idl;
use crate::emit::{Adapter, Options};

#[derive(Default)]
struct Arguments {
    idl: Idl,
    server: bool,
    template: Option<PathBuf>,
    /// Where errors in the files are shown.
    first: Option<Span>,
}

fn arguments(input: ParseStream) -> syn::Result<Arguments> {
    let base = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| ".".into()));
    let mut all = Arguments::default();
    while !input.is_empty() || all.first.is_none() {
        if input.peek(Ident) && all.first.is_some() {
            let key: Ident = input.parse()?;
            let value = || {
                input
                    .parse::<Token![=]>()
                    .and_then(|_| input.parse::<LitStr>())
                    .map(|text| text.value())
            };
            match key.to_string().as_str() {
                "server" => all.server = true,
                "include" => all.idl.includes.push(base.join(value()?)),
                "define" => all.idl.defines.push(value()?),
                "template" => all.template = Some(base.join(value()?)),
                _ => {
                    return Err(syn::Error::new(
                        key.span(),
                        "expected `include`, `define`, `template` or `server`",
                    ));
                }
            }
        } else {
            let path: LitStr = input.parse()?;
            all.first.get_or_insert(path.span());
            all.idl.files.push(base.join(path.value()));
        }
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    all.idl.base = base;
    Ok(all)
}

pub fn include_protocol(input: TokenStream) -> TokenStream {
    let expanded = arguments.parse2(input).and_then(|arguments| {
        let error = |message: String| {
            syn::Error::new(arguments.first.unwrap_or_else(Span::call_site), message)
        };
        let (text, inputs) = generate(&arguments)
            .map_err(|errors| error(errors.to_string().replacen("error: ", "", 1)))?;
        let adapter: TokenStream = text
            .parse()
            .map_err(|_| error("the template is not made of Rust's tokens".to_owned()))?;
        // The compiler builds the crate again when a file that it includes has changed.
        Ok(quote!(#(const _: &[u8] = ::core::include_bytes!(#inputs);)* #adapter))
    });
    expanded.unwrap_or_else(syn::Error::into_compile_error)
}

/// The adapter, and the files that it was made from.
fn generate(arguments: &Arguments) -> Result<(String, Vec<String>), Diagnostics> {
    let (loaded, mut options) = (arguments.idl.load()?, Options::new(arguments.server));
    arguments
        .template
        .iter()
        .try_for_each(|path| options.add_template(&loaded.interface, None, path))?;
    let inputs = loaded
        .paths
        .iter()
        .flatten()
        .chain(&arguments.template)
        .map(|path| path.to_string_lossy().into_owned());
    Ok((Adapter::new(&loaded, &[], &options).in_one_text(), inputs.collect()))
}
