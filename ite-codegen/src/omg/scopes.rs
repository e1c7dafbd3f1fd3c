//! Defining names and finding them.

use ite_core::interface::omg::Type;

use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token};
use super::model::{Entity, GLOBAL, Id, Model, State, What};
use super::parser::Parser;
use crate::decl::{Name, Site};

/// The keywords of CORBA 2. Those of later versions are keywords only where they can mean that.
const KEYWORDS: [&str; 37] = [
    "FALSE",
    "Object",
    "TRUE",
    "any",
    "attribute",
    "boolean",
    "case",
    "char",
    "const",
    "context",
    "default",
    "double",
    "enum",
    "exception",
    "fixed",
    "float",
    "in",
    "inout",
    "interface",
    "long",
    "module",
    "native",
    "octet",
    "oneway",
    "out",
    "raises",
    "readonly",
    "sequence",
    "short",
    "string",
    "struct",
    "switch",
    "typedef",
    "union",
    "unsigned",
    "void",
    "wstring",
];

/// The longest scoped name.
const MAX_NAME: usize = 2000;

/// A name as it was written: `a::b`, or `::a::b` from the outermost scope.
pub struct Path {
    absolute: bool,
    parts: Vec<String>,
    pub token: Token,
}

impl Path {
    /// From the dotted name that an annotation holds.
    pub fn of_annotation(name: &str) -> (bool, Vec<String>) {
        (
            name.starts_with('.'),
            name.split('.')
                .filter(|part| !part.is_empty())
                .map(|part| unescaped(part).to_owned())
                .collect(),
        )
    }

    pub fn read(cursor: &mut Cursor) -> Parsed<Path> {
        let first = cursor.peek().clone();
        let (absolute, mut parts) = (cursor.eat("::"), Vec::new());
        loop {
            let in_corba = cursor.peek().is("Object") && !parts.is_empty();
            parts.push(if in_corba {
                cursor.bump().text.to_string()
            } else {
                identifier(cursor, "a name")?.1
            });
            if !cursor.eat("::") {
                return Ok(Path {
                    absolute,
                    parts,
                    token: Token {
                        at: first.at.start..cursor.previous().at.end.max(first.at.end),
                        ..first
                    },
                });
            }
        }
    }

    pub fn text(&self) -> String {
        format!("{}{}", if self.absolute { "::" } else { "" }, self.parts.join("::"))
    }
}

/// A leading underscore only keeps a name from being a keyword.
fn unescaped(word: &str) -> &str {
    word.strip_prefix('_')
        .filter(|rest| !rest.is_empty() && !rest.starts_with(|c: char| c.is_ascii_digit()))
        .unwrap_or(word)
}

pub fn identifier(cursor: &mut Cursor, what: &str) -> Parsed<(Token, String)> {
    let token = cursor.peek().clone();
    if token.kind == Kind::Word && KEYWORDS.binary_search(&&*token.text).is_ok() {
        return Err(cursor
            .expected(what)
            .label(format!("this is a keyword: as a name, it is written `_{}`", token.text)));
    }
    let name = unescaped(&cursor.word(what)?.text).to_owned();
    Ok((token, name))
}

impl Model {
    /// The members of a scope, or else of its ancestors, that have this name.
    fn members_named(&self, scope: Id, name: &str) -> Vec<Id> {
        let key = name.to_ascii_lowercase();
        let own = |scope: Id| {
            let found = self.entities[scope].members.get(&key).copied();
            // A member or a parameter may be named like its type.
            found.filter(|id| {
                self.entities[*id].name() == name
                    && !matches!(self.entities[*id].what, What::Member(..) | What::Parameter)
            })
        };
        let mut found: Vec<Id> = own(scope).into_iter().collect();
        if found.is_empty() {
            found = self.entities[scope]
                .ancestors
                .iter()
                .filter_map(|ancestor| own(*ancestor))
                .collect();
            let hidden = |id: &Id, all: &[Id]| {
                all.iter().any(|other| {
                    self.entities[self.entities[*other].parent]
                        .ancestors
                        .contains(&self.entities[*id].parent)
                })
            };
            found = found.iter().copied().filter(|id| !hidden(id, &found)).collect();
        }
        found
    }

