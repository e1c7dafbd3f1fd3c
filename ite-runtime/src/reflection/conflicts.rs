//! Where a tool's own descriptors and the project's interface would misread each other.

use std::collections::{HashMap, HashSet};

use ite_core::interface::{Field, Interface, Kind, MessageId, Method, Scalar, Shape};
use prost::Message;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto,
    ServiceDescriptorProto,
};

use super::Reflected;

/// A tool's declarations, by their full names with a dot in front.
#[derive(Default)]
pub struct Offered {
    services: HashMap<String, ServiceDescriptorProto>,
    messages: HashMap<String, DescriptorProto>,
    enums: HashMap<String, EnumDescriptorProto>,
}

pub enum Conflict {
    MissingMethod,
    Other(String),
}

/// Types that read each other's values, as long as those fit.
fn family(ty: Type) -> Type {
    match ty {
        Type::Int32 | Type::Uint32 | Type::Uint64 | Type::Bool | Type::Enum => Type::Int64,
        Type::Sint32 => Type::Sint64,
        Type::Sfixed32 => Type::Fixed32,
        Type::Sfixed64 => Type::Fixed64,
        Type::String => Type::Bytes,
        other => other,
    }
}

impl Offered {
    pub fn new(reflected: &Reflected) -> Offered {
        let mut offered = Offered::default();
        for file in reflected
            .files
            .values()
            .filter_map(|bytes| FileDescriptorProto::decode(bytes.clone()).ok())
        {
            let scope = file
                .package
                .map_or(String::new(), |package| format!(".{package}"))
                .trim_end_matches('.')
                .to_owned();
            offered.services.extend(
                file.service
                    .into_iter()
                    .map(|service| (format!("{scope}.{}", service.name()), service)),
            );
            offered.add(&scope, file.message_type, file.enum_type);
        }
        offered
    }

    fn add(
        &mut self,
        scope: &str,
        messages: Vec<DescriptorProto>,
        enums: Vec<EnumDescriptorProto>,
    ) {
        self.enums.extend(enums.into_iter().map(|own| (format!("{scope}.{}", own.name()), own)));
        for mut message in messages {
            let name = format!("{scope}.{}", message.name());
            self.add(
                &name,
                std::mem::take(&mut message.nested_type),
                std::mem::take(&mut message.enum_type),
            );
            self.messages.insert(name, message);
        }
    }

    /// A protocol that the tool does not describe has none, and neither has a field that only one side knows.
    pub fn conflict(&self, interface: &Interface, method: &Method) -> Option<Conflict> {
        let (service, name) = method.path[1..].split_once('/')?;
        let Some(theirs) =
            self.services.get(&format!(".{service}"))?.method.iter().find(|own| own.name() == name)
        else {
            return Some(Conflict::MissingMethod);
        };
        if (theirs.client_streaming(), theirs.server_streaming())
            != (method.client_streams, method.server_streams)
        {
            return Some(Conflict::Other(format!(
                "they disagree on which sides of `{name}` stream"
            )));
        }
        let (mut open, mut seen) = (
            vec![(method.request, theirs.input_type()), (method.reply, theirs.output_type())],
            HashSet::new(),
        );
        while let Some((ours, theirs)) = open.pop() {
            let Some(theirs) = self.messages.get(theirs).filter(|_| seen.insert((ours, theirs)))
            else {
                continue;
            };
            for field in &interface[ours].fields {
                if let Err(cause) = self.compare(interface, field, theirs, &mut open) {
                    return Some(Conflict::Other(format!(
                        "`{}.{}` {cause}",
                        interface[ours].name, field.name
                    )));
                }
            }
        }
        None
    }

    fn compare<'s>(
        &'s self,
        interface: &Interface,
        field: &Field,
        message: &'s DescriptorProto,
        open: &mut Vec<(MessageId, &'s str)>,
    ) -> Result<(), String> {
        let moved = message
            .field
            .iter()
            .find(|own| own.name() == field.name && own.number() != field.number as i32);
        if let Some(moved) = moved {
            return Err(format!(
                "has the number {} here, and {} in the tool",
                field.number,
                moved.number()
            ));
        }
        let Some(theirs) = message.field.iter().find(|own| own.number() == field.number as i32)
        else {
            return Ok(());
        };
        let entry = self
            .messages
            .get(theirs.type_name())
            .filter(|entry| entry.options.as_ref().is_some_and(|options| options.map_entry()));
        let retyped = || {
            let element = theirs
                .type_name
                .as_ref()
                .map_or(theirs.r#type().as_str_name()[5..].to_lowercase(), |name| {
                    name.trim_start_matches('.').to_owned()
                });
            let ty = if theirs.label() == Label::Repeated {
                format!("list<{element}>")
            } else {
                element
            };
            Err(format!("is {} here, and {ty} in the tool", interface.type_name(field)))
        };
        let fits = |kind: Kind, theirs: &FieldDescriptorProto| {
            family(interface.descriptor_type(kind, field.delimited).0) == family(theirs.r#type())
        };
        let key_fits = |key: Scalar, theirs| fits(Kind::Scalar(key), theirs);
        let element = match (field.shape, entry.map(|entry| &entry.field[..])) {
            (Shape::Map(key), Some([theirs, value])) if key_fits(key, theirs) => value,
            (Shape::Map(_), _) => return retyped(),
            _ => theirs,
        };
        if field.is_collection() != (theirs.label() == Label::Repeated)
            || !fits(field.kind, element)
        {
            return retyped();
        }
        match field.kind {
            Kind::Message(id) => open.push((id, element.type_name())),
            Kind::Enum(id) => {
                let mut values = self
                    .enums
                    .get(element.type_name())
                    .into_iter()
                    .flat_map(|theirs| &theirs.value);
                if let Some(value) = values.find(|value| {
                    interface[id].number_of(value.name()).is_some_and(|ours| ours != value.number())
                }) {
                    return Err(format!(
                        "has a value `{}` whose number is {} in the tool",
                        value.name(),
                        value.number()
                    ));
                }
            }
            Kind::Scalar(_) => {}
        }
        Ok(())
    }
}
