//! CORBA: GIOP over TCP. Protobuf bytes go in and come out, and are transcoded by the OMG types
//! that the interface keeps. A request is only sent again where the tool forwards it.

mod answer;
mod cdr;
mod data;
mod giop;
mod mapping;
mod numbers;
mod reference;
mod typecode;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use ite_core::config::{Job, LongDouble, REFERENCE_KEY};
use ite_core::interface::Method;
use ite_core::interface::omg::{Body, Operation, Type};
use ite_core::{Failure, Interface, ToolError, Value, wire};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::eager::Eagerness;
use super::{Call, Link, LinkFuture, Receiver, Sender};
use crate::channel::undecodable;
use crate::lock;
pub use answer::decode_reply;
use cdr::{Dialect, Outcome, Writer};
use giop::{Reply, Request};
use mapping::Mapping;
use reference::Ior;
pub use reference::Reference;

const MAX_FORWARDS: usize = 8;
/// Where so many references lead is remembered.
const MAX_KNOWN: usize = 10_000;

type Arguments<'a> = &'a (dyn Fn(&mut Writer) -> Outcome + Sync);

/// A connection carries one request at a time.
struct Connection {
    endpoint: (String, u16),
    dialect: Dialect,
    socket: BufReader<TcpStream>,
}

/// A link that speaks GIOP.
pub struct CorbaLink {
    job: Arc<Job>,
    root: Arc<Reference>,
    long_double: Option<LongDouble>,
    /// Each method's index, and whether wide text may come back from it.
    methods: HashMap<String, (usize, bool)>,
    /// Where each reference has last answered. The tool's own has no text.
    known: Mutex<HashMap<Vec<u8>, Arc<Reference>>>,
    idle: Mutex<Vec<Connection>>,
    requests: AtomicU32,
    /// The tool's own object has been found.
    has_answered: AtomicBool,
    eagerness: Eagerness,
}

#[derive(Clone, Copy)]
struct Invocation<'a> {
    operation: &'a str,
    oneway: bool,
    needs_wide: bool,
    arguments: Arguments<'a>,
}

const PROBE: Invocation = Invocation {
    operation: "_non_existent",
    oneway: false,
    needs_wide: false,
    arguments: &|_| Ok(()),
};

