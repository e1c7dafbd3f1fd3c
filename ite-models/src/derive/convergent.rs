//! A complete suite that is built on convergence, after the SPY and SPYH methods (Simão, Petrenko and Yevtushenko,
//! 2012; Soucha and Bogdanov, 2018).
//!
//! Two words converge if they reach one state in every machine that passes the suite and has at most K more states.
//! The words that reach the states are told apart first. A transition's word then converges with that of its target if
//! everything up to K inputs behind either is told apart from the states, and from all that comes before it behind
//! either: else there would be K + 1 more states. A proven transition can be used anywhere, so later parts are appended
//! to the ends of earlier tests, and what is known behind one of its words holds behind the other.

use std::cmp::Reverse;
use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::identifiers::identifiers;
use super::separators::Separators;
use crate::machine::{Machine, Word};

/// Words that converge. The first classes are the states, and the others hang from those as trees.
#[derive(Default)]
struct Class {
    state: usize,
    children: Vec<(usize, usize)>,
    /// The tests that end here.
    ends: Vec<usize>,
}

struct Builder<'a> {
    machine: &'a Machine,
    separators: Separators<'a>,
    /// For each state, some sets of words that each tell it from all others.
    identifiers: Vec<Vec<Vec<Word>>>,
    /// From each state to each.
    distances: Vec<Vec<u16>>,
    classes: Vec<Class>,
    /// For each state, the proven transitions that lead to it from another.
    entries: Vec<Vec<(usize, usize)>>,
    /// The classes that have been told from all states.
    identified: FxHashSet<usize>,
    tests: Vec<Word>,
    extra_states: usize,
    /// When each transition is proven.
    ranks: Vec<usize>,
    /// The transitions, each with an input behind it, that a detour has done.
    served: FxHashSet<(usize, usize)>,
}

/// A class, as the state that it hangs from and the inputs from there.
type Place = (usize, Word);

