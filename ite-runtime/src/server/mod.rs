//! The tool's side of a protocol.
//!
//! Generated code turns an implementation of a protocol's `Tool` into a [`Service`]. That serves
//! over gRPC, and it is also a link, so the same tool can run inside the test's own process.

mod about;
mod access;
#[doc(hidden)]
mod dynamic;
mod files;
mod grpc;
mod listen;
mod local;
#[doc(hidden)]
mod plain;
mod reflection;

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use tokio_stream::StreamExt;

#[doc(hidden)]
pub use dynamic::{Call, Embedded, Replies, status_of};
#[doc(hidden)]
pub use ite_core::{Interface, Value};
#[doc(hidden)]
pub use plain::{Read, Wire, case, field, message};
pub use tokio_stream;
pub use tonic::metadata::MetadataMap;
pub use tonic::{Code, Status};

/// The messages of a stream, which an error ends.
pub type Streaming<T> = Pin<Box<dyn tokio_stream::Stream<Item = Result<T, Status>> + Send>>;

/// What an `async fn` that returns `Result<T, Status>` gives.
pub trait Answer<T>: Future<Output = Result<T, Status>> + Send {}

impl<T, F: Future<Output = Result<T, Status>> + Send> Answer<T> for F {}

type Pending<T> = Pin<Box<dyn Future<Output = Result<T, Status>> + Send>>;

#[derive(Clone)]
enum Handler {
    Unary(Arc<dyn Fn(Bytes) -> Pending<Bytes> + Send + Sync>),
    Stream(Arc<dyn Fn(Streaming<Bytes>) -> Pending<Streaming<Bytes>> + Send + Sync>),
}

tokio::task_local! {
    static METADATA: MetadataMap;
}

/// The request metadata of the call that is being answered.
pub fn metadata() -> MetadataMap {
    METADATA.try_with(Clone::clone).unwrap_or_default()
}

fn header(key: &str) -> Option<String> {
    METADATA.try_with(|all| Some(all.get(key)?.to_str().ok()?.to_owned())).ok()?
}

/// The name that the step gave, with `as`, to the call that is being answered.
pub fn command() -> Option<String> {
    header(ite_core::config::COMMAND_KEY)
}

/// The system interface that the step named with `via`.
pub fn system_interface() -> Option<String> {
    header(ite_core::config::SYSTEM_INTERFACE_KEY)
}

fn protocol_of(path: &str) -> &str {
    path.split('/').nth(1).unwrap_or(path)
}

fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The methods of one or more protocols, with the code that answers them.
///
/// `into_service` of a `#[protocol]` trait makes one, and so does `service` in generated code.
///
/// ```
/// use ite_runtime::server::Service;
///
/// # let (lamp, meter) = (Service::default(), Service::default());
/// let rig = lamp.and(meter).named("Lamp rig", "1.2").system("lamp firmware", "4.0");
/// // `rig.run("127.0.0.1:50051")` would serve it. This links it into an adapter's process.
/// ite_runtime::Bindings::new().link("lamp", rig);
/// ```
#[derive(Clone, Default)]
pub struct Service {
    handlers: HashMap<String, Handler>,
    about: about::About,
}

fn decode<Q: Message + Default>(bytes: Bytes) -> Result<Q, Status> {
    Q::decode(bytes).map_err(|error| Status::internal(error.to_string()))
}

fn encode<R: Message>(reply: R) -> Bytes {
    reply.encode_to_vec().into()
}

async fn only_request<Q>(requests: &mut Streaming<Q>) -> Result<Q, Status> {
    requests.next().await.ok_or_else(|| Status::internal("the call has no request"))?
}

/// A stream of these messages.
pub fn stream_of<T: Send + 'static>(
    messages: impl IntoIterator<Item = T, IntoIter: Send + 'static>,
) -> Streaming<T> {
    Box::pin(tokio_stream::iter(messages.into_iter().map(Ok)))
}

