//! Steps that call a block.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::Bytes;
use ite_core::config::REFERENCE_KEY;
use ite_core::expr::Expr;
use ite_core::interface::{MessageId, Role};
use ite_core::pattern::Pattern;
use ite_core::plan::{self, Branch, Payload, ToolId};
use ite_core::time::format_duration;
use ite_core::{Event, Failure, ToolError, Value, wire};

use super::findings::Why;
use super::machine::{Flow, Machine, Stop};
use crate::block::{Block, BlockResult, Step};
use crate::channel::{Channel, undecodable};
use crate::link::over_limit;

/// A step with its arguments evaluated. Every attempt sends the same.
pub(super) struct Prepared<'a> {
    pub step: &'a plan::Step,
    pub tool: ToolId,
    pub channel: Channel,
    request: Option<Bytes>,
    reference: Option<Bytes>,
}

/// What one attempt came to.
enum Outcome<'a> {
    /// With the value to keep.
    True(Value),
    False(Why<'a>),
    /// An error or a silence that the step does not ask for.
    Failure(Failure),
}

/// The integrator's code may panic, and cleanup still has to run.
pub(super) fn caught<'s>(
    code: Block,
    step: &'s Step<'s>,
) -> impl Future<Output = Result<BlockResult, String>> {
    let mut running = code(step);
    poll_fn(move |context| {
        match catch_unwind(AssertUnwindSafe(|| running.as_mut().poll(context))) {
            Ok(progress) => progress.map(Ok),
            Err(panic) => {
                let text = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                Poll::Ready(Err(format!(
                    "the code of `{}` panicked: {}",
                    step.name(),
                    text.unwrap_or("no message")
                )))
            }
        }
    })
}

impl<'a> Machine<'a> {
    pub fn encode(&self, id: MessageId, payload: &Payload) -> Flow<Bytes> {
        let bytes = match payload {
            Payload::Encoded(bytes) => bytes.clone(),
            Payload::Computed(expr) => wire::encode(self.interface, id, &self.scope().eval(expr)?)?,
        };
        let most = self.context.job.settings.limits.message_size;
        if bytes.len() > most {
            return Err(over_limit(&bytes.len(), most).into());
        }
        Ok(bytes)
    }

