//! The project's learned models, and its other files of states.

use askama::Template;
use ite_codegen::files;
use ite_driver::Named;

use crate::web::{Answer, Frame, Outcome, Problem, Request, page};

struct Drawing {
    states: usize,
    transitions: usize,
    svg: String,
}

#[derive(Template)]
#[template(path = "models.html")]
struct Models<'a> {
    frame: Frame,
    files: &'a [String],
    shown: Option<(&'a String, Outcome<Drawing>)>,
}

pub fn show(request: &Request) -> Answer {
    let workspace = &request.studio.workspace;
    let mut files = Vec::new();
    for folder in workspace.paths()?.folders {
        let paths = std::fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        files.extend(
            paths
                .filter(|path| Named::holds_states(path))
                .filter_map(|path| workspace.name_of(&path)),
        );
    }
    files.sort();
    let shown = match request.fields.find("file") {
        Some(name) => {
            Some(files.iter().find(|own| *own == name).ok_or_else(|| Problem::missing("model"))?)
        }
        None => files.first(),
    };
    let draw = |name| {
        let model = Named::File(files::read_source(&workspace.root.join(name))?);
        let graph = model.graph().map_err(|refusal| refusal.diagnostics)?;
        Ok(Drawing {
            states: graph.states,
            transitions: graph.edges.len(),
            svg: ite_report::model_svg(&graph),
        })
    };
    page(&Models {
        frame: request.frame("models", "Models"),
        files: &files,
        shown: shown.map(|name| (name, draw(name))),
    })
}
