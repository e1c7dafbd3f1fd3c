//! Tests: their cases, and the frame of sinks and cleanup around each body.

use ite_core::plan::{Op, Sinks};
use ite_core::{Plan, Span, Value};
use rustc_hash::FxHashMap;

use super::graph::{FOLLOWING, Label, Region};
use super::{Lower, Typed};
use crate::syntax::ast::{self, Item};
use crate::types::Type;

/// The most cases of one test.
const MAX_CASES: usize = 100_000;

impl<'a> Lower<'a> {
    pub(super) fn file(&mut self, items: &'a [Item<'a>], plans: &mut Vec<Plan>) {
        let mut taken: FxHashMap<String, Span> = FxHashMap::default();
        for item in items {
            let Item::Test(test) = item else { continue };
            let first = plans.len();
            self.cases(test, 0, first, plans);
            let mut counts = FxHashMap::<String, u32>::default();
            for plan in &mut plans[first..] {
                let count = counts.entry(plan.name.clone()).or_default();
                *count += 1;
                if *count > 1 {
                    plan.name = format!("{} #{count}", plan.name);
                }
                if let Some(earlier) = taken.insert(plan.name.clone(), plan.span) {
                    let message = format!("this file has a test named {:?} already", plan.name);
                    let note = format!("first defined at {}", self.locate(earlier));
                    self.report(self.diagnostic(plan.span, message).note(note));
                }
            }
        }
    }

    /// Checks the macros and constants that no test has used.
    pub(super) fn unused(&mut self, items: &'a [Item<'a>]) {
        for item in items {
            self.failures = 0;
            match item {
                Item::Macro(definition) if !self.unfolded.contains(definition.name.text) => {
                    let end = self.graph.label();
                    let sinks = Sinks { failure: end, comm_failure: end, fault: end };
                    let region = Region {
                        fail: end,
                        after_fail: end,
                        sinks,
                        stop: end,
                        deferred: end,
                        cleanup: false,
                    };
                    self.graph.region = region;
                    self.unfold_alone(definition);
                    self.graph.place(end);
                    self.finish(definition.name.span);
                }
                Item::Const(constant) => self.check_constant(constant),
                Item::Function(function) if !self.unfolded.contains(function.name.text) => {
                    self.check_function(function)
                }
                _ => {}
            }
        }
    }

    /// Binds the variable of each `for` from `clause` on, and compiles the test for every value.
    fn cases(
        &mut self,
        test: &'a ast::Test<'a>,
        clause: usize,
        first: usize,
        plans: &mut Vec<Plan>,
    ) {
        let Some((variable, list)) = test.cases.get(clause) else {
            if plans.len() - first >= MAX_CASES {
                self.give_up(test.name.span, format!("the test has more than {MAX_CASES} cases"));
            }
            return plans.push(self.test(test));
        };
        let (values, ty) = self.elements(list);
        let items = match (values.expr.literal(), &values.ty) {
            (_, Type::Unknown) => return,
            (Some(Value::List(items)), _) if !items.is_empty() => items,
            (Some(_), _) => {
                return drop(self.error(list.span, "the test has no case: the list is empty"));
            }
            (None, _) => {
                return drop(
                    self.error(list.span, "a test's cases have to be known before the run"),
                );
            }
        };
        let tools = std::mem::take(&mut self.needs.tools);
        for item in items.iter() {
            let mark = self.variables.enter();
            match item {
                Value::Tool(tool) => self.needs.tools.push(*tool),
                _ => self.needs.tools.extend(&tools),
            }
            let value = Typed {
                unchecked: values.unchecked,
                ..Typed::new(item.clone(), ty.clone(), list.span)
            };
            self.bind(*variable, value);
            self.nested(list.span, |this| this.cases(test, clause + 1, first, plans));
            self.variables.leave(mark);
        }
    }

    fn test_name(&mut self, test: &'a ast::Test<'a>) -> String {
        let span = test.name.span;
        let name = self.value(&test.name, &Type::String);
        let mut text = match name.expr.literal() {
            Some(Value::Str(text)) if text.trim().is_empty() => {
                self.error(span, "a test needs a name");
                String::new()
            }
            Some(Value::Str(text)) => ite_core::diagnostic::printable(text).replace('\n', "\\n"),
            _ if self.failures > 0 => self.source(span).text[span.range()].to_owned(),
            _ => {
                self.error(span, "a test's name has to be known before the run");
                String::new()
            }
        };
        if !test.cases.is_empty() && !matches!(test.name.kind, ast::ExprKind::Text(_)) {
            let values = test.cases.iter().filter_map(|(variable, _)| {
                let value = self.variables.get(variable.text)?.expr.literal()?;
                Some(format!("{} = {}", variable.text, self.case_text(value)))
            });
            text = format!("{text} ({})", values.collect::<Vec<_>>().join(", "));
        }
        text
    }

    pub(super) fn case_text(&self, value: &Value) -> String {
        match value {
            Value::Tool(tool) => self.project.tools[tool.index()].name.clone(),
            _ if let Some((number, ..)) = super::tables::origin(value) => number.to_string(),
            _ => value.display(self.interface).to_string(),
        }
    }

    fn test(&mut self, test: &'a ast::Test<'a>) -> Plan {
        self.failures = 0;
        self.graph.plan.name = self.test_name(test);
        self.graph.plan.tags = test.tags.iter().map(|tag| tag.text.to_owned()).collect();
        self.graph.plan.span = test.name.span;
        let parts = [&test.on_failure, &test.on_comm_failure, &test.finally].map(Option::as_ref);
        self.framed(parts, test.body.end, |this| {
            this.with_labels(&test.body, |this| this.statements(&test.body));
            Op::Settle
        })
    }

    /// Puts sinks and cleanup around what `inside` lowers, which gives its last node.
    pub(super) fn framed(
        &mut self,
        [on_failure, on_comm_failure, finally]: [Option<&'a ast::Body<'a>>; 3],
        end: Span,
        inside: impl FnOnce(&mut Self) -> Op,
    ) -> Plan {
        let [fail, failure, comm_failure, fault, cleanup, deferred] =
            [(); 6].map(|()| self.graph.label());
        let sinks = Sinks { failure, comm_failure, fault };
        let body =
            Region { fail, after_fail: cleanup, sinks, stop: cleanup, deferred, cleanup: false };

        // The sinks see the body's variables, as far as they are sure to be set.
        let mark = self.variables.enter();
        self.graph.region = body;
        let last = inside(self);
        self.graph.emit(last, end).next = cleanup;
        self.graph.region.sinks = Sinks { failure: fault, comm_failure: fault, fault };
        for (label, sink) in [(failure, on_failure), (comm_failure, on_comm_failure)] {
            self.graph.place(label);
            if let Some(sink) = sink {
                self.graph.irregular = true;
                self.graph.emit_sink(Op::Report, end, FOLLOWING);
                self.with_labels(sink, |this| this.body(sink));
                self.graph.jump(cleanup, sink.end);
            } else {
                self.graph.emit_sink(Op::Report, end, cleanup);
            }
        }
        self.variables.leave(mark);
        self.graph.place(fail);
        self.graph.emit_sink(Op::ImpliedFail(None), end, cleanup);
        self.graph.place(fault);
        self.graph.emit_sink(Op::Report, end, cleanup);

        self.graph.place(cleanup);
        self.cleanup(finally, end, deferred);
        self.finish(end)
    }

    fn cleanup(&mut self, finally: Option<&'a ast::Body<'a>>, end: Span, deferred: Label) {
        let going_on = Sinks { failure: FOLLOWING, comm_failure: FOLLOWING, fault: FOLLOWING };
        self.graph.emit(Op::Cleanup, end);
        self.graph.emit(Op::Settle, end).sinks = going_on;
        self.graph.place(deferred);
        self.graph.emit(Op::RunDeferred, end);
        if let Some(finally) = finally {
            let after = self.graph.label();
            self.graph.region =
                Region { stop: after, deferred: after, cleanup: true, ..self.graph.region };
            self.with_labels(finally, |this| this.body(finally));
            self.graph.place(after);
            self.graph.emit(Op::RunDeferred, finally.end);
        }
        self.graph.emit(Op::Settle, end).sinks = going_on;
    }
}
