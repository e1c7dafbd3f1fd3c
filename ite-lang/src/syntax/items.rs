//! Tests, macros, constants and mocks.

use super::ast::{
    Const, ExprKind, Function, Item, Macro, Mock, MockRule, Name, Parameter, Test, TypeName, dotted,
};
use super::lexer::TokenKind;
use super::parser::{Parsed, Parser};

impl<'s> Parser<'s> {
    pub fn items(&mut self) -> (Vec<Item<'s>>, Vec<ite_core::Span>) {
        let mut items = (Vec::new(), Vec::new());
        while !self.at_end() {
            let (start, first) = (self.position(), self.peek().span);
            if self.eat(";") {
                continue;
            }
            match self.nested(Self::item) {
                Ok(item) => items.extend([(item, self.since(first))]),
                Err(_) => {
                    while !self.at_end() && (self.position() == start || !self.at_item()) {
                        self.bump();
                    }
                }
            }
        }
        items
    }

    fn item(&mut self) -> Parsed<Item<'s>> {
        if self.eat("test") {
            self.test().map(Item::Test)
        } else if self.eat("macro") {
            let name = self.name("the macro's name")?;
            self.expect("(")?;
            let parameters = self.separated(")", Self::parameter)?;
            Ok(Item::Macro(Macro { name, parameters, body: self.body()? }))
        } else if self.eat("const") {
            let name = self.name("the constant's name")?;
            let ty = self.annotation()?;
            self.expect("=")?;
            let value = self.expr()?;
            self.end_statement()?;
            Ok(Item::Const(Const { name, ty, value }))
        } else if self.eat("mock") {
            self.mock().map(Item::Mock)
        } else if self.eat("rule") {
            self.rule().map(Item::Rule)
        } else if self.eat("pattern") {
            self.pattern_definition().map(Item::Pattern)
        } else if matches!(self.peek().text, "setup" | "teardown") {
            Ok(Item::Fixture(self.name("a name")?, self.body()?))
        } else if self.at_declaration() {
            self.declaration().map(Item::Model)
        } else if self.eat("fn") {
            let name = self.name("the function's name")?;
            self.expect("(")?;
            let parameters = self.separated(")", Self::parameter)?;
            let result = self.eat("->").then(|| self.type_name()).transpose()?;
            self.expect("=")?;
            let function = Function { name, parameters, result, body: self.expr()? };
            self.end_statement().map(|()| Item::Function(function))
        } else {
            self.expected(
                "`test`, `macro`, `const`, `fn`, `rule`, `pattern`, `mock`, `setup`, `teardown`, `alphabet`, `model` or `purpose`",
            )
        }
    }

    fn test(&mut self) -> Parsed<Test<'s>> {
        if self.peek().kind != TokenKind::String {
            return self.expected("the test's name in quotes");
        }
        let name = self.string()?;
        let (mut tags, mut cases) = (Vec::new(), Vec::new());
        loop {
            if self.peek().kind == TokenKind::Tag && !self.at("@") {
                let tag = self.bump();
                tags.push(Name { text: &tag.text[1..], span: tag.span });
            } else if self.eat("for") {
                let variable = self.name("a variable")?;
                self.expect("in")?;
                cases.push((variable, self.expr()?));
            } else {
                break;
            }
        }
        let body = self.body()?;
        let mut test = Test {
            name,
            tags,
            cases,
            body,
            on_failure: None,
            on_comm_failure: None,
            finally: None,
        };
        loop {
            let start = self.peek().span;
            let part = if self.eat("finally") {
                &mut test.finally
            } else if !self.eat("on") {
                return Ok(test);
            } else if self.eat("failure") {
                &mut test.on_failure
            } else if self.eat("comm_failure") {
                &mut test.on_comm_failure
            } else {
                return self.expected("`failure` or `comm_failure`");
            };
            if part.is_some() {
                return self.error(self.since(start), "the test has this part already");
            }
            *part = Some(self.body()?);
        }
    }

    fn mock(&mut self) -> Parsed<Mock<'s>> {
        let mut mock = Mock { tool: self.name("a tool")?, rules: Vec::new() };
        self.expect("{")?;
        while !self.eat("}") {
            if !self.eat(";") {
                mock.rules.push(self.mock_rule()?);
            }
        }
        Ok(mock)
    }

    fn mock_rule(&mut self) -> Parsed<MockRule<'s>> {
        let mut method = vec![self.name("a method or `}`")?];
        while self.eat(".") {
            method.push(self.name("a method")?);
        }
        self.expect("(")?;
        let mut rule =
            MockRule { method, patterns: self.separated(")", Self::entry)?, turns: Vec::new() };
        self.expect("=>")?;
        while rule.turns.is_empty() || self.eat("then") {
            let answer = self.expr()?;
            let has_message = matches!(answer.kind, ExprKind::Error(..))
                && self.continues()
                && self.peek().kind == TokenKind::String;
            rule.turns.push((answer, has_message.then(|| self.string()).transpose()?));
        }
        self.end_statement().map(|()| rule)
    }

    fn parameter(&mut self) -> Parsed<Parameter<'s>> {
        let name = self.name("a parameter")?;
        let Some(ty) = self.annotation()? else { return self.expected("`:` and a type") };
        let default = if self.eat("=") { Some(self.expr()?) } else { None };
        Ok(Parameter { name, ty, default })
    }

    /// `: TYPE`, if it is there.
    pub fn annotation(&mut self) -> Parsed<Option<TypeName<'s>>> {
        if self.eat(":") { self.type_name().map(Some) } else { Ok(None) }
    }

    fn type_name(&mut self) -> Parsed<TypeName<'s>> {
        let mut path = vec![self.name("a type")?];
        while self.eat(".") || self.eat("::") {
            path.push(self.name("a name")?);
        }
        let span = self.since(path[0].span);
        let arguments = match self.eat("<") {
            true => self.nested(|this| this.separated(">", Self::type_name))?,
            false => Vec::new(),
        };
        let name = Name { text: &self.source.text[span.range()], span };
        Ok(TypeName { path: dotted(&path), arguments, name })
    }
}
