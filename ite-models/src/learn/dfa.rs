//! L* on the thesis's encoding of a system as a DFA (definition 8.5), with its filters.
//!
//! The symbols are the inputs, and then the parts of outputs between `+`. `-` has no part.

use rustc_hash::FxHashSet;

use super::Halt;
use super::table::{Cells, States, Table};
use super::teacher::Teacher;
use super::tree::{ROOT, Tree};
use crate::machine::{Machine, Word};
use crate::names::Names;

const SILENCE: &str = "-";

struct Membership<'t, 'a> {
    teacher: &'t mut Teacher<'a>,
    filters: [bool; 6],
    /// The parts of outputs that have been seen.
    parts: Names,
    /// The words that have been rated, with their prefixes. A node's output is 1 if it is a prefix of a member.
    members: Tree,
    rated: FxHashSet<Word>,
    refused: FxHashSet<Word>,
    /// The members that have been rated, each as the least of its equals.
    normal: FxHashSet<(Word, usize, usize)>,
}

impl Membership<'_, '_> {
    fn inputs(&self, word: &[usize]) -> Word {
        word.iter().copied().filter(|symbol| *symbol < self.teacher.width()).collect()
    }

    /// The inputs, each followed by its outputs.
    fn trace(&mut self, inputs: &[usize]) -> Result<Word, Halt> {
        let (mut trace, width) = (Word::new(), self.teacher.width());
        for (input, output) in inputs.iter().zip(self.teacher.outputs(&[], inputs)?) {
            let label = &self.teacher.cache.outputs.all[output];
            trace.push(*input);
            trace.extend(
                label
                    .split('+')
                    .filter(|_| label != SILENCE)
                    .map(|part| width + self.parts.number(part)),
            );
        }
        Ok(trace)
    }

    /// What filters 1 to 4 make of a word.
    fn filtered(&self, word: &[usize]) -> Option<bool> {
        let ([prefixes, extensions, determinism, completion, ..], width) =
            (self.filters, self.teacher.width());
        if extensions && (0..word.len()).any(|length| self.refused.contains(&word[..length])) {
            return Some(false);
        }
        let mut node = ROOT;
        for &symbol in word {
            let Some(child) = self.members.child(node, symbol) else {
                let (other, _) = self.members.children(node).next()?;
                return (if other >= width { determinism } else { completion && symbol >= width })
                    .then_some(false);
            };
            node = child;
        }
        (prefixes && word.len() + self.rated.len() > 0).then_some(true)
    }

    /// The Mealy machine that a DFA stands for, if it is one at all.
    fn machine(&mut self, states: &States) -> Machine {
        let (width, mut stable) = (self.teacher.width(), vec![0]);
        let mut machine = Machine { width, edges: Vec::new() };
        while let Some(&from) = stable.get(machine.states()) {
            for input in 0..width {
                let (mut state, mut parts) = (states[from].1[input], Vec::new());
                while let Some(part) = states[state].1[width..]
                    .iter()
                    .position(|to| states[*to].0[0] == 1)
                    .filter(|_| parts.len() < states.len())
                {
                    parts.push(&*self.parts.all[part]);
                    state = states[state].1[width + part];
                }
                let label = if parts.is_empty() { SILENCE.to_owned() } else { parts.join("+") };
                let to = stable.iter().position(|own| *own == state).unwrap_or(stable.len());
                stable.extend((to == stable.len()).then_some(state));
                machine.edges.push((to, self.teacher.cache.outputs.number(&label)));
            }
        }
        machine
    }
}

impl Cells for Membership<'_, '_> {
    fn width(&self) -> usize {
        self.teacher.width() + self.parts.all.len()
    }

    fn cell(&mut self, word: &[usize]) -> Result<u32, Halt> {
        let known = if self.rated.contains(word) {
            Some(true)
        } else {
            self.refused.contains(word).then_some(false)
        };
        if let Some(is_member) = known.or_else(|| self.filtered(word)) {
            return Ok(is_member.into());
        }
        let inputs = self.inputs(word);
        let trace = self.trace(&inputs)?;
        if !trace.starts_with(word) {
            self.teacher.queries += 1;
            self.refused.insert(word.to_vec());
            return Ok(0);
        }
        let (normal, missing) = (
            self.teacher.reduction.as_ref().map(|reduction| reduction.normal(&inputs)),
            trace.len() - word.len(),
        );
        let is_new = normal.is_none_or(|normal| {
            self.normal.insert((normal.word, missing, normal.last * missing.min(1)))
        });
        self.teacher.queries += u64::from(is_new);
        self.rated.insert(word.to_vec());
        word.iter().fold(ROOT, |node, symbol| {
            self.members.child(node, *symbol).unwrap_or_else(|| self.members.add(node, *symbol, 1))
        });
        Ok(1)
    }
}

/// The shortest word along a true trace that the DFA rates wrongly: a prefix, or a prefix with another output.
fn misrated(states: &States, trace: &[usize], width: usize) -> Word {
    let mut state = 0;
    for at in 0..=trace.len() {
        let (next, is_member) = (&states[state].1, |to: &usize| states[*to].0[0] == 1);
        let wrong = (width..next.len())
            .find(|symbol| is_member(&next[*symbol]) && trace.get(at) != Some(symbol));
        match (wrong, trace.get(at).and_then(|symbol| next.get(*symbol)).filter(|to| is_member(to)))
        {
            (Some(symbol), _) => return [&trace[..at], &[symbol]].concat(),
            (None, Some(to)) => state = *to,
            (None, None) => return trace[..trace.len().min(at + 1)].to_vec(),
        }
    }
    trace.to_vec()
}

pub fn learn(teacher: &mut Teacher, filters: [bool; 6]) -> Result<(), Halt> {
    let (parts, members, rated, refused, normal) = Default::default();
    let (mut cells, mut table) = (
        Membership { teacher, filters, parts, members, rated, refused, normal },
        Table::new(vec![Word::new()]),
    );
    loop {
        let states = table.complete(&mut cells)?;
        let machine = cells.machine(&states);
        let Some(inputs) = cells.teacher.counterexample(&machine)? else { return Ok(()) };
        table.add_prefixes(&misrated(&states, &cells.trace(&inputs)?, machine.width));
    }
}
