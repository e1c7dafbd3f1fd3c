//! Finds and reads IDL files and all that they import.

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use ite_core::graph::components;
use ite_core::{Diagnostic, Diagnostics, Interface};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::decl::File;
use crate::link::{self, Extra, Unit};
use crate::{files, proto};

/// Which IDL to read.
#[derive(Default)]
pub struct Idl {
    pub files: Vec<PathBuf>,
    /// The folders in which imports are looked for, before `base` and the importing file's own.
    pub includes: Vec<PathBuf>,
    /// The project's folder, or else the current one.
    pub base: PathBuf,
    pub(crate) extras: Vec<Extra>,
}

pub struct Loaded {
    pub interface: Interface,
    /// For each of the interface's files, where it was read from. Built-in ones have no path.
    pub paths: Vec<Option<PathBuf>>,
}

/// Starting threads only pays from this many files on.
const PARALLEL_FROM: usize = 16;

/// A file to read: its import name and, unless it is built in, its path.
type Wanted = (String, Option<PathBuf>);

struct Loader<'a> {
    idl: &'a Idl,
    wanted: Vec<Wanted>,
    /// By canonical path, so that two routes to a file lead to one unit.
    by_path: FxHashMap<PathBuf, usize>,
    /// The imports that do not depend on the importing file.
    by_name: FxHashMap<String, usize>,
    diagnostics: Diagnostics,
}

impl Idl {
    pub fn new(files: Vec<PathBuf>, includes: Vec<PathBuf>) -> Idl {
        Idl { files, includes, base: ".".into(), extras: Vec::new() }
    }

    pub fn load(&self) -> Result<Loaded, Diagnostics> {
        let mut loader = Loader {
            idl: self,
            wanted: Vec::new(),
            by_path: FxHashMap::default(),
            by_name: FxHashMap::default(),
            diagnostics: Diagnostics::default(),
        };
        loader.roots()?;
        let (roots, mut units) = (loader.wanted.len(), Vec::<Unit>::new());
        while units.len() < loader.wanted.len() {
            let wave = &loader.wanted[units.len()..];
            let read: Vec<_> = match wave.len() >= PARALLEL_FROM {
                true => wave.par_iter().map(read).collect(),
                false => wave.iter().map(read).collect(),
            };
            for (file, errors) in read {
                loader.diagnostics.extend(errors);
                let imports = loader.imports(&file, units.len());
                units.push(Unit { file, root: units.len() < roots, imports });
            }
        }
        loader.diagnostics.or(())?;
        refuse_cycles(&units)?;
        let interface = link::link(&mut units, &self.extras)?;
        Ok(Loaded { interface, paths: loader.wanted.into_iter().map(|(_, path)| path).collect() })
    }
}

fn read((name, path): &Wanted) -> (File, Vec<Diagnostic>) {
    let failed = |error| (File::default(), vec![error]);
    match path.as_deref().map(files::read_source) {
        Some(Ok(source)) => proto::parse(name.clone(), source),
        Some(Err(error)) => failed(error),
        None => (proto::builtin::file(name).unwrap_or_default(), Vec::new()),
    }
}

impl Loader<'_> {
    fn roots(&mut self) -> Result<(), Diagnostics> {
        let mut includes = Vec::new();
        for folder in &self.idl.includes {
            includes.push(
                folder
                    .canonicalize()
                    .map_err(|error| files::io_error("open the include folder", folder, &error))?,
            );
        }
        for path in &self.idl.files {
            let real =
                path.canonicalize().map_err(|error| files::io_error("read", path, &error))?;
            if !files::has_extension(path, "proto") {
                return Err(Diagnostic::error(format!(
                    "{} is no IDL file: its name has to end in .proto",
                    files::display(path)
                ))
                .into());
            }
            let below = includes.iter().find_map(|folder| real.strip_prefix(folder).ok());
            let name = below
                .or(path.file_name().map(Path::new))
                .unwrap_or(path)
                .to_string_lossy()
                .into_owned();
            self.want(name, path.clone(), real);
        }
        Ok(())
    }

    fn want(&mut self, name: String, path: PathBuf, real: PathBuf) -> usize {
        match self.by_path.entry(real) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                self.wanted.push((name, Some(path)));
                *new.insert(self.wanted.len() - 1)
            }
        }
    }

    fn find_in(&mut self, folder: &Path, name: &str) -> Option<usize> {
        let path = folder.join(name);
        let real = path.is_file().then(|| path.canonicalize().ok())??;
        Some(self.want(name.to_owned(), path, real))
    }

    fn find(&mut self, name: &str, importer: usize) -> Option<usize> {
        if let Some(&known) = self.by_name.get(name) {
            return Some(known);
        }
        let idl = self.idl;
        let found = idl
            .includes
            .iter()
            .chain([&idl.base])
            .find_map(|folder| self.find_in(folder, name))
            .or_else(|| {
                proto::builtin::exists(name).then(|| {
                    self.wanted.push((name.to_owned(), None));
                    self.wanted.len() - 1
                })
            });
        if let Some(found) = found {
            self.by_name.insert(name.to_owned(), found);
            return Some(found);
        }
        let own = self.wanted[importer].1.clone()?;
        self.find_in(own.parent()?, name)
    }

    fn imports(&mut self, file: &File, index: usize) -> Vec<usize> {
        let mut found = Vec::new();
        for name in file.imports.iter().map(|import| &import.path) {
            match self.find(&name.text, index) {
                Some(import) if !found.contains(&import) => found.push(import),
                Some(_) => self
                    .diagnostics
                    .push(file.error(&name.at, format!("{:?} is imported twice", name.text))),
                None => {
                    let error = file.error(&name.at, format!("cannot find {:?}", name.text));
                    self.diagnostics.push(
                        error.note("name its folder with `-I`, or under `include` in ite.toml"),
                    );
                }
            }
        }
        found
    }
}

fn refuse_cycles(units: &[Unit]) -> Result<(), Diagnostic> {
    let component = components(&units.iter().map(|unit| unit.imports.clone()).collect::<Vec<_>>());
    for (index, Unit { file, imports, .. }) in units.iter().enumerate() {
        if let Some(at) = imports.iter().position(|&import| component[import] == component[index]) {
            let name = &file.imports[at].path;
            return Err(file.error(
                &name.at,
                format!("{:?} leads back to this file, and imports cannot form a cycle", name.text),
            ));
        }
    }
    Ok(())
}
