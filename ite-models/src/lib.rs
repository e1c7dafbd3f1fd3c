//! Models of systems: learning them, deriving tests from them, and testing against them.
//!
//! A live system is reached only through the trait [`System`].

pub mod cases;
pub mod conform;
pub mod contract;
pub mod derive;
mod dot;
pub mod explore;
pub mod learn;
mod machine;
mod mealy;
mod names;
pub mod space;
mod system;
pub mod witness;

pub use machine::{Machine, Word};
pub use mealy::{Mealy, Script};
pub use system::{Lost, Output, Simulated, System};
