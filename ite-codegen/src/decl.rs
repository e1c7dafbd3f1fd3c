//! What one file declares, with its names not yet resolved.

use std::ops::{Range, RangeInclusive};

use ite_core::interface::{Limits, Origin, Scalar, Skipped, omg};
use ite_core::{Diagnostic, Source};

use crate::annotation::{Annotation, Target};

pub const MAX_FIELD_NUMBER: i64 = (1 << 29) - 1;

#[derive(Debug, Default)]
pub struct File {
    /// The name that other files import it by.
    pub name: String,
    pub source: Source,
    pub package: Name,
    pub syntax: Syntax,
    pub features: Features,
    pub imports: Vec<Import>,
    /// Each comes after the message that it is nested in.
    pub messages: Vec<Message>,
    pub enums: Vec<Enum>,
    pub services: Vec<Service>,
    pub extensions: Vec<Extension>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Syntax {
    #[default]
    Proto2,
    Proto3,
    Edition,
    /// Mapped from OMG IDL: like proto3, but with any number of packages, and with no need to import.
    Omg,
    /// Mapped from Rust, in the same way.
    Rust,
    /// Mapped from a script's comments, as OMG IDL is.
    Script,
}

/// The features of protobuf's editions that show on the wire. Unset ones are inherited.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    pub presence: Option<Presence>,
    pub packed: Option<bool>,
    pub delimited: Option<bool>,
    pub closed_enum: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    Explicit,
    Implicit,
    Required,
}

/// A piece of the file's text, and where it stands.
#[derive(Clone, Debug, Default)]
pub struct Name {
    pub text: String,
    pub at: Range<usize>,
}

#[derive(Debug)]
pub struct Import {
    pub path: Name,
    /// Whoever imports this file sees that one too.
    pub public: bool,
}

/// What every declaration has.
#[derive(Clone, Debug, Default)]
pub struct Site {
    pub name: Name,
    /// From its first token to its last.
    pub extent: Range<usize>,
    pub doc: String,
    pub annotations: Vec<Annotation>,
}

#[derive(Debug, Default)]
pub struct Message {
    pub site: Site,
    pub parent: Option<usize>,
    /// Its package, if that is not the file's.
    pub package: Option<String>,
    /// It only stands for its one field.
    pub boxes: bool,
    pub fields: Vec<Field>,
    pub oneofs: Vec<Site>,
    pub reserved: Reserved,
    pub extension_ranges: Vec<RangeInclusive<i64>>,
}

#[derive(Debug, Default)]
pub struct Reserved {
    pub numbers: Vec<RangeInclusive<i64>>,
    pub names: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Field {
    pub site: Site,
    pub number: i64,
    pub repeated: bool,
    pub ty: Name,
    pub map_key: Option<Scalar>,
    pub oneof: Option<u32>,
    pub features: Features,
    pub default: Option<(Constant, Range<usize>)>,
    /// What its type allows, before any annotation.
    pub limits: Option<Box<Limits>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Int(i128),
    Float(f64),
    Word(String),
    Bytes(Vec<u8>),
    /// A message in braces, which only a custom option takes.
    Aggregate,
}

#[derive(Debug, Default)]
pub struct Enum {
    pub site: Site,
    pub parent: Option<usize>,
    pub package: Option<String>,
    pub values: Vec<(Site, i64)>,
    pub allow_alias: bool,
    pub features: Features,
    pub reserved: Reserved,
}

#[derive(Debug, Default)]
pub struct Service {
    pub site: Site,
    pub package: Option<String>,
    /// Its name in OMG IDL.
    pub scoped: Option<String>,
    pub methods: Vec<Method>,
    pub skipped: Vec<Skipped>,
    /// Its methods are `#[block]` functions.
    pub own: bool,
}

#[derive(Debug, Default)]
pub struct Method {
    pub site: Site,
    pub request: Name,
    pub reply: Name,
    pub client_streams: bool,
    pub server_streams: bool,
    /// What OMG IDL declared and where, which for an inherited method may be another file.
    pub operation: Option<Box<(omg::Operation, Origin)>>,
    pub script: Option<Box<(ite_core::interface::Script, Origin)>>,
}

/// An `extend` block. It is checked, but its fields are no parameters.
#[derive(Debug, Default)]
pub struct Extension {
    pub parent: Option<usize>,
    pub extendee: Name,
    pub fields: Vec<Field>,
}

impl Name {
    /// A name that stands in no text.
    pub fn new(text: impl Into<String>) -> Name {
        Name { text: text.into(), at: 0..0 }
    }
}

impl Site {
    pub fn new(name: Name) -> Site {
        Site { extent: name.at.clone(), name, ..Site::default() }
    }
}

impl File {
    pub fn error(&self, at: &Range<usize>, message: impl Into<String>) -> Diagnostic {
        match self.source.text.is_empty() {
            true => Diagnostic::error(format!("{}: {}", self.source.path, message.into())),
            false => self.source.error(at.clone(), message),
        }
    }

    pub fn line(&self, name: &Name) -> u32 {
        if self.source.text.is_empty() { 0 } else { self.source.line(name.at.start) }
    }

    /// Every declaration that a comment can belong to, and the file's text.
    pub fn sites(&mut self) -> (Vec<(Target, &mut Site)>, &Source) {
        let mut sites = Vec::new();
        for Message { site, fields, oneofs, .. } in &mut self.messages {
            sites.extend(oneofs.iter_mut().chain([site]).map(|site| (Target::Other, site)));
            sites.extend(fields.iter_mut().map(|field| (Target::Field, &mut field.site)));
        }
        for Enum { site, values, .. } in &mut self.enums {
            sites.extend(
                values
                    .iter_mut()
                    .map(|(site, _)| site)
                    .chain([site])
                    .map(|site| (Target::Other, site)),
            );
        }
        for Service { site, methods, .. } in &mut self.services {
            sites.push((Target::Protocol, site));
            sites.extend(methods.iter_mut().map(|method| (Target::Method, &mut method.site)));
        }
        let extensions = self.extensions.iter_mut().flat_map(|extension| &mut extension.fields);
        sites.extend(extensions.map(|field| (Target::Other, &mut field.site)));
        (sites, &self.source)
    }
}
