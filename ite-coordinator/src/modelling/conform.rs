//! `ite conform`

use std::path::PathBuf;

use ite_codegen::files;
use ite_core::Diagnostic;
use ite_core::diagnostic::quoted_list;
use ite_core::model::{Alphabet, SILENCE};
use ite_driver::{Declarations, Named, Refusal, Stopped, bindings};
use ite_models::Lost;
use ite_models::cases::{self, Case, Maker};
use ite_models::conform::online::{self, Halt};
use ite_models::conform::{self, Counterexample};
use ite_models::space::Space;
use ite_models::witness::{Exchange, Witness};

use super::{Whereabouts, indented, no_answer};
use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// A model, or a tool of the project to test on the fly
    #[arg(value_name = "IMPL")]
    implementation: String,
    /// A file (.aut, .dot or .ite), or a declared model; for eco, that of the environment
    #[arg(value_name = "SPEC")]
    specification: String,
    #[arg(long, default_value = "ioco")]
    relation: Relation,
    /// The inputs to give to a tool
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    /// The inputs between two resets
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..=5000))]
    length: u16,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The tool's block that resets it, for a model file that does not say
    #[arg(long, value_name = "BLOCK")]
    reset: Option<String>,
    /// Save a failing run as this new test file [default: failure-N.ite in the project]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Use the tools of this profile in ite.toml
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    #[command(flatten)]
    whereabouts: Whereabouts,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Relation {
    Ioco,
    Uioco,
    Wioco,
    Eco,
}

impl Arguments {
    fn relation(&self) -> conform::Relation {
        [
            conform::Relation::Ioco,
            conform::Relation::Uioco,
            conform::Relation::Wioco,
            conform::Relation::Eco,
        ][self.relation as usize]
    }
}

pub fn conform(arguments: &Arguments) -> Outcome {
    let (name, near, profile) = (
        &arguments.implementation,
        arguments.whereabouts.project.as_ref(),
        arguments.profile.as_deref(),
    );
    let specification = Named::open(&arguments.specification, near, profile)?;
    let mut space = arguments.whereabouts.space(&specification)?;
    let is_tool = |project: &ite_codegen::project::Project| {
        project.settings.tools.iter().any(|tool| tool.name.text == *name)
    };
    if let Some((all, model)) =
        specification.declared().filter(|(all, _)| all.project.as_ref().is_some_and(is_tool))
    {
        return on_the_fly(arguments, &specification, &mut space, all, &model.alphabet);
    } else if let Some(project) = (!Named::is_file(name))
        .then(|| ite_driver::open(near.cloned().as_slice(), profile))
        .transpose()?
        .filter(is_tool)
    {
        let (clauses, step) = super::binding(&specification, name, arguments.reset.as_deref());
        if clauses.is_empty() {
            return Err(Diagnostic::error(
                "the model does not say how the tool is reset: give `--reset BLOCK`",
            )
            .into());
        }
        let all = Declarations::of(project, |_, _| {
            Ok(bindings::alphabet_of(&space, arguments.relation != Relation::Eco, &clauses, step))
        })?;
        return all.models.alphabets.last().map_or(Ok(Answer::Invalid), |alphabet| {
            on_the_fly(arguments, &specification, &mut space, &all, alphabet)
        });
    }
    let implementation = arguments.whereabouts.open(name)?;
    let mut ours = arguments.whereabouts.space(&implementation)?;
    let found = conform::between(&mut ours, &mut space, arguments.relation());
    let Some(Counterexample { trace, offence }) = found.map_err(|stop| match stop {
        ite_models::space::Stop::Fault(error, _) => error.into(),
        stop => Refusal::from(Stopped(stop, &space)),
    })?
    else {
        if arguments.relation != Relation::Eco {
            check_inputs(&ours, &space)?;
        }
        terminal::print("it conforms\n")?;
        return Ok(Answer::Yes);
    };
    let place = if trace.is_empty() {
        "at the start, ".to_owned()
    } else {
        format!("after\n{}", indented(trace))
    };
    terminal::print(&format!(
        "it does not conform: {place}{}\n",
        ite_core::diagnostic::printable(&offence)
    ))?;
    Ok(Answer::No)
}

/// What follows an input that the implementation lacks has not been compared.
fn check_inputs(ours: &Space, theirs: &Space) -> Result<(), Refusal> {
    let (common, lacking): (Vec<_>, Vec<_>) =
        theirs.labels.texts(true).partition(|text| ours.labels.find(text, true).is_some());
    let Some(first) = lacking.first() else { return Ok(()) };
    let fault = |result| {
        Diagnostic::error(format!(
            "the implementation has no input {}, so {result}",
            quoted_list(&lacking)
        ))
        .suggest(first, ours.labels.texts(true))
    };
    if common.is_empty() && ours.labels.texts(true).next().is_some() {
        return Err(no_answer(fault("nothing was compared")));
    }
    terminal::diagnose(&[fault("what follows was not compared").into_warning()]);
    Ok(())
}

