//! The metadata of requests, and that of replies.

use ite_core::config::{self, COMMAND_KEY, SYSTEM_INTERFACE_KEY};
use ite_core::expr::{Conversion, Expr};
use ite_core::plan::Op;
use ite_core::{Span, Value};

use super::{Ast, Lower, Typed};
use crate::syntax::ast::Step;
use crate::types::Type;

impl<'a> Lower<'a> {
    pub(super) fn step_metadata(&mut self, step: &'a Step<'a>) -> Vec<Expr> {
        let mut maps: Vec<Expr> = step.metadata.iter().map(|map| self.metadata(map)).collect();
        for (key, value) in [(COMMAND_KEY, &step.command), (SYSTEM_INTERFACE_KEY, &step.via)] {
            if let Some(ast) = value {
                let map =
                    Expr::Map(vec![(Value::from(key).into(), self.value(ast, &Type::String).expr)]);
                maps.push(self.checked(map, ast.span));
            }
        }
        maps
    }

    pub(super) fn use_metadata(&mut self, tool: Ast<'a>, map: Ast<'a>, span: Span) {
        let parts = [self.tool(tool), self.metadata(map)];
        self.graph.emit(Op::Use(Box::new(parts)), span);
    }

    fn metadata(&mut self, ast: Ast<'a>) -> Expr {
        let map = self.value(ast, &Type::map(Type::String, Type::Bytes)).expr;
        self.checked(map, ast.span)
    }

    fn checked(&mut self, map: Expr, span: Span) -> Expr {
        let entries: Vec<(Option<&Value>, Option<&Value>)> = match &map {
            Expr::Literal(Value::Map(entries)) => {
                entries.iter().map(|(k, v)| (Some(k), Some(v))).collect()
            }
            Expr::Map(entries) => entries.iter().map(|(k, v)| (k.literal(), v.literal())).collect(),
            _ => Vec::new(),
        };
        for (key, value) in entries {
            let Some(Value::Str(key)) = key else { continue };
            let value = value.and_then(Value::as_bytes).unwrap_or_default();
            if let Err(cause) =
                config::check_metadata_key(key).and(config::check_metadata_value(key, value))
            {
                self.error(span, cause);
            }
        }
        self.fold(map)
    }

    /// `headers(x)` and `trailers(x)`
    pub(super) fn envelope(&mut self, name: &str, ast: Ast<'a>, span: Span) -> Typed {
        let Expr::Slot(of) = self.expr(ast, None).expr else {
            return self.error(
                ast.span,
                format!("`{name}` takes the variable that a call's answer or a stream is kept in"),
            );
        };
        let into = self.graph.slot();
        self.graph.emit(Op::ReadEnvelope { of, trailers: name == "trailers", into }, span);
        Typed::new(Expr::Slot(into), Type::map(Type::String, Type::Bytes), span)
    }

    /// An entry of `headers(x)` is a string, unless its key ends in `-bin`.
    pub(super) fn envelope_entry(
        &mut self,
        base: Ast<'a>,
        key: Option<Value>,
        entry: Typed,
    ) -> Typed {
        let is_envelope =
            ["headers", "trailers"].iter().any(|name| base.as_call_of(name).is_some())
                && entry.ty == Type::Bytes;
        match key {
            Some(Value::Str(key)) if is_envelope && key.contains(char::is_uppercase) => {
                self.error(entry.origin, "the keys of metadata are in lower case")
            }
            Some(Value::Str(key)) if is_envelope && !key.ends_with("-bin") => {
                self.convert(entry, Conversion::String, Type::String)
            }
            _ => entry,
        }
    }
}
