//! Ready tools.

pub mod mock;
