//! Answers as the outputs of a model.
//!
//! The output of an input is its reply, unless that is empty, and then each stream's messages, as in
//! `{ cups: 4 } + events: { kind: FULL }`.

use crate::Value;
use crate::diagnostic::quoted;
use crate::interface::{Interface, WellKnown};

/// The output that has no part.
pub const SILENCE: &str = "-";
/// What stands for a secret in an answer.
const MASK: &str = "***";

/// One part of an output.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub label: String,
    /// It matches just the answers that have this label.
    pub pattern: String,
}

struct Writer<'a> {
    interface: &'a Interface,
    ignored: &'a [String],
    /// Also write the fields that have their defaults.
    is_pattern: bool,
}

impl Writer<'_> {
    fn write(&self, value: &Value) -> String {
        let braces = |entries: Vec<String>| {
            if entries.is_empty() {
                "{}".to_owned()
            } else {
                format!("{{ {} }}", entries.join(", "))
            }
        };
        match value {
            Value::Str(text) if self.is_pattern && text.contains(MASK) => "_".to_owned(),
            Value::Str(text) => quoted(text),
            Value::List(items) => format!(
                "[{}]",
                items.iter().map(|item| self.write(item)).collect::<Vec<_>>().join(", ")
            ),
            Value::Map(entries) => braces(
                entries
                    .iter()
                    .map(|(key, item)| format!("{}: {}", self.write(key), self.write(item)))
                    .collect(),
            ),
            Value::Message(message)
                if self.interface[message.id].well_known != Some(WellKnown::Any) =>
            {
                let fields =
                    (0..).zip(&self.interface[message.id].fields).filter(|(index, field)| {
                        !self.ignored.contains(&field.name)
                            && !field.limits().secret
                            && (self.is_pattern || message.get(*index).is_some())
                    });
                braces(
                    fields
                        .map(|(index, field)| {
                            format!(
                                "{}: {}",
                                field.name,
                                self.write(&message.observe(self.interface, index))
                            )
                        })
                        .collect(),
                )
            }
            _ => value.display(self.interface).up_to(usize::MAX).to_string().replace("${", "\\${"),
        }
    }
}

/// A value as a test would write it.
pub fn spelled(interface: &Interface, value: &Value) -> String {
    Writer { interface, ignored: &[], is_pattern: false }.write(value)
}

impl Observation {
    /// A reply, or with `stream` a message. An empty reply is none.
    pub fn of(
        interface: &Interface,
        ignored: &[String],
        stream: Option<&str>,
        value: &Value,
    ) -> Option<Observation> {
        let [label, pattern] =
            [false, true].map(|is_pattern| Writer { interface, ignored, is_pattern }.write(value));
        let is_empty = stream.is_none() && matches!(value, Value::Message(_)) && pattern == "{}";
        (!is_empty).then(|| Observation { label, pattern }.within(stream))
    }

    pub fn error(stream: Option<&str>, name: &str) -> Observation {
        Observation { label: format!("error {name}"), pattern: format!("error {name}") }
            .within(stream)
    }

    fn within(self, stream: Option<&str>) -> Observation {
        Observation {
            label: stream.map_or(self.label.clone(), |name| format!("{name}: {}", self.label)),
            ..self
        }
    }
}

/// The parts of an output, which stand between ` + `.
pub fn parts(output: &str) -> Vec<&str> {
    let (mut all, mut start, mut is_quoted, mut is_escaped) = (Vec::new(), 0, false, false);
    for (at, c) in output.char_indices() {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        if !is_quoted && at >= start && output[at..].starts_with(" + ") {
            all.push(&output[start..at]);
            start = at + 3;
        }
    }
    all.extend((output != SILENCE).then(|| &output[start..]));
    all
}

/// The name of the stream that a part of an output comes from.
pub fn stream_of(part: &str) -> Option<&str> {
    part.split_once(": ")
        .map(|(name, _)| name)
        .filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}
