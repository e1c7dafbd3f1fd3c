//! The transports under the adapters. Only protobuf bytes cross a link.

mod address;
pub mod corba;
mod eager;
mod envelope;
mod grpc;
mod script;
mod tls;

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use base64::Engine;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};
use ite_core::{Failure, config};

pub use address::Address;
pub use envelope::Envelope;
pub use grpc::{GrpcLink, GrpcOptions};
pub(crate) use script::Scripted;
pub use tls::{Tls, TlsFiles};

pub(crate) fn over_limit(length: &dyn std::fmt::Display, most: usize) -> String {
    format!(
        "a message of {length} bytes is over the limit of {} (`limits.message_size` in ite.toml)",
        config::format_size(most)
    )
}

/// What a link's functions give.
pub type LinkFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, Failure>> + Send + 'a>>;

/// A way to a tool. Only protobuf bytes cross it.
pub trait Link: Send + Sync {
    /// One request and its reply.
    fn call<'a>(&'a self, call: Call<'a>, request: Bytes) -> LinkFuture<'a, Bytes>;

    /// Opens a stream. Dropping both halves cancels it.
    fn open<'a>(&'a self, call: Call<'a>) -> LinkFuture<'a, (Box<dyn Sender>, Box<dyn Receiver>)>;
}

/// What goes with a request.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// `/package.Service/Method`
    pub path: &'a str,
    /// The request metadata.
    pub metadata: &'a HeaderMap,
    /// For the tool to know. The caller enforces it.
    pub timeout: Option<Duration>,
    /// Takes the reply's metadata, if that is wanted.
    pub envelope: Option<&'a Envelope>,
}

/// Sending never fails: if the stream has ended, its receiver tells why.
pub trait Sender: Send + Sync {
    /// Queues a message.
    fn send(&mut self, message: Bytes);
    /// Ends the sending side.
    fn close(&mut self);
}

/// The receiving side of a stream.
pub trait Receiver: Send {
    /// The next message, or nothing once the stream has ended well.
    fn poll_message(&mut self, context: &mut Context) -> Poll<Result<Option<Bytes>, Failure>>;
}

/// Which sides of a call stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    /// The tool sends any number of replies.
    Server,
    /// The test sends any number of requests.
    Client,
    /// Both do.
    TwoWay,
}

/// Sets one entry of request metadata. A `-bin` key takes any bytes.
pub(crate) fn set_metadata(
    metadata: &mut HeaderMap,
    key: &str,
    value: &[u8],
) -> Result<(), String> {
    config::check_metadata_key(key)?;
    config::check_metadata_value(key, value)?;
    let name = HeaderName::from_bytes(key.as_bytes()).map_err(|error| error.to_string())?;
    let value = match name.as_str().ends_with("-bin") {
        true => {
            HeaderValue::try_from(base64::engine::general_purpose::STANDARD_NO_PAD.encode(value))
        }
        false => HeaderValue::from_bytes(value),
    };
    metadata
        .try_insert(name, value.map_err(|error| error.to_string())?)
        .map(drop)
        .map_err(|error| error.to_string())
}

/// Leads the calls of some protocols elsewhere than to the tool.
pub(crate) struct Routed {
    pub protocols: Vec<(String, Arc<dyn Link>)>,
    pub tool: Arc<dyn Link>,
}

impl Routed {
    fn link(&self, call: Call) -> &dyn Link {
        let own = self.protocols.iter().find(|(name, _)| call.path.split('/').nth(1) == Some(name));
        &**own.map_or(&self.tool, |(_, link)| link)
    }
}

impl Link for Routed {
    fn call<'a>(&'a self, call: Call<'a>, request: Bytes) -> LinkFuture<'a, Bytes> {
        self.link(call).call(call, request)
    }

    fn open<'a>(&'a self, call: Call<'a>) -> LinkFuture<'a, (Box<dyn Sender>, Box<dyn Receiver>)> {
        self.link(call).open(call)
    }
}

/// Stands for a tool that could not be started.
pub(crate) struct Broken(pub String);

impl Link for Broken {
    fn call<'a>(&'a self, _: Call<'a>, _: Bytes) -> LinkFuture<'a, Bytes> {
        Box::pin(async { Err(Failure::NoAnswer(self.0.clone())) })
    }

    fn open<'a>(&'a self, _: Call<'a>) -> LinkFuture<'a, (Box<dyn Sender>, Box<dyn Receiver>)> {
        Box::pin(async { Err(Failure::NoAnswer(self.0.clone())) })
    }
}
