//! `ite init`

use std::path::{Path, PathBuf};

use ite_codegen::emit::starter::{self, Start};
use ite_codegen::project::{MANIFEST, SNAPSHOT};
use ite_codegen::{Idl, files};
use ite_core::Diagnostic;

use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The IDL of the tool to test
    #[arg(long, value_name = "FILE", num_args = 1..)]
    idl: Vec<PathBuf>,
    /// A folder in which to look for imports
    #[arg(short = 'I', long = "include", value_name = "DIR", requires = "idl")]
    includes: Vec<PathBuf>,
    /// The tool's address. Without --idl, the tool is asked for its interface
    #[arg(long, value_name = "ADDRESS")]
    from: Option<String>,
}

pub fn init(arguments: &Arguments) -> Outcome {
    let folder = &arguments.dir;
    refuse_existing(folder, [MANIFEST])?;
    let mut snapshot = None;
    let made = if arguments.idl.is_empty() && arguments.from.is_none() {
        starter::example()
    } else {
        let loaded = match &arguments.from {
            Some(address) if arguments.idl.is_empty() => ask(address, &mut snapshot)?,
            _ => Idl::new(arguments.idl.clone(), arguments.includes.clone()).load()?,
        };
        terminal::diagnose(&loaded.warnings);
        let relative = |paths: &[PathBuf]| {
            paths.iter().map(|path| files::relative(path, folder)).collect::<Result<Vec<_>, _>>()
        };
        // Imports that were found from here have to be found from the project too.
        let mut includes = arguments.includes.clone();
        let from_here = |(file, path): (&ite_core::interface::IdlFile, &Option<PathBuf>)| {
            !file.root && path.as_ref().is_some_and(|path| path.starts_with("."))
        };
        includes.extend(
            loaded.interface.files.iter().zip(&loaded.paths).any(from_here).then(|| ".".into()),
        );
        let start = Start {
            interface: &loaded.interface,
            idl: relative(&arguments.idl)?,
            includes: relative(&includes)?,
            address: arguments.from.as_deref(),
        };
        let (tool, made) = starter::project(&start)?;
        snapshot.iter_mut().for_each(|snapshot| {
            snapshot.tools =
                snapshot.tools.values().map(|services| (tool.clone(), services.clone())).collect()
        });
        made
    };
    refuse_existing(
        folder,
        made.iter().map(|(name, _)| *name).chain(snapshot.as_ref().map(|_| SNAPSHOT)),
    )?;
    for (name, text) in &made {
        files::write(&folder.join(name), text.as_bytes())?;
        terminal::print(&format!("wrote {}\n", files::display(&folder.join(name))))?;
    }
    snapshot.map(|snapshot| snapshot.write(folder)).transpose()?;
    terminal::remark(&format!("next: ite run {}", files::display(folder)));
    Ok(Answer::Yes)
}

fn refuse_existing<'a>(
    folder: &Path,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<(), Diagnostic> {
    match names
        .into_iter()
        .map(|name| folder.join(name))
        .find(|path| path.symlink_metadata().is_ok())
    {
        Some(path) => Err(Diagnostic::error(format!(
            "{} exists already, and nothing was written",
            files::display(&path)
        ))),
        None => Ok(()),
    }
}

/// Asks through a project of its own, so that a tool that gives no answer leaves no files.
fn ask(
    address: &str,
    snapshot: &mut Option<ite_codegen::project::Snapshot>,
) -> Result<ite_codegen::Loaded, ite_driver::Refusal> {
    let folder = tempfile::tempdir()
        .map_err(|error| files::io_error("write", &std::env::temp_dir(), &error))?;
    files::write(
        &folder.path().join(MANIFEST),
        format!("[tools.tool]\naddress = {}\n", starter::quoted(address)).as_bytes(),
    )?;
    let loaded = ite_driver::load(&mut ite_driver::open(&[folder.path().to_owned()], None)?)
        .map_err(|mut refusal| {
            let without_place = |error: Diagnostic| {
                Diagnostic::error(format!("cannot ask {address} for its interface"))
                    .note(error.notes.first().unwrap_or(&error.message))
                    .note("`--idl FILE` names its interface without asking")
            };
            refusal.diagnostics = refusal.diagnostics.into_iter().map(without_place).collect();
            refusal
        })?;
    *snapshot = ite_codegen::project::Snapshot::read(folder.path())?;
    Ok(loaded)
}
