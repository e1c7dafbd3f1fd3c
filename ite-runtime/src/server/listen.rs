//! Where a service listens, and its entry in the registry.

use std::io;
use std::net::SocketAddr;

use tokio::net::{TcpListener, UnixListener};
use tokio_stream::wrappers::UnixListenerStream;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use super::Service;
use super::grpc::Router;
use crate::registry::Registry;

impl Service {
    /// Serves at `host:port` or `unix:path` until the process ends. A bare port means loopback.
    ///
    /// Beside its own protocols, the tool then has tool access, reflection and health. If
    /// `ITE_REGISTRY` and `ITE_NAME` are set, it registers there under that name.
    pub fn run(self, address: &str) -> io::Result<()> {
        self.run_and_tell(address, drop)
    }

    /// Like `run`, and calls `listening` with a TCP address once it is bound.
    pub fn run_and_tell(self, address: &str, listening: impl FnOnce(SocketAddr)) -> io::Result<()> {
        let address = if address.parse::<u16>().is_ok() {
            format!("127.0.0.1:{address}")
        } else {
            address.to_owned()
        };
        tokio::runtime::Runtime::new()?.block_on(async {
            let Some(path) = address.strip_prefix("unix:") else {
                let listener = TcpListener::bind(address).await?;
                self.refuse_exposure(listener.local_addr()?)?;
                listening(listener.local_addr()?);
                return self.serve(listener).await;
            };
            // The socket of a tool that has ended stays behind.
            let is_socket = std::fs::metadata(path)
                .is_ok_and(|own| std::os::unix::fs::FileTypeExt::is_socket(&own.file_type()));
            if is_socket && std::os::unix::net::UnixStream::connect(path).is_err() {
                std::fs::remove_file(path)?;
            }
            let connections = UnixListenerStream::new(UnixListener::bind(path)?);
            self.server()?
                .serve_with_incoming(Router::new(self), connections)
                .await
                .map_err(io::Error::other)
        })
    }

    /// Serves on a listener, in the caller's tokio runtime.
    pub async fn serve(self, listener: TcpListener) -> io::Result<()> {
        let address = listener.local_addr()?;
        self.refuse_exposure(address)?;
        let (server, registration) =
            (self.server()?, self.register(address).await.map_err(io::Error::other)?);
        let serving = server.serve_with_incoming(
            Router::new(self),
            TcpIncoming::from(listener).with_nodelay(Some(true)),
        );
        let keeper = registration.map(|registration| tokio::spawn(registration.keep()));
        let served = serving.await.map_err(io::Error::other);
        keeper.iter().for_each(tokio::task::JoinHandle::abort);
        served
    }

    fn refuse_exposure(&self, address: SocketAddr) -> io::Result<()> {
        match self.about.is_guarded && !address.ip().is_loopback() && self.about.tls.is_none() {
            true => Err(io::Error::other("away from loopback, this tool needs TLS")),
            false => Ok(()),
        }
    }

    async fn register(
        &self,
        address: SocketAddr,
    ) -> Result<Option<crate::registry::Registration>, String> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let Some((registry, name)) = variable("ITE_REGISTRY").zip(variable("ITE_NAME")) else {
            return Ok(None);
        };
        let place = if address.ip().is_unspecified() {
            format!("{}:{}", super::host_name(), address.port())
        } else {
            address.to_string()
        };
        let own = variable("ITE_ADDRESS").unwrap_or(if self.about.tls.is_some() {
            format!("https://{place}")
        } else {
            place
        });
        Registry::at(&registry)?.register(&name, &own).await.map(Some)
    }

    fn server(&self) -> io::Result<Server> {
        #[cfg(feature = "tls")]
        if let Some((cert, key, client_ca)) = &self.about.tls {
            use tonic::transport::{Certificate, Identity, ServerTlsConfig};
            let read = |path: &std::path::PathBuf| {
                std::fs::read(path).map_err(|error| {
                    io::Error::other(format!(
                        "cannot read {}: {}",
                        path.display(),
                        ite_core::diagnostic::cause(&error)
                    ))
                })
            };
            let mut config =
                ServerTlsConfig::new().identity(Identity::from_pem(read(cert)?, read(key)?));
            if let Some(authority) = client_ca {
                config = config.client_ca_root(Certificate::from_pem(read(authority)?));
            }
            let unusable = |_| {
                io::Error::other(format!(
                    "{} and {} are no certificate with its key, in PEM",
                    cert.display(),
                    key.display()
                ))
            };
            return Server::builder().tls_config(config).map_err(unusable);
        }
        Ok(Server::builder())
    }
}
