//! The metadata around a reply.

use std::sync::{Arc, Mutex};

use base64::Engine;
use bytes::Bytes;
use http::HeaderMap;
use ite_core::Value;

use crate::lock;

/// A link fills in the headers and the trailers as they arrive.
#[derive(Clone, Default)]
pub struct Envelope(Arc<Mutex<[Option<HeaderMap>; 2]>>);

/// A sender may or may not pad the value of a `-bin` key.
pub(crate) fn binary(value: &[u8]) -> Option<Bytes> {
    let bare = value.strip_suffix(b"==").or(value.strip_suffix(b"=")).unwrap_or(value);
    base64::engine::general_purpose::STANDARD_NO_PAD.decode(bare).ok().map(Bytes::from)
}

impl Envelope {
    /// Notes the metadata that came before the reply.
    pub fn set_headers(&self, headers: HeaderMap) {
        *lock(&self.0) = [Some(headers), None];
    }

    /// Notes the metadata that came with the status.
    pub fn set_trailers(&self, trailers: HeaderMap) {
        lock(&self.0)[1] = Some(trailers);
    }

    pub(crate) fn has_headers(&self) -> bool {
        lock(&self.0)[0].is_some()
    }

    /// A map from keys to bytes. The values of a repeated key are joined by commas.
    pub(crate) fn part(&self, trailers: bool) -> Value {
        let parts = lock(&self.0);
        let entries = parts[usize::from(trailers)]
            .iter()
            .flat_map(|all| all.keys().map(move |key| (key.as_str(), all.get_all(key))));
        let entries = entries.map(|(key, values)| {
            let decoded = |value: &http::HeaderValue| {
                binary(value.as_bytes())
                    .filter(|_| key.ends_with("-bin"))
                    .map_or(value.as_bytes().to_vec(), Vec::from)
            };
            (
                key.into(),
                Value::Bytes(values.iter().map(decoded).collect::<Vec<_>>().join(&b',').into()),
            )
        });
        Value::map(entries.collect())
    }
}
