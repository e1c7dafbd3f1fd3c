//! The built-in functions.

use ite_core::expr::{Conversion, Expr, Input, Unary};
use ite_core::interface::{MessageId, WellKnown};
use ite_core::{Span, Value};

use super::{Ast, Lower, Typed};
use crate::syntax::ast::Entry;
use crate::types::Type;

pub const NAMES: [&str; 12] = [
    "any",
    "bytes",
    "env",
    "file",
    "int",
    "len",
    "near",
    "now",
    "secret",
    "string",
    "unchecked",
    "uuid",
];

/// A macro or a function of the user's may hide these.
const SPARE_NAMES: [&str; 7] = ["cell", "headers", "json", "narrow", "table", "trailers", "zeros"];

impl<'a> Lower<'a> {
    /// The arguments of a function that takes `N` without names.
    pub(super) fn positional<const N: usize>(
        &mut self,
        name: &str,
        arguments: &'a [Entry<'a>],
        span: Span,
    ) -> Option<[Ast<'a>; N]> {
        let values: Vec<Ast> =
            arguments.iter().filter(|a| a.key.is_none()).map(|a| &a.value).collect();
        let values = values.try_into().ok().filter(|_| arguments.len() == N);
        if values.is_none() {
            let count =
                ["no arguments", "one argument, without a name", "two arguments, without names"][N];
            self.error(span, format!("`{name}` takes {count}"));
        }
        values
    }

    pub(super) fn builtin(
        &mut self,
        callee: Ast<'a>,
        arguments: &'a [Entry<'a>],
        span: Span,
        hint: Option<&Type>,
    ) -> Typed {
        let name = callee.as_name().unwrap_or_default();
        let result = match name {
            "uuid" | "now" => self.positional(name, arguments, span).map(|[]| match name {
                "uuid" => Typed::new(Expr::Input(Input::Uuid), Type::String, span),
                _ => Typed::new(Expr::Input(Input::Now), Type::Timestamp, span),
            }),
            "any" => {
                self.positional(name, arguments, span).map(|[ty, value]| self.pack(ty, value, span))
            }
            "near" => {
                Some(self.error(span, "`near` is a pattern, which can only stand after `=>`"))
            }
            _ if let Some(function) = self.names.functions.get(name) => {
                Some(self.function_call(function, arguments, span, hint))
            }
            "narrow" if !self.names.macros.contains_key(name) => {
                Some(self.narrow(&arguments.iter().map(|own| &own.value).collect::<Vec<_>>(), span))
            }
            _ if NAMES.contains(&name)
                || (SPARE_NAMES.contains(&name) && !self.names.macros.contains_key(name)) =>
            {
                self.positional(name, arguments, span)
                    .map(|[value]| self.function(name, value, span, hint))
            }
            _ if name.is_empty() || self.names.macros.contains_key(name) => {
                let error = self.diagnostic(span, "a call cannot be part of an expression");
                Some(self.report(error.label("give it a step of its own: `let x = …`")))
            }
            _ => {
                let error =
                    self.diagnostic(callee.span, format!("there is no macro or function `{name}`"));
                let known = NAMES
                    .into_iter()
                    .chain(SPARE_NAMES)
                    .chain(self.names.macros.keys().chain(self.names.functions.keys()).copied());
                Some(self.report(
                    match self.interface.blocks.iter().any(|block| block.name == name) {
                        true => {
                            error.label(format!("a block is called on its tool: `TOOL.{name}(…)`"))
                        }
                        false => match ite_core::diagnostic::closest(name, known) {
                            Some(other) => error.label(format!("did you mean `{other}`?")),
                            None => error,
                        },
                    },
                ))
            }
        };
        result.unwrap_or_else(|| Typed::unknown(span))
    }

    /// A function of one argument.
    fn function(
        &mut self,
        name: &str,
        argument: Ast<'a>,
        span: Span,
        hint: Option<&Type>,
    ) -> Typed {
        let value = match name {
            "unchecked" => return Typed { unchecked: true, ..self.expr(argument, hint) },
            "env" | "secret" | "file" => return self.input(name, argument, span, hint),
            "table" => return self.table(argument, span),
            "headers" | "trailers" => return self.envelope(name, argument, span),
            "cell" => return Typed { ty: Type::Cell, ..self.value(argument, &Type::String) },
            "zeros" => self.value(argument, &Type::Int),
            _ => self.expr(argument, None),
        };
        let ty = &value.ty;
        let open = matches!(ty, Type::Json | Type::Unknown);
        let convert = |conversion| Expr::Convert(conversion, Box::new(value.expr.clone()));
        let (expr, ty) = match name {
            "len" if open || ty.is_text() || matches!(ty, Type::List(_) | Type::Map(..)) => {
                (Expr::Unary(Unary::Length, Box::new(value.expr.clone())), Type::Int)
            }
            "zeros" => (Expr::Unary(Unary::Zeros, Box::new(value.expr.clone())), Type::Bytes),
            "json" if open || ty.is_text() => {
                (Expr::Unary(Unary::ParseJson, Box::new(value.expr.clone())), Type::Json)
            }
            "int" if *ty == Type::Cell => return self.coerce(value, &Type::Int, span),
            "string" if ty.is_printable() => (convert(Conversion::String), Type::String),
            "bytes" if ty.is_printable() => (convert(Conversion::Bytes), Type::Bytes),
            "int"
                if open
                    || ty.is_number()
                    || ty.is_text()
                    || matches!(ty, Type::Enum(_) | Type::Bool) =>
            {
                (convert(Conversion::Int), Type::Int)
            }
            _ => {
                return self.error(
                    argument.span,
                    format!("`{name}` does not apply to {}", self.describe(ty)),
                );
            }
        };
        Typed::new(self.fold(expr), ty, span)
    }

    fn input(&mut self, name: &str, argument: Ast<'a>, span: Span, hint: Option<&Type>) -> Typed {
        let value = self.value(argument, &Type::String);
        let known = value.expr.literal().is_some();
        let (input, ty) = match (name, value.expr) {
            ("file", path) => {
                let folder = self.project.files[span.file as usize].folder.clone();
                (Input::File { folder, path: Box::new(path) }, Type::Bytes)
            }
            ("env", Expr::Literal(Value::Str(variable))) => {
                (Input::Env(variable.to_string()), Type::String)
            }
            (_, Expr::Literal(Value::Str(variable))) => {
                (Input::Secret(variable.to_string()), Type::String)
            }
            // A macro that is checked alone has parameters with no value.
            _ if value.ty == Type::Unknown
                || self.graph.plan.name.is_empty() && self.graph.macro_call.is_some() =>
            {
                return Typed::new(Expr::Input(Input::Uuid), Type::String, span);
            }
            _ => {
                return self
                    .error(argument.span, "the variable's name has to be known before the run");
            }
        };
        let value = Typed::new(Expr::Input(input), ty, span);
        if known && !self.dead {
            self.needs.inputs.push((value.expr.clone(), span));
        }
        match (&value.ty, hint) {
            (Type::Bytes, Some(Type::String)) => {
                self.convert(value, Conversion::String, Type::String)
            }
            _ => value,
        }
    }

    fn pack(&mut self, ty: Ast<'a>, value: Ast<'a>, span: Span) -> Typed {
        let any = self
            .interface
            .messages
            .iter()
            .position(|message| message.well_known == Some(WellKnown::Any));
        let Some(any) = any.map(MessageId::new) else {
            return self.error(span, "the IDL does not use `google.protobuf.Any`");
        };
        let Some(packing) = self.packed_type(ty) else { return Typed::unknown(span) };
        let value = self.value(value, &Type::of_kind(self.interface, packing.kind));
        if let Some((range, n)) = packing
            .ty
            .integers()
            .zip(value.expr.literal().and_then(Value::as_int))
            .filter(|(range, n)| !range.contains(n))
        {
            return self.error(
                value.origin,
                format!(
                    "{n} is outside the range of its type: {} to {}",
                    range.start(),
                    range.end()
                ),
            );
        }
        let expr = Expr::Pack {
            any,
            content: packing.message,
            url: packing.url,
            value: Box::new(value.expr),
        };
        match self.try_fold(&expr) {
            Some(Err(cause)) => self.error(span, cause),
            folded => Typed::new(
                folded.and_then(Result::ok).map_or(expr, Expr::Literal),
                Type::Message(any),
                span,
            ),
        }
    }
}
