//! What dragging, connecting and deleting do to the text.

use std::collections::HashSet;

use ite_core::diagnostic::quoted;
use ite_core::{Source, Verdict};
use ite_lang::syntax::ast::{Body, ExprKind, Keep, StatementKind};
use ite_lang::syntax::{self, TokenKind};

use super::draft::{Draft, indented};
use crate::diagram::{Position, Site, Subject};
use crate::web::{Outcome, Problem};

/// Puts statements at a site, or after it if it is a statement itself.
pub fn put(draft: &mut Draft, subject: &Subject, site: Site, lines: &str) -> Outcome {
    let skipped = match site {
        Site::False { step, statement, in_cleanup } => {
            // A step on the false branch must not turn the failure into a pass.
            let name = match &step.subject.kind {
                ExprKind::Call(callee, _) => draft.of(callee.span),
                _ => "the check",
            };
            let verdict = format!(
                "fail {}{}",
                quoted(&format!("{name} is false")),
                if in_cleanup { "" } else { "\nstop" }
            );
            handle(draft, subject, step, statement, &format!("{lines}\n{verdict}"))?;
            1
        }
        _ => return put_alone(draft, subject, site, lines),
    };
    draft.focus_on_last(skipped);
    Ok(())
}

fn put_alone(draft: &mut Draft, subject: &Subject, site: Site, lines: &str) -> Outcome {
    let mut append = |at: u32, keyword: &str| {
        draft.rewrite(at as usize..at as usize, &format!(" {keyword} {{\n{}\n}}", indented(lines)));
        draft.focus_on_last(1);
        Ok(())
    };
    let position = match site {
        Site::Else(statement) => return append(statement.span.end, "else"),
        Site::Cleanup => return append(subject.extent.end, "finally"),
        Site::Gap(position) => position,
        Site::Statement(position, _) if position.statement().span != position.body.end => {
            position.next()
        }
        Site::Start => Position { body: subject.body, index: 0 },
        Site::End => Position { body: subject.body, index: subject.body.statements.len() },
        _ => return Err(Problem::invalid("a step cannot go there: drop it on a circle")),
    };
    draft.add(position, lines);
    draft.focus_on_last(0);
    Ok(())
}

/// Makes a check the condition of an `if`, whose `else` has `lines`.
fn handle(
    draft: &mut Draft,
    subject: &Subject,
    step: &syntax::ast::Step,
    statement: &syntax::ast::Statement,
    lines: &str,
) -> Outcome {
    let later = statement.span.end as usize..subject.extent.end as usize;
    match &step.keep {
        Some(Keep::Let(name, _)) if !super::fold::names_in(draft, later).contains(name.text) => {}
        Some(Keep::Let(name, _) | Keep::Assign(name)) => {
            return Err(Problem::invalid(format!(
                "later steps could not see `{0}` if this check had two branches: keep the reply in one step, and check `{0}` in the next",
                name.text
            )));
        }
        None => {}
    }
    let indent = draft.indent(statement.span.start);
    draft.replace(statement.span.start as usize..step.span.start as usize, "if ");
    draft.insert(step.span.end, " {");
    draft.add_below(
        step.span.end as usize,
        &format!("}} else {{\n{}\n}}", indented(lines)),
        indent,
        indent,
    );
    Ok(())
}

/// Undoes [`handle`]: an `if` with nothing on its true branch becomes a plain check.
pub fn unhandle(draft: &mut Draft, site: Site) -> Outcome {
    let Some((statement, step)) = handled_check(site) else {
        return Err(Problem::invalid("this is no `if` with an empty true branch"));
    };
    let is_call =
        matches!(&step.subject.kind, ExprKind::Call(callee, _) if callee.as_name().is_none());
    let keyword =
        if is_call || step.expect.is_some() || step.pattern.is_some() { "" } else { "assert " };
    let (before, after) = (
        statement.span.start as usize..step.span.start as usize,
        step.span.end as usize..statement.span.end as usize,
    );
    let comments = draft.comments_in(before.clone()) + &draft.comments_in(after.clone());
    draft.rewrite(before, &(comments + keyword));
    draft.focus_on(step.span.start);
    draft.replace(after, "");
    Ok(())
}

pub fn handled_check<'a>(
    site: Site<'a>,
) -> Option<(&'a syntax::ast::Statement<'a>, &'a syntax::ast::Step<'a>)> {
    let Site::Statement(position, Some(step)) = site else { return None };
    let StatementKind::If(arms, _) = &position.statement().kind else { return None };
    matches!(&arms[..], [(_, body)] if body.statements.is_empty())
        .then_some((position.statement(), step))
}

fn position_of<'a>(site: Site<'a>) -> Outcome<Position<'a>> {
    match site {
        Site::Statement(position, _) => Ok(position),
        _ => Err(Problem::invalid("choose a step first")),
    }
}

/// Gives a variable another name, in the text from its step's end to `end`.
pub fn rename_uses(draft: &mut Draft, step: &syntax::ast::Step, end: u32, new: &str) -> Outcome {
    let Some(Keep::Let(old, _)) = step.keep.as_ref().filter(|_| !new.is_empty()) else {
        return Ok(());
    };
    let words = super::fold::words_in(draft, step.span.end as usize..end as usize);
    if old.text != new && words.iter().any(|word| &draft.text[word.clone()] == new) {
        return Err(Problem::invalid(format!("later steps use the name `{new}` already")));
    }
    for word in words {
        let is_call = &draft.text[draft.code_after(word.end as u32)] == "("
            && &draft.text[draft.code_before(word.start as u32)] != "send";
        if &draft.text[word.clone()] == old.text && !is_call {
            draft.replace(word, new);
        }
    }
    Ok(())
}

