//! Declarations from a compiled `FileDescriptorProto`.

mod comments;
mod wire;

use ite_core::interface::Scalar;
use ite_core::{Diagnostic, Source};
use prost::Message as _;

use super::lexer::unescape;
use super::options::number;
use crate::annotation::is_name;
use crate::decl::{
    Constant, Enum, Features, Field, File, Import, Message, Method, Name, Presence, Service, Syntax,
};
use comments::Layout;

/// The names of the field types, by their numbers. The blank ones name their type elsewhere.
const TYPES: [&str; 19] = [
    "", "double", "float", "int64", "uint64", "int32", "fixed64", "fixed32", "bool", "string", "",
    "", "bytes", "uint32", "", "sfixed32", "sfixed64", "sint32", "sint64",
];
const GROUP: i32 = 10;
const REQUIRED: i32 = 2;
const REPEATED: i32 = 3;

pub struct Read {
    pub file: File,
    pub has_comments: bool,
    pub warnings: Vec<Diagnostic>,
}

/// The files of a `FileDescriptorSet`.
pub fn split_set(bytes: Vec<u8>) -> Option<Vec<prost::bytes::Bytes>> {
    wire::Set::decode(prost::bytes::Bytes::from(bytes))
        .ok()
        .map(|set| set.files)
        .filter(|files| !files.is_empty())
}

/// Whether two descriptors differ only in what does not matter here, such as other languages' options.
pub fn same_descriptor(a: &[u8], b: &[u8]) -> bool {
    let [a, b] = [a, b].map(|bytes| {
        wire::File::decode(bytes).map(|file| {
            wire::File {
                source_code_info: None,
                options: file.options.filter(|o| o.features.is_some()),
                ..file
            }
            .encode_to_vec()
        })
    });
    a == b
}

/// `holder` is what messages call the set or the tool that the descriptor comes from, if anything.
pub fn read(bytes: &[u8], holder: &str) -> Result<Read, Diagnostic> {
    let descriptor = wire::File::decode(bytes).map_err(|error| {
        Diagnostic::error(format!("{holder} holds a damaged descriptor: {error}"))
    })?;
    let path = if holder.is_empty() {
        descriptor.name.clone()
    } else {
        format!("{} in {holder}", descriptor.name)
    };
    let imports = (0..).zip(descriptor.dependency).map(|(index, name)| Import {
        path: Name::new(name),
        public: descriptor.public_dependency.contains(&index),
    });
    let mut file = File {
        name: descriptor.name,
        source: Source::new(path, ""),
        package: Name::new(descriptor.package),
        syntax: match descriptor.syntax.as_str() {
            "proto3" => Syntax::Proto3,
            "editions" => Syntax::Edition,
            _ => Syntax::Proto2,
        },
        features: features(descriptor.options.and_then(|options| options.features)),
        imports: imports.collect(),
        ..File::default()
    };
    let has_comments = descriptor.source_code_info.is_some();
    let mut layout = Layout::new(descriptor.source_code_info.unwrap_or_default().locations);
    file.services = descriptor
        .service
        .into_iter()
        .enumerate()
        .map(|(index, own)| service(&mut layout, index, own))
        .collect();
    types(&mut file, &mut layout, None, descriptor.message_type, descriptor.enum_type);
    // Names go into generated code, and no parser has seen these.
    let package = file.package.text.clone();
    let sites = file.sites().0;
    let mut names = sites
        .iter()
        .map(|(_, site)| site.name.text.as_str())
        .chain(package.split('.').filter(|_| !package.is_empty()));
    if let Some(name) = names
        .find(|name| !is_name(name))
        .map(str::to_owned)
        .or((package.len() > 511).then_some(package.clone()))
    {
        return Err(file.error(&(0..0), format!("{name:?} is no name")));
    }
    Ok(Read { warnings: layout.attach(&mut file), file, has_comments })
}

fn features(features: Option<wire::Features>) -> Features {
    let Some(features) = features else { return Features::default() };
    let is = |value: i32, wanted: i32| (value != 0).then_some(value == wanted);
    Features {
        presence: match features.field_presence {
            1 => Some(Presence::Explicit),
            2 => Some(Presence::Implicit),
            3 => Some(Presence::Required),
            _ => None,
        },
        packed: is(features.repeated_field_encoding, 1),
        delimited: is(features.message_encoding, 2),
        closed_enum: is(features.enum_type, 2),
    }
}

// The numbers in the steps below are those of the lists in `descriptor.proto`.

