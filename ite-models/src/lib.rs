//! Models of systems: learning them, deriving tests from them, and testing against them.
//!
//! A live system is reached only through the trait [`System`].

#[doc(hidden)]
pub mod cases;
#[doc(hidden)]
pub mod conform;
pub mod contract;
#[doc(hidden)]
pub mod derive;
mod dot;
#[doc(hidden)]
pub mod explore;
#[doc(hidden)]
pub mod learn;
#[doc(hidden)]
mod machine;
#[doc(hidden)]
mod mealy;
mod names;
#[doc(hidden)]
pub mod space;
#[doc(hidden)]
mod system;
#[doc(hidden)]
pub mod witness;

#[doc(hidden)]
pub use machine::{Machine, Word};
#[doc(hidden)]
pub use mealy::{Mealy, Script};
#[doc(hidden)]
pub use system::{Lost, Output, Simulated, System};
