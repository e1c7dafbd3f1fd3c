//! What is known of a run while it goes on. It does not grow with the run.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ite_core::config::Job;
use ite_core::diagnostic::printable;
use ite_core::outline::Outline;
use ite_core::plan::{Branch, NodeId, Op};
use ite_core::{Event, Plan, Source, Suite, Verdict};
use ite_driver::Controller;
use ite_report::{Counts, Steps};
use ite_runtime::Signal;
use ite_runtime::report::TestResult;

use crate::diagram::{Calls, Trail};

/// How many of the latest messages, and of the results, are kept.
const KEPT: usize = 200;
/// The bytes that are shown of a message.
const MAX_SHOWN: usize = 2000;

#[derive(Clone, Default, PartialEq)]
pub enum Phase {
    #[default]
    Idle,
    Preparing,
    Running,
    /// With the stored run.
    Finished(i64),
    Refused(String),
}

/// The test that is drawn, as it was when the run started.
pub struct Traced {
    pub job: Arc<Job>,
    pub source: Source,
    pub file: u32,
    pub item: usize,
    pub calls: Calls,
}

#[derive(Clone)]
pub struct Pause {
    /// In the test's own text.
    pub offset: usize,
    /// The step, which may be in a macro, and its place.
    pub step: String,
    pub place: String,
}

#[derive(Clone)]
pub struct Exchange {
    pub tool: String,
    pub time: String,
    pub sent: Option<String>,
    pub received: Option<String>,
    pub is_error: bool,
}

#[derive(Clone)]
pub struct Ended {
    pub name: String,
    pub verdict: Verdict,
    pub findings: String,
}

#[derive(Clone, Default)]
pub struct Trace {
    /// Grows with every change.
    pub revision: u64,
    pub phase: Phase,
    /// The file, the item and the case, unless the whole project runs.
    pub subject: Option<(String, usize, usize)>,
    pub traced: Option<Arc<Traced>>,
    pub controller: Option<Controller>,

    pub is_paused: bool,
    pub delay: Duration,
    /// The heads of the steps to pause at.
    pub breakpoints: Vec<Range<usize>>,
    pub stops: u32,
    /// It has waited for a click or a delay.
    pub was_held: bool,

    /// One for each branch that waits.
    pub waiting: VecDeque<Pause>,
    pub variables: Vec<(String, String)>,
    pub trail: Trail,
    pub exchanges: VecDeque<Exchange>,
    pub total: usize,
    pub counts: Counts,
    /// Those that did not pass, and a traced test in any case.
    pub ended: Vec<Ended>,
}

impl Trace {
    pub fn is_busy(&self) -> bool {
        matches!(self.phase, Phase::Preparing | Phase::Running)
    }
}

/// Turns events into changes of a trace.
pub struct Follower<'a> {
    suite: &'a Suite,
    outline: &'a Outline<'a>,
    steps: Steps<'a>,
    result: TestResult,
    /// The traced test while it runs, which is not so in `setup` and `teardown`.
    plan: Option<&'a Plan>,
    last_pause: Option<(NodeId, usize)>,
    variables: Vec<(String, String)>,
    /// The last check that was false.
    failed: Option<NodeId>,
}

impl<'a> Follower<'a> {
    pub fn new(suite: &'a Suite, outline: &'a Outline<'a>) -> Self {
        let steps = Steps::new(outline, MAX_SHOWN);
        Follower {
            suite,
            outline,
            steps,
            result: TestResult::default(),
            plan: None,
            last_pause: None,
            variables: Vec::new(),
            failed: None,
        }
    }

    fn is_tracing(&self) -> bool {
        self.suite.plans.first().is_some_and(|plan| !plan.views.is_empty())
    }

    pub fn concerns(&self, event: &Event) -> bool {
        self.is_tracing()
            || matches!(
                event,
                Event::Finding(_) | Event::TestFinished { .. } | Event::Paused { .. }
            )
    }

    pub fn follow(&mut self, trace: &mut Trace, event: &Event) {
        if let Some(step) = self.steps.follow(event) {
            trace.exchanges.push_front(Exchange {
                tool: self.outline.tools[step.tool.index()].name.clone(),
                time: ite_report::seconds(Duration::from_micros(step.time)),
                sent: step.sent(self.outline).as_deref().map(printable),
                received: step.received().as_deref().map(printable),
                is_error: matches!(step.answer, Some(Err(_))),
            });
            trace.exchanges.truncate(KEPT);
        }
        if let Some(result) = self.result.gather(event) {
            self.end(trace, &result);
        }
        match (event, self.plan) {
            (Event::TestStarted { test, .. }, _) => {
                self.plan = self.suite.plans.get(*test as usize)
            }
            (Event::Variables(variables), Some(_)) => self.variables.clone_from(variables),
            (Event::Paused { .. }, None) => {
                trace.controller.iter().for_each(|controller| controller(Signal::Step))
            }
            (Event::Paused { node }, Some(plan)) => self.pause(trace, plan, *node),
            // Cleanup after a stop does not pause.
            (Event::Called { node, .. } | Event::Opened { node, .. }, Some(plan))
                if trace.stops > 0 =>
            {
                trace.trail.visit(plan, *node)
            }
            (Event::Branched { node, branch }, Some(plan)) => {
                trace.trail.take(plan, *node, *branch != Branch::False);
                self.failed = (*branch == Branch::False).then_some(*node);
            }
            (Event::Finding(finding), Some(plan)) if finding.verdict >= Verdict::Fail => {
                match finding.node.map(|node| (node, &plan.node(node).op)) {
                    Some((_, Op::Verdict(..))) => {}
                    Some((node, op))
                        if matches!(op, Op::ImpliedFail(_)) || self.failed == Some(node) =>
                    {
                        trace.trail.fail()
                    }
                    _ => trace.trail.break_off(),
                }
            }
            _ => {}
        }
    }

    fn pause(&mut self, trace: &mut Trace, plan: &Plan, node: NodeId) {
        let (offset, span) = (Trail::offset(plan, node) as usize, plan.node(node).span);
        // A macro pauses at each of its steps, and its breakpoint only counts for the first.
        let last = self.last_pause.replace((node, offset));
        let is_entered = |head: &Range<usize>| {
            head.contains(&offset)
                && last.is_none_or(|(own, at)| !head.contains(&at) || own >= node)
        };
        trace.is_paused |= trace.breakpoints.iter().any(is_entered);
        trace.was_held |= trace.is_paused || !trace.delay.is_zero();
        trace.trail.visit(plan, node);
        trace.variables =
            self.variables.drain(..).map(|(name, value)| (name, printable(&value))).collect();
        let place = format!(
            "{}:{}",
            self.outline.path_in_project(span.file),
            self.outline.sources[span.file as usize].line(span.start as usize)
        );
        trace.waiting.push_back(Pause { offset, step: self.outline.words(span), place });
    }

    fn end(&mut self, trace: &mut Trace, result: &TestResult) {
        let test = &self.outline.tests[result.test];
        if self.plan.take().is_some() {
            trace.trail.finish();
            trace.waiting.clear();
        }
        if !test.fixture || result.verdict != Verdict::Pass {
            trace.counts.add(Some(result.verdict));
        }
        if trace.ended.len() < KEPT
            && (result.verdict != Verdict::Pass || (trace.traced.is_some() && !test.fixture))
        {
            let findings = result.explain(self.outline, false).trim_end().to_owned();
            trace.ended.push(Ended {
                name: test.name.to_string(),
                verdict: result.verdict,
                findings,
            });
        }
    }
}
