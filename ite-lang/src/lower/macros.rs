//! Unfolding macros.

use std::rc::Rc;

use ite_core::Span;
use ite_core::diagnostic::quoted_list;
use ite_core::expr::{Binary, Expr, Input, Relation, Slot};
use ite_core::pattern::Pattern;
use ite_core::plan::{MacroCall, Op, Repeat, Test};
use rustc_hash::FxHashMap;

use super::graph::Label;
use super::patterns::Subject;
use super::steps::Usage;
use super::{Ast, Lower, Typed};
use crate::syntax::ast::{Arm, Entry, ExprKind, Keep, Macro, Name, Parameter, StatementKind, Step};
use crate::types::Type;

/// What a caller needs to know of a macro.
pub struct Signature<'a> {
    pub definition: &'a Macro<'a>,
    exits: Vec<&'a str>,
    /// Some `return` has a value.
    returns: bool,
    /// The variables that the body assigns to.
    assigns: Vec<&'a str>,
}

impl<'a> Signature<'a> {
    pub fn of(definition: &'a Macro<'a>) -> Self {
        let mut signature =
            Signature { definition, exits: Vec::new(), returns: false, assigns: Vec::new() };
        definition.body.walk(&mut |statement| match &statement.kind {
            StatementKind::Exit(name) if !signature.exits.contains(&name.text) => {
                signature.exits.push(name.text)
            }
            StatementKind::Return(Some(_)) => signature.returns = true,
            StatementKind::Step(step) if let Some(Keep::Assign(name)) = step.keep => {
                signature.assigns.push(name.text)
            }
            _ => {}
        });
        signature
    }

    fn is_check(&self) -> bool {
        !self.exits.is_empty() && self.exits.iter().all(|exit| matches!(*exit, "true" | "false"))
    }
}

pub struct Call<'a> {
    signature: Rc<Signature<'a>>,
    arguments: &'a [Entry<'a>],
    span: Span,
}

/// The labels in sight, and the macro that `exit` and `return` leave.
#[derive(Default)]
pub struct Frame<'a> {
    pub labels: FxHashMap<&'a str, Label>,
    pub unfolding: Option<Unfolding<'a>>,
}

pub struct Unfolding<'a> {
    exits: Vec<(&'a str, Label)>,
    /// Where the end of the body leads, and a bare `return`.
    end: Label,
    /// Where a `return` with a value leads, with that value's slot and the first such value.
    result: Option<(Label, Slot, Option<Typed>)>,
}

