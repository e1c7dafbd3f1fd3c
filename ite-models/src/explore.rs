//! Searches all states of a model for deadlocks, false invariants and broken rules.

use ite_core::eval::Scope;
use ite_core::logic::{Automaton, Exit, Letter};
use ite_core::model::LabelRule;
use ite_core::{Interface, Span, Value};

use crate::space::{Edge, Space, Stop};

#[derive(Debug, PartialEq)]
pub enum Flaw {
    Deadlock,
    Invariant(Span),
}

#[derive(Default)]
pub struct Explored {
    pub states: u64,
    pub transitions: u64,
    /// The nearest state with each flaw.
    pub flaws: Vec<(Flaw, u32)>,
    /// Why not all states were seen.
    pub stop: Option<Stop>,
    /// The state before each on a shortest way.
    before: Vec<u32>,
}

const UNSEEN: u32 = u32::MAX;

pub fn explore(space: &mut Space) -> Explored {
    let mut explored = Explored { before: vec![0], ..Explored::default() };
    explored.stop = explored.search(space).err();
    explored
}

impl Explored {
    fn search(&mut self, space: &mut Space) -> Result<(), Stop> {
        let (mut open, mut edges) = (std::collections::VecDeque::from([0]), Vec::new());
        let (mut invariants, ends) = space.model().map_or((Vec::new(), &[][..]), |model| {
            (model.invariants.iter().collect(), &model.ends)
        });
        while let Some(state) = open.pop_front() {
            self.states += 1;
            for at in (0..invariants.len()).rev() {
                if !space.holds(state, invariants[at])? {
                    self.flaws.push((Flaw::Invariant(invariants.remove(at).span), state));
                }
            }
            space.edges_into(state, &mut edges)?;
            self.transitions += edges.len() as u64;
            if edges.is_empty()
                && self.flaws.iter().all(|(flaw, _)| *flaw != Flaw::Deadlock)
                && !ends.iter().try_fold(false, |is_end, end| {
                    Ok::<_, Stop>(is_end || space.holds(state, end)?)
                })?
            {
                self.flaws.push((Flaw::Deadlock, state));
            }
            for edge in &edges {
                // A declared model numbers its states as this search meets them, which spares looking them up.
                let to = edge.to as usize;
                if to >= self.before.len()
                    || (self.states + open.len() as u64 != self.before.len() as u64
                        && self.before[to] == UNSEEN)
                {
                    self.before.resize(self.before.len().max(to + 1), UNSEEN);
                    self.before[to] = state;
                    open.push_back(edge.to);
                }
            }
        }
        Ok(())
    }

    /// The labels on a shortest way to a state that was met. A hidden step is named after its transition.
    pub fn trace(&self, space: &mut Space, mut state: u32) -> Vec<String> {
        let mut steps = Vec::new();
        space.limit = usize::MAX;
        while state != 0 {
            let from = self.before[state as usize];
            let edge =
                space.edges(from).unwrap_or_default().into_iter().find(|edge| edge.to == state);
            let hidden = |covers| {
                space
                    .model()
                    .zip(space.goals(covers).first())
                    .map_or("tau".to_owned(), |(model, goal)| format!("({})", model.goals[*goal]))
            };
            steps.extend(edge.map(|edge| {
                edge.label.map_or_else(|| hidden(edge.covers), |label| space.labels.show(label))
            }));
            state = from;
        }
        steps.reverse();
        steps
    }
}

/// For each state, whether a path may end in it: if it is quiescent, or if no quiescent state can be reached from it.
fn ends(space: &mut Space, all: &[Vec<Edge>]) -> Result<Vec<bool>, Stop> {
    let (mut quiet, mut before) = (Vec::new(), vec![Vec::new(); all.len()]);
    for (state, edges) in (0..).zip(all) {
        quiet.push(space.is_quiescent(state, edges)?);
        edges.iter().for_each(|edge| before[edge.to as usize].push(state as usize));
    }
    let mut can_rest = quiet.clone();
    let mut open: Vec<usize> = (0..all.len()).filter(|state| quiet[*state]).collect();
    while let Some(state) = open.pop() {
        open.extend(
            before[state].iter().filter(|own| !std::mem::replace(&mut can_rest[**own], true)),
        );
    }
    Ok(quiet.into_iter().zip(can_rest).map(|(quiet, can_rest)| quiet || !can_rest).collect())
}

/// The labels of a shortest path that breaks a rule.
pub fn offence(space: &mut Space, rule: &LabelRule) -> Result<Option<Vec<u32>>, Stop> {
    let mut all = Vec::new();
    let mut most = 0;
    while all.len() <= most {
        most = all
            .push_mut(space.edges(all.len() as u32)?)
            .iter()
            .fold(most, |most, edge| most.max(edge.to as usize));
    }
    let (mut automaton, interface, end) = (
        Automaton::new((*rule.formulas).clone(), !rule.formula),
        Interface::default(),
        all.len() as u32,
    );
    let letter = |label: &crate::space::Label| {
        let holds = |(is_input, pattern): &(bool, ite_core::pattern::Pattern)| {
            *is_input == label.is_input
                && pattern.matches(&Scope::empty(&interface), &Value::from(&*label.text))
                    == Ok(true)
        };
        Letter(
            automaton.atoms(
                &(0..)
                    .zip(&rule.atoms)
                    .filter(|(_, atom)| holds(atom))
                    .map(|(number, _)| number)
                    .collect::<Vec<_>>(),
            ),
            Exit::Default,
        )
    };
    let letters: Vec<Letter> = space.labels.all.iter().map(letter).collect();
    let ends = ends(space, &all)?;
    let edges = |state: u32| {
        let own = all.get(state as usize).map_or(&[][..], Vec::as_slice);
        let stop = (state != end && ends[state as usize]).then_some((None, end));
        own.iter()
            .map(|edge| (edge.label.map(|label| letters[label as usize]), edge.to))
            .chain(stop)
    };
    let path = automaton.shortest_path(end, edges).map_err(|_| {
        Stop::Limit(format!("the rule {:?} is too large to verify on this model", rule.name))
    })?;
    Ok(path.map(|path| {
        path.into_iter()
            .filter_map(|(state, edge)| all.get(state as usize)?.get(edge as usize)?.label)
            .collect()
    }))
}
