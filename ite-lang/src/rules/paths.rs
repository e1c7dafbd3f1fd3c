//! The graph of a test's runs: counted loops unrolled, deferred blocks in their order, and the
//! parameters of each call as far as they are known.

use ite_core::expr::{Binary, Expr, Slot};
use ite_core::interface::{BlockId, MessageId};
use ite_core::logic::{Exit, TooLarge};
use ite_core::plan::{Branch, Edge, NodeId, Op, Payload, Step};
use ite_core::{Interface, Plan, Value, Verdict, wire};
use rustc_hash::FxHashMap;

use super::Atom;
use super::deferred::Stacks;
use super::threads::Threads;
use super::values::{Id, Known, Site, VISITS, Values};

/// The most vertices, beside one for each node of the plan.
const MAX_VERTICES: usize = 100_000;

/// The attempts at a graph within that limit: how many rounds of a loop are counted, and how many
/// values of a changing variable are followed. What is not counted may happen any number of times.
const PRECISIONS: [(i128, usize); 3] = [(20_000, 32), (64, 0), (2, 0)];

pub enum Event {
    /// The vertex is no position.
    None,
    /// A watched block has its tool and its parameters.
    Call {
        block: BlockId,
        tool: Id,
        parameters: Vec<Id>,
    },
    Stream(&'static str),
    Verdict(Verdict),
}

pub struct Vertex {
    pub node: NodeId,
    pub event: Event,
    /// Those that are errors come last.
    pub edges: Vec<(Exit, u32)>,
}

/// It starts at vertex 0.
#[derive(Default)]
pub struct Paths {
    pub vertices: Vec<Vertex>,
    pub end: u32,
    pub values: Values,
    calls: FxHashMap<BlockId, Vec<u32>>,
    pub verdicts: Vec<u32>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    node: NodeId,
    slots: Vec<(Slot, Id)>,
    /// How often the run has been at those nodes of a cycle that give new values.
    visits: Vec<(u32, u8)>,
    /// The top of the stack of deferred blocks.
    deferred: Option<u32>,
    threads: Threads,
    /// Any of the threads may be next, and `node` is their fork.
    choosing: bool,
}

/// What tells which parts of a state still matter.
struct Lives {
    /// For each slot that rules depend on, the first and the last node at which it does.
    slots: Vec<Option<(u32, u32)>>,
    writers: Vec<u32>,
    /// For each node in a cycle, the last node of the outermost one.
    cycle_end: Vec<Option<u32>>,
}

fn step_operands(step: &Step) -> impl Iterator<Item = &Expr> {
    let computed = [&step.request, &step.reference].into_iter().flatten().filter_map(|payload| {
        if let Payload::Computed(expr) = payload { Some(expr) } else { None }
    });
    computed.chain([&step.target])
}

/// Whether a computation has no value for some of the data that it may get. A call has its error edges anyway.
fn may_fault(op: &Op) -> bool {
    fn is_partial(expr: &Expr) -> bool {
        let divides = matches!(expr, Expr::Binary(Binary::Divide | Binary::Remainder, _, by) if by.literal().is_none());
        divides || matches!(expr, Expr::Index(..)) || expr.operands().into_iter().any(is_partial)
    }
    match op {
        Op::Set(_, expr) | Op::Wait(expr) | Op::Send(_, Payload::Computed(expr)) => {
            is_partial(expr)
        }
        Op::Test(test) => is_partial(&test.subject),
        _ => false,
    }
}

impl Lives {
    fn of(plan: &Plan, watched: &[bool]) -> Lives {
        let count = plan.slots as usize;
        let mut lives = Lives {
            slots: vec![None; count],
            writers: vec![0; count],
            cycle_end: vec![None; plan.nodes.len()],
        };
        let (mut reads, mut sets, mut first, mut cycles) =
            (Vec::new(), vec![Vec::new(); count], vec![u32::MAX; count], Vec::new());
        for (at, node) in (0..).zip(&plan.nodes) {
            if let Some(slot) = node.op.writes() {
                (lives.writers[slot.index()], first[slot.index()]) =
                    (lives.writers[slot.index()] + 1, first[slot.index()].min(at));
            }
            match &node.op {
                Op::Set(slot, expr) => sets[slot.index()].push((at, expr)),
                Op::Iterate { over, counter, .. } => reads.extend([(at, *over), (at, *counter)]),
                op => op
                    .step()
                    .filter(|step| watched[step.block.index()])
                    .into_iter()
                    .flat_map(step_operands)
                    .for_each(|expr| expr.slots(&mut |slot| reads.push((at, slot)))),
            }
            cycles.extend(
                [Some(node.next), node.otherwise]
                    .into_iter()
                    .flatten()
                    .filter(|to| to.0 < at)
                    .map(|to| (to.0, at)),
            );
        }
        while let Some((at, slot)) = reads.pop() {
            let life = lives.slots[slot.index()].get_or_insert((first[slot.index()], at));
            life.1 = life.1.max(at);
            std::mem::take(&mut sets[slot.index()])
                .into_iter()
                .for_each(|(at, expr)| expr.slots(&mut |slot| reads.push((at, slot))));
        }
        for (head, end) in cycles {
            lives
                .slots
                .iter_mut()
                .flatten()
                .filter(|(first, last)| *first < head && (head..end).contains(last))
                .for_each(|life| life.1 = end);
            let start = lives.cycle_end[..head as usize]
                .iter()
                .rposition(|own| own.is_none_or(|own| own < head))
                .map_or(0, |before| before + 1);
            lives.cycle_end[start..=end as usize].fill(Some(end));
        }
        lives
    }
}

struct Explorer<'a> {
    interface: &'a Interface,
    plan: &'a Plan,
    watched: &'a [bool],
    /// If these are given, only their positions are interleaved.
    atoms: Option<&'a [Atom]>,
    lives: &'a Lives,
    precision: (i128, usize),
    paths: Paths,
    states: Vec<State>,
    numbers: FxHashMap<State, u32>,
    deferred: Stacks,
    /// The values that each assignment has given.
    assigned: FxHashMap<NodeId, Vec<Id>>,
}

