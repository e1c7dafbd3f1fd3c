//! The tool's side of tool access.

use std::collections::{HashMap, VecDeque};
use std::os::unix::process::CommandExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use ite_core::config::{COMMAND_KEY, DEFAULT_MESSAGE_SIZE, SYSTEM_INTERFACE_KEY};
use ite_core::interface::TOOL_ACCESS;
use prost_types::Timestamp;
use subtle::ConstantTimeEq;

use super::about::About;
use super::{Handler, METADATA, MetadataMap, Pending, Service, Status, files, header};
use crate::access::*;
use crate::lock;

/// How many named commands are remembered.
const MAX_COMMANDS: usize = 10_000;

struct Access {
    about: About,
    protocols: Vec<String>,
    /// The tool's clock, and the machine's, when it was last set.
    synced: Mutex<(SystemTime, SystemTime)>,
    /// By name, and their names in the order of their first use.
    executions: Mutex<(HashMap<String, Execution>, VecDeque<String>)>,
    is_restarting: AtomicBool,
}

impl Access {
    fn now(&self) -> Option<Timestamp> {
        let (own, machine) = *lock(&self.synced);
        own.checked_add(machine.elapsed().unwrap_or_default()).map(Into::into)
    }

    fn check_token(&self) -> Result<(), Status> {
        let Some(token) = &self.about.token else {
            return Err(Status::permission_denied(format!(
                "this needs a token, and the tool was started without {TOKEN_VARIABLE}"
            )));
        };
        match header(TOKEN_KEY) {
            Some(given) if given.as_bytes().ct_eq(token.as_bytes()).into() => Ok(()),
            _ => Err(Status::unauthenticated("this needs the tool's `token` in ite.toml")),
        }
    }

    fn folder(&self) -> Result<&std::path::Path, Status> {
        self.check_token()?;
        self.about
            .folder
            .as_deref()
            .ok_or_else(|| Status::failed_precondition("the tool has no folder for files"))
    }

    /// Admits a call of one of the tool's own methods, and times it if it has a name.
    async fn attend<T>(&self, protocol: &str, answer: Pending<T>) -> Result<T, Status> {
        if self.about.is_guarded {
            self.check_token()?;
        }
        let offered = self.about.system_interfaces.get(protocol);
        if let Some((offered, named)) = offered
            .zip(header(SYSTEM_INTERFACE_KEY))
            .filter(|(offered, named)| !offered.contains(named))
        {
            return Err(Status::failed_precondition(format!(
                "{protocol} has no system interface {named:?}: it has {}",
                offered.join(", ")
            )));
        }
        let Some(name) = header(COMMAND_KEY) else { return answer.await };
        let start = self.now();
        self.note(&name, Execution { start, end: None });
        let result = answer.await;
        self.note(&name, Execution { start, end: self.now() });
        result
    }

    fn note(&self, name: &str, execution: Execution) {
        let (all, order) = &mut *lock(&self.executions);
        if all.insert(name.to_owned(), execution).is_none() {
            order.push_back(name.to_owned());
        }
        if order.len() > MAX_COMMANDS {
            order.pop_front().map(|oldest| all.remove(&oldest));
        }
    }

    fn info(&self) -> ToolInfo {
        let program = || {
            std::env::current_exe()
                .ok()?
                .file_name()
                .map(|name| name.to_string_lossy().into_owned())
        };
        let library = Component {
            name: "ite-runtime".to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            comment: String::new(),
        };
        ToolInfo {
            tool: self
                .about
                .tool
                .clone()
                .or_else(|| Some(Component { name: program()?, ..Component::default() })),
            host: super::host_name(),
            components: self.about.components.iter().cloned().chain([library]).collect(),
        }
    }

    fn restart(&self) -> Result<(), Status> {
        self.check_token()?;
        if let Some(restart) = &self.about.restart {
            restart();
            return Ok(());
        }
        let program =
            std::env::current_exe().map_err(|error| Status::internal(error.to_string()))?;
        self.is_restarting.store(true, Ordering::SeqCst);
        std::thread::spawn(move || {
            // The reply has to be out first.
            std::thread::sleep(Duration::from_millis(50));
            eprintln!(
                "error: cannot restart: {}",
                std::process::Command::new(program).args(std::env::args_os().skip(1)).exec()
            );
            std::process::exit(1);
        });
        Ok(())
    }
}

