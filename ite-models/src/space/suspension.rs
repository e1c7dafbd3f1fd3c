//! What can be seen of a model from outside: the sets of states that it may be in.

use std::collections::{BTreeMap, BTreeSet};

use ite_core::model::stream_of;

use super::{Edge, Space, Stop};

/// Sorted states.
pub type Set = Vec<u32>;

/// The most outputs that follow one input, and the most ways in which they can.
const MAX_OUTPUTS: usize = 1000;
const MAX_WAYS: usize = 100_000;

/// One way in which a model can go on until it is quiescent.
#[derive(Default)]
pub struct Reaction {
    pub states: Set,
    /// What is covered on some way to those.
    pub goals: BTreeSet<usize>,
}

impl Space<'_> {
    /// Nothing comes of a state, whose edges these are, until it gets an input. From outside, a livelock looks like that too.
    pub fn is_quiescent(&mut self, state: u32, edges: &[Edge]) -> Result<bool, Stop> {
        if let Some(is_quiet) = self.shows_at_once(edges) {
            return Ok(is_quiet);
        }
        let (mut met, mut open) = (BTreeSet::from([state]), vec![state]);
        while let Some(own) = open.pop() {
            let (known, edges) = (self.livelocked.get(&own).copied(), self.edges(own)?);
            if known == Some(false) || self.shows_at_once(&edges).is_some() {
                self.livelocked.insert(state, false);
                return Ok(false);
            } else if known.is_none() {
                let hidden = edges.iter().filter(|edge| edge.label.is_none());
                open.extend(hidden.map(|edge| edge.to).filter(|to| met.insert(*to)));
            }
        }
        self.livelocked.extend(met.into_iter().map(|own| (own, true)));
        Ok(true)
    }

    /// Whether a state is quiescent, unless that depends on where its hidden steps lead.
    fn shows_at_once(&self, edges: &[Edge]) -> Option<bool> {
        let own = || edges.iter().filter(|edge| !self.is_input(edge));
        own().next().map_or(Some(true), |_| own().any(|edge| edge.label.is_some()).then_some(false))
    }

    /// With all that hidden steps lead to.
    pub fn closure(&mut self, states: impl IntoIterator<Item = u32>) -> Result<Set, Stop> {
        let (mut all, mut open) = (BTreeSet::new(), Vec::from_iter(states));
        while let Some(state) = open.pop() {
            if all.insert(state) {
                open.extend(
                    self.edges(state)?
                        .iter()
                        .filter(|edge| edge.label.is_none())
                        .map(|edge| edge.to),
                );
            }
        }
        Ok(all.into_iter().collect())
    }

    /// For each label that some state of a closed set has, where it leads. `None` is quiescence.
    pub fn afters(&mut self, set: &Set) -> Result<BTreeMap<Option<u32>, Set>, Stop> {
        let mut next = BTreeMap::<_, Set>::new();
        for &state in set {
            let edges = self.edges(state)?;
            let quiet = self.is_quiescent(state, &edges)?.then_some((None, state));
            edges
                .iter()
                .filter(|edge| edge.label.is_some())
                .map(|edge| (edge.label, edge.to))
                .chain(quiet)
                .for_each(|(label, to)| next.entry(label).or_default().push(to));
        }
        next.into_iter().map(|(label, states)| Ok((label, self.closure(states)?))).collect()
    }

    /// The inputs that each state of a set takes, after hidden steps if need be.
    pub fn sure_inputs(&mut self, set: &Set) -> Result<BTreeSet<u32>, Stop> {
        let mut sure: Option<BTreeSet<u32>> = None;
        for &state in set {
            let mut own = BTreeSet::new();
            for state in self.closure([state])? {
                own.extend(
                    self.edges(state)?
                        .iter()
                        .filter(|edge| self.is_input(edge))
                        .filter_map(|edge| edge.label),
                );
            }
            sure = Some(sure.map_or(own.clone(), |sure| &sure & &own));
        }
        Ok(sure.unwrap_or_default())
    }

    /// Outputs of different streams have no order, so they are put in that of the streams' names, the reply first.
    pub fn in_order(&self, mut outputs: Vec<u32>) -> Vec<u32> {
        outputs.sort_by_key(|label| stream_of(&self.labels[*label].text));
        outputs
    }

    /// The reactions to an input, or with none to the start, by their outputs. With `seen`, only that one is looked for.
    pub fn reactions(
        &mut self,
        set: &Set,
        input: Option<u32>,
        seen: Option<&[u32]>,
    ) -> Result<BTreeMap<Vec<u32>, Reaction>, Stop> {
        let mut open = Vec::new();
        for &state in set {
            let edges = self
                .edges(state)?
                .into_iter()
                .filter(|edge| input.is_some() && edge.label == input);
            open.extend(edges.map(|edge| {
                (edge.to, Vec::new(), BTreeSet::from_iter(self.goals(edge.covers).iter().copied()))
            }));
            open.extend(input.is_none().then(|| (state, Vec::new(), BTreeSet::new())));
        }
        let (mut met, mut all) = (BTreeSet::new(), BTreeMap::<Vec<u32>, Reaction>::new());
        while let Some((state, outputs, goals)) = open.pop() {
            if !met.insert((state, outputs.clone())) {
                continue;
            } else if met.len() > MAX_WAYS || outputs.len() > MAX_OUTPUTS {
                return Err(Stop::Limit(format!(
                    "the model can react to one input in more than {MAX_WAYS} ways, or with more than {MAX_OUTPUTS} outputs"
                )));
            }
            let edges = self.edges(state)?;
            if self.is_quiescent(state, &edges)? && seen.is_none_or(|seen| seen == outputs) {
                let reaction = all.entry(outputs.clone()).or_default();
                reaction
                    .states
                    .insert(reaction.states.partition_point(|other| *other < state), state);
                reaction.goals.extend(&goals);
            }
            for edge in edges.iter().filter(|edge| !self.is_input(edge)) {
                let outputs = self.in_order(outputs.iter().copied().chain(edge.label).collect());
                let stream = edge.label.map(|label| stream_of(&self.labels[label].text));
                let of_stream = |all: &[u32]| {
                    all.iter()
                        .copied()
                        .filter(|label| Some(stream_of(&self.labels[*label].text)) == stream)
                        .collect::<Vec<_>>()
                };
                if seen.is_none_or(|seen| of_stream(seen).starts_with(&of_stream(&outputs))) {
                    open.push((
                        edge.to,
                        outputs,
                        goals.iter().chain(self.goals(edge.covers)).copied().collect(),
                    ));
                }
            }
        }
        Ok(all)
    }

    /// Where it may be once it has said all that it says by itself.
    pub fn at_rest(&mut self) -> Result<Set, Stop> {
        let (mut met, mut open, mut quiet) = (BTreeSet::from([0]), vec![0], BTreeSet::new());
        while let Some(state) = open.pop() {
            let edges = self.edges(state)?;
            quiet.extend(self.is_quiescent(state, &edges)?.then_some(state));
            open.extend(
                edges
                    .iter()
                    .filter(|edge| !self.is_input(edge) && met.insert(edge.to))
                    .map(|edge| edge.to),
            );
        }
        Ok(quiet.into_iter().collect())
    }
}
