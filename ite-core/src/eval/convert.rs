use std::borrow::Cow;

use bytes::Bytes;

use super::{Evaluated, Scope};
use crate::expr::{Conversion, JsonSort};
use crate::interface::MessageId;
use crate::value::INTEGERS;
use crate::{Value, time};

impl Scope<'_> {
    /// A value as `string(…)` and `${…}` give it.
    pub fn text<'v>(&self, value: &'v Value) -> Evaluated<Cow<'v, str>> {
        Ok(match value {
            Value::Str(text) => Cow::Borrowed(text),
            Value::Bytes(bytes) => {
                std::str::from_utf8(bytes).map_err(|_| self.unfit(value, "is not UTF-8"))?.into()
            }
            Value::Timestamp(nanos) => time::format_timestamp(*nanos).into(),
            _ => value.display(self.interface).to_string().into(),
        })
    }

    pub(super) fn convert(&self, conversion: &Conversion, value: Value) -> Evaluated {
        let unfit = |why| self.unfit(&value, why);
        match (conversion, &value) {
            (Conversion::String, Value::Str(_)) | (Conversion::Bytes, Value::Bytes(_)) => Ok(value),
            (Conversion::String, _) => Ok(self.text(&value)?.as_ref().into()),
            (Conversion::Bytes, _) => {
                Ok(Value::Bytes(Bytes::from(self.text(&value)?.into_owned())))
            }
            (Conversion::Int, _) => {
                integer(&value).map(Value::Int).ok_or_else(|| unfit("is no integer"))
            }
            (Conversion::Float, _) => {
                value.as_float().map(Value::Float).ok_or_else(|| unfit("is no number"))
            }
            (Conversion::Single, _) => match value.as_float() {
                Some(x) if (x as f32).is_finite() || !x.is_finite() => Ok(Value::Single(x as f32)),
                _ => Err(unfit("does not fit float")),
            },
            (Conversion::Timestamp, _) => time::parse_timestamp(&self.text(&value)?)
                .map(Value::Timestamp)
                .ok_or_else(|| unfit("is no RFC 3339 time, such as \"2024-05-01T12:00:00Z\"")),
            (Conversion::Enum(id), _) => match value.as_int().map(i32::try_from) {
                Some(Ok(number)) => Ok(Value::Enum(*id, number)),
                _ => Err(unfit("does not fit an enumeration")),
            },
            (Conversion::Json(sort), _) => self.json(*sort, value),
            (Conversion::Each(each), Value::List(items)) => {
                let items = items.iter().map(|item| self.convert(each, item.clone()));
                items.collect::<Evaluated<_>>().map(Value::list)
            }
            (Conversion::Each(each), Value::Map(entries)) => self.entries(entries, |_| Some(each)),
            (Conversion::Entries(named), Value::Map(entries)) => self.entries(entries, |key| {
                let found = named.iter().find(|(name, _)| Some(name.as_bytes()) == key.as_bytes());
                found.map(|(_, conversion)| conversion)
            }),
            (Conversion::Message(id, fields), _) => self.record_as_message(*id, fields, &value),
            (Conversion::Reply, Value::Error(_)) => Err(unfit("is not a reply")),
            (Conversion::Reply, _) => Ok(value),
            (Conversion::Cell(sort), _) => self.cell(*sort, &value),
            (Conversion::Both(both), _) => self.convert(&both[1], self.convert(&both[0], value)?),
            (Conversion::Each(_) | Conversion::Entries(_), _) => Err(unfit("is no list or map")),
        }
    }

    fn entries<'c>(
        &self,
        entries: &[(Value, Value)],
        conversion: impl Fn(&Value) -> Option<&'c Conversion>,
    ) -> Evaluated {
        let entries = entries.iter().cloned().map(|(key, item)| match conversion(&key) {
            Some(conversion) => Ok((key, self.convert(conversion, item)?)),
            None => Ok((key, item)),
        });
        entries.collect::<Evaluated<_>>().map(Value::map)
    }

    fn record_as_message(
        &self,
        id: MessageId,
        given: &[(u32, Option<Conversion>)],
        record: &Value,
    ) -> Evaluated {
        let mut fields = Vec::new();
        for (index, field) in (0..).zip(&self.interface[id].fields) {
            let Some((_, conversion)) = given.iter().find(|(other, _)| *other == index) else {
                fields.extend(field.preset().map(|preset| (index, preset.clone())));
                continue;
            };
            let mut value = self.index(record, &field.name.as_str().into())?;
            if let Some(conversion) = conversion {
                value = self.convert(conversion, value)?;
            }
            self.interface.admit(field, &value, true)?;
            fields.push((index, value));
        }
        Ok(Value::message(self.interface, id, fields))
    }

    fn json(&self, sort: JsonSort, value: Value) -> Evaluated {
        let (fits, why) = match sort {
            JsonSort::Bool => (matches!(value, Value::Bool(_)), "is no boolean"),
            JsonSort::Number => (value.as_float().is_some(), "is no number"),
            JsonSort::Whole if matches!(value, Value::Int(_)) => return Ok(value),
            JsonSort::Whole if value.as_float().is_some_and(|x| x.fract() == 0.0) => {
                return self.convert(&Conversion::Int, value);
            }
            JsonSort::Whole => (false, "is no integer"),
            JsonSort::String => (matches!(value, Value::Str(_)), "is no string"),
            JsonSort::List => (matches!(value, Value::List(_)), "is no list"),
            JsonSort::Map => (matches!(value, Value::Map(_)), "is no map"),
        };
        if fits { Ok(value) } else { Err(self.unfit(&value, why)) }
    }
}

/// Floats lose their fraction; text has to be all digits.
fn integer(value: &Value) -> Option<i128> {
    let n = match value {
        Value::Bool(b) => (*b).into(),
        Value::Float(_) | Value::Single(_) => value.as_float().filter(|x| x.is_finite())? as i128,
        Value::Str(_) | Value::Bytes(_) => {
            std::str::from_utf8(value.as_bytes()?).ok()?.trim().parse().ok()?
        }
        _ => value.as_int()?,
    };
    INTEGERS.contains(&n).then_some(n)
}
