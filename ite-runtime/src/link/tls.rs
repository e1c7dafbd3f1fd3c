//! TLS, with the system's roots or the project's own.

use std::path::PathBuf;

/// PEM files, and the name to expect in the tool's certificate.
#[derive(Clone, Debug, Default)]
pub struct TlsFiles {
    /// Without it, the system's roots are trusted.
    pub ca: Option<PathBuf>,
    /// Our certificate and its key.
    pub identity: Option<[PathBuf; 2]>,
    /// What the tool's certificate has to name, if that is not its host.
    pub server_name: Option<String>,
}

#[cfg(not(feature = "tls"))]
pub use disabled::Tls;
#[cfg(feature = "tls")]
pub use enabled::Tls;

#[cfg(feature = "tls")]
mod enabled {
    use std::io;
    use std::path::Path;
    use std::sync::Arc;

    use tokio_rustls::TlsConnector;
    use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
    use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
    use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

    use super::TlsFiles;
    use crate::link::address::Socket;

    /// A client's roots and identity, ready for use.
    #[derive(Clone)]
    pub struct Tls {
        connector: TlsConnector,
        server_name: Option<String>,
    }

    fn unreadable(path: &Path, what: &str, error: pem::Error) -> String {
        match error {
            pem::Error::Io(error) => {
                format!("cannot read {}: {}", path.display(), ite_core::diagnostic::cause(&error))
            }
            _ => format!("{} holds no {what} in PEM", path.display()),
        }
    }

    fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
        let all =
            CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        all.and_then(|all| if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) })
            .map_err(|error| unreadable(path, "certificate", error))
    }

    impl Tls {
        /// Reads the files, or says which cannot be used.
        pub fn new(files: &TlsFiles) -> Result<Tls, String> {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(match &files.ca {
                Some(path) => certificates(path)?,
                None => rustls_native_certs::load_native_certs().certs,
            });
            #[allow(deprecated, reason = "the other provider takes minutes to build")]
            let builder =
                ClientConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()));
            let builder = builder
                .with_safe_default_protocol_versions()
                .map_err(|error| error.to_string())?
                .with_root_certificates(roots);
            let mut config = match &files.identity {
                Some([cert, key]) => {
                    let secret = PrivateKeyDer::from_pem_file(key)
                        .map_err(|error| unreadable(key, "unencrypted private key", error))?;
                    let config = builder.with_client_auth_cert(certificates(cert)?, secret);
                    config.map_err(|error| {
                        format!("cannot use {} with {}: {error}", key.display(), cert.display())
                    })?
                }
                None => builder.with_no_client_auth(),
            };
            config.alpn_protocols = vec![b"h2".to_vec()];
            Ok(Tls { connector: Arc::new(config).into(), server_name: files.server_name.clone() })
        }

        pub(crate) async fn secure(
            &self,
            socket: Box<dyn Socket>,
            host: &str,
        ) -> io::Result<Box<dyn Socket>> {
            let name = self.server_name.as_deref().unwrap_or(host.trim_matches(['[', ']']));
            let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
            Ok(Box::new(self.connector.connect(name, socket).await?))
        }
    }
}

#[cfg(not(feature = "tls"))]
mod disabled {
    use crate::link::address::Socket;

    #[derive(Clone)]
    pub enum Tls {}

    impl Tls {
        pub fn new(_: &super::TlsFiles) -> Result<Tls, String> {
            Err("TLS needs the feature `tls` of `ite-runtime`: add it in the adapter's Cargo.toml"
                .to_owned())
        }

        pub(crate) async fn secure(
            &self,
            _: Box<dyn Socket>,
            _: &str,
        ) -> std::io::Result<Box<dyn Socket>> {
            match *self {}
        }
    }
}
