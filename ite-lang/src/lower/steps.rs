//! Steps: calls of blocks, and checks of values.

use ite_core::diagnostic::quoted_list;
use ite_core::expr::{Binary, Expr, Relation, Slot};
use ite_core::interface::{BlockId, MessageId, ProtocolId};
use ite_core::pattern::Pattern;
use ite_core::plan::{self, Op, Payload, Repeat, Test};
use ite_core::{Value, wire};

use super::graph::Label;
use super::names::best_matches;
use super::patterns::Subject;
use super::{Ast, Lower, Typed};
use crate::syntax::ast::{self, Entry, ExprKind, Keep, Name, Step, dotted};
use crate::types::Type;

/// How a step is used.
#[derive(Clone, Copy)]
pub struct Usage {
    /// It has to be a check.
    pub check: bool,
    /// Where its false branch leads, if the test handles that.
    pub handled: Option<Label>,
}

impl<'a> Lower<'a> {
    /// A step that stands as a statement.
    pub(super) fn step(&mut self, step: &'a Step<'a>) {
        self.any_step(step, Usage { check: false, handled: None });
    }

    /// A step that has to be a check, whose true branch falls through. Gives its constant value.
    pub(super) fn condition(&mut self, step: &'a Step<'a>, handled: Option<Label>) -> Option<bool> {
        if let Some(Keep::Assign(name)) = step.keep {
            self.report(
                self.diagnostic(name.span, "a condition cannot assign").label("compare with `==`"),
            );
            return None;
        }
        self.any_step(step, Usage { check: true, handled })
    }

    fn any_step(&mut self, step: &'a Step<'a>, usage: Usage) -> Option<bool> {
        match (&step.expect, &step.subject.kind) {
            (Some(expect), _) => self.expect(step, expect, usage),
            (None, ExprKind::Call(callee, arguments))
                if matches!(callee.kind, ExprKind::Field(..)) =>
            {
                self.call(step, callee, arguments, usage);
            }
            _ if let Some(call) = self.macro_call(&step.subject) => {
                self.macro_step(step, call, usage)
            }
            _ => return self.value_step(step, usage),
        }
        None
    }

    pub(super) fn on_false(&self, usage: Usage) -> Option<Label> {
        Some(usage.handled.unwrap_or(self.graph.region.fail))
    }

    /// Refuses the modifiers that a kind of step does not take.
    pub(super) fn refuse(&mut self, what: &str, modifiers: &[(&str, &Option<Box<ast::Expr>>)]) {
        for (word, value) in modifiers {
            if let Some(value) = value {
                self.error(value.span, format!("{what} takes no `{word}`"));
            }
        }
    }

    /// Refuses the modifiers that only the call of a block takes.
    pub(super) fn refuse_call_modifiers(&mut self, what: &str, step: &Step) {
        self.refuse(
            what,
            &[
                ("with", &step.metadata),
                ("as", &step.command),
                ("via", &step.via),
                ("timeout", &step.timeout),
            ],
        );
    }

    /// The slot that the step keeps its result in. The result has to be of the variable's own type.
    pub(super) fn keep(&mut self, step: &'a Step<'a>, ty: Type) -> Option<Slot> {
        let (name, slot, declared) = match step.keep.as_ref()? {
            Keep::Assign(name) => {
                let (slot, declared) = self.assignable(*name);
                (name, slot, declared)
            }
            Keep::Let(name, declared) => {
                let slot = self.graph.slot();
                let declared =
                    declared.as_ref().map_or(ty.clone(), |declared| self.type_named(declared));
                let declared = if matches!((&ty, &declared), (Type::Object(..), Type::Tool(_)))
                    && ty.fit(&declared, self.interface).is_ok()
                {
                    ty.clone()
                } else {
                    declared
                };
                self.bind_slot(*name, slot, declared.clone());
                (name, slot, declared)
            }
        };
        if !matches!(ty.fit(&declared, self.interface), Ok(None)) {
            let (declared, ty) = (self.describe(&declared), self.describe(&ty));
            self.error(
                name.span,
                format!("`{}` is {declared}, and this step gives {ty}", name.text),
            );
        }
        Some(slot)
    }

