//! Lists, maps and records.

use ite_core::expr::Expr;
use ite_core::{Span, Value};
use rustc_hash::FxHashSet;

use super::{Ast, Lower, Typed};
use crate::syntax::ast::{self, Entry, ExprKind};
use crate::types::Type;

impl<'a> Lower<'a> {
    pub(super) fn list(
        &mut self,
        items: &'a [ast::Expr<'a>],
        span: Span,
        hint: Option<&Type>,
    ) -> Typed {
        let element = match hint {
            Some(Type::List(element)) => Some(&**element).filter(|ty| **ty != Type::Unknown),
            Some(ty @ (Type::Json | Type::Unknown)) => Some(ty),
            _ => None,
        };
        let (items, element, unchecked) = self.of_one_type(items.iter(), element);
        Typed { unchecked, ..Typed::new(self.fold(Expr::List(items)), Type::list(element), span) }
    }

    /// Values of the given type, or else of one that they all fit, and whether any is `unchecked`.
    fn of_one_type(
        &mut self,
        all: impl Iterator<Item = Ast<'a>>,
        given: Option<&Type>,
    ) -> (Vec<Expr>, Type, bool) {
        let mut ty = given.cloned().unwrap_or(Type::Unknown);
        let mut values = Vec::new();
        for ast in all {
            let value = self.expr(
                ast,
                given.or(Some(&ty).filter(|ty| matches!(ty, Type::Enum(_) | Type::Message(_)))),
            );
            if given.is_none() {
                ty = ty.join(&value.ty, self.interface).unwrap_or(ty);
            }
            values.push((value, ast.span));
        }
        let unchecked = values.iter().any(|(value, _)| value.unchecked);
        let values = values.into_iter().map(|(value, span)| self.coerce(value, &ty, span).expr);
        (values.collect(), ty, unchecked)
    }

    pub(super) fn braces(
        &mut self,
        entries: &'a [Entry<'a>],
        span: Span,
        hint: Option<&Type>,
    ) -> Typed {
        let named = entries
            .iter()
            .all(|entry| entry.key.as_ref().is_some_and(|key| key.as_name().is_some()));
        match hint {
            Some(Type::Message(id) | Type::Object(id, _)) => self.message(*id, entries, span),
            Some(Type::Map(key, value)) => self.map(entries, Some((key, value)), span),
            Some(Type::Json) => self.map(entries, Some((&Type::String, &Type::Json)), span),
            Some(Type::Unknown) => Typed::unknown(span),
            Some(Type::Record(types)) if named => self.record(entries, types, span),
            _ if named => self.record(entries, &[], span),
            _ => self.map(entries, None, span),
        }
    }

    /// The keys of a map or of a map pattern. Where keys are strings, a bare word is one.
    pub(super) fn keys(
        &mut self,
        entries: impl Iterator<Item = &'a Entry<'a>>,
        ty: Option<&Type>,
    ) -> (Vec<Expr>, Type) {
        let (mut keys, mut ty, mut seen) = (Vec::new(), ty.cloned(), FxHashSet::default());
        for entry in entries {
            let key = match &entry.key {
                None => self.error(entry.value.span, "expected `key: value`"),
                Some(ast::Expr { kind: ExprKind::Name(name), span })
                    if ty
                        .as_ref()
                        .map_or(!matches!(*name, "true" | "false"), |ty| *ty == Type::String) =>
                {
                    Typed::new(Value::from(*name), Type::String, *span)
                }
                Some(key) => match &ty {
                    Some(ty) => self.value(key, ty),
                    None => self.expr(key, None),
                },
            };
            let span = entry.key.as_ref().unwrap_or(&entry.value).span;
            if !matches!(
                ty.get_or_insert(key.ty),
                Type::String | Type::Int | Type::Bool | Type::Unknown
            ) {
                self.error(span, "a map's keys are strings, integers or booleans");
            }
            if key.expr.literal().is_some_and(|key| !seen.insert(format!("{key:?}"))) {
                self.error(span, "this key is given twice");
            }
            keys.push(key.expr);
        }
        (keys, ty.unwrap_or(Type::String))
    }

    fn map(
        &mut self,
        entries: &'a [Entry<'a>],
        types: Option<(&Type, &Type)>,
        span: Span,
    ) -> Typed {
        let (keys, key) = self.keys(entries.iter(), types.map(|(key, _)| key));
        let (values, value, unchecked) =
            self.of_one_type(entries.iter().map(|e| &e.value), types.map(|(_, ty)| ty));
        let map = self.fold(Expr::Map(keys.into_iter().zip(values).collect()));
        Typed { unchecked, ..Typed::new(map, Type::map(key, value), span) }
    }

    fn record(&mut self, entries: &'a [Entry<'a>], hints: &[(String, Type)], span: Span) -> Typed {
        let (keys, _) = self.keys(entries.iter(), Some(&Type::String));
        let (mut types, mut values) = (Vec::new(), Vec::new());
        for entry in entries {
            let name = entry.key.as_ref().and_then(ast::Expr::as_name).unwrap_or_default();
            let value = self
                .expr(&entry.value, hints.iter().find(|(key, _)| key == name).map(|(_, ty)| ty));
            types.push((name.to_owned(), value.ty));
            values.push(value.expr);
        }
        types.sort_by(|a, b| a.0.cmp(&b.0));
        Typed::new(
            self.fold(Expr::Map(keys.into_iter().zip(values).collect())),
            Type::Record(types.into()),
            span,
        )
    }
}
