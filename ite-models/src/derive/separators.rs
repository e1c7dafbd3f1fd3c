//! A shortest word that tells each two states apart.

use std::collections::VecDeque;

use crate::machine::{Machine, Word};

pub struct Separators<'a> {
    machine: &'a Machine,
    /// For each pair of states, the first input of its word.
    first: Vec<u32>,
}

const NONE: u32 = u32::MAX;

impl<'a> Separators<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let (count, width) = (machine.states(), machine.width);
        let (mut first, mut open, mut sources) =
            (vec![NONE; count * count], VecDeque::new(), vec![Vec::new(); count * width]);
        machine
            .edges
            .iter()
            .enumerate()
            .for_each(|(at, (to, _))| sources[to * width + at % width].push(at / width));
        let mut found = |a: usize, b: usize, input: usize, open: &mut VecDeque<_>| {
            if first[a * count + b] == NONE {
                (first[a * count + b], first[b * count + a]) = (input as u32, input as u32);
                open.push_back((a as u32, b as u32));
            }
        };
        for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let input =
                (0..width).find(|input| machine.step(a, *input).1 != machine.step(b, *input).1);
            input.into_iter().for_each(|input| found(a, b, input, &mut open));
        }
        while let Some((a, b)) = open.pop_front() {
            for input in 0..width {
                for &a in &sources[a as usize * width + input] {
                    sources[b as usize * width + input]
                        .iter()
                        .for_each(|&b| found(a, b, input, &mut open));
                }
            }
        }
        Separators { machine, first }
    }

    pub fn find(&self, a: usize, b: usize) -> Option<Word> {
        (self.first[a * self.machine.states() + b] != NONE).then(|| self.word(a, b))
    }

    /// The two states differ.
    pub fn word(&self, mut a: usize, mut b: usize) -> Word {
        let mut word = Word::new();
        loop {
            let input = self.first[a * self.machine.states() + b] as usize;
            word.push(input);
            match (self.machine.step(a, input), self.machine.step(b, input)) {
                (ours, theirs) if ours.1 != theirs.1 => return word,
                (ours, theirs) => (a, b) = (ours.0, theirs.0),
            }
        }
    }
}
