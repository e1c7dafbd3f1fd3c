//! Contracts, and scenarios that tour their states (Kuliamin's UniTESK).

use std::collections::{BTreeSet, VecDeque};
use std::fmt::{self, Debug};
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// The most calls in one tour.
pub const MAX_CALLS: usize = 1_000_000;

/// A model's state with its operations. `#[ite_macros::contract]` implements this.
pub trait Contract: Clone + Debug + Eq + Hash {
    /// One operation with its parameters.
    type Call: Clone + Debug;
    /// What the operations reach the real system through.
    type System: ?Sized;
    /// The coverage branches, each as `operation: name`.
    const BRANCHES: &[&str];

    /// The call's precondition holds.
    fn allows(&self, call: &Self::Call) -> bool;

    /// The index of the branch that the call would take.
    fn branch(&self, call: &Self::Call) -> Option<usize>;

    /// The name of an invariant that does not hold.
    fn broken_invariant(&self) -> Option<&'static str>;

    /// Calls the system, brings the state up to date, and checks the postconditions.
    fn perform(
        &mut self,
        system: &Self::System,
        call: Self::Call,
    ) -> impl Future<Output = Result<(), Breach>>;
}

/// Why a tour has not passed.
#[derive(Clone, Debug, PartialEq)]
pub enum Breach {
    /// Its text, and the operation's result.
    Postcondition(&'static str, String),
    /// This invariant does not hold.
    Invariant(&'static str),
    /// An operation has ended in this error.
    Error(String),
    /// Some calls could not be made.
    Incomplete(String),
}

/// What a tour has found.
#[derive(Debug)]
pub struct Report<C: Contract> {
    /// The abstract states that were met.
    pub states: usize,
    /// How many calls it made.
    pub calls: usize,
    /// How often each branch was taken.
    pub branches: Vec<(&'static str, usize)>,
    /// What ended it early.
    pub breach: Option<Breach>,
    /// With a breach: the shortest known calls from the first state that end in it, and the state before the last.
    pub sequence: Vec<C::Call>,
    /// The state before the last call.
    pub before: C,
}

impl<C: Contract> Report<C> {
    /// The coverage branches that no call took.
    pub fn uncovered(&self) -> Vec<&'static str> {
        self.branches.iter().filter(|(_, count)| *count == 0).map(|(name, _)| *name).collect()
    }

    /// Fails the test after a breach, or if a branch was not taken.
    #[track_caller]
    pub fn assert_complete(&self) {
        assert!(self.breach.is_none() && self.uncovered().is_empty(), "{self}");
    }
}

impl<C: Contract> fmt::Display for Report<C> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{} calls in {} states", self.calls, self.states)?;
        self.branches.iter().try_for_each(|(name, count)| writeln!(f, "{count:>8}  {name}"))?;
        match &self.breach {
            None => return Ok(()),
            Some(Breach::Incomplete(cause)) => {
                return writeln!(f, "the tour is incomplete: {cause}");
            }
            Some(Breach::Postcondition(text, result)) => {
                writeln!(f, "`{text}` is false for the result {result}")
            }
            Some(Breach::Invariant(name)) => writeln!(f, "the invariant `{name}` is false"),
            Some(Breach::Error(cause)) => writeln!(f, "the operation has failed: {cause}"),
        }?;
        writeln!(f, "after a call in the state {:?}, at the end of:", self.before)?;
        self.sequence.iter().try_for_each(|call| writeln!(f, "  {call:?}"))
    }
}

/// States by their numbers, each with where its calls have last led.
struct Seen<S, L> {
    numbers: FxHashMap<S, usize>,
    edges: Vec<Vec<(L, usize)>>,
}

impl<S: Hash + Eq, L: Clone> Seen<S, L> {
    fn new() -> Self {
        Seen { numbers: FxHashMap::default(), edges: Vec::new() }
    }

    fn number(&mut self, state: S) -> usize {
        *self.numbers.entry(state).or_insert_with(|| {
            self.edges.push(Vec::new());
            self.edges.len() - 1
        })
    }

    /// A shortest known way to a state that is wanted.
    fn way(&self, from: usize, is_wanted: impl Fn(usize) -> bool) -> Option<Vec<L>> {
        let (mut before, mut open) = (
            FxHashMap::<usize, Option<(usize, &L)>>::from_iter([(from, None)]),
            VecDeque::from([from]),
        );
        while let Some(state) = open.pop_front() {
            if is_wanted(state) {
                let mut way: Vec<L> =
                    std::iter::successors(before[&state], |(from, _)| before[from])
                        .map(|(_, label)| label.clone())
                        .collect();
                way.reverse();
                return Some(way);
            }
            for (label, to) in &self.edges[state] {
                before.entry(*to).or_insert_with(|| {
                    open.push_back(*to);
                    Some((state, label))
                });
            }
        }
        None
    }
}

/// Makes each call in each abstract state, with no reset. `state` is the abstraction, and `calls` lists the calls to make.
/// Those whose preconditions hold are counted through, so a state's n-th call should always lead to one abstract state.
pub async fn tour<C: Contract, S: Hash + Eq>(
    mut model: C,
    system: &C::System,
    state: impl Fn(&C) -> S,
    calls: impl Fn(&C) -> Vec<C::Call>,
) -> Report<C> {
    let (mut graph, mut history) = (Seen::<S, usize>::new(), Seen::<C, C::Call>::new());
    let (branches, breach) = (
        C::BRANCHES.iter().map(|name| (*name, 0)).collect(),
        model.broken_invariant().map(Breach::Invariant),
    );
    let mut report = Report {
        states: 0,
        calls: 0,
        branches,
        breach,
        sequence: Vec::new(),
        before: model.clone(),
    };
    let mut unfinished = BTreeSet::new();
    while report.breach.is_none() {
        let (here, allowed) = (
            graph.number(state(&model)),
            calls(&model).into_iter().filter(|call| model.allows(call)).collect::<Vec<_>>(),
        );
        let made = graph.edges[here].len();
        let _ = if made + 1 < allowed.len() {
            unfinished.insert(here)
        } else {
            unfinished.remove(&here)
        };
        let index = if made < allowed.len() {
            Some(made)
        } else {
            graph
                .way(here, |state| unfinished.contains(&state))
                .and_then(|way| way.first().copied())
        };
        let Some((index, call)) = index
            .and_then(|index| Some((index, allowed.get(index)?)))
            .filter(|_| report.calls < MAX_CALLS)
        else {
            let cause = format!(
                "{} states have calls left, and no way back to them was found within {} calls",
                unfinished.len(),
                report.calls
            );
            report.breach = (!unfinished.is_empty() || made < allowed.len())
                .then_some(Breach::Incomplete(cause));
            break;
        };
        let from = history.number(model.clone());
        (report.calls, report.before) = (report.calls + 1, model.clone());
        model.branch(call).into_iter().for_each(|branch| report.branches[branch].1 += 1);
        report.breach = model
            .perform(system, call.clone())
            .await
            .err()
            .or_else(|| model.broken_invariant().map(Breach::Invariant));
        if report.breach.is_some() {
            report.sequence = history
                .way(0, |state| state == from)
                .into_iter()
                .flatten()
                .chain([call.clone()])
                .collect();
        }
        let (next, to) = (graph.number(state(&model)), history.number(model.clone()));
        graph.edges[here].retain(|(own, _)| *own != index);
        graph.edges[here].push((index, next));
        if history.edges[from].iter().all(|(_, known)| *known != to) {
            history.edges[from].push((call.clone(), to));
        }
    }
    Report { states: graph.edges.len(), ..report }
}
