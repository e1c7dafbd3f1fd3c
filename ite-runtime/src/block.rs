//! Blocks at run time.
//!
//! A block is a function from a [`Step`] to a branch. Generated code binds one with Rust types for
//! each block. Where no adapter is linked, [`described`] serves for all of them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use ite_core::interface::{self, Comparison, Interface, Role};
use ite_core::plan::Branch;
use ite_core::{Failure, Value, wire};
use prost::Message;

use crate::channel::{Channel, RawStream, Stream, undecodable};
use crate::link::{Link, Sort};

/// The branch that a block takes, or why it has none.
pub type BlockResult = Result<Branch, Failure>;

pub type Block = for<'a> fn(&'a Step<'a>) -> Pin<Box<dyn Future<Output = BlockResult> + 'a>>;

/// By the full name of the message that each makes, and its own name.
pub(crate) type Converters =
    HashMap<(String, String), Arc<dyn Fn(&str) -> Result<Bytes, String> + Send + Sync>>;

/// The run-time code of an adapter's blocks, and the tools that live in this process.
#[derive(Clone, Default)]
pub struct Bindings {
    /// By protocol and name, each with the checksum of the interface that it was generated from.
    blocks: HashMap<(&'static str, &'static str), (u64, Block)>,
    pub(crate) links: HashMap<String, Arc<dyn Link>>,
    /// The `#[block]` functions, by protocol.
    pub(crate) provided: HashMap<String, Arc<dyn Link>>,
    pub(crate) converters: Converters,
}

impl Bindings {
    /// Bindings with no block.
    pub fn new() -> Bindings {
        Bindings::default()
    }

    /// Binds a block, in place of any earlier binding. Generated code calls this.
    pub fn block(
        &mut self,
        protocol: &'static str,
        name: &'static str,
        checksum: u64,
        block: Block,
    ) {
        self.blocks.insert((protocol, name), (checksum, block));
    }

    /// Reaches the tool of this name through `link`, unless `ite.toml` gives it an address or a command.
    pub fn link(&mut self, tool: &str, link: impl Link + 'static) {
        self.links.insert(tool.to_owned(), Arc::new(link));
    }

    /// Binds a converter. Generated code calls this.
    pub fn converter<T: Message + 'static>(
        &mut self,
        message: &str,
        name: &str,
        convert: fn(&str) -> Result<T, String>,
    ) {
        let encoded = move |text: &str| convert(text).map(|message| message.encode_to_vec().into());
        self.converters.insert((message.to_owned(), name.to_owned()), Arc::new(encoded));
    }

    /// Binds the `#[block]` functions of a file. Generated code calls this.
    #[cfg(feature = "server")]
    pub fn provide(&mut self, protocol: &str, functions: crate::server::Service) {
        self.provided.insert(protocol.to_owned(), Arc::new(functions.as_protocol(protocol)));
    }

    /// A block's code, or else why there is none and what to do about it.
    pub(crate) fn find(
        &self,
        interface: &Interface,
        block: &interface::Block,
    ) -> Result<Block, (String, &'static str)> {
        let (protocol, name) = (interface[block.protocol].name.as_str(), block.name.as_str());
        let blocks: &HashMap<(&str, &str), _> = &self.blocks;
        let regenerate = "run `ite gen` again";
        match blocks.get(&(protocol, name)) {
            Some((checksum, code)) if *checksum == interface.checksum(block) => Ok(*code),
            Some(_) => Err((
                format!("the adapter's `{name}` was generated from another version of the IDL"),
                regenerate,
            )),
            None if block.needs_comparison() => Err((
                format!("`{name}` needs a comparison written in Rust, and the adapter has none"),
                "implement the protocol's `Comparisons` and hand it to its `compare_with`; in a crate from `ite gen`, src/comparisons.rs shows how",
            )),
            None => Err((format!("the adapter has no block `{name}` of `{protocol}`"), regenerate)),
        }
    }
}

/// One attempt of a step, as its block sees it.
pub struct Step<'a> {
    pub(crate) interface: &'a Interface,
    pub(crate) block: &'a interface::Block,
    pub(crate) channel: &'a Channel,
    pub(crate) request: Option<&'a Bytes>,
    pub(crate) reference: Option<&'a Bytes>,
    pub(crate) stream: Cell<Option<RawStream>>,
    /// The reply, once it has been decoded.
    pub(crate) reply: RefCell<Option<Value>>,
}

fn decode_own<T: Message + Default>(bytes: Option<&Bytes>) -> Result<T, Failure> {
    T::decode(bytes.cloned().unwrap_or_default()).map_err(|error| {
        Failure::NoAnswer(format!("the block cannot read its parameters: {error}"))
    })
}

