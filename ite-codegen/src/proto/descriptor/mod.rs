//! Declarations from a compiled `FileDescriptorProto`.

mod wire;

use ite_core::Source;
use ite_core::interface::Scalar;
use prost::Message as _;

use super::lexer::unescape;
use super::options::number;
use crate::decl::{
    Constant, Enum, Features, Field, File, Import, Message, Method, Name, Presence, Service, Site,
    Syntax,
};

/// The names of the field types, by their numbers. The blank ones name their type elsewhere.
const TYPES: [&str; 19] = [
    "", "double", "float", "int64", "uint64", "int32", "fixed64", "fixed32", "bool", "string", "",
    "", "bytes", "uint32", "", "sfixed32", "sfixed64", "sint32", "sint64",
];
const GROUP: i32 = 10;
const REQUIRED: i32 = 2;
const REPEATED: i32 = 3;

/// `path` is what messages call the file.
pub fn read(bytes: &[u8], path: &str) -> Result<File, prost::DecodeError> {
    let descriptor = wire::File::decode(bytes)?;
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
        services: descriptor.service.into_iter().map(service).collect(),
        ..File::default()
    };
    types(&mut file, None, descriptor.message_type, descriptor.enum_type);
    Ok(file)
}

fn site(name: String) -> Site {
    Site::new(Name::new(name))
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

fn service(service: wire::Service) -> Service {
    let methods = service.method.into_iter().map(|method| Method {
        site: site(method.name),
        request: Name::new(method.input_type),
        reply: Name::new(method.output_type),
        client_streams: method.client_streaming,
        server_streams: method.server_streaming,
    });
    Service { site: site(service.name), methods: methods.collect() }
}

fn types(
    file: &mut File,
    parent: Option<usize>,
    messages: Vec<wire::Type>,
    enums: Vec<wire::Enum>,
) {
    file.enums.extend(enums.into_iter().map(|declared| {
        let options = declared.options.unwrap_or_default();
        let values =
            declared.value.into_iter().map(|value| (site(value.name), value.number.into()));
        let (allow_alias, features) = (options.allow_alias, features(options.features));
        Enum {
            site: site(declared.name),
            parent,
            values: values.collect(),
            allow_alias,
            features,
            ..Enum::default()
        }
    }));
    for message in messages {
        let (entries, nested): (Vec<_>, Vec<_>) = message
            .nested_type
            .into_iter()
            .partition(|nested| nested.options.as_ref().is_some_and(|o| o.map_entry));
        let fields: Vec<Field> =
            message.field.into_iter().map(|f| field(f, &message.name, &entries)).collect();
        // The oneofs that only stand for proto3's `optional` come last, and have lost their field.
        let used =
            fields.iter().filter_map(|field| field.oneof).max().map_or(0, |last| last as usize + 1);
        let ranges = message
            .extension_range
            .iter()
            .map(|range| i64::from(range.start)..=i64::from(range.end) - 1);
        file.messages.push(Message {
            site: site(message.name),
            parent,
            fields,
            oneofs: message
                .oneof_decl
                .into_iter()
                .take(used)
                .map(|oneof| site(oneof.name))
                .collect(),
            extension_ranges: ranges.collect(),
            ..Message::default()
        });
        types(file, Some(file.messages.len() - 1), nested, message.enum_type);
    }
}

fn type_name(field: &wire::Field) -> &str {
    TYPES
        .get(field.kind as usize)
        .copied()
        .filter(|name| !name.is_empty())
        .unwrap_or(&field.type_name)
}

fn field(field: wire::Field, owner: &str, entries: &[wire::Type]) -> Field {
    let options = field.options.clone().unwrap_or_default();
    let mut features = features(options.features);
    features.packed = options.packed.or(features.packed);
    features.delimited = (field.kind == GROUP).then_some(true).or(features.delimited);
    if field.label == REQUIRED {
        features.presence = Some(Presence::Required);
    } else if field.proto3_optional {
        features.presence = Some(Presence::Explicit);
    }
    let entry =
        entries.iter().find(|entry| field.type_name.ends_with(&format!(".{owner}.{}", entry.name)));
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
        site: site(field.name),
    }
}
