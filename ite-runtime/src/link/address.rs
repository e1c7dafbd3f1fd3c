//! Where a tool listens.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use http::uri::Authority;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};

/// Where a tool listens.
#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    /// A host and a port.
    Tcp(Authority),
    /// The same, with TLS.
    Https(Authority),
    /// The path of a socket.
    Unix(PathBuf),
    /// An object of a CORBA server.
    Corba(std::sync::Arc<super::corba::Reference>),
}

pub(crate) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub(super) async fn connect_tcp(address: impl tokio::net::ToSocketAddrs) -> io::Result<TcpStream> {
    let socket = TcpStream::connect(address).await?;
    // Connecting to a free local port now and then reaches the connecting socket itself.
    if socket.local_addr()? == socket.peer_addr()? {
        return Err(io::ErrorKind::ConnectionRefused.into());
    }
    socket.set_nodelay(true).map(|()| socket)
}

impl Address {
    /// Reads `host:port`, `http://host:port`, `https://host` `unix:path`, or a CORBA reference. A path is relative to `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Address, String> {
        if let Some(path) = text.strip_prefix("unix:") {
            return Ok(Address::Unix(base.join(path.strip_prefix("//").unwrap_or(path))));
        }
        if let Some(reference) = super::corba::Reference::parse(text) {
            return reference.map(|reference| Address::Corba(reference.into()));
        }
        let secure = text.trim().strip_prefix("https://");
        let rest =
            secure.unwrap_or(text.trim().trim_start_matches("http://")).trim_end_matches('/');
        let authority = match rest.parse::<Authority>() {
            Ok(own) if secure.is_some() && own.host() == rest => format!("{rest}:443").parse().ok(),
            other => other.ok(),
        };
        let whole = |a: &Authority| {
            a.port_u16().is_some() && !a.host().is_empty() && !a.as_str().contains('@')
        };
        authority
            .filter(whole)
            .map(if secure.is_some() { Address::Https } else { Address::Tcp })
            .ok_or_else(|| {
                "an address is `host:port`, `[::1]:port`, `https://host:port` or `unix:path`"
                    .to_owned()
            })
    }

    pub(crate) async fn connect(&self) -> io::Result<Box<dyn Socket>> {
        Ok(match self {
            Address::Tcp(authority) | Address::Https(authority) => {
                Box::new(connect_tcp(authority.as_str()).await?)
            }
            Address::Corba(reference) => Box::new(reference.connect().await?),
            Address::Unix(path) => Box::new(UnixStream::connect(path).await?),
        })
    }

    /// The same for the different spellings of one address.
    pub(crate) fn identity(&self) -> String {
        let (host, port) = match self {
            Address::Tcp(authority) | Address::Https(authority) => {
                (authority.host(), authority.port_u16().unwrap_or(0))
            }
            Address::Corba(reference) => reference.endpoint(),
            Address::Unix(_) => return self.to_string(),
        };
        let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
        let local = host == "localhost"
            || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified());
        format!("{}:{port}", if local { "localhost" } else { &host })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Address::Tcp(authority) => authority.fmt(f),
            Address::Https(authority) => write!(f, "https://{authority}"),
            Address::Corba(reference) => f.write_str(&reference.text),
            Address::Unix(path) => write!(f, "unix:{}", path.display()),
        }
    }
}