/// Whether a reply to the operation may hold wide text.
fn returns_wide(interface: &Interface, operation: &Operation) -> bool {
    let raised: Vec<Type> = operation.raises.iter().cloned().map(Type::Named).collect();
    let mut open: Vec<&Type> = operation
        .parameters
        .iter()
        .filter(|own| own.returned)
        .map(|own| &own.ty)
        .chain(&operation.result)
        .chain(&raised)
        .collect();
    let mut seen = HashSet::new();
    while let Some(ty) = open.pop() {
        match ty {
            Type::WideChar | Type::String { wide: true, .. } | Type::Any => return true,
            Type::Sequence(inner, _) | Type::Array(inner, _) => open.push(inner),
            Type::Named(name) if seen.insert(name) => {
                match interface.omg.get(name).map(|own| &own.body) {
                    Some(
                        Body::Struct(members) | Body::Exception(members) | Body::Union(_, members),
                    ) => open.extend(members.iter().map(|own| &own.ty)),
                    Some(Body::Alias(inner)) => open.push(inner),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    false
}

fn unsendable(cause: String) -> Failure {
    Failure::NoAnswer(format!("the request cannot be sent: {cause}"))
}

impl CorbaLink {
    /// A link to the object `root`, with the OMG types of the job's interface.
    pub fn new(job: Arc<Job>, root: Arc<Reference>, long_double: Option<LongDouble>) -> CorbaLink {
        let interface = &job.suite.interface;
        let methods = interface.methods.iter().enumerate().filter_map(|(at, own)| {
            Some((own.path.clone(), (at, returns_wide(interface, own.operation.as_ref()?))))
        });
        let (methods, (known, idle, requests, has_answered, eagerness)) =
            (methods.collect(), Default::default());
        CorbaLink {
            job,
            root,
            long_double,
            methods,
            known,
            idle,
            requests,
            has_answered,
            eagerness,
        }
    }

    async fn operate(
        &self,
        object: &[u8],
        method: &Method,
        operation: &Operation,
        needs_wide: bool,
        request: &Bytes,
    ) -> Result<Bytes, Failure> {
        let interface = &self.job.suite.interface;
        let request = Value::from(
            wire::decode_fields(interface, method.request, request).map_err(unsendable)?,
        );
        let sent =
            operation.parameters.iter().filter(|own| own.sent).enumerate().map(|(at, own)| {
                Mapping(interface)
                    .data(&own.ty, mapping::member(&request, at), 0)
                    .map(|data| (own, data))
                    .map_err(|cause| format!("`{}`: {cause}", own.name))
            });
        let sent = sent.collect::<Outcome<Vec<_>>>().map_err(unsendable)?;
        let arguments = |writer: &mut Writer| {
            sent.iter().try_for_each(|(own, data)| {
                writer
                    .data(&interface.omg, &own.ty, data)
                    .map_err(|cause| format!("`{}`: {cause}", own.name))
            })?;
            // The values of its `context` clause: none.
            (!operation.context.is_empty()).then(|| writer.ulong(0));
            Ok(())
        };
        let invocation = Invocation {
            operation: &operation.name,
            oneway: operation.oneway,
            needs_wide,
            arguments: &arguments,
        };
        // Nothing would tell of a forward otherwise.
        if operation.oneway && !lock(&self.known).contains_key(object) {
            Box::pin(self.invoke(object, PROBE)).await?;
        }
        match self.invoke(object, invocation).await? {
            Some(reply) => answer::results(interface, operation, method.reply, &reply),
            None => Ok(Bytes::new()),
        }
    }

    /// Calls the reference with this text, or the tool's own.
    async fn invoke(
        &self,
        object: &[u8],
        invocation: Invocation<'_>,
    ) -> Result<Option<Reply>, Failure> {
        let known = lock(&self.known).get(object).cloned();
        let target = match &known {
            Some(target) => target.clone(),
            None => Box::pin(self.find(object)).await?,
        };
        let mut result = self.follow(target, invocation).await;
        // A server says the same of a mistyped key as of an object that a test has destroyed.
        if object.is_empty()
            && !self.has_answered.load(Ordering::Relaxed)
            && let Ok((Some(reply), _)) = &result
        {
            match answer::body(&self.job.suite.interface, reply) {
                Err(Failure::Tool(error)) if error.name == "OBJECT_NOT_EXIST" => {
                    result = Err(Failure::NoAnswer(format!(
                        "the server has no object at {}",
                        self.root.text
                    )))
                }
                _ => self.has_answered.store(true, Ordering::Relaxed),
            }
        }
        let mut all = lock(&self.known);
        match &result {
            Ok((_, target)) if known.is_some_and(|known| Arc::ptr_eq(&known, target)) => {}
            Ok((_, target)) => {
                (all.len() >= MAX_KNOWN).then(|| all.clear());
                all.insert(object.to_vec(), target.clone());
            }
            Err(_) => drop(all.remove(object)),
        }
        result.map(|(reply, _)| reply)
    }

    async fn find(&self, object: &[u8]) -> Result<Arc<Reference>, Failure> {
        let start = match Reference::parse(&String::from_utf8_lossy(object)) {
            None if object.is_empty() => self.root.clone(),
            parsed => parsed
                .unwrap_or(Err("a reference is `IOR:…`, `corbaloc:…` or `corbaname:…`".to_owned()))
                .map_err(unsendable)?
                .into(),
        };
        if start.name.is_empty() {
            return Ok(start);
        }
        let arguments = |writer: &mut Writer| {
            writer.ulong(start.name.len() as u32);
            start.name.iter().flatten().try_for_each(|part| writer.string(part))
        };
        let reply = self
            .follow(
                start.clone(),
                Invocation { operation: "resolve", arguments: &arguments, ..PROBE },
            )
            .await?
            .0;
        let found =
            reply.iter().map(|reply| answer::body(&self.job.suite.interface, reply)?.ior()).next();
        // The naming service's refusal is not the tool's answer.
        found.unwrap_or(Err(undecodable("it is empty"))).map(Arc::new).map_err(|failure| {
            Failure::NoAnswer(format!("{} cannot be resolved: {failure}", start.text))
        })
    }

    /// Gives the reply, and the reference that gave it.
    async fn follow(
        &self,
        mut target: Arc<Reference>,
        invocation: Invocation<'_>,
    ) -> Result<(Option<Reply>, Arc<Reference>), Failure> {
        for _ in 0..MAX_FORWARDS {
            let reply = self.exchange(&target, invocation).await?;
            match reply.as_ref().map(Reply::open).transpose().map_err(undecodable)? {
                Some((_, status, mut body)) if answer::FORWARDS.contains(&status) => {
                    target = body.ior()?.into()
                }
                _ => return Ok((reply, target)),
            }
        }
        Err(Failure::NoAnswer(format!("the request was forwarded more than {MAX_FORWARDS} times")))
    }

    async fn exchange(
        &self,
        target: &Reference,
        invocation: Invocation<'_>,
    ) -> Result<Option<Reply>, Failure> {
        let Invocation { operation, oneway, needs_wide, arguments } = invocation;
        let (request, most) = (
            Request {
                id: self.requests.fetch_add(1, Ordering::Relaxed),
                key: &target.key,
                operation,
                oneway,
            },
            self.job.settings.limits.message_size,
        );
        let mut encoded = Err(String::new());
        for &dialect in target
            .dialects
            .iter()
            .filter(|own| own.minor > 0 || !needs_wide || target.dialects.len() == 1)
        {
            let dialect =
                Dialect { long_double: self.long_double.unwrap_or(dialect.long_double), ..dialect };
            encoded = request.encode(dialect, arguments).map(|bytes| (dialect, bytes));
            if encoded.is_ok() {
                break;
            }
        }
        let (dialect, bytes) = encoded.map_err(unsendable)?;
        let mut connection = match self.take_idle(target, dialect) {
            Some(connection) => connection,
            None => {
                let refused = |error| {
                    Failure::NoAnswer(format!(
                        "cannot connect to {}: {}",
                        target.text,
                        ite_core::diagnostic::cause(&error)
                    ))
                };
                Connection {
                    endpoint: target.endpoints[0].clone(),
                    dialect,
                    socket: BufReader::new(Box::pin(target.connect()).await.map_err(refused)?),
                }
            }
        };
        connection.socket.write_all(&bytes).await.map_err(|error| {
            Failure::NoAnswer(format!(
                "the connection was lost: {}",
                ite_core::diagnostic::cause(&error)
            ))
        })?;
        let reply = match oneway {
            true => None,
            false => Some(
                self.eagerness
                    .wait(Reply::receive(&mut connection.socket, dialect, most))
                    .await
                    .map_err(Failure::NoAnswer)?,
            ),
        };
        if reply
            .as_ref()
            .map(Reply::open)
            .transpose()
            .map_err(undecodable)?
            .is_some_and(|(id, ..)| id != request.id)
        {
            return Err(Failure::NoAnswer("the tool answered another request".to_owned()));
        }
        lock(&self.idle).push(connection);
        Ok(reply)
    }

    fn take_idle(&self, target: &Reference, dialect: Dialect) -> Option<Connection> {
        let mut idle = lock(&self.idle);
        // A server closes idle connections, and has nothing else to say on one.
        let is_quiet = |socket: &BufReader<TcpStream>| {
            socket.buffer().is_empty()
                && socket
                    .get_ref()
                    .try_read(&mut [0])
                    .is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
        };
        idle.retain(|own| is_quiet(&own.socket));
        idle.iter()
            .rposition(|own| own.dialect == dialect && own.endpoint == target.endpoints[0])
            .map(|at| idle.swap_remove(at))
    }
}

impl cdr::Reader<'_> {
    fn ior(&mut self) -> Result<Reference, Failure> {
        Ior::read(self).and_then(|ior| ior.locate()).map_err(undecodable)
    }
}

fn unimplemented() -> Failure {
    ToolError::status(12, "a CORBA server has only the operations of OMG IDL", Bytes::new()).into()
}

impl Link for CorbaLink {
    fn call<'a>(&'a self, call: Call<'a>, request: Bytes) -> LinkFuture<'a, Bytes> {
        Box::pin(async move {
            let object = call.metadata.get(REFERENCE_KEY).map_or(&[][..], |text| text.as_bytes());
            let found = self
                .methods
                .get(call.path)
                .map(|(at, needs_wide)| (&self.job.suite.interface.methods[*at], *needs_wide));
            match found.and_then(|(method, needs_wide)| {
                Some((method, method.operation.as_ref()?, needs_wide))
            }) {
                Some((method, operation, needs_wide)) => {
                    self.operate(object, method, operation, needs_wide, &request).await
                }
                // This is how `ite tools` finds out whether a tool answers.
                None if call.path.ends_with("/GetInfo") => {
                    Box::pin(self.invoke(object, PROBE)).await.and(Err(unimplemented()))
                }
                None => Err(unimplemented()),
            }
        })
    }

    fn open<'a>(&'a self, _: Call<'a>) -> LinkFuture<'a, (Box<dyn Sender>, Box<dyn Receiver>)> {
        Box::pin(async { Err(unimplemented()) })
    }
}
