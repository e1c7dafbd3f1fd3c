//! The cursor over the tokens, and recovery from errors.

use ite_core::{Diagnostic, Source, Span};

use super::MAX_NESTING;
use super::ast::Name;
use super::lexer::{Token, TokenKind};

/// The error has been recorded.
pub struct Reported;

pub type Parsed<T> = Result<T, Reported>;

const MAX_ERRORS: usize = 100;

/// A token that matters to the grammar.
#[derive(Clone, Copy)]
pub struct Lexeme<'s> {
    pub kind: TokenKind,
    pub text: &'s str,
    pub span: Span,
    /// It is the first on its line.
    pub starts_line: bool,
}

pub struct Parser<'s> {
    pub source: &'s Source,
    file: u32,
    /// The tokens that matter, each with whether it starts its line.
    tokens: Vec<(Token, bool)>,
    at: usize,
    /// Inside brackets, the end of a line means nothing.
    in_brackets: bool,
    /// A model has statements of its own.
    pub in_model: bool,
    pub depth: u32,
    pub errors: Vec<Diagnostic>,
}

impl<'s> Parser<'s> {
    /// `start` is where the tokens begin, in case there are none.
    pub fn new(source: &'s Source, file: u32, tokens: &[Token], start: u32) -> Self {
        let mut kept = Vec::with_capacity(tokens.len());
        let (mut starts_line, mut end) = (true, start);
        for &token in tokens {
            match token.kind {
                TokenKind::Space => {}
                TokenKind::Newline => starts_line = true,
                TokenKind::Comment => {
                    starts_line |= source.text[token.range()].contains(['\n', '\r'])
                }
                _ => {
                    kept.push((token, starts_line));
                    (starts_line, end) = (false, token.end);
                }
            }
        }
        kept.push((Token { kind: TokenKind::End, start: end, end }, true));
        Parser {
            source,
            file,
            tokens: kept,
            at: 0,
            in_brackets: false,
            in_model: false,
            depth: 0,
            errors: Vec::new(),
        }
    }

