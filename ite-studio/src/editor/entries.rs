//! Setting, adding and removing the entries between a pair of brackets.

use ite_core::Span;
use ite_lang::syntax::ast::{Entry, ExprKind};

use super::draft::Draft;
use super::inputs::entry_named;

/// The names that lead to an entry, and its new text. An empty text removes it.
pub type Change<'a> = (&'a [String], &'a str);

/// Changes in the order of a form, by the first of their names.
fn by_name<'a>(changes: &[Change<'a>]) -> Vec<(&'a str, Vec<Change<'a>>)> {
    let groups = changes.chunk_by(|a, b| a.0.first() == b.0.first());
    groups
        .filter_map(|group| {
            Some((
                &**group[0].0.first()?,
                group.iter().map(|(path, text)| (&path[1..], *text)).collect(),
            ))
        })
        .collect()
}

/// The value that changes make out of nothing.
pub fn new_value(changes: &[Change]) -> String {
    if let [([], text)] = changes {
        return (*text).to_owned();
    }
    let entries: Vec<_> =
        by_name(changes).iter().filter_map(|(name, inner)| new_entry(name, inner)).collect();
    if entries.is_empty() { String::new() } else { format!("{{ {} }}", entries.join(", ")) }
}

fn new_entry(name: &str, changes: &[Change]) -> Option<String> {
    Some(new_value(changes))
        .filter(|value| !value.is_empty())
        .map(|value| format!("{name}: {value}"))
}

/// Whether the changes leave nothing of a value.
pub fn removes(value: &ExprKind, changes: &[Change]) -> bool {
    match (value, changes) {
        (_, [([], text)]) => text.is_empty(),
        (ExprKind::Braces(entries), [_, ..]) if new_value(changes).is_empty() => {
            let groups = by_name(changes);
            let gone = groups.iter().filter(|(name, inner)| {
                entry_named(entries, name).is_some_and(|entry| removes(&entry.value.kind, inner))
            });
            gone.count() == entries.len()
        }
        _ => false,
    }
}

/// Replaces a value, or changes the entries in it. Its comments stay.
pub fn change_value(draft: &mut Draft, value: &ite_lang::syntax::ast::Expr, changes: &[Change]) {
    match (&value.kind, changes) {
        (ExprKind::Braces(entries), [([_, ..], _), ..]) => {
            change(draft, value.span, entries, changes)
        }
        _ => {
            let comments = draft.comments_in(value.span.range());
            // After the value, so that a line's end cannot part it from what leads to it.
            draft.rewrite(
                value.span.range(),
                &format!(
                    "{}{}{comments}",
                    new_value(changes),
                    if comments.is_empty() { "" } else { " " }
                ),
            );
        }
    }
}

/// `list` ends with the closing bracket.
pub fn change(draft: &mut Draft, list: Span, entries: &[Entry], changes: &[Change]) {
    let start = |entry: &Entry| entry.key.as_ref().unwrap_or(&entry.value).span.start;
    let (mut gone, mut added) = (vec![false; entries.len()], Vec::new());
    for (name, inner) in by_name(changes) {
        match entry_named(entries, name) {
            Some(entry) if removes(&entry.value.kind, &inner) => {
                gone[entries.partition_point(|own| start(own) < start(entry))] = true
            }
            Some(entry) => change_value(draft, &entry.value, &inner),
            None => added.extend(new_entry(name, &inner)),
        }
    }

    let last_kept = entries.iter().zip(&gone).rfind(|(_, gone)| !**gone).map(|(entry, _)| entry);
    let comma_after = |draft: &Draft, entry: &Entry| {
        Some(draft.code_after(entry.value.span.end)).filter(|next| &draft.text[next.clone()] == ",")
    };
    let (close, is_braces) = (list.end - 1, draft.of(list).ends_with('}'));
    let open = entries
        .first()
        .map_or(draft.code_before(close), |first| draft.code_before(start(first)))
        .end;
    let inside = open..close as usize;
    let is_plain = !draft.text[inside.clone()].contains(['\n', '\r'])
        && draft.comments_in(inside.clone()).is_empty();

    for (entry, _) in entries.iter().zip(&gone).filter(|(_, gone)| **gone) {
        let is_in_tail = last_kept.is_none_or(|kept| start(kept) < start(entry));
        if !(is_plain && is_in_tail) {
            let end =
                comma_after(draft, entry).map_or(entry.value.span.end as usize, |comma| comma.end);
            draft.erase(start(entry) as usize..end);
        }
    }
    let pad = if is_braces { " " } else { "" };
    match last_kept {
        None if is_plain && added.is_empty() => draft.replace(inside, ""),
        None if is_plain => draft.replace(inside, format!("{pad}{}{pad}", added.join(", "))),
        Some(kept) if is_plain => {
            if gone.last() == Some(&true) || !added.is_empty() {
                let more: String = added.iter().flat_map(|entry| [", ", entry]).collect();
                draft.replace(kept.value.span.end as usize..inside.end, more + pad);
            }
        }
        _ if added.is_empty() => {}
        _ => {
            let indent = last_kept.map_or(draft.indent(close), |kept| draft.indent(start(kept)));
            let after = last_kept.map_or(open, |kept| {
                let end = kept.value.span.end;
                comma_after(draft, kept)
                    .map_or_else(|| (draft.insert(end, ","), end as usize).1, |comma| comma.end)
            });
            draft.add_below(after, &(added.join(",\n") + ","), indent, draft.indent(close));
        }
    }
}
