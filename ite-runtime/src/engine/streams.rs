//! Opening, feeding and ending streams. The branches of a test share them.

use std::cell::RefMut;
use std::future::poll_fn;
use std::task::Poll;
use std::time::Instant;

use bytes::Bytes;
use ite_core::expr::Expr;
use ite_core::interface::MethodId;
use ite_core::plan::{self, Node, NodeId, Payload, ToolId};
use ite_core::{Event, Failure, Value, wire};

use super::machine::{Flow, Machine, Stop};
use crate::channel::{Arrival, DEFAULT_TIMEOUT, RawStream, flush, timed_out, undecodable};
use crate::link::Envelope;

/// Of the unexpected messages of one stream, only so many, and so many bytes, are recorded.
const MAX_UNEXPECTED: (u64, usize) = (10_000, 16 << 20);

pub(super) struct OpenStream {
    tool: ToolId,
    method: MethodId,
    opened_at: NodeId,
    /// Gone once the stream has ended or was cancelled.
    raw: Option<Box<RawStream>>,
    /// What comes next, with the time that it arrived. An end stays here for good.
    head: Option<(Next, Instant)>,
    pub envelope: Option<Envelope>,
    /// A step has seen how it ended.
    seen: bool,
    closed: bool,
    cancelled: bool,
    /// The number and the bytes of its unexpected messages.
    unexpected: (u64, usize),
}

impl OpenStream {
    pub fn has_ended(&self) -> bool {
        self.seen
    }

    pub fn is_gone(&self) -> bool {
        self.raw.is_none()
    }
}

#[derive(Clone)]
pub(super) enum Next {
    Message(Bytes, Value),
    End(Result<(), Failure>),
}

