//! Rust types as messages and fields.

use ite_core::Value;
use ite_core::interface::{Limits, Scalar};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Fields, GenericArgument, Generics, Ident, Item, ItemEnum, ItemStruct, PathArguments,
    Type,
};

use super::Reader;
use crate::annotation::Target;
use crate::decl::{Field, Message, Name, Presence, Site};

/// A type of the protocol's module.
#[derive(Clone)]
pub enum Declared {
    Message,
    /// An enum without data, by the names of its variants.
    Cases(Vec<String>),
}

impl Declared {
    pub fn of(item: &Item) -> Option<(String, Declared)> {
        let (ident, declared) = match item {
            Item::Enum(own) if is_plain(own) => (
                &own.ident,
                Declared::Cases(own.variants.iter().map(|v| v.ident.unraw().to_string()).collect()),
            ),
            Item::Enum(own) => (&own.ident, Declared::Message),
            Item::Struct(own) => (&own.ident, Declared::Message),
            _ => return None,
        };
        Some((ident.unraw().to_string(), declared))
    }
}

pub fn is_plain(declared: &ItemEnum) -> bool {
    declared.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit))
}

/// The last name of a type's path, and its type arguments. A slice counts as a `Vec`.
pub fn outermost(ty: &Type) -> Option<(String, Vec<&Type>)> {
    match ty {
        Type::Paren(inner) => outermost(&inner.elem),
        Type::Group(inner) => outermost(&inner.elem),
        Type::Slice(slice) => Some(("Vec".to_owned(), vec![&slice.elem])),
        Type::Tuple(tuple) if tuple.elems.is_empty() => Some(("()".to_owned(), Vec::new())),
        Type::Path(path) => {
            let last = path.path.segments.last()?;
            let arguments = match &last.arguments {
                PathArguments::AngleBracketed(all) => all.args.iter().collect(),
                _ => Vec::new(),
            };
            let types = arguments.into_iter().filter_map(|argument| {
                if let GenericArgument::Type(ty) = argument { Some(ty) } else { None }
            });
            Some((last.ident.unraw().to_string(), types.collect()))
        }
        _ => None,
    }
}

/// The `T` of `name<T, …>`.
pub fn inside<'a>(ty: &'a Type, name: &str) -> Option<&'a Type> {
    outermost(ty).filter(|(own, _)| own == name)?.1.first().copied()
}

/// A field's number comes from its name, so that no reordering changes it. Numbers below 1024 are
/// left for `tag`.
fn number_of(name: &str) -> i64 {
    1024 + (xxhash_rust::xxh3::xxh3_64(name.as_bytes()) % (19_000 - 1024)) as i64
}

fn scalar(name: &str) -> Option<(Scalar, Option<Limits>)> {
    let range = |min: i128, max: i128| {
        Some(Limits { range: Some((Value::Int(min), Value::Int(max))), ..Limits::default() })
    };
    Some(match name {
        "bool" => (Scalar::Bool, None),
        "i8" => (Scalar::Int32, range(i8::MIN.into(), i8::MAX.into())),
        "i16" => (Scalar::Int32, range(i16::MIN.into(), i16::MAX.into())),
        "u8" => (Scalar::Uint32, range(0, u8::MAX.into())),
        "u16" => (Scalar::Uint32, range(0, u16::MAX.into())),
        "i32" => (Scalar::Int32, None),
        "u32" => (Scalar::Uint32, None),
        "i64" | "isize" => (Scalar::Int64, None),
        "u64" | "usize" => (Scalar::Uint64, None),
        "f32" => (Scalar::Float, None),
        "f64" => (Scalar::Double, None),
        "String" | "str" => (Scalar::String, None),
        _ => return None,
    })
}

