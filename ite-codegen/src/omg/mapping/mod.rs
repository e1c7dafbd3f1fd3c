//! Maps OMG IDL to protobuf declarations, by the rules of `docs/omg-idl.md`.

mod fields;
mod services;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ite_core::Diagnostics;
use ite_core::interface::omg::{self, Body, Definition, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{Entity, GLOBAL, Id, Model, State, What};
use super::preprocessor::Text;
use crate::decl::{self, File, Import, Name, Site, Syntax};

/// The declarations of all OMG files that were read.
#[derive(Default)]
pub struct Mapped {
    pub files: Vec<MappedFile>,
    pub definitions: BTreeMap<String, Definition>,
    /// The scoped name of everything, for telling which annotations of `ite.toml` were for it.
    pub names: FxHashSet<String>,
    by_path: FxHashMap<Option<PathBuf>, usize>,
    /// Where each type and interface of a module was found, by file and offset.
    seen: FxHashMap<String, (usize, usize)>,
}

pub struct MappedFile {
    pub file: File,
    /// Nothing for a built-in file.
    pub path: Option<PathBuf>,
    pub root: bool,
}

/// Maps one model.
struct Mapper<'a> {
    model: &'a Model,
    /// The index of each inclusion's file.
    files: Vec<usize>,
    /// What keeps each struct or union from being mapped.
    obstacles: FxHashMap<&'a str, String>,
    /// The file that is being filled.
    out: &'a mut File,
}

impl Mapped {
    fn file(&mut self, text: &Arc<Text>) -> usize {
        *self.by_path.entry(text.real_path.clone()).or_insert_with(|| {
            let name = text.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let file =
                File { name, source: text.source.clone(), syntax: Syntax::Omg, ..File::default() };
            self.files.push(MappedFile {
                file,
                path: text.real_path.as_ref().map(|_| text.path.clone()),
                root: false,
            });
            self.files.len() - 1
        })
    }

    pub fn add(&mut self, model: &Model, diagnostics: &mut Diagnostics) {
        let files: Vec<usize> =
            model.inclusions.iter().map(|inclusion| self.file(&inclusion.text)).collect();
        self.files[files[0]].root = true;
        let mut spare = File::default();
        let mut mapper = Mapper { model, files, obstacles: obstacles(model), out: &mut spare };
        for (id, entity) in model.entities.iter().enumerate() {
            self.names.insert(entity.scoped.clone());
            if let Some(definition) = definition(model, id).filter(|_| {
                entity.state == State::Complete || !self.definitions.contains_key(&entity.scoped)
            }) {
                let mapped = mapper.full_name(id).trim_start_matches('.').to_owned();
                self.definitions.insert(entity.scoped.clone(), Definition { mapped, ..definition });
            }
            let outermost = model.entities[entity.parent].what == What::Module
                && entity.state == State::Complete;
            let Some(inclusion) =
                entity.inclusion.filter(|_| outermost && mapper.has_mapping(entity))
            else {
                continue;
            };
            let here = (mapper.files[inclusion], entity.site.name.at.start);
            match self.seen.insert(entity.scoped.clone(), here) {
                None => {
                    std::mem::swap(mapper.out, &mut self.files[here.0].file);
                    mapper.outermost(id);
                    std::mem::swap(mapper.out, &mut self.files[here.0].file);
                }
                Some(there) if there == here => {}
                Some((file, offset)) => {
                    let other = &self.files[file].file.source;
                    let error = self.files[here.0].file.error(
                        &entity.site.name.at,
                        format!("`{}` is defined twice", entity.scoped),
                    );
                    diagnostics.push(error.note(format!(
                        "also defined at {}:{}",
                        other.path,
                        other.line(offset)
                    )));
                }
            }
        }
    }
}

fn members(model: &Model, id: Id) -> impl Iterator<Item = (&Entity, &Type, &[Option<i128>])> {
    model.inherited(id).filter_map(|(_, member)| match &member.what {
        What::Member(ty, labels) => Some((member, ty, labels.as_slice())),
        _ => None,
    })
}

fn definition(model: &Model, id: Id) -> Option<Definition> {
    let entity = &model.entities[id];
    let members = || {
        members(model, id)
            .map(|(member, ty, labels)| omg::Member {
                name: member.name().to_owned(),
                ty: ty.clone(),
                labels: labels.to_vec(),
            })
            .collect()
    };
    let body = match &entity.what {
        What::Interface => Body::Interface(
            entity.ancestors.iter().map(|id| model.entities[*id].scoped.clone()).collect(),
        ),
        What::Struct => Body::Struct(members()),
        What::Exception => Body::Exception(members()),
        What::Union(ty) => Body::Union(ty.clone(), members()),
        What::Enum => Body::Enum(
            entity.children.iter().map(|id| model.entities[*id].name().to_owned()).collect(),
        ),
        What::Alias(ty, _) if entity.inclusion.is_some() => Body::Alias(ty.clone()),
        _ => return None,
    };
    Some(Definition { repository_id: entity.repository_id.clone(), body, mapped: String::new() })
}

/// A type without its sequences, arrays and typedefs.
fn innermost<'t>(model: &'t Model, ty: &'t Type) -> &'t Type {
    match model.actual(ty) {
        Type::Sequence(element, _) | Type::Array(element, _) => innermost(model, element),
        other => other,
    }
}

