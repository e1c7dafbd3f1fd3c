//! A project: an `ite.toml`, the IDL that it names, and the `.ite` files below it.

mod keys;
mod manifest;
mod snapshot;
#[cfg(feature = "commands")]
mod watched;

use std::path::{Path, PathBuf};

use ite_core::config::{Job, Setting, Settings};
use ite_core::plan::{Tool, ToolId};
use ite_core::{Diagnostic, Diagnostics, Interface, Suite};
use ite_lang::{Analysis, TestFile};
use walkdir::{DirEntry, WalkDir};

use crate::{Idl, files};
pub use manifest::AdapterCrate;
pub use snapshot::{SNAPSHOT, Services, Snapshot};
#[cfg(feature = "commands")]
pub use watched::{Stamps, Watched};

pub const MANIFEST: &str = "ite.toml";

pub struct Project {
    /// Where the tools are. `settings.root` is the project's folder.
    pub settings: Settings,
    pub idl: Idl,
    pub adapter: Option<AdapterCrate>,
    /// The protocols of each tool, if it lists any.
    protocols: Vec<Option<Vec<Setting>>>,
}

/// The `.ite` files of a project, and the folders that were searched for them.
pub struct TestPaths {
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

impl Project {
    /// The folder of the project that `path` lies in.
    pub fn find(path: &Path) -> Result<PathBuf, Diagnostic> {
        let real = locate(path)?;
        let root = real.ancestors().find(|folder| folder.join(MANIFEST).is_file());
        root.map(Path::to_owned).ok_or_else(|| {
            Diagnostic::error(format!("there is no {MANIFEST} in {} or above it", real.display()))
                .note("a project is a folder with an ite.toml that lists its IDL and its tools")
        })
    }

    pub fn open(root: &Path, profile: Option<&str>) -> Result<Project, Diagnostics> {
        let root = root.canonicalize().map_err(|error| files::io_error("open", root, &error))?;
        manifest::read(root, None, profile)
    }

    /// Opens a copy of the project in `beside`, which has the files that the copy lacks.
    pub fn open_beside(root: &Path, beside: &Path) -> Result<Project, Diagnostics> {
        manifest::read(files::absolute(root)?, Some(beside), None)
    }

    /// The tools that have to be asked for their interfaces, because the project names no IDL.
    pub fn reflected_tools(&self) -> Vec<ToolId> {
        let is_built_in = |at: usize| {
            let is_ours = |name: &Setting| {
                name.text == keys::ALL_SCRIPTS
                    || crate::proto::builtin::PROTOCOLS.iter().any(|(own, _)| *own == name.text)
            };
            self.protocols[at].as_ref().is_some_and(|names| names.iter().all(is_ours))
        };
        let has_no_idl = self.idl.files.iter().all(|path| crate::script::is_script(path));
        let tools = self.settings.tools.iter().enumerate().filter(|(at, tool)| {
            let may_ask = if self.idl.files.is_empty() {
                true
            } else {
                has_no_idl && self.protocols[*at].is_none()
            };
            may_ask && !tool.background && !is_built_in(*at)
        });
        tools.map(|(index, _)| ToolId::new(index)).collect()
    }

    pub fn use_snapshot(&mut self, snapshot: Snapshot) {
        for (tool, protocols) in self.settings.tools.iter().zip(&mut self.protocols) {
            let offered = snapshot
                .tools
                .get(&tool.name.text)
                .into_iter()
                .flat_map(|services| &services.names);
            protocols.get_or_insert_with(|| {
                offered.map(|name| Setting { text: name.clone(), ..tool.name.clone() }).collect()
            });
        }
        self.idl.reflected = snapshot.files;
    }

    /// For a caller that cannot ask the tools.
    pub fn use_stored_snapshot(&mut self) -> Result<(), Diagnostic> {
        if !self.reflected_tools().is_empty() {
            let missing = || {
                Diagnostic::error(format!("the project names no IDL and has no {SNAPSHOT}"))
                    .note("`ite check` asks the tools and writes it")
            };
            self.use_snapshot(Snapshot::read(&self.settings.root)?.ok_or_else(missing)?);
        }
        Ok(())
    }

