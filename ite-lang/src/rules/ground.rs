//! A rule's formula without quantifiers, and the search for a path that breaks it.

use ite_core::logic::{self, Automaton, Exit, Formulas, Letter, Shape, TooLarge};
use rustc_hash::FxHashMap;

use super::paths::{Event, Paths};
use super::{Formula, Rule, Sort, Wanted};
use crate::syntax::ast::Connective;

/// The most parts of a formula with its quantifiers spelt out, and instances of its outermost ones.
pub const MAX_SIZE: usize = 200_000;
/// The most open questions about values whose answers are all tried.
const MAX_QUESTIONS: usize = 8;

/// An atom that holds at a vertex, if these questions have these answers.
pub type Fact = (u32, u32, Vec<(usize, bool)>);

/// The automaton of the formula's negation, for some sizes of the inner variables' domains.
pub struct Ground {
    automaton: Automaton,
    /// What each of its atoms is: the rule's atom, and the indices of the inner variables' values.
    pub atoms: Atoms,
}

type Path = Vec<(u32, u32)>;

type Atoms = Vec<(usize, Vec<(usize, usize)>)>;

/// Nothing unless all its atoms are labels.
pub fn for_models(rule: &Rule) -> Option<ite_core::model::LabelRule> {
    let (formulas, formula, atoms) =
        grounded(rule, rule.variables.is_empty().then_some(&rule.formula)?, &[]).ok()?;
    let atoms =
        atoms.iter().map(|(atom, _)| rule.atoms[*atom].label.clone()).collect::<Option<_>>()?;
    Some(ite_core::model::LabelRule {
        name: rule.name.clone(),
        span: rule.span,
        formulas: formulas.into(),
        formula,
        atoms,
    })
}

fn grounded(
    rule: &Rule,
    body: &Formula,
    sizes: &[usize],
) -> Result<(Formulas, logic::Formula, Atoms), TooLarge> {
    let mut grounder = Grounder {
        rule,
        sizes,
        all: Formulas::default(),
        atoms: FxHashMap::default(),
        chosen: Vec::new(),
        size: 0,
    };
    let formula = grounder.formula(body)?;
    let mut atoms: Vec<_> = grounder.atoms.into_iter().collect();
    atoms.sort_by_key(|(_, number)| *number);
    Ok((grounder.all, formula, atoms.into_iter().map(|(atom, _)| atom).collect()))
}

impl Ground {
    /// `sizes` are those of the variables' domains.
    pub fn new(rule: &Rule, body: &Formula, sizes: &[usize]) -> Result<Ground, TooLarge> {
        grounded(rule, body, sizes)
            .map(|(all, formula, atoms)| Ground { automaton: Automaton::new(all, !formula), atoms })
    }

    /// An offending path, and whether there is one whatever the answers are. For each question,
    /// `covered` tells that another instance finds what follows from a yes.
    pub fn search(
        &mut self,
        paths: &Paths,
        facts: &[Fact],
        covered: &[bool],
        errors: bool,
    ) -> Result<Option<(bool, Path)>, TooLarge> {
        let (covered, open): (Vec<usize>, Vec<usize>) =
            (0..covered.len()).partition(|at| covered[*at]);
        let (mut first, mut certain) = (None, true);
        let few = open.len() <= MAX_QUESTIONS;
        for world in if few { (0..1u32 << open.len()).collect() } else { vec![0, u32::MAX] } {
            let answer = |question| {
                open.binary_search(&question).is_ok_and(|at| world >> at.min(31) & 1 == 1)
            };
            let path = self.search_in(paths, facts, &answer, errors)?;
            certain &= path.is_some();
            first = first.or(path);
        }
        if first.is_none() && !few {
            // Each position may then answer as it likes, which finds every offence and some more.
            first = self.search_any(paths, facts, errors)?;
        }
        for own in covered {
            certain = certain
                && self.search_in(paths, facts, &|question| question == own, errors)?.is_some();
        }
        Ok(first.map(|path| (certain, path)))
    }

    fn search_in(
        &mut self,
        paths: &Paths,
        facts: &[Fact],
        answer: &dyn Fn(usize) -> bool,
        errors: bool,
    ) -> Result<Option<Path>, TooLarge> {
        let mut sets = vec![0; paths.vertices.len()];
        for at_vertex in facts.chunk_by(|a, b| a.0 == b.0) {
            let hold = at_vertex.iter().filter(|(_, _, needs)| {
                needs.iter().all(|(question, wanted)| answer(*question) == *wanted)
            });
            sets[at_vertex[0].0 as usize] =
                self.automaton.atoms(&hold.map(|(_, atom, _)| *atom).collect::<Vec<_>>());
        }
        self.automaton
            .shortest_path(paths.end, |vertex| edges(paths, vertex, sets[vertex as usize], errors))
    }

