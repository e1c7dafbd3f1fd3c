//! For each state, few and short words that tell it from all others.

use super::separators::Separators;
use crate::machine::{Machine, Word};

const MAX_LENGTH: usize = 16;
/// Bounds the breadth of a search in a large machine.
const WORK: usize = 1_000_000;

/// A word that is being grown.
#[derive(Clone)]
struct Partial {
    word: Word,
    state: usize,
    /// The states that the others are in which may still be told apart, each with how many they are.
    open: Vec<(usize, usize)>,
    told: usize,
    /// Those that have come to the same state, so that only another word can tell them apart.
    merged: usize,
}

impl Partial {
    fn then(&self, machine: &Machine, input: usize) -> Partial {
        let (state, output) = machine.step(self.state, input);
        let mut next =
            Partial { word: [&self.word[..], &[input]].concat(), state, open: Vec::new(), ..*self };
        for &(other, count) in &self.open {
            match machine.step(other, input) {
                (_, theirs) if theirs != output => next.told += count,
                (to, _) if to == state => next.merged += count,
                (to, _) => next.open.push((to, count)),
            }
        }
        next.open.sort_unstable();
        next.open.dedup_by(|later, earlier| {
            later.0 == earlier.0 && {
                earlier.1 += later.1;
                true
            }
        });
        next
    }
}

/// The best word of each length that a beam search finds, among those that pass only through `allowed` states.
fn promising(
    machine: &Machine,
    state: usize,
    others: &[usize],
    allowed: &dyn Fn(usize) -> bool,
) -> Vec<Word> {
    let breadth = (WORK / (machine.edges.len() * machine.states())).clamp(1, 100);
    let open = others.iter().map(|other| (*other, 1)).collect();
    let (mut beam, mut best, mut told) =
        (vec![Partial { word: Word::new(), state, open, told: 0, merged: 0 }], Vec::new(), 0);
    let mut seen = rustc_hash::FxHashSet::default();
    for _ in 0..MAX_LENGTH {
        beam = beam
            .iter()
            .flat_map(|partial| {
                (0..machine.width)
                    .filter(|input| allowed(machine.step(partial.state, *input).0))
                    .map(|input| partial.then(machine, input))
            })
            .collect();
        beam.sort_by_key(|own| (std::cmp::Reverse(own.told), machine.is_sink(own.state)));
        if let Some(first) = beam.first().filter(|first| first.told > told) {
            told = first.told;
            best.push(first.word.clone());
        }
        beam.retain(|own| {
            others.len() - own.merged > told
                && seen.insert((own.state, own.merged, own.open.clone()))
        });
        beam.sort_by_key(|own| 2 * own.merged + others.len() - own.told);
        beam.truncate(breadth);
    }
    best
}

/// Sets of words that each tell a state from all others. Some keep near it, by its distance from each state.
pub fn identifiers(
    machine: &Machine,
    separators: &Separators,
    state: usize,
    distance: &dyn Fn(usize) -> u16,
) -> Vec<Vec<Word>> {
    let others: Vec<usize> = (0..machine.states()).filter(|other| *other != state).collect();
    let untold = |others: &[usize], word: &Word| -> Vec<usize> {
        others
            .iter()
            .copied()
            .filter(|other| machine.separation(state, *other, word).is_none())
            .collect()
    };
    // Behind a first word come those that tell the most.
    let completed = |first: Word| {
        let (mut left, mut words) = (untold(&others, &first), vec![first]);
        while let Some(&other) = left.first() {
            let next = promising(machine, state, &left, &|_| true)
                .pop()
                .unwrap_or_else(|| separators.word(state, other));
            left = untold(&left, words.push_mut(next));
        }
        words
    };
    let mut firsts: Vec<Word> = [0, 1, u16::MAX - 1, u16::MAX]
        .iter()
        .flat_map(|most| {
            promising(machine, state, &others, &|own| distance(own) <= *most)
                .into_iter()
                .rev()
                .take(3)
        })
        .collect();
    firsts.extend(others.first().map(|other| separators.word(state, *other)));
    firsts.sort();
    firsts.dedup();
    firsts.into_iter().map(completed).collect()
}