impl<'a> Lower<'a> {
    pub(super) fn macro_call(&self, ast: Ast<'a>) -> Option<Call<'a>> {
        let ExprKind::Call(callee, arguments) = &ast.kind else { return None };
        let signature = self.names.macros.get(callee.as_name()?)?.clone();
        Some(Call { signature, arguments, span: ast.span })
    }

    pub(super) fn macro_step(&mut self, step: &'a Step<'a>, call: Call<'a>, usage: Usage) {
        self.refuse_call_modifiers("a macro", step);
        let (signature, name) = (&call.signature, call.signature.definition.name.text);
        let wants_value = step.keep.is_some() || step.pattern.is_some();
        let is_check =
            usage.check || step.negated || step.pattern.is_some() || signature.is_check();
        let error = if !signature.exits.is_empty() && !signature.is_check() {
            Some(format!(
                "`{name}` leaves by {}: call it in a `match`",
                quoted_list(&signature.exits)
            ))
        } else if signature.is_check() && signature.returns {
            Some(format!("`{name}` has both `exit` and `return` with a value"))
        } else if wants_value && !signature.returns {
            Some(format!("`{name}` returns no value"))
        } else if is_check && !signature.is_check() && !signature.returns {
            Some(format!(
                "`{name}` is neither true nor false: end it with `exit true` or `exit false`"
            ))
        } else {
            None
        };
        if let Some(error) = error {
            self.error(call.span, error);
            self.keep(step, Type::Unknown);
            return;
        }
        let arguments = self.macro_arguments(&call);
        let repeat = self.repeat(step);
        if !is_check && repeat.is_none() {
            let result = self.unfold_for_value(&call, arguments, wants_value);
            if wants_value {
                self.store(step, |_, _| result);
            }
            return;
        }
        let (index, no) = (self.graph.plan.macro_calls.len() as u32, self.graph.label());
        let attempt = |this: &mut Self, no| this.attempt(step, &call, arguments, is_check, no);
        match repeat {
            Some(repeat) => self.retried(repeat, step.span, no, attempt),
            None => attempt(self, no),
        }
        let done = self.graph.label();
        self.graph.jump(done, step.span);
        self.graph.place(no);
        match usage.handled {
            Some(label) => self.graph.jump(label, step.span),
            None => self.graph.emit_sink(
                Op::ImpliedFail(Some(index)),
                step.span,
                self.graph.region.after_fail,
            ),
        }
        self.graph.place(done);
    }

    /// One run of a macro as a check: true falls through, and false leads to `no`.
    fn attempt(
        &mut self,
        step: &'a Step<'a>,
        call: &Call<'a>,
        arguments: Vec<Typed>,
        is_check: bool,
        no: Label,
    ) {
        let signature = &call.signature;
        if !signature.is_check() {
            let result = self.unfold_for_value(call, arguments, is_check || step.keep.is_some());
            let value = if step.keep.is_some() { self.store(step, |_, _| result) } else { result };
            if is_check {
                self.check_value(
                    step,
                    Subject::value(value.ty.clone()),
                    value,
                    Usage { check: true, handled: Some(no) },
                );
            }
            return;
        }
        let (yes, end) = (self.graph.label(), self.graph.label());
        let (on_true, on_false) = if step.negated { (no, yes) } else { (yes, no) };
        self.unfold(
            call,
            arguments,
            Unfolding { exits: vec![("true", on_true), ("false", on_false)], end, result: None },
        );
        self.graph.place(end);
        match signature.exits[..] {
            ["true"] => self.graph.jump(on_false, call.span),
            ["false"] => self.graph.jump(on_true, call.span),
            _ => self.end_is_an_error(call, "an `exit`"),
        }
        self.graph.place(yes);
    }

    /// Repeats an attempt for `within` or `during`.
    fn retried(
        &mut self,
        repeat: Repeat,
        span: Span,
        no: Label,
        attempt: impl FnOnce(&mut Self, Label),
    ) {
        let (start, region) = (self.graph.slot(), self.graph.region);
        self.graph.emit(Op::Set(start, Expr::Input(Input::Clock)), span);
        let top = self.graph.here();
        let [done, not_yet, error] = [(); 3].map(|()| self.graph.label());
        let retry = |this: &mut Self, over: Label| {
            let node = this.graph.emit(Op::Retry(start, Box::new(repeat.clone())), span);
            (node.next, node.otherwise) = (top, Some(over));
        };
        if repeat.stay {
            attempt(self, no);
            retry(self, done);
        } else {
            self.graph.region.sinks.failure = error;
            attempt(self, not_yet);
            self.graph.region = region;
            let taken = Expr::Binary(
                Binary::Subtract,
                Box::new(Expr::Input(Input::Clock)),
                Box::new(Expr::Slot(start)),
            );
            let pattern = Pattern::Compare(Relation::AtMost, repeat.period.clone());
            let in_time = self
                .graph
                .emit(Op::Test(Box::new(Test { subject: taken, pattern, negated: false })), span);
            (in_time.next, in_time.otherwise) = (done, Some(no));
            self.graph.place(not_yet);
            retry(self, no);
            self.graph.place(error);
            retry(self, region.sinks.failure);
        }
        self.graph.place(done);
        self.graph.note_cycle(top);
    }

    fn end_is_an_error(&mut self, call: &Call<'a>, missing: &str) {
        let definition = call.signature.definition;
        let message = format!("`{}` can come to its end without {missing}", definition.name.text);
        self.graph.trap(self.diagnostic(definition.body.end, message), call.span);
    }

    fn unfold_for_value(&mut self, call: &Call<'a>, arguments: Vec<Typed>, needed: bool) -> Typed {
        let (end, done, slot) = (self.graph.label(), self.graph.label(), self.graph.slot());
        let unfolding = self.unfold(
            call,
            arguments,
            Unfolding { exits: Vec::new(), end, result: Some((done, slot, None)) },
        );
        self.graph.place(end);
        if needed {
            self.end_is_an_error(call, "returning a value");
        }
        self.graph.place(done);
        let first = unfolding
            .and_then(|unfolding| unfolding.result?.2)
            .unwrap_or(Typed::unknown(call.span));
        Typed { home: first.home, ..Typed::new(Expr::Slot(slot), first.ty, call.span) }
    }

    fn unfold(
        &mut self,
        call: &Call<'a>,
        arguments: Vec<Typed>,
        unfolding: Unfolding<'a>,
    ) -> Option<Unfolding<'a>> {
        let definition = call.signature.definition;
        let name = definition.name.text;
        if self.graph.open_calls().any(|open| open.name == name) {
            self.error(call.span, format!("`{name}` calls itself, so it cannot be unfolded"));
            return None;
        }
        self.unfolded.insert(name);
        let parent = self.graph.macro_call;
        self.graph.macro_call = Some(self.graph.plan.macro_calls.len() as u32);
        self.graph.plan.macro_calls.push(MacroCall {
            name: name.to_owned(),
            span: call.span,
            parent,
        });
        let mark = self.variables.enter_apart();
        for (parameter, mut value) in definition.parameters.iter().zip(arguments) {
            if call.signature.assigns.contains(&parameter.name.text) {
                value = self.in_slot(value);
            }
            self.bind(parameter.name, value);
        }
        let end = unfolding.end;
        let outer = self.frame.unfolding.replace(unfolding);
        self.with_labels(&definition.body, |this| this.statements(&definition.body));
        self.graph.jump(end, definition.body.end);
        self.variables.leave(mark);
        self.graph.macro_call = parent;
        std::mem::replace(&mut self.frame.unfolding, outer)
    }

