//! The automata, against evaluators that read the definitions directly.

use std::ops::Range;

use super::*;

/// The atoms that hold, as bits, and the exit.
type Word = [(u8, Exit)];

fn letter(automaton: &mut Automaton, (bits, exit): (u8, Exit)) -> Letter {
    Letter(automaton.atoms(&(0..8).filter(|atom| bits >> atom & 1 == 1).collect::<Vec<_>>()), exit)
}

#[derive(Debug)]
enum Tree {
    Atom(u32),
    Not(Box<Tree>),
    Unary(u8, Box<Tree>),
    Binary(u8, Box<Tree>, Box<Tree>),
}

impl Tree {
    fn random(rng: &mut fastrand::Rng, depth: u32) -> Tree {
        let (sort, op) = (if depth == 0 { 0 } else { rng.u8(0..8) }, rng.u8(0..4));
        let mut part = || Box::new(Tree::random(rng, depth - 1));
        match sort {
            0 => Tree::Atom(u32::from(op % 3)),
            1 | 2 => Tree::Not(part()),
            3 | 4 => Tree::Unary(op, part()),
            _ => Tree::Binary(op, part(), part()),
        }
    }

    fn holds(&self, word: &Word) -> bool {
        let suffixes = || (0..word.len()).map(|at| &word[at..]);
        let until = |a: &Tree, b: &Tree| {
            (0..word.len()).any(|k| b.holds(&word[k..]) && (0..k).all(|at| a.holds(&word[at..])))
        };
        match self {
            Tree::Atom(atom) => word.first().is_some_and(|(bits, _)| bits >> atom & 1 == 1),
            Tree::Not(a) => !a.holds(word),
            Tree::Unary(0, a) => word.len() > 1 && a.holds(&word[1..]),
            Tree::Unary(1, a) => word.len() > 1 && word[0].1 == Exit::False && a.holds(&word[1..]),
            Tree::Unary(2, a) => suffixes().all(|rest| a.holds(rest)),
            Tree::Unary(_, a) => suffixes().any(|rest| a.holds(rest)),
            Tree::Binary(0, a, b) => a.holds(word) && b.holds(word),
            Tree::Binary(1, a, b) => a.holds(word) || b.holds(word),
            Tree::Binary(2, a, b) => until(a, b),
            Tree::Binary(_, a, b) => until(a, b) || suffixes().all(|rest| a.holds(rest)),
        }
    }

    fn build(&self, all: &mut Formulas) -> Formula {
        match self {
            Tree::Atom(atom) => all.atom(*atom),
            Tree::Not(a) => !a.build(all),
            Tree::Unary(op, a) => {
                let a = a.build(all);
                [
                    Formulas::next,
                    |all: &mut Formulas, a| all.by(Exit::False, a),
                    Formulas::always,
                    Formulas::eventually,
                ][*op as usize](all, a)
            }
            Tree::Binary(op, a, b) => {
                let (a, b) = (a.build(all), b.build(all));
                [Formulas::and, Formulas::or, Formulas::until, Formulas::unless][*op as usize](
                    all, a, b,
                )
            }
        }
    }
}

#[test]
fn the_search_agrees_with_listing_the_paths_of_random_graphs() {
    const LONGEST: usize = 6;
    let (mut rng, mut found) = (fastrand::Rng::with_seed(5), 0);
    for _ in 0..3000 {
        let end = rng.u32(1..7);
        // A silent edge leads forward, so that listing ends.
        let edge = |rng: &mut fastrand::Rng, from: u32| match rng.u8(0..5) {
            0 => (None, rng.u32(from + 1..=end)),
            _ => (
                Some((rng.u8(0..8), if rng.bool() { Exit::True } else { Exit::False })),
                rng.u32(0..=end),
            ),
        };
        let graph: Vec<Vec<_>> = (0..=end)
            .map(|from| {
                (0..if from == end { 0 } else { 2 }).map(|_| edge(&mut rng, from)).collect()
            })
            .collect();
        let tree = Tree::random(&mut rng, 4);

        let (mut shortest, mut open) = (None::<usize>, vec![(0, Vec::new())]);
        while let Some((vertex, word)) = open.pop() {
            if vertex == end && tree.holds(&word) {
                shortest = Some(shortest.map_or(word.len(), |other| other.min(word.len())));
            }
            let longer = graph[vertex as usize]
                .iter()
                .map(|(letter, to)| (*to, word.iter().chain(letter).copied().collect::<Vec<_>>()));
            open.extend(longer.filter(|(_, word)| word.len() <= LONGEST));
        }

        let mut formulas = Formulas::default();
        let formula = tree.build(&mut formulas);
        let mut automaton = Automaton::new(formulas, formula);
        let lettered: Vec<Vec<_>> = graph
            .iter()
            .map(|edges| {
                edges
                    .iter()
                    .map(|(own, to)| (own.map(|own| letter(&mut automaton, own)), *to))
                    .collect()
            })
            .collect();
        let path = automaton
            .shortest_path(end, |vertex| lettered[vertex as usize].iter().copied())
            .unwrap();
        let word = path.map(|path| {
            path.iter()
                .filter_map(|&(vertex, edge)| graph[vertex as usize][edge as usize].0)
                .collect::<Vec<_>>()
        });
        assert!(word.as_ref().is_none_or(|word| tree.holds(word)), "{tree:?} on {word:?}");
        assert_eq!(
            word.map(|word| word.len()).filter(|length| *length <= LONGEST),
            shortest,
            "{tree:?} on {graph:?}"
        );
        found += usize::from(shortest.is_some());
    }
    assert!((500..2500).contains(&found), "{found}");
}

