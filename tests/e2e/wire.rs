//! The codec against prost-reflect, on descriptors from another compiler.

use std::collections::HashMap;

use fastrand::Rng;
use ite_core::interface::MessageId;
use ite_core::wire;
use prost::Message;
use prost_reflect::{Cardinality, DynamicMessage, Kind, MessageDescriptor, Value};

use crate::support::repository;

fn random_value(kind: &Kind, depth: u32, random: &mut Rng) -> Value {
    let bits =
        [0, u64::MAX, 1 << 31, 1 << 63, random.u64(..), random.u64(..300)][random.usize(..6)];
    match kind {
        Kind::Double => Value::F64(bits as i64 as f64 / 3.0),
        Kind::Float => Value::F32(bits as i32 as f32 / 3.0),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Value::I32(bits as i32),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Value::I64(bits as i64),
        Kind::Uint32 | Kind::Fixed32 => Value::U32(bits as u32),
        Kind::Uint64 | Kind::Fixed64 => Value::U64(bits),
        Kind::Bool => Value::Bool(random.bool()),
        Kind::String => {
            Value::String((0..bits % 70).map(|_| random.char('\0'..'\u{2fff}')).collect())
        }
        Kind::Bytes => Value::Bytes((0..bits % 200).map(|_| random.u8(..)).collect()),
        Kind::Enum(_) => Value::EnumNumber(random.i32(-1..4)),
        Kind::Message(descriptor) => Value::Message(random_message(descriptor, depth + 1, random)),
    }
}

fn random_message(descriptor: &MessageDescriptor, depth: u32, random: &mut Rng) -> DynamicMessage {
    let mut message = DynamicMessage::new(descriptor.clone());
    for field in descriptor.fields() {
        // These types have several encodings of one value.
        let skipped = matches!(field.name(), "span" | "time" | "object");
        if skipped
            || (field.cardinality() != Cardinality::Required
                && random.u32(..2 + depth * depth * 4) > 0)
        {
            continue;
        }
        let (kind, count) = (field.kind(), random.usize(..4));
        let value = match kind.as_message().filter(|_| field.is_map()) {
            Some(entry) => Value::Map(HashMap::from_iter((0..count).map(|_| {
                let [key, value] = [entry.map_entry_key_field(), entry.map_entry_value_field()]
                    .map(|part| random_value(&part.kind(), depth, random));
                (key.into_map_key().unwrap(), value)
            }))),
            None if field.is_list() => {
                Value::List((0..count).map(|_| random_value(&kind, depth, random)).collect())
            }
            None => random_value(&kind, depth, random),
        };
        message.set_field(&field, value);
    }
    message
}

#[test]
fn what_is_decoded_and_encoded_again_is_the_same_message() {
    let (folder, names) = (repository().join("tests/probe"), ["probe.proto", "legacy.proto"]);
    let oracle =
        protox::Compiler::new([&folder]).unwrap().open_files(names).unwrap().descriptor_pool();
    let interface = ite_codegen::Idl::new(names.map(|name| folder.join(name)).to_vec(), Vec::new())
        .load()
        .unwrap()
        .interface;
    let mut random = Rng::with_seed(1);
    for name in ["probe.Values", "probe.Carton"].repeat(300) {
        let descriptor = oracle.get_message_by_name(name).unwrap();
        let id = MessageId::new(
            interface.messages.iter().position(|message| message.name == name).unwrap(),
        );
        // Two messages in a row are one, merged.
        let mut bytes: Vec<u8> = (0..random.u32(1..3))
            .flat_map(|_| random_message(&descriptor, 0, &mut random).encode_to_vec())
            .collect();
        let canonical = |bytes: &[u8]| {
            let once = DynamicMessage::decode(descriptor.clone(), bytes).unwrap().encode_to_vec();
            DynamicMessage::decode(descriptor.clone(), &once[..]).unwrap()
        };
        let value = wire::decode(&interface, id, &bytes.clone().into()).unwrap();
        assert_eq!(canonical(&wire::encode(&interface, id, &value).unwrap()), canonical(&bytes));

        // Damaged bytes may be refused, but never accepted where the oracle finds them broken.
        bytes.truncate(random.usize(..=bytes.len()));
        if wire::decode(&interface, id, &bytes.clone().into()).is_ok() {
            DynamicMessage::decode(descriptor.clone(), &bytes[..]).unwrap();
        }
    }
}
