//! The names that every file of a project sees.

use std::cell::OnceCell;

use ite_core::interface::{BlockId, EnumId, Kind, MessageId, ProtocolId, Scalar};
use ite_core::plan::ToolId;
use ite_core::{Diagnostics, Interface, Span};
use rustc_hash::FxHashMap;

use super::macros::Signature;
use super::{Lower, Project, builtins};
use crate::syntax::ast::{self, Item, Name};
use crate::types::Type;

pub struct Names<'a> {
    pub macros: FxHashMap<&'a str, std::rc::Rc<Signature<'a>>>,
    pub functions: FxHashMap<&'a str, &'a ast::Function<'a>>,
    pub constants: FxHashMap<&'a str, &'a ast::Const<'a>>,
    pub patterns: FxHashMap<&'a str, &'a ast::PatternDefinition<'a>>,
    pub tools: FxHashMap<&'a str, (ToolId, Type)>,
    pub blocks: FxHashMap<(ProtocolId, &'a str), BlockId>,
    /// Messages and enumerations by the last part of their names.
    types: OnceCell<FxHashMap<&'a str, Vec<Kind>>>,
    enum_values: OnceCell<FxHashMap<&'a str, Vec<(EnumId, i32)>>>,
}

impl<'a> Names<'a> {
    pub fn new(
        project: &'a Project,
        items: impl Iterator<Item = &'a Item<'a>>,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let tools = project.tools.iter().enumerate().map(|(index, tool)| {
            (tool.name.as_str(), (ToolId::new(index), Type::Tool(tool.protocols.as_slice().into())))
        });
        let blocks = project.interface.blocks.iter().enumerate();
        let mut names = Names {
            macros: FxHashMap::default(),
            functions: FxHashMap::default(),
            constants: FxHashMap::default(),
            patterns: FxHashMap::default(),
            tools: tools.collect(),
            blocks: blocks
                .map(|(i, block)| ((block.protocol, &*block.name), BlockId::new(i)))
                .collect(),
            types: OnceCell::new(),
            enum_values: OnceCell::new(),
        };
        let source = |span: Span| &project.files[span.file as usize].source;
        for item in items {
            let (name, earlier, taken) = match item {
                Item::Test(_)
                | Item::Mock(_)
                | Item::Rule(_)
                | Item::Fixture(..)
                | Item::Model(_) => continue,
                Item::Function(function) => {
                    let name = function.name;
                    let earlier =
                        names.functions.insert(name.text, function).map(|earlier| earlier.name);
                    let earlier = earlier
                        .or(names.macros.get(name.text).map(|earlier| earlier.definition.name));
                    (
                        name,
                        earlier,
                        builtins::NAMES.contains(&name.text).then_some("a built-in function"),
                    )
                }
                Item::Pattern(definition) => {
                    let name = definition.name;
                    let taken = super::rules::PATTERNS[..7]
                        .iter()
                        .any(|(own, _)| *own == name.text)
                        .then_some("a built-in pattern");
                    (
                        name,
                        names.patterns.insert(name.text, definition).map(|earlier| earlier.name),
                        taken,
                    )
                }
                Item::Macro(definition) => {
                    let name = definition.name;
                    let earlier = names.macros.insert(name.text, Signature::of(definition).into());
                    let taken =
                        builtins::NAMES.contains(&name.text).then_some("a built-in function");
                    let function = names.functions.get(name.text).map(|earlier| earlier.name);
                    (name, earlier.map(|earlier| earlier.definition.name).or(function), taken)
                }
                Item::Const(constant) => {
                    let name = constant.name;
                    let taken = names.tools.contains_key(name.text).then_some("a tool");
                    let taken = taken.or(is_reserved(name.text).then_some("a built-in value"));
                    (name, names.constants.insert(name.text, constant).map(|c| c.name), taken)
                }
            };
            let error = |what: &str| {
                source(name.span).error(name.span.range(), format!("`{}` is {what}", name.text))
            };
            if let Some(Name { span, .. }) = earlier {
                let line = source(span).line(span.start as usize);
                let note = format!("first defined at {}:{line}", source(span).path);
                diagnostics.push(error("defined twice").note(note));
            }
            diagnostics.extend(taken.map(error));
        }
        names
    }

