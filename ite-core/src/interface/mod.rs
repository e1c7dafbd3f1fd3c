//! What tools offer: protocols, their methods, and the blocks that tests are built from.
//!
//! Every front end ends in this one model. It is a set of flat tables that refer to each other by
//! index, so nothing is looked up by name while a test runs.

pub mod annotations;
mod descriptor;
mod limits;
pub mod omg;
pub mod packing;
mod types;

use std::collections::BTreeMap;
use std::ops::Index;

use serde::{Deserialize, Serialize};

pub use limits::Limits;
pub use types::{Enum, EnumValue, Field, Kind, Message, Oneof, Scalar, Shape, WellKnown};

/// The protocol that the vendor library gives to every tool.
pub const TOOL_ACCESS: &str = "ite.v1.ToolAccess";

pub const BROWSER: &str = "ite.v1.Browser";

crate::id!(FileId);
crate::id!(MessageId);
crate::id!(EnumId);
crate::id!(ProtocolId);
crate::id!(MethodId);
crate::id!(BlockId);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Interface {
    pub files: Vec<IdlFile>,
    pub messages: Vec<Message>,
    pub enums: Vec<Enum>,
    pub protocols: Vec<Protocol>,
    pub methods: Vec<Method>,
    pub blocks: Vec<Block>,
    /// What OMG IDL declared, by scoped name.
    #[serde(default)]
    pub omg: BTreeMap<String, omg::Definition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IdlFile {
    /// The name that other files import it by.
    pub name: String,
    /// The path that messages show.
    pub path: String,
    /// The user named this file; it was not just imported.
    pub root: bool,
    #[serde(default)]
    pub omg: bool,
    #[serde(default)]
    pub rust: bool,
    #[serde(default)]
    pub script: bool,
}

impl IdlFile {
    /// Its messages were made from another language, so there is no `.proto` to copy.
    pub fn is_mapped(&self) -> bool {
        self.omg || self.rust || self.script
    }
}

/// Where something is declared.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    pub file: FileId,
    /// 0 if the file has no text.
    pub line: u32,
}

/// A protobuf service or an OMG interface.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Protocol {
    /// The full name, as `ite.toml` spells it.
    pub name: String,
    pub package: String,
    /// The name within the package.
    pub service: String,
    pub doc: String,
    pub origin: Origin,
    pub methods: Vec<MethodId>,
    pub blocks: Vec<BlockId>,
    #[serde(default)]
    pub skipped: Vec<Skipped>,
    /// Its methods are `#[block]` functions, which run in the adapter.
    #[serde(default)]
    pub own: bool,
}

impl Protocol {
    /// Whether it is about the tool itself, and not about the system. The tool's own blocks hide its blocks.
    pub fn is_housekeeping(&self) -> bool {
        matches!(self.name.as_str(), TOOL_ACCESS | "grpc.health.v1.Health")
    }

    /// The name of its gRPC service.
    pub fn dotted_name(&self) -> String {
        self.name.replace("::", ".")
    }
}

/// A method that cannot become a block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Method {
    pub name: String,
    /// `/package.Service/Method`
    pub path: String,
    pub doc: String,
    pub origin: Origin,
    pub request: MessageId,
    pub reply: MessageId,
    pub client_streams: bool,
    pub server_streams: bool,
    /// The deadline of one attempt in nanoseconds, where a step gives none.
    pub timeout: Option<u64>,
    /// What OMG IDL declared.
    #[serde(default)]
    pub operation: Option<Box<omg::Operation>>,
    #[serde(default)]
    pub script: Option<Box<Script>>,
}

/// The script that a method runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Script {
    /// From the project's folder.
    pub path: std::path::PathBuf,
    pub check: bool,
}

impl Script {
    /// The program that runs a script with no `#!` line.
    pub fn interpreter_of(path: &std::path::Path) -> Option<&'static str> {
        let known = [
            ("sh", "sh"),
            ("bash", "bash"),
            ("py", "python3"),
            ("pl", "perl"),
            ("rb", "ruby"),
            ("js", "node"),
            ("lua", "lua"),
            ("tcl", "tclsh"),
        ];
        known
            .into_iter()
            .find(|(own, _)| {
                path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(own))
            })
            .map(|(_, program)| program)
    }
}

impl Method {
    pub fn streams(&self) -> bool {
        self.client_streams || self.server_streams
    }
}

/// The unit that tests are built from: one call, and the branch that follows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub name: String,
    pub protocol: ProtocolId,
    pub method: MethodId,
    pub origin: Origin,
    pub role: Role,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Role {
    Action,
    /// A check whose method answers true or false itself.
    Predicate,
    /// A check that compares the method's reply with reference values.
    Function(CheckFunction),
    Stream,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckFunction {
    /// A message with one field for each reference value.
    pub reference: MessageId,
    pub comparison: Comparison,
}

/// How a check function compares, unless the integrator replaces it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Comparison {
    /// Reference value `i` equals the reply's field with index `fields[i]`.
    Fields(Vec<u32>),
    /// The one reference value equals the whole reply.
    Reply,
    /// The integrator has to write it.
    Custom,
}

