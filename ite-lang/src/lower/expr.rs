//! Expressions: literals, names, fields and conversions.

use ite_core::expr::{Conversion, Expr, Unary};
use ite_core::interface::{EnumId, Kind};
use ite_core::value::INTEGERS;
use ite_core::{Span, Value};

use super::names::ends_with_path;
use super::{Ast, Lower, Typed};
use crate::syntax::ast::{ExprKind, Name, dotted};
use crate::types::Type;

impl<'a> Lower<'a> {
    /// An expression of type `ty`.
    pub(super) fn value(&mut self, ast: Ast<'a>, ty: &Type) -> Typed {
        let value = self.expr(ast, Some(ty));
        self.coerce(value, ty, ast.span)
    }

    pub(super) fn coerce(&mut self, value: Typed, to: &Type, span: Span) -> Typed {
        match value.ty.fit(to, self.interface) {
            Ok(None) if *to == Type::Unknown || value.ty == Type::Unknown => value,
            Ok(None) if matches!((&value.ty, to), (Type::Object(..), Type::Tool(_))) => value,
            Ok(None) => Typed { ty: to.clone(), ..value },
            Ok(Some(conversion)) => self.convert(value, conversion, to.clone()),
            Err(_) => {
                let message =
                    format!("expected {}, found {}", self.describe(to), self.describe(&value.ty));
                let error = self.diagnostic(span, message);
                let error = match (&value.ty, to) {
                    (Type::Int | Type::Float, Type::Duration) => {
                        error.label("add a unit, as in `5s` or `100ms`")
                    }
                    (Type::Int | Type::Bytes, Type::String | Type::Bytes) => {
                        error.label("`string(…)` converts it")
                    }
                    (Type::String, Type::Enum(_)) => error.label("write the value without quotes"),
                    (Type::Tool(_), Type::Tool(needed)) => {
                        let names = needed.iter().map(|id| &self.interface[*id].name);
                        let names = ite_core::diagnostic::quoted_list(names);
                        self.diagnostic(span, format!("expected a tool that speaks {names}"))
                    }
                    _ => error,
                };
                self.report(error)
            }
        }
    }

    /// Applies a conversion. One that fails on a literal is an error now.
    pub(super) fn convert(&mut self, value: Typed, conversion: Conversion, ty: Type) -> Typed {
        let expr = Expr::Convert(conversion, Box::new(value.expr));
        match self.try_fold(&expr) {
            Some(Ok(literal)) => Typed { expr: literal.into(), ty, ..value },
            Some(Err(cause)) if !self.dead => self.error(value.origin, cause),
            _ => Typed { expr, ty, ..value },
        }
    }

    /// An expression of any type. The hint gives a meaning to braces and to enumeration values.
    pub(super) fn expr(&mut self, ast: Ast<'a>, hint: Option<&Type>) -> Typed {
        self.nested(ast.span, |this| this.expr_kind(ast, hint))
            .unwrap_or_else(|| Typed::unknown(ast.span))
    }

