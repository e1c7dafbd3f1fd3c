//! Runs tests against tools.
//!
//! A [`Runner`] walks plans. Each step runs a block, which calls its tool through a [`Channel`]
//! over a [`link::Link`]. What happens leaves as events, and reports only read those.
//!
//! Generated code reaches everything that it needs through this crate.

// Our own protocols' generated code names this crate as any adapter does.
extern crate self as ite_runtime;

#[doc(hidden)]
pub mod access;
mod block;
mod channel;
#[doc(hidden)]
mod engine;
#[cfg(feature = "harness")]
pub mod harness;
#[doc(hidden)]
mod interrupt;
pub mod link;
pub mod log;
#[doc(hidden)]
pub mod pipe;
#[doc(hidden)]
pub mod reflection;
#[doc(hidden)]
pub mod registry;
#[doc(hidden)]
pub mod report;
mod secrets;
#[cfg(feature = "server")]
pub mod server;
mod survey;
#[doc(hidden)]
mod tools;

pub use block::{Bindings, BlockResult, Step, same, same_float, same_list};
pub use channel::{Channel, Stream};
#[doc(hidden)]
pub use engine::{Runner, System, confine};
#[doc(hidden)]
pub use interrupt::{Interrupt, Signal, on_signals};
pub use ite_core::plan::Branch;
pub use ite_core::{Failure, ToolError};
pub use link::Sort;
#[doc(inline)]
pub use pipe::adapter_main;
#[doc(hidden)]
pub use survey::survey_all;
#[doc(hidden)]
pub use tools::group::Group;
pub use {prost, prost_types, tokio};

/// Takes in the adapter that `ite_codegen::Build` generated: a module for each package, and
/// `generated_bindings()`.
#[macro_export]
macro_rules! include_adapter {
    () => {
        include!(concat!(env!("OUT_DIR"), "/ite/generated/adapter.rs"));
    };
}

/// The tests that `ite_codegen::Build::project` compiled, for `harness::main`.
#[macro_export]
macro_rules! include_suite {
    () => {
        include_bytes!(concat!(env!("OUT_DIR"), "/ite/suite.bin"))
    };
}

/// A panic elsewhere leaves nothing half-done in what this crate keeps behind locks.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
