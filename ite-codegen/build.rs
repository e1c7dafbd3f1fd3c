//! Stores the descriptors of protobuf's own files, so that a run decodes only those that it imports.

use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let entries = prost_reflect::DescriptorPool::global()
        .files()
        .map(|file| format!("({:?}, b\"{}\"),\n", file.name(), file.encode_to_vec().escape_ascii()))
        .collect::<String>();
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    std::fs::write(out.join("builtin.rs"), format!("&[\n{entries}]"))
}
