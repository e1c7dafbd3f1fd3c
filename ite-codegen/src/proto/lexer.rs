use std::ops::Range;

use ite_core::{Diagnostic, Source};
use memchr::memmem;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    Number,
    String,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    start: u32,
    end: u32,
}

impl Token {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub struct Lexed {
    /// The last one is `End`.
    pub tokens: Vec<Token>,
    pub comments: Vec<Range<usize>>,
}

pub fn tokenize(source: &Source) -> Result<Lexed, Diagnostic> {
    let bytes = source.text.as_bytes();
    let (mut tokens, mut comments) = (Vec::new(), Vec::new());
    let mut at = 0;
    while at < bytes.len() {
        let rest = &bytes[at..];
        let error =
            |message: &str| source.error(at..source.text.ceil_char_boundary(at + 1), message);
        let (kind, length) = match rest {
            [b' ' | b'\t'..=b'\r', ..] => {
                at += 1;
                continue;
            }
            [b'/', b'/', ..] => (None, memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())),
            [b'/', b'*', ..] => (
                None,
                4 + memmem::find(&rest[2..], b"*/")
                    .ok_or_else(|| error("this comment has no end"))?,
            ),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                (Some(Kind::Number), number_length(rest))
            }
            [first, ..] if is_word(first) => {
                (Some(Kind::Word), rest.iter().take_while(|b| is_word(b)).count())
            }
            [b'"' | b'\'', ..] => (
                Some(Kind::String),
                string_length(rest).ok_or_else(|| error("this string does not end on its line"))?,
            ),
            [first, ..] if first.is_ascii_punctuation() => (Some(Kind::Symbol), 1),
            _ => (Some(Kind::End), source.text.ceil_char_boundary(at + 1) - at),
        };
        match kind {
            None => comments.push(at..at + length),
            Some(_) if source.is_damaged(&source.text[at..at + length]) => {
                return Err(error("this is not UTF-8: save the file as UTF-8"));
            }
            Some(Kind::End) => return Err(error(&ite_core::diagnostic::stray(&source.text[at..]))),
            Some(kind) => tokens.push(Token { kind, start: at as u32, end: (at + length) as u32 }),
        }
        at += length;
    }
    let end = tokens.last().map_or(0, |token| token.end);
    tokens.push(Token { kind: Kind::End, start: end, end });
    Ok(Lexed { tokens, comments })
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

pub fn number_length(text: &[u8]) -> usize {
    let hex = matches!(text, [b'0', b'x' | b'X', ..]);
    let continues = |at: &usize| match text[*at] {
        b'+' | b'-' => !hex && matches!(text[at - 1], b'e' | b'E'),
        byte => is_word(&byte) || byte == b'.',
    };
    (1..text.len()).take_while(continues).count() + 1
}

/// The length of the string at the start of `text`, with its quotes.
pub fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match *text.get(at)? {
            b'\n' => return None,
            b'\\' => at += 2,
            byte if byte == text[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// The bytes that the inside of a string stands for, under C's escapes.
pub fn unescape(mut text: &[u8]) -> Option<Vec<u8>> {
    fn digits(text: &mut &[u8], radix: u32, least: usize, most: usize) -> Option<u32> {
        let count = text.iter().take(most).take_while(|b| char::from(**b).is_digit(radix)).count();
        let digits = text.split_off(..count).filter(|_| count >= least)?;
        u32::from_str_radix(std::str::from_utf8(digits).ok()?, radix).ok()
    }
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(&byte) = text.split_off_first() {
        if byte != b'\\' {
            bytes.push(byte);
        } else if let Some(octal) = digits(&mut text, 8, 1, 3) {
            bytes.push(octal as u8);
        } else {
            match *text.split_off_first()? {
                b'x' | b'X' => bytes.push(digits(&mut text, 16, 1, 2)? as u8),
                letter @ (b'u' | b'U') => {
                    let count = if letter == b'u' { 4 } else { 8 };
                    let mut code = digits(&mut text, 16, count, count)?;
                    if (0xd800..0xdc00).contains(&code) {
                        text = text.strip_prefix(b"\\u")?;
                        code = 0x10000
                            + ((code & 0x3ff) << 10)
                            + (digits(&mut text, 16, 4, 4)? & 0x3ff);
                    }
                    bytes.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes());
                }
                letter => {
                    let at = b"abfnrtv\\?'\"".iter().position(|other| *other == letter)?;
                    bytes.push(b"\x07\x08\x0c\n\r\t\x0b\\?'\""[at]);
                }
            }
        }
    }
    Some(bytes)
}