    fn lexeme(&self, index: usize) -> Lexeme<'s> {
        let (token, starts_line) = self.tokens[index.min(self.tokens.len() - 1)];
        let span = Span { file: self.file, start: token.start, end: token.end };
        Lexeme { kind: token.kind, text: &self.source.text[token.range()], span, starts_line }
    }

    pub fn previous(&self) -> Lexeme<'s> {
        self.lexeme(self.at.saturating_sub(1))
    }

    pub fn peek(&self) -> Lexeme<'s> {
        self.ahead(0)
    }

    pub fn ahead(&self, count: usize) -> Lexeme<'s> {
        self.lexeme(self.at + count)
    }

    pub fn bump(&mut self) -> Lexeme<'s> {
        let lexeme = self.peek();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        lexeme
    }

    pub fn position(&self) -> usize {
        self.at
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.previous().span)
    }

    pub fn at_end(&self) -> bool {
        self.peek().kind == TokenKind::End
    }

    /// Whether the next token belongs to the present statement.
    pub fn continues(&self) -> bool {
        self.in_brackets || !self.peek().starts_line
    }

    pub fn at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.bump();
        }
        found
    }

    /// Like `eat`, but not across the end of a statement.
    pub fn eat_inline(&mut self, text: &str) -> bool {
        self.continues() && self.eat(text)
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn name(&mut self, what: &str) -> Parsed<Name<'s>> {
        if self.peek().kind != TokenKind::Word {
            return self.expected(what);
        }
        let Lexeme { text, span, .. } = self.bump();
        Ok(Name { text, span })
    }

    pub fn error<T>(&mut self, span: Span, message: impl Into<String>) -> Parsed<T> {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(self.source.error(span.range(), message));
        }
        Err(Reported)
    }

    pub fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        let Lexeme { kind, text, span, .. } = self.peek();
        let message = match kind {
            TokenKind::Unterminated if text.starts_with('/') => {
                "this comment has no end".to_owned()
            }
            TokenKind::Unterminated => "this string does not end on its line".to_owned(),
            TokenKind::Unknown if self.source.is_damaged(text) => return self.damaged(span),
            TokenKind::Unknown if "'“”„‘’".contains(text) => {
                format!("`{text}` starts no string: use straight double quotes")
            }
            TokenKind::Unknown if text == "#" => "`#` starts no comment: use `//`".to_owned(),
            TokenKind::Unknown if !text.is_ascii() => ite_core::diagnostic::stray(text),
            TokenKind::End => format!("expected {what}, but the text ends"),
            _ => format!("expected {what}, found `{}`", &text[..text.floor_char_boundary(40)]),
        };
        self.error(span, message)
    }

    /// Like `expected`, for something that has to stand on the same line.
    pub fn expect_inline(&mut self, what: &str) -> Parsed<()> {
        if self.continues() && !self.at("}") && !self.at(";") {
            return Ok(());
        }
        let last = self.previous();
        self.error(last.span, format!("expected {what} after `{}`", last.text))
    }

    pub fn damaged<T>(&mut self, span: Span) -> Parsed<T> {
        self.error(span, "this is not UTF-8: save the file as UTF-8")
    }

    /// Counts one more level of nesting, until the enclosing `nested` ends.
    pub fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return self
                .error(self.peek().span, format!("this is nested more than {MAX_NESTING} deep"));
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        result
    }

    /// Parses the inside of brackets that were just opened, and the closing one.
    pub fn bracketed<T>(
        &mut self,
        close: &str,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let open = self.previous();
        let outer = std::mem::replace(&mut self.in_brackets, true);
        let result = parse(self);
        self.in_brackets = outer;
        let result = result?;
        if self.eat(close) {
            Ok(result)
        } else if self.peek().starts_line && matches!(self.peek().text, "}" | ")" | "]" | "") {
            self.error(open.span, format!("this `{}` is never closed", open.text))
        } else {
            let line = self.source.line(open.span.start as usize);
            self.expected(&format!("`,` or `{close}` for the `{}` on line {line}", open.text))
        }
    }

    /// Parses elements with commas between them, up to and including `close`.
    pub fn separated<T>(
        &mut self,
        close: &str,
        mut element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.bracketed(close, |this| {
            let mut elements = Vec::with_capacity(usize::from(!this.at(close)));
            while !this.at(close) {
                elements.push(element(this)?);
                if !this.eat(",") {
                    break;
                }
            }
            Ok(elements)
        })
    }

    /// Whether a top-level item seems to start here.
    pub fn at_item(&self) -> bool {
        let (first, second) = (self.peek(), self.ahead(1));
        first.starts_line
            && match first.text {
                "test" | "rule" => second.kind == TokenKind::String,
                "macro" | "const" | "mock" | "pattern" | "fn" => second.kind == TokenKind::Word,
                "setup" | "teardown" => second.text == "{",
                _ => self.at_declaration(),
            }
    }

    /// Skips the rest of a broken statement that began at `start`.
    pub fn recover(&mut self, start: usize) {
        let error_at = self.at.max(start + 1);
        self.at = start;
        let mut open: Vec<&str> = Vec::new();
        while !self.at_end() {
            let next = self.peek();
            let past = self.at >= error_at;
            let closes_body = next.text == "}" && !open.contains(&"{");
            let ends = next.starts_line && (open.is_empty() || self.at_item());
            if (self.at > start && closes_body) || (past && ends) {
                return;
            }
            match self.bump().text {
                text @ ("(" | "[" | "{") if open.len() <= 2 * MAX_NESTING as usize => {
                    open.push(text)
                }
                "}" => open.truncate(open.iter().rposition(|text| *text == "{").unwrap_or(0)),
                ")" | "]" if open.last() != Some(&"{") => drop(open.pop()),
                _ => {}
            }
        }
    }
}
