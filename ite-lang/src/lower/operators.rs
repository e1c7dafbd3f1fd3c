//! The types of operators.

use ite_core::Span;
use ite_core::expr::{Binary, Expr, Relation, Unary};

use super::{Ast, Lower, Typed};
use crate::syntax::ast::ExprKind;
use crate::types::Type;

impl<'a> Lower<'a> {
    pub(super) fn unary(
        &mut self,
        op: Unary,
        operand: Ast<'a>,
        span: Span,
        hint: Option<&Type>,
    ) -> Typed {
        let value = match op {
            Unary::Not => self.value(operand, &Type::Bool),
            _ => self.expr(operand, hint),
        };
        if op == Unary::Negate
            && !(value.ty.is_number()
                || matches!(value.ty, Type::Duration | Type::Json | Type::Unknown))
        {
            return self.error(span, format!("{} cannot be negated", self.describe(&value.ty)));
        }
        Typed::new(self.fold(Expr::Unary(op, Box::new(value.expr))), value.ty, span)
    }

    pub(super) fn binary(
        &mut self,
        op: Binary,
        left: Ast<'a>,
        right: Ast<'a>,
        span: Span,
        hint: Option<&Type>,
    ) -> Typed {
        let (left, right, ty) = match op {
            Binary::And | Binary::Or => (
                self.value(left, &Type::Bool).expr,
                self.value(right, &Type::Bool).expr,
                Type::Bool,
            ),
            Binary::Compare(relation) => {
                let (left, right) = self.comparands(relation, left, right);
                (left, right, Type::Bool)
            }
            Binary::In => {
                let whole = self.expr(right, None);
                let part = match &whole.ty {
                    Type::List(part) | Type::Map(part, _) => (**part).clone(),
                    Type::Record(_) => Type::String,
                    Type::Json | Type::Unknown => Type::Unknown,
                    ty if ty.is_text() => Type::Bytes,
                    other => {
                        return self.error(
                            right.span,
                            format!("`in` does not apply to {}", self.describe(other)),
                        );
                    }
                };
                (self.comparand(Relation::Equal, &part, left, true).expr, whole.expr, Type::Bool)
            }
            _ => {
                let whole = hint;
                let hint = hint.filter(|hint| {
                    matches!(hint, Type::List(_) | Type::Float | Type::Single | Type::String)
                });
                let left = self.expr(left, hint);
                let list =
                    Some(&left.ty).filter(|ty| matches!(ty, Type::List(e) if **e != Type::Unknown));
                let right = self.expr(right, hint.or(list));
                let (left, right) = match (&left.ty, &right.ty, whole) {
                    (Type::Cell, Type::Cell, None) => {
                        let error = self.diagnostic(span, "these cells could be numbers or text");
                        return self
                            .report(error.label("write `int(…)` or `string(…)` around one"));
                    }
                    (Type::Cell, Type::Cell, Some(ty)) => {
                        (self.coerce(left, ty, span), self.coerce(right, ty, span))
                    }
                    _ => {
                        let [first, second] =
                            [left.ty.clone(), right.ty.clone()].map(|ty| match (op, ty) {
                                (Binary::Multiply | Binary::Divide, Type::Duration) => Type::Int,
                                (_, Type::Timestamp) => Type::Duration,
                                (_, ty) => ty,
                            });
                        (self.cell_as(left, &second), self.cell_as(right, &first))
                    }
                };
                let Some((operands, ty)) = self.arithmetic_types(op, &left.ty, &right.ty) else {
                    let (left, right) = (self.describe(&left.ty), self.describe(&right.ty));
                    return self.error(
                        span,
                        format!("`{}` does not apply to {left} and {right}", op.symbol()),
                    );
                };
                (
                    self.coerce(left, &operands, span).expr,
                    self.coerce(right, &operands, span).expr,
                    ty,
                )
            }
        };
        Typed::new(self.fold(Expr::Binary(op, Box::new(left), Box::new(right))), ty, span)
    }

