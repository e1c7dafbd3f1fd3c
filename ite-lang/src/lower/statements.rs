//! Control flow.

use ite_core::expr::Expr;
use ite_core::plan::{Op, Sinks};
use ite_core::{Span, Value};

use super::graph::{FOLLOWING, Label, MAX_NODES, Region};
use super::{Ast, Lower, Typed};
use crate::syntax::ast::{Body, ExprKind, Name, Statement, StatementKind, Step};
use crate::types::Type;

impl<'a> Lower<'a> {
    /// Runs `lower` with the labels of `body`, and no others, in sight.
    pub(super) fn with_labels(&mut self, body: &'a Body<'a>, lower: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.frame.labels);
        let mut enclosed_until = 0;
        body.walk(&mut |statement| match &statement.kind {
            _ if statement.span.start < enclosed_until => {}
            StatementKind::Defer(_) | StatementKind::Parallel(_) | StatementKind::Sequence(..) => {
                enclosed_until = statement.span.end
            }
            StatementKind::Label(name) => {
                let earlier = self.frame.labels.insert(name.text, self.graph.label());
                if earlier.is_some() {
                    self.error(name.span, format!("the label `{}` is defined twice", name.text));
                }
            }
            _ => {}
        });
        lower(self);
        self.frame.labels = outer;
    }

    /// Lowers a body in a scope of its own.
    pub(super) fn body(&mut self, body: &'a Body<'a>) {
        let mark = self.variables.enter();
        self.statements(body);
        self.variables.leave(mark);
    }

    pub(super) fn statements(&mut self, body: &'a Body<'a>) {
        for statement in &body.statements {
            if self.graph.plan.nodes.len() > MAX_NODES {
                let message =
                    format!("with its macros unfolded, the test has more than {MAX_NODES} nodes");
                self.give_up(statement.span, message);
            }
            self.nested(statement.span, |this| match this.graph.region.cleanup {
                true => this.cleanup_statement(statement),
                false => this.statement(statement),
            });
        }
    }

    /// Whatever goes wrong in a statement of cleanup, the run goes on behind it.
    fn cleanup_statement(&mut self, statement: &'a Statement<'a>) {
        let outer = self.graph.region;
        let [fail, report, after] = [(); 3].map(|()| self.graph.label());
        let sinks = Sinks { failure: report, comm_failure: report, fault: report };
        self.graph.region = Region { fail, after_fail: after, sinks, ..outer };
        self.statement(statement);
        self.graph.jump(after, statement.span);
        self.graph.place(fail);
        self.graph.emit_sink(Op::ImpliedFail(None), statement.span, after);
        self.graph.place(report);
        self.graph.emit_sink(Op::Report, statement.span, after);
        self.graph.place(after);
        self.graph.region = outer;
    }

    fn statement(&mut self, statement: &'a Statement<'a>) {
        let span = statement.span;
        self.note_view(span);
        match &statement.kind {
            StatementKind::Step(step) => self.step(step),
            StatementKind::Assert(step) => drop(self.condition(step, None)),
            StatementKind::If(arms, otherwise) => self.conditional(arms, otherwise.as_ref()),
            StatementKind::While(condition, body) => {
                let (head, done) = (self.graph.here(), self.graph.label());
                self.guarded(condition, body, done);
                self.graph.jump(head, body.end);
                self.graph.place(done);
                self.graph.note_cycle(head);
            }
            StatementKind::Repeat(count, body) => {
                let rounds = self.value(count, &Type::Int);
                if !self.dead
                    && rounds.expr.literal().and_then(Value::as_int).is_some_and(|n| n < 0)
                {
                    self.error(count.span, "a loop cannot run a negative number of times");
                }
                self.counted(rounds, None, body, count.span);
            }
            StatementKind::For(variable, list, body) => {
                let (values, element) = self.elements(list);
                let mut has_labels = false;
                body.walk(&mut |inner| has_labels |= matches!(inner.kind, StatementKind::Label(_)));
                match (values.expr.literal(), &element) {
                    // Each row is checked with its own cells.
                    (Some(Value::List(rows)), Type::Row(_)) if !has_labels => {
                        rows.iter().for_each(|row| {
                            let mark = self.variables.enter();
                            self.bind(
                                *variable,
                                Typed::new(row.clone(), element.clone(), list.span),
                            );
                            self.statements(body);
                            self.variables.leave(mark);
                        })
                    }
                    _ => self.counted(values, Some((*variable, element)), body, list.span),
                }
            }
            StatementKind::Match(call, arms) => self.matching(call, arms),
            StatementKind::Label(name) => self.graph.place(self.frame.labels[name.text]),
            StatementKind::Goto(name) => self.goto(*name, span),
            StatementKind::Verdict(verdict, reason) => {
                let reason = reason.as_ref().map(|reason| self.value(reason, &Type::String).expr);
                self.graph.emit(Op::Verdict(*verdict, reason), span);
            }
            StatementKind::Stop => self.graph.jump(self.graph.region.stop, span),
            StatementKind::Wait(duration) => {
                let duration = self.duration(duration, 0);
                self.graph.emit(Op::Wait(duration), span);
            }
            StatementKind::Defer(body) => self.defer(body, span),
            StatementKind::Return(value) => self.leave_with(value.as_ref(), span),
            StatementKind::Exit(name) => self.exit(*name, span),
            StatementKind::Parallel(bodies) => self.parallel(bodies, span),
            StatementKind::Sequence(tool, body) => self.sequence(tool, body, span),
            StatementKind::Use(parts) => self.use_metadata(&parts[0], &parts[1], span),
            StatementKind::Replace(parts) => self.replace(&parts[0], &parts[1], span),
            StatementKind::Act(act) => self.act(act, span),
            StatementKind::Send(call) if self.modelling.is_some() => self.send_in_model(call, span),
            StatementKind::Send(call) => self.send(call, span),
            StatementKind::Close(stream) => self.end_stream(Op::Close, stream, span),
            StatementKind::Cancel(stream) => self.end_stream(Op::Cancel, stream, span),
        }
    }

    /// `x[i][j] = value`
    fn replace(&mut self, mut place: Ast<'a>, value: Ast<'a>, span: Span) {
        let read = self.expr(place, None);
        let (mut read, mut new) = (read.expr, self.value(value, &read.ty).expr);
        while let (ExprKind::Index(inner, _), Expr::Index(base, index)) = (&place.kind, &read) {
            new = Expr::Replace(Box::new([(**base).clone(), (**index).clone(), new]));
            (place, read) = (inner, (**base).clone());
        }
        let Some(text) = place.as_name() else {
            return drop(self.error(place.span, "only the elements of a variable can be assigned"));
        };
        let (slot, _) = self.assignable(Name { text, span: place.span });
        self.graph.emit(Op::Set(slot, new), span);
    }

    /// A duration of at least `least` nanoseconds.
    pub(super) fn duration(&mut self, ast: Ast<'a>, least: i128) -> Expr {
        let duration = self.value(ast, &Type::Duration);
        if !self.dead && matches!(duration.expr.literal(), Some(Value::Duration(n)) if *n < least) {
            let what = if least == 0 { "cannot be negative" } else { "has to be above zero" };
            self.error(duration.origin, format!("this duration {what}"));
        }
        duration.expr
    }

    /// A list, and the type of its elements.
    pub(super) fn elements(&mut self, ast: Ast<'a>) -> (Typed, Type) {
        let mut list = self.expr(ast, None);
        if list.ty == Type::Json {
            list = self.coerce(list, &Type::list(Type::Json), ast.span);
        }
        match list.ty.clone() {
            Type::List(element) => (list, (*element).clone()),
            Type::Unknown => (list, Type::Unknown),
            other => {
                let message = format!("expected a list, found {}", self.describe(&other));
                (self.error(ast.span, message), Type::Unknown)
            }
        }
    }

    /// Lowers a condition and the body that it guards. Gives the condition's value, if it is constant.
    fn guarded(
        &mut self,
        condition: &'a Step<'a>,
        body: &'a Body<'a>,
        skip: Label,
    ) -> Option<bool> {
        let (mark, dead) = (self.variables.enter(), self.dead);
        self.note_view(condition.span);
        let constant = self.condition(condition, Some(skip));
        self.dead |= constant == Some(false);
        self.body(body);
        self.dead = dead;
        self.variables.leave(mark);
        constant
    }

    fn conditional(&mut self, arms: &'a [(Step<'a>, Body<'a>)], otherwise: Option<&'a Body<'a>>) {
        let (done, dead) = (self.graph.label(), self.dead);
        for (condition, body) in arms {
            let skip = self.graph.label();
            self.dead |= self.guarded(condition, body, skip) == Some(true);
            self.graph.jump(done, body.end);
            self.graph.place(skip);
        }
        if let Some(body) = otherwise {
            self.body(body);
        }
        self.dead = dead;
        self.graph.place(done);
    }

    fn counted(
        &mut self,
        values: Typed,
        variable: Option<(Name<'a>, Type)>,
        body: &'a Body<'a>,
        span: Span,
    ) {
        let (over, counter) = (self.graph.slot(), self.graph.slot());
        self.graph.emit(Op::Set(over, values.expr), span);
        self.graph.emit(Op::Set(counter, Value::Int(0).into()), span);
        let mark = self.variables.enter();
        let element = variable.map(|(name, ty)| {
            let slot = self.graph.slot();
            self.bind(
                name,
                Typed {
                    unchecked: values.unchecked,
                    home: values.home,
                    ..Typed::new(Expr::Slot(slot), ty, name.span)
                },
            );
            slot
        });
        let (head, done) = (self.graph.here(), self.graph.label());
        self.graph.note_read(counter, span);
        self.graph.emit(Op::Iterate { over, counter, element }, span).otherwise = Some(done);
        self.body(body);
        self.graph.emit(Op::Again, body.end).next = head;
        self.graph.place(done);
        self.variables.leave(mark);
    }

    fn goto(&mut self, name: Name, span: Span) {
        self.graph.irregular = true;
        match self.frame.labels.get(name.text) {
            Some(&label) => self.graph.jump(label, span),
            None => {
                let error =
                    self.diagnostic(name.span, format!("there is no label `{}` here", name.text));
                let note = "a `goto` stays within its test's body, its macro, its branch, its sink or its cleanup block";
                self.report(error.suggest(name.text, self.frame.labels.keys()).note(note));
            }
        }
    }

    fn defer(&mut self, body: &'a Body<'a>, span: Span) {
        let (outer, after) = (self.graph.region, self.graph.label());
        let (node, reads, slots) =
            (self.graph.plan.nodes.len(), self.graph.read_count(), self.graph.plan.slots);
        let keyword = Span { end: span.start + "defer".len() as u32, ..span };
        self.graph.emit(Op::Defer { body: FOLLOWING, captures: Vec::new() }, keyword).next = after;
        self.graph.region = Region { stop: outer.deferred, cleanup: true, ..outer };
        self.enclosed(body);
        self.graph.jump(outer.deferred, body.end);
        self.graph.region = outer;
        self.graph.place(after);
        let captures = self.graph.reads_since(reads, slots);
        self.graph.plan.nodes[node].op = Op::Defer { body: FOLLOWING, captures };
    }
}
