//! Walks the graph of one test.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::{Duration, Instant};

use ite_core::eval::{Fault, Host, Scope};
use ite_core::event::Finding;
use ite_core::expr::{Expr, Slot};
use ite_core::plan::{Branch, Node, NodeId, Op, Repeat, Test};
use ite_core::time::format_duration;
use ite_core::{Event, Failure, Interface, Plan, Value, Verdict};

use super::findings::{Pending, Why};
use super::pacing::Pacing;
use super::streams::OpenStream;
use super::{Context, error};
use crate::report::Recorder;
use crate::secrets::Secrets;
use crate::tools::Tools;

/// A test that never waits gives way after this many nodes, so that its limits are noticed.
const TURN: u64 = 4096;

/// How often started tools are looked after.
const WATCH_INTERVAL: Duration = Duration::from_millis(25);

const INTERRUPTED: &str = "the run was interrupted";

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

type Alarm<'a> = Pin<Box<dyn Future<Output = Option<String>> + 'a>>;

pub(super) struct Machine<'a> {
    pub context: &'a Context,
    pub interface: &'a Interface,
    pub plan: &'a Plan,
    pub tools: &'a Tools,
    pub secrets: &'a mut Secrets,
    pub recorder: &'a mut dyn Recorder,
    /// The node that is running.
    pub at: NodeId,
    pub slots: Vec<Value>,
    pub streams: Vec<OpenStream>,
    /// The last thing that went wrong, until a `fail` block or a sink reports it.
    pub pending: Option<Pending<'a>>,
    pub verdict: Verdict,
    /// Some tool gave no answer.
    pub lost_contact: bool,
    deferred: Vec<(NodeId, &'a [Slot], Vec<Value>)>,
    /// For each node, the branches that have been reported.
    reported: Vec<u8>,
    started: Instant,
    steps: u64,
    in_cleanup: bool,
    interrupt_reported: bool,
    alarm: Alarm<'a>,
}

impl<'a> Machine<'a> {
    pub fn start(
        context: &'a Context,
        tools: &'a Tools,
        secrets: &'a mut Secrets,
        recorder: &'a mut dyn Recorder,
        test: usize,
    ) -> Self {
        let plan = &context.job.suite.plans[test];
        recorder.record(&Event::TestStarted {
            test: test as u32,
            time: (context.system.now() / 1000) as u64,
        });
        Machine {
            context,
            interface: &context.job.suite.interface,
            plan,
            tools,
            secrets,
            recorder,
            at: NodeId::default(),
            slots: vec![Value::Absent; plan.slots as usize],
            streams: Vec::new(),
            pending: None,
            verdict: Verdict::Pass,
            lost_contact: false,
            deferred: Vec::new(),
            reported: vec![0; plan.nodes.len()],
            started: Instant::now(),
            steps: 0,
            in_cleanup: false,
            interrupt_reported: false,
            alarm: Box::pin(std::future::pending()),
        }
    }

    pub fn finish(self, test: usize) -> Verdict {
        let (verdict, time) = (self.verdict, self.time());
        self.recorder.record(&Event::TestFinished { test: test as u32, verdict, time });
        verdict
    }

    /// Microseconds since the test started.
    pub fn time(&self) -> u64 {
        self.micros(Instant::now())
    }

    pub fn micros(&self, time: Instant) -> u64 {
        let since = time.saturating_duration_since(self.started);
        since.as_secs() * 1_000_000 + u64::from(since.subsec_micros())
    }

    pub fn scope(&self) -> Scope<'_> {
        self.context.scope(&self.slots)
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

