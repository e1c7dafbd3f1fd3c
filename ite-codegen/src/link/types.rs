//! Messages and enumerations.

use ite_core::Value;
use ite_core::interface::{
    Enum, EnumId, EnumValue, Field, Kind, Message, MessageId, Oneof, Scalar, Shape, WellKnown,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::symbols::{Symbol, prefixes};
use super::{Linker, qualify};
use crate::decl::{self, Constant, MAX_FIELD_NUMBER, Presence, Reserved, Site, Syntax};

/// The id of a file's first message.
#[derive(Clone, Copy)]
pub struct Start(usize);

impl Start {
    fn message(self, index: usize) -> MessageId {
        MessageId::new(self.0 + index)
    }
}

impl Linker<'_> {
    fn scope(&self, unit: usize, parent: Option<MessageId>) -> &str {
        parent.map_or(&self.units[unit].file.package.text, |id| &self.interface[id].name)
    }

    /// The package of something that is declared in `parent`, or else with the package `own`.
    pub(super) fn package(
        &mut self,
        unit: usize,
        site: &Site,
        own: Option<&String>,
        parent: Option<MessageId>,
    ) -> String {
        for package in own.into_iter().flat_map(|own| prefixes(own)) {
            self.define(unit, &site.name, package.to_owned(), Symbol::Package);
        }
        parent
            .map(|id| &self.interface[id].package)
            .or(own)
            .unwrap_or(&self.units[unit].file.package.text)
            .clone()
    }

    /// Enters a file's names, so that any file can refer to them.
    pub(super) fn declare(&mut self, unit: usize) -> Start {
        let (file, start) = (&self.units[unit].file, Start(self.interface.messages.len()));
        for package in prefixes(&file.package.text) {
            self.define(unit, &file.package, package.to_owned(), Symbol::Package);
        }
        for (index, declared) in file.messages.iter().enumerate() {
            let (site, parent) =
                (&declared.site, declared.parent.map(|parent| start.message(parent)));
            let package = self.package(unit, site, declared.package.as_ref(), parent);
            let name =
                qualify(parent.map_or(&package, |id| &self.interface[id].name), &site.name.text);
            self.define(
                unit,
                &site.name,
                name.clone(),
                Symbol::Type(Kind::Message(start.message(index))),
            );
            let oneofs = declared
                .oneofs
                .iter()
                .map(|site| Oneof { name: site.name.text.clone(), doc: site.doc.clone() });
            self.interface.messages.push(Message {
                well_known: WellKnown::named(&name)
                    .or(declared.boxes.then_some(WellKnown::Boxed))
                    .filter(|known| known.field_count() == declared.fields.len()),
                name,
                package,
                parent,
                doc: site.doc.clone(),
                origin: self.origin(unit, &site.name),
                oneofs: oneofs.collect(),
                reserved: declared.reserved.numbers.clone(),
                ..Message::default()
            });
        }
        for declared in &file.enums {
            self.declare_enum(unit, declared, declared.parent.map(|parent| start.message(parent)));
        }
        for service in &file.services {
            let name = &service.site.name;
            let package = self.package(unit, &service.site, service.package.as_ref(), None);
            self.define(unit, name, qualify(&package, &name.text), Symbol::Service);
        }
        for extension in &file.extensions {
            for name in extension.fields.iter().map(|field| &field.site.name) {
                let scope = self.scope(unit, extension.parent.map(|parent| start.message(parent)));
                self.define(unit, name, qualify(scope, &name.text), Symbol::Leaf);
            }
        }
        start
    }

    fn declare_enum(&mut self, unit: usize, declared: &decl::Enum, parent: Option<MessageId>) {
        let (file, site) = (&self.units[unit].file, &declared.site);
        let package = self.package(unit, site, declared.package.as_ref(), parent);
        let scope = parent.map_or(&package, |id| &self.interface[id].name).clone();
        let name = qualify(&scope, &site.name.text);
        let id = EnumId::new(self.interface.enums.len());
        self.define(unit, &site.name, name.clone(), Symbol::Type(Kind::Enum(id)));
        let closed = declared
            .features
            .closed_enum
            .or(file.features.closed_enum)
            .unwrap_or(file.syntax == Syntax::Proto2);
        match declared.values.first() {
            None => self.error(unit, &site.name, "an enumeration needs a value"),
            Some((first, number)) if *number != 0 && !closed => {
                self.error(unit, &first.name, "the first value of an open enumeration has to be 0");
            }
            Some(_) => {}
        }
        let mut numbers = FxHashMap::default();
        let mut values = Vec::with_capacity(declared.values.len());
        for (value, number) in &declared.values {
            self.define(unit, &value.name, qualify(&scope, &value.name.text), Symbol::Leaf);
            self.check_reserved(unit, &declared.reserved, value, *number);
            if i32::try_from(*number).is_err() {
                self.error(unit, &value.name, format!("{number} does not fit int32"));
            }
            if let Some(other) =
                numbers.insert(*number, &value.name.text).filter(|_| !declared.allow_alias)
            {
                self.error(
                    unit,
                    &value.name,
                    format!(
                        "`{other}` has the number {number} already, and `allow_alias` is not set"
                    ),
                );
            }
            values.push(EnumValue {
                name: value.name.text.clone(),
                number: *number as i32,
                doc: value.doc.clone(),
            });
        }
        let origin = self.origin(unit, &site.name);
        self.interface.enums.push(Enum {
            name,
            package,
            parent,
            doc: site.doc.clone(),
            origin,
            values,
            reserved: declared.reserved.numbers.clone(),
        });
    }

    fn check_reserved(&mut self, unit: usize, reserved: &Reserved, site: &Site, number: i64) {
        if reserved.numbers.iter().any(|range| range.contains(&number)) {
            self.error(unit, &site.name, format!("the number {number} is reserved"));
        }
        if reserved.names.contains(&site.name.text) {
            self.error(unit, &site.name, format!("the name `{}` is reserved", site.name.text));
        }
    }

    pub(super) fn define_types(&mut self, unit: usize, start: Start) {
        let file = &self.units[unit].file;
        for (index, declared) in file.messages.iter().enumerate() {
            let id = start.message(index);
            let scope = self.interface[id].name.clone();
            self.check_members(unit, &scope, declared);
            let fields = declared.fields.iter().filter_map(|field| self.field(unit, &scope, field));
            self.interface.messages[id.index()].fields = fields.collect();
        }
        for extension in &file.extensions {
            let scope =
                self.scope(unit, extension.parent.map(|parent| start.message(parent))).to_owned();
            if self
                .resolve(unit, &scope, &extension.extendee)
                .is_some_and(|kind| kind.message().is_none())
            {
                self.error(unit, &extension.extendee, "only a message can be extended");
            }
            for field in &extension.fields {
                self.field(unit, &scope, field);
            }
        }
    }

    fn check_members(&mut self, unit: usize, scope: &str, message: &decl::Message) {
        let (mut names, mut numbers) = (FxHashSet::default(), FxHashMap::default());
        for site in message.oneofs.iter().chain(message.fields.iter().map(|field| &field.site)) {
            let name = &site.name;
            if !names.insert(&name.text) || self.symbols.get(&qualify(scope, &name.text)).is_some()
            {
                self.error(unit, name, format!("`{scope}.{}` is defined twice", name.text));
            }
        }
        for decl::Field { site, number, oneof, .. } in &message.fields {
            self.check_reserved(unit, &message.reserved, site, *number);
            let refusal = if let Some(other) = numbers.insert(number, &site.name.text) {
                format!("`{other}` has the number {number} already")
            } else if !(1..=MAX_FIELD_NUMBER).contains(number) || (19_000..20_000).contains(number)
            {
                format!("a field's number is 1 to {MAX_FIELD_NUMBER}, but not 19000 to 19999")
            } else if message.extension_ranges.iter().any(|range| range.contains(number)) {
                format!("the number {number} is set aside for extensions")
            } else if oneof.is_some_and(|oneof| oneof as usize >= message.oneofs.len()) {
                "the field's oneof does not exist".to_owned()
            } else {
                continue;
            };
            self.error(unit, &site.name, refusal);
        }
    }

    fn field(&mut self, unit: usize, scope: &str, declared: &decl::Field) -> Option<Field> {
        let (file, site) = (&self.units[unit].file, &declared.site);
        let kind = self.resolve(unit, scope, &declared.ty)?;
        let (own, inherited) = (declared.features, file.features);
        let usual = if matches!(
            file.syntax,
            Syntax::Proto3 | Syntax::Omg | Syntax::Rust | Syntax::Script
        ) {
            Presence::Implicit
        } else {
            Presence::Explicit
        };
        let shape = match (declared.map_key, own.presence.or(inherited.presence).unwrap_or(usual)) {
            (Some(key), _) => Shape::Map(key),
            _ if declared.repeated => {
                let packed =
                    own.packed.or(inherited.packed).unwrap_or(file.syntax != Syntax::Proto2);
                Shape::List { packed: packed && kind.is_packable() }
            }
            _ if declared.oneof.is_some() => Shape::Optional,
            (_, Presence::Required) => Shape::Required,
            (_, Presence::Implicit) if kind.message().is_none() => Shape::Implicit,
            _ => Shape::Optional,
        };
        if own.packed == Some(true) && shape != (Shape::List { packed: true }) {
            self.error(
                unit,
                &site.name,
                "only a repeated field of numbers, booleans or enumerations can be packed",
            );
        }
        if let (Kind::Enum(id), Shape::Implicit | Shape::Map(_)) = (kind, shape)
            && self.interface[id].values.first().is_some_and(|first| first.number != 0)
        {
            self.error(
                unit,
                &declared.ty,
                "this field needs an enumeration whose first value is 0",
            );
        }
        let mut field = Field {
            doc: site.doc.clone(),
            line: file.line(&site.name),
            oneof: declared.oneof,
            limits: declared.limits.clone(),
            delimited: own.delimited.or(inherited.delimited) == Some(true)
                && kind.message().is_some()
                && declared.map_key.is_none(),
            ..Field::plain(&site.name.text, declared.number as u32, kind, shape)
        };
        if let Some((constant, at)) = &declared.default {
            field.default = self.default(kind, constant).filter(|_| field.has_presence());
            if field.default.is_none() {
                let message = format!(
                    "this is no default for `{}`, which is {}",
                    field.name,
                    self.interface.type_name(&field)
                );
                self.diagnostics.push(file.error(at, message));
            }
        }
        self.annotate(&mut field, &site.annotations);
        Some(field)
    }

    fn default(&self, kind: Kind, constant: &Constant) -> Option<Value> {
        let scalar = match (kind, constant) {
            (Kind::Enum(id), Constant::Word(name)) => {
                return Some(Value::Enum(id, self.interface[id].number_of(name)?));
            }
            (Kind::Scalar(scalar), _) => scalar,
            _ => return None,
        };
        let float = |x: f64| {
            if scalar == Scalar::Float { Value::Single(x as f32) } else { Value::Float(x) }
        };
        Some(match (scalar, constant) {
            (Scalar::Bool, Constant::Word(word)) => Value::Bool(word.parse().ok()?),
            (Scalar::String, Constant::Bytes(bytes)) => {
                String::from_utf8_lossy(bytes).as_ref().into()
            }
            (Scalar::Bytes, Constant::Bytes(bytes)) => Value::Bytes(bytes.clone().into()),
            (Scalar::Float | Scalar::Double, Constant::Int(n)) => float(*n as f64),
            (Scalar::Float | Scalar::Double, Constant::Float(x)) => float(*x),
            (Scalar::Float | Scalar::Double, Constant::Word(word)) => float(word.parse().ok()?),
            (_, Constant::Int(n)) if scalar.integers()?.contains(n) => Value::Int(*n),
            _ => return None,
        })
    }
}
