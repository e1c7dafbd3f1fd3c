//! A suite as text.

use std::fmt::Write;

use ite_core::diagnostic::quoted;

use crate::{Mealy, Word};

/// One array of inputs on each line.
pub fn json_lines(model: &Mealy, suite: &[Word]) -> String {
    let line = |word: &Word| {
        serde_json::Value::from_iter(word.iter().map(|input| &*model.inputs[*input])).to_string()
            + "\n"
    };
    suite.iter().map(line).collect()
}

/// `.ite` tests whose names start with `name`. Where the model has no statements, they call the user's macros.
pub fn tests(model: &Mealy, suite: &[Word], name: &str) -> String {
    let (mut out, mut needs_step) = (String::new(), false);
    for (number, word) in (1..).zip(suite) {
        let mut body =
            model.script.as_ref().map_or("reset()".to_owned(), |script| script.start.clone());
        for (input, (_, output)) in word.iter().zip(model.machine.run(0, word)) {
            let labels = (model.inputs[*input].clone(), model.outputs[output].clone());
            let _ = match model.script.as_ref().and_then(|script| script.steps.get(&labels)) {
                Some(statements) => write!(body, "\n{statements}"),
                None => {
                    needs_step = true;
                    write!(
                        body,
                        "\nstep(input: {}, output: {})",
                        quoted(&labels.0),
                        quoted(&labels.1)
                    )
                }
            };
        }
        let _ = write!(
            out,
            "test {} @derived {{\n    {}\n}}\n\n",
            quoted(&format!("{name} {number}")),
            body.trim().replace('\n', "\n    ")
        );
    }
    let head = match (&model.script, needs_step) {
        (None, _) => {
            "// Define the macros `reset()` and `step(input: string, output: string)` for your system.\n\n"
        }
        (_, true) => {
            "// Define the macro `step(input: string, output: string)` for the edges that were edited after learning.\n\n"
        }
        _ => "",
    };
    format!("{head}{}\n", out.trim_end())
}
