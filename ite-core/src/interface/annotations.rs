//! Annotations as the lines of a comment, so that a `.proto` or a descriptor gives the same blocks.

use crate::diagnostic::printable;
use crate::interface::{Field, MethodId, Protocol, Role};
use crate::time::format_duration;
use crate::{Interface, Value};

fn lines(annotations: impl IntoIterator<Item = String>) -> String {
    annotations
        .into_iter()
        .map(|text| format!("@ite {}\n", printable(&text).replace('\n', " ")))
        .collect()
}

fn spell(interface: &Interface, value: &Value) -> String {
    match value.as_bytes() {
        Some(text) => format!(
            "\"{}\"",
            String::from_utf8_lossy(text).replace('\\', "\\\\").replace('"', "\\\"")
        ),
        None => value.display(interface).to_string(),
    }
}

pub fn of_field(interface: &Interface, field: &Field) -> String {
    let (limits, spell) = (field.limits(), |value| spell(interface, value));
    let cases: Vec<String> = limits.cases.iter().map(spell).collect();
    let flag = |set: bool, word: &str| set.then(|| word.to_owned());
    let all = [
        (!cases.is_empty()).then(|| format!("case {}", cases.join(" "))),
        limits.range.as_ref().map(|(min, max)| format!("range {} {}", spell(min), spell(max))),
        limits.maxlen.map(|most| format!("maxlen {most}")),
        limits.default.as_ref().map(|value| format!("default {}", spell(value))),
        limits.converter.as_ref().map(|name| format!("convert {name}")),
        flag(limits.required, "required"),
        flag(limits.secret, "secret"),
        flag(limits.hidden, "hidden"),
    ];
    lines(all.into_iter().flatten())
}

pub fn of_method(interface: &Interface, protocol: &Protocol, id: MethodId) -> String {
    let method = &interface[id];
    let blocks: Vec<_> = protocol
        .blocks
        .iter()
        .map(|id| &interface[*id])
        .filter(|block| block.method == id)
        .collect();
    let is_usual = blocks.len() == 1 && interface[method.reply].name != "google.protobuf.BoolValue";
    let roles = blocks.iter().filter_map(|block| match &block.role {
        Role::Action if !is_usual => Some("action".to_owned()),
        Role::Function(function) => {
            let references = interface[function.reference].fields.iter().map(|field| {
                let ty = interface.kind_name(field.kind);
                format!(
                    "in {} {}",
                    if field.is_collection() { format!("sequence<{ty}>") } else { ty.to_owned() },
                    field.name
                )
            });
            Some(format!(
                "check boolean {}({})",
                block.name,
                references.collect::<Vec<_>>().join(", ")
            ))
        }
        _ => None,
    });
    let timeout = method.timeout.map(|nanos| format!("timeout {}", format_duration(nanos.into())));
    lines(roles.chain(timeout).chain(blocks.is_empty().then(|| "hidden".to_owned())))
}
