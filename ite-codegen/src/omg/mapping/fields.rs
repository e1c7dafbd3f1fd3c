//! Members and parameters as fields.

use ite_core::Value;
use ite_core::interface::omg::Type;
use ite_core::interface::{Limits, Scalar};

use super::{Mapper, members};
use crate::decl::{Features, Field, Name, Presence, Site};
use crate::omg::model::{GLOBAL, Id, What};

pub const SUPPORT_FILE: &str = "ite_omg.proto";

/// The protobuf scalar that holds a type, with the limits that the type adds.
pub fn scalar(mapper: &Mapper, ty: &Type) -> Option<(Scalar, Limits)> {
    let at_most =
        |maxlen: Option<u32>| Limits { maxlen: maxlen.map(u64::from), ..Limits::default() };
    let ty = mapper.model.actual(ty);
    let scalar = match ty {
        Type::Boolean => Scalar::Bool,
        Type::Float => Scalar::Float,
        Type::Double | Type::LongDouble => Scalar::Double,
        Type::Fixed { .. } => Scalar::String,
        Type::Char | Type::WideChar => return Some((Scalar::String, at_most(Some(1)))),
        Type::String { bound, .. } => return Some((Scalar::String, at_most(*bound))),
        Type::Sequence(element, bound) if *mapper.model.actual(element) == Type::Octet => {
            return Some((Scalar::Bytes, at_most(*bound)));
        }
        Type::Array(element, size) if *mapper.model.actual(element) == Type::Octet => {
            return Some((Scalar::Bytes, Limits { exact: true, ..at_most(Some(*size)) }));
        }
        Type::Integer { bits: 64, signed } => [Scalar::Uint64, Scalar::Int64][usize::from(*signed)],
        Type::Integer { signed: true, .. } => Scalar::Int32,
        Type::Integer { .. } | Type::Octet => Scalar::Uint32,
        _ => return None,
    };
    let narrow = ty.integers().filter(|own| Some(own) != scalar.integers().as_ref());
    Some((
        scalar,
        Limits {
            range: narrow.map(|all| (Value::Int(*all.start()), Value::Int(*all.end()))),
            ..Limits::default()
        },
    ))
}

impl Mapper<'_> {
    /// The protobuf type of anything but a sequence or an array.
    pub(super) fn single(&mut self, ty: &Type) -> Option<(String, Limits)> {
        if let Some((scalar, limits)) = scalar(self, ty) {
            return Some((scalar.name().to_owned(), limits));
        }
        let (name, file) = match self.model.actual(ty) {
            Type::Named(name) if self.model.named(name)?.what != What::Interface => {
                return Some((self.full_name(self.model.by_name[name]), Limits::default()));
            }
            Type::Named(_) | Type::Object => (".ite.omg.Reference", SUPPORT_FILE),
            Type::TypeCode => (".ite.omg.TypeCode", SUPPORT_FILE),
            Type::Any => {
                // What an `any` may hold.
                [SUPPORT_FILE, "google/protobuf/wrappers.proto"]
                    .into_iter()
                    .for_each(|file| self.import(file));
                (".google.protobuf.Any", "google/protobuf/any.proto")
            }
            _ => return None,
        };
        self.import(file);
        let interface =
            if let Type::Named(name) = self.model.actual(ty) { Some(name.clone()) } else { None };
        Some((name.to_owned(), Limits { interface, ..Limits::default() }))
    }

    /// Adds a field to a message, with the next number.
    pub(super) fn add_field(&mut self, message: usize, site: Site, ty: &Type, oneof: Option<u32>) {
        let model = self.model;
        let (name, limits, repeated) = match (self.single(ty), model.actual(ty)) {
            (Some((name, limits)), _) => (name, limits, false),
            (None, list @ (Type::Sequence(element, _) | Type::Array(element, _)))
                if oneof.is_none() =>
            {
                let (maxlen, exact) = match *list {
                    Type::Array(_, size) => (Some(size.into()), true),
                    Type::Sequence(_, bound) => (bound.map(u64::from), false),
                    _ => (None, false),
                };
                let (name, each) = self.single(element).unwrap_or_else(|| {
                    match (self.typedef_list(element), self.typedef_list(ty)) {
                        (None, Some(outer)) => (format!("{outer}._items_List"), Limits::default()),
                        _ => (self.boxed(message, &site, element), Limits::default()),
                    }
                });
                let each_length = each.maxlen.map(|most| (most, each.exact));
                (
                    name,
                    Limits {
                        maxlen,
                        exact,
                        each_length,
                        range: each.range,
                        interface: each.interface,
                        ..Limits::default()
                    },
                    true,
                )
            }
            (None, _) => (self.boxed(message, &site, ty), Limits::default(), false),
        };
        let has_limits = limits.maxlen.is_some()
            || limits.range.is_some()
            || limits.each_length.is_some()
            || limits.interface.is_some();
        let (ty, fields) =
            (Name { text: name, at: site.name.at.clone() }, &mut self.out.messages[message].fields);
        let limits = has_limits.then(|| Box::new(limits));
        fields.push(Field {
            site,
            number: next_number(fields.len()),
            repeated,
            ty,
            oneof,
            limits,
            ..Field::default()
        });
    }

    /// The message of the typedef that spells out this list, which all its users share.
    fn typedef_list(&self, ty: &Type) -> Option<String> {
        let Type::Named(name) = ty else { return None };
        match &self.model.named(name)?.what {
            What::Alias(inner @ Type::Named(_), _) => self.typedef_list(inner),
            _ => Some(self.full_name(self.model.by_name[name])),
        }
    }

    /// A message that holds one list, where protobuf allows no list as such. A list with no name
    /// gets one inside `owner`.
    fn boxed(&mut self, owner: usize, site: &Site, list: &Type) -> String {
        if let Some(shared) = self.typedef_list(list) {
            return shared;
        }
        // No name in OMG IDL can start like this one.
        let name = format!("_{}_List", site.name.text);
        let message = self.add_message(Self::site_for(name.clone(), site), Some(owner), GLOBAL);
        self.fill_box(message, site, list);
        name
    }

    fn fill_box(&mut self, message: usize, site: &Site, list: &Type) {
        self.out.messages[message].boxes = true;
        self.add_field(message, Self::site_for("items".to_owned(), site), list, None);
    }

    /// Gives a struct, an exception, a union or a list's typedef its fields.
    pub(super) fn fill(&mut self, id: Id, message: usize) {
        let entity = &self.model.entities[id];
        if let What::Alias(list, _) = &entity.what {
            return self.fill_box(message, &entity.site, list);
        }
        let mut oneof = None;
        if let What::Union(discriminator) = &entity.what {
            let [name, choice] = ["discriminator", "value"]
                .map(|name| Self::site_for(self.unused(id, name.to_owned()), &entity.site));
            let doc = "Needed only where the member that is set does not tell it.".to_owned();
            self.add_field(message, Site { doc, ..name }, discriminator, None);
            let declared = &mut self.out.messages[message];
            declared.fields[0].features =
                Features { presence: Some(Presence::Explicit), ..Features::default() };
            declared.oneofs.push(choice);
            oneof = Some(0);
        }
        for (member, ty, _) in members(self.model, id) {
            self.add_field(message, member.site.clone(), ty, oneof);
        }
    }
}

/// Counts from 1, and passes over the numbers that protobuf keeps for itself.
fn next_number(count: usize) -> i64 {
    count as i64 + if count + 1 < 19_000 { 1 } else { 1001 }
}
