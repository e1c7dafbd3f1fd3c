use bytes::{Buf, Bytes};
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use super::encode::wire_type;
use super::{MAX_DEPTH, well_known};
use crate::Value;
use crate::interface::{Field, Interface, Kind, MessageId, Scalar, Shape};
use crate::value::MessageValue;

/// Decodes the message `id`. A well-known type gives its plain value.
pub fn decode(interface: &Interface, id: MessageId, bytes: &Bytes) -> Result<Value, String> {
    Ok(well_known::to_plain(interface, decode_fields(interface, id, bytes)?))
}

/// Decodes the message `id` field by field, even if it is a well-known type.
pub fn decode_fields(
    interface: &Interface,
    id: MessageId,
    bytes: &Bytes,
) -> Result<MessageValue, String> {
    Decoder { interface, whole: bytes, depth: 0 }.message(id, &[bytes])
}

#[derive(Clone, Copy)]
struct Decoder<'a> {
    interface: &'a Interface,
    /// The buffer that every slice points into, which lets `bytes` fields share it.
    whole: &'a Bytes,
    depth: u32,
}

/// What has been read of one field so far.
enum Partial<'a> {
    One(Value),
    List(Vec<Value>),
    Map(Vec<(Value, Value)>),
    /// A message may come in several parts, which are merged.
    Parts(MessageId, Vec<&'a [u8]>),
}

type Outcome<T> = Result<T, String>;

fn cause(error: prost::DecodeError) -> String {
    error.to_string().replace("failed to decode Protobuf message: ", "")
}

fn take<'a>(input: &mut &'a [u8], length: u64) -> Outcome<&'a [u8]> {
    let length = usize::try_from(length).unwrap_or(usize::MAX);
    input.split_off(..length).ok_or_else(|| "the message is cut short".to_owned())
}

fn sized<'a>(input: &mut &'a [u8]) -> Outcome<&'a [u8]> {
    let length = decode_varint(input).map_err(cause)?;
    take(input, length)
}

/// Calls `each` with the number, the wire type and the body of every field.
fn fields<'a>(
    mut input: &'a [u8],
    mut each: impl FnMut(u32, WireType, &'a [u8]) -> Outcome<()>,
) -> Outcome<()> {
    while !input.is_empty() {
        let (number, wire) = decode_key(&mut input).map_err(cause)?;
        let start = input;
        let body = if wire == WireType::LengthDelimited {
            sized(&mut input)?
        } else {
            skip_field(wire, number, &mut input, DecodeContext::default()).map_err(cause)?;
            let end_tag =
                if wire == WireType::StartGroup { prost::encoding::key_len(number) } else { 0 };
            &start[..start.len() - input.len() - end_tag]
        };
        each(number, wire, body)?;
    }
    Ok(())
}

fn expect(actual: WireType, expected: WireType) -> Outcome<()> {
    match actual == expected {
        true => Ok(()),
        false => Err(format!("the wire type is {actual:?}, not {expected:?}")),
    }
}

impl<'a> Decoder<'a> {
    fn message(mut self, id: MessageId, parts: &[&'a [u8]]) -> Outcome<MessageValue> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("messages are nested more than {MAX_DEPTH} deep"));
        }
        let declared = &self.interface[id];
        let mut seen: Vec<(u32, Partial)> = Vec::new();
        for part in parts {
            fields(part, |number, wire, body| {
                let Some(index) = declared.field_numbered(number) else { return Ok(()) };
                let field = &declared.fields[index];
                if field.oneof.is_some() {
                    seen.retain(|(other, _)| {
                        *other as usize == index
                            || declared.fields[*other as usize].oneof != field.oneof
                    });
                }
                let at = seen.binary_search_by_key(&(index as u32), |(index, _)| *index);
                let at = at.unwrap_or_else(|at| {
                    seen.insert(at, (index as u32, Partial::empty(field)));
                    at
                });
                self.add(&mut seen[at].1, field, wire, body)
                    .map_err(|cause| format!("`{}`: {cause}", field.name))
            })?;
        }
        let mut required = (0..).zip(&declared.fields).filter(|(_, f)| f.shape == Shape::Required);
        if let Some((_, field)) = required.find(|(i, _)| seen.iter().all(|(other, _)| other != i)) {
            return Err(format!("the required field `{}` is missing", field.name));
        }
        let values = seen.into_iter().map(|(index, partial)| Ok((index, self.finish(partial)?)));
        Ok(MessageValue::new(self.interface, id, values.collect::<Outcome<_>>()?))
    }

