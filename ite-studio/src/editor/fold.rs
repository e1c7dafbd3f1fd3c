//! Folding steps into a macro.

use std::collections::BTreeSet;
use std::ops::Range;

use ite_core::plan::Variable;
use ite_lang::syntax::ast::{Body, ExprKind, Keep, Statement, StatementKind};
use ite_lang::syntax::{TokenKind, tokenize};

use super::draft::{Draft, indented};
use crate::diagram::{Position, Subject};
use crate::web::{Outcome, Problem};

pub fn names_in<'a>(draft: &Draft<'a>, range: Range<usize>) -> BTreeSet<&'a str> {
    words_in(draft, range).into_iter().map(|word| &draft.text[word]).collect()
}

/// The words in a range that may be variables.
pub fn words_in(draft: &Draft, range: Range<usize>) -> Vec<Range<usize>> {
    let (text, mut names, mut pending) = (draft.text, Vec::new(), vec![range]);
    while let Some(range) = pending.pop() {
        let tokens = tokenize(text, range);
        let code: Vec<_> = tokens
            .iter()
            .filter(|token| !matches!(token.kind, TokenKind::Space | TokenKind::Comment))
            .collect();
        let word = |at: usize| code.get(at).map_or("", |token| &text[token.range()]);
        for (at, token) in code.iter().enumerate() {
            match token.kind {
                TokenKind::Word if word(at.wrapping_sub(1)) != "." && word(at + 1) != ":" => {
                    names.push(token.range())
                }
                TokenKind::String => {
                    let start = token.start as usize;
                    let inner = word(at).match_indices("${").filter_map(|(open, _)| {
                        let end = ite_lang::syntax::interpolation_end(
                            &text.as_bytes()[..token.end as usize],
                            start + open + 2,
                            0,
                        )?;
                        Some(start + open + 2..end)
                    });
                    pending.extend(inner);
                }
                _ => {}
            }
        }
    }
    names
}

fn declared<'a>(statement: &Statement<'a>) -> Option<&'a str> {
    let (StatementKind::Step(step) | StatementKind::Assert(step)) = &statement.kind else {
        return None;
    };
    if let Some(Keep::Let(name, _)) = &step.keep { Some(name.text) } else { None }
}

/// Why a statement would mean something else in a macro.
fn obstacle(statement: &Statement, outer: &[&Variable]) -> Option<String> {
    let assigned = match &statement.kind {
        StatementKind::Return(_) | StatementKind::Exit(_) => {
            return Some("one of them leaves the macro that it is in".to_owned());
        }
        StatementKind::Step(step) if let Some(Keep::Assign(name)) = step.keep => name.text,
        StatementKind::Replace(parts) => {
            let inner = |place: &&'_ ite_lang::syntax::ast::Expr<'_>| {
                matches!(place.kind, ExprKind::Index(..))
            };
            let mut place = &parts[0];
            while inner(&place)
                && let ExprKind::Index(base, _) = &place.kind
            {
                place = base;
            }
            place.as_name()?
        }
        _ => return None,
    };
    outer
        .iter()
        .any(|own| own.name == assigned)
        .then(|| format!("they change `{assigned}`, which is declared before them"))
}

/// Folds the statements from `first` to the one at `last`. Of the variables in sight there, those that
/// they use become parameters, and one that later steps use is returned.
pub fn fold(
    draft: &mut Draft,
    subject: &Subject,
    first: Position,
    last: usize,
    name: &str,
    in_sight: &[Variable],
) -> Outcome {
    let refuse =
        |cause: &str| Err(Problem::invalid(format!("these steps cannot be folded: {cause}")));
    if !matches!(tokenize(name, 0..name.len()).first(), Some(token) if token.kind == TokenKind::Word && token.range().len() == name.len())
    {
        return Err(Problem::invalid("a macro's name is one word, such as `log_in`"));
    }
    let Some(statements @ [start, ..]) = first.body.statements.get(first.index..=last) else {
        return refuse("the last one has to come after the first, on the same branch");
    };
    let range = start.span.start as usize..first.body.statements[last].span.end as usize;
    let used = names_in(draft, range.clone());
    let parameters: Vec<&Variable> =
        in_sight.iter().filter(|own| used.contains(&*own.name)).collect();

    let mut cause = None;
    Body::walk_all(statements, &mut |statement| {
        cause = cause.take().or_else(|| obstacle(statement, &parameters))
    });
    let later = names_in(draft, range.end..subject.reach_of(first.body) as usize);
    let kept: BTreeSet<&str> =
        statements.iter().filter_map(declared).filter(|own| later.contains(own)).collect();
    let (keep, result) = match (cause, Vec::from_iter(kept).as_slice()) {
        (Some(cause), _) => return refuse(&cause),
        (_, []) => (String::new(), String::new()),
        (_, [one]) => (format!("let {one} = "), format!("\nreturn {one}")),
        (_, [a, b, ..]) => {
            return refuse(&format!(
                "later steps use both `{a}` and `{b}`, and a macro returns one value"
            ));
        }
    };

    let list = |each: fn(&Variable) -> String| {
        parameters.iter().map(|own| each(own)).collect::<Vec<_>>().join(", ")
    };
    let whole = draft.with_comments(range);
    let body = indented(&(draft.lifted(whole.clone()) + &result));
    let goes_on = !draft.text[whole.end..]
        .trim_start_matches([' ', '\t'])
        .starts_with(['\n', '\r', '}', ',']);
    draft.replace(
        whole,
        format!(
            "{keep}{name}({}){}",
            list(|own| format!("{0}: {0}", own.name)),
            if goes_on { ";" } else { "" }
        ),
    );
    draft.focus_on_last(0);
    draft.add_item(
        Some(subject.extent.end),
        &format!(
            "macro {name}({}) {{\n{body}\n}}",
            list(|own| format!("{}: {}", own.name, own.ty))
        ),
    );
    Ok(())
}
