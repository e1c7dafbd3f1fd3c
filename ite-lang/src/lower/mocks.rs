//! `mock` declarations.

use ite_core::Value;
use ite_core::expr::{Expr, Slot};
use ite_core::interface::{Method, MethodId};
use ite_core::mock::{MockAnswer, MockRule};
use ite_core::pattern::Pattern;

use super::{Lower, Typed};
use crate::syntax::ast::{self, ExprKind, Name};
use crate::types::Type;

impl<'a> Lower<'a> {
    pub(super) fn mock(&mut self, mock: &'a ast::Mock<'a>, rules: &mut Vec<MockRule>) {
        let (interface, name) = (self.interface, mock.tool);
        let Some(&(tool, _)) = self.names.tools.get(name.text) else {
            self.report(
                self.diagnostic(name.span, format!("there is no tool `{}`", name.text))
                    .suggest(name.text, self.names.tools.keys()),
            );
            return;
        };
        let methods: Vec<MethodId> = self.project.tools[tool.index()]
            .protocols
            .iter()
            .flat_map(|id| interface[*id].methods.clone())
            .collect();
        for rule in &mock.rules {
            let (last, written) = (rule.method[rule.method.len() - 1], ast::dotted(&rule.method));
            let is_meant = |id: &&MethodId| {
                super::names::ends_with_path(&interface[**id].path[1..].replace('/', "."), &written)
            };
            let id = match methods.iter().filter(is_meant).collect::<Vec<_>>()[..] {
                [id] => *id,
                ref found => {
                    let error = match found {
                        [] => self.diagnostic(
                            last.span,
                            format!("`{}` has no method `{written}`", name.text),
                        ),
                        _ => self.diagnostic(
                            last.span,
                            "several protocols have this method: write `PROTOCOL.METHOD`",
                        ),
                    };
                    self.report(
                        error.suggest(last.text, methods.iter().map(|id| &interface[*id].name)),
                    );
                    continue;
                }
            };
            let (method, mark) = (&interface[id], self.variables.enter());
            self.bind(
                Name { text: "request", span: last.span },
                Typed::new(Expr::Slot(Slot(0)), Type::Message(method.request), last.span),
            );
            let pattern = self.message_pattern(method.request, rule.patterns.iter());
            // A mock may answer with what no test could send.
            self.comparing = true;
            let turns = rule.turns.iter().map(|turn| self.turn(method, turn)).collect();
            self.comparing = false;
            self.variables.leave(mark);
            rules.push(MockRule { tool, method: id, pattern, turns });
        }
        (self.graph, self.needs) = Default::default();
    }

    fn turn(
        &mut self,
        method: &Method,
        (answer, message): &'a (ast::Expr<'a>, Option<ast::Expr<'a>>),
    ) -> Vec<MockAnswer> {
        let mut one = |answer: &'a ast::Expr<'a>| match &answer.kind {
            ExprKind::Error(code, None, None) => {
                let message = message.as_ref().map_or(Value::from("").into(), |message| {
                    self.value(message, &Type::String).expr
                });
                let name = match self.error_pattern(*code, None, Some(method)) {
                    Some(Pattern::Error(Some(name), _)) => name,
                    _ => "UNKNOWN".to_owned(),
                };
                MockAnswer::Error(name, message)
            }
            _ => MockAnswer::Reply(
                self.value(answer, &Type::of_message(self.interface, method.reply)).expr,
            ),
        };
        match &answer.kind {
            ExprKind::List(answers) if method.server_streams => answers.iter().map(one).collect(),
            _ => vec![one(answer)],
        }
    }
}
