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
#[doc(hidden)]
pub mod diff;
#[doc(hidden)]
pub mod emit;
#[doc(hidden)]
pub mod files;
mod link;
#[doc(hidden)]
mod load;
mod omg;
#[cfg(feature = "project")]
#[doc(hidden)]
pub mod project;
mod proto;
#[doc(hidden)]
pub mod rust;
mod script;

#[cfg(feature = "project")]
pub use build::Build;
#[doc(inline)]
pub use emit::{BlockView, Sections};
#[doc(hidden)]
pub use load::{Idl, Loaded};
#[doc(hidden)]
pub use proto::descriptor::same_descriptor;
