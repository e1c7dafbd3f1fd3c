//! `ite call`, which runs a test of one step.

use std::path::PathBuf;
use std::sync::Arc;

use ite_core::diagnostic::{printable, quoted};
use ite_core::outline::Outline;
use ite_core::{Diagnostic, Event, Interface, Source, Verdict};
use ite_driver::Executor;
use ite_lang::TestFile;
use ite_report::Steps;
use ite_runtime::Signal;
use ite_runtime::report::{Recorder, TestResult};

use crate::{Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// TOOL.BLOCK, or a whole step as a test would write it
    #[arg(value_name = "TOOL.BLOCK")]
    block: String,
    /// NAME=VALUE, which needs no quotes around text, or 'NAME: EXPRESSION'
    #[arg(value_name = "PARAMETER")]
    parameters: Vec<String>,
    /// The project [default: the current folder's project]
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
    /// Use the tools of this profile in ite.toml
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
}

/// The name of the test's source, which the user has not written and is not shown.
const SOURCE: &str = "command line";

fn unplaced(mut error: Diagnostic) -> Diagnostic {
    error.place.take_if(|place| place.file == SOURCE);
    error
}

/// Plain text takes the type of its parameter, as a table's cell does.
fn argument(interface: &Interface, block: &str, word: &str) -> String {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let Some((name, value)) = word.split_once('=').filter(|(name, _)| is_name(name)) else {
        return word.trim_end_matches(',').to_owned();
    };
    let mut fields = interface
        .blocks
        .iter()
        .filter(|own| own.name == block)
        .flat_map(|own| interface.parameters(own));
    let is_plain = fields.any(|field| {
        field.name == name && !field.is_collection() && interface.scalar(field.kind).is_some()
    });
    if !is_plain && value.starts_with(['{', '[']) {
        format!("{name}: {value}")
    } else {
        format!("{name}: cell({})", quoted(value))
    }
}

fn test(interface: &Interface, arguments: &Arguments) -> Result<String, Diagnostic> {
    let (callee, is_whole) = arguments
        .block
        .split_once('(')
        .map_or((&*arguments.block, false), |(callee, _)| (callee, true));
    let Some((_, name)) = callee.trim().rsplit_once('.') else {
        return Err(Diagnostic::error(format!("expected TOOL.BLOCK, found `{callee}`")));
    };
    let step = match is_whole {
        true => [&arguments.block]
            .into_iter()
            .chain(&arguments.parameters)
            .cloned()
            .collect::<Vec<_>>()
            .join(" "),
        false => format!(
            "{callee}({})",
            arguments
                .parameters
                .iter()
                .map(|word| argument(interface, name, word))
                .collect::<Vec<_>>()
                .join(", ")
        ),
    };
    let streams = interface
        .blocks
        .iter()
        .any(|block| block.name == name && interface[block.method].streams());
    Ok(match streams {
        true => format!(
            "test \"call\" {{ let s =\n{step}\nclose s\nwhile expect next s => _ within 1d {{}}\n}}"
        ),
        false => format!("test \"call\" {{\n{step}\n}}"),
    })
}

/// Prints each reply as it comes.
struct Printer<'a> {
    steps: Steps<'a>,
    current: TestResult,
    finished: TestResult,
    unprinted: Option<Diagnostic>,
}

impl Recorder for Printer<'_> {
    fn record(&mut self, event: &Event) {
        if let Some(Ok(reply)) =
            self.steps.follow(event).filter(|step| step.kind != "end").and_then(|step| step.answer)
        {
            self.unprinted =
                terminal::print(&(printable(&reply) + "\n")).err().or(self.unprinted.take());
        } else if let Some(result) = self.current.gather(event) {
            self.finished = result;
        } else if let Event::Notice(text) = event {
            terminal::remark(&format!("note: {text}"));
        }
    }
}

pub fn call(arguments: &Arguments) -> Outcome {
    let mut project = ite_driver::open(arguments.project.as_slice(), arguments.profile.as_deref())?;
    let interface = ite_driver::load(&mut project)?.interface;
    let folder = std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
    let file = TestFile {
        source: Source::new(SOURCE, test(&interface, arguments)?),
        folder,
        selected: true,
    };
    let job = project.compile_files(interface, vec![file], project.adapter.is_some());
    let job =
        Arc::new(job.map_err(|errors| {
            errors.into_iter().map(unplaced).collect::<ite_core::Diagnostics>()
        })?);
    let mut executor = Executor::prepare(&project, &job)?;
    let controller = executor.controller()?;
    ite_runtime::on_signals(move || controller(Signal::Interrupt))?;
    executor.survey()?;
    let outline = Outline::of(&job.suite);
    let mut printer = Printer {
        steps: Steps::new(&outline, usize::MAX),
        current: TestResult::default(),
        finished: TestResult::default(),
        unprinted: None,
    };
    executor.run(&mut printer);
    let result = printer.finished;
    if result.verdict != Verdict::Pass {
        terminal::remark(&format!("{}: {}", result.verdict.name(), result.headline()));
        let notes = result.findings.iter().flat_map(|finding| &finding.notes);
        notes.for_each(|note| terminal::remark(&format!("note: {note}")));
    }
    printer.unprinted.map_or(Ok(result.verdict.into()), |error| Err(error.into()))
}
