//! What all workers of a run share of its tools.

use std::path::Path;
use std::sync::Arc;

use ite_core::Diagnostic;
use ite_core::config::{Job, TlsSettings};
use ite_core::plan::ToolId;

use super::text::plain;
use crate::link::{Address, GrpcOptions, Tls, TlsFiles};
use crate::registry::{self, Claim, Registry};

pub struct Site {
    /// The tools that will be called.
    pub used: Vec<ToolId>,
    registry: Option<Registry>,
    pub(super) claim: Option<Arc<Claim>>,
}

/// TLS is used if it has settings, and for an `https://` address.
pub(super) fn tls(
    settings: Option<&TlsSettings>,
    address: Option<&Address>,
    root: &Path,
) -> Result<Option<TlsFiles>, Diagnostic> {
    let Some(settings) = settings else {
        return Ok(matches!(address, Some(Address::Https(_))).then(TlsFiles::default));
    };
    let path = |setting| plain(setting).map(|text| root.join(text));
    Ok(Some(TlsFiles {
        ca: settings.ca.as_ref().map(path).transpose()?,
        identity: settings
            .identity
            .as_ref()
            .map(|[cert, key]| Ok::<_, Diagnostic>([path(cert)?, path(key)?]))
            .transpose()?,
        server_name: settings.server_name.as_ref().map(plain).transpose()?,
    }))
}

impl Registry {
    /// The registry of a project, if it has one.
    pub fn of(settings: &ite_core::config::Settings) -> Result<Option<Registry>, Diagnostic> {
        let Some(own) = &settings.registry else { return Ok(None) };
        let address = Address::parse(&plain(&own.address)?, &settings.root)
            .map_err(|cause| own.address.error(cause))?;
        let tls = tls(own.tls.as_ref(), Some(&address), &settings.root)?
            .as_ref()
            .map(Tls::new)
            .transpose();
        let options = GrpcOptions {
            tls: tls.map_err(|cause| own.address.error(cause))?,
            ..GrpcOptions::default()
        };
        Ok(Some(Registry { address, options, lease: own.lease }))
    }
}

impl Site {
    pub fn new(job: &Job, used: &[ToolId]) -> Result<Site, Diagnostic> {
        let (registry, mut used) = (Registry::of(&job.settings)?, used.to_vec());
        used.sort();
        used.dedup();
        let own =
            used.iter().map(|tool| &job.settings.tools[tool.index()]).filter(|tool| !tool.shared);
        let names = own.filter_map(|tool| tool.registered.as_ref()).map(|setting| {
            plain(setting).and_then(|name| {
                registry::check_name(&name).map_err(|cause| setting.error(cause)).map(|()| name)
            })
        });
        let names = names.collect::<Result<_, _>>()?;
        Ok(Site {
            used,
            claim: registry.clone().map(|registry| Arc::new(Claim::new(registry, names))),
            registry,
        })
    }

    pub async fn registered(&self) -> Result<Vec<(String, String)>, String> {
        match &self.registry {
            Some(registry) => registry.tools().await,
            None => Ok(Vec::new()),
        }
    }
}
