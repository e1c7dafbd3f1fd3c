//! A position in preprocessed tokens.

use ite_core::Diagnostic;

use super::MAX_NESTING;
use super::lexer::{Kind, Token};
use super::preprocessor::{Inclusion, error_at};

pub type Parsed<T = ()> = Result<T, Diagnostic>;

pub struct Cursor<'a> {
    inclusions: &'a [Inclusion],
    /// The last one is `End`.
    tokens: Vec<Token>,
    pub position: usize,
    depth: u32,
}

impl<'a> Cursor<'a> {
    /// If there are no tokens, an error stands at `place`.
    pub fn new(inclusions: &'a [Inclusion], mut tokens: Vec<Token>, place: &Token) -> Self {
        let last = tokens.last().unwrap_or(place);
        tokens.push(Token {
            kind: Kind::End,
            text: "".into(),
            at: last.at.end..last.at.end,
            ..last.clone()
        });
        Cursor { inclusions, tokens, position: 0, depth: 0 }
    }

    /// A cursor over other tokens of the same files.
    pub fn over(&self, tokens: Vec<Token>) -> Cursor<'a> {
        Cursor::new(self.inclusions, tokens, self.peek())
    }

    pub fn ahead(&self, count: usize) -> &Token {
        &self.tokens[(self.position + count).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> &Token {
        self.ahead(0)
    }

    pub fn previous(&self) -> &Token {
        &self.tokens[self.position.saturating_sub(1)]
    }

    pub fn at_end(&self) -> bool {
        self.peek().kind == Kind::End
    }

    pub fn bump(&mut self) -> Token {
        let token = self.peek().clone();
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().is(text);
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed {
        if self.eat(text) {
            return Ok(());
        }
        // A missing `;` belongs at the end of the token before, often a line earlier.
        let end =
            Token { at: self.previous().at.end..self.previous().at.end, ..self.previous().clone() };
        Err(self.error(
            if text == ";" { &end } else { self.peek() },
            self.expected(&format!("`{text}`")).message.clone(),
        ))
    }

    pub fn word(&mut self, what: &str) -> Parsed<Token> {
        if self.peek().kind == Kind::Word { Ok(self.bump()) } else { Err(self.expected(what)) }
    }

    pub fn error(&self, token: &Token, message: impl Into<String>) -> Diagnostic {
        error_at(self.inclusions, token, message)
    }

    pub fn locate(&self, inclusion: usize, offset: usize) -> String {
        let source = &self.inclusions[inclusion].text.source;
        format!("{}:{}", source.path, source.line(offset))
    }

    pub fn is_damaged(&self, token: &Token) -> bool {
        self.inclusions[token.inclusion].text.source.is_damaged(&token.text)
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let token = self.peek();
        let message = match token.kind {
            _ if self.is_damaged(token) => "this is not UTF-8: save the file as UTF-8".to_owned(),
            Kind::End => format!("expected {what}, but the text ends"),
            Kind::Unterminated => "this quote is not closed on its line".to_owned(),
            _ => format!(
                "expected {what}, found `{}`",
                &token.text[..token.text.floor_char_boundary(40)]
            ),
        };
        self.error(token, message)
    }

    /// Counts one more level of nesting. After an error nothing is parsed, so only success leaves it.
    pub fn enter(&mut self) -> Parsed {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            Err(self.error(self.peek(), format!("this is nested more than {MAX_NESTING} deep")))
        } else {
            Ok(())
        }
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Skips from an opening bracket to the one that closes it.
    pub fn skip_brackets(&mut self, open: &str, close: &str) -> Parsed {
        let (first, mut depth) = (self.peek().clone(), 1);
        self.expect(open)?;
        while depth > 0 {
            if self.at_end() {
                return Err(self.error(&first, format!("this `{open}` is never closed")));
            }
            let token = self.bump();
            depth += i32::from(token.is(open)) - i32::from(token.is(close));
        }
        Ok(())
    }
}
