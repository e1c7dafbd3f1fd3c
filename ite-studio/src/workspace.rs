//! The project's test files: reading them, compiling them, and changing them without losing anything.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use ite_codegen::files;
use ite_codegen::project::{Project, Stamps, TestPaths, Watched};
use ite_core::{Diagnostic, Diagnostics, Interface, Source};
use ite_lang::{Analysis, TestFile};

use crate::lock;
use crate::web::{Outcome, Problem};

/// The most edits of one file that can be undone, and the bytes that they may take.
const MAX_UNDO: (usize, usize) = (200, 64 << 20);

pub struct Workspace {
    pub root: PathBuf,
    watched: Mutex<Watched>,
    /// Held while a file is written.
    histories: Mutex<HashMap<PathBuf, History>>,
}

/// A test file, as it was when it was read.
pub struct Document {
    /// Its path in the project.
    pub name: String,
    pub path: PathBuf,
    pub source: Source,
    /// Nothing if the file has yet to be made.
    bytes: Option<Vec<u8>>,
}

impl Document {
    /// Changes whenever the file does.
    pub fn version(&self) -> String {
        format!("{:032x}", xxhash_rust::xxh3::xxh3_128(self.bytes.as_deref().unwrap_or_default()))
    }

    /// Refuses an edit that was made on another version.
    pub fn expect(&self, version: &str) -> Outcome {
        if self.version() == version { Ok(()) } else { Err(self.changed()) }
    }

    fn changed(&self) -> Problem {
        Problem::conflict(format!(
            "{} has changed outside this page, so this edit was not made",
            self.name
        ))
    }
}

#[derive(Default)]
struct History {
    /// What the studio wrote last. If the file holds anything else, the history is void.
    present: Vec<u8>,
    undo: VecDeque<Vec<u8>>,
    redo: VecDeque<Vec<u8>>,
}

/// What is to be compiled.
#[derive(Clone, Copy)]
pub struct Compilation<'a> {
    /// The file whose tests are wanted, with the text to take for it. Nothing selects all.
    pub file: Option<(&'a Document, &'a str)>,
    /// Tables have to lie in the project.
    pub is_confined: bool,
}

/// What was compiled, with the index of the selected file.
pub struct Compiled {
    pub analysis: Analysis,
    pub file: u32,
    /// Every test file, as it is written.
    pub sources: Vec<Source>,
}

fn read_confined(beside: &Source, path: &str) -> Result<Source, Diagnostic> {
    let beside_path = files::behind(&beside.path);
    let (root, wanted) = (
        Project::find(beside_path.parent().unwrap_or(&beside_path))?,
        beside_path.with_file_name(path),
    );
    ite_runtime::confine(&root, &wanted)
        .map_err(|error| files::io_error("read", path.as_ref(), &error))?;
    files::read_beside(beside, path)
}

impl Compilation<'_> {
    pub fn compile(
        self,
        project: &Project,
        interface: Interface,
        compile: impl FnOnce(ite_lang::Project) -> Analysis,
    ) -> Result<Compiled, Diagnostics> {
        let (mut files, mut file) = (project.test_files(&[])?, 0);
        if let Some((document, text)) = self.file {
            let source = Source::new(&document.source.path, text);
            files.iter_mut().for_each(|own| own.selected = false);
            file =
                files.iter().position(|own| own.source.path == source.path).unwrap_or(files.len());
            let folder = document.name.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
            let mut own = TestFile { source, folder, selected: true };
            own.source.lossy = document.source.lossy;
            files.splice(file..files.len().min(file + 1), [own]);
        }
        let sources = files.iter().map(|own| own.source.clone()).collect();
        let mut input = project.for_compiler(interface, files)?;
        if self.is_confined {
            input.read_beside = Some(read_confined);
        }
        Ok(Compiled { analysis: compile(input), file: file as u32, sources })
    }
}

impl Workspace {
    pub fn open(root: PathBuf) -> Workspace {
        Workspace { watched: Mutex::new(Watched::open(&root)), root, histories: Mutex::default() }
    }

    pub fn name(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The project as it is now.
    pub fn with_project<T>(
        &self,
        work: impl FnOnce(&Project, &Interface, &mut ite_lang::Verified) -> Result<T, Diagnostics>,
    ) -> Outcome<T> {
        let mut watched = lock(&self.watched);
        watched.refresh();
        let Watched { project, verified, .. } = &mut *watched;
        let (project, interface) = project.as_ref().map_err(Clone::clone)?;
        Ok(work(project, interface, verified)?)
    }

    pub fn paths(&self) -> Outcome<TestPaths> {
        self.with_project(|project, _, _| Ok(project.test_paths()?))
    }

    /// Verifies as `ite check` does.
    pub fn examine(&self, compilation: Compilation) -> Outcome<Compiled> {
        self.with_project(|project, interface, verified| {
            compilation.compile(project, interface.clone(), |input| {
                ite_lang::examine(input, Some(verified))
            })
        })
    }

    /// Refuses a text that has an error which the document does not have. A broken rule is none.
    pub fn vet(&self, document: &Document, text: &str, is_confined: bool) -> Outcome {
        let errors = |text| {
            let found = self
                .examine(Compilation { file: Some((document, text)), is_confined })?
                .analysis
                .errors;
            let is_error = |own: &Diagnostic| {
                own.severity == ite_core::diagnostic::Severity::Error && own.breach.is_none()
            };
            Outcome::Ok(found.into_iter().filter(is_error).collect::<Vec<_>>())
        };
        let (old, new) = (errors(&document.source.text)?, errors(text)?);
        let added =
            new.into_iter().find(|own| old.iter().all(|known| known.message != own.message));
        added.map_or(Ok(()), |error| Err(error.into()))
    }

    /// Changes whenever a file does that the editor's pages depend on.
    pub fn stamp(&self) -> String {
        let tests = Stamps::of(self.paths().map(|paths| paths.files).unwrap_or_default());
        format!(
            "{:x}",
            BuildHasherDefault::<DefaultHasher>::default()
                .hash_one((tests, &lock(&self.watched).inputs))
        )
    }

    /// A file's path in the project. Nothing if it lies elsewhere, also by way of a link.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        ite_runtime::confine(&self.root, path).ok()?;
        Some(path.strip_prefix(&self.root).ok()?.to_str()?.to_owned())
    }

