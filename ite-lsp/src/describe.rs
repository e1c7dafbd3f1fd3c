//! Hover, and go to definition.

use std::path::Path;

use ite_codegen::files;
use ite_core::interface::{Field, Origin};
use ite_core::usage::Used;
use ite_core::{Interface, Span};
use ite_lang::syntax::ast::Item;
use ite_lang::syntax::{self, TokenKind};
use serde_json::Value as Json;

use crate::positions::location;
use crate::workspace::Workspace;

pub struct Description {
    pub text: String,
    pub location: Option<Json>,
}

fn declared(interface: &Interface, head: String, doc: &str, origin: Origin) -> Description {
    let path = files::behind(&interface[origin.file].path);
    Description {
        text: format!("{head}\n\n{doc}").trim_end().to_owned(),
        location: (origin.line > 0 && path.is_file()).then(|| location(&path, origin.line)),
    }
}

fn field_head(interface: &Interface, field: &Field) -> String {
    let cases: Vec<String> =
        field.limits().cases.iter().map(|case| case.display(interface).to_string()).collect();
    let range = field
        .limits()
        .range
        .as_ref()
        .map(|(min, max)| format!(" {} to {}", min.display(interface), max.display(interface)));
    format!(
        "{}: {}{}",
        field.name,
        if cases.is_empty() { interface.type_name(field) } else { cases.join(" | ") },
        range.unwrap_or_default()
    )
}

pub fn at(
    workspace: &mut Workspace,
    path: &Path,
    text: &str,
    offset: usize,
) -> Option<Description> {
    let (analysis, file) = workspace.draft(path, text)?;
    let (interface, holds) = (&analysis.suite.interface, |span: Span| {
        span.file == file && (span.start..=span.end).contains(&(offset as u32))
    });
    let used = analysis.usages.iter().filter(|usage| holds(usage.span)).find_map(|usage| {
        match &usage.item {
            Used::Block(id) => {
                let (block, method) = (&interface[*id], &interface[interface[*id].method]);
                let parameters: Vec<String> =
                    interface.parameters(block).map(|field| field_head(interface, field)).collect();
                let head = format!(
                    "{} {}({}) -> {}",
                    block.kind(),
                    block.name,
                    parameters.join(", "),
                    interface[method.reply].short_name()
                );
                Some(declared(interface, head, &method.doc, block.origin))
            }
            Used::Field(message, index) => {
                let field = &interface[*message].fields[*index as usize];
                Some(declared(
                    interface,
                    field_head(interface, field),
                    &field.doc,
                    Origin { line: field.line, ..interface[*message].origin },
                ))
            }
            Used::EnumValue(id, name) => {
                let value = interface[*id].values.iter().find(|value| value.name == *name)?;
                Some(declared(
                    interface,
                    format!("{}.{name} = {}", interface[*id].name, value.number),
                    &value.doc,
                    interface[*id].origin,
                ))
            }
            Used::Literal(..) | Used::Message(..) => None,
        }
    });
    used.or_else(|| {
        let mut words = syntax::tokenize(text, 0..text.len())
            .into_iter()
            .filter(|token| token.kind == TokenKind::Word);
        let word = &text
            [words.find(|token| holds(Span { file, start: token.start, end: token.end }))?.range()];
        if let Some(tool) = analysis.suite.tools.iter().find(|tool| tool.name == word) {
            let (names, first) = (
                tool.protocols.iter().map(|id| interface[*id].name.as_str()),
                &interface[*tool.protocols.first()?],
            );
            return Some(declared(
                interface,
                format!("tool {word}: {}", names.collect::<Vec<_>>().join(", ")),
                &first.doc,
                first.origin,
            ));
        }
        analysis.suite.sources.iter().find_map(|source| {
            let name = syntax::parse(source, 0).items.iter().find_map(|item| match item {
                Item::Macro(own) if own.name.text == word => Some(own.name.span),
                Item::Function(own) if own.name.text == word => Some(own.name.span),
                Item::Const(own) if own.name.text == word => Some(own.name.span),
                Item::Pattern(own) if own.name.text == word => Some(own.name.span),
                _ => None,
            })?;
            let place = source.place(name.range());
            Some(Description {
                text: place.text.trim().trim_end_matches('{').trim_end().to_owned(),
                location: Some(location(&files::behind(&place.file), place.line)),
            })
        })
    })
}
