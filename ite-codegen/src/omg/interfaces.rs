//! Interfaces and valuetypes, with their operations and attributes.

use ite_core::interface::omg::{Operation, Parameter, Type};
use rustc_hash::FxHashMap;

use super::cursor::Parsed;
use super::expression;
use super::model::{Entity, Id, State, What};
use super::parser::Parser;
use super::scopes::identifier;

/// The most interfaces that one may inherit from, directly or not.
const MAX_ANCESTORS: usize = 256;

fn operation(name: String, result: Option<Type>) -> Operation {
    Operation {
        name,
        oneway: false,
        parameters: Vec::new(),
        result,
        raises: Vec::new(),
        context: Vec::new(),
    }
}

impl Parser<'_> {
    pub fn interface(&mut self, scope: Id) -> Parsed<Id> {
        self.cursor.bump();
        let id = self.announce(scope, What::Interface)?;
        if !self.cursor.peek().is(";") {
            self.bases(id, |base| base.what == What::Interface)?;
            self.body(id, Self::export)?;
        }
        Ok(id)
    }

    /// A valuetype gives no blocks, but others may use the types and constants in it.
    pub fn value_type(&mut self, scope: Id) -> Parsed<Id> {
        self.cursor.bump();
        let id = self.announce(scope, What::Unsupported("valuetype"))?;
        if matches!(&*self.cursor.peek().text, ":" | "supports" | "{") {
            self.bases(id, |base| matches!(base.what, What::Unsupported(_)))?;
            if self.cursor.eat("supports") {
                self.inherit(id, |base| base.what == What::Interface)?;
            }
            self.body(id, Self::value_element)?;
        } else if !self.cursor.peek().is(";") {
            self.type_spec(scope)?;
        }
        Ok(id)
    }

    fn value_element(&mut self, id: Id) -> Parsed {
        self.skip_applications()?;
        if self.cursor.eat("public") || self.cursor.eat("private") {
            return self.members(id, Vec::new());
        }
        if !self.cursor.eat("factory") {
            return self.export(id);
        }
        self.cursor.word("the factory's name")?;
        self.cursor.skip_brackets("(", ")")?;
        self.raises(id, "raises")?;
        self.cursor.expect(";")
    }

    /// `: A, B`, if it is there.
    pub fn bases(&mut self, id: Id, fits: fn(&Entity) -> bool) -> Parsed {
        if self.cursor.eat(":") {
            self.cursor.eat("truncatable");
            self.inherit(id, fits)?;
        }
        Ok(())
    }

    fn inherit(&mut self, id: Id, fits: fn(&Entity) -> bool) -> Parsed {
        let mut direct = Vec::new();
        while direct.is_empty() || self.cursor.eat(",") {
            let (mut base, path) = self.lookup(self.model.entities[id].parent)?;
            if let What::Alias(ty, _) = &self.model.entities[base].what
                && let Type::Named(name) = self.model.actual(ty)
            {
                base = self.model.by_name[name];
            }
            let (entities, name) = (&mut self.model.entities, path.text());
            let refusal = if !fits(&entities[base]) {
                Some(format!("`{name}` cannot be inherited from here"))
            } else if entities[base].state != State::Complete {
                Some(format!("`{name}` has to be defined before it is inherited from"))
            } else if direct.contains(&base) {
                Some(format!("`{name}` is named twice"))
            } else {
                let new: Vec<Id> = entities[base]
                    .ancestors
                    .iter()
                    .copied()
                    .chain([base])
                    .filter(|other| !entities[id].ancestors.contains(other))
                    .collect();
                entities[id].ancestors.extend(new);
                (entities[id].ancestors.len() > MAX_ANCESTORS)
                    .then(|| format!("this makes more than {MAX_ANCESTORS} ancestors"))
            };
            if let Some(refusal) =
                refusal.or_else(|| direct.first().and_then(|_| self.inherited_twice(id)))
            {
                return Err(self.cursor.error(&path.token, refusal));
            }
            direct.push(base);
        }
        Ok(())
    }

    fn inherited_twice(&self, id: Id) -> Option<String> {
        let mut seen = FxHashMap::default();
        let mut calls = self.model.inherited(id).filter(|(_, member)| {
            matches!(member.what, What::Operation(_) | What::Attribute(..) | What::Member(..))
        });
        calls.find_map(|(_, member)| {
            let other = seen.insert(member.name().to_ascii_lowercase(), &member.scoped)?;
            Some(format!("both `{other}` and `{}` would be inherited", member.scoped))
        })
    }

    fn export(&mut self, owner: Id) -> Parsed {
        self.skip_applications()?;
        if self.declaration(owner)? {
            Ok(())
        } else if matches!(&*self.cursor.peek().text, "readonly" | "attribute") {
            self.attributes(owner)
        } else {
            self.operation(owner)
        }
    }

    fn attributes(&mut self, owner: Id) -> Parsed {
        let mut start = self.cursor.peek().clone();
        let readonly = self.cursor.eat("readonly");
        self.cursor.expect("attribute")?;
        let ty = self.type_spec(owner)?;
        loop {
            let (token, name) = identifier(&mut self.cursor, "the attribute's name")?;
            let raises = self.raises(owner, if readonly { "raises" } else { "getraises" })?;
            let getter = Box::new(Operation {
                raises,
                ..operation(format!("_get_{name}"), Some(ty.clone()))
            });
            let parameters = vec![Parameter {
                name: "value".to_owned(),
                ty: ty.clone(),
                sent: true,
                returned: false,
            }];
            let setter = Operation {
                parameters,
                raises: self.raises(owner, "setraises")?,
                ..operation(format!("_set_{name}"), None)
            };
            let id = self.define_named(
                owner,
                &token,
                name,
                What::Attribute(getter, (!readonly).then(|| Box::new(setter))),
            )?;
            let more = self.cursor.eat(",");
            self.end_declarator(id, &mut start, more)?;
            if !more {
                return Ok(());
            }
        }
    }

    fn operation(&mut self, owner: Id) -> Parsed {
        let start = self.cursor.peek().clone();
        let oneway = self.cursor.eat("oneway");
        let result = if self.cursor.eat("void") { None } else { Some(self.type_spec(owner)?) };
        let id = self.define(owner, What::Parameter, "the operation's name")?;
        let mut declared =
            Operation { oneway, ..operation(self.model.entities[id].name().to_owned(), result) };
        self.cursor.expect("(")?;
        while !self.cursor.peek().is(")")
            && (declared.parameters.is_empty() || self.cursor.eat(","))
        {
            declared.parameters.push(self.parameter(owner, id)?);
        }
        self.cursor.expect(")")?;
        declared.raises = self.raises(owner, "raises")?;
        if self.cursor.eat("context") {
            self.cursor.expect("(")?;
            while declared.context.is_empty() || self.cursor.eat(",") {
                declared.context.push(expression::string(&mut self.cursor)?);
            }
            self.cursor.expect(")")?;
        }
        if oneway
            && (declared.result.is_some()
                || !declared.raises.is_empty()
                || declared.parameters.iter().any(|p| p.returned))
        {
            return Err(self.cursor.error(
                &start,
                "a oneway operation has no result, no `out` parameter and no exception",
            ));
        }
        self.cursor.expect(";")?;
        self.model.entities[id].what = What::Operation(Box::new(declared));
        self.extend(id, &start);
        Ok(())
    }

    fn parameter(&mut self, scope: Id, operation: Id) -> Parsed<Parameter> {
        self.skip_applications()?;
        let start = self.cursor.peek().clone();
        if !matches!(&*start.text, "in" | "out" | "inout") {
            return Err(self.cursor.expected("`in`, `out` or `inout`"));
        }
        self.cursor.bump();
        let ty = self.type_spec(scope)?;
        let id = self.define(operation, What::Parameter, "the parameter's name")?;
        self.extend(id, &start);
        Ok(Parameter {
            name: self.model.entities[id].name().to_owned(),
            ty,
            sent: !start.is("out"),
            returned: !start.is("in"),
        })
    }

    /// The exceptions after `keyword`, if that comes next. The thesis leaves out the brackets.
    fn raises(&mut self, scope: Id, keyword: &str) -> Parsed<Vec<String>> {
        let mut names = Vec::new();
        if self.cursor.eat(keyword) {
            let bracketed = self.cursor.eat("(");
            while names.is_empty() || self.cursor.eat(",") {
                let (id, path) = self.lookup(scope)?;
                if self.model.entities[id].what != What::Exception
                    && self.model.entities[id].what != What::Unsupported("native type")
                {
                    return Err(self
                        .cursor
                        .error(&path.token, format!("`{}` is no exception", path.text())));
                }
                names.push(self.model.entities[id].scoped.clone());
            }
            if bracketed {
                self.cursor.expect(")")?;
            }
        }
        Ok(names)
    }
}
