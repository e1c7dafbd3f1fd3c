//! What a project declares for learning and for testing from models: alphabets, models and purposes.

mod alphabet;
mod graph;
mod labels;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::expr::{Expr, Slot};
use crate::logic::{Formula, Formulas};
use crate::pattern::Pattern;
use crate::plan::NodeId;
use crate::{Plan, Span, Suite, Value};
pub use alphabet::{Actor, Alphabet, Declared, Input, Watched};
pub use graph::Graph;
pub use labels::{Observation, SILENCE, parts, spelled, stream_of};

/// All such declarations of a project.
#[derive(Default)]
pub struct Models {
    /// It has no tests.
    pub suite: Suite,
    pub alphabets: Vec<Alphabet>,
    pub models: Vec<Model>,
    /// Each is its model once more, with what the purpose adds.
    pub purposes: Vec<Model>,
    /// The rules about inputs and outputs that stand in no declaration.
    pub rules: Vec<LabelRule>,
}

/// Processes on shared variables. Each transition runs as a whole.
#[derive(Clone, Default)]
pub struct Model {
    pub alphabet: Alphabet,
    /// The bodies of all transitions.
    pub plan: Plan,
    /// Each with its first value. A channel is a list.
    pub variables: Vec<(String, Slot, Value)>,
    pub transitions: Vec<Transition>,
    /// The names of what tests can cover.
    pub goals: Vec<String>,
    pub invariants: Vec<Condition>,
    /// A state in which nothing can happen is no deadlock if one of these holds.
    pub ends: Vec<Condition>,
    pub purpose: Option<Purpose>,
}

#[derive(Clone)]
pub struct Transition {
    /// An index into the alphabet's inputs, unless the model takes it by itself.
    pub input: Option<usize>,
    pub start: NodeId,
    pub reads: Vec<Slot>,
    pub goal: usize,
    /// It belongs to a purpose, which allows only the inputs that it has a transition for.
    pub is_stimulus: bool,
}

#[derive(Clone)]
pub struct Condition {
    pub expr: Expr,
    pub reads: Vec<Slot>,
    pub span: Span,
}

#[derive(Clone, Default)]
pub struct Purpose {
    pub name: String,
    /// The inputs to start with.
    pub first: Vec<usize>,
    /// They have to hold one after the other.
    pub reach: Vec<Condition>,
    pub avoid: Vec<Condition>,
}

/// A statement that only a model has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Act {
    /// Without this, the transition cannot be taken.
    Require(Expr),
    /// Any element of a list.
    Choose(Slot, Expr),
    Reply(Expr),
    /// Answers with the error of this name.
    Refuse(String),
    /// A message of the watched stream with this index, or else a label.
    Emit(Option<usize>, Expr),
    Cover(usize),
}

/// A rule about the inputs and outputs of a model.
#[derive(Clone)]
pub struct LabelRule {
    pub name: String,
    pub span: Span,
    pub formulas: Arc<Formulas>,
    pub formula: Formula,
    /// For each atom: whether it is about inputs, and the pattern of their labels.
    pub atoms: Vec<(bool, Pattern)>,
}
