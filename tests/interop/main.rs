//! Tests against real peers. `cargo xtask interop` sets those up and runs this.
#![allow(clippy::unwrap_used)]

mod browser;
mod changes;
mod corba;
mod corpora;
mod editor;
mod etcd;
mod installing;
mod models;
mod networks;
mod omg;
mod probe;
mod registry;
mod studio;
#[path = "../support/mod.rs"]
pub mod support;
mod vendor;

/// A setting that `cargo xtask interop` gives.
fn provided(name: &str) -> std::path::PathBuf {
    std::env::var_os(name)
        .unwrap_or_else(|| panic!("{name} is not set: run `cargo xtask interop`"))
        .into()
}
