//! Answers a learner's questions: from the cache, or by what is declared.

use std::collections::VecDeque;

use super::cache::Cache;
use super::reduction::Reduction;
use super::search::{self, Search};
use super::tree::{ROOT, Tree};
use super::{Halt, Learned, Observer, Options};
use crate::machine::{Machine, Word};
use crate::{Mealy, derive};

pub struct Teacher<'a> {
    /// What the learner has been told. A journal fills only the cache, so a resumed run asks as the first one did.
    pub tree: Tree,
    /// For each of its nodes, that of the cache, unless outputs are deduced.
    cached: Vec<usize>,
    pub cache: Cache<'a>,
    pub reduction: Option<Reduction>,
    options: &'a Options<'a>,
    observer: &'a mut dyn Observer,
    /// The words to try before any search.
    tests: VecDeque<Word>,
    earlier: Option<Machine>,
    pub search: Search,
    /// The latest hypothesis.
    pub best: Option<Machine>,
    /// The queries that the thesis would count.
    pub queries: u64,
    rounds: u64,
}

impl<'a> Teacher<'a> {
    pub fn new(
        mut cache: Cache<'a>,
        reduction: Option<Reduction>,
        options: &'a Options<'a>,
        observer: &'a mut dyn Observer,
    ) -> Self {
        let earlier = options.earlier.map(|model| model.over(cache.inputs, &mut cache.outputs));
        let (tests, search) = (options.tests.iter().cloned().collect(), Search::new(options.seed));
        Teacher {
            tree: Tree::default(),
            cached: vec![ROOT],
            cache,
            reduction,
            options,
            observer,
            tests,
            earlier,
            search,
            best: None,
            queries: 0,
            rounds: 0,
        }
    }

    pub fn width(&self) -> usize {
        self.cache.inputs.len()
    }

    pub fn step(&mut self, node: usize, input: usize) -> Result<usize, Halt> {
        if let Some(child) = self.tree.child(node, input) {
            return Ok(child);
        }
        let output = match self.reduction.is_some() {
            true => self.deduce(&[self.tree.word(node), vec![input]].concat())?,
            false => {
                let child = self.cache.step(self.cached[node], input)?;
                self.cached.push(child);
                self.cache.tree.output(child)
            }
        };
        self.observer.progress(self.cache.cost);
        Ok(self.tree.add(node, input, output))
    }

    /// The last output of a word, from the least word that has to give the same.
    fn deduce(&mut self, word: &[usize]) -> Result<usize, Halt> {
        let (Some(reduction), cache) = (&self.reduction, &mut self.cache) else { return Ok(0) };
        cache.check_interrupt()?;
        let normal = if self.options.algorithm.is_of_the_thesis() {
            reduction.normal(word)
        } else {
            reduction.normal(&reduction.past(word))
        };
        let node = cache.walk(&normal.word[..=normal.last])?;
        let seen = cache.tree.output(node);
        let output =
            cache.outputs.number(&reduction.restored(normal.renaming, &cache.outputs.all[seen]));
        if let Some(text) = cache
            .statements
            .get(&(normal.word[normal.last], seen))
            .map(|text| reduction.restored(normal.renaming, text))
        {
            cache.statements.entry((word[word.len() - 1], output)).or_insert(text);
        }
        Ok(output)
    }

    pub fn walk(&mut self, node: usize, word: &[usize]) -> Result<usize, Halt> {
        word.iter().try_fold(node, |node, input| self.step(node, *input))
    }

    /// The outputs of `suffix` after `prefix`.
    pub fn outputs(&mut self, prefix: &[usize], suffix: &[usize]) -> Result<Vec<usize>, Halt> {
        let mut node = self.walk(ROOT, prefix)?;
        suffix
            .iter()
            .map(|input| {
                self.step(node, *input)
                    .inspect(|child| node = *child)
                    .map(|child| self.tree.output(child))
            })
            .collect()
    }

    pub fn prefetch(&mut self, words: impl Iterator<Item = Word>) -> Result<(), Halt> {
        if self.cache.instances() > 1 && self.reduction.is_none() {
            self.cache.prefetch(words.collect())
        } else {
            Ok(())
        }
    }

    /// Gives a word to a node and to a state, up to the first output that differs, and tells how far that was.
    pub fn deviation(
        &mut self,
        mut node: usize,
        machine: &Machine,
        state: usize,
        word: &[usize],
    ) -> Result<Option<usize>, Halt> {
        for (at, (input, (_, output))) in word.iter().zip(machine.run(state, word)).enumerate() {
            node = self.step(node, *input)?;
            if self.tree.output(node) != output {
                return Ok(Some(at + 1));
            }
        }
        Ok(None)
    }

