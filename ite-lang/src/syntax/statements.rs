//! Statements and steps.

use ite_core::Verdict;

use super::ast::{Arm, Body, Expect, Expr, Keep, Statement, StatementKind, Step};
use super::lexer::TokenKind;
use super::parser::{Parsed, Parser};

impl<'s> Parser<'s> {
    pub fn body(&mut self) -> Parsed<Body<'s>> {
        let open = self.peek().span;
        self.expect("{")?;
        self.nested(|this| {
            let mut statements = Vec::new();
            while !this.at("}") {
                let start = this.position();
                if this.at_end() || (this.at_item() && !this.at("const")) {
                    return this.error(open, "this `{` is never closed");
                } else if !this.eat(";") {
                    match this.whole_statement() {
                        Ok(statement) => statements.push(statement),
                        Err(reported)
                            if this.at_end() || this.at_item() && this.position() > start =>
                        {
                            return Err(reported);
                        }
                        Err(_) => this.recover(start),
                    }
                }
            }
            statements.shrink_to_fit();
            Ok(Body { statements, end: this.bump().span })
        })
    }

    fn whole_statement(&mut self) -> Parsed<Statement<'s>> {
        let statement = self.statement()?;
        if !matches!(statement.kind, StatementKind::Label(_)) {
            self.end_statement()?;
        }
        Ok(statement)
    }

    pub fn end_statement(&mut self) -> Parsed<()> {
        match self.previous() {
            _ if self.at_statement_end() => Ok(()),
            word if word.starts_line
                && matches!(
                    word.text,
                    "with" | "as" | "via" | "timeout" | "within" | "during" | "every"
                ) =>
            {
                self.error(
                    word.span,
                    format!("`{}` belongs on the line where its step ends", word.text),
                )
            }
            _ => self.expected("the end of the statement"),
        }
    }

    fn at_statement_end(&self) -> bool {
        !self.continues() || self.at(";") || self.at("}")
    }

    /// The word that the parser is at, unless the token after it makes it a name.
    fn keyword(&self) -> &'s str {
        let (word, next) = (self.peek(), self.ahead(1));
        let is_name = matches!(next.text, "." | "=" | ":") && !next.starts_line;
        if word.kind == TokenKind::Word && !is_name { word.text } else { "" }
    }

    fn statement(&mut self) -> Parsed<Statement<'s>> {
        let start = self.peek().span;
        let kind = self.statement_kind()?;
        Ok(Statement { kind, span: self.since(start) })
    }

    fn statement_kind(&mut self) -> Parsed<StatementKind<'s>> {
        type Rest<'s> = fn(&mut Parser<'s>) -> Parsed<StatementKind<'s>>;
        let rest: Rest<'s> = match self.keyword() {
            "if" => Self::conditional,
            "while" => |p| Ok(StatementKind::While(Box::new(p.step()?), p.body()?)),
            "repeat" => |p| Ok(StatementKind::Repeat(p.operand("a count")?, p.body()?)),
            "for" => |p| {
                let variable = p.name("a variable")?;
                p.expect("in")?;
                Ok(StatementKind::For(variable, Box::new(p.expr()?), p.body()?))
            },
            "match" => Self::matching,
            "goto" => |p| {
                p.expect_inline("a label").and_then(|()| p.name("a label")).map(StatementKind::Goto)
            },
            "exit" => |p| {
                p.expect_inline("a branch")
                    .and_then(|()| p.name("a branch"))
                    .map(StatementKind::Exit)
            },
            "pass" => |p| Ok(StatementKind::Verdict(Verdict::Pass, p.optional()?)),
            "fail" => |p| Ok(StatementKind::Verdict(Verdict::Fail, p.optional()?)),
            "inconclusive" => |p| Ok(StatementKind::Verdict(Verdict::Inconclusive, p.optional()?)),
            "return" => |p| p.optional().map(StatementKind::Return),
            "stop" => |_| Ok(StatementKind::Stop),
            "wait" => |p| p.operand("a duration").map(StatementKind::Wait),
            "defer" => |p| p.body().map(StatementKind::Defer),
            "send" => |p| p.operand("a stream").map(StatementKind::Send),
            "close" => |p| p.operand("a stream").map(StatementKind::Close),
            "cancel" => |p| p.operand("a stream").map(StatementKind::Cancel),
            "assert" => |p| {
                p.expect_inline("a condition")?;
                Ok(StatementKind::Assert(Box::new(p.step()?)))
            },
            "parallel" if self.ahead(1).text != "(" => Self::parallel,
            "sequence" if self.ahead(1).text != "(" => |p| match p.at("{") {
                true => p.expected("the sequence's tool"),
                false => Ok(StatementKind::Sequence(p.operand("a tool")?, p.body()?)),
            },
            "use" if self.ahead(1).text != "(" => |p| {
                let tool = p.operand("a tool")?;
                p.expect("with")?;
                Ok(StatementKind::Use(Box::new([tool, p.operand("metadata")?])))
            },
            word @ ("require" | "choose" | "reply" | "emit" | "receive" | "cover")
                if self.in_model =>
            {
                return self.act(word);
            }
            "const" => {
                return self
                    .error(self.peek().span, "a constant belongs outside of tests: use `let`");
            }
            "else" => return self.error(self.peek().span, "this `else` follows no `if`"),
            _ if self.peek().kind == TokenKind::Word && self.ahead(1).text == ":" => {
                let label = self.name("a label")?;
                self.bump();
                return Ok(StatementKind::Label(label));
            }
            _ => {
                let step = self.step()?;
                let is_place = step.span == step.subject.span
                    && matches!(step.subject.kind, super::ast::ExprKind::Index(..));
                return Ok(match is_place && self.eat_inline("=") {
                    true => StatementKind::Replace(Box::new([step.subject, self.expr()?])),
                    false => StatementKind::Step(Box::new(step)),
                });
            }
        };
        if self.at_macro_named_like_keyword() {
            return Ok(StatementKind::Step(Box::new(self.step()?)));
        }
        self.bump();
        rest(self)
    }

    /// `close()` and `wait(for: 2s)` call macros, while `wait (2s)` does not.
    fn at_macro_named_like_keyword(&self) -> bool {
        self.ahead(1).text == "(" && (self.ahead(2).text == ")" || self.ahead(3).text == ":")
    }

    fn operand(&mut self, what: &str) -> Parsed<Expr<'s>> {
        self.expect_inline(what)?;
        self.expr()
    }

    fn optional(&mut self) -> Parsed<Option<Expr<'s>>> {
        if self.at_statement_end() || self.at(",") { Ok(None) } else { self.expr().map(Some) }
    }

    fn conditional(&mut self) -> Parsed<StatementKind<'s>> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.step()?, self.body()?));
            if self.keyword() != "else" {
                return Ok(StatementKind::If(arms, None));
            }
            self.bump();
            if !self.eat("if") {
                return Ok(StatementKind::If(arms, Some(self.body()?)));
            }
        }
    }

    fn parallel(&mut self) -> Parsed<StatementKind<'s>> {
        self.expect("{")?;
        let mut bodies = Vec::new();
        while !self.eat("}") {
            if !self.eat(";") {
                self.expect("branch")?;
                bodies.push(self.body()?);
            }
        }
        Ok(StatementKind::Parallel(bodies))
    }

    fn matching(&mut self) -> Parsed<StatementKind<'s>> {
        let call = self.operand("a macro call")?;
        self.expect("{")?;
        let mut arms = Vec::new();
        while !self.eat("}") {
            let mut exits = vec![self.name("the name of an exit")?];
            while self.eat("|") {
                exits.push(self.name("the name of an exit")?);
            }
            let body = match self.eat("=>") && !self.at("{") {
                true => {
                    let statement = self.nested(Self::statement)?;
                    Body { end: statement.span, statements: vec![statement] }
                }
                false => self.body()?,
            };
            arms.push(Arm { exits, body });
            let _ = self.eat(",") || self.eat(";");
        }
        Ok(StatementKind::Match(call, arms))
    }

    pub fn step(&mut self) -> Parsed<Step<'s>> {
        let start = self.peek().span;
        let keep = if self.eat_keyword("let") {
            let keep = Keep::Let(self.name("a variable")?, self.annotation()?.map(Box::new));
            self.expect("=")?;
            Some(keep)
        } else if self.peek().kind == TokenKind::Word && self.ahead(1).text == "=" {
            let keep = Keep::Assign(self.name("a variable")?);
            self.bump();
            Some(keep)
        } else {
            None
        };
        let negated = self.eat_keyword("not");
        let (subject, expect) =
            match self.ahead(1).kind == TokenKind::Word && self.eat_keyword("expect") {
                true => self.expectation()?,
                false => (self.expr()?, None),
            };
        let mut step = Step {
            keep,
            negated,
            subject,
            expect,
            metadata: None,
            command: None,
            via: None,
            timeout: None,
            pattern: None,
            within: None,
            during: None,
            every: None,
            span: start,
        };
        self.modifiers(&mut step)?;
        step.span = self.since(start);
        Ok(step)
    }

    fn eat_keyword(&mut self, word: &str) -> bool {
        self.keyword() == word && !self.ahead(1).starts_line && self.eat(word)
    }

    fn expectation(&mut self) -> Parsed<(Expr<'s>, Option<Expect<'s>>)> {
        let after = self.ahead(1);
        let names_stream = after.kind != TokenKind::Word
            || after.starts_line
            || matches!(after.text, "end" | "silent" | "within") && self.ahead(2).text != "=>";
        let next = !names_stream && self.eat("next");
        let stream = self.expr()?;
        let expect = if next {
            Expect::Next
        } else if self.eat_inline("end") {
            Expect::End
        } else if self.eat_inline("silent") {
            Expect::Silent(Box::new(self.operand("a duration")?))
        } else {
            Expect::Some
        };
        Ok((stream, Some(expect)))
    }

    fn modifiers(&mut self, step: &mut Step<'s>) -> Parsed<()> {
        // No statement starts with `=>`, so it may also begin the next line.
        while self.continues() || self.at("=>") {
            let word = self.peek();
            let (part, what) = match word.text {
                "=>" => (&mut step.pattern, ""),
                "with" => (&mut step.metadata, "metadata"),
                "as" => (&mut step.command, "the command's name"),
                "via" => (&mut step.via, "a system interface"),
                "timeout" => (&mut step.timeout, "a duration"),
                "within" => (&mut step.within, "a duration"),
                "during" => (&mut step.during, "a duration"),
                "every" => (&mut step.every, "a duration"),
                _ => break,
            };
            if part.is_some() {
                return self.error(word.span, format!("the step has `{}` already", word.text));
            }
            self.bump();
            *part =
                Some(Box::new(if what.is_empty() { self.expr()? } else { self.operand(what)? }));
        }
        match (&step.within, &step.during, &step.every) {
            (Some(_), Some(during), _) => {
                self.error(during.span, "a step takes `within` or `during`, not both")
            }
            (None, None, Some(every)) => {
                self.error(every.span, "`every` needs `within` or `during`")
            }
            _ => Ok(()),
        }
    }
}
