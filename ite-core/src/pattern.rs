//! Patterns, and the account of where a value departs from one.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::eval::{Evaluated, Scope};
use crate::expr::{Expr, Relation};
use crate::interface::MessageId;
use crate::matching::Matching;
use crate::{Value, wire};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Pattern {
    /// `_`: any value that is there.
    Present,
    Absent,
    Compare(Relation, Expr),
    /// A centre and a tolerance.
    Near(Expr, Expr),
    Search(Search),
    /// Patterns for the fields with these indices.
    Message(MessageId, Vec<(u32, Pattern)>),
    /// Runs of elements, with a `..` between each two.
    List(Vec<Vec<Pattern>>),
    /// Each matches an element of its own. With `open`, there may be more elements.
    Unordered {
        parts: Vec<Pattern>,
        open: bool,
    },
    Map {
        entries: Vec<(Expr, Pattern)>,
        open: bool,
    },
    /// An `Any` that holds a message of this type, under this URL.
    Packed(MessageId, String, Box<Pattern>),
    /// An error with a detail that matches.
    Detail(Box<Pattern>),
    All(Vec<Pattern>),
    Either(Vec<Pattern>),
    /// The tool's error of this name, or of any name, and a pattern for its message.
    Error(Option<String>, Option<Box<Pattern>>),
    /// Our own deadline passed.
    Timeout,
}

/// `~ "regex"`
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    regex: Expr,
    /// The subject is text, so `.` is a character and not a byte.
    text: bool,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Search {
    pub fn new(regex: Expr, text: bool) -> Search {
        Search { regex, text, compiled: OnceLock::new() }
    }

    pub fn finds(&self, scope: &Scope, subject: &[u8]) -> Evaluated<bool> {
        if let Some(regex) = self.compiled.get() {
            return Ok(regex.is_match(subject));
        }
        let source = scope.eval(&self.regex)?;
        let regex = RegexBuilder::new(&scope.text(&source)?).unicode(self.text).build();
        let regex = regex.map_err(|error| {
            let error = error.to_string();
            let cause = error.rsplit("error: ").next().unwrap_or(&error);
            format!("{} is no regular expression: {cause}", source.display(scope.interface))
        })?;
        let found = regex.is_match(subject);
        if self.regex.literal().is_some() {
            let _ = self.compiled.set(regex);
        }
        Ok(found)
    }
}

/// The innermost part of a pattern that a value does not match.
#[derive(Clone, Debug)]
pub struct Mismatch<'p> {
    /// The way there, innermost first.
    path: Vec<Segment>,
    pub pattern: &'p Pattern,
    pub actual: Value,
}

#[derive(Clone, Debug)]
enum Segment {
    Field(MessageId, u32),
    Index(Value),
}

impl Mismatch<'_> {
    /// `kvs[0].value`, or nothing for the whole value.
    pub fn path(&self, scope: &Scope) -> String {
        let segments = self.path.iter().rev().map(|segment| match segment {
            Segment::Field(id, index) => {
                format!(".{}", scope.interface[*id].fields[*index as usize].name)
            }
            Segment::Index(index) => format!("[{}]", index.display(scope.interface)),
        });
        segments.collect::<String>().trim_start_matches('.').to_owned()
    }

    /// Whether the value lies in a secret field.
    pub fn is_secret(&self, scope: &Scope) -> bool {
        self.path.iter().any(|segment| match segment {
            Segment::Field(id, index) => {
                scope.interface[*id].fields[*index as usize].limits().secret
            }
            Segment::Index(_) => false,
        })
    }
}

type Checked<'p> = Evaluated<Option<Mismatch<'p>>>;

/// Ends the check with a mismatch that lies one segment further in.
macro_rules! within {
    ($segment:expr, $checked:expr) => {
        if let Some(mut mismatch) = $checked? {
            mismatch.path.push($segment);
            return Ok(Some(mismatch));
        }
    };
}