/// The calls that a sequence may hold are those of `tool`.
async fn run_sequence(tool: Arc<Service>, sequence: Sequence) -> Result<SequenceResult, Status> {
    let (outer, mut results) = (super::metadata().into_headers(), Vec::<CommandResult>::new());
    for command in sequence.commands {
        if results.last().is_some_and(|last| last.code != 0) {
            break;
        } else if !command.pause().is_zero() {
            tokio::time::sleep(command.pause()).await;
        }
        let (own, mut headers) = (http::HeaderMap::try_from(&command.metadata), outer.clone());
        let answer = match (tool.handler(&command.method), own) {
            (Ok(Handler::Unary(handler)), Ok(own)) => {
                headers.extend(own);
                METADATA
                    .scope(MetadataMap::from_headers(headers), async {
                        handler(Bytes::from(command.request)).await
                    })
                    .await
            }
            (Ok(_), _) => Err(Status::invalid_argument(
                "a command cannot stream, and its metadata has to fit in headers",
            )),
            (Err(status), _) => Err(status),
        };
        results.push(match answer {
            Ok(reply) => CommandResult { reply: reply.into(), ..CommandResult::default() },
            // An error whose code is OK must not pass for a reply.
            Err(status) => CommandResult {
                code: (status.code() as u32).max(1),
                message: status.message().to_owned(),
                details: status.details().to_vec(),
                reply: Vec::new(),
            },
        });
    }
    Ok(SequenceResult { results })
}

fn attended<I: 'static, O: 'static>(
    access: &Arc<Access>,
    path: &str,
    handler: Arc<dyn Fn(I) -> Pending<O> + Send + Sync>,
) -> Arc<dyn Fn(I) -> Pending<O> + Send + Sync> {
    let place = Arc::new((access.clone(), super::protocol_of(path).to_owned()));
    Arc::new(move |input| {
        let (place, answer) = (place.clone(), handler(input));
        Box::pin(async move { place.0.attend(&place.1, answer).await })
    })
}

impl Service {
    /// A tool that serves tool access by itself keeps its own methods.
    pub(super) fn with_access(mut self) -> Service {
        self.about.token = self
            .about
            .token
            .or(std::env::var(TOKEN_VARIABLE).ok())
            .filter(|token| !token.is_empty());
        let (now, protocols) = (
            SystemTime::now(),
            self.protocols().into_iter().filter(|name| name != TOOL_ACCESS).collect(),
        );
        let access = &Arc::new(Access {
            about: self.about.clone(),
            protocols,
            synced: Mutex::new((now, now)),
            executions: Mutex::default(),
            is_restarting: AtomicBool::new(false),
        });
        for (path, handler) in &mut self.handlers {
            *handler = match handler.clone() {
                Handler::Unary(handler) => Handler::Unary(attended(access, path, handler)),
                Handler::Stream(handler) => Handler::Stream(attended(access, path, handler)),
            };
        }
        let all = Service::default()
            .unary(
                "/ite.v1.ToolAccess/GetInfo",
                access,
                |access, ()| async move { Ok(access.info()) },
            )
            .unary("/ite.v1.ToolAccess/GetSystemInformation", access, |access, ()| async move {
                Ok(SystemInfo { components: access.about.system.clone() })
            })
            .unary("/ite.v1.ToolAccess/GetProtocolInformation", access, |access, ()| async move {
                let info = |name: &String| ProtocolInfo {
                    name: name.clone(),
                    system_interfaces: access
                        .about
                        .system_interfaces
                        .get(name)
                        .cloned()
                        .unwrap_or_default(),
                };
                Ok(ProtocolList { protocols: access.protocols.iter().map(info).collect() })
            })
            .unary(PING, access, |access, ()| async move {
                match access.is_restarting.load(Ordering::SeqCst) {
                    true => Err(Status::unavailable("the tool is restarting")),
                    false => Ok(Clock { time: access.now() }),
                }
            })
            .unary(RESTART, access, |access, ()| async move { access.restart() })
            .unary("/ite.v1.ToolAccess/SyncTime", access, |access, clock: Clock| async move {
                let time = clock
                    .time
                    .and_then(|time| time.try_into().ok())
                    .ok_or_else(|| Status::invalid_argument("this is no time"))?;
                *lock(&access.synced) = (time, SystemTime::now());
                Ok(())
            })
            .unary(
                "/ite.v1.ToolAccess/GetExecutionInformation",
                access,
                |access, name: CommandName| async move {
                    lock(&access.executions).0.get(&name.command).cloned().ok_or_else(|| {
                        Status::not_found(format!("no command was named {:?}", name.command))
                    })
                },
            )
            .unary("/ite.v1.ToolAccess/PutFile", access, |access, file: File| async move {
                files::put(access.folder()?, &file.path, &file.content)
            })
            .unary("/ite.v1.ToolAccess/GetFile", access, |access, FileName { path }| async move {
                Ok(File {
                    content: files::get(
                        access.folder()?,
                        &path,
                        access.about.message_size.unwrap_or(DEFAULT_MESSAGE_SIZE),
                    )?,
                    path,
                })
            })
            .and(self);
        Service::default().unary(RUN_SEQUENCE, &Arc::new(all.clone()), run_sequence).and(all)
    }
}
