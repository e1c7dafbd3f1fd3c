//! The stacks of deferred blocks that a test's runs build. Equal stacks have one number.

use ite_core::expr::Slot;
use ite_core::plan::NodeId;
use rustc_hash::FxHashMap;

use super::values::Id;

/// A deferred block, and the values that it has captured.
pub type Block = (NodeId, Vec<(Slot, Id)>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Entry {
    blocks: Vec<Block>,
    /// It stands for any number of its blocks, in any order.
    many: bool,
    below: Option<u32>,
}

#[derive(Default)]
pub struct Stacks {
    entries: Vec<Entry>,
    numbers: FxHashMap<Entry, u32>,
}

impl Stacks {
    /// Unless it has to be `exact`, the blocks that come again share one entry.
    pub fn push(&mut self, top: Option<u32>, block: Block, exact: bool) -> u32 {
        let entry = |at: Option<u32>| Some(&self.entries[at? as usize]);
        let mut stack = std::iter::successors(entry(top), |upper| entry(upper.below));
        let many = !exact && stack.any(|entry| entry.blocks.contains(&block));
        let entry = match entry(top).filter(|top| many && top.many) {
            Some(top) => {
                let mut blocks = [&top.blocks[..], &[block]].concat();
                blocks.sort();
                blocks.dedup();
                Entry { blocks, ..*top }
            }
            None => Entry { blocks: vec![block], many, below: top },
        };
        *self.numbers.entry(entry).or_insert_with_key(|entry| {
            self.entries.push(entry.clone());
            self.entries.len() as u32 - 1
        })
    }

    /// Each block that may run next, with the stack that is left.
    pub fn pop(&self, top: u32) -> impl Iterator<Item = (Block, Option<u32>)> {
        let entry = &self.entries[top as usize];
        let rests = std::iter::once(entry.below).chain(entry.many.then_some(Some(top)));
        rests.flat_map(|rest| entry.blocks.iter().map(move |block| (block.clone(), rest)))
    }
}
