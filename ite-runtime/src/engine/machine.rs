//! Walks the graph of one test, or of one branch of it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use ite_core::eval::{Evaluated, Fault, Host, Scope};
use ite_core::event::Finding;
use ite_core::expr::{Expr, Slot};
use ite_core::plan::{Branch, Node, NodeId, Op, Repeat, Test, ToolId};
use ite_core::{Event, Failure, Interface, Plan, Value, Verdict};

use super::alarm::{Alarm, INTERRUPTED};
use super::findings::{Pending, Why};
use super::pacing::Pacing;
use super::sequence::Batch;
use super::streams::OpenStream;
use super::{Context, error};
use crate::report::Recorder;
use crate::secrets::Secrets;
use crate::tools::Tools;

/// A deferred block, with the values of the moment at which it was reached.
type Deferred = (NodeId, Vec<(Slot, Saved)>);

/// Why a node takes none of its branches.
pub(super) enum Stop {
    Failure(Failure),
    Fault(Fault),
    /// The test has to end: for this reason, or for one that is reported at its end.
    Alarm(Option<String>),
    /// The findings are recorded, and this is the sink to go to.
    Sink(NodeId),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Stop {
        Stop::Fault(fault)
    }
}

impl From<String> for Stop {
    fn from(cause: String) -> Stop {
        Stop::Fault(cause.into())
    }
}

pub(super) type Flow<T = bool> = Result<T, Stop>;

/// A variable's value, and the metadata of the answer that it is.
type Saved = (Value, Value);

/// What is left of a run through a plan.
#[derive(Clone, Default)]
pub(super) struct Left {
    pub verdict: Verdict,
    pub slots: Vec<Value>,
    /// The tools that gave no answer.
    pub lost: Vec<ToolId>,
    /// It passed, and came to the end of `setup`.
    pub is_set_up: bool,
    defaults: Vec<(ToolId, String, Value)>,
    deferred: Vec<Deferred>,
}

/// What all branches of a test share.
pub(super) struct Shared<'a> {
    recorder: RefCell<&'a mut dyn Recorder>,
    pub streams: RefCell<Vec<OpenStream>>,
    pub verdict: Cell<Verdict>,
    /// The request metadata from `use`.
    pub defaults: RefCell<Vec<(ToolId, String, Value)>>,
    pub started: Instant,
    pub steps: Cell<u64>,
    /// How often the browsers have been photographed.
    pub photographs: Cell<u32>,
    lost: RefCell<Vec<ToolId>>,
    deferred: RefCell<Vec<Deferred>>,
    /// For each node, the branches that have been reported.
    reported: Vec<Cell<u8>>,
    /// The alarm that has been reported, which every branch hears.
    alarm: RefCell<Option<String>>,
    /// This is the `teardown` of a `setup` that did not pass.
    follows_failure: Cell<bool>,
}

pub(super) struct Machine<'a> {
    pub context: &'a Context,
    pub interface: &'a Interface,
    pub plan: &'a Plan,
    pub tools: &'a Tools,
    constants: &'a [Evaluated],
    pub test: Rc<Shared<'a>>,
    /// The node that is running.
    pub at: NodeId,
    pub slots: Vec<Value>,
    /// For each slot, the headers and trailers of its answer. Empty unless the test reads any.
    pub envelopes: Vec<Value>,
    /// The last thing that went wrong, until a `fail` block or a sink reports it.
    pub pending: Option<Pending<'a>>,
    pub batch: Option<Batch<'a>>,
    pub cleanup_start: Option<Instant>,
    pub watches_tools: bool,
    pub alarm: Alarm<'a>,
    is_suspended: bool,
}

impl<'a> Machine<'a> {
    pub fn start(
        context: &'a Context,
        tools: &'a Tools,
        constants: &'a [Evaluated],
        recorder: &'a mut dyn Recorder,
        plan: &'a Plan,
        test: usize,
    ) -> Self {
        recorder.record(&Event::TestStarted {
            test: test as u32,
            time: (context.system.now() / 1000) as u64,
        });
        let shared = Shared {
            recorder: RefCell::new(recorder),
            streams: RefCell::default(),
            verdict: Cell::default(),
            defaults: RefCell::default(),
            started: Instant::now(),
            steps: Cell::default(),
            photographs: Cell::default(),
            lost: RefCell::default(),
            deferred: RefCell::default(),
            reported: vec![Cell::default(); plan.nodes.len()],
            alarm: RefCell::default(),
            follows_failure: Cell::default(),
        };
        let (slots, reads_envelopes) = (
            vec![Value::Absent; plan.slots as usize],
            plan.nodes.iter().any(|node| matches!(node.op, Op::ReadEnvelope { .. })),
        );
        Machine {
            context,
            interface: &context.job.suite.interface,
            plan,
            tools,
            constants,
            test: Rc::new(shared),
            at: NodeId::default(),
            envelopes: if reads_envelopes { slots.clone() } else { Vec::new() },
            slots,
            pending: None,
            batch: None,
            cleanup_start: None,
            watches_tools: false,
            alarm: Box::pin(std::future::pending()),
            is_suspended: false,
        }
    }

