//! Looks inside JSON text, and inside the details of an error.

use bytes::Bytes;
use prost::Message;
use serde_json::Value as Json;

use crate::{ToolError, Value};

/// A whole number stays exact.
pub fn from_json(json: Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(b) => Value::Bool(b),
        Json::Number(n) => {
            n.as_i128().map_or_else(|| Value::Float(n.as_f64().unwrap_or(f64::NAN)), Value::Int)
        }
        Json::String(text) => text.into(),
        Json::Array(items) => Value::list(items.into_iter().map(from_json).collect()),
        Json::Object(entries) => Value::map(
            entries.into_iter().map(|(key, item)| (key.into(), from_json(item))).collect(),
        ),
    }
}

/// What is read of a `google.rpc.Status`.
#[derive(Message)]
struct Status {
    #[prost(message, repeated, tag = "3")]
    details: Vec<prost_types::Any>,
}

impl ToolError {
    /// An exception of OMG IDL, whose members are the message `members`.
    pub fn exception(name: String, message: String, members: prost_types::Any) -> ToolError {
        ToolError {
            name,
            message,
            details: Status { details: vec![members] }.encode_to_vec().into(),
        }
    }

    /// The details as records with a `type_url` and a `value`, unless they are no `google.rpc.Status`.
    pub fn detail_list(&self) -> Option<Value> {
        let record = |any: prost_types::Any| {
            Value::map(vec![
                ("type_url".into(), any.type_url.into()),
                ("value".into(), Value::Bytes(Bytes::from(any.value))),
            ])
        };
        Some(Value::list(
            Status::decode(&*self.details).ok()?.details.into_iter().map(record).collect(),
        ))
    }
}
