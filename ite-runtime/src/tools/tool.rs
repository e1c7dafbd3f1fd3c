//! One tool of one worker: its link, and its process if the run starts it.

use std::cell::RefCell;
use std::sync::Arc;

use ite_core::Verdict;
use ite_core::config::{Job, ToolSettings};
use ite_core::event::Finding;

use super::process::{Launch, Process};
use crate::channel::Channel;
use crate::link::corba::CorbaLink;
use crate::link::{Address, Broken, GrpcLink, GrpcOptions, Link, Routed, Scripted};
use crate::registry::{Claim, Claimed};

/// A tool that has failed to start so many times in a row is not tried again.
const MAX_STARTS: u32 = 3;

pub struct Tool {
    job: Arc<Job>,
    /// Some of its blocks are scripts.
    pub has_scripts: bool,
    pub name: String,
    /// Where `ite.toml` describes it.
    place: String,
    pub shared: bool,
    pub channel: Channel,
    /// The link without the check that the run holds the tool.
    pub bare: Arc<dyn Link>,
    /// Its protocols that run in this process.
    pub provided: Vec<(String, Arc<dyn Link>)>,
    pub in_process: Option<Arc<dyn Link>>,
    pub address: Option<Address>,
    pub options: GrpcOptions,
    long_double: Option<ite_core::config::LongDouble>,
    pub registered: Option<String>,
    pub claim: Option<Arc<Claim>>,
    pub launch: Option<Launch>,
    /// The tools whose addresses its settings use.
    pub needs: Vec<usize>,
    /// An index into the locks.
    pub lock: Option<usize>,
    pub process: RefCell<Option<Process>>,
    /// How often it has been started.
    pub starts: u32,
    /// Why it last did not start, and how many attempts that counts as.
    broken: Option<(Finding, u32)>,
}

impl Tool {
    pub fn new(job: &Arc<Job>, settings: &ToolSettings) -> Tool {
        let (place, bare) = (&settings.name.place, Arc::new(Broken(String::new())));
        Tool {
            job: job.clone(),
            has_scripts: false,
            name: settings.name.text.clone(),
            place: format!("{}:{}", place.file, place.line),
            shared: settings.shared,
            channel: Channel::new(bare.clone()),
            bare,
            provided: Vec::new(),
            in_process: None,
            address: None,
            options: GrpcOptions::default(),
            long_double: settings.long_double,
            registered: None,
            claim: None,
            launch: None,
            needs: Vec::new(),
            lock: None,
            process: RefCell::new(None),
            starts: 0,
            broken: None,
        }
    }

    /// Gives the tool a new link, and so a new connection.
    pub fn relink(&mut self) {
        // Until a started tool is ready, whatever listens at its address is not this tool.
        let is_up = self.launch.is_none() || self.process.get_mut().is_some();
        self.bare = match (&self.in_process, &self.address) {
            (Some(link), _) => link.clone(),
            (None, Some(Address::Corba(reference))) if is_up => {
                Arc::new(CorbaLink::new(self.job.clone(), reference.clone(), self.long_double))
            }
            (None, Some(address)) if is_up => {
                Arc::new(GrpcLink::with_options(address.clone(), self.options.clone()))
            }
            _ if self.registered.is_some() => {
                Arc::new(Broken(format!("the tool `{}` was not found", self.name)))
            }
            _ => Arc::new(Broken(format!("the tool `{}` did not start", self.name))),
        };
        let mut link = self.bare.clone();
        if self.has_scripts {
            link = Arc::new(Scripted::new(self.job.clone(), link));
        }
        if let Some(claim) = self.claim.clone().filter(|_| !self.shared) {
            link = Arc::new(Claimed(claim, link));
        }
        if !self.provided.is_empty() {
            link = Arc::new(Routed { protocols: self.provided.clone(), tool: link });
        }
        self.channel = self.channel.with_link(link);
    }

    pub fn finding(&self, what: String, output: Option<String>) -> Finding {
        let output = output.map(|output| format!("its last output was:\n{output}"));
        let notes =
            [format!("the tool is declared at {}", self.place)].into_iter().chain(output).collect();
        Finding {
            verdict: Verdict::Error,
            message: format!("the tool `{}` {what}", self.name),
            notes,
            ..Finding::default()
        }
    }

    /// Starts the tool, or looks it up, unless that has been done.
    pub async fn reach(&mut self) -> Result<(), Finding> {
        if let (Some(name), Some(claim), None) = (&self.registered, &self.claim, &self.address) {
            let address =
                claim.address_of(name).await.and_then(|text| Address::parse(&text, "".as_ref()));
            self.address = Some(
                address.map_err(|cause| self.finding(format!("cannot be found: {cause}"), None))?,
            );
            self.relink();
        }
        if self.launch.is_some() && self.process.get_mut().is_none() {
            Box::pin(self.start()).await?;
        }
        Ok(())
    }

    async fn start(&mut self) -> Result<(), Finding> {
        self.relink();
        let (Some(launch), failures) =
            (&self.launch, self.broken.as_ref().map_or(0, |(_, count)| *count))
        else {
            return Ok(());
        };
        if let Some((finding, MAX_STARTS..)) = &self.broken {
            return Err(finding.clone());
        }
        let began = std::time::Instant::now();
        match Process::start(launch, self.address.as_ref()).await {
            Ok(process) => (*self.process.get_mut(), self.broken) = (Some(process), None),
            Err((cause, output)) => {
                let count =
                    if began.elapsed() > launch.timeout { MAX_STARTS } else { failures + 1 };
                return Err(self.broken.insert((self.finding(cause, output), count)).0.clone());
            }
        }
        self.starts += 1;
        self.relink();
        Ok(())
    }

    /// After the tool has given no answer: it is started, looked up and connected to anew.
    pub fn forget(&mut self) {
        *self.process.get_mut() = None;
        self.address = self.address.take().filter(|_| self.registered.is_none());
        self.relink();
    }
}