    pub fn branch(&self, at: NodeId) -> Self {
        let (test, slots, envelopes) =
            (self.test.clone(), self.slots.clone(), self.envelopes.clone());
        let mut branch = Machine {
            test,
            at,
            slots,
            envelopes,
            pending: None,
            batch: None,
            alarm: Box::pin(std::future::pending()),
            ..*self
        };
        branch.arm(self.watches_tools);
        branch
    }

    /// Takes over the metadata of `setup`, and for its `teardown` also what it has deferred.
    pub fn inherit(&mut self, setup: &Left, is_teardown: bool) {
        self.test.defaults.borrow_mut().clone_from(&setup.defaults);
        if is_teardown {
            self.test.deferred.borrow_mut().clone_from(&setup.deferred);
            self.test.follows_failure.set(!setup.is_set_up);
        }
    }

    pub fn finish(self, test: usize) -> Left {
        let (verdict, time, shared) = (self.test.verdict.get(), self.time(), &self.test);
        self.record(&Event::TestFinished { test: test as u32, verdict, time });
        let is_set_up = self.is_suspended && verdict == Verdict::Pass;
        Left {
            verdict,
            is_set_up,
            lost: shared.lost.take(),
            defaults: shared.defaults.take(),
            deferred: shared.deferred.take(),
            slots: self.slots,
        }
    }

    pub fn record(&self, event: &Event) {
        self.test.recorder.borrow_mut().record(event);
    }

