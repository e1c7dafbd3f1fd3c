//! Methods that are served by their interface, with no generated message types.

use std::any::Any;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use ite_core::interface::{MessageId, Method};
use ite_core::{Interface, Value, wire};
use tokio_stream::StreamExt;

use super::plain::{Wire, field};
use super::reflection::Description;
use super::{Answer, Handler, Pending, Service, Status, Streaming};

/// An interface that a macro has put into the program.
pub struct Embedded(&'static [u8], OnceLock<Arc<Interface>>);

impl Embedded {
    pub const fn new(encoded: &'static [u8]) -> Embedded {
        Embedded(encoded, OnceLock::new())
    }

    pub fn get(&self) -> &Arc<Interface> {
        self.1.get_or_init(|| {
            Arc::new(
                Interface::decode(self.0)
                    .expect("ite-macros and ite-runtime have to be of one version"),
            )
        })
    }
}

/// What a tool's `Err` becomes: a `Status` stays, and anything else is `UNKNOWN` with its text.
pub fn status_of<E: Display + 'static>(error: E) -> Status {
    (&error as &dyn Any)
        .downcast_ref()
        .cloned()
        .unwrap_or_else(|| Status::unknown(error.to_string()))
}

/// One call of a method.
pub struct Call {
    interface: Arc<Interface>,
    method: usize,
    /// The request field by field, unless the client streams.
    pub request: Value,
    requests: Option<Streaming<Bytes>>,
}

pub enum Replies {
    One(Bytes),
    Many(Streaming<Bytes>),
}

fn decode(
    interface: &Interface,
    id: MessageId,
    bytes: &Bytes,
    by_fields: bool,
) -> Result<Value, Status> {
    let value = if by_fields {
        wire::decode_fields(interface, id, bytes).map(Value::from)
    } else {
        wire::decode(interface, id, bytes)
    };
    value.map_err(Status::internal)
}

fn encode(
    interface: &Interface,
    id: MessageId,
    reply: impl Wire,
    held: bool,
) -> Result<Bytes, Status> {
    let value = reply.into_value(interface);
    wire::encode(
        interface,
        id,
        &if held { Value::message(interface, id, vec![(0, value)]) } else { value },
    )
    .map_err(Status::internal)
}

/// With `held`, a value is the one field of its message.
impl Call {
    fn method(&self) -> &Method {
        &self.interface.methods[self.method]
    }

    pub fn argument<T: Wire>(&self, index: u32) -> Result<T, Status> {
        field(&self.request, &self.interface, index).map_err(Status::invalid_argument)
    }

    pub fn requests<T: Wire + 'static>(&mut self, held: bool) -> Streaming<T> {
        let (interface, id) = (self.interface.clone(), self.method().request);
        let read = move |bytes: Result<Bytes, Status>| {
            let value = decode(&interface, id, &bytes?, held)?;
            if held { field(&value, &interface, 0) } else { T::from_value(value, &interface) }
                .map_err(Status::invalid_argument)
        };
        Box::pin(self.requests.take().unwrap_or_else(|| Box::pin(tokio_stream::empty())).map(read))
    }

    pub fn reply(self, reply: impl Wire, held: bool) -> Result<Replies, Status> {
        encode(&self.interface, self.method().reply, reply, held).map(Replies::One)
    }

    pub fn replies<T: Wire + 'static>(
        self,
        replies: Streaming<T>,
        held: bool,
    ) -> Result<Replies, Status> {
        let (id, interface) = (self.method().reply, self.interface);
        Ok(Replies::Many(Box::pin(replies.map(move |reply| encode(&interface, id, reply?, held)))))
    }
}

impl Service {
    /// Adds the method with this index in the interface.
    pub fn method<T, F>(
        mut self,
        interface: &Arc<Interface>,
        method: usize,
        tool: &Arc<T>,
        answer: fn(Arc<T>, Call) -> F,
    ) -> Service
    where
        T: Send + Sync + 'static,
        F: Answer<Replies> + 'static,
    {
        if !matches!(self.about.descriptions.last(), Some(Description::Interface(known)) if Arc::ptr_eq(known, interface))
        {
            self.about.descriptions.push(Description::Interface(interface.clone()));
        }
        let (declared, interface, tool) =
            (&interface.methods[method], interface.clone(), tool.clone());
        let (request_type, client_streams) = (declared.request, declared.client_streams);
        let start = Arc::new(move |request: Bytes, requests: Option<Streaming<Bytes>>| {
            let request = if client_streams {
                Value::Absent
            } else {
                decode(&interface, request_type, &request, true)?
            };
            Ok::<_, Status>(answer(
                tool.clone(),
                Call { interface: interface.clone(), method, request, requests },
            ))
        });
        let handler = match declared.streams() {
            false => Handler::Unary(Arc::new(move |request| -> Pending<Bytes> {
                let replies = start(request, None);
                Box::pin(async {
                    if let Replies::One(reply) = replies?.await? {
                        Ok(reply)
                    } else {
                        Err(Status::internal("the method gave a stream"))
                    }
                })
            })),
            true => Handler::Stream(Arc::new(
                move |mut requests: Streaming<Bytes>| -> Pending<Streaming<Bytes>> {
                    let start = start.clone();
                    Box::pin(async move {
                        let first = if client_streams {
                            Bytes::new()
                        } else {
                            super::only_request(&mut requests).await?
                        };
                        Ok(match start(first, Some(requests))?.await? {
                            Replies::One(reply) => Box::pin(tokio_stream::once(Ok(reply))),
                            Replies::Many(replies) => replies,
                        })
                    })
                },
            )),
        };
        self.handlers.insert(declared.path.clone(), handler);
        self
    }
}