    pub fn prepare(&mut self, step: &'a plan::Step) -> Flow<Prepared<'a>> {
        let (block, method) =
            (&self.interface[step.block], &self.interface[self.interface[step.block].method]);
        let tool = step.home.map_or_else(|| self.tool(&step.target), Ok)?;
        let timeout = step.timeout.as_ref().map(|timeout| self.duration(timeout)).transpose()?;
        let mut channel = self
            .tools
            .channel(tool)
            .recording(timeout.or(method.timeout.map(Duration::from_nanos)));
        if step.keep.is_some() && !self.envelopes.is_empty() {
            channel = channel.with_envelope();
        }
        if step.home.is_some() {
            let text = self.scope().eval(&Expr::Field(Box::new(step.target.clone()), 0))?;
            let text = text
                .as_bytes()
                .filter(|text| !text.is_empty())
                .ok_or_else(|| "the reference is nil".to_owned())?;
            channel = channel.with_metadata(REFERENCE_KEY, text)?;
        }
        let channel = self.add_metadata(channel, tool, &step.metadata)?;
        let request = step
            .request
            .as_ref()
            .map(|payload| self.encode(method.request, payload))
            .transpose()?;
        let reference = block.function().zip(step.reference.as_ref());
        let reference = reference
            .map(|(function, payload)| self.encode(function.reference, payload))
            .transpose()?;
        Ok(Prepared { step, tool, channel, request, reference })
    }

    pub fn block_step<'s>(&self, call: &'s Prepared<'a>) -> Step<'s> {
        Step {
            interface: self.interface,
            block: &self.interface[call.step.block],
            channel: &call.channel,
            request: call.request.as_ref(),
            reference: call.reference.as_ref(),
            stream: Default::default(),
            reply: Default::default(),
        }
    }

    pub fn code(&self, call: &Prepared) -> Flow<Block> {
        Ok(self.context.blocks[call.step.block.index()]
            .ok_or_else(|| "the block has no code".to_owned())?)
    }

    /// Runs a block's code. Gives nothing if `cutoff` comes first.
    pub async fn run_block(
        &mut self,
        call: &Prepared<'a>,
        step: &Step<'_>,
        cutoff: Option<Instant>,
    ) -> Flow<Option<BlockResult>> {
        let caught = caught(self.code(call)?, step);
        let result = match cutoff {
            Some(cutoff) => {
                self.guard(Box::pin(tokio::time::timeout_at(cutoff.into(), caught))).await?.ok()
            }
            None => Some(self.guard(caught).await?),
        };
        Ok(result.transpose()?)
    }

    pub async fn call(&mut self, step: &'a plan::Step) -> Flow {
        let call = self.prepare(step)?;
        if let Some(batch) = &mut self.batch {
            return batch.push(self.at, call).map(|()| true);
        }
        let (outcome, remark) = match &step.repeat {
            Some(repeat) => Box::pin(self.repeated(&call, repeat)).await?,
            None => (self.attempt(&call, None).await?.ok_or(Stop::Alarm(None))?, None),
        };
        let why = match outcome {
            Outcome::True(value) => {
                if let Some(slot) = step.keep {
                    let parts = call.channel.envelope().map(|envelope| {
                        Value::list(vec![envelope.part(false), envelope.part(true)])
                    });
                    self.restore(slot, (value, parts.unwrap_or_default()));
                }
                None
            }
            Outcome::False(why) => Some(why),
            Outcome::Failure(failure) => return Err(self.fails(call.tool, failure)),
        };
        if self.plan.node(self.at).otherwise.is_some() {
            self.record(&Event::Branched { node: self.at, branch: why.is_none().into() });
        }
        Ok(self.conclude(why, remark))
    }

    /// The outcome under `within` or `during`, with a remark on its timing.
    async fn repeated(
        &mut self,
        call: &Prepared<'a>,
        repeat: &plan::Repeat,
    ) -> Flow<(Outcome<'a>, Option<String>)> {
        let (pacing, start) = (self.pacing(repeat)?, Instant::now());
        let shown = |time: Duration| format_duration(time.as_millis() as i128 * 1_000_000);
        let (mut last, mut attempts) = (None, 0);
        loop {
            // The first attempt is awaited even past the deadline, so that there is an outcome.
            let (began, cutoff) = (
                Instant::now(),
                start.checked_add(pacing.period).filter(|_| !pacing.stay && last.is_some()),
            );
            let Some(outcome) = self.attempt(call, cutoff).await? else { break };
            attempts += 1;
            match outcome {
                Outcome::True(_) if !pacing.stay && start.elapsed() > pacing.period => {
                    let (expected, actual) = (
                        format!("true within {}", shown(pacing.period)),
                        format!("true only after {}", shown(start.elapsed())),
                    );
                    last = last.or(Some(Outcome::False(Why::Other(expected, actual))));
                    break;
                }
                Outcome::True(_) if pacing.stay => last = Some(outcome),
                Outcome::False(_) | Outcome::Failure(Failure::Tool(_)) if !pacing.stay => {
                    last = Some(outcome)
                }
                _ => {
                    return Ok((
                        outcome,
                        Some(format!("it stopped being true after {}", shown(start.elapsed()))),
                    ));
                }
            }
            let (pause, again) = pacing.next(start.elapsed(), began.elapsed());
            self.pause(pause).await?;
            if !again {
                break;
            }
        }
        let remark = format!(
            "{attempts} attempt{} within {}",
            if attempts == 1 { "" } else { "s" },
            shown(pacing.period)
        );
        Ok((last.ok_or(Stop::Alarm(None))?, Some(remark)))
    }

    async fn attempt(
        &mut self,
        call: &Prepared<'a>,
        cutoff: Option<Instant>,
    ) -> Flow<Option<Outcome<'a>>> {
        let step = self.block_step(call);
        let result = self.run_block(call, &step, cutoff).await;
        let reply = self.record_calls(call);
        // A tool that holds a call past the test's time limit hangs.
        let hung = |stop: &Stop| {
            if let Stop::Alarm(Some(_)) = stop {
                self.fails(call.tool, Failure::Timeout(0));
            }
        };
        let Some(result) = result.inspect_err(|stop| {
            if self.context.interrupt.count() == 0 {
                hung(stop)
            }
        })?
        else {
            return Ok(None);
        };
        let (block, reply_type) =
            (&self.interface[call.step.block], self.interface[step.block.method].reply);
        let (pattern, negated) = (call.step.pattern.as_ref(), call.step.negated);
        let decoded = |branch| match step.reply.take() {
            Some(value) => Ok((branch, value)),
            None => wire::decode(self.interface, reply_type, &reply)
                .map(|value| (branch, value))
                .map_err(undecodable),
        };
        let (branch, value) = match result.and_then(decoded) {
            Ok(answer) => answer,
            Err(failure) => {
                return Ok(Some(match self.asked_for(pattern, &failure)?.zip(pattern) {
                    Some((error, pattern)) if negated => Outcome::False(Why::Match(pattern, error)),
                    Some((error, _)) => Outcome::True(error),
                    None => Outcome::Failure(failure),
                }));
            }
        };
        // A pattern on a true-or-false reply replaces the block's own branch, and any other adds to it.
        let branch = branch != Branch::False
            || (pattern.is_some()
                && matches!((&block.role, &value), (Role::Predicate, Value::Bool(_))));
        let why = match pattern {
            Some(pattern) if branch => {
                Why::of(pattern.check(&self.scope(), &value)?, pattern, value.clone(), negated)
            }
            _ => (branch == negated).then(|| Why::Branch {
                block,
                branch,
                reply,
                reference: call.reference.clone().unwrap_or_default(),
            }),
        };
        Ok(Some(why.map_or(Outcome::True(value), Outcome::False)))
    }

