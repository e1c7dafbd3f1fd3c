//! `ite check`

use std::path::PathBuf;

use ite_core::{Diagnostic, Diagnostics};
use serde_json::{Value as Json, json};

use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// A project, or files and folders in one [default: the current folder's project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn check(arguments: &Arguments) -> Outcome {
    let paths = crate::run::paths_or_here(&arguments.paths);
    let mut warnings = Diagnostics::default();
    let job = ite_driver::open(&paths, None)
        .map_err(Into::into)
        .and_then(|mut project| ite_driver::compile(&mut project, &paths, &mut warnings));
    if arguments.format == Format::Text {
        terminal::diagnose(&warnings);
        let unproven = warnings.iter().filter(|warning| warning.breach.is_some()).count();
        let unproven = if unproven > 0 {
            format!(", with {} unproven", terminal::count(unproven, "rule"))
        } else {
            String::new()
        };
        terminal::print(&format!(
            "{} verified{unproven}\n",
            terminal::count(job?.suite.plans.len(), "test")
        ))?;
        return Ok(Answer::Yes);
    }
    let diagnostics: Vec<Json> = job
        .as_ref()
        .err()
        .into_iter()
        .flat_map(|refusal| refusal.diagnostics.iter())
        .chain(warnings.iter())
        .map(as_json)
        .collect();
    terminal::print(&format!("{:#}\n", json!({ "diagnostics": diagnostics })))?;
    Ok(job.as_ref().map_or_else(Answer::from, |_| Answer::Yes))
}

pub fn as_json(diagnostic: &Diagnostic) -> Json {
    let place = diagnostic.place.as_ref();
    let label = diagnostic.label.as_ref().map(|label| format!(": {label}"));
    let mut entry = json!({
        "severity": diagnostic.severity,
        "message": diagnostic.message.clone() + &label.unwrap_or_default(),
        "file": place.map(|place| &place.file),
        "line": place.map(|place| place.line),
        "column": place.map(|place| place.column),
        "notes": diagnostic.notes,
    });
    if let Some(test) = &diagnostic.test {
        entry["test"] = json!(test);
    }
    if let Some(breach) = &diagnostic.breach {
        (entry["rule"], entry["path"]) = (json!(breach.rule), json!(breach.path));
    }
    entry
}
