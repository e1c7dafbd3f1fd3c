//! An open stream. A task takes in its messages as they arrive, whatever the test is doing.

use std::future::poll_fn;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use ite_core::Failure;
use prost::Message;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{
    UnboundedReceiver, UnboundedSender, error::TryRecvError, unbounded_channel,
};
use tokio::task::JoinHandle;

use super::{decode, timed_out};
use crate::link::{Receiver, Sender, Sort};

/// The most bytes that wait in one stream. Past it, flow control holds the tool back.
const MAX_WAITING: usize = 16 << 20;

/// What a message costs beside its bytes.
const OVERHEAD: usize = 128;

/// A message, a good end or a bad one, and when it came.
pub(crate) struct Arrival {
    pub item: Result<Option<Bytes>, Failure>,
    pub time: Instant,
}

pub(crate) struct RawStream {
    sender: Box<dyn Sender>,
    closed: bool,
    arrivals: UnboundedReceiver<Arrival>,
    room: Arc<Semaphore>,
    task: JoinHandle<()>,
}

fn cost(message: &Bytes) -> usize {
    (message.len() + OVERHEAD).min(MAX_WAITING)
}

impl RawStream {
    pub fn new(
        sender: Box<dyn Sender>,
        receiver: Box<dyn Receiver>,
        sort: Sort,
        limit: Option<(Instant, Duration)>,
    ) -> Self {
        let (inbox, arrivals) = unbounded_channel();
        let room = Arc::new(Semaphore::new(MAX_WAITING));
        let free = room.clone();
        let task = tokio::spawn(async move {
            let all = take_in(receiver, sort, &inbox, &free, limit);
            let end = match limit {
                Some((start, limit)) => {
                    tokio::time::timeout(limit.saturating_sub(start.elapsed()), all)
                        .await
                        .unwrap_or(Err(timed_out(limit)))
                }
                None => all.await,
            };
            let _ = inbox.send(Arrival { item: end.map(|()| None), time: Instant::now() });
        });
        RawStream { sender, closed: false, arrivals, room, task }
    }

    pub fn send(&mut self, message: Bytes) {
        if !self.closed {
            self.sender.send(message);
        }
    }

    pub fn close(&mut self) {
        if !std::mem::replace(&mut self.closed, true) {
            self.sender.close();
        }
    }

    fn taken(&self, arrival: Option<Arrival>) -> Arrival {
        if let Some(Arrival { item: Ok(Some(message)), .. }) = &arrival {
            self.room.add_permits(cost(message));
        }
        arrival.unwrap_or_else(|| Arrival {
            item: Err(Failure::NoAnswer("the stream is gone".to_owned())),
            time: Instant::now(),
        })
    }

    pub fn poll_next(&mut self, context: &mut std::task::Context) -> std::task::Poll<Arrival> {
        self.arrivals.poll_recv(context).map(|arrival| self.taken(arrival))
    }

    /// What has arrived already.
    pub fn waiting(&mut self) -> Option<Arrival> {
        match self.arrivals.try_recv() {
            Err(TryRecvError::Empty) => None,
            arrival => Some(self.taken(arrival.ok())),
        }
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn take_in(
    mut receiver: Box<dyn Receiver>,
    sort: Sort,
    inbox: &UnboundedSender<Arrival>,
    room: &Semaphore,
    limit: Option<(Instant, Duration)>,
) -> Result<(), Failure> {
    let mut first = true;
    loop {
        let item = poll_fn(|context| receiver.poll_message(context)).await;
        if let Some((_, limit)) = limit.filter(|(start, limit)| start.elapsed() > *limit) {
            return Err(timed_out(limit));
        }
        let item = item?;
        if sort == Sort::Client && item.is_some() != first {
            return Err(Failure::NoAnswer(format!(
                "the tool answered with {} message",
                if first { "no" } else { "more than one" }
            )));
        }
        let Some(message) = item else { return Ok(()) };
        if let Ok(permits) = room.acquire_many(cost(&message) as u32).await {
            permits.forget();
        }
        let _ = inbox.send(Arrival { item: Ok(Some(message)), time: Instant::now() });
        first = false;
    }
}

/// A stream that sends `Q` and receives `R`. Dropping it cancels it.
pub struct Stream<Q, R> {
    pub(crate) raw: RawStream,
    end: Option<Result<(), Failure>>,
    types: PhantomData<fn(Q) -> R>,
}

impl<Q: Message, R: Message + Default> Stream<Q, R> {
    pub(super) fn new(raw: RawStream) -> Self {
        Stream { raw, end: None, types: PhantomData }
    }

    /// Queues a message. If the stream has ended, [`Stream::next`] tells why.
    pub fn send(&mut self, message: &Q) {
        self.raw.send(message.encode_to_vec().into());
    }

    /// Ends the sending side.
    pub fn close(&mut self) {
        self.raw.close();
    }

    /// The next message, or nothing once the stream has ended well.
    pub async fn next(&mut self) -> Result<Option<R>, Failure> {
        let end = match self.end.take() {
            Some(end) => end,
            None => match poll_fn(|context| self.raw.poll_next(context)).await.item {
                Ok(Some(message)) => return decode(message).map(Some),
                end => end.map(drop),
            },
        };
        self.end.insert(end).clone().map(|()| None)
    }
}
