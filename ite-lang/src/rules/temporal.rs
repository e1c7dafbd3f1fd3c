//! Checks a rule's formula on the paths of one test.
//!
//! A variable takes each value that the test gives to its parameters, and one that it gives to none.
//! The outermost `forall`s are checked value by value with one automaton. Any other quantifier is
//! spelt out within the formula, so that each path may choose its own value.

use ite_core::eval::Scope;
use ite_core::logic::{self, Automaton, Exit, Formulas, Letter, Shape, TooLarge};
use ite_core::pattern::Pattern;
use ite_core::{Interface, Value};
use rustc_hash::FxHashMap;

use super::paths::{Event, Paths};
use super::values::{Id, Known};
use super::{Condition, Formula, Offence, Part, Rule, Sort, Wanted};
use crate::Project;
use crate::syntax::ast::Connective;

/// The most parts of a formula with its quantifiers spelt out, and instances of its outermost ones.
const MAX_SIZE: usize = 200_000;
/// The most open questions about values whose answers are all tried.
const MAX_QUESTIONS: usize = 8;

/// What a parameter, or a field within one, is at a position.
#[derive(Clone)]
enum Operand<'a> {
    Value(Value),
    Symbol(Id, &'a [u32]),
}

impl Operand<'_> {
    fn is(&self, other: &Operand) -> bool {
        match (self, other) {
            (Operand::Value(a), Operand::Value(b)) => {
                a.equals(b) || matches!((a, b), (Value::Absent, Value::Absent))
            }
            (Operand::Symbol(a, x), Operand::Symbol(b, y)) => (a, x) == (b, y),
            _ => false,
        }
    }
}

/// What only the run can tell.
enum Question<'a> {
    Equal(Operand<'a>, Operand<'a>),
    Matches(Operand<'a>, &'a Pattern),
}

impl Question<'_> {
    fn is(&self, other: &Question) -> bool {
        match (self, other) {
            (Question::Equal(a, b), Question::Equal(x, y)) => {
                (a.is(x) && b.is(y)) || (a.is(y) && b.is(x))
            }
            (Question::Matches(a, x), Question::Matches(b, y)) => a.is(b) && std::ptr::eq(*x, *y),
            _ => false,
        }
    }
}

/// A position at which an atom's block is called, with each condition's operand.
struct Occurrence<'a> {
    vertex: u32,
    conditions: Vec<(&'a Wanted, Operand<'a>)>,
}

/// An atom that holds at a vertex, if these questions have these answers.
type Fact = (u32, u32, Vec<(usize, bool)>);

/// The automaton of the formula's negation, for some sizes of the inner variables' domains.
struct Ground {
    automaton: Automaton,
    /// What each of its atoms is: the rule's atom, and the indices of the inner variables' values.
    atoms: Vec<(usize, Vec<(usize, usize)>)>,
}

/// One conjunct of a rule.
pub struct Obligation<'a> {
    rule: &'a Rule,
    outer: Vec<usize>,
    inner: Vec<usize>,
    body: &'a Part,
    atoms: Vec<usize>,
    follows_errors: bool,
    grounds: FxHashMap<Vec<usize>, Ground>,
}

fn operand<'a>(
    interface: &Interface,
    paths: &Paths,
    event: &Event,
    condition: &'a Condition,
) -> Operand<'a> {
    let Event::Call { tool, parameters, .. } = event else { return Operand::Value(Value::Absent) };
    let (id, within) = condition
        .path
        .split_first()
        .map_or((*tool, &[][..]), |(first, rest)| (parameters[*first as usize], rest));
    let field = |value: Value, index: &u32| {
        if let Value::Message(message) = value {
            message.observe(interface, *index)
        } else {
            Value::Absent
        }
    };
    paths.values.known(id).map_or(Operand::Symbol(id, within), |value| {
        Operand::Value(within.iter().fold(value.clone(), field))
    })
}

