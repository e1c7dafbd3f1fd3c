//! Naming IDL on the command line, and `ite blocks`.

use std::path::PathBuf;

use ite_codegen::emit::{descriptors, markdown};
use ite_codegen::project::MANIFEST;
use ite_codegen::{Idl, Loaded};
use ite_core::interface::ProtocolId;
use ite_driver::Refusal;

use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct IdlArguments {
    /// IDL files, or a project [default: the current folder's project]
    #[arg(value_name = "IDL")]
    files: Vec<PathBuf>,
    /// A folder in which to look for imports
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    includes: Vec<PathBuf>,
    /// A macro for OMG IDL's preprocessor
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
}

pub fn names_project(paths: &[PathBuf]) -> bool {
    match paths {
        [] => true,
        [only] => only.is_dir() || only.ends_with(MANIFEST),
        _ => false,
    }
}

impl IdlArguments {
    /// The interface, and the protocols that the project's tools speak.
    pub fn load(self) -> Result<(Loaded, Vec<ProtocolId>), Refusal> {
        if !names_project(&self.files) {
            let mut idl = Idl::new(self.files, self.includes);
            idl.defines = self.defines;
            return Ok((
                idl.load().inspect(|loaded| terminal::diagnose(&loaded.warnings))?,
                Vec::new(),
            ));
        }
        let mut project = ite_driver::open(&self.files, None)?;
        project.idl.includes.extend(self.includes);
        project.idl.defines.extend(self.defines);
        let loaded = ite_driver::load(&mut project)?;
        terminal::diagnose(&loaded.warnings);
        let spoken =
            project.tools(&loaded.interface)?.into_iter().flat_map(|tool| tool.protocols).collect();
        Ok((loaded, spoken))
    }
}

#[derive(clap::Args)]
pub struct BlocksArguments {
    #[command(flatten)]
    idl: IdlArguments,
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Sib,
    Markdown,
}

pub fn blocks(arguments: BlocksArguments) -> Outcome {
    let (Loaded { interface, .. }, mut ids) = arguments.idl.load()?;
    ids.extend(interface.root_protocols().map(|(id, _)| id));
    ids.sort();
    ids.dedup();
    let protocols: Vec<_> = ids.iter().map(|id| &interface[*id]).collect();
    if protocols.is_empty() {
        terminal::remark("note: these files declare no protocol");
    }
    terminal::print(&match arguments.format {
        Format::Table => descriptors::table(&interface, &protocols),
        Format::Json => descriptors::json(&interface, &protocols),
        Format::Markdown => markdown::catalogue(&interface, &protocols),
        Format::Sib => descriptors::sib(&interface, &protocols),
    })?;
    Ok(Answer::Yes)
}
