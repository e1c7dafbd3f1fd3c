//! The tools of a worker: where they are, starting and stopping them, and taking turns on them.

pub(crate) mod group;
mod lock;
mod process;
mod settings;
mod site;
mod text;
mod tool;

use std::sync::Arc;

use ite_core::config::Job;
use ite_core::event::{Finding, ToolReport};
use ite_core::plan::ToolId;
use ite_core::{Diagnostics, Verdict};

use crate::block::Bindings;
use crate::channel::Channel;
use crate::link::Address;
use crate::registry::Claim;
use crate::secrets::Secrets;
use lock::AddressLock;
pub use site::Site;
use tool::Tool;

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
    claim: Option<Arc<Claim>>,
}

fn error(message: String) -> Finding {
    Finding { verdict: Verdict::Error, message, ..Finding::default() }
}

impl Tools {
    pub fn new(
        job: &Arc<Job>,
        site: &Site,
        bindings: Option<&Bindings>,
        secrets: &mut Secrets,
    ) -> Result<Tools, Diagnostics> {
        let (mut tools, order) = settings::resolve(job, site, bindings, secrets)?;
        let identity = |tool: &Tool| match (&tool.launch, &tool.registered) {
            (Some(launch), _) => {
                tool.address.as_ref().filter(|_| launch.fixed_address).map(Address::identity)
            }
            _ if tool.shared || !tool.needs.is_empty() => None,
            // The registry keeps other runs away, and this keeps the workers of one apart.
            (None, Some(name)) => Some(format!("{}{name}", lock::WITHIN_RUN)),
            (None, None) => tool.address.as_ref().map(Address::identity),
        };
        let mut identities: Vec<String> = tools.iter().filter_map(identity).collect();
        identities.sort();
        identities.dedup();
        for tool in tools.iter_mut().filter(|tool| !tool.shared || tool.launch.is_some()) {
            let own = identity(tool).or(tool.address.as_ref().map(Address::identity));
            tool.lock = own.and_then(|identity| identities.binary_search(&identity).ok());
        }
        let background = (0..tools.len())
            .filter(|&at| tools[at].launch.is_some() && job.settings.tools[at].background);
        let background = background.map(ToolId::new).collect();
        let locks = identities.into_iter().map(AddressLock::new).collect();
        let mut all = Tools {
            tools,
            order,
            locks,
            lasting: Vec::new(),
            background,
            claim: site.claim.clone(),
        };
        all.lasting = all.locks_of(
            all.with_needs(&site.used).into_iter().filter(|&at| all.tools[at].launch.is_some()),
        );
        Ok(all)
    }

    pub fn channel(&self, tool: ToolId) -> &Channel {
        &self.tools[tool.index()].channel
    }

    /// A channel for questions that need no turn on the tool.
    pub fn onlooker(&self, tool: ToolId) -> Channel {
        self.channel(tool).with_link(self.tools[tool.index()].bare.clone())
    }

    pub fn speaks_grpc(&self, tool: ToolId) -> bool {
        !matches!(self.tools[tool.index()].address, None | Some(Address::Corba(_)))
    }

    pub fn uses_name(&self, registered: &str) -> bool {
        self.tools.iter().any(|tool| tool.registered.as_deref() == Some(registered))
    }

    pub fn describe(&self, tool: ToolId) -> ToolReport {
        let tool = &self.tools[tool.index()];
        ToolReport {
            name: tool.name.clone(),
            address: tool.address.as_ref().map(Address::to_string).unwrap_or_default(),
            ..ToolReport::default()
        }
    }

    /// Why a second worker could not have tools of its own, nor take turns on these.
    pub fn only_instance(&self, used: &[ToolId]) -> Option<String> {
        self.with_needs(used).into_iter().map(|at| &self.tools[at]).find_map(|tool| {
            match &tool.launch {
                Some(launch) if launch.fixed_address => Some(format!(
                    "`{}` is started at a fixed address; give it `{{port}}`",
                    tool.name
                )),
                None if tool.in_process.is_some() && !tool.shared => Some(format!(
                    "`{}` runs in the adapter's process, and is not `shared`",
                    tool.name
                )),
                _ => None,
            }
        })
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

    async fn take(
        &mut self,
        locks: Vec<usize>,
        notice: &mut impl FnMut(String),
    ) -> Result<(), Finding> {
        for lock in self.lasting.clone().into_iter().chain(locks) {
            self.locks[lock].acquire(notice).await.map_err(error)?;
        }
        Ok(())
    }

    /// Starts or looks up those of the tools that need it.
    pub async fn reach(
        &mut self,
        tools: &[ToolId],
        notice: &mut impl FnMut(String),
    ) -> Result<(), Finding> {
        self.take(Vec::new(), notice).await?;
        for finding in self.reap() {
            notice(format!("{} between two tests", finding.message));
        }
        // The others are still there for cleanup if one fails.
        let mut result = Ok(());
        for at in self.with_needs(tools) {
            let is_supplied = self.tools[at].needs.iter().all(|&need| {
                self.tools[need].launch.is_none() || self.tools[need].process.borrow().is_some()
            });
            if is_supplied {
                result = result.and(self.tools[at].reach().await);
            }
        }
        result
    }

    /// Gets the tools of a test for it alone.
    pub async fn acquire(
        &mut self,
        tools: &[ToolId],
        notice: &mut impl FnMut(String),
    ) -> Result<(), Finding> {
        if let Some(claim) = self.claim.clone() {
            self.take(Vec::new(), notice).await?;
            Box::pin(claim.hold(notice)).await.map_err(error)?;
        }
        self.take(self.locks_of(self.with_needs(tools).into_iter()), notice).await?;
        self.reach(tools, notice).await
    }

    pub fn release(&mut self) {
        for (at, lock) in self.locks.iter_mut().enumerate() {
            if !self.lasting.contains(&at) {
                lock.release();
            }
        }
    }

    /// Has the next test begin anew with a tool that gave no answer.
    pub fn forget(&mut self, tool: ToolId) {
        self.tools[tool.index()].forget();
    }

    /// Changes whenever one of these tools is started again, or is about to be.
    pub fn generation(&self, tools: &[ToolId]) -> u32 {
        let started = self
            .with_needs(tools)
            .into_iter()
            .map(|at| &self.tools[at])
            .filter(|tool| tool.launch.is_some());
        started
            .map(|tool| {
                tool.starts
                    + u32::from(
                        tool.process
                            .borrow_mut()
                            .as_mut()
                            .is_none_or(|process| process.exit().is_some()),
                    )
            })
            .sum()
    }

    pub fn any_started(&self) -> bool {
        self.tools.iter().any(|tool| tool.process.borrow().is_some())
    }

    pub fn any_exited(&self) -> bool {
        self.tools.iter().any(|tool| {
            tool.process.borrow_mut().as_mut().is_some_and(|process| process.exit().is_some())
        })
    }

    /// What the started tools have written since they were last asked.
    pub fn new_output(&self) -> impl Iterator<Item = (ToolId, String)> {
        (0..).zip(&self.tools).filter_map(|(at, tool)| {
            Some((ToolId(at), tool.process.borrow_mut().as_mut()?.new_output()?))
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
