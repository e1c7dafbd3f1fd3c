//! The front end for OMG IDL.
//!
//! Each named file is preprocessed and parsed with all that it includes, into a [`model::Model`].
//! The models are then mapped to protobuf declarations, where what two of them share counts once.

mod cursor;
mod expression;
mod interfaces;
mod lexer;
mod macros;
mod mapping;
mod model;
mod parser;
mod preprocessor;
mod scopes;
mod types;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ite_core::{Diagnostic, Diagnostics};
use rayon::prelude::*;

use crate::Idl;
pub use mapping::Mapped;
use preprocessor::{Files, Text};

/// The deepest nesting of scopes, types, expressions and includes.
const MAX_NESTING: u32 = 64;

pub fn load(idl: &Idl, roots: &[&PathBuf]) -> Result<Mapped, Diagnostics> {
    let files = Files::default();
    let read = |path: &&PathBuf| read(idl, &files, path);
    let models: Vec<_> = if roots.len() > 8 {
        roots.par_iter().map(read).collect()
    } else {
        roots.iter().map(read).collect()
    };
    let (mut mapped, mut diagnostics) = (Mapped::default(), Diagnostics::default());
    for model in models {
        match model {
            Ok(mut model) => {
                diagnostics.extend(model.annotate(&idl.extras));
                mapped.add(&model, &mut diagnostics);
            }
            Err(error) => diagnostics.push(error),
        }
    }
    diagnostics.or(mapped)
}

fn read(idl: &Idl, files: &Files, path: &Path) -> Result<model::Model, Diagnostic> {
    let root: Arc<Text> = files.read(path)?;
    parser::parse(preprocessor::run(idl, files, root)?)
}
