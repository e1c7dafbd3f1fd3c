//! Test suites from Mealy machines.
//!
//! A suite is complete for K extra states if every machine with up to K more states that passes it behaves as the
//! model does.

mod classic;
mod convergent;
mod identifiers;
mod separators;
#[cfg(test)]
mod tests;
mod text;
mod tours;

use crate::machine::{Machine, Word};
pub(crate) use separators::Separators;
pub use text::{json_lines, tests};
pub use tours::transition_tour;

const MAX_STATES: usize = 4000;
/// The most words of inputs behind the states, before any is followed by a state's identifier.
const MAX_TRAVERSAL: usize = 5_000_000;
const MAX_SYMBOLS: usize = 200_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Method {
    StateTour,
    TransitionTour,
    W,
    Wp,
    Hsi,
    /// Proves one transition after another, and builds on those that are proven.
    #[default]
    Convergent,
}

/// The tests for a machine that lacks no transition. None is the start of another.
pub fn suite(machine: &Machine, method: Method, extra_states: usize) -> Result<Vec<Word>, String> {
    let machine = &machine.minimal();
    let traversal = (0..extra_states.min(64))
        .fold(machine.edges.len(), |count, _| count.saturating_mul(machine.width.max(2)));
    let mut words = match method {
        Method::StateTour => tours::state_tour(machine),
        Method::TransitionTour => transition_tour(machine),
        _ if machine.states() > MAX_STATES => {
            return Err(format!("a complete suite is limited to models of {MAX_STATES} states"));
        }
        _ if traversal > MAX_TRAVERSAL => {
            return Err(format!(
                "for {extra_states} extra states, the suite would have more than {MAX_TRAVERSAL} parts"
            ));
        }
        Method::Convergent => convergent::suite(machine, extra_states),
        _ => classic::suite(machine, method, extra_states)
            .ok_or(format!("the suite would have more than {MAX_SYMBOLS} steps"))?,
    };
    drop_prefixes(&mut words);
    Ok(words)
}

/// Sorts words, and drops those that another starts with.
pub(crate) fn drop_prefixes(words: &mut Vec<Word>) {
    words.sort_by(|a, b| b.cmp(a));
    words.dedup_by(|shorter, longer| longer.starts_with(shorter));
    words.reverse();
}

/// All words of up to so many inputs, shortest first.
fn all_words(width: usize, length: usize) -> Vec<Word> {
    let longer = |words: &Vec<Word>| {
        Some(
            words
                .iter()
                .flat_map(|word| (0..width).map(move |input| [word, &[input][..]].concat()))
                .collect(),
        )
    };
    let mut levels = vec![vec![Word::new()]];
    (0..length).for_each(|at| levels.extend(longer(&levels[at])));
    levels.concat()
}
