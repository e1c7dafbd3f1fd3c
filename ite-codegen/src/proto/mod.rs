//! The front end for protobuf: proto2, proto3 and editions, as text or as descriptors.

pub mod builtin;
pub mod descriptor;
mod lexer;
mod messages;
mod options;
mod parser;

use ite_core::{Diagnostic, Source};

use crate::annotation;
use crate::decl::File;
pub use lexer::{number_length, string_length, unescape};
pub use options::number;

/// Reads one `.proto` file. After a syntax error, the file is empty.
pub fn parse(name: String, source: Source) -> (File, Vec<Diagnostic>) {
    let parsed = lexer::tokenize(&source)
        .and_then(|lexed| Ok((parser::parse(&source, &lexed.tokens)?, lexed.comments)));
    match parsed {
        Ok((file, comments)) => {
            let mut file = File { name, source, ..file };
            let (sites, source) = file.sites();
            let errors = annotation::attach(source, &comments, sites);
            (file, errors)
        }
        Err(error) => (File { name, source, ..File::default() }, vec![error]),
    }
}