    /// Sets the alarm for the present part of the test.
    fn arm(&mut self, watch_tools: bool) {
        let (limits, interrupt, tools) =
            (self.context.job.settings.limits, &self.context.interrupt, self.tools);
        let (limit, key, requests, from) = match self.in_cleanup {
            true => (limits.cleanup_time, "cleanup_time", 2, Instant::now()),
            false => (limits.test_time, "test_time", 1, self.started),
        };
        let exit = async move {
            while !tools.any_exited() {
                tokio::time::sleep(WATCH_INTERVAL).await;
            }
            // A call that the exit has cut gets to report that first.
            tokio::time::sleep(WATCH_INTERVAL).await;
        };
        let watch_tools = watch_tools && tools.any_started();
        self.alarm = Box::pin(async move {
            tokio::select! {
                biased;
                () = interrupt.reached(requests) => Some(INTERRUPTED.to_owned()),
                () = tokio::time::sleep(limit.saturating_sub(from.elapsed())) => {
                    Some(format!("the time limit of {} is over (`limits.{key}` in ite.toml)", format_duration(limit.as_nanos() as i128)))
                }
                () = exit, if watch_tools => None,
            }
        });
    }

    /// Awaits something, unless the alarm goes off first.
    pub async fn guard<T>(&mut self, wanted: impl Future<Output = T>) -> Flow<T> {
        let mut wanted = pin!(wanted);
        let result = poll_fn(|context| match wanted.as_mut().poll(context) {
            Poll::Ready(value) => Poll::Ready(Ok(value)),
            Poll::Pending => self.alarm.as_mut().poll(context).map(Err),
        });
        result.await.map_err(|reason| {
            self.alarm = Box::pin(std::future::pending());
            Stop::Alarm(reason)
        })
    }

    pub async fn pause(&mut self, duration: Duration) -> Flow<()> {
        self.guard(tokio::time::sleep(duration)).await
    }

    pub async fn run(&mut self, from: NodeId) {
        self.at = from;
        self.arm(true);
        loop {
            let node = self.plan.node(self.at);
            let result = match node.op {
                Op::End => break,
                Op::RunDeferred => {
                    self.at = self.enter_deferred().unwrap_or(node.next);
                    continue;
                }
                _ => self.execute(node).await,
            };
            self.at = match result {
                Ok(true) => node.next,
                Ok(false) => node.otherwise.unwrap_or(node.sinks.fault),
                Err(Stop::Alarm(reason)) if self.in_cleanup => {
                    let message = format!("cleanup is cut short: {}", reason.unwrap_or_default());
                    self.find(Finding { node: Some(self.at), ..error(message) });
                    break;
                }
                Err(stop) => self.divert(node, stop),
            };
        }
        if !self.streams.is_empty() {
            self.streams.clear();
            crate::channel::flush().await;
        }
        if self.context.interrupt.count() > 0 && !self.interrupt_reported {
            self.find(error(INTERRUPTED));
        }
    }

    /// Notes why the node has no branch, and gives the sink for that.
    fn divert(&mut self, node: &'a Node, stop: Stop) -> NodeId {
        if let Some(slot) = node.op.writes().filter(|_| self.in_cleanup) {
            self.slots[slot.index()] = Value::Absent;
        }
        let (finding, sink) = match stop {
            Stop::Sink(sink) => (None, sink),
            Stop::Failure(failure) => {
                let sink = if matches!(failure, Failure::Tool(_)) {
                    node.sinks.failure
                } else {
                    node.sinks.comm_failure
                };
                (Some(self.failure_finding(self.at, &failure)), sink)
            }
            // The step that failed has set the verdict, and this one only follows from it.
            Stop::Fault(Fault::Unset) if self.verdict >= Verdict::Fail => (
                Some(Finding {
                    verdict: Verdict::Fail,
                    ..error(format!("skipped: {}", Fault::Unset))
                }),
                node.sinks.fault,
            ),
            Stop::Fault(fault) => (Some(error(fault.to_string())), node.sinks.fault),
            Stop::Alarm(reason) => {
                self.interrupt_reported |= reason.as_deref() == Some(INTERRUPTED);
                self.verdict = Verdict::Error;
                (reason.map(error), node.sinks.fault)
            }
        };
        self.pending =
            finding.map(|finding| Pending::Finding(Finding { node: Some(self.at), ..finding }));
        // Where the sink is no `Report`, nothing else would record this.
        if !matches!(self.plan.node(sink).op, Op::Report | Op::Retry(..)) {
            self.report(None);
        }
        sink
    }

