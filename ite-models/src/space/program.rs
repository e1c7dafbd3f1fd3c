//! The states of a declared model.
//!
//! What a transition does depends only on the variables that it reads. So it is run once, by the evaluator of tests,
//! for each combination of their values, and afterwards only looked up.

use std::hash::Hash;
use std::ops::Range;

use ite_core::eval::{Evaluated, Fault, Scope};
use ite_core::expr::Slot;
use ite_core::model::{Act, Condition, Model, Observation, Transition, spelled};
use ite_core::plan::{NodeId, Op};
use ite_core::{Diagnostic, Span, Suite, ToolError, Value};
use rustc_hash::FxHashMap;

use super::store::Store;
use super::{Edge, Labels};

/// The most nodes that one transition may pass through, on all its ways together.
const MAX_NODES: usize = 1_000_000;
/// After so many, what has been worked out is forgotten.
const MAX_REMEMBERED: usize = 1_000_000;

/// Things by their numbers.
struct Numbered<K, T> {
    all: Vec<T>,
    numbers: FxHashMap<K, u32>,
}

impl<K: Hash + Eq, T> Numbered<K, T> {
    fn starting_with(key: K, first: T) -> Self {
        Numbered { all: vec![first], numbers: FxHashMap::from_iter([(key, 0)]) }
    }

    fn number(&mut self, key: K, thing: T) -> u32 {
        *self.numbers.entry(key).or_insert_with(|| {
            self.all.push(thing);
            self.all.len() as u32 - 1
        })
    }
}

struct Effect {
    label: Option<u32>,
    writes: Vec<(usize, u32)>,
    covers: u32,
}

/// Transitions that read the same variables.
struct Group<'a> {
    reads: Vec<usize>,
    is_stimulus: bool,
    transitions: Vec<&'a Transition>,
    known: FxHashMap<Vec<u32>, Range<usize>>,
}

/// One way through a transition.
#[derive(Clone)]
struct Run {
    at: NodeId,
    slots: Vec<Value>,
    reply: Option<Value>,
    /// Each with the index of its stream.
    emitted: Vec<(Option<usize>, Value)>,
    goals: Vec<usize>,
}

pub struct Program<'a> {
    suite: &'a Suite,
    pub model: &'a Model,
    /// After the model's variables comes one for the outputs that are still to be given.
    store: Store,
    values: Vec<Numbered<String, Value>>,
    pending: Numbered<Vec<u32>, Vec<u32>>,
    pub goals: Vec<Vec<usize>>,
    goal_numbers: FxHashMap<Vec<usize>, u32>,
    groups: Vec<Group<'a>>,
    effects: Vec<Effect>,
    /// For the state in hand: a group's key, and the effects of all groups.
    key: Vec<u32>,
    enabled: Vec<(Range<usize>, bool)>,
}

