//! Rules, patterns of the user's own, and their formulas.

use ite_core::logic::Exit;

use super::ast::{
    Connective, Expr, ExprKind, Formula, FormulaKind, Name, PatternDefinition, Rule, RuleBody,
};
use super::lexer::TokenKind;
use super::parser::{Parsed, Parser};

impl<'s> Parser<'s> {
    pub fn rule(&mut self) -> Parsed<Rule<'s>> {
        if self.peek().kind != TokenKind::String {
            return self.expected("the rule's name in quotes");
        }
        let (name, mut tags) = (self.string()?, Vec::new());
        let excepts = self.eat("except");
        if excepts || self.eat("on") {
            while tags.is_empty() || self.eat(",") || self.peek().kind == TokenKind::Tag {
                if self.peek().kind != TokenKind::Tag {
                    return self.expected("a tag, such as `@smoke`");
                }
                let tag = self.bump();
                tags.push(Name { text: &tag.text[1..], span: tag.span });
            }
        }
        if !self.eat("each") {
            return Ok(Rule { name, tags, excepts, body: RuleBody::Temporal(self.quantified()?) });
        }
        let mut path = Vec::new();
        while path.is_empty() || self.eat(".") || self.eat("::") {
            let star = self.eat("*").then(|| Name { text: "*", span: self.previous().span });
            path.push(star.map_or_else(|| self.name("a block or `*`"), Ok)?);
        }
        Ok(Rule { name, tags, excepts, body: RuleBody::Each(path, self.body()?) })
    }

    pub fn pattern_definition(&mut self) -> Parsed<PatternDefinition<'s>> {
        let name = self.name("the pattern's name")?;
        self.expect("(")?;
        let parameters = self.separated(")", |this| this.name("a parameter"))?;
        Ok(PatternDefinition { name, parameters, body: self.quantified()? })
    }

    /// Any quantifiers, then braces. Formulas on lines of their own all have to hold.
    fn quantified(&mut self) -> Parsed<Formula<'s>> {
        let start = self.peek().span;
        if self.eat("forall") || self.eat("exists") {
            return self.variables(self.previous().text == "forall");
        }
        self.expect("{")?;
        self.bracketed("}", |this| {
            let mut all = this.formula(0)?;
            while (this.eat(";") || this.peek().starts_line)
                && !this.at("}")
                && !this.at_end()
                && !this.at_item()
            {
                this.deepen()?;
                let kind = FormulaKind::Binary(Connective::And, Box::new([all, this.formula(0)?]));
                all = Formula { kind, span: this.since(start) };
            }
            Ok(all)
        })
    }

    fn variables(&mut self, every: bool) -> Parsed<Formula<'s>> {
        let variable = self.name("a variable")?;
        let body = self
            .nested(|this| if this.eat(",") { this.variables(every) } else { this.quantified() })?;
        Ok(Formula {
            kind: FormulaKind::Quantified { every, variable, body: Box::new(body) },
            span: self.since(variable.span),
        })
    }

    /// Parses the connectives from the level `floor` on. All group to the right.
    fn formula(&mut self, floor: u8) -> Parsed<Formula<'s>> {
        self.nested(|this| {
            let start = this.peek().span;
            let mut left = this.unary()?;
            loop {
                let (connective, level) = match this.peek().text {
                    "->" => (Connective::Implies, 0),
                    "||" => (Connective::Or, 1),
                    "&&" => (Connective::And, 2),
                    "until" => (Connective::Until, 3),
                    "unless" => (Connective::Unless, 3),
                    _ => return Ok(left),
                };
                if level < floor {
                    return Ok(left);
                }
                this.bump();
                let kind = FormulaKind::Binary(connective, Box::new([left, this.formula(level)?]));
                left = Formula { kind, span: this.since(start) };
            }
        })
    }

    fn at_named_argument(&self, ahead: usize) -> bool {
        self.ahead(ahead).kind == TokenKind::Word && self.ahead(ahead + 1).text == ":"
    }

    fn unary(&mut self) -> Parsed<Formula<'s>> {
        let (first, second) = (self.peek(), self.ahead(1));
        let exit = [("default", Exit::Default), ("true", Exit::True), ("false", Exit::False)]
            .into_iter()
            .find(|(word, _)| *word == second.text);
        // A block may be named like an operator.
        let is_atom = matches!(second.text, "." | "," | ")" | "]" | "}" | "->" | "&&" | "||")
            || (second.text == "(" && self.at_named_argument(2));
        let operand = |this: &mut Self, tokens| {
            (0..tokens).for_each(|_| _ = this.bump());
            this.formula(u8::MAX).map(Box::new)
        };
        let kind = match (first.text, exit, self.ahead(2).text) {
            ("!", ..) => FormulaKind::Not(operand(self, 1)?),
            ("<", Some((_, exit)), ">") => {
                FormulaKind::Branch { exit, must: true, then: operand(self, 3)? }
            }
            ("[", Some((_, exit)), "]") => {
                FormulaKind::Branch { exit, must: false, then: operand(self, 3)? }
            }
            ("next", ..) if !is_atom => FormulaKind::Next(operand(self, 1)?),
            ("always", ..) if !is_atom => FormulaKind::Always(operand(self, 1)?),
            ("eventually", ..) if !is_atom => FormulaKind::Eventually(operand(self, 1)?),
            ("forall" | "exists", ..) if second.kind == TokenKind::Word => {
                return self.quantified();
            }
            ("input" | "output", ..) if second.kind == TokenKind::String || second.text == "~" => {
                self.bump();
                let (is_search, text) = (self.eat("~"), self.string()?);
                let pattern = if is_search {
                    Expr { span: text.span, kind: ExprKind::Search(Box::new(text)) }
                } else {
                    text
                };
                FormulaKind::Label(first.text == "input", pattern)
            }
            _ if self.eat("(") => self.bracketed(")", |this| this.formula(0))?.kind,
            _ if self.eat("[") => FormulaKind::Chain(self.separated("]", |this| this.formula(0))?),
            _ if first.kind == TokenKind::Number => FormulaKind::Count(self.number()?),
            _ => self.named()?,
        };
        Ok(Formula { kind, span: self.since(first.span) })
    }

    /// An atom, whose arguments have names, or a pattern, whose first one has none.
    fn named(&mut self) -> Parsed<FormulaKind<'s>> {
        let mut path = vec![self.name("a block or a pattern")?];
        while self.eat(".") || self.eat("::") {
            path.push(self.name("a name")?);
        }
        if self.peek().starts_line || !self.eat("(") {
            return Ok(FormulaKind::Atom(path, Vec::new()));
        } else if path.len() > 1 || self.at(")") || self.at_named_argument(0) {
            return Ok(FormulaKind::Atom(path, self.separated(")", Self::entry)?));
        }
        let arguments = self.separated(")", |this| {
            let key = this.at_named_argument(0).then(|| this.name("a name")).transpose()?;
            key.map(|_| this.bump());
            Ok((key, this.formula(0)?))
        })?;
        Ok(FormulaKind::Pattern(path[0], arguments))
    }
}
