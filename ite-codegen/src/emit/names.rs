//! Decides every Rust name.
//!
//! A name is converted to Rust's case, and keywords are escaped. Where two names of one scope then
//! meet, the one that needed no conversion stays, and the others get a number.

use std::collections::BTreeMap;

use heck::{ToSnakeCase, ToUpperCamelCase};
use ite_core::Interface;
use ite_core::interface::{
    Enum, EnumId, Field, Kind, Message, MessageId, Protocol, ProtocolId, Shape,
};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq)]
pub enum Case {
    Snake,
    Camel,
}

const KEYWORDS: [&str; 48] = [
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
    "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return",
    "static", "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];

/// The keywords that have no raw form.
const PATH_KEYWORDS: [&str; 4] = ["Self", "crate", "self", "super"];

/// The types that a protocol's module holds beside its reference values.
const PROTOCOL_TYPES: [&str; 7] =
    ["Adapter", "Blocks", "C", "Comparisons", "Equality", "T", "Tool"];

/// The prelude gives these to every value, and a call would find them before an adapter's own.
const BY_VALUE_METHODS: [&str; 2] = ["into", "try_into"];

/// The modules at the top of an adapter that are no packages.
const ROOT_MODULES: [&str; 2] = ["comparisons", "ite_runtime"];

fn convert(name: &str, case: Case) -> String {
    let mut text =
        if case == Case::Snake { name.to_snake_case() } else { name.to_upper_camel_case() };
    text.retain(|c| c.is_ascii_alphanumeric() || c == '_');
    if text.is_empty() {
        text.push_str(if case == Case::Snake { "unnamed" } else { "Unnamed" });
    } else if text.starts_with(|c: char| c.is_ascii_digit()) {
        // Modules and types share a scope, so the two cases must not meet.
        text.insert(0, if case == Case::Snake { '_' } else { 'N' });
    } else if PATH_KEYWORDS.contains(&text.as_str()) {
        text.push('_');
    }
    text
}

/// Gives each name a Rust name of its own, and none that is `reserved`.
pub fn allocate<S: AsRef<str>>(names: &[S], case: Case, reserved: &[&str]) -> Vec<String> {
    let mut result: Vec<String> = names.iter().map(|name| convert(name.as_ref(), case)).collect();
    let mut taken: FxHashSet<&str> = reserved.iter().copied().collect();
    if !result.iter().all(|name| taken.insert(name)) {
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.sort_by_key(|&at| (result[at] != names[at].as_ref(), names[at].as_ref()));
        let mut taken: FxHashSet<String> = reserved.iter().map(|name| (*name).to_owned()).collect();
        order.retain(|&at| !taken.insert(result[at].clone()));
        let separator = if case == Case::Snake { "_" } else { "" };
        let mut last: FxHashMap<String, u32> = FxHashMap::default();
        for at in order {
            let stem = result[at].trim_end_matches('_').to_owned();
            let number = last.entry(stem.clone()).or_insert(1);
            while {
                *number += 1;
                result[at] = format!("{stem}{separator}{number}");
                !taken.insert(result[at].clone())
            } {}
        }
    }
    for name in result.iter_mut().filter(|name| KEYWORDS.binary_search(&name.as_str()).is_ok()) {
        name.insert_str(0, "r#");
    }
    result
}

pub type ModuleId = usize;

pub const ROOT: ModuleId = 0;

/// A Rust module: a package, the inside of a message, or a protocol.
#[derive(Default)]
pub struct Module {
    pub name: String,
    pub parent: Option<ModuleId>,
    /// The modules of the packages below this one, by their IDL names.
    pub packages: BTreeMap<String, ModuleId>,
    pub messages: Vec<MessageId>,
    pub enums: Vec<EnumId>,
    pub protocols: Vec<ProtocolId>,
    /// The message whose inside this is.
    pub owner: Option<MessageId>,
    /// The names of the owner's oneof types.
    pub oneofs: Vec<String>,
    /// The prelude's types that types in here hide.
    hides: Vec<&'static str>,
}

/// The prelude's types that generated code uses, with their full paths.
const PRELUDE: [(&str, &str); 5] = [
    ("Box", "::std::boxed::Box"),
    ("Option", "::std::option::Option"),
    ("Result", "::std::result::Result"),
    ("String", "::std::string::String"),
    ("Vec", "::std::vec::Vec"),
];

#[derive(Default)]
pub struct Names {
    pub modules: Vec<Module>,
    /// Each type's module and name.
    types: FxHashMap<Kind, (ModuleId, String)>,
    pub insides: FxHashMap<MessageId, ModuleId>,
    pub protocols: FxHashMap<ProtocolId, ModuleId>,
    pub packages: BTreeMap<String, ModuleId>,
}

impl Names {
    /// Names the given items. Each message has to come after the one that it is declared in.
    pub fn new(
        interface: &Interface,
        messages: &[MessageId],
        enums: &[EnumId],
        protocols: &[ProtocolId],
    ) -> Names {
        let mut names = Names { modules: vec![Module::default()], ..Names::default() };
        for &id in protocols {
            let (protocol, package) = (&interface[id], names.package(&interface[id].package));
            let module = names.add_module(package);
            names.modules[package].protocols.push(id);
            names.modules[module].messages = protocol
                .blocks
                .iter()
                .filter_map(|id| Some(interface[*id].function()?.reference))
                .collect();
            names.protocols.insert(id, module);
        }
        for &id in messages {
            let message = &interface[id];
            let module = names.home(&message.package, message.parent);
            names.modules[module].messages.push(id);
            names.types.insert(Kind::Message(id), (module, String::new()));
            if !message.oneofs.is_empty() {
                names.home(&message.package, Some(id));
            }
        }
        for &id in enums {
            let module = names.home(&interface[id].package, interface[id].parent);
            names.modules[module].enums.push(id);
        }
        (0..names.modules.len()).for_each(|module| names.name_members(interface, module));
        names
    }

    fn add_module(&mut self, parent: ModuleId) -> ModuleId {
        self.modules.push(Module { parent: Some(parent), ..Module::default() });
        self.modules.len() - 1
    }

    fn package(&mut self, name: &str) -> ModuleId {
        if let Some(&known) = self.packages.get(name) {
            return known;
        }
        let mut module = ROOT;
        for part in name.split('.').filter(|part| !part.is_empty()) {
            let known = self.modules[module].packages.get(part).copied();
            let child = known.unwrap_or_else(|| self.add_module(module));
            self.modules[module].packages.insert(part.to_owned(), child);
            module = child;
        }
        self.packages.insert(name.to_owned(), module);
        module
    }

    /// The module for what is declared in a message, or else in a package.
    fn home(&mut self, package: &str, parent: Option<MessageId>) -> ModuleId {
        let Some(parent) = parent else { return self.package(package) };
        self.insides.get(&parent).copied().unwrap_or_else(|| {
            let module = self.add_module(self.types[&Kind::Message(parent)].0);
            self.modules[module].owner = Some(parent);
            self.insides.insert(parent, module);
            module
        })
    }

    fn name_members(&mut self, interface: &Interface, id: ModuleId) {
        let module = &self.modules[id];
        let kinds: Vec<Kind> = module
            .messages
            .iter()
            .map(|id| Kind::Message(*id))
            .chain(module.enums.iter().map(|id| Kind::Enum(*id)))
            .collect();
        let mut wanted: Vec<&str> =
            module.messages.iter().map(|id| interface[*id].short_name()).collect();
        wanted.extend(module.enums.iter().map(|id| interface[*id].short_name()));
        wanted.extend(
            module
                .owner
                .iter()
                .flat_map(|owner| &interface[*owner].oneofs)
                .map(|oneof| oneof.name.as_str()),
        );
        let in_protocol = module.messages.first().is_some_and(|id| interface[*id].reference);
        let mut types =
            allocate(&wanted, Case::Camel, if in_protocol { &PROTOCOL_TYPES } else { &[] });

        let packages = module.packages.iter().map(|(name, module)| (name.as_str(), *module));
        let insides = module
            .messages
            .iter()
            .filter_map(|id| Some((interface[*id].short_name(), *self.insides.get(id)?)));
        let protocols =
            module.protocols.iter().map(|id| (interface[*id].service.as_str(), self.protocols[id]));
        let (wanted, children): (Vec<&str>, Vec<ModuleId>) =
            packages.chain(insides).chain(protocols).unzip();
        let modules = allocate(&wanted, Case::Snake, if id == ROOT { &ROOT_MODULES } else { &[] });

        children.into_iter().zip(modules).for_each(|(child, name)| self.modules[child].name = name);
        self.modules[id].hides = PRELUDE
            .iter()
            .map(|(name, _)| *name)
            .filter(|name| types.iter().any(|own| own == name))
            .collect();
        self.modules[id].oneofs = types.split_off(kinds.len());
        self.types.extend(kinds.into_iter().zip(types).map(|(kind, name)| (kind, (id, name))));
    }

    pub fn type_name(&self, kind: Kind) -> &str {
        &self.types[&kind].1
    }

    /// Whether a message with no package has this Rust name.
    pub fn is_at_root(&self, name: &str) -> bool {
        self.modules[ROOT].messages.iter().any(|id| self.type_name(Kind::Message(*id)) == name)
    }

    pub fn type_path(&self, kind: Kind, from: ModuleId) -> String {
        let (module, name) = &self.types[&kind];
        self.prefix(*module, from) + name
    }

    /// What leads from one module into another, such as `super::kettle::`.
    pub fn prefix(&self, to: ModuleId, from: ModuleId) -> String {
        if to == from {
            return String::new();
        }
        let chain = |start| {
            std::iter::successors(Some(start), |module: &ModuleId| self.modules[*module].parent)
                .collect::<Vec<_>>()
        };
        let (mut up, mut down) = (chain(from), chain(to));
        while !up.is_empty() && up.last() == down.last() {
            up.pop();
            down.pop();
        }
        let parts = up
            .iter()
            .map(|_| "super")
            .chain(down.iter().rev().map(|module| self.modules[*module].name.as_str()));
        parts.flat_map(|part| [part, "::"]).collect()
    }

    /// A type of the prelude, by its full path if the module hides it.
    pub fn prelude(&self, name: &'static str, module: ModuleId) -> &'static str {
        let hidden = PRELUDE
            .iter()
            .find(|(short, _)| *short == name && self.modules[module].hides.contains(short));
        hidden.map_or(name, |(_, full)| full)
    }
}

/// The names of a message's struct fields: one for each field, then one for each oneof. A member of
/// a oneof gets the name of its variant.
pub fn members(message: &Message) -> Vec<String> {
    let plain = || message.fields.iter().filter(|field| field.oneof.is_none());
    let wanted: Vec<&str> = plain()
        .map(|field| field.name.as_str())
        .chain(message.oneofs.iter().map(|oneof| oneof.name.as_str()))
        .collect();
    // prost gives a field of an enumeration accessors, which no other field's getter may meet.
    let mut accessors: Vec<String> = Vec::new();
    let mut names = loop {
        let names = allocate(
            &wanted,
            Case::Snake,
            &accessors.iter().map(String::as_str).collect::<Vec<_>>(),
        );
        let before = accessors.len();
        for (field, name) in
            plain().zip(&names).filter(|(field, _)| matches!(field.kind, Kind::Enum(_)))
        {
            let own = accessor_prefixes(field)
                .iter()
                .map(|prefix| format!("{prefix}{}", name.trim_start_matches("r#")));
            accessors.extend(own.filter(|accessor| names.contains(accessor)));
            // For a map, prost cannot make their names from a raw identifier.
            let raw = name.strip_prefix("r#").filter(|_| matches!(field.shape, Shape::Map(_)));
            accessors.extend(raw.map(str::to_owned));
        }
        if accessors.len() == before {
            break names.into_iter();
        }
    };
    let mut result: Vec<String> = message
        .fields
        .iter()
        .map(|f| f.oneof.map_or_else(|| names.next(), |_| None).unwrap_or_default())
        .collect();
    for oneof in 0..message.oneofs.len() as u32 {
        let (indices, wanted): (Vec<usize>, Vec<&str>) = message
            .fields
            .iter()
            .enumerate()
            .filter(|(_, f)| f.oneof == Some(oneof))
            .map(|(at, f)| (at, f.name.as_str()))
            .unzip();
        indices
            .into_iter()
            .zip(allocate(&wanted, Case::Camel, &[]))
            .for_each(|(at, name)| result[at] = name);
    }
    result.extend(names);
    result
}

fn accessor_prefixes(field: &Field) -> &'static [&'static str] {
    match field.shape {
        Shape::Map(_) => &["get_", "insert_"],
        Shape::List { .. } => &["push_"],
        _ => &["set_"],
    }
}

/// The variant of each value, without the enumeration's own name in front. An alias has none.
pub fn variants(declared: &Enum) -> Vec<Option<String>> {
    let prefix = declared.short_name().to_upper_camel_case();
    let mut numbers = FxHashSet::default();
    let first: Vec<bool> =
        declared.values.iter().map(|value| numbers.insert(value.number)).collect();
    let wanted =
        declared.values.iter().zip(&first).filter(|(_, first)| **first).map(|(value, _)| {
            let name = value.name.to_upper_camel_case();
            name.strip_prefix(&prefix)
                .filter(|rest| rest.starts_with(char::is_uppercase))
                .map_or(name.clone(), str::to_owned)
        });
    let mut names = allocate(&wanted.collect::<Vec<_>>(), Case::Camel, &[]).into_iter();
    first.iter().map(|first| first.then(|| names.next())?).collect()
}

/// The functions of a protocol, by the names of its methods and check functions.
pub fn functions<'a>(interface: &'a Interface, protocol: &Protocol) -> FxHashMap<&'a str, String> {
    let checks =
        protocol.blocks.iter().map(|id| &interface[*id]).filter(|block| block.function().is_some());
    let wanted: Vec<&str> = protocol
        .methods
        .iter()
        .map(|id| interface[*id].name.as_str())
        .chain(checks.map(|block| block.name.as_str()))
        .collect();
    wanted.iter().copied().zip(allocate(&wanted, Case::Snake, &BY_VALUE_METHODS)).collect()
}
