//! `sequence`: the calls of several steps travel as one.
//!
//! Each block's own code runs up to its call, which is held back. Once the tool has answered them
//! all, each block gets its answer and runs to its end.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use ite_core::plan::{NodeId, ToolId};
use ite_core::{Event, Failure, ToolError};
use prost::Message;
use tokio::sync::oneshot;

use super::calls::{Prepared, caught};
use super::machine::{Flow, Machine, Stop};
use crate::access::{Command, CommandResult, RUN_SEQUENCE, Sequence, SequenceResult};
use crate::channel::{Channel, decode};
use crate::link::{Call, Link, LinkFuture, Receiver, Sender};
use crate::lock;

const MAX_COMMANDS: usize = 100_000;

type Answer = Result<Bytes, Failure>;

pub(super) struct Batch<'a> {
    tool: ToolId,
    /// Each with the wait before it.
    calls: Vec<(NodeId, Prepared<'a>, Duration)>,
    /// The wait since the last one.
    pub delay: Duration,
}

type Held = (Command, oneshot::Sender<Answer>);

/// Holds calls back until they are taken, and lets later ones through.
struct Collector {
    held: Mutex<Option<Vec<Held>>>,
    tool: Arc<dyn Link>,
}

impl Collector {
    fn count(&self) -> usize {
        lock(&self.held).as_ref().map_or(0, Vec::len)
    }
}

