//! Finds and reads IDL files and all that they import.

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use ite_core::graph::components;
use ite_core::{Diagnostic, Diagnostics, Interface};
use prost::bytes::Bytes;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::decl::File;
use crate::link::{self, Extra, Unit};
use crate::{files, omg, proto, rust, script};

/// Which IDL to read: `.proto`, `.idl` and `.rs` files, scripts, and descriptor sets.
#[derive(Default)]
pub struct Idl {
    pub files: Vec<PathBuf>,
    /// The folders in which imports are looked for, before `base` and the importing file's own.
    pub includes: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`, for OMG IDL's preprocessor.
    pub defines: Vec<String>,
    /// The project's folder, or else the current one.
    pub base: PathBuf,
    pub(crate) extras: Vec<Extra>,
    /// The descriptors that tools gave.
    pub(crate) reflected: Vec<Bytes>,
    /// The built-in files whose protocols some tool speaks.
    pub(crate) builtin: Vec<&'static str>,
}

pub struct Loaded {
    pub interface: Interface,
    /// For each of the interface's files, where it was read from. Built-in ones have no path.
    pub paths: Vec<Option<PathBuf>>,
    pub warnings: Diagnostics,
}

/// Starting threads only pays from this many files on.
const PARALLEL_FROM: usize = 16;

/// A file that is to become a unit.
struct Wanted {
    name: String,
    path: Option<PathBuf>,
    root: bool,
    /// Its declarations, unless they are still to be read.
    ready: Option<File>,
}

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
        Idl { files, includes, base: ".".into(), ..Idl::default() }
    }

    pub fn load(&self) -> Result<Loaded, Diagnostics> {
        let (omg_files, others): (Vec<_>, Vec<_>) = self
            .files
            .iter()
            .partition(|path| ["idl", "pidl"].iter().any(|own| files::has_extension(path, own)));
        let mapped = omg::load(self, &omg_files)?;
        let (scripts, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|path| script::is_script(path));
        let scripts = script::load(&scripts, &self.base, mapped.files.len())?.into_iter();
        let scripts = scripts.map(|(path, file)| Wanted {
            name: String::new(),
            path: Some(path),
            root: true,
            ready: Some(file),
        });
        // These come first, because their declarations already hold their indices.
        let wanted = mapped.files.into_iter().map(|own| Wanted {
            name: String::new(),
            path: own.path,
            root: own.root,
            ready: Some(own.file),
        });
        let mut loader = Loader {
            idl: self,
            wanted: wanted.chain(scripts).collect(),
            by_path: Default::default(),
            by_name: Default::default(),
            diagnostics: Default::default(),
        };
        loader.roots(&others)?;
        let mut units = loader.units();
        if loader.diagnostics.has_errors() {
            return Err(loader.diagnostics);
        }
        refuse_cycles(&units)?;
        let extras: Vec<&Extra> = self
            .extras
            .iter()
            .filter(|extra| !mapped.names.contains(&extra.target.text.replace('.', "::")))
            .collect();
        let linked = link::link(&mut units, &extras).map_err(|errors| {
            errors.into_iter().chain(loader.diagnostics.clone()).collect::<Diagnostics>()
        })?;
        let paths = loader.wanted.into_iter().map(|wanted| wanted.path).collect();
        Ok(Loaded {
            interface: Interface { omg: mapped.definitions, ..linked },
            paths,
            warnings: loader.diagnostics,
        })
    }
}

/// The interface of one file that imports only built-in ones.
pub(crate) fn link_alone(file: File) -> Result<Interface, Diagnostics> {
    let mut units = vec![Unit { imports: (1..=file.imports.len()).collect(), file, root: true }];
    let imported: Vec<File> = units[0]
        .file
        .imports
        .iter()
        .filter_map(|import| proto::builtin::file(&import.path.text))
        .collect();
    units.extend(imported.into_iter().map(|file| Unit { file, root: false, imports: Vec::new() }));
    link::link(&mut units, &[])
}

fn read(wanted: &mut Wanted) -> (File, Vec<Diagnostic>) {
    match (wanted.ready.take(), &wanted.path) {
        (Some(file), _) => (file, Vec::new()),
        (None, None) => (proto::builtin::file(&wanted.name).unwrap_or_default(), Vec::new()),
        (None, Some(path)) => match files::read_source(path) {
            Ok(source) if files::has_extension(path, "rs") => {
                rust::parse(wanted.name.clone(), source)
            }
            Ok(source) => proto::parse(wanted.name.clone(), source),
            Err(error) => (File::default(), vec![error]),
        },
    }
}

impl Loader<'_> {
    fn roots(&mut self, paths: &[&PathBuf]) -> Result<(), Diagnostic> {
        let mut includes = Vec::new();
        for folder in &self.idl.includes {
            includes.push(
                folder
                    .canonicalize()
                    .map_err(|error| files::io_error("open the include folder", folder, &error))?,
            );
        }
        self.descriptors(&self.idl.reflected, "server reflection", None)?;
        for &path in paths {
            if !files::has_extension(path, "proto") && !files::has_extension(path, "rs") {
                let unknown = || {
                    Diagnostic::error(format!(
                        "{} is no .proto, .idl or .rs file, no script with a `#!` line, and no descriptor set",
                        files::display(path)
                    ))
                };
                let set = proto::descriptor::split_set(files::read(path)?).ok_or_else(unknown)?;
                self.descriptors(&set, &files::display(path), Some(path))?;
                continue;
            }
            let real =
                path.canonicalize().map_err(|error| files::io_error("read", path, &error))?;
            let below = includes.iter().find_map(|folder| real.strip_prefix(folder).ok());
            let name = below
                .or(path.file_name().map(Path::new))
                .unwrap_or(path)
                .to_string_lossy()
                .into_owned();
            let index = self.want(name, path.clone(), real);
            self.wanted[index].root = true;
        }
        for name in &self.idl.builtin {
            if !self.wanted.iter().any(|wanted| {
                wanted.root && wanted.path.as_ref().is_some_and(|path| path.ends_with(name))
            }) {
                self.find(name, 0);
            }
        }
        Ok(())
    }

    fn descriptors(
        &mut self,
        all: &[Bytes],
        holder: &str,
        path: Option<&PathBuf>,
    ) -> Result<(), Diagnostic> {
        let mut bare = false;
        for descriptor in all {
            let read = proto::descriptor::read(descriptor, holder)?;
            let (name, root) = (read.file.name.clone(), !proto::builtin::exists(&read.file.name));
            bare |= root && !read.has_comments;
            if let Entry::Vacant(new) = self.by_name.entry(name.clone()) {
                new.insert(self.wanted.len());
                self.diagnostics.extend(read.warnings);
                self.wanted.push(Wanted {
                    name,
                    path: path.cloned(),
                    root,
                    ready: Some(read.file),
                });
            }
        }
        // Whoever annotates in ite.toml knows already, and the vendor library loses nothing.
        let is_ours = path.is_none() && self.by_name.contains_key(proto::builtin::ACCESS);
        if !all.is_empty() && self.idl.extras.is_empty() && !is_ours {
            let message = match bare {
                true => format!("{holder} has no comments, so any annotations in the IDL are lost"),
                false => format!(
                    "{holder} has only the comments that its compiler kept, so some annotations may be lost"
                ),
            };
            self.diagnostics.push(Diagnostic::error(message).into_warning().note(
                "name the .proto files, or give annotations under `[annotations]` in ite.toml",
            ));
        }
        Ok(())
    }

    /// Reads the wanted files, wave by wave, as they lead to more.
    fn units(&mut self) -> Vec<Unit> {
        let mut units = Vec::new();
        while units.len() < self.wanted.len() {
            let wave = &mut self.wanted[units.len()..];
            let read: Vec<_> = match wave.len() >= PARALLEL_FROM {
                true => wave.par_iter_mut().map(read).collect(),
                false => wave.iter_mut().map(read).collect(),
            };
            for (mut file, errors) in read {
                self.diagnostics.extend(errors);
                let imports = self.imports(&mut file, units.len());
                units.push(Unit { file, root: self.wanted[units.len()].root, imports });
            }
        }
        units
    }

    fn want(&mut self, name: String, path: PathBuf, real: PathBuf) -> usize {
        match self.by_path.entry(real) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                self.wanted.push(Wanted { name, path: Some(path), root: false, ready: None });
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
                    self.wanted.push(Wanted {
                        name: name.to_owned(),
                        path: None,
                        root: false,
                        ready: None,
                    });
                    self.wanted.len() - 1
                })
            });
        if let Some(found) = found {
            self.by_name.insert(name.to_owned(), found);
            return Some(found);
        }
        let own = self.wanted[importer].path.clone()?;
        self.find_in(own.parent()?, name)
    }

    /// Finds a file's imports, and drops those that a descriptor can do without.
    fn imports(&mut self, file: &mut File, index: usize) -> Vec<usize> {
        let mut found = Vec::new();
        for import in std::mem::take(&mut file.imports) {
            let name = &import.path;
            match self.find(&name.text, index) {
                Some(unit) if !found.contains(&unit) => {
                    found.push(unit);
                    file.imports.push(import);
                }
                Some(_) => self
                    .diagnostics
                    .push(file.error(&name.at, format!("{:?} is imported twice", name.text))),
                // Tools often leave out files that only declare options.
                None if file.source.text.is_empty() => {
                    self.diagnostics.push(
                        file.error(&name.at, format!("its import {:?} is missing", name.text))
                            .into_warning(),
                    );
                }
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
