//! Walks that visit every state, or take every transition. Each goes to the nearest that is left.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::machine::{Machine, Word};

/// A shortest word from a state whose last transition is wanted.
fn nearest(machine: &Machine, from: usize, wanted: &[bool]) -> Option<Word> {
    let (mut before, mut open) = (FxHashMap::from_iter([(from, None)]), VecDeque::from([from]));
    while let Some(state) = open.pop_front() {
        // One that stays in the state comes first, as there may be no way back.
        let inputs = (0..machine.width).filter(|input| wanted[state * machine.width + input]);
        if let Some(input) = inputs.min_by_key(|input| machine.step(state, *input).0 != state) {
            let mut word: Word =
                std::iter::successors(Some((state, input)), |(state, _)| before[state])
                    .map(|(_, input)| input)
                    .collect();
            word.reverse();
            return Some(word);
        }
        for input in 0..machine.width {
            let (to, _) = machine.step(state, input);
            before.entry(to).or_insert_with(|| {
                open.push_back(to);
                Some((state, input))
            });
        }
    }
    None
}

/// `served` names the transitions that are no longer wanted once one has been taken.
fn tour<I: IntoIterator<Item = usize>>(
    machine: &Machine,
    mut wanted: Vec<bool>,
    served: impl Fn(usize) -> I,
) -> Vec<Word> {
    let (mut words, mut word, mut state) = (Vec::new(), Word::new(), 0);
    loop {
        match nearest(machine, state, &wanted) {
            Some(way) => {
                for input in way {
                    served(state * machine.width + input)
                        .into_iter()
                        .for_each(|transition| wanted[transition] = false);
                    state = machine.step(state, input).0;
                    word.push(input);
                }
            }
            None if word.is_empty() => return words,
            None => {
                words.push(std::mem::take(&mut word));
                state = 0;
            }
        }
    }
}

pub fn transition_tour(machine: &Machine) -> Vec<Word> {
    tour(machine, vec![true; machine.edges.len()], |transition| [transition])
}

pub fn state_tour(machine: &Machine) -> Vec<Word> {
    let mut entries = vec![Vec::new(); machine.states()];
    machine.edges.iter().enumerate().for_each(|(at, (to, _))| entries[*to].push(at));
    let words = tour(machine, machine.edges.iter().map(|(to, _)| *to != 0).collect(), |taken| {
        entries[machine.edges[taken].0].iter().copied()
    });
    if words.is_empty() { vec![vec![0]] } else { words }
}
