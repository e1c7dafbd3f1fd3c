//! Between the values of tests and those of CDR, by the mapping of `docs/omg-idl.md`.

use ite_core::Value;
use ite_core::interface::omg::{Body, Member, Type};
use ite_core::interface::packing::OPAQUE;
use ite_core::interface::{Field, Interface, Kind, MessageId};
use ite_core::wire;

use super::cdr::{Outcome, Reader, Writer};
use super::data::{Data, MAX_DEPTH, is_octet, resolve, selected};
use super::reference::Ior;
use super::typecode::{self, TypeCode};

#[derive(Clone, Copy)]
pub struct Mapping<'a>(pub &'a Interface);

/// A message's field. An absent value stands for its type's zero throughout.
pub fn member(value: &Value, index: usize) -> &Value {
    match value {
        Value::Message(message) => message.get(index as u32).unwrap_or(&Value::Absent),
        _ => &Value::Absent,
    }
}

fn text(value: &Value) -> String {
    String::from_utf8_lossy(value.as_bytes().unwrap_or_default()).into_owned()
}

/// The number of a value that can be a discriminator.
fn number(value: &Value) -> i128 {
    value
        .as_int()
        .or(text(value).chars().next().map(|c| c as i128))
        .unwrap_or(value.is_true().into())
}

