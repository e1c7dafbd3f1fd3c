//! Patterns.

use std::rc::Rc;

use ite_core::eval::Scope;
use ite_core::event::{STATUS_NAMES, SYSTEM_EXCEPTIONS};
use ite_core::expr::{Binary, Expr, Relation};
use ite_core::interface::{Field, MessageId, Method, WellKnown, omg};
use ite_core::pattern::{Pattern, Search};
use ite_core::usage::Used;
use ite_core::{Span, Value};

use super::{Ast, Lower, Typed};
use crate::syntax::ast::{self, Entry, ExprKind, Name, Step};
use crate::types::Type;

/// What a pattern is matched against.
#[derive(Clone)]
pub struct Subject<'a> {
    ty: Type,
    may_be_absent: bool,
    /// It is this method's answer, so it may also be an error or a timeout.
    answer: Option<&'a Method>,
    /// The reply is a wrapper type, which may also be matched as `{ value: … }`.
    wrapped: bool,
    /// The field that holds it, whose type bounds the literals that could match.
    field: Option<(MessageId, &'a Field)>,
}

impl Subject<'_> {
    pub fn value(ty: Type) -> Self {
        Subject { ty, may_be_absent: false, answer: None, wrapped: false, field: None }
    }
}

/// Whether a pattern can match a reply, and whether it can match an error or a timeout.
fn takes(pattern: &Pattern) -> (bool, bool) {
    let either = |a: (bool, bool), b: (bool, bool)| (a.0 || b.0, a.1 || b.1);
    let both = |a: (bool, bool), b: (bool, bool)| (a.0 && b.0, a.1 && b.1);
    match pattern {
        Pattern::Error(..) | Pattern::Detail(_) | Pattern::Timeout => (false, true),
        Pattern::Either(parts) => parts.iter().map(takes).fold((false, false), either),
        Pattern::All(parts) => parts.iter().map(takes).fold((true, true), both),
        _ => (true, false),
    }
}

impl<'a> Lower<'a> {
    /// A step's pattern for an answer, and the type of what the step keeps when it is true.
    pub(super) fn answer_pattern(
        &mut self,
        step: &'a Step<'a>,
        method: &'a Method,
    ) -> (Option<Pattern>, Type) {
        let reply = method.reply;
        let ty = self.reply_type(method);
        let Some(ast) = &step.pattern else { return (None, ty) };
        let wrapped = matches!(self.interface[reply].well_known, Some(WellKnown::Wrapper(_)));
        let pattern = self
            .pattern(ast, &Subject { answer: Some(method), wrapped, ..Subject::value(ty.clone()) });
        let kept = match takes(&pattern) {
            (false, false) => self.error(ast.span, "nothing is both a reply and an error").ty,
            _ if step.negated => ty,
            (true, false) => ty,
            (false, true) => Type::Error,
            (true, true) => Type::Outcome(Rc::new(ty)),
        };
        (Some(pattern), kept)
    }

    /// The subject of `EXPR => PATTERN`. There, `x.field` shows whether the field is set.
    pub(super) fn observed(&mut self, ast: Ast<'a>) -> (Typed, Subject<'a>) {
        let ExprKind::Field(base, name) = &ast.kind else { return self.unobserved(ast) };
        if self.as_qualified(ast).is_some() {
            return self.unobserved(ast);
        }
        let base = self.expr(base, None);
        if let Type::Message(id) = base.ty
            && let Some((index, _)) = self.interface[id].field_named(name.text)
        {
            self.note_use(name.span, || Used::Field(id, index));
            let subject = self.field_subject(id, index);
            return (
                Typed::new(Expr::Observe(Box::new(base.expr), index), subject.ty.clone(), ast.span),
                subject,
            );
        }
        let value = self.field(base, *name, ast.span);
        let subject = Subject::value(value.ty.clone());
        (value, subject)
    }

    fn unobserved(&mut self, ast: Ast<'a>) -> (Typed, Subject<'a>) {
        let value = self.expr(ast, None);
        let subject = Subject::value(value.ty.clone());
        (value, subject)
    }