    /// Checks a macro that nothing calls, with parameters whose values are unknown.
    pub(super) fn unfold_alone(&mut self, definition: &'a Macro<'a>) {
        let signature = Rc::new(Signature::of(definition));
        let arguments = definition.parameters.iter().map(|parameter| {
            let ty = self.type_named(&parameter.ty);
            if let Some(default) = &parameter.default {
                self.value(default, &ty);
            }
            let slot = self.graph.slot();
            self.graph.emit(Op::Set(slot, Expr::Input(Input::Clock)), parameter.name.span);
            Typed::new(Expr::Slot(slot), ty, parameter.name.span)
        });
        let arguments = arguments.collect();
        let end = self.graph.region.stop;
        let exits = signature.exits.iter().map(|exit| (*exit, end)).collect();
        let unfolding = Unfolding { exits, end, result: Some((end, self.graph.slot(), None)) };
        self.unfold(
            &Call { signature, arguments: &[], span: definition.name.span },
            arguments,
            unfolding,
        );
    }

    fn in_slot(&mut self, mut value: Typed) -> Typed {
        let slot = self.graph.slot();
        let expr = std::mem::replace(&mut value.expr, Expr::Slot(slot));
        self.graph.emit(Op::Set(slot, expr), value.origin);
        value
    }

    /// One value for each parameter. A literal stays one, and anything else is computed once.
    fn macro_arguments(&mut self, call: &Call<'a>) -> Vec<Typed> {
        let Macro { name, parameters, .. } = call.signature.definition;
        let values = self.bound_arguments(*name, parameters, call.arguments, call.span, false);
        values
            .into_iter()
            .map(|value| if value.expr.literal().is_some() { value } else { self.in_slot(value) })
            .collect()
    }

