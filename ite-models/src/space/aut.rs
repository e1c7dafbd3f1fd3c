//! Reads Aldebaran's `.aut`.

use ite_core::{Diagnostic, Source};

use super::Space;
use crate::names::Names;

/// A label with whether it is an input, or nothing for a hidden step. The mark may also stand behind.
pub fn label(text: &str) -> Option<Option<(&str, bool)>> {
    let marked = |mark: char| {
        text.strip_prefix(mark)
            .or(text.strip_suffix(mark).filter(|rest| !rest.contains('/')))
            .map(|rest| (rest.trim(), mark == '?'))
    };
    if text.eq_ignore_ascii_case("tau") || text == "i" {
        Some(None)
    } else {
        marked(if text.starts_with('!') { '!' } else { '?' }).or(marked('!')).map(Some)
    }
}

pub fn read<'a>(source: &Source) -> Result<Space<'a>, Diagnostic> {
    let mut start = 0;
    let lines = source.text.split_inclusive(['\n', '\r']).map(|line| {
        start += line.len();
        (line.trim(), start - line.len()..start - line.len() + line.trim_end().len())
    });
    let mut lines = lines.filter(|(line, _)| !line.is_empty());
    let triple = |text: &'_ str| {
        let (first, rest) = text.trim().strip_prefix('(')?.strip_suffix(')')?.split_once(',')?;
        let (middle, last) = rest.rsplit_once(',')?;
        Some((
            first.trim().parse::<u64>().ok()?,
            middle.trim().to_owned(),
            last.trim().parse::<u64>().ok()?,
        ))
    };
    let (header, place) = lines.next().unwrap_or_default();
    let numbers = header
        .to_lowercase()
        .strip_prefix("des")
        .and_then(triple)
        .and_then(|(first, edges, states)| Some((first, edges.parse::<usize>().ok()?, states)));
    let (first, count, states) =
        numbers.filter(|(first, _, states)| first < states).ok_or_else(|| {
            source.error(
                place.clone(),
                "expected `des (START, TRANSITIONS, STATES)`, with states that count from 0",
            )
        })?;
    let (mut numbers, mut edges) = (Names::from_iter([first.to_string()]), Vec::new());
    for (line, at) in lines {
        let (from, text, to) =
            triple(line).ok_or_else(|| source.error(at.clone(), "expected `(FROM, LABEL, TO)`"))?;
        let text = text
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .map_or(text.clone(), |inner| inner.replace("\\\"", "\""));
        if from.max(to) >= states {
            return Err(source.error(
                at,
                format!("the header says that there are {states} states, which count from 0"),
            ));
        } else if label(&text).is_none() || source.is_damaged(&text) {
            return Err(source.error(at, "a label is `?input`, `!output`, `tau` or `i`, in UTF-8"));
        }
        edges.push((numbers.number(&from.to_string()), text, numbers.number(&to.to_string())));
    }
    if edges.len() != count {
        return Err(source
            .error(place, format!("the file has {} transitions, and not {count}", edges.len())));
    }
    Ok(Space::of_edges(edges.iter().map(|(from, text, to)| (*from, label(text).flatten(), *to))))
}