    /// All that a name could mean in a scope: one entity, none, or several that are inherited.
    pub fn find(&self, scope: Id, absolute: bool, parts: &[String]) -> Vec<Id> {
        let Some((first, rest)) = parts.split_first() else { return Vec::new() };
        let outwards = std::iter::successors(Some(if absolute { GLOBAL } else { scope }), |id| {
            (*id != GLOBAL).then(|| self.entities[*id].parent)
        });
        let start = outwards
            .map(|scope| self.members_named(scope, first))
            .find(|found| !found.is_empty())
            .unwrap_or_default();
        rest.iter().fold(start, |found, part| match found[..] {
            [scope] => self.members_named(scope, part),
            _ => found,
        })
    }

    pub fn resolve(&self, cursor: &Cursor, scope: Id, path: &Path) -> Parsed<Id> {
        match self.find(scope, path.absolute, &path.parts)[..] {
            [id] => Ok(id),
            [] => {
                let last = path.parts.last().map_or("", String::as_str);
                let error = cursor.error(&path.token, format!("`{}` is not defined", path.text()));
                let known = self.entities.iter().filter(|entity| {
                    !matches!(entity.what, What::Member(..) | What::Parameter | What::Operation(_))
                });
                Err(
                    match ite_core::diagnostic::closest(last, known.clone().map(Entity::name))
                        .and_then(|best| known.rev().find(|e| e.name() == best))
                    {
                        Some(best) => error.label(format!("did you mean `{}`?", best.scoped)),
                        None => error,
                    },
                )
            }
            ref several => {
                let error = cursor
                    .error(&path.token, format!("`{}` is inherited more than once", path.text()));
                Err(error.suggest("", several.iter().map(|id| &self.entities[*id].scoped)))
            }
        }
    }

    fn add(
        &mut self,
        parent: Id,
        name: Name,
        inclusion: Option<usize>,
        repository_id: String,
        what: What,
    ) -> Id {
        let id = self.entities.len();
        let scoped = if parent == GLOBAL {
            name.text.clone()
        } else {
            format!("{}::{}", self.entities[parent].scoped, name.text)
        };
        if let Some(scope) = self.entities.get_mut(parent) {
            scope.members.insert(name.text.to_ascii_lowercase(), id);
            scope.children.push(id);
        }
        self.by_name.insert(scoped.clone(), id);
        let (members, children, ancestors) = Default::default();
        self.entities.push(Entity {
            scoped,
            parent,
            inclusion,
            site: Site::new(name),
            repository_id,
            what,
            members,
            children,
            ancestors,
            state: State::Complete,
        });
        id
    }

    /// The names that every file may use, and may also declare for itself.
    pub fn predeclared() -> Model {
        let mut model = Model::default();
        let mut add = |parent, name: &str, what| {
            model.add(parent, Name::new(name), None, format!("IDL:{name}:1.0"), what)
        };
        add(GLOBAL, "", What::Module);
        let corba = add(GLOBAL, "CORBA", What::Module);
        add(GLOBAL, "Protocol", What::Interface);
        let exception = add(GLOBAL, "ToolException", What::Exception);
        add(
            exception,
            "message",
            What::Member(Type::String { wide: false, bound: None }, Vec::new()),
        );
        for scope in [GLOBAL, corba] {
            add(scope, "TypeCode", What::Alias(Type::TypeCode, 0));
        }
        add(corba, "Object", What::Alias(Type::Object, 0));
        add(corba, "Principal", What::Unsupported("principal"));
        model
    }
}

