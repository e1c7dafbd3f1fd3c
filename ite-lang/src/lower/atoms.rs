//! The parts of rules that name blocks: atoms, and local rules.

use std::rc::Rc;

use ite_core::expr::{Expr, Relation, Slot};
use ite_core::interface::{BlockId, MessageId};
use ite_core::pattern::Pattern;
use ite_core::plan::ToolId;
use ite_core::usage::Used;
use ite_core::{Value, Verdict};

use super::names::ends_with_path;
use super::patterns::Subject;
use super::rules::{Bound, Names, look_up, resolved};
use super::{Ast, Lower, Typed};
use crate::rules::{Atom, Condition, Rule, Wanted};
use crate::syntax::ast::{self, Entry, ExprKind, FormulaKind, Name, StatementKind, dotted};
use crate::syntax::{TokenKind, tokenize};
use crate::types::Type;

fn variable(names: &Names, name: &str) -> Option<usize> {
    match look_up(names, name)? {
        Bound::Variable(index) => Some(*index),
        Bound::Argument(ast, names) => match &ast.kind {
            FormulaKind::Atom(path, _) if path.len() == 1 => variable(names, path[0].text),
            _ => None,
        },
    }
}

impl<'a> Lower<'a> {
    /// The blocks of `[TOOL.][PROTOCOL.]NAME`, where the name may be `*`.
    fn blocks_named(&mut self, tool: Option<ToolId>, path: &[Name]) -> Vec<BlockId> {
        let (interface, name, protocol) =
            (self.interface, path[path.len() - 1], dotted(&path[..path.len() - 1]));
        let mut protocols: Vec<_> = match tool {
            Some(tool) => self.project.tools[tool.index()]
                .protocols
                .iter()
                .map(|id| &interface[*id])
                .collect(),
            None => interface.protocols.iter().collect(),
        };
        let all = protocols
            .iter()
            .map(|own| own.service.as_str())
            .chain(self.names.tools.keys().copied())
            .collect::<Vec<_>>();
        protocols.retain(|own| protocol.is_empty() || ends_with_path(&own.name, &protocol));
        let offered = || protocols.iter().flat_map(|own| &own.blocks).copied();
        // A protocol's blocks are also those that others inherit from it.
        let inherits = |id: &BlockId| {
            let place = |id: BlockId| {
                (&interface[id].name, interface[id].origin.file, interface[id].origin.line)
            };
            tool.is_none()
                && interface[interface[*id].origin.file].omg
                && offered().any(|own| place(own) == place(*id))
        };
        let heirs = (0..interface.blocks.len())
            .map(BlockId::new)
            .filter(|id| !protocol.is_empty() && inherits(id));
        let mut found: Vec<BlockId> = offered()
            .chain(heirs)
            .filter(|id| name.text == "*" || interface[*id].name == name.text)
            .collect();
        found.sort();
        found.dedup();
        if protocols.is_empty() && !protocol.is_empty() {
            self.report(
                self.diagnostic(path[0].span, format!("there is no tool or protocol `{protocol}`"))
                    .suggest(&protocol, all),
            );
        } else if found.is_empty() {
            self.report(
                self.diagnostic(name.span, format!("there is no block `{}`", name.text))
                    .suggest(name.text, offered().map(|id| &interface[id].name)),
            );
        }
        found
            .iter()
            .filter(|_| name.text != "*")
            .for_each(|id| self.note_use(name.span, || Used::Block(*id)));
        found
    }

