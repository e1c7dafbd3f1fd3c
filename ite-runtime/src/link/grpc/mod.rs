//! gRPC, directly on the `h2` crate. No call is ever sent again.

mod receiver;

use std::future::poll_fn;
use std::io::Read;
use std::sync::Mutex;
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use h2::SendStream;
use h2::client::SendRequest;
use http::uri::{Authority, Scheme};
use http::{HeaderName, HeaderValue, Method, Request, Uri, header};
use ite_core::Failure;
use ite_core::config::{DEFAULT_MESSAGE_SIZE, ENCODING_KEY};

use super::eager::Eagerness;
use super::{Address, Call, Link, LinkFuture, Receiver, Sender, Tls};
use crate::access::{OWN_PATHS, PING, RESTART, TOKEN_KEY};
use crate::lock;
use receiver::Response;

/// How much later than ours the tool's deadline is, so that ours always passes first.
const GRACE: Duration = Duration::from_secs(1);

/// How a gRPC link connects and sends.
#[derive(Clone)]
pub struct GrpcOptions {
    /// Nothing for plain text.
    pub tls: Option<Tls>,
    /// Only the protocols of `ite.v1` get it.
    pub token: Option<HeaderValue>,
    /// The most bytes in a reply.
    pub message_size: usize,
}

impl Default for GrpcOptions {
    fn default() -> Self {
        GrpcOptions { tls: None, token: None, message_size: DEFAULT_MESSAGE_SIZE }
    }
}

/// One connection to a tool. It is made when it is needed, and again after it was lost.
pub struct GrpcLink {
    address: Address,
    options: GrpcOptions,
    connection: Mutex<Option<SendRequest<Bytes>>>,
    /// Calls that start at once share one new connection.
    connecting: tokio::sync::Mutex<()>,
    eagerness: Eagerness,
}

/// The sending side of a call.
struct Requests {
    stream: SendStream<Bytes>,
    gzip: bool,
}

impl GrpcLink {
    /// A link in plain text, which connects at its first call.
    pub fn new(address: Address) -> GrpcLink {
        GrpcLink::with_options(address, GrpcOptions::default())
    }

    /// Like [`GrpcLink::new`], with TLS or compression.
    pub fn with_options(address: Address, options: GrpcOptions) -> GrpcLink {
        GrpcLink {
            address,
            options,
            connection: Mutex::new(None),
            connecting: Default::default(),
            eagerness: Eagerness::default(),
        }
    }

    async fn standing(&self) -> Option<SendRequest<Bytes>> {
        let known = lock(&self.connection).clone();
        known?.ready().await.ok()
    }

    async fn connect(&self) -> Result<SendRequest<Bytes>, Failure> {
        let _turn = self.connecting.lock().await;
        if let Some(connection) = self.standing().await {
            return Ok(connection);
        }
        let refused = |error| {
            Failure::NoAnswer(format!(
                "cannot connect to {}: {}",
                self.address,
                ite_core::diagnostic::cause(&error)
            ))
        };
        let mut socket = self.address.connect().await.map_err(refused)?;
        let system = || {
            matches!(self.address, Address::Https(_))
                .then(|| Tls::new(&Default::default()))
                .transpose()
        };
        if let Some(tls) = self
            .options
            .tls
            .clone()
            .map_or_else(system, |own| Ok(Some(own)))
            .map_err(Failure::NoAnswer)?
        {
            socket = tls.secure(socket, self.authority().host()).await.map_err(refused)?;
        }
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
        let requests = requests.ready().await.map_err(cut)?;
        *lock(&self.connection) = Some(requests.clone());
        Ok(requests)
    }

    fn authority(&self) -> Authority {
        match &self.address {
            Address::Tcp(authority) | Address::Https(authority) => authority.clone(),
            Address::Unix(_) | Address::Corba(_) => Authority::from_static("localhost"),
        }
    }

    async fn start(&self, call: Call<'_>) -> Result<(Requests, Response), Failure> {
        let is_secure = self.options.tls.is_some() || matches!(self.address, Address::Https(_));
        let uri = Uri::builder()
            .scheme(if is_secure { Scheme::HTTPS } else { Scheme::HTTP })
            .authority(self.authority())
            .path_and_query(call.path)
            .build();
        let mut request = Request::new(());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = uri
            .map_err(|error| Failure::NoAnswer(format!("{:?} is no method: {error}", call.path)))?;
        let headers = request.headers_mut();
        headers.insert(header::TE, HeaderValue::from_static("trailers"));
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
        headers.insert(
            const { HeaderName::from_static("grpc-accept-encoding") },
            HeaderValue::from_static("gzip"),
        );
        if let Some(timeout) = call.timeout.and_then(timeout_header) {
            headers.insert(const { HeaderName::from_static("grpc-timeout") }, timeout);
        }
        if let Some(token) =
            self.options.token.as_ref().filter(|_| call.path.starts_with(OWN_PATHS))
        {
            headers.insert(TOKEN_KEY, token.clone());
        }
        headers.extend(call.metadata.iter().map(|(key, value)| (key.clone(), value.clone())));
        let gzip = !call.metadata.is_empty()
            && call.metadata.get(ENCODING_KEY).is_some_and(|value| value == "gzip");
        let mut connection = match self.standing().await {
            Some(connection) => connection,
            None => Box::pin(self.connect()).await?,
        };
        let (response, stream) = connection.send_request(request, false).map_err(cut)?;
        Ok((
            Requests { stream, gzip },
            Response::new(response, self.options.message_size, call.envelope.cloned()),
        ))
    }

    async fn unary(&self, call: Call<'_>, request: &[u8]) -> Result<Bytes, Failure> {
        let (mut requests, mut response) = self.start(call).await?;
        requests.write(request, true);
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
    }

    /// The caller's deadline ends the wait.
    async fn await_return(&self, call: Call<'_>) {
        while self.unary(Call { path: PING, envelope: None, ..call }, &[]).await.is_err() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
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

fn cut(error: h2::Error) -> Failure {
    Failure::NoAnswer(match (error.get_io(), error.reason()) {
        (Some(error), _) => {
            format!("the connection was lost: {}", ite_core::diagnostic::cause(error))
        }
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
            let reply = self.unary(call, &request).await?;
            if call.path == RESTART {
                Box::pin(self.await_return(call)).await;
            }
            Ok(reply)
        })
    }

    fn open<'a>(&'a self, call: Call<'a>) -> LinkFuture<'a, (Box<dyn Sender>, Box<dyn Receiver>)> {
        Box::pin(async move {
            let (sender, response) = self.start(call).await?;
            Ok((Box::new(sender) as Box<dyn Sender>, Box::new(response) as Box<dyn Receiver>))
        })
    }
}

impl Requests {
    fn write(&mut self, message: &[u8], last: bool) {
        let mut packed = Vec::new();
        let gzip = self.gzip
            && flate2::bufread::GzEncoder::new(message, flate2::Compression::fast())
                .read_to_end(&mut packed)
                .is_ok();
        let message = if gzip { &packed } else { message };
        let mut frame = BytesMut::with_capacity(message.len() + 5);
        frame.put_u8(gzip.into());
        frame.put_u32(message.len() as u32);
        frame.put_slice(message);
        let _ = self.stream.send_data(frame.freeze(), last);
    }
}

impl Sender for Requests {
    fn send(&mut self, message: Bytes) {
        self.write(&message, false);
    }

    fn close(&mut self) {
        let _ = self.stream.send_data(Bytes::new(), true);
    }
}
