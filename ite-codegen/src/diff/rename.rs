//! Rewrites names in tests, and leaves every other byte as it is.

use std::collections::BTreeMap;
use std::ops::Range;

use ite_core::Source;
use ite_core::usage::{Usage, Used};

use super::Change;

/// The bytes of a file with the certain renames made, and how many names those are. `file` is its
/// index among the sources.
pub fn rewrite(bytes: &[u8], file: u32, changes: &[Change], usages: &[Usage]) -> (Vec<u8>, usize) {
    let text = Source::decode("", bytes).text;
    let mut edits: BTreeMap<(u32, u32), Option<&str>> = BTreeMap::new();
    let mut renamed: BTreeMap<(u32, u32), Vec<&Used>> = BTreeMap::new();
    for (change, step) in
        changes.iter().flat_map(|change| change.steps.iter().map(move |step| (change, step)))
    {
        if let Some(name) = change.fix.as_deref().filter(|_| step.span.file == file) {
            let key = (step.span.start, step.span.end);
            edits
                .entry(key)
                .and_modify(|other| *other = other.filter(|other| *other == name))
                .or_insert(Some(name));
            renamed.entry(key).or_default().push(&step.item);
        }
    }
    // In a macro or a constant, one name may also stand for something that keeps it.
    for usage in usages.iter().filter(|usage| {
        usage.span.file == file
            && matches!(usage.item, Used::Block(_) | Used::Field(..) | Used::EnumValue(..))
    }) {
        let key = (usage.span.start, usage.span.end);
        if renamed
            .get(&key)
            .is_some_and(|items| items.iter().all(|item| !item.is_same(&usage.item)))
        {
            edits.remove(&key);
        }
    }
    let edits = edits.into_iter().filter_map(|((start, end), name)| {
        let quotes = usize::from(text.get(start as usize..end as usize)?.starts_with('"'));
        Some((start as usize + quotes..end as usize - quotes, name?))
    });
    let edits: Vec<(Range<usize>, &str)> = edits.collect();
    (apply(bytes, &text, &edits), edits.len())
}

/// The edits are in order, and their ranges are of the decoded text.
fn apply(bytes: &[u8], text: &str, edits: &[(Range<usize>, &str)]) -> Vec<u8> {
    let wide = match bytes {
        [0xff, 0xfe, ..] => Some(u16::to_le_bytes as fn(u16) -> [u8; 2]),
        [0xfe, 0xff, ..] => Some(u16::to_be_bytes as fn(u16) -> [u8; 2]),
        _ => None,
    };
    let encode = |text: &str| {
        wide.map_or_else(
            || text.as_bytes().to_vec(),
            |unit| text.encode_utf16().flat_map(unit).collect(),
        )
    };
    let mut at = if wide.is_some() {
        2
    } else {
        bytes.len() - bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).len()
    };
    let (mut out, mut done) = (bytes[..at].to_vec(), 0);
    for (range, name) in edits {
        let start = at;
        for c in text[done..range.start].chars() {
            at += match bytes[at..bytes.len().min(at + 4)].utf8_chunks().next() {
                _ if wide.is_some() => 2 * c.len_utf16(),
                // One replacement character stands for these bytes.
                Some(chunk) if chunk.valid().is_empty() => chunk.invalid().len(),
                _ => c.len_utf8(),
            };
        }
        out.extend(&bytes[start..at]);
        out.extend(encode(name));
        (at, done) = (at + encode(&text[range.clone()]).len(), range.end);
    }
    out.extend(&bytes[at..]);
    out
}