    pub(super) fn atom(
        &mut self,
        rule: &mut Rule,
        path: &'a [Name<'a>],
        entries: &'a [Entry<'a>],
        names: &Names<'a>,
    ) -> Atom {
        let (first, rest) = (path[0], &path[1..]);
        let verdict = [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive]
            .into_iter()
            .find(|own| own.name() == first.text);
        let on_tool = |blocks: Vec<BlockId>, wanted: Wanted| {
            blocks
                .into_iter()
                .map(|id| (id, vec![Condition { path: Vec::new(), wanted: wanted.clone() }]))
                .collect()
        };
        let mut blocks: Vec<(BlockId, Vec<Condition>)> =
            match (look_up(names, first.text), self.names.tools.get(first.text)) {
                _ if verdict.is_some() && rest.is_empty() && entries.is_empty() => {
                    return Atom { label: None, verdict, blocks: Vec::new() };
                }
                (Some(Bound::Argument(ast, names)), _) if rest.is_empty() => {
                    match resolved(ast, names) {
                        (ast::Formula { kind: FormulaKind::Atom(path, entries), .. }, names) => {
                            self.nested(first.span, |this| this.atom(rule, path, entries, &names))
                                .unwrap_or_default()
                                .blocks
                        }
                        _ => {
                            (
                                self.error(
                                    first.span,
                                    format!(
                                        "`{}` is no block here, so it has no parameters",
                                        first.text
                                    ),
                                ),
                                Vec::new(),
                            )
                                .1
                        }
                    }
                }
                _ if let Some(index) = variable(names, first.text).filter(|_| !rest.is_empty()) => {
                    let blocks = self.blocks_named(None, rest);
                    let speaks = |tool: &usize| {
                        blocks.iter().any(|id| {
                            self.project.tools[*tool]
                                .protocols
                                .contains(&self.interface[*id].protocol)
                        })
                    };
                    rule.variables[index].admit(
                        (0..self.project.tools.len())
                            .filter(speaks)
                            .map(|tool| Value::Tool(ToolId::new(tool))),
                    );
                    on_tool(blocks, Wanted::Variable(index, true))
                }
                (_, Some(&(tool, _))) if !rest.is_empty() => on_tool(
                    self.blocks_named(Some(tool), rest),
                    Wanted::Pattern(Rc::new(Pattern::Compare(
                        Relation::Equal,
                        Value::Tool(tool).into(),
                    ))),
                ),
                _ => self.blocks_named(None, path).into_iter().map(|id| (id, Vec::new())).collect(),
            };
        for entry in entries {
            let (Some(name), Some(&(some, _))) = (self.entry_name(entry), blocks.first()) else {
                continue;
            };
            // Of several blocks with one name, those that have the parameter are meant.
            blocks.retain_mut(|(block, conditions)| {
                let found = self
                    .interface
                    .inputs(&self.interface[*block])
                    .enumerate()
                    .find(|(_, (.., field))| field.name == name.text);
                found
                    .map(|(at, (message, index, _))| {
                        self.conditions(
                            rule,
                            (vec![at as u32], (message, index), name),
                            &entry.value,
                            names,
                            conditions,
                        )
                    })
                    .is_some()
            });
            if blocks.is_empty() {
                let block = &self.interface[some];
                let error = self.diagnostic(
                    name.span,
                    format!("`{}` has no parameter `{}`", block.name, name.text),
                );
                self.report(
                    error.suggest(
                        name.text,
                        self.interface.parameters(block).map(|field| &field.name),
                    ),
                );
            }
        }
        Atom { label: None, verdict: None, blocks }
    }

    /// The names in a piece of text, apart from those of fields.
    fn words(&self, span: ite_core::Span) -> Vec<&'a str> {
        let text = &self.source(span).text;
        let words =
            tokenize(text, span.range()).into_iter().filter(|token| token.kind == TokenKind::Word);
        let is_field = |token: &crate::syntax::Token| {
            text[..token.start as usize].ends_with('.')
                || text[token.end as usize..].starts_with(':')
        };
        words.filter(|token| !is_field(token)).map(|token| &text[token.range()]).collect()
    }

    fn conditions(
        &mut self,
        rule: &mut Rule,
        (path, (message, index), name): (Vec<u32>, (MessageId, u32), Name),
        ast: Ast<'a>,
        names: &Names<'a>,
        out: &mut Vec<Condition>,
    ) {
        let field = &self.interface[message].fields[index as usize];
        self.note_use(name.span, || Used::Field(message, index));
        let (compared, equal) = match &ast.kind {
            ExprKind::Compare(relation @ (Relation::Equal | Relation::NotEqual), other) => {
                (&**other, *relation == Relation::Equal)
            }
            _ => (ast, true),
        };
        if let Some(own) = compared.as_name().and_then(|name| variable(names, name)) {
            rule.variables[own].secret |= field.limits().secret
                || field.kind.message().is_some_and(|id| self.interface[id].holds_secret);
            if Type::of_field(self.interface, field) == Type::Bool {
                rule.variables[own].admit([false, true].map(Value::Bool));
            }
            out.push(Condition { path, wanted: Wanted::Variable(own, equal) });
        } else if !self.words(ast.span).iter().any(|word| variable(names, word).is_some()) {
            let pattern = self.pattern(ast, &self.field_subject(message, index));
            // A misspelt case would never match, and the rule would hold for nothing.
            if let Pattern::Compare(Relation::Equal, value) = &pattern
                && !field.limits().cases.is_empty()
                && ast.as_call_of("unchecked").is_none()
            {
                self.admits(
                    message,
                    field,
                    &Typed::new(value.clone(), Type::Unknown, ast.span),
                    true,
                );
            }
            out.push(Condition { path, wanted: Wanted::Pattern(Rc::new(pattern)) });
        } else if let (ExprKind::Braces(entries), Type::Message(inner)) =
            (&ast.kind, Type::of_field(self.interface, field))
        {
            for entry in entries {
                let Some(name) = self.entry_name(entry) else { continue };
                let Some((index, _)) = self.field_named(inner, name) else { continue };
                self.conditions(
                    rule,
                    ([&path[..], &[index]].concat(), (inner, index), name),
                    &entry.value,
                    names,
                    out,
                );
            }
        } else {
            self.error(
                ast.span,
                "a rule's variable can only be a whole value, as in `number: n` or `number: != n`",
            );
        }
    }

    /// A condition applies to those of the blocks that have the parameters that it names.
    pub(super) fn local_rule(
        &mut self,
        rule: &mut Rule,
        path: &'a [Name<'a>],
        body: &'a ast::Body<'a>,
    ) {
        let interface = self.interface;
        let tool =
            self.names.tools.get(path[0].text).map(|(tool, _)| *tool).filter(|_| path.len() > 1);
        let blocks = self.blocks_named(tool, &path[usize::from(tool.is_some())..]);
        rule.tool = tool;
        let fields = |block: BlockId| interface.inputs(&interface[block]).map(|(.., field)| field);
        if body.statements.is_empty() {
            self.error(body.end, "expected a condition on the parameters");
        }
        for statement in &body.statements {
            let step = match &statement.kind {
                StatementKind::Step(step) | StatementKind::Assert(step)
                    if step.keep.is_none() && step.expect.is_none() =>
                {
                    step
                }
                _ => {
                    return drop(
                        self.error(statement.span, "expected a condition on the parameters"),
                    );
                }
            };
            let has = |block, word: &str| fields(block).any(|field| field.name == word);
            let named: Vec<&str> = self
                .words(step.span)
                .into_iter()
                .filter(|word| blocks.iter().any(|block| has(*block, word)))
                .collect();
            let fitting: Vec<BlockId> = blocks
                .iter()
                .copied()
                .filter(|block| named.iter().all(|word| has(*block, word)))
                .collect();
            for &block in if fitting.is_empty() { &blocks[..blocks.len().min(1)] } else { &fitting }
            {
                let mark = self.variables.enter_apart();
                for (slot, field) in (0..)
                    .zip(fields(block))
                    .filter(|(_, field)| !super::names::is_reserved(&field.name))
                {
                    self.bind_slot(
                        Name { text: &field.name, span: step.span },
                        Slot(slot),
                        Type::of_field(interface, field),
                    );
                }
                let (subject, pattern): (Expr, _) = match &step.pattern {
                    Some(pattern) => {
                        let subject = self.expr(&step.subject, None);
                        (subject.expr, self.pattern(pattern, &Subject::value(subject.ty)))
                    }
                    None => (self.value(&step.subject, &Type::Bool).expr, super::steps::is_true()),
                };
                self.variables.leave(mark);
                rule.local.push((block, subject, pattern, step.negated));
            }
        }
    }
}