    /// The first of the words that shows the machine to be wrong, up to where it does.
    pub fn test(&mut self, machine: &Machine, words: &[Word]) -> Result<Option<Word>, Halt> {
        for batch in words.chunks(self.cache.instances()) {
            self.prefetch(batch.iter().cloned())?;
            for word in batch {
                if let Some(length) = self.deviation(ROOT, machine, 0, word)? {
                    return Ok(Some(word[..length].to_vec()));
                }
            }
        }
        Ok(None)
    }

    fn named(&self, machine: &Machine) -> Mealy {
        Mealy {
            machine: machine.clone(),
            inputs: self.cache.inputs.to_vec(),
            outputs: self.cache.outputs.all.clone(),
            ..Mealy::default()
        }
    }

    pub fn has_oracle(&self) -> bool {
        self.options.oracle.is_some()
    }

    /// Looks for a counterexample in the observations, in the hints, and in walks of so many symbols.
    pub fn glance(&mut self, machine: &Machine, symbols: usize) -> Result<Option<Word>, Halt> {
        self.cache.check_interrupt()?;
        if let Some(word) = self.tree.conflict(machine) {
            return Ok(Some(word));
        }
        let model = self.named(machine);
        if self.best.as_ref() != Some(machine) {
            (self.best, self.rounds) = (Some(machine.clone()), self.rounds + 1);
            self.observer.hypothesis(&model, self.cache.cost);
        }
        if self.has_oracle() {
            return Ok(None);
        } else if let Some(word) = self.hinted(&model)? {
            return Ok(Some(word));
        }
        let mut search = std::mem::take(&mut self.search);
        let found = search.counterexample(self, machine, symbols);
        self.search = search;
        found
    }

    /// A word whose last output shows the hypothesis to be wrong, or nothing if it is accepted.
    pub fn counterexample(&mut self, machine: &Machine) -> Result<Option<Word>, Halt> {
        let [before, after] = search::quotas(machine, &self.tree)
            .map(|quota| (self.options.effort * quota as f64) as usize);
        if let Some(word) = self.glance(machine, before)? {
            return Ok(Some(word));
        }
        let mut suspects = match self.options.oracle {
            Some(oracle) => Vec::from_iter(oracle(&self.named(machine))),
            None => derive::suite(machine, derive::Method::Convergent, self.options.extra_states)
                .map_err(Halt::Limit)?,
        };
        fastrand::Rng::with_seed(self.options.seed).shuffle(&mut suspects);
        let found = self
            .test(machine, &suspects)?
            .map_or_else(|| self.glance(machine, after), |word| Ok(Some(word)))?;
        if found.is_some() || self.reduction.is_none() {
            return Ok(found);
        }
        let mut words: Vec<Word> = suspects
            .into_iter()
            .filter(|_| self.has_oracle())
            .chain(derive::transition_tour(machine))
            .collect();
        if !self.has_oracle() {
            words.extend(self.search.spot_checks(machine, 3.0 * self.options.effort));
        }
        self.spot_check(machine, &words)
    }

    /// Tries where the earlier model differs, the paths that break a rule, and the given tests.
    fn hinted(&mut self, model: &Mealy) -> Result<Option<Word>, Halt> {
        let machine = &model.machine;
        let differences = self
            .earlier
            .iter()
            .flat_map(|earlier| machine.differences(earlier).take(machine.edges.len()));
        let suspects = self.options.suspects.iter().flat_map(|suspects| suspects(model));
        if let Some(word) = self.test(machine, &differences.chain(suspects).collect::<Vec<_>>())? {
            return Ok(Some(word));
        }
        while let Some(word) = self.tests.pop_front() {
            if let Some(word) = self.test(machine, &[word])? {
                return Ok(Some(word));
            }
        }
        Ok(None)
    }

    /// Runs words on the system itself. An output that the machine lacks shows it, or else a declaration, to be wrong.
    fn spot_check(&mut self, machine: &Machine, words: &[Word]) -> Result<Option<Word>, Halt> {
        for word in words {
            let mut node = ROOT;
            for (at, (_, output)) in machine.run(0, word).enumerate() {
                node = self.cache.step(node, word[at])?;
                let actual = self.cache.tree.output(node);
                if actual != output {
                    let deduced = self.outputs(&word[..at], &word[at..=at])?[0];
                    return match deduced == actual {
                        true => Ok(self.tree.conflict(machine)),
                        false => Err(Halt::FalseDeclaration {
                            trace: self.cache.trace(node),
                            deduced: self.cache.outputs.all[deduced].clone(),
                        }),
                    };
                }
            }
        }
        Ok(None)
    }

    pub fn finish(self, halt: Option<Halt>) -> Learned {
        let model = self.best.as_ref().map(|machine| Mealy {
            script: self.cache.script(),
            unfinished: halt.as_ref().map(Halt::to_string),
            ..self.named(&machine.minimal())
        });
        Learned { model, halt, cost: self.cache.cost, queries: self.queries, rounds: self.rounds }
    }
}
