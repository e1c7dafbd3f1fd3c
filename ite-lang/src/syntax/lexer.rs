use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Space,
    Newline,
    Comment,
    /// A name or a keyword; only its place tells which.
    Word,
    /// An integer, a float or a duration.
    Number,
    /// With its prefix, if it has one.
    String,
    Tag,
    Symbol,
    /// A string or a comment with no end.
    Unterminated,
    Unknown,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub fn tokenize(text: &str, range: Range<usize>) -> Vec<Token> {
    let text = &text[..range.end];
    let mut tokens = Vec::with_capacity(range.len() / 3);
    let mut at = range.start;
    while at < text.len() {
        let (kind, length) = token(&text[at..]);
        tokens.push(Token { kind, start: at as u32, end: (at + length) as u32 });
        at += length;
    }
    tokens
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_space(c: char) -> bool {
    (c.is_whitespace() && c != '\n' && c != '\r') || c == '\u{feff}'
}

fn run(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|c| !test(c)).unwrap_or(text.len())
}

fn line(text: &str) -> usize {
    text.find(['\n', '\r']).unwrap_or(text.len())
}

fn token(text: &str) -> (TokenKind, usize) {
    let string = |prefix: usize| match string_end(text.as_bytes(), prefix, prefix > 0, 0) {
        Some(end) => (TokenKind::String, end),
        None => (TokenKind::Unterminated, line(text)),
    };
    match text.as_bytes() {
        [b'\r', b'\n', ..] => (TokenKind::Newline, 2),
        [b'\n' | b'\r', ..] => (TokenKind::Newline, 1),
        [b'/', b'/', ..] => (TokenKind::Comment, line(text)),
        [b'/', b'*', ..] => match text[2..].find("*/") {
            Some(at) => (TokenKind::Comment, at + 4),
            None => (TokenKind::Unterminated, text.len()),
        },
        [b'"', ..] => string(0),
        [b'0'..=b'9', ..] => (TokenKind::Number, number(text)),
        [b'@', ..] => (TokenKind::Tag, 1 + run(&text[1..], |c| is_word(c) || c == '-')),
        [b'=', b'>' | b'=', ..]
        | [b'!' | b'<' | b'>', b'=', ..]
        | [b'-', b'>', ..]
        | [b'&', b'&', ..]
        | [b'|', b'|', ..]
        | [b':', b':', ..]
        | [b'.', b'.', ..] => (TokenKind::Symbol, 2),
        [first, ..] if b"(){}[],;:.=<>+-*/%!|~".contains(first) => (TokenKind::Symbol, 1),
        _ if text.starts_with(is_space) => (TokenKind::Space, run(text, is_space)),
        _ if text.starts_with(is_word) => {
            let (word, rest) = text.split_at(run(text, is_word));
            match word {
                "r" | "hex" | "base64" if rest.starts_with('"') => string(word.len()),
                _ => (TokenKind::Word, word.len()),
            }
        }
        _ => (TokenKind::Unknown, text.ceil_char_boundary(1)),
    }
}

/// Takes letters too, so that `5sec` is one token and gets one error.
fn number(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut at = 0;
    loop {
        at += run(&text[at..], is_word);
        let exponent = matches!(bytes[at - 1], b'e' | b'E') && !text.starts_with("0x");
        match bytes[at..] {
            [b'.', b'0'..=b'9', ..] => at += 1,
            [b'+' | b'-', b'0'..=b'9', ..] if exponent => at += 1,
            _ => return at,
        }
    }
}

/// The end of the string whose opening quote is at `at`. A string lies on one line.
fn string_end(bytes: &[u8], mut at: usize, raw: bool, depth: u32) -> Option<usize> {
    at += 1;
    loop {
        match bytes.get(at..)? {
            [] | [b'\n' | b'\r', ..] => return None,
            [b'"', ..] => return Some(at + 1),
            [b'\\', next, ..] if !raw && !b"\n\r".contains(next) => at += 2,
            [b'$', b'{', ..] if !raw => at = interpolation_end(bytes, at + 2, depth + 1)? + 1,
            _ => at += 1,
        }
    }
}

/// The place of the `}` that closes an interpolation whose content starts at `at`.
pub fn interpolation_end(bytes: &[u8], mut at: usize, depth: u32) -> Option<usize> {
    let mut open = 0;
    if depth > super::MAX_NESTING {
        return None;
    }
    loop {
        match bytes.get(at)? {
            b'\n' | b'\r' => return None,
            b'"' => at = string_end(bytes, at, bytes[at - 1] == b'r', depth)? - 1,
            b'{' => open += 1,
            b'}' if open == 0 => return Some(at),
            b'}' => open -= 1,
            _ => {}
        }
        at += 1;
    }
}
