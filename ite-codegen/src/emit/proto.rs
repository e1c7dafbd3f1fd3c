//! The `.proto` files that OMG IDL and Rust map to, for tools in other languages.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use heck::ToUpperCamelCase;
use ite_core::Interface;
use ite_core::diagnostic::printable;
use ite_core::graph::components;
use ite_core::interface::{
    Enum, EnumId, Field, Kind, Message, MessageId, Origin, Protocol, Shape, annotations,
};
use rustc_hash::FxHashMap;

use super::HEADER;

/// A type or a service at the top of a package.
struct Item<'a> {
    package: &'a str,
    origin: Origin,
    text: String,
    uses: Vec<Kind>,
}

struct Writer<'a> {
    interface: &'a Interface,
    /// The types that each message declares.
    nested: FxHashMap<MessageId, Vec<Kind>>,
    /// proto3 refuses names that would meet in JSON, and proto2 has the same wire format.
    proto2: bool,
}

/// Each file's name and text: as a rule one for each module.
pub fn files(interface: &Interface) -> Vec<(String, String)> {
    let is_mapped = |origin: Origin| interface[origin.file].is_mapped();
    let messages = interface
        .messages
        .iter()
        .enumerate()
        .filter(|(_, message)| is_mapped(message.origin) && !message.reference);
    let enums =
        interface.enums.iter().enumerate().filter(|(_, declared)| is_mapped(declared.origin));
    let proto2 = messages
        .clone()
        .any(|(_, message)| meet(message.fields.iter().map(|field| field.name.as_str())))
        || enums.clone().any(|(_, declared)| values_meet(declared));
    let (mut writer, mut outermost) =
        (Writer { interface, nested: FxHashMap::default(), proto2 }, Vec::new());
    let enums = enums.map(|(index, declared)| {
        (Kind::Enum(EnumId::new(index)), declared.parent, &declared.package, declared.origin)
    });
    let messages = messages.map(|(index, message)| {
        (Kind::Message(MessageId::new(index)), message.parent, &message.package, message.origin)
    });
    for (kind, parent, package, origin) in enums.chain(messages) {
        match parent {
            Some(parent) => writer.nested.entry(parent).or_default().push(kind),
            None => outermost.push((kind, package, origin)),
        }
    }
    let (mut items, mut homes) = (Vec::new(), FxHashMap::default());
    for protocol in interface.protocols.iter().filter(|protocol| is_mapped(protocol.origin)) {
        items.push(writer.service(protocol));
    }
    for (kind, package, origin) in outermost {
        let (mut uses, mut declares) = (Vec::new(), Vec::new());
        let text = writer.declaration(kind, &mut uses, &mut declares);
        homes.extend(declares.into_iter().map(|kind| (kind, items.len())));
        items.push(Item { package, origin, text, uses });
    }
    let names = file_names(interface, &items, &homes);
    let mut files = BTreeMap::<&str, (BTreeSet<&str>, Vec<&Item>)>::new();
    for (item, name) in items.iter().zip(&names) {
        let (imports, members) = files.entry(name).or_default();
        let file_of = |kind: &Kind| {
            homes
                .get(kind)
                .map(|home| names[*home].as_str())
                .or_else(|| Some(&interface[interface[kind.message()?].origin.file].name))
        };
        imports.extend(item.uses.iter().filter_map(file_of).filter(|other| other != name));
        members.push(item);
    }
    files
        .into_iter()
        .map(|(name, (imports, members))| (name.to_owned(), writer.file(&imports, &members)))
        .collect()
}

fn meet<S: AsRef<str>>(mut names: impl Iterator<Item = S>) -> bool {
    let mut seen = BTreeSet::new();
    names.any(|name| !seen.insert(name.as_ref().replace('_', "").to_ascii_lowercase()))
}

