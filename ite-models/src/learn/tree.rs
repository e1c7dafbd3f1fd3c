//! The observation tree: every word that has been asked, with its outputs.

use std::collections::VecDeque;

use crate::machine::{Machine, Word};

pub const ROOT: usize = 0;

#[derive(Default)]
struct Node {
    parent: u32,
    input: u32,
    output: u32,
    /// Inputs and nodes, sorted.
    children: Vec<(u32, u32)>,
}

pub struct Tree(Vec<Node>);

impl Default for Tree {
    fn default() -> Tree {
        Tree(vec![Node::default()])
    }
}

impl Tree {
    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn child(&self, node: usize, input: usize) -> Option<usize> {
        let children = &self.0[node].children;
        children
            .binary_search_by_key(&(input as u32), |(input, _)| *input)
            .ok()
            .map(|at| children[at].1 as usize)
    }

    /// Inputs and nodes.
    pub fn children(&self, node: usize) -> impl ExactSizeIterator<Item = (usize, usize)> + '_ {
        self.0[node].children.iter().map(|(input, child)| (*input as usize, *child as usize))
    }

    /// The output of the input that leads to a node.
    pub fn output(&self, node: usize) -> usize {
        self.0[node].output as usize
    }

    /// The node and the input before one that is not the root. A parent has a lower number.
    pub fn parent(&self, node: usize) -> (usize, usize) {
        (self.0[node].parent as usize, self.0[node].input as usize)
    }

    pub fn add(&mut self, node: usize, input: usize, output: usize) -> usize {
        let (new, input) = (self.0.len(), input as u32);
        let children = &mut self.0[node].children;
        children.reserve_exact(usize::from(children.is_empty()));
        children.insert(children.partition_point(|(other, _)| *other < input), (input, new as u32));
        self.0.push(Node {
            parent: node as u32,
            input,
            output: output as u32,
            children: Vec::new(),
        });
        new
    }

    /// The nodes from below the root down to this one.
    pub fn path(&self, node: usize) -> Vec<usize> {
        let up = std::iter::successors(Some(node), |node| Some(self.parent(*node).0));
        let mut path: Vec<usize> = up.take_while(|node| *node != ROOT).collect();
        path.reverse();
        path
    }

    pub fn word(&self, node: usize) -> Word {
        self.path(node).into_iter().map(|node| self.parent(node).1).collect()
    }

    /// The inputs that both nodes have, each with the two nodes that it leads to.
    pub fn common(&self, a: usize, b: usize) -> impl Iterator<Item = (usize, usize, usize)> + '_ {
        let (few, many) =
            if self.children(a).len() <= self.children(b).len() { (a, b) } else { (b, a) };
        self.children(few)
            .filter_map(move |(input, own)| Some((input, own, self.child(many, input)?)))
    }

    /// Whether some word has been seen to give other outputs from the two nodes.
    pub fn are_apart(&self, a: usize, b: usize) -> bool {
        let (mut open, mut next) = (Vec::new(), Some((a, b)));
        while let Some((a, b)) = next {
            for (_, a, b) in self.common(a, b) {
                if self.output(a) != self.output(b) {
                    return true;
                }
                open.extend(
                    (self.children(a).len() > 0 && self.children(b).len() > 0).then_some((a, b)),
                );
            }
            next = open.pop();
        }
        false
    }

    /// A shortest word whose last output is not the machine's.
    pub fn conflict(&self, machine: &Machine) -> Option<Word> {
        let mut open = VecDeque::from([(ROOT, 0)]);
        while let Some((node, state)) = open.pop_front() {
            for (input, child) in self.children(node) {
                match machine.step(state, input) {
                    (to, output) if output == self.output(child) => open.push_back((child, to)),
                    _ => return Some(self.word(child)),
                }
            }
        }
        None
    }
}
