//! The open documents, and the projects that they lie in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ite_codegen::files;
use ite_codegen::project::{MANIFEST, Stamps, Watched};
use ite_core::{Diagnostic, Diagnostics, Source};
use ite_lang::{Analysis, TestFile};
use serde_json::{Value as Json, json};

use crate::positions;

#[derive(Default)]
pub struct Workspace {
    /// Each with its URI and its text.
    pub open: BTreeMap<PathBuf, (String, String)>,
    /// Each with the stamps of its tests and their folders.
    projects: BTreeMap<PathBuf, (Watched, Stamps)>,
}

fn root_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(MANIFEST).is_file())
}

impl Workspace {
    pub fn has_changed_on_disk(&self) -> bool {
        let is_used = |root: &&PathBuf| self.open.keys().any(|path| path.starts_with(root));
        self.projects.iter().any(|(root, (watched, tests))| {
            is_used(&root) && (watched.inputs.is_stale() || tests.is_stale())
        })
    }

    /// Compiles the open documents of a project, or with `draft` only that text of one.
    fn analyse(
        &mut self,
        root: &Path,
        draft: Option<(&Path, &str)>,
    ) -> Result<Analysis, Diagnostics> {
        let (loaded, tests) = self
            .projects
            .entry(root.to_owned())
            .or_insert_with(|| (Watched::open(root), Stamps::default()));
        if draft.is_none() {
            loaded.refresh();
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
            *tests = Stamps::of(found.files.into_iter().chain(found.folders));
        }
        let files = paths.into_iter().map(read).collect::<Result<_, Diagnostic>>()?;
        let own = project.for_compiler(interface.clone(), files)?;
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
                let own = diagnostic
                    .place
                    .as_ref()
                    .map_or(path.clone(), |place| files::behind(&place.file));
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
    let related: Vec<Json> = steps.map(|step| json!({ "location": positions::location(&files::behind(&step.file), step.line), "message": step.text })).collect();
    json!({
        "range": diagnostic.place.as_ref().map_or(json!({ "start": start, "end": start }), positions::range_of),
        "severity": diagnostic.severity as u8 + 1,
        "source": "ite",
        "message": lines.join("\n"),
        "relatedInformation": related,
    })
}
