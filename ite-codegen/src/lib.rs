//! From IDL to an [`Interface`](ite_core::Interface), and from there to code and descriptors.
//!
//! A front end turns one file into declarations (`decl`). The linker resolves those into an
//! interface and reports every error. The emitters then cannot fail.
//!
//! A `build.rs` needs only [`Build`].

#![cfg_attr(
    not(feature = "commands"),
    allow(dead_code, reason = "some helpers serve only projects or commands")
)]

mod annotation;
#[cfg(feature = "project")]
mod build;
mod decl;
#[cfg(feature = "commands")]
pub mod diff;
pub mod emit;
pub mod files;
mod link;
mod load;
mod omg;
#[cfg(feature = "project")]
pub mod project;
mod proto;
pub mod rust;
mod script;

#[cfg(feature = "project")]
pub use build::Build;
pub use emit::{BlockView, Sections};
pub use load::{Idl, Loaded};
pub use proto::descriptor::same_descriptor;