impl Service {
    /// The same methods, as those of another protocol.
    pub(crate) fn as_protocol(&self, name: &str) -> Service {
        let moved = |path: &str| format!("/{name}/{}", path.rsplit('/').next().unwrap_or(path));
        Service {
            handlers: self
                .handlers
                .iter()
                .map(|(path, handler)| (moved(path), handler.clone()))
                .collect(),
            about: self.about.clone(),
        }
    }

    fn protocols(&self) -> Vec<String> {
        let names: std::collections::BTreeSet<&str> =
            self.handlers.keys().map(|path| protocol_of(path)).collect();
        names.into_iter().map(str::to_owned).collect()
    }

    /// Adds the protocols of `other`.
    pub fn and(mut self, other: Service) -> Service {
        self.handlers.extend(other.handlers);
        self.about = self.about.and(other.about);
        self
    }

    fn handler(&self, path: &str) -> Result<Handler, Status> {
        self.handlers
            .get(path)
            .cloned()
            .ok_or_else(|| Status::unimplemented(format!("the tool has no method {path}")))
    }

    #[doc(hidden)]
    pub fn unary<T, Q, R, F>(
        mut self,
        path: &'static str,
        tool: &Arc<T>,
        answer: fn(Arc<T>, Q) -> F,
    ) -> Service
    where
        T: Send + Sync + 'static,
        Q: Message + Default + 'static,
        R: Message,
        F: Answer<R> + 'static,
    {
        let tool = tool.clone();
        let handler = move |request| -> Pending<Bytes> {
            let reply = decode(request).map(|request| answer(tool.clone(), request));
            Box::pin(async move { reply?.await.map(encode) })
        };
        self.handlers.insert(path.to_owned(), Handler::Unary(Arc::new(handler)));
        self
    }

    fn stream<Q, R, F>(
        mut self,
        path: &'static str,
        answer: impl Fn(Streaming<Q>) -> F + Send + Sync + 'static,
    ) -> Service
    where
        Q: Message + Default + 'static,
        R: Message + 'static,
        F: Answer<Streaming<R>> + 'static,
    {
        let handler = move |requests: Streaming<Bytes>| -> Pending<Streaming<Bytes>> {
            let replies = answer(Box::pin(requests.map(|request| decode(request?))));
            Box::pin(async move {
                Ok(Box::pin(replies.await?.map(|reply| reply.map(encode))) as Streaming<Bytes>)
            })
        };
        self.handlers.insert(path.to_owned(), Handler::Stream(Arc::new(handler)));
        self
    }

    #[doc(hidden)]
    pub fn server_stream<T, Q, R, F>(
        self,
        path: &'static str,
        tool: &Arc<T>,
        answer: fn(Arc<T>, Q) -> F,
    ) -> Service
    where
        T: Send + Sync + 'static,
        Q: Message + Default + 'static,
        R: Message + 'static,
        F: Answer<Streaming<R>> + 'static,
    {
        let tool = tool.clone();
        self.stream(path, move |mut requests: Streaming<Q>| {
            let tool = tool.clone();
            async move { answer(tool, only_request(&mut requests).await?).await }
        })
    }

    #[doc(hidden)]
    pub fn client_stream<T, Q, R, F>(
        self,
        path: &'static str,
        tool: &Arc<T>,
        answer: fn(Arc<T>, Streaming<Q>) -> F,
    ) -> Service
    where
        T: Send + Sync + 'static,
        Q: Message + Default + 'static,
        R: Message + 'static,
        F: Answer<R> + 'static,
    {
        let tool = tool.clone();
        self.stream(path, move |requests| {
            let reply = answer(tool.clone(), requests);
            async move { Ok(Box::pin(tokio_stream::once(Ok(reply.await?))) as Streaming<R>) }
        })
    }

    #[doc(hidden)]
    pub fn two_way_stream<T, Q, R, F>(
        self,
        path: &'static str,
        tool: &Arc<T>,
        answer: fn(Arc<T>, Streaming<Q>) -> F,
    ) -> Service
    where
        T: Send + Sync + 'static,
        Q: Message + Default + 'static,
        R: Message + 'static,
        F: Answer<Streaming<R>> + 'static,
    {
        let tool = tool.clone();
        self.stream(path, move |requests| answer(tool.clone(), requests))
    }
}
