//! The crate that `ite gen` writes.

use std::path::{Component, Path, PathBuf};

use askama::Template;
use heck::{ToKebabCase, ToSnakeCase};
use ite_core::Diagnostic;
use ite_core::interface::{Protocol, ProtocolId};
use toml_edit::DocumentMut;

use super::names::{Case, ROOT, allocate};
use super::protocols::CheckView;
use super::{Adapter, HEADER, Options, Output, descriptors, provenance, render};
use crate::{Loaded, files};

#[derive(Template)]
#[template(path = "crate/Cargo.toml.j2", escape = "none")]
struct Manifest<'a> {
    name: &'a str,
    /// An inline table.
    runtime: String,
    own_workspace: bool,
}

#[derive(Template)]
#[template(path = "crate/lib.rs.j2", escape = "none")]
struct Library;

#[derive(Template)]
#[template(path = "crate/main.rs.j2", escape = "none")]
struct Main {
    library: String,
}

#[derive(Template)]
#[template(path = "crate/comparisons.rs.j2", escape = "none")]
struct Comparisons<'a> {
    /// The protocols that need comparisons: each with its module, a name for its type, and those checks.
    protocols: Vec<(String, String, Vec<CheckView<'a>>)>,
}

/// The files of an adapter crate in the folder `out`. It also covers the protocols in `also`.
pub fn crate_output(
    loaded: &Loaded,
    also: &[ProtocolId],
    options: &Options,
    out: &Path,
) -> Result<Output, Diagnostic> {
    let interface = &loaded.interface;
    let adapter = Adapter::new(loaded, also, options)
        .with_features()
        .relative_to(&out.join("src/generated"))?;
    let mut output = Output::new(out);
    let library = manifest(&mut output, out, &adapter, also)?;
    output.generated("src/lib.rs", format!("{HEADER}\n\n{}\n", render(&Library)));
    output.generated("src/main.rs", format!("{HEADER}\n\n{}\n", render(&Main { library })));
    output.starter("src/comparisons.rs", comparisons(&adapter));
    adapter
        .files()
        .into_iter()
        .for_each(|(path, text)| output.generated(format!("src/{path}"), text));

    let protocols: Vec<&Protocol> = adapter.protocols.iter().map(|id| &interface[*id]).collect();
    for (id, protocol) in adapter.protocols.iter().zip(protocols) {
        let name = adapter
            .names
            .prefix(adapter.names.protocols[id], ROOT)
            .replace("r#", "")
            .replace("::", ".");
        output.generated(
            format!("descriptors/{name}json"),
            descriptors::json(interface, &[protocol]),
        );
        output
            .generated(format!("descriptors/{name}sib"), descriptors::sib(interface, &[protocol]));
    }
    if options.server {
        super::proto::files(interface)
            .into_iter()
            .for_each(|(name, text)| output.generated(format!("proto/{name}"), text));
        for (file, path) in
            interface.files.iter().zip(&loaded.paths).filter(|(file, _)| !file.is_mapped())
        {
            let text = match path.as_ref().filter(|path| files::has_extension(path, "proto")) {
                Some(path) => files::read_source(path)?.text,
                None if let Some(text) = crate::proto::builtin::own_text(&file.name) => {
                    text.to_owned()
                }
                None => continue,
            };
            // An import's name may climb out of its folder, and the copy must not.
            let name: PathBuf = Path::new(&file.name)
                .components()
                .filter(|part| matches!(part, Component::Normal(_)))
                .collect();
            output.generated(format!("proto/{}", name.display()), text);
        }
    }
    Ok(output)
}

fn comparisons(adapter: &Adapter) -> String {
    let needy = |id: &&ProtocolId| {
        adapter.interface[**id]
            .blocks
            .iter()
            .any(|block| adapter.interface[*block].needs_comparison())
    };
    let protocols: Vec<&ProtocolId> = adapter.protocols.iter().filter(needy).collect();
    let wanted: Vec<_> = protocols
        .iter()
        .map(|id| format!("{}Comparisons", adapter.interface[**id].service))
        .collect();
    let protocols =
        protocols.into_iter().zip(allocate(&wanted, Case::Camel, &[])).map(|(id, name)| {
            let mut checks = adapter.checks(*id, ROOT);
            checks.retain(|check| check.equality.is_none());
            for ty in checks.iter_mut().flat_map(|check| [&mut check.reply, &mut check.reference]) {
                let first = ty.split("::").next().unwrap_or_default();
                if ty.contains("::") && !first.is_empty() || adapter.names.is_at_root(first) {
                    ty.insert_str(0, "crate::");
                }
            }
            (adapter.names.prefix(adapter.names.protocols[id], ROOT), name, checks)
        });
    render(&Comparisons { protocols: protocols.collect() }) + "\n"
}

