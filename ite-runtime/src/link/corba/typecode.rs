//! Type codes, by which an `any` describes its content.

use std::collections::HashMap;

use ite_core::interface::omg::{Body, Definition, Member, Type, short_name};

use super::cdr::{Outcome, Reader, Writer};
use super::data::{Definitions, MAX_DEPTH};

#[derive(Clone, Debug, PartialEq)]
pub struct TypeCode {
    pub ty: Type,
    /// What its names mean, unless they are the IDL's.
    pub definitions: Option<Definitions>,
}

const OBJECT: u32 = 14;
const STRUCT: u32 = 15;
const UNION: u32 = 16;
const ENUM: u32 = 17;
const STRING: u32 = 18;
const SEQUENCE: u32 = 19;
const ARRAY: u32 = 20;
const ALIAS: u32 = 21;
const EXCEPTION: u32 = 22;
const WIDE_STRING: u32 = 27;
const FIXED: u32 = 28;
/// In place of a kind: an offset to an earlier part of the same type code follows.
const INDIRECTION: u32 = u32::MAX;
const ANY_OBJECT: &str = "IDL:omg.org/CORBA/Object:1.0";
/// The most parts of one type code.
const MAX_PARTS: usize = 10_000;

/// The type of a kind that has no parameters.
pub fn simple(kind: u32) -> Option<Type> {
    let integer = |bits, signed| Type::Integer { bits, signed };
    Some(match kind {
        0 => Type::Unsupported("null".to_owned()),
        1 => Type::Unsupported("void".to_owned()),
        2..=5 => integer(if kind.is_multiple_of(2) { 16 } else { 32 }, kind < 4),
        6 => Type::Float,
        7 => Type::Double,
        8 => Type::Boolean,
        9 => Type::Char,
        10 => Type::Octet,
        11 => Type::Any,
        12 => Type::TypeCode,
        23 | 24 => integer(64, kind == 23),
        25 => Type::LongDouble,
        26 => Type::WideChar,
        _ => return None,
    })
}

impl Writer {
    pub fn typecode(&mut self, all: &Definitions, ty: &Type) -> Outcome {
        self.part(all, ty, &mut HashMap::new(), 0)
    }

    /// `written` has the place of each named type.
    fn part<'a>(
        &mut self,
        all: &'a Definitions,
        ty: &'a Type,
        written: &mut HashMap<&'a str, usize>,
        depth: u32,
    ) -> Outcome {
        if depth > 2 * MAX_DEPTH {
            return Err("a type code is nested too deep".to_owned());
        }
        match ty {
            Type::String { wide, bound } => {
                [if *wide { WIDE_STRING } else { STRING }, bound.unwrap_or(0)]
                    .into_iter()
                    .for_each(|n| self.ulong(n))
            }
            Type::Fixed { digits, scale } => {
                self.ulong(FIXED);
                [digits, scale].into_iter().for_each(|n| self.number(2, (*n).into()));
            }
            Type::Sequence(element, _) | Type::Array(element, _) => {
                let (kind, length) = match ty {
                    Type::Array(_, length) => (ARRAY, *length),
                    Type::Sequence(_, Some(bound)) => (SEQUENCE, *bound),
                    _ => (SEQUENCE, 0),
                };
                self.ulong(kind);
                self.nested(|this| {
                    this.part(all, element, written, depth + 1).map(|()| this.ulong(length))
                })?;
            }
            Type::Object => {
                self.ulong(OBJECT);
                self.nested(|this| this.string(ANY_OBJECT).and_then(|()| this.string("Object")))?;
            }
            Type::Named(name) if let Some(&place) = written.get(name.as_str()) => {
                self.ulong(INDIRECTION);
                self.ulong(place.wrapping_sub(self.out.len()) as u32);
            }
            Type::Named(name) => self.named(all, name, written, depth)?,
            _ => self.ulong(
                (0..FIXED)
                    .find(|kind| simple(*kind).as_ref() == Some(ty))
                    .ok_or("this type has no type code")?,
            ),
        }
        Ok(())
    }

    fn named<'a>(
        &mut self,
        all: &'a Definitions,
        name: &'a str,
        written: &mut HashMap<&'a str, usize>,
        depth: u32,
    ) -> Outcome {
        let Definition { repository_id, body, .. } =
            all.get(name).ok_or_else(|| format!("the type `{name}` is not defined"))?;
        self.ulong(match body {
            Body::Interface(_) => OBJECT,
            Body::Struct(_) => STRUCT,
            Body::Exception(_) => EXCEPTION,
            Body::Union(..) => UNION,
            Body::Enum(_) => ENUM,
            Body::Alias(_) => ALIAS,
        });
        written.insert(name, self.out.len() - 4);
        self.nested(|this| {
            this.string(repository_id).and_then(|()| this.string(short_name(name)))?;
            match body {
                Body::Interface(_) => Ok(()),
                Body::Alias(inner) => this.part(all, inner, written, depth + 1),
                Body::Enum(names) => {
                    (
                        this.ulong(names.len() as u32),
                        names.iter().try_for_each(|name| this.string(name)),
                    )
                        .1
                }
                Body::Struct(members) | Body::Exception(members) => {
                    this.ulong(members.len() as u32);
                    members.iter().try_for_each(|member| {
                        this.string(&member.name)
                            .and_then(|()| this.part(all, &member.ty, written, depth + 1))
                    })
                }
                Body::Union(switch, members) => {
                    let cases: Vec<_> = members
                        .iter()
                        .flat_map(|member| member.labels.iter().map(move |label| (*label, member)))
                        .collect();
                    this.part(all, switch, written, depth + 1)?;
                    this.ulong(
                        cases
                            .iter()
                            .position(|(label, _)| label.is_none())
                            .map_or(u32::MAX, |at| at as u32),
                    );
                    this.ulong(cases.len() as u32);
                    cases.into_iter().try_for_each(|(label, member)| {
                        this.whole(all, switch, label.unwrap_or(0))?;
                        this.string(&member.name)
                            .and_then(|()| this.part(all, &member.ty, written, depth + 1))
                    })
                }
            }
        })
    }
}

