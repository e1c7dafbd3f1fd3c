//! Annotations: what they say, and which declaration each belongs to.
//!
//! They are read from the text by position, in the same way for every IDL.

mod attach;
mod doc;
mod syntax;

use ite_core::Diagnostic;
use ite_core::diagnostic::Place;

pub use attach::attach;
pub use syntax::{is_name, parse, values};

#[derive(Clone, Debug)]
pub struct Annotation {
    pub meaning: Meaning,
    pub place: Place,
}

/// Values are still text, because only their field's type tells how to read them.
#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    Case(Vec<String>),
    Range(String, String),
    Maxlen(u64),
    Default(String),
    Required,
    Secret,
    /// In nanoseconds.
    Timeout(u64),
    Hidden,
    /// The name of a converter.
    Convert(String),
    Check(CheckFunction),
    Action,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CheckFunction {
    pub name: String,
    pub references: Vec<Reference>,
}

/// One reference value of a check function.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub name: String,
    /// A protobuf scalar type, or the name of a declared type.
    pub ty: String,
    pub list: bool,
}

/// The sorts of declaration that annotations tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Field,
    Method,
    Protocol,
    /// An OMG attribute, which is both methods and a parameter.
    Attribute,
    Other,
}

impl Meaning {
    /// The annotation's word, and what it can belong to.
    fn describe(&self) -> (&'static str, &'static [Target]) {
        use Target::{Field, Method, Protocol};
        match self {
            Meaning::Case(_) => ("case", &[Field]),
            Meaning::Range(..) => ("range", &[Field]),
            Meaning::Maxlen(_) => ("maxlen", &[Field]),
            Meaning::Default(_) => ("default", &[Field]),
            Meaning::Required => ("required", &[Field]),
            Meaning::Convert(_) => ("convert", &[Field]),
            Meaning::Secret => ("secret", &[Field]),
            Meaning::Timeout(_) => ("timeout", &[Method, Protocol]),
            Meaning::Hidden => ("hidden", &[Field, Method, Protocol]),
            Meaning::Check(_) => ("check", &[Method]),
            Meaning::Action => ("action", &[Method]),
        }
    }

    pub fn word(&self) -> &'static str {
        self.describe().0
    }

    pub fn fits(&self, target: Target) -> bool {
        self.describe().1.contains(&target) || target == Target::Attribute
    }
}

impl Annotation {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.place.clone())
    }

    /// The error for an annotation that stands at `name`, or at nothing.
    pub fn misplaced(&self, name: Option<&str>) -> Diagnostic {
        let (word, targets) = self.meaning.describe();
        let targets = targets.iter().map(|target| match target {
            Target::Field => "a field",
            Target::Method => "a method",
            _ => "a protocol",
        });
        let message = format!("`{word}` belongs to {}", targets.collect::<Vec<_>>().join(" or "));
        self.error(message).label(match name {
            Some(name) => format!("here it would belong to `{name}`"),
            None => "here it belongs to nothing".to_owned(),
        })
    }
}
