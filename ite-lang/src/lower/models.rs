//! The behaviour of a model, and what a purpose adds to it.

use ite_core::expr::{Binary, Expr, Relation, Unary};
use ite_core::model::{Act, Condition, Model, Models, Purpose, Transition};
use ite_core::pattern::Pattern;
use ite_core::plan::{NodeId, Op};
use ite_core::{Span, Value};
use rustc_hash::FxHashMap;

use super::graph::{FOLLOWING, Region};
use super::{Ast, Lower, Typed};
use crate::syntax::ast::{Body, Entry, ExprKind, Item, Keep, Name, StatementKind, Step};
use crate::syntax::models::{self as ast, Clause, ClauseKind, Declaration};
use crate::types::Type;

/// The model whose transitions are being lowered.
#[derive(Default)]
pub struct Modelling<'a> {
    model: Model,
    /// How many messages each channel holds.
    channels: FxHashMap<&'a str, Value>,
    /// The input of the present transition.
    input: Option<usize>,
}

impl<'a> Lower<'a> {
    pub(super) fn declarations(&mut self, items: impl Iterator<Item = &'a Item<'a>>) -> Models {
        let all: Vec<&Declaration> = items
            .filter_map(|item| if let Item::Model(own) = item { Some(own) } else { None })
            .collect();
        let mut models = Models::default();
        for (at, &own) in all.iter().enumerate() {
            if let Some(earlier) = all[..at].iter().find(|other| other.name.text == own.name.text) {
                let error =
                    self.diagnostic(own.name.span, format!("`{}` is defined twice", own.name.text));
                self.report(
                    error.note(format!("first defined at {}", self.locate(earlier.name.span))),
                );
            }
            let mut line = vec![own];
            while let Some(name) = line[0].base {
                match all.iter().find(|other| other.sort == "model" && other.name.text == name.text)
                {
                    Some(base) if line.len() <= all.len() => line.insert(0, base),
                    _ => {
                        let error = self.diagnostic(
                            name.span,
                            format!("there is no other model `{}`", name.text),
                        );
                        self.report(
                            error.suggest(name.text, all.iter().map(|other| other.name.text)),
                        );
                        break;
                    }
                }
            }
            let purpose = line.pop_if(|last| last.sort == "purpose");
            let (name, clauses) = (
                line.last().map_or(own.name, |last| last.name),
                line.iter().flat_map(|own| &own.clauses).collect::<Vec<_>>(),
            );
            let alphabet = self.alphabet(name, &clauses);
            match own.sort {
                "alphabet" if alphabet.plan.is_none() && self.failures == 0 => {
                    drop(self.error(name.span, "an alphabet needs an `input` that calls a block"))
                }
                "alphabet" => models.alphabets.push(alphabet),
                "model" => models.models.push(self.model(
                    Model { alphabet, ..Model::default() },
                    &clauses,
                    None,
                )),
                _ => models.purposes.push(self.model(
                    Model { alphabet, ..Model::default() },
                    &clauses,
                    purpose,
                )),
            }
        }
        models
    }

    fn model(
        &mut self,
        model: Model,
        clauses: &[&'a Clause<'a>],
        purpose: Option<&'a Declaration<'a>>,
    ) -> Model {
        let (mark, span, [end, fail]) =
            (self.variables.enter(), model.alphabet.span, [(); 2].map(|()| self.graph.label()));
        self.graph.region = Region {
            fail,
            after_fail: end,
            sinks: ite_core::plan::Sinks { failure: end, comm_failure: end, fault: end },
            stop: end,
            deferred: end,
            cleanup: false,
        };
        self.modelling = Some(Modelling { model, ..Modelling::default() });
        self.behaviour(clauses, "");
        if let Some(purpose) = purpose {
            self.draft().model.purpose =
                Some(Purpose { name: purpose.name.text.to_owned(), ..Purpose::default() });
            self.behaviour(&purpose.clauses.iter().collect::<Vec<_>>(), "");
            if self.draft().model.purpose.as_ref().is_some_and(|own| own.reach.is_empty()) {
                self.error(purpose.name.span, "a purpose needs something to `reach`");
            }
        }
        self.variables.leave(mark);
        self.graph.place(fail);
        self.graph.emit(Op::ImpliedFail(None), span);
        self.graph.place(end);
        self.graph.irregular = false;
        let (plan, model) = (self.finish(span), self.modelling.take().unwrap_or_default().model);
        let is_own = |op: &Op| {
            matches!(
                op,
                Op::Jump
                    | Op::Set(..)
                    | Op::Test(_)
                    | Op::Iterate { .. }
                    | Op::Again
                    | Op::ImpliedFail(_)
                    | Op::End
                    | Op::Act(_)
            )
        };
        for node in plan.nodes.iter().filter(|node| !is_own(&node.op)) {
            self.error(
                node.span,
                "a model only computes: it calls no tool, and has no verdict, pause or cleanup",
            );
        }
        Model { plan, ..model }
    }

