//! Values to start from, as a test writes them.

use ite_core::diagnostic::quoted;
use ite_core::interface::{Field, Kind, Shape, WellKnown};
use ite_core::plan::Tool;
use ite_core::{Interface, Value};
use ite_lang::syntax::ast::TypeName;

use super::inputs::{Control, control_of};

/// A value as a test writes it.
pub fn spelt(interface: &Interface, value: &Value) -> String {
    match value {
        Value::Str(text) => quoted(text),
        _ => value.display(interface).to_string(),
    }
}

/// Some value that a field can take.
pub fn example(interface: &Interface, field: &Field) -> String {
    let limits = field.limits();
    let known =
        field.preset().or(limits.cases.first()).or(limits.range.as_ref().map(|(min, _)| min));
    match (field.kind, interface.scalar(field.kind)) {
        _ if matches!(field.shape, Shape::List { .. }) => "[]".to_owned(),
        _ if field.is_collection() => "{}".to_owned(),
        _ if let Some(value) = known => spelt(interface, value),
        _ if let Some(inner) = interface.boxed(field.kind) => example(interface, inner),
        (_, Some(scalar)) => spelt(interface, &scalar.zero()),
        (Kind::Enum(id), _) => interface[id].values[0].name.clone(),
        (Kind::Message(id), _) if interface[id].well_known == Some(WellKnown::Duration) => {
            "1s".to_owned()
        }
        (Kind::Message(id), _) if interface[id].well_known == Some(WellKnown::Timestamp) => {
            "now()".to_owned()
        }
        _ => "{}".to_owned(),
    }
}

/// Like [`example`], with one element of a collection, and a message's first fields.
pub fn sample(interface: &Interface, field: &Field) -> String {
    let element = match field
        .kind
        .message()
        .map(|id| &interface[id])
        .filter(|message| message.well_known.is_none())
    {
        Some(message) => {
            let entries = message
                .fields
                .iter()
                .take(4)
                .map(|own| format!("{}: {}", own.name, example(interface, own)));
            format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
        }
        None => example(interface, &Field { shape: Shape::Implicit, ..field.clone() }),
    };
    match field.shape {
        Shape::List { .. } => format!("[{element}, …]"),
        Shape::Map(key) => format!("{{ {}: {element} }}", spelt(interface, &key.zero())),
        _ => element,
    }
}

/// Some value for a macro's parameter.
pub fn example_of(ty: &TypeName, tools: &[Tool]) -> String {
    let text = match control_of(ty) {
        Control::Menu(choices) => return choices[0].clone(),
        Control::Number { .. } => "0",
        Control::Text { .. } => "\"\"",
        Control::Formula => match ty.path.as_str() {
            "duration" => "1s",
            "timestamp" => "now()",
            "list" => "[]",
            "tool" => tools
                .iter()
                .find(|tool| !tool.protocols.is_empty())
                .map_or("tool", |tool| &tool.name),
            "stream" => "stream",
            _ => "{}",
        },
    };
    text.to_owned()
}
