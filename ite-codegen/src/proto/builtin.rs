//! The files under `google/protobuf/`, which every protobuf compiler brings along, and our own.

use ite_core::Source;

use super::descriptor;
use crate::decl::File;

/// Each file's name and its descriptor, from `build.rs`.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

pub const ACCESS: &str = "ite/v1/access.proto";

pub const SCRIPT: &str = "ite/v1/script.proto";
const BROWSER: &str = "ite/v1/browser.proto";

/// Our own protocols, which a project can list without naming their files.
pub const PROTOCOLS: [(&str, &str); 2] =
    [(ite_core::interface::TOOL_ACCESS, ACCESS), (ite_core::interface::BROWSER, BROWSER)];

/// These declare only options for other languages' generators, so they can be empty.
fn is_options_only(name: &str) -> bool {
    name.starts_with("google/protobuf/") && name.ends_with("_features.proto")
}

/// The text of a file that protobuf compilers do not have.
pub fn own_text(name: &str) -> Option<&'static str> {
    match name {
        "ite_omg.proto" => Some(include_str!("../../idl/ite_omg.proto")),
        ACCESS => Some(include_str!("../../idl/ite/v1/access.proto")),
        SCRIPT => Some(include_str!("../../idl/ite/v1/script.proto")),
        BROWSER => Some(include_str!("../../idl/ite/v1/browser.proto")),
        _ => None,
    }
}

pub fn exists(name: &str) -> bool {
    own_text(name).is_some()
        || is_options_only(name)
        || FILES.iter().any(|(known, _)| *known == name)
}

pub fn file(name: &str) -> Option<File> {
    if let Some(text) = own_text(name) {
        return Some(super::parse(name.to_owned(), Source::new(name, text)).0);
    }
    if is_options_only(name) {
        return Some(File {
            name: name.to_owned(),
            source: Source::new(name, ""),
            ..File::default()
        });
    }
    descriptor::read(FILES.iter().find(|(known, _)| *known == name)?.1, "")
        .ok()
        .map(|read| read.file)
}
