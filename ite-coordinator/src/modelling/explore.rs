//! `ite explore`

use std::path::PathBuf;

use ite_core::diagnostic::{closest, quoted};
use ite_core::expr::Relation;
use ite_core::model::LabelRule;
use ite_core::pattern::Pattern;
use ite_core::{Diagnostic, Value};
use ite_driver::{Declarations, Named, Stopped};
use ite_models::explore::{self, Flaw};
use ite_models::space::{Space, Stop};

use super::{Whereabouts, indented};
use crate::check::Format;
use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// A declared model, or a file: .ite, .dot or .aut
    model: String,
    /// Also check the rules about `input` and `output` in this .ite file
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    whereabouts: Whereabouts,
}

fn with_path(error: Diagnostic, path: Vec<String>) -> Diagnostic {
    error.note(if path.is_empty() {
        "at the start".to_owned()
    } else {
        format!("after:\n{}", indented(path).trim_end())
    })
}

/// A rule may well name a label that never occurs, but hardly one that is close to another.
fn misspellings(space: &Space, rule: &LabelRule) -> impl Iterator<Item = String> {
    rule.atoms.iter().filter_map(|(is_input, pattern)| {
        let Pattern::Compare(Relation::Equal, label) = pattern else { return None };
        let Some(Value::Str(label)) = label.literal() else { return None };
        let (side, near) = [*is_input, !is_input]
            .into_iter()
            .find_map(|side| Some((side, closest(label, space.labels.texts(side))?)))?;
        let atom = |is_input, text| {
            format!("`{} {}`", if is_input { "input" } else { "output" }, quoted(text))
        };
        space.labels.find(label, *is_input).is_none().then(|| {
            format!("{} never occurs: did you mean {}?", atom(*is_input, label), atom(side, near))
        })
    })
}

pub fn explore(arguments: &Arguments) -> Outcome {
    let (named, more) = (
        arguments.whereabouts.open(&arguments.model)?,
        arguments.rules.as_deref().map(|file| Declarations::around(file, None)).transpose()?,
    );
    let mut rules: Vec<_> = named
        .declared()
        .into_iter()
        .flat_map(|(all, model)| model.alphabet.rules.iter().map(move |rule| (all, rule)))
        .collect();
    if let Some((all, model)) = named.declared() {
        let is_given = |file: &PathBuf| all.is_in(model.alphabet.span, file);
        let beside = all.models.rules.iter().filter(|rule| {
            rule.span.file == model.alphabet.span.file
                && !arguments.rules.as_ref().is_some_and(is_given)
        });
        rules.extend(beside.map(|rule| (all, rule)));
    }
    if let Some((all, file)) = more.as_ref().zip(arguments.rules.as_ref()) {
        let (own, count) = (
            all.models.rules.iter().chain(all.models.alphabets.iter().flat_map(|own| &own.rules)),
            rules.len(),
        );
        rules.extend(own.filter(|rule| all.is_in(rule.span, file)).map(|rule| (all, rule)));
        (rules.len() > count).then_some(()).ok_or_else(|| {
            Diagnostic::error(format!("{} has no rule about `input` or `output`", file.display()))
        })?;
    }
    let mut space = arguments.whereabouts.space(&named)?;
    let (mut explored, mut errors) = (explore::explore(&mut space), Vec::new());
    let mut stop = explored.stop.take();
    let flaws = explored.flaws.iter().map(|(flaw, state)| match (flaw, &named) {
        (Flaw::Invariant(span), Named::Declared(all, _)) => {
            (all.models.suite.error(*span, "this invariant does not hold"), *state)
        }
        _ => (Diagnostic::error("deadlock: nothing can happen any more"), *state),
    });
    let fault = stop.take_if(|stop| matches!(stop, Stop::Fault(..))).and_then(|stop| {
        if let Stop::Fault(error, state) = stop { Some((error, state as u32)) } else { None }
    });
    let mut warnings = Vec::new();
    let is_whole = stop.is_none() && fault.is_none();
    for (error, state) in flaws.chain(fault) {
        let (error, values) =
            (with_path(error, explored.trace(&mut space, state)), space.describe(state));
        errors.push(if values.is_empty() {
            error
        } else {
            error.note(format!("in the state {}", values.join(", ")))
        });
    }
    for (all, rule) in rules.into_iter().filter(|_| is_whole) {
        warnings.extend(
            misspellings(&space, rule)
                .map(|text| all.models.suite.error(rule.span, text).into_warning()),
        );
        match explore::offence(&mut space, rule) {
            Ok(path) => errors.extend(path.map(|path| {
                let error = all
                    .models
                    .suite
                    .error(rule.span, format!("the model breaks the rule {:?}", rule.name));
                with_path(error, path.into_iter().map(|label| space.labels.show(label)).collect())
            })),
            Err(limit) => stop = Some(limit),
        }
    }
    if arguments.format == Format::Json {
        let diagnostics: Vec<_> =
            warnings.iter().chain(&errors).map(crate::check::as_json).collect();
        let json = serde_json::json!({ "states": explored.states, "transitions": explored.transitions, "complete": is_whole, "diagnostics": diagnostics });
        terminal::print(&format!("{json:#}\n"))?;
    } else {
        terminal::diagnose(&warnings);
        terminal::diagnose(&errors);
        terminal::print(&format!(
            "{}{} states, {} transitions\n",
            if is_whole { "" } else { "at least " },
            explored.states,
            explored.transitions
        ))?;
    }
    match stop {
        _ if !errors.is_empty() => Ok(Answer::No),
        Some(stop) => Err(Stopped(stop, &space).into()),
        None => Ok(Answer::Yes),
    }
}
