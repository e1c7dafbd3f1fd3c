//! Values of OMG IDL's types, to CDR and back.

use std::collections::BTreeMap;

use ite_core::interface::omg::{Body, Definition, Member, Type};

use super::cdr::{Outcome, Reader, Writer};
use super::numbers;
use super::reference::Ior;
use super::typecode::TypeCode;

pub type Definitions = BTreeMap<String, Definition>;

pub const MAX_DEPTH: u32 = 64;
/// The most values in one reply.
const MAX_VALUES: u32 = 10_000_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// The content of an empty `any`.
    Nothing,
    /// A boolean and an enumerator too.
    Int(i128),
    Float(f64),
    /// A character and a `fixed` too.
    Text(String),
    Bytes(Vec<u8>),
    /// Elements or members.
    List(Vec<Data>),
    /// With its discriminator.
    Union(i128, Option<Box<Data>>),
    Any(Box<(TypeCode, Data)>),
    TypeCode(Box<TypeCode>),
    Object(Ior),
}

/// A type without its typedefs, and its body if it has a name.
pub fn resolve<'a>(
    all: &'a Definitions,
    mut ty: &'a Type,
) -> Outcome<(&'a Type, Option<&'a Definition>)> {
    for _ in 0..MAX_DEPTH {
        let Type::Named(name) = ty else { return Ok((ty, None)) };
        match all.get(name).ok_or_else(|| format!("the type `{name}` is not defined"))? {
            Definition { body: Body::Alias(inner), .. } => ty = inner,
            definition => return Ok((ty, Some(definition))),
        }
    }
    Err("a typedef stands for itself".to_owned())
}

pub fn is_octet(all: &Definitions, ty: &Type) -> bool {
    matches!(resolve(all, ty), Ok((Type::Octet, _)))
}

/// The index of the member that a discriminator selects.
pub fn selected(members: &[Member], discriminator: i128) -> Option<usize> {
    [Some(discriminator), None]
        .iter()
        .find_map(|label| members.iter().position(|member| member.labels.contains(label)))
}

/// The size and the sign of a type that can be a discriminator.
fn whole(all: &Definitions, ty: &Type) -> Outcome<(usize, bool)> {
    match resolve(all, ty)? {
        (Type::Boolean | Type::Char | Type::Octet, _) => Ok((1, false)),
        (Type::Integer { bits, signed }, _) => Ok((usize::from(bits / 8), *signed)),
        (_, Some(Definition { body: Body::Enum(_), .. })) => Ok((4, false)),
        _ => Err("this type cannot be a union's discriminator".to_owned()),
    }
}

impl Writer {
    pub fn whole(&mut self, all: &Definitions, ty: &Type, n: i128) -> Outcome {
        let (actual, definition) = resolve(all, ty)?;
        let is_enumerator = |own: &Definition| !matches!(&own.body, Body::Enum(names) if !(0..names.len() as i128).contains(&n));
        if actual.integers().is_some_and(|range| !range.contains(&n))
            || !definition.is_none_or(is_enumerator)
        {
            return Err(format!("{n} does not fit its type"));
        }
        whole(all, ty).map(|(size, _)| self.number(size, n as u128))
    }

    pub fn data(&mut self, all: &Definitions, ty: &Type, data: &Data) -> Outcome {
        let (ty, definition) = resolve(all, ty)?;
        match (ty, definition.map(|own| &own.body), data) {
            (_, _, Data::Nothing) => {}
            (_, _, Data::Int(n)) => self.whole(all, ty, *n)?,
            (Type::Float, _, Data::Float(x)) => self.number(4, (*x as f32).to_bits().into()),
            (Type::Double, _, Data::Float(x)) => self.number(8, x.to_bits().into()),
            (_, _, Data::Float(x)) => {
                self.number(16, numbers::to_layout(numbers::widen(*x), self.dialect.long_double))
            }
            (Type::Char, _, Data::Text(text)) => match self.narrow(text)?[..] {
                [] => self.out.push(0),
                [byte] => self.out.push(byte),
                _ => return Err(format!("{text:?} does not fit one char")),
            },
            (Type::WideChar | Type::String { wide: true, .. }, _, Data::Text(text)) => {
                self.wide(text, *ty == Type::WideChar)?
            }
            (Type::Fixed { digits, scale }, _, Data::Text(text)) => {
                self.out.extend(numbers::pack(text, *digits, *scale)?)
            }
            (_, _, Data::Text(text)) => self.string(text)?,
            (Type::Array(..), _, Data::Bytes(bytes)) => self.out.extend_from_slice(bytes),
            (_, _, Data::Bytes(bytes)) => self.octets(bytes),
            (Type::Sequence(element, _) | Type::Array(element, _), _, Data::List(items)) => {
                matches!(ty, Type::Sequence(..)).then(|| self.ulong(items.len() as u32));
                items.iter().try_for_each(|item| self.data(all, element, item))?;
            }
            (
                _,
                Some(body @ (Body::Struct(members) | Body::Exception(members))),
                Data::List(items),
            ) => {
                definition
                    .filter(|_| matches!(body, Body::Exception(_)))
                    .map(|own| self.string(&own.repository_id))
                    .transpose()?;
                members
                    .iter()
                    .zip(items)
                    .try_for_each(|(member, item)| self.data(all, &member.ty, item))?;
            }
            (_, Some(Body::Union(switch, members)), Data::Union(discriminator, content)) => {
                self.whole(all, switch, *discriminator)?;
                selected(members, *discriminator)
                    .zip(content.as_ref())
                    .map(|(at, content)| self.data(all, &members[at].ty, content))
                    .transpose()?;
            }
            (_, _, Data::Any(any)) => {
                let own = any.0.definitions.as_ref().unwrap_or(all);
                self.typecode(own, &any.0.ty)?;
                self.data(own, &any.0.ty, &any.1)?;
            }
            (_, _, Data::TypeCode(code)) => {
                self.typecode(code.definitions.as_ref().unwrap_or(all), &code.ty)?
            }
            (_, _, Data::Object(ior)) => ior.write(self)?,
            (_, _, Data::List(_) | Data::Union(..)) => {
                return Err("a value does not fit its type".to_owned());
            }
        }
        Ok(())
    }
}