impl<'a> Obligation<'a> {
    pub fn all_of(rule: &'a Rule) -> Vec<Obligation<'a>> {
        let (mut all, mut open) = (Vec::new(), vec![(Vec::new(), &rule.formula)]);
        while let Some((mut outer, body)) = open.pop() {
            match &**body {
                Formula::Constant(true) => {}
                Formula::Binary(Connective::And, a, b) => {
                    open.extend([(outer.clone(), b), (outer, a)])
                }
                Formula::Forall(variable, inner) => {
                    outer.push(*variable);
                    open.push((outer, inner));
                }
                _ => all.push(Obligation {
                    rule,
                    outer,
                    inner: (0..rule.variables.len())
                        .filter(|variable| {
                            body.any(
                                &|part| matches!(part, Formula::Forall(own, _) if own == variable),
                            )
                        })
                        .collect(),
                    body,
                    atoms: (0..rule.atoms.len())
                        .filter(|atom| {
                            body.any(&|part| matches!(part, Formula::Atom(own) if own == atom))
                        })
                        .collect(),
                    follows_errors: body
                        .any(&|part| matches!(part, Formula::Pattern(Sort::Balance, ..))),
                    grounds: FxHashMap::default(),
                }),
            }
        }
        all
    }

    /// Where each of the rule's atoms could hold.
    fn occurrences(&self, interface: &Interface, paths: &Paths) -> Vec<Vec<Occurrence<'a>>> {
        let mut all: Vec<Vec<Occurrence>> = self.rule.atoms.iter().map(|_| Vec::new()).collect();
        let event = |vertex: u32| &paths.vertices[vertex as usize].event;
        for &index in &self.atoms {
            let atom = &self.rule.atoms[index];
            let verdicts = paths.verdicts.iter().filter(|vertex| matches!(event(**vertex), Event::Verdict(own) if Some(*own) == atom.verdict));
            all[index]
                .extend(verdicts.map(|&vertex| Occurrence { vertex, conditions: Vec::new() }));
            for (block, conditions) in &atom.blocks {
                all[index].extend(paths.calls(*block).iter().map(|&vertex| {
                    let conditions = conditions.iter().map(|condition| {
                        (&condition.wanted, operand(interface, paths, event(vertex), condition))
                    });
                    Occurrence { vertex, conditions: conditions.collect() }
                }));
            }
        }
        all
    }

    /// Each variable's values. `None` is one that the test does not use.
    fn domains(
        &self,
        paths: &Paths,
        occurrences: &[Vec<Occurrence<'a>>],
    ) -> Vec<Vec<Option<Operand<'a>>>> {
        let known = |value: &Value| Some(Operand::Value(value.clone()));
        let mut domains: Vec<Vec<_>> = self
            .rule
            .variables
            .iter()
            .map(|variable| variable.values.iter().flatten().map(known).collect())
            .collect();
        for (wanted, operand) in
            occurrences.iter().flatten().flat_map(|occurrence| &occurrence.conditions)
        {
            if let Wanted::Variable(variable, _) = wanted
                && !matches!(operand, Operand::Symbol(id, _) if paths.values.is_many(*id))
                && !domains[*variable].iter().flatten().any(|known| known.is(operand))
            {
                domains[*variable].push(Some(operand.clone()));
            }
        }
        domains
            .iter_mut()
            .zip(&self.rule.variables)
            .filter(|(_, variable)| variable.values.is_none())
            .for_each(|(domain, _)| domain.push(None));
        domains
    }

    pub(super) fn offence(
        &mut self,
        project: &Project,
        paths: &Paths,
        seen: &mut [bool],
    ) -> Result<Option<Offence>, TooLarge> {
        let occurrences = self.occurrences(&project.interface, paths);
        let domains = self.domains(paths, &occurrences);
        let sizes: Vec<usize> =
            self.inner.iter().map(|variable| domains[*variable].len()).collect();
        if !self.grounds.contains_key(&sizes) {
            let mut grounder = Grounder {
                domains: &domains,
                rule: self.rule,
                all: Formulas::default(),
                atoms: FxHashMap::default(),
                chosen: Vec::new(),
                size: 0,
            };
            let formula = grounder.formula(self.body)?;
            let mut atoms: Vec<_> = grounder.atoms.into_iter().collect();
            atoms.sort_by_key(|(_, number)| *number);
            let ground = Ground {
                automaton: Automaton::new(grounder.all, !formula),
                atoms: atoms.into_iter().map(|(atom, _)| atom).collect(),
            };
            self.grounds.insert(sizes.clone(), ground);
        }
        let Some(ground) = self.grounds.get_mut(&sizes) else { return Ok(None) };
        let instances = self
            .outer
            .iter()
            .try_fold(1usize, |count, variable| count.checked_mul(domains[*variable].len()));
        let (mut chosen, mut worst) = (vec![0; domains.len()], None);
        for instance in 0..instances.filter(|count| *count <= MAX_SIZE).ok_or(TooLarge)? {
            self.outer.iter().fold(instance, |rest, &variable| {
                chosen[variable] = rest % domains[variable].len();
                rest / domains[variable].len()
            });
            let (mut facts, mut questions) = (Vec::new(), Vec::new());
            for (number, (atom, values)) in (0..).zip(&ground.atoms) {
                values.iter().for_each(|&(variable, index)| chosen[variable] = index);
                let value = |variable: usize| domains[variable][chosen[variable]].as_ref();
                for occurrence in &occurrences[*atom] {
                    let answers = judge(&project.interface, occurrence, &value, &mut questions);
                    seen[*atom] |= answers.is_some();
                    facts.extend(answers.map(|answers| (occurrence.vertex, number, answers)));
                }
            }
            facts.sort();
            let is_covered = |question: &Question| {
                self.inner.is_empty()
                    && matches!(question, Question::Equal(Operand::Value(_), Operand::Symbol(..)))
            };
            let covered: Vec<bool> = questions.iter().map(is_covered).collect();
            if let Some((certain, path)) =
                ground.search(paths, &facts, &covered, self.follows_errors)?
            {
                let shown = |&variable: &usize| {
                    show(
                        project,
                        paths,
                        self.rule,
                        variable,
                        domains[variable][chosen[variable]].as_ref(),
                    )
                };
                worst = Offence::worse(
                    worst,
                    Some(Offence { certain, values: self.outer.iter().map(shown).collect(), path }),
                );
            }
        }
        Ok(worst)
    }
}

