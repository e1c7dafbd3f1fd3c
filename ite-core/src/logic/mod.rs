//! Linear temporal logic on finite paths, and its automata.
//!
//! It knows nothing of tests. A path is a word of [`Letter`]s, each of which says what atoms hold at
//! a position and how the path goes on from there.

mod automaton;
mod patterns;
#[cfg(test)]
mod tests;

use std::ops::Not;

use rustc_hash::FxHashMap;

pub use automaton::{Automaton, Letter, TooLarge};
pub use patterns::{Scope, Shape};

/// How a position is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    Default,
    True,
    False,
    Error,
}

/// An index into [`Formulas`], whose lowest bit negates it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Formula(u32);

impl Formula {
    pub const TRUE: Formula = Formula(0);
    pub const FALSE: Formula = Formula(1);
    /// The path is not empty.
    const HERE: Formula = Formula(2);

    fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    fn negated_if(self, negate: bool) -> Formula {
        Formula(self.0 ^ u32::from(negate))
    }
}

impl Not for Formula {
    type Output = Formula;

    fn not(self) -> Formula {
        self.negated_if(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Node {
    True,
    Atom(u32),
    Exit(Exit),
    And(Formula, Formula),
    Next(Formula),
    Until(Formula, Formula),
    /// A take and a give, and how many takes are open.
    Balance(Formula, Formula, u32),
}

/// Formulas, each kept once.
#[derive(Clone)]
pub struct Formulas {
    /// Each with whether it holds on the empty path.
    nodes: Vec<(Node, bool)>,
    known: FxHashMap<Node, Formula>,
}

impl Default for Formulas {
    fn default() -> Formulas {
        let mut formulas = Formulas { nodes: Vec::new(), known: FxHashMap::default() };
        formulas.add(Node::True);
        formulas.add(Node::Until(Formula::TRUE, Formula::TRUE));
        formulas
    }
}

impl Formulas {
    fn add(&mut self, node: Node) -> Formula {
        let on_empty = match node {
            Node::True | Node::Balance(_, _, 0) => true,
            Node::And(a, b) => self.holds_on_empty(a) && self.holds_on_empty(b),
            _ => false,
        };
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push((node, on_empty));
            Formula(self.nodes.len() as u32 * 2 - 2)
        })
    }

    fn node(&self, formula: Formula) -> Node {
        self.nodes[formula.0 as usize / 2].0
    }

    fn holds_on_empty(&self, formula: Formula) -> bool {
        self.nodes[formula.0 as usize / 2].1 != formula.is_negated()
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn atom(&mut self, number: u32) -> Formula {
        self.add(Node::Atom(number))
    }

    pub fn and(&mut self, a: Formula, b: Formula) -> Formula {
        match (a.min(b), a.max(b)) {
            (Formula::TRUE, other) => other,
            (Formula::FALSE, _) => Formula::FALSE,
            (a, b) if a == b => a,
            (a, b) => self.add(Node::And(a, b)),
        }
    }

    pub fn or(&mut self, a: Formula, b: Formula) -> Formula {
        !self.and(!a, !b)
    }

    /// Their conjunction, as a tree that is not deep.
    pub fn all(&mut self, parts: &[Formula]) -> Formula {
        match parts {
            [] => Formula::TRUE,
            [only] => *only,
            _ => {
                let (left, right) = parts.split_at(parts.len() / 2);
                let (left, right) = (self.all(left), self.all(right));
                self.and(left, right)
            }
        }
    }

    /// There is a next position, and `then` holds there.
    pub fn next(&mut self, then: Formula) -> Formula {
        self.add(Node::Next(then))
    }

    /// Like `next`, by this exit.
    pub fn by(&mut self, exit: Exit, then: Formula) -> Formula {
        let (exit, next) = (self.add(Node::Exit(exit)), self.next(then));
        self.and(exit, next)
    }

    pub fn until(&mut self, meanwhile: Formula, goal: Formula) -> Formula {
        self.add(Node::Until(meanwhile, goal))
    }

    pub fn unless(&mut self, meanwhile: Formula, goal: Formula) -> Formula {
        let neither = self.and(!meanwhile, !goal);
        !self.until(!goal, neither)
    }

    pub fn eventually(&mut self, goal: Formula) -> Formula {
        self.until(Formula::TRUE, goal)
    }

    pub fn always(&mut self, invariant: Formula) -> Formula {
        !self.eventually(!invariant)
    }

    /// Each take has a later give of its own. A take that ends in an error has taken nothing.
    /// Both have to speak of one position only.
    pub fn balance(&mut self, take: Formula, give: Formula) -> Formula {
        let failed = self.add(Node::Exit(Exit::Error));
        let take = self.and(take, !failed);
        self.add(Node::Balance(take, give, 0))
    }
}
