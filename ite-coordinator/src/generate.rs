//! `ite gen`

use std::path::PathBuf;

use ite_codegen::emit::{Options, crate_output};
use ite_codegen::files;

use crate::idl::IdlArguments;
use crate::terminal::{self, count};
use crate::{Answer, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    idl: IdlArguments,
    /// The crate's folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also generate the tool's side, as a trait to implement
    #[arg(long)]
    server: bool,
    /// Build each block's run-time code from this file, with @PARAMETER, @EXEC and @BRANCH in it
    #[arg(long = "template", value_name = "[PROTOCOL=]FILE")]
    templates: Vec<PathBuf>,
    /// Write nothing, and fail if the crate is out of date
    #[arg(long)]
    check: bool,
}

pub fn generate(arguments: Arguments) -> Outcome {
    let ((loaded, spoken), mut options) = (arguments.idl.load()?, Options::new(arguments.server));
    for template in &arguments.templates {
        match template.to_str().and_then(|text| text.split_once('=')).filter(|_| !template.exists())
        {
            Some((protocol, path)) => {
                options.add_template(&loaded.interface, Some(protocol), path.as_ref())?
            }
            None => options.add_template(&loaded.interface, None, template)?,
        }
    }
    let report =
        crate_output(&loaded, &spoken, &options, &arguments.out)?.synchronise(!arguments.check)?;
    let (out, interface) = (files::display(&arguments.out), &loaded.interface);
    for (protocol, skipped) in interface
        .root_protocols()
        .flat_map(|(_, protocol)| protocol.skipped.iter().map(move |skipped| (protocol, skipped)))
    {
        terminal::remark(&format!(
            "warning: {}: `{}::{}` has no block: {}",
            interface.locate(skipped.origin),
            protocol.name,
            skipped.name,
            skipped.reason
        ));
    }
    if arguments.check {
        let stale: String = report
            .written
            .iter()
            .chain(&report.removed)
            .map(|path| format!("stale: {}\n", files::display(path)))
            .collect();
        terminal::print(&if stale.is_empty() {
            format!("{out} is up to date\n")
        } else {
            stale.clone()
        })?;
        return Ok(if stale.is_empty() { Answer::Yes } else { Answer::No });
    }
    for backup in &report.edited {
        terminal::remark(&format!(
            "warning: a generated file had been edited; that version is now {}",
            files::display(backup)
        ));
    }
    let (written, removed) = (count(report.written.len(), "file"), report.removed.len());
    terminal::print(&format!(
        "{out}: {written} written, {removed} removed, {} unchanged\n",
        report.unchanged
    ))?;
    Ok(Answer::Yes)
}