    /// Stores a value in the step's variable.
    pub(super) fn store(
        &mut self,
        step: &'a Step<'a>,
        value: impl FnOnce(&mut Self, Option<&Type>) -> Typed,
    ) -> Typed {
        let span = step.subject.span;
        let (slot, declared) = match &step.keep {
            Some(Keep::Assign(name)) => {
                let (slot, ty) = self.assignable(*name);
                (slot, Some(ty))
            }
            Some(Keep::Let(_, Some(ty))) => (self.graph.slot(), Some(self.type_named(ty))),
            _ => (self.graph.slot(), None),
        };
        let mut value = value(self, declared.as_ref());
        if let Some(declared) = declared {
            // `let all = []` learns the type of its elements from an assignment.
            let open = declared == Type::list(Type::Unknown) && matches!(value.ty, Type::List(_));
            value = if open { value } else { self.coerce(value, &declared, span) };
        }
        let expr = std::mem::replace(&mut value.expr, Expr::Slot(slot));
        self.graph.emit(Op::Set(slot, expr), step.span);
        match &step.keep {
            Some(Keep::Let(name, _)) => self.bind(*name, value.clone()),
            Some(Keep::Assign(name)) => {
                let variable = self.variables.get_mut(name.text);
                if let Some(variable) = variable.filter(|v| v.ty == Type::list(Type::Unknown)) {
                    variable.ty = value.ty.clone();
                }
            }
            None => {}
        }
        value
    }

    fn value_step(&mut self, step: &'a Step<'a>, usage: Usage) -> Option<bool> {
        self.refuse_call_modifiers("a value", step);
        self.refuse("a value", &[("within", &step.within), ("during", &step.during)]);
        let subject = &step.subject;
        let is_check = usage.check || step.pattern.is_some();
        if step.keep.is_some() {
            let value = self.store(step, |this, hint| this.expr(subject, hint));
            if is_check {
                self.check_value(step, Subject::value(value.ty.clone()), value, usage);
            } else if step.negated {
                self.error(step.span, "`not` negates a check: write `!` for a value");
            }
            return None;
        }
        if !is_check {
            if self.expr(subject, None).ty != Type::Unknown {
                self.report(
                    self.diagnostic(step.span, "this value is not used")
                        .label("write `assert` to check it"),
                );
            }
            return None;
        }
        if step.pattern.is_some() {
            let (value, observed) = self.observed(subject);
            self.check_value(step, observed, value, usage);
            return None;
        }
        self.check_boolean(subject, step.negated, usage)
    }

    /// Checks a value against the step's pattern, or else that it is true.
    pub(super) fn check_value(
        &mut self,
        step: &'a Step<'a>,
        subject: Subject<'a>,
        value: Typed,
        usage: Usage,
    ) {
        let (subject, pattern) = match &step.pattern {
            Some(pattern) => (value.expr, self.pattern(pattern, &subject)),
            None => (self.coerce(value, &Type::Bool, step.subject.span).expr, is_true()),
        };
        let test = Test { subject, pattern, negated: step.negated };
        let on_false = self.on_false(usage);
        self.graph.emit(Op::Test(Box::new(test)), step.span).otherwise = on_false;
    }

    /// Takes a condition apart, so that a failure can show the values that were compared.
    fn check_boolean(&mut self, ast: Ast<'a>, negated: bool, usage: Usage) -> Option<bool> {
        let (subject, pattern) = match &ast.kind {
            ExprKind::Binary(Binary::And, left, right) if !negated => {
                let left = self.check_boolean(left, false, usage);
                return match (left, self.check_boolean(right, false, usage)) {
                    (Some(false), _) | (_, Some(false)) => Some(false),
                    (left, right) => left.and(right),
                };
            }
            ExprKind::Binary(Binary::Compare(relation), left, right) => {
                let (left, right) = self.comparands(*relation, left, right);
                (left, Pattern::Compare(*relation, right))
            }
            _ => (self.value(ast, &Type::Bool).expr, is_true()),
        };
        let constant = match (subject.literal(), &pattern) {
            (Some(left), Pattern::Compare(relation, Expr::Literal(right))) => {
                Some(relation.holds(left, right) != negated)
            }
            _ => None,
        };
        match (constant, usage.handled) {
            (Some(true), Some(label)) => self.graph.rule_out(label),
            (Some(false), Some(label)) => {
                self.graph.rule_out(super::graph::FOLLOWING);
                self.graph.jump(label, ast.span);
            }
            _ => {
                let (test, on_false) = (Test { subject, pattern, negated }, self.on_false(usage));
                self.graph.emit(Op::Test(Box::new(test)), ast.span).otherwise = on_false;
            }
        }
        constant
    }