    /// A failure as a value, if the pattern names it.
    pub fn asked_for(&self, pattern: Option<&Pattern>, failure: &Failure) -> Flow<Option<Value>> {
        Ok(match (pattern, failure) {
            (Some(pattern), Failure::Tool(error)) => {
                let error = Value::Error(Arc::new((**error).clone()));
                pattern.matches(&self.scope(), &error)?.then_some(error)
            }
            (Some(pattern), Failure::Timeout(_)) if pattern.takes_timeout() => {
                Some(Value::Error(Arc::new(ToolError {
                    name: "timeout".to_owned(),
                    message: failure.to_string(),
                    details: Bytes::new(),
                })))
            }
            _ => None,
        })
    }

    /// Records what crossed the link, and gives the last reply.
    pub fn record_calls(&self, call: &Prepared) -> Bytes {
        let (interface, block) = (self.interface, call.step.block);
        let (method, mut last) = (&interface[interface[block].method], Bytes::new());
        for (request, answer) in
            call.channel.tape(|tape| std::mem::take(&mut tape.calls)).unwrap_or_default()
        {
            let request = self.secrets().mask_message(interface, method.request, request);
            let answer = match answer
                .unwrap_or_else(|| Err(Failure::NoAnswer("the call was abandoned".to_owned())))
            {
                Ok(reply) => {
                    last = reply.clone();
                    let reply = if method.path == super::pictures::SCREENSHOT {
                        self.attach(call.tool, reply)
                    } else {
                        reply
                    };
                    Ok(self.secrets().mask_message(interface, method.reply, reply))
                }
                Err(failure) => Err(self.secrets().mask_failure(failure)),
            };
            self.record(&Event::Called {
                node: self.at,
                tool: call.tool,
                block,
                request,
                answer,
                time: self.time(),
            });
        }
        last
    }
}
