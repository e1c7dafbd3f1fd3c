//! The ioco family (Tretmans): whether an implementation conforms to a specification.

pub mod online;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashSet;

use crate::space::{Set, Space, Stop};

pub const QUIESCENCE: &str = "quiescence";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    /// After each trace of the specification, only its outputs.
    Ioco,
    /// The same, for the traces whose inputs it is sure to take.
    Uioco,
    /// And the implementation is sure to take those inputs too.
    Wioco,
    /// The specification is the environment. Each is sure to take what the other gives.
    Eco,
}

#[derive(Debug, PartialEq)]
pub struct Counterexample {
    /// As the implementation sees it: `?input`, `!output` or quiescence.
    pub trace: Vec<String>,
    pub offence: String,
}

/// What one side may do, by the labels' texts and by whether they are inputs of the implementation.
type Moves = BTreeMap<Option<(String, bool)>, Set>;

struct Side {
    moves: Moves,
    /// The texts of the inputs that it is sure to take.
    sure: Vec<String>,
}

fn side(space: &mut Space, set: &Set, is_mirrored: bool) -> Result<Side, Stop> {
    let (afters, sure) = (space.afters(set)?, space.sure_inputs(set)?);
    let named = |label: u32| {
        (space.labels[label].text.clone(), space.labels[label].is_input != is_mirrored)
    };
    Ok(Side {
        moves: afters.into_iter().map(|(label, set)| (label.map(named), set)).collect(),
        sure: sure.into_iter().map(|label| named(label).0).collect(),
    })
}

fn shown(label: &Option<(String, bool)>) -> String {
    label.as_ref().map_or(QUIESCENCE.to_owned(), |(text, is_input)| {
        format!("{}{text}", if *is_input { '?' } else { '!' })
    })
}

fn offence(relation: Relation, ours: &Side, theirs: &Side) -> Option<String> {
    let outputs = |side: &Side| {
        side.moves
            .keys()
            .filter(|label| !matches!(label, Some((_, true))))
            .cloned()
            .collect::<Vec<_>>()
    };
    let (is_allowed, wanted): (&dyn Fn(&Option<_>) -> bool, _) = match relation {
        Relation::Eco => (
            &|label: &Option<(String, bool)>| {
                label.as_ref().is_none_or(|(text, _)| theirs.sure.contains(text))
            },
            theirs
                .moves
                .keys()
                .flatten()
                .filter(|(_, is_input)| *is_input)
                .map(|(text, _)| text)
                .collect::<Vec<_>>(),
        ),
        _ => (
            &|label| theirs.moves.contains_key(label),
            theirs.sure.iter().filter(|_| relation == Relation::Wioco).collect(),
        ),
    };
    let allowed = outputs(theirs)
        .iter()
        .filter(|label| is_allowed(label))
        .map(shown)
        .collect::<Vec<_>>()
        .join(", ");
    let wrong = outputs(ours).into_iter().find(|label| !is_allowed(label));
    let wrong = wrong.map(|label| {
        format!(
            "the implementation may show {}, and allowed is: {}",
            shown(&label),
            if allowed.is_empty() { "nothing" } else { &allowed }
        )
    });
    wrong.or_else(|| {
        wanted
            .into_iter()
            .find(|input| !ours.sure.contains(input))
            .map(|input| format!("the implementation may refuse ?{input}"))
    })
}

/// A shortest trace after which the two part.
pub fn between(
    implementation: &mut Space,
    specification: &mut Space,
    relation: Relation,
) -> Result<Option<Counterexample>, Stop> {
    let start = (implementation.closure([0])?, specification.closure([0])?);
    let (mut met, mut open, mut steps) = (
        FxHashSet::from_iter([start.clone()]),
        VecDeque::from([(start, None)]),
        Vec::<(Option<usize>, String)>::new(),
    );
    while let Some(((own, other), last)) = open.pop_front() {
        let (mut ours, theirs) = (
            side(implementation, &own, false)?,
            side(specification, &other, relation == Relation::Eco)?,
        );
        if let Some(offence) = offence(relation, &ours, &theirs) {
            let mut trace: Vec<String> = std::iter::successors(last, |at: &usize| steps[*at].0)
                .map(|at| steps[at].1.clone())
                .collect();
            trace.reverse();
            return Ok(Some(Counterexample { trace, offence }));
        }
        for (label, other) in theirs.moves {
            let is_followed = match (relation, &label) {
                (Relation::Eco, None) => false,
                (Relation::Uioco | Relation::Wioco, Some((text, true))) => {
                    theirs.sure.contains(text)
                }
                _ => true,
            };
            if let Some(pair) = ours
                .moves
                .remove(&label)
                .map(|own| (own, other))
                .filter(|pair| is_followed && met.insert(pair.clone()))
            {
                steps.push((last, shown(&label)));
                open.push_back((pair, Some(steps.len() - 1)));
            }
        }
        specification.check_limit(met.len())?;
    }
    Ok(None)
}
