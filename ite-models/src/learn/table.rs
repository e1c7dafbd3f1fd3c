//! Angluin's observation table, and the thesis's L*i/o on it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Halt;
use super::teacher::Teacher;
use crate::machine::{Machine, Word};

const MAX_CELLS: usize = 30_000_000;

/// Fills the cells of a table.
pub trait Cells {
    /// The number of symbols, which may grow.
    fn width(&self) -> usize;

    fn cell(&mut self, word: &[usize]) -> Result<u32, Halt>;

    /// Is told the words of cells that are about to be asked for.
    fn expect(&mut self, _: &mut dyn Iterator<Item = Word>) -> Result<(), Halt> {
        Ok(())
    }
}

pub struct Table {
    /// It holds the prefixes of its words, the empty one first.
    prefixes: Vec<Word>,
    pub suffixes: Vec<Word>,
    rows: FxHashMap<Word, Vec<u32>>,
    cells: usize,
}

/// For each state: its row, and the state that each symbol leads to.
pub type States = Vec<(Vec<u32>, Vec<usize>)>;

impl Table {
    pub fn new(suffixes: Vec<Word>) -> Table {
        Table { prefixes: vec![Word::new()], suffixes, rows: FxHashMap::default(), cells: 0 }
    }

    pub fn row(&mut self, cells: &mut impl Cells, word: &[usize]) -> Result<&[u32], Halt> {
        let row = self.rows.entry(word.to_vec()).or_default();
        let missing = &self.suffixes[row.len()..];
        self.cells += missing.len();
        if self.cells > MAX_CELLS {
            return Err(Halt::Limit(format!(
                "this learner's table would have more than {MAX_CELLS} cells"
            )));
        }
        cells.expect(&mut missing.iter().map(|suffix| [word, suffix].concat()))?;
        for suffix in missing {
            row.push(cells.cell(&[word, suffix].concat())?);
        }
        Ok(row)
    }

    pub fn add_prefixes(&mut self, word: &[usize]) {
        let new: Vec<Word> = (1..=word.len())
            .map(|length| word[..length].to_vec())
            .filter(|prefix| !self.prefixes.contains(prefix))
            .collect();
        self.prefixes.extend(new);
    }

    /// Makes the table closed and consistent.
    pub fn complete(&mut self, cells: &mut impl Cells) -> Result<States, Halt> {
        'anew: loop {
            let (width, mut numbers, mut states) =
                (cells.width(), FxHashMap::default(), States::new());
            let mut state_of = |row: &[u32], states: &mut States| {
                *numbers.entry(row.to_vec()).or_insert_with(|| {
                    states.push((row.to_vec(), Vec::new()));
                    states.len() - 1
                })
            };
            let mut own = Vec::new();
            for prefix in self.prefixes.clone() {
                own.push(state_of(self.row(cells, &prefix)?, &mut states));
            }
            let (mut at, mut splitting) = (0, None);
            while let Some(prefix) = self.prefixes.get(at).cloned() {
                for symbol in 0..width {
                    let (word, count) = ([&prefix[..], &[symbol]].concat(), states.len());
                    let to = state_of(self.row(cells, &word)?, &mut states);
                    if to == count {
                        self.prefixes.push(word);
                        own.push(to);
                    }
                    match states[own[at]].1.get(symbol) {
                        None => states[own[at]].1.push(to),
                        Some(&other) => {
                            let column =
                                states[other].0.iter().zip(&states[to].0).position(|(a, b)| a != b);
                            splitting = splitting.or(column
                                .map(|column| [&[symbol], &self.suffixes[column][..]].concat()));
                        }
                    }
                }
                at += 1;
            }
            if splitting.is_some() || width != cells.width() {
                self.suffixes.extend(splitting);
                continue 'anew;
            }
            return Ok(states);
        }
    }
}

/// A cell is the output of its word's last input.
pub struct LastOutputs<'t, 'a> {
    pub teacher: &'t mut Teacher<'a>,
    /// With declarations, words that are equal count as one query.
    asked: FxHashSet<Word>,
}

impl<'t, 'a> LastOutputs<'t, 'a> {
    /// With a table whose first columns are the inputs.
    pub fn new(teacher: &'t mut Teacher<'a>) -> (Self, Table) {
        let table = Table::new((0..teacher.width()).map(|input| vec![input]).collect());
        (LastOutputs { teacher, asked: FxHashSet::default() }, table)
    }
}

impl Cells for LastOutputs<'_, '_> {
    fn width(&self) -> usize {
        self.teacher.width()
    }

    fn cell(&mut self, word: &[usize]) -> Result<u32, Halt> {
        let normal = self
            .teacher
            .reduction
            .as_ref()
            .map_or_else(|| word.to_vec(), |reduction| reduction.normal(word).word);
        self.teacher.queries += u64::from(self.asked.insert(normal));
        let node = self.teacher.walk(super::tree::ROOT, word)?;
        Ok(self.teacher.tree.output(node) as u32)
    }

    fn expect(&mut self, words: &mut dyn Iterator<Item = Word>) -> Result<(), Halt> {
        self.teacher.prefetch(words)
    }
}

pub fn learn(teacher: &mut Teacher) -> Result<(), Halt> {
    let (mut cells, mut table) = LastOutputs::new(teacher);
    loop {
        let states = table.complete(&mut cells)?;
        let edges = states.iter().flat_map(|(row, next)| {
            next.iter().zip(row).map(|(to, output)| (*to, *output as usize))
        });
        match cells
            .teacher
            .counterexample(&Machine { width: cells.width(), edges: edges.collect() })?
        {
            Some(word) => table.add_prefixes(&word),
            None => return Ok(()),
        }
    }
}
