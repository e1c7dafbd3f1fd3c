//! An interface as protobuf descriptors, with its annotations in their comments.

use std::collections::{BTreeMap, BTreeSet};

use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::source_code_info::Location;
use prost_types::{
    DescriptorProto, EnumDescriptorProto, EnumOptions, EnumValueDescriptorProto,
    FieldDescriptorProto, FieldOptions, FileDescriptorProto, MessageOptions, MethodDescriptorProto,
    OneofDescriptorProto, ServiceDescriptorProto, SourceCodeInfo,
};
use rustc_hash::FxHashMap;

use super::{
    Enum, EnumId, Field, Interface, Kind, MessageId, Origin, Protocol, Scalar, Shape, annotations,
};
use crate::Value;

/// The declarations of one file.
#[derive(Default)]
struct Members<'a> {
    package: &'a str,
    /// Nested ones too.
    types: Vec<Kind>,
    protocols: Vec<&'a Protocol>,
}

struct Writer<'a> {
    interface: &'a Interface,
    /// The types that a message declares, or else the file.
    inside: FxHashMap<Option<MessageId>, Vec<Kind>>,
    proto2: bool,
    /// The way to the present declaration, in the numbers of `descriptor.proto`.
    path: Vec<i32>,
    comments: Vec<Location>,
}

impl Interface {
    /// One descriptor for each file, or for each package of what is mapped from another language.
    pub fn descriptors(&self) -> Vec<FileDescriptorProto> {
        let messages =
            (0..self.messages.len()).map(MessageId::new).filter(|id| !self[*id].reference);
        let mut files = BTreeMap::<String, Members>::new();
        for kind in messages
            .map(Kind::Message)
            .chain((0..self.enums.len()).map(|at| Kind::Enum(EnumId::new(at))))
        {
            let Some((origin, package, _)) = self.home(kind) else { continue };
            let members = files.entry(self.file_name(origin, package)).or_default();
            members.package = package;
            members.types.push(kind);
        }
        for protocol in self.protocols.iter().filter(|protocol| !protocol.own) {
            let members =
                files.entry(self.file_name(protocol.origin, &protocol.package)).or_default();
            members.package = &protocol.package;
            members.protocols.push(protocol);
        }
        // Whatever uses an enumeration of proto2 has to be proto2 as well.
        let mut proto2 = BTreeSet::new();
        while let Some(name) = files
            .keys()
            .find(|name| !proto2.contains(*name) && self.needs_proto2(&files[*name], &proto2))
        {
            proto2.insert(name.clone());
        }
        files
            .iter()
            .map(|(name, members)| self.descriptor(name, members, proto2.contains(name)))
            .collect()
    }

    fn home(&self, kind: Kind) -> Option<(Origin, &str, Option<MessageId>)> {
        match kind {
            Kind::Message(id) => Some((self[id].origin, &self[id].package, self[id].parent)),
            Kind::Enum(id) => Some((self[id].origin, &self[id].package, self[id].parent)),
            Kind::Scalar(_) => None,
        }
    }

    fn file_name(&self, origin: Origin, package: &str) -> String {
        match &self[origin.file] {
            file if file.is_mapped() => {
                format!("{}.proto", if package.is_empty() { "unpackaged" } else { package })
            }
            file => file.name.clone(),
        }
    }

    fn file_of(&self, kind: Kind) -> Option<String> {
        self.home(kind).map(|(origin, package, _)| self.file_name(origin, package))
    }

    fn fields_of<'a>(&'a self, members: &'a Members) -> impl Iterator<Item = &'a Field> {
        members.types.iter().filter_map(|kind| kind.message()).flat_map(|id| &self[id].fields)
    }

    fn needs_proto2(&self, members: &Members, proto2: &BTreeSet<String>) -> bool {
        let is_old = |field: &Field| {
            let closed = matches!(field.kind, Kind::Enum(_))
                && self.file_of(field.kind).is_some_and(|file| proto2.contains(&file));
            field.shape == Shape::Required || field.delimited || field.default.is_some() || closed
        };
        self.fields_of(members).any(is_old)
            || members
                .types
                .iter()
                .any(|kind| matches!(kind, Kind::Enum(id) if self[*id].values[0].number != 0))
    }

