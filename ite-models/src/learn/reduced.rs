//! Partial-order-reduced learning, from section 9.2 of the thesis.
//!
//! A word that is not the least of its reorderings gets no row. It leads where that least word does.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Halt;
use super::table::{Cells, LastOutputs};
use super::teacher::Teacher;
use crate::machine::{Machine, Word};

pub fn learn(teacher: &mut Teacher) -> Result<(), Halt> {
    let (mut cells, mut table) = LastOutputs::new(teacher);
    // A counterexample has passed through these, so they get a row after all.
    let mut doubted = FxHashSet::<Word>::default();
    loop {
        let mut machine = Machine { width: cells.width(), edges: Vec::new() };
        let (mut access, mut states) =
            (vec![Word::new()], FxHashMap::from_iter([(table.row(&mut cells, &[])?.to_vec(), 0)]));
        // Words come by length and then in order, so all transitions of a lesser word are there.
        while let Some(prefix) = access.get(machine.states()).cloned() {
            for input in 0..machine.width {
                let (word, output) = (
                    [&prefix[..], &[input]].concat(),
                    table.row(&mut cells, &prefix)?[input] as usize,
                );
                let least =
                    cells.teacher.reduction.as_ref().map(|reduction| reduction.sorted(&word).0);
                let to = match least.filter(|least| *least != word && !doubted.contains(&word)) {
                    Some(least) => machine.after(0, &least),
                    None => {
                        *states.entry(table.row(&mut cells, &word)?.to_vec()).or_insert_with(|| {
                            access.push(word);
                            access.len() - 1
                        })
                    }
                };
                machine.edges.push((to, output));
            }
        }
        let Some(word) = cells.teacher.counterexample(&machine)? else { return Ok(()) };
        for at in 0..word.len() {
            doubted.insert([&access[machine.after(0, &word[..at])], &word[at..=at]].concat());
            if !table.suffixes.iter().any(|suffix| *suffix == word[at..]) {
                table.suffixes.push(word[at..].to_vec());
            }
        }
    }
}
