//! Steps on streams.

use std::time::{Duration, Instant};

use bytes::Bytes;
use ite_core::expr::Expr;
use ite_core::interface::MethodId;
use ite_core::pattern::Pattern;
use ite_core::plan::{self, Expect, Node, NodeId, Payload, Wanted};
use ite_core::time::format_duration;
use ite_core::{Event, Failure, Value, wire};

use super::findings::Why;
use super::machine::{Flow, Machine, Stop};
use crate::channel::{Arrival, DEFAULT_TIMEOUT, RawStream, flush, timed_out, undecodable};

pub(super) struct OpenStream {
    method: MethodId,
    opened_at: NodeId,
    /// Gone once the stream has ended or was cancelled.
    raw: Option<Box<RawStream>>,
    /// What comes next, with the time that it arrived. An end stays here for good.
    head: Option<(Next, Instant)>,
    /// A step has seen how it ended.
    seen: bool,
    closed: bool,
    cancelled: bool,
}

#[derive(Clone)]
enum Next {
    Message(Bytes, Value),
    End(Result<(), Failure>),
}

/// What an `expect` found, before `not` is applied.
enum Found<'a> {
    /// With the value to keep, and the pattern that it matches.
    Yes(Value, Option<&'a Pattern>),
    No(Why<'a>),
}

fn shown(period: Duration) -> String {
    format_duration(period.as_nanos() as i128)
}

impl<'a> Machine<'a> {
    pub fn stream_index(&self, stream: &Expr) -> Flow<usize> {
        match self.scope().eval(stream)? {
            Value::Stream(index) => Ok(index as usize),
            _ => Err("this is no stream".to_owned().into()),
        }
    }

    /// The index of a stream that has not been cancelled.
    fn live_stream(&self, stream: &Expr) -> Flow<usize> {
        let index = self.stream_index(stream)?;
        match self.streams[index].cancelled {
            true => {
                Err("the stream has been cancelled, by `cancel` or at the end of the test's body"
                    .to_owned()
                    .into())
            }
            false => Ok(index),
        }
    }

    pub async fn open(&mut self, step: &'a plan::Step) -> Flow<()> {
        let call = self.prepare(step)?;
        let running = self.block_step(&call);
        self.run_block(&call, &running, None).await?.transpose().map_err(Stop::Failure)?;
        let raw =
            running.stream.take().ok_or_else(|| "the block's code kept no stream".to_owned())?;
        let (index, method) = (self.streams.len(), self.interface[step.block].method);
        let raw = Some(Box::new(raw));
        self.streams.push(OpenStream {
            method,
            opened_at: self.at,
            raw,
            head: None,
            seen: false,
            closed: false,
            cancelled: false,
        });
        let (node, stream, time) = (self.at, index as u32, self.time());
        self.recorder.record(&Event::Opened {
            node,
            tool: call.tool,
            block: step.block,
            stream,
            time,
        });
        for (message, _) in
            call.channel.tape(|tape| std::mem::take(&mut tape.calls)).unwrap_or_default()
        {
            self.record_sent(index, message);
        }
        step.keep.into_iter().for_each(|slot| self.slots[slot.index()] = Value::Stream(stream));
        Ok(())
    }

    fn record_sent(&mut self, index: usize, message: Bytes) {
        let message = self.secrets.mask_message(
            self.interface,
            self.interface[self.streams[index].method].request,
            message,
        );
        self.recorder.record(&Event::Sent {
            node: self.at,
            stream: index as u32,
            message,
            time: self.time(),
        });
    }

    pub async fn send(&mut self, stream: &Expr, message: &Payload) -> Flow<()> {
        let index = self.live_stream(stream)?;
        if self.streams[index].closed {
            return Err("the stream has been closed".to_owned().into());
        }
        let message = self.encode(self.interface[self.streams[index].method].request, message)?;
        self.streams[index].raw.iter_mut().for_each(|raw| raw.send(message.clone()));
        self.record_sent(index, message);
        self.guard(tokio::task::yield_now()).await
    }

    pub async fn close(&mut self, stream: &Expr) -> Flow<()> {
        let index = self.stream_index(stream)?;
        let stream = &mut self.streams[index];
        if !stream.cancelled && !std::mem::replace(&mut stream.closed, true) {
            stream.raw.iter_mut().for_each(|raw| raw.close());
            self.recorder.record(&Event::Closed {
                node: self.at,
                stream: index as u32,
                time: self.time(),
            });
        }
        self.guard(tokio::task::yield_now()).await
    }

    /// Drops a stream, but first takes in what has arrived, because that may be an error.
    pub async fn cancel(&mut self, index: usize) {
        if self.streams[index].raw.is_some() {
            flush().await;
        }
        loop {
            self.take(index, true);
            let Some(arrival) = self.streams[index].raw.as_mut().and_then(|raw| raw.waiting())
            else {
                break;
            };
            self.admit(index, arrival);
        }
        self.streams[index].cancelled = true;
        if self.streams[index].raw.take().is_some() {
            self.recorder.record(&Event::Cancelled {
                node: self.at,
                stream: index as u32,
                time: self.time(),
            });
            flush().await;
        }
    }

    /// Makes an arrival the stream's head.
    fn admit(&mut self, index: usize, Arrival { item, time }: Arrival) {
        let reply = self.interface[self.streams[index].method].reply;
        let next = match item {
            Ok(Some(bytes)) => wire::decode(self.interface, reply, &bytes).map_or_else(
                |cause| Next::End(Err(undecodable(cause))),
                |value| Next::Message(bytes, value),
            ),
            end => Next::End(end.map(drop)),
        };
        if let Next::End(status) = &next {
            self.streams[index].raw = None;
            let status = status.clone().map_err(|failure| self.secrets.mask_failure(failure));
            self.recorder.record(&Event::Ended {
                node: self.at,
                stream: index as u32,
                status,
                time: self.micros(time),
            });
        }
        self.streams[index].head = Some((next, time));
    }

    /// What comes next in a stream, if it arrives by the deadline. A message stays until it is taken.
    async fn peek(&mut self, index: usize, deadline: Instant) -> Flow<Option<Next>> {
        if self.streams[index].head.is_none()
            && let Some(mut raw) = self.streams[index].raw.take()
        {
            let arrival = self.guard(tokio::time::timeout_at(deadline.into(), raw.next())).await;
            self.streams[index].raw = Some(raw);
            arrival?.into_iter().for_each(|arrival| self.admit(index, arrival));
        }
        Ok(self.streams[index]
            .head
            .as_ref()
            .filter(|(_, time)| *time <= deadline)
            .map(|(next, _)| next.clone()))
    }

    /// Takes the stream's head, if that is a message.
    fn take(&mut self, index: usize, unexpected: bool) {
        let stream = &mut self.streams[index];
        if let Some((Next::Message(message, _), time)) =
            stream.head.take_if(|(next, _)| matches!(next, Next::Message(..)))
        {
            let message = self.secrets.mask_message(
                self.interface,
                self.interface[stream.method].reply,
                message,
            );
            self.recorder.record(&Event::Received {
                node: self.at,
                stream: index as u32,
                message,
                unexpected,
                time: self.micros(time),
            });
        }
    }

    pub async fn expect(&mut self, expect: &'a Expect) -> Flow {
        let index = self.live_stream(&expect.stream)?;
        let period =
            expect.period.as_ref().map_or(Ok(DEFAULT_TIMEOUT), |period| self.duration(period))?;
        let (found, remark) = match &expect.wanted {
            Wanted::Some(pattern) => self.expect_match(index, pattern, period, true).await?,
            Wanted::Next(pattern) => self.expect_match(index, pattern, period, false).await?,
            Wanted::End => (self.expect_no_message(index, period, true).await?, None),
            Wanted::Silence => (self.expect_no_message(index, period, false).await?, None),
        };
        let why = match (found, expect.negated) {
            (Found::Yes(value, _), false) => {
                expect
                    .keep
                    .into_iter()
                    .zip([value])
                    .for_each(|(slot, value)| self.slots[slot.index()] = value);
                None
            }
            (Found::Yes(value, Some(pattern)), true) => Some(Why::Match(pattern, value)),
            (Found::Yes(value, None), true) => Some(Why::Other(
                format!("not {}", self.scope().text(&value)?),
                self.scope().text(&value)?.into_owned(),
            )),
            (Found::No(why), false) => Some(why),
            (Found::No(_), true) => None,
        };
        self.recorder.record(&Event::Branched { node: self.at, branch: why.is_none().into() });
        Ok(self.conclude(why, remark))
    }

    async fn expect_match(
        &mut self,
        index: usize,
        pattern: &'a Pattern,
        period: Duration,
        pass_over: bool,
    ) -> Flow<(Found<'a>, Option<String>)> {
        let (deadline, mut passed, mut last) = (Instant::now() + period, 0u64, None);
        let instead = loop {
            match self.peek(index, deadline).await? {
                Some(Next::Message(_, value)) => match pattern.check(&self.scope(), &value)? {
                    None => {
                        self.take(index, false);
                        return Ok((Found::Yes(value, Some(pattern)), None));
                    }
                    Some(mismatch) if !pass_over => {
                        return Ok((Found::No(Why::Mismatch(mismatch, value)), None));
                    }
                    Some(_) => {
                        self.take(index, true);
                        (passed, last) = (passed + 1, Some(value));
                    }
                },
                Some(Next::End(Ok(()))) => break "the end of the stream".to_owned(),
                Some(Next::End(Err(failure))) => {
                    self.streams[index].seen = true;
                    let error =
                        self.asked_for(Some(pattern), &failure)?.ok_or(Stop::Failure(failure))?;
                    return Ok((Found::Yes(error, Some(pattern)), None));
                }
                None => match self.asked_for(Some(pattern), &timed_out(period))? {
                    Some(timeout) => return Ok((Found::Yes(timeout, Some(pattern)), None)),
                    None => break format!("nothing that matches within {}", shown(period)),
                },
            }
        };
        let remark =
            last.map(|last| format!("{passed} passed over, the last being {}", self.show(&last)));
        Ok((Found::No(Why::Other(self.describe(pattern), instead)), remark))
    }

    /// Expects the stream's end, or else that it stays open and silent.
    async fn expect_no_message(
        &mut self,
        index: usize,
        period: Duration,
        end: bool,
    ) -> Flow<Found<'a>> {
        let (ended, silence) =
            ("the end of the stream".to_owned(), format!("silence for {}", shown(period)));
        let expected = if end { ended.clone() } else { silence.clone() };
        let actual = match self.peek(index, Instant::now() + period).await? {
            Some(Next::Message(_, value)) => self.show(&value),
            Some(Next::End(status)) => {
                self.streams[index].seen = true;
                status.map(|()| ended).map_err(Stop::Failure)?
            }
            None => silence,
        };
        Ok(if actual == expected {
            Found::Yes(actual.into(), None)
        } else {
            Found::No(Why::Other(expected, actual))
        })
    }

    /// Ends every stream, and reports the errors that no step saw.
    pub async fn settle(&mut self, node: &Node) -> Flow<()> {
        let (deadline, mut sink) = (Instant::now() + DEFAULT_TIMEOUT, None);
        for index in 0..self.streams.len() {
            while self.streams[index].closed
                && self.streams[index].raw.is_some()
                && self.context.interrupt.count() == 0
            {
                match self.peek(index, deadline).await? {
                    Some(_) => self.take(index, true),
                    None => self.admit(
                        index,
                        Arrival { item: Err(timed_out(DEFAULT_TIMEOUT)), time: deadline },
                    ),
                }
            }
            self.cancel(index).await;
            let stream = &mut self.streams[index];
            if let Some((Next::End(Err(failure)), _)) =
                stream.head.clone().filter(|_| !std::mem::replace(&mut stream.seen, true))
            {
                let opened_at = stream.opened_at;
                let mut finding = self.failure_finding(opened_at, &failure);
                finding.notes.push("no step saw this stream end".to_owned());
                self.find(finding);
                let own = if matches!(failure, Failure::Tool(_)) {
                    node.sinks.failure
                } else {
                    node.sinks.comm_failure
                };
                sink = sink.filter(|sink| *sink == node.sinks.comm_failure).or(Some(own));
            }
        }
        sink.map_or(Ok(()), |sink| Err(Stop::Sink(sink)))
    }
}
