//! `ite compare`

use std::path::PathBuf;

use ite_codegen::files;
use ite_core::Diagnostic;
use ite_core::diagnostic::{printable, quoted_list};
use ite_models::Mealy;

use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// Two Mealy machines in DOT
    #[arg(value_name = "MODEL", num_args = 2, required = true)]
    models: Vec<PathBuf>,
}

/// What sets two machines apart, if anything does.
pub fn differences(a: &Mealy, b: &Mealy, names: [&str; 2]) -> Option<String> {
    let only = |own: &Mealy, other: &Mealy, name| {
        let inputs: Vec<_> =
            own.inputs.iter().filter(|input| !other.inputs.contains(input)).collect();
        (!inputs.is_empty())
            .then(|| printable(&format!("only {name} has the inputs {}\n", quoted_list(inputs))))
    };
    let test = a.difference(b).map(|word| {
        format!(
            "they differ after {}:\n{}",
            terminal::count(word.len(), "input"),
            a.show_difference(b, &word, names)
        )
    });
    [only(a, b, names[0]), only(b, a, names[1]), test]
        .into_iter()
        .flatten()
        .reduce(|all, more| all + &more)
}

pub fn compare(Arguments { models }: &Arguments) -> Outcome {
    let sources = [files::read_source(&models[0])?, files::read_source(&models[1])?];
    let (a, b) = (Mealy::read(&sources[0])?, Mealy::read(&sources[1])?);
    if let Some(text) = differences(&a, &b, [&sources[0].path, &sources[1].path]) {
        terminal::print(&text)?;
        return Ok(Answer::No);
    }
    a.require_complete(&sources[0])
        .and(b.require_complete(&sources[1]))
        .map_err(super::no_answer)?;
    if let Some((cause, source)) =
        [a, b].into_iter().zip(&sources).find_map(|(own, source)| Some((own.unfinished?, source)))
    {
        let error = Diagnostic::error(format!(
            "no difference was found, but learning {} was cut short",
            source.path
        ));
        return Err(super::no_answer(error.note(cause)));
    }
    terminal::print("the models behave alike\n")?;
    Ok(Answer::Yes)
}
