//! A protocol's module: its adapter, its comparisons, its blocks and the tool's side.

use askama::Template;
use ite_core::interface::{
    Block, CheckFunction, Comparison, Field, Kind, MessageId, ProtocolId, Role, Scalar, Shape,
};

use super::adapter::Adapter;
use super::blocks::BlockView;
use super::comments::doc_or;
use super::names::{self, ModuleId};
use super::render;

struct MethodView<'a> {
    doc: String,
    function: &'a str,
    path: &'a str,
    request: String,
    reply: String,
    client_streams: bool,
    server_streams: bool,
}

impl MethodView<'_> {
    /// The function of the runtime that serves this sort of method.
    fn sort(&self) -> &'static str {
        match (self.client_streams, self.server_streams) {
            (false, false) => "unary",
            (false, true) => "server_stream",
            (true, false) => "client_stream",
            (true, true) => "two_way_stream",
        }
    }
}

pub struct CheckView<'a> {
    pub name: &'a str,
    pub function: String,
    method: String,
    request: String,
    pub reply: String,
    pub reference: String,
    /// The default comparison, if there is one.
    pub equality: Option<String>,
    checksum: String,
}

impl CheckView<'_> {
    fn has_equality(&self) -> bool {
        self.equality.is_some()
    }
}

#[derive(Template)]
#[template(path = "protocol.rs.j2", escape = "none")]
struct ProtocolView<'a> {
    name: &'a str,
    /// `Result` and `Option` and `Box`, as this module has to spell them.
    result: &'a str,
    option: &'a str,
    boxed: &'a str,
    methods: Vec<MethodView<'a>>,
    checks: Vec<CheckView<'a>>,
    blocks: Vec<BlockView<'a>>,
    server: bool,
    /// The way to the adapter's root.
    root: String,
}

impl<'a> Adapter<'a> {
    pub(super) fn protocol(&self, id: ProtocolId, module: ModuleId) -> String {
        let (interface, protocol) = (self.interface, &self.interface[id]);
        let functions = names::functions(interface, protocol);
        let ty = |id: MessageId| self.rust_type(Kind::Message(id), module);
        let methods = protocol.methods.iter().map(|id| &interface[*id]).map(|method| MethodView {
            doc: doc_or(&method.doc, 1, || format!("The method `{}`.", method.name)),
            function: &functions[&*method.name],
            path: &method.path,
            request: ty(method.request),
            reply: ty(method.reply),
            client_streams: method.client_streams,
            server_streams: method.server_streams,
        });
        let blocks = protocol.blocks.iter().map(|id| &interface[*id]).map(|block| {
            let method = &interface[block.method];
            let view = BlockView {
                protocol: &protocol.name,
                name: &block.name,
                function: &functions[&*block.name],
                method: &functions[&*method.name],
                checksum: self.checksum(block),
                request: ty(method.request),
                reply: ty(method.reply),
                client_streams: method.client_streams,
                streams: method.streams(),
                script: method.script.is_some(),
                predicate: matches!(block.role, Role::Predicate),
                reference: block.function().map(|function| ty(function.reference)),
                body: String::new(),
            };
            BlockView { body: self.options.body(id, &view, 2), ..view }
        });
        render(&ProtocolView {
            name: &protocol.name,
            result: self.names.prelude("Result", module),
            option: self.names.prelude("Option", module),
            boxed: self.names.prelude("Box", module),
            methods: methods.collect(),
            checks: self.checks(id, module),
            blocks: blocks.collect(),
            server: self.options.server,
            root: self.names.prefix(names::ROOT, module),
        })
    }

    fn checksum(&self, block: &Block) -> String {
        format!("{:#018x}", self.interface.checksum(block))
    }

    /// A protocol's check functions, with their types as `module` spells them.
    pub(super) fn checks(&self, id: ProtocolId, module: ModuleId) -> Vec<CheckView<'a>> {
        let interface = self.interface;
        let mut functions = None;
        let ty = |id: MessageId| self.rust_type(Kind::Message(id), module);
        let checks = interface[id].blocks.iter().map(|id| &interface[*id]).filter_map(|block| {
            let (check, method) = (block.function()?, &interface[block.method]);
            let functions =
                functions.get_or_insert_with(|| names::functions(interface, &interface[id]));
            Some(CheckView {
                name: &block.name,
                function: functions[&*block.name].clone(),
                method: functions[&*method.name].clone(),
                request: ty(method.request),
                reply: ty(method.reply),
                reference: ty(check.reference),
                equality: self.equality(method.reply, check, module),
                checksum: self.checksum(block),
            })
        });
        checks.collect()
    }

    fn equality(
        &self,
        reply: MessageId,
        check: &CheckFunction,
        module: ModuleId,
    ) -> Option<String> {
        let references = &self.interface[check.reference];
        let mut wanted =
            references.fields.iter().zip(names::members(references)).map(|(field, name)| {
                let float = matches!(field.kind, Kind::Scalar(Scalar::Float | Scalar::Double));
                let same = if float { "same_float" } else { "same" };
                move |actual: &str| match field.is_collection() {
                    true => format!("rt::same_list({actual}, &reference.{name}, rt::{same})"),
                    false => format!("rt::{same}({actual}, &reference.{name})"),
                }
            });
        let indices = match &check.comparison {
            Comparison::Custom => return None,
            Comparison::Fields(indices)
                if self.interface.scalar(Kind::Message(reply)).is_none() =>
            {
                indices
            }
            _ => return wanted.next().map(|same| same("reply")),
        };
        let (message, members) = (&self.interface[reply], names::members(&self.interface[reply]));
        let parts = indices.iter().zip(wanted).map(|(&index, same)| {
            let (field, name): (&Field, _) =
                (&message.fields[index as usize], &members[index as usize]);
            let boxed = self.is_boxed(reply, field);
            let found = same(if boxed { "&**found" } else { "found" });
            match (field.oneof, field.shape) {
                (Some(oneof), _) => {
                    let (member, path) = (
                        &members[message.fields.len() + oneof as usize],
                        self.oneof_path(reply, oneof, module),
                    );
                    format!("matches!(&reply.{member}, Some({path}::{name}(found)) if {found})")
                }
                (_, shape) if boxed || shape == Shape::Optional => {
                    format!("matches!(&reply.{name}, Some(found) if {found})")
                }
                _ => same(&format!("&reply.{name}")),
            }
        });
        Some(parts.collect::<Vec<_>>().join("\n            && "))
    }
}
