//! The name service, on etcd.
//!
//! A tool's address is the value of `ite/tools/NAME`, under the tool's lease. A run holds etcd's
//! lock `ite/locks/NAME`, under a lease of its own, for each tool that it uses.

mod etcd;
mod lease;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use ite_core::Failure;
use tokio::sync::OnceCell;

use crate::Channel;
use crate::link::{Address, Call, GrpcLink, GrpcOptions, Link, LinkFuture, Receiver, Sender};
use etcd::Etcd;
use lease::Lease;

const TOOLS: &str = "ite/tools";
const LOCKS: &str = "ite/locks";
const TIMEOUT: Duration = Duration::from_secs(10);
pub const DEFAULT_LEASE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Registry {
    pub address: Address,
    pub options: GrpcOptions,
    /// How long a name or a lock outlives a process that was killed.
    pub lease: Duration,
}

/// A tool's entry, which is removed when this is dropped.
pub struct Registration {
    registry: Registry,
    name: String,
    address: String,
    lease: Lease,
}

pub(crate) fn check_name(name: &str) -> Result<(), String> {
    match !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        true => Ok(()),
        false => Err(format!("the name {name:?} may hold only letters, digits, `-`, `_` and `.`")),
    }
}

impl Registry {
    /// The etcd at `host:port` or `https://host:port`.
    pub fn at(address: &str) -> Result<Registry, String> {
        Ok(Registry {
            address: Address::parse(address, "".as_ref())?,
            options: GrpcOptions::default(),
            lease: DEFAULT_LEASE,
        })
    }

    fn connect(&self, timeout: Duration) -> Etcd {
        Etcd(
            Channel::new(Arc::new(GrpcLink::with_options(
                self.address.clone(),
                self.options.clone(),
            )))
            .with_timeout(timeout),
        )
    }

    fn failed(&self, failure: Failure) -> String {
        format!("the registry at {} gave {failure}", self.address)
    }

    /// The name and the address of every tool.
    pub async fn tools(&self) -> Result<Vec<(String, String)>, String> {
        self.connect(TIMEOUT).list(TOOLS).await.map_err(|failure| self.failed(failure))
    }

    async fn find(&self, name: &str) -> Result<Option<String>, String> {
        Ok(self.tools().await?.into_iter().find(|(own, _)| own == name).map(|(_, address)| address))
    }

    /// A name that stands for another address is waited for as long as a killed tool would keep it.
    pub async fn register(&self, name: &str, address: &str) -> Result<Registration, String> {
        check_name(name)?;
        let start = Instant::now();
        while let Some(other) = self.find(name).await?.filter(|other| other != address) {
            if start.elapsed() > self.lease + Duration::from_secs(1) {
                return Err(format!("the name `{name}` is taken by the tool at {other}"));
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        let lease = Lease::grant(self).await.map_err(|failure| self.failed(failure))?;
        self.connect(TIMEOUT)
            .put(format!("{TOOLS}/{name}"), address.to_owned(), lease.id)
            .await
            .map_err(|failure| self.failed(failure))?;
        Ok(Registration {
            registry: self.clone(),
            name: name.to_owned(),
            address: address.to_owned(),
            lease,
        })
    }
}

impl Registration {
    /// Registers anew whenever the registry has been out of reach for too long. It never ends.
    pub async fn keep(mut self) {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            if !self.lease.is_held()
                && let Ok(anew) = self.registry.register(&self.name, &self.address).await
            {
                self = anew;
            }
        }
    }
}

/// What one run holds in the registry, for all of its workers.
pub(crate) struct Claim {
    registry: Registry,
    /// Sorted, which is the order in which every run locks them.
    names: BTreeSet<String>,
    lease: OnceCell<Result<Lease, String>>,
}

impl Claim {
    pub fn new(registry: Registry, names: BTreeSet<String>) -> Claim {
        Claim { registry, names, lease: OnceCell::new() }
    }

    pub async fn address_of(&self, name: &str) -> Result<String, String> {
        self.registry.find(name).await?.ok_or_else(|| {
            format!("no tool is registered as `{name}` at {}", self.registry.address)
        })
    }

    /// Locks all of the run's tools, unless that has been done.
    pub async fn hold(&self, notice: &mut impl FnMut(String)) -> Result<(), String> {
        let lock_all = async || {
            let (lease, etcd) =
                (Lease::grant(&self.registry).await?, self.registry.connect(TIMEOUT));
            for name in &self.names {
                let mut locked = std::pin::pin!(etcd.lock(format!("{LOCKS}/{name}"), lease.id));
                let mut waiting =
                    Some(format!("waiting for `{name}`, which another run has locked"));
                loop {
                    match tokio::time::timeout(Duration::from_secs(1), &mut locked).await {
                        Ok(result) => break result?,
                        Err(_) if lease.is_held() => {
                            waiting.take().into_iter().for_each(&mut *notice)
                        }
                        Err(_) => {
                            return Err(Failure::NoAnswer(
                                "the lease could not be renewed".to_owned(),
                            ));
                        }
                    }
                }
            }
            Ok(lease)
        };
        if self.names.is_empty() {
            return Ok(());
        }
        let mut lock_all = lock_all;
        let lease = self.lease.get_or_init(|| async {
            lock_all().await.map_err(|failure| self.registry.failed(failure))
        });
        lease.await.as_ref().map(drop).map_err(Clone::clone)
    }

    fn check(&self) -> Result<(), Failure> {
        match self.lease.get() {
            Some(Ok(lease)) if lease.is_held() => Ok(()),
            _ => Err(Failure::NoAnswer("the run does not hold the tool's lock in the registry, so another run may be using it".to_owned())),
        }
    }
}

/// A link that sends nothing unless the run holds its locks.
pub(crate) struct Claimed(pub Arc<Claim>, pub Arc<dyn Link>);

struct ClaimedSender(Arc<Claim>, Box<dyn Sender>);

impl Link for Claimed {
    fn call<'a>(&'a self, call: Call<'a>, request: Bytes) -> LinkFuture<'a, Bytes> {
        Box::pin(async move {
            self.0.check()?;
            self.1.call(call, request).await.and_then(|reply| self.0.check().map(|()| reply))
        })
    }

    fn open<'a>(&'a self, call: Call<'a>) -> LinkFuture<'a, (Box<dyn Sender>, Box<dyn Receiver>)> {
        Box::pin(async move {
            self.0.check()?;
            let (sender, receiver) = self.1.open(call).await?;
            Ok((
                Box::new(ClaimedSender(self.0.clone(), sender)) as Box<dyn Sender>,
                Box::new(ClaimedReceiver(self.0.clone(), receiver)) as Box<dyn Receiver>,
            ))
        })
    }
}

impl Sender for ClaimedSender {
    fn send(&mut self, message: Bytes) {
        if self.0.check().is_ok() {
            self.1.send(message);
        }
    }

    fn close(&mut self) {
        self.1.close();
    }
}

struct ClaimedReceiver(Arc<Claim>, Box<dyn Receiver>);

impl Receiver for ClaimedReceiver {
    fn poll_message(
        &mut self,
        context: &mut std::task::Context,
    ) -> std::task::Poll<Result<Option<Bytes>, Failure>> {
        self.0.check()?;
        self.1.poll_message(context)
    }
}
