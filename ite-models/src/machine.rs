//! Deterministic machines whose inputs and outputs are numbers.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

/// A sequence of inputs.
pub type Word = Vec<usize>;

/// The output of a transition that is not known. Such a transition stays in its state.
pub const UNKNOWN: usize = usize::MAX;

/// It starts in state 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    /// The number of its inputs, which is at least one.
    pub width: usize,
    /// For each state and then each input: the next state, and the output.
    pub edges: Vec<(usize, usize)>,
}

/// Shortest ways from one state to all that it leads to.
pub struct Ways {
    /// The state and the input before each state.
    before: Vec<Option<(usize, usize)>>,
    /// The states that are reached, nearest first.
    pub order: Vec<usize>,
}

impl Ways {
    pub fn to(&self, mut state: usize) -> Word {
        let mut word = Word::new();
        while let Some((from, input)) = self.before[state] {
            word.push(input);
            state = from;
        }
        word.reverse();
        word
    }

    /// `u16::MAX` stands for a state that is not reached.
    pub fn distances(&self) -> Vec<u16> {
        let mut distances = vec![u16::MAX; self.before.len()];
        for &state in &self.order {
            distances[state] =
                self.before[state].map_or(0, |(from, _)| distances[from].saturating_add(1));
        }
        distances
    }

    /// The last transition on the way to a state.
    pub fn last(&self, state: usize) -> Option<(usize, usize)> {
        self.before[state]
    }
}

impl Machine {
    pub fn states(&self) -> usize {
        self.edges.len() / self.width
    }

    pub fn step(&self, state: usize, input: usize) -> (usize, usize) {
        self.edges[state * self.width + input]
    }

    pub fn after(&self, state: usize, word: &[usize]) -> usize {
        word.iter().fold(state, |state, input| self.step(state, *input).0)
    }

    /// Each input's next state and output.
    pub fn run<'a>(
        &'a self,
        state: usize,
        word: &'a [usize],
    ) -> impl Iterator<Item = (usize, usize)> + 'a {
        word.iter().scan(state, |state, input| {
            let step = self.step(*state, *input);
            *state = step.0;
            Some(step)
        })
    }

    /// How many of a word's inputs it takes to tell two states apart.
    pub fn separation(&self, a: usize, b: usize, word: &[usize]) -> Option<usize> {
        self.run(a, word).zip(self.run(b, word)).position(|(a, b)| a.1 != b.1).map(|at| at + 1)
    }

    /// No input leaves it.
    pub fn is_sink(&self, state: usize) -> bool {
        (0..self.width).all(|input| self.step(state, input).0 == state)
    }

    pub fn ways(&self, from: usize) -> Ways {
        let mut ways = Ways { before: vec![None; self.states()], order: vec![from] };
        let mut done = 0;
        while let Some(&state) = ways.order.get(done) {
            for input in 0..self.width {
                let (to, _) = self.step(state, input);
                if to != from && ways.before[to].is_none() {
                    ways.before[to] = Some((state, input));
                    ways.order.push(to);
                }
            }
            done += 1;
        }
        ways
    }

    /// The same behaviour with the fewest states, numbered nearest first.
    pub fn minimal(&self) -> Machine {
        let (order, mut class, mut count) = (self.ways(0).order, vec![0; self.states()], 1);
        loop {
            let (mut classes, mut refined) = (FxHashMap::default(), class.clone());
            for &state in &order {
                let row = (0..self.width)
                    .map(|input| self.step(state, input))
                    .map(|(to, output)| (class[to], output));
                let next = classes.len();
                refined[state] = *classes.entry(row.collect::<Vec<_>>()).or_insert(next);
            }
            if classes.len() == count {
                let mut rows: Vec<_> = classes.into_iter().collect();
                rows.sort_by_key(|(_, number)| *number);
                return Machine {
                    width: self.width,
                    edges: rows.into_iter().flat_map(|(row, _)| row).collect(),
                };
            }
            (class, count) = (refined, classes.len());
        }
    }

    /// Words whose last outputs differ, shortest first: one for each pair of transitions that do.
    /// An unknown output differs from none.
    pub fn differences<'a>(&'a self, other: &'a Machine) -> impl Iterator<Item = Word> + 'a {
        let mut before = FxHashMap::from_iter([((0, 0), None)]);
        let mut open: VecDeque<_> = (0..self.width).map(|input| ((0, 0), input)).collect();
        std::iter::from_fn(move || {
            while let Some((pair, input)) = open.pop_front() {
                let (a, b) = (self.step(pair.0, input), other.step(pair.1, input));
                if a.1 == UNKNOWN || b.1 == UNKNOWN {
                    continue;
                } else if a.1 != b.1 {
                    let back = std::iter::successors(Some((pair, input)), |(pair, _)| before[pair]);
                    let mut word: Word = back.map(|(_, input)| input).collect();
                    word.reverse();
                    return Some(word);
                }
                before.entry((a.0, b.0)).or_insert_with(|| {
                    open.extend((0..self.width).map(|next| ((a.0, b.0), next)));
                    Some((pair, input))
                });
            }
            None
        })
    }

    /// A minimal machine of at most so many states.
    pub fn random(
        random: &mut fastrand::Rng,
        states: usize,
        width: usize,
        outputs: usize,
    ) -> Machine {
        let edges = (0..states * width).map(|_| (random.usize(..states), random.usize(..outputs)));
        Machine { width, edges: edges.collect() }.minimal()
    }
}
