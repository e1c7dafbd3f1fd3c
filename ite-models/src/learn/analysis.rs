//! Finds the transition that a counterexample shows to be wrong, after Rivest and Schapire.

use super::Halt;
use super::teacher::Teacher;
use super::tree::ROOT;
use crate::machine::{Machine, Word};

impl Teacher<'_> {
    /// `access` reaches each state, and the machine is right on each such word with one input more.
    ///
    /// Gives a position in a counterexample, and that counterexample. The rest behind the position tells the transition
    /// there from the state that it is said to lead to.
    pub fn wrong_transition(
        &mut self,
        machine: &Machine,
        access: &[Word],
        word: Word,
    ) -> Result<(usize, Word), Halt> {
        let (at, mut word) = self.bisect(machine, access, word)?;
        // Every other transition to that state will be given the rest, so it pays to cut cycles out of it.
        let (from, mut rest) = (machine.after(0, &word[..at]), word.split_off(at + 1));
        let (prefix, to) = ([&access[from][..], &word[at..]].concat(), machine.after(0, &word));
        let (node, length) = (self.walk(ROOT, &prefix)?, rest.len());
        let mut start = 0;
        while start + 1 < rest.len() {
            let states: Vec<usize> = [to]
                .into_iter()
                .chain(machine.run(to, &rest[..rest.len() - 1]).map(|(state, _)| state))
                .collect();
            let ends: Vec<usize> =
                (start + 1..states.len()).filter(|end| states[*end] == states[start]).collect();
            let mut tries: Vec<usize> =
                ends.last().into_iter().chain(ends.first()).copied().collect();
            tries.dedup();
            start += 1;
            for end in tries {
                let shorter = [&rest[..start - 1], &rest[end..]].concat();
                if let Some(length) = self.deviation(node, machine, to, &shorter)? {
                    (rest, start) = (shorter[..length].to_vec(), start - 1);
                    break;
                }
            }
        }
        if rest.len() < length {
            self.bisect(machine, access, [prefix, rest].concat())
        } else {
            Ok((at, [word, rest].concat()))
        }
    }

    /// Most faults lie near the end, so the search starts there.
    fn bisect(
        &mut self,
        machine: &Machine,
        access: &[Word],
        mut word: Word,
    ) -> Result<(usize, Word), Halt> {
        // From the state at `wrong`, the rest of the word deviates, and from that at `right` it does not.
        let (mut wrong, mut right, mut stride) = (0, word.len() - 1, 1);
        while wrong + 1 < right {
            let middle = right.saturating_sub(stride).max((wrong + right) / 2);
            let state = machine.after(0, &word[..middle]);
            let node = self.walk(ROOT, &access[state])?;
            match self.deviation(node, machine, state, &word[middle..])? {
                Some(length) => {
                    word.truncate(middle + length);
                    (wrong, right) = (middle, right.min(word.len() - 1));
                }
                None => (right, stride) = (middle, stride * 2),
            }
        }
        let from = machine.after(0, &word[..wrong]);
        self.outputs(&access[from], &word[wrong..])?;
        self.outputs(&access[machine.step(from, word[wrong]).0], &word[wrong + 1..])?;
        Ok((wrong, word))
    }
}
