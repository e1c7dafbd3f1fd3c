//! Fills in the variables and placeholders of the tools' settings.

use std::net::TcpListener;
use std::sync::Arc;

use ite_core::config::{Job, Setting, ToolSettings};
use ite_core::plan::ToolId;
use ite_core::{Diagnostic, Diagnostics};
use tempfile::TempDir;

use super::Tool;
use super::process::Launch;
use crate::block::Bindings;
use crate::channel::Channel;
use crate::link::{Address, Broken, GrpcLink, Link};
use crate::secrets::Secrets;

/// The tools, and an order in which each comes after those whose addresses it uses.
pub fn resolve(
    job: &Job,
    used: &[ToolId],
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
        let is_called = used.contains(&ToolId::new(at)) && (own.is_empty() || !others.is_empty());
        let provided = own
            .iter()
            .filter_map(|own| Some((own.name.clone(), bindings?.provided.get(&own.name)?.clone())));
        let tool = filler.tool(is_called, bindings, provided.collect())?;
        listeners.push(filler.listener);
        tools[at] = Some(Tool { needs: needs[at].clone(), ..tool });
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
    job: &'a Job,
    settings: &'a ToolSettings,
    tools: &'a [Option<Tool>],
    secrets: &'a mut Secrets,
    listener: Option<TcpListener>,
    folder: Option<TempDir>,
}

/// The text up to the `}` that closes a `{` before it, and the text after that.
fn split_at_close(text: &str) -> Option<(&str, &str)> {
    let mut open = 1;
    let end = text.find(|c| {
        open += i32::from(c == '{') - i32::from(c == '}');
        open == 0
    })?;
    Some((&text[..end], &text[end + 1..]))
}

