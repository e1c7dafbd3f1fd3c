//! From the tools' settings to the tools of one worker.

use std::net::TcpListener;
use std::sync::Arc;

use ite_core::config::{ENCODING_KEY, Job, Setting, ToolSettings};
use ite_core::plan::ToolId;
use ite_core::{Diagnostic, Diagnostics};
use tempfile::TempDir;

use super::process::Launch;
use super::site::{self, Site};
use super::text::{self, Filling};
use super::tool::Tool;
use crate::access::TOKEN_VARIABLE;
use crate::block::Bindings;
use crate::link::{Address, GrpcOptions, Link, Tls};
use crate::secrets::Secrets;

/// The tools, and an order in which each comes after those whose addresses it uses.
pub fn resolve(
    job: &Arc<Job>,
    site: &Site,
    bindings: Option<&Bindings>,
    secrets: &mut Secrets,
) -> Result<(Vec<Tool>, Vec<usize>), Diagnostics> {
    let all = &job.settings.tools;
    let needs: Vec<Vec<usize>> = all
        .iter()
        .map(|tool| (0..all.len()).filter(|&other| mentions(tool, &all[other])).collect())
        .collect();
    let (mut tools, mut order) =
        (all.iter().map(|_| None).collect::<Vec<Option<Tool>>>(), Vec::new());
    // The ports stay bound until all are chosen, so that no two are the same.
    let mut listeners = Vec::new();
    while let Some(open) = tools.iter().position(Option::is_none) {
        let ready = (open..all.len())
            .find(|&at| tools[at].is_none() && needs[at].iter().all(|&need| tools[need].is_some()));
        let at = ready.ok_or_else(|| {
            all[open].name.error("the tools use each other's addresses in a cycle")
        })?;
        let mut filler = Filler {
            job,
            settings: &all[at],
            tools: &tools,
            secrets,
            secret: false,
            listener: None,
            folder: None,
        };
        let protocols = job
            .suite
            .tools
            .get(at)
            .into_iter()
            .flat_map(|tool| &tool.protocols)
            .map(|id| &job.suite.interface[*id]);
        let (own, others): (Vec<_>, Vec<_>) = protocols.partition(|protocol| protocol.own);
        let is_called =
            site.used.contains(&ToolId::new(at)) && (own.is_empty() || !others.is_empty());
        let provided = own
            .iter()
            .filter_map(|own| Some((own.name.clone(), bindings?.provided.get(&own.name)?.clone())));
        let in_process = bindings.and_then(|bindings| bindings.links.get(&all[at].name.text));
        let mut tool = filler.tool(is_called, in_process)?;
        listeners.push(filler.listener);
        (tool.needs, tool.provided) = (needs[at].clone(), provided.collect());
        tool.has_scripts = others.iter().any(|own| job.suite.interface[own.origin.file].script);
        tool.claim = site.claim.clone().filter(|_| tool.registered.is_some());
        tool.relink();
        tools[at] = Some(tool);
        order.push(at);
    }
    Ok((tools.into_iter().flatten().collect(), order))
}

fn mentions(tool: &ToolSettings, other: &ToolSettings) -> bool {
    let placeholder = format!("{{{}.address}}", other.name.text);
    let tables = tool.env.iter().chain(&tool.metadata).map(|(_, value)| value);
    tool.address
        .iter()
        .chain(&tool.command)
        .chain(&tool.cwd)
        .chain(tables)
        .any(|setting| setting.text.contains(&placeholder))
}

struct Filler<'a> {
    job: &'a Arc<Job>,
    settings: &'a ToolSettings,
    tools: &'a [Option<Tool>],
    secrets: &'a mut Secrets,
    /// Whatever comes from the environment is a secret.
    secret: bool,
    listener: Option<TcpListener>,
    folder: Option<TempDir>,
}

/// A port for a tool that starts later. No other tool of this process gets it.
fn free_port() -> std::io::Result<TcpListener> {
    static GIVEN: std::sync::Mutex<Vec<u16>> = std::sync::Mutex::new(Vec::new());
    let mut given = crate::lock(&GIVEN);
    let forgotten = given.len().saturating_sub(1000);
    given.drain(..forgotten);
    loop {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let port = listener.local_addr()?.port();
        if !given.contains(&port) {
            given.push(port);
            return Ok(listener);
        }
    }
}

