//! Test cases as a module of TTCN-3, in which labels are texts on one port.

use std::fmt::Write;

use ite_core::Verdict;

use super::{Case, Point, Step};
use crate::space::Labels;

/// A string that may hold anything.
fn text(text: &str) -> String {
    let mut out = "\"".to_owned();
    for c in text.chars() {
        let _ = match c {
            '"' => write!(out, "\"\""),
            ' '..='~' if c != '\\' => write!(out, "{c}"),
            _ => write!(
                out,
                "\" & char(0, {}, {}, {}) & \"",
                c as u32 >> 16,
                c as u32 >> 8 & 255,
                c as u32 & 255
            ),
        };
    }
    out + "\""
}

pub(super) fn identifier(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

fn ending(verdict: Verdict) -> String {
    format!(
        "setverdict({}); stop;",
        if verdict == Verdict::Inconclusive { "inconc" } else { verdict.name() }
    )
}

fn write(out: &mut String, labels: &Labels, steps: &[Step], depth: usize) {
    let indent = "  ".repeat(depth);
    for step in steps {
        let _ = match step {
            Step::Give(input) => {
                writeln!(out, "{indent}link.send(Label:({}));", text(&labels[*input].text))
            }
            Step::End(verdict) => writeln!(out, "{indent}{}", ending(*verdict)),
            Step::See { point, wanted, others, otherwise } => {
                let (port, clock) = if *point == Point::Reply {
                    ("link", "patience")
                } else {
                    ("events", if wanted.is_some() { "patience" } else { "quiet" })
                };
                let event = |sight: &Option<u32>| match (sight, point) {
                    (Some(label), _) => {
                        format!("{port}.receive(Label:({}))", text(&labels[*label].text))
                    }
                    (None, Point::Reply) => "link.receive(Label:\"\")".to_owned(),
                    (None, _) => "clock.timeout".to_owned(),
                };
                let _ = writeln!(
                    out,
                    "{indent}clock.start({clock});\n{indent}alt {{\n{indent}  [] {} {{ clock.stop; }}",
                    event(wanted)
                );
                for (sight, steps) in others {
                    let _ =
                        writeln!(out, "{indent}  [] {} {{\n{indent}    clock.stop;", event(sight));
                    write(out, labels, steps, depth + 2);
                    let _ = writeln!(out, "{indent}  }}");
                }
                let is_silence_named = *point != Point::Reply
                    && (wanted.is_none() || others.iter().any(|(sight, _)| sight.is_none()));
                let rest = [format!("{port}.receive")]
                    .into_iter()
                    .chain((!is_silence_named).then(|| "clock.timeout".to_owned()));
                rest.for_each(|event| {
                    _ = writeln!(out, "{indent}  [] {event} {{ {} }}", ending(*otherwise))
                });
                writeln!(out, "{indent}}}")
            }
        };
    }
}

pub fn module(labels: &Labels, name: &str, cases: &[Case]) -> String {
    let mut out = format!(
        "// Mapping the ports resets the system. `link` takes each input and gives its reply, which may be empty.\n\
         // `events` gives all other outputs, stream by stream.\n\
         module Derived_{} {{\n  modulepar float patience := 5.0;\n  modulepar float quiet := 0.1;\n\n  type universal charstring Label;\n  \
         type port Labels message {{ inout Label }}\n  type component Tester {{ port Labels link, events; timer clock }}\n",
        identifier(name)
    );
    let names: Vec<String> = (1..)
        .zip(cases)
        .map(|(number, case)| format!("tc{number}_{}", identifier(&case.name)))
        .collect();
    for (name, case) in names.iter().zip(cases) {
        let _ = writeln!(
            out,
            "\n  testcase {name}() runs on Tester system Tester {{\n    map(self:link, system:link);\n    map(self:events, system:events);"
        );
        write(&mut out, labels, &case.steps, 2);
        out.push_str("  }\n");
    }
    out + "\n  control {\n"
        + &names.iter().map(|name| format!("    execute({name}());\n")).collect::<String>()
        + "  }\n}\n"
}
