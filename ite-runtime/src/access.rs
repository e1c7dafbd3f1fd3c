//! Tool access: what a tool tells and does beside its own protocols, as `idl/ite/v1/access.proto` has it.

use std::time::Duration;

#[allow(missing_docs, clippy::all, rustdoc::all)]
mod generated {
    include!("generated/ite.v1.package.rs");
}

pub use generated::*;

/// The request metadata that holds a tool's token.
pub const TOKEN_KEY: &str = "ite-token";
/// The environment variable in which a started tool finds its token.
pub const TOKEN_VARIABLE: &str = "ITE_TOKEN";
/// How the methods of our own protocols start.
pub(crate) const OWN_PATHS: &str = "/ite.v1.";
pub(crate) const PING: &str = "/ite.v1.ToolAccess/Ping";
pub(crate) const RESTART: &str = "/ite.v1.ToolAccess/Restart";
pub(crate) const RUN_SEQUENCE: &str = "/ite.v1.ToolAccess/RunSequence";

impl Command {
    pub(crate) fn pause(&self) -> Duration {
        self.delay.and_then(|delay| delay.try_into().ok()).unwrap_or_default()
    }
}
