//! Message literals, and the arguments of blocks, which are a message's fields.

use ite_core::diagnostic::quoted_list;
use ite_core::expr::{Expr, FieldValue, Input};
use ite_core::interface::{Field, MessageId, Origin};
use ite_core::plan::Payload;
use ite_core::usage::Used;
use ite_core::{Span, Value};

use super::{Ast, Lower, Typed};
use crate::syntax::ast::{Entry, ExprKind, Name};
use crate::types::Type;

/// A field that a test has written down.
struct Given<'a> {
    index: u32,
    name: Name<'a>,
    value: Ast<'a>,
}

impl<'a> Lower<'a> {
    /// The name in `name: value`.
    pub(super) fn entry_name(&mut self, entry: &'a Entry<'a>) -> Option<Name<'a>> {
        match &entry.key {
            Some(key) if let Some(text) = key.as_name() => {
                return Some(Name { text, span: key.span });
            }
            Some(key) if let ExprKind::Literal(Value::Str(text)) = &key.kind => {
                return Some(Name { text, span: key.span });
            }
            Some(key) => self.error(key.span, "expected a name"),
            None => self.error(entry.value.span, "this value needs a name, as in `name: value`"),
        };
        None
    }

    pub(super) fn field_named(&mut self, id: MessageId, name: Name) -> Option<(u32, &'a Field)> {
        let message = &self.interface[id];
        let field = message.field_named(name.text);
        if let Some((index, _)) = field {
            self.note_use(name.span, || Used::Field(id, index));
        } else {
            let error = self.diagnostic(
                name.span,
                format!("`{}` has no field `{}`", message.short_name(), name.text),
            );
            let error = match (0..).zip(&message.oneofs).find(|(_, oneof)| oneof.name == name.text)
            {
                Some((oneof, _)) => {
                    let members = message.fields.iter().filter(|field| field.oneof == Some(oneof));
                    error.label(format!(
                        "this is a oneof: name one of {}",
                        quoted_list(members.map(|f| &f.name))
                    ))
                }
                None => error.suggest(name.text, message.fields.iter().map(|field| &field.name)),
            };
            self.report(
                error.note(format!("declared in {}", self.interface.locate(message.origin))),
            );
        }
        field
    }

    pub(super) fn message(&mut self, id: MessageId, entries: &'a [Entry<'a>], span: Span) -> Typed {
        let mut given = Vec::new();
        for entry in entries {
            let Some(name) = self.entry_name(entry) else { continue };
            given.extend(self.field_named(id, name).map(|(index, _)| Given {
                index,
                name,
                value: &entry.value,
            }));
        }
        let owner = Name { text: self.interface[id].short_name(), span };
        self.fill(id, &given, owner, given.len() == entries.len())
    }

    /// The request of a call, and its reference values if the block is a check function.
    pub(super) fn arguments(
        &mut self,
        callee: Name<'a>,
        origin: Origin,
        request: MessageId,
        reference: Option<MessageId>,
        arguments: &'a [Entry<'a>],
    ) -> (Payload, Option<Payload>) {
        let interface = self.interface;
        let messages = || std::iter::once(request).chain(reference).map(|id| &interface[id]);
        let mut given = [Vec::new(), Vec::new()];
        for argument in arguments {
            let Some(name) = self.entry_name(argument) else { continue };
            match messages()
                .enumerate()
                .find_map(|(part, message)| Some((part, message.field_named(name.text)?.0)))
            {
                Some((part, index)) => {
                    self.note_use(name.span, || {
                        Used::Field(reference.filter(|_| part == 1).unwrap_or(request), index)
                    });
                    given[part].push(Given { index, name, value: &argument.value })
                }
                None => {
                    let error = self.diagnostic(
                        name.span,
                        format!("`{}` has no parameter `{}`", callee.text, name.text),
                    );
                    let all = messages()
                        .flat_map(|message| &message.fields)
                        .filter(|field| !field.limits().hidden);
                    let error = error.suggest(name.text, all.map(|field| &field.name));
                    self.report(error.note(format!("declared in {}", interface.locate(origin))));
                }
            }
        }
        let complete = given[0].len() + given[1].len() == arguments.len();
        let mut payload = |id, given| {
            let message = self.fill(id, given, callee, complete);
            self.payload(id, message)
        };
        (payload(request, &given[0]), reference.map(|id| payload(id, &given[1])))
    }

    /// Builds a message from the given fields and the presets of the others. Unless it is
    /// `complete`, a misspelt name has been reported, which may be the field that seems to be missing.
    fn fill(&mut self, id: MessageId, given: &[Given<'a>], owner: Name, complete: bool) -> Typed {
        let message = &self.interface[id];
        let mut fields: Vec<FieldValue> = Vec::new();
        let (mut named, mut unchecked) = (vec![false; message.fields.len()], false);
        for &Given { index, name, value } in given {
            let field = &message.fields[index as usize];
            if std::mem::replace(&mut named[index as usize], true) {
                self.error(name.span, format!("`{}` is given twice", field.name));
            } else if field.limits().hidden && !self.comparing {
                self.error(
                    name.span,
                    format!("`{}` is hidden, so a test cannot set it", field.name),
                );
            } else if self.is_blank_cell(value, field) {
                named[index as usize] = false;
            } else if value.as_name() != Some("absent") || field.is_required() {
                self.exclusive(id, fields.iter().map(|other| other.index), index, name);
                let value = self.field_value(id, index, value);
                unchecked |= value.unchecked;
                fields.push(FieldValue { index, value: value.expr });
            }
        }
        if !self.comparing {
            self.note_use(owner.span, || {
                Used::Message(id, given.iter().map(|given| given.index).collect())
            });
            let left_out =
                || (0..).zip(&message.fields).filter(|(index, _)| !named[*index as usize]);
            let missing: Vec<_> =
                left_out().filter(|(_, f)| f.is_required()).map(|(_, f)| &f.name).collect();
            if complete && !missing.is_empty() {
                let error = self.diagnostic(
                    owner.span,
                    format!("`{}` needs {}", owner.text, quoted_list(missing)),
                );
                self.report(
                    error.note(format!("declared in {}", self.interface.locate(message.origin))),
                );
            }
            for (index, field) in left_out() {
                let taken = |other: &FieldValue| {
                    field.oneof.is_some()
                        && message.fields[other.index as usize].oneof == field.oneof
                };
                if let Some(preset) = field.preset().filter(|_| !fields.iter().any(taken)) {
                    fields.push(FieldValue { index, value: preset.clone().into() });
                }
            }
        }
        Typed {
            unchecked,
            ..Typed::new(self.fold(Expr::Message(id, fields)), Type::Message(id), owner.span)
        }
    }

    /// An empty cell leaves its parameter out, unless that takes any text.
    fn is_blank_cell(&mut self, ast: Ast<'a>, field: &Field) -> bool {
        let takes_text = Type::of_field(self.interface, field).is_text()
            && field.preset().is_none()
            && field.oneof.is_none();
        let base = match &ast.kind {
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => {
                base.as_name().and_then(|name| self.variables.get(name))
            }
            _ => None,
        };
        !takes_text
            && base.is_some_and(|base| matches!(base.ty, Type::Row(_)))
            && self
                .expr(ast, None)
                .expr
                .literal()
                .and_then(Value::as_bytes)
                .is_some_and(|text| text.trim_ascii().is_empty())
    }

    /// Reports a field that shares a oneof with one of the `others`.
    pub(super) fn exclusive(
        &mut self,
        id: MessageId,
        mut others: impl Iterator<Item = u32>,
        index: u32,
        name: Name,
    ) {
        let message = &self.interface[id];
        let Some(oneof) = message.fields[index as usize].oneof else { return };
        if let Some(other) =
            others.find(|other| message.fields[*other as usize].oneof == Some(oneof))
        {
            let (other, oneof) =
                (&message.fields[other as usize].name, &message.oneofs[oneof as usize].name);
            let text = format!("`{other}` and `{}` are members of the oneof `{oneof}`", name.text);
            let error = self.diagnostic(name.span, text).label("only one of them can be set");
            self.report(
                error.note(format!("declared in {}", self.interface.locate(message.origin))),
            );
        }
    }

    /// A table's cell may spell a case with spaces around it, or in another letter case.
    fn case(&mut self, ast: Ast<'a>, field: &Field) -> Typed {
        let wanted = Type::of_field(self.interface, field);
        let mut value = self.expr(ast, Some(&wanted));
        if let (Type::Cell, Some(cell @ Value::Str(text)), false) =
            (&value.ty, value.expr.literal(), value.unchecked)
        {
            let cases = &field.limits().cases;
            let is_alike = |case: &&Value| matches!(case, Value::Str(own) if own.to_lowercase() == text.trim().to_lowercase());
            if let [only] = cases.iter().filter(is_alike).collect::<Vec<_>>()[..]
                && !cases.iter().any(|case| case.equals(cell))
            {
                value.expr = only.clone().into();
            }
        }
        self.coerce(value, &wanted, ast.span)
    }

    fn field_value(&mut self, message: MessageId, index: u32, ast: Ast<'a>) -> Typed {
        let field = &self.interface[message].fields[index as usize];
        let value = match (&field.limits().converter, field.kind.message()) {
            (Some(name), Some(id)) if !matches!(ast.kind, ExprKind::Braces(_)) => {
                self.converted(ast, (message, index), id, name)
            }
            (None, None) if !field.limits().cases.is_empty() && !field.is_collection() => {
                self.case(ast, field)
            }
            _ => self.value(ast, &Type::of_field(self.interface, field)),
        };
        if let Some(literal) = value.expr.literal().filter(|_| !value.unchecked && !self.comparing)
        {
            self.note_use(value.origin, || Used::Literal(message, index, literal.clone()));
        }
        // A message that is written out here has had its own fields checked.
        let holds_more = field.kind.message().is_some()
            && !matches!(ast.kind, ExprKind::Braces(_) if !field.is_collection());
        let annotated =
            !value.unchecked && !self.comparing && (field.limits.is_some() || holds_more);
        let expr = match value.expr.literal() {
            Some(_) if self.admits(message, field, &value, annotated) => value.expr,
            _ if annotated => Expr::Admit { message, field: index, value: Box::new(value.expr) },
            _ => value.expr,
        };
        Typed { expr, ..value }
    }

    /// A message, or a string that the field's converter makes one of.
    fn converted(
        &mut self,
        ast: Ast<'a>,
        (holder, index): (MessageId, u32),
        message: MessageId,
        name: &str,
    ) -> Typed {
        let (ty, field) = (Type::Message(message), &self.interface[holder].fields[index as usize]);
        let text = self.expr(ast, Some(&ty));
        if !matches!(text.ty, Type::String | Type::Cell) {
            return self.coerce(text, &ty, ast.span);
        }
        let literal = text.expr.literal().cloned();
        let input = Expr::Input(Input::Converted {
            message,
            name: name.to_owned(),
            text: Box::new(text.expr),
        });
        if let Some(literal) = literal {
            if field.limits().secret || self.interface[message].holds_secret {
                self.secrets.note(&literal, text.origin, self.source(text.origin));
            }
            let admitted =
                Expr::Admit { message: holder, field: index, value: Box::new(input.clone()) };
            let trial = if text.unchecked || self.comparing { input.clone() } else { admitted };
            self.needs.inputs.extend((!self.dead).then_some((trial, text.origin)));
        }
        Typed { expr: input, ty, ..text }
    }

    /// Checks a literal against a field now, and notes it if it is a secret.
    pub(super) fn admits(
        &mut self,
        message: MessageId,
        field: &Field,
        value: &Typed,
        annotated: bool,
    ) -> bool {
        let Some(literal) = value.expr.literal() else { return true };
        if field.limits().secret {
            self.secrets.note(literal, value.origin, self.source(value.origin));
        }
        let Err(cause) = self.interface.admit(field, literal, annotated) else { return true };
        if !self.dead {
            let mut error = self.diagnostic(value.origin, cause);
            if self.interface.admit(field, literal, false).is_ok() && !field.limits().closed {
                error = error.label("write `unchecked(…)` to send it on purpose");
            }
            let origin = Origin { line: field.line, ..self.interface[message].origin };
            self.report(error.note(format!("declared in {}", self.interface.locate(origin))));
        }
        false
    }
}