impl Reader {
    /// A field with no name or number yet. A type that cannot travel is reported.
    pub(super) fn field_type(&mut self, ty: &Type) -> Option<Field> {
        let (name, arguments) = outermost(ty).unwrap_or_default();
        let at = self.range(ty.span());
        let named = |text: String| Field { ty: Name { text, at: at.clone() }, ..Field::default() };
        let declared = self
            .declared
            .iter()
            .find(|(own, _)| *own == name)
            .map(|(_, declared)| declared.clone());
        let mut single = |inner: &Type| {
            let field = self.field_type(inner)?;
            let nested =
                field.repeated || field.map_key.is_some() || field.features.presence.is_some();
            nested.then(|| self.error(inner.span(), "a list, a map or an option cannot stand directly in another: put it in a struct"));
            Some(field)
        };
        Some(match (name.as_str(), &arguments[..], declared) {
            (_, [], Some(Declared::Message)) => named(name),
            (_, [], Some(Declared::Cases(cases))) => {
                let limits = Limits {
                    cases: cases.into_iter().map(Value::from).collect(),
                    closed: true,
                    ..Limits::default()
                };
                Field { limits: Some(Box::new(limits)), ..named("string".to_owned()) }
            }
            (_, [], _) if let Some((scalar, limits)) = scalar(&name) => {
                Field { limits: limits.map(Box::new), ..named(scalar.name().to_owned()) }
            }
            ("Vec", [element], _) if outermost(element).is_some_and(|(own, _)| own == "u8") => {
                named("bytes".to_owned())
            }
            ("Vec", [element], _) => Field { repeated: true, ..single(element)? },
            ("Box", [inner], _) => return self.field_type(inner),
            ("Option", [inner], _) => {
                let mut field = single(inner)?;
                field.features.presence = Some(Presence::Explicit);
                field
            }
            ("HashMap" | "BTreeMap", [key, value], _) => {
                let (keys, values) = (single(key)?, single(value)?);
                let map_key = Scalar::named(&keys.ty.text)
                    .filter(|key| !key.is_float() && *key != Scalar::Bytes);
                map_key.is_none().then(|| {
                    self.error(key.span(), "a map's keys are integers, booleans or strings")
                });
                Field { map_key, ..values }
            }
            ("Duration" | "SystemTime" | "()", [], _) => {
                let known =
                    [("Duration", "Duration"), ("SystemTime", "Timestamp"), ("()", "Empty")]
                        .iter()
                        .find(|(own, _)| *own == name)?
                        .1;
                self.import(&known.to_lowercase());
                named(format!(".google.protobuf.{known}"))
            }
            _ => {
                let own = if self.package.is_empty() {
                    ""
                } else {
                    ", or a struct or an enum of this module"
                };
                self.error(ty.span(), format!("this type cannot travel: use a number, `bool`, `String`, `Duration`, `SystemTime`, `Vec`, `Option`, a map{own}"));
                return None;
            }
        })
    }

    pub(super) fn field(
        &mut self,
        ident: &Ident,
        attributes: &[Attribute],
        ty: &Type,
    ) -> Option<Field> {
        let (site, tag) = self.site(ident, attributes, Target::Field, None);
        Some(Field {
            number: tag.unwrap_or_else(|| number_of(&site.name.text)),
            site,
            ..self.field_type(ty)?
        })
    }

    pub(super) fn add_message(&mut self, site: Site, fields: Vec<Field>, oneofs: Vec<Site>) {
        for (index, field) in fields.iter().enumerate() {
            if let Some(other) = fields[..index].iter().find(|other| other.number == field.number) {
                let message = format!(
                    "`{}` has the number {} too: give one of them `#[ite(tag = N)]`",
                    other.site.name.text, field.number
                );
                self.errors.push(self.file.source.error(field.site.name.at.clone(), message));
            }
        }
        self.file.messages.push(Message {
            site,
            fields,
            oneofs,
            package: Some(self.package.clone()),
            ..Message::default()
        });
    }

    pub(super) fn refuse_generics(&mut self, generics: &Generics) {
        if !generics.params.is_empty() {
            self.error(generics.span(), "what is exported cannot be generic");
        }
    }

    pub(super) fn structure(&mut self, declared: &ItemStruct) {
        self.refuse_generics(&declared.generics);
        if matches!(declared.fields, Fields::Unnamed(_)) {
            return self
                .error(declared.fields.span(), "the fields of an exported struct need names");
        }
        let (site, _) = self.site(&declared.ident, &declared.attrs, Target::Other, None);
        let fields = declared
            .fields
            .iter()
            .filter_map(|field| self.field(field.ident.as_ref()?, &field.attrs, &field.ty))
            .collect();
        self.add_message(site, fields, Vec::new());
    }

    /// An enum with data is a message with one oneof. One without is a list of cases where it is used.
    pub(super) fn enumeration(&mut self, declared: &ItemEnum) {
        self.refuse_generics(&declared.generics);
        let (site, _) = self.site(&declared.ident, &declared.attrs, Target::Other, None);
        if declared.variants.is_empty() {
            return self.error(declared.ident.span(), "an exported enum needs a variant");
        } else if is_plain(declared) {
            return declared.variants.iter().for_each(|variant| {
                drop(self.site(&variant.ident, &variant.attrs, Target::Other, None))
            });
        }
        let fields = declared.variants.iter().filter_map(|variant| {
            let ty = match &variant.fields {
                Fields::Unit => syn::parse_quote!(()),
                Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
                    fields.unnamed[0].ty.clone()
                }
                other => {
                    self.error(
                        other.span(),
                        "a variant holds one value or none: put these in a struct",
                    );
                    return None;
                }
            };
            let field = self.field(&variant.ident, &variant.attrs, &ty)?;
            if field.repeated || field.map_key.is_some() || field.features.presence.is_some() {
                self.error(
                    ty.span(),
                    "a variant cannot hold a list, a map or an option: put it in a struct",
                );
            }
            Some(Field { oneof: Some(0), ..field })
        });
        let (fields, oneof) = (fields.collect(), Self::site_like("variant".to_owned(), &site));
        self.add_message(site, fields, vec![oneof]);
    }
}
