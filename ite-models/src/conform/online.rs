//! Testing a live system against a model, on the fly.
//!
//! Each input is given when the system is quiescent, so that none can cross an output on its way.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;
use ite_core::model::parts;
use rustc_hash::FxHashMap;

use super::Relation;
use crate::space::{Set, Space, Stop};
use crate::witness::{self, Exchange};
use crate::{Lost, System};

/// How far a search for an uncovered goal looks.
const LOOKAHEAD: usize = 20_000;
/// How often a shorter run is tried, because the system may choose otherwise.
const ATTEMPTS: usize = 3;
const MAX_SHRINKING: usize = 300;

pub struct Options {
    pub relation: Relation,
    pub seed: u64,
    /// The inputs in all, and between two resets.
    pub steps: usize,
    pub length: usize,
}

#[derive(Debug)]
pub enum Halt {
    Lost(Lost),
    Model(Stop),
}

impl From<Lost> for Halt {
    fn from(lost: Lost) -> Halt {
        Halt::Lost(lost)
    }
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Halt {
        Halt::Model(stop)
    }
}

#[derive(Default)]
pub struct Tested {
    pub steps: usize,
    pub runs: usize,
    pub goals: BTreeSet<usize>,
    /// A run, made short, whose last reaction is not allowed.
    pub failure: Option<Vec<Exchange>>,
}

struct Tester<'t, 'a> {
    space: &'t mut Space<'a>,
    system: &'t mut dyn System,
    /// The system's number for each label that it can be given.
    inputs: FxHashMap<u32, usize>,
    relation: Relation,
    random: Rng,
    /// How often each input has been given in each state.
    given: FxHashMap<(u32, u32), u32>,
    tested: Tested,
}

impl Tester<'_, '_> {
    fn allowed(&mut self, set: &Set) -> Result<Vec<u32>, Stop> {
        let all = match self.relation {
            Relation::Ioco | Relation::Eco => {
                self.space.afters(set)?.into_keys().flatten().collect()
            }
            _ => self.space.sure_inputs(set)?,
        };
        Ok(all.into_iter().filter(|label| self.inputs.contains_key(label)).collect())
    }

    /// The environment's states after it has given an output, and has been sure to take each that came back.
    fn follow_as_environment(
        &mut self,
        set: &Set,
        Exchange { input, outputs }: &Exchange,
    ) -> Result<Option<Set>, Stop> {
        let mut set = self.space.afters(set)?.remove(&Some(*input)).unwrap_or_default();
        for output in outputs {
            if !self.space.sure_inputs(&set)?.contains(output) {
                return Ok(None);
            }
            set = self.space.afters(&set)?.remove(&Some(*output)).unwrap_or_default();
        }
        Ok(Some(set))
    }

    /// Gives the states after an input, unless the reaction is not allowed.
    fn give(
        &mut self,
        set: &Set,
        input: u32,
        run: &mut Vec<Exchange>,
    ) -> Result<Option<Set>, Halt> {
        let (output, mut outputs) = (self.system.step(self.inputs[&input])?, Vec::new());
        for (at, part) in parts(&output.label).into_iter().enumerate() {
            let label =
                *outputs.push_mut(self.space.labels.number(part, self.relation == Relation::Eco));
            let known = &mut self.space.labels.all[label as usize].pattern;
            *known = known.take().or(output.patterns.get(at).cloned());
        }
        let exchange = run.push_mut(Exchange { input, outputs: self.space.in_order(outputs) });
        if self.relation == Relation::Eco {
            return Ok(self.follow_as_environment(set, exchange)?);
        }
        let reaction =
            self.space.reactions(set, Some(input), Some(&exchange.outputs))?.into_values().next();
        Ok(reaction.map(|reaction| {
            self.tested.goals.extend(reaction.goals);
            reaction.states
        }))
    }

    fn reset(&mut self) -> Result<Set, Halt> {
        self.system.reset()?;
        Ok(if self.relation == Relation::Eco {
            self.space.closure([0])?
        } else {
            self.space.at_rest()?
        })
    }

