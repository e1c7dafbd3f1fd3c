//! The methods W, Wp and HSI: every state, then every short word, then words that identify the state reached.

use super::separators::Separators;
use super::{MAX_SYMBOLS, Method, all_words, drop_prefixes};
use crate::machine::{Machine, Word};

/// Nothing if it would be too large.
pub fn suite(machine: &Machine, method: Method, extra_states: usize) -> Option<Vec<Word>> {
    let (separators, ways, count) = (Separators::new(machine), machine.ways(0), machine.states());
    let others = |state: usize| (0..count).filter(move |other| *other != state);
    let is_told = |words: &[Word], a, b| {
        words.iter().position(|word| machine.separation(a, b, word).is_some())
    };
    // A characterising set tells all states apart.
    let mut all = vec![Word::new()];
    for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
        all.extend(is_told(&all, a, b).is_none().then(|| separators.word(a, b)));
    }
    drop_prefixes(&mut all);
    let identifier = |state: usize| {
        let mut words = vec![Word::new()];
        for other in others(state) {
            let word = is_told(&all, state, other).map_or(&[][..], |at| &all[at]);
            match method {
                // Two states use the same word for each other, which is what makes identifiers harmonised.
                Method::Hsi => words.extend(
                    machine.separation(state, other, word).map(|length| word[..length].to_vec()),
                ),
                _ => words.extend(is_told(&words, state, other).is_none().then(|| word.to_vec())),
            }
        }
        drop_prefixes(&mut words);
        words
    };
    let (identifiers, middles) = (
        (0..count).map(identifier).collect::<Vec<_>>(),
        all_words(machine.width, extra_states + 1),
    );
    let (mut suite, mut symbols) = (Vec::new(), 0);
    for (state, access) in (0..count).map(|state| (state, ways.to(state))) {
        for middle in &middles {
            let needs_all =
                method == Method::W || (method == Method::Wp && middle.len() <= extra_states);
            for end in if needs_all { &all } else { &identifiers[machine.after(state, middle)] } {
                symbols += suite.push_mut([&access[..], middle, end].concat()).len();
            }
            (symbols <= MAX_SYMBOLS).then_some(())?;
        }
    }
    Some(suite)
}
