//! `ite learn`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use ite_codegen::files;
use ite_core::Diagnostic;
use ite_core::model::{Alphabet, Declared};
use ite_driver::{Declarations, Refusal, bindings, recorded};
use ite_models::learn::{
    self, Algorithm, Cost, Halt, Journal, Learned, Observer, Options, Subject,
};
use ite_models::space::Space;
use ite_models::{Mealy, Simulated, Word};
use serde_json::json;

use super::{INTERRUPTED, indented};
use crate::check::Format;
use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true).args(["all_blocks", "alphabet", "model"]))]
pub struct Arguments {
    /// The project [default: the current folder's project]
    #[arg(value_name = "PATH", conflicts_with = "model")]
    path: Option<PathBuf>,
    /// Call every block of a tool, with every value of its enumerated parameters
    #[arg(long, requires_all = ["tool", "reset", "out"])]
    all_blocks: bool,
    #[arg(long, value_name = "NAME", requires = "all_blocks")]
    tool: Option<String>,
    /// The block that takes the tool back to its first state
    #[arg(long, value_name = "BLOCK", requires = "all_blocks")]
    reset: Option<String>,
    /// Give the inputs of this `alphabet` of the project
    #[arg(long, value_name = "NAME", requires = "out")]
    alphabet: Option<String>,
    /// Learn a simulation of this machine
    #[arg(long, value_name = "F.dot")]
    model: Option<PathBuf>,
    /// Write the model here
    #[arg(long, value_name = "F.dot")]
    out: Option<PathBuf>,
    /// Give the system no more than so many inputs
    #[arg(long, value_name = "SYMBOLS")]
    budget: Option<u64>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value = "text")]
    format: Format,
    #[arg(long, default_value = "apart")]
    learner: Learner,
    /// The thesis's filters to use, or 0 for none
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "1,2,3,4,5,6", value_parser = clap::value_parser!(u8).range(0..=6))]
    filters: Vec<u8>,
    /// Where counterexamples come from; `exact` needs --model
    #[arg(long, default_value = "search", requires_if("exact", "model"))]
    oracle: Oracle,
    /// Scales the random search that the last hypothesis has to survive
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    effort: f64,
    /// It also has to pass a suite that is complete for K more states
    #[arg(long, value_name = "K", default_value_t = 1)]
    extra_states: usize,
    /// Start from the model of an earlier release, and tell how this one differs
    #[arg(long, value_name = "F.dot")]
    from: Option<PathBuf>,
    /// Try the calls in these run logs first
    #[arg(long, value_name = "LOG", num_args = 1.., conflicts_with = "model")]
    runs: Vec<PathBuf>,
    /// Try the calls in the project's tests first
    #[arg(long, conflicts_with = "model")]
    tests: bool,
    /// Parts whose inputs do not touch each other, by texts in their labels: A+B,C
    #[arg(long, value_name = "ACTORS", value_delimiter = ',')]
    independent: Vec<String>,
    /// Parts that can be swapped, by texts in the labels: A,B,C
    #[arg(long, value_name = "ACTORS", value_delimiter = ',')]
    symmetric: Vec<String>,
    /// Share the work among N instances of the started tools
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=64))]
    jobs: u16,
    /// Use the tools of this profile in ite.toml
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Learner {
    /// L# with likelihoods
    Apart,
    /// L* on the DFA of inputs and outputs
    Lstar,
    /// L* for inputs and outputs
    LstarIo,
    /// The classification tree
    Tree,
    /// L* for inputs and outputs, reduced by the partial order
    Reduced,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Oracle {
    Search,
    Exact,
}

/// Shows progress, and for a simulation notes what the first right hypothesis has cost.
struct Watcher<'a> {
    bar: Option<ProgressBar>,
    shown: Instant,
    states: usize,
    hidden: Option<&'a Mealy>,
    until_right: Option<Cost>,
}