const P: u8 = 0;
const S: u8 = 1;
const T: u8 = 2;
const Q: u8 = 3;
const R: u8 = 4;

/// The table of scopes: none, before, after, between, until.
fn segments(scope: usize, trace: &[u8]) -> Vec<Range<usize>> {
    let find = |atom: u8, from: usize| (from..trace.len()).find(|at| trace[*at] >> atom & 1 == 1);
    let opens = (0..trace.len()).filter(|at| find(Q, *at) == Some(*at));
    match scope {
        0 => std::iter::once(0..trace.len()).collect(),
        1 => find(R, 0).map(|end| 0..end).into_iter().collect(),
        2 => opens.take(1).map(|start| start..trace.len()).collect(),
        3 => opens.filter_map(|start| Some(start..find(R, start + 1)?)).collect(),
        _ => opens.map(|start| start..find(R, start + 1).unwrap_or(trace.len())).collect(),
    }
}

fn holds_in(pattern: usize, segment: &[u8]) -> bool {
    let at = |atom: u8| (0..segment.len()).filter(move |at| segment[*at] >> atom & 1 == 1);
    match pattern {
        0 => at(P).count() == 0,
        1 => at(P).count() > 0,
        2 => at(P).count() == segment.len(),
        3 => at(P).count() <= 2,
        4 => at(P).all(|p| at(S).any(|s| s < p)),
        5 => at(P).all(|p| at(S).any(|s| at(T).any(|t| s < t && t < p))),
        6 => at(S).filter(|s| at(T).any(|t| t > *s)).all(|s| at(P).any(|p| p < s)),
        7 => at(P).all(|p| at(S).any(|s| s > p)),
        8 => at(P).all(|p| at(S).any(|s| at(T).any(|t| p < s && s < t))),
        _ => at(S).filter_map(|s| at(T).find(|t| *t > s)).all(|t| at(P).any(|p| p > t)),
    }
}

#[test]
fn every_pattern_in_every_scope_agrees_with_the_table_of_segments() {
    for (pattern, scope) in (0..10).flat_map(|pattern| (0..5).map(move |scope| (pattern, scope))) {
        let mut all = Formulas::default();
        let [p, s, t, q, r] = [P, S, T, Q, R].map(|atom| all.atom(atom.into()));
        let shapes = [
            Shape::Absence(p),
            Shape::Existence(p),
            Shape::Universality(p),
            Shape::Bounded(p, 2),
            Shape::Precedence(&[s], &[p]),
            Shape::Precedence(&[s, t], &[p]),
            Shape::Precedence(&[p], &[s, t]),
            Shape::Response(&[p], &[s]),
            Shape::Response(&[p], &[s, t]),
            Shape::Response(&[s, t], &[p]),
        ];
        let (after, end) = [
            (None, None),
            (None, Some(false)),
            (Some(q), None),
            (Some(q), Some(false)),
            (Some(q), Some(true)),
        ][scope];
        let formula =
            all.pattern(shapes[pattern], Scope { after, end: end.map(|or_last| (r, or_last)) });
        let mut automaton = Automaton::new(all, !formula);
        // All traces of single events up to length 6, and of any sets of events up to length 3.
        for (alphabet, longest) in [(vec![0, 1, 2, 4, 8, 16], 6), ((0..32).collect(), 3)] {
            let letters: Vec<_> = alphabet
                .iter()
                .map(|bits| (*bits, letter(&mut automaton, (*bits, Exit::Default))))
                .collect();
            let mut open = vec![(Vec::new(), vec![0])];
            while let Some((trace, states)) = open.pop() {
                let expected = segments(scope, &trace)
                    .into_iter()
                    .all(|segment| holds_in(pattern, &trace[segment]));
                assert_eq!(
                    states.iter().any(|state| automaton.accepts(*state)),
                    !expected,
                    "{pattern} in {scope} on {trace:?}"
                );
                for (bits, letter) in letters.iter().filter(|_| trace.len() < longest) {
                    let next = states
                        .iter()
                        .flat_map(|state| automaton.step(*state, *letter).unwrap().to_vec());
                    open.push(([&trace[..], &[*bits]].concat(), next.collect()));
                }
            }
        }
    }
}
