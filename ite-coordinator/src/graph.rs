//! `ite graph`

use std::path::PathBuf;

use ite_core::Diagnostic;
use ite_core::diagnostic::Severity;
use ite_core::outline::Outline;
use ite_core::plan::NodeId;
use ite_driver::Named;
use ite_report::Picture;

use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// A project, or files and folders in one [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The test's name, or a part that only it has [default: the only test]
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    name: String,
    /// Draw this declared model; a PATH may be a model file too
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["name", "rule"])]
    model: Option<String>,
    /// Mark the path that breaks this rule [default: the first that is broken]
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    #[arg(long, default_value = "svg")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Svg,
    Dot,
}

fn model(name: &str, near: Option<&PathBuf>, format: Format) -> Outcome {
    let graph = Named::open(name, near, None)?.graph()?;
    terminal::print(&if matches!(format, Format::Svg) {
        ite_report::model_svg(&graph)
    } else {
        graph.dot()
    })?;
    Ok(Answer::Yes)
}

pub fn graph(arguments: &Arguments) -> Outcome {
    match (&arguments.model, &arguments.paths[..]) {
        (Some(name), paths) => return model(name, paths.first(), arguments.format),
        (None, [path]) if Named::holds_states(path) => {
            return model(&path.to_string_lossy(), None, arguments.format);
        }
        _ => {}
    }
    let paths = crate::run::paths_or_here(&arguments.paths);
    let mut project = ite_driver::open(&paths, None)?;
    let interface = ite_driver::load(&mut project)?.interface;
    let tools = project.tools(&interface)?;
    let analysis = project.analyse(interface, tools, &paths)?;
    if analysis.errors.iter().any(|error| error.breach.is_none()) {
        return Err(analysis.errors.into());
    }
    let (suite, name) = (&analysis.suite, &arguments.name);
    let exact = suite.plans.iter().any(|plan| plan.name == *name);
    let found: Vec<_> = suite
        .plans
        .iter()
        .filter(|plan| if exact { plan.name == *name } else { plan.name.contains(name) })
        .collect();
    let [plan] = found[..] else {
        let error = Diagnostic::error(match found.len() {
            0 => format!("no test has {name:?} in its name"),
            count => format!("{count} tests would be drawn: name one with `--name`"),
        });
        return Err(error.suggest(name, suite.plans.iter().map(|plan| &plan.name)).into());
    };
    let is_own = |error: &&Diagnostic| {
        let in_file = error.breach.as_ref().is_some_and(|breach| {
            breach.file == plan.span.file
                && arguments.rule.as_ref().is_none_or(|rule| *rule == breach.rule)
        });
        in_file && error.severity == Severity::Error && error.test.as_ref() == Some(&plan.name)
    };
    let (outline, end) = (Outline::of(suite), NodeId::new(plan.nodes.len() - 1));
    let test =
        &outline.tests[suite.plans.iter().position(|own| std::ptr::eq(own, plan)).unwrap_or(0)];
    let draw = |title: &str, path: &[NodeId]| {
        Picture::of(
            &outline,
            test,
            title,
            &path.iter().copied().zip(path.iter().copied().skip(1).chain([end])).collect(),
        )
    };
    let picture = match analysis
        .errors
        .iter()
        .find(is_own)
        .and_then(|error| Some((&error.message, error.breach.as_ref()?)))
    {
        Some((message, breach)) => draw(message, &breach.nodes),
        None if let Some(rule) = &arguments.rule => {
            let broken =
                analysis.errors.iter().filter_map(|error| Some(&error.breach.as_ref()?.rule));
            return Err(Diagnostic::error(format!("the test breaks no rule {rule:?}"))
                .suggest(rule, broken)
                .into());
        }
        None => draw(&plan.name, &[]),
    };
    terminal::print(&if matches!(arguments.format, Format::Svg) {
        picture.svg()
    } else {
        picture.dot()
    })?;
    Ok(Answer::Yes)
}
