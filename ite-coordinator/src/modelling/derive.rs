//! `ite derive`

use ite_core::model::Model;
use ite_core::{Diagnostic, Source};
use ite_driver::{Declarations, Named, Refusal, Stopped};
use ite_models::cases::{self, Case, Maker, Step};
use ite_models::space::{Space, Stop};
use ite_models::witness::{self, Exchange, Witness};
use ite_models::{Mealy, derive};

use super::Whereabouts;
use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// A file (.dot, .aut or .ite), or a declared model
    model: String,
    /// [default: convergent for a Mealy machine, cover for a declared model, and else tree]
    #[arg(long, ignore_case = true, conflicts_with = "purpose")]
    method: Option<Method>,
    /// A complete suite catches each wrong system with up to K more states than the model
    #[arg(long, value_name = "K", default_value_t = 1)]
    extra_states: usize,
    /// Derive the test of this purpose
    #[arg(long, value_name = "NAME")]
    purpose: Option<String>,
    #[arg(long, default_value = "ite")]
    format: Format,
    /// The inputs of a tree
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=40))]
    depth: u8,
    /// The number of trees
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    count: u16,
    /// Chooses the inputs of trees
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    whereabouts: Whereabouts,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
    Convergent,
    W,
    Wp,
    Hsi,
    StateTour,
    TransitionTour,
    /// One shortest test for each goal of a declared model
    Cover,
    /// Random tests that follow every reaction that is allowed
    Tree,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Ite,
    Jsonl,
    Msc,
    Ttcn3,
}

fn write(format: Format, named: &Named, space: &Space, cases: &[Case]) -> Result<(), Diagnostic> {
    let tools = named
        .declared()
        .filter(|(_, model)| model.alphabet.plan.is_some())
        .map(|(all, model)| (&all.models.suite.interface, &model.alphabet));
    let inputs = |case: &Case| {
        let labels = case.steps.iter().filter_map(|step| {
            if let Step::Give(input) = step { Some(&*space.labels[*input].text) } else { None }
        });
        serde_json::Value::from_iter(labels).to_string() + "\n"
    };
    terminal::print(&match format {
        Format::Ite => cases::tests(&space.labels, tools, cases),
        Format::Jsonl => cases.iter().map(inputs).collect(),
        Format::Msc => cases::chart(&space.labels, tools.map(|(_, alphabet)| alphabet), cases),
        Format::Ttcn3 => cases::module(&space.labels, &named.name(), cases),
    })
}

fn of_machine(
    arguments: &Arguments,
    named: &Named,
    source: &Source,
    method: derive::Method,
) -> Outcome {
    let model = Mealy::read(source)?;
    model.require_complete(source)?;
    terminal::diagnose(
        model
            .unfinished
            .as_ref()
            .map(|cause| {
                Diagnostic::error(format!("learning this model was cut short: {cause}"))
                    .into_warning()
            })
            .as_slice(),
    );
    let suite =
        derive::suite(&model.machine, method, arguments.extra_states).map_err(Diagnostic::error)?;
    match arguments.format {
        Format::Ite => terminal::print(&derive::tests(&model, &suite, &named.name()))?,
        Format::Jsonl => terminal::print(&derive::json_lines(&model, &suite))?,
        format => {
            let (mut space, mut cases) = (Space::of_mealy(&model), Vec::new());
            for (number, word) in (1..).zip(&suite) {
                let mut exchange = |(input, (_, output)): (&usize, (usize, usize))| {
                    let outputs = ite_core::model::parts(&model.outputs[output])
                        .into_iter()
                        .map(|part| space.labels.number(part, false))
                        .collect();
                    Exchange {
                        input: space.labels.number(&model.inputs[*input], true),
                        outputs: space.in_order(outputs),
                    }
                };
                let witness = Witness {
                    run: word.iter().zip(model.machine.run(0, word)).map(&mut exchange).collect(),
                    preamble: 0,
                };
                let steps = Maker { space: &mut space, alphabet: None }
                    .along(&witness)
                    .map_err(|stop| Refusal::from(Stopped(stop, &space)))?
                    .0;
                cases.push(Case { name: format!("{} {number}", named.name()), steps });
            }
            write(format, named, &space, &cases)?;
        }
    }
    terminal::remark(&format!(
        "{}, {}",
        terminal::count(suite.len(), "test"),
        terminal::count(suite.iter().map(Vec::len).sum(), "input")
    ));
    Ok(Answer::Yes)
}

