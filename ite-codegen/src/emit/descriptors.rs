//! Descriptors of blocks: as JSON, as a table, and in the thesis's SIB form.

use std::fmt::Write;

use askama::Template;
use ite_core::interface::{Block, Field, Kind, Protocol, Scalar};
use ite_core::time::format_duration;
use ite_core::{Interface, Value};
use serde::Serialize;
use serde_json::Value as Json;

#[derive(Serialize)]
struct Catalogue<'a> {
    version: u32,
    protocols: Vec<ProtocolDescriptor<'a>>,
}

#[derive(Serialize)]
struct ProtocolDescriptor<'a> {
    name: &'a str,
    file: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    doc: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    repository_id: Option<&'a str>,
    blocks: Vec<BlockDescriptor<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<Json>,
}

#[derive(Serialize)]
struct BlockDescriptor<'a> {
    name: &'a str,
    kind: &'a str,
    method: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    doc: &'a str,
    params: Vec<Parameter<'a>>,
    reply: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    raises: &'a [String],
    branches: &'a [&'a str],
    #[serde(skip_serializing_if = "Option::is_none")]
    streams: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    comparison: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout: Option<String>,
}

#[derive(Serialize)]
struct Parameter<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    ty: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cases: Vec<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<[Json; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    maxlen: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<Json>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    required: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    secret: bool,
    #[serde(skip_serializing_if = "str::is_empty")]
    doc: &'a str,
}

/// A value without the quotes that a test would put around it.
fn plain(interface: &Interface, value: &Value) -> String {
    let scope = ite_core::eval::Scope::empty(interface);
    scope.text(value).map_or_else(|_| value.display(interface).to_string(), String::from)
}

fn json_value(interface: &Interface, value: &Value) -> Json {
    let text = plain(interface, value);
    match value {
        Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::Single(_) => {
            text.parse().unwrap_or(Json::String(text))
        }
        _ => Json::String(text),
    }
}

/// The values that a parameter takes, if they can be listed.
fn cases(interface: &Interface, field: &Field) -> Vec<Value> {
    match field.kind {
        Kind::Enum(id) if field.limits().cases.is_empty() => {
            interface[id].values.iter().map(|value| value.name.as_str().into()).collect()
        }
        _ => field.limits().cases.clone(),
    }
}

fn shown_preset(field: &Field) -> Option<&Value> {
    field.preset().filter(|_| !field.limits().secret)
}

pub fn json(interface: &Interface, protocols: &[&Protocol]) -> String {
    let value = |value: &Value| json_value(interface, value);
    let block = |id: &ite_core::interface::BlockId| {
        let (block, method) = (&interface[*id], &interface[interface[*id].method]);
        let params = interface.parameters(block).map(|field| Parameter {
            name: &field.name,
            ty: interface.type_name(field),
            cases: cases(interface, field).iter().map(value).collect(),
            range: field.limits().range.as_ref().map(|(min, max)| [value(min), value(max)]),
            maxlen: field.limits().maxlen,
            default: shown_preset(field).map(value),
            required: field.is_required(),
            secret: field.limits().secret,
            doc: &field.doc,
        });
        BlockDescriptor {
            name: &block.name,
            kind: block.kind(),
            method: &method.name,
            doc: &method.doc,
            params: params.collect(),
            reply: &interface[method.reply].name,
            raises: method.operation.as_ref().map_or(&[], |operation| &operation.raises),
            branches: block.branches(),
            streams: [None, Some("server"), Some("client"), Some("both")]
                [usize::from(method.client_streams) * 2 + usize::from(method.server_streams)],
            comparison: block
                .function()
                .map(|_| if block.needs_comparison() { "custom" } else { "equality" }),
            timeout: method.timeout.map(|nanos| format_duration(nanos.into())),
        }
    };
    let protocols = protocols.iter().map(|protocol| ProtocolDescriptor {
        name: &protocol.name,
        file: &interface[protocol.origin.file].name,
        doc: &protocol.doc,
        repository_id: interface
            .omg
            .get(&protocol.name)
            .map(|definition| definition.repository_id.as_str()),
        blocks: protocol.blocks.iter().map(block).collect(),
        skipped: protocol
            .skipped
            .iter()
            .map(|skipped| serde_json::json!({ "name": skipped.name, "reason": skipped.reason }))
            .collect(),
    });
    serde_json::to_string_pretty(&Catalogue { version: 1, protocols: protocols.collect() })
        .unwrap_or_default()
        + "\n"
}

