//! Variables and their scopes.

use ite_core::Span;
use ite_core::expr::{Expr, Slot};
use ite_core::plan::{self, NodeId, View};
use rustc_hash::FxHashMap;

use super::names::is_reserved;
use super::{Lower, Typed};
use crate::syntax::ast::Name;
use crate::types::Type;

/// The most variables that a tracer shows at one step.
const MAX_IN_VIEW: usize = 100;

pub struct Variable<'a> {
    name: &'a str,
    /// A slot, or the literal that a parameter stands for.
    pub value: Typed,
    /// The variable of the same name that this one hides.
    hides: Option<usize>,
}

#[derive(Default)]
pub struct Variables<'a> {
    all: Vec<Variable<'a>>,
    newest: FxHashMap<&'a str, usize>,
    /// Those before this index are out of sight, as a caller's are in a macro.
    floor: usize,
}

/// What [`Variables::leave`] goes back to.
#[derive(Clone, Copy)]
pub struct Mark(usize, usize);

impl<'a> Variables<'a> {
    pub fn enter(&self) -> Mark {
        Mark(self.all.len(), self.floor)
    }

    /// Enters a scope that sees nothing of the present one.
    pub fn enter_apart(&mut self) -> Mark {
        let mark = self.enter();
        self.floor = self.all.len();
        mark
    }

    pub fn leave(&mut self, Mark(count, floor): Mark) {
        for variable in self.all.drain(count..).rev() {
            match variable.hides {
                Some(hidden) => self.newest.insert(variable.name, hidden),
                None => self.newest.remove(variable.name),
            };
        }
        self.floor = floor;
    }

    fn index(&self, name: &str) -> Option<usize> {
        self.newest.get(name).copied().filter(|&index| index >= self.floor)
    }

    pub fn get(&self, name: &str) -> Option<&Typed> {
        self.index(name).map(|index| &self.all[index].value)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Typed> {
        self.index(name).map(|index| &mut self.all[index].value)
    }

    pub fn since(&self, Mark(count, _): Mark) -> Vec<(&'a str, Typed)> {
        self.all[count..].iter().map(|variable| (variable.name, variable.value.clone())).collect()
    }

    /// Those that stand for a literal, in or out of sight.
    pub fn literals(&self) -> impl Iterator<Item = (&'a str, &ite_core::Value)> {
        self.all.iter().filter_map(|variable| Some((variable.name, variable.value.expr.literal()?)))
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.all[self.floor..].iter().map(|variable| variable.name)
    }
}

impl<'a> Lower<'a> {
    pub(super) fn bind(&mut self, name: Name<'a>, value: Typed) {
        if is_reserved(name.text) && name.text != "_" {
            self.error(
                name.span,
                format!("`{}` is a built-in value, so it cannot be a variable", name.text),
            );
        }
        let variables = &mut self.variables;
        let hides = variables.newest.insert(name.text, variables.all.len());
        variables.all.push(Variable { name: name.text, value, hides });
    }

    /// Notes for a tracer which variables the next node sees.
    pub(super) fn note_view(&mut self, span: Span) {
        if !self.is_traced {
            return;
        }
        let all = &self.variables;
        let first = all.floor.max(all.all.len().saturating_sub(MAX_IN_VIEW));
        let seen =
            (first..).zip(&all.all[first..]).filter(|(at, own)| all.index(own.name) == Some(*at));
        let variables = seen.map(|(_, own)| plan::Variable {
            name: own.name.to_owned(),
            ty: own.value.ty.spell(self.interface),
            value: own.value.expr.clone(),
        });
        let view = View {
            from: NodeId::new(self.graph.plan.nodes.len()),
            span,
            variables: variables.collect(),
        };
        self.graph.plan.views.push(view);
    }

    pub(super) fn bind_slot(&mut self, name: Name<'a>, slot: Slot, ty: Type) {
        self.bind(name, Typed::new(Expr::Slot(slot), ty, name.span));
    }

    pub(super) fn read_variable(&mut self, name: &str, span: Span) -> Option<Typed> {
        let mut value = self.variables.get(name)?.clone();
        if let Expr::Slot(slot) = value.expr {
            value.origin = span;
            if value.ty != Type::Unknown {
                self.graph.note_read(slot, span);
            }
        }
        Some(value)
    }

    /// The slot and the type of a variable that is about to be assigned.
    pub(super) fn assignable(&mut self, name: Name) -> (Slot, Type) {
        let text = name.text;
        let diagnostic = match self.variables.get(text) {
            Some(Typed { expr: Expr::Slot(slot), ty, .. }) => return (*slot, ty.clone()),
            Some(_) => self
                .diagnostic(name.span, format!("`{text}` is the test's case, so it cannot change")),
            None if self.shared.contains_key(text) => self.diagnostic(
                name.span,
                format!("`{text}` belongs to `setup`, so it cannot change here"),
            ),
            None if self.names.constants.contains_key(text) => {
                self.diagnostic(name.span, format!("`{text}` is a constant, so it cannot change"))
            }
            None => self
                .diagnostic(name.span, format!("`{text}` is not defined"))
                .label(format!("write `let {text} = …` to define it")),
        };
        self.report(diagnostic);
        (self.graph.slot(), Type::Unknown)
    }
}
