//! What binds names within one expression: `fn`, and `[f(x) for x in L if C]`.

use ite_core::expr::Expr;
use ite_core::{Span, Value};

use super::{Lower, Typed};
use crate::syntax::ast::{Each, Entry, Function};
use crate::types::Type;

/// The most calls of functions that one expression may unfold to.
const MAX_CALLS: u32 = 100_000;

#[derive(Default)]
pub struct Functions<'a> {
    open: Vec<&'a str>,
    calls: u32,
    locals: u32,
}

impl<'a> Lower<'a> {
    fn local(&mut self) -> u32 {
        self.functions.locals += 1;
        self.functions.locals
    }

    pub(super) fn each(&mut self, each: &'a Each<'a>, span: Span, hint: Option<&Type>) -> Typed {
        let ((list, ty), number) = (self.elements(&each.list), self.local());
        let mark = self.variables.enter();
        self.bind(each.variable, Typed::new(Expr::Local(number), ty, each.variable.span));
        let condition = each
            .condition
            .as_ref()
            .map_or(Value::Bool(true).into(), |condition| self.value(condition, &Type::Bool).expr);
        let element = match hint {
            Some(Type::List(ty)) if **ty != Type::Unknown => self.value(&each.element, ty),
            _ => self.expr(&each.element, None),
        };
        self.variables.leave(mark);
        Typed::new(
            self.fold(Expr::Each(number, Box::new([list.expr, condition, element.expr]))),
            Type::list(element.ty),
            span,
        )
    }

    pub(super) fn function_call(
        &mut self,
        function: &'a Function<'a>,
        arguments: &'a [Entry<'a>],
        span: Span,
        hint: Option<&Type>,
    ) -> Typed {
        let values =
            self.bound_arguments(function.name, &function.parameters, arguments, span, true);
        self.unfold_function(function, values, span, hint)
    }

    /// Checks a function that nothing calls, unless only a use could tell its type.
    pub(super) fn check_function(&mut self, function: &'a Function<'a>) {
        let values = function
            .parameters
            .iter()
            .map(|own| Typed::new(Expr::Local(0), self.type_named(&own.ty), own.name.span))
            .collect();
        self.unfold_function(function, values, function.name.span, Some(&Type::Unknown));
        self.needs = Default::default();
    }

    fn unfold_function(
        &mut self,
        function: &'a Function<'a>,
        values: Vec<Typed>,
        span: Span,
        hint: Option<&Type>,
    ) -> Typed {
        let name = function.name.text;
        self.functions.calls =
            if self.functions.open.is_empty() { 0 } else { self.functions.calls + 1 };
        if self.functions.open.contains(&name) {
            return self.error(span, format!("`{name}` calls itself, so it cannot be unfolded"));
        } else if self.functions.calls > MAX_CALLS {
            self.give_up(span, format!("this unfolds to more than {MAX_CALLS} calls of functions"));
        }
        self.unfolded.insert(name);
        let (mark, mut bound) = (self.variables.enter_apart(), Vec::new());
        // A literal stays one, so that it is checked where it is used.
        for (parameter, mut value) in function.parameters.iter().zip(values) {
            if value.expr.literal().is_none() {
                let number = self.local();
                bound.push((number, std::mem::replace(&mut value.expr, Expr::Local(number))));
            }
            self.bind(parameter.name, value);
        }
        self.functions.open.push(name);
        let result = match function.result.as_ref().map(|ty| self.type_named(ty)) {
            Some(ty) => self.value(&function.body, &ty),
            None => self.expr(&function.body, hint),
        };
        self.functions.open.pop();
        self.variables.leave(mark);
        let expr = bound
            .into_iter()
            .rfold(result.expr, |body, (number, value)| Expr::Let(number, Box::new([value, body])));
        Typed { expr, origin: span, ..result }
    }
}
