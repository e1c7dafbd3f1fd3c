//! The text of one annotation.

use ite_core::diagnostic::closest;
use ite_core::time::parse_duration;

use super::{CheckFunction, Meaning, Reference};

const FORMS: [(&str, &str); 11] = [
    ("case", "case A B …"),
    ("range", "range MIN MAX"),
    ("maxlen", "maxlen N"),
    ("default", "default VALUE"),
    ("required", "required"),
    ("secret", "secret"),
    ("timeout", "timeout 5s"),
    ("hidden", "hidden"),
    ("check", "check boolean checkName(in TYPE name, …)"),
    ("action", "action"),
    ("convert", "convert NAME"),
];

/// Reads what follows `@ite`.
pub fn parse(text: &str) -> Result<Meaning, String> {
    let text = text.trim_start_matches(':').trim();
    let (word, rest) =
        text.split_at(text.find(|c: char| c.is_whitespace() || c == ':').unwrap_or(text.len()));
    let Some((_, form)) = FORMS.iter().find(|(known, _)| *known == word) else {
        let all = FORMS.map(|(word, _)| word);
        return Err(match closest(word, all) {
            Some(best) => format!("there is no annotation `{word}`: did you mean `{best}`?"),
            None => format!("there is no annotation `{word}`: there are {}", all.join(", ")),
        });
    };
    if word == "check" {
        return check_function(rest.trim_end().trim_end_matches(';')).map(Meaning::Check);
    }
    let values = values(rest.strip_prefix(':').unwrap_or(rest))?;
    let meaning = match (word, &values[..]) {
        ("case", [_, ..]) => Some(Meaning::Case(values)),
        ("range", [min, max]) => Some(Meaning::Range(min.clone(), max.clone())),
        ("maxlen", [most]) => most.parse().ok().map(Meaning::Maxlen),
        ("default", [value]) => Some(Meaning::Default(value.clone())),
        ("timeout", [limit]) => parse_duration(limit)
            .and_then(|n| n.try_into().ok())
            .filter(|n| *n > 0)
            .map(Meaning::Timeout),
        ("convert", [name]) => is_name(name).then(|| Meaning::Convert(name.clone())),
        ("required", []) => Some(Meaning::Required),
        ("secret", []) => Some(Meaning::Secret),
        ("hidden", []) => Some(Meaning::Hidden),
        ("action", []) => Some(Meaning::Action),
        _ => None,
    };
    meaning.ok_or_else(|| format!("this annotation is written `{form}`"))
}

/// Splits at spaces and commas, except inside double quotes.
pub fn values(text: &str) -> Result<Vec<String>, String> {
    let separates = |c: &char| c.is_whitespace() || *c == ',';
    let (mut values, mut chars) = (Vec::new(), text.chars().peekable());
    while let Some(first) = chars.find(|c| !separates(c)) {
        let mut value = String::new();
        if first == '"' {
            loop {
                match chars.next().ok_or("a quote is never closed")? {
                    '"' => break,
                    '\\' => value.push(chars.next_if(|c| matches!(c, '"' | '\\')).unwrap_or('\\')),
                    c => value.push(c),
                }
            }
        } else {
            value.extend(
                [first].into_iter().chain(std::iter::from_fn(|| chars.next_if(|c| !separates(c)))),
            );
        }
        values.push(value);
    }
    Ok(values)
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// `boolean checkBand (in long low, in long high)`
pub fn check_function(text: &str) -> Result<CheckFunction, String> {
    let form = || "a check function is written `boolean checkName(in TYPE name, …)`".to_owned();
    let (head, rest) = text.split_once('(').ok_or_else(form)?;
    let list = rest.trim_end().strip_suffix(')').ok_or_else(form)?;
    let name = match head.split_whitespace().collect::<Vec<_>>()[..] {
        ["boolean", name] if is_name(name) => name.to_owned(),
        _ => return Err(form()),
    };
    let references = list.split(',').filter(|_| !list.trim().is_empty()).map(reference);
    Ok(CheckFunction { name, references: references.collect::<Result<_, _>>()? })
}

fn reference(text: &str) -> Result<Reference, String> {
    let spaced = text.replace('<', " < ").replace('>', " > ");
    let words: Vec<&str> = spaced.split_whitespace().collect();
    let malformed = || format!("`{}` is no reference value: write `in TYPE name`", text.trim());
    let (ty, name) = match words.strip_prefix(&["in"]).unwrap_or(&words) {
        ["out" | "inout", ..] => return Err(malformed()),
        [ty @ .., name] if is_name(name) => (ty, *name),
        _ => return Err(malformed()),
    };
    let (ty, list) = match ty {
        ["sequence", "<", "octet", ">"] => (&["bytes"][..], false),
        ["sequence", "<", element @ .., ">"] => (element, true),
        _ => (ty, false),
    };
    let ty = match ty {
        ["boolean"] => "bool",
        ["short"] | ["long"] => "int32",
        ["unsigned", "short" | "long"] | ["octet"] => "uint32",
        ["long", "long"] => "int64",
        ["unsigned", "long", "long"] => "uint64",
        ["long", "double"] => "double",
        ["char" | "wchar" | "wstring"] => "string",
        [path] if path.split([':', '.']).filter(|part| !part.is_empty()).all(is_name) => path,
        _ => return Err(malformed()),
    };
    Ok(Reference { name: name.to_owned(), ty: ty.replace("::", "."), list })
}