    /// A cell takes the type of what it meets.
    fn cell_as(&mut self, value: Typed, other: &Type) -> Typed {
        let origin = value.origin;
        if value.ty == Type::Cell { self.coerce(value, other, origin) } else { value }
    }

    /// The type that both operands are converted to, and the type of the result.
    fn arithmetic_types(&self, op: Binary, left: &Type, right: &Type) -> Option<(Type, Type)> {
        use Binary::{Add, Divide, Multiply, Remainder, Subtract};
        use Type::{Duration, Int, Json, Timestamp, Unknown};
        let numeric = |ty: &Type| ty.is_number() || *ty == Json;
        let both = match (left, op, right) {
            (Unknown, ..) | (.., Unknown) => Unknown,
            (Int, _, Int) => Int,
            (a, _, b) if numeric(a) && numeric(b) => Type::Float,
            (Duration, Add | Subtract | Remainder, Duration)
            | (Duration, Multiply | Divide, Int)
            | (Int, Multiply, Duration)
            | (Timestamp, Subtract, Timestamp) => return Some((Unknown, Duration)),
            (Timestamp, Add | Subtract, Duration) | (Duration, Add, Timestamp) => {
                return Some((Unknown, Timestamp));
            }
            (Type::String | Json, Add, Type::String | Json) => Type::String,
            (a, Add, b) if a.is_text() && b.is_text() => Type::Bytes,
            (Type::List(_), Add, Type::List(_)) => left.join(right, self.interface)?,
            _ => return None,
        };
        Some((both.clone(), both))
    }

    /// The two sides of a comparison. The one that has a type of its own gives the other its hint.
    pub(super) fn comparands(
        &mut self,
        relation: Relation,
        left: Ast<'a>,
        right: Ast<'a>,
    ) -> (Expr, Expr) {
        let needs_hint = match &left.kind {
            ExprKind::Name(name) => self.variables.get(name).is_none(),
            kind => matches!(kind, ExprKind::Braces(_) | ExprKind::List(_) | ExprKind::Literal(_)),
        };
        let swap = needs_hint
            && !matches!(
                right.kind,
                ExprKind::Braces(_) | ExprKind::List(_) | ExprKind::Literal(_)
            )
            && right.as_name().is_none_or(|name| self.variables.get(name).is_some());
        let (first, second) = if swap { (right, left) } else { (left, right) };
        let mut first = self.expr(first, None);
        if let Type::Outcome(reply) = first.ty.clone() {
            first = self.coerce(first, &reply, left.span);
        }
        let second = if first.ty == Type::Cell {
            let second = self.expr(second, None);
            if second.ty == Type::Cell && relation.is_order() {
                self.error(left.span, "these cells could be numbers or text: write `int(…)` or `string(…)` around one");
            }
            first = self.cell_as(first, &second.ty);
            second.expr
        } else {
            self.comparand(relation, &first.ty, second, true).expr
        };
        if swap { (second, first.expr) } else { (first.expr, second) }
    }

    /// What a subject of type `ty` is compared with. Numbers keep their own precision.
    pub(super) fn comparand(
        &mut self,
        relation: Relation,
        ty: &Type,
        ast: Ast<'a>,
        any_number: bool,
    ) -> Typed {
        if relation.is_order() && !ty.is_ordered() {
            return self.error(
                ast.span,
                format!("`{}` does not apply to {}", relation.symbol(), self.describe(ty)),
            );
        }
        let comparing = std::mem::replace(&mut self.comparing, true);
        let value = self.expr(ast, Some(ty));
        self.comparing = comparing;
        match (ty, &value.ty) {
            (Type::Int, Type::Float | Type::Single) if !any_number => {
                self.coerce(value, ty, ast.span)
            }
            (a, b) if (a.is_number() && b.is_number()) || (a.is_text() && b.is_text()) => value,
            (Type::Int, Type::Enum(_)) => value,
            (_, Type::Json)
                if value.expr.literal().is_none()
                    && ty.fit(&Type::Json, self.interface).is_ok() =>
            {
                value
            }
            (Type::Tool(_), Type::Tool(_)) => value,
            _ => self.coerce(value, ty, ast.span),
        }
    }
}
