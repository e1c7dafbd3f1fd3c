//! Definitions, and the pragmas between them.
//!
//! IDL declares every name before its use, so one pass reads, resolves and checks.

use std::iter::Peekable;

use super::cursor::{Cursor, Parsed};
use super::expression::{self, Constant, Mode};
use super::lexer::{Kind, Token};
use super::model::{GLOBAL, Id, Model, State, What};
use super::preprocessor::{Mark, Preprocessed};
use super::scopes::Path;

pub struct Parser<'a> {
    pub cursor: Cursor<'a>,
    pub model: Model,
    marks: Peekable<std::vec::IntoIter<(usize, Mark)>>,
    /// For each open file and scope, what goes before a name in its repository id.
    prefixes: Vec<String>,
}

/// What later versions of IDL have added. Each is skipped, and what uses it gets no block.
const SKIPPED: [&str; 7] =
    ["bitmask", "bitset", "component", "connector", "eventtype", "home", "porttype"];

pub fn parse(Preprocessed { inclusions, tokens, marks }: Preprocessed) -> Parsed<Model> {
    let start = Token {
        kind: Kind::End,
        text: "".into(),
        inclusion: 0,
        at: 0..0,
        starts_line: true,
        joined: false,
    };
    let cursor = Cursor::new(&inclusions, tokens, &start);
    let mut parser = Parser {
        cursor,
        model: Model::predeclared(),
        marks: marks.into_iter().peekable(),
        prefixes: vec![String::new()],
    };
    while {
        parser.pragmas(GLOBAL)?;
        !parser.cursor.at_end()
    } {
        parser.definition(GLOBAL)?;
    }
    let model = parser.model;
    Ok(Model { inclusions, ..model })
}

