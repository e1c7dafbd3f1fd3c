//! Constants.
//!
//! A constant whose value is known now is checked anew where it is used, so `{ key: "a" }` or
//! `DESCEND` takes its type from there. One that reads the outside world is evaluated once a run.

use ite_core::Span;
use ite_core::expr::{ConstantId, Expr};
use ite_core::plan::Needs;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Lower, Typed};
use crate::syntax::ast::{Const, ExprKind};
use crate::types::Type;

/// A constant's name, the type expected of it, and whether it is only compared with.
type Key<'a> = (&'a str, Option<Type>, bool);

#[derive(Default)]
pub struct Constants<'a> {
    values: Vec<Expr>,
    /// Nothing where a trial failed.
    instances: FxHashMap<Key<'a>, Option<(Typed, Needs)>>,
    open: Vec<&'a str>,
    used: FxHashSet<&'a str>,
}

impl Constants<'_> {
    pub fn add(&mut self, value: Expr) -> ConstantId {
        self.values.push(value);
        ConstantId::new(self.values.len() - 1)
    }

    pub fn into_values(self) -> Vec<Expr> {
        self.values
    }
}

impl<'a> Lower<'a> {
    pub(super) fn constant(
        &mut self,
        constant: &'a Const<'a>,
        span: Span,
        hint: Option<&Type>,
    ) -> Typed {
        let name = constant.name.text;
        if self.constants.open.contains(&name) {
            return self.error(span, format!("`{name}` is defined by itself"));
        }
        self.constants.used.insert(name);
        let alone = self.instance(constant, (name, None, false), true);
        let settled =
            |(value, _): &(Typed, Needs)| value.expr.literal().is_none() || constant.ty.is_some();
        let key = (name, hint.cloned(), self.comparing);
        let Some((mut value, needs)) =
            alone.filter(settled).or_else(|| self.instance(constant, key, false))
        else {
            self.failures += 1;
            return Typed::unknown(span);
        };
        self.needs.tools.extend(needs.tools);
        for id in needs.constants {
            if !self.needs.constants.contains(&id) {
                self.needs.constants.push(id);
            }
        }
        for input in needs.inputs {
            if !self.needs.inputs.iter().any(|(_, span)| *span == input.1) {
                self.needs.inputs.push(input);
            }
        }
        value.origin = span;
        value
    }

    fn instance(
        &mut self,
        constant: &'a Const<'a>,
        key: Key<'a>,
        trial: bool,
    ) -> Option<(Typed, Needs)> {
        match self.constants.instances.get(&key) {
            // A failed trial hid its errors, so the real use runs again to report them.
            Some(known) if known.is_some() || trial || self.quiet => return known.clone(),
            _ => {}
        }
        let (mark, uses) = (self.variables.enter_apart(), self.usages.as_ref().map_or(0, Vec::len));
        let outer =
            (std::mem::take(&mut self.needs), self.quiet, self.comparing, self.failures, self.dead);
        (self.quiet, self.comparing, self.dead) = (self.quiet || trial, key.2, false);
        self.constants.open.push(key.0);
        let mut value = match &constant.ty {
            Some(ty) => {
                let ty = self.type_named(ty);
                self.value(&constant.value, &ty)
            }
            None => self.expr(&constant.value, key.1.as_ref()),
        };
        self.constants.open.pop();
        let (mut needs, failed) = (std::mem::take(&mut self.needs), self.failures > outer.3);
        (self.needs, self.quiet, self.comparing, self.failures, self.dead) = outer;
        self.variables.leave(mark);
        self.usages.iter_mut().filter(|_| failed && trial).for_each(|usages| usages.truncate(uses));
        if !failed && value.expr.literal().is_none() {
            let id = self.constants.add(value.expr);
            value.expr = Expr::Constant(id);
            needs.constants.push(id);
        }
        // Once reported, an error needs no second report.
        let reported = (failed && !trial && !self.quiet)
            .then(|| (Typed::unknown(value.origin), Needs::default()));
        let instance = (!failed).then_some((value, needs));
        self.constants.instances.insert(key, instance.clone().or(reported));
        instance
    }

    pub(super) fn constant_being_defined(&self) -> Option<&'a str> {
        self.constants.open.last().copied()
    }

    /// Checks a constant that nothing uses, unless only a use could tell its type.
    pub(super) fn check_constant(&mut self, constant: &'a Const<'a>) {
        let open = constant.ty.is_none()
            && match constant.value.kind {
                ExprKind::Braces(_) | ExprKind::List(_) => true,
                ExprKind::Name(name) => !self.names.enum_values(self.interface, name).is_empty(),
                _ => false,
            };
        if !open && !self.constants.used.contains(constant.name.text) {
            self.constant(constant, constant.name.span, None);
            self.needs = Needs::default();
        }
    }
}
