//! Server reflection, with the annotations in the descriptors' comments, and health.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use base64::Engine;
use ite_core::Interface;
use prost::Message;
use prost_types::{FileDescriptorProto, FileDescriptorSet};
use tokio_stream::StreamExt;

use super::{Code, Service, Status, Streaming};
use crate::reflection::messages::{Error, Files, Named, PATHS, Request, Response, Services};

#[derive(Clone)]
pub(super) enum Description {
    Interface(Arc<Interface>),
    /// A `FileDescriptorSet` in base64.
    Encoded(&'static str),
}

struct Catalogue {
    services: Vec<String>,
    descriptions: Vec<Description>,
    /// By name. They are only made when someone asks.
    files: OnceLock<BTreeMap<String, FileDescriptorProto>>,
}

impl Description {
    fn files(&self) -> Vec<FileDescriptorProto> {
        match self {
            Description::Interface(interface) => interface.descriptors(),
            Description::Encoded(text) => {
                let bytes = base64::engine::general_purpose::STANDARD
                    .decode(text.split_whitespace().collect::<String>())
                    .unwrap_or_default();
                FileDescriptorSet::decode(&bytes[..]).unwrap_or_default().file
            }
        }
    }
}

/// Whether a symbol is one of a file's outermost declarations, or lies within one.
fn declares(file: &FileDescriptorProto, symbol: &str) -> bool {
    let own = if file.package().is_empty() {
        Some(symbol)
    } else {
        symbol.strip_prefix(file.package()).and_then(|rest| rest.strip_prefix('.'))
    };
    let types = file
        .message_type
        .iter()
        .map(|own| own.name())
        .chain(file.enum_type.iter().map(|own| own.name()));
    types
        .chain(file.service.iter().map(|own| own.name()))
        .any(|name| own.and_then(|own| own.split('.').next()) == Some(name))
}

impl Catalogue {
    fn files(&self) -> &BTreeMap<String, FileDescriptorProto> {
        self.files.get_or_init(|| {
            self.descriptions
                .iter()
                .flat_map(Description::files)
                .map(|file| (file.name().to_owned(), file))
                .collect()
        })
    }

    fn answer(&self, request: Request) -> Response {
        let mut response = Response::default();
        let file = match (&request.file_by_filename, &request.file_containing_symbol) {
            (Some(name), _) => self.files().get(name),
            (_, Some(symbol)) => self.files().values().find(|file| declares(file, symbol)),
            _ => None,
        };
        if request.list_services.is_some() {
            response.services = Some(Services {
                all: self
                    .services
                    .iter()
                    .map(|name| Named { name: name.clone(), imports: Vec::new() })
                    .collect(),
            });
        } else if let Some(file) = file {
            let (mut all, mut at) = (vec![file], 0);
            while let Some(importer) = all.get(at).copied() {
                let imports = importer.dependency.iter().filter_map(|name| self.files().get(name));
                all.extend(
                    imports
                        .filter(|new| !all.iter().any(|known| known.name == new.name))
                        .collect::<Vec<_>>(),
                );
                at += 1;
            }
            response.files = Some(Files {
                descriptors: all.iter().map(|file| file.encode_to_vec().into()).collect(),
            });
        } else {
            response.error = Some(Error {
                code: Code::NotFound as i32,
                message: "the tool describes no such thing".to_owned(),
            });
        }
        Response { original_request: Some(request), ..response }
    }

    /// 1 is `SERVING`, and 3 is `SERVICE_UNKNOWN`.
    fn health(&self, service: &str) -> i32 {
        if service.is_empty() || self.services.iter().any(|own| own == service) { 1 } else { 3 }
    }
}

impl Service {
    pub(super) fn with_reflection(mut self) -> Service {
        let mut descriptions =
            vec![Description::Encoded(include_str!("../generated/reflection.base64"))];
        // To list protocols that it cannot describe would only mislead.
        let paths = if self.about.descriptions.is_empty() { &[][..] } else { &PATHS };
        descriptions.append(&mut self.about.descriptions);
        let catalogue = Arc::new(Catalogue {
            services: self.protocols(),
            descriptions,
            files: OnceLock::new(),
        });
        for path in paths {
            self = self.two_way_stream(
                path,
                &catalogue,
                |catalogue, requests: Streaming<Request>| async move {
                    Ok(Box::pin(requests.map(move |request| Ok(catalogue.answer(request?))))
                        as Streaming<Response>)
                },
            );
        }
        // Health's two messages have one field each, just as the wrapper types do.
        self.unary(
            "/grpc.health.v1.Health/Check",
            &catalogue,
            |catalogue, service: String| async move {
                Some(catalogue.health(&service))
                    .filter(|status| *status == 1)
                    .ok_or_else(|| Status::not_found("the tool has no such service"))
            },
        )
        .server_stream(
            "/grpc.health.v1.Health/Watch",
            &catalogue,
            |catalogue, service: String| async move {
                Ok(Box::pin(
                    tokio_stream::once(Ok(catalogue.health(&service)))
                        .chain(tokio_stream::pending()),
                ) as Streaming<i32>)
            },
        )
    }
}
