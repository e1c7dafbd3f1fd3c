//! The Rust code of an adapter: one file for each package, and a root that joins them.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use askama::Template;
use base64::Engine;
use ite_core::Interface;
use ite_core::graph::components;
use ite_core::interface::{EnumId, Kind, MessageId, ProtocolId};
use prost::Message;
use rayon::prelude::*;

use super::comments::doc_or;
use super::messages::provided;
use super::names::{ModuleId, Names, ROOT};
use super::{HEADER, Options, push_indented, render};
use crate::{Loaded, files};

/// The file that declares the modules and includes the packages.
const ROOT_FILE: &str = "generated/adapter.rs";

const REFLECTION_FILE: &str = "reflection.base64";

/// How the Cargo feature of a package starts.
pub(super) const PREFIX: &str = "pkg-";

pub(super) fn feature(package: &str) -> String {
    format!("{PREFIX}{}", if package.is_empty() { "0" } else { package })
}

pub struct Adapter<'a> {
    pub(super) interface: &'a Interface,
    pub(super) options: &'a Options,
    pub(super) names: Names,
    pub(super) protocols: Vec<ProtocolId>,
    /// Two messages have the same number here if each contains the other.
    pub(super) cycles: Vec<usize>,
    /// Each package is compiled only with its Cargo feature.
    pub(super) has_features: bool,
    /// The protocols of `#[block]` functions, each with its file.
    pub(super) own: Vec<(ProtocolId, PathBuf)>,
    /// The converters, by the message that each makes.
    pub(super) converters: BTreeSet<(MessageId, &'a str)>,
}

#[derive(Template)]
#[template(path = "adapter.rs.j2", escape = "none")]
struct Root {
    modules: String,
    /// An expression, if the tool's side is generated.
    reflection: Option<String>,
    /// For each protocol, its `#[cfg]` and the path of its module.
    protocols: Vec<(String, String)>,
    /// For each file of `#[block]` functions, its protocol, its quoted path and the functions.
    own: Vec<(String, String, Vec<String>)>,
}

impl<'a> Adapter<'a> {
    /// Covers what the named files declare, the protocols in `also`, and every type that those use.
    pub fn new(loaded: &'a Loaded, also: &[ProtocolId], options: &'a Options) -> Self {
        let interface = &loaded.interface;
        let mut protocols: Vec<ProtocolId> =
            interface.root_protocols().map(|(id, _)| id).chain(also.iter().copied()).collect();
        add_referenced(interface, &mut protocols);
        protocols.sort_by_key(|id| &interface[*id].name);
        protocols.dedup();
        let (messages, enums) = needed(interface, &protocols);
        let contains = interface.messages.iter().map(|message| {
            let single = message.fields.iter().filter(|field| !field.is_collection());
            single.filter_map(|field| Some(field.kind.message()?.index())).collect()
        });
        let names = Names::new(interface, &messages, &enums, &protocols);
        let file = |id: ProtocolId| {
            files::absolute(loaded.paths[interface[id].origin.file.index()].as_ref()?).ok()
        };
        let own = protocols
            .iter()
            .filter(|id| interface[**id].own)
            .filter_map(|id| Some((*id, file(*id)?)))
            .collect();
        let fields = messages.iter().flat_map(|id| &interface[*id].fields);
        let converters = fields
            .filter_map(|field| Some((field.kind.message()?, field.limits().converter.as_deref()?)))
            .collect();
        Adapter {
            own,
            converters,
            interface,
            options,
            names,
            protocols,
            has_features: false,
            cycles: components(&contains.collect::<Vec<_>>()),
        }
    }

    /// Lets the code be moved together with the files that it takes in.
    pub(super) fn relative_to(mut self, folder: &Path) -> Result<Self, ite_core::Diagnostic> {
        for (_, path) in &mut self.own {
            *path = files::relative(path, folder)?;
        }
        Ok(self)
    }

    pub fn in_one_text(&self) -> String {
        self.root(true)
    }

