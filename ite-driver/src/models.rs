//! Finds the model that a command names: a file of states, or a declaration.

use std::path::{Path, PathBuf};

use ite_codegen::files;
use ite_codegen::project::Project;
use ite_core::model::{Model, Models};
use ite_core::{Diagnostic, Source};
use ite_lang::TestFile;
use ite_models::Mealy;
use ite_models::space::Space;

use crate::Refusal;

/// The most states of a model that are drawn.
const MAX_DRAWN: usize = 10_000;

/// The declarations of a project, or of a file that is in none.
pub struct Declarations {
    pub project: Option<Project>,
    pub models: Models,
}

impl Declarations {
    /// `more` is text that is compiled with them.
    pub fn of(
        mut project: Project,
        more: impl FnOnce(&Project, &ite_core::Interface) -> Result<String, Refusal>,
    ) -> Result<Declarations, Refusal> {
        let interface = crate::load(&mut project)?.interface;
        let more = TestFile {
            source: Source::new("command line", more(&project, &interface)?),
            folder: String::new(),
            selected: true,
        };
        Ok(Declarations {
            models: project.compile_models(interface, more)?,
            project: Some(project),
        })
    }

    pub fn around(file: &Path, profile: Option<&str>) -> Result<Declarations, Refusal> {
        if Project::find(file).is_ok() {
            return Declarations::of(crate::open(&[file.to_owned()], profile)?, |_, _| {
                Ok(String::new())
            });
        }
        let files = vec![TestFile {
            source: files::read_source(file)?,
            folder: String::new(),
            selected: true,
        }];
        Ok(Declarations {
            project: None,
            models: ite_lang::compile_models(ite_lang::Project { files, ..Default::default() })?,
        })
    }

    /// It stands in this file.
    pub fn is_in(&self, span: ite_core::Span, file: &Path) -> bool {
        Path::new(&self.models.suite.sources[span.file as usize].path).canonicalize().ok()
            == file.canonicalize().ok()
    }
}

pub enum Named {
    /// DOT or `.aut`.
    File(Source),
    /// With the model's index.
    Declared(Box<Declarations>, usize),
}

impl Named {
    pub fn is_file(name: &str) -> bool {
        Path::new(name).is_file()
            || Named::holds_states(name.as_ref())
            || files::has_extension(name.as_ref(), "ite")
            || name.contains(".ite:")
    }

    /// `name` is a file, `FILE.ite:MODEL`, or a model of the project that `near` lies in.
    pub fn open(
        name: &str,
        near: Option<&PathBuf>,
        profile: Option<&str>,
    ) -> Result<Named, Refusal> {
        let (file, wanted) = match name.rsplit_once(':').filter(|(file, _)| file.ends_with(".ite"))
        {
            Some((file, model)) => (Some(Path::new(file)), Some(model)),
            None if files::has_extension(name.as_ref(), "ite") => (Some(Path::new(name)), None),
            None if Named::is_file(name) => {
                return Ok(Named::File(files::read_source(name.as_ref())?));
            }
            None => (None, Some(name)),
        };
        let all = match file {
            Some(file) => Declarations::around(file, profile)?,
            None => Declarations::of(crate::open(near.cloned().as_slice(), profile)?, |_, _| {
                Ok(String::new())
            })?,
        };
        let fits = |own: &Model| {
            wanted.map_or_else(
                || file.is_some_and(|file| all.is_in(own.alphabet.span, file)),
                |name| name == own.alphabet.name,
            )
        };
        match (0..all.models.models.len())
            .filter(|at| fits(&all.models.models[*at]))
            .collect::<Vec<_>>()[..]
        {
            [only] => Ok(Named::Declared(Box::new(all), only)),
            [] => Err(Diagnostic::error(format!("`{name}` names no model"))
                .suggest(
                    wanted.unwrap_or(""),
                    all.models.models.iter().map(|own| &own.alphabet.name),
                )
                .into()),
            _ => Err(Diagnostic::error(format!("{name} has several models: write `{name}:MODEL`"))
                .into()),
        }
    }

    pub fn declared(&self) -> Option<(&Declarations, &Model)> {
        if let Named::Declared(all, at) = self {
            Some((all, &all.models.models[*at]))
        } else {
            None
        }
    }

    pub fn space(&self) -> Result<Space<'_>, Diagnostic> {
        match self {
            Named::File(source) => Space::read(source),
            Named::Declared(all, at) => {
                Ok(Space::of_model(&all.models.suite, &all.models.models[*at]))
            }
        }
    }

    /// Its states and transitions, to be drawn.
    pub fn graph(&self) -> Result<ite_core::model::Graph, Refusal> {
        if let Named::File(source) = self
            && let Ok(machine) = Mealy::read(source)
        {
            return Ok(machine.graph());
        }
        let mut space = self.space()?;
        space.limit = MAX_DRAWN;
        space.graph().map_err(|stop| Stopped(stop, &space).into())
    }

    /// Whether the path is that of a file of states.
    pub fn holds_states(path: &Path) -> bool {
        ["dot", "gv", "aut"].iter().any(|own| files::has_extension(path, own))
    }

    /// How a file's labels are bound to tools, if it was learned from them.
    pub fn script(&self) -> Option<ite_models::Script> {
        if let Named::File(source) = self { Mealy::read(source).ok()?.script } else { None }
    }

    pub fn name(&self) -> String {
        match self {
            Named::File(source) => Path::new(&source.path)
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            Named::Declared(all, at) => all.models.models[*at].alphabet.name.clone(),
        }
    }
}

impl From<Stopped<'_, '_>> for Refusal {
    fn from(Stopped(stop, space): Stopped) -> Refusal {
        match stop {
            ite_models::space::Stop::Limit(cause) => Refusal {
                diagnostics: Diagnostic::error(format!("limit reached: {cause}")).into(),
                no_answer: true,
            },
            ite_models::space::Stop::Fault(error, state) => error
                .note(format!("in the state {}", space.describe(state as u32).join(", ")))
                .into(),
        }
    }
}

/// Why a search of a model has stopped.
pub struct Stopped<'s, 'a>(pub ite_models::space::Stop, pub &'s Space<'a>);
