//! A service over gRPC, on tonic.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::{Buf, BufMut, Bytes};
use tonic::body::Body;
use tonic::codec::{Codec, CompressionEncoding, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::codegen::BoxFuture;
use tonic::server::{Grpc, StreamingService, UnaryService};
use tonic::{Request, Response, Status};

use super::{Handler, METADATA, Pending, Service, Streaming};

#[derive(Clone)]
pub(super) struct Router(Arc<Service>);

impl Router {
    pub fn new(service: Service) -> Router {
        Router(Arc::new(service.with_access().with_reflection()))
    }
}

impl tonic::codegen::Service<http::Request<Body>> for Router {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let handler = self.0.handler(request.uri().path());
        let most = self.0.about.message_size.unwrap_or(ite_core::config::DEFAULT_MESSAGE_SIZE);
        Box::pin(async move {
            let mut grpc = Grpc::new(Raw)
                .max_decoding_message_size(most)
                .accept_compressed(CompressionEncoding::Gzip);
            Ok(match handler {
                Ok(Handler::Unary(handler)) => grpc.unary(Method(handler), request).await,
                Ok(Handler::Stream(handler)) => {
                    grpc.streaming(StreamMethod(Method(handler)), request).await
                }
                Err(status) => status.into_http(),
            })
        })
    }
}

struct Method<I, O>(Arc<dyn Fn(I) -> Pending<O> + Send + Sync>);

impl<I, O: 'static> Method<I, O> {
    fn answer(&self, request: Request<I>) -> Pending<Response<O>> {
        let (metadata, _, input) = request.into_parts();
        let reply = METADATA.scope(metadata, (self.0)(input));
        Box::pin(async { reply.await.map(Response::new) })
    }
}

impl UnaryService<Bytes> for Method<Bytes, Bytes> {
    type Response = Bytes;
    type Future = Pending<Response<Bytes>>;

    fn call(&mut self, request: Request<Bytes>) -> Self::Future {
        self.answer(request)
    }
}

struct StreamMethod(Method<Streaming<Bytes>, Streaming<Bytes>>);

impl StreamingService<Bytes> for StreamMethod {
    type Response = Bytes;
    type ResponseStream = Streaming<Bytes>;
    type Future = Pending<Response<Streaming<Bytes>>>;

    fn call(&mut self, request: Request<tonic::Streaming<Bytes>>) -> Self::Future {
        self.0.answer(request.map(|requests| Box::pin(requests) as Streaming<Bytes>))
    }
}

/// Passes messages through as bytes.
struct Raw;

impl Codec for Raw {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Raw;
    type Decoder = Raw;

    fn encoder(&mut self) -> Raw {
        Raw
    }

    fn decoder(&mut self) -> Raw {
        Raw
    }
}

impl Encoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, out: &mut EncodeBuf) -> Result<(), Status> {
        out.put(message);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, input: &mut DecodeBuf) -> Result<Option<Bytes>, Status> {
        Ok(Some(input.copy_to_bytes(input.remaining())))
    }
}
