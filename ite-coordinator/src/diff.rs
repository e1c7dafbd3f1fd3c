//! `ite diff`

use std::fmt::Write;
use std::path::PathBuf;

use ite_codegen::diff::{self, Change, Impact, Tests};
use ite_codegen::files;
use ite_codegen::project::Project;
use ite_core::diagnostic::printable;
use ite_core::interface::ProtocolId;
use ite_core::usage::Usage;
use ite_core::{Diagnostic, Diagnostics, Interface, Source, Span};
use serde_json::{Value as Json, json};

use crate::check::{Format, as_json};
use crate::terminal::{self, count};
use crate::{Answer, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// A project, or a folder in one [default: the current folder's project]
    path: Option<PathBuf>,
    /// The Git revision whose IDL to compare with
    #[arg(long, value_name = "GIT_REF")]
    against: String,
    /// Rewrite the tests where a field or an enumeration's value has a new name for its old number
    #[arg(long)]
    fix: bool,
    #[arg(long, default_value = "text")]
    format: Format,
}

struct Findings {
    changes: Vec<Change>,
    /// What the new IDL refuses, apart from the steps of the changes.
    errors: Vec<Diagnostic>,
    /// For each change, whether it affected steps before `--fix`.
    affected_before: Vec<bool>,
    sources: Vec<Source>,
    usages: Vec<Usage>,
}

pub fn diff(arguments: &Arguments) -> Outcome {
    let paths: Vec<PathBuf> = arguments.path.iter().cloned().collect();
    let mut project = ite_driver::open(&paths, None)?;
    let new = ite_driver::load(&mut project)?;
    let earlier = ite_driver::at_revision(&project, &arguments.against)?;
    let at_revision = |errors: Diagnostics| {
        errors
            .into_iter()
            .map(|error| error.note(format!("this is the project at `{}`", arguments.against)))
            .collect::<Diagnostics>()
    };
    let old = earlier.project.idl.load().map_err(at_revision)?.interface;
    let mut warnings = new.warnings;
    let inside = earlier.folder.path().canonicalize().unwrap_or_default();
    let untracked = earlier
        .project
        .idl
        .files
        .iter()
        .filter(|path| !path.canonicalize().is_ok_and(|path| path.starts_with(&inside)));
    warnings.extend(untracked.map(|path| {
        Diagnostic::error(format!(
            "{} is not in `{}`, so it is compared with itself",
            files::display(path),
            arguments.against
        ))
        .into_warning()
    }));
    terminal::diagnose(&warnings);

    let examine = || examine(&project, &paths, (&earlier.project, &old), &new.interface);
    let (mut findings, mut fixed) = (examine()?, 0);
    if arguments.fix {
        for (file, path) in (0..).zip(project.test_paths()?.files) {
            let (bytes, names) =
                diff::rewrite(&files::read(&path)?, file, &findings.changes, &findings.usages);
            fixed += names;
            (names > 0).then(|| files::write(&path, &bytes)).transpose()?;
        }
        terminal::remark(&format!("{} rewritten", count(fixed, "name")));
        let affected_before =
            findings.changes.iter().map(|change| !change.steps.is_empty()).collect();
        findings = Findings { affected_before, ..examine()? };
    }
    terminal::print(&if arguments.format == Format::Json {
        findings.json(&new.interface)
    } else {
        findings.text(&new.interface, &arguments.against)
    })?;
    Ok(
        if findings.errors.is_empty()
            && findings.changes.iter().all(|change| change.steps.is_empty())
        {
            Answer::Yes
        } else {
            Answer::No
        },
    )
}

