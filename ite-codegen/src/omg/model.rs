//! What one OMG IDL file declares, with all that it includes.

use ite_core::Diagnostic;
use ite_core::interface::omg::{self, Type};
use rustc_hash::FxHashMap;

use super::expression::Constant;
use super::preprocessor::Inclusion;
use crate::annotation::{self, Target};
use crate::decl::Site;
use crate::link::Extra;

pub type Id = usize;

/// The scope of the whole file.
pub const GLOBAL: Id = 0;

#[derive(Default)]
pub struct Model {
    pub inclusions: Vec<Inclusion>,
    /// Each comes after its scope.
    pub entities: Vec<Entity>,
    pub by_name: FxHashMap<String, Id>,
}

/// Anything that has a name.
pub struct Entity {
    /// `A::B::c`
    pub scoped: String,
    pub parent: Id,
    /// Nothing if it is predeclared.
    pub inclusion: Option<usize>,
    pub site: Site,
    pub repository_id: String,
    pub what: What,
    /// By their names in lower case, in which no two may meet.
    pub members: FxHashMap<String, Id>,
    /// In the order of the text.
    pub children: Vec<Id>,
    /// All that it inherits from, each once and after its own ancestors.
    pub ancestors: Vec<Id>,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// There has only been a forward declaration.
    Announced,
    /// Its body is being read.
    Open,
    Complete,
}

#[derive(Clone, PartialEq)]
pub enum What {
    Module,
    Interface,
    Struct,
    Exception,
    Union(Type),
    Enum,
    Enumerator(Constant),
    /// With how deep its type is nested.
    Alias(Type, u32),
    Constant(Constant),
    /// A type of this sort, which has no mapping.
    Unsupported(&'static str),
    /// With its labels, if it is in a union.
    Member(Type, Vec<Option<i128>>),
    /// Its parameters are its children.
    Operation(Box<omg::Operation>),
    Parameter,
    /// Its getter, and its setter unless it is read-only.
    Attribute(Box<omg::Operation>, Option<Box<omg::Operation>>),
}

impl Entity {
    pub fn name(&self) -> &str {
        &self.site.name.text
    }

    fn target(&self) -> Target {
        match self.what {
            What::Interface if self.state == State::Complete => Target::Protocol,
            What::Member(..) | What::Parameter => Target::Field,
            What::Operation(_) => Target::Method,
            What::Attribute(..) => Target::Attribute,
            _ => Target::Other,
        }
    }
}

impl Model {
    pub fn named(&self, scoped: &str) -> Option<&Entity> {
        self.by_name.get(scoped).map(|id| &self.entities[*id])
    }

    /// The type behind any typedefs.
    pub fn actual<'t>(&'t self, mut ty: &'t Type) -> &'t Type {
        while let Type::Named(name) = ty
            && let Some(Entity { what: What::Alias(target, _), .. }) = self.named(name)
        {
            ty = target;
        }
        ty
    }

    /// An entity's own children of some sort, after those of its ancestors.
    pub fn inherited(&self, id: Id) -> impl Iterator<Item = (Id, &Entity)> {
        let owners = self.entities[id].ancestors.iter().copied().chain([id]);
        owners
            .flat_map(|owner| &self.entities[owner].children)
            .map(|child| (*child, &self.entities[*child]))
    }

    /// Fills in docs and annotations, from the comments and from `ite.toml`.
    pub fn annotate(&mut self, extras: &[Extra]) -> Vec<Diagnostic> {
        let mut sites: Vec<Vec<(Target, &mut Site)>> =
            self.inclusions.iter().map(|_| Vec::new()).collect();
        // A module may be opened again, so it has no one extent.
        for entity in self.entities.iter_mut().filter(|entity| entity.what != What::Module) {
            if let Some(inclusion) = entity.inclusion {
                sites[inclusion].push((entity.target(), &mut entity.site));
            }
        }
        let attached = self
            .inclusions
            .iter()
            .zip(sites)
            .map(|(own, sites)| annotation::attach(&own.text.source, &own.comments, sites));
        let mut errors: Vec<Diagnostic> = attached.flatten().collect();
        for extra in extras {
            if let Some(&id) = self.by_name.get(&extra.target.text.replace('.', "::")) {
                let entity = &mut self.entities[id];
                errors.extend(extra.apply(entity.target(), &mut entity.site).err());
            }
        }
        errors
    }
}
