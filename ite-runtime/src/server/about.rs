//! What a vendor says of a tool, for tool access to pass on.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::Service;
use super::reflection::Description;
use crate::access::Component;

#[derive(Clone, Default)]
pub(super) struct About {
    pub tool: Option<Component>,
    pub components: Vec<Component>,
    pub system: Vec<Component>,
    /// By protocol.
    pub system_interfaces: BTreeMap<String, Vec<String>>,
    pub folder: Option<PathBuf>,
    pub token: Option<String>,
    /// Every call needs the token.
    pub is_guarded: bool,
    pub restart: Option<Arc<dyn Fn() + Send + Sync>>,
    pub descriptions: Vec<Description>,
    pub message_size: Option<usize>,
    /// The certificate, its key, and the authority of the clients' certificates.
    pub tls: Option<(PathBuf, PathBuf, Option<PathBuf>)>,
}

impl About {
    pub fn and(mut self, other: About) -> About {
        self.components.extend(other.components);
        self.system.extend(other.system);
        self.system_interfaces.extend(other.system_interfaces);
        self.descriptions.extend(other.descriptions);
        About {
            tool: self.tool.or(other.tool),
            folder: self.folder.or(other.folder),
            token: self.token.or(other.token),
            is_guarded: self.is_guarded || other.is_guarded,
            restart: self.restart.or(other.restart),
            message_size: self.message_size.or(other.message_size),
            tls: self.tls.or(other.tls),
            ..self
        }
    }
}

fn component(name: &str, version: &str) -> Component {
    Component { name: name.to_owned(), version: version.to_owned(), comment: String::new() }
}

impl Service {
    /// The tool's name and version, which reports show. Without it, the name is the program's.
    pub fn named(mut self, name: &str, version: &str) -> Service {
        self.about.tool = Some(component(name, version));
        self
    }

    /// Adds a part of the tool.
    pub fn component(mut self, name: &str, version: &str) -> Service {
        self.about.components.push(component(name, version));
        self
    }

    /// Adds a part of the system under test.
    pub fn system(mut self, name: &str, version: &str) -> Service {
        self.about.system.push(component(name, version));
        self
    }

    /// The ways by which a protocol, such as `coffee.Machine`, reaches the system. A step names
    /// one with `via`, and any other is refused.
    pub fn system_interfaces(mut self, protocol: &str, names: &[&str]) -> Service {
        self.about.system_interfaces.insert(
            protocol.replace("::", "."),
            names.iter().map(|name| (*name).to_owned()).collect(),
        );
        self
    }

    /// Lets `PutFile` and `GetFile` work in this folder, and nowhere else.
    pub fn files(mut self, folder: impl Into<PathBuf>) -> Service {
        self.about.folder = Some(folder.into());
        self
    }

    /// The token that restart and file transfer need, in place of the one in `ITE_TOKEN`.
    pub fn token(mut self, token: impl Into<String>) -> Service {
        self.about.token = Some(token.into());
        self
    }

    /// For a tool that does whatever it is sent: every call needs the token, and any address but
    /// loopback needs TLS.
    pub fn guarded(mut self) -> Service {
        self.about.is_guarded = true;
        self
    }

    /// What `Restart` does, in place of starting the whole program anew.
    pub fn on_restart(mut self, restart: impl Fn() + Send + Sync + 'static) -> Service {
        self.about.restart = Some(Arc::new(restart));
        self
    }

    /// The most bytes in a request, in place of 64 MiB.
    pub fn message_size(mut self, bytes: usize) -> Service {
        self.about.message_size = Some(bytes);
        self
    }

    /// Serves over TLS, from PEM files. With `client_ca`, clients need a certificate from it.
    #[cfg(feature = "tls")]
    pub fn tls(
        mut self,
        cert: impl Into<PathBuf>,
        key: impl Into<PathBuf>,
        client_ca: Option<PathBuf>,
    ) -> Service {
        self.about.tls = Some((cert.into(), key.into(), client_ca));
        self
    }

    /// Takes a `FileDescriptorSet` in base64, for reflection. Generated code calls this.
    #[doc(hidden)]
    pub fn described_by(mut self, descriptors: &'static str) -> Service {
        self.about.descriptions.push(Description::Encoded(descriptors));
        self
    }
}
