//! `ite tools` and `ite register`

use std::path::PathBuf;

use ite_core::Diagnostic;
use ite_core::config::Job;
use ite_core::diagnostic::printable;
use ite_core::event::{Component, ToolReport};
use ite_runtime::registry::Registry;
use ite_runtime::tokio;

use crate::check::Format;
use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// A project [default: the current folder's project]
    #[arg(value_name = "PATH")]
    path: Option<PathBuf>,
    /// Use the tools of this profile in ite.toml
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn tools(arguments: &Arguments) -> Outcome {
    let project = ite_driver::open(arguments.path.as_slice(), arguments.profile.as_deref())?;
    let reports =
        ite_runtime::survey_all(&Job { settings: project.settings, ..Job::default() }.into())?;
    terminal::print(&match arguments.format {
        Format::Json => format!("{:#}\n", serde_json::json!({ "tools": reports })),
        Format::Text => printable(&reports.iter().map(describe).collect::<String>()),
    })?;
    Ok(if reports.iter().any(|report| report.unreachable.is_some()) {
        Answer::None
    } else {
        Answer::Yes
    })
}

fn describe(tool: &ToolReport) -> String {
    let state = match &tool.unreachable {
        Some(cause) => format!("unreachable: {cause}"),
        None if tool.round_trip == 0 => "not asked".to_owned(),
        None => format!("reachable in {:.1} ms", tool.round_trip as f64 / 1000.0),
    };
    let parts = |all: &[Component]| {
        all.iter()
            .map(|own| format!("{} {}", own.name, own.version).trim().to_owned())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let protocols = tool.protocols.iter().map(|(name, ways)| {
        if ways.is_empty() { name.clone() } else { format!("{name} via {}", ways.join(" or ")) }
    });
    let facts = [
        ("tool", parts(&tool.components)),
        ("host", tool.host.clone()),
        ("system", parts(&tool.system)),
        ("protocols", protocols.collect::<Vec<_>>().join(", ")),
    ];
    let facts = facts
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(label, text)| format!("  {label:10} {}\n", text.replace('\n', " ")));
    let at = if tool.address.is_empty() { String::new() } else { format!(" at {}", tool.address) };
    format!("{}{at}: {state}\n{}", tool.name, facts.collect::<String>())
}

#[derive(clap::Args)]
pub struct RegisterArguments {
    /// The name that projects find the tool by
    name: String,
    /// Where other machines reach it
    address: String,
    /// The etcd to register at [default: that of the current folder's project]
    #[arg(long, value_name = "ADDRESS")]
    registry: Option<String>,
}

pub fn register(arguments: &RegisterArguments) -> Outcome {
    let RegisterArguments { name, address, registry } = arguments;
    ite_runtime::link::Address::parse(address, "".as_ref()).map_err(Diagnostic::error)?;
    let registry = match registry {
        Some(address) => Registry::at(address).map_err(Diagnostic::error)?,
        None => Registry::of(&ite_driver::open(&[], None)?.settings)?.ok_or_else(|| {
            Diagnostic::error("the project has no `[registry]`: give `--registry`")
        })?,
    };
    let (ended, mut end) = tokio::sync::mpsc::unbounded_channel();
    ite_runtime::on_signals(move || _ = ended.send(()))?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Diagnostic::error(error.to_string()))?;
    runtime.block_on(async {
        let registered = registry.register(name, address).await;
        let registration = registered.map_err(|cause| ite_driver::Refusal {
            diagnostics: Diagnostic::error(cause).into(),
            no_answer: true,
        })?;
        terminal::remark(&format!(
            "`{name}` is registered at {} until this ends",
            registry.address
        ));
        tokio::select! {
            () = registration.keep() => {}
            _ = end.recv() => {}
        }
        Ok(Answer::Yes)
    })
}