impl Pattern {
    pub fn matches(&self, scope: &Scope, value: &Value) -> Evaluated<bool> {
        Ok(self.check(scope, value)?.is_none())
    }

    /// The indices of the patterns that a value matches.
    pub fn fitting(parts: &[Pattern], scope: &Scope, value: &Value) -> Evaluated<Vec<usize>> {
        let each = parts
            .iter()
            .enumerate()
            .map(|(at, part)| Ok(part.matches(scope, value)?.then_some(at)));
        each.filter_map(Result::transpose).collect()
    }

    /// Whether the pattern may ask for the error of this name.
    pub fn takes_error(&self, name: &str) -> bool {
        match self {
            Pattern::Error(own, _) => own.as_ref().is_none_or(|own| own == name),
            Pattern::Either(parts) | Pattern::All(parts) => {
                parts.iter().any(|part| part.takes_error(name))
            }
            _ => false,
        }
    }

    /// Whether the pattern asks for our own deadline to pass.
    pub fn takes_timeout(&self) -> bool {
        match self {
            Pattern::Timeout => true,
            Pattern::Either(parts) => parts.iter().any(Pattern::takes_timeout),
            Pattern::All(parts) => parts.iter().all(Pattern::takes_timeout),
            _ => false,
        }
    }

    /// Gives nothing if the value matches.
    pub fn check<'p>(&'p self, scope: &Scope, value: &Value) -> Checked<'p> {
        let matches = match (self, value) {
            (Pattern::All(parts), _) => {
                return parts
                    .iter()
                    .find_map(|part| part.check(scope, value).transpose())
                    .transpose();
            }
            (Pattern::Either(parts), _) => {
                let results = parts.iter().map(|part| part.matches(scope, value));
                results.into_iter().find(|result| result != &Ok(false)).unwrap_or(Ok(false))?
            }
            (Pattern::Error(name, message), Value::Error(error)) => {
                let text = || Value::from(error.message.as_str());
                name.as_ref().is_none_or(|name| error.is(name))
                    && message
                        .as_ref()
                        .map_or(Ok(true), |message| message.matches(scope, &text()))?
            }
            (Pattern::Detail(pattern), Value::Error(error)) => match error.detail_list() {
                Some(Value::List(all)) => all.iter().try_fold(false, |found, detail| {
                    Ok::<_, crate::eval::Fault>(found || pattern.matches(scope, detail)?)
                })?,
                _ => false,
            },
            (Pattern::Absent, Value::Absent) => true,
            (_, Value::Absent | Value::Error(_)) => false,
            (Pattern::Present, _) => true,
            (Pattern::Compare(relation, other), _) => relation.holds(value, &scope.eval(other)?),
            (Pattern::Near(centre, tolerance), _) => {
                near(value, &scope.eval(centre)?, &scope.eval(tolerance)?)
            }
            (Pattern::Search(search), Value::Str(_) | Value::Bytes(_)) => {
                search.finds(scope, value.as_bytes().unwrap_or_default())?
            }
            (Pattern::Message(id, fields), Value::Message(message)) if message.id == *id => {
                for (index, pattern) in fields {
                    let field = message.observe(scope.interface, *index);
                    within!(Segment::Field(*id, *index), pattern.check(scope, &field));
                }
                true
            }
            (Pattern::List(runs), Value::List(items)) => {
                return self.check_list(scope, runs, items, value);
            }
            (Pattern::Unordered { parts, open }, Value::List(items)) => {
                let mut matching = Matching::new(parts.len());
                for item in items.iter() {
                    if !matching.add(Pattern::fitting(parts, scope, item)?) && !open {
                        return Ok(self.unless(false, value));
                    }
                }
                matching.missing().is_none()
            }
            (Pattern::Map { entries, open }, Value::Map(all)) => {
                let mut found = Vec::new();
                for (key, pattern) in entries {
                    let key = scope.eval(key)?;
                    let item = value.entry(&key);
                    within!(
                        Segment::Index(key),
                        pattern.check(scope, item.unwrap_or(&Value::Absent))
                    );
                    found.extend(item.map(|item| std::ptr::from_ref(item).addr()));
                }
                // Two computed keys may turn out to be one.
                found.sort_unstable();
                found.dedup();
                *open || found.len() == all.len()
            }
            (Pattern::Packed(id, url, pattern), _) => match unpack(scope, *id, url, value) {
                Some(content) => return pattern.check(scope, &content),
                None => false,
            },
            _ => false,
        };
        Ok(self.unless(matches, value))
    }

    fn unless(&self, matches: bool, value: &Value) -> Option<Mismatch<'_>> {
        (!matches).then(|| Mismatch { path: Vec::new(), pattern: self, actual: value.clone() })
    }

    fn check_list<'p>(
        &'p self,
        scope: &Scope,
        runs: &'p [Vec<Pattern>],
        items: &[Value],
        list: &Value,
    ) -> Checked<'p> {
        let run_at = |run: &'p [Pattern], start: usize| -> Checked<'p> {
            for (at, pattern) in (start..).zip(run) {
                within!(Segment::Index(Value::Int(at as i128)), pattern.check(scope, &items[at]));
            }
            Ok(None)
        };
        let needed: usize = runs.iter().map(Vec::len).sum();
        let (first, middle, last) = match runs {
            [only] if needed == items.len() => return run_at(only, 0),
            [first, middle @ .., last] if needed <= items.len() => (first, middle, last),
            _ => return Ok(self.unless(false, list)),
        };
        let end = items.len() - last.len();
        if let Some(mismatch) = run_at(first, 0)?.or(run_at(last, end)?) {
            return Ok(Some(mismatch));
        }
        // The earliest place for each run leaves the most room for the later ones.
        let mut at = first.len();
        for run in middle {
            while at + run.len() <= end && run_at(run, at)?.is_some() {
                at += 1;
            }
            at += run.len();
        }
        Ok(self.unless(at <= end, list))
    }

    /// The pattern as a test would write it, with its expressions evaluated and shown by `show`.
    pub fn describe(&self, scope: &Scope, show: &dyn Fn(&Value) -> String) -> String {
        let value = |expr: &Expr| scope.eval(expr).map_or("…".to_owned(), |value| show(&value));
        let part = |pattern: &Pattern| pattern.describe(scope, show);
        let braces = |parts: Vec<String>| match parts.is_empty() {
            true => "{}".to_owned(),
            false => format!("{{ {} }}", parts.join(", ")),
        };
        match self {
            Pattern::Present => "_".to_owned(),
            Pattern::Absent => "absent".to_owned(),
            Pattern::Timeout => "timeout".to_owned(),
            Pattern::Compare(Relation::Equal, other) => value(other),
            Pattern::Compare(relation, other) => format!("{} {}", relation.symbol(), value(other)),
            Pattern::Near(centre, tolerance) => {
                format!("near({}, {})", value(centre), value(tolerance))
            }
            Pattern::Search(search) => format!("~ {}", value(&search.regex)),
            Pattern::Message(id, fields) => {
                let field = |(index, pattern): &(u32, Pattern)| {
                    let field = &scope.interface[*id].fields[*index as usize];
                    let shown =
                        if field.limits().secret { "***".to_owned() } else { part(pattern) };
                    format!("{}: {shown}", field.name)
                };
                braces(fields.iter().map(field).collect())
            }
            Pattern::List(runs) => {
                let runs: Vec<Vec<_>> =
                    runs.iter().map(|run| run.iter().map(part).collect()).collect();
                format!("[{}]", runs.join(&"..".to_owned()).join(", "))
            }
            Pattern::Unordered { parts, open } => {
                let parts: Vec<_> =
                    parts.iter().map(part).chain(open.then(|| "..".to_owned())).collect();
                format!("unordered [{}]", parts.join(", "))
            }
            Pattern::Map { entries, open } => {
                let entries =
                    entries.iter().map(|(key, item)| format!("{}: {}", value(key), part(item)));
                braces(entries.chain(open.then(|| "..".to_owned())).collect())
            }
            Pattern::Packed(_, url, pattern) => {
                format!("any({}, {})", url.split('/').nth(1).unwrap_or(url), part(pattern))
            }
            Pattern::Detail(pattern) => part(pattern),
            Pattern::All(parts) => {
                let parts = parts.iter().map(|pattern| match pattern {
                    Pattern::Either(_) => format!("({})", part(pattern)),
                    _ => part(pattern),
                });
                parts.collect::<Vec<_>>().join(" && ")
            }
            Pattern::Either(parts) => parts.iter().map(part).collect::<Vec<_>>().join(" | "),
            Pattern::Error(name, message) => {
                let message = message.as_ref().map_or(String::new(), |m| format!(" {}", part(m)));
                format!("error {}{message}", name.as_deref().unwrap_or("_"))
            }
        }
    }
}

