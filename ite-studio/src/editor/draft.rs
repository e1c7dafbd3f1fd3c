//! Changes to a file's text that leave the rest of it, and every comment, as it is.
//!
//! New text is given with `\n` and steps of four spaces, and gets the file's own line ends and indentation.

use std::ops::Range;

use ite_core::Span;
use ite_lang::syntax::{Token, TokenKind, tokenize};

use crate::diagram::Position;

struct Splice {
    range: Range<usize>,
    text: String,
    /// The place in `text` that the page is to select.
    focus: Option<usize>,
}

pub struct Draft<'a> {
    pub text: &'a str,
    tokens: &'a [Token],
    line_end: &'a str,
    /// One step of indentation.
    unit: &'a str,
    splices: Vec<Splice>,
}

fn is_code(token: &Token) -> bool {
    !matches!(token.kind, TokenKind::Space | TokenKind::Newline | TokenKind::Comment)
}

impl<'a> Draft<'a> {
    pub fn new(text: &'a str, tokens: &'a [Token]) -> Draft<'a> {
        let line_end = tokens
            .iter()
            .find(|token| token.kind == TokenKind::Newline)
            .map_or("\n", |token| &text[token.range()]);
        let first_indent = tokens.array_windows().find(|[before, space, after]| {
            (before.kind, space.kind) == (TokenKind::Newline, TokenKind::Space) && is_code(after)
        });
        let unit = first_indent.map_or("    ", |[_, space, _]| &text[space.range()]);
        Draft { text, tokens, line_end, unit, splices: Vec::new() }
    }

    /// The new text, and the offset of what is to be selected in it.
    pub fn finish(mut self) -> (String, Option<usize>) {
        self.splices.sort_by_key(|splice| splice.range.start);
        let (mut out, mut done, mut focus) = (String::with_capacity(self.text.len()), 0, None);
        for splice in &self.splices {
            // Two insertions at one place both replace the space there.
            out += &self.text[done..splice.range.start.max(done)];
            focus = focus.or(splice.focus.map(|at| out.len() + at));
            out += &splice.text;
            done = done.max(splice.range.end);
        }
        (out + &self.text[done..], focus)
    }

    pub fn of(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.splices.push(Splice { range, text: text.into(), focus: None });
    }

    pub fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.replace(at as usize..at as usize, text);
    }

    /// Selects what will stand at this place of the old text.
    pub fn focus_on(&mut self, at: u32) {
        self.splices.push(Splice {
            range: at as usize..at as usize,
            text: String::new(),
            focus: Some(0),
        });
    }

    /// Selects the statement that the last change has put after so many lines, comments apart.
    pub fn focus_on_last(&mut self, skipped: usize) {
        if let Some(splice) = self.splices.last_mut() {
            let tokens = tokenize(&splice.text, 0..splice.text.len());
            let mut lines = tokens
                .split(|token| token.kind == TokenKind::Newline)
                .filter_map(|line| line.iter().find(|token| is_code(token)));
            splice.focus = lines.nth(skipped).map(|token| token.start as usize);
        }
    }

    fn index_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| (token.start as usize) < offset)
    }

    pub fn tokens_in(&self, range: Range<usize>) -> &'a [Token] {
        &self.tokens[self.index_at(range.start)..self.index_at(range.end)]
    }

    /// The last token before `offset` that is no space and no comment.
    pub fn code_before(&self, offset: u32) -> Range<usize> {
        self.tokens_in(0..offset as usize)
            .iter()
            .rfind(|token| is_code(token))
            .map_or(0..0, |token| token.range())
    }

    pub fn code_after(&self, offset: u32) -> Range<usize> {
        let (rest, end) = (self.tokens_in(offset as usize..self.text.len()), self.text.len());
        rest.iter().find(|token| is_code(token)).map_or(end..end, |token| token.range())
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind(['\n', '\r']).map_or(0, |at| at + 1)
    }

    /// That of the line which holds `offset`.
    pub fn indent(&self, offset: u32) -> &'a str {
        let line = &self.text[self.line_start(offset as usize)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    fn starts_line(&self, offset: usize) -> bool {
        self.text[self.line_start(offset)..offset].trim().is_empty()
    }

    /// `lines` with each but the first indented. They lose `old`, or else are new text.
    fn shifted(&self, lines: &str, old: Option<&str>, indent: &str) -> String {
        let (mut out, mut starts_line) = (String::new(), false);
        for token in tokenize(lines, 0..lines.len()) {
            let text = &lines[token.range()];
            if starts_line && token.kind != TokenKind::Newline {
                out += indent;
            }
            match (token.kind, old) {
                (TokenKind::Newline, _) => out += self.line_end,
                (TokenKind::Space, Some(old)) if starts_line => {
                    out += text.strip_prefix(old).unwrap_or("")
                }
                (TokenKind::Space, None) if starts_line => out += &text.replace("    ", self.unit),
                _ => out += text,
            }
            starts_line = token.kind == TokenKind::Newline;
        }
        if starts_line { out + indent } else { out }
    }

    /// A part of the file, as new text.
    pub fn lifted(&self, range: Range<usize>) -> String {
        let plain = Draft { line_end: "\n", unit: "    ", splices: Vec::new(), ..*self };
        let lines =
            plain.shifted(&self.text[range.clone()], Some(self.indent(range.start as u32)), "");
        let relevel = |line: &str| {
            let rest = line.trim_start_matches(self.unit);
            "    ".repeat((line.len() - rest.len()) / self.unit.len()) + rest
        };
        let tokens = tokenize(&lines, 0..lines.len());
        let parts = tokens.iter().enumerate().map(|(at, token)| match token.kind {
            TokenKind::Space if at > 0 && tokens[at - 1].kind == TokenKind::Newline => {
                relevel(&lines[token.range()])
            }
            _ => lines[token.range()].to_owned(),
        });
        parts.collect()
    }

    /// Replaces a range by new text, which goes on at the indentation of its first line.
    pub fn rewrite(&mut self, range: Range<usize>, lines: &str) {
        let text = self.shifted(lines, None, self.indent(range.start as u32));
        self.replace(range, text);
    }

    /// The end of what belongs to the code that ends at `offset`: its `;` and its comments. And the next other token.
    fn tail(&self, offset: usize) -> (usize, Option<&'a Token>) {
        let mut end = offset;
        for token in self.tokens_in(offset..self.text.len()) {
            match token.kind {
                TokenKind::Space => {}
                _ if token.kind == TokenKind::Comment || &self.text[token.range()] == ";" => {
                    end = token.end as usize
                }
                _ => return (end, Some(token)),
            }
        }
        (end, None)
    }

    /// Puts lines below the code that ends at `offset`. Code behind it on its line moves to the next, at `rest`.
    pub fn add_below(&mut self, offset: usize, lines: &str, indent: &str, rest: &str) {
        let (line_end, lines) = (self.line_end, self.shifted(lines, None, indent));
        match self.tail(offset) {
            (end, Some(token)) if is_code(token) => self.replace(
                end..token.start as usize,
                format!("{line_end}{indent}{lines}{line_end}{rest}"),
            ),
            (_, next) => self.insert(
                next.map_or(self.text.len() as u32, |token| token.start),
                format!("{line_end}{indent}{lines}"),
            ),
        }
    }

    /// Puts statements at a position. The comments above the next statement stay with that one.
    pub fn add(&mut self, Position { body, index }: Position, lines: &str) {
        let first = body.statements.first().map_or(body.end, |statement| statement.span).start;
        let before = self
            .tokens_in(0..first as usize)
            .iter()
            .rfind(|token| &self.text[token.range()] == "{");
        let brace = before.map_or(0, |token| token.end);
        let outer = self.indent(brace.saturating_sub(1));
        let is_usual = |own: &&ite_lang::syntax::ast::Statement| {
            self.starts_line(own.span.start as usize) && !self.of(own.span).ends_with(':')
        };
        let inner =
            body.statements.iter().find(is_usual).map_or(format!("{outer}{}", self.unit), |own| {
                self.indent(own.span.start).to_owned()
            });
        let after = index.checked_sub(1).map_or(brace, |before| body.statements[before].span.end);
        self.add_below(
            after as usize,
            lines,
            &inner,
            if index == body.statements.len() { outer } else { &inner },
        );
    }

    /// Adds an item after an empty line: below the one that ends at `offset`, or at the file's end.
    pub fn add_item(&mut self, offset: Option<u32>, lines: &str) {
        match offset {
            Some(offset) => self.add_below(offset as usize, &format!("\n{lines}"), "", ""),
            None => {
                let trailing = &self.text[self.text.trim_end().len()..];
                let breaks = if trailing.len() == self.text.len() {
                    0
                } else {
                    2usize.saturating_sub(trailing.matches(self.line_end).count())
                };
                let text = self.shifted(&format!("{}{lines}\n", "\n".repeat(breaks)), None, "");
                self.insert(self.text.len() as u32, text);
            }
        }
    }

    /// A range with the comments directly above it and behind it.
    pub fn with_comments(&self, range: Range<usize>) -> Range<usize> {
        let mut start = range.start;
        while self.starts_line(start) {
            let before = self.tokens_in(0..self.line_start(start));
            let mut earlier =
                before.iter().rev().filter(|token| token.kind != TokenKind::Space).skip(1);
            match earlier.next() {
                Some(comment)
                    if comment.kind == TokenKind::Comment
                        && self.starts_line(comment.start as usize) =>
                {
                    start = comment.start as usize
                }
                _ => break,
            }
        }
        start..self.tail(range.end).0
    }

    /// Removes a range, and its lines if nothing else is on them.
    pub fn cut(&mut self, range: Range<usize>) {
        let rest = &self.text[range.end..];
        let end = self.text.len() - rest.trim_start_matches([' ', '\t']).len();
        let line_end =
            self.tokens.get(self.index_at(end)).filter(|token| token.kind == TokenKind::Newline);
        match line_end {
            Some(token) if self.starts_line(range.start) => {
                self.replace(self.line_start(range.start)..token.end as usize, "")
            }
            Some(_) => {
                self.replace(self.text[..range.start].trim_end_matches([' ', '\t']).len()..end, "")
            }
            None => self.replace(range.start..end, ""),
        }
    }

    /// The comments in a range, each with the line end that new text needs after it.
    pub fn comments_in(&self, range: Range<usize>) -> String {
        let comments =
            self.tokens_in(range).iter().filter(|token| token.kind == TokenKind::Comment);
        comments.flat_map(|token| [&self.text[token.range()], "\n"]).collect()
    }

    /// Removes the code in a range, with its `;`. Its comments stay.
    pub fn erase(&mut self, mut range: Range<usize>) {
        let next = self.code_after(range.end as u32);
        if &self.text[next.clone()] == ";" && next.end <= self.tail(range.end).0 {
            range.end = next.end;
        }
        let (comments, rest) = (self.comments_in(range.clone()), &self.text[range.end..]);
        match comments.strip_suffix('\n') {
            None => self.cut(range),
            Some(alone) if rest.trim_start_matches([' ', '\t']).starts_with(['\n', '\r']) => {
                self.rewrite(range, alone)
            }
            Some(_) => self.rewrite(range, &comments),
        }
    }
}

/// New text, one step further in.
pub fn indented(lines: &str) -> String {
    let plain = Draft::new("", &[]);
    format!("    {}", plain.shifted(lines, Some(""), "    "))
}
