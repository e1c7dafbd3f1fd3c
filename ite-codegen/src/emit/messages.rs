//! Messages, oneofs and enumerations as Rust types, on prost's derives.

use askama::Template;
use ite_core::Value;
use ite_core::interface::{EnumId, Field, Kind, MessageId, Scalar, Shape, WellKnown};

use super::adapter::Adapter;
use super::comments::{doc, doc_or};
use super::names::{self, ModuleId};
use super::render;

/// A field of a struct, or a variant of a oneof.
struct Member {
    doc: String,
    attribute: String,
    name: String,
    ty: String,
}

#[derive(Template)]
#[template(path = "message.rs.j2", escape = "none")]
struct Struct<'a> {
    doc: String,
    name: &'a str,
    members: Vec<Member>,
}

#[derive(Template)]
#[template(path = "oneof.rs.j2", escape = "none")]
struct Oneof<'a> {
    doc: String,
    name: &'a str,
    members: Vec<Member>,
}

#[derive(Template)]
#[template(path = "enumeration.rs.j2", escape = "none")]
struct Enumeration<'a> {
    doc: String,
    name: &'a str,
    /// Each with its doc and its number.
    variants: Vec<(String, String, i32)>,
}

/// The name in `prost_types` of a type that is not generated.
pub fn provided(full_name: &str) -> Option<&str> {
    let name = full_name.strip_prefix("google.protobuf.")?;
    (WellKnown::named(full_name).is_some() || matches!(name, "FieldMask" | "NullValue"))
        .then_some(name)
}