    async fn execute(&mut self, node: &'a Node) -> Flow {
        if node.op.can_fault() {
            self.steps += 1;
            if self.steps.is_multiple_of(TURN) {
                self.guard(tokio::task::yield_now()).await?;
            }
            self.check_limits()?;
        }
        match &node.op {
            Op::Jump | Op::Again | Op::End | Op::RunDeferred => {}
            Op::Set(slot, value) => self.slots[slot.index()] = self.scope().eval(value)?,
            Op::Test(test) => return self.test(test).map(|holds| self.note_branch(holds)),
            Op::Call(step) => return self.call(step).await,
            Op::Open(step) => Box::pin(self.open(step)).await?,
            Op::Send(stream, message) => self.send(stream, message).await?,
            Op::Close(stream) => self.close(stream).await?,
            Op::Cancel(stream) => Box::pin(self.cancel(self.stream_index(stream)?)).await,
            Op::Expect(expect) => return Box::pin(self.expect(expect)).await,
            Op::Settle if self.streams.is_empty() => {}
            Op::Settle => Box::pin(self.settle(node)).await?,
            Op::Wait(duration) => self.pause(self.duration(duration)?).await?,
            Op::Iterate { over, counter, element } => {
                return self.iterate(*over, *counter, *element).map(|more| self.note_branch(more));
            }
            Op::Retry(start, repeat) => return self.retry(*start, repeat).await,
            Op::Verdict(verdict, reason) => self.verdict_block(*verdict, reason.as_ref())?,
            Op::ImpliedFail(call) => self.implied_fail(*call),
            Op::Report => {
                self.report(None);
                // A sink runs to its end, even if it is there because a tool has exited.
                if !self.in_cleanup {
                    self.arm(false);
                }
            }
            Op::Defer { body, captures } => {
                let values = captures.iter().map(|slot| self.slots[slot.index()].clone()).collect();
                self.deferred.push((*body, captures, values));
            }
            Op::Cleanup => {
                self.report_error();
                (self.in_cleanup, self.steps) = (true, 0);
                self.arm(false);
            }
        }
        Ok(true)
    }

    fn check_limits(&self) -> Flow<()> {
        let most = self.context.job.settings.limits.steps;
        if self.steps > most {
            Err(Stop::Alarm(Some(format!(
                "the step limit of {most} is reached (`limits.steps` in ite.toml)"
            ))))
        } else if self.context.interrupt.count() > u32::from(self.in_cleanup) {
            Err(Stop::Alarm(Some(INTERRUPTED.to_owned())))
        } else {
            Ok(())
        }
    }

    /// Reports each branch of a node once, so that a long loop does not fill the log.
    fn note_branch(&mut self, holds: bool) -> bool {
        let (reported, bit) = (&mut self.reported[self.at.index()], 1 << u8::from(holds));
        if *reported & bit == 0 {
            *reported |= bit;
            self.recorder.record(&Event::Branched { node: self.at, branch: Branch::from(holds) });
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

    fn iterate(&mut self, over: Slot, counter: Slot, element: Option<Slot>) -> Flow {
        let round = self.slots[counter.index()].as_int().ok_or(Fault::Unset)?;
        let item = match &self.slots[over.index()] {
            Value::Int(rounds) if *rounds < 0 => {
                return Err(format!("a loop cannot run {rounds} times").into());
            }
            Value::Int(rounds) => (round < *rounds).then_some(Value::Absent),
            Value::List(items) => items.get(round as usize).cloned(),
            _ => return Err(Fault::Unset.into()),
        };
        let Some(item) = item else { return Ok(false) };
        self.slots[counter.index()] = Value::Int(round + 1);
        if let Some(slot) = element {
            self.slots[slot.index()] = item;
        }
        Ok(true)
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
        let (body, slots, values) = self.deferred.pop()?;
        slots.iter().zip(values).for_each(|(slot, value)| self.slots[slot.index()] = value);
        Some(body)
    }
}
