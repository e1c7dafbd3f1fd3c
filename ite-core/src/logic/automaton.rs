//! The automaton of a formula, built as far as a search needs it.
//!
//! A state is what the rest of the path still has to satisfy.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Exit, Formula, Formulas, Node};

/// The most alternatives in one state, steps of one search, and open takes of a `balance`.
const MAX_ALTERNATIVES: usize = 2048;
const MAX_WORK: usize = 4_000_000;
const MAX_OPEN: u32 = 100_000;

/// The search passed a limit, so nothing is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TooLarge;

/// A set of atoms that [`Automaton::atoms`] has numbered, and an exit. The empty set is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Letter(pub u32, pub Exit);

/// Alternatives, each a sorted set of formulas. None holds another, so equal ones look alike.
type Choice = Rc<Vec<Vec<Formula>>>;

/// A vertex and a state.
type Pair = (u32, u32);

pub struct Automaton {
    formulas: Formulas,
    sets: Vec<Vec<u32>>,
    set_numbers: FxHashMap<Vec<u32>, u32>,
    /// A state is a conjunction, each of whose parts moves deterministically. Only a part that is
    /// alone is split into its alternatives, as those of several would multiply.
    states: Vec<(Vec<Choice>, bool)>,
    state_numbers: FxHashMap<Vec<Choice>, u32>,
    moves: FxHashMap<(u32, Letter), Rc<[u32]>>,
    progressed: FxHashMap<(Formula, Letter), Choice>,
    work: usize,
    /// For each pair that a search has met: the pair before it, and the edge.
    reached: FxHashMap<Pair, (Pair, u32)>,
    pending: VecDeque<(Pair, (Pair, u32))>,
}

fn just(formula: Formula) -> Choice {
    Rc::new(match formula {
        Formula::TRUE => vec![Vec::new()],
        Formula::FALSE => Vec::new(),
        _ => vec![vec![formula]],
    })
}

fn is_true(choice: &Choice) -> bool {
    choice.first().is_some_and(Vec::is_empty)
}

impl Automaton {
    /// Accepts the paths on which `formula` holds.
    pub fn new(formulas: Formulas, formula: Formula) -> Automaton {
        let (mut parts, mut open) = (Vec::new(), vec![formula]);
        while let Some(part) = open.pop() {
            match formulas.node(part) {
                Node::And(a, b) if !part.is_negated() && parts.len() < MAX_ALTERNATIVES => {
                    open.extend([a, b])
                }
                _ => parts.push(just(part)),
            }
        }
        let mut automaton = Automaton {
            formulas,
            sets: Vec::new(),
            set_numbers: FxHashMap::default(),
            states: Vec::new(),
            state_numbers: FxHashMap::default(),
            moves: FxHashMap::default(),
            progressed: FxHashMap::default(),
            work: 0,
            reached: FxHashMap::default(),
            pending: VecDeque::new(),
        };
        automaton.atoms(&[]);
        automaton.state(parts);
        automaton
    }

    /// Numbers a sorted set of atoms.
    pub fn atoms(&mut self, atoms: &[u32]) -> u32 {
        if let Some(&known) = self.set_numbers.get(atoms) {
            return known;
        }
        self.sets.push(atoms.to_vec());
        *self.set_numbers.entry(atoms.to_vec()).or_insert(self.sets.len() as u32 - 1)
    }

    fn state(&mut self, mut parts: Vec<Choice>) -> u32 {
        parts.retain(|part| !is_true(part));
        parts.sort();
        parts.dedup();
        *self.state_numbers.entry(parts).or_insert_with_key(|parts| {
            let may_end = |part: &Choice| {
                part.iter()
                    .any(|all| all.iter().all(|formula| self.formulas.holds_on_empty(*formula)))
            };
            self.states.push((parts.clone(), parts.iter().all(may_end)));
            self.states.len() as u32 - 1
        })
    }

    fn spend(&mut self, work: usize) -> Result<(), TooLarge> {
        self.work += work;
        if self.work > MAX_WORK { Err(TooLarge) } else { Ok(()) }
    }

    fn minimal(&mut self, mut all: Vec<Vec<Formula>>) -> Result<Choice, TooLarge> {
        self.spend(all.len() + all.len() * all.len() / 16)?;
        all.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        let mut kept: Vec<Vec<Formula>> = Vec::new();
        for alternative in all {
            if !kept
                .iter()
                .any(|less| less.iter().all(|formula| alternative.binary_search(formula).is_ok()))
            {
                kept.push(alternative);
            }
        }
        Ok(Rc::new(kept))
    }

    /// Their conjunction, or with `either` their disjunction.
    fn join(&mut self, a: Choice, b: Choice, either: bool) -> Result<Choice, TooLarge> {
        let is_neutral = |choice: &Choice| if either { choice.is_empty() } else { is_true(choice) };
        if is_neutral(&a) || is_neutral(&b) {
            return Ok(if is_neutral(&a) { b } else { a });
        } else if (if either { a.len() + b.len() } else { a.len() * b.len() }) > MAX_ALTERNATIVES {
            return Err(TooLarge);
        } else if either {
            return self.minimal([&a[..], &b].concat());
        }
        let both = a.iter().flat_map(|a| b.iter().map(move |b| [&a[..], b].concat())).filter_map(
            |mut all| {
                all.sort();
                all.dedup();
                all.windows(2).all(|pair| pair[0] != !pair[1]).then_some(all)
            },
        );
        self.minimal(both.collect())
    }