impl Block {
    /// `action`, `check` or `stream`.
    pub fn kind(&self) -> &'static str {
        match self.role {
            Role::Action => "action",
            Role::Predicate | Role::Function(_) => "check",
            Role::Stream => "stream",
        }
    }

    pub fn is_check(&self) -> bool {
        matches!(self.role, Role::Predicate | Role::Function(_))
    }

    pub fn branches(&self) -> &'static [&'static str] {
        if self.is_check() { &["true", "false"] } else { &["default"] }
    }

    pub fn function(&self) -> Option<&CheckFunction> {
        match &self.role {
            Role::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn needs_comparison(&self) -> bool {
        self.function().is_some_and(|function| function.comparison == Comparison::Custom)
    }
}

impl Interface {
    /// For a macro to put into a program. It is no stored format.
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).unwrap_or_default()
    }

    pub fn decode(bytes: &[u8]) -> Option<Interface> {
        postcard::from_bytes(bytes).ok()
    }

    /// A block's request fields, then its reference values, each with its message and its index there.
    pub fn inputs(&self, block: &Block) -> impl Iterator<Item = (MessageId, u32, &Field)> {
        let reference = block.function().map(|function| function.reference);
        std::iter::once(self[block.method].request).chain(reference).flat_map(move |id| {
            (0..).zip(&self[id].fields).map(move |(index, field)| (id, index, field))
        })
    }

    /// The inputs that a test can give.
    pub fn parameters(&self, block: &Block) -> impl Iterator<Item = &Field> {
        self.inputs(block).map(|(.., field)| field).filter(|field| !field.limits().hidden)
    }

    /// The protocols of the files that the user named.
    pub fn root_protocols(&self) -> impl Iterator<Item = (ProtocolId, &Protocol)> {
        let all = self.protocols.iter().enumerate();
        all.filter(|(_, p)| self[p.origin.file].root).map(|(i, p)| (ProtocolId::new(i), p))
    }

    pub fn protocol_named(&self, name: &str) -> Option<ProtocolId> {
        let name = name.trim_start_matches("::").replace("::", ".");
        self.protocols
            .iter()
            .position(|protocol| protocol.dotted_name() == name)
            .map(ProtocolId::new)
    }

    /// `proto/rpc.proto:612`
    pub fn locate(&self, origin: Origin) -> String {
        let path = &self[origin.file].path;
        if origin.line == 0 { path.clone() } else { format!("{path}:{}", origin.line) }
    }

    /// A type as the IDL spells it.
    pub fn kind_name(&self, kind: Kind) -> &str {
        match kind {
            Kind::Scalar(scalar) => scalar.name(),
            Kind::Enum(id) => &self[id].name,
            Kind::Message(id) => &self[id].name,
        }
    }

    /// A field's type: `int32`, `list<string>`, `map<string, pkg.Jar>`.
    pub fn type_name(&self, field: &Field) -> String {
        let kind = self
            .boxed(field.kind)
            .map_or_else(|| self.kind_name(field.kind).to_owned(), |inner| self.type_name(inner));
        match field.shape {
            Shape::List { .. } => format!("list<{kind}>"),
            Shape::Map(key) => format!("map<{}, {kind}>", key.name()),
            _ => kind,
        }
    }

    /// The one field of a message that only stands for it.
    pub fn boxed(&self, kind: Kind) -> Option<&Field> {
        let message = &self[kind.message()?];
        message.fields.first().filter(|_| message.well_known == Some(WellKnown::Boxed))
    }

    /// The scalar of a scalar type, or inside a wrapper type.
    pub fn scalar(&self, kind: Kind) -> Option<Scalar> {
        match kind {
            Kind::Scalar(scalar) => Some(scalar),
            Kind::Message(id) => match self[id].well_known {
                Some(WellKnown::Wrapper(scalar)) => Some(scalar),
                _ => None,
            },
            Kind::Enum(_) => None,
        }
    }

    /// Changes whenever code that was generated for the block would no longer fit it.
    pub fn checksum(&self, block: &Block) -> u64 {
        use xxhash_rust::xxh3::xxh3_64_with_seed as hash;
        let text = |seed, text: &str| hash(text.as_bytes(), seed);
        let numbers = |seed, numbers: &[u32]| {
            numbers.iter().fold(seed, |seed, n| hash(&n.to_le_bytes(), seed))
        };
        let method = &self[block.method];
        let mut own = numbers(
            text(text(0, &method.path), block.kind()),
            &[method.client_streams.into(), method.server_streams.into()],
        );
        let mut roots = vec![method.request, method.reply];
        if let Some(function) = block.function() {
            roots.push(function.reference);
            own = numbers(own, &[block.needs_comparison().into()]);
        }
        own = roots.iter().fold(own, |seed, id| text(seed, &self[*id].name));
        // A sum, because the order of the tables depends on the order in which files were read.
        let fields = self.reachable(roots).into_iter().map(|id| &self[id]).flat_map(|message| {
            message.fields.iter().map(move |field| {
                let shape = match field.shape {
                    Shape::Implicit => 0,
                    Shape::Optional => 1,
                    Shape::Required => 2,
                    Shape::List { .. } => 3,
                    Shape::Map(key) => 4 + key as u32,
                };
                let names =
                    text(text(text(0, &message.name), &field.name), self.kind_name(field.kind));
                numbers(
                    names,
                    &[
                        field.number,
                        shape,
                        field.delimited.into(),
                        field.oneof.map_or(0, |i| i + 1),
                    ],
                )
            })
        });
        fields.fold(own, u64::wrapping_add)
    }

    /// The messages that `roots` lead to, themselves included, in table order.
    pub fn reachable(&self, roots: impl IntoIterator<Item = MessageId>) -> Vec<MessageId> {
        let mut found = std::collections::BTreeSet::new();
        let mut pending: Vec<_> = roots.into_iter().collect();
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(self[id].fields.iter().filter_map(|field| field.kind.message()));
            }
        }
        found.into_iter().collect()
    }
}

macro_rules! tables {
    ($($id:ty => $table:ident: $item:ty),*) => {$(
        impl Index<$id> for Interface {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.index()]
            }
        }
    )*};
}

tables!(
    FileId => files: IdlFile,
    MessageId => messages: Message,
    EnumId => enums: Enum,
    ProtocolId => protocols: Protocol,
    MethodId => methods: Method,
    BlockId => blocks: Block
);
