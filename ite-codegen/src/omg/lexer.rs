//! Tokens, for the preprocessor and the parser alike. What is no token is left for them to refuse,
//! because it may lie in a part that `#if` leaves out.

use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    Number,
    String,
    Char,
    Symbol,
    Comment,
    /// A comment, a string or a character with no end.
    Unterminated,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: Arc<str>,
    /// Which inclusion of which file it stands in, and where. What a macro gives stands at its use.
    pub inclusion: usize,
    pub at: Range<usize>,
    pub starts_line: bool,
    /// No space lies between it and the token before.
    pub joined: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }
}

pub fn tokenize(text: &str) -> Vec<Token> {
    let (bytes, mut tokens) = (text.as_bytes(), Vec::new());
    let (mut at, mut starts_line, mut joined) = (0, true, false);
    while at < bytes.len() {
        let rest = &bytes[at..];
        let line = || memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let (kind, length) = match rest {
            [b'\\', b'\r', b'\n', ..] => (None, 3),
            [b'\\', b'\n', ..] => (None, 2),
            [byte @ (b' ' | b'\t'..=b'\r' | 0x1a), ..] => {
                starts_line |= matches!(byte, b'\n' | b'\r');
                (None, 1)
            }
            [b'/', b'/', ..] => (Some(Kind::Comment), line()),
            [b'/', b'*', ..] => match memmem::find(&rest[2..], b"*/") {
                Some(end) => (Some(Kind::Comment), end + 4),
                None => (Some(Kind::Unterminated), rest.len()),
            },
            [b'L', quote @ (b'"' | b'\''), ..] | [quote @ (b'"' | b'\''), ..] => {
                match quoted(rest, *quote) {
                    Some(length) => {
                        (Some(if *quote == b'"' { Kind::String } else { Kind::Char }), length)
                    }
                    None => (Some(Kind::Unterminated), line()),
                }
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                (Some(Kind::Number), crate::proto::number_length(rest))
            }
            [first, ..] if is_word(first) => {
                (Some(Kind::Word), rest.iter().take_while(|byte| is_word(byte)).count())
            }
            [b'.', b'.', b'.', ..] => (Some(Kind::Symbol), 3),
            // `>>` stays two tokens, because it also closes two sequences.
            [a, b, ..]
                if [b"::", b"<<", b"##", b"&&", b"||", b"==", b"!=", b"<=", b">="]
                    .contains(&&[*a, *b]) =>
            {
                (Some(Kind::Symbol), 2)
            }
            _ => (Some(Kind::Symbol), text.ceil_char_boundary(at + 1) - at),
        };
        if let Some(kind) = kind {
            let piece = if kind == Kind::Comment { "" } else { &text[at..at + length] };
            tokens.push(Token {
                kind,
                text: piece.into(),
                inclusion: 0,
                at: at..at + length,
                starts_line,
                joined,
            });
        }
        joined = kind.is_some_and(|kind| kind != Kind::Comment);
        starts_line &= !joined;
        at += length;
    }
    tokens
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn quoted(text: &[u8], quote: u8) -> Option<usize> {
    let start = usize::from(text[0] != quote);
    crate::proto::string_length(&text[start..]).map(|length| start + length)
}
