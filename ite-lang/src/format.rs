//! The formatter. It sets indentation and spaces, and keeps every token, comment and line break.

use ite_core::{Diagnostics, Source};

use crate::syntax::{self, TokenKind};

const INFIX: [&str; 14] =
    ["=>", "=", "==", "!=", "<=", ">=", "&&", "||", "->", "|", "+", "*", "/", "%"];

/// Whether a space goes between two tokens of a line. Nothing leaves it as it was written.
fn space(before: &str, after: &str) -> Option<bool> {
    Some(match (before, after) {
        (_, "," | ";" | ":" | ")" | "]") | ("(" | "[", _) | ("{", "}") | (".", "*") => false,
        ("," | ";" | ":" | "{", _) | (_, "{" | "}") => true,
        _ if INFIX.contains(&before) || INFIX.contains(&after) => true,
        _ if after.starts_with('@') => true,
        ("}", _) if after.starts_with(char::is_alphabetic) => true,
        _ => return None,
    })
}

/// A file that does not parse is refused.
pub fn format(source: &Source) -> Result<String, Diagnostics> {
    let (tree, text) = (syntax::parse(source, 0), &source.text);
    tree.errors.iter().cloned().collect::<Diagnostics>().or(())?;
    let line_end = tree
        .tokens
        .iter()
        .find(|token| token.kind == TokenKind::Newline)
        .map_or("\n", |token| &text[token.range()]);
    // For each open bracket, the indentation of the line that it stands on.
    let (mut out, mut open, mut level) =
        (String::with_capacity(text.len()), Vec::<usize>::new(), 0);
    let (mut before, mut gap, mut breaks) = ("", "", 0);
    for token in &tree.tokens {
        let own = &text[token.range()];
        match token.kind {
            TokenKind::Space => gap = own,
            TokenKind::Newline => breaks += 1,
            kind => {
                let closed = matches!(own, ")" | "]" | "}").then(|| open.pop()).flatten();
                if breaks > 0 && !before.is_empty() {
                    let blank =
                        breaks > 1 && closed.is_none() && !matches!(before, "(" | "[" | "{");
                    level = closed.unwrap_or_else(|| open.last().map_or(0, |outer| outer + 1));
                    out += &(line_end.repeat(1 + usize::from(blank)) + &"    ".repeat(level));
                } else if kind == TokenKind::Comment && !before.is_empty() {
                    // Comments behind code are often in a column.
                    out += if gap.len() > 1 && own.starts_with("//") { gap } else { " " };
                } else if !before.is_empty() && space(before, own).unwrap_or(!gap.is_empty()) {
                    out.push(' ');
                }
                level = level.min(closed.unwrap_or(level));
                open.extend(matches!(own, "(" | "[" | "{").then_some(level));
                out += own.trim_end();
                (before, gap, breaks) = (own, "", 0);
            }
        }
    }
    Ok(if out.is_empty() { out } else { out + line_end })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn formatted(text: &str) -> String {
        format(&Source::new("a.ite", text)).unwrap()
    }

    #[test]
    fn spaces_and_indentation_are_set() {
        let untidy = "\n\ntest  \"a  b\"{\n\n\tt.f( a :1,b:[ -1 ,2*3 ] )=>{x:<3}   // why \n\n\n if t.g(){\nt.h(m:{\nk:1\n})\n}else{ }\n\n}";
        let tidy = "test \"a  b\" {\n    t.f(a: 1, b: [-1, 2 * 3]) => { x: <3 }   // why\n\n    if t.g() {\n        t.h(m: {\n            k: 1\n        })\n    } else {}\n}\n";
        assert_eq!(formatted(untidy), tidy);
        assert_eq!(formatted(&untidy.replace('\n', "\r\n")), tidy.replace('\n', "\r\n"));
        assert!(format(&Source::new("a.ite", "test \"t\" {")).is_err());
    }

    #[test]
    fn any_spacing_gives_the_same_tokens_and_a_fixed_point() {
        let sample = include_str!("../../tests/probe/control.ite").to_owned()
            + include_str!("../../generated-example/tests/rules.ite");
        let tokens = |text: &str| {
            let all = syntax::tokenize(text, 0..text.len())
                .into_iter()
                .filter(|token| token.kind != TokenKind::Space);
            let mut all: Vec<String> =
                all.map(|token| text[token.range()].trim_end().to_owned()).collect();
            all.dedup_by(|a, b| a.is_empty() && b.is_empty());
            all
        };
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20 {
            let pieces = syntax::tokenize(&sample, 0..sample.len()).into_iter();
            let text: String = pieces
                .flat_map(|token| {
                    [&sample[token.range()], ["", "", "", " ", "\t ", " /* c */"][rng.usize(..6)]]
                })
                .collect();
            let once = formatted(&text);
            assert_eq!(tokens(&once).join(" ").trim(), tokens(&text).join(" ").trim());
            assert_eq!(formatted(&once), once);
        }
    }
}