impl Builder<'_> {
    fn child(&self, class: usize, input: usize) -> Option<usize> {
        self.classes[class].children.iter().find(|(own, _)| *own == input).map(|(_, child)| *child)
    }

    fn is_state(&self, class: usize) -> bool {
        class < self.machine.states()
    }

    /// The nearest end of a test, or the start, with the proven way from there to a state.
    fn approach(&self, target: usize) -> (Option<usize>, Word) {
        let (mut next, mut open) =
            (FxHashMap::from_iter([(target, None)]), VecDeque::from([target]));
        let mut from = 0;
        while let Some(state) = open.pop_front() {
            if state == 0 || !self.classes[state].ends.is_empty() {
                from = state;
                break;
            }
            for &(source, input) in &self.entries[state] {
                next.entry(source).or_insert_with(|| {
                    open.push_back(source);
                    Some((state, input))
                });
            }
        }
        let way =
            std::iter::successors(next[&from], |(state, _)| next[state]).map(|(_, input)| input);
        ((!self.classes[from].ends.is_empty()).then_some(from), way.collect())
    }

    /// Makes the suite hold a word behind a state, and gives its class.
    fn add(&mut self, mut state: usize, mut word: &[usize]) -> usize {
        while let Some(next) = word
            .first()
            .and_then(|input| self.child(state, *input))
            .filter(|next| self.is_state(*next))
        {
            (state, word) = (next, &word[1..]);
        }
        let mut known = vec![state];
        while let Some(child) =
            word.get(known.len() - 1).and_then(|input| self.child(known[known.len() - 1], *input))
        {
            known.push(child);
        }
        let mut class = known[known.len() - 1];
        if known.len() > word.len() {
            return class;
        }
        let (end, inputs) =
            match known.iter().rposition(|class| !self.classes[*class].ends.is_empty()) {
                Some(at) => (Some(known[at]), word[at..].to_vec()),
                None => {
                    let (end, way) = self.approach(state);
                    (end, [&way, word].concat())
                }
            };
        let test = end.and_then(|class| self.classes[class].ends.pop()).unwrap_or(self.tests.len());
        self.tests.resize(self.tests.len().max(test + 1), Word::new());
        self.tests[test].extend(inputs);
        for &input in &word[known.len() - 1..] {
            let (new, state) =
                (self.classes.len(), self.machine.step(self.classes[class].state, input).0);
            self.classes[class].children.push((input, new));
            self.classes.push(Class { state, ..Class::default() });
            class = new;
        }
        self.classes[class].ends.push(test);
        class
    }

    /// Whether the suite has a word behind both classes that gives them other outputs.
    fn are_told_apart(&self, a: usize, b: usize) -> bool {
        let (mut open, mut seen) = (vec![(a, b)], FxHashSet::default());
        while let Some((a, b)) = open.pop() {
            let (a, b) = if self.classes[a].children.len() <= self.classes[b].children.len() {
                (a, b)
            } else {
                (b, a)
            };
            for (input, ours, theirs) in self.classes[a]
                .children
                .iter()
                .filter_map(|&(input, own)| Some((input, own, self.child(b, input)?)))
            {
                let [(x, first), (y, second)] =
                    [a, b].map(|class| self.machine.step(self.classes[class].state, input));
                if first != second {
                    return true;
                } else if x != y
                    && (!self.is_state(ours.max(theirs)) || seen.insert((ours, theirs)))
                {
                    open.push((ours, theirs));
                }
            }
        }
        false
    }

    fn class(&mut self, (state, word): &Place) -> usize {
        self.add(*state, word)
    }

    /// The cheapest identifier for a class, with its cost. What is appended next will most likely start where this does,
    /// so the way back counts too.
    fn identifier(&self, from: usize, way: &[usize]) -> (&[Word], usize) {
        let all = self.identifiers[self.machine.after(from, way)].iter();
        all.map(|words| (&words[..], self.cost(from, way, words)))
            .min_by_key(|(_, cost)| *cost)
            .unwrap_or_default()
    }

    fn cost(&self, from: usize, way: &[usize], words: &[Word]) -> usize {
        let back = |word: &Word| {
            self.distances[self.machine.after(self.machine.after(from, way), word)][from]
                .min(self.distances[0][from])
        };
        words.iter().map(|word| way.len() + word.len() + usize::from(back(word))).sum()
    }

    /// Where the second of two inputs is proven later, it will need each input behind it, and then an identifier.
    /// One of those may identify this class too, and so serve twice.
    fn detour(&mut self, (from, way): &Place, others: &[(&Place, usize)]) -> Option<Vec<Word>> {
        let (machine, &[first, second]) = (self.machine, &way[..]) else { return None };
        let (middle, state) = (machine.step(*from, first).0, machine.after(*from, way));
        let (later, plain, mut best) = (
            middle * machine.width + second,
            self.identifier(*from, way).1,
            None::<(usize, usize, Vec<Word>)>,
        );
        (self.ranks[later] > self.ranks[from * machine.width + first]).then_some(())?;
        for input in (0..machine.width).filter(|input| !self.served.contains(&(later, *input))) {
            let apart = plain + self.identifier(middle, &[second, input]).1;
            for ends in &self.identifiers[machine.step(state, input).0] {
                let words: Vec<Word> =
                    ends.iter().map(|end| [&[input], &end[..]].concat()).collect();
                let classes = &self.classes;
                let told = |other: usize| {
                    words.iter().filter_map(move |word| {
                        Some(&word[..machine.separation(state, classes[other].state, word)?])
                    })
                };
                let is_known = |other: usize| {
                    told(other).any(|word| {
                        word.iter()
                            .try_fold(other, |class, input| self.child(class, *input))
                            .is_some()
                    })
                };
                // A word that another state lacks so far is shared by many.
                let cost = self.cost(*from, way, &words)
                    + others.iter().filter(|(_, other)| !is_known(*other)).count() / 2;
                if let Some(gain) = apart
                    .checked_sub(cost)
                    .filter(|gain| best.as_ref().is_none_or(|(most, ..)| gain > most))
                    && others.iter().all(|(_, other)| told(*other).next().is_some())
                {
                    best = Some((gain, input, words));
                }
            }
        }
        best.map(|(_, input, words)| (self.served.insert((later, input)), words).1)
    }

    /// Tells a class apart from each of `others` that is in another state.
    fn tell_apart(&mut self, place: &Place, others: &[Place]) {
        let class = self.class(place);
        let (machine, state) = (self.machine, self.classes[class].state);
        let mut left: Vec<(&Place, usize)> =
            others.iter().map(|other| (other, self.class(other))).collect();
        left.retain(|(_, other)| {
            self.classes[*other].state != state && !self.are_told_apart(class, *other)
        });
        let detour =
            if left.len() > 1 && self.extra_states == 1 { self.detour(place, &left) } else { None };
        let identifier =
            detour.clone().unwrap_or_else(|| self.identifier(place.0, &place.1).0.to_vec());
        while let Some(&(_, first)) = left.first() {
            let lengths = |word: &Word| {
                left.iter()
                    .map(|(_, other)| machine.separation(state, self.classes[*other].state, word))
                    .collect::<Vec<_>>()
            };
            let options = identifier
                .iter()
                .cloned()
                .chain([self.separators.word(state, self.classes[first].state)])
                .map(|word| (lengths(&word), word));
            let rank = |lengths: &[Option<usize>]| {
                (lengths.iter().flatten().count(), Reverse(lengths.iter().max().copied()))
            };
            let Some((lengths, word)) = options.rev().max_by_key(|(lengths, _)| rank(lengths))
            else {
                return;
            };
            let needed = lengths.iter().flatten().max().filter(|_| detour.is_none());
            self.add(place.0, &[&place.1[..], &word[..*needed.unwrap_or(&word.len())]].concat());
            for ((other, own), length) in std::mem::take(&mut left).into_iter().zip(lengths) {
                match length {
                    Some(length) if !self.are_told_apart(class, own) => {
                        _ = self.add(other.0, &[&other.1[..], &word[..length]].concat())
                    }
                    Some(_) => {}
                    None => left.push((other, own)),
                }
            }
        }
    }

    /// Adds all that is needed behind two words that are to converge. `before` holds the states, and what comes before them.
    fn traverse(&mut self, pair: [Place; 2], before: &mut Vec<Place>, depth: usize) {
        let states = self.machine.states();
        before.extend(pair.clone());
        for input in (0..self.machine.width).filter(|_| depth > 0) {
            self.traverse(
                pair.clone().map(|(state, word)| (state, [&word[..], &[input]].concat())),
                before,
                depth - 1,
            );
        }
        before.truncate(before.len() - 2);
        for place in &pair {
            let class = self.class(place);
            let is_identified = self.is_state(class) || !self.identified.insert(class);
            self.tell_apart(place, &before[if is_identified { states } else { 0 }..]);
        }
    }

    /// Makes all that is known behind `from` known behind `into`.
    fn merge(&mut self, from: usize, into: usize) {
        let mut open = vec![(from, into)];
        while let Some((from, into)) = open.pop() {
            let Class { children, ends, .. } = std::mem::take(&mut self.classes[from]);
            self.classes[into].ends.extend(ends);
            for (input, child) in children {
                match self.child(into, input) {
                    Some(other) => open.push((child, other)),
                    None => self.classes[into].children.push((input, child)),
                }
            }
        }
    }

    fn prove(&mut self, from: usize, input: usize, states: &mut Vec<Place>) {
        let to = self.machine.step(from, input).0;
        self.traverse([(from, vec![input]), (to, Word::new())], states, self.extra_states);
        let class = self.add(from, &[input]);
        self.classes[from]
            .children
            .iter_mut()
            .filter(|(own, _)| *own == input)
            .for_each(|(_, child)| *child = to);
        self.merge(class, to);
        self.entries[to].extend((from != to).then_some((from, input)));
    }
}

