//! Ready tools: a mock of any interface, a script runner, and a browser.
//!
//! This crate is a part of the `ite` command, and its API may change with any release.

pub mod browser;
pub mod mock;
pub mod modelled;
pub mod script;

include!("generated/adapter.rs");