impl Observer for Watcher<'_> {
    fn progress(&mut self, Cost { resets, symbols }: Cost) {
        if (self.hidden.is_none() || symbols % 1024 == 0)
            && self.shown.elapsed()
                > Duration::from_millis(if self.bar.is_some() { 100 } else { 5000 })
        {
            let text = format!(
                "{} so far, {resets} resets, {symbols} symbols",
                terminal::count(self.states, "state")
            );
            self.bar
                .as_ref()
                .map_or_else(|| terminal::remark(&text), |bar| bar.set_message(text.clone()));
            self.shown = Instant::now();
        }
    }

    fn hypothesis(&mut self, model: &Mealy, cost: Cost) {
        self.states = model.machine.states();
        self.until_right = self
            .until_right
            .or(self.hidden.filter(|hidden| model.difference(hidden).is_none()).map(|_| cost));
    }
}

fn read(path: &Path) -> Result<Mealy, Diagnostic> {
    Mealy::read(&files::read_source(path)?)
}

impl Arguments {
    fn options<'a>(&self, earlier: Option<&'a Mealy>, mut declared: Declared) -> Options<'a> {
        let actors = |texts: &[String]| {
            texts
                .iter()
                .map(|actor| actor.split('+').map(str::to_owned).collect())
                .collect::<Vec<_>>()
        };
        declared.independent.extend(actors(&self.independent));
        declared.symmetric.extend(actors(&self.symmetric));
        Options {
            algorithm: [
                Algorithm::Apart,
                Algorithm::Dfa,
                Algorithm::InputOutput,
                Algorithm::ClassificationTree,
                Algorithm::Reduced,
            ][self.learner as usize],
            filters: [1, 2, 3, 4, 5, 6].map(|filter| self.filters.contains(&filter)),
            declared,
            seed: self.seed,
            budget: self.budget.unwrap_or(u64::MAX),
            effort: self.effort,
            extra_states: self.extra_states,
            earlier,
            ..Options::default()
        }
    }

    /// The project's declarations, with the one of `--all-blocks` last.
    fn declarations(&self) -> Result<Declarations, Refusal> {
        Declarations::of(
            ite_driver::open(self.path.as_slice(), self.profile.as_deref())?,
            |project, interface| {
                let (Some(reset), tools) = (&self.reset, project.tools(interface)?) else {
                    return Ok(String::new());
                };
                let (text, warnings) = bindings::all_blocks(
                    interface,
                    &tools[crate::mock::choose(&tools, self.tool.as_deref())?],
                    reset,
                    project.adapter.is_some(),
                );
                terminal::diagnose(&warnings);
                Ok(text)
            },
        )
    }

    fn recorded(&self, all: &Declarations, alphabet: &Alphabet) -> Result<Vec<Word>, Refusal> {
        let mut words = self
            .runs
            .iter()
            .map(|log| recorded::in_run(&all.models.suite, alphabet, log))
            .collect::<Result<Vec<_>, _>>()?
            .concat();
        if let Some(project) = all.project.as_ref().filter(|_| self.tests) {
            words.extend(recorded::in_tests(
                &project
                    .compile(all.models.suite.interface.clone(), &[], project.adapter.is_some())?
                    .suite,
                alphabet,
            ));
        }
        Ok(words)
    }
}

/// The inputs of the paths that break the alphabet's rules.
fn suspects(alphabet: &Alphabet, model: &Mealy) -> Vec<Word> {
    let mut space = Space::of_mealy(model);
    let paths: Vec<_> = alphabet
        .rules
        .iter()
        .filter_map(|rule| ite_models::explore::offence(&mut space, rule).ok()?)
        .collect();
    let input = |label: &u32| {
        model
            .inputs
            .iter()
            .position(|own| space.labels[*label].is_input && *own == space.labels[*label].text)
    };
    paths.iter().map(|path| path.iter().filter_map(input).collect()).collect()
}

