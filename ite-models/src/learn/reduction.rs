//! What the user has declared of independence and symmetry, and the words that this makes equal.

use ite_core::model::{Actor, Declared};

use crate::machine::Word;
use crate::names::Names;

const MAX_SYMMETRIC: usize = 7;

/// One way to swap the symmetric actors.
struct Renaming {
    /// The texts to replace, longest first.
    pairs: Vec<(String, String)>,
    inputs: Vec<usize>,
}

pub struct Reduction {
    /// For each input, the independent actors that it names.
    actors: Vec<Vec<usize>>,
    /// The first changes nothing.
    renamings: Vec<Renaming>,
}

/// The least of all words that are equal to one.
pub struct Normal {
    pub word: Word,
    /// Where the last input has gone.
    pub last: usize,
    pub renaming: usize,
}

/// `phone: 1` is not at the start of `phone: 12`.
fn starts_with(text: &str, part: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    text.strip_prefix(part)
        .is_some_and(|rest| !(part.ends_with(is_digit) && rest.starts_with(is_digit)))
}

fn names(label: &str, actor: &Actor) -> bool {
    label.char_indices().any(|(at, _)| actor.iter().any(|part| starts_with(&label[at..], part)))
}

fn replaced<'a>(
    mut text: &str,
    pairs: impl Iterator<Item = (&'a String, &'a String)> + Clone,
) -> String {
    let mut out = String::new();
    while let Some(first) = text.chars().next() {
        let found = pairs
            .clone()
            .filter(|(old, _)| starts_with(text, old))
            .max_by_key(|(old, _)| old.len());
        let (length, new) = found
            .map_or((first.len_utf8(), &text[..first.len_utf8()]), |(old, new)| (old.len(), new));
        out.push_str(new);
        text = &text[length..];
    }
    out
}

fn permutations(count: usize) -> Vec<Vec<usize>> {
    (0..count).fold(vec![Vec::new()], |all, new| {
        all.iter()
            .flat_map(|order| {
                (0..=new).rev().map(move |at| [&order[..at], &[new], &order[at..]].concat())
            })
            .collect()
    })
}

impl Reduction {
    pub fn new(
        inputs: &[String],
        Declared { independent, symmetric }: &Declared,
    ) -> Result<Reduction, String> {
        let is_idle = |actor: &&Actor| {
            actor.iter().any(String::is_empty) || !inputs.iter().any(|label| names(label, actor))
        };
        if let Some(actor) = independent.iter().chain(symmetric).find(is_idle) {
            return Err(format!("no input has `{}` in its label", actor.join("` or `")));
        } else if symmetric.len() > MAX_SYMMETRIC
            || symmetric.iter().any(|actor| actor.len() != symmetric[0].len())
        {
            return Err(format!(
                "up to {MAX_SYMMETRIC} actors can be symmetric, and each needs as many names as the others"
            ));
        }
        let numbers: Names = inputs.iter().collect();
        let renaming = |order: Vec<usize>| {
            let pairs: Vec<_> = symmetric
                .iter()
                .zip(order)
                .flat_map(|(old, new)| old.iter().cloned().zip(symmetric[new].clone()))
                .collect();
            let image = |label: &String| {
                let image = replaced(label, pairs.iter().map(|(old, new)| (old, new)));
                numbers.find(&image).ok_or_else(|| {
                    format!("the symmetry turns the input `{label}` into `{image}`, which is none")
                })
            };
            Ok(Renaming { inputs: inputs.iter().map(image).collect::<Result<_, String>>()?, pairs })
        };
        Ok(Reduction {
            actors: inputs
                .iter()
                .map(|label| {
                    (0..independent.len()).filter(|at| names(label, &independent[*at])).collect()
                })
                .collect(),
            renamings: permutations(symmetric.len())
                .into_iter()
                .map(renaming)
                .collect::<Result<_, String>>()?,
        })
    }

    fn are_independent(&self, a: usize, b: usize) -> bool {
        let (a, b) = (&self.actors[a], &self.actors[b]);
        !a.is_empty() && !b.is_empty() && a.iter().all(|actor| !b.contains(actor))
    }

    /// The inputs that the last one's output can depend on, and that one.
    pub fn past(&self, word: &[usize]) -> Word {
        let mut past = Word::new();
        for &input in word.iter().rev() {
            if past.is_empty() || past.iter().any(|later| !self.are_independent(input, *later)) {
                past.push(input);
            }
        }
        past.reverse();
        past
    }

    /// The least reordering of a word, and where its last input has gone.
    pub fn sorted(&self, word: &[usize]) -> (Word, usize) {
        let (mut sorted, mut last) = (Word::new(), 0);
        for &input in word {
            let free = sorted
                .iter()
                .rposition(|earlier| !self.are_independent(*earlier, input))
                .map_or(0, |at| at + 1);
            last = (free..sorted.len()).find(|at| sorted[*at] > input).unwrap_or(sorted.len());
            sorted.insert(last, input);
        }
        (sorted, last)
    }

    pub fn normal(&self, word: &[usize]) -> Normal {
        let images = self.renamings.iter().enumerate().map(|(renaming, own)| {
            (self.sorted(&word.iter().map(|input| own.inputs[*input]).collect::<Word>()), renaming)
        });
        let ((word, last), renaming) = images.min().unwrap_or_default();
        Normal { word, last, renaming }
    }

    /// Undoes a renaming in an output, or in statements.
    pub fn restored(&self, renaming: usize, text: &str) -> String {
        replaced(text, self.renamings[renaming].pairs.iter().map(|(old, new)| (new, old)))
    }
}
