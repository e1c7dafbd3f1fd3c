//! The front end for Rust: `#[protocol]` modules and `#[block]` functions.
//!
//! It reads a file under `idl` and a macro's input alike. Only positions differ: see `Positions`.

mod attributes;
pub mod expand;
mod services;
mod types;

use std::ops::Range;

use ite_core::{Diagnostic, Source};
use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::{Attribute, Ident, Item, ItemMod};

use crate::decl::{File, Import, Name, Site, Syntax};

/// Turns spans into ranges of the file's text.
enum Positions {
    /// The text was parsed here, so spans are ranges already.
    Text,
    /// A macro has tokens and no text. Each span gets a line of a made-up one, and an error's line
    /// leads back to it.
    Tokens(Vec<Span>),
}

struct Reader {
    file: File,
    positions: Positions,
    errors: Vec<Diagnostic>,
    /// The present module's package, and its types.
    package: String,
    declared: Vec<(String, types::Declared)>,
}

/// The deepest nesting of brackets in a file, which keeps the parser's stack small.
const MAX_NESTING: i32 = 64;

pub(crate) fn parse(name: String, source: Source) -> (File, Vec<Diagnostic>) {
    let mut reader = Reader::new(File { name, source, ..File::default() }, Positions::Text);
    match parse_items(&reader.file.source.text) {
        Ok(items) => reader.file_items(&items),
        Err(error) => reader.syntax_error(error),
    }
    if reader.errors.is_empty() && reader.file.services.is_empty() {
        reader.errors.push(reader.file.source.error(
            0..0,
            "the file has no `#[protocol]` module with a trait, and no `#[block]` function",
        ));
    }
    (reader.file, reader.errors)
}

fn parse_items(text: &str) -> syn::Result<Vec<Item>> {
    let tokens: proc_macro2::TokenStream = text.parse()?;
    let mut pending = vec![(tokens.clone(), 0)];
    while let Some((inner, depth)) = pending.pop() {
        for tree in inner {
            match tree {
                proc_macro2::TokenTree::Group(group) if depth == MAX_NESTING => {
                    return Err(syn::Error::new(
                        group.span_open(),
                        format!("this is nested more than {MAX_NESTING} deep"),
                    ));
                }
                proc_macro2::TokenTree::Group(group) => pending.push((group.stream(), depth + 1)),
                _ => {}
            }
        }
    }
    Ok(syn::parse2::<syn::File>(tokens)?.items)
}

/// The attribute that is this macro, by whatever path.
fn marker<'a>(attributes: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
    attributes
        .iter()
        .find(|attribute| attribute.path().segments.last().is_some_and(|last| last.ident == name))
}

impl Reader {
    fn new(file: File, positions: Positions) -> Reader {
        Reader {
            file: File { syntax: Syntax::Rust, ..file },
            positions,
            errors: Vec::new(),
            package: String::new(),
            declared: Vec::new(),
        }
    }

    fn range(&mut self, span: Span) -> Range<usize> {
        let Positions::Tokens(spans) = &mut self.positions else { return span.byte_range() };
        spans.push(span);
        // A new source, because the old one may have counted its lines.
        let text = std::mem::take(&mut self.file.source.text) + "x\n";
        self.file.source = Source::new("", text);
        spans.len() * 2 - 2..spans.len() * 2 - 1
    }

    fn error(&mut self, span: Span, message: impl Into<String>) {
        let at = self.range(span);
        self.errors.push(self.file.source.error(at, message));
    }

    fn syntax_error(&mut self, error: syn::Error) {
        error.into_iter().for_each(|error| self.error(error.span(), error.to_string()));
    }

    fn name(&mut self, ident: &Ident) -> Name {
        let text = ident.unraw().to_string();
        if !text.is_ascii() {
            self.error(ident.span(), "a name that is exported has to be ASCII");
        }
        Name { text, at: self.range(ident.span()) }
    }

    fn import(&mut self, name: &str) {
        let path = format!("google/protobuf/{name}.proto");
        if self.file.imports.iter().all(|import| import.path.text != path) {
            self.file.imports.push(Import { path: Name::new(path), public: false });
        }
    }

    fn file_items(&mut self, items: &[Item]) {
        let blocks = items.iter().filter_map(|item| match item {
            Item::Fn(function) => marker(&function.attrs, "block").map(|_| function),
            _ => None,
        });
        let stem =
            std::path::Path::new(&self.file.name).file_stem().unwrap_or_default().to_string_lossy();
        self.own_blocks(
            &stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
            &blocks.collect::<Vec<_>>(),
        );
        self.modules(items, true);
    }

    fn modules(&mut self, items: &[Item], top: bool) {
        for item in items {
            match item {
                Item::Mod(module) if let Some(attribute) = marker(&module.attrs, "protocol") => {
                    let arguments = attribute.meta.require_list().map(|list| list.tokens.clone());
                    self.module(arguments.unwrap_or_default(), module);
                }
                Item::Mod(ItemMod { content: Some((_, items)), .. }) => self.modules(items, false),
                Item::Fn(function) if !top && marker(&function.attrs, "block").is_some() => {
                    self.error(
                        function.sig.ident.span(),
                        "a `#[block]` function has to stand at the top of its file",
                    );
                }
                _ => {}
            }
        }
    }

    fn module(&mut self, arguments: proc_macro2::TokenStream, module: &ItemMod) {
        self.package = self.name(&module.ident).text;
        match attributes::package(arguments) {
            Ok(package) => self.package = package.unwrap_or(std::mem::take(&mut self.package)),
            Err(error) => self.syntax_error(error),
        }
        let Some((_, items)) = &module.content else {
            return self
                .error(module.ident.span(), "`#[protocol]` needs the module's items in braces");
        };
        self.declared = items.iter().filter_map(types::Declared::of).collect();
        for item in items {
            match item {
                Item::Struct(declared) => self.structure(declared),
                Item::Enum(declared) => self.enumeration(declared),
                Item::Trait(declared) => self.protocol(declared),
                _ => {}
            }
        }
        self.declared.clear();
    }

    /// A site whose name is made up, at the place of another.
    fn site_like(name: String, like: &Site) -> Site {
        Site::new(Name { text: name, at: like.name.at.clone() })
    }
}
