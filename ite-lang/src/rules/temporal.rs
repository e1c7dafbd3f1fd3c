//! Checks a rule's formula on the paths of one test.
//!
//! A variable takes each value that the test gives to its parameters, and one that it gives to none.
//! The outermost `forall`s are checked value by value with one automaton. Any other quantifier is
//! spelt out within the formula, so that each path may choose its own value.

use ite_core::eval::Scope;
use ite_core::logic::TooLarge;
use ite_core::pattern::Pattern;
use ite_core::{Interface, Value};
use rustc_hash::FxHashMap;

use super::ground::{Ground, MAX_SIZE};
use super::paths::{Event, Paths};
use super::values::{Id, Known};
use super::{Condition, Formula, Offence, Part, Rule, Sort, Wanted};
use crate::Project;
use crate::syntax::ast::Connective;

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
            let ground = Ground::new(
                self.rule,
                self.body,
                &domains.iter().map(Vec::len).collect::<Vec<_>>(),
            )?;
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
