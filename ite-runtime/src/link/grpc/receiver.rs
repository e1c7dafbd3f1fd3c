//! Reads a gRPC response: headers, length-prefixed messages, and a status.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use base64::Engine;
use bytes::{Buf, Bytes, BytesMut};
use h2::RecvStream;
use h2::client::ResponseFuture;
use http::{HeaderMap, StatusCode, header};
use ite_core::{Failure, ToolError};

use super::cut;
use crate::link::{MAX_MESSAGE, Receiver};

const PREFIX: usize = 5;

pub struct Response {
    stage: Stage,
    /// What has arrived of the next messages.
    buffer: BytesMut,
}

enum Stage {
    Headers(ResponseFuture),
    Body(RecvStream),
}

fn no_answer<T>(cause: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::NoAnswer(cause.into()))
}

impl Response {
    pub fn new(headers: ResponseFuture) -> Response {
        Response { stage: Stage::Headers(headers), buffer: BytesMut::new() }
    }

    fn buffered_message(&mut self) -> Result<Option<Bytes>, Failure> {
        let Some(&[flag, a, b, c, d]) = self.buffer.first_chunk::<PREFIX>() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes([a, b, c, d]) as usize;
        match flag {
            0 if length > MAX_MESSAGE => no_answer(format!(
                "a message of {length} bytes is over the limit of {} MiB",
                MAX_MESSAGE >> 20
            )),
            0 if self.buffer.len() < PREFIX + length => {
                self.buffer.reserve(PREFIX + length - self.buffer.len());
                Ok(None)
            }
            0 => {
                self.buffer.advance(PREFIX);
                Ok(Some(self.buffer.split_to(length).freeze()))
            }
            1 => no_answer("the tool compressed a message, which was not offered to it"),
            _ => no_answer("the tool sent something that is no gRPC message"),
        }
    }
}

impl Receiver for Response {
    fn poll_message(&mut self, context: &mut Context) -> Poll<Result<Option<Bytes>, Failure>> {
        loop {
            if let Some(message) = self.buffered_message()? {
                return Poll::Ready(Ok(Some(message)));
            }
            let body = match &mut self.stage {
                Stage::Body(body) => body,
                Stage::Headers(headers) => {
                    let (head, body) =
                        ready!(Pin::new(headers).poll(context)).map_err(cut)?.into_parts();
                    let is_grpc = head
                        .headers
                        .get(header::CONTENT_TYPE)
                        .is_some_and(|ty| ty.as_bytes().starts_with(b"application/grpc"));
                    if body.is_end_stream() && head.headers.contains_key("grpc-status") {
                        return Poll::Ready(status(&head.headers).map(|()| None));
                    } else if head.status != StatusCode::OK || !is_grpc {
                        return Poll::Ready(no_answer(format!(
                            "the answer is HTTP {}, and not gRPC",
                            head.status
                        )));
                    }
                    self.stage = Stage::Body(body);
                    continue;
                }
            };
            if let Some(data) = ready!(body.poll_data(context)).transpose().map_err(cut)? {
                let _ = body.flow_control().release_capacity(data.len());
                self.buffer.extend_from_slice(&data);
                continue;
            }
            status(&ready!(body.poll_trailers(context)).map_err(cut)?.unwrap_or_default())?;
            return Poll::Ready(if self.buffer.is_empty() {
                Ok(None)
            } else {
                no_answer("the call ended inside a message")
            });
        }
    }
}

fn status(trailers: &HeaderMap) -> Result<(), Failure> {
    let Some(code) = trailers.get("grpc-status") else {
        return no_answer("the call ended without a status");
    };
    let text = |name| trailers.get(name).map_or(&[][..], |value| value.as_bytes());
    match code.to_str().ok().and_then(|code| code.parse().ok()) {
        None => no_answer(format!("the status {code:?} is no number")),
        Some(0) => Ok(()),
        Some(code) => {
            let message =
                percent_encoding::percent_decode(text("grpc-message")).decode_utf8_lossy();
            let details = text("grpc-status-details-bin")
                .split(|byte| *byte == b'=')
                .next()
                .unwrap_or_default();
            let details = base64::engine::general_purpose::STANDARD_NO_PAD
                .decode(details)
                .unwrap_or_default();
            Err(ToolError::status(code, message, details.into()).into())
        }
    }
}