impl Reader<'_> {
    pub fn whole(&mut self, all: &Definitions, ty: &Type) -> Outcome<i128> {
        let (size, signed) = whole(all, ty)?;
        let (bits, unused) = (self.number(size)?, 128 - 8 * size);
        let n = if signed { (bits << unused) as i128 >> unused } else { bits as i128 };
        match resolve(all, ty)? {
            (Type::Boolean, _) if n > 1 => Err(format!("{n} is no boolean")),
            (_, Some(Definition { body: Body::Enum(names), .. })) if n >= names.len() as i128 => {
                Err(format!("{n} is no value of its enumeration"))
            }
            _ => Ok(n),
        }
    }

    pub fn data(&mut self, all: &Definitions, ty: &Type) -> Outcome<Data> {
        self.value(all, ty, 0, &mut 0)
    }

    fn value(
        &mut self,
        all: &Definitions,
        ty: &Type,
        depth: u32,
        count: &mut u32,
    ) -> Outcome<Data> {
        *count += 1;
        // A type code can describe values that take no bytes at all.
        if depth > MAX_DEPTH
            || *count > MAX_VALUES.min(1000 + 16 * (self.at + self.left()).min(1 << 24) as u32)
        {
            return Err(format!(
                "a value is nested more than {MAX_DEPTH} deep, or has too many parts"
            ));
        }
        let (ty, definition) = resolve(all, ty)?;
        Ok(match (ty, definition.map(|own| &own.body)) {
            (Type::Unsupported(what), _) if matches!(what.as_str(), "null" | "void") => {
                Data::Nothing
            }
            (Type::Unsupported(what), _) => return Err(format!("a {what} cannot be read")),
            (Type::Float, _) => Data::Float(f32::from_bits(self.ulong()?).into()),
            (Type::Double, _) => Data::Float(f64::from_bits(self.number(8)? as u64)),
            (Type::LongDouble, _) => Data::Float(numbers::shorten(numbers::from_layout(
                self.number(16)?,
                self.dialect.long_double,
            ))),
            (Type::Char, _) => {
                Data::Text(self.take(1).and_then(|byte| self.narrow(byte))?.replace('\0', ""))
            }
            (Type::WideChar | Type::String { wide: true, .. }, _) => {
                Data::Text(self.wide(*ty == Type::WideChar)?)
            }
            (Type::String { .. }, _) => Data::Text(self.string()?),
            (Type::Fixed { digits, scale }, _) => {
                Data::Text(numbers::unpack(self.take(usize::from(digits / 2 + 1))?, *scale)?)
            }
            (Type::Sequence(element, _) | Type::Array(element, _), _) => {
                let length = if let Type::Array(_, length) = ty { *length } else { self.ulong()? };
                match is_octet(all, element) {
                    true => Data::Bytes(self.take(length as usize)?.to_vec()),
                    false => Data::List(
                        (0..length)
                            .map(|_| self.value(all, element, depth + 1, count))
                            .collect::<Outcome<_>>()?,
                    ),
                }
            }
            (_, Some(body @ (Body::Struct(members) | Body::Exception(members)))) => {
                matches!(body, Body::Exception(_)).then(|| self.string()).transpose()?;
                Data::List(
                    members
                        .iter()
                        .map(|member| self.value(all, &member.ty, depth + 1, count))
                        .collect::<Outcome<_>>()?,
                )
            }
            (_, Some(Body::Union(switch, members))) => {
                let discriminator = self.whole(all, switch)?;
                let content = selected(members, discriminator)
                    .map(|at| self.value(all, &members[at].ty, depth + 1, count));
                Data::Union(discriminator, content.transpose()?.map(Box::new))
            }
            (Type::Any, _) => {
                let code = self.typecode()?;
                let content = self.value(
                    code.definitions.as_ref().unwrap_or(all),
                    &code.ty,
                    depth + 1,
                    count,
                )?;
                Data::Any(Box::new((code, content)))
            }
            (Type::TypeCode, _) => Data::TypeCode(Box::new(self.typecode()?)),
            (Type::Object, _) | (_, Some(Body::Interface(_))) => Data::Object(Ior::read(self)?),
            _ => Data::Int(self.whole(all, ty)?),
        })
    }
}
