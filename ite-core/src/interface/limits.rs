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
    pub default: Option<Value>,
    pub required: bool,
    pub secret: bool,
    pub hidden: bool,
}

impl Limits {
    pub(super) const NONE: &Limits = &Limits {
        cases: Vec::new(),
        range: None,
        maxlen: None,
        default: None,
        required: false,
        secret: false,
        hidden: false,
    };
}

impl Interface {
    /// Says why a field cannot take a value. With `annotated` off, only its type counts.
    pub fn admit(&self, field: &Field, value: &Value, annotated: bool) -> Result<(), String> {
        let limits = if annotated { field.limits() } else { Limits::NONE };
        if let Some(most) = limits.maxlen
            && let Some(length) = value.length().filter(|&length| length as u64 > most)
        {
            return Err(format!("`{}` has maxlen {most}, and this is {length} long", field.name));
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
