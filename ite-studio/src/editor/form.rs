//! The form of a step: what it shows, and what saving it changes.

use ite_core::Interface;
use ite_core::event::STATUS_NAMES;
use ite_core::interface::{Block, Role, WellKnown};
use ite_lang::syntax::ast::{Entry, Expect, Expr, ExprKind, Keep, Macro, Step};

use super::draft::Draft;
use super::entries::{self, Change};
use super::inputs::{Input, Rows};
use crate::web::{Fields, Outcome};

/// What a step calls. A macro comes with the text of its file.
#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Block(&'a Block),
    Macro(&'a Macro<'a>, &'a str),
    /// The step is an `expect` on a stream of this block.
    Stream(&'a Block),
}

pub struct Form<'a> {
    step: &'a Step<'a>,
    arguments: &'a [Entry<'a>],
    pub help: String,
    pub parameters: Vec<Input>,
    /// The parts of the reply, or else the whole pattern.
    pub expected: Vec<Input>,
    /// The error that is expected in place of a reply. At most one.
    pub error: Vec<Input>,
    pub options: Vec<Input>,
    /// Nothing if `not` makes no sense.
    pub is_negated: Option<bool>,
}

/// A keyword, its label, its help, and its value in a step.
type Modifier =
    (&'static str, &'static str, &'static str, for<'s> fn(&'s Step<'s>) -> Option<&'s Expr<'s>>);

const MODIFIERS: [Modifier; 4] = [
    ("timeout", "Time limit", "For one attempt, such as 5s.", |step| step.timeout.as_deref()),
    ("within", "Has to be true within", "Asks again until then, such as 2s.", |step| {
        step.within.as_deref()
    }),
    ("during", "Has to stay true for", "", |step| step.during.as_deref()),
    ("every", "Ask again every", "", |step| step.every.as_deref()),
];

fn kept<'a>(step: &Step<'a>) -> Option<ite_lang::syntax::ast::Name<'a>> {
    step.keep.as_ref().map(|(Keep::Let(name, _) | Keep::Assign(name))| *name)
}