/// What has been read of one type code.
#[derive(Default)]
struct Parts {
    definitions: Definitions,
    by_place: HashMap<usize, Type>,
}

impl Reader<'_> {
    pub fn typecode(&mut self) -> Outcome<TypeCode> {
        let mut parts = Parts::default();
        Ok(TypeCode { ty: self.part(&mut parts, 0)?, definitions: Some(parts.definitions) })
    }

    fn part(&mut self, parts: &mut Parts, depth: u32) -> Outcome<Type> {
        let (kind, place) = (self.ulong()?, self.at - 4);
        let bound = |length: u32| Some(length).filter(|length| *length > 0);
        let ty = match kind {
            _ if depth > MAX_DEPTH || parts.by_place.len() > MAX_PARTS => {
                return Err("a type code is too large".to_owned());
            }
            INDIRECTION => {
                let target = (self.ulong()? as i32 as isize, self.at - 4);
                target
                    .1
                    .checked_add_signed(target.0)
                    .and_then(|place| parts.by_place.get(&place))
                    .cloned()
                    .ok_or("a type code points at nothing")?
            }
            STRING | WIDE_STRING => {
                Type::String { wide: kind == WIDE_STRING, bound: bound(self.ulong()?) }
            }
            FIXED => match (self.number(2)? as u16, self.number(2)? as u16) {
                (digits @ 1..=31, scale) if scale <= digits => Type::Fixed { digits, scale },
                _ => return Err("a type code has an impossible fixed".to_owned()),
            },
            SEQUENCE | ARRAY => {
                let mut inner = self.nested()?;
                let (element, length) = (Box::new(inner.part(parts, depth + 1)?), inner.ulong()?);
                if kind == ARRAY {
                    Type::Array(element, length)
                } else {
                    Type::Sequence(element, bound(length))
                }
            }
            OBJECT | STRUCT | UNION | ENUM | ALIAS | EXCEPTION => {
                self.nested()?.named(kind, place, parts, depth)?
            }
            _ => simple(kind).ok_or_else(|| {
                format!("a value of the type kind {kind}, such as a valuetype, cannot be read")
            })?,
        };
        let nesting = std::iter::successors(Some(&ty), |ty| {
            if let Type::Sequence(inner, _) | Type::Array(inner, _) = ty {
                Some(inner)
            } else {
                None
            }
        });
        if nesting.count() > MAX_DEPTH as usize {
            return Err("a type code is too large".to_owned());
        }
        parts.by_place.insert(place, ty.clone());
        Ok(ty)
    }

    fn named(&mut self, kind: u32, place: usize, parts: &mut Parts, depth: u32) -> Outcome<Type> {
        let (repository_id, short) = (self.string()?, self.string()?);
        if kind == OBJECT && repository_id == ANY_OBJECT {
            return Ok(Type::Object);
        }
        // Two types may have one short name.
        let name = format!("{place}::{}", short.chars().take(200).collect::<String>());
        parts.by_place.insert(place, Type::Named(name.clone()));
        let member = |this: &mut Self, parts: &mut Parts, labels| {
            Ok(Member { name: this.string()?, ty: this.part(parts, depth + 1)?, labels })
        };
        let body = match kind {
            OBJECT => Body::Interface(Vec::new()),
            ALIAS => Body::Alias(self.part(parts, depth + 1)?),
            ENUM => Body::Enum((0..self.ulong()?).map(|_| self.string()).collect::<Outcome<_>>()?),
            UNION => {
                let (switch, default) = (self.part(parts, depth + 1)?, self.ulong()?);
                let cases = (0..self.ulong()?).map(|at| {
                    let label = self.whole(&parts.definitions, &switch);
                    member(self, parts, vec![if at == default { None } else { Some(label?) }])
                });
                let cases = cases.collect::<Outcome<_>>()?;
                Body::Union(switch, cases)
            }
            _ => {
                let members = (0..self.ulong()?)
                    .map(|_| member(self, parts, Vec::new()))
                    .collect::<Outcome<_>>()?;
                if kind == STRUCT { Body::Struct(members) } else { Body::Exception(members) }
            }
        };
        parts
            .definitions
            .insert(name.clone(), Definition { repository_id, body, mapped: String::new() });
        Ok(Type::Named(name))
    }
}