    pub(super) fn field_subject(&self, id: MessageId, index: u32) -> Subject<'a> {
        let field = &self.interface[id].fields[index as usize];
        let subject = Subject::value(Type::of_field(self.interface, field));
        Subject { may_be_absent: field.has_presence(), field: Some((id, field)), ..subject }
    }

    pub(super) fn pattern(&mut self, ast: Ast<'a>, subject: &Subject<'a>) -> Pattern {
        let pattern = self.nested(ast.span, |this| match subject.ty {
            Type::Unknown => None,
            _ => this.pattern_kind(ast, subject),
        });
        pattern.flatten().unwrap_or(Pattern::Present)
    }

    fn refuse_pattern(&mut self, span: Span, message: impl Into<String>) -> Option<Pattern> {
        self.error(span, message);
        None
    }

    fn pattern_kind(&mut self, ast: Ast<'a>, subject: &Subject<'a>) -> Option<Pattern> {
        let span = ast.span;
        let may_be_error =
            subject.answer.is_some() || matches!(subject.ty, Type::Error | Type::Outcome(_));
        let ty = match &subject.ty {
            Type::Outcome(reply) => reply,
            ty => ty,
        };
        let found = self.describe(ty);
        Some(match &ast.kind {
            ExprKind::Name(word @ ("_" | "absent")) if let Type::Object(id, _) = ty => {
                super::objects::nil(*id, *word == "absent")
            }
            ExprKind::Name("_") => Pattern::Present,
            ExprKind::Name("absent") if subject.may_be_absent => Pattern::Absent,
            ExprKind::Name("absent") => {
                let error = self.diagnostic(span, "this value is never absent");
                self.report(
                    error.label("a field without presence has its default when it is not sent"),
                );
                return None;
            }
            ExprKind::Name("timeout") if subject.answer.is_some() && !self.is_value("timeout") => {
                Pattern::Timeout
            }
            ExprKind::Name("error") if may_be_error && !self.is_value("error") => {
                return self.refuse_pattern(
                    span,
                    "name the error, as in `error NOT_FOUND`, or write `error _` for any",
                );
            }
            ExprKind::Error(code, members, message) if may_be_error => {
                let error = self.error_pattern(*code, message.as_deref(), subject.answer)?;
                let Some(members) = members else { return Some(error) };
                let raised = if let Pattern::Error(Some(name), _) = &error {
                    self.interface.packing_named(name)
                } else {
                    None
                };
                let Some(raised) = raised else {
                    return self.refuse_pattern(span, "only an exception of the IDL has members");
                };
                let members = Box::new(self.message_pattern(raised.message, members.iter()));
                Pattern::All(vec![
                    error,
                    Pattern::Detail(Box::new(Pattern::Packed(raised.message, raised.url, members))),
                ])
            }
            ExprKind::Error(..) => {
                return self.refuse_pattern(span, format!("{found} is never an error"));
            }
            ExprKind::Either(parts) => {
                Pattern::Either(parts.iter().map(|part| self.pattern(part, subject)).collect())
            }
            ExprKind::Binary(Binary::And, left, right) => {
                Pattern::All(vec![self.pattern(left, subject), self.pattern(right, subject)])
            }
            ExprKind::Binary(Binary::Or, ..) if *ty != Type::Bool => {
                return self.refuse_pattern(span, "`||` joins values: write `|` for patterns");
            }
            ExprKind::Search(regex) if ty.is_text() || *ty == Type::Json => {
                self.search(regex, *ty != Type::Bytes)
            }
            ExprKind::Search(_) => {
                return self.refuse_pattern(span, format!("`~` does not apply to {found}"));
            }
            ExprKind::Compare(_, other)
                if matches!((ty, &other.kind), (Type::Message(_), ExprKind::Braces(_))) =>
            {
                let error = self.diagnostic(
                    span,
                    "this would compare the whole message, and not just the fields that it names",
                );
                self.report(
                    error.label("write `{ field: != value }`, or put `not` before the step"),
                );
                return None;
            }
            ExprKind::Compare(relation, other) => {
                self.compare_pattern(*relation, other, ty, subject)
            }
            ExprKind::Braces(entries) => self.braces_pattern(entries, span, ty, subject)?,
            ExprKind::List(items) => self.list_pattern(items, span, ty, subject)?,
            ExprKind::Unordered(items) => match self.list_pattern(items, span, ty, subject)? {
                Pattern::List(runs) => {
                    Pattern::Unordered { open: runs.len() > 1, parts: runs.concat() }
                }
                other => other,
            },
            _ if let Some(arguments) = ast.as_call_of("near") => self.near(arguments, span, ty)?,
            _ if let Some(arguments) = ast.as_call_of("any") => self.packed(arguments, span, ty)?,
            _ => self.compare_pattern(Relation::Equal, ast, ty, subject),
        })
    }

    fn compare_pattern(
        &mut self,
        relation: Relation,
        ast: Ast<'a>,
        ty: &Type,
        subject: &Subject,
    ) -> Pattern {
        let value = self.comparand(relation, ty, ast, relation.is_order());
        if let Some((message, field)) = subject.field.filter(|_| !relation.is_order()) {
            self.admits(message, field, &value, field.limits().closed && !value.unchecked);
        }
        Pattern::Compare(relation, value.expr)
    }

    pub(super) fn error_pattern(
        &mut self,
        code: Name,
        message: Option<Ast<'a>>,
        method: Option<&Method>,
    ) -> Option<Pattern> {
        let raised: Vec<&String> = match method {
            Some(method) => {
                method.operation.iter().flat_map(|operation| &operation.raises).collect()
            }
            None => self
                .interface
                .omg
                .iter()
                .filter(|(_, own)| matches!(own.body, omg::Body::Exception(_)))
                .map(|(name, _)| name)
                .collect(),
        };
        let written = code.text.replace("::", ".").replace(char::is_whitespace, "");
        let meant =
            super::names::best_matches(raised.iter().map(|name| name.as_str()), &written, |name| {
                name
            });
        if meant.len() > 1 {
            self.report(
                self.diagnostic(code.span, format!("`{}` names several exceptions", code.text))
                    .suggest("", meant),
            );
            return None;
        }
        let is_omg =
            method.map_or(!self.interface.omg.is_empty(), |method| method.operation.is_some());
        let system: Vec<&str> = SYSTEM_EXCEPTIONS.split_whitespace().filter(|_| is_omg).collect();
        let errors: Vec<&str> = STATUS_NAMES[1..]
            .iter()
            .copied()
            .chain(raised.iter().map(|name| omg::short_name(name)))
            .collect();
        let by_number =
            code.text.parse::<usize>().ok().and_then(|n| STATUS_NAMES[1..].get(n.checked_sub(1)?));
        let name = by_number
            .or_else(|| STATUS_NAMES[1..].iter().find(|name| **name == code.text))
            .or(meant.first())
            .or(system.iter().find(|name| **name == written.trim_start_matches("CORBA.")));
        if name.is_none() && code.text != "_" {
            if let Some(method) = method.filter(|_| {
                self.interface.omg.keys().any(|name| super::names::ends_with_path(name, &written))
            }) {
                return self.refuse_pattern(
                    code.span,
                    format!("`{}` does not raise `{}`", method.name, code.text),
                );
            }
            let error = self.diagnostic(code.span, format!("there is no error `{}`", code.text));
            self.report(
                error
                    .suggest(code.text, errors.iter().chain(&system))
                    .note(format!("the errors are {}", errors.join(", "))),
            );
            return None;
        }
        let message =
            message.map(|message| Box::new(self.pattern(message, &Subject::value(Type::String))));
        Some(Pattern::Error(name.map(|name| (*name).to_owned()), message))
    }

    fn search(&mut self, ast: Ast<'a>, text: bool) -> Pattern {
        let regex = self.value(ast, &Type::String);
        let known = regex.expr.literal().is_some();
        let search = Search::new(regex.expr, text);
        if known && let Err(fault) = search.finds(&Scope::empty(self.interface), b"") {
            self.error(regex.origin, fault.to_string());
        }
        Pattern::Search(search)
    }

    fn near(&mut self, arguments: &'a [Entry<'a>], span: Span, ty: &Type) -> Option<Pattern> {
        let [centre, tolerance] = self.positional("near", arguments, span)?;
        let (centre_type, distance) = match ty {
            Type::Duration | Type::Timestamp => (ty, &Type::Duration),
            Type::Json => (&Type::Float, &Type::Float),
            _ if ty.is_number() => (ty, ty),
            _ => {
                return self.refuse_pattern(
                    span,
                    format!("`near` does not apply to {}", self.describe(ty)),
                );
            }
        };
        let centre = self.comparand(Relation::AtMost, centre_type, centre, true).expr;
        let most = self.comparand(Relation::AtMost, distance, tolerance, true).expr;
        let below = |zero| most.literal().is_some_and(|most| Relation::Less.holds(most, &zero));
        if below(Value::Int(0)) || below(Value::Duration(0)) {
            return self.refuse_pattern(tolerance.span, "a tolerance cannot be negative");
        }
        Some(Pattern::Near(centre, most))
    }

    fn packed(&mut self, arguments: &'a [Entry<'a>], span: Span, ty: &Type) -> Option<Pattern> {
        if !matches!(ty, Type::Message(id) if self.interface[*id].well_known == Some(WellKnown::Any))
            && *ty != Type::detail()
        {
            return self
                .refuse_pattern(span, format!("expected {}, found an `Any`", self.describe(ty)));
        }
        let [name, content] = self.positional("any", arguments, span)?;
        let packing = self.packed_type(name)?;
        let subject = Subject::value(Type::of_kind(self.interface, packing.kind));
        Some(Pattern::Packed(
            packing.message,
            packing.url,
            Box::new(self.pattern(content, &subject)),
        ))
    }

    fn list_pattern(
        &mut self,
        items: &'a [ast::Expr<'a>],
        span: Span,
        ty: &Type,
        list: &Subject<'a>,
    ) -> Option<Pattern> {
        let element = match ty {
            Type::List(element) => (**element).clone(),
            Type::Json => Type::Json,
            _ => {
                return self
                    .refuse_pattern(span, format!("expected {}, found a list", self.describe(ty)));
            }
        };
        let subject = Subject { field: list.field, ..Subject::value(element) };
        let runs = items.split(|item| matches!(item.kind, ExprKind::Rest));
        Some(Pattern::List(
            runs.map(|run| run.iter().map(|item| self.pattern(item, &subject)).collect()).collect(),
        ))
    }

    fn braces_pattern(
        &mut self,
        all: &'a [Entry<'a>],
        span: Span,
        ty: &Type,
        whole: &Subject<'a>,
    ) -> Option<Pattern> {
        let is_rest =
            |entry: &Entry| entry.key.is_none() && matches!(entry.value.kind, ExprKind::Rest);
        let entries = || all.iter().filter(|entry| !is_rest(entry));
        let (key, value) = match (ty, all) {
            (Type::Message(id) | Type::Object(id, _), _) => {
                return Some(self.message_pattern(*id, entries()));
            }
            (Type::Record(types), _) => return Some(self.record_pattern(types, entries())),
            (Type::Map(key, value), _) => ((**key).clone(), (**value).clone()),
            (Type::Json, _) => (Type::String, Type::Json),
            (_, [Entry { key: Some(key), value }])
                if whole.wrapped && key.as_name() == Some("value") =>
            {
                return Some(self.pattern(value, &Subject::value(ty.clone())));
            }
            _ => {
                return self
                    .refuse_pattern(span, format!("expected {}, found braces", self.describe(ty)));
            }
        };
        let (keys, _) = self.keys(entries(), Some(&key));
        let subject = Subject { may_be_absent: true, field: whole.field, ..Subject::value(value) };
        let entries = keys
            .into_iter()
            .zip(entries())
            .map(|(key, entry)| (key, self.pattern(&entry.value, &subject)));
        Some(Pattern::Map { entries: entries.collect(), open: all.iter().any(is_rest) })
    }

    fn record_pattern(
        &mut self,
        types: &[(String, Type)],
        entries: impl Iterator<Item = &'a Entry<'a>>,
    ) -> Pattern {
        let entries = entries.filter_map(|entry| {
            let name = self.entry_name(entry)?;
            let Some((_, ty)) = types.iter().find(|(key, _)| key == name.text) else {
                self.error(name.span, format!("there is no entry `{}`", name.text));
                return None;
            };
            Some((
                Value::from(name.text).into(),
                self.pattern(&entry.value, &Subject::value(ty.clone())),
            ))
        });
        Pattern::Map { entries: entries.collect(), open: true }
    }

    pub(super) fn message_pattern(
        &mut self,
        id: MessageId,
        entries: impl Iterator<Item = &'a Entry<'a>>,
    ) -> Pattern {
        fn needs_value(pattern: &Pattern) -> bool {
            match pattern {
                Pattern::Absent => false,
                Pattern::Either(parts) => parts.iter().all(needs_value),
                _ => true,
            }
        }
        let mut fields: Vec<(u32, Pattern)> = Vec::new();
        for entry in entries {
            let Some(name) = self.entry_name(entry) else { continue };
            let Some((index, _)) = self.field_named(id, name) else { continue };
            let pattern = self.pattern(&entry.value, &self.field_subject(id, index));
            if fields.iter().any(|(other, _)| *other == index) {
                self.report(
                    self.diagnostic(name.span, format!("`{}` is given twice", name.text))
                        .label("join patterns with `&&`"),
                );
            } else if needs_value(&pattern) {
                let others =
                    fields.iter().filter(|(_, other)| needs_value(other)).map(|(other, _)| *other);
                self.exclusive(id, others, index, name);
            }
            fields.push((index, pattern));
        }
        fields.shrink_to_fit();
        Pattern::Message(id, fields)
    }
}