fn on_the_fly(
    arguments: &Arguments,
    named: &Named,
    space: &mut Space,
    all: &Declarations,
    alphabet: &Alphabet,
) -> Outcome {
    let tools = &all.models.suite.tools;
    if arguments.relation == Relation::Eco && named.declared().is_some() {
        return Err(Diagnostic::error(
            "a declared model of tools is an environment through `ite mock --model`",
        )
        .into());
    } else if alphabet.inputs.iter().all(|input| {
        input.call.is_none_or(|(tool, _)| tools[tool.index()].name != arguments.implementation)
    }) {
        return Err(Diagnostic::error(format!(
            "no input of the model calls `{}`",
            arguments.implementation
        ))
        .into());
    }
    let (mut systems, inputs) = (
        super::start(all, alphabet, 1)?,
        alphabet.inputs.iter().map(|input| input.label.clone()).collect::<Vec<_>>(),
    );
    let options = online::Options {
        relation: arguments.relation(),
        seed: arguments.seed,
        steps: arguments.steps as usize,
        length: arguments.length.into(),
    };
    let tested =
        online::test(space, &mut systems[0], &inputs, &options).map_err(|halt| match halt {
            Halt::Lost(Lost::Interrupted) => {
                no_answer(Diagnostic::error("the run was interrupted"))
            }
            Halt::Lost(Lost::Failed(cause)) => {
                no_answer(Diagnostic::error("the system gave no answer").note(cause))
            }
            Halt::Model(stop) => Stopped(stop, space).into(),
        })?;
    let work = format!(
        "{} in {}",
        terminal::count(tested.steps, "input"),
        terminal::count(tested.runs, "run")
    );
    let Some(run) = tested.failure else {
        if tested.steps == 0 {
            return Err(no_answer(Diagnostic::error(
                "the model allows no input at its start, so nothing was tested",
            )));
        }
        let goals = space.model().map_or(&[][..], |model| &model.goals);
        let missed: Vec<_> = goals
            .iter()
            .enumerate()
            .filter(|(at, _)| !tested.goals.contains(at))
            .map(|(_, goal)| format!("not covered: {goal}"))
            .collect();
        let coverage = if goals.is_empty() {
            String::new()
        } else {
            format!(", {} of {} goals covered", tested.goals.len(), goals.len())
        };
        terminal::print(&format!("no failure: {work}{coverage}\n{}", indented(missed)))?;
        return Ok(Answer::Yes);
    };
    let shown = |Exchange { input, outputs }: &Exchange| {
        let outputs: Vec<&str> = outputs.iter().map(|label| &*space.labels[*label].text).collect();
        format!(
            "{} / {}",
            space.labels[*input].text,
            if outputs.is_empty() { SILENCE.to_owned() } else { outputs.join(" + ") }
        )
    };
    terminal::print(&format!(
        "it does not conform, as found after {work}. The model does not allow the end of this run:\n{}",
        indented(run.iter().map(shown))
    ))?;
    if arguments.relation != Relation::Eco {
        terminal::diagnose(
            &save(arguments, named, space, (all, alphabet), run)
                .err()
                .map(|refusal| refusal.diagnostics.to_vec())
                .unwrap_or_default(),
        );
    }
    Ok(Answer::No)
}

fn save(
    arguments: &Arguments,
    named: &Named,
    space: &mut Space,
    (all, alphabet): (&Declarations, &Alphabet),
    run: Vec<Exchange>,
) -> Result<(), Refusal> {
    let steps = Maker { space, alphabet: Some(alphabet) }
        .along(&Witness { run, preamble: 0 })
        .map_err(|stop| Refusal::from(Stopped(stop, space)))?
        .0;
    let case =
        Case { name: format!("{} conforms to {}", arguments.implementation, named.name()), steps };
    let root =
        all.project.as_ref().map(|project| project.settings.root.clone()).unwrap_or_default();
    if let Some(out) = arguments.out.as_ref().filter(|out| out.exists()) {
        terminal::remark(&format!("note: {} exists, and is left as it is", files::display(out)));
    }
    let names = arguments
        .out
        .clone()
        .into_iter()
        .chain((1..).map(|number| root.join(format!("failure-{number}.ite"))));
    let path = names.into_iter().find(|path| !path.exists()).unwrap_or_default();
    files::write(
        &path,
        cases::tests(&space.labels, Some((&all.models.suite.interface, alphabet)), &[case])
            .as_bytes(),
    )?;
    Ok(terminal::print(&format!("saved as {}\n", files::display(&path)))?)
}
