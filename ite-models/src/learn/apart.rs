//! The default learner, after L# (Vaandrager, Garhewal, Rot and Wißmann, 2022).
//!
//! The states are nodes of the observation tree that have been seen to differ: the basis. Each transition has the
//! states as candidates that its node has not been seen to differ from. The inputs that narrow those down are chosen
//! one by one, by how likely each candidate is.

use super::Halt;
use super::teacher::Teacher;
use super::tree::{ROOT, Tree};
use crate::machine::{Machine, UNKNOWN, Word};

/// How likely a transition's best candidate has to be, and the symbols for each transition that are then spent on a search.
const STAGES: [(f64, Option<f64>); 3] = [(0.92, Some(0.5)), (0.98, Some(1.5)), (1.0, None)];
/// How many inputs ahead a query is planned, and how many if those tell nothing.
const LOOKAHEAD: usize = 6;
const MAX_LOOKAHEAD: usize = 500;
/// What a later input's information is worth beside this one's.
const DISCOUNT: f64 = 0.8;
/// A candidate's weight by itself, for a like transition that leads there with another output, and for being the source.
/// A like transition with the same output adds 1.
const WEIGHT_OF_ANY: f64 = 0.04;
const WEIGHT_OF_UNLIKE: f64 = 0.025;
const WEIGHT_OF_SOURCE: f64 = 0.4;

/// A candidate's node, as far as the inputs have taken it, and its weight.
type Weighted = (usize, f64);

#[derive(Default)]
struct Transition {
    /// The states that it may lead to, among the first `considered`.
    candidates: Vec<usize>,
    considered: usize,
    /// It is how its one candidate is reached.
    is_in_basis: bool,
}

struct Learner<'t, 'a> {
    teacher: &'t mut Teacher<'a>,
    width: usize,
    /// Each state's node.
    basis: Vec<usize>,
    transitions: Vec<Transition>,
}

/// The input that is expected to rule out the most candidates soonest, and how much.
fn best_input(tree: &Tree, candidates: &[Weighted], depth: usize) -> Option<(usize, f64)> {
    let mut moves: Vec<(usize, usize, Weighted)> = Vec::new();
    // The candidate with the most observations is only looked up.
    let richest = (0..candidates.len()).max_by_key(|at| tree.children(candidates[*at].0).len())?;
    for (_, &(node, weight)) in candidates.iter().enumerate().filter(|(at, _)| *at != richest) {
        moves.extend(
            tree.children(node).map(|(input, child)| (input, tree.output(child), (child, weight))),
        );
    }
    moves.sort_unstable_by_key(|(input, _, (child, _))| (*input, *child));
    let mut best: Option<(usize, f64)> = None;
    for same in moves.chunk_by(|a, b| a.0 == b.0) {
        let (input, (node, weight)) = (same[0].0, candidates[richest]);
        let mut same = same.to_vec();
        same.extend(
            tree.child(node, input).map(|child| (input, tree.output(child), (child, weight))),
        );
        same.sort_by_key(|(_, output, _)| *output);
        let mut score = 0.0;
        for group in same.chunk_by(|a, b| a.1 == b.1) {
            score += group.iter().map(|(.., (_, weight))| weight).sum::<f64>()
                * (same.len() - group.len()) as f64;
            if group.len() > 1 && depth > 0 {
                let group: Vec<Weighted> = group.iter().map(|(.., own)| *own).collect();
                score +=
                    DISCOUNT * best_input(tree, &group, depth - 1).map_or(0.0, |(_, score)| score);
            }
        }
        if score > best.map_or(0.0, |(_, best)| best) {
            best = Some((input, score));
        }
    }
    best
}

impl Learner<'_, '_> {
    fn node(&self, at: usize) -> Option<usize> {
        self.teacher.tree.child(self.basis[at / self.width], at % self.width)
    }

    fn refresh(&mut self, at: usize) {
        let (node, transition, tree) =
            (self.node(at), &mut self.transitions[at], &self.teacher.tree);
        if !transition.is_in_basis {
            transition.candidates.extend(
                std::mem::replace(&mut transition.considered, self.basis.len())..self.basis.len(),
            );
            transition
                .candidates
                .retain(|state| node.is_none_or(|node| !tree.are_apart(node, self.basis[*state])));
        }
    }

    /// How likely each candidate is, by where other transitions with this input or this output lead.
    fn weights(&self, at: usize) -> Vec<f64> {
        let (tree, from, mut weights) =
            (&self.teacher.tree, at / self.width, vec![WEIGHT_OF_ANY; self.basis.len()]);
        let output = self.node(at).map(|node| tree.output(node));
        let same_input = (at % self.width..self.transitions.len()).step_by(self.width);
        for other in same_input
            .chain(from * self.width..(from + 1) * self.width)
            .filter(|other| *other != at)
        {
            if let ([to], Some(node)) = (&self.transitions[other].candidates[..], self.node(other))
            {
                let weight = if Some(tree.output(node)) == output { 1.0 } else { WEIGHT_OF_UNLIKE };
                weights[if *to == other / self.width { from } else { *to }] += weight;
            }
        }
        weights[from] += WEIGHT_OF_SOURCE;
        self.transitions[at].candidates.iter().map(|state| weights[*state]).collect()
    }

