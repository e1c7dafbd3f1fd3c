//! Completion. A made-up name goes where the user types, and the compiler says what it expected there.

use std::path::Path;

use ite_core::diagnostic::CURSOR;
use ite_core::interface::Kind;
use ite_core::usage::Used;
use ite_lang::syntax::{TokenKind, tokenize};
use serde_json::{Value as Json, json};

use crate::positions::position;
use crate::workspace::Workspace;

/// What closes the brackets that `text` leaves open.
fn closers(text: &str) -> String {
    let mut open = Vec::new();
    for token in
        tokenize(text, 0..text.len()).into_iter().filter(|token| token.kind == TokenKind::Symbol)
    {
        match &text[token.range()] {
            "(" => open.push(')'),
            "[" => open.push(']'),
            "{" => open.push('}'),
            ")" | "]" | "}" => _ = open.pop(),
            _ => {}
        }
    }
    open.into_iter().rev().collect()
}

pub fn at(workspace: &mut Workspace, path: &Path, text: &str, offset: usize) -> Option<Json> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let line = text[..offset].rfind(['\n', '\r']).map_or(0, |end| end + 1);
    let line_end = text[offset..].find(['\n', '\r']).map_or(text.len(), |end| offset + end);
    let token = tokenize(text, line..line_end)
        .into_iter()
        .find(|token| (token.start as usize) < offset && offset <= token.end as usize);
    let (start, end) = match token.map(|token| (token.kind, token.range())) {
        Some((TokenKind::Comment, _)) => return None,
        Some((TokenKind::String, own)) => (own.start, own.end),
        Some((TokenKind::Unterminated, own)) => (own.start, offset),
        _ => (
            text[..offset].trim_end_matches(is_word).len(),
            text.len() - text[offset..].trim_start_matches(is_word).len(),
        ),
    };
    let (before, after) = (&text[..start], &text[end..]);
    // The end of the name in `name: ` before the cursor.
    let key = before.trim_end().strip_suffix(':').map(|rest| rest.trim_end().len() as u32);
    let mut labels = Vec::new();
    for tail in if key.is_some() || before.ends_with('.') { &[""][..] } else { &[": 0", ""] } {
        // First as the line is, then with the rest of it left out and its brackets closed.
        let unclosed = closers(&before[line..]);
        for rest in [after.to_owned(), format!("{unclosed}{}", &text[line_end..])] {
            let draft = format!("{before}{CURSOR}{tail}{rest}");
            let (analysis, file) =
                workspace.draft(path, &format!("{draft}\n{}", closers(&draft)))?;
            let interface = &analysis.suite.interface;
            for usage in analysis
                .usages
                .iter()
                .filter(|usage| usage.span.file == file && Some(usage.span.end) == key)
            {
                if let Used::Field(message, index) = usage.item {
                    let field = &interface[message].fields[index as usize];
                    labels.extend(
                        field.limits().cases.iter().map(|case| case.display(interface).to_string()),
                    );
                    if let (Kind::Enum(id), true) = (field.kind, labels.is_empty()) {
                        labels.extend(interface[id].values.iter().map(|value| value.name.clone()));
                    }
                }
            }
            if labels.is_empty() && !text[start..].starts_with('"') {
                labels.extend(analysis.errors.iter().flat_map(|error| error.choices.clone()));
            }
            if !labels.is_empty() {
                labels.sort();
                labels.dedup();
                let range = json!({ "start": position(text, start), "end": position(text, end) });
                return Some(labels.iter().map(|label| json!({ "label": label, "textEdit": { "range": range, "newText": label } })).collect());
            }
        }
    }
    Some(json!([]))
}