impl Paths {
    pub fn of(
        interface: &Interface,
        plan: &Plan,
        watched: &[bool],
        atoms: Option<&[Atom]>,
    ) -> Result<Paths, TooLarge> {
        let lives = &Lives::of(plan, watched);
        let attempt = |precision| {
            let (paths, states, numbers, deferred, assigned) = Default::default();
            Explorer {
                interface,
                plan,
                watched,
                atoms,
                lives,
                precision,
                paths,
                states,
                numbers,
                deferred,
                assigned,
            }
            .explore()
        };
        PRECISIONS.into_iter().find_map(attempt).ok_or(TooLarge)
    }

    pub fn calls(&self, block: BlockId) -> &[u32] {
        self.calls.get(&block).map_or(&[], Vec::as_slice)
    }

    /// A path from the start to a vertex, and through it.
    pub fn way_to(&self, mut vertex: u32) -> Vec<(u32, u32)> {
        let mut from = vec![None; self.vertices.len()];
        for (at, own) in (0..).zip(&self.vertices) {
            (0..)
                .zip(&own.edges)
                .filter(|(_, (_, to))| *to > at)
                .for_each(|(edge, (_, to))| _ = from[*to as usize].get_or_insert((at, edge)));
        }
        let mut path = vec![(vertex, 0)];
        while let Some(step) = from[vertex as usize] {
            path.push(step);
            vertex = step.0;
        }
        path.reverse();
        path
    }
}