impl<'a> Machine<'a> {
    pub fn stream(&self, index: usize) -> RefMut<'_, OpenStream> {
        RefMut::map(self.test.streams.borrow_mut(), |streams| &mut streams[index])
    }

    pub fn stream_index(&self, stream: &Expr) -> Flow<usize> {
        match self.scope().eval(stream)? {
            Value::Stream(index) => Ok(index as usize),
            _ => Err("this is no stream".to_owned().into()),
        }
    }

    /// The index of a stream that has not been cancelled.
    pub fn live_stream(&self, stream: &Expr) -> Flow<usize> {
        let index = self.stream_index(stream)?;
        match self.stream(index).cancelled {
            true => {
                Err("the stream has been cancelled, by `cancel` or at the end of the test's body"
                    .to_owned()
                    .into())
            }
            false => Ok(index),
        }
    }

    /// Notes that a step has seen a stream's end.
    pub fn see_end(&self, index: usize) -> ToolId {
        let mut stream = self.stream(index);
        stream.seen = true;
        stream.tool
    }

    pub async fn open(&mut self, step: &'a plan::Step) -> Flow<()> {
        let call = self.prepare(step)?;
        let running = self.block_step(&call);
        self.run_block(&call, &running, None)
            .await?
            .transpose()
            .map_err(|failure| self.fails(call.tool, failure))?;
        let raw =
            running.stream.take().ok_or_else(|| "the block's code kept no stream".to_owned())?;
        let index = self.test.streams.borrow().len();
        self.test.streams.borrow_mut().push(OpenStream {
            tool: call.tool,
            method: self.interface[step.block].method,
            opened_at: self.at,
            raw: Some(Box::new(raw)),
            head: None,
            envelope: call.channel.envelope().cloned(),
            seen: false,
            closed: false,
            cancelled: false,
            unexpected: (0, 0),
        });
        let (node, stream, time) = (self.at, index as u32, self.time());
        self.record(&Event::Opened { node, tool: call.tool, block: step.block, stream, time });
        for (message, _) in
            call.channel.tape(|tape| std::mem::take(&mut tape.calls)).unwrap_or_default()
        {
            self.record_sent(index, message);
        }
        step.keep.into_iter().for_each(|slot| self.set(slot, Value::Stream(stream)));
        Ok(())
    }

    fn record_sent(&self, index: usize, message: Bytes) {
        let message = self.secrets().mask_message(
            self.interface,
            self.interface[self.stream(index).method].request,
            message,
        );
        self.record(&Event::Sent {
            node: self.at,
            stream: index as u32,
            message,
            time: self.time(),
        });
    }

    pub async fn send(&mut self, stream: &Expr, message: &Payload) -> Flow<()> {
        let index = self.live_stream(stream)?;
        if self.stream(index).closed {
            return Err("the stream has been closed".to_owned().into());
        }
        let request = self.interface[self.stream(index).method].request;
        let message = self.encode(request, message)?;
        self.stream(index).raw.iter_mut().for_each(|raw| raw.send(message.clone()));
        self.record_sent(index, message);
        self.guard(tokio::task::yield_now()).await
    }

    pub async fn close(&mut self, stream: &Expr) -> Flow<()> {
        let index = self.stream_index(stream)?;
        {
            let mut stream = self.stream(index);
            if !stream.cancelled && !std::mem::replace(&mut stream.closed, true) {
                stream.raw.iter_mut().for_each(|raw| raw.close());
                self.record(&Event::Closed {
                    node: self.at,
                    stream: index as u32,
                    time: self.time(),
                });
            }
        }
        self.guard(tokio::task::yield_now()).await
    }

    /// Drops a stream, but first takes in what has arrived, because that may be an error.
    pub async fn cancel(&mut self, index: usize) {
        if !self.stream(index).is_gone() {
            flush().await;
        }
        loop {
            self.take(index, true);
            let Some(arrival) = self.stream(index).raw.as_mut().and_then(|raw| raw.waiting())
            else {
                break;
            };
            self.admit(index, arrival);
        }
        self.stream(index).cancelled = true;
        if self.stream(index).raw.take().is_some() {
            self.record(&Event::Cancelled {
                node: self.at,
                stream: index as u32,
                time: self.time(),
            });
            flush().await;
        }
    }

    /// Makes an arrival the stream's head.
    fn admit(&self, index: usize, Arrival { item, time }: Arrival) {
        let mut stream = self.stream(index);
        let next = match item {
            Ok(Some(bytes)) => {
                wire::decode(self.interface, self.interface[stream.method].reply, &bytes)
                    .map_or_else(
                        |cause| Next::End(Err(undecodable(cause))),
                        |value| Next::Message(bytes, value),
                    )
            }
            end => Next::End(end.map(drop)),
        };
        if let Next::End(status) = &next {
            stream.raw = None;
            let status = status.clone().map_err(|failure| self.secrets().mask_failure(failure));
            self.record(&Event::Ended {
                node: self.at,
                stream: index as u32,
                status,
                time: self.micros(time),
            });
        }
        stream.head = Some((next, time));
    }

    /// What comes next in a stream, if it arrives by the deadline. A message stays until it is taken.
    pub async fn peek(&mut self, index: usize, deadline: Instant) -> Flow<Option<Next>> {
        let test = self.test.clone();
        let arrival = poll_fn(|context| match &mut test.streams.borrow_mut()[index] {
            OpenStream { head: None, raw: Some(raw), .. } => raw.poll_next(context).map(Some),
            _ => Poll::Ready(None),
        });
        if let Ok(Some(arrival)) =
            self.guard(tokio::time::timeout_at(deadline.into(), arrival)).await?
        {
            self.admit(index, arrival);
        }
        let stream = self.stream(index);
        if stream.cancelled && stream.head.is_none() {
            return Err("another branch has cancelled the stream".to_owned().into());
        }
        Ok(stream.head.as_ref().filter(|(_, time)| *time <= deadline).map(|(next, _)| next.clone()))
    }

    /// Takes the stream's head, if that is a message.
    pub fn take(&self, index: usize, unexpected: bool) {
        let mut stream = self.stream(index);
        let Some((Next::Message(message, _), time)) =
            stream.head.take_if(|(next, _)| matches!(next, Next::Message(..)))
        else {
            return;
        };
        let is_over =
            |(count, bytes): (u64, usize)| count >= MAX_UNEXPECTED.0 || bytes >= MAX_UNEXPECTED.1;
        if unexpected && is_over(stream.unexpected) {
            return;
        }
        let (size, reply) = (message.len(), self.interface[stream.method].reply);
        let message = self.secrets().mask_message(self.interface, reply, message);
        self.record(&Event::Received {
            node: self.at,
            stream: index as u32,
            message,
            unexpected,
            time: self.micros(time),
        });
        if unexpected {
            stream.unexpected = (stream.unexpected.0 + 1, stream.unexpected.1 + size);
            if is_over(stream.unexpected) {
                let name = &self.interface[stream.method].name;
                self.record(&Event::Notice(format!(
                    "`{name}` has sent so many unexpected messages that no more are recorded"
                )));
            }
        }
    }

    /// Ends every stream, and reports the errors that no step saw.
    pub async fn settle(&mut self, node: &Node) -> Flow<()> {
        let (deadline, mut sink, count) =
            (Instant::now() + DEFAULT_TIMEOUT, None, self.test.streams.borrow().len());
        for index in 0..count {
            let is_awaited = |stream: &OpenStream| stream.closed && !stream.is_gone();
            while is_awaited(&self.stream(index)) && self.context.interrupt.count() == 0 {
                match self.peek(index, deadline).await? {
                    Some(_) => self.take(index, true),
                    None => self.admit(
                        index,
                        Arrival { item: Err(timed_out(DEFAULT_TIMEOUT)), time: deadline },
                    ),
                }
            }
            self.cancel(index).await;
            let (head, seen, opened_at) = {
                let stream = self.stream(index);
                (stream.head.clone(), stream.seen, stream.opened_at)
            };
            if let (Some((Next::End(Err(failure)), _)), false) = (head, seen) {
                let mut finding = self.failure_finding(opened_at, &failure);
                finding.notes.push("no step saw this stream end".to_owned());
                self.find(finding);
                let own = if matches!(failure, Failure::Tool(_)) {
                    node.sinks.failure
                } else {
                    node.sinks.comm_failure
                };
                sink = sink.filter(|sink| *sink == node.sinks.comm_failure).or(Some(own));
                self.fails(self.see_end(index), failure);
            }
        }
        sink.map_or(Ok(()), |sink| Err(Stop::Sink(sink)))
    }
}
