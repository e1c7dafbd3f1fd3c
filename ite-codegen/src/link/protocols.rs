//! Protocols, and the blocks that their methods give.

use ite_core::interface::{
    Block, BlockId, CheckFunction, Comparison, Field, Kind, Limits, Message, MessageId, Method,
    MethodId, Origin, Protocol, ProtocolId, Role, Scalar, Shape, WellKnown,
};
use rustc_hash::FxHashSet;

use super::{Linker, qualify};
use crate::annotation::{self, Meaning};
use crate::decl::{self, Site};

fn has(site: &Site, meaning: &Meaning) -> bool {
    site.annotations.iter().any(|annotation| annotation.meaning == *meaning)
}

fn timeout(site: &Site) -> Option<u64> {
    site.annotations.iter().find_map(|annotation| match annotation.meaning {
        Meaning::Timeout(nanos) => Some(nanos),
        _ => None,
    })
}

impl Linker<'_> {
    pub(super) fn define_protocols(&mut self, unit: usize) {
        let file = &self.units[unit].file;
        for service in &file.services {
            let site = &service.site;
            self.refuse_repeats(&site.annotations);
            let package = service.package.as_ref().unwrap_or(&file.package.text);
            let mut protocol = Protocol {
                name: service.scoped.clone().unwrap_or_else(|| qualify(package, &site.name.text)),
                package: package.clone(),
                skipped: service.skipped.clone(),
                own: service.own,
                service: site.name.text.clone(),
                doc: site.doc.clone(),
                origin: self.origin(unit, &site.name),
                methods: Vec::new(),
                blocks: Vec::new(),
            };
            let mut names =
                service.methods.iter().map(|method| method.site.name.text.clone()).collect();
            let mut seen = FxHashSet::default();
            for declared in &service.methods {
                let name = &declared.site.name;
                if !seen.insert(&name.text) {
                    self.error(
                        unit,
                        name,
                        format!("`{}.{}` is defined twice", protocol.name, name.text),
                    );
                }
                let Some(id) = self.method(unit, &protocol, service, declared) else { continue };
                protocol.methods.push(id);
                for (name, origin, role) in self.blocks(&protocol, id, &declared.site, &mut names) {
                    if !has(site, &Meaning::Hidden) && !has(&declared.site, &Meaning::Hidden) {
                        protocol.blocks.push(BlockId::new(self.interface.blocks.len()));
                        let protocol = ProtocolId::new(self.interface.protocols.len());
                        self.interface.blocks.push(Block {
                            name,
                            protocol,
                            method: id,
                            origin,
                            role,
                        });
                    }
                }
            }
            self.interface.protocols.push(protocol);
        }
    }

    fn method(
        &mut self,
        unit: usize,
        protocol: &Protocol,
        service: &decl::Service,
        declared: &decl::Method,
    ) -> Option<MethodId> {
        let site = &declared.site;
        self.refuse_repeats(&site.annotations);
        let [request, reply] = [&declared.request, &declared.reply].map(|name| {
            let id = self.resolve(unit, &protocol.package, name)?.message();
            if id.is_none() {
                self.error(unit, name, format!("`{}` is no message", name.text));
            }
            id
        });
        let streams = declared.client_streams || declared.server_streams;
        self.interface.methods.push(Method {
            name: site.name.text.clone(),
            path: format!("/{}/{}", protocol.dotted_name(), site.name.text),
            doc: site.doc.clone(),
            origin: declared
                .operation
                .as_ref()
                .map(|own| own.1)
                .or(declared.script.as_ref().map(|own| own.1))
                .unwrap_or_else(|| self.origin(unit, &site.name)),
            script: declared.script.as_ref().map(|own| Box::new(own.0.clone())),
            operation: declared.operation.as_ref().map(|own| Box::new(own.0.clone())),
            request: request?,
            reply: reply?,
            client_streams: declared.client_streams,
            server_streams: declared.server_streams,
            timeout: timeout(site).or(timeout(&service.site).filter(|_| !streams)),
        });
        Some(MethodId::new(self.interface.methods.len() - 1))
    }

    /// A method's blocks. `names` holds those of the protocol's methods and check functions.
    fn blocks(
        &mut self,
        protocol: &Protocol,
        id: MethodId,
        site: &Site,
        names: &mut FxHashSet<String>,
    ) -> Vec<(String, Origin, Role)> {
        let Method { origin, reply, .. } = self.interface[id];
        let (streams, mut blocks) = (self.interface[id].streams(), Vec::new());
        for annotation in &site.annotations {
            match &annotation.meaning {
                Meaning::Check(_) | Meaning::Action if streams => {
                    let word = annotation.meaning.word();
                    self.diagnostics.push(annotation.error(format!(
                        "`{word}` does not apply to `{}`, which streams",
                        site.name.text
                    )));
                }
                Meaning::Check(check) if !names.insert(check.name.clone()) => {
                    self.diagnostics.push(annotation.error(format!(
                        "`{}` has a method or a check function `{}` already",
                        protocol.name, check.name
                    )));
                }
                Meaning::Check(check) => {
                    let in_idl = annotation.place.file == self.interface[origin.file].path;
                    let origin = Origin {
                        line: if in_idl { annotation.place.line } else { origin.line },
                        ..origin
                    };
                    match self.check_function(protocol, id, check, origin) {
                        Ok(function) => {
                            blocks.push((check.name.clone(), origin, Role::Function(function)))
                        }
                        Err(cause) => self.diagnostics.push(annotation.error(cause)),
                    }
                }
                _ => {}
            }
        }
        let own = if streams {
            Role::Stream
        } else if has(site, &Meaning::Action) {
            Role::Action
        } else if !blocks.is_empty() {
            return blocks;
        } else if self.interface[reply].well_known == Some(WellKnown::Wrapper(Scalar::Bool))
            || self.interface[id].script.as_ref().is_some_and(|script| script.check)
        {
            Role::Predicate
        } else {
            Role::Action
        };
        blocks.insert(0, (site.name.text.clone(), origin, own));
        blocks
    }

    fn check_function(
        &mut self,
        protocol: &Protocol,
        id: MethodId,
        check: &annotation::CheckFunction,
        origin: Origin,
    ) -> Result<CheckFunction, String> {
        let method = &self.interface[id];
        let mut fields: Vec<Field> = Vec::new();
        for (number, reference) in (1..).zip(&check.references) {
            let name = &reference.name;
            if fields
                .iter()
                .chain(&self.interface[method.request].fields)
                .any(|other| other.name == *name)
            {
                return Err(format!("`{}` has a parameter `{name}` already", check.name));
            }
            let kind = self
                .find_type(&protocol.package, &reference.ty)
                .ok_or_else(|| format!("there is no type `{}`", reference.ty))?;
            let kind =
                self.interface.scalar(kind).map_or(kind, |scalar| Kind::Scalar(scalar.plain()));
            let shape =
                if reference.list { Shape::List { packed: false } } else { Shape::Required };
            // A check with a reference value left out would compare with nothing in particular.
            let limits = Some(Box::new(Limits { required: true, ..Limits::default() }));
            fields.push(Field {
                limits,
                line: origin.line,
                ..Field::plain(name, number, kind, shape)
            });
        }
        let comparison = self.comparison(method, &check.name, &fields);
        if let Comparison::Fields(indices) = &comparison {
            for (field, index) in fields.iter_mut().zip(indices) {
                let secret = self.interface[method.reply].fields[*index as usize].limits().secret;
                field.limits.iter_mut().for_each(|limits| limits.secret = secret);
            }
        }
        let reference = MessageId::new(self.interface.messages.len());
        self.interface.messages.push(Message {
            name: qualify(&protocol.dotted_name(), &check.name),
            package: protocol.package.clone(),
            doc: format!("The reference values of `{}`.", check.name),
            origin,
            fields,
            reference: true,
            ..Message::default()
        });
        Ok(CheckFunction { reference, comparison })
    }

    /// Equality is the comparison only where the names leave no doubt that it is meant.
    fn comparison(&self, method: &Method, name: &str, references: &[Field]) -> Comparison {
        let reply = &self.interface[method.reply];
        let plain =
            |kind| self.interface.scalar(kind).map_or(kind, |scalar| Kind::Scalar(scalar.plain()));
        let same_type = |reference: &Field, field: &Field| {
            reference.kind == plain(field.kind)
                && reference.is_collection() == field.is_collection()
                && !matches!(field.shape, Shape::Map(_))
        };
        // The field around a plain OMG result has no name that the IDL gave it.
        let is_named = method.operation.is_none() || reply.well_known.is_none();
        let by_name = references.iter().map(|reference| {
            reply
                .field_named(&reference.name)
                .filter(|(_, field)| is_named && same_type(reference, field))
                .map(|(index, _)| index)
        });
        match (by_name.collect::<Option<Vec<_>>>(), references, &reply.fields[..]) {
            (Some(indices), [_, ..], _) => Comparison::Fields(indices),
            _ if !is_named_after(name, &method.name) => Comparison::Custom,
            (_, [reference], [only]) if same_type(reference, only) => Comparison::Fields(vec![0]),
            (_, [reference], _)
                if reference.kind == Kind::Message(method.reply) && !reference.is_collection() =>
            {
                Comparison::Reply
            }
            _ => Comparison::Custom,
        }
    }
}

/// `checkTray` is named after `getTray`, `GetTray`, `get_tray` and `Tray`.
fn is_named_after(check: &str, method: &str) -> bool {
    let [check, method] = [check, method].map(|name| name.replace('_', "").to_ascii_lowercase());
    check
        .strip_prefix("check")
        .is_some_and(|subject| subject == method || method.strip_prefix("get") == Some(subject))
}