#[derive(Template)]
#[template(path = "block.sib.j2", escape = "none")]
struct Sib<'a> {
    block: &'a Block,
    class: &'a str,
    /// Each with its type and domain.
    parameters: Vec<(&'a str, String)>,
}

/// The thesis's form, in which every domain is finite and every value a number or a string.
pub fn sib(interface: &Interface, protocols: &[&Protocol]) -> String {
    let blocks = protocols.iter().flat_map(|protocol| {
        let class = protocol
            .service
            .strip_suffix("Protocol")
            .filter(|class| !class.is_empty())
            .unwrap_or(&protocol.service);
        protocol.blocks.iter().map(|id| &interface[*id]).map(move |block| {
            let parameters = interface
                .parameters(block)
                .map(|field| (field.name.as_str(), domain(interface, field)));
            super::render(&Sib { block, class, parameters: parameters.collect() }) + "\n"
        })
    });
    blocks.collect::<Vec<_>>().join("\n")
}

fn domain(interface: &Interface, field: &Field) -> String {
    let text = |value: &Value| plain(interface, value);
    let (limits, default) = (field.limits(), shown_preset(field).map(text));
    let scalar = interface.scalar(field.kind).filter(|_| !field.is_collection());
    let mut cases: Vec<String> =
        cases(interface, field).iter().filter(|_| !field.is_collection()).map(text).collect();
    if cases.is_empty() && scalar == Some(Scalar::Bool) {
        cases = vec!["false".to_owned(), "true".to_owned()];
    }
    if !cases.is_empty() {
        let chosen = cases.iter().position(|case| Some(case) == default.as_ref()).unwrap_or(0) + 1;
        return format!(
            "SEL {}END {chosen}",
            cases.iter().map(|case| format!("{case:?} ")).collect::<String>()
        );
    }
    let Some(all) = scalar.and_then(Scalar::integers) else {
        return format!(
            "STR {} {:?}",
            limits.maxlen.unwrap_or(i32::MAX as u64),
            default.unwrap_or_default()
        );
    };
    let bounds = limits.range.as_ref().and_then(|(min, max)| min.as_int().zip(max.as_int()));
    let (min, max) = bounds.unwrap_or(all.into_inner());
    format!("NUM {min} {max} {}", default.unwrap_or_else(|| 0.clamp(min, max).to_string()))
}

/// One line for each block, as a test would call it.
pub fn table(interface: &Interface, protocols: &[&Protocol]) -> String {
    let mut out = String::new();
    for protocol in protocols {
        let _ = writeln!(
            out,
            "{}{}  ({})",
            if out.is_empty() { "" } else { "\n" },
            protocol.name,
            interface.locate(protocol.origin)
        );
        for block in protocol.blocks.iter().map(|id| &interface[*id]) {
            let parameters: Vec<_> =
                interface.parameters(block).map(|field| parameter(interface, field)).collect();
            let _ = write!(out, "  {:6}  {}({})", block.kind(), block.name, parameters.join(", "));
            let id = interface[block.method].reply;
            if !block.is_check() && !interface[id].fields.is_empty() {
                let plain = interface[id]
                    .fields
                    .first()
                    .filter(|_| interface.scalar(Kind::Message(id)).is_some())
                    .or(interface.boxed(Kind::Message(id)));
                let _ = write!(
                    out,
                    " -> {}",
                    plain.map_or(interface[id].short_name().to_owned(), |field| interface
                        .type_name(field))
                );
            }
            out.push_str(if block.needs_comparison() {
                "  [needs a comparison in Rust]\n"
            } else {
                "\n"
            });
        }
        for skipped in &protocol.skipped {
            let _ = writeln!(out, "  none    {}: {}", skipped.name, skipped.reason);
        }
    }
    out
}

fn parameter(interface: &Interface, field: &Field) -> String {
    let (limits, shown) = (field.limits(), |value: &Value| value.display(interface).to_string());
    let domain = match &limits.range {
        _ if !limits.cases.is_empty() => {
            limits.cases.iter().map(shown).collect::<Vec<_>>().join(" | ")
        }
        Some((min, max)) => {
            format!("{} {} to {}", interface.type_name(field), shown(min), shown(max))
        }
        None => interface.type_name(field),
    };
    format!("{}: {domain}", field.name)
}
