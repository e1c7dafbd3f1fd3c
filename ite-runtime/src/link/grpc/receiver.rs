//! Reads a gRPC response: headers, length-prefixed messages, and a status.

use std::io::Read;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes, BytesMut};
use h2::RecvStream;
use h2::client::ResponseFuture;
use http::{HeaderMap, StatusCode, header};
use ite_core::{Failure, ToolError};

use super::cut;
use crate::link::envelope::binary;
use crate::link::{Envelope, Receiver, over_limit};

const PREFIX: usize = 5;

pub struct Response {
    stage: Stage,
    /// What has arrived of the next messages.
    buffer: BytesMut,
    /// The most bytes in a message.
    most: usize,
    gzip: bool,
    envelope: Option<Envelope>,
}

enum Stage {
    Headers(ResponseFuture),
    Body(RecvStream),
}

fn no_answer<T>(cause: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::NoAnswer(cause.into()))
}

impl Response {
    pub fn new(headers: ResponseFuture, most: usize, envelope: Option<Envelope>) -> Response {
        Response {
            stage: Stage::Headers(headers),
            buffer: BytesMut::new(),
            most,
            gzip: false,
            envelope,
        }
    }

    fn buffered_message(&mut self) -> Result<Option<Bytes>, Failure> {
        let Some(&[flag, a, b, c, d]) = self.buffer.first_chunk::<PREFIX>() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes([a, b, c, d]) as usize;
        if flag > 1 || (flag == 1 && !self.gzip) {
            return no_answer(
                [
                    "the tool sent something that is no gRPC message",
                    "the tool compressed a message, and not with gzip",
                ][usize::from(flag == 1)],
            );
        } else if length > self.most {
            return no_answer(over_limit(&length, self.most));
        } else if self.buffer.len() < PREFIX + length {
            self.buffer.reserve(PREFIX + length - self.buffer.len());
            return Ok(None);
        }
        self.buffer.advance(PREFIX);
        let message = self.buffer.split_to(length).freeze();
        if flag == 0 {
            return Ok(Some(message));
        }
        let mut plain = Vec::new();
        match flate2::bufread::MultiGzDecoder::new(&message[..])
            .take(self.most as u64 + 1)
            .read_to_end(&mut plain)
        {
            Ok(length) if length > self.most => {
                no_answer(over_limit(&format!("more than {}", self.most), self.most))
            }
            Ok(_) => Ok(Some(plain.into())),
            Err(error) => no_answer(format!("a compressed message is damaged: {error}")),
        }
    }
}

/// Reads the status, and hands the trailers on.
fn end(trailers: HeaderMap, envelope: Option<&Envelope>) -> Result<(), Failure> {
    let result = status(&trailers);
    envelope
        .into_iter()
        .zip([trailers])
        .for_each(|(envelope, trailers)| envelope.set_trailers(trailers));
    result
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
                        self.envelope
                            .iter()
                            .for_each(|envelope| envelope.set_headers(HeaderMap::new()));
                        return Poll::Ready(
                            end(head.headers, self.envelope.as_ref()).map(|()| None),
                        );
                    } else if head.status != StatusCode::OK || !is_grpc {
                        return Poll::Ready(no_answer(format!(
                            "the answer is HTTP {}, and not gRPC",
                            head.status
                        )));
                    }
                    self.gzip = head
                        .headers
                        .get(ite_core::config::ENCODING_KEY)
                        .is_some_and(|name| name == "gzip");
                    self.envelope
                        .iter()
                        .zip([head.headers])
                        .for_each(|(envelope, headers)| envelope.set_headers(headers));
                    self.stage = Stage::Body(body);
                    continue;
                }
            };
            if let Some(data) = ready!(body.poll_data(context)).transpose().map_err(cut)? {
                let _ = body.flow_control().release_capacity(data.len());
                self.buffer.extend_from_slice(&data);
                continue;
            }
            end(
                ready!(body.poll_trailers(context)).map_err(cut)?.unwrap_or_default(),
                self.envelope.as_ref(),
            )?;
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
            let error = binary(text("grpc-status-details-bin"))
                .map(|details| ToolError::status(code, message, details));
            match error.filter(|error| error.detail_list().is_some()) {
                Some(error) => Err(error.into()),
                None => {
                    no_answer(format!("the details of the status {code} are no google.rpc.Status"))
                }
            }
        }
    }
}
