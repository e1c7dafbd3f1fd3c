//! The search for a counterexample on the system.
//!
//! It takes long walks through the hypothesis, because one walk tests each of its transitions against all later ones.
//! A walk starts at a transition that the observations have rarely taken, prefers inputs that have rarely followed the
//! ones before, and keeps away from sinks, where it ends. The numbers in this file were found by trying, on models of
//! real protocols: see `docs/performance.md`.

use std::hash::BuildHasher;

use fastrand::Rng;
use rustc_hash::FxBuildHasher;

use super::Halt;
use super::teacher::Teacher;
use super::tree::Tree;
use crate::derive::Separators;
use crate::machine::{Machine, Ways, Word};

#[derive(Default)]
pub struct Search {
    seed: u64,
    /// The words that have told states apart which a hypothesis had as one.
    pub lessons: Vec<Word>,
}

/// A hypothesis, and how well it has been tested.
struct Field<'a> {
    machine: &'a Machine,
    ways: Ways,
    sinks: Vec<bool>,
    separators: Option<Separators<'a>>,
    /// How much is to be expected from each transition: as a walk's start, within it, and as its end.
    promises: Vec<[f32; 3]>,
    /// How often each input has been given in each context, by a hash of the two.
    counts: Vec<u8>,
    dampers: [[f32; 256]; CONTEXTS],
}

const CONTEXTS: usize = 5;
/// How strongly an input is avoided that has been given in each of its contexts before.
const DAMPING: [f32; CONTEXTS] = [0.25, 0.35, 0.8, 0.3, 0.3];
/// The chances that a step is replaced by a lesson, that a walk ends in a sink, and that it ends with a separating word.
const LESSON: f64 = 0.08;
const SINK_END: f64 = 0.7;
const SEPARATION: f64 = 0.7;
/// For more states, the separating words of each hypothesis would take too long to find.
const MAX_SEPARATED: usize = 300;

/// The last transition, and the last three that have changed the state, latest first.
#[derive(Clone, Copy, Default)]
struct History {
    state: u32,
    last: u32,
    moves: [u32; 3],
}

fn pick(random: &mut Rng, weights: &[f32]) -> usize {
    let mut left = random.f32() * weights.iter().sum::<f32>();
    weights
        .iter()
        .position(|weight| {
            left -= weight;
            left <= 0.0
        })
        .unwrap_or(0)
}

/// A transition promises more if it leaves many states in reach, if its output is rare in its state, and if it changes
/// the state or its input often does elsewhere.
fn promises(machine: &Machine, sinks: &[bool]) -> Vec<[f32; 3]> {
    let width = machine.width;
    let reach: Vec<f64> =
        (0..machine.states()).map(|state| machine.ways(state).order.len() as f64).collect();
    let (mut alike, mut activity) = (rustc_hash::FxHashMap::<_, f64>::default(), vec![0.0; width]);
    for (at, &(to, output)) in machine.edges.iter().enumerate() {
        *alike.entry((at / width, output)).or_default() += 1.0;
        activity[at % width] += if to == at / width { 0.0 } else { reach[to] / reach[at / width] };
    }
    let mean = activity.iter().sum::<f64>() / width as f64 + 0.1;
    let promise = |(at, &(to, output)): (usize, &(usize, usize))| {
        let (from, activity) = (at / width, (activity[at % width] + 0.1) / mean);
        let (kept, rarity) = (reach[to] / reach[from], 1.0 / alike[&(from, output)]);
        let within = kept.powf(3.0)
            * rarity.powf(1.4)
            * if sinks[to] { 0.4 } else { 1.0 }
            * if from == to { activity.powf(0.25) } else { 1.0 };
        let start = (reach[to] / reach[0]).powf(0.7)
            * rarity.powf(0.6)
            * if from == to { 0.5 * activity.powf(0.2) } else { 1.0 };
        [start, within, rarity.powf(0.7)].map(|own| own as f32)
    };
    machine.edges.iter().enumerate().map(promise).collect()
}

impl<'a> Field<'a> {
    fn new(machine: &'a Machine, tree: &Tree) -> Self {
        let sinks: Vec<bool> = (0..machine.states()).map(|state| machine.is_sink(state)).collect();
        let dampers =
            DAMPING.map(|power| std::array::from_fn(|count| (1.0 + count as f32).powf(-power)));
        let counts = vec![0; (32 * tree.size() + 256 * machine.edges.len()).next_power_of_two()];
        let mut field = Field {
            machine,
            ways: machine.ways(0),
            promises: promises(machine, &sinks),
            separators: (machine.states() <= MAX_SEPARATED).then(|| Separators::new(machine)),
            sinks,
            counts,
            dampers,
        };
        let mut histories = vec![History::default(); tree.size()];
        for node in 1..tree.size() {
            let (parent, input) = tree.parent(node);
            histories[node] = field.count(histories[parent], input);
        }
        field
    }

    /// Where the counts of the first input lie, from the shortest context to the longest.
    fn places(&self, History { state, last, moves: [a, b, c] }: History) -> [usize; CONTEXTS] {
        [[0, state, 0, 0], [1, last, 0, 0], [2, a, 0, 0], [3, a, b, 0], [4, a, b, c]].map(
            |context| {
                FxBuildHasher.hash_one(context) as usize % (self.counts.len() - self.machine.width)
            },
        )
    }