fn values_meet(declared: &Enum) -> bool {
    let prefix = declared.short_name().to_upper_camel_case().to_ascii_lowercase();
    let names =
        declared.values.iter().map(|value| value.name.replace('_', "").to_ascii_lowercase());
    meet(names.map(|name| {
        name.strip_prefix(&prefix)
            .filter(|rest| !rest.is_empty())
            .map_or(name.clone(), str::to_owned)
    }))
}

/// Each item's file. Imports cannot form a cycle, so modules that use each other are split into parts.
fn file_names(
    interface: &Interface,
    items: &[Item],
    homes: &FxHashMap<Kind, usize>,
) -> Vec<String> {
    let packages: Vec<&str> =
        items.iter().map(|item| item.package).collect::<BTreeSet<_>>().into_iter().collect();
    let package = |item: usize| packages.binary_search(&items[item].package).unwrap_or(0);
    let used = |item: usize| items[item].uses.iter().filter_map(|kind| homes.get(kind).copied());
    let mut uses = vec![Vec::new(); packages.len()];
    (0..items.len()).for_each(|item| uses[package(item)].extend(used(item).map(package)));
    let cycle = components(&uses);
    // Types that hold each other share a number, and numbers lead from users to what they use.
    let group = components(&(0..items.len()).map(|item| used(item).collect()).collect::<Vec<_>>());
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by_key(|item| std::cmp::Reverse(group[*item]));
    let mut parts = vec![0; items.len()];
    for item in order {
        let within = used(item).filter(|other| cycle[package(*other)] == cycle[package(item)]);
        let part = within
            .map(|other| parts[group[other]] + usize::from(package(other) != package(item)))
            .max();
        parts[group[item]] = parts[group[item]].max(part.unwrap_or(0));
    }
    let unpackaged = items
        .iter()
        .find(|item| item.package.is_empty())
        .map(|item| interface[item.origin.file].name.split('.').next().unwrap_or(""));
    let mut taken: BTreeSet<String> =
        interface.files.iter().map(|file| file.name.to_ascii_lowercase()).collect();
    let mut names = BTreeMap::new();
    let name = |item: usize| {
        let name = names.entry((package(item), parts[group[item]])).or_insert_with(|| {
            let stem = Some(items[item].package)
                .filter(|name| !name.is_empty())
                .or(unpackaged)
                .unwrap_or("");
            let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let candidates = (1..).map(|n| {
                if n == 1 { format!("{stem}.proto") } else { format!("{stem}_{n}.proto") }
            });
            candidates
                .into_iter()
                .find(|name| taken.insert(name.to_ascii_lowercase()))
                .unwrap_or_default()
        });
        name.clone()
    };
    (0..items.len()).map(name).collect()
}

fn comment(doc: &str) -> String {
    printable(doc).lines().map(|line| format!("// {line}").trim_end().to_owned() + "\n").collect()
}

impl<'a> Writer<'a> {
    fn file(&self, imports: &BTreeSet<&str>, items: &[&Item]) -> String {
        let mut text =
            format!("{HEADER}\nsyntax = \"{}\";\n", if self.proto2 { "proto2" } else { "proto3" });
        if !items[0].package.is_empty() {
            let _ = writeln!(text, "\npackage {};", items[0].package);
        }
        text.extend(
            imports
                .first()
                .map(|_| "\n".to_owned())
                .into_iter()
                .chain(imports.iter().map(|name| format!("import {name:?};\n"))),
        );
        text.extend(items.iter().flat_map(|item| ["\n", &item.text]));
        text
    }

    /// OMG IDL's annotations stay in its own file.
    fn annotated(&self, origin: Origin, annotations: &str) -> String {
        comment(if self.interface[origin.file].rust { annotations } else { "" })
    }

    fn spell(&self, kind: Kind) -> String {
        format!(
            "{}{}",
            if matches!(kind, Kind::Scalar(_)) { "" } else { "." },
            self.interface.kind_name(kind)
        )
    }

