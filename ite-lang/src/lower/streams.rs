//! Steps on streams.

use ite_core::Span;
use ite_core::expr::Expr;
use ite_core::interface::Method;
use ite_core::plan::{self, Op, Wanted};

use super::steps::Usage;
use super::{Ast, Lower};
use crate::syntax::ast::{Expect, ExprKind, Name, Step};
use crate::types::Type;

impl<'a> Lower<'a> {
    pub(super) fn open(&mut self, step: &'a Step<'a>, mut call: plan::Step, usage: Usage) {
        let name = &self.interface[call.block].name;
        let checks = [&step.pattern, &step.within, &step.during].iter().any(|part| part.is_some());
        if step.keep.is_none() || checks || step.negated || usage.check {
            let error = self.diagnostic(
                step.span,
                format!(
                    "`{name}` opens a stream, which has to be kept and has nothing to check yet"
                ),
            );
            self.report(error.label("write `let replies = …`, and then `expect replies => …`"));
        }
        call.keep = self.keep(step, Type::Stream(call.block));
        self.graph.emit(Op::Open(Box::new(call)), step.span);
    }

    fn stream(&mut self, ast: Ast<'a>) -> (Expr, Option<&'a Method>) {
        let stream = self.expr(ast, None);
        let interface = self.interface;
        match stream.ty {
            Type::Stream(block) => return (stream.expr, Some(&interface[interface[block].method])),
            Type::Unknown => {}
            other => drop(
                self.error(ast.span, format!("expected a stream, found {}", self.describe(&other))),
            ),
        }
        (stream.expr, None)
    }

    pub(super) fn end_stream(&mut self, op: fn(Expr) -> Op, stream: Ast<'a>, span: Span) {
        let (stream, _) = self.stream(stream);
        self.graph.emit(op(stream), span);
    }

    pub(super) fn send(&mut self, call: Ast<'a>, span: Span) {
        let ExprKind::Call(callee, arguments) = &call.kind else {
            self.error(call.span, "write the message in brackets: `send s(name: value)`");
            return;
        };
        let (stream, Some(method)) = self.stream(callee) else {
            return self.graph.jump(super::graph::FOLLOWING, span);
        };
        if !method.client_streams {
            self.error(
                callee.span,
                format!("`{}` takes one message, the one that opens it", method.name),
            );
        }
        let name = Name { text: &method.name, span: callee.span };
        let (message, _) = self.arguments(name, method.origin, method.request, None, arguments);
        self.graph.emit(Op::Send(stream, message), span);
    }

    pub(super) fn expect(&mut self, step: &'a Step<'a>, expect: &'a Expect<'a>, usage: Usage) {
        self.refuse_call_modifiers("`expect`", step);
        self.refuse("`expect`", &[("during", &step.during), ("every", &step.every)]);
        let (stream, method) = self.stream(&step.subject);
        let mut period = step.within.as_ref().map(|within| self.duration(within, 1));
        let mut kept = Type::Unknown;
        let wanted = match expect {
            Expect::End => {
                self.refuse("`expect … end`", &[("=>", &step.pattern)]);
                Wanted::End
            }
            Expect::Silent(duration) => {
                self.refuse(
                    "`expect … silent`",
                    &[("=>", &step.pattern), ("within", &step.within)],
                );
                period = Some(self.duration(duration, 1));
                Wanted::Silence
            }
            Expect::Some | Expect::Next
                if let Some((ast, method)) = step.pattern.as_ref().zip(method)
                    && let (ExprKind::Unordered(items), reply) =
                        (&ast.kind, Type::of_message(self.interface, method.reply))
                    && !matches!(reply, Type::List(_)) =>
            {
                if items.iter().all(|item| matches!(item.kind, ExprKind::Rest)) {
                    self.error(ast.span, "this expects no message");
                }
                kept = Type::list(reply);
                Wanted::Several(self.pattern(ast, &super::patterns::Subject::value(kept.clone())))
            }
            Expect::Some | Expect::Next => {
                if step.pattern.is_none() {
                    self.error(step.span, "`expect` needs `=> PATTERN`, `end` or `silent`");
                }
                let mut pattern = None;
                if let Some(method) = method {
                    (pattern, kept) = self.answer_pattern(step, method);
                }
                let pattern = pattern.unwrap_or(ite_core::pattern::Pattern::Present);
                if matches!(expect, Expect::Next) {
                    Wanted::Next(pattern)
                } else {
                    Wanted::Some(pattern)
                }
            }
        };
        if step.keep.is_some() && (step.negated || matches!(wanted, Wanted::End | Wanted::Silence))
        {
            self.error(step.span, "this `expect` takes no message, so there is nothing to keep");
        }
        let expect = plan::Expect {
            stream,
            wanted,
            period,
            negated: step.negated,
            keep: self.keep(step, kept),
        };
        let on_false = self.on_false(usage);
        self.graph.emit(Op::Expect(Box::new(expect)), step.span).otherwise = on_false;
    }
}
