//! Alphabets, models and purposes, which share one grammar.

use super::ast::{Body, Entry, Expr, ExprKind, Keep, Name, Rule, StatementKind, Step, TypeName};
use super::lexer::TokenKind;
use super::parser::{Parsed, Parser};

#[derive(Debug)]
pub struct Declaration<'s> {
    /// `alphabet`, `model` or `purpose`
    pub sort: &'s str,
    pub name: Name<'s>,
    /// The model that a purpose is `on`, or that a model is `like`.
    pub base: Option<Name<'s>>,
    pub clauses: Vec<Clause<'s>>,
}

#[derive(Debug)]
pub struct Clause<'s> {
    /// Its span is that of the whole clause.
    pub keyword: Name<'s>,
    pub kind: ClauseKind<'s>,
}

pub type Cases<'s> = Vec<(Name<'s>, Expr<'s>)>;

#[derive(Debug)]
pub enum ClauseKind<'s> {
    /// `reset` and `first`
    Body(Body<'s>),
    /// `watch` and `let`
    Step(Box<Step<'s>>),
    /// `quiet`, `invariant`, `end`, `reach` and `avoid`
    Value(Expr<'s>),
    Ignore(Vec<Name<'s>>),
    /// `independent` and `symmetric`: values, and the fields that hold them.
    Actors(Expr<'s>, Vec<Name<'s>>),
    /// With the type of its messages, and how many it holds.
    Channel(Name<'s>, TypeName<'s>, Expr<'s>),
    Process(Name<'s>, Cases<'s>, Vec<Clause<'s>>),
    /// `input`, `on` and `step`
    Transition(Box<Transition<'s>>),
    Rule(Rule<'s>),
}

#[derive(Debug)]
pub struct Transition<'s> {
    pub label: Option<Expr<'s>>,
    pub call: Option<Step<'s>>,
    pub cases: Cases<'s>,
    pub guard: Option<Expr<'s>>,
    pub body: Option<Body<'s>>,
}

/// A statement that only a model has.
#[derive(Debug)]
pub enum Act<'s> {
    Require(Expr<'s>),
    Choose(Name<'s>, Expr<'s>),
    Reply(Expr<'s>),
    /// `emit events(kind: RINGING)`
    Emit(Name<'s>, Vec<Entry<'s>>),
    /// `emit "coffee"`
    EmitLabel(Expr<'s>),
    /// `receive x from channel`
    Receive(Name<'s>, Name<'s>),
    Cover(Expr<'s>),
}

const WORDS: [(&str, &str); 4] = [
    ("alphabet", "reset watch quiet ignore input independent symmetric rule"),
    ("model", "reset watch quiet ignore let channel process on step invariant end rule"),
    ("process", "let on step invariant"),
    ("purpose", "let first on reach avoid"),
];

impl<'s> Parser<'s> {
    pub fn at_declaration(&self) -> bool {
        matches!(self.peek().text, "alphabet" | "model" | "purpose")
            && matches!(self.ahead(1).kind, TokenKind::Word | TokenKind::String)
    }

    pub fn declaration(&mut self) -> Parsed<Declaration<'s>> {
        let (sort, token) = (self.bump().text, self.bump());
        let name = Name { text: token.text.trim_matches('"'), span: token.span };
        let has_base = if sort == "purpose" {
            self.expect("on").map(|()| true)?
        } else {
            sort == "model" && self.eat("like")
        };
        let base = has_base.then(|| self.name("a model")).transpose()?;
        self.in_model = sort != "alphabet";
        let clauses = self.clauses(sort);
        self.in_model = false;
        Ok(Declaration { sort, name, base, clauses: clauses? })
    }

    fn clauses(&mut self, sort: &str) -> Parsed<Vec<Clause<'s>>> {
        let (words, mut clauses) =
            (WORDS.iter().find(|(own, _)| *own == sort).map_or("", |(_, words)| words), Vec::new());
        self.expect("{")?;
        while !self.eat("}") {
            if self.eat(";") {
                continue;
            } else if !words.split(' ').any(|word| self.at(word)) {
                return self.expected(&format!("`{}` or `}}`", words.replace(' ', "`, `")));
            }
            let (first, kind) = (self.peek(), self.clause(self.peek().text)?);
            clauses.push(Clause {
                keyword: Name { text: first.text, span: self.since(first.span) },
                kind,
            });
            self.end_statement()?;
        }
        Ok(clauses)
    }

    fn clause(&mut self, keyword: &str) -> Parsed<ClauseKind<'s>> {
        if keyword != "let" {
            self.bump();
        }
        Ok(match keyword {
            "reset" | "first" => ClauseKind::Body(self.body()?),
            "let" => ClauseKind::Step(Box::new(self.step()?)),
            "watch" => {
                let keep = Some(Keep::Let(self.name("a name for the stream")?, None));
                self.expect("=")?;
                ClauseKind::Step(Box::new(Step { keep, ..self.step()? }))
            }
            "ignore" => ClauseKind::Ignore(self.fields()?),
            "independent" | "symmetric" => {
                let ExprKind::Binary(ite_core::expr::Binary::In, values, first) = self.expr()?.kind
                else {
                    return self.expected("`in` and the fields that hold these values");
                };
                let others = self.eat(",").then(|| self.fields()).transpose()?;
                ClauseKind::Actors(
                    *values,
                    first.as_path().into_iter().chain(others).flatten().collect(),
                )
            }
            "channel" => {
                let name = self.name("the channel's name")?;
                let Some(ty) = self.annotation()? else { return self.expected("`:` and a type") };
                self.expect("holds")?;
                ClauseKind::Channel(name, ty, self.expr()?)
            }
            "process" => ClauseKind::Process(
                self.name("the process's name")?,
                self.cases()?,
                self.clauses(keyword)?,
            ),
            "input" | "on" | "step" => ClauseKind::Transition(Box::new(self.transition(keyword)?)),
            "rule" => ClauseKind::Rule(self.rule()?),
            _ => ClauseKind::Value(self.expr()?),
        })
    }

    fn fields(&mut self) -> Parsed<Vec<Name<'s>>> {
        let mut names = Vec::new();
        while names.is_empty() || self.eat(",") {
            names.push(self.name("a field")?);
        }
        Ok(names)
    }

    fn cases(&mut self) -> Parsed<Cases<'s>> {
        let mut cases = Vec::new();
        while self.eat("for") {
            let variable = self.name("a variable")?;
            self.expect("in")?;
            cases.push((variable, self.expr()?));
        }
        Ok(cases)
    }

    fn transition(&mut self, keyword: &str) -> Parsed<Transition<'s>> {
        let label = (self.peek().kind == TokenKind::String).then(|| self.string()).transpose()?;
        let has_call = keyword != "step" && (label.is_none() || self.eat("="));
        let (call, cases) = (has_call.then(|| self.step()).transpose()?, self.cases()?);
        let guard = (keyword != "input" && self.eat("if")).then(|| self.expr()).transpose()?;
        let body = (keyword != "input" && self.at("{")).then(|| self.body()).transpose()?;
        Ok(Transition { label, call, cases, guard, body })
    }

    /// The statement that starts with this keyword, which the parser is at.
    pub fn act(&mut self, keyword: &str) -> Parsed<StatementKind<'s>> {
        self.bump();
        let act = match keyword {
            "require" => Act::Require(self.expr()?),
            "reply" => Act::Reply(self.expr()?),
            "cover" => Act::Cover(self.expr()?),
            "emit" if self.peek().kind == TokenKind::String => Act::EmitLabel(self.expr()?),
            "emit" => {
                let stream = self.name("a watched stream, or a label in quotes")?;
                self.expect("(")?;
                Act::Emit(stream, self.separated(")", Self::entry)?)
            }
            "choose" => {
                let variable = self.name("a variable")?;
                self.expect("in")?;
                Act::Choose(variable, self.expr()?)
            }
            _ => {
                let variable = self.name("a variable")?;
                self.expect("from")?;
                Act::Receive(variable, self.name("a channel")?)
            }
        };
        Ok(StatementKind::Act(Box::new(act)))
    }
}