    fn add(
        self,
        partial: &mut Partial<'a>,
        field: &Field,
        wire: WireType,
        mut body: &'a [u8],
    ) -> Outcome<()> {
        let usual = if field.delimited { WireType::StartGroup } else { wire_type(field.kind) };
        match (partial, field.shape) {
            (Partial::List(items), _)
                if field.kind.is_packable() && wire == WireType::LengthDelimited =>
            {
                while !body.is_empty() {
                    items.push(self.element(field.kind, &mut body)?);
                }
            }
            (Partial::Map(entries), Shape::Map(keys)) => {
                expect(wire, WireType::LengthDelimited)?;
                entries.push(self.entry([Kind::Scalar(keys), field.kind], body)?);
            }
            (partial, _) => {
                expect(wire, usual)?;
                match partial {
                    Partial::List(items) => items.push(self.element(field.kind, &mut body)?),
                    Partial::Parts(_, parts) => parts.push(body),
                    _ => *partial = Partial::One(self.element(field.kind, &mut body)?),
                }
            }
        }
        Ok(())
    }

    fn entry(self, kinds: [Kind; 2], body: &'a [u8]) -> Outcome<(Value, Value)> {
        let mut pair = [None, None];
        fields(body, |number, wire, mut body| {
            if let 1 | 2 = number {
                let at = number as usize - 1;
                expect(wire, wire_type(kinds[at]))?;
                pair[at] = Some(self.element(kinds[at], &mut body)?);
            }
            Ok(())
        })?;
        let mut part = |at: usize| {
            pair[at].take().unwrap_or_else(|| Value::zero_of(self.interface, kinds[at]))
        };
        Ok((part(0), part(1)))
    }

    fn finish(self, partial: Partial<'a>) -> Outcome<Value> {
        Ok(match partial {
            Partial::One(value) => value,
            Partial::List(items) => Value::list(items),
            Partial::Map(entries) => Value::map(entries),
            Partial::Parts(id, parts) => {
                well_known::to_plain(self.interface, self.message(id, &parts)?)
            }
        })
    }

    /// Reads one number from the front of `input`. Any other type takes all of it.
    fn element(self, kind: Kind, input: &mut &'a [u8]) -> Outcome<Value> {
        let varint = |input: &mut &[u8]| decode_varint(input).map_err(cause);
        let zigzag = |n: u64| i128::from((n >> 1) as i64 ^ -((n & 1) as i64));
        let scalar = match kind {
            Kind::Message(id) => {
                return Ok(well_known::to_plain(self.interface, self.message(id, &[input])?));
            }
            Kind::Enum(id) => return Ok(Value::Enum(id, varint(input)? as i32)),
            Kind::Scalar(scalar) => scalar,
        };
        Ok(match scalar {
            Scalar::Double => Value::Float(take(input, 8)?.get_f64_le()),
            Scalar::Float => Value::Single(take(input, 4)?.get_f32_le()),
            Scalar::Fixed32 => Value::Int(take(input, 4)?.get_u32_le().into()),
            Scalar::Sfixed32 => Value::Int(take(input, 4)?.get_i32_le().into()),
            Scalar::Fixed64 => Value::Int(take(input, 8)?.get_u64_le().into()),
            Scalar::Sfixed64 => Value::Int(take(input, 8)?.get_i64_le().into()),
            Scalar::Int32 => Value::Int((varint(input)? as i32).into()),
            Scalar::Int64 => Value::Int((varint(input)? as i64).into()),
            Scalar::Uint32 => Value::Int((varint(input)? as u32).into()),
            Scalar::Uint64 => Value::Int(varint(input)?.into()),
            Scalar::Sint32 => Value::Int(zigzag((varint(input)? as u32).into())),
            Scalar::Sint64 => Value::Int(zigzag(varint(input)?)),
            Scalar::Bool => Value::Bool(varint(input)? != 0),
            Scalar::String => {
                std::str::from_utf8(input).map_err(|_| "the string is not UTF-8")?.into()
            }
            Scalar::Bytes => Value::Bytes(self.whole.slice_ref(input)),
        })
    }
}

impl Partial<'_> {
    fn empty(field: &Field) -> Self {
        match (field.shape, field.kind) {
            (Shape::List { .. }, _) => Partial::List(Vec::new()),
            (Shape::Map(_), _) => Partial::Map(Vec::new()),
            (_, Kind::Message(id)) => Partial::Parts(id, Vec::new()),
            _ => Partial::One(Value::Absent),
        }
    }
}