fn near(value: &Value, centre: &Value, tolerance: &Value) -> bool {
    match (value, centre, tolerance) {
        (Value::Int(a), Value::Int(b), Value::Int(most))
        | (Value::Duration(a), Value::Duration(b), Value::Duration(most))
        | (Value::Timestamp(a), Value::Timestamp(b), Value::Duration(most)) => {
            (a - b).abs() <= *most
        }
        _ => centre.as_float().zip(tolerance.as_float()).is_some_and(|(centre, most)| {
            Relation::AtLeast.holds(value, &Value::Float(centre - most))
                && Relation::AtMost.holds(value, &Value::Float(centre + most))
        }),
    }
}

fn unpack(scope: &Scope, id: MessageId, wanted: &str, any: &Value) -> Option<Value> {
    // A detail of an error is a record, because the IDL may have no `Any`.
    let part = |index, name: &str| match any {
        Value::Message(any) => Some(any.read(scope.interface, index)),
        _ => any.entry(&name.into()).cloned(),
    };
    let (Value::Str(url), Value::Bytes(bytes)) = (part(0, "type_url")?, part(1, "value")?) else {
        return None;
    };
    let named = crate::interface::packing::same_content(wanted, &url);
    named.then(|| wire::decode(scope.interface, id, &bytes).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Interface;

    /// The definition: a `..` stands for any number of elements.
    fn by_definition(pattern: &[Option<i128>], items: &[i128]) -> bool {
        match pattern {
            [] => items.is_empty(),
            [None, rest @ ..] => (0..=items.len()).any(|skip| by_definition(rest, &items[skip..])),
            [Some(n), rest @ ..] => items.first() == Some(n) && by_definition(rest, &items[1..]),
        }
    }

    fn words<T: Copy>(alphabet: &[T], longest: u32) -> impl Iterator<Item = Vec<T>> {
        let base = alphabet.len();
        (0..=longest).flat_map(move |length| {
            (0..base.pow(length))
                .map(move |n| (0..length).map(|at| alphabet[n / base.pow(at) % base]).collect())
        })
    }

    #[test]
    fn list_patterns_agree_with_their_definition() {
        let interface = Interface::default();
        let scope = Scope::empty(&interface);
        let element = |n: &i128| Pattern::Compare(Relation::Equal, Value::Int(*n).into());
        for word in words(&[None, Some(0), Some(1)], 5) {
            let runs =
                word.split(Option::is_none).map(|run| run.iter().flatten().map(element).collect());
            let pattern = Pattern::List(runs.collect());
            for items in words(&[0, 1], 5) {
                let list = Value::list(items.iter().copied().map(Value::Int).collect());
                let expected = by_definition(&word, &items);
                assert_eq!(pattern.matches(&scope, &list), Ok(expected), "{word:?} on {items:?}");
            }
        }
    }
}