    fn draft(&mut self) -> &mut Modelling<'a> {
        self.modelling.get_or_insert_default()
    }

    /// Variables come first, so that all else sees them. `owner` starts the names of those of a process.
    fn behaviour(&mut self, clauses: &[&'a Clause<'a>], owner: &str) {
        let first = self.draft().model.variables.len();
        for Clause { keyword, kind } in clauses {
            match kind {
                ClauseKind::Step(step) if keyword.text == "let" => {
                    self.state_variable(step, owner, first)
                }
                ClauseKind::Channel(name, ty, size) => {
                    let (ty, room, slot) = (
                        Type::list(self.type_named(ty)),
                        self.value(size, &Type::Int),
                        self.graph.slot(),
                    );
                    let room = self.known(room, size.span);
                    if room.as_int().is_some_and(|room| room < 1) {
                        self.error(size.span, "a channel holds at least one message");
                    }
                    self.bind_slot(*name, slot, ty);
                    self.draft().channels.insert(name.text, room);
                    self.draft().model.variables.push((
                        name.text.to_owned(),
                        slot,
                        Value::list(Vec::new()),
                    ));
                }
                _ => {}
            }
        }
        for Clause { keyword, kind } in clauses {
            match (keyword.text, kind) {
                (_, ClauseKind::Process(name, cases, inner)) => {
                    self.each_case(cases, &mut |this| {
                        let values = cases.iter().filter_map(|(variable, _)| {
                            this.variables.get(variable.text)?.expr.literal()
                        });
                        let owner = format!(
                            "{}{}.",
                            name.text,
                            values
                                .map(|value| format!("[{}]", this.case_text(value)))
                                .collect::<String>()
                        );
                        this.behaviour(&inner.iter().collect::<Vec<_>>(), &owner);
                    })
                }
                (_, ClauseKind::Transition(own)) => {
                    self.each_case(&own.cases, &mut |this| this.transition(*keyword, own))
                }
                ("first", ClauseKind::Body(body)) => self.first_inputs(body),
                ("invariant" | "end" | "reach" | "avoid", ClauseKind::Value(ast)) => {
                    let count = self.graph.read_count();
                    let condition = Condition {
                        expr: self.value(ast, &Type::Bool).expr,
                        reads: self.graph.reads_since(count, u32::MAX),
                        span: ast.span,
                    };
                    match (keyword.text, &mut self.draft().model) {
                        ("reach", Model { purpose: Some(purpose), .. }) => {
                            purpose.reach.push(condition)
                        }
                        ("avoid", Model { purpose: Some(purpose), .. }) => {
                            purpose.avoid.push(condition)
                        }
                        ("end", model) => model.ends.push(condition),
                        (_, model) => model.invariants.push(condition),
                    }
                }
                _ => {}
            }
        }
    }

    /// A second `let` of one name, as in a model that is `like` another, gives it another first value.
    fn state_variable(&mut self, step: &'a Step<'a>, owner: &str, first: usize) {
        let Some(Keep::Let(own, declared)) = &step.keep else { return };
        let name = format!("{owner}{}", own.text);
        let earlier =
            self.draft().model.variables[first..].iter().position(|(other, ..)| *other == name);
        let declared = declared
            .as_ref()
            .map(|ty| self.type_named(ty))
            .or(earlier.and(self.variables.get(own.text)).map(|variable| variable.ty.clone()));
        let value = match &declared {
            Some(ty) => self.value(&step.subject, ty),
            None => self.expr(&step.subject, None),
        };
        let (ty, value) =
            (declared.unwrap_or(value.ty.clone()), self.known(value, step.subject.span));
        if let Some(at) = earlier {
            return self.draft().model.variables[first + at].2 = value;
        }
        let slot = self.graph.slot();
        self.bind_slot(*own, slot, ty);
        self.draft().model.variables.push((name, slot, value));
    }

    /// The number of an input that the model has.
    fn known_input(
        &mut self,
        label: Option<Ast<'a>>,
        call: Option<&'a Step<'a>>,
        span: Span,
    ) -> Option<usize> {
        let mut alphabet = std::mem::take(&mut self.draft().model.alphabet);
        let count = alphabet.inputs.len();
        let input = self.alphabet_input(&mut alphabet, label, call).map(|(input, _)| input);
        if let Some(new) = alphabet.inputs.pop_if(|_| input == Some(count)) {
            self.report(
                self.diagnostic(span, format!("the model has no input `{}`", new.label))
                    .suggest(&new.label, alphabet.inputs.iter().map(|own| &own.label)),
            );
        }
        self.draft().model.alphabet = alphabet;
        input.filter(|input| *input < count)
    }

    fn first_inputs(&mut self, body: &'a Body<'a>) {
        for statement in &body.statements {
            let input = match &statement.kind {
                StatementKind::Step(step) if matches!(step.subject.kind, ExprKind::Call(..)) => {
                    self.known_input(None, Some(step), step.span)
                }
                StatementKind::Step(step) => self.known_input(Some(&step.subject), None, step.span),
                _ => (self.error(statement.span, "`first` lists inputs"), None).1,
            };
            self.draft().model.purpose.iter_mut().for_each(|purpose| purpose.first.extend(input));
        }
    }

    fn goal(&mut self, name: String) -> usize {
        let goals = &mut self.draft().model.goals;
        goals.iter().position(|own| *own == name).unwrap_or_else(|| {
            goals.push(name);
            goals.len() - 1
        })
    }

    fn transition(&mut self, keyword: Name, ast: &'a ast::Transition<'a>) {
        let input = (keyword.text == "on")
            .then(|| self.known_input(ast.label.as_ref(), ast.call.as_ref(), keyword.span))
            .flatten();
        let head = ast
            .label
            .as_ref()
            .map(|label| label.span)
            .or(ast.call.as_ref().map(|call| call.span))
            .map_or("", |span| self.written(span));
        let line = self.source(keyword.span).line(keyword.span.start as usize);
        let goal = self.goal(format!("line {line}: {} {head}", keyword.text).trim_end().to_owned());
        let (start, count) = (NodeId::new(self.graph.plan.nodes.len()), self.graph.read_count());
        self.draft().input = input;
        if let Some(guard) = &ast.guard {
            let holds = self.value(guard, &Type::Bool).expr;
            self.act_out(Act::Require(holds), guard.span);
        }
        ast.body.iter().for_each(|body| self.with_labels(body, |this| this.body(body)));
        self.graph.jump(self.graph.region.stop, keyword.span);
        let (reads, model) = (self.graph.reads_since(count, u32::MAX), &mut self.draft().model);
        model.transitions.push(Transition {
            input,
            start,
            reads,
            goal,
            is_stimulus: model.purpose.is_some(),
        });
    }

    fn act_out(&mut self, act: Act, span: Span) {
        self.graph.emit(Op::Act(Box::new(act)), span);
    }

    pub(super) fn act(&mut self, act: &'a ast::Act<'a>, span: Span) {
        if self.modelling.is_none() {
            self.error(span, "this belongs in a transition of a model");
            return self.graph.jump(FOLLOWING, span);
        }
        // A model may answer with what no test could send.
        self.comparing = true;
        let act = match act {
            ast::Act::Require(condition) => {
                Some(Act::Require(self.value(condition, &Type::Bool).expr))
            }
            ast::Act::Choose(name, list) => {
                let ((list, ty), slot) = (self.elements(list), self.graph.slot());
                self.bind_slot(*name, slot, ty);
                Some(Act::Choose(slot, list.expr))
            }
            ast::Act::Reply(answer) => self.reply(answer),
            ast::Act::Emit(stream, fields) => self.emit(*stream, fields),
            ast::Act::EmitLabel(label) if self.draft().model.alphabet.plan.is_none() => {
                Some(Act::Emit(None, self.value(label, &Type::String).expr))
            }
            ast::Act::EmitLabel(label) => {
                (
                    self.error(
                        label.span,
                        "a model of tools emits the messages of a watched stream",
                    ),
                    None,
                )
                    .1
            }
            ast::Act::Cover(name) => {
                Some(self.literal_text(name)).map(|name| Act::Cover(self.goal(name)))
            }
            ast::Act::Receive(name, channel) => self.receive(*name, *channel, span),
        };
        self.comparing = false;
        act.into_iter().for_each(|act| self.act_out(act, span));
    }

    fn reply(&mut self, answer: Ast<'a>) -> Option<Act> {
        let (interface, Modelling { model, input, .. }) = (self.interface, self.draft());
        let Some(block) = input
            .and_then(|input| model.alphabet.inputs[input].call)
            .map(|(_, block)| &interface[block])
        else {
            return (self.error(answer.span, "only a call can be replied to"), None).1;
        };
        let method = &interface[block.method];
        Some(match &answer.kind {
            ExprKind::Error(code, None, None) => {
                match self.error_pattern(*code, None, Some(method))? {
                    Pattern::Error(Some(name), _) => Act::Refuse(name),
                    _ => Act::Refuse("UNKNOWN".to_owned()),
                }
            }
            _ if block.function().is_some() => Act::Reply(self.value(answer, &Type::Bool).expr),
            _ => Act::Reply(self.value(answer, &Type::of_message(interface, method.reply)).expr),
        })
    }

    fn emit(&mut self, stream: Name<'a>, fields: &'a [Entry<'a>]) -> Option<Act> {
        let (interface, streams) = (self.interface, self.draft().model.alphabet.streams.clone());
        let Some(at) = streams.iter().position(|own| own.name == stream.text) else {
            let error = self
                .diagnostic(stream.span, format!("the model watches no stream `{}`", stream.text));
            return (
                self.report(error.suggest(stream.text, streams.iter().map(|own| &own.name))),
                None,
            )
                .1;
        };
        let method = &interface[interface[streams[at].block].method];
        Some(Act::Emit(
            Some(at),
            match (Type::of_message(interface, method.reply), fields) {
                (ty, [Entry { key: None, value }]) => self.value(value, &ty).expr,
                _ => self.message(method.reply, fields, stream.span).expr,
            },
        ))
    }

    /// A channel's list, the type of its messages, and how many it holds.
    fn channel(&mut self, name: Name) -> Option<(ite_core::expr::Slot, Type, Value)> {
        match (
            self.read_variable(name.text, name.span),
            self.draft().channels.get(name.text).cloned(),
        ) {
            (Some(Typed { expr: Expr::Slot(slot), ty: Type::List(ty), .. }), Some(room)) => {
                Some((slot, (*ty).clone(), room))
            }
            _ => (self.error(name.span, format!("there is no channel `{}`", name.text)), None).1,
        }
    }

    fn require_length(
        &mut self,
        slot: ite_core::expr::Slot,
        relation: Relation,
        length: Value,
        span: Span,
    ) {
        let own = Expr::Unary(Unary::Length, Box::new(Expr::Slot(slot)));
        self.act_out(
            Act::Require(Expr::Binary(
                Binary::Compare(relation),
                Box::new(own),
                Box::new(length.into()),
            )),
            span,
        );
    }

    fn receive(&mut self, name: Name<'a>, channel: Name, span: Span) -> Option<Act> {
        let (found, slot, zero) =
            (self.channel(channel), self.graph.slot(), || Expr::from(Value::Int(0)));
        self.bind_slot(name, slot, found.as_ref().map_or(Type::Unknown, |(_, ty, _)| ty.clone()));
        let (list, ..) = found?;
        self.require_length(list, Relation::Greater, Value::Int(0), span);
        self.graph
            .emit(Op::Set(slot, Expr::Index(Box::new(Expr::Slot(list)), Box::new(zero()))), span);
        self.graph.emit(
            Op::Set(
                list,
                Expr::Replace(Box::new([Expr::Slot(list), zero(), Value::Absent.into()])),
            ),
            span,
        );
        None
    }

    /// `send channel(message)`
    pub(super) fn send_in_model(&mut self, call: Ast<'a>, span: Span) {
        let ExprKind::Call(callee, arguments) = &call.kind else {
            return drop(self.error(call.span, "write `send CHANNEL(MESSAGE)`"));
        };
        let (Some(text), [Entry { key: None, value }]) = (callee.as_name(), &arguments[..]) else {
            return drop(self.error(call.span, "write `send CHANNEL(MESSAGE)`"));
        };
        if let Some((list, ty, room)) = self.channel(Name { text, span: callee.span }) {
            self.require_length(list, Relation::Less, room, span);
            let message = Expr::List(vec![self.value(value, &ty).expr]);
            self.graph.emit(
                Op::Set(
                    list,
                    Expr::Binary(Binary::Add, Box::new(Expr::Slot(list)), Box::new(message)),
                ),
                span,
            );
        }
    }
}
