//! The literals that tests give to secret parameters.
//!
//! Messages, reports and logs all show the sources, so there each becomes as many stars.

use std::collections::BTreeSet;

use bytes::Bytes;
use ite_core::{Diagnostic, Plan, Source, Span, Value};

#[derive(Default)]
pub struct Secrets {
    values: BTreeSet<Bytes>,
    /// Whole tokens, as they are or may be written.
    spellings: BTreeSet<String>,
}

impl Secrets {
    pub fn note(&mut self, value: &Value, origin: Span, source: &Source) {
        let written = source.text.get(origin.range()).unwrap_or("");
        if written.ends_with('"')
            || written.starts_with(|c: char| c.is_ascii_digit()) && written.len() >= 4
        {
            self.spellings.insert(written.to_owned());
        }
        // A constant has its literal elsewhere.
        match value {
            Value::List(items) => {
                items.iter().for_each(|item| self.note(item, Span::default(), source))
            }
            Value::Int(n) if n.abs() >= 1000 => {
                self.values.insert(n.to_string().into());
                self.spellings.insert(n.abs().to_string());
            }
            _ if let Some(bytes) = value.as_bytes() => {
                let text = String::from_utf8_lossy(bytes);
                self.spellings.extend([
                    format!("{text:?}"),
                    format!("\"{text}\""),
                    format!("\"{}\"", hex::encode(bytes)),
                ]);
                self.values.insert(Bytes::copy_from_slice(bytes));
            }
            _ => {}
        }
    }

    fn mask_text(&self, text: &mut String) {
        let starred = |spelling: &str| {
            spelling.bytes().map(|byte| if byte == b'"' { '"' } else { '*' }).collect::<String>()
        };
        let spelt = |piece: &str| {
            self.spellings.contains(piece)
                || piece.find('"').is_some_and(|at| self.spellings.contains(&piece[at..]))
        };
        let ranges: Vec<_> = crate::syntax::tokenize(text, 0..text.len())
            .iter()
            .map(|token| token.range())
            .collect();
        for range in
            ranges.into_iter().filter(|range| spelt(&text[range.clone()])).collect::<Vec<_>>()
        {
            text.replace_range(range.clone(), &starred(&text[range]));
        }
    }

    /// Masks the texts, and gives the values for the engine to mask.
    pub fn mask(
        self,
        sources: &mut [Source],
        diagnostics: &mut [Diagnostic],
        plans: &mut [Plan],
    ) -> Vec<Bytes> {
        // A case's name may hold its values.
        for value in self
            .values
            .iter()
            .filter(|value| value.len() >= 4)
            .map(|value| String::from_utf8_lossy(value))
        {
            let (shown, stars) = (ite_core::diagnostic::printable(&value), "*".repeat(value.len()));
            let names = plans.iter_mut().map(|plan| &mut plan.name);
            let texts = diagnostics.iter_mut().flat_map(|own| {
                let own = &mut **own;
                own.test.iter_mut().chain([&mut own.message])
            });
            names
                .chain(texts)
                .filter(|text| text.contains(&shown))
                .for_each(|text| *text = text.replace(&shown, &stars));
        }
        if !self.spellings.is_empty() {
            let lines = diagnostics
                .iter_mut()
                .filter_map(|diagnostic| diagnostic.place.as_mut())
                .map(|place| &mut place.text);
            sources
                .iter_mut()
                .map(|source| &mut source.text)
                .chain(lines)
                .for_each(|text| self.mask_text(text));
        }
        self.values.into_iter().collect()
    }
}
