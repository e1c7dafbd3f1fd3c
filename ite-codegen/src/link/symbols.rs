//! Names, and protobuf's rules for finding them.

use std::collections::hash_map::Entry;

use ite_core::interface::{Kind, Origin, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Linker, Unit, qualify};
use crate::decl::Name;

#[derive(Clone, Copy, PartialEq)]
pub enum Symbol {
    Package,
    Type(Kind),
    Service,
    /// An enumeration's value, or an extension.
    Leaf,
}

#[derive(Default)]
pub struct Symbols {
    all: FxHashMap<String, (Symbol, Origin)>,
    /// The files and the packages that the present file can see.
    files: FxHashSet<usize>,
    packages: FxHashSet<String>,
    sees_all: bool,
}

impl Symbols {
    pub fn look_from(&mut self, unit: usize, units: &[Unit]) {
        self.sees_all = matches!(
            units[unit].file.syntax,
            crate::decl::Syntax::Omg | crate::decl::Syntax::Script
        );
        self.files.clear();
        self.packages.clear();
        let mut pending = vec![unit];
        while let Some(next) = pending.pop() {
            if self.files.insert(next) {
                let Unit { file, imports, .. } = &units[next];
                let seen = imports
                    .iter()
                    .zip(&file.imports)
                    .filter(|(_, import)| next == unit || import.public);
                pending.extend(seen.map(|(index, _)| index));
                if !self.packages.contains(&file.package.text) {
                    self.packages.extend(prefixes(&file.package.text).map(str::to_owned));
                }
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<(Symbol, Origin)> {
        self.all.get(name).copied()
    }

    fn visible(&self, name: &str) -> Option<Symbol> {
        let (symbol, origin) = self.get(name)?;
        let seen = match symbol {
            Symbol::Package => self.packages.contains(name),
            _ => self.files.contains(&origin.file.index()),
        };
        (seen || self.sees_all).then_some(symbol)
    }

    /// The innermost scope that holds the name's first part decides.
    fn resolve(
        &self,
        scope: &str,
        name: &str,
        find: impl Fn(&str) -> Option<Symbol>,
    ) -> Option<(String, Kind)> {
        let as_type = |full: String| match find(&full)? {
            Symbol::Type(kind) => Some((full, kind)),
            _ => None,
        };
        if let Some(full) = name.strip_prefix('.') {
            return as_type(full.to_owned());
        }
        let first = name.split('.').next().unwrap_or(name);
        for outer in prefixes(scope).chain([""]) {
            let candidate = qualify(outer, first);
            match find(&candidate) {
                Some(Symbol::Type(kind)) if first == name => return Some((candidate, kind)),
                Some(Symbol::Package | Symbol::Type(_) | Symbol::Service) if first != name => {
                    return as_type(qualify(outer, name));
                }
                _ => {}
            }
        }
        None
    }
}

/// `a.b.c`, `a.b`, `a`
pub fn prefixes(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name).filter(|name| !name.is_empty()), |name| {
        Some(name.rsplit_once('.')?.0)
    })
}

impl Linker<'_> {
    pub(super) fn define(&mut self, unit: usize, name: &Name, full: String, symbol: Symbol) {
        let origin = self.origin(unit, name);
        match self.symbols.all.entry(full) {
            Entry::Vacant(entry) => drop(entry.insert((symbol, origin))),
            Entry::Occupied(entry)
                if (entry.get().0, symbol) == (Symbol::Package, Symbol::Package) => {}
            Entry::Occupied(entry) => {
                let error = self.units[unit]
                    .file
                    .error(&name.at, format!("`{}` is defined twice", entry.key()));
                let mut error =
                    error.note(format!("also defined in {}", self.interface.locate(entry.get().1)));
                if symbol == Symbol::Leaf {
                    error = error
                        .note("an enumeration's values share the scope of the enumeration itself");
                }
                self.diagnostics.push(error);
            }
        }
    }

    pub(super) fn find_type(&self, scope: &str, name: &str) -> Option<Kind> {
        let declared = || {
            self.symbols
                .resolve(scope, name, |full| self.symbols.visible(full))
                .map(|(_, kind)| kind)
        };
        Scalar::named(name).map(Kind::Scalar).or_else(declared)
    }

    /// The type that `name` means inside `scope`. An unknown one is reported.
    pub(super) fn resolve(&mut self, unit: usize, scope: &str, name: &Name) -> Option<Kind> {
        let kind = self.find_type(scope, &name.text);
        if kind.is_none() && !self.diagnostics.is_full() {
            let (symbols, interface) = (&self.symbols, &self.interface);
            let error =
                self.units[unit].file.error(&name.at, format!("there is no type `{}`", name.text));
            let elsewhere = symbols.resolve(scope, &name.text, |full| Some(symbols.get(full)?.0));
            self.diagnostics.push(match elsewhere.and_then(|(full, _)| symbols.get(&full)) {
                Some((_, origin)) => error.label(format!(
                    "import \"{}\", which declares it",
                    interface[origin.file].name
                )),
                None if name.text.starts_with("google.protobuf.") => {
                    error.label("import the file that declares it")
                }
                None => {
                    let own = &self.units[unit].file;
                    let sites = own
                        .messages
                        .iter()
                        .map(|m| &m.site)
                        .chain(own.enums.iter().map(|e| &e.site));
                    let known = sites
                        .map(|site| site.name.text.as_str())
                        .chain(["string", "int32", "int64", "bool", "bytes"]);
                    match ite_core::diagnostic::closest(&name.text, known) {
                        Some(best) => error.label(format!("did you mean `{best}`?")),
                        None => error,
                    }
                }
            });
        }
        kind
    }
}
