//! What can be dragged into a test: the blocks of each tool by protocol, macros, and the language's own statements.

use ite_core::Interface;
use ite_core::interface::{Block, BlockId, Field, ProtocolId};
use ite_core::plan::Tool;
use ite_lang::syntax::SyntaxTree;
use ite_lang::syntax::ast::Item;

use super::examples;

pub struct Group {
    pub title: String,
    pub note: String,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub name: String,
    /// As a step or a rule names it.
    pub path: String,
    pub shape: &'static str,
    pub help: String,
    /// The statement that it adds.
    pub text: String,
    pub block: Option<BlockId>,
}

/// A name, a shape, help, and the statement.
type Fixed = (&'static str, &'static str, &'static str, &'static str);

const FLOW: [Fixed; 9] = [
    ("wait", "value", "Pauses the test.", "wait 100ms"),
    ("let", "value", "Gives a value a name.", "let value = 0"),
    ("assert", "check", "Checks a value.", "assert 1 == 1"),
    ("repeat", "flow", "Runs steps so many times.", "repeat 2 {\n}"),
    ("for", "flow", "Runs steps for each value of a list.", "for n in [1, 2] {\n}"),
    (
        "parallel",
        "flow",
        "Runs branches at the same time.",
        "parallel {\n    branch {\n    }\n    branch {\n    }\n}",
    ),
    ("defer", "flow", "Runs steps at the test's end, if the test has come by here.", "defer {\n}"),
    ("if", "check", "Branches on a value.", "if 1 == 1 {\n}"),
    ("stop", "jump", "Goes to cleanup, and ends the test.", "stop"),
];
const VERDICTS: [Fixed; 3] = [
    ("pass", "pass", "Marks a path as good. The run goes on.", "pass"),
    ("fail", "fail", "Fails the test. The run goes on.", "fail \"why\""),
    (
        "inconclusive",
        "inconclusive",
        "Says that the test cannot decide. The run goes on.",
        "inconclusive \"why\"",
    ),
];
const STREAMS: [Fixed; 4] = [
    ("expect", "check", "Takes messages from a stream until one matches.", "expect stream => _"),
    ("send", "action", "Sends a message on a stream.", "send stream()"),
    ("close", "action", "Ends the sending side of a stream.", "close stream"),
    ("cancel", "action", "Drops a stream.", "cancel stream"),
];

fn fixed(title: &str, entries: &[Fixed]) -> Group {
    let entry = |&(name, shape, help, text): &Fixed| Entry {
        name: name.to_owned(),
        path: name.to_owned(),
        shape,
        help: help.to_owned(),
        text: text.to_owned(),
        block: None,
    };
    Group {
        title: title.to_owned(),
        note: String::new(),
        entries: entries.iter().map(entry).collect(),
    }
}

pub fn verdicts() -> Group {
    fixed("Verdicts", &VERDICTS)
}

/// The arguments without which a call would not compile.
fn arguments(interface: &Interface, block: &Block) -> String {
    let reference = block.function().map(|function| function.reference);
    let is_needed = |field: &Field| {
        let zero = interface
            .scalar(field.kind)
            .filter(|_| !field.is_collection() && !field.has_presence())
            .map(|scalar| scalar.zero());
        field.is_required()
            || (field.preset().is_none()
                && zero.is_some_and(|zero| interface.admit(field, &zero, true).is_err()))
    };
    let needed = interface.inputs(block).filter(|(message, _, field)| {
        !field.limits().hidden && (Some(*message) == reference || is_needed(field))
    });
    needed
        .map(|(.., field)| format!("{}: {}", field.name, examples::example(interface, field)))
        .collect::<Vec<_>>()
        .join(", ")
}

/// One group for each protocol of each tool.
pub fn blocks(interface: &Interface, tools: &[Tool]) -> Vec<Group> {
    let group = |tool: &Tool, id: ProtocolId| {
        let protocol = &interface[id];
        let rivals = tool.protocols.iter().filter(|other| {
            **other != id && (protocol.is_housekeeping() || !interface[**other].is_housekeeping())
        });
        let taken: std::collections::HashSet<&str> = rivals
            .flat_map(|other| &interface[*other].blocks)
            .map(|block| &*interface[*block].name)
            .collect();
        let entry = |id: &BlockId| {
            let (block, method) = (&interface[*id], &interface[interface[*id].method]);
            let scope = if taken.contains(&*block.name) {
                format!(".{}", protocol.dotted_name())
            } else {
                String::new()
            };
            let path = format!("{}{scope}.{}", tool.name, block.name);
            let keep = if method.streams() { "let stream = " } else { "" };
            Entry {
                name: block.name.clone(),
                shape: if block.is_check() { "check" } else { "action" },
                help: method.doc.clone(),
                text: format!("{keep}{path}({})", arguments(interface, block)),
                path,
                block: Some(*id),
            }
        };
        Group {
            title: tool.name.clone(),
            note: protocol.name.clone(),
            entries: protocol.blocks.iter().map(entry).collect(),
        }
    };
    tools.iter().flat_map(|tool| tool.protocols.iter().map(move |id| group(tool, *id))).collect()
}

pub fn all(interface: &Interface, tools: &[Tool], trees: &[SyntaxTree]) -> Vec<Group> {
    let macros = trees.iter().flat_map(|tree| &tree.items).filter_map(|item| {
        let Item::Macro(definition) = item else { return None };
        let needed = definition.parameters.iter().filter(|own| own.default.is_none());
        let arguments: Vec<_> = needed
            .map(|own| format!("{}: {}", own.name.text, examples::example_of(&own.ty, tools)))
            .collect();
        let name = definition.name.text.to_owned();
        let text = format!("{name}({})", arguments.join(", "));
        Some(Entry {
            path: name.clone(),
            name,
            shape: "macro",
            help: String::new(),
            text,
            block: None,
        })
    });
    let mut groups = blocks(interface, tools);
    let has_streams = groups
        .iter()
        .flat_map(|group| &group.entries)
        .any(|entry| entry.text.starts_with("let stream ="));
    groups.push(Group {
        title: "Macros".to_owned(),
        note: String::new(),
        entries: macros.collect(),
    });
    groups.extend([
        fixed("Flow", &FLOW),
        verdicts(),
        fixed("Streams", if has_streams { &STREAMS } else { &[] }),
    ]);
    groups.retain(|group| !group.entries.is_empty());
    groups
}
