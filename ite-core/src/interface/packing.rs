//! How a value of OMG IDL's `any` lies in a `google.protobuf.Any`.
//!
//! A struct, a union or an exception is packed as any message is. Every other type is named in the
//! URL before its message, as in `omg.ite/short/google.protobuf.Int32Value`.

use super::omg::{Body, Type};
use super::{Interface, Kind, MessageId, Scalar, WellKnown};

pub const REFERENCE: &str = "ite.omg.Reference";
const PREFIX: &str = "omg.ite/";

/// The URL of a value whose type the IDL does not name. Its bytes are a CDR encapsulation of the `any`.
pub const OPAQUE: &str = "omg.ite/any/cdr";

/// By the names that tests write.
fn basic_types() -> [(&'static str, Type, Scalar); 15] {
    let integer = |bits, signed| Type::Integer { bits, signed };
    [
        ("boolean", Type::Boolean, Scalar::Bool),
        ("char", Type::Char, Scalar::String),
        ("wchar", Type::WideChar, Scalar::String),
        ("octet", Type::Octet, Scalar::Uint32),
        ("short", integer(16, true), Scalar::Int32),
        ("long", integer(32, true), Scalar::Int32),
        ("long_long", integer(64, true), Scalar::Int64),
        ("unsigned_short", integer(16, false), Scalar::Uint32),
        ("unsigned_long", integer(32, false), Scalar::Uint32),
        ("unsigned_long_long", integer(64, false), Scalar::Uint64),
        ("float", Type::Float, Scalar::Float),
        ("double", Type::Double, Scalar::Double),
        ("long_double", Type::LongDouble, Scalar::Double),
        ("string", Type::String { wide: false, bound: None }, Scalar::String),
        ("wstring", Type::String { wide: true, bound: None }, Scalar::String),
    ]
}

/// A type that an `any` can hold.
pub struct Packing {
    pub ty: Type,
    pub url: String,
    /// What the `Any`'s bytes are.
    pub message: MessageId,
    /// What a test writes, which differs from that for an enumeration.
    pub kind: Kind,
}

impl Interface {
    /// A type without its typedefs.
    pub fn actual<'a>(&'a self, mut ty: &'a Type) -> &'a Type {
        while let Type::Named(name) = ty
            && let Some(Body::Alias(inner)) = self.omg.get(name).map(|own| &own.body)
        {
            ty = inner;
        }
        ty
    }

    pub fn message_named(&self, name: &str) -> Option<MessageId> {
        self.messages.iter().position(|message| message.name == name).map(MessageId::new)
    }

    /// The packing of a basic type, or of the type with this scoped name.
    pub fn packing_named(&self, name: &str) -> Option<Packing> {
        let basic = basic_types().into_iter().find(|(own, ..)| *own == name).map(|(_, ty, _)| ty);
        let others = [("Object", Type::Object), ("TypeCode", Type::TypeCode), ("any", Type::Any)]
            .into_iter()
            .find(|(own, _)| *own == name)
            .map(|(_, ty)| ty);
        self.packing(&basic.or(others).unwrap_or(Type::Named(name.to_owned())))
    }

    /// A typedef is passed over, unless it is all that names a sequence or an array.
    pub fn packing(&self, ty: &Type) -> Option<Packing> {
        let packing = |name: &str, message: &str| {
            let id = self.message_named(message)?;
            Some(Packing {
                ty: ty.clone(),
                url: format!("{PREFIX}{name}/{message}"),
                message: id,
                kind: Kind::Message(id),
            })
        };
        let name = match ty {
            Type::Named(name) => name,
            Type::Object => return packing("Object", REFERENCE),
            Type::TypeCode => return packing("TypeCode", "ite.omg.TypeCode"),
            Type::Any => {
                return packing(
                    "any",
                    &self.messages.iter().find(|own| own.well_known == Some(WellKnown::Any))?.name,
                );
            }
            Type::String { wide, bound: Some(_) } => {
                return self.packing(&Type::String { wide: *wide, bound: None });
            }
            _ => {
                return basic_types()
                    .into_iter()
                    .find(|(_, own, _)| own == ty)
                    .and_then(|(name, _, scalar)| packing(name, &scalar.wrapper()));
            }
        };
        let definition = self.omg.get(name)?;
        match &definition.body {
            Body::Alias(Type::Sequence(element, _) | Type::Array(element, _))
                if *self.actual(element) == Type::Octet =>
            {
                packing(name, &Scalar::Bytes.wrapper())
            }
            Body::Alias(Type::Sequence(..) | Type::Array(..)) => packing(name, &definition.mapped),
            Body::Alias(Type::Fixed { .. }) => packing(name, &Scalar::String.wrapper()),
            Body::Alias(inner) => self.packing(inner),
            Body::Interface(_) => packing(name, REFERENCE),
            Body::Enum(_) => {
                let id = self.enums.iter().position(|own| own.name == definition.mapped)?;
                Some(Packing {
                    kind: Kind::Enum(super::EnumId::new(id)),
                    ..packing(name, &Scalar::Int32.wrapper())?
                })
            }
            _ => Some(Packing {
                url: format!("type.googleapis.com/{}", definition.mapped),
                ..packing(name, &definition.mapped)?
            }),
        }
    }

    pub fn packing_of_url(&self, url: &str) -> Option<Packing> {
        let (front, message) = url.rsplit_once('/')?;
        match front.strip_prefix(PREFIX) {
            Some(name) => self.packing_named(name),
            None => self.packing_named(self.omg.iter().find(|(_, own)| own.mapped == message)?.0),
        }
    }
}

/// Whether an `Any` with the URL `actual` holds what one with `wanted` would.
pub fn same_content(wanted: &str, actual: &str) -> bool {
    let message = |url: &'_ str| url.rsplit('/').next().map(str::to_owned);
    // A tool that speaks gRPC does not tell a `short` from a `long`, and any reference is an `Object`.
    let is_exact = wanted.starts_with(PREFIX)
        && actual.starts_with(PREFIX)
        && !wanted.starts_with("omg.ite/Object/");
    if is_exact { wanted == actual } else { message(wanted) == message(actual) }
}
