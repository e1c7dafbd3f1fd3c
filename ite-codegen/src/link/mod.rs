//! Resolves the declarations of a set of files into one interface.

mod annotations;
mod protocols;
mod symbols;
mod types;

use ite_core::interface::{FileId, IdlFile, Origin};
use ite_core::{Diagnostics, Interface};

use crate::annotation::Annotation;
use crate::decl::{File, Name};
use symbols::Symbols;

/// A file whose imports have been found.
pub struct Unit {
    pub file: File,
    pub root: bool,
    /// The index of the unit behind each import.
    pub imports: Vec<usize>,
}

/// An annotation from outside the IDL, and the full name of what it is for.
pub struct Extra {
    pub target: ite_core::config::Setting,
    pub annotation: Annotation,
}

/// `extras` are those that are not for OMG IDL.
pub fn link(units: &mut [Unit], extras: &[&Extra]) -> Result<Interface, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    annotations::add_extras(units, extras, &mut diagnostics);
    let files = units.iter().map(|Unit { file, root, .. }| IdlFile {
        name: file.name.clone(),
        path: file.source.path.clone(),
        root: *root,
        omg: file.syntax == crate::decl::Syntax::Omg,
        script: file.syntax == crate::decl::Syntax::Script,
        rust: file.syntax == crate::decl::Syntax::Rust,
    });
    let interface = Interface { files: files.collect(), ..Interface::default() };
    let mut linker = Linker { units, symbols: Symbols::default(), interface, diagnostics };
    let starts: Vec<_> = (0..units.len()).map(|unit| linker.declare(unit)).collect();
    for (unit, starts) in starts.iter().enumerate() {
        linker.symbols.look_from(unit, units);
        linker.define_types(unit, *starts);
    }
    // Blocks are made from finished types.
    if !linker.diagnostics.has_errors() {
        for unit in (0..units.len()).filter(|&unit| !units[unit].file.services.is_empty()) {
            linker.symbols.look_from(unit, units);
            linker.define_protocols(unit);
        }
        linker.mark_secrets();
    }
    linker.diagnostics.or(linker.interface)
}

struct Linker<'a> {
    units: &'a [Unit],
    symbols: Symbols,
    interface: Interface,
    diagnostics: Diagnostics,
}

impl Linker<'_> {
    fn error(&mut self, unit: usize, name: &Name, message: impl Into<String>) {
        self.diagnostics.push(self.units[unit].file.error(&name.at, message));
    }

    fn origin(&self, unit: usize, name: &Name) -> Origin {
        Origin { file: FileId::new(unit), line: self.units[unit].file.line(name) }
    }
}

fn qualify(scope: &str, name: &str) -> String {
    if scope.is_empty() { name.to_owned() } else { [scope, ".", name].concat() }
}