    /// The enumerations that have a value of this name.
    pub fn enum_values(&self, interface: &'a Interface, name: &str) -> &[(EnumId, i32)] {
        let all = self.enum_values.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for (index, declared) in interface.enums.iter().enumerate() {
                for value in &declared.values {
                    all.entry(value.name.as_str())
                        .or_default()
                        .push((EnumId::new(index), value.number));
                }
            }
            all
        });
        all.get(name).map_or(&[], Vec::as_slice)
    }

    /// The type with this full name, or else all whose names end so.
    pub fn types(&self, interface: &'a Interface, path: &str) -> Vec<Kind> {
        let all = self.types.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for (index, message) in
                interface.messages.iter().enumerate().filter(|(_, m)| !m.reference)
            {
                all.entry(message.short_name())
                    .or_default()
                    .push(Kind::Message(MessageId::new(index)));
            }
            for (index, declared) in interface.enums.iter().enumerate() {
                all.entry(declared.short_name()).or_default().push(Kind::Enum(EnumId::new(index)));
            }
            all
        });
        let last = path.rsplit('.').next().unwrap_or(path);
        best_matches(all.get(last).into_iter().flatten().copied(), path, |kind| {
            interface.kind_name(kind)
        })
    }
}

/// Names that always mean a value or a pattern.
pub fn is_reserved(name: &str) -> bool {
    matches!(name, "true" | "false" | "null" | "nan" | "inf" | "absent" | "_")
}

pub fn ends_with_path(full: &str, path: &str) -> bool {
    full.replace("::", ".")
        .strip_suffix(path)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The candidate whose full name is `path`, or else all whose names end in it.
pub fn best_matches<'n, T: Copy>(
    candidates: impl Iterator<Item = T>,
    path: &str,
    name: impl Fn(T) -> &'n str,
) -> Vec<T> {
    let all: Vec<T> =
        candidates.filter(|&candidate| ends_with_path(name(candidate), path)).collect();
    all.iter()
        .find(|&&candidate| name(candidate).replace("::", ".") == path)
        .map_or(all.clone(), |&exact| vec![exact])
}

impl<'a> Lower<'a> {
    /// The one message or enumeration that `path` names.
    pub(super) fn declared_type(&mut self, path: &str, span: Span) -> Option<Kind> {
        let interface = self.interface;
        let diagnostic = match self.names.types(interface, path)[..] {
            [kind] => return Some(kind),
            [] => {
                let messages = interface.messages.iter().map(|m| (&*m.name, m.short_name()));
                let all =
                    messages.chain(interface.enums.iter().map(|e| (&*e.name, e.short_name())));
                let all = all.map(|(full, short)| if path.contains('.') { full } else { short });
                let simple =
                    ["int", "float", "bool", "string", "bytes", "duration", "timestamp", "tool"];
                self.diagnostic(span, format!("there is no type `{path}`"))
                    .suggest(path, all.chain(simple))
            }
            ref several => {
                let names = several.iter().map(|kind| interface.kind_name(*kind));
                self.diagnostic(span, format!("`{path}` names several types")).suggest("", names)
            }
        };
        self.report(diagnostic);
        None
    }

    /// `tool` and `stream` give `Unknown`, so that an argument keeps its own type.
    pub(super) fn type_named(&mut self, name: &ast::TypeName) -> Type {
        let interface = self.interface;
        let arguments: Vec<Type> = name.arguments.iter().map(|ty| self.type_named(ty)).collect();
        match (name.path.as_str(), &arguments[..]) {
            ("list", [element]) => Type::list(element.clone()),
            ("map", [key @ (Type::Int | Type::Bool | Type::String), value]) => {
                Type::map(key.clone(), value.clone())
            }
            ("list" | "map", _) | (_, [_, ..]) => {
                let message =
                    "write `list<T>` or `map<K, T>`, with `int`, `bool` or `string` for K";
                self.error(name.name.span, message).ty
            }
            ("int", _) => Type::Int,
            ("Object", _)
                if let Some(id) =
                    interface.message_named(ite_core::interface::packing::REFERENCE) =>
            {
                Type::Object(id, None)
            }
            ("json", _) if self.names.types(interface, "json").is_empty() => Type::Json,
            ("float", _) => Type::Float,
            ("duration", _) => Type::Duration,
            ("timestamp", _) => Type::Timestamp,
            ("tool" | "stream", _) => Type::Unknown,
            (path, _) if let Some(scalar) = Scalar::named(path) => Type::of_scalar(scalar),
            (path, _) => {
                let protocols = (0..interface.protocols.len()).map(ProtocolId::new);
                match best_matches(protocols, path, |id| &interface[id].name)[..] {
                    [protocol] if self.names.types(interface, path).is_empty() => {
                        Type::Tool([protocol].into())
                    }
                    _ => self
                        .declared_type(path, name.name.span)
                        .map_or(Type::Unknown, |kind| Type::of_kind(interface, kind)),
                }
            }
        }
    }
}
