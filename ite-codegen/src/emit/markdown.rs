//! A catalogue of blocks, for those who write tests.

use std::collections::BTreeSet;
use std::fmt::Write;

use ite_core::Interface;
use ite_core::diagnostic::printable;
use ite_core::interface::{Block, Field, Kind, Protocol};
use ite_core::time::format_duration;

const REPLY_FIELD: &str = "Reply field";

/// Prose on one line, in which nothing is markup.
fn text(prose: &str) -> String {
    let words = printable(&prose.split_whitespace().collect::<Vec<_>>().join(" "));
    words
        .chars()
        .flat_map(|c| "\\`*_[]<>|#&~!".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

fn paragraph(out: &mut String, prose: &str) {
    prose
        .split("\n\n")
        .filter(|part| !part.trim().is_empty())
        .for_each(|part| out.extend(["\n", &text(part), "\n"]));
}

pub fn catalogue(interface: &Interface, protocols: &[&Protocol]) -> String {
    let (mut out, mut roots) = ("# Blocks\n".to_owned(), Vec::new());
    for protocol in protocols {
        let _ = writeln!(out, "\n## `{}`", protocol.name);
        paragraph(&mut out, &protocol.doc);
        for block in protocol.blocks.iter().map(|id| &interface[*id]) {
            describe(&mut out, interface, block);
            let reply = &interface[interface[block.method].reply];
            roots.extend(interface.parameters(block).chain(&reply.fields).map(|field| field.kind));
        }
        for skipped in &protocol.skipped {
            let _ = writeln!(
                out,
                "\n### `{}`\n\nThis method has no block: {}.",
                skipped.name,
                text(&skipped.reason)
            );
        }
    }
    let messages = interface.reachable(roots.iter().filter_map(|kind| kind.message()));
    let messages =
        messages.iter().map(|id| &interface[*id]).filter(|message| message.well_known.is_none());
    let by_name: BTreeSet<_> = messages.clone().map(|message| &message.name).collect();
    out.push_str(if by_name.is_empty() { "" } else { "\n## Types\n" });
    for message in messages {
        let _ = writeln!(out, "\n### `{}`", message.name);
        paragraph(&mut out, &message.doc);
        table(&mut out, interface, "Field", message.fields.iter());
    }
    out
}

fn describe(out: &mut String, interface: &Interface, block: &Block) {
    let method = &interface[block.method];
    let sort = match (block.function(), method.client_streams, method.server_streams) {
        (Some(_), ..) if block.needs_comparison() => {
            format!("A check of `{}`, by a comparison written in Rust.", method.name)
        }
        (Some(_), ..) => {
            format!("A check that the reply of `{}` equals the reference values.", method.name)
        }
        (None, false, false) => {
            (if block.is_check() { "A check: it is true or false." } else { "An action." })
                .to_owned()
        }
        (None, sends, receives) => format!(
            "A stream that sends {} and receives {}.",
            ["one message", "messages"][usize::from(sends)],
            ["one", "many"][usize::from(receives)]
        ),
    };
    let timeout =
        method.timeout.map(|nanos| format!(" Its deadline is {}.", format_duration(nanos.into())));
    let raises: Vec<&String> =
        method.operation.iter().flat_map(|operation| &operation.raises).collect();
    let raises = (!raises.is_empty())
        .then(|| format!(" It may raise {}.", ite_core::diagnostic::quoted_list(raises)));
    let _ = writeln!(
        out,
        "\n### `{}`\n\n{sort}{}{}",
        block.name,
        timeout.unwrap_or_default(),
        raises.unwrap_or_default()
    );
    paragraph(out, &method.doc);
    table(out, interface, "Parameter", interface.parameters(block));
    let (reply, kind) = (&interface[method.reply], Kind::Message(method.reply));
    match reply
        .fields
        .first()
        .filter(|_| interface.scalar(kind).is_some())
        .or(interface.boxed(kind))
    {
        Some(_) if block.is_check() => {}
        Some(plain) => {
            out.push_str(&format!("\nIt replies with `{}`.\n", interface.type_name(plain)))
        }
        None if reply.well_known.is_some() && !reply.fields.is_empty() => {
            out.push_str(&format!("\nIt replies with `{}`.\n", reply.name))
        }
        None => table(out, interface, REPLY_FIELD, reply.fields.iter()),
    }
}

fn table<'a>(
    out: &mut String,
    interface: &Interface,
    heading: &str,
    fields: impl Iterator<Item = &'a Field>,
) {
    for (index, field) in fields.enumerate() {
        if index == 0 {
            let _ =
                writeln!(out, "\n| {heading} | Type | Values | Description |\n|---|---|---|---|");
        }
        let (limits, shown) =
            (field.limits(), |value: &ite_core::Value| value.display(interface).to_string());
        let mut values: Vec<String> = match field.kind {
            Kind::Enum(id) if limits.cases.is_empty() => {
                interface[id].values.iter().map(|value| value.name.clone()).collect()
            }
            _ => limits.cases.iter().map(shown).collect(),
        };
        values.extend(
            limits.range.as_ref().map(|(min, max)| format!("{} to {}", shown(min), shown(max))),
        );
        values.extend(limits.maxlen.map(|most| {
            format!("length {} {most}", if limits.exact { "exactly" } else { "at most" })
        }));
        values.extend(
            field
                .preset()
                .filter(|_| !limits.secret && heading != REPLY_FIELD)
                .map(|value| format!("by default {}", shown(value))),
        );
        let marks = [
            (field.is_required() && heading != REPLY_FIELD, "required"),
            (limits.secret, "secret"),
            (field.oneof.is_some(), "in a oneof"),
            (limits.converter.is_some(), "or a string"),
        ];
        values.extend(marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| (*mark).to_owned()));
        let _ = writeln!(
            out,
            "| `{}` | `{}` | {} | {} |",
            field.name,
            interface.type_name(field),
            text(&values.join(", ")),
            text(&field.doc)
        );
    }
}
