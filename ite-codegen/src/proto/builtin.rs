//! The files under `google/protobuf/`, which every protobuf compiler brings along.

use ite_core::Source;

use super::descriptor;
use crate::decl::File;

/// Each file's name and its descriptor, from `build.rs`.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

/// These declare only options for other languages' generators, so they can be empty.
fn is_options_only(name: &str) -> bool {
    name.starts_with("google/protobuf/") && name.ends_with("_features.proto")
}

pub fn exists(name: &str) -> bool {
    is_options_only(name) || FILES.iter().any(|(known, _)| *known == name)
}

pub fn file(name: &str) -> Option<File> {
    if is_options_only(name) {
        return Some(File {
            name: name.to_owned(),
            source: Source::new(name, ""),
            ..File::default()
        });
    }
    descriptor::read(FILES.iter().find(|(known, _)| *known == name)?.1, name).ok()
}
