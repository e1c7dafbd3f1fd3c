//! Shortest runs of a model that serve a test purpose (Engels, Feijs and Mauw), or cover a goal.

use std::collections::{BTreeSet, VecDeque};

use ite_core::model::Purpose;
use rustc_hash::FxHashSet;

use crate::space::{Edge, Space, Stop};

/// An input, and the outputs that follow it until quiescence.
#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    pub input: u32,
    pub outputs: Vec<u32>,
}

#[derive(Debug, Default)]
pub struct Witness {
    pub run: Vec<Exchange>,
    /// So many of its inputs only lead up to what it is for.
    pub preamble: usize,
}

struct Visit {
    state: u32,
    /// How much of a purpose has been done.
    stage: usize,
    /// The visit before it, and the edge from there.
    before: Option<(usize, Edge)>,
}

/// Meets states in the order of the inputs that it takes to reach them. An input is only given in quiescence.
struct Search {
    visits: Vec<Visit>,
    open: VecDeque<Visit>,
    met: FxHashSet<(u32, usize)>,
}

impl Search {
    fn from(state: u32) -> Search {
        Search {
            visits: Vec::new(),
            open: VecDeque::from([Visit { state, stage: 0, before: None }]),
            met: FxHashSet::default(),
        }
    }

    /// The next visit, with the edges that a tester can take from it.
    fn next(&mut self, space: &mut Space) -> Result<Option<(usize, Vec<Edge>)>, Stop> {
        let Some(visit) = std::iter::from_fn(|| self.open.pop_front())
            .find(|visit| self.met.insert((visit.state, visit.stage)))
        else {
            return Ok(None);
        };
        let mut edges = space.edges(visit.state)?;
        if !space.is_quiescent(visit.state, &edges)? {
            edges.retain(|edge| !space.is_input(edge));
        }
        self.visits.push(visit);
        space.check_limit(self.visits.len())?;
        Ok(Some((self.visits.len() - 1, edges)))
    }

    fn take(&mut self, space: &Space, from: usize, edge: Edge, stage: usize) {
        let visit = Visit { state: edge.to, stage, before: Some((from, edge)) };
        match space.is_input(&edge) {
            _ if self.met.contains(&(edge.to, stage)) => {}
            true => self.open.push_back(visit),
            false => self.open.push_front(visit),
        }
    }

    /// The edges to a visit, each with the stage before it.
    fn way(&self, visit: usize) -> Vec<(usize, Edge)> {
        let mut way: Vec<_> =
            std::iter::successors(self.visits[visit].before, |(from, _)| self.visits[*from].before)
                .map(|(from, edge)| (self.visits[from].stage, edge))
                .collect();
        way.reverse();
        way
    }
}

/// The run along some edges and on to quiescence, if that can be reached.
fn completed(space: &mut Space, mut way: Vec<Edge>) -> Result<Option<Vec<Exchange>>, Stop> {
    let mut search = Search::from(way.last().map_or(0, |edge| edge.to));
    while let Some((visit, edges)) = search.next(space)? {
        if !space.is_quiescent(search.visits[visit].state, &edges)? {
            edges.into_iter().for_each(|edge| search.take(space, visit, edge, 0));
            continue;
        }
        way.extend(search.way(visit).into_iter().map(|(_, edge)| edge));
        let mut run: Vec<Exchange> = Vec::new();
        for label in way.iter().filter_map(|edge| edge.label) {
            match (space.labels[label].is_input, run.last_mut()) {
                (true, _) => run.push(Exchange { input: label, outputs: Vec::new() }),
                (false, Some(last)) => {
                    last.outputs = space.in_order([&last.outputs[..], &[label]].concat())
                }
                (false, None) => {}
            }
        }
        return Ok(Some(run));
    }
    Ok(None)
}

/// A run with the fewest inputs, or nothing if there is none at all.
pub fn of_purpose(space: &mut Space, purpose: &Purpose) -> Result<Option<Witness>, Stop> {
    let (mut search, first, stages) =
        (Search::from(0), purpose.first.len(), purpose.first.len() + purpose.reach.len());
    'visits: while let Some((visit, edges)) = search.next(space)? {
        let Visit { state, mut stage, .. } = search.visits[visit];
        for avoided in &purpose.avoid {
            if space.holds(state, avoided)? {
                continue 'visits;
            }
        }
        while (first..stages).contains(&stage)
            && space.holds(state, &purpose.reach[stage - first])?
        {
            stage += 1;
        }
        search.visits[visit].stage = stage;
        if stage == stages {
            let way = search.way(visit);
            let preamble = way
                .iter()
                .filter(|(stage, edge)| stage + 1 < stages && space.is_input(edge))
                .count();
            if let Some(run) = completed(space, way.into_iter().map(|(_, edge)| edge).collect())? {
                // A test in which nothing can fail is none.
                return Ok(Some(Witness {
                    preamble: preamble.min(run.len().saturating_sub(1)),
                    run,
                }));
            }
        }
        for edge in edges {
            match purpose.first.get(stage).filter(|_| space.is_input(&edge)) {
                Some(input) if edge.label == Some(*input as u32) => {
                    search.take(space, visit, edge, stage + 1)
                }
                Some(_) => {}
                None => search.take(space, visit, edge, stage),
            }
        }
    }
    Ok(None)
}

/// For each goal of a declared model, a shortest run that covers it. With a limit reached, the others may have one too.
pub fn of_goals(space: &mut Space) -> Result<(Vec<Option<Witness>>, Option<String>), Stop> {
    let (mut search, mut found) = (
        Search::from(0),
        Vec::from_iter(space.model().into_iter().flat_map(|model| &model.goals).map(|_| None)),
    );
    while found.iter().any(Option::is_none) {
        let (visit, edges) = match search.next(space) {
            Ok(Some(next)) => next,
            Ok(None) => break,
            Err(Stop::Limit(cause)) => return Ok((found, Some(cause))),
            Err(fault) => return Err(fault),
        };
        for edge in edges {
            for goal in space
                .goals(edge.covers)
                .to_vec()
                .into_iter()
                .filter(|goal| found[*goal].is_none())
                .collect::<Vec<_>>()
            {
                let way =
                    search.way(visit).into_iter().map(|(_, edge)| edge).chain([edge]).collect();
                found[goal] = completed(space, way)?.map(|run| Witness { run, preamble: 0 });
            }
            search.take(space, visit, edge, 0);
        }
    }
    Ok((found, None))
}

/// The inputs on the way to the nearest goal that is not covered, if one lies within so many states.
pub fn toward_new_goal(
    space: &mut Space,
    state: u32,
    covered: &BTreeSet<usize>,
    most: usize,
) -> Result<Vec<u32>, Stop> {
    let mut search = Search::from(state);
    while space.model().is_some_and(|model| covered.len() < model.goals.len())
        && search.visits.len() < most
    {
        let Some((visit, edges)) = search.next(space)? else { break };
        for edge in edges {
            if space.goals(edge.covers).iter().any(|goal| !covered.contains(goal)) {
                let way = search.way(visit).into_iter().map(|(_, edge)| edge).chain([edge]);
                return Ok(way
                    .filter(|edge| space.is_input(edge))
                    .filter_map(|edge| edge.label)
                    .collect());
            }
            search.take(space, visit, edge, 0);
        }
    }
    Ok(Vec::new())
}
