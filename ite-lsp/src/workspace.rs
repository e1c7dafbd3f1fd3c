//! The open documents, and the projects that they lie in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ite_codegen::files;
use ite_codegen::project::{MANIFEST, Project, SNAPSHOT};
use ite_core::{Diagnostic, Diagnostics, Interface, Source};
use ite_lang::{Analysis, TestFile, Verified};
use serde_json::{Value as Json, json};

use crate::positions;

type Stamps = Vec<(PathBuf, Option<(SystemTime, u64)>)>;

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    path.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok()
}

fn stamps(paths: impl IntoIterator<Item = PathBuf>) -> Stamps {
    paths.into_iter().map(|path| (stamp(&path), path)).map(|(stamp, path)| (path, stamp)).collect()
}

fn is_stale(stamps: &Stamps) -> bool {
    stamps.iter().any(|(path, then)| stamp(path) != *then)
}

struct Loaded {
    project: Result<(Project, Interface), Diagnostics>,
    /// Of what the interface comes from, and of the tests and their folders.
    inputs: Stamps,
    tests: Stamps,
    verified: Verified,
}

#[derive(Default)]
pub struct Workspace {
    /// Each with its URI and its text.
    pub open: BTreeMap<PathBuf, (String, String)>,
    projects: BTreeMap<PathBuf, Loaded>,
}

fn root_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(MANIFEST).is_file())
}

/// The path behind a name that a message shows.
pub fn real(shown: &str) -> PathBuf {
    files::absolute(shown.as_ref())
        .map_or_else(|_| shown.into(), |path| path.components().collect())
}

impl Loaded {
    /// What was read before stays watched, because a load that fails does not tell all its files.
    fn new(root: &Path, earlier: Stamps) -> Loaded {
        let mut inputs: BTreeSet<PathBuf> = earlier
            .into_iter()
            .map(|(path, _)| path)
            .chain([root.join(MANIFEST), root.join(SNAPSHOT)])
            .collect();
        let project = Project::open(root, None).and_then(|mut project| {
            inputs.extend(project.idl.files.clone());
            project.use_stored_snapshot()?;
            let loaded = project.idl.load()?;
            inputs.extend(loaded.paths.into_iter().flatten());
            project.tools(&loaded.interface).map(|_| (project, loaded.interface))
        });
        if let Err(errors) = &project {
            inputs.extend(
                errors
                    .iter()
                    .filter_map(|error| Some(real(&error.place.as_ref()?.file)))
                    .chain([root.to_owned()]),
            );
        }
        Loaded { project, inputs: stamps(inputs), tests: Vec::new(), verified: Verified::default() }
    }
}

impl Workspace {
    pub fn has_changed_on_disk(&self) -> bool {
        let is_used = |root: &&PathBuf| self.open.keys().any(|path| path.starts_with(root));
        self.projects.iter().any(|(root, loaded)| {
            is_used(&root) && (is_stale(&loaded.inputs) || is_stale(&loaded.tests))
        })
    }

    /// Compiles the open documents of a project, or with `draft` only that text of one.
    fn analyse(
        &mut self,
        root: &Path,
        draft: Option<(&Path, &str)>,
    ) -> Result<Analysis, Diagnostics> {
        let loaded =
            self.projects.entry(root.to_owned()).or_insert_with(|| Loaded::new(root, Vec::new()));
        if is_stale(&loaded.inputs) && draft.is_none() {
            *loaded = Loaded::new(root, std::mem::take(&mut loaded.inputs));
        }
        let (project, interface) = loaded.project.as_ref().map_err(Clone::clone)?;
        let found = project.test_paths()?;
        let unsaved = self.open.keys().filter(|path| root_of(path) == Some(root)).cloned();
        let read = |path: PathBuf| {
            let text = draft.filter(|(own, _)| *own == path).map(|(_, text)| text);
            let open = text.or(self.open.get(&path).map(|(_, text)| text.as_str()));
            let source = open.map_or_else(
                || files::read_source(&path),
                |text| Ok(Source::new(files::display(&path), text)),
            )?;
            Ok(TestFile {
                source,
                folder: String::new(),
                selected: if draft.is_some() { text.is_some() } else { open.is_some() },
            })
        };
        let paths: BTreeSet<PathBuf> = found.files.iter().cloned().chain(unsaved).collect();
        if draft.is_none() {
            loaded.tests = stamps(found.files.into_iter().chain(found.folders));
        }
        let files = paths.into_iter().map(read).collect::<Result<_, Diagnostic>>()?;
        let own = ite_lang::Project {
            interface: interface.clone(),
            tools: project.tools(interface)?,
            files,
            linked: project.adapter.is_some(),
            read_beside: Some(files::read_beside),
        };
        Ok(ite_lang::examine(own, draft.is_none().then_some(&mut loaded.verified)))
    }

    /// What the compiler makes of this text of a document, however broken.
    pub fn draft(&mut self, path: &Path, text: &str) -> Option<(Analysis, u32)> {
        let analysis = self.analyse(root_of(path)?, Some((path, text))).ok()?;
        let file =
            analysis.suite.sources.iter().position(|source| source.path == files::display(path))?;
        Some((analysis, file as u32))
    }

    /// By URI. Every open document has an entry.
    pub fn diagnostics(&mut self) -> BTreeMap<String, Vec<Json>> {
        let mut all: BTreeMap<String, Vec<Json>> =
            self.open.values().map(|(uri, _)| (uri.clone(), Vec::new())).collect();
        let mut done = BTreeSet::new();
        for (path, (uri, text)) in self.open.clone() {
            let found = match root_of(&path) {
                Some(root) if !done.insert(root.to_owned()) => continue,
                Some(root) => self
                    .analyse(root, None)
                    .map_or_else(|errors| errors, |analysis| analysis.errors),
                None => ite_lang::syntax::parse(&Source::new(files::display(&path), text), 0)
                    .errors
                    .into_iter()
                    .collect(),
            };
            for diagnostic in found {
                let own = diagnostic.place.as_ref().map_or(path.clone(), |place| real(&place.file));
                all.entry(
                    self.open
                        .get(&own)
                        .map_or_else(|| positions::uri_of(&own), |(uri, _)| uri.clone()),
                )
                .or_default()
                .push(as_json(&diagnostic));
                // Otherwise the document would seem to be fine.
                if !files::has_extension(&own, "ite") && all[&uri].is_empty() {
                    let cause = Diagnostic::error(format!(
                        "this file cannot be verified: {}: {}",
                        files::display(&own),
                        diagnostic.message
                    ));
                    all.entry(uri.clone()).or_default().push(as_json(&cause));
                }
            }
        }
        all
    }
}

fn as_json(diagnostic: &Diagnostic) -> Json {
    let start = json!({ "line": 0, "character": 0 });
    let lines: Vec<&str> = [&diagnostic.message]
        .into_iter()
        .chain(&diagnostic.label)
        .chain(&diagnostic.notes)
        .map(String::as_str)
        .collect();
    let steps = diagnostic.breach.iter().flat_map(|breach| &breach.path).take(100);
    let related: Vec<Json> = steps.map(|step| json!({ "location": positions::location(&real(&step.file), step.line), "message": step.text })).collect();
    json!({
        "range": diagnostic.place.as_ref().map_or(json!({ "start": start, "end": start }), positions::range_of),
        "severity": diagnostic.severity as u8 + 1,
        "source": "ite",
        "message": lines.join("\n"),
        "relatedInformation": related,
    })
}
