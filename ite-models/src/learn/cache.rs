//! The one way to the system. It is only asked what the tree does not know, and all that reaches it is counted.

use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;

use super::journal::{Entry, Journal};
use super::tree::{ROOT, Tree};
use super::{Cost, Halt};
use crate::machine::Word;
use crate::names::Names;
use crate::{Lost, Output, Script, System};

/// The most observations that are kept.
const MAX_NODES: usize = 50_000_000;

pub struct Cache<'a> {
    pub tree: Tree,
    pub inputs: &'a [String],
    pub outputs: Names,
    pub cost: Cost,
    /// The first serves all but `prefetch`.
    systems: Vec<Box<dyn System + 'a>>,
    /// The node that the first system is at.
    position: Option<usize>,
    budget: u64,
    interrupted: &'a AtomicBool,
    journal: Option<Journal>,
    /// By input and output.
    pub statements: FxHashMap<(usize, usize), String>,
}

impl<'a> Cache<'a> {
    pub fn new(
        inputs: &'a [String],
        systems: Vec<Box<dyn System + 'a>>,
        budget: u64,
        interrupted: &'a AtomicBool,
    ) -> Self {
        let (tree, outputs, cost, statements) = Default::default();
        Cache {
            tree,
            inputs,
            outputs,
            cost,
            systems,
            position: None,
            budget,
            interrupted,
            journal: None,
            statements,
        }
    }

    /// Takes in what the journal has, and adds to it from now on.
    pub fn resume(&mut self, mut journal: Journal) -> Result<(), String> {
        for (parent, input, label, statements) in std::mem::take(&mut journal.entries) {
            let fits = parent < self.tree.size() && input < self.inputs.len();
            if !fits
                || self
                    .admit(parent, input, Output { label, statements, patterns: Vec::new() })
                    .is_err()
            {
                return Err(format!("{} is damaged", journal.path.display()));
            }
        }
        self.journal = Some(journal);
        Ok(())
    }

    pub fn instances(&self) -> usize {
        self.systems.len()
    }

    pub fn script(&self) -> Option<Script> {
        let steps = self.statements.iter().map(|((input, output), text)| {
            ((self.inputs[*input].clone(), self.outputs.all[*output].clone()), text.clone())
        });
        (!self.statements.is_empty())
            .then(|| Script { steps: steps.collect(), ..Script::default() })
    }

    fn note(&mut self, entry: Entry) -> Result<(), Halt> {
        let Some(journal) = &mut self.journal else { return Ok(()) };
        journal.write(&entry).map_err(|error| {
            Halt::Failed(format!("cannot write {}: {error}", journal.path.display()))
        })
    }

    /// A word with its outputs, one step on each line.
    pub fn trace(&self, node: usize) -> Vec<String> {
        let step = |node| {
            format!(
                "{} / {}",
                self.inputs[self.tree.parent(node).1],
                self.outputs.all[self.tree.output(node)]
            )
        };
        self.tree.path(node).into_iter().map(step).collect()
    }

    /// Adds an answer to the tree, or checks it against the one that is there.
    fn admit(
        &mut self,
        node: usize,
        input: usize,
        Output { label, statements, .. }: Output,
    ) -> Result<usize, Halt> {
        let output = self.outputs.number(&label);
        match self.tree.child(node, input) {
            Some(child) if self.tree.output(child) == output => Ok(child),
            Some(child) => {
                let now =
                    [self.trace(node), vec![format!("{} / {label}", self.inputs[input])]].concat();
                Err(Halt::NotDeterministic([self.trace(child), now]))
            }
            None if self.tree.size() > MAX_NODES => {
                Err(Halt::Limit(format!("{MAX_NODES} observations are the limit")))
            }
            None => {
                let statements =
                    statements.filter(|_| !self.statements.contains_key(&(input, output)));
                self.statements.extend(statements.clone().map(|text| ((input, output), text)));
                self.note((node, input, label, statements))?;
                Ok(self.tree.add(node, input, output))
            }
        }
    }

    pub fn check_interrupt(&self) -> Result<(), Halt> {
        if self.interrupted.load(Ordering::Relaxed) { Err(Halt::Interrupted) } else { Ok(()) }
    }

    pub fn step(&mut self, node: usize, input: usize) -> Result<usize, Halt> {
        if let Some(child) = self.tree.child(node, input) {
            return Ok(child);
        }
        // The system goes on from where it is, if that lies on the way.
        let (mut word, mut at) = (vec![input], node);
        while at != ROOT && Some(at) != self.position {
            let (parent, input) = self.tree.parent(at);
            word.push(input);
            at = parent;
        }
        self.check_interrupt()?;
        if self.cost.symbols + word.len() as u64 > self.budget {
            return Err(Halt::Budget);
        } else if self.position.take() != Some(at) {
            self.cost.resets += 1;
            self.systems[0].reset()?;
        }
        for input in word.into_iter().rev() {
            self.cost.symbols += 1;
            let output = self.systems[0].step(input)?;
            at = self.admit(at, input, output)?;
        }
        self.position = Some(at);
        Ok(at)
    }

    pub fn walk(&mut self, word: &[usize]) -> Result<usize, Halt> {
        word.iter().try_fold(ROOT, |node, input| self.step(node, *input))
    }

    /// With several instances of the system, has them share the words that the tree does not know.
    pub fn prefetch(&mut self, mut words: Vec<Word>) -> Result<(), Halt> {
        if self.systems.len() < 2 {
            return Ok(());
        }
        words.sort();
        words.dedup_by(|later, earlier| {
            later.starts_with(earlier) && {
                std::mem::swap(later, earlier);
                true
            }
        });
        let mut left = self.budget - self.cost.symbols;
        words.retain(|word| {
            word.iter().try_fold(ROOT, |node, input| self.tree.child(node, *input)).is_none()
        });
        words.retain(|word| {
            left.checked_sub(word.len() as u64).inspect(|rest| left = *rest).is_some()
        });
        for batch in words.chunks(self.systems.len()).filter(|batch| batch.len() > 1) {
            self.check_interrupt()?;
            self.position = None;
            self.systems[0].rest()?;
            let runs: Vec<_> = std::thread::scope(|scope| {
                let threads: Vec<_> = self
                    .systems
                    .iter_mut()
                    .zip(batch)
                    .map(|(system, word)| scope.spawn(|| run(&mut **system, word)))
                    .collect();
                threads.into_iter().flat_map(|thread| thread.join()).collect()
            });
            let mut end = Ok(());
            for (word, (outputs, result)) in batch.iter().zip(runs) {
                self.cost.resets += 1;
                self.cost.symbols += outputs.len() as u64;
                word.iter()
                    .zip(outputs)
                    .try_fold(ROOT, |node, (input, output)| self.admit(node, *input, output))?;
                end = end.and(result);
            }
            end?;
        }
        Ok(())
    }
}

fn run(system: &mut dyn System, word: &[usize]) -> (Vec<Output>, Result<(), Lost>) {
    let mut outputs = Vec::new();
    let mut all = || {
        system.reset()?;
        word.iter().try_for_each(|input| system.step(*input).map(|output| outputs.push(output)))?;
        system.rest()
    };
    let result = all();
    (outputs, result)
}
