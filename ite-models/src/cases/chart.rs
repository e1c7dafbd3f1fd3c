//! The run of each test case as a message sequence chart, in the text form of ITU-T Z.120.

use std::fmt::Write;

use ite_core::diagnostic::printable;
use ite_core::model::Alphabet;

use super::ttcn::identifier;
use super::{Case, Point, Step};
use crate::space::Labels;

pub fn chart(labels: &Labels, alphabet: Option<&Alphabet>, cases: &[Case]) -> String {
    let mut out = String::new();
    for Case { name, steps } in cases {
        let (mut instances, mut events, mut tool) = (vec!["tester"], String::new(), "system");
        for (number, step) in (1..).zip(steps) {
            let (label, from, to) = match step {
                Step::Give(input) => {
                    let bound = alphabet.and_then(|alphabet| {
                        alphabet.inputs.iter().find(|own| own.label == labels[*input].text)
                    });
                    tool = bound.and_then(|own| own.step.split('.').next()).unwrap_or("system");
                    (input, "tester", tool)
                }
                Step::See { point: Point::Stream(Some(stream)), wanted: Some(label), .. } => {
                    (label, *stream, "tester")
                }
                Step::See { wanted: Some(label), .. } => (label, tool, "tester"),
                _ => continue,
            };
            instances.extend(
                [from, to].into_iter().filter(|own| !instances.contains(own)).collect::<Vec<_>>(),
            );
            let message =
                format!("m{number}('{}')", printable(&labels[*label].text).replace('\'', "''"));
            let _ = writeln!(
                events,
                "  {from}: out {message} to {to};\n  {to}: in {message} from {from};"
            );
        }
        let each = |word: &str| {
            instances.iter().map(|name| format!("  {name}: {word};\n")).collect::<String>()
        };
        let _ = write!(
            out,
            "msc {};\n{}{events}{}endmsc;\n",
            identifier(name),
            each("instance"),
            each("endinstance")
        );
    }
    out
}