    /// Leaves out hidden folders, build output and other projects.
    pub fn test_paths(&self) -> Result<TestPaths, Diagnostic> {
        let is_apart = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let marked = || {
                [MANIFEST, "CACHEDIR.TAG", "pyvenv.cfg"]
                    .iter()
                    .any(|mark| entry.path().join(mark).exists())
            };
            name.starts_with('.')
                || (entry.file_type().is_dir() && (name == "node_modules" || marked()))
        };
        let mut paths = TestPaths { files: Vec::new(), folders: Vec::new() };
        let walk =
            WalkDir::new(&self.settings.root).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_apart(entry)) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => paths.folders.push(entry.into_path()),
                Ok(entry) if files::has_extension(entry.path(), "ite") => {
                    paths.files.push(entry.into_path())
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(&self.settings.root);
                    let hidden = path
                        .file_name()
                        .is_some_and(|name| name.to_string_lossy().starts_with('.'));
                    // A loop or a dangling link hides no test, but an unreadable file or folder may.
                    if let Some(cause) = error
                        .io_error()
                        .filter(|_| !hidden && (path.is_dir() || files::has_extension(path, "ite")))
                    {
                        return Err(files::io_error("read", path, cause));
                    }
                }
            }
        }
        Ok(paths)
    }

    /// Each tool with its protocols.
    pub fn tools(&self, interface: &Interface) -> Result<Vec<Tool>, Diagnostics> {
        let (tools, diagnostics) = self.known_tools(interface);
        diagnostics.or(tools)
    }

    /// Each tool with those of its protocols that the interface has, and errors for the others.
    pub fn known_tools(&self, interface: &Interface) -> (Vec<Tool>, Diagnostics) {
        let mut diagnostics = Diagnostics::default();
        let tools = self.settings.tools.iter().zip(&self.protocols).map(|(tool, names)| {
            let mut protocols = Vec::new();
            for name in names.iter().flatten() {
                match interface.protocol_named(&name.text) {
                    Some(id) if protocols.contains(&id) => {
                        diagnostics.push(name.error("this protocol is listed twice"))
                    }
                    Some(id) => protocols.push(id),
                    None if name.text == keys::ALL_SCRIPTS => protocols.extend(
                        interface
                            .root_protocols()
                            .filter(|(_, own)| interface[own.origin.file].script)
                            .map(|(id, _)| id),
                    ),
                    None => {
                        let error = name.error(format!("the IDL has no protocol `{}`", name.text));
                        diagnostics.push(
                            error.suggest(&name.text, interface.protocols.iter().map(|p| &p.name)),
                        );
                    }
                }
            }
            Tool { name: tool.name.text.clone(), protocols }
        });
        (tools.collect(), diagnostics)
    }

    /// Compiles the tests at or below `selection`. With `linked`, they will run through an adapter.
    pub fn compile(
        &self,
        interface: Interface,
        selection: &[PathBuf],
        linked: bool,
    ) -> Result<Job, Diagnostics> {
        self.compile_files(interface, self.test_files(selection)?, linked)
    }

    /// Like [`Project::compile`], for files that need not be the project's.
    pub fn compile_files(
        &self,
        interface: Interface,
        files: Vec<TestFile>,
        linked: bool,
    ) -> Result<Job, Diagnostics> {
        Ok(self.job(ite_lang::compile(ite_lang::Project {
            linked,
            ..self.for_compiler(interface, files)?
        })?))
    }

    /// What the compiler takes to compile `files` for this project.
    pub fn for_compiler(
        &self,
        interface: Interface,
        files: Vec<TestFile>,
    ) -> Result<ite_lang::Project, Diagnostics> {
        let (tools, linked) = (self.tools(&interface)?, self.adapter.is_some());
        Ok(ite_lang::Project {
            interface,
            tools,
            files,
            linked,
            read_beside: Some(files::read_beside),
        })
    }

    pub fn job(&self, suite: Suite) -> Job {
        let project =
            self.settings.root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Job { suite: Suite { project, ..suite }, settings: self.settings.clone() }
    }

    pub fn compile_mocks(&self, interface: Interface) -> Result<Suite, Diagnostics> {
        ite_lang::compile_mocks(self.for_compiler(interface, self.test_files(&[])?)?)
    }

    /// The alphabets, models and purposes of the project, and then those of `more`.
    pub fn compile_models(
        &self,
        interface: Interface,
        more: TestFile,
    ) -> Result<ite_core::model::Models, Diagnostics> {
        let files = self.test_files(&[])?.into_iter().chain([more]).collect();
        ite_lang::compile_models(self.for_compiler(interface, files)?)
    }

    /// What the tests at or below `selection` use of an interface.
    pub fn analyse(
        &self,
        interface: Interface,
        tools: Vec<Tool>,
        selection: &[PathBuf],
    ) -> Result<Analysis, Diagnostics> {
        let analysis = ite_lang::analyse(ite_lang::Project {
            interface,
            tools,
            files: self.test_files(selection)?,
            linked: true,
            read_beside: Some(files::read_beside),
        });
        // A file that does not parse could use anything.
        if analysis.suite.sources.is_empty() && analysis.errors.has_errors() {
            Err(analysis.errors)
        } else {
            Ok(analysis)
        }
    }

    /// Reads every `.ite` file, and selects those at or below `selection`.
    pub fn test_files(&self, selection: &[PathBuf]) -> Result<Vec<TestFile>, Diagnostic> {
        let (root, mut wanted) = (&self.settings.root, Vec::new());
        for path in selection {
            let real = locate(path)?;
            wanted.push(if real == root.join(MANIFEST) { root.clone() } else { real });
        }
        let paths = self.test_paths()?.files;
        // A named file that the search passes over would otherwise seem to have no errors.
        if let Some(stray) = wanted
            .iter()
            .find(|path| (!path.is_dir() || !path.starts_with(root)) && !paths.contains(path))
        {
            return Err(Diagnostic::error(format!(
                "{} is no .ite file of the project in {}",
                files::display(stray),
                root.display()
            )));
        }
        let read = |path: &PathBuf| {
            let folder =
                path.parent().and_then(|folder| folder.strip_prefix(root).ok()).unwrap_or(root);
            let selected =
                wanted.is_empty() || wanted.iter().any(|wanted| path.starts_with(wanted));
            Ok(TestFile {
                source: files::read_source(path)?,
                folder: folder.to_string_lossy().into_owned(),
                selected,
            })
        };
        paths.iter().map(read).collect()
    }
}

/// An absolute path, which follows links only up to the project, so that it stays inside it.
fn locate(path: &Path) -> Result<PathBuf, Diagnostic> {
    let attempt = || {
        let (real, absolute) = (path.canonicalize()?, std::path::absolute(path)?);
        let root = absolute.ancestors().find(|folder| folder.join(MANIFEST).is_file());
        match root.and_then(|root| Some((root, absolute.strip_prefix(root).ok()?))) {
            Some((root, rest)) if !rest.iter().any(|part| part == "..") => {
                Ok(root.canonicalize()?.join(rest).components().collect())
            }
            _ => Ok(real),
        }
    };
    attempt().map_err(|error| files::io_error("open", path, &error))
}