    /// Each file's path and text.
    pub fn files(&self) -> Vec<(String, String)> {
        let packages: Vec<ModuleId> = self.names.packages.values().copied().collect();
        let file = |&module: &ModuleId| {
            let mut text = format!("{HEADER}\n");
            self.items(module, 0, &mut text);
            (format!("generated/{}", self.file_name(module)), text)
        };
        let mut files: Vec<_> = match packages.len() > 8 {
            true => packages.par_iter().map(file).collect(),
            false => packages.iter().map(file).collect(),
        };
        files.extend(
            self.options
                .server
                .then(|| (format!("generated/{REFLECTION_FILE}"), self.reflection())),
        );
        files.push((ROOT_FILE.to_owned(), format!("{HEADER}\n{}\n", self.root(false))));
        files
    }

    /// With `inline`, it holds the packages and includes no file.
    fn root(&self, inline: bool) -> String {
        let mut modules = String::new();
        self.tree(ROOT, "", 0, inline, &mut modules);
        let protocols = self.protocols.iter().map(|id| {
            (
                self.condition(&self.interface[*id].package),
                self.names.prefix(self.names.protocols[id], ROOT),
            )
        });
        let own = self.own.iter().map(|(id, path)| {
            let protocol = &self.interface[*id];
            let functions =
                protocol.methods.iter().map(|id| format!("r#{}", self.interface[*id].name));
            (protocol.name.clone(), format!("{:?}", path.to_string_lossy()), functions.collect())
        });
        let reflection = self.options.server.then(|| {
            if inline {
                format!("{:?}", self.reflection())
            } else {
                format!("include_str!({REFLECTION_FILE:?})")
            }
        });
        render(&Root { modules, reflection, protocols: protocols.collect(), own: own.collect() })
    }

    fn reflection(&self) -> String {
        let set =
            prost_types::FileDescriptorSet { file: self.interface.descriptors() }.encode_to_vec();
        set.chunks(57)
            .map(|line| base64::engine::general_purpose::STANDARD.encode(line) + "\n")
            .collect()
    }

    fn condition(&self, package: &str) -> String {
        if self.has_features {
            format!("#[cfg(feature = \"{}\")]\n", feature(package))
        } else {
            String::new()
        }
    }

    /// Made of Rust names, which unlike IDL names differ on every file system.
    fn file_name(&self, module: ModuleId) -> String {
        let path = self.names.prefix(module, ROOT).replace("r#", "").replace("::", ".");
        format!("{path}package.rs")
    }

    /// The modules of the packages from `module` down.
    fn tree(&self, module: ModuleId, package: &str, levels: usize, inline: bool, out: &mut String) {
        if self.names.packages.contains_key(package) && inline {
            self.items(module, levels, out);
        } else if self.names.packages.contains_key(package) {
            push_indented(
                out,
                &format!("{}include!(\"{}\");", self.condition(package), self.file_name(module)),
                levels,
            );
        }
        for (part, &child) in &self.names.modules[module].packages {
            let package =
                if package.is_empty() { part.clone() } else { format!("{package}.{part}") };
            let lints = if module == ROOT { ALLOWED_LINTS } else { "" };
            push_indented(
                out,
                &format!(
                    "/// The package `{package}`.\n{lints}pub mod {} {{",
                    self.names.modules[child].name
                ),
                levels,
            );
            self.tree(child, &package, levels + 1, inline, out);
            push_indented(out, "}", levels);
        }
    }

    /// Everything in a module, each item after a blank line.
    fn items(&self, id: ModuleId, levels: usize, out: &mut String) {
        let (interface, module) = (self.interface, &self.names.modules[id]);
        let item = |out: &mut String, text: &str| {
            out.push('\n');
            // What has no package stands in no module that could allow the lints for it.
            let split = if id == ROOT {
                text.lines()
                    .take_while(|line| line.starts_with("///"))
                    .map(|line| line.len() + 1)
                    .sum()
            } else {
                0
            };
            match id == ROOT {
                true => push_indented(
                    out,
                    &[&text[..split], ALLOWED_LINTS, &text[split..]].concat(),
                    levels,
                ),
                false => push_indented(out, text, levels),
            }
        };
        let open = |out: &mut String, doc: String, inner: ModuleId| {
            item(out, &format!("{doc}pub mod {} {{", self.names.modules[inner].name));
            // The first item needs no blank line before it.
            out.pop();
        };
        for &message in &module.messages {
            item(out, &self.message(message, id));
            if let Some(&inside) = self.names.insides.get(&message) {
                open(
                    out,
                    format!("/// What `{}` declares inside.\n", interface[message].name),
                    inside,
                );
                self.items(inside, levels + 1, out);
                push_indented(out, "}", levels);
            }
        }
        module.enums.iter().for_each(|&declared| item(out, &self.enumeration(declared)));
        module
            .owner
            .iter()
            .flat_map(|&owner| self.oneofs(owner, id))
            .for_each(|text| item(out, &text));
        self.converter_items(id).iter().for_each(|text| item(out, text));
        for protocol in &module.protocols {
            let (inner, declared) = (self.names.protocols[protocol], &interface[*protocol]);
            open(
                out,
                doc_or(&declared.doc, 0, || format!("The protocol `{}`.", declared.name)),
                inner,
            );
            let _ = writeln!(out, "\n{}use ::ite_runtime as rt;", "    ".repeat(levels + 1));
            self.items(inner, levels + 1, out);
            out.push('\n');
            push_indented(out, &self.protocol(*protocol, inner), levels + 1);
            push_indented(out, "}", levels);
        }
    }
}

