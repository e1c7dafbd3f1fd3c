//! `ite mock --model`

use std::path::PathBuf;

use ite_core::Diagnostic;
use ite_driver::{Declarations, Named, Refusal, Stopped, bindings};
use ite_models::space::Space;
use ite_runtime::server::Service;

use crate::terminal;

/// A forbidden call ends the program unanswered, so that the test which has started it cannot pass.
fn forbidden(cause: &str) {
    terminal::remark(&format!("error: {cause}"));
    std::process::exit(1);
}

pub fn service(
    name: &str,
    near: Option<&PathBuf>,
    tool: Option<&str>,
    reset: Option<&str>,
    seed: u64,
) -> Result<Service, Refusal> {
    let named = Named::open(name, near, None)?;
    let (all, at) = match named {
        Named::Declared(all, at) => (*all, at),
        file => {
            let (mut space, project) =
                (file.space()?, ite_driver::open(near.cloned().as_slice(), None)?);
            let all = Declarations::of(project, |project, interface| {
                let tools = project.tools(interface)?;
                let (clauses, step) =
                    super::binding(&file, &tools[crate::mock::choose(&tools, tool)?].name, reset);
                bindings::model_of(&mut space, &clauses, step)
                    .map_err(|stop| Stopped(stop, &space).into())
            })?;
            let last = all.models.models.len() - 1;
            (all, last)
        }
    };
    // It serves until the program ends.
    let models = &Box::leak(Box::new(all)).models;
    let (suite, model) = (&models.suite, &models.models[at]);
    let first = model
        .alphabet
        .inputs
        .first()
        .and_then(|input| input.call)
        .ok_or_else(|| Diagnostic::error(format!("the inputs of `{name}` call no tool")))?
        .0;
    let tool = &suite.tools
        [crate::mock::choose(&suite.tools, tool.or(Some(&suite.tools[first.index()].name)))?];
    let protocols = crate::mock::mocked(&suite.interface, tool.protocols.iter().copied());
    ite_tools::modelled::service(suite, model, &protocols, seed, Box::new(forbidden))
        .map_err(|stop| Stopped(stop, &Space::of_edges([])).into())
}