pub fn delete(draft: &mut Draft, subject: &Subject, site: Site) -> Outcome {
    if matches!(site, Site::Start) {
        draft.erase(subject.extent.range());
        return Ok(());
    }
    let position = position_of(site)?;
    let span = position.statement().span;
    if span == position.body.end {
        draft.rewrite(span.range(), &format!("{{{}}}", draft.comments_in(span.range())));
    } else if let [verdict, stop] = &position.body.statements[position.index..]
        && matches!(
            (&verdict.kind, &stop.kind),
            (StatementKind::Verdict(Verdict::Fail, _), StatementKind::Stop)
        )
    {
        // Alone, the `stop` would skip the test's other checks, and pass.
        draft.erase(span.to(stop.span).range());
    } else {
        draft.erase(span.range());
    }
    Ok(())
}

/// A statement takes its comments along.
pub fn shift(draft: &mut Draft, subject: &Subject, from: Site, to: Site) -> Outcome {
    let source = position_of(from)?;
    let span = source.statement().span;
    let (landing, stays) = match to {
        Site::Gap(own) => (
            own.body.end,
            std::ptr::eq(own.body, source.body)
                && (source.index..=source.index + 1).contains(&own.index),
        ),
        Site::Statement(own, _) => (
            own.body.end,
            std::ptr::eq(own.body, source.body)
                && (own.index..=own.index + 1).contains(&source.index),
        ),
        Site::False { statement, .. } | Site::Else(statement) => (statement.span, false),
        _ => (subject.extent, false),
    };
    if stays {
        draft.focus_on(span.start);
        return Ok(());
    } else if span.start <= landing.start && landing.end <= span.end {
        return Err(Problem::invalid("a step cannot be moved into itself"));
    }
    let whole = draft.with_comments(span.range());
    put(draft, subject, to, &draft.lifted(whole.clone()))?;
    if span == source.body.end {
        draft.replace(whole, "{}")
    } else {
        draft.cut(whole)
    }
    Ok(())
}

/// Leads a branch, or a jump that exists, to a step or to the end.
pub fn connect(draft: &mut Draft, subject: &Subject, from: Site, to: Site) -> Outcome {
    let mut new_label = None;
    let jump = match to {
        Site::End | Site::Cleanup => {
            if subject.keyword == "macro" { "return" } else { "stop" }.to_owned()
        }
        Site::Statement(target, _) if target.statement().span != target.body.end => {
            let near =
                target.body.statements[target.index.saturating_sub(1)..=target.index].iter().rev();
            let label = near
                .filter_map(|own| {
                    if let StatementKind::Label(name) = own.kind {
                        Some(name.text.to_owned())
                    } else {
                        None
                    }
                })
                .next();
            let label = label.unwrap_or_else(|| {
                new_label.insert((target, unused_label(draft, subject))).1.clone()
            });
            format!("goto {label}")
        }
        _ => return Err(Problem::invalid("a branch leads to a step, or to the end")),
    };
    match from {
        Site::Statement(own, _)
            if matches!(
                own.statement().kind,
                StatementKind::Goto(_)
                    | StatementKind::Stop
                    | StatementKind::Return(_)
                    | StatementKind::Exit(_)
            ) =>
        {
            let range = own.statement().span.range();
            draft.rewrite(range.clone(), &(draft.comments_in(range) + &jump));
            draft.focus_on_last(0);
        }
        Site::False { step, statement, .. } => {
            handle(draft, subject, step, statement, &jump)?;
            draft.focus_on_last(1);
        }
        Site::Gap(_) | Site::Else(_) => put_alone(draft, subject, from, &jump)?,
        _ => {
            return Err(Problem::invalid(
                "only a circle, a false branch or a jump can be connected",
            ));
        }
    }
    if let Some((target, label)) = new_label {
        draft.add(target, &format!("{label}:"));
    }
    Ok(())
}

fn unused_label(draft: &Draft, subject: &Subject) -> String {
    let words = draft
        .tokens_in(subject.extent.range())
        .iter()
        .filter(|token| token.kind == TokenKind::Word);
    let taken: HashSet<&str> = words.map(|token| &draft.text[token.range()]).collect();
    (1..)
        .map(|count| format!("step{count}"))
        .find(|name| !taken.contains(&**name))
        .unwrap_or_default()
}

fn bodies<'a>(subject: &Subject<'a>) -> impl Iterator<Item = &'a Body<'a>> {
    let others = subject
        .test
        .into_iter()
        .flat_map(|test| [&test.on_failure, &test.on_comm_failure, &test.finally]);
    std::iter::once(subject.body).chain(others.flatten())
}

fn goto_targets<'a>(subject: &Subject<'a>) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for body in bodies(subject) {
        body.walk(&mut |statement| {
            if let StatementKind::Goto(name) = statement.kind {
                names.insert(name.text);
            }
        });
    }
    names
}

/// Removes from an edited text the labels whose last `goto` the edit has taken away.
pub fn without_orphans(
    before: &Subject,
    edited: &Source,
    focus: Option<usize>,
) -> (String, Option<usize>) {
    let tree = syntax::parse(edited, 0);
    let mut draft = Draft::new(&edited.text, &tree.tokens);
    focus.into_iter().for_each(|at| draft.focus_on(at as u32));
    if let Some(after) =
        Subject::at(&tree, &edited.text, before.index).filter(|after| after.name == before.name)
    {
        let orphans = &goto_targets(before) - &goto_targets(&after);
        for body in bodies(&after) {
            body.walk(&mut |statement| match statement.kind {
                StatementKind::Label(name) if orphans.contains(name.text) => {
                    draft.erase(statement.span.range())
                }
                _ => {}
            });
        }
    }
    draft.finish()
}
