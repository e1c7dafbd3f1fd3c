//! Messages and enumerations, with every protobuf feature already resolved.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{EnumId, Limits, MessageId, Origin};
use crate::Value;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Message {
    /// The full name.
    pub name: String,
    pub package: String,
    /// The message that this one is declared in.
    pub parent: Option<MessageId>,
    pub doc: String,
    pub origin: Origin,
    pub fields: Vec<Field>,
    pub oneofs: Vec<Oneof>,
    pub well_known: Option<WellKnown>,
    /// It holds the reference values of a check function, and the IDL does not declare it.
    pub reference: bool,
    /// It holds a secret field, at any depth.
    pub holds_secret: bool,
    #[serde(default)]
    pub reserved: Vec<std::ops::RangeInclusive<i64>>,
}

impl Message {
    pub fn short_name(&self) -> &str {
        last_part(&self.name)
    }

    pub fn field_named(&self, name: &str) -> Option<(u32, &Field)> {
        (0..).zip(&self.fields).find(|(_, field)| field.name == name)
    }

    /// The index of the field with this number.
    pub fn field_numbered(&self, number: u32) -> Option<usize> {
        let usual = number.wrapping_sub(1) as usize;
        match self.fields.get(usual) {
            Some(field) if field.number == number => Some(usual),
            _ => self.fields.iter().position(|field| field.number == number),
        }
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Oneof {
    pub name: String,
    pub doc: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub number: u32,
    pub doc: String,
    pub line: u32,
    pub kind: Kind,
    pub shape: Shape,
    /// The index of its oneof.
    pub oneof: Option<u32>,
    /// A message that is encoded as a group.
    pub delimited: bool,
    /// What the field reads as when unset, if that is not its type's zero.
    pub default: Option<Value>,
    pub limits: Option<Box<Limits>>,
}

impl Field {
    /// A field with no annotation, comment or position.
    pub fn plain(name: impl Into<String>, number: u32, kind: Kind, shape: Shape) -> Field {
        Field {
            name: name.into(),
            number,
            doc: String::new(),
            line: 0,
            kind,
            shape,
            oneof: None,
            delimited: false,
            default: None,
            limits: None,
        }
    }

    pub fn limits(&self) -> &Limits {
        self.limits.as_deref().unwrap_or(Limits::NONE)
    }

    /// Whether "unset" differs from "set to the default".
    pub fn has_presence(&self) -> bool {
        matches!(self.shape, Shape::Optional | Shape::Required)
    }

    pub fn is_collection(&self) -> bool {
        matches!(self.shape, Shape::List { .. } | Shape::Map(_))
    }

    /// Whether a test has to give it.
    pub fn is_required(&self) -> bool {
        self.limits().required || (self.shape == Shape::Required && self.preset().is_none())
    }

    /// What is sent when a test leaves the field out.
    pub fn preset(&self) -> Option<&Value> {
        let limits = self.limits();
        // An `Option` of a Rust enum is `None` when it is left out.
        let is_option = limits.closed && self.shape == Shape::Optional;
        let single = !self.is_collection() && self.oneof.is_none() && !is_option;
        limits.default.as_ref().or(limits.cases.first().filter(|_| single))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    /// One value, which is left off the wire when it is zero.
    Implicit,
    Optional,
    Required,
    List {
        packed: bool,
    },
    /// A map with keys of this type.
    Map(Scalar),
}

/// The type of a field's value, or of each of its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Scalar(Scalar),
    Enum(EnumId),
    Message(MessageId),
}

impl Kind {
    pub fn message(self) -> Option<MessageId> {
        match self {
            Kind::Message(id) => Some(id),
            _ => None,
        }
    }

    pub fn is_packable(self) -> bool {
        !matches!(self, Kind::Message(_) | Kind::Scalar(Scalar::String | Scalar::Bytes))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Double,
    Float,
    Int32,
    Int64,
    Uint32,
    Uint64,
    Sint32,
    Sint64,
    Fixed32,
    Fixed64,
    Sfixed32,
    Sfixed64,
    Bool,
    String,
    Bytes,
}

impl Scalar {
    const NAMES: [(Scalar, &str); 15] = [
        (Scalar::Double, "double"),
        (Scalar::Float, "float"),
        (Scalar::Int32, "int32"),
        (Scalar::Int64, "int64"),
        (Scalar::Uint32, "uint32"),
        (Scalar::Uint64, "uint64"),
        (Scalar::Sint32, "sint32"),
        (Scalar::Sint64, "sint64"),
        (Scalar::Fixed32, "fixed32"),
        (Scalar::Fixed64, "fixed64"),
        (Scalar::Sfixed32, "sfixed32"),
        (Scalar::Sfixed64, "sfixed64"),
        (Scalar::Bool, "bool"),
        (Scalar::String, "string"),
        (Scalar::Bytes, "bytes"),
    ];

    pub fn named(name: &str) -> Option<Scalar> {
        Self::NAMES.iter().find(|(_, n)| *n == name).map(|(scalar, _)| *scalar)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    /// The same type, whatever its encoding: `sint32` is `int32`.
    pub fn plain(self) -> Scalar {
        match self {
            Scalar::Sint32 | Scalar::Sfixed32 => Scalar::Int32,
            Scalar::Sint64 | Scalar::Sfixed64 => Scalar::Int64,
            Scalar::Fixed32 => Scalar::Uint32,
            Scalar::Fixed64 => Scalar::Uint64,
            other => other,
        }
    }

    /// The full name of the well-known message that wraps it.
    pub fn wrapper(self) -> String {
        let name = self.plain().name();
        let (head, rest) = name.split_at(if name.starts_with('u') { 2 } else { 1 });
        format!("google.protobuf.{}{rest}Value", head.to_ascii_uppercase())
    }

    /// The values of an integer type.
    pub fn integers(self) -> Option<RangeInclusive<i128>> {
        match self.plain() {
            Scalar::Int32 => Some(i32::MIN.into()..=i32::MAX.into()),
            Scalar::Int64 => Some(i64::MIN.into()..=i64::MAX.into()),
            Scalar::Uint32 => Some(0..=u32::MAX.into()),
            Scalar::Uint64 => Some(0..=u64::MAX.into()),
            _ => None,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::Float | Scalar::Double)
    }

    pub fn zero(self) -> Value {
        match self {
            Scalar::Double => Value::Float(0.0),
            Scalar::Float => Value::Single(0.0),
            Scalar::Bool => Value::Bool(false),
            Scalar::String => Value::from(""),
            Scalar::Bytes => Value::Bytes(bytes::Bytes::new()),
            _ => Value::Int(0),
        }
    }
}

/// The messages that tests write as plain values: those of `google.protobuf`, and one sort more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WellKnown {
    Wrapper(Scalar),
    Empty,
    Duration,
    Timestamp,
    Struct,
    ListValue,
    Value,
    Any,
    /// A message that OMG IDL's mapping puts around one value, which tests see without it.
    Boxed,
}

impl WellKnown {
    pub fn named(full_name: &str) -> Option<WellKnown> {
        Some(match full_name.strip_prefix("google.protobuf.")? {
            "DoubleValue" => WellKnown::Wrapper(Scalar::Double),
            "FloatValue" => WellKnown::Wrapper(Scalar::Float),
            "Int64Value" => WellKnown::Wrapper(Scalar::Int64),
            "UInt64Value" => WellKnown::Wrapper(Scalar::Uint64),
            "Int32Value" => WellKnown::Wrapper(Scalar::Int32),
            "UInt32Value" => WellKnown::Wrapper(Scalar::Uint32),
            "BoolValue" => WellKnown::Wrapper(Scalar::Bool),
            "StringValue" => WellKnown::Wrapper(Scalar::String),
            "BytesValue" => WellKnown::Wrapper(Scalar::Bytes),
            "Empty" => WellKnown::Empty,
            "Duration" => WellKnown::Duration,
            "Timestamp" => WellKnown::Timestamp,
            "Struct" => WellKnown::Struct,
            "ListValue" => WellKnown::ListValue,
            "Value" => WellKnown::Value,
            "Any" => WellKnown::Any,
            _ => return None,
        })
    }

    /// How many fields the real declaration has.
    pub fn field_count(self) -> usize {
        match self {
            WellKnown::Empty => 0,
            WellKnown::Wrapper(_) | WellKnown::Struct | WellKnown::ListValue | WellKnown::Boxed => {
                1
            }
            WellKnown::Duration | WellKnown::Timestamp | WellKnown::Any => 2,
            WellKnown::Value => 6,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Enum {
    /// The full name.
    pub name: String,
    pub package: String,
    pub parent: Option<MessageId>,
    pub doc: String,
    pub origin: Origin,
    /// Never empty. The first is the default.
    pub values: Vec<EnumValue>,
    #[serde(default)]
    pub reserved: Vec<std::ops::RangeInclusive<i64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EnumValue {
    pub name: String,
    pub number: i32,
    pub doc: String,
}

impl Enum {
    pub fn short_name(&self) -> &str {
        last_part(&self.name)
    }

    pub fn number_of(&self, name: &str) -> Option<i32> {
        self.values.iter().find(|value| value.name == name).map(|value| value.number)
    }

    pub fn name_of(&self, number: i32) -> Option<&str> {
        self.values.iter().find(|value| value.number == number).map(|value| value.name.as_str())
    }
}