fn from_tools(
    arguments: &Arguments,
    earlier: Option<&Mealy>,
    watcher: &mut Watcher,
    out: &Path,
) -> Result<Learned, Refusal> {
    let (all, name) =
        (arguments.declarations()?, arguments.alphabet.as_deref().unwrap_or(bindings::MADE));
    let alphabets =
        || all.models.alphabets.iter().chain(all.models.models.iter().map(|model| &model.alphabet));
    let unknown = || {
        Diagnostic::error(format!("there is no alphabet `{name}`"))
            .suggest(name, alphabets().map(|own| &own.name))
    };
    let alphabet = alphabets().find(|own| own.name == name).ok_or_else(unknown)?;
    let (inputs, suspects) = (
        alphabet.inputs.iter().map(|input| input.label.clone()).collect::<Vec<_>>(),
        |model: &Mealy| suspects(alphabet, model),
    );
    let options = Options {
        tests: arguments.recorded(&all, alphabet)?,
        suspects: Some(&suspects),
        ..arguments.options(earlier, alphabet.declared.clone())
    };
    let calls = alphabet.inputs.iter().map(|input| (input.label.clone(), input.step.clone()));
    let (systems, path) =
        (super::start(&all, alphabet, arguments.jobs.into())?, out.with_added_extension("journal"));
    let subject =
        json!([alphabet.clauses, arguments.profile, calls.clone().collect::<Vec<_>>()]).to_string();
    let journal =
        Journal::open(&path, &subject).map_err(|error| files::io_error("use", &path, &error))?;
    let is_resumed = journal.answers() > 0;
    if is_resumed {
        terminal::remark(&format!(
            "note: going on from the {} answers in {}",
            journal.answers(),
            files::display(&path)
        ));
    }
    let subject = Subject {
        inputs: &inputs,
        systems: systems.into_iter().map(|system| Box::new(system) as _).collect(),
        journal: Some(journal),
        interrupted: &INTERRUPTED,
    };
    let mut learned = learn::learn(subject, &options, watcher).map_err(Diagnostic::error)?;
    if is_resumed && matches!(learned.halt, Some(Halt::NotDeterministic(_))) {
        terminal::remark(
            "note: if the system has changed since the run that was cut short, just learn again",
        );
    }
    if let Some(model) = &mut learned.model {
        let script = model.script.get_or_insert_default();
        (script.start, script.clauses, script.calls) =
            (alphabet.start.clone(), alphabet.clauses.clone(), calls.collect());
        let mut space = Space::of_mealy(model);
        let broken = alphabet
            .rules
            .iter()
            .filter(|rule| matches!(ite_models::explore::offence(&mut space, rule), Ok(Some(_))));
        let warning = |rule: &ite_core::model::LabelRule| {
            all.models
                .suite
                .error(rule.span, "the model breaks this rule: `ite explore --rules` shows how")
                .into_warning()
        };
        terminal::diagnose(&broken.map(warning).collect::<Vec<_>>());
    }
    Ok(learned)
}

fn explanation(halt: &Halt) -> Diagnostic {
    let (error, block) = (Diagnostic::error(halt.to_string()), |title: &str, trace: &[String]| {
        format!("{title}:\n{}", indented(trace).trim_end())
    });
    match halt {
        Halt::Failed(cause) => error.note(cause),
        Halt::NotDeterministic([first, second]) => {
            error.note(block("once", first)).note(block("and then", second)).note("`ignore` the fields that change, wait longer with `quiet`, or make the reset complete")
        }
        Halt::FalseDeclaration { trace, deduced } => error.note(block("the system gives", trace)).note(format!("by the declaration, the last output would be {deduced}")),
        _ => error.into_warning().note("the model is the best so far"),
    }
}

/// A finished model is not given up for an unfinished one.
fn store(out: &Path, model: &Mealy) -> Result<(), Diagnostic> {
    if model.unfinished.is_some() && read(out).is_ok_and(|old| old.unfinished.is_none()) {
        files::write(&out.with_added_extension("previous"), &files::read(out)?)?;
    }
    files::write(out, model.dot().as_bytes())
}