    fn expr_kind(&mut self, ast: Ast<'a>, hint: Option<&Type>) -> Typed {
        let span = ast.span;
        match &ast.kind {
            ExprKind::Literal(value) => self.literal(value, span, hint),
            ExprKind::Text(parts) => {
                let parts = parts.iter().map(|part| self.printable(part)).collect();
                Typed::new(self.fold(Expr::Text(parts)), Type::String, span)
            }
            ExprKind::Name(name) => self.name(name, span, hint),
            ExprKind::Field(base, name) => match self.as_qualified(ast) {
                Some(path) => self.qualified(&path, span, hint),
                None => {
                    let base = self.expr(base, None);
                    self.field(base, *name, span)
                }
            },
            ExprKind::Index(base, index) => self.index(base, index, span),
            ExprKind::Call(callee, arguments) => self.builtin(callee, arguments, span, hint),
            ExprKind::List(items) => self.list(items, span, hint),
            ExprKind::Each(each) => self.each(each, span, hint),
            ExprKind::Braces(entries) => self.braces(entries, span, hint),
            ExprKind::Unary(op, operand) => self.unary(*op, operand, span, hint),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, span, hint),
            ExprKind::Either(_) => self.error(span, "`|` joins patterns: write `||` for values"),
            ExprKind::Rest
            | ExprKind::Unordered(_)
            | ExprKind::Compare(..)
            | ExprKind::Search(_)
            | ExprKind::Error(..) => {
                self.error(span, "this is a pattern, which can only stand after `=>`")
            }
        }
    }

    fn literal(&mut self, value: &Value, span: Span, hint: Option<&Type>) -> Typed {
        let ty = match value {
            Value::Int(n) if INTEGERS.contains(n) => Type::Int,
            Value::Int(n) if matches!(hint, Some(Type::Float | Type::Single)) => {
                return Typed::new(Value::Float(*n as f64), Type::Float, span);
            }
            Value::Int(n) => return self.error(span, format!("{n} fits neither int64 nor uint64")),
            Value::Float(_) => Type::Float,
            Value::Duration(_) => Type::Duration,
            Value::Bytes(_) => Type::Bytes,
            _ => Type::String,
        };
        Typed::new(value.clone(), ty, span)
    }

    pub(super) fn printable(&mut self, ast: Ast<'a>) -> Expr {
        let value = self.expr(ast, None);
        match value.expr.literal() {
            Some(tool @ Value::Tool(_)) => return Value::from(self.case_text(tool)).into(),
            _ if value.ty.is_printable() => {}
            _ => drop(self.error(
                ast.span,
                format!("{} cannot be written into a string", self.describe(&value.ty)),
            )),
        }
        value.expr
    }

    /// The names of `Enum.VALUE`. A tool has no fields, so it may share its name with a package.
    pub(super) fn as_qualified(&self, ast: Ast<'a>) -> Option<Vec<Name<'a>>> {
        ast.as_path().filter(|path| {
            !self.is_value(path[0].text)
                || (path.len() > 2
                    && self.names.tools.contains_key(path[0].text)
                    && self.variables.get(path[0].text).is_none())
        })
    }

    pub(super) fn is_value(&self, name: &str) -> bool {
        self.variables.get(name).is_some()
            || self.shared.contains_key(name)
            || self.names.constants.contains_key(name)
            || self.names.tools.contains_key(name)
    }

    pub(super) fn name(&mut self, name: &'a str, span: Span, hint: Option<&Type>) -> Typed {
        let literal = |value, ty| Typed::new(value, ty, span);
        if let Some(&Type::Enum(id)) = hint
            && let Some(number) = self.interface[id].number_of(name)
        {
            let own_definition = self.constant_being_defined() == Some(name);
            if self.variables.get(name).is_some()
                || self.shared.contains_key(name)
                || (self.names.constants.contains_key(name) && !own_definition)
            {
                let short = self.interface[id].short_name();
                let error = self.diagnostic(
                    span,
                    format!("`{name}` is both a variable and a value of `{short}`"),
                );
                return self.report(
                    error.label(format!("write `{short}.{name}`, or rename the variable")),
                );
            }
            return self.enum_literal(id, number, Name { text: name, span });
        }
        match name {
            "true" | "false" => literal(Value::Bool(name == "true"), Type::Bool),
            "nan" => literal(Value::Float(f64::NAN), Type::Float),
            "inf" => literal(Value::Float(f64::INFINITY), Type::Float),
            "null" => literal(Value::Null, Type::Json),
            "_" | "absent" => {
                self.error(span, format!("`{name}` is a pattern, which can only stand after `=>`"))
            }
            _ if let Some(variable) = self.read_variable(name, span) => variable,
            _ if let Some(variable) = self.shared_variable(name, span) => variable,
            _ if let Some(constant) = self.names.constants.get(name) => {
                self.constant(constant, span, hint)
            }
            _ if let Some((tool, ty)) = self.names.tools.get(name) => {
                self.needs.tools.push(*tool);
                literal(Value::Tool(*tool), ty.clone())
            }
            _ => self.unbound(Name { text: name, span }, hint),
        }
    }

    /// A name that can only be a value of an enumeration.
    fn unbound(&mut self, name: Name, hint: Option<&Type>) -> Typed {
        match (hint, self.names.enum_values(self.interface, name.text)) {
            (Some(Type::Enum(id)), _) => self.enum_value(*id, name),
            (Some(Type::Unknown), [_, ..]) => Typed::unknown(name.span),
            (None, &[(id, number)]) => self.enum_literal(id, number, name),
            (None, &[(id, _), ..]) => {
                let error = self.diagnostic(
                    name.span,
                    format!("several enumerations have a value `{}`", name.text),
                );
                self.report(
                    error.label(format!(
                        "name one, as in `{}.{}`",
                        self.interface[id].name, name.text
                    )),
                )
            }
            _ => self.undefined(name, hint),
        }
    }

    fn undefined(&mut self, name: Name, hint: Option<&Type>) -> Typed {
        let text = name.text;
        let mut error = self.diagnostic(name.span, format!("`{text}` is not defined"));
        let known: Vec<_> = self
            .variables
            .names()
            .chain(self.names.constants.keys().chain(self.shared.keys()).copied())
            .collect();
        if text.ends_with(ite_core::diagnostic::CURSOR) {
            error = error.suggest(
                text,
                known.iter().chain(self.names.tools.keys()).chain(self.names.macros.keys()),
            );
        } else if self.names.macros.contains_key(text) {
            error = error.label(format!("call the macro as `{text}(…)`"));
        } else if let Some(other) = ite_core::diagnostic::closest(text, known) {
            error = error.label(format!("did you mean `{other}`?"));
        } else if hint.is_some_and(Type::is_text) {
            error = error.label(format!("a string needs quotes: \"{text}\""));
        }
        if self.graph.region.cleanup && self.graph.macro_call.is_none() {
            error = error.note(
                "`finally` sees none of the body's variables, and `defer` sees those before it",
            );
        }
        self.report(error)
    }

    fn enum_literal(&mut self, id: EnumId, number: i32, name: Name) -> Typed {
        self.note_use(name.span, || ite_core::usage::Used::EnumValue(id, name.text.to_owned()));
        Typed::new(Value::Enum(id, number), Type::Enum(id), name.span)
    }

    fn enum_value(&mut self, id: EnumId, name: Name) -> Typed {
        let declared = &self.interface[id];
        if let Some(number) = declared.number_of(name.text) {
            return self.enum_literal(id, number, name);
        }
        let error = self.diagnostic(
            name.span,
            format!("`{}` has no value `{}`", declared.short_name(), name.text),
        );
        let error = error.suggest(name.text, declared.values.iter().map(|value| &value.name));
        self.report(error.note(format!("declared in {}", self.interface.locate(declared.origin))))
    }

    /// `Enum.VALUE`
    fn qualified(&mut self, path: &[Name], span: Span, hint: Option<&Type>) -> Typed {
        let (value, before) = (path[path.len() - 1], &path[..path.len() - 1]);
        let name = dotted(before);
        let kind = match hint {
            Some(Type::Enum(id)) if ends_with_path(&self.interface[*id].name, &name) => {
                Some(Kind::Enum(*id))
            }
            _ if self.names.types(self.interface, &name).is_empty() => {
                return self.undefined(path[0], None);
            }
            _ => self.declared_type(&name, span),
        };
        match kind {
            Some(Kind::Enum(id)) => Typed { origin: span, ..self.enum_value(id, value) },
            Some(_) => self.error(span, format!("`{name}` is no enumeration")),
            None => Typed::unknown(span),
        }
    }

    pub(super) fn field(&mut self, base: Typed, name: Name, span: Span) -> Typed {
        let (interface, home) = (self.interface, base.home);
        let entry =
            |base: Typed| Expr::Index(Box::new(base.expr), Box::new(Value::from(name.text).into()));
        let (expr, ty) = match base.ty.clone() {
            Type::Unknown => return Typed::unknown(span),
            Type::Tool(protocols) if name.text.ends_with(ite_core::diagnostic::CURSOR) => {
                self.missing_block("", name, &protocols);
                return Typed::unknown(span);
            }
            Type::Message(id) | Type::Object(id, _) => match self.field_named(id, name) {
                Some((index, field)) => {
                    (Expr::Field(Box::new(base.expr), index), Type::of_field(interface, field))
                }
                None => return Typed::unknown(span),
            },
            Type::Outcome(reply)
                if !matches!(name.text, "code" | "message" | "details")
                    || matches!(*reply, Type::Message(id) if interface[id].field_named(name.text).is_some()) =>
            {
                let reply = self.coerce(base, &reply, span);
                return self.field(reply, name, span);
            }
            Type::Error | Type::Outcome(_) if matches!(name.text, "code" | "message") => {
                let op = if name.text == "code" { Unary::ErrorCode } else { Unary::ErrorMessage };
                (Expr::Unary(op, Box::new(base.expr)), Type::String)
            }
            Type::Error | Type::Outcome(_) if name.text == "details" => {
                (Expr::Unary(Unary::ErrorDetails, Box::new(base.expr)), Type::list(Type::detail()))
            }
            Type::Error => {
                return self.error(name.span, "an error has only `code`, `message` and `details`");
            }
            Type::Row(columns) => match self.column(&base, &columns, name) {
                Some(key) => (Expr::Index(Box::new(base.expr), Box::new(key.into())), Type::Cell),
                None => return Typed::unknown(span),
            },
            Type::Record(entries) => match entries.iter().find(|(key, _)| key == name.text) {
                Some((_, ty)) => (entry(base), ty.clone()),
                None => {
                    let error =
                        self.diagnostic(name.span, format!("there is no entry `{}`", name.text));
                    return self
                        .report(error.suggest(name.text, entries.iter().map(|(key, _)| key)));
                }
            },
            Type::Json => (entry(base), Type::Json),
            Type::Map(_, value) if *value == Type::Json => (entry(base), Type::Json),
            Type::Tool(_) => {
                return self.error(span, "a block is called with brackets: `tool.block(…)`");
            }
            other => {
                return self.error(
                    name.span,
                    format!("{} has no field `{}`", self.describe(&other), name.text),
                );
            }
        };
        Typed { home, ..Typed::new(self.fold(expr), ty, span) }
    }

    fn index(&mut self, base: Ast<'a>, index: Ast<'a>, span: Span) -> Typed {
        let value = self.expr(base, None);
        let (key, element) = match (&value.ty, &index.kind) {
            (Type::Record(_) | Type::Row(_), ExprKind::Literal(Value::Str(key))) => {
                return self.field(value, Name { text: key, span: index.span }, span);
            }
            (Type::List(element), _) => (Type::Int, (**element).clone()),
            (Type::Bytes, _) => (Type::Int, Type::Int),
            (Type::Map(key, element), _) => ((**key).clone(), (**element).clone()),
            (Type::Json | Type::Unknown, _) => (Type::Unknown, value.ty.clone()),
            (other, _) => {
                return self.error(base.span, format!("{} has no elements", self.describe(other)));
            }
        };
        let index = self.value(index, &key);
        let key = index.expr.literal().cloned();
        let entry = self.fold(Expr::Index(Box::new(value.expr), Box::new(index.expr)));
        self.envelope_entry(
            base,
            key,
            Typed { home: value.home, ..Typed::new(entry, element, span) },
        )
    }
}
