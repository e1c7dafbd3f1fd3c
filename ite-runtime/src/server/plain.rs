//! Plain Rust types on the wire, for `#[protocol]` and `#[block]`. They travel as [`Value`]s.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::time::{Duration, SystemTime};

use ite_core::interface::MessageId;
use ite_core::{Interface, Value};

pub type Read<T> = Result<T, String>;

pub trait Wire: Sized {
    fn from_value(value: Value, interface: &Interface) -> Read<Self>;

    fn into_value(self, interface: &Interface) -> Value;

    /// Whether an unset field is a value of its own.
    const OPTIONAL: bool = false;

    /// A list of bytes is no list on the wire.
    fn from_list(value: Value, interface: &Interface) -> Read<Vec<Self>> {
        let Value::List(items) = value else { return misfit(&value, interface) };
        items.iter().map(|item| Self::from_value(item.clone(), interface)).collect()
    }

    fn into_list(items: Vec<Self>, interface: &Interface) -> Value {
        Value::list(items.into_iter().map(|item| item.into_value(interface)).collect())
    }
}

fn misfit<T>(value: &Value, interface: &Interface) -> Read<T> {
    Err(format!("{} does not fit `{}`", value.display(interface), std::any::type_name::<T>()))
}

/// A field of a message, by its index.
pub fn field<T: Wire>(message: &Value, interface: &Interface, index: u32) -> Read<T> {
    let Value::Message(message) = message else { return misfit(message, interface) };
    let value = if T::OPTIONAL {
        message.observe(interface, index)
    } else {
        message.read(interface, index)
    };
    let field = &interface[message.id].fields[index as usize];
    T::from_value(value, interface).map_err(|cause| {
        format!(
            "`{}`: {}",
            field.name,
            if field.limits().secret { "it does not fit" } else { &cause }
        )
    })
}

pub fn message(interface: &Interface, id: usize, fields: Vec<(u32, Value)>) -> Value {
    Value::message(interface, MessageId::new(id), fields)
}

/// The variant that a string names. A string that was not sent is the first.
pub fn case<T, const N: usize>(value: &Value, cases: [(&str, T); N]) -> Read<T> {
    let (text, names) =
        (value.as_bytes().unwrap_or_default(), cases.each_ref().map(|(name, _)| *name));
    let found = cases.into_iter().find(|(name, _)| text.is_empty() || name.as_bytes() == text);
    found.map(|(_, variant)| variant).ok_or_else(|| {
        format!("{:?} is none of {}", String::from_utf8_lossy(text), names.join(", "))
    })
}

/// Implements [`Wire`] from a pattern with what it gives, and from the way back.
macro_rules! wire {
    ($($ty:ty),+: $pattern:pat => $from:expr, |$own:ident| $into:expr) => {$(
        impl Wire for $ty {
            fn from_value(value: Value, interface: &Interface) -> Read<Self> {
                let own = if let $pattern = &value { $from } else { None };
                own.map_or_else(|| misfit(&value, interface), Ok)
            }

            fn into_value(self, _: &Interface) -> Value {
                let $own = self;
                $into
            }
        }
    )+};
}

wire!(i8, i16, i32, i64, isize, u16, u32, u64, usize: Value::Int(n) => (*n).try_into().ok(), |n| Value::Int(n as i128));
wire!(bool: Value::Bool(b) => Some(*b), |b| Value::Bool(b));
wire!(f32: Value::Single(x) => Some(*x), |x| Value::Single(x));
wire!(f64: Value::Float(x) => Some(*x), |x| Value::Float(x));
wire!(String: Value::Str(text) => Some(text.to_string()), |text| text.into());
wire!(Duration: Value::Duration(nanos) => duration(*nanos), |own| Value::Duration(own.as_nanos() as i128));
wire!(SystemTime: Value::Timestamp(nanos) => time(*nanos), |own| Value::Timestamp(match own.duration_since(SystemTime::UNIX_EPOCH) {
    Ok(after) => after.as_nanos() as i128,
    Err(before) => -(before.duration().as_nanos() as i128),
}));

fn duration(nanos: i128) -> Option<Duration> {
    let second = ite_core::time::SECOND;
    (nanos >= 0)
        .then_some(Duration::new((nanos / second).try_into().ok()?, (nanos.abs() % second) as u32))
}

fn time(nanos: i128) -> Option<SystemTime> {
    let since = duration(nanos.abs())?;
    if nanos < 0 {
        SystemTime::UNIX_EPOCH.checked_sub(since)
    } else {
        SystemTime::UNIX_EPOCH.checked_add(since)
    }
}

impl Wire for u8 {
    fn from_value(value: Value, interface: &Interface) -> Read<u8> {
        value.as_int().and_then(|n| n.try_into().ok()).map_or_else(|| misfit(&value, interface), Ok)
    }

    fn into_value(self, _: &Interface) -> Value {
        Value::Int(self.into())
    }

    fn from_list(value: Value, _: &Interface) -> Read<Vec<u8>> {
        Ok(value.as_bytes().unwrap_or_default().to_vec())
    }

    fn into_list(bytes: Vec<u8>, _: &Interface) -> Value {
        Value::Bytes(bytes.into())
    }
}

impl Wire for Value {
    fn from_value(value: Value, _: &Interface) -> Read<Value> {
        Ok(value)
    }

    fn into_value(self, _: &Interface) -> Value {
        self
    }
}

impl Wire for () {
    fn from_value(_: Value, _: &Interface) -> Read<()> {
        Ok(())
    }

    fn into_value(self, _: &Interface) -> Value {
        Value::Null
    }
}

impl<T: Wire> Wire for Box<T> {
    const OPTIONAL: bool = T::OPTIONAL;

    fn from_value(value: Value, interface: &Interface) -> Read<Self> {
        T::from_value(value, interface).map(Box::new)
    }

    fn into_value(self, interface: &Interface) -> Value {
        T::into_value(*self, interface)
    }
}

impl<T: Wire> Wire for Option<T> {
    const OPTIONAL: bool = true;

    fn from_value(value: Value, interface: &Interface) -> Read<Self> {
        (!matches!(value, Value::Absent)).then(|| T::from_value(value, interface)).transpose()
    }

    fn into_value(self, interface: &Interface) -> Value {
        self.map_or(Value::Absent, |inner| inner.into_value(interface))
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn from_value(value: Value, interface: &Interface) -> Read<Self> {
        T::from_list(value, interface)
    }

    fn into_value(self, interface: &Interface) -> Value {
        T::into_list(self, interface)
    }
}

macro_rules! map {
    ($map:ident, $($bound:path),+) => {
        impl<K: Wire $(+ $bound)+, T: Wire> Wire for $map<K, T> {
            fn from_value(value: Value, interface: &Interface) -> Read<Self> {
                let Value::Map(entries) = value else { return misfit(&value, interface) };
                entries.iter().cloned().map(|(key, item)| Ok((K::from_value(key, interface)?, T::from_value(item, interface)?))).collect()
            }

            fn into_value(self, interface: &Interface) -> Value {
                Value::map(self.into_iter().map(|(key, item)| (key.into_value(interface), item.into_value(interface))).collect())
            }
        }
    };
}
map!(HashMap, Eq, Hash);
map!(BTreeMap, Ord);
