//! States, packed. Each variable takes as many bits as the values that it has had so far need.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy)]
struct Cell {
    word: usize,
    shift: u32,
    mask: u64,
}

pub struct Store {
    cells: Vec<Cell>,
    /// The words of one state.
    words: usize,
    data: Vec<u64>,
    numbers: HashTable<u32>,
}

fn hash(state: &[u64]) -> u64 {
    state.iter().fold(0, |hash, word| {
        FxBuildHasher.hash_one(hash ^ word.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32))
    })
}

impl Store {
    /// With the state in which each variable has its value number 0.
    pub fn new(variables: usize) -> Store {
        let mut store = Store::with_widths(&vec![1; variables]);
        store.data.resize(store.words, 0);
        store.keep_last();
        store
    }

    fn with_widths(widths: &[u32]) -> Store {
        let (mut word, mut shift) = (0, 0);
        let cell = |width: &u32| {
            if shift + width > 64 {
                (word, shift) = (word + 1, 0);
            }
            shift += width;
            Cell { word, shift: shift - width, mask: (1 << width) - 1 }
        };
        let cells = widths.iter().map(cell).collect();
        Store { cells, words: word + 1, data: Vec::new(), numbers: HashTable::new() }
    }

    pub fn count(&self) -> usize {
        self.numbers.len()
    }

    pub fn get(&self, state: u32, variable: usize) -> u32 {
        let Cell { word, shift, mask } = self.cells[variable];
        (self.data[state as usize * self.words + word] >> shift & mask) as u32
    }

    /// Makes room for a value's number. The states keep theirs.
    pub fn admit(&mut self, variable: usize, value: u32) {
        if u64::from(value) > self.cells[variable].mask {
            let mut widths: Vec<u32> =
                self.cells.iter().map(|cell| cell.mask.count_ones()).collect();
            // Many states are not packed anew for each bit.
            widths[variable] = (value.ilog2() + if self.count() > 4096 { 3 } else { 1 }).min(32);
            let mut wider = Store::with_widths(&widths);
            for state in 0..self.count() as u32 {
                wider.data.resize(wider.data.len() + wider.words, 0);
                (0..widths.len())
                    .for_each(|variable| wider.set_last(variable, self.get(state, variable)));
                wider.keep_last();
            }
            *self = wider;
        }
    }

    fn set_last(&mut self, variable: usize, value: u32) {
        let (Cell { word, shift, mask }, start) =
            (self.cells[variable], self.data.len() - self.words);
        self.data[start + word] =
            self.data[start + word] & !(mask << shift) | u64::from(value) << shift;
    }

    /// The number of the state at the end of `data`, which is taken off if it is known.
    fn keep_last(&mut self) -> u32 {
        let (words, data, new) = (self.words, &self.data, self.numbers.len() as u32);
        let packed = |state: &u32| &data[*state as usize * words..][..words];
        let entry = self.numbers.entry(
            hash(packed(&new)),
            |known| packed(known).iter().eq(packed(&new)),
            |known| hash(packed(known)),
        );
        let number = *entry.or_insert(new).get();
        self.data.truncate(self.numbers.len() * words);
        number
    }

    /// The state with some of its variables changed.
    pub fn changed(&mut self, state: u32, writes: &[(usize, u32)]) -> u32 {
        let start = state as usize * self.words;
        self.data.extend_from_within(start..start + self.words);
        writes.iter().for_each(|(variable, value)| self.set_last(*variable, *value));
        self.keep_last()
    }
}