impl Mapping<'_> {
    pub fn data(self, ty: &Type, value: &Value, depth: u32) -> Outcome<Data> {
        if depth > MAX_DEPTH {
            return Err(format!("a value is nested more than {MAX_DEPTH} deep"));
        }
        let (ty, definition) = resolve(&self.0.omg, ty)?;
        let exactly = |length: usize| match ty {
            Type::Array(_, wanted) if length != 0 && length != *wanted as usize => {
                Err(format!("an array of {wanted} cannot have {length} elements"))
            }
            Type::Array(_, wanted) if *wanted as usize > ite_core::eval::MAX_LENGTH / 64 => {
                Err("an array is too large".to_owned())
            }
            Type::Array(_, wanted) => Ok(*wanted as usize),
            _ => Ok(length),
        };
        Ok(match (ty, definition.map(|own| &own.body)) {
            (Type::Float | Type::Double | Type::LongDouble, _) => {
                Data::Float(value.as_float().unwrap_or(0.0))
            }
            (Type::Char | Type::WideChar | Type::String { .. } | Type::Fixed { .. }, _) => {
                Data::Text(text(value))
            }
            (Type::Sequence(element, _) | Type::Array(element, _), _)
                if is_octet(&self.0.omg, element) =>
            {
                let mut bytes = value.as_bytes().unwrap_or_default().to_vec();
                bytes.resize(exactly(bytes.len())?, 0);
                Data::Bytes(bytes)
            }
            (Type::Sequence(element, _) | Type::Array(element, _), _) => {
                let items = if let Value::List(items) = value { &items[..] } else { &[] };
                Data::List(
                    (0..exactly(items.len())?)
                        .map(|at| {
                            self.data(element, items.get(at).unwrap_or(&Value::Absent), depth + 1)
                        })
                        .collect::<Outcome<_>>()?,
                )
            }
            (_, Some(Body::Struct(members) | Body::Exception(members))) => Data::List(
                members
                    .iter()
                    .enumerate()
                    .map(|(at, own)| self.data(&own.ty, member(value, at), depth + 1))
                    .collect::<Outcome<_>>()?,
            ),
            (_, Some(Body::Union(_, members))) => self.union(members, value, depth)?,
            (Type::Object, _) | (_, Some(Body::Interface(_))) => {
                Data::Object(Ior::parse(&text(member(value, 0)))?)
            }
            (Type::Any, _) => self.any(&text(member(value, 0)), member(value, 1), depth)?,
            (Type::TypeCode, _) => Data::TypeCode(Box::new(self.typecode(value)?)),
            _ => Data::Int(number(value)),
        })
    }

    fn union(self, members: &[Member], value: &Value, depth: u32) -> Outcome<Data> {
        let is_set = |index| !matches!(member(value, index), Value::Absent);
        let set = (0..members.len()).find(|at| is_set(at + 1));
        let unused = || {
            (0..).find(|n| members.iter().all(|own| !own.labels.contains(&Some(*n)))).unwrap_or(0)
        };
        let label = || {
            members
                .get(set.unwrap_or(0))
                .and_then(|own| own.labels.iter().flatten().next().copied())
        };
        let discriminator =
            if is_set(0) { number(member(value, 0)) } else { label().unwrap_or_else(unused) };
        let chosen = selected(members, discriminator);
        if let Some(set) = set.filter(|set| Some(*set) != chosen) {
            return Err(format!(
                "the discriminator does not select the member `{}`",
                members[set].name
            ));
        }
        let content = chosen
            .map(|at| self.data(&members[at].ty, member(value, at + 1), depth + 1))
            .transpose()?;
        Ok(Data::Union(discriminator, content.map(Box::new)))
    }

    fn any(self, url: &str, bytes: &Value, depth: u32) -> Outcome<Data> {
        let bytes =
            if let Value::Bytes(bytes) = bytes { bytes.clone() } else { Default::default() };
        let (ty, content) = match url {
            OPAQUE => return Reader::capsule(&bytes)?.data(&self.0.omg, &Type::Any),
            "" => (Type::Unsupported("null".to_owned()), Data::Nothing),
            _ => {
                let packing = self
                    .0
                    .packing_of_url(url)
                    .ok_or_else(|| format!("an `any` cannot hold {url}"))?;
                let content = self.data(
                    &packing.ty,
                    &wire::decode(self.0, packing.message, &bytes)?,
                    depth + 1,
                )?;
                (packing.ty, content)
            }
        };
        Ok(Data::Any(Box::new((TypeCode { ty, definitions: None }, content))))
    }

    /// By its encoding, or else by its repository id, or else by its kind.
    fn typecode(self, value: &Value) -> Outcome<TypeCode> {
        let ty = match (member(value, 2).as_bytes(), text(member(value, 1))) {
            (Some(encoded), _) => return Reader::capsule(encoded)?.typecode(),
            (_, id) if !id.is_empty() => self.by_id(&id),
            _ => typecode::simple(number(member(value, 0)) as u32),
        };
        Ok(TypeCode {
            ty: ty.ok_or(
                "a type code needs `encoded`, the `id` of a type in the IDL, or a simple `kind`",
            )?,
            definitions: None,
        })
    }

    pub fn by_id(self, id: &str) -> Option<Type> {
        self.0
            .omg
            .iter()
            .find(|(_, own)| own.repository_id == id)
            .map(|(name, _)| Type::Named(name.clone()))
    }

    /// A message of these values, in the order of its fields.
    pub fn message<'t>(
        self,
        id: MessageId,
        parts: impl Iterator<Item = (&'t Type, Data)>,
    ) -> Outcome<Value> {
        let fields = (0..)
            .zip(&self.0[id].fields)
            .zip(parts)
            .map(|((index, field), (ty, data))| Ok((index, self.field(ty, data, field)?)));
        Ok(Value::message(self.0, id, fields.collect::<Outcome<_>>()?))
    }

    fn field(self, ty: &Type, data: Data, field: &Field) -> Outcome<Value> {
        match (self.0.actual(ty), data) {
            (Type::Sequence(element, _) | Type::Array(element, _), Data::List(items))
                if field.is_collection() =>
            {
                items
                    .into_iter()
                    .map(|item| self.value(element, item, field.kind))
                    .collect::<Outcome<_>>()
                    .map(Value::list)
            }
            (_, Data::Object(ior)) if ior.is_nil() && field.oneof.is_none() => Ok(Value::Absent),
            (_, Data::Any(any)) if any.1 == Data::Nothing && field.oneof.is_none() => {
                Ok(Value::Absent)
            }
            (_, data) => self.value(ty, data, field.kind),
        }
    }

    pub fn value(self, ty: &Type, data: Data, kind: Kind) -> Outcome<Value> {
        if let Some(inner) = self.0.boxed(kind) {
            return self.field(ty, data, inner);
        }
        let ((ty, definition), id) =
            (resolve(&self.0.omg, ty)?, kind.message().ok_or("a value does not fit its type"));
        let message =
            |fields: Vec<Value>| Ok(Value::message(self.0, id?, (0..).zip(fields).collect()));
        match (ty, definition.map(|own| &own.body), data) {
            (Type::Boolean, _, Data::Int(n)) => Ok(Value::Bool(n == 1)),
            (Type::Char, _, Data::Int(n)) => Ok(char::from(n as u8).to_string().into()),
            (_, _, Data::Int(n)) => Ok(if let Kind::Enum(id) = kind {
                Value::Enum(id, n as i32)
            } else {
                Value::Int(n)
            }),
            (_, _, Data::Float(x)) => {
                Ok(if *ty == Type::Float { Value::Single(x as f32) } else { Value::Float(x) })
            }
            (_, _, Data::Text(text)) => Ok(text.into()),
            (_, _, Data::Bytes(bytes)) => Ok(Value::Bytes(bytes.into())),
            (_, Some(Body::Struct(members) | Body::Exception(members)), Data::List(items)) => {
                self.message(id?, members.iter().map(|own| &own.ty).zip(items))
            }
            (_, Some(Body::Union(switch, members)), Data::Union(discriminator, content)) => {
                let (fields, chosen) = (&self.0[id?].fields, selected(members, discriminator));
                let is_told = chosen.is_some_and(|at| members[at].labels == [Some(discriminator)]);
                let own = (!is_told).then_some((0, switch, Data::Int(discriminator)));
                let all = own.into_iter().chain(
                    chosen.zip(content).map(|(at, content)| (at + 1, &members[at].ty, *content)),
                );
                Ok(Value::message(
                    self.0,
                    id?,
                    all.map(|(at, ty, data)| Ok((at as u32, self.field(ty, data, &fields[at])?)))
                        .collect::<Outcome<_>>()?,
                ))
            }
            (_, _, Data::Object(ior)) => message(vec![ior.text()?.into()]),
            (_, _, Data::Any(any)) if any.1 == Data::Nothing => message(Vec::new()),
            (_, _, Data::Any(any)) => {
                let (url, bytes) = match self.pack(&any.0, &any.1) {
                    Some(packed) => packed,
                    None => (
                        OPAQUE.to_owned(),
                        Writer::capsule(|writer| {
                            writer.data(&self.0.omg, &Type::Any, &Data::Any(any))
                        })?
                        .into(),
                    ),
                };
                message(vec![url.into(), Value::Bytes(bytes)])
            }
            (_, _, Data::TypeCode(code)) => {
                let all = code.definitions.as_ref().unwrap_or(&self.0.omg);
                let encoded = Writer::capsule(|writer| writer.typecode(all, &code.ty))?;
                let id = if let Type::Named(name) = &code.ty {
                    all.get(name).map_or("", |own| &own.repository_id)
                } else {
                    ""
                };
                message(vec![
                    Value::Int(Reader::capsule(&encoded)?.ulong()?.into()),
                    id.into(),
                    Value::Bytes(encoded.into()),
                ])
            }
            _ => Err("a value does not fit its type".to_owned()),
        }
    }

    /// The URL and the bytes of an `any` whose type is basic or in the IDL.
    fn pack(self, code: &TypeCode, content: &Data) -> Option<(String, bytes::Bytes)> {
        let theirs = code.definitions.as_ref()?;
        let known = if let Type::Named(name) = &code.ty {
            self.by_id(&theirs.get(name)?.repository_id)
        } else {
            None
        };
        let unnamed = || {
            resolve(theirs, &code.ty)
                .ok()
                .map(|(ty, _)| ty.clone())
                .filter(|ty| !matches!(ty, Type::Named(_)))
        };
        let packing = self.0.packing(&known.or_else(unnamed)?)?;
        // A type of our id may still be another version of it, which then shows in the bytes.
        let encoded = Writer::capsule(|writer| writer.data(theirs, &code.ty, content)).ok()?;
        let ours = Reader::capsule(&encoded)
            .ok()?
            .data(&self.0.omg, &packing.ty)
            .ok()
            .filter(|ours| matches!(content, Data::Any(_)) || is_like(ours, content))?;
        let value = self.value(&packing.ty, ours, packing.kind).ok()?;
        Some((packing.url, wire::encode(self.0, packing.message, &value).ok()?))
    }
}

/// Equality, but for the places that type codes were read from, and for NaN.
fn is_like(a: &Data, b: &Data) -> bool {
    match (a, b) {
        (Data::List(a), Data::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_like(a, b))
        }
        (Data::Union(m, Some(a)), Data::Union(n, Some(b))) => m == n && is_like(a, b),
        (Data::Float(a), Data::Float(b)) => a.to_bits() == b.to_bits(),
        (Data::Any(_), Data::Any(_)) | (Data::TypeCode(_), Data::TypeCode(_)) => true,
        _ => a == b,
    }
}