    pub fn names(&self) -> Outcome<Vec<String>> {
        Ok(self.paths()?.files.iter().filter_map(|path| self.name_of(path)).collect())
    }

    pub fn documents(&self) -> Outcome<Vec<Document>> {
        self.names()?.iter().map(|name| self.read(name)).collect()
    }

    fn read(&self, name: &str) -> Outcome<Document> {
        let path = self.root.join(name);
        let bytes = files::read(&path)?;
        Ok(Document {
            name: name.to_owned(),
            source: Source::decode(files::display(&path), &bytes),
            path,
            bytes: Some(bytes),
        })
    }

    pub fn document(&self, name: &str) -> Outcome<Document> {
        let is_known = self
            .paths()?
            .files
            .iter()
            .any(|path| path.strip_prefix(&self.root).is_ok_and(|own| own.as_os_str() == name));
        match is_known && self.name_of(&self.root.join(name)).is_some() {
            true => self.read(name),
            false => Err(Problem::missing("test file in the project")),
        }
    }

    /// The test file of this name, or one that can be made under it.
    pub fn document_or_new(&self, name: &str) -> Outcome<Document> {
        let name = if files::has_extension(name.as_ref(), "ite") {
            name.to_owned()
        } else {
            format!("{name}.ite")
        };
        let path = self.root.join(&name);
        if let Ok(document) = self.document(&name) {
            return Ok(document);
        }
        let is_plain = |part: &str| {
            !part.starts_with('.')
                && part != "node_modules"
                && !part.contains(|c: char| c.is_control() || c == '\\')
                && matches!(Path::new(part).components().next(), Some(Component::Normal(_)))
        };
        let existing = path.ancestors().find(|own| own.symlink_metadata().is_ok()).unwrap_or(&path);
        if !name.split('/').all(is_plain)
            || self.name_of(&path).is_none()
            || !self.paths()?.folders.iter().any(|own| own == existing)
        {
            return Err(Problem::invalid(format!(
                "{name:?} is no place for a test: give a path in the project, such as tests/first.ite"
            )));
        }
        Ok(Document { source: Source::new(files::display(&path), ""), name, path, bytes: None })
    }

    /// Writes `text` in the document's own encoding, unless the file has changed since it was read.
    pub fn save(&self, document: &Document, text: &str) -> Outcome {
        let old = document.bytes.clone().unwrap_or_default();
        let new = files::encode_like(&old, &document.source, text)?;
        self.write(document, |history| {
            if new != old {
                history.redo.clear();
                history.undo.push_back(old);
            }
            while history.undo.len() > MAX_UNDO.0
                || history.undo.iter().map(Vec::len).sum::<usize>() > MAX_UNDO.1
            {
                history.undo.pop_front();
            }
            Some(new)
        })
    }

    /// Undoes the last edit, or with `again` redoes it.
    pub fn undo(&self, document: &Document, again: bool) -> Outcome {
        self.write(document, |History { present, undo, redo }| {
            let (from, to) = if again { (redo, undo) } else { (undo, redo) };
            from.pop_back().inspect(|_| to.push_back(present.clone()))
        })
    }

    /// Whether there is an edit to undo, and one to redo.
    pub fn can_undo(&self, document: &Document) -> [bool; 2] {
        let histories = lock(&self.histories);
        let history = histories
            .get(&document.path)
            .filter(|own| Some(&own.present) == document.bytes.as_ref());
        history.map_or([false; 2], |own| [!own.undo.is_empty(), !own.redo.is_empty()])
    }

    fn write(
        &self,
        document: &Document,
        content: impl FnOnce(&mut History) -> Option<Vec<u8>>,
    ) -> Outcome {
        let mut histories = lock(&self.histories);
        let now = document.path.exists().then(|| files::read(&document.path)).transpose()?;
        if now != document.bytes {
            return Err(document.changed());
        }
        let known =
            histories.remove(&document.path).filter(|own| Some(&own.present) == now.as_ref());
        let mut history = known
            .unwrap_or_else(|| History { present: now.unwrap_or_default(), ..History::default() });
        if let Some(content) = content(&mut history) {
            files::write_if_changed(&document.path, &content)?;
            history.present = content;
        }
        histories.insert(document.path.clone(), history);
        Ok(())
    }
}