impl Filler<'_> {
    fn tool(
        &mut self,
        is_called: bool,
        bindings: Option<&Bindings>,
        provided: Vec<(String, Arc<dyn Link>)>,
    ) -> Result<Tool, Diagnostic> {
        let (settings, root) = (self.settings, &self.job.settings.root);
        let command = settings
            .command
            .iter()
            .map(|part| self.fill(part, false))
            .collect::<Result<Vec<_>, _>>()?;
        let env = settings
            .env
            .iter()
            .map(|(key, value)| Ok((key.clone(), self.fill(value, false)?)))
            .collect::<Result<_, Diagnostic>>()?;
        let cwd = root.join(
            settings.cwd.as_ref().map(|cwd| self.fill(cwd, false)).transpose()?.unwrap_or_default(),
        );
        let address = match (&settings.address, self.listener.is_some()) {
            (Some(setting), _) => Some(
                Address::parse(&self.fill(setting, false)?, root)
                    .map_err(|cause| setting.error(cause))?,
            ),
            (None, true) => {
                Address::parse(&format!("127.0.0.1:{}", self.port(&settings.name)?), root).ok()
            }
            (None, false) => None,
        };
        let own = bindings
            .filter(|_| command.is_empty())
            .and_then(|bindings| bindings.links.get(&settings.name.text));
        let link: Arc<dyn Link> = match (&address, own) {
            (Some(address), _) if command.is_empty() => Arc::new(GrpcLink::new(address.clone())),
            (None, Some(link)) => link.clone(),
            (None, None) if is_called => {
                return Err(settings.name.error(match command.is_empty() {
                    true => "the tool needs an `address` or a `command`, or an adapter that runs it in process",
                    false => "the tool needs an `address`, or `{port}` in its command",
                }));
            }
            _ => Arc::new(Broken(format!("the tool `{}` did not start", settings.name.text))),
        };
        let mut channel = Channel::new(link.clone());
        for (key, value) in &settings.metadata {
            channel = channel
                .with_metadata(key, self.fill(value, true)?)
                .map_err(|cause| value.error(cause))?;
        }
        let launch = command.split_first().map(|(program, arguments)| Launch {
            program: match &self.job.settings.ite {
                Some(own) if program == "ite" => own.clone(),
                _ if program.contains('/') => root.join(program),
                _ => program.into(),
            },
            arguments: arguments.to_vec(),
            env,
            cwd,
            timeout: settings.start_timeout,
            fixed_address: settings
                .address
                .as_ref()
                .is_some_and(|a| !a.text.contains("{port}") && !a.text.contains("{tmp}")),
            _folder: self.folder.take(),
        });
        let mut tool = Tool { address, launch, provided, ..Tool::new(settings, channel) };
        tool.reach_through(link);
        Ok(tool)
    }

    /// With `secret`, whatever comes from the environment is one.
    fn fill(&mut self, setting: &Setting, secret: bool) -> Result<String, Diagnostic> {
        self.fill_text(&setting.text, setting, secret, 0)
    }

    fn fill_text(
        &mut self,
        mut text: &str,
        setting: &Setting,
        secret: bool,
        depth: u32,
    ) -> Result<String, Diagnostic> {
        let mut filled = String::new();
        while let Some(at) = text.find(['$', '{']) {
            filled.push_str(&text[..at]);
            text = &text[at..];
            let (value, rest) = if let Some(rest) = text.strip_prefix("$${") {
                ("${".to_owned(), rest)
            } else if let Some(inner) = text.strip_prefix("${").filter(|_| depth < 16) {
                let (inner, rest) =
                    split_at_close(inner).ok_or_else(|| setting.error("a `${` is never closed"))?;
                (self.variable(inner, setting, secret, depth)?, rest)
            } else if let Some((name, rest)) =
                text.strip_prefix('{').and_then(|inner| inner.split_once('}'))
                && let Some(value) = self.placeholder(name, setting)?
            {
                (value, rest)
            } else {
                (text[..1].to_owned(), &text[1..])
            };
            filled.push_str(&value);
            text = rest;
        }
        Ok(filled + text)
    }

    /// `NAME` or `NAME:-default`
    fn variable(
        &mut self,
        text: &str,
        setting: &Setting,
        secret: bool,
        depth: u32,
    ) -> Result<String, Diagnostic> {
        let (name, default) =
            text.split_once(":-").map_or((text, None), |(name, default)| (name, Some(default)));
        if name.is_empty()
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
        {
            return Err(setting
                .error("a variable is written `${NAME}` or `${NAME:-default}`")
                .label("write `$${` for a plain `${`"));
        }
        match (crate::engine::environment(name), default) {
            (Ok(value), _) if !value.is_empty() || default.is_none() => {
                if secret {
                    self.secrets.add(value.as_bytes());
                }
                Ok(value)
            }
            (_, Some(default)) => self.fill_text(default, setting, secret, depth + 1),
            (unset, None) => unset.map_err(|cause| {
                setting.error(cause).label(format!("set it, or write `${{{name}:-default}}`"))
            }),
        }
    }

    /// Nothing for braces that are no placeholder, such as those of JSON.
    fn placeholder(&mut self, name: &str, setting: &Setting) -> Result<Option<String>, Diagnostic> {
        Ok(Some(match (name, name.strip_suffix(".address")) {
            ("port" | "tmp", _) if self.settings.command.is_empty() => {
                return Err(setting.error(format!("`{{{name}}}` needs a `command`")));
            }
            ("port", _) => self.port(setting)?.to_string(),
            ("tmp", _) => {
                let folder = self.folder.take().map_or_else(|| TempDir::with_prefix("ite-"), Ok);
                let folder = folder.map_err(|error| {
                    setting
                        .error(format!("cannot make a temporary folder: {}", crate::cause(&error)))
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

    fn port(&mut self, setting: &Setting) -> Result<u16, Diagnostic> {
        let listener = self.listener.take().map_or_else(|| TcpListener::bind("127.0.0.1:0"), Ok);
        let address = listener.and_then(|listener| self.listener.insert(listener).local_addr());
        address.map(|address| address.port()).map_err(|error| {
            setting.error(format!("cannot find a free port: {}", crate::cause(&error)))
        })
    }
}