fn obstacles(model: &Model) -> FxHashMap<&str, String> {
    let (mut holders, mut pending) = (FxHashMap::<&str, Vec<&str>>::default(), Vec::new());
    for (id, entity) in model
        .entities
        .iter()
        .enumerate()
        .filter(|(_, e)| matches!(e.what, What::Struct | What::Exception | What::Union(_)))
    {
        if entity.state != State::Complete {
            pending.push((
                entity.scoped.as_str(),
                format!("type `{}`, which is never defined", entity.scoped),
            ));
        }
        for (_, ty, _) in members(model, id) {
            match innermost(model, ty) {
                Type::Unsupported(what) => pending.push((&entity.scoped, what.clone())),
                Type::Named(name) => holders.entry(name).or_default().push(&entity.scoped),
                _ => {}
            }
        }
    }
    let mut found = FxHashMap::default();
    while let Some((name, obstacle)) = pending.pop() {
        if !found.contains_key(name) {
            pending.extend(
                holders.get(name).into_iter().flatten().map(|holder| (*holder, obstacle.clone())),
            );
            found.insert(name, obstacle);
        }
    }
    found
}

impl Mapper<'_> {
    fn obstacle(&self, ty: &Type) -> Option<String> {
        match innermost(self.model, ty) {
            Type::Unsupported(what) => Some(what.clone()),
            Type::Named(name) => self.obstacles.get(name.as_str()).cloned(),
            _ => None,
        }
    }

    fn has_mapping(&self, entity: &Entity) -> bool {
        match &entity.what {
            What::Alias(list @ (Type::Sequence(..) | Type::Array(..)), _) => {
                fields::scalar(self, list).is_none() && self.obstacle(list).is_none()
            }
            what => matches!(
                what,
                What::Interface
                    | What::Struct
                    | What::Exception
                    | What::Union(_)
                    | What::Enum
                    | What::Unsupported(_)
            ),
        }
    }

    /// A made-up name, with underscores added until the scope has nothing of that name.
    fn unused(&self, scope: Id, mut name: String) -> String {
        while self.model.entities[scope].members.contains_key(&name.to_ascii_lowercase()) {
            name.push('_');
        }
        name
    }

    /// The name of an entity's own message. An interface's only holds the types inside it.
    fn local_name(&self, entity: &Entity) -> String {
        match entity.what {
            What::Interface | What::Unsupported(_) => {
                self.unused(entity.parent, format!("{}_Types", entity.name()))
            }
            What::Alias(..) => self.unused(entity.parent, format!("{}_List", entity.name())),
            _ => entity.name().to_owned(),
        }
    }

    /// `.A.B.Type`
    fn full_name(&self, id: Id) -> String {
        let entity = &self.model.entities[id];
        if id == GLOBAL {
            String::new()
        } else {
            format!("{}.{}", self.full_name(entity.parent), self.local_name(entity))
        }
    }

    fn package(&self, module: Id) -> Option<String> {
        Some(self.model.entities[module].scoped.replace("::", "."))
    }

    fn import(&mut self, name: &str) {
        if self.out.imports.iter().all(|import| import.path.text != name) {
            self.out.imports.push(Import { path: Name::new(name), public: false });
        }
    }

    /// A site with another name, and without annotations.
    fn site_for(name: String, like: &Site) -> Site {
        Site { name: Name { text: name, at: like.name.at.clone() }, ..Site::default() }
    }

    fn add_message(&mut self, site: Site, parent: Option<usize>, module: Id) -> usize {
        let package = self.package(module).filter(|_| parent.is_none());
        self.out.messages.push(decl::Message { site, parent, package, ..decl::Message::default() });
        self.out.messages.len() - 1
    }

    fn outermost(&mut self, id: Id) {
        self.declare(id, None);
        if self.model.entities[id].what == What::Interface {
            self.service(id);
        }
    }

    /// Declares a type, and the types inside it.
    fn declare(&mut self, id: Id, parent: Option<usize>) {
        let (model, entity) = (self.model, &self.model.entities[id]);
        if entity.what == What::Enum {
            let values = entity
                .children
                .iter()
                .map(|value| model.entities[*value].site.clone())
                .zip(0..)
                .collect();
            let package = self.package(entity.parent).filter(|_| parent.is_none());
            return self.out.enums.push(decl::Enum {
                site: entity.site.clone(),
                parent,
                package,
                values,
                ..decl::Enum::default()
            });
        }
        let inner: Vec<Id> = entity
            .children
            .iter()
            .copied()
            .filter(|child| self.has_mapping(&model.entities[*child]))
            .collect();
        let is_type = !matches!(entity.what, What::Interface | What::Unsupported(_))
            && !self.obstacles.contains_key(entity.scoped.as_str());
        if !is_type && inner.is_empty() {
            return;
        }
        let doc = if is_type {
            entity.site.doc.clone()
        } else {
            format!("The types that `{}` declares.", entity.scoped)
        };
        let message = self.add_message(
            Site { doc, ..Self::site_for(self.local_name(entity), &entity.site) },
            parent,
            entity.parent,
        );
        inner.into_iter().for_each(|child| self.declare(child, Some(message)));
        if is_type {
            self.fill(id, message);
        }
    }
}
