//! Converts between the well-known messages and the plain values that tests see.

use crate::Value;
use crate::interface::{Interface, MessageId, WellKnown};
use crate::time::SECOND;
use crate::value::MessageValue;

/// The indices of the members of `google.protobuf.Value`.
const NULL: u32 = 0;
const NUMBER: u32 = 1;
const STRING: u32 = 2;
const BOOL: u32 = 3;
const STRUCT: u32 = 4;
const LIST: u32 = 5;

pub fn to_plain(interface: &Interface, message: MessageValue) -> Value {
    let number = |index| message.read(interface, index).as_int().unwrap_or(0);
    match interface[message.id].well_known {
        Some(
            WellKnown::Wrapper(_) | WellKnown::Struct | WellKnown::ListValue | WellKnown::Boxed,
        ) => message.read(interface, 0),
        Some(WellKnown::Duration) => Value::Duration(number(0) * SECOND + number(1)),
        Some(WellKnown::Timestamp) => Value::Timestamp(number(0) * SECOND + number(1)),
        Some(WellKnown::Value) => match message.fields.into_iter().next() {
            None | Some((NULL, _)) => Value::Null,
            Some((_, value)) => value,
        },
        Some(WellKnown::Empty | WellKnown::Any) | None => message.into(),
    }
}

pub fn from_plain(interface: &Interface, id: MessageId, value: &Value) -> Option<MessageValue> {
    let time = |seconds, nanos| vec![(0, Value::Int(seconds)), (1, Value::Int(nanos))];
    let fields = match (interface[id].well_known?, value) {
        (WellKnown::Wrapper(_) | WellKnown::Boxed, _)
        | (WellKnown::Struct, Value::Map(_))
        | (WellKnown::ListValue, Value::List(_)) => vec![(0, value.clone())],
        (WellKnown::Duration, Value::Duration(n)) => time(n / SECOND, n % SECOND),
        (WellKnown::Timestamp, Value::Timestamp(n)) => {
            time(n.div_euclid(SECOND), n.rem_euclid(SECOND))
        }
        (WellKnown::Empty, Value::Null) => Vec::new(),
        (WellKnown::Value, Value::Null) => vec![(NULL, Value::Int(0))],
        (WellKnown::Value, Value::Str(_)) => vec![(STRING, value.clone())],
        (WellKnown::Value, Value::Bool(_)) => vec![(BOOL, value.clone())],
        (WellKnown::Value, Value::Map(_)) => vec![(STRUCT, value.clone())],
        (WellKnown::Value, Value::List(_)) => vec![(LIST, value.clone())],
        (WellKnown::Value, _) => vec![(NUMBER, Value::Float(value.as_float()?))],
        _ => return None,
    };
    Some(MessageValue::new(interface, id, fields))
}