impl Parser<'_> {
    /// Reads a name and defines it in `scope`.
    pub fn define(&mut self, scope: Id, what: What, description: &str) -> Parsed<Id> {
        let (token, name) = identifier(&mut self.cursor, description)?;
        self.define_named(scope, &token, name, what)
    }

    pub fn define_named(
        &mut self,
        scope: Id,
        token: &Token,
        name: String,
        what: What,
    ) -> Parsed<Id> {
        let model = &self.model;
        let earlier = |scope: &Id| {
            model.entities[*scope]
                .members
                .get(&name.to_ascii_lowercase())
                .map(|id| &model.entities[*id])
        };
        let is_final = |entity: &&Entity| {
            matches!(entity.what, What::Operation(_) | What::Attribute(..) | What::Member(..))
        };
        let clash = earlier(&scope)
            .or_else(|| model.entities[scope].ancestors.iter().filter_map(earlier).find(is_final));
        if let Some((other, inclusion)) = clash.and_then(|other| Some((other, other.inclusion?))) {
            let how = if other.name() == name {
                "is defined twice".to_owned()
            } else {
                format!("differs from `{}` only in letter case", other.name())
            };
            let note = format!(
                "`{}` is defined at {}",
                other.scoped,
                self.cursor.locate(inclusion, other.site.name.at.start)
            );
            return Err(self.cursor.error(token, format!("`{name}` {how}")).note(note));
        }
        if model.entities[scope].scoped.len() + name.len() > MAX_NAME {
            return Err(self.cursor.error(
                token,
                format!("with its scopes, this name is longer than {MAX_NAME} characters"),
            ));
        }
        let repository_id = format!("IDL:{}:1.0", self.prefixed(&name));
        Ok(self.model.add(
            scope,
            Name { text: name, at: token.at.clone() },
            Some(token.inclusion),
            repository_id,
            what,
        ))
    }

    /// Reads the name of something that may have been announced, or is only announced now.
    pub fn announce(&mut self, scope: Id, what: What) -> Parsed<Id> {
        let (token, name) = identifier(&mut self.cursor, "a name")?;
        let only_announces = self.cursor.peek().is(";");
        let same = |id: &Id| {
            let other = &self.model.entities[*id];
            let fits = std::mem::discriminant(&other.what) == std::mem::discriminant(&what)
                && other.name() == name;
            fits && (other.inclusion.is_some() || what == What::Module)
                && (other.state == State::Announced || only_announces || what == What::Module)
        };
        let id = match self.model.entities[scope]
            .members
            .get(&name.to_ascii_lowercase())
            .copied()
            .filter(same)
        {
            Some(id) if only_announces => return Ok(id),
            Some(id) => id,
            None => self.define_named(scope, &token, name.clone(), what)?,
        };
        let entity = &mut self.model.entities[id];
        (entity.inclusion, entity.site) =
            (Some(token.inclusion), Site::new(Name { text: name, at: token.at }));
        entity.state = if only_announces { State::Announced } else { State::Open };
        Ok(id)
    }

    /// Ends one of a list of declarators. If `more` follow, `start` moves to the next.
    pub fn end_declarator(&mut self, id: Id, start: &mut Token, more: bool) -> Parsed {
        if !more {
            self.cursor.expect(";")?;
        }
        self.extend(id, start);
        *start = self.cursor.peek().clone();
        Ok(())
    }

    /// Sets what a comment is measured against: from `start` to the last token taken.
    pub fn extend(&mut self, id: Id, start: &Token) {
        let (entity, last) = (&mut self.model.entities[id], self.cursor.previous());
        let (name, here) = (entity.site.name.at.clone(), |token: &Token| {
            Some(token.inclusion) == entity.inclusion
        });
        // Naming something again in a forward declaration does not move it.
        if here(start) && here(last) && start.at.start <= name.start && name.end <= last.at.end {
            entity.site.extent = start.at.start..last.at.end;
        }
    }
}