/// Adds `Cargo.toml`, which is the user's once it exists. Gives the name of its library.
fn manifest(
    output: &mut Output,
    out: &Path,
    adapter: &Adapter,
    spoken: &[ProtocolId],
) -> Result<String, Diagnostic> {
    let path = out.join("Cargo.toml");
    let source = match path.exists() {
        true => files::read_source(&path)?,
        false => ite_core::Source::new(files::display(&path), new_manifest(out)?),
    };
    let mut document: DocumentMut =
        source.text.parse().map_err(|error: toml_edit::TomlError| {
            source.error(error.span().unwrap_or(0..0), error.message())
        })?;
    let name = ["lib", "package"]
        .iter()
        .find_map(|table| document.get(table)?.get("name")?.as_str())
        .map(|name| name.replace('-', "_"));
    let runtime = document
        .get_mut("dependencies")
        .and_then(|all| all.as_table_like_mut()?.get_mut("ite-runtime"));
    let (Some(name), Some(runtime)) = (name, runtime) else {
        return Err(Diagnostic::error(format!(
            "{} belongs to a crate that is no adapter",
            source.path
        ))
        .note("give `--out` a folder of its own, or generate into this crate from its build.rs"));
    };
    // The macros come from where the runtime does.
    let mut macros = runtime.clone();
    if (adapter.options.server || !adapter.own.is_empty())
        && let Some(runtime) = runtime.as_table_like_mut()
    {
        let features =
            runtime.entry("features").or_insert(toml_edit::value(toml_edit::Array::new()));
        if let Some(features) = features
            .as_array_mut()
            .filter(|all| all.iter().all(|name| name.as_str() != Some("server")))
        {
            features.push("server");
            runtime.fmt();
        }
    }
    if !adapter.own.is_empty() && document["dependencies"].get("ite-macros").is_none() {
        if let Some(table) = macros.as_table_like_mut() {
            table.remove("features");
            if let Some(path) = table
                .get("path")
                .and_then(|path| path.as_str())
                .map(|path| provenance::sibling(path.as_ref(), "ite-runtime", "ite-macros"))
            {
                table.insert("path", toml_edit::value(path.to_string_lossy().as_ref()));
            }
            table.fmt();
        }
        document["dependencies"]["ite-macros"] = macros;
        provenance::patch(&mut document, out, "ite-codegen");
    }
    if !path.exists() {
        provenance::patch(&mut document, out, "ite-core");
    }
    adapter.update_features(&mut document, spoken);
    if !path.exists() || !document.to_string().lines().eq(source.text.lines()) {
        output.amended("Cargo.toml", document.to_string());
    }
    Ok(name)
}

fn new_manifest(out: &Path) -> Result<String, Diagnostic> {
    let out = files::absolute(out)?;
    let mut words = out.iter().rev().map(|part| part.to_string_lossy().to_snake_case());
    let word = words.find(|word| !matches!(word.as_str(), "adapter" | "")).unwrap_or_default();
    let word: String = word.trim_end_matches("_adapter").chars().filter(char::is_ascii).collect();
    let name = format!(
        "{}{}-adapter",
        if word.starts_with(char::is_alphabetic) { "" } else { "ite" },
        word.to_kebab_case()
    );
    let mut runtime = provenance::runtime(&out);
    runtime.insert("features", toml_edit::Array::from_iter(["tls"]).into());
    let runtime = runtime.to_string();
    Ok(render(&Manifest { name: &name, runtime, own_workspace: is_stranger_in_a_workspace(&out) })
        + "\n")
}

/// Cargo refuses a crate that lies in a workspace without being a member, unless it is one itself.
fn is_stranger_in_a_workspace(out: &Path) -> bool {
    let stranger = out.ancestors().skip(1).find_map(|folder| {
        let document: DocumentMut =
            std::fs::read_to_string(folder.join("Cargo.toml")).ok()?.parse().ok()?;
        let members =
            document.get("workspace")?.get("members").and_then(|members| members.as_array());
        let options = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
        let mut patterns = members
            .into_iter()
            .flatten()
            .filter_map(|member| glob::Pattern::new(member.as_str()?).ok());
        let below = out.strip_prefix(folder).ok()?;
        Some(!patterns.any(|pattern| pattern.matches_path_with(below, options)))
    });
    stranger.unwrap_or(false)
}
