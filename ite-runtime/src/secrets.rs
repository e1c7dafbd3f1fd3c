//! Keeps secrets out of events.

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use bytes::Bytes;
use ite_core::interface::{Interface, MessageId};
use ite_core::{Failure, Value, wire};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

/// A shorter secret is only masked where it stands alone, or it would blot out half of every text.
const SHORT: usize = 4;

#[derive(Default)]
pub struct Secrets {
    short: Vec<Vec<u8>>,
    known: HashSet<Vec<u8>>,
    /// The tokens that were made for this run. They are only masked in what tools print.
    passing: Vec<String>,
    /// Searchers for ever smaller groups of the known forms, so that adding one rebuilds little.
    groups: Vec<(Vec<Vec<u8>>, AhoCorasick)>,
}

/// The ways in which a tool or a report may write a secret.
fn encodings(secret: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(secret);
    let inside = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let json = inside(serde_json::Value::from(&*text).to_string());
    let unit = |unit: u16| {
        if unit < 0x80 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") }
    };
    // Inside a longer text, base64 spells it in one of three ways, apart from its two ends.
    let shifted = (0..3).flat_map(|shift| {
        let (from, to) = ((shift * 8usize).div_ceil(6), (shift + secret.len()) * 8 / 6);
        [STANDARD_NO_PAD, URL_SAFE_NO_PAD]
            .map(|engine| engine.encode([&[0; 2][..shift], secret].concat())[from..to].to_owned())
    });
    // A line break may fall anywhere in base64, and a tool's output is taken line by line.
    let pieces = shifted
        .clone()
        .filter(|form| form.len() > 48)
        .flat_map(|form| (0..=form.len() - 8).map(move |at| form[at..at + 8].to_owned()));
    let markup = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    // A tool's output is taken line by line.
    let lines = text.lines().filter(|line| line.len() >= 16).map(str::to_owned);
    let whole = [
        STANDARD_NO_PAD.encode(secret),
        URL_SAFE_NO_PAD.encode(secret),
        hex::encode(secret),
        hex::encode_upper(secret),
        markup.replace('"', "&quot;").replace('\'', "&#x27;"),
        markup,
        text.to_uppercase(),
        text.to_lowercase(),
        inside(format!("{text:?}")),
        secret.escape_ascii().to_string(),
        secret.escape_ascii().to_string().replace("\\\"", "\""),
        json.encode_utf16().map(unit).collect(),
        json,
        text.replace(' ', "+"),
        text.replace(['\\', '\r', '\n'], ""),
        percent_encode(secret, NON_ALPHANUMERIC).to_string(),
    ];
    whole.into_iter().chain(shifted).chain(pieces).chain(lines).collect()
}

/// The bytes with percent encoding undone and with no backslashes or line breaks, each with where it was.
/// Encoders differ too much in what they leave alone for every spelling to be listed.
fn unescaped(bytes: &[u8]) -> (Vec<u8>, Vec<Range<usize>>) {
    let (mut all, mut at) = <((Vec<u8>, Vec<Range<usize>>), usize)>::default();
    while let Some(&byte) = bytes.get(at) {
        let decoded = bytes
            .get(at + 1..at + 3)
            .filter(|_| byte == b'%')
            .and_then(|digits| hex::decode(digits).ok());
        let (byte, length) = decoded.map_or((byte, 1), |decoded| (decoded[0], 3));
        if length > 1 || !b"\\\r\n".contains(&byte) {
            all.extend([(byte, at..at + length)]);
        }
        at += length;
    }
    all
}

impl Secrets {
    pub fn add(&mut self, secret: &[u8]) {
        if secret.is_empty() || !self.known.insert(secret.to_vec()) {
            return;
        }
        // As a number, it loses its leading zeros.
        if let Some(number) =
            std::str::from_utf8(secret).ok().and_then(|text| text.trim().parse::<i128>().ok())
        {
            self.add(number.to_string().as_bytes());
        }
        if secret.len() < SHORT {
            return self.short.push(secret.to_vec());
        }
        let mut forms = vec![secret.to_vec()];
        forms.extend(
            encodings(secret)
                .into_iter()
                .map(String::into_bytes)
                .filter(|form| form.len() >= SHORT),
        );
        while let Some((smaller, _)) = self.groups.pop_if(|(group, _)| group.len() <= forms.len()) {
            forms.extend(smaller);
        }
        self.groups.extend(AhoCorasick::new(&forms).ok().map(|searcher| (forms, searcher)));
    }

    pub fn add_passing(&mut self, token: &str) {
        self.passing.push(token.to_owned());
    }

    pub fn mask_output(&self, text: String) -> String {
        let text = self.passing.iter().fold(text, |text, token| text.replace(token, "***"));
        self.mask_words(&text).unwrap_or(text)
    }

