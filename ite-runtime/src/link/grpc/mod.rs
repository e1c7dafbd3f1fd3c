//! gRPC, directly on the `h2` crate.

mod receiver;

use std::future::poll_fn;
use std::sync::Mutex;
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use h2::SendStream;
use h2::client::SendRequest;
use http::uri::{Authority, Scheme};
use http::{HeaderName, HeaderValue, Method, Request, Uri, header};
use ite_core::Failure;

use super::eager::Eagerness;
use super::{Address, Call, Link, LinkFuture, Receiver, Sender};
use crate::lock;
use receiver::Response;

/// How much later than ours the tool's deadline is, so that ours always passes first.
const GRACE: Duration = Duration::from_secs(1);

/// One connection to a tool. It is made when it is needed, and again after it was lost.
pub struct GrpcLink {
    address: Address,
    connection: Mutex<Option<SendRequest<Bytes>>>,
    eagerness: Eagerness,
}

impl GrpcLink {
    pub fn new(address: Address) -> GrpcLink {
        GrpcLink { address, connection: Mutex::new(None), eagerness: Eagerness::default() }
    }

    async fn connection(&self) -> Result<SendRequest<Bytes>, Failure> {
        let known = lock(&self.connection).clone();
        if let Some(known) = known
            && let Ok(ready) = known.ready().await
        {
            return Ok(ready);
        }
        let connection = Box::pin(self.connect()).await?;
        *lock(&self.connection) = Some(connection.clone());
        Ok(connection)
    }

    async fn connect(&self) -> Result<SendRequest<Bytes>, Failure> {
        let refused = |error| {
            Failure::NoAnswer(format!(
                "cannot connect to {}: {}",
                self.address,
                crate::cause(&error)
            ))
        };
        let socket = self.address.connect().await.map_err(refused)?;
        // The connection's window is so wide that a stream nobody reads holds up no other call.
        let mut builder = h2::client::Builder::new();
        builder
            .initial_window_size(4 << 20)
            .initial_connection_window_size(1 << 30)
            .max_frame_size(1 << 20)
            .enable_push(false);
        let (requests, connection) =
            builder.max_header_list_size(1 << 20).handshake(socket).await.map_err(cut)?;
        tokio::spawn(connection);
        requests.ready().await.map_err(cut)
    }

    async fn start(&self, call: Call<'_>) -> Result<(SendStream<Bytes>, Response), Failure> {
        let authority = match &self.address {
            Address::Tcp(authority) => authority.clone(),
            Address::Unix(_) => Authority::from_static("localhost"),
        };
        let uri = Uri::builder()
            .scheme(Scheme::HTTP)
            .authority(authority)
            .path_and_query(call.path)
            .build();
        let mut request = Request::new(());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = uri
            .map_err(|error| Failure::NoAnswer(format!("{:?} is no method: {error}", call.path)))?;
        let headers = request.headers_mut();
        headers.insert(header::TE, HeaderValue::from_static("trailers"));
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
        if let Some(timeout) = call.timeout.and_then(timeout_header) {
            headers.insert(const { HeaderName::from_static("grpc-timeout") }, timeout);
        }
        headers.extend(call.metadata.iter().map(|(key, value)| (key.clone(), value.clone())));
        let (response, sender) =
            self.connection().await?.send_request(request, false).map_err(cut)?;
        Ok((sender, Response::new(response)))
    }
}

/// The header takes at most eight digits.
fn timeout_header(timeout: Duration) -> Option<HeaderValue> {
    let millis = timeout.saturating_add(GRACE).as_millis();
    let text = if millis < 100_000_000 {
        format!("{millis}m")
    } else {
        format!("{}M", (millis / 60_000 + 1).min(99_999_999))
    };
    text.try_into().ok()
}

fn framed(message: &[u8]) -> Bytes {
    let mut frame = BytesMut::with_capacity(message.len() + 5);
    frame.put_u8(0);
    frame.put_u32(message.len() as u32);
    frame.put_slice(message);
    frame.freeze()
}

fn cut(error: h2::Error) -> Failure {
    Failure::NoAnswer(match (error.get_io(), error.reason()) {
        (Some(error), _) => format!("the connection was lost: {}", crate::cause(error)),
        (_, Some(reason)) if error.is_remote() && error.is_go_away() => {
            format!("the tool dropped the call with GOAWAY ({reason:?})")
        }
        (_, Some(reason)) if error.is_remote() => format!("the tool reset the call ({reason:?})"),
        _ => format!("the peer does not speak plain gRPC: {error}"),
    })
}

impl Link for GrpcLink {
    fn call<'a>(&'a self, call: Call<'a>, request: Bytes) -> LinkFuture<'a, Bytes> {
        Box::pin(async move {
            let (mut sender, mut response) = self.start(call).await?;
            let _ = sender.send_data(framed(&request), true);
            let reply = async {
                let first = poll_fn(|context| response.poll_message(context)).await?;
                let first = first.ok_or_else(|| {
                    Failure::NoAnswer("the tool answered OK without a message".to_owned())
                })?;
                match poll_fn(|context| response.poll_message(context)).await? {
                    None => Ok(first),
                    Some(_) => Err(Failure::NoAnswer(
                        "the tool answered one request with several messages".to_owned(),
                    )),
                }
            };
            self.eagerness.wait(reply).await
        })
    }

    fn open<'a>(&'a self, call: Call<'a>) -> LinkFuture<'a, (Box<dyn Sender>, Box<dyn Receiver>)> {
        Box::pin(async move {
            let (sender, response) = self.start(call).await?;
            Ok((Box::new(sender) as Box<dyn Sender>, Box::new(response) as Box<dyn Receiver>))
        })
    }
}

impl Sender for SendStream<Bytes> {
    fn send(&mut self, message: Bytes) {
        let _ = self.send_data(framed(&message), false);
    }

    fn close(&mut self) {
        let _ = self.send_data(Bytes::new(), true);
    }
}