impl Step<'_> {
    /// The block's name.
    pub fn name(&self) -> &str {
        &self.block.name
    }

    /// The way to the step's tool, with the step's metadata and deadline.
    pub fn channel(&self) -> &Channel {
        self.channel
    }

    /// The request that the step's arguments make.
    pub fn parameters<T: Message + Default>(&self) -> Result<T, Failure> {
        let typed: T = decode_own(self.request)?;
        self.channel.tape(|tape| {
            tape.original =
                self.request.map(|original| (typed.encode_to_vec().into(), original.clone()))
        });
        Ok(typed)
    }

    /// The message that opens a stream, unless the step has no arguments.
    pub fn first_message<T: Message + Default>(&self) -> Result<Option<T>, Failure> {
        self.request.map(|_| self.parameters()).transpose()
    }

    /// The reference values of a check function.
    pub fn reference<T: Message + Default>(&self) -> Result<T, Failure> {
        decode_own(self.reference)
    }

    /// Hands an open stream to the test.
    pub fn keep<Q, R>(&self, stream: Stream<Q, R>) -> Branch {
        self.stream.set(Some(stream.raw));
        Branch::Default
    }
}

/// The block that needs nothing but the interface.
pub fn described<'a>(step: &'a Step<'a>) -> Pin<Box<dyn Future<Output = BlockResult> + 'a>> {
    Box::pin(async move {
        let (interface, method) = (step.interface, &step.interface[step.block.method]);
        if method.streams() {
            let sort = match (method.client_streams, method.server_streams) {
                (true, true) => Sort::TwoWay,
                (true, false) => Sort::Client,
                _ => Sort::Server,
            };
            step.stream.set(Some(
                step.channel.open_bytes(&method.path, sort, step.request.cloned()).await?,
            ));
            return Ok(Branch::Default);
        }
        let bytes = step
            .channel
            .call_bytes(&method.path, step.request.cloned().unwrap_or_default())
            .await?;
        let reply = wire::decode(interface, method.reply, &bytes).map_err(undecodable)?;
        let branch = match &step.block.role {
            Role::Predicate if let Value::Message(result) = &reply => {
                result.read(interface, 0).is_true().into()
            }
            Role::Predicate => reply.is_true().into(),
            Role::Function(function) => {
                let pairs = compared(
                    interface,
                    step.block,
                    &bytes,
                    &step.reference.cloned().unwrap_or_default(),
                );
                let equal = pairs
                    .map_err(undecodable)?
                    .iter()
                    .all(|(_, expected, actual)| expected.equals(actual));
                (equal && function.comparison != Comparison::Custom).into()
            }
            Role::Action | Role::Stream => Branch::Default,
        };
        step.reply.replace(Some(reply));
        Ok(branch)
    })
}

/// What a check function's default comparison compares: each reference value, with its index and
/// with its counterpart in the reply.
pub(crate) fn compared(
    interface: &Interface,
    block: &interface::Block,
    reply: &Bytes,
    reference: &Bytes,
) -> Result<Vec<(u32, Value, Value)>, String> {
    let (Some(function), reply_type) = (block.function(), interface[block.method].reply) else {
        return Ok(Vec::new());
    };
    let reference = wire::decode_fields(interface, function.reference, reference)?;
    Ok(match &function.comparison {
        Comparison::Fields(indices) => {
            let reply = wire::decode_fields(interface, reply_type, reply)?;
            (0..)
                .zip(indices)
                .map(|(at, index)| {
                    (at, reference.read(interface, at), reply.observe(interface, *index))
                })
                .collect()
        }
        Comparison::Reply => {
            vec![(0, reference.read(interface, 0), wire::decode(interface, reply_type, reply)?)]
        }
        Comparison::Custom => Vec::new(),
    })
}

/// Equality as tests mean it, under which a NaN inside a message equals itself.
pub fn same<T: Message + PartialEq>(a: &T, b: &T) -> bool {
    a == b || a.encode_to_vec() == b.encode_to_vec()
}

/// Equality in which NaN equals NaN, as it does in a test.
pub fn same_float<T: Copy + Into<f64>>(a: &T, b: &T) -> bool {
    Value::Float((*a).into()).equals(&Value::Float((*b).into()))
}

/// Whether two lists are equal, element by element.
///
/// ```
/// use ite_runtime::{same_float, same_list};
///
/// assert!(same_list(&[1.0, f64::NAN], &[1.0, f64::NAN], same_float));
/// ```
pub fn same_list<T>(a: &[T], b: &[T], same: fn(&T, &T) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
}