/// Names and comments come from the IDL, so no style can be promised for them.
const ALLOWED_LINTS: &str = "#[allow(missing_docs, dead_code, non_camel_case_types, clippy::all, clippy::pedantic, rustdoc::all)]\n";

/// Adds the interfaces that the protocols' references lead to, because steps can go on those.
fn add_referenced(interface: &Interface, protocols: &mut Vec<ProtocolId>) {
    let mut open: Vec<ProtocolId> =
        protocols.iter().copied().filter(|id| interface[interface[*id].origin.file].omg).collect();
    while let Some(id) = open.pop() {
        let methods = || interface[id].methods.iter().map(|id| &interface[*id]);
        let results = methods().filter_map(|method| {
            match interface.actual(method.operation.as_ref()?.result.as_ref()?) {
                ite_core::interface::omg::Type::Named(name) => Some(name),
                _ => None,
            }
        });
        let fields = interface
            .reachable(methods().map(|method| method.reply))
            .into_iter()
            .flat_map(|id| &interface[id].fields);
        for other in results
            .chain(fields.filter_map(|field| field.limits().interface.as_ref()))
            .filter_map(|name| interface.protocol_named(name))
        {
            if !protocols.contains(&other) {
                protocols.push(other);
                open.push(other);
            }
        }
    }
}

/// The types to generate. A nested type brings the message that it is declared in.
fn needed(interface: &Interface, protocols: &[ProtocolId]) -> (Vec<MessageId>, Vec<EnumId>) {
    let messages = interface
        .messages
        .iter()
        .enumerate()
        .filter(|(_, m)| interface[m.origin.file].root && !m.reference);
    let enums = interface.enums.iter().enumerate().filter(|(_, e)| interface[e.origin.file].root);
    let mut pending: Vec<Kind> =
        messages.map(|(index, _)| Kind::Message(MessageId::new(index))).collect();
    pending.extend(enums.map(|(index, _)| Kind::Enum(EnumId::new(index))));
    for protocol in protocols.iter().map(|id| &interface[*id]) {
        let methods =
            protocol.methods.iter().flat_map(|id| [interface[*id].request, interface[*id].reply]);
        let references =
            protocol.blocks.iter().filter_map(|id| Some(interface[*id].function()?.reference));
        pending.extend(methods.chain(references).map(Kind::Message));
    }
    let (mut messages, mut enums) = (BTreeSet::new(), BTreeSet::new());
    while let Some(kind) = pending.pop() {
        match kind {
            _ if provided(interface.kind_name(kind)).is_some() => {}
            Kind::Message(id) if messages.insert(id) => {
                pending.extend(
                    interface[id]
                        .fields
                        .iter()
                        .map(|field| field.kind)
                        .chain(interface[id].parent.map(Kind::Message)),
                );
            }
            Kind::Enum(id) if enums.insert(id) => {
                pending.extend(interface[id].parent.map(Kind::Message))
            }
            _ => {}
        }
    }
    // By file name, so that the order in which files were named does not show in the output.
    let mut messages: Vec<_> =
        messages.into_iter().filter(|id| !interface[*id].reference).collect();
    let mut enums: Vec<_> = enums.into_iter().collect();
    messages.sort_by_key(|id| &interface[interface[*id].origin.file].name);
    enums.sort_by_key(|id| &interface[interface[*id].origin.file].name);
    (messages, enums)
}
