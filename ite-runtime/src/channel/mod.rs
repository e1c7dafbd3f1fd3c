//! What adapters call tools through. Deadlines are kept here, and calls are recorded here.

mod stream;

use std::future::poll_fn;
use std::path::Path;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::HeaderMap;
use ite_core::Failure;
use prost::Message;

use crate::link::{Address, Call, Envelope, GrpcLink, Link, Sort, set_metadata};
use crate::lock;
pub use stream::Stream;
pub(crate) use stream::{Arrival, RawStream};

/// The deadline of a call that is given none, and of connecting for a stream.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A way to one tool, with the metadata and the deadline of its calls. It needs a tokio runtime.
///
/// A generated `Adapter` wraps one, with a typed function for each method.
///
/// ```
/// use ite_runtime::{Channel, Failure, tokio};
///
/// let channel = Channel::grpc("unix:nothing-listens-here")?;
/// let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
/// let answer = runtime.block_on(channel.call::<()>("/home.Lamp/Off", &()));
/// assert!(matches!(answer, Err(Failure::NoAnswer(_))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Channel {
    link: Arc<dyn Link>,
    metadata: Arc<HeaderMap>,
    timeout: Option<Duration>,
    tape: Option<Mutex<Tape>>,
    envelope: Option<Envelope>,
}

/// What crossed the link during one step.
#[derive(Default)]
pub(crate) struct Tape {
    /// The test's request as Rust types encode it, and as the test did. Rust types lose a little,
    /// such as the sign of a zero, so a request that a block leaves alone goes out as the latter.
    pub original: Option<(Bytes, Bytes)>,
    /// Each request with its answer, if that came.
    pub calls: Vec<(Bytes, Option<Result<Bytes, Failure>>)>,
}

impl Channel {
    /// A channel to the gRPC server at `host:port`, `https://host` or `unix:path`. It connects at its first call.
    pub fn grpc(address: &str) -> Result<Channel, Failure> {
        let address = Address::parse(address, Path::new("")).map_err(Failure::NoAnswer)?;
        Ok(Channel::new(Arc::new(GrpcLink::new(address))))
    }

    /// A channel over any link, such as a tool in this process.
    pub fn new(link: Arc<dyn Link>) -> Channel {
        Channel { link, metadata: Arc::default(), timeout: None, tape: None, envelope: None }
    }

    /// Sets the deadline of each call, and of each stream as a whole.
    pub fn with_timeout(self, timeout: Duration) -> Channel {
        Channel { timeout: Some(timeout), ..self }
    }

    /// Adds request metadata.
    pub fn with_metadata(mut self, key: &str, value: impl AsRef<[u8]>) -> Result<Channel, String> {
        set_metadata(Arc::make_mut(&mut self.metadata), key, value.as_ref())?;
        Ok(self)
    }

    /// A channel like this one, for one step.
    pub(crate) fn recording(&self, timeout: Option<Duration>) -> Channel {
        Channel {
            link: self.link.clone(),
            metadata: self.metadata.clone(),
            timeout,
            tape: Some(Mutex::default()),
            envelope: None,
        }
    }

    pub(crate) fn with_envelope(self) -> Channel {
        Channel { envelope: Some(Envelope::default()), ..self }
    }

    pub(crate) fn envelope(&self) -> Option<&Envelope> {
        self.envelope.as_ref()
    }

    pub(crate) fn link(&self) -> Arc<dyn Link> {
        self.link.clone()
    }

    /// The deadline of a call.
    pub(crate) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    pub(crate) fn with_link(&self, link: Arc<dyn Link>) -> Channel {
        Channel { link, ..self.recording(None) }
    }

    pub(crate) fn tape<T>(&self, access: impl FnOnce(&mut Tape) -> T) -> Option<T> {
        self.tape.as_ref().map(|tape| access(&mut lock(tape)))
    }

    fn encode(&self, message: &impl Message) -> Bytes {
        let encoded = Bytes::from(message.encode_to_vec());
        let original = self.tape(|tape| tape.original.clone()).flatten();
        original.filter(|(typed, _)| *typed == encoded).map_or(encoded, |(_, original)| original)
    }

    /// Calls the method at `path`, which is `/package.Service/Method`.
    pub async fn call<R: Message + Default>(
        &self,
        path: &str,
        request: &impl Message,
    ) -> Result<R, Failure> {
        decode(self.call_bytes(path, self.encode(request)).await?)
    }

    /// Opens a stream on the method at `path`.
    pub async fn open<Q: Message, R: Message + Default>(
        &self,
        path: &str,
        sort: Sort,
        first: Option<&Q>,
    ) -> Result<Stream<Q, R>, Failure> {
        self.open_bytes(path, sort, first.map(|first| self.encode(first))).await.map(Stream::new)
    }

    pub(crate) async fn call_bytes(&self, path: &str, request: Bytes) -> Result<Bytes, Failure> {
        let timeout = self.timeout();
        let position = self.tape(|tape| {
            tape.calls.push((request.clone(), None));
            tape.calls.len() - 1
        });
        let call = Call {
            path,
            metadata: &self.metadata,
            timeout: Some(timeout),
            envelope: self.envelope(),
        };
        let answer = before(timeout, self.link.call(call, request)).await;
        self.tape(|tape| {
            position.and_then(|at| tape.calls.get_mut(at)).map(|call| call.1 = Some(answer.clone()))
        });
        answer
    }

    pub(crate) async fn open_bytes(
        &self,
        path: &str,
        sort: Sort,
        first: Option<Bytes>,
    ) -> Result<RawStream, Failure> {
        let (call, start) = (
            Call {
                path,
                metadata: &self.metadata,
                timeout: self.timeout,
                envelope: self.envelope(),
            },
            Instant::now(),
        );
        let (sender, receiver) = before(self.timeout(), self.link.open(call)).await?;
        let mut stream =
            RawStream::new(sender, receiver, sort, self.timeout.map(|timeout| (start, timeout)));
        if let Some(first) = first {
            self.tape(|tape| tape.calls.push((first.clone(), None)));
            stream.send(first);
        }
        if sort == Sort::Server {
            stream.close();
        }
        flush().await;
        Ok(stream)
    }
}

/// Lets the connections write what is queued, and read what has arrived.
pub(crate) async fn flush() {
    tokio::task::yield_now().await;
    tokio::task::yield_now().await;
}

pub(crate) fn decode<R: Message + Default>(bytes: Bytes) -> Result<R, Failure> {
    R::decode(bytes).map_err(undecodable)
}

pub(crate) fn undecodable(cause: impl std::fmt::Display) -> Failure {
    Failure::NoAnswer(format!("the reply does not fit the IDL: {cause}"))
}

pub(crate) fn timed_out(timeout: Duration) -> Failure {
    Failure::Timeout(timeout.as_nanos().try_into().unwrap_or(u64::MAX))
}

/// An answer that comes after the deadline is none, even if it is seen before the timer.
async fn before<T>(
    timeout: Duration,
    answer: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let (start, mut answer) = (Instant::now(), pin!(answer));
    let answer = match poll_fn(|context| Poll::Ready(answer.as_mut().poll(context))).await {
        Poll::Ready(answer) => Some(answer),
        Poll::Pending => tokio::time::timeout(timeout, answer).await.ok(),
    };
    answer.filter(|_| start.elapsed() <= timeout).unwrap_or_else(|| Err(timed_out(timeout)))
}
