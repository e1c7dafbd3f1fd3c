//! The part of an alphabet or a model that reaches tools: its reset, its streams and its inputs.

use ite_core::expr::Expr;
use ite_core::model::{Alphabet, Input, Watched, spelled};
use ite_core::pattern::Pattern;
use ite_core::plan::{self, NodeId, Op, Payload};
use ite_core::time::format_duration;
use ite_core::{Span, Value, wire};

use super::graph::FOLLOWING;
use super::{Ast, Lower, Typed};
use crate::syntax::ast::{ExprKind, Name, Step};
use crate::syntax::models::{Clause, ClauseKind, Transition};
use crate::types::Type;

const DEFAULT_QUIET: i128 = 50_000_000;
const MAX_INPUTS: usize = 10_000;

impl<'a> Lower<'a> {
    pub(super) fn written(&self, span: Span) -> &'a str {
        &self.source(span).text[span.range()]
    }

    pub(super) fn known(&mut self, value: Typed, span: Span) -> Value {
        if value.expr.literal().is_none() && value.ty != Type::Unknown {
            self.error(span, "this has to be known before the run");
        }
        value.expr.literal().cloned().unwrap_or_default()
    }

    pub(super) fn literal_text(&mut self, ast: Ast<'a>) -> String {
        let value = self.value(ast, &Type::String);
        String::from_utf8_lossy(self.known(value, ast.span).as_bytes().unwrap_or_default())
            .into_owned()
    }

    /// Runs `lower` for each value of each `for`.
    pub(super) fn each_case(
        &mut self,
        cases: &'a [(Name<'a>, crate::syntax::ast::Expr<'a>)],
        lower: &mut dyn FnMut(&mut Self),
    ) {
        let mark = self.variables.enter();
        match cases.split_first() {
            None => lower(self),
            Some(((variable, list), rest)) => {
                let (values, ty) = self.elements(list);
                let unchecked = values.unchecked;
                if let Value::List(items) = self.known(values, list.span) {
                    for item in items.iter() {
                        self.bind(
                            *variable,
                            Typed { unchecked, ..Typed::new(item.clone(), ty.clone(), list.span) },
                        );
                        self.nested(list.span, |this| this.each_case(rest, lower));
                    }
                }
            }
        }
        self.variables.leave(mark);
    }

    /// A call as text that needs none of the variables of a `for`.
    fn call_text(&mut self, ast: &Step, step: &plan::Step) -> String {
        let (interface, ExprKind::Call(callee, arguments)) = (self.interface, &ast.subject.kind)
        else {
            return String::new();
        };
        let (block, mut texts) = (&interface[step.block], Vec::new());
        for argument in arguments {
            let name = argument.key.as_ref().map_or("", |key| self.written(key.span));
            let Some((id, index, field)) =
                interface.inputs(block).find(|(.., field)| field.name == name)
            else {
                continue;
            };
            let value = match if id == interface[block.method].request {
                &step.request
            } else {
                &step.reference
            } {
                Some(Payload::Encoded(bytes)) => wire::decode_fields(interface, id, bytes)
                    .ok()
                    .map(|message| message.read(interface, index)),
                Some(Payload::Computed(Expr::Message(_, fields))) => fields
                    .iter()
                    .find(|own| own.index == index)
                    .and_then(|own| own.value.literal().cloned()),
                _ => None,
            };
            if value.is_some() && field.limits().secret {
                self.error(
                    argument.value.span,
                    "this would be stored in the model: write `secret(\"NAME\")`",
                );
            }
            let text = value.map(|value| spelled(interface, &value));
            let is_unchecked = self.written(argument.value.span).starts_with("unchecked");
            texts.push(format!(
                "{name}: {}",
                text.map_or_else(
                    || self.free_text(argument.value.span),
                    |text| if is_unchecked { format!("unchecked({text})") } else { text }
                )
            ));
        }
        let (callee, rest) = (
            self.written(callee.span),
            self.free_text(Span { start: ast.subject.span.end, ..ast.span }),
        );
        let tool = step.target.literal().map_or(String::new(), |tool| self.case_text(tool));
        format!(
            "{tool}.{}({}){rest}",
            callee.split_once('.').map_or(callee, |(_, rest)| rest),
            texts.join(", ")
        )
    }

    fn free_text(&mut self, span: Span) -> String {
        let text = self.written(span);
        let is_case = |word: &&str| {
            self.variables.get(word).is_some_and(|value| value.expr.literal().is_some())
        };
        if let Some(name) = text.split(|c: char| !c.is_alphanumeric() && c != '_').find(is_case) {
            self.error(
                span,
                format!("`{name}` can only be used in arguments that are known before the run"),
            );
        }
        text.replace(['\r', '\n'], " ")
    }

    /// Lowers a call, and takes it out of the graph.
    fn input_call(&mut self, ast: &'a Step<'a>) -> Option<Box<plan::Step>> {
        let count = self.graph.plan.nodes.len();
        let is_plain = ast.keep.is_none()
            && !ast.negated
            && [&ast.pattern, &ast.within, &ast.during].iter().all(|part| part.is_none());
        let failures = self.failures;
        self.step(ast);
        let nodes = self.graph.plan.nodes.split_off(count);
        match <[_; 1]>::try_from(nodes).map(|[node]| node.op) {
            Ok(Op::Call(step))
                if is_plain && matches!(step.target.literal(), Some(Value::Tool(_))) =>
            {
                return Some(step);
            }
            _ if self.failures > failures => {}
            _ => drop(self.error(
                ast.span,
                "an input is the call of one block of a tool, with nothing to check",
            )),
        }
        None
    }

    /// The number of an input, which is added if it is new. With it comes its call.
    pub(super) fn alphabet_input(
        &mut self,
        alphabet: &mut Alphabet,
        label: Option<Ast<'a>>,
        call: Option<&'a Step<'a>>,
    ) -> Option<(usize, Option<Box<plan::Step>>)> {
        let step = match call {
            Some(call) => Some(self.input_call(call)?),
            None => None,
        };
        let text = call
            .zip(step.as_ref())
            .map(|(ast, step)| self.call_text(ast, step))
            .unwrap_or_default();
        let (span, label) = (
            label.map(|label| label.span).or(call.map(|call| call.span))?,
            label.map_or(text.clone(), |label| self.literal_text(label)),
        );
        if let Some(known) = alphabet.inputs.iter().position(|own| own.label == label) {
            if call.is_some() && alphabet.inputs[known].step != text {
                self.error(
                    span,
                    format!("the input {label:?} is `{}` already", alphabet.inputs[known].step),
                );
            }
            return Some((known, None));
        } else if alphabet.inputs.len() >= MAX_INPUTS {
            self.give_up(span, format!("there are more than {MAX_INPUTS} inputs"));
        } else if label.trim() != label || label.is_empty() || label.contains(char::is_control) {
            self.error(span, "a label is one line, with no space at its ends");
        }
        let call = step.as_ref().and_then(|step| {
            if let Some(Value::Tool(tool)) = step.target.literal() {
                Some((*tool, step.block))
            } else {
                None
            }
        });
        let request = step.as_ref().and_then(|step| {
            if let Some(Payload::Encoded(bytes)) = &step.request {
                Some(bytes.clone())
            } else {
                None
            }
        });
        alphabet.inputs.push(Input { label, step: text, call, request });
        Some((alphabet.inputs.len() - 1, step))
    }

    fn inputs(
        &mut self,
        alphabet: &mut Alphabet,
        clauses: impl IntoIterator<Item = &'a Clause<'a>>,
        calls: &mut Vec<(Box<plan::Step>, Span)>,
    ) {
        for Clause { keyword, kind } in clauses {
            match kind {
                ClauseKind::Process(_, cases, inner) => {
                    self.each_case(cases, &mut |this| this.inputs(alphabet, inner, calls))
                }
                ClauseKind::Transition(transition) if keyword.text != "step" => {
                    let Transition { label, call, cases, .. } = &**transition;
                    self.each_case(cases, &mut |this| {
                        let step = this
                            .alphabet_input(alphabet, label.as_ref(), call.as_ref())
                            .and_then(|(_, step)| step);
                        calls.extend(step.zip(call.as_ref().map(|call| call.span)));
                    });
                }
                _ => {}
            }
        }
    }

    fn actors(&mut self, values: Ast<'a>, fields: &[Name]) -> Vec<Vec<String>> {
        let (interface, (list, _)) = (self.interface, self.elements(values));
        let Value::List(actors) = self.known(list, values.span) else { return Vec::new() };
        let texts = |actor: &Value| {
            let all =
                if let Value::List(all) = actor { &all[..] } else { std::slice::from_ref(actor) };
            all.iter()
                .flat_map(|value| {
                    fields
                        .iter()
                        .map(move |field| format!("{}: {}", field.text, spelled(interface, value)))
                })
                .collect()
        };
        actors.iter().map(texts).collect()
    }

    fn settings(&mut self, alphabet: &mut Alphabet, Clause { keyword, kind }: &'a Clause<'a>) {
        match (keyword.text, kind) {
            ("quiet", ClauseKind::Value(time)) => {
                let quiet = self.duration(time, 1);
                if let Value::Duration(quiet) =
                    self.known(Typed::new(quiet, Type::Duration, time.span), time.span)
                {
                    alphabet.quiet = quiet;
                }
            }
            (_, ClauseKind::Ignore(names)) => {
                let fields = || {
                    self.interface
                        .messages
                        .iter()
                        .flat_map(|message| &message.fields)
                        .map(|field| &field.name)
                };
                let unknown: Vec<_> = names
                    .iter()
                    .filter(|name| fields().all(|field| field != name.text))
                    .map(|name| {
                        self.diagnostic(
                            name.span,
                            format!("no message has a field `{}`", name.text),
                        )
                        .suggest(name.text, fields())
                    })
                    .collect();
                unknown.into_iter().for_each(|error| drop(self.report(error)));
                alphabet.ignored.extend(names.iter().map(|name| name.text.to_owned()));
            }
            ("independent", ClauseKind::Actors(values, fields)) => {
                alphabet.declared.independent.extend(self.actors(values, fields))
            }
            (_, ClauseKind::Actors(values, fields)) => {
                alphabet.declared.symmetric.extend(self.actors(values, fields))
            }
            (_, ClauseKind::Rule(rule)) => alphabet.rules.extend(self.label_rule(rule)),
            _ => {}
        }
    }

    /// Lowers `reset` and then each `watch`, and gives the streams.
    fn start(&mut self, alphabet: &mut Alphabet, clauses: &[&'a Clause<'a>]) -> Vec<Expr> {
        let (mut lines, mut streams) = (Vec::new(), Vec::new());
        for clause in clauses {
            if let ("reset", ClauseKind::Body(body)) = (clause.keyword.text, &clause.kind) {
                alphabet.has_reset = true;
                self.with_labels(body, |this| this.statements(body));
                lines.extend(
                    body.statements
                        .iter()
                        .map(|statement| self.written(statement.span).replace('\r', "")),
                );
            }
        }
        for clause in clauses {
            let ("watch", ClauseKind::Step(step)) = (clause.keyword.text, &clause.kind) else {
                continue;
            };
            let (Some(crate::syntax::ast::Keep::Let(name, _)), ()) = (&step.keep, self.step(step))
            else {
                continue;
            };
            match self.variables.get(name.text).cloned() {
                Some(Typed { expr, ty: Type::Stream(block), .. }) => {
                    streams.push(expr);
                    alphabet.streams.push(Watched { name: name.text.to_owned(), block });
                }
                Some(Typed { ty: Type::Unknown, .. }) => {}
                _ => drop(self.error(step.span, "only a stream can be watched")),
            }
            lines.push(format!("let {} = {}", name.text, self.written(step.span)));
            lines.push(format!(
                "while expect next {} => _ within {} {{}}",
                name.text,
                format_duration(alphabet.quiet)
            ));
        }
        alphabet.start = lines.join("\n");
        streams
    }

    pub(super) fn alphabet(&mut self, name: Name, clauses: &[&'a Clause<'a>]) -> Alphabet {
        let (span, mut calls) = (name.span, Vec::new());
        let mut alphabet = Alphabet {
            name: name.text.to_owned(),
            span,
            quiet: DEFAULT_QUIET,
            ..Alphabet::default()
        };
        clauses.iter().for_each(|clause| self.settings(&mut alphabet, clause));
        let bindings = clauses
            .iter()
            .filter(|clause| matches!(clause.keyword.text, "reset" | "watch" | "quiet" | "ignore"));
        alphabet.clauses = bindings
            .map(|clause| self.written(clause.keyword.span).replace('\r', "") + "\n")
            .collect();
        self.failures = 0;
        let mut plan = self.framed([None; 3], span, |this| {
            let streams = this.start(&mut alphabet, clauses);
            this.inputs(&mut alphabet, clauses.iter().copied(), &mut calls);
            let (head, done) = (this.graph.here(), this.graph.label());
            this.graph
                .emit(Op::Listen(streams, Box::new(Value::Duration(alphabet.quiet).into())), span);
            let first = this.graph.plan.nodes.len() + 1;
            this.graph
                .emit(Op::Choose((first..first + calls.len()).map(NodeId::new).collect()), span)
                .next = done;
            for (step, span) in calls.iter().cloned() {
                let pattern =
                    Some(Pattern::Either(vec![Pattern::Present, Pattern::Error(None, None)]));
                let node =
                    this.graph.emit(Op::Call(Box::new(plan::Step { pattern, ..*step })), span);
                (node.next, node.otherwise) = (head, Some(head));
            }
            this.graph.place(done);
            this.graph.jump(FOLLOWING, span);
            Op::Settle
        });
        if !calls.is_empty() && calls.len() < alphabet.inputs.len() {
            self.error(span, "some inputs are calls, and others only labels");
        }
        (plan.name, plan.span) = (alphabet.name.clone(), span);
        Alphabet { plan: (!calls.is_empty()).then_some(plan), ..alphabet }
    }
}
