//! `ite fmt`

use std::path::PathBuf;

use ite_codegen::files;
use ite_codegen::project::Project;
use ite_core::{Diagnostics, Source};

use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, and folders in a project [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write nothing, and fail if a file is not formatted
    #[arg(long)]
    check: bool,
}

pub fn format(arguments: &Arguments) -> Outcome {
    let mut paths = Vec::new();
    for path in crate::run::paths_or_here(&arguments.paths) {
        if files::has_extension(&path, "ite") && !path.is_dir() {
            paths.push(path);
        } else {
            let (project, below) =
                (Project::open(&Project::find(&path)?, None)?, files::absolute(&path)?);
            paths.extend(
                project.test_paths()?.files.into_iter().filter(|own| own.starts_with(&below)),
            );
        }
    }
    let (mut errors, mut changed) = (Diagnostics::default(), false);
    for path in paths {
        let bytes = files::read(&path)?;
        let source = Source::decode(files::display(&path), &bytes);
        match ite_lang::format(&source)
            .and_then(|text| Ok(files::encode_like(&bytes, &source, &text)?))
        {
            Err(own) => errors.extend(own),
            Ok(formatted) if formatted == bytes => {}
            Ok(formatted) => {
                changed = true;
                (!arguments.check).then(|| files::write(&path, &formatted)).transpose()?;
                terminal::print(&format!(
                    "{}: {}\n",
                    if arguments.check { "not formatted" } else { "formatted" },
                    source.path
                ))?;
            }
        }
    }
    Ok(errors.or(if changed && arguments.check { Answer::No } else { Answer::Yes })?)
}
