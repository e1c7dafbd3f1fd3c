//! The interface of a project that names no IDL.

use std::collections::BTreeMap;

use ite_codegen::project::{Project, SNAPSHOT, Services, Snapshot};
use ite_core::config::Job;
use ite_core::plan::ToolId;
use ite_core::{Diagnostic, Diagnostics};

use crate::Refusal;

/// Asks the tools, and keeps a snapshot for when they cannot be asked. Gives warnings.
pub fn reflect(project: &mut Project) -> Result<Diagnostics, Refusal> {
    let (tools, root) = (project.reflected_tools(), project.settings.root.clone());
    if tools.is_empty() {
        return Ok(Diagnostics::default());
    }
    let mut warnings = Diagnostics::default();
    let snapshot = match ask(project, &tools) {
        Ok(snapshot) => {
            warnings.extend(snapshot.write(&root).err().map(Diagnostic::into_warning));
            snapshot
        }
        Err(refusal) => {
            let covers = |snapshot: &Snapshot| {
                tools.iter().all(|tool| {
                    snapshot.tools.contains_key(&project.settings.tools[tool.index()].name.text)
                })
            };
            let Some(snapshot) =
                Snapshot::read(&root)?.filter(covers).filter(|_| !refusal.conflict)
            else {
                return Err(refusal.refusal);
            };
            let note = format!("{SNAPSHOT} is used, which holds what the tools said last");
            warnings.extend(
                refusal
                    .refusal
                    .diagnostics
                    .into_iter()
                    .map(|error| error.into_warning().note(&note)),
            );
            snapshot
        }
    };
    project.use_snapshot(snapshot);
    Ok(warnings)
}

struct Failed {
    refusal: Refusal,
    /// The tools did answer, so an earlier answer would only hide what is wrong.
    conflict: bool,
}

fn ask(project: &Project, tools: &[ToolId]) -> Result<Snapshot, Failed> {
    let failed = |diagnostics: Diagnostics, no_answer| Failed {
        refusal: Refusal { diagnostics, no_answer },
        conflict: false,
    };
    let job = std::sync::Arc::new(Job { settings: project.settings.clone(), ..Job::default() });
    let answers =
        ite_runtime::reflection::reflect(&job, tools).map_err(|errors| failed(errors, false))?;
    let (mut snapshot, mut files) = (Snapshot::default(), BTreeMap::new());
    for (tool, answer) in
        tools.iter().map(|tool| &project.settings.tools[tool.index()].name).zip(answers)
    {
        let answer = answer.map_err(|error| failed(error.into(), true))?;
        for (name, descriptor) in answer.files {
            let (first, known) =
                files.entry(name.clone()).or_insert((&tool.text, descriptor.clone()));
            // Each language brings its own version of Google's files.
            if *known != descriptor
                && !name.starts_with("google/")
                && !name.starts_with("grpc/")
                && !ite_codegen::same_descriptor(known, &descriptor)
            {
                let error = tool
                    .error(format!("`{first}` and `{}` describe {name:?} differently", tool.text));
                return Err(Failed {
                    conflict: true,
                    ..failed(
                        error.note("list the version to test against under `idl`").into(),
                        false,
                    )
                });
            }
        }
        snapshot.tools.insert(tool.text.clone(), Services { names: answer.services });
    }
    snapshot.files = files.into_values().map(|(_, descriptor)| descriptor).collect();
    Ok(snapshot)
}