    /// One value for each parameter. With `by_position`, arguments need no names.
    pub(super) fn bound_arguments(
        &mut self,
        name: Name,
        parameters: &'a [Parameter<'a>],
        arguments: &'a [Entry<'a>],
        span: Span,
        by_position: bool,
    ) -> Vec<Typed> {
        let mut given: Vec<Option<Ast>> = vec![None; parameters.len()];
        for (at, argument) in arguments.iter().enumerate() {
            let placed = parameters.get(at).filter(|_| by_position && argument.key.is_none());
            let placed =
                placed.map(|parameter| Name { span: argument.value.span, ..parameter.name });
            let Some(key) = placed.or_else(|| self.entry_name(argument)) else { continue };
            match parameters.iter().position(|parameter| parameter.name.text == key.text) {
                Some(at) if given[at].replace(&argument.value).is_none() => {}
                Some(_) => drop(self.error(key.span, format!("`{}` is given twice", key.text))),
                None => {
                    let error = self.diagnostic(
                        key.span,
                        format!("`{}` has no parameter `{}`", name.text, key.text),
                    );
                    let error = error.suggest(key.text, parameters.iter().map(|p| p.name.text));
                    self.report(error.note(format!("declared in {}", self.locate(name.span))));
                }
            }
        }
        let complete = given.iter().flatten().count() == arguments.len();
        let mut values = Vec::new();
        for (at, (parameter, argument)) in parameters.iter().zip(given).enumerate() {
            if parameters[..at].iter().any(|earlier| earlier.name.text == parameter.name.text) {
                self.error(
                    parameter.name.span,
                    format!("`{}` is declared twice", parameter.name.text),
                );
            }
            let value = match (argument, &parameter.default) {
                (Some(argument), _) => self.macro_argument(parameter, argument),
                (None, Some(default)) => {
                    let mark = self.variables.enter_apart();
                    let value = self.macro_argument(parameter, default);
                    self.variables.leave(mark);
                    value
                }
                (None, None) if !complete => Typed::unknown(span),
                (None, None) => {
                    self.error(span, format!("`{}` needs `{}`", name.text, parameter.name.text))
                }
            };
            values.push(value);
        }
        values
    }

    fn macro_argument(&mut self, parameter: &Parameter, argument: Ast<'a>) -> Typed {
        match parameter.ty.path.as_str() {
            kind @ ("tool" | "stream") => match self.expr(argument, None) {
                value @ Typed { ty: Type::Unknown, .. } => value,
                value @ Typed { ty: Type::Tool(_), .. } if kind == "tool" => value,
                value @ Typed { ty: Type::Stream(_), .. } if kind == "stream" => value,
                value => self.error(
                    argument.span,
                    format!("expected a {kind}, found {}", self.describe(&value.ty)),
                ),
            },
            _ => {
                let ty = self.type_named(&parameter.ty);
                self.value(argument, &ty)
            }
        }
    }

    pub(super) fn matching(&mut self, ast: Ast<'a>, arms: &'a [Arm<'a>]) {
        let Some(call) = self.macro_call(ast) else {
            self.error(ast.span, "`match` takes the call of a macro that leaves by `exit`");
            return;
        };
        let (name, exits) = (call.signature.definition.name.text, &call.signature.exits);
        let labels: Vec<Label> = arms.iter().map(|_| self.graph.label()).collect();
        let mut targets: Vec<(&str, Label)> = Vec::new();
        for (exit, label) in
            arms.iter().zip(&labels).flat_map(|(arm, label)| arm.exits.iter().map(|e| (e, *label)))
        {
            if targets.iter().any(|(other, _)| *other == exit.text) {
                self.error(exit.span, format!("`{}` has an arm already", exit.text));
            } else if !exits.contains(&exit.text) && !matches!(exit.text, "_" | "default") {
                let error =
                    self.diagnostic(exit.span, format!("`{name}` has no exit `{}`", exit.text));
                self.report(error.suggest(exit.text, exits));
            }
            targets.push((exit.text, label));
        }
        let target = |exit: &str| {
            [exit, "_"]
                .iter()
                .find_map(|name| targets.iter().find(|(other, _)| other == name))
                .map(|(_, label)| *label)
        };
        let (end, done) = (self.graph.label(), self.graph.label());
        let missing: Vec<_> = exits.iter().filter(|exit| target(exit).is_none()).collect();
        if !missing.is_empty() {
            self.error(ast.span, format!("the `match` has no arm for {}", quoted_list(missing)));
        }
        let exits = exits.iter().map(|exit| (*exit, target(exit).unwrap_or(done))).collect();
        let arguments = self.macro_arguments(&call);
        let result = Some((end, self.graph.slot(), None));
        self.unfold(&call, arguments, Unfolding { exits, end, result });
        self.graph.place(end);
        match target("default") {
            Some(label) => self.graph.jump(label, ast.span),
            None => self.end_is_an_error(&call, "an `exit`, and the `match` has no arm `default`"),
        }
        for (arm, label) in arms.iter().zip(labels) {
            self.graph.place(label);
            self.body(&arm.body);
            self.graph.jump(done, arm.body.end);
        }
        self.graph.place(done);
    }

    pub(super) fn exit(&mut self, name: Name, span: Span) {
        let exits = self.frame.unfolding.iter().flat_map(|unfolding| &unfolding.exits);
        match exits.into_iter().find(|(exit, _)| *exit == name.text) {
            Some(&(_, label)) => self.graph.jump(label, span),
            None => drop(
                self.error(span, "`exit` leaves a macro, and cannot stand in a test, `defer`, `branch` or `sequence`"),
            ),
        }
    }

    pub(super) fn leave_with(&mut self, value: Option<Ast<'a>>, span: Span) {
        let Some(Unfolding { end, result, .. }) = &self.frame.unfolding else {
            let error = self.diagnostic(
                span,
                "`return` leaves a macro, and cannot stand in a test, `defer`, `branch` or `sequence`",
            );
            self.report(error.label("`stop` ends a test"));
            return;
        };
        let (Some(ast), Some((done, slot, ty))) = (value, result.clone()) else {
            return self.graph.jump(*end, span);
        };
        let ty = ty.map(|first| first.ty);
        let value = match (self.macro_call(ast), &ty) {
            (Some(call), _) if call.signature.returns => {
                let arguments = self.macro_arguments(&call);
                self.unfold_for_value(&call, arguments, true)
            }
            _ => self.expr(ast, ty.as_ref()),
        };
        let value = self.coerce(value, ty.as_ref().unwrap_or(&Type::Unknown), ast.span);
        self.graph.emit(Op::Set(slot, value.expr.clone()), span).next = done;
        if let Some(Unfolding { result: Some((_, _, ty)), .. }) = &mut self.frame.unfolding {
            ty.get_or_insert(value);
        }
    }
}