/// Nothing if an atom does not hold at a position, or else the answers that it needs.
fn judge<'a: 'b, 'b>(
    interface: &Interface,
    occurrence: &Occurrence<'a>,
    value: &dyn Fn(usize) -> Option<&'b Operand<'a>>,
    questions: &mut Vec<Question<'a>>,
) -> Option<Vec<(usize, bool)>> {
    let mut open = Vec::new();
    for (wanted, operand) in &occurrence.conditions {
        let holds = match (wanted, operand) {
            (Wanted::Pattern(pattern), Operand::Value(known))
                if let Ok(holds) = pattern.matches(&Scope::empty(interface), known) =>
            {
                holds
            }
            (Wanted::Pattern(pattern), _) => {
                open.push(match &**pattern {
                    Pattern::Compare(ite_core::expr::Relation::Equal, other)
                        if let Some(other) = other.literal() =>
                    {
                        (Question::Equal(operand.clone(), Operand::Value(other.clone())), true)
                    }
                    pattern => (Question::Matches(operand.clone(), pattern), true),
                });
                true
            }
            (Wanted::Variable(variable, equal), _) => match (value(*variable), operand) {
                (Some(own), _) if own.is(operand) => *equal,
                (None, _) | (Some(Operand::Value(_)), Operand::Value(_)) => !equal,
                (Some(own), _) => {
                    open.push((Question::Equal(operand.clone(), own.clone()), *equal));
                    true
                }
            },
        };
        holds.then_some(())?;
    }
    let number = |(question, answer): (Question<'a>, bool)| {
        let known = questions.iter().position(|other| other.is(&question));
        (known.unwrap_or_else(|| (questions.len(), questions.push(question)).0), answer)
    };
    Some(open.into_iter().map(number).collect())
}

type Path = Vec<(u32, u32)>;

impl Ground {
    /// An offending path, and whether there is one whatever the answers are. For each question,
    /// `covered` tells that another instance finds what follows from a yes.
    fn search(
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

fn show(
    project: &Project,
    paths: &Paths,
    rule: &Rule,
    variable: usize,
    value: Option<&Operand>,
) -> String {
    let text = match value {
        None => "a value that the test does not use".to_owned(),
        Some(Operand::Value(Value::Tool(tool))) => project.tools[tool.index()].name.clone(),
        Some(Operand::Value(_)) if rule.variables[variable].secret => "a secret".to_owned(),
        Some(Operand::Value(value)) => value.display(&project.interface).to_string(),
        Some(Operand::Symbol(id, _)) => match &paths.values.all[*id as usize] {
            Known::Symbol { span, .. } => format!(
                "the value from line {}",
                project.files[span.file as usize].source.line(span.start as usize)
            ),
            Known::Value(_) => String::new(),
        },
    };
    format!("{} = {text}", rule.variables[variable].name)
}

/// Spells out quantifiers and patterns.
struct Grounder<'a, 'b> {
    rule: &'b Rule,
    domains: &'b [Vec<Option<Operand<'a>>>],
    all: Formulas,
    atoms: FxHashMap<(usize, Vec<(usize, usize)>), u32>,
    chosen: Vec<(usize, usize)>,
    size: usize,
}

impl Grounder<'_, '_> {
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
                for index in 0..self.domains[*variable].len() {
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
