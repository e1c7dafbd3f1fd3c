use bytes::{BufMut, Bytes};
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint};

use super::{MAX_DEPTH, well_known};
use crate::Value;
use crate::eval::MAX_LENGTH;
use crate::interface::{Field, Interface, Kind, MessageId, Scalar, Shape};

/// Encodes a value as the message `id`.
pub fn encode(interface: &Interface, id: MessageId, value: &Value) -> Result<Bytes, String> {
    let mut encoder = Encoder { interface, out: Vec::new(), depth: 0 };
    encoder.message(id, value)?;
    Ok(encoder.out.into())
}

pub(super) fn wire_type(kind: Kind) -> WireType {
    match kind {
        Kind::Scalar(Scalar::Double | Scalar::Fixed64 | Scalar::Sfixed64) => WireType::SixtyFourBit,
        Kind::Scalar(Scalar::Float | Scalar::Fixed32 | Scalar::Sfixed32) => WireType::ThirtyTwoBit,
        Kind::Scalar(Scalar::String | Scalar::Bytes) | Kind::Message(_) => {
            WireType::LengthDelimited
        }
        _ => WireType::Varint,
    }
}

struct Encoder<'a> {
    interface: &'a Interface,
    out: Vec<u8>,
    depth: u32,
}

type Outcome = Result<(), String>;

impl Encoder<'_> {
    fn message(&mut self, id: MessageId, value: &Value) -> Outcome {
        let converted;
        let message = match value {
            Value::Message(message) if message.id == id => message,
            _ => {
                converted = well_known::from_plain(self.interface, id, value)
                    .ok_or_else(|| self.misfit(Kind::Message(id), value))?;
                &converted
            }
        };
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("messages are nested more than {MAX_DEPTH} deep"));
        }
        if self.out.len() > MAX_LENGTH {
            return Err(format!("the message is larger than {} MiB", MAX_LENGTH >> 20));
        }
        let declared = &self.interface[id].fields;
        for (index, value) in &message.fields {
            self.field(&declared[*index as usize], value)?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn field(&mut self, field: &Field, value: &Value) -> Outcome {
        match (field.shape, value) {
            (Shape::List { packed: true }, Value::List(items)) => {
                encode_key(field.number, WireType::LengthDelimited, &mut self.out);
                self.sized(|this| items.iter().try_for_each(|item| this.element(field.kind, item)))
            }
            (Shape::List { .. }, Value::List(items)) => items
                .iter()
                .try_for_each(|item| self.tagged(field.number, field.kind, field.delimited, item)),
            (Shape::Map(keys), Value::Map(entries)) => {
                entries.iter().try_for_each(|(key, item)| {
                    encode_key(field.number, WireType::LengthDelimited, &mut self.out);
                    self.sized(|this| {
                        this.tagged(1, Kind::Scalar(keys), false, key)?;
                        this.tagged(2, field.kind, false, item)
                    })
                })
            }
            _ => self.tagged(field.number, field.kind, field.delimited, value),
        }
    }

    fn tagged(&mut self, number: u32, kind: Kind, delimited: bool, value: &Value) -> Outcome {
        if let (Kind::Message(id), true) = (kind, delimited) {
            encode_key(number, WireType::StartGroup, &mut self.out);
            self.message(id, value)?;
            encode_key(number, WireType::EndGroup, &mut self.out);
            return Ok(());
        }
        encode_key(number, wire_type(kind), &mut self.out);
        self.element(kind, value)
    }

    fn element(&mut self, kind: Kind, value: &Value) -> Outcome {
        let written = match kind {
            Kind::Message(id) => return self.sized(|this| this.message(id, value)),
            Kind::Enum(_) => scalar(Scalar::Int32, value, &mut self.out),
            Kind::Scalar(kind) => scalar(kind, value, &mut self.out),
        };
        written.ok_or_else(|| self.misfit(kind, value))
    }

    /// Writes a body behind its length, which mostly takes the one byte that is set aside.
    fn sized(&mut self, body: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let at = self.out.len();
        self.out.push(0);
        body(self)?;
        let length = (self.out.len() - at - 1) as u64;
        let mut prefix = [0; 10];
        encode_varint(length, &mut &mut prefix[..]);
        self.out.splice(at..=at, prefix[..encoded_len_varint(length)].iter().copied());
        Ok(())
    }

    fn misfit(&self, kind: Kind, value: &Value) -> String {
        format!("{} is no {}", value.display(self.interface), self.interface.kind_name(kind))
    }
}

fn scalar(kind: Scalar, value: &Value, out: &mut Vec<u8>) -> Option<()> {
    let integer = || value.as_int().filter(|n| kind.integers().is_some_and(|all| all.contains(n)));
    match kind {
        Scalar::Double => out.put_f64_le(value.as_float()?),
        Scalar::Float => out.put_f32_le(value.as_float()? as f32),
        Scalar::Bool => out.push(value.is_true().into()),
        Scalar::String | Scalar::Bytes => {
            let bytes = value.as_bytes()?;
            encode_varint(bytes.len() as u64, out);
            out.extend_from_slice(bytes);
        }
        Scalar::Fixed32 | Scalar::Sfixed32 => out.put_u32_le(integer()? as u32),
        Scalar::Fixed64 | Scalar::Sfixed64 => out.put_u64_le(integer()? as u64),
        Scalar::Sint32 | Scalar::Sint64 => {
            let n = integer()? as i64;
            encode_varint(((n << 1) ^ (n >> 63)) as u64, out);
        }
        _ => encode_varint(integer()? as u64, out),
    }
    Some(())
}
