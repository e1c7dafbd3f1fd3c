//! What is known of values before the run.

use ite_core::eval::Scope;
use ite_core::expr::{Expr, Input, Slot};

use ite_core::{Interface, Span, Value};
use rustc_hash::FxHashMap;

/// An index into [`Values`].
pub type Id = u32;

pub enum Known {
    Value(Value),
    /// A value of the run. Two that are computed alike from the same ones are one.
    Symbol {
        span: Span,
        /// Its elements, if it is a list that is written out.
        items: Option<Vec<Id>>,
        /// It stands for the values of all later rounds of a loop, so no variable takes it.
        many: bool,
    },
}

#[derive(Default)]
pub struct Values {
    pub all: Vec<Known>,
    ids: FxHashMap<String, Id>,
    locals: FxHashMap<u32, Id>,
}

/// Where an expression is evaluated.
pub struct Site<'a> {
    pub interface: &'a Interface,
    pub slots: &'a [(Slot, Id)],
    pub span: Span,
    /// Tells apart the nodes, and the visits to one.
    pub visit: (u32, u8),
}

/// The visits to a node whose values are told apart.
pub const VISITS: u8 = 2;

impl Values {
    fn intern(&mut self, key: String, known: impl FnOnce() -> Known) -> Id {
        *self.ids.entry(key).or_insert_with(|| {
            self.all.push(known());
            self.all.len() as Id - 1
        })
    }

    pub fn value(&mut self, value: Value) -> Id {
        self.intern(format!("={value:?}"), || Known::Value(value))
    }

    pub fn known(&self, id: Id) -> Option<&Value> {
        if let Known::Value(value) = &self.all[id as usize] { Some(value) } else { None }
    }

    pub fn is_many(&self, id: Id) -> bool {
        matches!(self.all[id as usize], Known::Symbol { many: true, .. })
    }

    /// A value that arises here.
    pub fn fresh(&mut self, site: &Site, which: usize) -> Id {
        self.intern(format!("{:?}{which}", site.visit), || Known::Symbol {
            span: site.span,
            items: None,
            many: site.visit.1 >= VISITS,
        })
    }

    pub fn eval(&mut self, site: &Site, expr: &Expr) -> Id {
        let operands: Vec<Id> = match expr {
            Expr::Literal(value) => return self.value(value.clone()),
            Expr::Slot(slot) => {
                return site
                    .slots
                    .iter()
                    .find(|(own, _)| own == slot)
                    .map_or_else(|| self.fresh(site, slot.index() + 1), |(_, id)| *id);
            }
            Expr::Input(Input::Uuid | Input::Now | Input::Clock) => {
                return self.fresh(site, std::ptr::from_ref(expr).addr());
            }
            Expr::Admit { value, .. } => return self.eval(site, value),
            // What a function makes of a known value is known too.
            Expr::Let(number, parts) => {
                let value = self.eval(site, &parts[0]);
                self.locals.insert(*number, value);
                return self.eval(site, &parts[1]);
            }
            Expr::Local(number) if let Some(id) = self.locals.get(number) => return *id,
            _ => expr.operands().into_iter().map(|operand| self.eval(site, operand)).collect(),
        };
        // The operation alone, with its operands as the first slots.
        let mut operation = expr.clone();
        (0..)
            .zip(operation.operands_mut())
            .for_each(|(slot, operand)| *operand = Expr::Slot(Slot(slot)));
        let slots: Option<Vec<Value>> =
            operands.iter().map(|id| self.known(*id).cloned()).collect();
        if let Some(value) = slots.and_then(|slots| {
            Scope { slots: &slots, ..Scope::empty(site.interface) }.eval(&operation).ok()
        }) {
            return self.value(value);
        }
        let (many, items) = (
            operands.iter().any(|id| self.is_many(*id)),
            matches!(expr, Expr::List(_)).then(|| operands.clone()),
        );
        self.intern(format!("{operation:?}{operands:?}"), || Known::Symbol {
            span: site.span,
            items,
            many,
        })
    }
}