    /// Prefers the inputs that have rarely been given here.
    fn pick(&mut self, set: &Set, allowed: &[u32]) -> u32 {
        let rank = |input: &u32| {
            self.random.f64()
                * f64::from(1 + self.given.get(&(set[0], *input)).copied().unwrap_or(0)).powi(2)
        };
        let ranks: Vec<f64> = allowed.iter().map(rank).collect();
        allowed.iter().zip(ranks).min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(input, _)| *input)
    }

    /// A run whose last reaction is not allowed, if this one comes to that.
    fn run(&mut self, length: usize) -> Result<Option<Vec<Exchange>>, Halt> {
        let (mut set, mut run, mut plan, mut is_guided) =
            (self.reset()?, Vec::new(), VecDeque::new(), true);
        self.tested.runs += 1;
        while run.len() < length {
            let allowed = self.allowed(&set)?;
            if allowed.is_empty() {
                break;
            } else if plan.is_empty() && is_guided && self.random.bool() {
                plan = witness::toward_new_goal(self.space, set[0], &self.tested.goals, LOOKAHEAD)?
                    .into();
                is_guided = !plan.is_empty();
            }
            let input =
                plan.pop_front().filter(|input| allowed.contains(input)).unwrap_or_else(|| {
                    plan.clear();
                    self.pick(&set, &allowed)
                });
            *self.given.entry((set[0], input)).or_default() += 1;
            self.tested.steps += 1;
            match self.give(&set, input, &mut run)? {
                Some(next) => set = next,
                None => return Ok(Some(run)),
            }
        }
        Ok(None)
    }

    /// Inputs that are not allowed where they come are passed over.
    fn replay(&mut self, inputs: &[u32]) -> Result<Option<Vec<Exchange>>, Halt> {
        let (mut set, mut run) = (self.reset()?, Vec::new());
        for input in inputs {
            if self.allowed(&set)?.contains(input) {
                let Some(next) = self.give(&set, *input, &mut run)? else { return Ok(Some(run)) };
                set = next;
            }
        }
        Ok(None)
    }

    /// Cuts ever smaller stretches out of a failing run, while it still fails.
    fn shrink(&mut self, run: &mut Vec<Exchange>) -> Result<(), Halt> {
        let (mut size, mut left) = (run.len() / 2, MAX_SHRINKING);
        while size > 0 {
            let (mut start, length) = (0, run.len());
            while start + size < run.len() && left > 0 {
                left -= 1;
                let inputs: Vec<u32> =
                    run[..start].iter().chain(&run[start + size..]).map(|own| own.input).collect();
                match (0..ATTEMPTS).find_map(|_| self.replay(&inputs).transpose()).transpose()? {
                    Some(shorter) => *run = shorter,
                    None => start += if size > 4 { size } else { 1 },
                }
            }
            size = if size > 4 {
                size / 2
            } else if run.len() < length {
                4.min(run.len() - 1)
            } else {
                size - 1
            };
        }
        Ok(())
    }
}

/// `inputs` are the labels of the system's inputs.
pub fn test(
    space: &mut Space,
    system: &mut dyn System,
    inputs: &[String],
    options: &Options,
) -> Result<Tested, Halt> {
    let inputs = inputs
        .iter()
        .enumerate()
        .filter_map(|(at, text)| {
            Some((space.labels.find(text, options.relation != Relation::Eco)?, at))
        })
        .collect();
    let mut tester = Tester {
        space,
        system,
        inputs,
        relation: options.relation,
        random: Rng::with_seed(options.seed),
        given: FxHashMap::default(),
        tested: Tested::default(),
    };
    while tester.tested.steps < options.steps {
        let before = tester.tested.steps;
        if let Some(mut run) = tester.run(options.length.min(options.steps - before))? {
            // The run has failed, whatever becomes of shortening it.
            let _ = tester.shrink(&mut run);
            return Ok(Tested { failure: Some(run), ..tester.tested });
        } else if tester.tested.steps == before {
            break;
        }
    }
    tester.system.rest()?;
    Ok(tester.tested)
}