pub fn learn(arguments: &Arguments) -> Outcome {
    let earlier = arguments.from.as_deref().map(read).transpose()?;
    for out in
        arguments.out.iter().flat_map(|out| [out.clone(), out.with_added_extension("previous")])
    {
        let is_learned = |source| Mealy::is_learned(&source);
        if out.metadata().is_ok_and(|own| own.len() > 0)
            && !files::read_source(&out).is_ok_and(is_learned)
        {
            let error =
                format!("{} is no learned model, so it is not overwritten", files::display(&out));
            return Err(Diagnostic::error(error).into());
        }
    }
    let hidden = arguments.model.as_deref().map(files::read_source).transpose()?;
    let hidden = hidden
        .map(|source| {
            Mealy::read(&source).and_then(|model| model.require_complete(&source).map(|()| model))
        })
        .transpose()?;
    let bar = std::io::stderr().is_terminal().then(ProgressBar::new_spinner);
    let mut watcher = Watcher {
        bar,
        shown: Instant::now(),
        states: 1,
        hidden: hidden.as_ref(),
        until_right: None,
    };
    let learned = match &hidden {
        Some(hidden) => {
            ite_runtime::on_signals(|| INTERRUPTED.store(true, Ordering::SeqCst))?;
            let oracle = |model: &Mealy| model.difference(hidden);
            let options = Options {
                oracle: (arguments.oracle == Oracle::Exact).then_some(&oracle as _),
                ..arguments.options(earlier.as_ref(), Declared::default())
            };
            let subject = Subject {
                inputs: &hidden.inputs,
                systems: vec![Box::new(Simulated::new(hidden))],
                journal: None,
                interrupted: &INTERRUPTED,
            };
            learn::learn(subject, &options, &mut watcher).map_err(Diagnostic::error)?
        }
        None => from_tools(
            arguments,
            earlier.as_ref(),
            &mut watcher,
            arguments.out.as_deref().unwrap_or(Path::new("")),
        )?,
    };
    watcher.bar.iter().for_each(ProgressBar::finish_and_clear);
    terminal::diagnose(learned.halt.as_ref().map(explanation).as_slice());
    let is_refuted =
        matches!(learned.halt, Some(Halt::NotDeterministic(_) | Halt::FalseDeclaration { .. }));
    if let Some(out) = &arguments.out {
        learned.model.iter().filter(|_| !is_refuted).try_for_each(|model| store(out, model))?;
        // A later run may be of another release, so only a run that was cut short leaves its answers.
        (hidden.is_none() && (learned.halt.is_none() || is_refuted))
            .then(|| std::fs::remove_file(out.with_added_extension("journal")));
    }
    report(arguments, &learned, watcher.until_right, earlier.as_ref())?;
    Ok(if is_refuted { Answer::No } else { learned.halt.map_or(Answer::Yes, |_| Answer::None) })
}

fn report(
    arguments: &Arguments,
    Learned { model, halt, cost, queries, rounds }: &Learned,
    until_right: Option<Cost>,
    earlier: Option<&Mealy>,
) -> Result<(), Diagnostic> {
    let states = model.as_ref().map_or(0, |model| model.machine.states());
    let changes = earlier
        .zip(model.as_ref().filter(|_| halt.is_none()))
        .map(|(old, new)| super::compare::differences(old, new, ["the earlier model", "this one"]));
    if arguments.format == Format::Text {
        let changes = changes
            .map(|changes| changes.unwrap_or("it behaves as the earlier model does\n".to_owned()))
            .unwrap_or_default();
        let unfinished =
            halt.as_ref().map(|halt| format!("unfinished: {halt}\n")).unwrap_or_default();
        return terminal::print(&format!(
            "states: {states}\nresets: {}\nsymbols: {}\n{unfinished}{changes}",
            cost.resets, cost.symbols
        ));
    }
    let json = json!({
        "states": states, "resets": cost.resets, "symbols": cost.symbols, "queries": queries, "hypotheses": rounds,
        "unfinished": halt.as_ref().map(Halt::to_string), "differs": changes.map(|changes| changes.is_some()),
        "until_right": until_right.map(|cost| json!({ "resets": cost.resets, "symbols": cost.symbols })),
    });
    terminal::print(&format!("{json:#}\n"))
}
