//! The test language: `.ite` text in, [`Plan`](ite_core::Plan)s out.
//!
//! [`syntax`] turns any text into a tree, with errors beside it. [`compile`] resolves names,
//! checks types against the interface, unfolds macros and lays out each test's graph.
//!
//! This crate is a part of the `ite` command, and its API may change with any release.

mod flow;
mod format;
mod lower;

mod rules;
pub mod syntax;
mod table;
mod types;

pub use format::format;
pub use lower::{
    Analysis, Project, TestFile, analyse, compile, compile_mocks, compile_models, examine, trace,
};

pub use rules::Verified;