/// The witness of a purpose, in the labels of `space`. A purpose on another model gives a negative test.
fn of_purpose<'a>(
    all: &Declarations,
    model: &Model,
    name: &str,
    maker: &mut Maker<'_, '_, 'a>,
) -> Result<Option<Case<'a>>, Refusal> {
    let purposes =
        || all.models.purposes.iter().filter_map(|own| Some((own, own.purpose.as_ref()?)));
    let unknown = || {
        Diagnostic::error(format!("there is no purpose `{name}`"))
            .suggest(name, purposes().map(|(_, own)| &own.name))
    };
    let (steered, purpose) = purposes().find(|(_, own)| own.name == name).ok_or_else(unknown)?;
    let mut own = Space::of_model(&all.models.suite, steered);
    own.limit = maker.space.limit;
    let Some(mut witness) = witness::of_purpose(&mut own, purpose)
        .map_err(|stop| Refusal::from(Stopped(stop, &own)))?
    else {
        return Ok(None);
    };
    if witness.run.is_empty() {
        return Err(all
            .models
            .suite
            .error(
                purpose.reach[0].span,
                "this holds before any input, so there is nothing to test",
            )
            .into());
    }
    for label in witness
        .run
        .iter_mut()
        .flat_map(|exchange| [&mut exchange.input].into_iter().chain(&mut exchange.outputs))
    {
        *label = maker.space.labels.number(&own.labels[*label].text, own.labels[*label].is_input);
    }
    match (
        maker.along(&witness).map_err(|stop| Refusal::from(Stopped(stop, maker.space)))?,
        steered.alphabet.name != model.alphabet.name,
    ) {
        ((_, false), true) => Err(Diagnostic::error(format!(
            "`{}` allows this run of `{}`, so it gives no negative test",
            model.alphabet.name, steered.alphabet.name
        ))
        .into()),
        ((steps, _), _) => Ok(Some(Case { name: name.to_owned(), steps })),
    }
}

fn of_goals<'a>(
    model: &Model,
    maker: &mut Maker<'_, '_, 'a>,
) -> Result<(Vec<Case<'a>>, Answer), Stop> {
    let ((witnesses, limit), mut cases, mut answer) =
        (witness::of_goals(maker.space)?, Vec::new(), Answer::Yes);
    for (goal, witness) in model.goals.iter().zip(witnesses) {
        match (witness, &limit) {
            (Some(witness), _) if witness.run.is_empty() => {
                terminal::remark(&format!("{goal}: covered before any input"))
            }
            (Some(witness), _) => {
                cases.push(Case { name: format!("covers {goal}"), steps: maker.along(&witness)?.0 })
            }
            (None, _) => {
                terminal::remark(&format!(
                    "{goal}: {}",
                    limit.as_ref().map_or("unreachable".to_owned(), |cause| format!(
                        "limit reached: {cause}"
                    ))
                ));
                answer = if limit.is_some() { Answer::None } else { Answer::No };
            }
        }
    }
    Ok((cases, answer))
}

pub fn derive(arguments: &Arguments) -> Outcome {
    let named = arguments.whereabouts.open(&arguments.model)?;
    let method = arguments.method.unwrap_or_else(|| match &named {
        Named::Declared(..) => Method::Cover,
        Named::File(source) if Space::has_marks(source) => Method::Tree,
        Named::File(_) => Method::Convergent,
    });
    let for_machines = match method {
        Method::Convergent => Some(derive::Method::Convergent),
        Method::W => Some(derive::Method::W),
        Method::Wp => Some(derive::Method::Wp),
        Method::Hsi => Some(derive::Method::Hsi),
        Method::StateTour => Some(derive::Method::StateTour),
        Method::TransitionTour => Some(derive::Method::TransitionTour),
        Method::Cover | Method::Tree => None,
    };
    if let (Named::File(source), Some(method), None) = (&named, for_machines, &arguments.purpose) {
        return of_machine(arguments, &named, source, method);
    }
    let mut space = arguments.whereabouts.space(&named)?;
    let mut maker = Maker {
        space: &mut space,
        alphabet: named
            .declared()
            .map(|(_, model)| &model.alphabet)
            .filter(|own| own.plan.is_some()),
    };
    let made = match (named.declared(), &arguments.purpose, method) {
        (Some((all, model)), Some(name), _) => {
            let Some(case) = of_purpose(all, model, name, &mut maker)? else {
                terminal::remark(&format!(
                    "unreachable: no run of the model serves the purpose {name:?}"
                ));
                return Ok(Answer::No);
            };
            Ok((vec![case], Answer::Yes))
        }
        (Some((_, model)), None, Method::Cover) => of_goals(model, &mut maker),
        (_, None, Method::Tree) => {
            let mut random = fastrand::Rng::with_seed(arguments.seed);
            let tree = |number| {
                Ok(Case {
                    name: format!("{} {number}", named.name()),
                    steps: maker.tree(&mut random, arguments.depth.into())?,
                })
            };
            (1..=arguments.count)
                .map(tree)
                .collect::<Result<_, _>>()
                .map(|cases| (cases, Answer::Yes))
        }
        (Some(_), ..) => {
            return Err(Diagnostic::error("this method needs a Mealy machine in DOT").into());
        }
        (None, ..) => {
            return Err(Diagnostic::error(
                "purposes and goals need a model that is declared in a .ite file",
            )
            .into());
        }
    };
    let (cases, answer) = made.map_err(|stop| Refusal::from(Stopped(stop, &space)))?;
    write(arguments.format, &named, &space, &cases)?;
    Ok(answer)
}
