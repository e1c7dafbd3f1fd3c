//! The tools of a run: where they are, starting and stopping them, and taking turns on them.

mod lock;
mod process;
mod settings;

use std::cell::RefCell;
use std::sync::Arc;

use ite_core::config::{Job, ToolSettings};
use ite_core::event::Finding;
use ite_core::plan::ToolId;
use ite_core::{Diagnostics, Verdict};

use crate::block::Bindings;
use crate::channel::Channel;
use crate::link::{Address, Broken, GrpcLink, Link, Routed};
use crate::secrets::Secrets;
use lock::AddressLock;
use process::{Launch, Process};

struct Tool {
    name: String,
    /// Where `ite.toml` describes it.
    place: String,
    channel: Channel,
    /// Its protocols that run in this process.
    provided: Vec<(String, Arc<dyn Link>)>,
    address: Option<Address>,
    launch: Option<Launch>,
    /// The tools whose addresses its settings use.
    needs: Vec<usize>,
    /// An index into the locks.
    lock: Option<usize>,
    process: RefCell<Option<Process>>,
    /// Why it did not start. It is not tried again.
    broken: Option<Finding>,
}

pub struct Tools {
    tools: Vec<Tool>,
    /// Each tool comes after those that it needs.
    order: Vec<usize>,
    /// Sorted by address, the order in which every process takes them.
    locks: Vec<AddressLock>,
    /// The locks of tools that are started at a fixed address, which are held for the whole run.
    lasting: Vec<usize>,
    /// The started tools that no test can call: services that the others rely on.
    background: Vec<ToolId>,
}

impl Tools {
    /// `used` are the tools that will be called.
    pub fn new(
        job: &Job,
        used: &[ToolId],
        bindings: Option<&Bindings>,
        secrets: &mut Secrets,
    ) -> Result<Tools, Diagnostics> {
        let (mut tools, order) = settings::resolve(job, used, bindings, secrets)?;
        let fixed = |tool: &Tool| {
            tool.address
                .as_ref()
                .filter(|_| tool.launch.as_ref().is_none_or(|launch| launch.fixed_address))
                .map(Address::identity)
        };
        let mut identities: Vec<String> = tools
            .iter()
            .filter(|tool| tool.needs.is_empty() || tool.launch.is_some())
            .filter_map(fixed)
            .collect();
        identities.sort();
        identities.dedup();
        for tool in &mut tools {
            tool.lock = fixed(tool).and_then(|identity| identities.binary_search(&identity).ok());
        }
        let background = (0..tools.len())
            .filter(|&at| tools[at].launch.is_some() && job.settings.tools[at].background);
        let background = background.map(ToolId::new).collect();
        let mut all = Tools {
            tools,
            order,
            locks: identities.into_iter().map(AddressLock::new).collect(),
            lasting: Vec::new(),
            background,
        };
        let used = all.with_needs(used);
        all.lasting = all.locks_of(used.into_iter().filter(|&at| all.tools[at].launch.is_some()));
        Ok(all)
    }

    pub fn channel(&self, tool: ToolId) -> &Channel {
        &self.tools[tool.index()].channel
    }

    /// The tools that have to run for these, in the order to start them in.
    fn with_needs(&self, tools: &[ToolId]) -> Vec<usize> {
        let mut wanted = vec![false; self.tools.len()];
        tools.iter().chain(&self.background).for_each(|tool| wanted[tool.index()] = true);
        for &at in self.order.iter().rev() {
            self.tools[at].needs.iter().for_each(|&need| wanted[need] |= wanted[at]);
        }
        self.order.iter().copied().filter(|&at| wanted[at]).collect()
    }

    fn locks_of(&self, tools: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut locks: Vec<usize> = tools.filter_map(|at| self.tools[at].lock).collect();
        locks.sort();
        locks.dedup();
        locks
    }

    /// Gets the tools of a test for it alone, and starts those that do not run.
    pub async fn acquire(
        &mut self,
        tools: &[ToolId],
        mut notice: impl FnMut(String),
    ) -> Result<(), Finding> {
        let wanted = self.with_needs(tools);
        for lock in self.lasting.clone().into_iter().chain(self.locks_of(wanted.iter().copied())) {
            self.locks[lock].acquire(&mut notice).await.map_err(|message| Finding {
                verdict: Verdict::Error,
                message,
                ..Finding::default()
            })?;
        }
        for finding in self.reap() {
            notice(format!("{} between two tests", finding.message));
        }
        for at in wanted {
            self.tools[at].start().await?;
        }
        Ok(())
    }

    pub fn release(&mut self) {
        for (at, lock) in self.locks.iter_mut().enumerate() {
            if !self.lasting.contains(&at) {
                lock.release();
            }
        }
    }

    pub fn any_started(&self) -> bool {
        self.tools.iter().any(|tool| tool.process.borrow().is_some())
    }

    pub fn any_exited(&self) -> bool {
        self.tools.iter().any(|tool| {
            tool.process.borrow_mut().as_mut().is_some_and(|process| process.exit().is_some())
        })
    }

    /// Reports the started tools that have exited by themselves. They start again when they are needed.
    pub fn reap(&self) -> Vec<Finding> {
        let exited = self.tools.iter().filter_map(|tool| {
            let mut process =
                tool.process.borrow_mut().take_if(|process| process.exit().is_some())?;
            Some(tool.finding(process.exit()?, process.output()))
        });
        exited.collect()
    }
}

impl Drop for Tools {
    fn drop(&mut self) {
        self.order.iter().rev().for_each(|&at| drop(self.tools[at].process.take()));
    }
}

impl Tool {
    fn new(settings: &ToolSettings, channel: Channel) -> Tool {
        let (name, place) = (settings.name.text.clone(), &settings.name.place);
        let place = format!("{}:{}", place.file, place.line);
        Tool {
            name,
            place,
            channel,
            provided: Vec::new(),
            address: None,
            launch: None,
            needs: Vec::new(),
            lock: None,
            process: RefCell::new(None),
            broken: None,
        }
    }

    fn reach_through(&mut self, mut link: Arc<dyn Link>) {
        if !self.provided.is_empty() {
            link = Arc::new(Routed { protocols: self.provided.clone(), tool: link });
        }
        self.channel = self.channel.with_link(link);
    }

    fn finding(&self, what: String, output: Option<String>) -> Finding {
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

    async fn start(&mut self) -> Result<(), Finding> {
        if let Some(finding) = &self.broken {
            return Err(finding.clone());
        }
        let Some(launch) = self.launch.as_ref().filter(|_| self.process.borrow().is_none()) else {
            return Ok(());
        };
        // Until it is ready, whatever listens at its address is not this tool.
        self.channel = self
            .channel
            .with_link(Arc::new(Broken(format!("the tool `{}` did not start", self.name))));
        match Process::start(launch, self.address.as_ref()).await {
            Ok(process) => *self.process.get_mut() = Some(process),
            Err((cause, output)) => {
                return Err(self.broken.insert(self.finding(cause, output)).clone());
            }
        }
        if let Some(address) = &self.address {
            self.reach_through(Arc::new(GrpcLink::new(address.clone())));
        }
        Ok(())
    }
}