impl Explorer<'_> {
    fn explore(mut self) -> Option<Paths> {
        let plan = self.plan;
        self.paths.end = u32::MAX;
        self.arrive(State::default());
        while let Some(state) = self.states.get(self.paths.vertices.len()).cloned() {
            if self.states.len() > MAX_VERTICES + self.plan.nodes.len() {
                return None;
            }
            let (node, at) = (state.node, self.paths.vertices.len() as u32);
            if state.choosing {
                let choose = |next| {
                    let mut chosen = State { choosing: false, ..state.clone() };
                    chosen.node = chosen.threads.take(next);
                    (Exit::Default, self.number(chosen))
                };
                let edges = state.threads.ready(plan).map(choose).collect();
                self.paths.vertices.push(Vertex { node, event: Event::None, edges });
                continue;
            }
            let (event, successors) = self.visit(state);
            let edges =
                successors.into_iter().map(|(exit, state)| (exit, self.arrive(state))).collect();
            match (&event, &self.plan.node(node).op) {
                (Event::Call { block, .. }, _) => {
                    self.paths.calls.entry(*block).or_default().push(at)
                }
                (Event::Verdict(_), _) => self.paths.verdicts.push(at),
                (_, Op::End) => self.paths.end = at,
                _ => {}
            }
            self.paths.vertices.push(Vertex { node, event, edges });
        }
        Some(self.paths)
    }

    fn number(&mut self, state: State) -> u32 {
        *self.numbers.entry(state).or_insert_with_key(|state| {
            self.states.push(state.clone());
            self.states.len() as u32 - 1
        })
    }

    /// Whether it may matter which branch comes to such a node first.
    fn sees(&self, op: &Op) -> bool {
        let any =
            |test: &dyn Fn(&Atom) -> bool| self.atoms.is_none_or(|atoms| atoms.iter().any(test));
        match op {
            Op::Call(step) | Op::Open(step) => {
                any(&|atom| atom.blocks.iter().any(|(block, _)| *block == step.block))
            }
            Op::Verdict(..) | Op::ImpliedFail(_) => any(&|atom| atom.verdict.is_some()),
            Op::Send(..) | Op::Close(_) | Op::Cancel(_) | Op::Expect(_) => self.atoms.is_none(),
            Op::Defer { .. } => true,
            _ => false,
        }
    }

    /// The vertex of a state, past the nodes that only lead on.
    fn arrive(&mut self, mut state: State) -> u32 {
        loop {
            let next = state.threads.arrive(self.plan, state.node, &|op| self.sees(op));
            (state.node, state.choosing) =
                (next.unwrap_or(state.threads.innermost_fork()), next.is_none());
            let (node, at) = (self.plan.node(state.node), state.node.0);
            let active = || state.threads.waiting.iter().copied().chain(next).map(|id| id.0);
            state.slots.retain(|(slot, _)| {
                self.lives.slots[slot.index()]
                    .is_some_and(|(first, last)| active().any(|at| first < at && at <= last))
            });
            state.visits.retain(|(own, _)| {
                active().any(|at| {
                    self.lives.cycle_end[*own as usize] == self.lives.cycle_end[at as usize]
                })
            });
            let idle = matches!(node.op, Op::Jump | Op::Report | Op::Cleanup)
                || (matches!(node.op, Op::RunDeferred) && state.deferred.is_none());
            if !(idle && node.otherwise.is_none() && node.next.0 > at) {
                return self.number(state);
            }
            state.node = node.next;
        }
    }

    fn fields(&mut self, site: &Site, id: MessageId, payload: Option<&Payload>, out: &mut Vec<Id>) {
        let (interface, values) = (self.interface, &mut self.paths.values);
        let bytes = if let Some(Payload::Encoded(bytes)) = payload {
            bytes.clone()
        } else {
            Default::default()
        };
        let message = wire::decode_fields(interface, id, &bytes).ok();
        for index in 0..interface[id].fields.len() as u32 {
            out.push(match (payload, &message) {
                (Some(Payload::Computed(Expr::Message(_, given))), _)
                    if let Some(field) = given.iter().find(|field| field.index == index) =>
                {
                    values.eval(site, &field.value)
                }
                (
                    None | Some(Payload::Encoded(_) | Payload::Computed(Expr::Message(..))),
                    Some(message),
                ) => values.value(message.observe(interface, index)),
                _ => values.fresh(site, usize::MAX - out.len()),
            });
        }
    }

    fn event(&mut self, site: &Site, op: &Op) -> Event {
        match op {
            Op::Call(step) | Op::Open(step) if self.watched[step.block.index()] => {
                let (block, mut parameters) = (&self.interface[step.block], Vec::new());
                self.fields(
                    site,
                    self.interface[block.method].request,
                    step.request.as_ref(),
                    &mut parameters,
                );
                block.function().into_iter().for_each(|function| {
                    self.fields(site, function.reference, step.reference.as_ref(), &mut parameters)
                });
                Event::Call {
                    block: step.block,
                    tool: self.paths.values.eval(site, &step.tool()),
                    parameters,
                }
            }
            Op::Call(step) | Op::Open(step) => {
                Event::Call { block: step.block, tool: 0, parameters: Vec::new() }
            }
            Op::Send(..) => Event::Stream("send"),
            Op::Close(_) => Event::Stream("close"),
            Op::Cancel(_) => Event::Stream("cancel"),
            Op::Expect(_) => Event::Stream("expect"),
            Op::Verdict(verdict, _) => Event::Verdict(*verdict),
            Op::ImpliedFail(_) => Event::Verdict(Verdict::Fail),
            _ => Event::None,
        }
    }

    fn visit(&mut self, state: State) -> (Event, Vec<(Exit, State)>) {
        let (id, node, mut after) = (state.node, self.plan.node(state.node), state.clone());
        let visits =
            state.visits.iter().find(|(own, _)| *own == id.0).map_or(0, |(_, count)| *count);
        let site = Site {
            interface: self.interface,
            slots: &state.slots,
            span: node.span,
            visit: (id.0, visits),
        };
        let event = self.event(&site, &node.op);
        let written = node.op.writes().filter(|slot| self.lives.slots[slot.index()].is_some());
        let mut value = None;
        let (mut goes_on, mut falls_out) = (true, true);
        match &node.op {
            Op::Set(slot, expr) if written.is_some() => {
                let own = self.paths.values.eval(&site, expr);
                // A variable that a loop changes would take ever new values.
                let is_plain = expr.literal().is_some() && self.precision != PRECISIONS[2];
                if self.lives.writers[slot.index()] == 1
                    || is_plain
                    || has_room(self.assigned.entry(id).or_default(), own, self.precision.1)
                {
                    value = Some(own);
                }
            }
            Op::Iterate { over, counter, .. } => {
                (goes_on, falls_out, value) = self.iterate(&mut after, *over, *counter)
            }
            Op::Defer { body, captures } => {
                let captured = state
                    .slots
                    .iter()
                    .filter(|(slot, _)| captures.contains(slot))
                    .copied()
                    .collect();
                let exact = self.precision == PRECISIONS[0];
                after.deferred = Some(self.deferred.push(state.deferred, (*body, captured), exact));
            }
            Op::RunDeferred if let Some(top) = state.deferred => {
                let enter = |((node, slots), deferred)| {
                    (Exit::Default, State { node, slots, deferred, ..State::default() })
                };
                return (event, self.deferred.pop(top).map(enter).collect());
            }
            _ => {}
        }
        let value =
            written.map(|slot| (slot, value.unwrap_or_else(|| self.paths.values.fresh(&site, 0))));
        let sent = if let Event::Call { parameters, .. } = &event { &parameters[..] } else { &[] };
        let is_new = |own: &Id| matches!(self.paths.values.all[*own as usize], Known::Symbol { span, .. } if span == node.span);
        if self.lives.cycle_end[id.index()].is_some()
            && value.iter().map(|(_, own)| own).chain(sent).any(is_new)
        {
            put(&mut after.visits, id.0, (visits + 1).min(VISITS));
        }
        let negated = node.op.step().is_some_and(|step| step.negated)
            || matches!(&node.op, Op::Expect(expect) if expect.negated);
        let successors = self.plan.successors(id).filter_map(|(edge, to)| {
            let exit = match edge {
                Edge::Branch(Branch::Default) => Exit::Default,
                Edge::Branch(branch) if (branch == Branch::True) != negated => Exit::True,
                Edge::Branch(_) => Exit::False,
                Edge::Failure | Edge::CommFailure => Exit::Error,
                Edge::Fault if may_fault(&node.op) => Exit::Error,
                Edge::Deferred | Edge::Fault => return None,
            };
            let (mut next, first) = (
                State { node: to, ..after.clone() },
                matches!(edge, Edge::Branch(Branch::Default | Branch::True)),
            );
            value
                .filter(|_| first)
                .into_iter()
                .for_each(|(slot, value)| put(&mut next.slots, slot, value));
            (if first { goes_on } else { falls_out }).then_some((exit, next))
        });
        (event, successors.collect())
    }

    /// Whether a loop can go on and whether it can end, with its element if that is known.
    fn iterate(
        &mut self,
        state: &mut State,
        over: Slot,
        counter: Slot,
    ) -> (bool, bool, Option<Id>) {
        let values = &mut self.paths.values;
        let [over, round] = [over, counter]
            .map(|wanted| state.slots.iter().find(|(slot, _)| *slot == wanted).map(|(_, id)| *id));
        let (Some(over), Some(round)) = (over, round.and_then(|id| values.known(id)?.as_int()))
        else {
            return (true, true, None);
        };
        let (rounds, element) = match &values.all[over as usize] {
            Known::Value(Value::Int(rounds)) => (*rounds, None),
            Known::Value(Value::List(items)) => (
                items.len() as i128,
                items.get(round as usize).cloned().map(|item| values.value(item)),
            ),
            Known::Symbol { items: Some(items), .. } => {
                (items.len() as i128, items.get(round as usize).copied())
            }
            _ => return (true, true, None),
        };
        if round == self.precision.0 && round < rounds {
            return (true, true, None);
        }
        put(&mut state.slots, counter, values.value(Value::Int(round + 1)));
        (round < rounds, round >= rounds, element)
    }
}

/// Whether `value` is among the first `most` different ones.
fn has_room(all: &mut Vec<Id>, value: Id, most: usize) -> bool {
    if all.len() < most && !all.contains(&value) {
        all.push(value);
    }
    all.contains(&value)
}

/// Sets an entry of a sorted list.
fn put<K: Ord + Copy, V>(entries: &mut Vec<(K, V)>, key: K, value: V) {
    match entries.binary_search_by_key(&key, |(own, _)| *own) {
        Ok(at) => entries[at].1 = value,
        Err(at) => entries.insert(at, (key, value)),
    }
}
