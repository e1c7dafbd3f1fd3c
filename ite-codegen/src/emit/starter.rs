//! The files of a new project.

use std::path::PathBuf;

use askama::Template;
use heck::ToSnakeCase;
use ite_core::interface::{Block, Field, Kind, Protocol, Scalar};
use ite_core::{Diagnostic, Interface};

use super::render;

type Files = Vec<(&'static str, String)>;

/// A project that runs at once, against a mock.
pub fn example() -> Files {
    let files = [
        ("kettle.proto", include_str!("../../templates/init/kettle.proto")),
        ("mock.ite", include_str!("../../templates/init/mock.ite.in")),
        ("first.ite", include_str!("../../templates/init/example.ite.in")),
        ("ite.toml", include_str!("../../templates/init/example.toml")),
    ];
    files.map(|(name, text)| (name, text.to_owned())).to_vec()
}

pub struct Start<'a> {
    pub interface: &'a Interface,
    /// Relative to the project.
    pub idl: Vec<PathBuf>,
    pub includes: Vec<PathBuf>,
    pub address: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "init/ite.toml.j2", escape = "none")]
struct Manifest<'a> {
    tool: &'a str,
    /// Each quoted for TOML, with commas between them.
    idl: String,
    includes: String,
    protocols: String,
    address: String,
}

#[derive(Template)]
#[template(path = "init/first.ite.j2", escape = "none")]
struct FirstTest<'a> {
    tool: &'a str,
    has_health: bool,
    examples: Vec<String>,
}

pub fn quoted(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}

/// The name of its one tool, and a project for an interface.
///
/// No name tells that a method is harmless, so the test calls none but gRPC's health check.
pub fn project(start: &Start) -> Result<(String, Files), Diagnostic> {
    let interface = start.interface;
    let protocols: Vec<&Protocol> =
        interface.root_protocols().map(|(_, protocol)| protocol).collect();
    let is_health = |protocol: &&Protocol| protocol.name == "grpc.health.v1.Health";
    let own: Vec<&Protocol> =
        protocols.iter().copied().filter(|protocol| !is_health(protocol)).collect();
    let name = match (&own[..], protocols.first()) {
        (_, None) => return Err(Diagnostic::error("the interface has no protocol to test")),
        ([only], _) | ([], Some(only)) => &only.service,
        ([first, ..], _) => first
            .package
            .rsplit('.')
            .find(|part| !part.starts_with('v') || !part.contains(|c: char| c.is_ascii_digit()))
            .unwrap_or(""),
    };
    let tool = Some(name.to_snake_case())
        .filter(|name| name.starts_with(char::is_alphabetic))
        .unwrap_or("tool".to_owned());
    let list = |texts: Vec<&str>| texts.into_iter().map(quoted).collect::<Vec<_>>().join(", ");
    let paths = |paths: &[PathBuf]| {
        list(
            paths
                .iter()
                .filter_map(|path| path.to_str())
                .map(|path| if path.is_empty() { "." } else { path })
                .collect(),
        )
    };
    let manifest = Manifest {
        tool: &tool,
        idl: paths(&start.idl),
        includes: paths(&start.includes),
        protocols: list(protocols.iter().map(|protocol| protocol.name.as_str()).collect()),
        address: quoted(&format!(
            "${{{}_ADDRESS:-{}}}",
            tool.to_uppercase(),
            start.address.unwrap_or("127.0.0.1:50051")
        )),
    };
    let blocks =
        || protocols.iter().flat_map(|protocol| &protocol.blocks).map(|id| &interface[*id]);
    let is_simple = |block: &&Block| {
        !interface[block.method].streams()
            && !block.needs_comparison()
            && !is_health(&&interface[block.protocol])
    };
    let examples = blocks().filter(is_simple).take(5).map(|block| {
        let ambiguous = blocks().filter(|other| other.name == block.name).count() > 1;
        let protocol =
            if ambiguous { interface[block.protocol].dotted_name() + "." } else { String::new() };
        let parameters = interface
            .parameters(block)
            .enumerate()
            .filter(|(index, field)| field.is_required() || (*index < 3 && field.oneof.is_none()));
        let arguments: Vec<String> = parameters
            .map(|(_, field)| format!("{}: {}", field.name, sample(interface, field)))
            .collect();
        format!("{tool}.{protocol}{}({})", block.name, arguments.join(", "))
    });
    let test = FirstTest {
        tool: &tool,
        has_health: protocols.iter().any(is_health) && start.address.is_some(),
        examples: examples.collect(),
    };
    let files = vec![("first.ite", render(&test) + "\n"), ("ite.toml", render(&manifest) + "\n")];
    Ok((tool, files))
}

fn sample(interface: &Interface, field: &Field) -> String {
    let least = field
        .limits()
        .range
        .as_ref()
        .map(|(min, _)| min)
        .filter(|min| !field.is_collection() && min.as_float().is_none_or(|x| x > 0.0));
    match field.preset().or(least) {
        Some(value) if !field.limits().secret => value.display(interface).to_string(),
        _ if field.kind == Kind::Scalar(Scalar::Bytes) && !field.is_collection() => {
            "\"\"".to_owned()
        }
        _ => ite_core::Value::default_of(interface, field).display(interface).to_string(),
    }
}
