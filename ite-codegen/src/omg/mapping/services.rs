//! Interfaces as services.

use ite_core::interface::omg::{Operation, Type};
use ite_core::interface::{FileId, Origin, Skipped};

use super::Mapper;
use super::fields::scalar;
use crate::annotation::{Annotation, Meaning, Target};
use crate::decl::{Method, Name, Service, Site};
use crate::omg::model::{Entity, Id, What};
use crate::omg::scopes::Path;

/// An operation, or one side of an attribute.
struct Call<'a> {
    entity: &'a Entity,
    operation: &'a Operation,
    /// The method's name in the interface that declares it.
    name: String,
    /// The method's own annotations.
    annotations: Vec<Annotation>,
    /// The site of each parameter.
    parameters: Vec<Site>,
}

impl<'a> Mapper<'a> {
    fn calls(&self, entity: &'a Entity) -> Vec<Call<'a>> {
        let annotations = |wanted: fn(&Meaning) -> bool| {
            entity.site.annotations.iter().filter(|a| wanted(&a.meaning)).cloned().collect()
        };
        let call = |operation: &'a Operation, annotations, parameters| {
            let name = operation
                .name
                .strip_prefix('_')
                .filter(|_| matches!(entity.what, What::Attribute(..)))
                .unwrap_or(&operation.name);
            Call { entity, operation, name: name.to_owned(), annotations, parameters }
        };
        match &entity.what {
            What::Operation(operation) => {
                let parameters =
                    entity.children.iter().map(|id| self.model.entities[*id].site.clone());
                vec![call(operation, annotations(|_| true), parameters.collect())]
            }
            What::Attribute(getter, setter) => {
                let value = Site {
                    annotations: annotations(|m| !m.fits(Target::Method)),
                    ..Self::site_for("value".to_owned(), &entity.site)
                };
                let both =
                    annotations(|meaning| matches!(meaning, Meaning::Timeout(_) | Meaning::Hidden));
                let setter = setter.as_ref().map(|setter| call(setter, both, vec![value]));
                [call(getter, annotations(|meaning| meaning.fits(Target::Method)), Vec::new())]
                    .into_iter()
                    .chain(setter)
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn service(&mut self, id: Id) {
        let (model, interface) = (self.model, &self.model.entities[id]);
        let scoped = Some(interface.scoped.clone());
        let mut service = Service {
            site: interface.site.clone(),
            package: self.package(interface.parent),
            scoped,
            ..Service::default()
        };
        let calls: Vec<Call> =
            model.inherited(id).flat_map(|(_, member)| self.calls(member)).collect();
        let operations: rustc_hash::FxHashSet<&str> =
            calls.iter().map(|call| call.operation.name.as_str()).collect();
        for call in &calls {
            let (entity, operation) = (call.entity, call.operation);
            let (inclusion, at) = (entity.inclusion.unwrap_or(0), entity.site.name.at.start);
            let origin = Origin {
                file: FileId::new(self.files[inclusion]),
                line: model.inclusions[inclusion].text.source.line(at),
            };
            // An attribute gives way to an operation that is named like its method.
            let name =
                if operations.contains(call.name.as_str()) { &operation.name } else { &call.name };
            let mut types =
                operation.parameters.iter().map(|parameter| &parameter.ty).chain(&operation.result);
            if let Some(obstacle) = types.find_map(|ty| self.obstacle(ty)) {
                service.skipped.push(Skipped {
                    name: name.clone(),
                    reason: format!("it uses the {obstacle}"),
                    origin,
                });
                continue;
            }
            let (request, reply) =
                (self.request(call, entity.parent == id), self.reply(call, entity.parent == id));
            // What an interface says of its methods goes with them to those that inherit them.
            let inherited =
                model.entities[entity.parent].site.annotations.iter().filter(|general| {
                    entity.parent != id
                        && call
                            .annotations
                            .iter()
                            .all(|own| own.meaning.word() != general.meaning.word())
                });
            let annotations = call
                .annotations
                .iter()
                .chain(inherited)
                .map(|annotation| self.with_mapped_types(entity.parent, annotation))
                .collect();
            service.methods.push(Method {
                site: Site {
                    doc: entity.site.doc.clone(),
                    annotations,
                    ..Self::site_for(name.clone(), &interface.site)
                },
                request: Name::new(request),
                reply: Name::new(reply),
                operation: Some(Box::new((operation.clone(), origin))),
                ..Method::default()
            });
        }
        self.out.services.push(service);
    }

    fn empty(&mut self) -> String {
        self.import("google/protobuf/empty.proto");
        ".google.protobuf.Empty".to_owned()
    }

    /// Names a call's request or reply. Only the interface that declares the call declares that.
    fn message(
        &mut self,
        call: &Call,
        suffix: &str,
        fields: Vec<(Site, &Type)>,
        boxes: bool,
        declare: bool,
    ) -> String {
        let interface = &self.model.entities[call.entity.parent];
        let name = self.unused(
            interface.parent,
            format!("{}_{}_{suffix}", interface.name(), call.operation.name.trim_end_matches('_')),
        );
        if declare {
            let doc =
                format!("The {} of `{}::{}`.", suffix.to_lowercase(), interface.scoped, call.name);
            let message = self.add_message(
                Site { doc, ..Self::site_for(name.clone(), &call.entity.site) },
                None,
                interface.parent,
            );
            self.out.messages[message].boxes = boxes;
            fields.into_iter().for_each(|(site, ty)| self.add_field(message, site, ty, None));
        }
        format!("{}.{name}", self.full_name(interface.parent))
    }

    fn request(&mut self, call: &Call, declare: bool) -> String {
        let sent = call
            .parameters
            .iter()
            .zip(&call.operation.parameters)
            .filter(|(_, parameter)| parameter.sent);
        let fields: Vec<_> = sent.map(|(site, parameter)| (site.clone(), &parameter.ty)).collect();
        if fields.is_empty() {
            self.empty()
        } else {
            self.message(call, "Request", fields, false, declare)
        }
    }

    fn reply(&mut self, call: &Call, declare: bool) -> String {
        let returned = call
            .parameters
            .iter()
            .zip(&call.operation.parameters)
            .filter(|(_, parameter)| parameter.returned);
        let outputs: Vec<_> =
            returned.map(|(site, parameter)| (site.clone(), &parameter.ty)).collect();
        let mut name = "result".to_owned();
        while outputs.iter().any(|(site, _)| site.name.text == name) {
            name.push('_');
        }
        // A secret attribute is secret when it is read too, which takes a field of its own to say.
        let secret: Vec<_> = call
            .entity
            .site
            .annotations
            .iter()
            .filter(|own| own.meaning == Meaning::Secret)
            .cloned()
            .collect();
        let site = || Site {
            annotations: secret.clone(),
            ..Self::site_for(name.clone(), &call.entity.site)
        };
        let result = call.operation.result.iter().map(|ty| (site(), ty));
        match &call.operation.result {
            _ if !outputs.is_empty() => {
                self.message(call, "Reply", result.chain(outputs).collect(), false, declare)
            }
            None => self.empty(),
            Some(ty) => secret
                .is_empty()
                .then(|| self.as_message(ty))
                .flatten()
                .unwrap_or_else(|| self.message(call, "Reply", result.collect(), true, declare)),
        }
    }

    /// The message that is a value of this type and nothing more, if there is one already.
    fn as_message(&mut self, ty: &Type) -> Option<String> {
        if let Some((scalar, _)) = scalar(self, ty) {
            self.import("google/protobuf/wrappers.proto");
            return Some(format!(".{}", scalar.wrapper()));
        }
        let is_enum = matches!(self.model.actual(ty), Type::Named(name) if self.model.named(name)?.what == What::Enum);
        self.single(ty).filter(|_| !is_enum).map(|(name, _)| name)
    }

    /// A check function's reference values may have types that the IDL declares.
    fn with_mapped_types(&mut self, scope: Id, annotation: &Annotation) -> Annotation {
        let (model, mut annotation) = (self.model, annotation.clone());
        let Meaning::Check(check) = &mut annotation.meaning else { return annotation };
        for reference in &mut check.references {
            let (absolute, parts) = Path::of_annotation(&reference.ty);
            let ty = match (reference.ty.as_str(), &model.find(scope, absolute, &parts)[..]) {
                ("any", _) => Type::Any,
                ("Object", _) => Type::Object,
                (_, &[id])
                    if matches!(
                        model.entities[id].what,
                        What::Struct
                            | What::Union(_)
                            | What::Enum
                            | What::Alias(..)
                            | What::Interface
                    ) =>
                {
                    Type::Named(model.entities[id].scoped.clone())
                }
                _ => continue,
            };
            let element = match model.actual(&ty) {
                Type::Sequence(element, _) | Type::Array(element, _)
                    if !reference.list && scalar(self, &ty).is_none() =>
                {
                    reference.list = true;
                    element
                }
                other => other,
            };
            if let Some((name, _)) =
                self.single(element).filter(|_| self.obstacle(element).is_none())
            {
                reference.ty = name;
            }
        }
        annotation
    }
}
