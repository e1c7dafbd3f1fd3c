//! What every part of `ite` agrees on.
//!
//! Front ends produce an [`Interface`], the test compiler produces [`Plan`]s, and the engine
//! produces [`Event`]s. This crate defines those three, with the values, expressions and patterns
//! inside them. It does no I/O.
//!
//! This crate is a part of the `ite` command, and its API may change with any release.

pub mod config;
pub mod diagnostic;
pub mod eval;
pub mod event;
pub mod expr;
pub mod graph;
pub mod interface;
pub mod logic;
pub mod matching;
pub mod mock;
pub mod model;
pub mod outline;
pub mod pattern;
pub mod plan;
pub mod source;
pub mod time;
pub mod usage;
pub mod value;
pub mod wire;

pub use diagnostic::{Diagnostic, Diagnostics};
pub use event::{Event, Failure, ToolError, Verdict};
pub use interface::Interface;
pub use plan::{Plan, Suite};
pub use source::{Source, Span};
pub use value::Value;

/// Defines an index into one of the flat tables.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use id;