impl<'a> Form<'a> {
    /// Nothing if the step is no call with named arguments.
    pub fn of(
        step: &'a Step<'a>,
        callee: Callee,
        interface: &Interface,
        text: &str,
    ) -> Option<Form<'a>> {
        let arguments = match (&step.subject.kind, &step.expect) {
            (ExprKind::Call(_, arguments), None) => &arguments[..],
            (_, Some(Expect::Some | Expect::Next)) => &[],
            _ => return None,
        };
        if arguments.iter().any(|entry| entry.key.is_none()) {
            return None;
        }
        let rows =
            |part, in_pattern| Rows { interface, text, part, in_pattern, inputs: Vec::new() };
        let written = |value: Option<&Expr>| value.map_or("", |value| &text[value.span.range()]);
        let [mut parameters, mut expected, mut error, mut options] =
            [rows("p", false), rows("r", true), rows("e", false), rows("m", false)];
        let (pattern, mut help, mut is_check) =
            (step.pattern.as_deref(), String::new(), step.pattern.is_some() || step.negated);
        let mut has_rows = false;
        match callee {
            Callee::Macro(definition, declared_in) => definition
                .parameters
                .iter()
                .for_each(|own| parameters.parameter(own, arguments, declared_in)),
            Callee::Block(block) | Callee::Stream(block) => {
                let method = &interface[block.method];
                (help, is_check) = (method.doc.clone(), is_check || block.is_check());
                parameters.fields(
                    interface.parameters(block).filter(|_| step.expect.is_none()),
                    arguments,
                    &[],
                );
                let named = match pattern.map(|own| &own.kind) {
                    Some(ExprKind::Error(name, ..)) => Some(name.text),
                    _ => None,
                };
                let (reply, of_reply) = (
                    &interface[method.reply],
                    pattern.filter(|own| {
                        named.is_none() && (step.expect.is_none() || own.as_name() != Some("_"))
                    }),
                );
                has_rows =
                    match (reply.well_known, of_reply.map(|own| &own.kind), &reply.fields[..]) {
                        _ if !matches!(block.role, Role::Action) && step.expect.is_none() => {
                            of_reply.is_none()
                        }
                        (_, Some(ExprKind::Either(_)), _) => false,
                        (Some(WellKnown::Wrapper(_) | WellKnown::Boxed), _, [only]) => {
                            (expected.field(only, of_reply, Vec::new()), true).1
                        }
                        (None | Some(WellKnown::Empty), None, fields) => {
                            (expected.fields(fields, &[], &[]), true).1
                        }
                        (None, Some(ExprKind::Braces(entries)), fields) => {
                            (expected.fields(fields, entries, &[]), true).1
                        }
                        _ => false,
                    };
                if has_rows && method.streams() == step.expect.is_some() {
                    let raised = method
                        .operation
                        .iter()
                        .flat_map(|own| &own.raises)
                        .map(|name| name.rsplit("::").next().unwrap_or(name));
                    let mut names: Vec<&str> =
                        raised.chain(STATUS_NAMES[1..].iter().copied()).collect();
                    names.extend(named.filter(|name| !names.contains(name)));
                    error.menu(
                        "error",
                        "An error in place of a reply",
                        names.into_iter().map(str::to_owned).collect(),
                        named.unwrap_or(""),
                    );
                }
            }
        }
        if !has_rows {
            expected.formula("", "Pattern", "What the result has to match.", written(pattern));
            expected.inputs.iter_mut().for_each(|input| input.path.clear());
        }
        options.formula(
            "let",
            "Keep the result as",
            "A name for later steps to use.",
            kept(step).map_or("", |name| name.text),
        );
        let modifiers = match callee {
            Callee::Block(_) => &MODIFIERS[..],
            Callee::Macro(..) => &MODIFIERS[1..],
            Callee::Stream(_) => &MODIFIERS[1..2],
        };
        for (keyword, label, help, value) in modifiers {
            options.formula(keyword, label, help, written(value(step)));
        }
        let [parameters, expected, error, options] =
            [parameters, expected, error, options].map(|rows| rows.inputs);
        Some(Form {
            step,
            arguments,
            help,
            parameters,
            expected,
            error,
            options,
            is_negated: is_check.then_some(step.negated),
        })
    }

    pub fn has_expectation(&self) -> bool {
        self.step.pattern.is_some() || self.step.negated
    }

    pub fn has_options(&self) -> bool {
        self.step.keep.is_some() || MODIFIERS.iter().any(|(.., value)| value(self.step).is_some())
    }

    /// Changes just what the user has changed.
    pub fn save(&self, draft: &mut Draft, fields: &Fields) -> Outcome {
        let step = self.step;
        let [parameters, expected, error, options] =
            [&self.parameters, &self.expected, &self.error, &self.options].map(|inputs| {
                let changed = inputs
                    .iter()
                    .map(|input| Ok(input.change(fields)?.map(|text| (&input.path[..], text))));
                changed.filter_map(Result::transpose).collect::<Outcome<Vec<_>>>()
            });
        let (parameters, expected, error, options) = (parameters?, expected?, error?, options?);
        let option = |name: &str| {
            options.iter().find(|(path, _)| path[0] == name).map(|(_, text)| text.as_str())
        };

        // After `let` and `not`.
        let start = match &step.expect {
            None => step.subject.span.start,
            Some(Expect::Next) => {
                draft.code_before(draft.code_before(step.subject.span.start).start as u32).start
                    as u32
            }
            Some(_) => draft.code_before(step.subject.span.start).start as u32,
        };
        match (kept(step), option("let")) {
            (None, Some(name)) if !name.is_empty() => {
                draft.insert(step.span.start, format!("let {name} = "))
            }
            (Some(_), Some("")) => {
                let call =
                    if step.negated { draft.code_before(start).start } else { start as usize };
                draft.erase(step.span.start as usize..call);
            }
            (Some(old), Some(name)) => draft.replace(old.span.range(), name),
            _ => {}
        }
        match (self.is_negated, fields.find("not").is_some()) {
            (Some(false), true) => draft.insert(start, "not "),
            (Some(true), false) => draft.cut(draft.code_before(start)),
            _ => {}
        }
        if !parameters.is_empty() {
            entries::change(draft, step.subject.span, self.arguments, &borrowed(&parameters));
        }

        // What is added keeps the usual order, in which the pattern stands between `timeout` and `within`.
        let early = [&step.metadata, &step.command, &step.via, &step.timeout]
            .into_iter()
            .flatten()
            .map(|value| value.span.end);
        let early = early.max().unwrap_or(step.subject.span.end);
        for (index, (keyword, .., value)) in MODIFIERS.iter().enumerate() {
            if let Some(text) = option(keyword) {
                set_modifier(
                    draft,
                    keyword,
                    value(step),
                    text,
                    if index == 0 { early } else { step.span.end },
                );
            }
            if index == 0 {
                self.save_pattern(
                    draft,
                    &borrowed(&expected),
                    error.first().map(|(_, name)| name.as_str()),
                    early,
                );
            }
        }
        Ok(())
    }

    fn save_pattern(&self, draft: &mut Draft, changes: &[Change], error: Option<&str>, place: u32) {
        let pattern = self.step.pattern.as_deref();
        let text = match (pattern, error) {
            (_, Some(name)) if !name.is_empty() => format!("error {name}"),
            (_, None) if changes.is_empty() => return,
            (Some(old), None)
                if matches!(old.kind, ExprKind::Braces(_))
                    && !changes[0].0.is_empty()
                    && !entries::removes(&old.kind, changes) =>
            {
                return entries::change_value(draft, old, changes);
            }
            _ => entries::new_value(changes),
        };
        set_modifier(
            draft,
            "=>",
            pattern,
            if text.is_empty() && self.step.expect.is_some() { "_" } else { &text },
            place,
        );
    }
}

fn borrowed<'a>(changes: &'a [(&'a [String], String)]) -> Vec<Change<'a>> {
    changes.iter().map(|(path, text)| (*path, text.as_str())).collect()
}

/// Replaces or removes a modifier's value, or adds the modifier at `place`.
fn set_modifier(draft: &mut Draft, keyword: &str, old: Option<&Expr>, text: &str, place: u32) {
    let Some(old) = old else {
        return if text.is_empty() {
        } else {
            draft.insert(place, format!(" {keyword} {text}"))
        };
    };
    let from = if text.is_empty() {
        draft.code_before(draft.code_before(old.span.start).start as u32).end
    } else {
        old.span.start as usize
    };
    let range = from..old.span.end as usize;
    // The step may go on behind it, so its comments cannot end the line.
    let comments = draft.comments_in(range.clone());
    let inline = |line: &str| {
        line.strip_prefix("//")
            .map_or(format!(" {line}"), |words| format!(" /*{} */", words.replace("*/", "* /")))
    };
    draft.replace(range, text.to_owned() + &comments.lines().map(inline).collect::<String>());
}