    fn is_in_doubt(&self, at: usize, certainty: f64) -> bool {
        self.transitions[at].candidates.len() > 1 && {
            let weights = self.weights(at);
            weights.iter().copied().fold(0.0, f64::max) < certainty * weights.iter().sum::<f64>()
        }
    }

    /// Runs one adaptive query behind a transition.
    fn narrow(&mut self, at: usize) -> Result<(), Halt> {
        let mut node = self.teacher.step(self.basis[at / self.width], at % self.width)?;
        let mut candidates: Vec<Weighted> = self.transitions[at]
            .candidates
            .iter()
            .map(|state| self.basis[*state])
            .zip(self.weights(at))
            .collect();
        while candidates.len() > 1 {
            let tree = &self.teacher.tree;
            let Some((input, _)) = best_input(tree, &candidates, LOOKAHEAD)
                .or_else(|| best_input(tree, &candidates, MAX_LOOKAHEAD))
            else {
                break;
            };
            node = self.teacher.step(node, input)?;
            let tree = &self.teacher.tree;
            candidates = candidates
                .iter()
                .filter_map(|(own, weight)| Some((tree.child(*own, input)?, *weight)))
                .collect();
            candidates.retain(|(own, _)| tree.output(*own) == tree.output(node));
        }
        Ok(())
    }

    /// Gives each transition a candidate that is as likely as this, unless a new state turns up first.
    /// The newest states come first, because least is known of them.
    fn settle(&mut self, certainty: f64) -> Result<bool, Halt> {
        loop {
            let size = self.teacher.tree.size();
            for state in (0..self.basis.len()).rev() {
                for at in state * self.width..(state + 1) * self.width {
                    self.refresh(at);
                    while self.node(at).is_none() || self.is_in_doubt(at, certainty) {
                        let before = self.teacher.tree.size();
                        self.narrow(at)?;
                        self.refresh(at);
                        if before == self.teacher.tree.size() {
                            break;
                        }
                    }
                    if let (Some(node), []) = (self.node(at), &self.transitions[at].candidates[..])
                    {
                        self.transitions[at] = Transition {
                            candidates: vec![self.basis.len()],
                            considered: 0,
                            is_in_basis: true,
                        };
                        self.add_state(node);
                        return Ok(false);
                    }
                }
            }
            if size == self.teacher.tree.size() {
                return Ok(true);
            }
        }
    }

    fn add_state(&mut self, node: usize) {
        self.basis.push(node);
        self.transitions.extend((0..self.width).map(|_| Transition::default()));
    }

    /// With the likeliest candidate of each transition.
    fn hypothesis(&self) -> Machine {
        let edge = |at: usize| {
            let to = match &self.transitions[at].candidates[..] {
                [only] => Some(*only),
                several => several
                    .iter()
                    .zip(self.weights(at))
                    .max_by(|a, b| a.1.total_cmp(&b.1))
                    .map(|(to, _)| *to),
            };
            to.zip(self.node(at)).map_or((at / self.width, UNKNOWN), |(to, node)| {
                (to, self.teacher.tree.output(node))
            })
        };
        Machine { width: self.width, edges: (0..self.transitions.len()).map(edge).collect() }
    }

    /// Doubts are cleared in STAGES, each followed by a longer search: most hypotheses fall before the last.
    fn run(&mut self) -> Result<(), Halt> {
        'anew: loop {
            for (certainty, burst) in STAGES {
                if !self.settle(certainty)? {
                    continue 'anew;
                }
                let machine = self.hypothesis();
                let found = match burst.filter(|_| !self.teacher.has_oracle()) {
                    Some(burst) => self
                        .teacher
                        .glance(&machine, (burst * machine.edges.len() as f64) as usize)?,
                    None => self.teacher.counterexample(&machine)?,
                };
                if let Some(word) = found {
                    let access: Vec<Word> =
                        self.basis.iter().map(|node| self.teacher.tree.word(*node)).collect();
                    let (at, word) = self.teacher.wrong_transition(&machine, &access, word)?;
                    self.teacher
                        .search
                        .lessons
                        .extend((word.len() > at + 2).then(|| word[at + 1..].to_vec()));
                    continue 'anew;
                } else if self.teacher.has_oracle() {
                    break;
                }
            }
            return Ok(());
        }
    }
}

pub fn learn(teacher: &mut Teacher) -> Result<(), Halt> {
    let mut learner =
        Learner { width: teacher.width(), teacher, basis: Vec::new(), transitions: Vec::new() };
    learner.add_state(ROOT);
    learner.run().inspect_err(|_| {
        if learner.teacher.best.as_ref().is_none_or(|best| best.states() < learner.basis.len())
            && learner.teacher.tree.size() > 1
        {
            learner.teacher.best = Some(learner.hypothesis());
        }
    })
}
