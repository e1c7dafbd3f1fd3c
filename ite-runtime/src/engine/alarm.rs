//! What ends a test from outside: its limits, an interrupt, a tool that exits.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::{Duration, Instant};

use ite_core::plan::Op;
use ite_core::time::format_duration;
use ite_core::{Event, Value};

use super::machine::{Flow, Machine, Stop};

/// A test that never waits gives way after this many nodes, so that its limits are noticed.
const TURN: u64 = 4096;
/// How often started tools are looked after.
const WATCH_INTERVAL: Duration = Duration::from_millis(25);
pub(super) const INTERRUPTED: &str = "the run was interrupted";

pub(super) type Alarm<'a> = Pin<Box<dyn Future<Output = Option<String>> + 'a>>;

impl Machine<'_> {
    /// Sets the alarm for the present part of the test.
    pub fn arm(&mut self, watch_tools: bool) {
        let (settings, interrupt, tools) =
            (&self.context.job.settings, &self.context.interrupt, self.tools);
        let (limit, key, requests, from) = match self.cleanup_start {
            Some(start) => (settings.limits.cleanup_time, "cleanup_time", 2, start),
            None => (settings.limits.test_time, "test_time", 1, self.test.started),
        };
        let exit = async move {
            while !tools.any_exited() {
                tokio::time::sleep(WATCH_INTERVAL).await;
            }
            // A call that the exit has cut gets to report that first.
            tokio::time::sleep(WATCH_INTERVAL).await;
        };
        self.watches_tools = watch_tools && tools.any_started();
        let watch_tools = self.watches_tools;
        self.alarm = Box::pin(async move {
            tokio::select! {
                biased;
                () = interrupt.reached(requests) => Some(INTERRUPTED.to_owned()),
                () = tokio::time::sleep(limit.saturating_sub(from.elapsed())), if !settings.options.step => {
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

    /// Counts a node. True if the test has to give way before it.
    pub fn count_step(&self) -> Flow {
        let (steps, most) = (self.test.steps.get() + 1, self.context.job.settings.limits.steps);
        self.test.steps.set(steps);
        if steps > most {
            Err(Stop::Alarm(Some(format!(
                "the step limit of {most} is reached (`limits.steps` in ite.toml)"
            ))))
        } else if self.context.interrupt.count() > u32::from(self.cleanup_start.is_some()) {
            Err(Stop::Alarm(Some(INTERRUPTED.to_owned())))
        } else {
            Ok(steps.is_multiple_of(TURN) || self.context.job.settings.options.step)
        }
    }

    /// Lets everything else take a turn, and under `--step` waits for the user.
    pub async fn give_way(&mut self, op: &Op) -> Flow<()> {
        let interrupt = &self.context.interrupt;
        let pauses = if self.plan.views.is_empty() { op.is_stepped() } else { op.is_traced() };
        if pauses && interrupt.is_stepping() && interrupt.count() == 0 {
            self.tell_variables();
            self.record(&Event::Paused { node: self.at });
            self.guard(interrupt.next_step()).await?;
        }
        self.guard(tokio::task::yield_now()).await
    }

    fn tell_variables(&self) {
        let views = &self.plan.views;
        let Some(view) = views[..views.partition_point(|view| view.from <= self.at)].last() else {
            return;
        };
        let shown = view.variables.iter().filter_map(|variable| {
            let text = match self.scope().eval(&variable.value).ok()? {
                Value::Tool(tool) => self.context.job.suite.tools[tool.index()].name.clone(),
                value => self
                    .secrets()
                    .mask_value(self.interface, &value, false)
                    .display(self.interface)
                    .to_string(),
            };
            Some((variable.name.clone(), text))
        });
        self.record(&Event::Variables(shown.collect()));
    }

    pub fn start_cleanup(&mut self) {
        self.report_error();
        self.cleanup_start = Some(Instant::now());
        self.test.steps.set(0);
        self.arm(false);
    }
}
