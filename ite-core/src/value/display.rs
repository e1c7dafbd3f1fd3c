//! Values as text, in the syntax of tests.

use std::fmt::{self, Write};

use super::Value;
use crate::interface::Interface;
use crate::time::{format_duration, format_timestamp};

/// The most bytes of one value that a message shows.
pub(super) const MAX_SHOWN: usize = 2000;

/// See [`Value::display`].
pub struct Shown<'a> {
    pub(super) value: &'a Value,
    pub(super) interface: &'a Interface,
    pub(super) most: usize,
}

impl Shown<'_> {
    /// Shows up to so many bytes.
    pub fn up_to(self, most: usize) -> Self {
        Shown { most, ..self }
    }
}

/// Takes text until it is full, and then fails, which ends the walk over the value.
struct Limited(String, usize);

impl Write for Limited {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(self.1 - self.0.len());
        self.0.push_str(&text[..fits]);
        if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut out = Limited(String::new(), self.most);
        let whole = self.write(self.value, &mut out).is_ok();
        write!(f, "{}{}", out.0, if whole { "" } else { " …" })
    }
}

impl Shown<'_> {
    /// The type and the content of an `Any` that the interface can look into.
    fn unpacked(&self, any: &super::MessageValue) -> Option<(String, Value)> {
        let is_any = self.interface[any.id].well_known == Some(crate::interface::WellKnown::Any);
        let (Value::Str(url), Value::Bytes(bytes)) =
            is_any.then(|| (any.read(self.interface, 0), any.read(self.interface, 1)))?
        else {
            return None;
        };
        let id = self.interface.message_named(url.rsplit('/').next()?)?;
        Some((
            url.split('/').nth(1)?.to_owned(),
            crate::wire::decode(self.interface, id, &bytes).ok()?,
        ))
    }

    fn write(&self, value: &Value, out: &mut Limited) -> fmt::Result {
        match value {
            Value::Absent => out.write_str("absent"),
            Value::Null => out.write_str("null"),
            Value::Bool(b) => write!(out, "{b}"),
            Value::Int(n) => write!(out, "{n}"),
            Value::Float(_) | Value::Single(_) if value.is_nan() => out.write_str("nan"),
            Value::Float(x) => write!(out, "{x:?}"),
            Value::Single(x) => write!(out, "{x:?}"),
            Value::Str(text) => write!(out, "{text:?}"),
            Value::Bytes(bytes) => match std::str::from_utf8(bytes) {
                Ok(text) if !text.contains(|c: char| c.is_control() && !c.is_whitespace()) => {
                    write!(out, "{text:?}")
                }
                _ => write!(out, "hex\"{}\"", hex::encode(&bytes[..bytes.len().min(self.most)])),
            },
            Value::Enum(id, number) => match self.interface[*id].name_of(*number) {
                Some(name) => out.write_str(name),
                None => write!(out, "{number}"),
            },
            Value::Duration(nanos) => out.write_str(&format_duration(*nanos)),
            Value::Timestamp(nanos) => write!(out, "\"{}\"", format_timestamp(*nanos)),
            Value::List(items) => {
                sequence(out, ["[", "]"], items, |item, out| self.write(item, out))
            }
            Value::Map(entries) => sequence(out, ["{ ", " }"], entries, |(key, item), out| {
                self.write(key, out)?;
                out.write_str(": ")?;
                self.write(item, out)
            }),
            Value::Message(any) if let Some((name, content)) = self.unpacked(any) => {
                write!(out, "any({name}, ")?;
                self.write(&content, out)?;
                out.write_str(")")
            }
            Value::Message(message) => {
                sequence(out, ["{ ", " }"], &message.fields, |(index, item), out| {
                    let field = &self.interface[message.id].fields[*index as usize];
                    write!(out, "{}: ", field.name)?;
                    match field.limits().secret {
                        true => out.write_str("***"),
                        false => self.write(item, out),
                    }
                })
            }
            Value::Error(error) => write!(out, "error {} {:?}", error.name, error.message),
            Value::Tool(_) => out.write_str("a tool"),
            Value::Stream(_) => out.write_str("a stream"),
        }
    }
}

fn sequence<T>(
    out: &mut Limited,
    [open, close]: [&str; 2],
    items: &[T],
    write: impl Fn(&T, &mut Limited) -> fmt::Result,
) -> fmt::Result {
    if items.is_empty() {
        return write!(out, "{}{}", open.trim(), close.trim());
    }
    for (index, item) in items.iter().enumerate() {
        out.write_str(if index == 0 { open } else { ", " })?;
        write(item, out)?;
    }
    out.write_str(close)
}
