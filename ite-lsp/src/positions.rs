//! The protocol's names for files and places. Its columns count UTF-16 units.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use ite_core::diagnostic::Place;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use serde_json::{Value as Json, json};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn path_of(uri: &str) -> Option<PathBuf> {
    let path = PathBuf::from(OsString::from_vec(
        percent_decode_str(uri.strip_prefix("file://")?).collect(),
    ));
    ite_codegen::files::absolute(&path).ok().map(|path| path.components().collect())
}

pub fn uri_of(path: &Path) -> String {
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}

fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let ends = text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
    std::iter::once(0).chain(ends.map(|(at, _)| at + 1))
}

pub fn offset(text: &str, position: &Json) -> Option<usize> {
    let (start, mut left) = (
        line_starts(text).nth(position["line"].as_u64()? as usize)?,
        position["character"].as_i64()?,
    );
    let is_there = |c: char| {
        left -= c.len_utf16() as i64;
        left < 0 || c == '\n' || c == '\r'
    };
    Some(text[start..].find(is_there).map_or(text.len(), |at| start + at))
}

pub fn position(text: &str, offset: usize) -> Json {
    let (line, start) = line_starts(text)
        .take_while(|start| *start <= offset)
        .enumerate()
        .last()
        .unwrap_or_default();
    json!({ "line": line, "character": text[start..offset].encode_utf16().count() })
}

pub fn range_of(place: &Place) -> Json {
    let (before, marked) = (&place.text[..place.marked.start], &place.text[place.marked.clone()]);
    let start = place.column as usize - 1 + before.encode_utf16().count() - before.chars().count();
    let at = |character| json!({ "line": place.line - 1, "character": character });
    json!({ "start": at(start), "end": at(start + marked.encode_utf16().count()) })
}

/// The start of a line that counts from 1.
pub fn location(path: &Path, line: u32) -> Json {
    let start = json!({ "line": line.saturating_sub(1), "character": 0 });
    json!({ "uri": uri_of(path), "range": { "start": start, "end": start } })
}