impl Link for Collector {
    fn call<'a>(&'a self, call: Call<'a>, request: Bytes) -> LinkFuture<'a, Bytes> {
        let mut held = lock(&self.held);
        let Some(held) = held.as_mut() else { return self.tool.call(call, request) };
        let metadata = call.metadata.iter().map(|(key, value)| {
            (key.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        let (answer, answered) = oneshot::channel();
        held.push((
            Command {
                method: call.path.to_owned(),
                request: request.into(),
                metadata: metadata.collect(),
                delay: None,
            },
            answer,
        ));
        Box::pin(async {
            answered.await.unwrap_or_else(|_| {
                Err(Failure::NoAnswer("the sequence ended before this command".to_owned()))
            })
        })
    }

    fn open<'a>(&'a self, call: Call<'a>) -> LinkFuture<'a, (Box<dyn Sender>, Box<dyn Receiver>)> {
        self.tool.open(call)
    }
}

impl<'a> Batch<'a> {
    pub fn new(tool: ToolId) -> Self {
        Batch { tool, calls: Vec::new(), delay: Duration::ZERO }
    }

    pub fn push(&mut self, node: NodeId, call: Prepared<'a>) -> Flow<()> {
        if call.tool != self.tool {
            return Err("this step is for another tool than its sequence".to_owned().into());
        } else if self.calls.len() == MAX_COMMANDS {
            return Err(format!("a sequence holds at most {MAX_COMMANDS} steps").into());
        }
        self.calls.push((node, call, std::mem::take(&mut self.delay)));
        Ok(())
    }
}

impl<'a> Machine<'a> {
    pub async fn flush(&mut self) -> Flow<()> {
        let Some(Batch { tool, mut calls, delay }) = self.batch.take() else { return Ok(()) };
        let total = calls.iter().fold(Duration::ZERO, |total, (_, call, delay)| {
            total.saturating_add(call.channel.timeout()).saturating_add(*delay)
        });
        let whole =
            self.add_metadata(self.tools.channel(tool).recording(Some(total)), tool, &[])?;
        let collector =
            Arc::new(Collector { held: Mutex::new(Some(Vec::new())), tool: whole.link() });
        let direct: Vec<Channel> = calls
            .iter()
            .map(|(_, call, _)| call.channel.recording(Some(call.channel.timeout())))
            .collect();
        calls.iter_mut().for_each(|(_, call, _)| {
            call.channel = call.channel.with_link(collector.clone()).with_timeout(Duration::MAX)
        });

        let steps: Vec<_> = calls.iter().map(|(_, call, _)| self.block_step(call)).collect();
        // Each with the range of its commands, and its result if it made none.
        let mut blocks = Vec::new();
        for ((_, call, _), step) in calls.iter().zip(&steps) {
            let (mut running, first) =
                (Box::pin(caught(self.code(call)?, step)), collector.count());
            let early = self.guard(poll_fn(|context| match running.as_mut().poll(context) {
                Poll::Pending if collector.count() > first => Poll::Ready(None),
                progress => progress.map(Some),
            }));
            blocks.push((early.await?, running, first..collector.count()));
        }
        let (mut commands, senders): (Vec<_>, Vec<_>) =
            lock(&collector.held).take().unwrap_or_default().into_iter().unzip();
        for ((.., range), (.., delay)) in
            blocks.iter().zip(&calls).filter(|((.., range), _)| !range.is_empty())
        {
            commands[range.start].delay = (*delay).try_into().ok();
        }
        let channels: Vec<&Channel> = blocks
            .iter()
            .zip(&direct)
            .flat_map(|((.., range), channel)| range.clone().map(move |_| channel))
            .collect();
        let answers = self.send_commands(tool, &whole, commands, &channels).await?;
        let answered = answers.len();
        senders.into_iter().zip(answers).for_each(|(sender, answer)| drop(sender.send(answer)));

        let (own, mut failed) = (self.at, None);
        for ((early, running, range), (node, call, _)) in blocks.into_iter().zip(&calls) {
            if failed.is_some() && range.start >= answered {
                break;
            }
            self.at = *node;
            let result = match early {
                Some(result) => result?,
                None => self.guard(running).await??,
            };
            let reply = self.record_calls(call);
            if result == Ok(ite_core::plan::Branch::False) {
                return Err("the block's code took the branch `false`".to_owned().into());
            }
            let decoded = || {
                ite_core::wire::decode(
                    self.interface,
                    self.interface[self.interface[call.step.block].method].reply,
                    &reply,
                )
            };
            failed = failed.or(result
                .and_then(|_| decoded().map_err(crate::channel::undecodable))
                .err()
                .map(|failure| (*node, failure)));
        }
        self.at = failed.as_ref().map_or(own, |(node, _)| *node);
        match failed {
            Some((_, failure)) => Err(self.fails(tool, failure)),
            None if delay.is_zero() => Ok(()),
            None => self.pause(delay).await,
        }
    }

    /// The answers, up to the first error. If the tool gives none, every command may have run.
    async fn send_commands(
        &mut self,
        tool: ToolId,
        whole: &Channel,
        commands: Vec<Command>,
        channels: &[&Channel],
    ) -> Result<Vec<Answer>, Stop> {
        let (count, sequence) = (commands.len(), Sequence { commands });
        let answer = |result: CommandResult| match result.code {
            0 => Ok(result.reply.into()),
            code => {
                Err(ToolError::status(code as usize, result.message, result.details.into()).into())
            }
        };
        let result = match count {
            0 => return Ok(Vec::new()),
            _ => {
                self.guard(whole.call_bytes(RUN_SEQUENCE, sequence.encode_to_vec().into())).await?
            }
        };
        match result.and_then(decode::<SequenceResult>) {
            Ok(result) => return Ok(result.results.into_iter().map(answer).collect()),
            Err(failure) if !crate::reflection::is_unimplemented(&failure) => {
                return Ok(vec![Err(failure); count]);
            }
            Err(_) => {}
        }
        let name = &self.context.job.suite.tools[tool.index()].name;
        self.record(&Event::Notice(format!(
            "`{name}` has no tool access, so the steps of a sequence are sent one by one"
        )));
        let mut answers: Vec<Answer> = Vec::new();
        for (command, channel) in sequence.commands.into_iter().zip(channels) {
            if answers.last().is_some_and(Result::is_err) {
                break;
            } else if !command.pause().is_zero() {
                self.pause(command.pause()).await?;
            }
            answers.push(
                self.guard(channel.call_bytes(&command.method, command.request.into())).await?,
            );
        }
        Ok(answers)
    }
}