fn examine(
    project: &Project,
    paths: &[PathBuf],
    (earlier, old): (&Project, &Interface),
    new: &Interface,
) -> Result<Findings, Diagnostics> {
    // A protocol that ite.toml still lists may be gone, which is a change and no reason to stop.
    let (mut old_tools, _) = earlier.known_tools(old);
    let (new_tools, unknown) = project.known_tools(new);
    old_tools.extend(
        project
            .known_tools(old)
            .0
            .into_iter()
            .filter(|tool| earlier.settings.tools.iter().all(|own| own.name.text != tool.name)),
    );
    let protocols = |interface: &Interface, tools: &[ite_core::plan::Tool]| {
        let all = interface
            .root_protocols()
            .map(|(id, _)| id)
            .chain(tools.iter().flat_map(|tool| tool.protocols.clone()));
        all.collect::<std::collections::BTreeSet<ProtocolId>>().into_iter().collect::<Vec<_>>()
    };
    let mut changes =
        diff::compare(old, &protocols(old, &old_tools), new, &protocols(new, &new_tools));
    let before = project.analyse(old.clone(), old_tools, paths)?;
    let errors: Vec<Diagnostic> =
        unknown.into_iter().chain(project.analyse(new.clone(), new_tools, paths)?.errors).collect();
    let errors = Tests { sources: &before.suite.sources, usages: &before.usages, errors: &errors }
        .trace(&mut changes, old, new);
    Ok(Findings {
        changes,
        errors,
        affected_before: Vec::new(),
        sources: before.suite.sources,
        usages: before.usages,
    })
}

impl Findings {
    fn place(&self, span: Span) -> ite_core::diagnostic::Place {
        self.sources[span.file as usize].place(span.range())
    }

    fn text(&self, new: &Interface, revision: &str) -> String {
        let mut out = String::new();
        for (at, change) in self.changes.iter().enumerate() {
            let is_repaired =
                change.steps.is_empty() && self.affected_before.get(at) == Some(&true);
            let mark = if is_repaired { "repaired" } else { change.impact.name() };
            let origin = change
                .origin
                .map(|origin| format!("  ({})", new.locate(origin)))
                .unwrap_or_default();
            let _ = writeln!(out, "{mark}: {}{origin}", change.message);
            for step in &change.steps {
                let (place, calls) =
                    (self.place(step.span), step.calls.iter().rev().map(|call| self.place(*call)));
                let through: String =
                    calls.map(|call| format!(", called at {}:{}", call.file, call.line)).collect();
                let test =
                    step.test.as_ref().map(|test| format!(" in {test:?}")).unwrap_or_default();
                let _ = writeln!(
                    out,
                    "    {}:{}:{}{through}{test}",
                    place.file, place.line, place.column
                );
            }
        }
        out = printable(&out);
        self.errors.iter().for_each(|error| out.extend(["\n", &error.render(false), "\n"]));
        let places = self
            .changes
            .iter()
            .flat_map(|change| &change.steps)
            .map(|step| (step.span.file, self.place(step.span).line));
        let steps = places.collect::<std::collections::BTreeSet<_>>().len() + self.errors.len();
        let fixable =
            self.changes.iter().any(|change| change.fix.is_some() && !change.steps.is_empty());
        let gap = if out.is_empty() { "" } else { "\n" };
        let advice = if fixable { "; `--fix` makes the renames" } else { "" };
        format!(
            "{out}{gap}{} since {}, {} affected{advice}\n",
            count(self.changes.len(), "change"),
            printable(revision),
            count(steps, "step")
        )
    }

    fn json(&self, new: &Interface) -> String {
        let (mut diagnostics, mut changes) = (Vec::new(), Vec::new());
        for change in &self.changes {
            let (file, line) =
                change.origin.map(|origin| (&new[origin.file].path, origin.line)).unzip();
            let impact = ["compatible", "tests", "wire"][change.impact as usize];
            let entry = json!({ "kind": change.kind, "subject": change.subject, "impact": impact, "message": change.message, "file": file, "line": line });
            let message = format!("{}: {}", change.impact.name(), change.message);
            let steps = change.steps.iter().map(|step| {
                let mut error = Diagnostic::error(&message).at(self.place(step.span));
                error.test.clone_from(&step.test);
                let mut entry = as_json(&error);
                let path = step.calls.iter().chain([&step.span]).map(|span| self.place(*span));
                entry["path"] = path.map(|place| json!({ "file": place.file, "line": place.line, "branch": "default" })).collect();
                entry
            });
            diagnostics.extend(steps);
            if change.steps.is_empty() && change.impact > Impact::Compatible {
                diagnostics.push(json!({ "severity": "warning", "message": message, "file": file.map_or("ite.toml", |file| file), "line": line.unwrap_or(1), "column": 1 }));
            }
            changes.push(entry);
        }
        let diagnostics: Vec<Json> =
            diagnostics.into_iter().chain(self.errors.iter().map(as_json)).collect();
        format!("{:#}\n", json!({ "changes": changes, "diagnostics": diagnostics }))
    }
}