    pub fn secrets(&self) -> MutexGuard<'a, Secrets> {
        crate::lock(&self.context.secrets)
    }

    /// Notes a tool that gave no answer.
    pub fn fails(&self, tool: ToolId, failure: Failure) -> Stop {
        let mut lost = self.test.lost.borrow_mut();
        if !matches!(failure, Failure::Tool(_)) && !lost.contains(&tool) {
            lost.push(tool);
        }
        Stop::Failure(failure)
    }

    pub fn has_lost_contact(&self) -> bool {
        !self.test.lost.borrow().is_empty()
    }

    /// Microseconds since the test started.
    pub fn time(&self) -> u64 {
        self.micros(Instant::now())
    }

    pub fn micros(&self, time: Instant) -> u64 {
        let since = time.saturating_duration_since(self.test.started);
        since.as_secs() * 1_000_000 + u64::from(since.subsec_micros())
    }

    pub fn scope(&self) -> Scope<'_> {
        self.context.scope(self.constants, &self.slots)
    }

    pub fn saved(&self, slot: Slot) -> Saved {
        (
            self.slots[slot.index()].clone(),
            self.envelopes.get(slot.index()).cloned().unwrap_or_default(),
        )
    }

    pub fn restore(&mut self, slot: Slot, (value, envelope): Saved) {
        self.slots[slot.index()] = value;
        if let Some(own) = self.envelopes.get_mut(slot.index()) {
            *own = envelope;
        }
    }

    pub fn set(&mut self, slot: Slot, value: Value) {
        self.restore(slot, (value, Value::Absent));
    }

    pub fn duration(&self, expr: &Expr) -> Flow<Duration> {
        match self.scope().eval(expr)? {
            Value::Duration(nanos) if nanos >= 0 => {
                Ok(Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX)))
            }
            other => {
                Err(format!("{} is no time to wait for", other.display(self.interface)).into())
            }
        }
    }

    pub fn pacing(&self, repeat: &Repeat) -> Flow<Pacing> {
        let every = repeat.every.as_ref().map(|every| self.duration(every)).transpose()?;
        Ok(Pacing { stay: repeat.stay, period: self.duration(&repeat.period)?, every })
    }

    /// Runs to the end, or only up to cleanup. An interrupt is an error for what is `interruptible`.
    pub async fn run(&mut self, from: NodeId, up_to_cleanup: bool, interruptible: bool) {
        self.at = from;
        self.arm(true);
        self.walk(up_to_cleanup).await;
        self.report_error();
        if !self.test.streams.take().is_empty() {
            crate::channel::flush().await;
        }
        if interruptible
            && self.context.interrupt.count() > 0
            && self.test.alarm.borrow().as_deref() != Some(INTERRUPTED)
        {
            self.find(error(INTERRUPTED));
        }
    }

    /// Ends at the plan's end, at the end of a branch, or where cleanup is cut short.
    pub async fn walk(&mut self, up_to_cleanup: bool) {
        loop {
            let node = self.plan.node(self.at);
            let result = match &node.op {
                Op::End | Op::Join(_) => return,
                Op::Cleanup if up_to_cleanup => return,
                Op::RunDeferred => Err(Stop::Sink(self.enter_deferred().unwrap_or(node.next))),
                Op::Fork(branches) => match Box::pin(self.fork(branches)).await {
                    Some(next) => Err(Stop::Sink(next)),
                    None => return,
                },
                _ => self.execute(node).await,
            };
            self.at = match result {
                Ok(true) => node.next,
                // An action's own code can take the branch `false` too.
                Ok(false) => {
                    node.otherwise.unwrap_or_else(|| (self.implied_fail(None), node.sinks.fault).1)
                }
                Err(Stop::Alarm(reason)) if self.cleanup_start.is_some() => {
                    let message = format!("cleanup is cut short: {}", reason.unwrap_or_default());
                    return self.find(Finding { node: Some(self.at), ..error(message) });
                }
                Err(stop) => self.divert(node, stop),
            };
        }
    }

    /// Notes why the node has no branch, and gives the sink for that.
    fn divert(&mut self, node: &'a Node, stop: Stop) -> NodeId {
        self.batch = None;
        if let Some(slot) = node.op.writes().filter(|_| self.cleanup_start.is_some()) {
            self.set(slot, Value::Absent);
        }
        let (finding, sink) = match stop {
            Stop::Sink(sink) => return sink,
            Stop::Failure(failure) => {
                let sink = if matches!(failure, Failure::Tool(_)) {
                    node.sinks.failure
                } else {
                    node.sinks.comm_failure
                };
                (Some(self.failure_finding(self.at, &failure)), sink)
            }
            // The step that failed has set the verdict, and this one only follows from it.
            Stop::Fault(Fault::Unset)
                if self.test.verdict.get() >= Verdict::Fail || self.test.follows_failure.get() =>
            {
                let verdict = self.test.verdict.get().min(Verdict::Fail);
                (
                    Some(Finding { verdict, ..error(format!("skipped: {}", Fault::Unset)) }),
                    node.sinks.fault,
                )
            }
            Stop::Fault(fault) => (Some(error(fault.to_string())), node.sinks.fault),
            Stop::Alarm(reason) => {
                self.test.verdict.set(Verdict::Error);
                let is_new = |reason: &String| {
                    self.test.alarm.replace(Some(reason.clone())).as_ref() != Some(reason)
                };
                (reason.filter(is_new).map(error), node.sinks.fault)
            }
        };
        self.pending =
            finding.map(|finding| Pending::Finding(Finding { node: Some(self.at), ..finding }));
        self.report_unless_bound_for(sink);
        sink
    }

    /// Records a pending error, unless the node that the run goes to will deal with it.
    pub fn report_unless_bound_for(&mut self, sink: NodeId) {
        if !matches!(self.plan.node(sink).op, Op::Report | Op::Retry(..) | Op::Join(_)) {
            self.report_error();
        }
    }

    async fn execute(&mut self, node: &'a Node) -> Flow {
        if node.op.can_fault() && self.count_step()? {
            Box::pin(self.give_way(&node.op)).await?;
        }
        match &node.op {
            Op::Jump
            | Op::Again
            | Op::End
            | Op::RunDeferred
            | Op::Fork(_)
            | Op::Join(_)
            | Op::Act(_) => {}
            Op::Listen(streams, quiet) => Box::pin(self.listen(streams, quiet)).await?,
            Op::Choose(choices) => {
                self.record(&Event::Choosing);
                let choice = self.guard(Box::pin(self.context.interrupt.next_choice())).await?;
                return choice
                    .and_then(|choice| choices.get(choice))
                    .map_or(Ok(true), |next| Err(Stop::Sink(*next)));
            }
            Op::Set(slot, value) => {
                let envelope = if let Expr::Slot(from) = value {
                    self.envelopes.get(from.index()).cloned()
                } else {
                    None
                };
                self.restore(*slot, (self.scope().eval(value)?, envelope.unwrap_or_default()));
            }
            Op::Test(test) => return self.test(test).map(|holds| self.note_branch(holds)),
            Op::Call(step) => return self.call(step).await,
            Op::Open(step) => Box::pin(self.open(step)).await?,
            Op::Send(stream, message) => self.send(stream, message).await?,
            Op::Close(stream) => self.close(stream).await?,
            Op::Cancel(stream) => Box::pin(self.cancel(self.stream_index(stream)?)).await,
            Op::Expect(expect) => return Box::pin(self.expect(expect)).await,
            Op::Settle if self.test.streams.borrow().is_empty() => {}
            Op::Settle => Box::pin(self.settle(node)).await?,
            Op::Wait(duration) => match (self.duration(duration)?, &mut self.batch) {
                (duration, Some(batch)) => batch.delay = batch.delay.saturating_add(duration),
                (duration, None) => self.pause(duration).await?,
            },
            Op::Iterate { over, counter, element } => {
                let more = ite_core::eval::iterate(&mut self.slots, *over, *counter, *element)?;
                return Ok(self.note_branch(more));
            }
            Op::Retry(start, repeat) => return self.retry(*start, repeat).await,
            Op::Verdict(verdict, reason) => self.verdict_block(*verdict, reason.as_ref())?,
            Op::ImpliedFail(call) => self.implied_fail(*call),
            Op::Report => {
                self.report_error();
                // A sink runs to its end, even if it is there because a tool has exited.
                if self.cleanup_start.is_none() {
                    self.arm(false);
                }
            }
            Op::Defer { body, captures } => {
                let values = captures.iter().map(|slot| (*slot, self.saved(*slot))).collect();
                self.test.deferred.borrow_mut().push((*body, values));
            }
            Op::Cleanup => self.start_cleanup(),
            Op::Sequence(tool) => self.batch = Some(Batch::new(self.tool(tool)?)),
            Op::Flush => Box::pin(self.flush()).await?,
            Op::Use(parts) => self.use_metadata(parts)?,
            Op::ReadEnvelope { of, trailers, into } => {
                let part = Box::pin(self.read_envelope(*of, *trailers)).await?;
                self.set(*into, part);
            }
            Op::Suspend => self.is_suspended = true,
        }
        if matches!(node.op, Op::ImpliedFail(_) | Op::Report | Op::Verdict(Verdict::Fail, _)) {
            Box::pin(self.photograph()).await;
        }
        Ok(true)
    }

    /// Reports each branch of a node once, so that a long loop does not fill the log.
    fn note_branch(&self, holds: bool) -> bool {
        let (reported, bit) = (&self.test.reported[self.at.index()], 1 << u8::from(holds));
        if reported.replace(reported.get() | bit) & bit == 0 {
            self.record(&Event::Branched { node: self.at, branch: Branch::from(holds) });
        }
        holds
    }

    fn test(&mut self, test: &'a Test) -> Flow {
        let subject = self.scope().eval(&test.subject)?;
        let why = Why::of(
            test.pattern.check(&self.scope(), &subject)?,
            &test.pattern,
            subject,
            test.negated,
        );
        Ok(self.conclude(why, None))
    }

    async fn retry(&mut self, start: Slot, repeat: &Repeat) -> Flow {
        let Value::Duration(start) = self.slots[start.index()] else {
            return Err(Fault::Unset.into());
        };
        let elapsed = Duration::from_nanos((self.context.system.clock() - start) as u64);
        let (pause, again) = self.pacing(repeat)?.next(elapsed, Duration::ZERO);
        self.pause(pause).await?;
        if again {
            self.pending = None;
        }
        Ok(again)
    }

    fn verdict_block(&mut self, verdict: Verdict, reason: Option<&Expr>) -> Flow<()> {
        let message = match reason {
            Some(reason) => self.scope().text(&self.scope().eval(reason)?)?.into_owned(),
            None => format!("the test reached `{}`", verdict.name()),
        };
        self.find(Finding { node: Some(self.at), verdict, message, ..Finding::default() });
        Ok(())
    }

    fn enter_deferred(&mut self) -> Option<NodeId> {
        let (body, values) = self.test.deferred.borrow_mut().pop()?;
        values.into_iter().for_each(|(slot, saved)| self.restore(slot, saved));
        Some(body)
    }
}