fn service(layout: &mut Layout, index: usize, service: wire::Service) -> Service {
    let (site, methods) = layout.site([6, index], service.name, |layout| {
        let methods = service.method.into_iter().enumerate().map(|(index, method)| Method {
            site: layout.site([2, index], method.name, |_| ()).0,
            request: Name::new(method.input_type),
            reply: Name::new(method.output_type),
            client_streams: method.client_streaming,
            server_streams: method.server_streaming,
            operation: None,
            script: None,
        });
        methods.collect()
    });
    Service { site, methods, ..Service::default() }
}

fn types(
    file: &mut File,
    layout: &mut Layout,
    parent: Option<usize>,
    messages: Vec<wire::Type>,
    enums: Vec<wire::Enum>,
) {
    let [message_list, enum_list] = if parent.is_some() { [3, 4] } else { [4, 5] };
    for (index, declared) in enums.into_iter().enumerate() {
        let (site, values) = layout.site([enum_list, index], declared.name, |layout| {
            let values = declared.value.into_iter().enumerate();
            values
                .map(|(index, value)| {
                    (layout.site([2, index], value.name, |_| ()).0, value.number.into())
                })
                .collect()
        });
        let options = declared.options.unwrap_or_default();
        let (allow_alias, features) = (options.allow_alias, features(options.features));
        file.enums.push(Enum { site, parent, values, allow_alias, features, ..Enum::default() });
    }
    for (index, declared) in
        messages.into_iter().enumerate().filter(|(_, declared)| !is_entry(declared))
    {
        let own = file.messages.len();
        file.messages.push(Message::default());
        let (site, message) = layout.site([message_list, index], declared.name.clone(), |layout| {
            let fields = declared.field.into_iter().enumerate().map(|(index, own)| Field {
                site: layout.site([2, index], own.name.clone(), |_| ()).0,
                ..field(own, &declared.name, &declared.nested_type)
            });
            let fields: Vec<Field> = fields.collect();
            // The oneofs that only stand for proto3's `optional` come last, and have lost their field.
            let used = fields
                .iter()
                .filter_map(|field| field.oneof)
                .max()
                .map_or(0, |last| last as usize + 1);
            let oneofs = declared.oneof_decl.into_iter().take(used).enumerate();
            let oneofs = oneofs
                .map(|(index, oneof)| layout.site([8, index], oneof.name, |_| ()).0)
                .collect();
            let ranges = declared
                .extension_range
                .iter()
                .map(|range| i64::from(range.start)..=i64::from(range.end) - 1);
            types(file, layout, Some(own), declared.nested_type, declared.enum_type);
            Message {
                parent,
                fields,
                oneofs,
                extension_ranges: ranges.collect(),
                ..Message::default()
            }
        });
        file.messages[own] = Message { site, ..message };
    }
}

fn is_entry(message: &wire::Type) -> bool {
    message.options.as_ref().is_some_and(|options| options.map_entry)
}

fn type_name(field: &wire::Field) -> &str {
    TYPES
        .get(field.kind as usize)
        .copied()
        .filter(|name| !name.is_empty())
        .unwrap_or(&field.type_name)
}

fn field(field: wire::Field, owner: &str, nested: &[wire::Type]) -> Field {
    let options = field.options.clone().unwrap_or_default();
    let mut features = features(options.features);
    features.packed = options.packed.or(features.packed);
    features.delimited = (field.kind == GROUP).then_some(true).or(features.delimited);
    if field.label == REQUIRED {
        features.presence = Some(Presence::Required);
    } else if field.proto3_optional {
        features.presence = Some(Presence::Explicit);
    }
    let entry = nested.iter().find(|entry| {
        is_entry(entry) && field.type_name.ends_with(&format!(".{owner}.{}", entry.name))
    });
    let (map_key, ty) = match entry.map(|entry| &entry.field[..]) {
        Some([key, value]) => (Scalar::named(type_name(key)), type_name(value)),
        _ => (None, type_name(&field)),
    };
    let default = field.default_value.as_deref().map(|text| match ty {
        "string" => Constant::Bytes(text.to_vec()),
        "bytes" => unescape(text).map_or(Constant::Aggregate, Constant::Bytes),
        _ => {
            let text = String::from_utf8_lossy(text);
            let numeric = Scalar::named(ty)
                .and_then(|_| text.parse().ok().map(Constant::Int).or_else(|| number(&text)));
            numeric.unwrap_or_else(|| Constant::Word(text.into_owned()))
        }
    });
    Field {
        number: field.number.into(),
        repeated: field.label == REPEATED && map_key.is_none(),
        ty: Name::new(ty),
        map_key,
        oneof: field.oneof_index.filter(|_| !field.proto3_optional).map(|index| index as u32),
        features,
        default: default.map(|default| (default, 0..0)),
        ..Field::default()
    }
}