    fn descriptor(&self, name: &str, members: &Members, proto2: bool) -> FileDescriptorProto {
        let mut writer = Writer {
            interface: self,
            inside: FxHashMap::default(),
            proto2,
            path: Vec::new(),
            comments: Vec::new(),
        };
        for &kind in &members.types {
            writer
                .inside
                .entry(self.home(kind).and_then(|(.., parent)| parent))
                .or_default()
                .push(kind);
        }
        let methods = members.protocols.iter().flat_map(|protocol| &protocol.methods);
        let used = methods.flat_map(|id| [self[*id].request, self[*id].reply].map(Kind::Message));
        let imports = used
            .chain(self.fields_of(members).map(|field| field.kind))
            .filter_map(|kind| self.file_of(kind));
        let (message_type, enum_type) = writer.types(None, [4, 5]);
        let service = (0..)
            .zip(&members.protocols)
            .map(|(at, protocol)| writer.service(at, protocol))
            .collect();
        FileDescriptorProto {
            name: Some(name.to_owned()),
            package: Some(members.package.to_owned()).filter(|package| !package.is_empty()),
            dependency: imports
                .filter(|other| other != name)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            message_type,
            enum_type,
            service,
            source_code_info: Some(SourceCodeInfo { location: writer.comments }),
            syntax: Some(if proto2 { "proto2" } else { "proto3" }.to_owned()),
            ..FileDescriptorProto::default()
        }
    }

    /// A type's number in descriptors, and its name there if it is no scalar.
    pub fn descriptor_type(&self, kind: Kind, delimited: bool) -> (Type, Option<String>) {
        let named = |ty| (ty, Some(format!(".{}", self.kind_name(kind))));
        match kind {
            Kind::Message(_) => named(if delimited { Type::Group } else { Type::Message }),
            Kind::Enum(_) => named(Type::Enum),
            Kind::Scalar(scalar) => (
                Type::from_str_name(&format!("TYPE_{}", scalar.name().to_uppercase()))
                    .unwrap_or(Type::Bytes),
                None,
            ),
        }
    }
}

