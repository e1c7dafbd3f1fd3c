//! How the inputs and outputs of a model are bound to tools.

use bytes::Bytes;

use super::LabelRule;
use crate::interface::BlockId;
use crate::plan::ToolId;
use crate::{Plan, Span};

#[derive(Clone, Default)]
pub struct Alphabet {
    pub name: String,
    pub span: Span,
    /// Resets the system, opens the streams, and then gives each input that it is told to.
    /// There is none if the inputs are only labels.
    pub plan: Option<Plan>,
    /// It has a `reset` clause, even if that is empty.
    pub has_reset: bool,
    /// The statements by which a test resets and opens the streams.
    pub start: String,
    /// The same, with the quiet time and the ignored fields, as clauses.
    pub clauses: String,
    pub inputs: Vec<Input>,
    pub streams: Vec<Watched>,
    /// The nanoseconds after which a silent stream has said all.
    pub quiet: i128,
    /// The names of the fields that are no part of an output.
    pub ignored: Vec<String>,
    pub declared: Declared,
    pub rules: Vec<LabelRule>,
}

#[derive(Clone)]
pub struct Input {
    pub label: String,
    /// The step, as a test would write it.
    pub step: String,
    pub call: Option<(ToolId, BlockId)>,
    /// If it is always the same.
    pub request: Option<Bytes>,
}

#[derive(Clone)]
pub struct Watched {
    pub name: String,
    pub block: BlockId,
}

/// The texts by which labels name one part of a system, such as a phone.
pub type Actor = Vec<String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declared {
    /// Two inputs are independent if each names some of these, and none names one that the other does.
    pub independent: Vec<Actor>,
    /// These can be swapped, text for text.
    pub symmetric: Vec<Actor>,
}

impl Alphabet {
    /// How long a test waits for an event that has to come.
    pub fn patience(&self) -> String {
        crate::time::format_duration((self.quiet * 10).max(1_000_000_000))
    }

    pub fn silence(&self, stream: &str) -> String {
        format!("expect {stream} silent {}", crate::time::format_duration(self.quiet))
    }
}
