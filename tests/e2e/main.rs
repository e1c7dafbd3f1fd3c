//! End-to-end tests that need nothing but Rust.
#![allow(clippy::unwrap_used)]

mod access;
mod blocks;
mod changes;
mod concurrency;
mod diagnostics;
mod docs;
mod faults;
mod generating;
mod giop;
mod kettle;
mod learning;
mod models;
mod names;
mod omg;
mod own_code;
mod reflection;
mod reports;
mod robustness;
mod rules;
mod running;
mod scripts;
mod starting;
mod studio;
#[path = "../support/mod.rs"]
pub mod support;
mod tables;
mod telephony;
mod wire;