    fn finds(&self, bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
        self.groups.iter().flat_map(move |(_, searcher)| {
            searcher.find_overlapping_iter(bytes).map(|found| found.range())
        })
    }

    /// The bytes with stars over each secret, or nothing if there is none.
    fn starred(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut result = None;
        let is_escaped =
            !self.groups.is_empty() && bytes.iter().any(|byte| b"%\\\n".contains(byte));
        let (plain, places) = if is_escaped { unescaped(bytes) } else { Default::default() };
        let hidden = self.finds(&plain).map(|own| places[own.start].start..places[own.end - 1].end);
        for range in self.finds(bytes).chain(hidden) {
            result.get_or_insert_with(|| bytes.to_vec())[range].fill(b'*');
        }
        result
    }

    pub fn mask_text(&self, text: &mut String) {
        if let Some(starred) = self.starred(text.as_bytes()) {
            *text = String::from_utf8_lossy(&starred).into_owned();
        }
    }

    /// Like `starred`, for what a test or a tool wrote, where a short secret counts too.
    fn starred_words(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut result = self.starred(bytes);
        for secret in &self.short {
            let apart = |at: Option<usize>| {
                at.and_then(|at| bytes.get(at)).is_none_or(|byte| !byte.is_ascii_alphanumeric())
            };
            for at in (0..bytes.len()).filter(|&at| {
                bytes[at..].starts_with(secret)
                    && apart(at.checked_sub(1))
                    && apart(Some(at + secret.len()))
            }) {
                result.get_or_insert_with(|| bytes.to_vec())[at..at + secret.len()].fill(b'*');
            }
        }
        result
    }

    fn mask_words(&self, text: &str) -> Option<String> {
        self.starred_words(text.as_bytes())
            .map(|starred| String::from_utf8_lossy(&starred).into_owned())
    }

    fn mask_bytes(&self, bytes: Bytes) -> Bytes {
        self.starred_words(&bytes).map_or(bytes, Bytes::from)
    }

    pub fn mask_failure(&self, mut failure: Failure) -> Failure {
        match &mut failure {
            Failure::Tool(error) => {
                error.message =
                    self.mask_words(&error.message).unwrap_or(std::mem::take(&mut error.message));
                error.details = self.mask_bytes(std::mem::take(&mut error.details));
            }
            Failure::NoAnswer(cause) => self.mask_text(cause),
            Failure::Timeout(_) => {}
        }
        failure
    }

    /// Learns the secrets that a message's secret fields hold, and gives the message without any.
    pub fn mask_message(&mut self, interface: &Interface, id: MessageId, bytes: Bytes) -> Bytes {
        if !interface[id].holds_secret && self.known.is_empty() {
            return bytes;
        }
        let Ok(message) = wire::decode_fields(interface, id, &bytes).map(Value::from) else {
            return if interface[id].holds_secret { Bytes::new() } else { self.mask_bytes(bytes) };
        };
        self.learn(interface, &message, false);
        let masked = self.mask_value(interface, &message, true);
        if masked.equals(&message) && self.finds(&bytes).next().is_none() {
            bytes
        } else {
            wire::encode(interface, id, &masked).unwrap_or_default()
        }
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

    /// A secret number becomes stars too, or zero if the value is still to be encoded.
    pub fn mask_value(&self, interface: &Interface, value: &Value, to_encode: bool) -> Value {
        let mask = |value| self.mask_value(interface, value, to_encode);
        match value {
            Value::Str(text) => self.mask_words(text).map_or(value.clone(), Value::from),
            Value::Error(error)
                if let Failure::Tool(error) = self.mask_failure((**error).clone().into()) =>
            {
                Value::Error(error.into())
            }
            Value::Bytes(bytes) => Value::Bytes(self.mask_bytes(bytes.clone())),
            Value::Int(n) if self.known.contains(n.to_string().as_bytes()) && n.abs() >= 1000 => {
                if to_encode {
                    Value::Int(0)
                } else {
                    "***".into()
                }
            }
            Value::List(items) => Value::list(items.iter().map(mask).collect()),
            Value::Map(entries) => {
                Value::map(entries.iter().map(|(key, item)| (mask(key), mask(item))).collect())
            }
            Value::Message(message) => {
                let fields = message.fields.iter().map(|(index, item)| {
                    let field = &interface[message.id].fields[*index as usize];
                    let cleared = to_encode && field.limits().secret && item.as_bytes().is_none();
                    (*index, if cleared { Value::default_of(interface, field) } else { mask(item) })
                });
                Value::message(interface, message.id, fields.collect())
            }
            other => other.clone(),
        }
    }
}
