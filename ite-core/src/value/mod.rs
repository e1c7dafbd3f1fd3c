//! The values that tests compute with.

mod display;

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::ToolError;
use crate::interface::{EnumId, Field, Interface, Kind, MessageId, Shape, WellKnown};
use crate::plan::ToolId;

pub use display::Shown;

/// The integers of the language: all of `int64` and all of `uint64`.
pub const INTEGERS: RangeInclusive<i128> = i64::MIN as i128..=u64::MAX as i128;

/// A value. Cloning one is cheap.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Value {
    /// An unset variable, or an unset field that has presence.
    #[default]
    Absent,
    /// The null inside a `Struct`.
    Null,
    Bool(bool),
    Int(i128),
    Float(#[serde(with = "double_bits")] f64),
    /// The value of a `float` field, which compares at that precision.
    Single(#[serde(with = "single_bits")] f32),
    Str(Arc<str>),
    Bytes(Bytes),
    Enum(EnumId, i32),
    /// Nanoseconds.
    Duration(i128),
    /// Nanoseconds since 1970.
    Timestamp(i128),
    List(Arc<Vec<Value>>),
    /// Entries sorted by key. Build one with [`Value::map`].
    Map(Arc<Vec<(Value, Value)>>),
    Message(Arc<MessageValue>),
    Error(Arc<ToolError>),
    Tool(ToolId),
    /// An index into the running test's streams.
    Stream(u32),
}

/// JSON has no number for NaN or the infinities, so floats are stored as their bits.
macro_rules! as_bits {
    ($module:ident, $float:ty) => {
        mod $module {
            use serde::{Deserialize, Deserializer, Serialize, Serializer};

            pub fn serialize<S: Serializer>(x: &$float, to: S) -> Result<S::Ok, S::Error> {
                x.to_bits().serialize(to)
            }

            pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<$float, D::Error> {
                Deserialize::deserialize(from).map(<$float>::from_bits)
            }
        }
    };
}
as_bits!(double_bits, f64);
as_bits!(single_bits, f32);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MessageValue {
    pub id: MessageId,
    /// The fields that are on the wire, sorted by their index in the message.
    pub fields: Vec<(u32, Value)>,
}

impl MessageValue {
    /// Drops the fields that would not be on the wire, so that equal messages look alike.
    pub fn new(interface: &Interface, id: MessageId, mut fields: Vec<(u32, Value)>) -> Self {
        let declared = &interface[id].fields;
        fields.retain(|(index, value)| {
            !matches!(value, Value::Absent)
                && (declared[*index as usize].has_presence() || !value.is_zero())
        });
        fields.sort_unstable_by_key(|(index, _)| *index);
        MessageValue { id, fields }
    }

    pub fn get(&self, index: u32) -> Option<&Value> {
        let at = self.fields.binary_search_by_key(&index, |(index, _)| *index).ok()?;
        Some(&self.fields[at].1)
    }

    /// A field as an expression reads it: an unset one gives its default.
    pub fn read(&self, interface: &Interface, index: u32) -> Value {
        let field = || &interface[self.id].fields[index as usize];
        self.get(index).cloned().unwrap_or_else(|| Value::default_of(interface, field()))
    }

    /// A field as a pattern sees it: an unset one that has presence is absent.
    pub fn observe(&self, interface: &Interface, index: u32) -> Value {
        match interface[self.id].fields[index as usize].has_presence() {
            true => self.get(index).cloned().unwrap_or_default(),
            false => self.read(interface, index),
        }
    }
}

impl Value {
    pub fn list(items: Vec<Value>) -> Value {
        Value::List(Arc::new(items))
    }

    /// Of two entries with one key, the later one stays.
    pub fn map(mut entries: Vec<(Value, Value)>) -> Value {
        entries.reverse();
        entries.sort_by(|(a, _), (b, _)| key_order(a, b));
        entries.dedup_by(|(a, _), (b, _)| a.equals(b));
        Value::Map(Arc::new(entries))
    }

    pub fn message(interface: &Interface, id: MessageId, fields: Vec<(u32, Value)>) -> Value {
        Value::Message(Arc::new(MessageValue::new(interface, id, fields)))
    }

    /// What an unset field reads as.
    pub fn default_of(interface: &Interface, field: &Field) -> Value {
        match (&field.default, field.shape) {
            (Some(default), _) => default.clone(),
            (None, Shape::List { .. }) => Value::list(Vec::new()),
            (None, Shape::Map(_)) => Value::map(Vec::new()),
            (None, _) => Value::zero_of(interface, field.kind),
        }
    }

    pub fn zero_of(interface: &Interface, kind: Kind) -> Value {
        match kind {
            Kind::Scalar(scalar) => scalar.zero(),
            Kind::Enum(id) => Value::Enum(id, interface[id].values.first().map_or(0, |v| v.number)),
            Kind::Message(id) => match interface[id].well_known {
                Some(WellKnown::Wrapper(scalar)) => scalar.zero(),
                Some(WellKnown::Duration) => Value::Duration(0),
                Some(WellKnown::Timestamp) => Value::Timestamp(0),
                Some(WellKnown::Struct) => Value::map(Vec::new()),
                Some(WellKnown::ListValue) => Value::list(Vec::new()),
                Some(WellKnown::Value) => Value::Null,
                Some(WellKnown::Boxed) => Value::default_of(interface, &interface[id].fields[0]),
                _ => Value::message(interface, id, Vec::new()),
            },
        }
    }

    fn is_zero(&self) -> bool {
        match self {
            Value::Bool(b) => !b,
            Value::Int(n) => *n == 0,
            Value::Float(x) => x.to_bits() == 0,
            Value::Single(x) => x.to_bits() == 0,
            Value::Enum(_, n) => *n == 0,
            Value::Str(text) => text.is_empty(),
            other => other.length() == Some(0),
        }
    }

    /// The characters of a string, the bytes of bytes, the elements of a list or map.
    pub fn length(&self) -> Option<usize> {
        match self {
            Value::Str(text) => Some(text.chars().count()),
            Value::Bytes(bytes) => Some(bytes.len()),
            Value::List(items) => Some(items.len()),
            Value::Map(entries) => Some(entries.len()),
            _ => None,
        }
    }

    /// A map's value for a key.
    pub fn entry(&self, key: &Value) -> Option<&Value> {
        let Value::Map(entries) = self else { return None };
        let at = entries.binary_search_by(|(other, _)| key_order(other, key)).ok()?;
        entries[at].0.equals(key).then_some(&entries[at].1)
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Value::Str(text) => Some(text.as_bytes()),
            Value::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i128> {
        match self {
            Value::Int(n) => Some(*n),
            Value::Enum(_, n) => Some((*n).into()),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Value::Int(n) => Some(*n as f64),
            Value::Float(x) => Some(*x),
            Value::Single(x) => Some((*x).into()),
            _ => None,
        }
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Value::Bool(true))
    }

    fn is_nan(&self) -> bool {
        self.as_float().is_some_and(f64::is_nan)
    }

    /// The language's equality, under which NaN equals NaN.
    pub fn equals(&self, other: &Value) -> bool {
        fn all<T>(a: &[T], b: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Absent, Value::Absent) | (Value::Null, Value::Null) => true,
            (Value::List(a), Value::List(b)) => all(a, b, Value::equals),
            (Value::Map(a), Value::Map(b)) => {
                all(a, b, |a, b| a.0.equals(&b.0) && a.1.equals(&b.1))
            }
            (Value::Message(a), Value::Message(b)) => {
                a.id == b.id && all(&a.fields, &b.fields, |a, b| a.0 == b.0 && a.1.equals(&b.1))
            }
            (Value::Error(a), Value::Error(b)) => a == b,
            (Value::Tool(a), Value::Tool(b)) => a == b,
            (Value::Stream(a), Value::Stream(b)) => a == b,
            (a, b) => a.compare(b) == Some(Ordering::Equal) || (a.is_nan() && b.is_nan()),
        }
    }

    /// The order of two scalars, if they have one.
    pub fn compare(&self, other: &Value) -> Option<Ordering> {
        match (self, other) {
            (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
            (Value::Duration(a), Value::Duration(b)) => Some(a.cmp(b)),
            (Value::Timestamp(a), Value::Timestamp(b)) => Some(a.cmp(b)),
            (Value::Single(a), b) => a.partial_cmp(&(b.as_float()? as f32)),
            (_, Value::Single(_)) => other.compare(self).map(Ordering::reverse),
            (Value::Float(a), b) => a.partial_cmp(&b.as_float()?),
            (_, Value::Float(_)) => other.compare(self).map(Ordering::reverse),
            (Value::Str(_) | Value::Bytes(_), b) => Some(self.as_bytes()?.cmp(b.as_bytes()?)),
            (a, b) => Some(a.as_int()?.cmp(&b.as_int()?)),
        }
    }

    /// The value as a test would write it, shortened if it is long.
    pub fn display<'a>(&'a self, interface: &'a Interface) -> Shown<'a> {
        Shown { value: self, interface, most: display::MAX_SHOWN }
    }
}

fn key_order(a: &Value, b: &Value) -> Ordering {
    a.compare(b).unwrap_or(Ordering::Equal)
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::Str(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        Value::Str(text.into())
    }
}

impl From<MessageValue> for Value {
    fn from(message: MessageValue) -> Value {
        Value::Message(Arc::new(message))
    }
}
