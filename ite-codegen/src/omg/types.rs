//! Types: basic ones, templates, structs, unions and enumerations.

use std::ops::RangeInclusive;

use ite_core::interface::omg::Type;
use rustc_hash::FxHashSet;

use super::MAX_NESTING;
use super::cursor::Parsed;
use super::expression::{Constant, Mode};
use super::lexer::Token;
use super::model::{Entity, Id, State, What};
use super::parser::Parser;
use super::scopes::identifier;

/// IDL 4's `int8` to `uint64`.
fn sized_integer(word: &str) -> Option<Type> {
    let bits = word
        .trim_start_matches('u')
        .strip_prefix("int")?
        .parse()
        .ok()
        .filter(|bits| [8, 16, 32, 64].contains(bits))?;
    Some(Type::Integer { bits, signed: !word.starts_with('u') })
}

impl Parser<'_> {
    pub fn type_spec(&mut self, scope: Id) -> Parsed<Type> {
        self.skip_applications()?;
        let word = self.cursor.peek().text.clone();
        let basic = match &*word {
            "short" | "long" | "unsigned" => return self.integer(),
            "string" | "wstring" | "sequence" | "fixed" => return self.template(scope),
            "map" if self.cursor.ahead(1).is("<") => return self.template(scope),
            "struct" | "union" | "enum" => {
                return self
                    .constructed(scope)
                    .map(|id| Type::Named(self.model.entities[id].scoped.clone()));
            }
            "boolean" => Type::Boolean,
            "char" => Type::Char,
            "wchar" => Type::WideChar,
            "octet" => Type::Octet,
            "float" => Type::Float,
            "double" => Type::Double,
            "any" => Type::Any,
            "Object" => Type::Object,
            "ValueBase" => Type::Unsupported("valuetype".to_owned()),
            _ => match sized_integer(&word)
                .filter(|_| self.model.find(scope, false, &[word.to_string()]).is_empty())
            {
                Some(integer) => integer,
                None => return self.named_type(scope),
            },
        };
        self.cursor.bump();
        Ok(basic)
    }

    fn named_type(&mut self, scope: Id) -> Parsed<Type> {
        let (id, path) = self.lookup(scope)?;
        match &self.model.entities[id] {
            Entity { what: What::Alias(ty, _), inclusion: None, .. } => Ok(ty.clone()),
            Entity { what: What::Unsupported(sort), scoped, .. } => {
                Ok(Type::Unsupported(format!("{sort} `{scoped}`")))
            }
            Entity {
                what: What::Interface | What::Struct | What::Union(_) | What::Enum | What::Alias(..),
                scoped,
                ..
            } => Ok(Type::Named(scoped.clone())),
            _ => Err(self.cursor.error(&path.token, format!("`{}` is no type", path.text()))),
        }
    }

    fn integer(&mut self) -> Parsed<Type> {
        let signed = !self.cursor.eat("unsigned");
        if self.cursor.eat("short") {
            return Ok(Type::Integer { bits: 16, signed });
        }
        self.cursor.expect("long")?;
        Ok(match signed && self.cursor.eat("double") {
            true => Type::LongDouble,
            false => Type::Integer { bits: if self.cursor.eat("long") { 64 } else { 32 }, signed },
        })
    }

    fn template(&mut self, scope: Id) -> Parsed<Type> {
        let word = self.cursor.bump();
        let wide = word.is("wstring");
        if !self.cursor.peek().is("<") && !word.is("sequence") {
            return Ok(if word.is("fixed") {
                Type::Fixed { digits: 31, scale: 0 }
            } else {
                Type::String { wide, bound: None }
            });
        }
        self.cursor.expect("<")?;
        self.cursor.enter()?;
        let ty = match &*word.text {
            "fixed" => {
                let digits = self.size(scope, 1..=31)?;
                self.cursor.expect(",")?;
                Type::Fixed { digits: digits as u16, scale: self.size(scope, 0..=digits)? as u16 }
            }
            "sequence" | "map" => {
                let element = Box::new(self.type_spec(scope)?);
                if word.is("map") {
                    self.cursor.expect(",").and_then(|()| self.type_spec(scope))?;
                }
                let bound =
                    self.cursor.eat(",").then(|| self.size(scope, 1..=u32::MAX)).transpose()?;
                if word.is("map") {
                    Type::Unsupported("map".to_owned())
                } else {
                    Type::Sequence(element, bound)
                }
            }
            _ => Type::String { wide, bound: Some(self.size(scope, 1..=u32::MAX)?) },
        };
        self.cursor.leave();
        self.cursor.expect(">").map(|()| ty)
    }

    fn size(&mut self, scope: Id, range: RangeInclusive<u32>) -> Parsed<u32> {
        let start = self.cursor.peek().clone();
        match self.constant(scope, Mode::Bound)? {
            Constant::Int(n)
                if let Some(n) = u32::try_from(n).ok().filter(|n| range.contains(n)) =>
            {
                Ok(n)
            }
            _ => Err(self.cursor.error(
                &start,
                format!("expected an integer from {} to {}", range.start(), range.end()),
            )),
        }
    }

    /// A constant expression whose value fits `ty`.
    pub fn constant_of(&mut self, scope: Id, ty: &Type) -> Parsed<Constant> {
        let (start, ty) = (self.cursor.peek().clone(), self.model.actual(ty).clone());
        let mask = ty.integers().filter(|all| *all.start() == 0).map_or(0, |all| *all.end());
        let value = self.constant(scope, Mode::Declaration(mask))?;
        let fits = match (&ty, &value) {
            (
                Type::Float | Type::Double | Type::LongDouble | Type::Fixed { .. },
                Constant::Int(n),
            ) => return Ok(Constant::Float(*n as f64)),
            (
                Type::Float | Type::Double | Type::LongDouble | Type::Fixed { .. },
                Constant::Float(_),
            ) => true,
            (_, Constant::Int(n)) => ty.integers().is_some_and(|all| all.contains(n)),
            (Type::Boolean, Constant::Bool(_))
            | (Type::Char | Type::WideChar, Constant::Char(_)) => true,
            (Type::String { bound, .. }, Constant::String(text)) => {
                bound.is_none_or(|bound| text.chars().count() <= bound as usize)
            }
            (Type::Named(name), Constant::Enumerator(owner, _)) => name == owner,
            _ => false,
        };
        if fits {
            Ok(value)
        } else {
            Err(self.cursor.error(&start, "this value does not fit its type"))
        }
    }

    /// How many sequences, arrays and typedefs lie around a type's innermost element.
    fn depth(&self, ty: &Type) -> u32 {
        match ty {
            Type::Sequence(element, _) | Type::Array(element, _) => 1 + self.depth(element),
            Type::Named(name)
                if let Some(Entity { what: What::Alias(_, depth), .. }) =
                    self.model.named(name) =>
            {
                depth + 1
            }
            _ => 0,
        }
    }

    /// A name and its array sizes.
    fn declarator(&mut self, scope: Id, element: &Type) -> Parsed<(Token, String, Type)> {
        let (token, name) = identifier(&mut self.cursor, "a name")?;
        let (mut sizes, depth) = (Vec::new(), self.depth(element));
        while self.cursor.eat("[") {
            sizes.push(self.size(scope, 1..=u32::MAX)?);
            self.cursor.expect("]")?;
        }
        if sizes.len() + depth as usize > MAX_NESTING as usize {
            return Err(self.cursor.error(
                &token,
                format!("with its typedefs, this type is nested more than {MAX_NESTING} deep"),
            ));
        }
        Ok((
            token,
            name,
            sizes
                .into_iter()
                .rev()
                .fold(element.clone(), |ty, size| Type::Array(Box::new(ty), size)),
        ))
    }

    pub fn typedef(&mut self, scope: Id) -> Parsed<Option<Id>> {
        let (element, mut ids) = (self.type_spec(scope)?, Vec::new());
        while ids.is_empty() || self.cursor.eat(",") {
            let (token, name, ty) = self.declarator(scope, &element)?;
            let depth = self.depth(&ty);
            ids.push(self.define_named(scope, &token, name, What::Alias(ty, depth))?);
        }
        Ok(ids.pop().filter(|_| ids.is_empty()))
    }

    /// A struct, an exception, a union or an enumeration.
    pub fn constructed(&mut self, scope: Id) -> Parsed<Id> {
        let word = self.cursor.bump();
        let id = match &*word.text {
            "enum" => self.enumeration(scope)?,
            "exception" => self.define(scope, What::Exception, "the exception's name")?,
            "struct" => self.announce(scope, What::Struct)?,
            _ => self.announce(scope, What::Union(Type::Boolean))?,
        };
        let announces = self.cursor.peek().is(";") && !word.is("exception");
        if word.is("union") && !announces {
            self.union(id)?;
        } else if !word.is("enum") && !announces {
            self.bases(id, |base| base.what == What::Struct)?;
            self.body(id, |this, id| this.members(id, Vec::new()))?;
        }
        self.extend(id, &word);
        Ok(id)
    }

    /// `TYPE a, b[2];`
    pub fn members(&mut self, owner: Id, labels: Vec<Option<i128>>) -> Parsed {
        let (mut start, element) = (self.cursor.peek().clone(), self.type_spec(owner)?);
        let mut inner = self.model.actual(&element);
        while let Type::Array(element, _) = inner {
            inner = self.model.actual(element);
        }
        if let Type::Named(name) = inner
            && self.model.named(name).is_some_and(|other| {
                other.state != State::Complete && other.what != What::Interface
            })
        {
            return Err(self.cursor.error(
                &start,
                format!("`{name}` is not complete here, so only a sequence can hold it"),
            ));
        }
        loop {
            let (token, name, ty) = self.declarator(owner, &element)?;
            let id = self.define_named(owner, &token, name, What::Member(ty, labels.clone()))?;
            let more = labels.is_empty() && self.cursor.eat(",");
            self.end_declarator(id, &mut start, more)?;
            if !more {
                return Ok(());
            }
        }
    }

    fn union(&mut self, id: Id) -> Parsed {
        self.cursor.expect("switch")?;
        self.cursor.expect("(")?;
        self.cursor.enter()?;
        let (start, ty) = (self.cursor.peek().clone(), self.type_spec(id)?);
        self.cursor.leave();
        let fits = match self.model.actual(&ty) {
            Type::Named(name) => {
                self.model.named(name).is_some_and(|other| other.what == What::Enum)
            }
            other => {
                matches!(other, Type::Boolean | Type::Char | Type::WideChar)
                    || other.integers().is_some()
            }
        };
        if !fits {
            return Err(self.cursor.error(
                &start,
                "a union switches on an integer, a character, a boolean or an enumeration",
            ));
        }
        self.cursor.expect(")")?;
        self.model.entities[id].what = What::Union(ty);
        self.body(id, Self::case)?;
        let mut seen = FxHashSet::default();
        for (_, member) in self.model.inherited(id) {
            if matches!(&member.what, What::Member(_, labels) if !labels.iter().all(|label| seen.insert(*label)))
            {
                let token = Token {
                    inclusion: member.inclusion.unwrap_or(0),
                    at: member.site.name.at.clone(),
                    ..start
                };
                return Err(self
                    .cursor
                    .error(&token, format!("a label of `{}` is used twice", member.name())));
            }
        }
        if seen.is_empty() {
            Err(self.cursor.error(self.cursor.previous(), "a union needs a case"))
        } else {
            Ok(())
        }
    }

    fn case(&mut self, union: Id) -> Parsed {
        let (What::Union(ty), mut labels) = (self.model.entities[union].what.clone(), Vec::new())
        else {
            return Ok(());
        };
        self.skip_applications()?;
        while labels.is_empty() || matches!(&*self.cursor.peek().text, "case" | "default") {
            labels.push(match self.cursor.eat("default") {
                true => None,
                false => Some(
                    match self.cursor.expect("case").and_then(|()| self.constant_of(union, &ty))? {
                        Constant::Int(n) => n,
                        Constant::Char(n) | Constant::Enumerator(_, n) => n.into(),
                        other => (other == Constant::Bool(true)).into(),
                    },
                ),
            });
            self.cursor.expect(":")?;
        }
        self.members(union, labels)
    }

    /// The values belong to the scope around the enumeration, and are also its children.
    fn enumeration(&mut self, scope: Id) -> Parsed<Id> {
        let id = self.define(scope, What::Enum, "the enumeration's name")?;
        self.cursor.expect("{")?;
        for position in 0.. {
            self.skip_applications()?;
            let value = Constant::Enumerator(self.model.entities[id].scoped.clone(), position);
            let enumerator = self.define(scope, What::Enumerator(value), "a value's name")?;
            let key = self.model.entities[enumerator].name().to_ascii_lowercase();
            self.model.entities[id].children.push(enumerator);
            self.model.entities[id].members.insert(key, enumerator);
            let more = self.cursor.eat(",");
            let name = self.model.entities[enumerator].site.name.at.clone();
            self.extend(enumerator, &Token { at: name, ..self.cursor.previous().clone() });
            if !more || self.cursor.peek().is("}") {
                break;
            }
        }
        self.cursor.expect("}").map(|()| id)
    }
}
