//! Keeps secrets out of events.

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use bytes::Bytes;
use ite_core::interface::{Interface, MessageId};
use ite_core::{Failure, Value, wire};

#[derive(Default)]
pub struct Secrets {
    known: HashSet<Vec<u8>>,
    /// Searchers for ever smaller groups of the known forms, so that adding one rebuilds little.
    groups: Vec<(Vec<Vec<u8>>, AhoCorasick)>,
}

impl Secrets {
    pub fn add(&mut self, secret: &[u8]) {
        if secret.is_empty() || !self.known.insert(secret.to_vec()) {
            return;
        }
        let mut forms = vec![secret.to_vec()];
        if secret.len() >= 4 {
            let quoted = format!("{:?}", String::from_utf8_lossy(secret));
            let percent =
                percent_encoding::percent_encode(secret, percent_encoding::NON_ALPHANUMERIC)
                    .to_string();
            let texts = [
                STANDARD_NO_PAD.encode(secret),
                URL_SAFE_NO_PAD.encode(secret),
                hex::encode(secret),
                hex::encode_upper(secret),
                percent,
            ];
            forms.extend(
                texts
                    .into_iter()
                    .chain([quoted[1..quoted.len() - 1].to_owned()])
                    .map(String::into_bytes),
            );
        }
        while let Some((smaller, _)) = self.groups.pop_if(|(group, _)| group.len() <= forms.len()) {
            forms.extend(smaller);
        }
        self.groups.extend(AhoCorasick::new(&forms).ok().map(|searcher| (forms, searcher)));
    }

    fn finds(&self, bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
        self.groups.iter().flat_map(move |(_, searcher)| {
            searcher.find_overlapping_iter(bytes).map(|found| found.range())
        })
    }

    /// The bytes with stars over each secret, or nothing if there is none.
    fn starred(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut result = None;
        for range in self.finds(bytes) {
            result.get_or_insert_with(|| bytes.to_vec())[range].fill(b'*');
        }
        result
    }

    pub fn mask_text(&self, text: &mut String) {
        if let Some(starred) = self.starred(text.as_bytes()) {
            *text = String::from_utf8_lossy(&starred).into_owned();
        }
    }

    fn mask_bytes(&self, bytes: Bytes) -> Bytes {
        self.starred(&bytes).map_or(bytes, Bytes::from)
    }

    pub fn mask_failure(&self, mut failure: Failure) -> Failure {
        match &mut failure {
            Failure::Tool(error) => {
                self.mask_text(&mut error.message);
                error.details = self.mask_bytes(std::mem::take(&mut error.details));
            }
            Failure::NoAnswer(cause) => self.mask_text(cause),
            Failure::Timeout(_) => {}
        }
        failure
    }

    /// Learns the secrets that a message's secret fields hold, and gives the message without any.
    pub fn mask_message(&mut self, interface: &Interface, id: MessageId, bytes: Bytes) -> Bytes {
        if !interface[id].holds_secret && self.finds(&bytes).next().is_none() {
            return bytes;
        }
        let Ok(message) = wire::decode_fields(interface, id, &bytes).map(Value::from) else {
            return if interface[id].holds_secret { Bytes::new() } else { self.mask_bytes(bytes) };
        };
        self.learn(interface, &message, false);
        wire::encode(interface, id, &self.mask_value(interface, &message)).unwrap_or_default()
    }

    fn learn(&mut self, interface: &Interface, value: &Value, secret: bool) {
        match value {
            Value::List(items) => items.iter().for_each(|item| self.learn(interface, item, secret)),
            Value::Map(entries) => {
                entries.iter().for_each(|(_, item)| self.learn(interface, item, secret))
            }
            Value::Message(message) => {
                for (index, item) in &message.fields {
                    self.learn(
                        interface,
                        item,
                        secret || interface[message.id].fields[*index as usize].limits().secret,
                    );
                }
            }
            Value::Int(n) if secret && n.abs() >= 1000 => self.add(n.to_string().as_bytes()),
            other if secret => self.add(other.as_bytes().unwrap_or_default()),
            _ => {}
        }
    }

    pub fn mask_value(&self, interface: &Interface, value: &Value) -> Value {
        let mask = |value| self.mask_value(interface, value);
        match value {
            Value::Str(text) => self
                .starred(text.as_bytes())
                .map_or(value.clone(), |starred| String::from_utf8_lossy(&starred).as_ref().into()),
            Value::Bytes(bytes) => Value::Bytes(self.mask_bytes(bytes.clone())),
            Value::Int(n) if self.known.contains(n.to_string().as_bytes()) && n.abs() >= 1000 => {
                Value::Int(0)
            }
            Value::List(items) => Value::list(items.iter().map(mask).collect()),
            Value::Map(entries) => {
                Value::map(entries.iter().map(|(key, item)| (mask(key), mask(item))).collect())
            }
            Value::Message(message) => {
                let fields = message.fields.iter().map(|(index, item)| {
                    let field = &interface[message.id].fields[*index as usize];
                    let cleared = field.limits().secret && item.as_bytes().is_none();
                    (*index, if cleared { Value::default_of(interface, field) } else { mask(item) })
                });
                Value::message(interface, message.id, fields.collect())
            }
            other => other.clone(),
        }
    }
}
