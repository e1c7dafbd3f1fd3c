//! The test language: `.ite` text in, [`Plan`](ite_core::Plan)s out.
//!
//! [`syntax`] turns any text into a tree, with errors beside it. [`compile`] resolves names,
//! checks types against the interface, unfolds macros and lays out each test's graph.

mod flow;
mod lower;
pub mod syntax;
mod types;

pub use lower::{Analysis, Project, TestFile, analyse, compile, compile_mocks};