    fn search_any(
        &mut self,
        paths: &Paths,
        facts: &[Fact],
        errors: bool,
    ) -> Result<Option<Path>, TooLarge> {
        let mut sets = vec![vec![0]; paths.vertices.len()];
        for at_vertex in facts.chunk_by(|a, b| a.0 == b.0) {
            let open: Vec<u32> = at_vertex
                .iter()
                .filter(|(_, _, needs)| !needs.is_empty())
                .map(|(_, atom, _)| *atom)
                .collect();
            let set = |choice: u32| {
                let holds = |atom: &u32| {
                    open.iter().position(|own| own == atom).is_none_or(|at| choice >> at & 1 == 1)
                };
                self.automaton.atoms(
                    &at_vertex.iter().map(|(_, atom, _)| *atom).filter(holds).collect::<Vec<_>>(),
                )
            };
            sets[at_vertex[0].0 as usize] = (0..1
                << (open.len() <= MAX_QUESTIONS).then_some(open.len()).ok_or(TooLarge)?)
                .map(set)
                .collect();
        }
        let path = self.automaton.shortest_path(paths.end, |vertex| {
            sets[vertex as usize].iter().flat_map(move |set| edges(paths, vertex, *set, errors))
        })?;
        let own_edge = |(vertex, edge): (u32, u32)| {
            (vertex, edge % edges(paths, vertex, 0, errors).count() as u32)
        };
        Ok(path.map(|path| path.into_iter().map(own_edge).collect()))
    }
}

fn edges(
    paths: &Paths,
    vertex: u32,
    atoms: u32,
    errors: bool,
) -> impl Iterator<Item = (Option<Letter>, u32)> {
    let vertex = &paths.vertices[vertex as usize];
    let taken = vertex.edges.iter().filter(move |(exit, _)| errors || *exit != Exit::Error);
    taken.map(move |(exit, to)| {
        ((!matches!(vertex.event, Event::None)).then_some(Letter(atoms, *exit)), *to)
    })
}

/// Spells out quantifiers and patterns.
struct Grounder<'b> {
    rule: &'b Rule,
    sizes: &'b [usize],
    all: Formulas,
    atoms: FxHashMap<(usize, Vec<(usize, usize)>), u32>,
    chosen: Vec<(usize, usize)>,
    size: usize,
}

impl Grounder<'_> {
    fn formula(&mut self, formula: &Formula) -> Result<logic::Formula, TooLarge> {
        self.size += 1;
        if self.size.max(self.all.count()) > MAX_SIZE {
            return Err(TooLarge);
        }
        Ok(match formula {
            Formula::Constant(true) => logic::Formula::TRUE,
            Formula::Constant(false) => logic::Formula::FALSE,
            Formula::Atom(atom) => {
                let conditions =
                    || self.rule.atoms[*atom].blocks.iter().flat_map(|(_, conditions)| conditions);
                let is_used = |(variable, _): &(usize, usize)| {
                    conditions().any(
                        |own| matches!(own.wanted, Wanted::Variable(used, _) if used == *variable),
                    )
                };
                let count = self.atoms.len() as u32;
                self.all.atom(
                    *self
                        .atoms
                        .entry((*atom, self.chosen.iter().copied().filter(is_used).collect()))
                        .or_insert(count),
                )
            }
            Formula::Not(a) => !self.formula(a)?,
            Formula::Next(exit, then) => {
                let then = self.formula(then)?;
                if let Some(exit) = exit { self.all.by(*exit, then) } else { self.all.next(then) }
            }
            Formula::Binary(connective, a, b) => {
                let (a, b) = (self.formula(a)?, self.formula(b)?);
                match connective {
                    Connective::And => self.all.and(a, b),
                    Connective::Or => self.all.or(a, b),
                    Connective::Implies => self.all.or(!a, b),
                    Connective::Until => self.all.until(a, b),
                    Connective::Unless => self.all.unless(a, b),
                }
            }
            Formula::Forall(variable, body) => {
                let mut instances = Vec::new();
                for index in 0..self.sizes[*variable] {
                    self.chosen.push((*variable, index));
                    instances.push(self.formula(body)?);
                    self.chosen.pop();
                }
                self.all.all(&instances)
            }
            Formula::Pattern(sort, chains, count, after, end) => {
                let chains = chains
                    .iter()
                    .map(|chain| chain.iter().map(|link| self.formula(link)).collect())
                    .collect::<Result<Vec<Vec<_>>, _>>()?;
                let after = after.as_ref().map(|start| self.formula(start)).transpose()?;
                let end = end
                    .as_ref()
                    .map(|(end, or_last)| Ok((self.formula(end)?, *or_last)))
                    .transpose()?;
                let shape = match sort {
                    Sort::Absence => Shape::Absence(chains[0][0]),
                    Sort::Existence => Shape::Existence(chains[0][0]),
                    Sort::Universality => Shape::Universality(chains[0][0]),
                    Sort::Bounded => Shape::Bounded(chains[0][0], *count),
                    Sort::Precedence => Shape::Precedence(&chains[0], &chains[1]),
                    Sort::Response => Shape::Response(&chains[0], &chains[1]),
                    Sort::Balance => return Ok(self.all.balance(chains[0][0], chains[1][0])),
                };
                self.all.pattern(shape, logic::Scope { after, end })
            }
        })
    }
}