impl Writer<'_> {
    fn declare<T>(
        &mut self,
        step: [i32; 2],
        doc: &str,
        annotations: &str,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.path.extend(step);
        let text: String =
            doc.lines().chain(annotations.lines()).flat_map(|line| [" ", line, "\n"]).collect();
        if !text.is_empty() {
            self.comments.push(Location {
                path: self.path.clone(),
                span: vec![0; 3],
                leading_comments: Some(text),
                ..Location::default()
            });
        }
        let result = inside(self);
        self.path.truncate(self.path.len() - 2);
        result
    }

    /// `numbers` are those of the holder's fields for messages and for enumerations.
    fn types(
        &mut self,
        holder: Option<MessageId>,
        numbers: [i32; 2],
    ) -> (Vec<DescriptorProto>, Vec<EnumDescriptorProto>) {
        let (interface, mut messages, mut enums) = (self.interface, Vec::new(), Vec::new());
        for kind in self.inside.remove(&holder).unwrap_or_default() {
            match kind {
                Kind::Message(id) => messages.push(self.declare(
                    [numbers[0], messages.len() as i32],
                    &interface[id].doc,
                    "",
                    |this| this.message(id),
                )),
                Kind::Enum(id) => enums.push(self.declare(
                    [numbers[1], enums.len() as i32],
                    &interface[id].doc,
                    "",
                    |_| enumeration(&interface[id]),
                )),
                Kind::Scalar(_) => {}
            }
        }
        (messages, enums)
    }

    fn message(&mut self, id: MessageId) -> DescriptorProto {
        let (interface, message) = (self.interface, &self.interface[id]);
        let (nested_type, enum_type) = self.types(Some(id), [3, 4]);
        let oneof = |name: String| OneofDescriptorProto { name: Some(name), options: None };
        let oneof_decl = message.oneofs.iter().map(|own| oneof(own.name.clone())).collect();
        let mut out = DescriptorProto {
            name: Some(message.short_name().to_owned()),
            nested_type,
            enum_type,
            oneof_decl,
            ..DescriptorProto::default()
        };
        for (at, field) in (0..).zip(&message.fields) {
            let mut own = self.declare(
                [2, at],
                &field.doc,
                &annotations::of_field(interface, field),
                |this| this.field(field),
            );
            if let Shape::Map(key) = field.shape {
                let entry = self.entry(field, key);
                own.set_type(Type::Message);
                own.type_name = Some(format!(".{}.{}", message.name, entry.name()));
                out.nested_type.push(entry);
            } else if !self.proto2
                && field.shape == Shape::Optional
                && field.oneof.is_none()
                && field.kind.message().is_none()
            {
                (own.proto3_optional, own.oneof_index) =
                    (Some(true), Some(out.oneof_decl.len() as i32));
                out.oneof_decl.push(oneof(format!("_{}", field.name)));
            }
            out.field.push(own);
        }
        out
    }

    fn field(&self, field: &Field) -> FieldDescriptorProto {
        let (ty, type_name) = self.interface.descriptor_type(field.kind, field.delimited);
        let label = match field.shape {
            Shape::Required => Label::Required,
            Shape::List { .. } | Shape::Map(_) => Label::Repeated,
            Shape::Implicit | Shape::Optional => Label::Optional,
        };
        let packed = match field.shape {
            Shape::List { packed } if field.kind.is_packable() && packed == self.proto2 => {
                Some(packed)
            }
            _ => None,
        };
        FieldDescriptorProto {
            name: Some(field.name.clone()),
            number: Some(field.number as i32),
            label: Some(label.into()),
            r#type: Some(ty.into()),
            type_name,
            default_value: field.default.as_ref().map(|value| match value {
                Value::Str(text) => text.to_string(),
                Value::Bytes(bytes) => bytes.iter().map(|byte| format!("\\{byte:03o}")).collect(),
                other => other.display(self.interface).to_string(),
            }),
            oneof_index: field.oneof.map(|index| index as i32),
            options: packed.map(|_| FieldOptions { packed, ..FieldOptions::default() }),
            ..FieldDescriptorProto::default()
        }
    }

    /// The message that stands for a map's entries, named as protoc names it.
    fn entry(&self, map: &Field, key: Scalar) -> DescriptorProto {
        let capitalised = map.name.split('_').filter(|word| !word.is_empty()).map(|word| {
            let (first, rest) = word.split_at(word.ceil_char_boundary(1));
            first.to_uppercase() + rest
        });
        let parts = [("key", 1, Kind::Scalar(key)), ("value", 2, map.kind)];
        DescriptorProto {
            name: Some(capitalised.collect::<String>() + "Entry"),
            field: parts
                .map(|(name, number, kind)| {
                    self.field(&Field::plain(name, number, kind, Shape::Implicit))
                })
                .into(),
            options: Some(MessageOptions { map_entry: Some(true), ..MessageOptions::default() }),
            ..DescriptorProto::default()
        }
    }

    fn service(&mut self, at: i32, protocol: &Protocol) -> ServiceDescriptorProto {
        let interface = self.interface;
        let method = self.declare([6, at], &protocol.doc, "", |this| {
            let methods = (0..).zip(&protocol.methods).map(|(at, &id)| {
                let method = &interface[id];
                this.declare(
                    [2, at],
                    &method.doc,
                    &annotations::of_method(interface, protocol, id),
                    |_| MethodDescriptorProto {
                        name: Some(method.name.clone()),
                        input_type: Some(format!(".{}", interface[method.request].name)),
                        output_type: Some(format!(".{}", interface[method.reply].name)),
                        client_streaming: method.client_streams.then_some(true),
                        server_streaming: method.server_streams.then_some(true),
                        options: None,
                    },
                )
            });
            methods.collect()
        });
        ServiceDescriptorProto { name: Some(protocol.service.clone()), method, options: None }
    }
}

fn enumeration(declared: &Enum) -> EnumDescriptorProto {
    let numbers: BTreeSet<i32> = declared.values.iter().map(|value| value.number).collect();
    let values = declared.values.iter().map(|value| EnumValueDescriptorProto {
        name: Some(value.name.clone()),
        number: Some(value.number),
        options: None,
    });
    EnumDescriptorProto {
        name: Some(declared.short_name().to_owned()),
        value: values.collect(),
        options: (numbers.len() < declared.values.len())
            .then(|| EnumOptions { allow_alias: Some(true), ..EnumOptions::default() }),
        ..EnumDescriptorProto::default()
    }
}