impl<'a> Program<'a> {
    pub fn new(suite: &'a Suite, model: &'a Model) -> Self {
        let mut groups: Vec<Group> = Vec::new();
        for transition in &model.transitions {
            let reads: Vec<usize> = (0..model.variables.len())
                .filter(|at| transition.reads.contains(&model.variables[*at].1))
                .collect();
            match groups
                .iter_mut()
                .find(|group| group.reads == reads && group.is_stimulus == transition.is_stimulus)
            {
                Some(group) => group.transitions.push(transition),
                None => groups.push(Group {
                    reads,
                    is_stimulus: transition.is_stimulus,
                    transitions: vec![transition],
                    known: FxHashMap::default(),
                }),
            }
        }
        Program {
            suite,
            model,
            store: Store::new(model.variables.len() + 1),
            values: model
                .variables
                .iter()
                .map(|(.., value)| Numbered::starting_with(format!("{value:?}"), value.clone()))
                .collect(),
            pending: Numbered::starting_with(Vec::new(), Vec::new()),
            goals: vec![Vec::new()],
            goal_numbers: FxHashMap::default(),
            groups,
            effects: Vec::new(),
            key: Vec::new(),
            enabled: Vec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.store.count()
    }

    fn value(&self, state: u32, variable: usize) -> &Value {
        &self.values[variable].all[self.store.get(state, variable) as usize]
    }

    fn slots(&self, state: u32, reads: &[Slot]) -> Vec<Value> {
        let mut slots = vec![Value::Absent; self.model.plan.slots as usize];
        for (variable, (_, slot, _)) in
            self.model.variables.iter().enumerate().filter(|(_, (_, slot, _))| reads.contains(slot))
        {
            slots[slot.index()] = self.value(state, variable).clone();
        }
        slots
    }

    fn fault(&self, span: Span, fault: &Fault) -> Diagnostic {
        match fault {
            Fault::Unset => {
                self.suite.error(span, "a model cannot read what is only known when tests run")
            }
            Fault::Invalid(cause) => self.suite.error(span, cause),
        }
    }

    pub fn holds(&self, state: u32, condition: &Condition) -> Result<bool, Diagnostic> {
        let value = Scope {
            slots: &self.slots(state, &condition.reads),
            ..Scope::empty(&self.suite.interface)
        }
        .eval(&condition.expr);
        value.map(|value| value.is_true()).map_err(|fault| self.fault(condition.span, &fault))
    }

    pub fn describe(&self, state: u32) -> Vec<String> {
        let variables = self.model.variables.iter().enumerate();
        variables
            .map(|(at, (name, ..))| {
                format!("{name} = {}", spelled(&self.suite.interface, self.value(state, at)))
            })
            .collect()
    }

    /// Runs one node. Gives the next, or nothing if the run has ended there or gone to `open`.
    fn advance(&self, run: &mut Run, open: &mut Vec<Run>) -> Evaluated<Option<NodeId>> {
        let (node, scope) = (
            self.model.plan.node(run.at),
            Scope { slots: &run.slots, ..Scope::empty(&self.suite.interface) },
        );
        let mut holds = true;
        match &node.op {
            Op::Set(slot, value) => run.slots[slot.index()] = scope.eval(value)?,
            Op::Test(test) => {
                holds = test.pattern.matches(&scope, &scope.eval(&test.subject)?)? != test.negated
            }
            Op::Iterate { over, counter, element } => {
                holds = ite_core::eval::iterate(&mut run.slots, *over, *counter, *element)?
            }
            Op::Act(act) => match &**act {
                Act::Require(condition) => {
                    return Ok(scope.eval(condition)?.is_true().then_some(node.next));
                }
                Act::Choose(slot, list) => {
                    let Value::List(items) = scope.eval(list)? else { return Err(Fault::Unset) };
                    for item in items.iter().rev() {
                        open.push_mut(Run { at: node.next, ..run.clone() }).slots[slot.index()] =
                            item.clone();
                    }
                    return Ok(None);
                }
                Act::Reply(_) | Act::Refuse(_) if run.reply.is_some() => {
                    return Err("the call has been replied to already".to_owned().into());
                }
                Act::Reply(reply) => run.reply = Some(scope.eval(reply)?),
                Act::Refuse(name) => {
                    run.reply = Some(Value::Error(
                        ToolError {
                            name: name.clone(),
                            message: String::new(),
                            details: Default::default(),
                        }
                        .into(),
                    ))
                }
                Act::Emit(stream, message) => run.emitted.push((*stream, scope.eval(message)?)),
                Act::Cover(goal) => run.goals.push(*goal),
            },
            _ => {}
        }
        let next = if holds { node.next } else { node.otherwise.unwrap_or(node.next) };
        if matches!(self.model.plan.node(next).op, Op::ImpliedFail(_)) {
            Err("this is false".to_owned().into())
        } else {
            Ok(Some(next))
        }
    }

    /// Every way through a transition that nothing blocks.
    fn runs(&self, state: u32, transition: &Transition) -> Result<Vec<Run>, Diagnostic> {
        let first = Run {
            at: transition.start,
            slots: self.slots(state, &transition.reads),
            reply: None,
            emitted: Vec::new(),
            goals: vec![transition.goal],
        };
        let (mut open, mut done) = (vec![first], Vec::new());
        for _ in 0..MAX_NODES {
            let Some(mut run) = open.pop() else { return Ok(done) };
            let node = self.model.plan.node(run.at);
            if matches!(node.op, Op::End) {
                done.push(run);
            } else if let Some(at) =
                self.advance(&mut run, &mut open).map_err(|fault| self.fault(node.span, &fault))?
            {
                open.push(Run { at, ..run });
            }
        }
        Err(self.suite.error(
            self.model.plan.node(transition.start).span,
            format!("this transition does not end within {MAX_NODES} statements"),
        ))
    }

    fn output(&self, labels: &mut Labels, stream: Option<usize>, value: Value) -> Option<u32> {
        let (interface, alphabet) = (&self.suite.interface, &self.model.alphabet);
        let Observation { label, pattern } = match &value {
            Value::Str(label) if alphabet.plan.is_none() => {
                return Some(labels.number(label, false));
            }
            Value::Error(error) => Observation::error(None, &error.name),
            _ => Observation::of(
                interface,
                &alphabet.ignored,
                stream.map(|at| &*alphabet.streams[at].name),
                &value,
            )?,
        };
        let number = labels.number(&label, false);
        let label = &mut labels.all[number as usize];
        (label.pattern, label.value) = (Some(pattern), Some(value));
        Some(number)
    }

    fn effect(&mut self, labels: &mut Labels, transition: &Transition, mut run: Run) -> Effect {
        let (interface, variables) = (&self.suite.interface, &self.model.variables);
        let call = transition
            .input
            .filter(|_| !transition.is_stimulus)
            .and_then(|input| self.model.alphabet.inputs[input].call);
        let usual = call.map(|(_, block)| match interface[block].function() {
            Some(_) => Value::Bool(false),
            None => Value::zero_of(
                interface,
                ite_core::interface::Kind::Message(interface[interface[block].method].reply),
            ),
        });
        let all = run.reply.or(usual).map(|reply| (None, reply)).into_iter().chain(run.emitted);
        let mut outputs: Vec<u32> =
            all.filter_map(|(stream, value)| self.output(labels, stream, value)).collect();
        let label = transition
            .input
            .map(|input| input as u32)
            .or_else(|| (!outputs.is_empty()).then(|| outputs.remove(0)));
        let set = variables
            .iter()
            .enumerate()
            .map(|(at, (_, slot, _))| (at, &run.slots[slot.index()]))
            .filter(|(_, value)| !matches!(value, Value::Absent));
        let mut writes: Vec<(usize, u32)> = set
            .map(|(at, value)| (at, self.values[at].number(format!("{value:?}"), value.clone())))
            .collect();
        writes.extend(
            (!outputs.is_empty())
                .then(|| (variables.len(), self.pending.number(outputs.clone(), outputs))),
        );
        writes.iter().for_each(|(variable, value)| self.store.admit(*variable, *value));
        run.goals.sort_unstable();
        let covers = *self.goal_numbers.entry(run.goals).or_insert_with_key(|goals| {
            self.goals.push(goals.clone());
            self.goals.len() as u32 - 1
        });
        Effect { label, writes, covers }
    }

    fn effects_of(
        &mut self,
        state: u32,
        group: usize,
        labels: &mut Labels,
    ) -> Result<Range<usize>, Diagnostic> {
        self.key.clear();
        self.key.extend(
            self.groups[group].reads.iter().map(|variable| self.store.get(state, *variable)),
        );
        if let Some(known) = self.groups[group].known.get(&self.key) {
            return Ok(known.clone());
        }
        let start = self.effects.len();
        for transition in self.groups[group].transitions.clone() {
            for run in self.runs(state, transition)? {
                let mut effect = self.effect(labels, transition, run);
                effect.writes.retain(|(variable, value)| {
                    !self.groups[group].reads.contains(variable)
                        || self.store.get(state, *variable) != *value
                });
                self.effects.push(effect);
            }
        }
        self.groups[group].known.insert(self.key.clone(), start..self.effects.len());
        Ok(start..self.effects.len())
    }

    pub fn edges(
        &mut self,
        state: u32,
        labels: &mut Labels,
        edges: &mut Vec<Edge>,
    ) -> Result<(), Diagnostic> {
        let last = self.model.variables.len();
        if let Some((&first, rest)) =
            self.pending.all[self.store.get(state, last) as usize].split_first()
        {
            let rest = self.pending.number(rest.to_vec(), rest.to_vec());
            self.store.admit(last, rest);
            edges.push(Edge {
                label: Some(first),
                to: self.store.changed(state, &[(last, rest)]),
                covers: 0,
            });
            return Ok(());
        } else if self.effects.len() > MAX_REMEMBERED
            || self.groups.iter().any(|group| group.known.len() > MAX_REMEMBERED)
        {
            self.effects.clear();
            self.groups.iter_mut().for_each(|group| group.known.clear());
        }
        self.enabled.clear();
        for group in 0..self.groups.len() {
            let effects = self.effects_of(state, group, labels)?;
            self.enabled.push((effects, self.groups[group].is_stimulus));
        }
        let of_sort = |stimuli: bool| {
            self.enabled
                .iter()
                .filter(move |(_, own)| *own == stimuli)
                .flat_map(|(range, _)| &self.effects[range.clone()])
        };
        let is_steered = self.groups.last().is_some_and(|group| group.is_stimulus);
        for &Effect { label, ref writes, covers } in of_sort(false) {
            if is_steered && label.is_some_and(|label| labels[label].is_input) {
                for stimulus in of_sort(true).filter(|stimulus| stimulus.label == label) {
                    edges.push(Edge {
                        label,
                        to: self.store.changed(state, &[&stimulus.writes[..], writes].concat()),
                        covers,
                    });
                }
            } else {
                edges.push(Edge {
                    label,
                    to: if writes.is_empty() { state } else { self.store.changed(state, writes) },
                    covers,
                });
            }
        }
        Ok(())
    }
}
