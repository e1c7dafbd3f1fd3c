//! The one grammar of expressions and patterns.

use ite_core::expr::{Binary, Relation, Unary};
use ite_core::{Span, Value};

use super::ast::{Each, Entry, Expr, ExprKind, Name};
use super::lexer::TokenKind;
use super::parser::{Parsed, Parser};

const COMPARISON: u8 = 3;

fn operator(text: &str) -> Option<(Binary, u8)> {
    Some(match text {
        "||" => (Binary::Or, 1),
        "&&" => (Binary::And, 2),
        "==" => (Binary::Compare(Relation::Equal), COMPARISON),
        "!=" => (Binary::Compare(Relation::NotEqual), COMPARISON),
        "<" => (Binary::Compare(Relation::Less), COMPARISON),
        "<=" => (Binary::Compare(Relation::AtMost), COMPARISON),
        ">" => (Binary::Compare(Relation::Greater), COMPARISON),
        ">=" => (Binary::Compare(Relation::AtLeast), COMPARISON),
        "in" => (Binary::In, COMPARISON),
        "+" => (Binary::Add, 4),
        "-" => (Binary::Subtract, 4),
        "*" => (Binary::Multiply, 5),
        "/" => (Binary::Divide, 5),
        "%" => (Binary::Remainder, 5),
        _ => return None,
    })
}

impl<'s> Parser<'s> {
    pub fn node(&self, start: Span, kind: ExprKind<'s>) -> Expr<'s> {
        Expr { kind, span: self.since(start) }
    }

    pub fn expr(&mut self) -> Parsed<Expr<'s>> {
        let first = self.binary(0)?;
        if !(self.continues() && self.at("|")) {
            return Ok(first);
        }
        let start = first.span;
        let mut alternatives = vec![first];
        while self.eat_inline("|") {
            alternatives.push(self.binary(0)?);
        }
        Ok(self.node(start, ExprKind::Either(alternatives)))
    }

    /// Parses the operators that bind tighter than `floor`.
    fn binary(&mut self, floor: u8) -> Parsed<Expr<'s>> {
        self.nested(|this| {
            let start = this.peek().span;
            let mut left = this.prefix()?;
            while this.continues()
                && let Some((op, level)) = operator(this.peek().text).filter(|(_, l)| *l > floor)
            {
                this.bump();
                this.deepen()?;
                let right = this.binary(level)?;
                left = this.node(start, ExprKind::Binary(op, Box::new(left), Box::new(right)));
            }
            Ok(left)
        })
    }

    fn prefix(&mut self) -> Parsed<Expr<'s>> {
        let first = self.peek();
        let operand = |this: &mut Self, floor| {
            this.bump();
            this.binary(floor).map(Box::new)
        };
        let kind = match (first.text, operator(first.text)) {
            ("!", _) => ExprKind::Unary(Unary::Not, operand(self, u8::MAX)?),
            ("-", _) => match *operand(self, u8::MAX)? {
                Expr { kind: ExprKind::Literal(Value::Int(n)), .. } => {
                    ExprKind::Literal(Value::Int(-n))
                }
                other => ExprKind::Unary(Unary::Negate, Box::new(other)),
            },
            ("~", _) => ExprKind::Search(operand(self, COMPARISON)?),
            (_, Some((Binary::Compare(relation), _))) => {
                ExprKind::Compare(relation, operand(self, COMPARISON)?)
            }
            ("error", _) if self.at_error_pattern() => {
                self.bump();
                let start = self.bump().span;
                while self.eat_inline("::") {
                    self.name("a name")?;
                }
                let span = self.since(start);
                let members =
                    self.eat_inline("(").then(|| self.separated(")", Self::entry)).transpose()?;
                let message = match self.continues() && self.at("~") {
                    true => Some(Box::new(self.prefix()?)),
                    false => None,
                };
                ExprKind::Error(
                    Name { text: &self.source.text[span.range()], span },
                    members,
                    message,
                )
            }
            ("unordered", _) if self.ahead(1).text == "[" => {
                self.bump();
                self.bump();
                ExprKind::Unordered(self.separated("]", Self::expr)?)
            }
            _ => return self.postfix(),
        };
        Ok(self.node(first.span, kind))
    }

    fn at_error_pattern(&self) -> bool {
        let code = self.ahead(1);
        matches!(code.kind, TokenKind::Word | TokenKind::Number)
            && !code.starts_line
            && !matches!(code.text, "within" | "during" | "end" | "silent")
    }

    fn postfix(&mut self) -> Parsed<Expr<'s>> {
        let start = self.peek().span;
        let mut expr = self.primary()?;
        loop {
            let kind = if self.eat_inline(".") || self.eat_inline("::") {
                ExprKind::Field(Box::new(expr), self.name("a name")?)
            } else if self.eat_inline("[") {
                ExprKind::Index(Box::new(expr), Box::new(self.bracketed("]", Self::expr)?))
            } else if self.eat_inline("(") {
                ExprKind::Call(Box::new(expr), self.separated(")", Self::entry)?)
            } else {
                return Ok(expr);
            };
            self.deepen()?;
            expr = self.node(start, kind);
        }
    }

    fn primary(&mut self) -> Parsed<Expr<'s>> {
        let first = self.peek();
        let kind = match first.kind {
            TokenKind::String => return self.string(),
            TokenKind::Number => ExprKind::Literal(self.number()?),
            TokenKind::Word => ExprKind::Name(self.bump().text),
            _ if self.eat("(") => self.bracketed(")", Self::expr)?.kind,
            _ if self.eat("[") => self.list()?,
            _ if self.eat("{") => ExprKind::Braces(self.separated("}", Self::entry)?),
            _ if self.eat("..") => ExprKind::Rest,
            _ => return self.expected("a value"),
        };
        Ok(self.node(first.span, kind))
    }

    fn list(&mut self) -> Parsed<ExprKind<'s>> {
        let mut source = None;
        let mut items = self.separated("]", |this| {
            let item = this.expr()?;
            if this.eat("for") {
                let variable = this.name("a variable")?;
                this.expect("in")?;
                source = Some((
                    variable,
                    this.expr()?,
                    this.eat("if").then(|| this.expr()).transpose()?,
                ));
            }
            Ok(item)
        })?;
        let Some((variable, list, condition)) = source else { return Ok(ExprKind::List(items)) };
        match items.pop().filter(|_| items.is_empty()) {
            Some(element) => {
                Ok(ExprKind::Each(Box::new(Each { element, variable, list, condition })))
            }
            None => self.error(
                variable.span,
                "a list with `for` has no other element: join lists with `+`",
            ),
        }
    }

    pub fn entry(&mut self) -> Parsed<Entry<'s>> {
        let first = self.expr()?;
        if self.eat(":") {
            Ok(Entry { key: Some(first), value: self.expr()? })
        } else if self.at("=") {
            self.error(self.peek().span, "expected `:` between a name and its value")
        } else {
            Ok(Entry { key: None, value: first })
        }
    }
}
