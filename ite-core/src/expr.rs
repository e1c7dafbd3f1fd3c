//! Expressions, after names and types have been resolved.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::Value;
use crate::interface::{EnumId, MessageId};

crate::id!(
    /// A variable of a running test.
    Slot
);
crate::id!(
    /// A constant that is only known at run time.
    ConstantId
);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Expr {
    Literal(Value),
    Slot(Slot),
    Constant(ConstantId),
    /// The field with this index, or its default.
    Field(Box<Expr>, u32),
    /// The field with this index as a pattern sees it, so possibly absent.
    Observe(Box<Expr>, u32),
    Index(Box<Expr>, Box<Expr>),
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    Message(MessageId, Vec<FieldValue>),
    /// The parts of a string, each converted to text.
    Text(Vec<Expr>),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    Convert(Conversion, Box<Expr>),
    /// Checks a value against the annotations of a message's field.
    Admit {
        message: MessageId,
        field: u32,
        value: Box<Expr>,
    },
    /// Packs a message of type `content` into a message of type `any`.
    Pack {
        any: MessageId,
        content: MessageId,
        url: String,
        value: Box<Expr>,
    },
    Input(Input),
    /// What the enclosing `Let` or `Each` with this number binds.
    Local(u32),
    /// Binds the first value for the second.
    Let(u32, Box<[Expr; 2]>),
    /// Of a list, the elements for which a condition holds, each made into a new one.
    Each(u32, Box<[Expr; 3]>),
    /// A list or a map, with another element at an index or a key. An absent one is taken out.
    Replace(Box<[Expr; 3]>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FieldValue {
    pub index: u32,
    pub value: Expr,
}

/// A value from outside the test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Input {
    Env(String),
    Secret(String),
    /// The bytes at a path, which is relative to a folder of the project.
    File {
        folder: String,
        path: Box<Expr>,
    },
    /// The message that the adapter's converter of this name makes of a string.
    Converted {
        message: MessageId,
        name: String,
        text: Box<Expr>,
    },
    Uuid,
    Now,
    /// A duration that only ever grows.
    Clock,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unary {
    Not,
    Negate,
    Length,
    ErrorCode,
    ErrorMessage,
    ErrorDetails,
    /// So many zero bytes.
    Zeros,
    ParseJson,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Compare(Relation),
    /// An element of a list, a key of a map, or a part of a text.
    In,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Relation {
    pub fn holds(self, a: &Value, b: &Value) -> bool {
        let ordered = |test: fn(Ordering) -> bool| a.compare(b).is_some_and(test);
        match self {
            Relation::Equal => a.equals(b),
            Relation::NotEqual => !a.equals(b),
            Relation::Less => ordered(Ordering::is_lt),
            Relation::AtMost => ordered(Ordering::is_le),
            Relation::Greater => ordered(Ordering::is_gt),
            Relation::AtLeast => ordered(Ordering::is_ge),
        }
    }

    pub fn is_order(self) -> bool {
        !matches!(self, Relation::Equal | Relation::NotEqual)
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Relation::Equal => "==",
            Relation::NotEqual => "!=",
            Relation::Less => "<",
            Relation::AtMost => "<=",
            Relation::Greater => ">",
            Relation::AtLeast => ">=",
        }
    }
}

impl Binary {
    pub fn symbol(self) -> &'static str {
        match self {
            Binary::Add => "+",
            Binary::Subtract => "-",
            Binary::Multiply => "*",
            Binary::Divide => "/",
            Binary::Remainder => "%",
            Binary::And => "&&",
            Binary::Or => "||",
            Binary::In => "in",
            Binary::Compare(relation) => relation.symbol(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Conversion {
    String,
    Bytes,
    Int,
    Float,
    Single,
    Timestamp,
    Enum(EnumId),
    /// Takes a value out of a `Struct`, if it is of this sort.
    Json(JsonSort),
    /// Converts every element of a list, or every value of a map.
    Each(Box<Conversion>),
    /// Converts the named entries of a record.
    Entries(Vec<(String, Conversion)>),
    /// Makes a message of a record, converting the fields with these indices.
    Message(MessageId, Vec<(u32, Option<Conversion>)>),
    /// Takes the reply out of something that may be an error.
    Reply,
    /// Reads the text of a table's cell.
    Cell(CellSort),
    /// One, and then the other.
    Both(Box<[Conversion; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CellSort {
    Bool,
    Int,
    Float,
    Duration,
    Enum(EnumId),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum JsonSort {
    Bool,
    Number,
    /// A number with no fraction, which becomes an integer.
    Whole,
    String,
    List,
    Map,
}

/// The operands of an expression, by either sort of reference.
macro_rules! operands {
    ($expr:expr, $iter:ident, $($borrow:tt)+) => {
        match $expr {
            Expr::Field(a, _) | Expr::Observe(a, _) | Expr::Unary(_, a) | Expr::Convert(_, a) => vec![a],
            Expr::Admit { value: a, .. } | Expr::Pack { value: a, .. } => vec![a],
            Expr::Input(Input::File { path: a, .. } | Input::Converted { text: a, .. }) => vec![a],
            Expr::Index(a, b) | Expr::Binary(_, a, b) => vec![a, b],
            Expr::List(items) | Expr::Text(items) => items.$iter().collect(),
            Expr::Map(entries) => entries.$iter().flat_map(|(key, value)| [key, value]).collect(),
            Expr::Message(_, fields) => fields.$iter().map(|field| $($borrow)+ field.value).collect(),
            Expr::Let(_, parts) => parts.$iter().collect(),
            Expr::Each(_, parts) | Expr::Replace(parts) => parts.$iter().collect(),
            Expr::Literal(_) | Expr::Slot(_) | Expr::Constant(_) | Expr::Input(_) | Expr::Local(_) => Vec::new(),
        }
    };
}

impl Expr {
    pub fn operands(&self) -> Vec<&Expr> {
        operands!(self, iter, &)
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        operands!(self, iter_mut, &mut)
    }

    /// Visits the variables that it reads.
    pub fn slots(&self, visit: &mut dyn FnMut(Slot)) {
        match self {
            Expr::Slot(slot) => visit(*slot),
            _ => self.operands().into_iter().for_each(|operand| operand.slots(visit)),
        }
    }

    pub fn literal(&self) -> Option<&Value> {
        match self {
            Expr::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// Whether the value follows from literal operands alone.
    pub fn is_foldable(&self) -> bool {
        match self {
            Expr::Literal(_)
            | Expr::Slot(_)
            | Expr::Constant(_)
            | Expr::Input(_)
            | Expr::Local(_) => false,
            Expr::Let(..) | Expr::Each(..) => self.is_closed(&mut Vec::new()),
            _ => self.operands().iter().all(|operand| operand.literal().is_some()),
        }
    }

    /// Whether it reads nothing but literals, the locals in `bound`, and those that it binds itself.
    fn is_closed(&self, bound: &mut Vec<u32>) -> bool {
        match self {
            Expr::Slot(_) | Expr::Constant(_) | Expr::Input(_) => return false,
            Expr::Local(number) => return bound.contains(number),
            Expr::Let(number, _) | Expr::Each(number, _) => bound.push(*number),
            _ => {}
        }
        self.operands().iter().all(|operand| operand.is_closed(bound))
    }
}

impl From<Value> for Expr {
    fn from(value: Value) -> Expr {
        Expr::Literal(value)
    }
}
