//! Ready tools: a mock of any interface, a script runner, and a browser.

pub mod browser;
pub mod mock;
pub mod modelled;
pub mod script;

include!("generated/adapter.rs");
