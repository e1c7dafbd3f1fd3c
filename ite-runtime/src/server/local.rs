//! A service as a link within one process.

use std::task::{Context, Poll, ready};

use bytes::Bytes;
use ite_core::{Failure, ToolError};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Status;
use tonic::metadata::MetadataMap;

use super::{Handler, METADATA, Pending, Service, Streaming};
use crate::link::{Call, Link, LinkFuture, Receiver, Sender};

fn failure(status: Status) -> Failure {
    match status.code() as usize {
        0 => Failure::NoAnswer("the tool answered OK without a message".to_owned()),
        code => ToolError::status(code, status.message(), Bytes::copy_from_slice(status.details()))
            .into(),
    }
}

fn wrong_sort(path: &str) -> Status {
    Status::unimplemented(format!("the tool and the test disagree on whether {path} streams"))
}

impl Link for Service {
    fn call<'a>(&'a self, call: Call<'a>, request: Bytes) -> LinkFuture<'a, Bytes> {
        let reply = match self.handler(call.path) {
            Ok(Handler::Unary(handler)) => handler(request),
            Ok(Handler::Stream(_)) => Box::pin(std::future::ready(Err(wrong_sort(call.path)))),
            Err(status) => Box::pin(std::future::ready(Err(status))),
        };
        Box::pin(async move {
            let reply = match call.metadata.is_empty() {
                true => reply.await,
                false => {
                    Box::pin(
                        METADATA.scope(MetadataMap::from_headers(call.metadata.clone()), reply),
                    )
                    .await
                }
            };
            reply.map_err(failure)
        })
    }

    fn open<'a>(&'a self, call: Call<'a>) -> LinkFuture<'a, (Box<dyn Sender>, Box<dyn Receiver>)> {
        let (requests, inbox) = unbounded_channel();
        let replies = self.handler(call.path).and_then(|handler| match handler {
            Handler::Stream(handler) => Ok(handler(Box::pin(UnboundedReceiverStream::new(inbox)))),
            Handler::Unary(_) => Err(wrong_sort(call.path)),
        });
        let replies = METADATA
            .scope(MetadataMap::from_headers(call.metadata.clone()), async { replies?.await });
        let halves = (
            Box::new(Requests(Some(requests))) as Box<dyn Sender>,
            Box::new(Replies::Awaited(Box::pin(replies))) as Box<dyn Receiver>,
        );
        Box::pin(async { Ok(halves) })
    }
}

struct Requests(Option<UnboundedSender<Result<Bytes, Status>>>);

impl Sender for Requests {
    fn send(&mut self, message: Bytes) {
        let _ = self.0.as_ref().map(|requests| requests.send(Ok(message)));
    }

    fn close(&mut self) {
        self.0 = None;
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        let _ = self
            .0
            .as_ref()
            .map(|requests| requests.send(Err(Status::cancelled("the stream was cancelled"))));
    }
}

enum Replies {
    Awaited(Pending<Streaming<Bytes>>),
    Flowing(Streaming<Bytes>),
}

impl Receiver for Replies {
    fn poll_message(&mut self, context: &mut Context) -> Poll<Result<Option<Bytes>, Failure>> {
        loop {
            match self {
                Replies::Awaited(replies) => {
                    *self =
                        Replies::Flowing(ready!(replies.as_mut().poll(context)).map_err(failure)?)
                }
                Replies::Flowing(replies) => {
                    return replies
                        .as_mut()
                        .poll_next(context)
                        .map(|next| next.transpose().map_err(failure));
                }
            }
        }
    }
}
