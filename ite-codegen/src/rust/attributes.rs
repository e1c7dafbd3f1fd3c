//! `#[ite(…)]` and doc comments.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::meta::ParseNestedMeta;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Ident, Lit, LitInt, LitStr, Meta, Token, Type};

use super::Reader;
use crate::annotation::{self, Annotation, CheckFunction, Meaning, Reference, Target};
use crate::decl::Site;

/// The argument of `#[protocol(package = "a.b")]`.
pub fn package(arguments: TokenStream) -> syn::Result<Option<String>> {
    let mut package = None;
    let parser = syn::meta::parser(|meta| {
        if !meta.path.is_ident("package") {
            return Err(meta.error("expected `package = \"a.b\"`"));
        }
        let name: LitStr = meta.value()?.parse()?;
        if !name.value().split('.').all(annotation::is_name) {
            return Err(syn::Error::new(
                name.span(),
                "a package is written as names with dots between them",
            ));
        }
        package = Some(name.value());
        Ok(())
    });
    parser.parse2(arguments).map(|()| package)
}

fn doc(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair)
            if pair.path.is_ident("doc")
                && let Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) = &pair.value =>
        {
            Some(text.value())
        }
        _ => None,
    });
    let lines: Vec<String> =
        lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned()).collect();
    lines.join("\n").trim().to_owned()
}

/// A literal or a name, quoted as in a comment's annotation.
fn value(input: ParseStream) -> syn::Result<String> {
    let sign = if input.parse::<Option<Token![-]>>()?.is_some() { "-" } else { "" };
    let text = match input.peek(Lit) {
        false => input
            .parse::<Ident>()
            .map_err(|error| syn::Error::new(error.span(), "expected a literal or a name"))?
            .to_string(),
        true => match input.parse()? {
            Lit::Str(text) => text.value(),
            Lit::Char(c) => c.value().to_string(),
            Lit::Int(n)
                if n.suffix().starts_with(['i', 'u']) && n.suffix() != "us"
                    || n.suffix().is_empty() =>
            {
                n.base10_digits().to_owned()
            }
            other => other.to_token_stream().to_string().replace('_', ""),
        },
    };
    Ok(format!(" \"{sign}{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
}

impl Reader {
    /// A declaration's site, and its `tag` if it has one. `result` is a method's.
    pub(super) fn site(
        &mut self,
        ident: &Ident,
        attributes: &[Attribute],
        target: Target,
        result: Option<&Type>,
    ) -> (Site, Option<i64>) {
        let (mut site, mut tag) =
            (Site { doc: doc(attributes), ..Site::new(self.name(ident)) }, None);
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("ite")) {
            let parsed = attribute.parse_nested_meta(|meta| {
                if meta.path.is_ident("tag") {
                    tag = Some(meta.value()?.parse::<LitInt>()?.base10_parse()?);
                    return if target == Target::Field {
                        Ok(())
                    } else {
                        Err(meta.error("`tag` belongs to a field or a parameter"))
                    };
                }
                let (meaning, at) = (self.meaning(&meta, result)?, self.range(meta.path.span()));
                let annotation = Annotation { meaning, place: self.file.source.place(at) };
                match annotation.meaning.fits(target) {
                    true => site.annotations.push(annotation),
                    false => self.errors.push(annotation.misplaced(Some(&site.name.text))),
                }
                Ok(())
            });
            parsed.unwrap_or_else(|error| self.syntax_error(error));
        }
        (site, tag)
    }

    fn meaning(&mut self, meta: &ParseNestedMeta, result: Option<&Type>) -> syn::Result<Meaning> {
        let mut text = meta.path.require_ident()?.to_string();
        if text == "check" {
            return self.check(meta.value()?, result).map(Meaning::Check);
        } else if meta.input.peek(Token![=]) {
            text += &value(meta.value()?)?;
        } else if meta.input.peek(syn::token::Paren) {
            let inside;
            syn::parenthesized!(inside in meta.input);
            text.extend(inside.parse_terminated(value, Token![,])?);
        }
        annotation::parse(&text).map_err(|cause| syn::Error::new(meta.path.span(), cause))
    }

    /// `name(low: i32, high: i32)`, or `name` alone for one reference value `expected` of the result's type.
    fn check(&mut self, input: ParseStream, result: Option<&Type>) -> syn::Result<CheckFunction> {
        if input.peek(LitStr) {
            let text: LitStr = input.parse()?;
            return match annotation::parse(&format!("check {}", text.value())) {
                Ok(Meaning::Check(check)) => Ok(check),
                _ => text.parse_with(|input: ParseStream| self.check(input, result)),
            };
        }
        let name: Ident = input.parse()?;
        let mut references: Vec<(String, Type)> =
            result.iter().map(|ty| ("expected".to_owned(), (*ty).clone())).collect();
        if input.peek(syn::token::Paren) {
            let inside;
            syn::parenthesized!(inside in input);
            let reference = |input: ParseStream| {
                Ok((
                    input.parse::<Ident>()?,
                    input.parse::<Token![:]>().and_then(|_| input.parse())?,
                ))
            };
            references = inside
                .parse_terminated(reference, Token![,])?
                .into_iter()
                .map(|(name, ty)| (self.name(&name).text, ty))
                .collect();
        }
        let references = references.into_iter().filter_map(|(name, ty)| {
            let field = self.field_type(&ty)?;
            if field.map_key.is_some() {
                self.error(ty.span(), "a map cannot be a reference value");
            }
            Some(Reference { name, list: field.repeated, ty: field.ty.text })
        });
        Ok(CheckFunction { references: references.collect(), name: self.name(&name).text })
    }
}