pub fn suite(machine: &Machine, extra_states: usize) -> Vec<Word> {
    let (count, width, ways) = (machine.states(), machine.width, machine.ways(0));
    let (separators, distances) = (
        Separators::new(machine),
        (0..count).map(|state| machine.ways(state).distances()).collect::<Vec<_>>(),
    );
    let identifiers = (0..count)
        .map(|state| identifiers(machine, &separators, state, &|other| distances[other][state]))
        .collect();
    let classes = (0..count).map(|state| Class { state, ..Class::default() }).collect();
    let mut builder = Builder {
        machine,
        separators,
        identifiers,
        distances,
        classes,
        entries: vec![Vec::new(); count],
        identified: FxHashSet::default(),
        tests: Vec::new(),
        extra_states,
        ranks: vec![0; count * width],
        served: FxHashSet::default(),
    };
    for (to, (from, input)) in (0..count).filter_map(|state| Some((state, ways.last(state)?))) {
        builder.classes[from].children.push((input, to));
        builder.entries[to].push((from, input));
    }
    // The ways to the states are tests too.
    for state in
        (0..count).filter(|state| builder.classes[*state].children.is_empty()).collect::<Vec<_>>()
    {
        builder.classes[state].ends.push(builder.tests.len());
        builder.tests.push(ways.to(state));
    }
    let mut states: Vec<Place> = (0..count).map(|state| (state, Word::new())).collect();
    states.iter().for_each(|place| builder.tell_apart(place, &states));
    let mut open: Vec<usize> = (0..count * width)
        .filter(|at| ways.last(machine.edges[*at].0) != Some((at / width, at % width)))
        .collect();
    // Tests end in states from which less can be reached, so those come later.
    let reach: Vec<usize> = builder
        .distances
        .iter()
        .map(|all| all.iter().filter(|distance| **distance < u16::MAX).count())
        .collect();
    open.sort_by_key(|at| {
        (
            Reverse(reach[at / width]),
            at / width,
            builder.distances[machine.edges[*at].0][at / width],
        )
    });
    (1..).zip(&open).for_each(|(rank, at)| builder.ranks[*at] = rank);
    open.into_iter().for_each(|at| builder.prove(at / width, at % width, &mut states));
    builder.tests
}