impl Adapter<'_> {
    /// The Rust type of one value, as `module` spells it.
    pub(super) fn rust_type(&self, kind: Kind, module: ModuleId) -> String {
        let text = match self.interface.scalar(kind).map(Scalar::plain) {
            Some(Scalar::Double) => "f64",
            Some(Scalar::Float) => "f32",
            Some(Scalar::Int64) => "i64",
            Some(Scalar::Uint32) => "u32",
            Some(Scalar::Uint64) => "u64",
            Some(Scalar::Bool) => "bool",
            Some(Scalar::String) => self.names.prelude("String", module),
            Some(Scalar::Bytes) => return format!("{}<u8>", self.names.prelude("Vec", module)),
            Some(_) => "i32",
            None if matches!(kind, Kind::Enum(_)) => "i32",
            None => return self.declared_type(kind, module),
        };
        text.to_owned()
    }

    fn declared_type(&self, kind: Kind, module: ModuleId) -> String {
        match provided(self.interface.kind_name(kind)) {
            Some("Empty") => "()".to_owned(),
            Some(name) => format!("::ite_runtime::prost_types::{name}"),
            None => self.names.type_path(kind, module),
        }
    }

    pub(super) fn message(&self, id: MessageId, module: ModuleId) -> String {
        let message = &self.interface[id];
        let mut names = names::members(message).into_iter();
        let fields =
            message.fields.iter().zip(names.by_ref()).filter(|(field, _)| field.oneof.is_none());
        let mut members: Vec<Member> =
            fields.map(|(field, name)| self.member(id, field, name, module)).collect();
        for ((index, oneof), name) in (0..).zip(&message.oneofs).zip(names) {
            let path = self.oneof_path(id, index, module);
            let tags = message
                .fields
                .iter()
                .filter(|field| field.oneof == Some(index))
                .map(|field| field.number.to_string());
            members.push(Member {
                doc: doc(&oneof.doc, 1),
                attribute: format!(
                    "oneof = \"{path}\", tags = \"{}\"",
                    tags.collect::<Vec<_>>().join(", ")
                ),
                name,
                ty: format!("{}<{path}>", self.names.prelude("Option", module)),
            });
        }
        let doc = doc_or(&message.doc, 0, || format!("The message `{}`.", message.name));
        render(&Struct { doc, name: self.names.type_name(Kind::Message(id)), members })
    }

    pub(super) fn oneof_path(&self, id: MessageId, index: u32, from: ModuleId) -> String {
        let inside = self.names.insides[&id];
        self.names.prefix(inside, from) + &self.names.modules[inside].oneofs[index as usize]
    }

    pub(super) fn oneofs(&self, id: MessageId, module: ModuleId) -> impl Iterator<Item = String> {
        let message = &self.interface[id];
        let names = if message.oneofs.is_empty() { Vec::new() } else { names::members(message) };
        (0..).zip(&message.oneofs).zip(&self.names.modules[module].oneofs).map(
            move |((index, oneof), name)| {
                let fields = message
                    .fields
                    .iter()
                    .zip(&names)
                    .filter(|(field, _)| field.oneof == Some(index));
                let members = fields
                    .map(|(field, name)| self.member(id, field, name.clone(), module))
                    .collect();
                let doc = doc_or(&oneof.doc, 0, || {
                    format!("The oneof `{}.{}`.", message.name, oneof.name)
                });
                render(&Oneof { doc, name, members })
            },
        )
    }

    pub(super) fn enumeration(&self, id: EnumId) -> String {
        let declared = &self.interface[id];
        let variants = declared.values.iter().zip(names::variants(declared));
        render(&Enumeration {
            doc: doc_or(&declared.doc, 0, || format!("The enumeration `{}`.", declared.name)),
            name: self.names.type_name(Kind::Enum(id)),
            variants: variants
                .filter_map(|(value, name)| Some((doc(&value.doc, 1), name?, value.number)))
                .collect(),
        })
    }

    /// Whether a field leads back to its message without a list or a map in between.
    pub(super) fn is_boxed(&self, owner: MessageId, field: &Field) -> bool {
        !field.is_collection()
            && field
                .kind
                .message()
                .is_some_and(|id| self.cycles[id.index()] == self.cycles[owner.index()])
    }

    fn member(&self, owner: MessageId, field: &Field, name: String, module: ModuleId) -> Member {
        let prelude = |name| self.names.prelude(name, module);
        // prost's derives declare helper types, which would hide an enumeration's bare name.
        let enumeration = || match self.declared_type(field.kind, module) {
            path if path.contains("::") => path,
            name => format!("self::{name}"),
        };
        let mut ty = self.rust_type(field.kind, module);
        let mut attribute = match (field.kind, field.shape) {
            (Kind::Enum(_), Shape::Map(_)) => format!("enumeration({})", enumeration()),
            (Kind::Enum(_), _) => format!("enumeration = \"{}\"", enumeration()),
            (Kind::Message(_), _) => (if field.delimited { "group" } else { "message" }).to_owned(),
            (Kind::Scalar(scalar), _) => scalar.name().to_owned(),
        };
        if self.is_boxed(owner, field) {
            ty = format!("{}<{ty}>", prelude("Box"));
            attribute.push_str(", boxed");
        }
        match field.shape {
            _ if field.oneof.is_some() => {}
            Shape::Implicit => {}
            // A required field that leads back to its message could have no default value.
            Shape::Required if !self.is_boxed(owner, field) => attribute.push_str(", required"),
            Shape::Optional | Shape::Required => {
                ty = format!("{}<{ty}>", prelude("Option"));
                attribute.push_str(", optional");
            }
            Shape::List { packed } => {
                ty = format!("{}<{ty}>", prelude("Vec"));
                attribute.push_str(if packed || !field.kind.is_packable() {
                    ", repeated"
                } else {
                    ", repeated, packed = \"false\""
                });
            }
            Shape::Map(key) => {
                ty = format!(
                    "::std::collections::HashMap<{}, {ty}>",
                    self.rust_type(Kind::Scalar(key), module)
                );
                attribute = format!("map = \"{}, {attribute}\"", key.name());
            }
        }
        attribute.extend([", tag = \"", &field.number.to_string(), "\""]);
        if let Some(default) = field
            .default
            .as_ref()
            .filter(|_| field.oneof.is_none())
            .and_then(|value| self.default(value))
        {
            attribute.extend([", default = ", &default]);
        }
        Member { doc: doc(&field.doc, 1), attribute, name, ty }
    }

    fn default(&self, value: &Value) -> Option<String> {
        Some(match value {
            Value::Str(text) => format!("{text:?}"),
            Value::Bytes(bytes) => format!("b\"{}\"", bytes.escape_ascii()),
            Value::Enum(id, number) => {
                let declared = &self.interface[*id];
                let at = declared
                    .values
                    .iter()
                    .position(|value| value.number == *number)
                    .filter(|at| *at > 0)?;
                format!("\"{}\"", names::variants(declared).swap_remove(at)?)
            }
            other => format!("\"{}\"", other.display(self.interface)),
        })
    }
}
