//! Where tests name the parts of an interface.

use crate::interface::{BlockId, EnumId, MessageId};
use crate::{Span, Value};

#[derive(Clone, Debug)]
pub struct Usage {
    pub item: Used,
    /// The name, as it is written.
    pub span: Span,
    pub test: Option<String>,
    /// The macro calls that lead there, outermost first.
    pub calls: Vec<Span>,
}

#[derive(Clone, Debug)]
pub enum Used {
    Block(BlockId),
    /// A field with this index.
    Field(MessageId, u32),
    /// A literal that is sent in a field.
    Literal(MessageId, u32, Value),
    /// A message that is sent, with the indices of the fields that it names.
    Message(MessageId, Vec<u32>),
    EnumValue(EnumId, String),
}

impl Used {
    /// Whether both are the same block, field or value of an enumeration.
    pub fn is_same(&self, other: &Used) -> bool {
        match (self, other) {
            (Used::Block(a), Used::Block(b)) => a == b,
            (Used::Field(a, i), Used::Field(b, j)) => (a, i) == (b, j),
            (Used::EnumValue(a, x), Used::EnumValue(b, y)) => (a, x) == (b, y),
            _ => false,
        }
    }
}
