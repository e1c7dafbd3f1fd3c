//! `ite mock`

use std::path::PathBuf;
use std::sync::Arc;

use ite_codegen::Idl;
use ite_core::eval::Scope;
use ite_core::interface::ProtocolId;
use ite_core::mock::MockRule;
use ite_core::plan::Tool;
use ite_core::{Diagnostic, Interface, Suite};
use ite_runtime::System;
use ite_runtime::server::Service;
use ite_tools::mock::{self, World};

use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// A project, whose `mock` declarations give the replies, or IDL files [default: the current folder's project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The tool to stand in for [default: the project's only one]
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Where to listen: HOST:PORT, unix:PATH, or a port on loopback
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:50051")]
    listen: String,
    /// A folder in which to look for imports
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    includes: Vec<PathBuf>,
    /// Do what this model says, and end at a call that it forbids
    #[arg(long, value_name = "MODEL")]
    model: Option<String>,
    /// The block that resets a model file which does not name one
    #[arg(long, value_name = "BLOCK", requires = "model")]
    reset: Option<String>,
    /// Decides where the model can choose
    #[arg(long, value_name = "N", default_value_t = 0, requires = "model")]
    seed: u64,
}

/// The real tool access serves better than a mock of it.
pub fn mocked(
    interface: &Interface,
    protocols: impl IntoIterator<Item = ProtocolId>,
) -> Vec<ProtocolId> {
    protocols
        .into_iter()
        .filter(|id| interface[*id].name != ite_core::interface::TOOL_ACCESS)
        .collect()
}

fn serve(service: Service, names: &str, listen: &str) -> Outcome {
    let served = service
        .named("ite mock", env!("CARGO_PKG_VERSION"))
        .run_and_tell(listen, |address| terminal::remark(&format!("serving {names} at {address}")));
    served.map_err(|error| Diagnostic::error(format!("cannot listen at {listen}: {error}")))?;
    Ok(Answer::Yes)
}

pub fn mock(arguments: Arguments) -> Outcome {
    if let Arguments { model: Some(model), paths, tool, reset, seed, listen, .. } = &arguments {
        return serve(
            crate::modelling::mock::service(
                model,
                paths.first(),
                tool.as_deref(),
                reset.as_deref(),
                *seed,
            )?,
            model,
            listen,
        );
    }
    let (suite, root, tool) = if crate::idl::names_project(&arguments.paths) {
        let mut project = ite_driver::open(&arguments.paths, None)?;
        // Asking the tools could start this very mock.
        project.use_stored_snapshot()?;
        let suite = project.compile_mocks(project.idl.load()?.interface)?;
        let tool = choose(&suite.tools, arguments.tool.as_deref())?;
        (suite, project.settings.root, Some(tool))
    } else {
        (
            Suite {
                interface: Idl::new(arguments.paths, arguments.includes).load()?.interface,
                ..Suite::default()
            },
            PathBuf::new(),
            None,
        )
    };
    let protocols: Vec<ProtocolId> = match tool {
        Some(tool) => suite.tools[tool].protocols.clone(),
        None => suite.interface.root_protocols().map(|(id, _)| id).collect(),
    };
    let protocols = mocked(&suite.interface, protocols);
    let rules: Vec<&MockRule> =
        suite.mocks.iter().filter(|rule| Some(rule.tool.index()) == tool).collect();
    let (host, mut constants) = (System::new(root), Vec::new());
    for constant in &suite.constants {
        constants.push(
            Scope { constants: &constants, host: Some(&host), ..Scope::empty(&suite.interface) }
                .eval(constant),
        );
    }
    let names =
        protocols.iter().map(|id| suite.interface[*id].name.clone()).collect::<Vec<_>>().join(", ");
    let service = mock::service(
        World { interface: Arc::new(suite.interface), constants, host: Box::new(host) },
        &protocols,
        &rules,
    );
    serve(service, &names, &arguments.listen)
}

pub fn choose(tools: &[Tool], name: Option<&str>) -> Result<usize, Diagnostic> {
    let fits = |index: &usize| {
        name.map_or(!tools[*index].protocols.is_empty(), |name| tools[*index].name == name)
    };
    match (0..tools.len()).filter(fits).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        _ => {
            let message = name
                .map_or("say which tool to stand in for, with `--tool`".to_owned(), |name| {
                    format!("there is no tool `{name}`")
                });
            Err(Diagnostic::error(message)
                .suggest(name.unwrap_or(""), tools.iter().map(|tool| &tool.name)))
        }
    }
}
