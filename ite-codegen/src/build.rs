//! The API for `build.rs`.

use std::path::{Path, PathBuf};

use ite_core::{Diagnostic, Diagnostics};

use crate::emit::{Adapter, Options, Sections};
use crate::project::Project;
use crate::{Idl, files};

/// Generates an adapter, and compiles a project's tests, from a build script.
///
/// ```no_run
/// // An adapter, which the crate takes in with `ite_runtime::include_adapter!()`.
/// ite_codegen::Build::idl(["idl/kettle.proto"]).include("third_party").compile();
///
/// // The adapter of a project's IDL, and its tests for `ite_runtime::include_suite!()`.
/// ite_codegen::Build::project("suite").compile();
/// ```
#[derive(Default)]
#[must_use = "nothing happens before `compile`"]
pub struct Build {
    project: Option<PathBuf>,
    files: Vec<PathBuf>,
    includes: Vec<PathBuf>,
    defines: Vec<String>,
    options: Options,
    /// Each with the protocol that it is for, unless it is for all.
    templates: Vec<(Option<String>, PathBuf)>,
}

impl Build {
    /// Generates the adapter of these files.
    pub fn idl(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Build {
        Build {
            files: files.into_iter().map(|file| file.as_ref().to_owned()).collect(),
            ..Build::default()
        }
    }

    /// Generates the adapter of the project in `folder`, and compiles its tests.
    pub fn project(folder: impl Into<PathBuf>) -> Build {
        Build { project: Some(folder.into()), ..Build::default() }
    }

    /// Adds a folder in which imports are looked for.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Build {
        self.includes.push(folder.into());
        self
    }

    /// Defines `NAME` or `NAME=VALUE` for OMG IDL's preprocessor.
    pub fn define(mut self, definition: impl Into<String>) -> Build {
        self.defines.push(definition.into());
        self
    }

    /// Also generates the tool's side. It needs the feature `server` of `ite-runtime`.
    pub fn server(mut self) -> Build {
        self.options.server = true;
        self
    }

    /// Builds each block's run-time code from this file.
    pub fn template(mut self, file: impl Into<PathBuf>) -> Build {
        self.templates.push((None, file.into()));
        self
    }

    /// Like [`Build::template`], for the blocks of one protocol.
    pub fn template_for(mut self, protocol: &str, file: impl Into<PathBuf>) -> Build {
        self.templates.push((Some(protocol.to_owned()), file.into()));
        self
    }

    /// Replaces sections of the blocks' run-time code.
    pub fn sections(mut self, sections: impl Sections + 'static) -> Build {
        self.options.sections = Some(Box::new(sections));
        self
    }

    /// Writes the results to `OUT_DIR`. An error in the IDL or in a test fails the build.
    pub fn compile(self) {
        if let Err(diagnostics) = self.try_compile() {
            for diagnostic in diagnostics.iter() {
                println!("cargo::error={}", one_line(diagnostic));
            }
            eprintln!("{diagnostics}");
            std::process::exit(1);
        }
    }

    /// Like [`Build::compile`], but gives the errors back.
    pub fn try_compile(self) -> Result<(), Diagnostics> {
        let out = std::env::var_os("OUT_DIR").ok_or_else(|| {
            Diagnostic::error("OUT_DIR is not set: call this from a build script")
        })?;
        let out = Path::new(&out).join("ite");

        let mut project = self.project.map(|folder| Project::open(&folder, None)).transpose()?;
        project.as_mut().map(Project::use_stored_snapshot).transpose()?;
        let mut own = Idl::new(self.files, Vec::new());
        let idl = project.as_mut().map_or(&mut own, |project| &mut project.idl);
        idl.includes.extend(self.includes);
        idl.defines.extend(self.defines);
        let loaded = idl.load()?;
        loaded.warnings.iter().for_each(|warning| println!("cargo::warning={}", one_line(warning)));
        loaded.paths.iter().flatten().for_each(|path| watch(path));
        let mut options = self.options;
        for (protocol, path) in &self.templates {
            watch(path);
            options.add_template(&loaded.interface, protocol.as_deref(), path)?;
        }
        let tools =
            project.as_ref().map_or(Ok(Vec::new()), |project| project.tools(&loaded.interface))?;
        let spoken: Vec<_> = tools.into_iter().flat_map(|tool| tool.protocols).collect();
        for (path, text) in Adapter::new(&loaded, &spoken, &options).files() {
            files::write_if_changed(&out.join(path), text.as_bytes())?;
        }
        if let Some(project) = project {
            watch_project(&project)?;
            let mut job = project.compile(loaded.interface, &[], true)?;
            job.settings.crate_folder = std::env::var_os("CARGO_MANIFEST_DIR")
                .and_then(|folder| Path::new(&folder).canonicalize().ok());
            job.suite.tables.iter().for_each(|path| watch(path.as_ref()));
            job.suite
                .warnings
                .iter()
                .for_each(|warning| println!("cargo::warning={}", one_line(warning)));
            files::write_if_changed(&out.join("suite.bin"), &job.encode())?;
        }
        Ok(())
    }
}

fn one_line(diagnostic: &Diagnostic) -> String {
    let place =
        diagnostic.place.as_ref().map(|at| format!("{}:{}:{}: ", at.file, at.line, at.column));
    (place.unwrap_or_default() + &diagnostic.message).replace(char::is_control, " ")
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

/// Watches the project, so that a new test file is never missed.
///
/// Cargo watches a folder with everything below it. If the project holds the build's own output,
/// that means running every time, which is still better than passing without the new test.
fn watch_project(project: &Project) -> Result<(), Diagnostic> {
    watch(&project.settings.root);
    project.test_paths()?.files.iter().for_each(|path| watch(path));
    Ok(())
}