    /// What the rest of a path has to satisfy, for the formula to hold at this letter.
    fn progress(&mut self, formula: Formula, letter: Letter) -> Result<Choice, TooLarge> {
        if let Some(known) = self.progressed.get(&(formula, letter)) {
            return Ok(known.clone());
        }
        self.spend(1)?;
        let negated = formula.is_negated();
        let constant = |holds: bool| just(Formula::TRUE.negated_if(holds == negated));
        let rest = match self.formulas.node(formula) {
            Node::True => constant(true),
            Node::Atom(atom) => constant(self.sets[letter.0 as usize].binary_search(&atom).is_ok()),
            Node::Exit(exit) => constant(exit == letter.1),
            Node::And(a, b) => {
                let (a, b) = (
                    self.progress(a.negated_if(negated), letter)?,
                    self.progress(b.negated_if(negated), letter)?,
                );
                self.join(a, b, negated)?
            }
            Node::Next(then) if !self.formulas.holds_on_empty(then) => {
                just(then.negated_if(negated))
            }
            Node::Next(then) => self.join(
                just(then.negated_if(negated)),
                just(Formula::HERE.negated_if(negated)),
                negated,
            )?,
            Node::Until(meanwhile, goal) => {
                let (waits, arrives) = (
                    self.progress(meanwhile.negated_if(negated), letter)?,
                    self.progress(goal.negated_if(negated), letter)?,
                );
                let later = self.join(waits, just(formula), negated)?;
                self.join(arrives, later, !negated)?
            }
            Node::Balance(take, give, open) => {
                let (takes, gives) = (
                    is_true(&self.progress(take, letter)?),
                    is_true(&self.progress(give, letter)?),
                );
                let open = open.saturating_sub(gives.into()) + u32::from(takes);
                let next =
                    (open <= MAX_OPEN).then(|| self.formulas.add(Node::Balance(take, give, open)));
                just(next.ok_or(TooLarge)?.negated_if(negated))
            }
        };
        self.progressed.insert((formula, letter), rest.clone());
        Ok(rest)
    }

    /// The states after a letter. The first state is 0.
    pub fn step(&mut self, state: u32, letter: Letter) -> Result<Rc<[u32]>, TooLarge> {
        if let Some(known) = self.moves.get(&(state, letter)) {
            return Ok(known.clone());
        }
        let mut parts = Vec::new();
        for part in self.states[state as usize].0.clone() {
            let mut any = just(Formula::FALSE);
            for alternative in part.iter() {
                self.spend(2 * alternative.len())?;
                let mut all = just(Formula::TRUE);
                for formula in alternative {
                    let rest = self.progress(*formula, letter)?;
                    all = self.join(all, rest, false)?;
                }
                any = self.join(any, all, true)?;
            }
            parts.extend((!is_true(&any)).then_some(any));
        }
        let next: Rc<[u32]> = match &parts[..] {
            [only] => only
                .iter()
                .map(|alternative| self.state(vec![Rc::new(vec![alternative.clone()])]))
                .collect(),
            _ if parts.iter().any(|part| part.is_empty()) => Rc::new([]),
            _ => Rc::new([self.state(parts)]),
        };
        self.moves.insert((state, letter), next.clone());
        Ok(next)
    }

    /// Whether a path may end in this state.
    pub fn accepts(&self, state: u32) -> bool {
        self.states[state as usize].1
    }

    /// An accepted path with the fewest letters from vertex 0 to `end`, as vertices and the indices
    /// of the edges that leave them. An edge with no letter is no position.
    pub fn shortest_path<E>(
        &mut self,
        end: u32,
        edges: impl Fn(u32) -> E,
    ) -> Result<Option<Vec<(u32, u32)>>, TooLarge>
    where
        E: Iterator<Item = (Option<Letter>, u32)>,
    {
        self.work = 0;
        self.reached.clear();
        self.pending.clear();
        self.pending.push_back(((0, 0), ((0, 0), 0)));
        while let Some((here @ (vertex, state), from)) = self.pending.pop_front() {
            let std::collections::hash_map::Entry::Vacant(new) = self.reached.entry(here) else {
                continue;
            };
            new.insert(from);
            if vertex == end && self.accepts(state) {
                let back = std::iter::successors(Some((here, 0)), |(at, _)| {
                    (*at != (0, 0)).then(|| self.reached[at])
                });
                let mut path: Vec<(u32, u32)> =
                    back.skip(1).map(|((vertex, _), edge)| (vertex, edge)).collect();
                path.reverse();
                return Ok(Some(path));
            }
            for (edge, (letter, to)) in (0..).zip(edges(vertex)) {
                self.spend(1)?;
                match letter {
                    None => self.pending.push_front(((to, state), (here, edge))),
                    Some(letter) => {
                        let next = self.step(state, letter)?;
                        self.pending.extend(next.iter().map(|next| ((to, *next), (here, edge))));
                    }
                }
            }
        }
        Ok(None)
    }
}