impl Filler<'_> {
    fn tool(
        &mut self,
        is_called: bool,
        in_process: Option<&Arc<dyn Link>>,
    ) -> Result<Tool, Diagnostic> {
        let (settings, root) = (self.settings, &self.job.settings.root);
        let mut tool = Tool::new(self.job, settings);
        let token = self.token()?;
        tool.launch = self.launch(token.as_deref())?;
        tool.address = match (&settings.address, self.listener.is_some()) {
            (Some(setting), _) => Some(
                Address::parse(&self.fill(setting, false)?, root)
                    .map_err(|cause| setting.error(cause))?,
            ),
            (None, true) => {
                Address::parse(&format!("127.0.0.1:{}", self.port(&settings.name)?), root).ok()
            }
            (None, false) => None,
        };
        tool.registered = settings.registered.as_ref().map(text::plain).transpose()?;
        let is_remote = tool.address.is_some() || tool.registered.is_some();
        tool.in_process = in_process.filter(|_| !is_remote && tool.launch.is_none()).cloned();
        if is_called && !is_remote && tool.in_process.is_none() {
            return Err(settings.name.error(match tool.launch {
                None => "the tool needs an `address` or a `command`, or an adapter that runs it in process",
                Some(_) => "the tool needs an `address`, or `{port}` in its command",
            }));
        }
        let tls = site::tls(settings.tls.as_ref(), tool.address.as_ref(), root)?
            .as_ref()
            .map(Tls::new)
            .transpose();
        if settings.tls.is_some() && matches!(tool.address, Some(Address::Corba(_))) {
            return Err(settings.name.error("a CORBA address cannot have `tls`"));
        }
        tool.options = GrpcOptions {
            tls: tls.map_err(|cause| settings.name.error(cause))?,
            token: token
                .map(TryInto::try_into)
                .transpose()
                .map_err(|_| settings.name.error("a token may hold only printable ASCII"))?,
            message_size: self.job.settings.limits.message_size,
        };
        for (key, value) in &settings.metadata {
            tool.channel = tool
                .channel
                .with_metadata(key, self.fill(value, true)?)
                .map_err(|cause| value.error(cause))?;
        }
        if settings.gzip {
            tool.channel = tool
                .channel
                .with_metadata(ENCODING_KEY, "gzip")
                .map_err(|cause| settings.name.error(cause))?;
        }
        tool.launch.iter_mut().for_each(|launch| launch.folder = self.folder.take());
        Ok(tool)
    }

    /// A started tool gets a new one, unless the project names it.
    fn token(&mut self) -> Result<Option<String>, Diagnostic> {
        let settings = self.settings;
        let named = settings.token.as_ref().or(settings
            .env
            .iter()
            .find(|(key, _)| key == TOKEN_VARIABLE)
            .map(|(_, value)| value));
        match named {
            Some(setting) => self
                .fill(setting, true)
                .inspect(|token| self.secrets.add(token.as_bytes()))
                .map(Some),
            None if settings.command.is_empty() => Ok(None),
            None => {
                let token = uuid::Uuid::new_v4().simple().to_string();
                self.secrets.add_passing(&token);
                Ok(Some(token))
            }
        }
    }

    fn launch(&mut self, token: Option<&str>) -> Result<Option<Launch>, Diagnostic> {
        let (settings, root) = (self.settings, &self.job.settings.root);
        let command = settings
            .command
            .iter()
            .map(|part| self.fill(part, false))
            .collect::<Result<Vec<_>, _>>()?;
        let Some((program, arguments)) = command.split_first() else { return Ok(None) };
        let mut env: Vec<_> = settings
            .env
            .iter()
            .map(|(key, value)| Ok((key.clone(), self.fill(value, false)?)))
            .collect::<Result<_, Diagnostic>>()?;
        env.extend(token.map(|token| (TOKEN_VARIABLE.to_owned(), token.to_owned())));
        Ok(Some(Launch {
            program: match &self.job.settings.ite {
                Some(own) if program == "ite" => own.clone(),
                _ if program.contains('/') => root.join(program),
                _ => program.into(),
            },
            arguments: arguments.to_vec(),
            env,
            cwd: root.join(
                settings
                    .cwd
                    .as_ref()
                    .map(|cwd| self.fill(cwd, false))
                    .transpose()?
                    .unwrap_or_default(),
            ),
            timeout: settings.start_timeout,
            fixed_address: settings
                .address
                .as_ref()
                .is_some_and(|a| !a.text.contains("{port}") && !a.text.contains("{tmp}")),
            folder: None,
        }))
    }

    fn fill(&mut self, setting: &Setting, secret: bool) -> Result<String, Diagnostic> {
        self.secret = secret;
        text::fill(&setting.text, setting, self, 0)
    }

    fn port(&mut self, setting: &Setting) -> Result<u16, Diagnostic> {
        let listener = self.listener.take().map_or_else(free_port, Ok);
        let address = listener.and_then(|listener| self.listener.insert(listener).local_addr());
        address.map(|address| address.port()).map_err(|error| {
            setting
                .error(format!("cannot find a free port: {}", ite_core::diagnostic::cause(&error)))
        })
    }
}

impl Filling for Filler<'_> {
    fn took(&mut self, value: &str) {
        if self.secret {
            self.secrets.add(value.as_bytes());
        }
    }

    fn placeholder(&mut self, name: &str, setting: &Setting) -> Result<Option<String>, Diagnostic> {
        Ok(Some(match (name, name.strip_suffix(".address")) {
            ("port" | "tmp", _) if self.settings.command.is_empty() => {
                return Err(setting.error(format!("`{{{name}}}` needs a `command`")));
            }
            ("port", _) => self.port(setting)?.to_string(),
            ("tmp", _) => {
                let folder = self.folder.take().map_or_else(|| TempDir::with_prefix("ite-"), Ok);
                let folder = folder.map_err(|error| {
                    setting.error(format!(
                        "cannot make a temporary folder: {}",
                        ite_core::diagnostic::cause(&error)
                    ))
                })?;
                self.folder.insert(folder).path().display().to_string()
            }
            (_, Some(tool)) => {
                let other = self
                    .tools
                    .iter()
                    .flatten()
                    .find(|other| other.name == tool)
                    .and_then(|other| other.address.as_ref());
                other
                    .ok_or_else(|| {
                        setting.error(format!("there is no tool `{tool}` with an address"))
                    })?
                    .to_string()
            }
            _ => return Ok(None),
        }))
    }
}