    pub(super) fn repeat(&mut self, step: &'a Step<'a>) -> Option<Repeat> {
        let period = self.duration(step.within.as_ref().or(step.during.as_ref())?, 1);
        let every = step.every.as_ref().map(|every| self.duration(every, 1));
        Some(Repeat { stay: step.during.is_some(), period, every })
    }

    fn call(
        &mut self,
        step: &'a Step<'a>,
        callee: Ast<'a>,
        arguments: &'a [Entry<'a>],
        usage: Usage,
    ) {
        let Some((target, id, name)) = self.block(callee) else {
            self.keep(step, Type::Unknown);
            let on_false = self.on_false(usage);
            self.graph.emit(Op::Jump, step.span).otherwise = on_false;
            return;
        };
        let interface = self.interface;
        let (block, method) = (&interface[id], &interface[interface[id].method]);
        self.note_use(name.span, || ite_core::usage::Used::Block(id));
        if block.needs_comparison() && !self.project.linked {
            let error = self.diagnostic(
                name.span,
                format!("`{}` needs a comparison written in Rust", block.name),
            );
            let how = "run `ite gen`, write it in the crate's src/comparisons.rs, and name the crate as `adapter` in ite.toml";
            self.report(
                error.note(format!("declared in {}", interface.locate(block.origin))).note(how),
            );
        }
        let reference = block.function().map(|function| function.reference);
        let sends = !(method.client_streams && arguments.is_empty());
        let (request, reference) = match sends {
            true => {
                let (request, reference) =
                    self.arguments(name, block.origin, method.request, reference, arguments);
                (Some(request), reference)
            }
            false => (None, None),
        };
        let home = matches!(target.ty, Type::Object(..))
            .then(|| self.home(&target, callee.span))
            .flatten();
        let source =
            if let Some(Value::Tool(tool)) = target.expr.literal() { Some(*tool) } else { home };
        let mut call = plan::Step {
            target: target.expr,
            home,
            block: id,
            request,
            reference,
            metadata: self.step_metadata(step),
            timeout: step.timeout.as_ref().map(|timeout| Box::new(self.duration(timeout, 1))),
            pattern: None,
            negated: step.negated,
            repeat: None,
            keep: None,
        };
        if method.streams() {
            return self.open(step, call, usage);
        }
        let is_check = block.is_check() || step.pattern.is_some();
        if !is_check && (usage.check || step.negated) {
            let error = self.diagnostic(
                step.span,
                format!("`{}` is an action, so it is neither true nor false", block.name),
            );
            self.report(error.label("add `=> PATTERN` to make it a check"));
        }
        let kept;
        (call.pattern, kept) = self.answer_pattern(step, method);
        call.repeat = self.repeat(step).map(Box::new);
        call.keep = self.keep(step, kept);
        if let Some(Keep::Let(name, _)) = &step.keep {
            self.variables.get_mut(name.text).into_iter().for_each(|kept| kept.home = source);
        }
        let on_false = self.on_false(usage).filter(|_| is_check);
        self.graph.emit(Op::Call(Box::new(call)), step.span).otherwise = on_false;
    }

    pub(super) fn payload(&mut self, id: MessageId, message: Typed) -> Payload {
        let Some(value) = message.expr.literal() else { return Payload::Computed(message.expr) };
        Payload::Encoded(wire::encode(self.interface, id, value).unwrap_or_else(|cause| {
            self.error(message.origin, cause);
            Default::default()
        }))
    }

    /// Resolves `TOOL.BLOCK` or `TOOL.PROTOCOL.BLOCK`.
    fn block(&mut self, callee: Ast<'a>) -> Option<(Typed, BlockId, Name<'a>)> {
        let ExprKind::Field(base, name) = &callee.kind else { return None };
        let (mut tool, protocol) = self.tool_and_protocol(base);
        if let Type::Outcome(reply) = tool.ty.clone() {
            tool = self.coerce(tool, &reply, base.span);
        }
        let (interface, written) =
            (self.interface, &self.source(base.span).text[base.span.range()]);
        let mut protocols =
            match &tool.ty {
                Type::Tool(protocols) => protocols.to_vec(),
                Type::Object(_, Some(protocol)) => vec![*protocol],
                Type::Object(_, None) => {
                    let error = self.diagnostic(
                        base.span,
                        format!("`{written}` may be any object, so it has no blocks"),
                    );
                    self.report(error.label(format!(
                        "name its interface: `narrow({written}, Module::Interface)`"
                    )));
                    return None;
                }
                Type::Unknown => return None,
                other => {
                    self.error(
                        base.span,
                        format!("`{written}` is {}, not a tool", self.describe(other)),
                    );
                    return None;
                }
            };
        if let (Some(first), Some(last)) = (protocol.first(), protocol.last()) {
            let (path, all) = (dotted(&protocol), protocols);
            protocols = best_matches(all.iter().copied(), &path, |id| &interface[id].name);
            if protocols.is_empty() {
                let error = self.diagnostic(
                    first.span.to(last.span),
                    format!("the tool has no protocol `{path}`"),
                );
                self.report(error.suggest(&path, all.iter().map(|id| &interface[*id].service)));
                return None;
            }
        }
        let offered =
            || protocols.iter().filter_map(|id| self.names.blocks.get(&(*id, name.text)).copied());
        let is_own = |id: &BlockId| !interface[interface[*id].protocol].is_housekeeping();
        let hides = offered().any(|id| is_own(&id));
        let mut found = offered().filter(|id| !hides || is_own(id));
        match (found.next(), found.next()) {
            (Some(block), None) => return Some((tool, block, *name)),
            (Some(a), Some(b)) => {
                let [a, b] = [a, b].map(|id| &interface[interface[id].protocol].name);
                let error = self.diagnostic(
                    name.span,
                    format!("`{}` is a block of both `{a}` and `{b}`", name.text),
                );
                self.report(error.label(format!("name one, as in `{written}.{a}.{}`", name.text)));
            }
            (None, _) => self.missing_block(written, *name, &protocols),
        }
        None
    }

    /// Splits what stands before a block's name into a tool and the name of a protocol.
    fn tool_and_protocol(&mut self, base: Ast<'a>) -> (Typed, Vec<Name<'a>>) {
        let Some(path) = base.as_path() else { return (self.expr(base, None), Vec::new()) };
        let Name { text, span } = path[0];
        if !self.is_value(text) {
            let error = self.diagnostic(span, format!("there is no tool `{text}`"));
            return (
                self.report(
                    error
                        .suggest(text, self.names.tools.keys())
                        .note("tools are listed in ite.toml"),
                ),
                Vec::new(),
            );
        }
        match self.name(text, span, None) {
            tool @ Typed { ty: Type::Tool(_), .. } => (tool, path[1..].to_vec()),
            _ => (self.expr(base, None), Vec::new()),
        }
    }

    pub(super) fn missing_block(&mut self, tool: &str, name: Name, protocols: &[ProtocolId]) {
        let interface = self.interface;
        let blocks =
            || protocols.iter().flat_map(|id| &interface[*id].blocks).map(|id| &interface[*id]);
        let error = self.diagnostic(name.span, format!("`{tool}` has no block `{}`", name.text));
        let checks: Vec<_> =
            blocks().filter(|block| interface[block.method].name == name.text).collect();
        let skipped = protocols
            .iter()
            .flat_map(|id| &interface[*id].skipped)
            .find(|skipped| skipped.name == name.text);
        let error = if let Some(skipped) = skipped {
            error.label(skipped.reason.clone())
        } else if !checks.is_empty() {
            let checks = quoted_list(checks.iter().map(|block| &block.name));
            error.label(format!("use {checks}, or give the method `@ite action`, in the IDL or under `[annotations]` in ite.toml"))
        } else if let Some(other) = interface.blocks.iter().find(|block| block.name == name.text) {
            error.label(format!(
                "this is a block of `{}`, which the tool does not speak",
                interface[other.protocol].name
            ))
        } else {
            error.suggest(name.text, blocks().map(|block| &block.name))
        };
        self.report(error);
    }
}

pub fn is_true() -> Pattern {
    Pattern::Compare(Relation::Equal, Value::Bool(true).into())
}