impl Parser<'_> {
    pub fn prefixed(&self, name: &str) -> String {
        self.prefixes
            .last()
            .filter(|prefix| !prefix.is_empty())
            .map_or(name.to_owned(), |prefix| format!("{prefix}/{name}"))
    }

    pub fn lookup(&mut self, scope: Id) -> Parsed<(Id, Path)> {
        let path = Path::read(&mut self.cursor)?;
        Ok((self.model.resolve(&self.cursor, scope, &path)?, path))
    }

    /// Obeys the marks up to the present token.
    fn pragmas(&mut self, scope: Id) -> Parsed {
        while let Some((_, mark)) =
            self.marks.next_if(|(position, _)| *position <= self.cursor.position)
        {
            match mark {
                Mark::EnterFile => self.prefixes.push(String::new()),
                Mark::LeaveFile => drop(self.prefixes.pop()),
                Mark::Pragma(tokens) => {
                    let line = self.cursor.over(tokens);
                    let outer = std::mem::replace(&mut self.cursor, line);
                    self.pragma(scope)?;
                    self.cursor = outer;
                }
            }
        }
        Ok(())
    }

    /// Other compilers' pragmas mean nothing here.
    fn pragma(&mut self, scope: Id) -> Parsed {
        match &*self.cursor.bump().text {
            "prefix" => {
                let prefix = expression::string(&mut self.cursor)?;
                self.prefixes.last_mut().into_iter().for_each(|last| last.clone_from(&prefix));
            }
            "ID" => self.type_id(scope)?,
            "version" => {
                let (id, _) = self.lookup(scope)?;
                let (version, old) =
                    (self.cursor.bump().text, &mut self.model.entities[id].repository_id);
                *old = format!("{}:{version}", old.rsplit_once(':').map_or("", |(stem, _)| stem));
            }
            _ => {}
        }
        Ok(())
    }

    fn type_id(&mut self, scope: Id) -> Parsed {
        let (id, _) = self.lookup(scope)?;
        self.model.entities[id].repository_id = expression::string(&mut self.cursor)?;
        Ok(())
    }

    fn type_prefix(&mut self, scope: Id) -> Parsed {
        let (id, _) = self.lookup(scope)?;
        let prefix = expression::string(&mut self.cursor)?;
        let mut pending = vec![id];
        while let Some(entity) = pending.pop().map(|next| &mut self.model.entities[next]) {
            entity.repository_id = format!("IDL:{prefix}/{}:1.0", entity.scoped.replace("::", "/"));
            pending.extend(&entity.children);
        }
        if let Some(last) = self.prefixes.last_mut().filter(|_| id == scope) {
            *last = format!("{prefix}/{}", self.model.entities[id].scoped.replace("::", "/"));
        }
        Ok(())
    }

    /// Parses `{ … }` as the scope `id`, with `member` for each thing in it.
    pub fn body(&mut self, id: Id, member: fn(&mut Self, Id) -> Parsed) -> Parsed {
        let (open, depth) = (self.cursor.peek().clone(), self.prefixes.len());
        self.pragmas(self.model.entities[id].parent)?;
        self.cursor.expect("{")?;
        self.cursor.enter()?;
        self.prefixes.push(self.prefixed(self.model.entities[id].name()));
        self.model.entities[id].state = State::Open;
        while {
            self.pragmas(id)?;
            !self.cursor.eat("}")
        } {
            if self.cursor.at_end() {
                return Err(self.cursor.error(&open, "this `{` is never closed"));
            }
            member(self, id)?;
        }
        self.model.entities[id].state = State::Complete;
        self.prefixes.truncate(depth.max(1));
        self.cursor.leave();
        Ok(())
    }

    /// Skips IDL 4's `@name` and `@name(…)`.
    pub fn skip_applications(&mut self) -> Parsed {
        while self.cursor.peek().is("@") && !self.cursor.ahead(1).is("annotation") {
            self.cursor.bump();
            self.cursor.eat("::");
            self.cursor.word("a name")?;
            while self.cursor.peek().joined && self.cursor.eat("::") {
                self.cursor.word("a name")?;
            }
            if self.cursor.peek().is("(") {
                self.cursor.skip_brackets("(", ")")?;
            }
        }
        Ok(())
    }

    /// Anything that may stand in a module.
    fn definition(&mut self, scope: Id) -> Parsed {
        self.skip_applications()?;
        let start = self.cursor.peek().clone();
        let qualified = matches!(&*start.text, "abstract" | "local" | "custom");
        self.cursor.position += usize::from(qualified);
        let word = self.cursor.peek().clone();
        let id = match &*word.text {
            "interface" => self.interface(scope)?,
            "valuetype" => self.value_type(scope)?,
            _ if let Some(sort) = SKIPPED.iter().find(|sort| word.is(sort)) => {
                self.skipped(scope, sort)?
            }
            _ if qualified => return Err(self.cursor.expected("`interface` or `valuetype`")),
            "module" => {
                self.cursor.bump();
                let id = self.announce(scope, What::Module)?;
                self.body(id, Self::definition).map(|()| id)?
            }
            "@" => {
                self.cursor.position += 2;
                self.cursor.word("a name")?;
                return self.cursor.skip_brackets("{", "}").and_then(|()| self.cursor.expect(";"));
            }
            _ if self.declaration(scope)? => return Ok(()),
            "import" => {
                return Err(self
                    .cursor
                    .error(&word, "`import` needs an interface repository: use `#include`"));
            }
            _ => {
                return Err(self
                    .cursor
                    .expected("a definition, such as `module`, `interface` or `struct`"));
            }
        };
        self.cursor.expect(";")?;
        self.extend(id, &start);
        Ok(())
    }

    fn skipped(&mut self, scope: Id, sort: &'static str) -> Parsed<Id> {
        self.cursor.bump();
        let id = self.announce(scope, What::Unsupported(sort))?;
        while !self.cursor.at_end() && !self.cursor.peek().is(";") {
            if self.cursor.peek().is("{") {
                self.cursor.skip_brackets("{", "}")?
            } else {
                drop(self.cursor.bump())
            }
        }
        Ok(id)
    }

    /// Parses what may stand in a module and in an interface alike, if that comes next.
    pub fn declaration(&mut self, scope: Id) -> Parsed<bool> {
        let start = self.cursor.peek().clone();
        let id = match &*start.text {
            ";" => None,
            "struct" | "union" | "enum" | "exception" => Some(self.constructed(scope)?),
            "typedef" | "const" | "native" | "typeid" | "typeprefix" => {
                match &*self.cursor.bump().text {
                    "typedef" => self.typedef(scope)?,
                    "const" => Some(self.constant_declaration(scope)?),
                    "native" => {
                        Some(self.define(scope, What::Unsupported("native type"), "a name")?)
                    }
                    "typeid" => self.type_id(scope).map(|()| None)?,
                    _ => self.type_prefix(scope).map(|()| None)?,
                }
            }
            _ => return Ok(false),
        };
        self.cursor.expect(";")?;
        id.into_iter().for_each(|id| self.extend(id, &start));
        Ok(true)
    }

    pub fn constant(&mut self, scope: Id, mode: Mode) -> Parsed<Constant> {
        let model = &self.model;
        expression::evaluate(&mut self.cursor, mode, &|cursor| {
            let path = Path::read(cursor)?;
            match &model.entities[model.resolve(cursor, scope, &path)?].what {
                What::Constant(value) | What::Enumerator(value) => Ok(value.clone()),
                _ => Err(cursor.error(&path.token, format!("`{}` is no constant", path.text()))),
            }
        })
    }

    fn constant_declaration(&mut self, scope: Id) -> Parsed<Id> {
        let ty = self.type_spec(scope)?;
        let (token, name) = super::scopes::identifier(&mut self.cursor, "the constant's name")?;
        self.cursor.expect("=")?;
        let value = self.constant_of(scope, &ty)?;
        self.define_named(scope, &token, name, What::Constant(value))
    }
}