    fn service(&self, protocol: &'a Protocol) -> Item<'a> {
        let (mut text, mut uses) =
            (format!("{}service {} {{\n", comment(&protocol.doc), protocol.service), Vec::new());
        for (id, method) in protocol.methods.iter().map(|id| (*id, &self.interface[*id])) {
            let annotations = self
                .annotated(protocol.origin, &annotations::of_method(self.interface, protocol, id));
            let [sends, answers] = [method.client_streams, method.server_streams]
                .map(|streams| if streams { "stream " } else { "" });
            let [request, reply] = [method.request, method.reply].map(Kind::Message);
            let raises: String = method
                .operation
                .iter()
                .flat_map(|operation| &operation.raises)
                .map(|name| format!("// Raises {name}.\n"))
                .collect();
            let line = format!(
                "{}{raises}{annotations}rpc {}({sends}{}) returns ({answers}{});",
                comment(&method.doc),
                method.name,
                self.spell(request),
                self.spell(reply)
            );
            text.extend(line.lines().flat_map(|line| ["  ", line, "\n"]));
            uses.extend([request, reply]);
        }
        Item { package: &protocol.package, origin: protocol.origin, text: text + "}\n", uses }
    }

    fn declaration(&self, kind: Kind, uses: &mut Vec<Kind>, declares: &mut Vec<Kind>) -> String {
        declares.push(kind);
        let (head, body) = match kind {
            Kind::Message(id) => {
                let message = &self.interface[id];
                let nested: String = self
                    .nested
                    .get(&id)
                    .into_iter()
                    .flatten()
                    .map(|inner| self.declaration(*inner, uses, declares))
                    .collect();
                uses.extend(message.fields.iter().map(|field| field.kind));
                (
                    format!("{}message {}", comment(&message.doc), message.short_name()),
                    nested + &self.fields(message),
                )
            }
            Kind::Enum(id) => {
                let declared = &self.interface[id];
                let values = declared.values.iter().map(|value| {
                    let escape =
                        if matches!(value.name.as_str(), "option" | "reserved") { "_" } else { "" };
                    format!("{}{escape}{} = {};\n", comment(&value.doc), value.name, value.number)
                });
                (
                    format!("{}enum {}", comment(&declared.doc), declared.short_name()),
                    values_meet(declared)
                        .then(|| {
                            "option deprecated_legacy_json_field_conflicts = true;\n".to_owned()
                        })
                        .into_iter()
                        .chain(values)
                        .collect(),
                )
            }
            Kind::Scalar(_) => return String::new(),
        };
        braced(&head, &body)
    }

    fn fields(&self, message: &Message) -> String {
        let line = |field: &Field| {
            let (label, options) = match field.shape {
                Shape::List { packed } => {
                    ("repeated ", if packed && self.proto2 { " [packed = true]" } else { "" })
                }
                shape if field.oneof.is_some() || matches!(shape, Shape::Map(_)) => ("", ""),
                shape
                    if self.proto2
                        || (shape == Shape::Optional && field.kind.message().is_none()) =>
                {
                    ("optional ", "")
                }
                _ => ("", ""),
            };
            format!(
                "{}{}{label}{} {} = {}{options};\n",
                comment(&field.doc),
                self.annotated(message.origin, &annotations::of_field(self.interface, field)),
                match field.shape {
                    Shape::Map(key) => format!("map<{}, {}>", key.name(), self.spell(field.kind)),
                    _ => self.spell(field.kind),
                },
                field.name,
                field.number
            )
        };
        let members = |oneof: Option<u32>| {
            message.fields.iter().filter(|field| field.oneof == oneof).map(line).collect::<String>()
        };
        let oneofs = (0..)
            .zip(&message.oneofs)
            .map(|(index, oneof)| braced(&format!("oneof {}", oneof.name), &members(Some(index))));
        members(None) + &oneofs.collect::<String>()
    }
}

fn braced(head: &str, body: &str) -> String {
    format!(
        "{head} {{\n{}}}\n",
        body.lines().flat_map(|line| ["  ", line, "\n"]).collect::<String>()
    )
}
