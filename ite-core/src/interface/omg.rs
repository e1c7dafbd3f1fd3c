//! The exact types of OMG IDL, which its mapping to protobuf blurs and CORBA's wire format needs.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    Boolean,
    Char,
    WideChar,
    Octet,
    Integer {
        bits: u8,
        signed: bool,
    },
    Float,
    Double,
    LongDouble,
    Fixed {
        digits: u16,
        scale: u16,
    },
    String {
        wide: bool,
        bound: Option<u32>,
    },
    Any,
    TypeCode,
    /// A reference to an object of any interface.
    Object,
    Sequence(Box<Type>, Option<u32>),
    Array(Box<Type>, u32),
    /// The [`Definition`] with this scoped name, such as `CosNaming::Name`.
    Named(String),
    /// Something of this sort, such as `valuetype`, which no block can take or give.
    Unsupported(String),
}

impl Type {
    /// The values of an integer type.
    pub fn integers(&self) -> Option<std::ops::RangeInclusive<i128>> {
        match *self {
            Type::Octet => Some(0..=255),
            Type::Integer { bits, signed: true } => {
                Some(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1)
            }
            Type::Integer { bits, signed: false } => Some(0..=(1 << bits) - 1),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// Such as `IDL:omg.org/CosNaming/Name:1.0`.
    pub repository_id: String,
    pub body: Body,
    /// The full name of its message or enumeration in protobuf, if it has one.
    #[serde(default)]
    pub mapped: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Body {
    /// With the scoped names of all that it inherits from.
    Interface(Vec<String>),
    Struct(Vec<Member>),
    Exception(Vec<Member>),
    /// With the type of its discriminator.
    Union(Type, Vec<Member>),
    Enum(Vec<String>),
    Alias(Type),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub ty: Type,
    /// In a union, the discriminator's values as numbers. Nothing stands for `default`.
    pub labels: Vec<Option<i128>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    /// The name on CORBA's wire, which for an attribute is `_get_a` or `_set_a`.
    pub name: String,
    pub oneway: bool,
    pub parameters: Vec<Parameter>,
    pub result: Option<Type>,
    /// The scoped names of its exceptions.
    pub raises: Vec<String>,
    /// The names in its `context` clause.
    pub context: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    /// `in` or `inout`.
    pub sent: bool,
    /// `out` or `inout`.
    pub returned: bool,
}

/// `NotFound` of `CosNaming::NamingContext::NotFound`
pub fn short_name(scoped: &str) -> &str {
    scoped.rsplit("::").next().unwrap_or(scoped)
}
