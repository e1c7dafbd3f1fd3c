//! What annotations say about a field, and the check that a value obeys them.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{Field, Interface, Kind, Scalar};
use crate::Value;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Limits {
    /// The only values allowed, unless empty.
    pub cases: Vec<Value>,
    pub range: Option<(Value, Value)>,
    /// The most characters, bytes or elements.
    pub maxlen: Option<u64>,
    /// The length has to be just that, as an array's does.
    #[serde(default)]
    pub exact: bool,
    /// The same two for each element.
    #[serde(default)]
    pub each_length: Option<(u64, bool)>,
    pub default: Option<Value>,
    pub required: bool,
    pub secret: bool,
    pub hidden: bool,
    /// The type has no values but its cases, so no reply holds another either.
    #[serde(default)]
    pub closed: bool,
    /// The function of the adapter that makes the value of a string.
    #[serde(default)]
    pub converter: Option<String>,
    /// The scoped name of the interface that its references have.
    #[serde(default)]
    pub interface: Option<String>,
}

impl Limits {
    pub(super) const NONE: &Limits = &Limits {
        cases: Vec::new(),
        range: None,
        maxlen: None,
        exact: false,
        each_length: None,
        default: None,
        required: false,
        secret: false,
        hidden: false,
        closed: false,
        converter: None,
        interface: None,
    };
}

impl Interface {
    /// Says why a field cannot take a value. With `annotated` off, only its type counts.
    pub fn admit(&self, field: &Field, value: &Value, annotated: bool) -> Result<(), String> {
        let limits = if annotated { field.limits() } else { Limits::NONE };
        admit_length(&field.name, limits.maxlen.map(|most| (most, limits.exact)), value)?;
        if annotated {
            self.admit_inside(field, value)?;
        }
        match (field.shape, value) {
            (super::Shape::List { .. }, Value::List(items)) => {
                items.iter().try_for_each(|item| self.admit_one(field, field.kind, limits, item))
            }
            (super::Shape::Map(keys), Value::Map(map)) => map.iter().try_for_each(|(key, item)| {
                self.admit_one(field, Kind::Scalar(keys), Limits::NONE, key)?;
                self.admit_one(field, field.kind, limits, item)
            }),
            _ => self.admit_one(field, field.kind, limits, value),
        }
    }

    /// Like `admit`, for a value of another interface, whose messages cannot be looked into.
    pub fn admit_plainly(&self, field: &Field, value: &Value) -> Result<(), String> {
        match field.kind {
            kind if self.scalar(kind).is_some() => self.admit(field, value, true),
            _ => admit_length(
                &field.name,
                field.limits().maxlen.map(|most| (most, field.limits().exact)),
                value,
            ),
        }
    }

    /// Checks the messages and the inner lists that a field's value holds.
    fn admit_inside(&self, field: &Field, value: &Value) -> Result<(), String> {
        let each = |item: &Value| match (self.boxed(field.kind), item) {
            (Some(inner), _) => {
                self.admit(&Field { name: field.name.clone(), ..inner.clone() }, item, true)
            }
            (_, Value::Message(message)) => {
                let fields = &self[message.id].fields;
                message.fields.iter().try_for_each(|(index, value)| {
                    self.admit(&fields[*index as usize], value, true)
                })
            }
            _ => admit_length(&field.name, field.limits().each_length, item),
        };
        match value {
            Value::List(items) if field.is_collection() => items.iter().try_for_each(each),
            Value::Map(entries) if field.is_collection() => {
                entries.iter().try_for_each(|(_, item)| each(item))
            }
            _ => each(value),
        }
    }

    fn admit_one(
        &self,
        field: &Field,
        kind: Kind,
        limits: &Limits,
        value: &Value,
    ) -> Result<(), String> {
        let name = &field.name;
        let shown = || match field.limits().secret {
            true => "the value".to_owned(),
            false => value.display(self).to_string(),
        };
        if let Some(scalar) = self.scalar(kind) {
            let fits = match value {
                Value::Int(n) => scalar.integers().is_none_or(|range| range.contains(n)),
                Value::Float(x) if scalar == Scalar::Float => {
                    (*x as f32).is_finite() || !x.is_finite()
                }
                _ => true,
            };
            if !fits {
                return Err(format!(
                    "{} does not fit `{name}`, which is {}",
                    shown(),
                    scalar.name()
                ));
            }
        }
        if !limits.cases.is_empty() && !limits.cases.iter().any(|case| case.equals(value)) {
            let cases: Vec<_> = limits.cases.iter().map(|c| c.display(self).to_string()).collect();
            return Err(format!("{} is not a case of `{name}`: {}", shown(), cases.join(", ")));
        }
        if let Some((min, max)) = &limits.range {
            let at_most = |a: &Value, b: &Value| a.compare(b).is_some_and(Ordering::is_le);
            if !at_most(min, value) || !at_most(value, max) {
                let (min, max) = (min.display(self), max.display(self));
                return Err(format!(
                    "{} is outside the range of `{name}`: {min} to {max}",
                    shown()
                ));
            }
        }
        Ok(())
    }
}

fn admit_length(name: &str, limit: Option<(u64, bool)>, value: &Value) -> Result<(), String> {
    let Some(((most, exact), length)) =
        limit.and_then(|limit| Some((limit, value.length()? as u64)))
    else {
        return Ok(());
    };
    if exact && length != most {
        Err(format!("`{name}` has the length {most}, and this is {length} long"))
    } else if length > most {
        Err(format!("`{name}` has maxlen {most}, and this is {length} long"))
    } else {
        Ok(())
    }
}