    fn count(&mut self, history: History, input: usize) -> History {
        self.places(history).into_iter().for_each(|place| {
            self.counts[place + input] = self.counts[place + input].saturating_add(1)
        });
        let (transition, [a, b, _]) =
            (history.state as usize * self.machine.width + input, history.moves);
        let (state, last) = (self.machine.edges[transition].0 as u32, transition as u32 + 1);
        History {
            state,
            last,
            moves: if state == history.state { history.moves } else { [last, a, b] },
        }
    }

    fn start(&self, random: &mut Rng) -> usize {
        let width = self.machine.width;
        let draws: Vec<usize> = (0..32)
            .map(|_| {
                self.ways.order[random.usize(..self.ways.order.len())] * width
                    + random.usize(..width)
            })
            .collect();
        let taken = |transition: usize| {
            self.counts[self
                .places(History { state: (transition / width) as u32, ..History::default() })[0]
                + transition % width]
        };
        let weights: Vec<f32> = draws
            .iter()
            .map(|own| self.promises[*own][0] / (1.0 + f32::from(taken(*own))))
            .collect();
        draws[pick(random, &weights)]
    }

    fn walk(&mut self, random: &mut Rng, lessons: &[Word]) -> Word {
        let (width, start) = (self.machine.width, self.start(random));
        let mut word = [self.ways.to(start / width), vec![start % width]].concat();
        let mut history =
            word.iter().fold(History::default(), |history, input| self.count(history, *input));
        let length = 1.4 + (word.len() as f64 + 3.0) * -(1.0 - random.f64()).ln();
        // Each walk has a liking of its own for some inputs, and for staying in a state.
        let (spread, staying) = (0.65 * random.f32(), (-2.2 * random.f32()).exp());
        let liking: Vec<f32> = (0..width).map(|_| random.f32().powf(spread)).collect();
        let (end, mut weights) = (word.len() + length as usize, vec![0.0; width]);
        while word.len() < end {
            let (state, places, is_last) =
                (history.state as usize, self.places(history), word.len() + 1 == end);
            for (input, weight) in weights.iter_mut().enumerate() {
                let [_, within, last] = self.promises[state * width + input];
                let promise = if is_last {
                    last
                } else if self.machine.step(state, input).0 == state {
                    within * staying
                } else {
                    within
                };
                *weight = promise
                    * liking[input]
                    * places
                        .iter()
                        .zip(&self.dampers)
                        .map(|(place, dampers)| dampers[usize::from(self.counts[place + input])])
                        .product::<f32>();
            }
            let lesson = (!lessons.is_empty() && random.f64() < LESSON)
                .then(|| &lessons[random.usize(..lessons.len())]);
            let lesson = lesson.filter(|lesson| {
                self.machine
                    .run(state, lesson)
                    .take(lesson.len() - 1)
                    .all(|(to, _)| !self.sinks[to])
            });
            for &input in lesson.unwrap_or(&vec![pick(random, &weights)]) {
                history = self.count(history, input);
                word.push(input);
            }
            if self.sinks[state] && random.f64() < SINK_END {
                return word;
            }
        }
        // It may end by telling its state from one that is much like it.
        if let Some(separators) = self.separators.as_ref().filter(|_| random.f64() < SEPARATION) {
            let others = (0..8)
                .map(|_| self.ways.order[random.usize(..self.ways.order.len())])
                .filter(|other| *other != history.state as usize);
            for input in others
                .filter_map(|other| separators.find(history.state as usize, other))
                .max_by_key(Vec::len)
                .unwrap_or_default()
            {
                history = self.count(history, input);
                word.push(input);
            }
        }
        word
    }
}

/// The symbols of the walks that a hypothesis has to survive: before a complete suite, and after it.
pub fn quotas(machine: &Machine, tree: &Tree) -> [usize; 2] {
    let pairs = machine.edges.len() * machine.width;
    [(3 * pairs).max(tree.size()), (27 * pairs).max(12 * tree.size()).max(1000)]
}

impl Search {
    pub fn new(seed: u64) -> Search {
        Search { seed, lessons: Vec::new() }
    }

    /// Walks of at least so many symbols, or so many walks.
    fn walks(&mut self, field: &mut Field, symbols: usize, most: usize) -> Vec<Word> {
        let (mut random, mut spent) = (Rng::with_seed(self.seed), 0);
        let walks = std::iter::from_fn(|| {
            (spent < symbols)
                .then(|| field.walk(&mut random, &self.lessons))
                .inspect(|word| spent += word.len())
        });
        let walks = walks.take(most).collect();
        self.seed = random.get_seed();
        walks
    }

    pub fn counterexample(
        &mut self,
        teacher: &mut Teacher,
        machine: &Machine,
        mut symbols: usize,
    ) -> Result<Option<Word>, Halt> {
        let mut field = Field::new(machine, &teacher.tree);
        while symbols > 0 {
            teacher.cache.check_interrupt()?;
            let walks = self.walks(&mut field, symbols, teacher.cache.instances());
            symbols = symbols.saturating_sub(walks.iter().map(Vec::len).sum());
            if let Some(word) = teacher.test(machine, &walks)? {
                return Ok(Some(word));
            }
        }
        Ok(None)
    }

    /// Walks that take each transition about so many times.
    pub fn spot_checks(&mut self, machine: &Machine, times: f64) -> Vec<Word> {
        self.walks(
            &mut Field::new(machine, &Tree::default()),
            (times * machine.edges.len() as f64) as usize,
            usize::MAX,
        )
    }
}
