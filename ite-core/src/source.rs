//! Text that users wrote, and positions in it.

use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Place};

/// The largest source file, in bytes.
pub const MAX_SOURCE_SIZE: u64 = 256 << 20;

/// A file's text, under the path that messages show.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    pub path: String,
    pub text: String,
    /// Some bytes could not be decoded, and stand in the text as U+FFFD.
    #[serde(skip)]
    pub lossy: bool,
    #[serde(skip)]
    line_starts: OnceLock<Vec<u32>>,
}

/// A range of bytes in one of a suite's sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "[u32; 3]", into = "[u32; 3]")]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }
}

impl From<[u32; 3]> for Span {
    fn from([file, start, end]: [u32; 3]) -> Self {
        Span { file, start, end }
    }
}

impl From<Span> for [u32; 3] {
    fn from(span: Span) -> Self {
        [span.file, span.start, span.end]
    }
}

impl Source {
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Source { path: path.into(), text: text.into(), ..Source::default() }
    }

    /// Reads UTF-8, or whatever a byte order mark announces.
    pub fn decode(path: impl Into<String>, bytes: &[u8]) -> Self {
        let (text, _, lossy) = encoding_rs::UTF_8.decode(bytes);
        Source { lossy, ..Source::new(path, text) }
    }

    /// Whether `part` of the text holds a byte that could not be decoded.
    pub fn is_damaged(&self, part: &str) -> bool {
        self.lossy && part.contains(char::REPLACEMENT_CHARACTER)
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
                .filter(|&at| !bytes[at..].starts_with(b"\r\n"));
            std::iter::once(0).chain(ends.map(|at| at as u32 + 1)).collect()
        })
    }

    /// The line of a byte offset, counted from 1.
    pub fn line(&self, offset: usize) -> u32 {
        self.line_starts().partition_point(|&start| start as usize <= offset) as u32
    }

    /// The part of `range` that lies on its first line.
    pub fn place(&self, range: Range<usize>) -> Place {
        let start = self.text.floor_char_boundary(range.start);
        let line = self.line(start);
        let line_start = self.line_starts()[line as usize - 1] as usize;
        let rest = &self.text[line_start..];
        let text = &rest[..memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len())];
        let from = (start - line_start).min(text.len());
        let to = text.floor_char_boundary(range.end.saturating_sub(line_start)).max(from);
        // A generated file may be one huge line, which no message should carry whole.
        let left = text.floor_char_boundary(from.saturating_sub(400));
        let right = text.floor_char_boundary(from + 400);
        Place {
            file: self.path.clone(),
            line,
            column: text[..from].chars().count() as u32 + 1,
            text: text[left..right].to_owned(),
            marked: from - left..to.min(right) - left,
        }
    }

    /// The byte offset of a place, if it is in this source.
    pub fn offset(&self, place: &Place) -> Option<usize> {
        let start = *self
            .line_starts()
            .get(place.line.checked_sub(1)? as usize)
            .filter(|_| place.file == self.path)? as usize;
        let before = self.text[start..].chars().take(place.column.saturating_sub(1) as usize);
        Some(start + before.map(char::len_utf8).sum::<usize>())
    }

    pub fn error(&self, range: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.place(range))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_characters_under_every_line_ending() {
        for ending in ["\n", "\r\n", "\r"] {
            let source = Source::new("f", ["a", "", "é b"].join(ending));
            let at = source.text.len() - 1;
            let place = source.place(at..at + 9);
            assert_eq!((place.line, place.column, place.text.as_str()), (3, 3, "é b"));
        }
    }

    #[test]
    fn a_byte_order_mark_chooses_the_encoding() {
        assert_eq!(Source::decode("f", b"\xef\xbb\xbfab").text, "ab");
        assert_eq!(Source::decode("f", b"\xff\xfea\0b\0").text, "ab");
        assert!(Source::decode("f", b"a\xe9").lossy);
    }
}
