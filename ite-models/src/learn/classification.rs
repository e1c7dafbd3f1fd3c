//! Kearns and Vazirani's learner, which sifts each transition down a tree of separating words.

use rustc_hash::FxHashMap;

use super::Halt;
use super::teacher::Teacher;
use crate::machine::{Machine, Word};

enum Node {
    State(usize),
    /// A word, and the node for each of its answers.
    Question(Word, FxHashMap<Vec<usize>, usize>),
}

struct Classifier {
    nodes: Vec<Node>,
    /// For each state: the word that reaches it, and its node.
    states: Vec<(Word, usize)>,
}

impl Classifier {
    fn add_state(&mut self, word: &[usize]) -> usize {
        self.nodes.push(Node::State(self.states.len()));
        self.states.push((word.to_vec(), self.nodes.len() - 1));
        self.nodes.len() - 1
    }

    fn sift(&mut self, teacher: &mut Teacher, word: &[usize]) -> Result<usize, Halt> {
        let mut at = 0;
        loop {
            let new = self.nodes.len();
            at = match &mut self.nodes[at] {
                Node::State(state) => return Ok(*state),
                Node::Question(suffix, next) => {
                    *next.entry(teacher.outputs(word, suffix)?).or_insert(new)
                }
            };
            if at == new {
                self.add_state(word);
            }
        }
    }

    /// `suffix` shows that `word` does not reach the state that it was sifted to.
    fn split(
        &mut self,
        teacher: &mut Teacher,
        state: usize,
        word: &[usize],
        suffix: &[usize],
    ) -> Result<(), Halt> {
        let (old, at) = self.states[state].clone();
        let answers = [teacher.outputs(&old, suffix)?, teacher.outputs(word, suffix)?];
        self.states[state].1 = self.nodes.len();
        self.nodes.push(Node::State(state));
        let nodes = [self.states[state].1, self.add_state(word)];
        self.nodes[at] = Node::Question(suffix.to_vec(), answers.into_iter().zip(nodes).collect());
        Ok(())
    }
}

pub fn learn(teacher: &mut Teacher) -> Result<(), Halt> {
    let mut tree = Classifier { nodes: vec![Node::State(0)], states: vec![(Word::new(), 0)] };
    loop {
        let mut machine = Machine { width: teacher.width(), edges: Vec::new() };
        while let Some((prefix, _)) = tree.states.get(machine.states()).cloned() {
            for input in 0..machine.width {
                let to = tree.sift(teacher, &[&prefix[..], &[input]].concat())?;
                machine.edges.push((to, teacher.outputs(&prefix, &[input])?[0]));
            }
        }
        let Some(word) = teacher.counterexample(&machine)? else { return Ok(()) };
        let access: Vec<Word> = tree.states.iter().map(|(word, _)| word.clone()).collect();
        let (at, word) = teacher.wrong_transition(&machine, &access, word)?;
        let from = machine.after(0, &word[..at]);
        tree.split(
            teacher,
            machine.step(from, word[at]).0,
            &[&access[from], &word[at..=at]].concat(),
            &word[at + 1..],
        )?;
    }
}
