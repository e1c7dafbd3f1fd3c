//! Where the studio listens, and under which names it answers.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::http::Uri;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use ite_core::Diagnostic;
use ite_core::diagnostic::cause;

use crate::Studio;

/// How long a connection may take to send a request's head.
const HEAD_TIME: Duration = Duration::from_secs(30);

/// How the studio is reached.
pub struct Address {
    /// Port 0 takes a free one.
    pub listen: SocketAddr,
    /// What users type, if that is not `listen`.
    pub url: Option<String>,
    /// PEM files: the certificate, and its key.
    pub identity: Option<[PathBuf; 2]>,
    /// The proxy that ends TLS. No other peer is served.
    pub proxy: Option<IpAddr>,
}

impl Address {
    /// Whether only this machine can reach it.
    pub(crate) fn is_private(&self) -> bool {
        self.listen.ip().to_canonical().is_loopback() && self.proxy.is_none() && self.url.is_none()
    }

    pub(crate) fn check(&self) -> Result<(), Diagnostic> {
        if !self.is_private() && self.identity.is_none() && self.proxy.is_none() {
            return Err(Diagnostic::error("a studio that others can reach needs TLS").note(
                "give `--cert` and `--key`, or name the proxy that ends TLS with `--proxy`",
            ));
        }
        if self.url.is_none() && (self.proxy.is_some() || self.listen.ip().is_unspecified()) {
            return Err(Diagnostic::error("the studio has to know its name").note(
                "give the address that users type, as in `--url https://studio.example.com`",
            ));
        }
        self.url.as_deref().map(host_of).transpose().map(drop)
    }
}

/// As a browser spells it in `Host`.
fn host_of(url: &str) -> Result<String, Diagnostic> {
    let uri = url
        .parse::<Uri>()
        .ok()
        .filter(|uri| uri.scheme_str() == Some("https") && uri.path() == "/");
    let host = uri.as_ref().and_then(Uri::authority).filter(|host| !host.as_str().contains('@'));
    let host = host.ok_or_else(|| {
        Diagnostic::error("`--url` is `https://HOST` or `https://HOST:PORT`, with no path")
    })?;
    Ok(host.as_str().trim_end_matches(":443").to_ascii_lowercase())
}

/// What a request's source is checked against.
#[derive(Clone)]
pub struct Site {
    pub is_secure: bool,
    pub is_private: bool,
    /// The first is the one to print.
    pub hosts: Vec<String>,
    pub proxy: Option<IpAddr>,
    pub port: u16,
}

impl Site {
    pub fn origin(&self, host: &str) -> String {
        format!("{}://{host}", if self.is_secure { "https" } else { "http" })
    }
}

pub struct Listener {
    socket: TcpListener,
    identity: Option<[PathBuf; 2]>,
    site: Site,
}

impl Listener {
    pub fn bind(address: Address) -> Result<Listener, Diagnostic> {
        let bound = TcpListener::bind(address.listen).and_then(|socket| {
            socket.set_nonblocking(true)?;
            Ok((socket.local_addr()?, socket))
        });
        let (local, socket) = bound.map_err(|error| {
            Diagnostic::error(format!("cannot listen at {}: {}", address.listen, cause(&error)))
        })?;
        let is_secure = address.identity.is_some() || address.proxy.is_some();
        let usual_port = if is_secure { ":443" } else { ":80" };
        let hosts = match &address.url {
            Some(url) => vec![host_of(url)?],
            None => std::iter::once(local.to_string())
                .chain(address.is_private().then(|| format!("localhost:{}", local.port())))
                .map(|host| host.strip_suffix(usual_port).unwrap_or(&host).to_owned())
                .collect(),
        };
        let (is_private, proxy) = (address.is_private(), address.proxy.map(|ip| ip.to_canonical()));
        let site = Site { is_secure, is_private, hosts, proxy, port: local.port() };
        Ok(Listener { socket, identity: address.identity, site })
    }

    pub fn site(&self) -> Site {
        self.site.clone()
    }

    pub(crate) fn serve(self, studio: Arc<Studio>, ready: impl FnOnce()) -> Result<(), Diagnostic> {
        let failed = |error| Diagnostic::error(format!("cannot serve: {}", cause(&error)));
        let service =
            super::dispatch::router(&studio).into_make_service_with_connect_info::<SocketAddr>();
        let serve = async {
            let server = axum_server::from_tcp(self.socket).map_err(failed)?;
            let mut server = server
                .first_request_timeout(HEAD_TIME)
                .acceptor(axum_server::accept::NoDelayAcceptor);
            server
                .http_builder()
                .http1()
                .timer(hyper_util::rt::TokioTimer::new())
                .header_read_timeout(HEAD_TIME);
            let Some([certificate, key]) = self.identity else {
                ready();
                return server.serve(service).await.map_err(failed);
            };
            let config =
                RustlsConfig::from_pem_file(&certificate, &key).await.map_err(|error| {
                    let [certificate, key] = [&certificate, &key].map(|path| path.display());
                    Diagnostic::error(format!(
                        "cannot use {certificate} and {key}: {}",
                        cause(&error)
                    ))
                })?;
            ready();
            server
                .map(|plain| RustlsAcceptor::new(config).acceptor(plain))
                .serve(service)
                .await
                .map_err(failed)
        };
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
            .map_err(failed)?
            .block_on(serve)
    }
}
