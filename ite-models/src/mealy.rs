//! Mealy machines with their labels.

use std::collections::BTreeMap;
use std::fmt::Write;

use ite_core::diagnostic::printable;
use ite_core::model::Graph;
use ite_core::{Diagnostic, Source};
use serde::{Deserialize, Serialize};

use crate::dot;
use crate::machine::{Machine, UNKNOWN, Word};
use crate::names::Names;

/// The version of what a model's comments hold.
const FORMAT: u32 = 1;
const MARK: &str = "// ite ";
const MAX_TRANSITIONS: usize = 10_000_000;

#[derive(Clone, Debug, Default)]
pub struct Mealy {
    pub machine: Machine,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub script: Option<Script>,
    /// Why learning it was cut short.
    pub unfinished: Option<String>,
}

/// How a test is written that walks a model which was learned from tools.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    /// The statements that reset the system, and open its streams.
    pub start: String,
    /// The same, as the clauses of an alphabet.
    pub clauses: String,
    /// The step of each input.
    pub calls: BTreeMap<String, String>,
    /// The statements for an input and its output.
    pub steps: BTreeMap<(String, String), String>,
}

/// One comment line in DOT.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Remark {
    Format(u32),
    Unfinished(String),
    Start(String),
    Clauses(String),
    Call(String, String),
    Step(String, String, String),
}

impl Mealy {
    /// With inputs and outputs named by their numbers.
    pub fn numbered(machine: Machine) -> Mealy {
        let outputs = machine.edges.iter().map(|(_, output)| output + 1).max().unwrap_or(0);
        let named =
            |prefix: &str, count| (0..count).map(|number| format!("{prefix}{number}")).collect();
        Mealy {
            inputs: named("i", machine.width),
            outputs: named("o", outputs),
            machine,
            ..Mealy::default()
        }
    }

    /// Reads DOT. A transition that the file lacks is unknown.
    pub fn read(source: &Source) -> Result<Mealy, Diagnostic> {
        let file = dot::read(source)?;
        let (mut inputs, mut outputs, mut all) = (Names::default(), Names::default(), Vec::new());
        for edge in &file.edges {
            let (names, output) = edge.step(source)?;
            all.extend(
                names.iter().map(|name| (edge, inputs.number(name), outputs.number(&output))),
            );
        }
        let width = inputs.all.len();
        if width == 0 || width * file.states.len() > MAX_TRANSITIONS {
            return Err(
                source.error(0..0, format!("a model has from 1 to {MAX_TRANSITIONS} transitions"))
            );
        }
        let edges = (0..file.states.len()).flat_map(|state| vec![(state, UNKNOWN); width]);
        let mut machine = Machine { width, edges: edges.collect() };
        for (edge, input, output) in all {
            let earlier =
                std::mem::replace(&mut machine.edges[edge.from * width + input], (edge.to, output));
            if earlier.1 != UNKNOWN && earlier != (edge.to, output) {
                let message = format!(
                    "`{}` has a second transition for `{}`",
                    file.states[edge.from], inputs.all[input]
                );
                return Err(source
                    .error(edge.at.clone(), message)
                    .note("this needs a deterministic machine; `ite conform` and `--method tree` take any"));
            }
        }
        let mut mealy =
            Mealy { machine, inputs: inputs.all, outputs: outputs.all, ..Mealy::default() };
        mealy.read_remarks(source).map(|()| mealy)
    }

    fn read_remarks(&mut self, source: &Source) -> Result<(), Diagnostic> {
        let mut start = 0;
        for line in source.text.split_inclusive('\n') {
            let at = start..start + line.trim_end().len();
            start += line.len();
            let Some(json) = line.trim().strip_prefix(MARK).filter(|json| json.starts_with('{'))
            else {
                continue;
            };
            match serde_json::from_str(json).map_err(|error| {
                source.error(at.clone(), format!("this remark is damaged: {error}"))
            })? {
                Remark::Format(FORMAT) => {}
                Remark::Format(_) => {
                    return Err(source.error(at, "a later version of ite has written this model"));
                }
                Remark::Unfinished(cause) => self.unfinished = Some(cause),
                Remark::Start(text) => self.script.get_or_insert_default().start = text,
                Remark::Clauses(text) => self.script.get_or_insert_default().clauses = text,
                Remark::Call(input, step) => {
                    _ = self.script.get_or_insert_default().calls.insert(input, step)
                }
                Remark::Step(input, output, text) => {
                    _ = self.script.get_or_insert_default().steps.insert((input, output), text)
                }
            }
        }
        Ok(())
    }

    /// Refuses a model that lacks a transition.
    pub fn require_complete(&self, source: &Source) -> Result<(), Diagnostic> {
        let ways = self.machine.ways(0);
        let mut transitions = ways
            .order
            .iter()
            .flat_map(|state| (0..self.inputs.len()).map(move |input| (*state, input)));
        let Some((state, input)) =
            transitions.find(|(state, input)| self.machine.step(*state, *input).1 == UNKNOWN)
        else {
            return Ok(());
        };
        let way: Vec<&str> = ways.to(state).iter().map(|input| &*self.inputs[*input]).collect();
        let place = if way.is_empty() {
            "at the start".to_owned()
        } else {
            format!("after {}", way.join(", "))
        };
        let error = source.error(
            0..0,
            format!("the model has no transition for `{}` {place}", self.inputs[input]),
        );
        Err(self
            .unfinished
            .iter()
            .fold(error, |error, cause| error.note(format!("learning it was cut short: {cause}"))))
    }

    pub fn graph(&self) -> Graph {
        let known =
            self.machine.edges.iter().enumerate().filter(|(_, (_, output))| *output != UNKNOWN);
        let width = self.machine.width;
        let edges = known.map(|(at, (to, output))| {
            (at / width, format!("{} / {}", self.inputs[at % width], self.outputs[*output]), *to)
        });
        let title = self
            .unfinished
            .as_ref()
            .map(|cause| format!("unfinished: {cause}"))
            .unwrap_or_default();
        Graph { title, states: self.machine.states(), edges: edges.collect() }
    }

    /// Whether this is what [`Mealy::dot`] writes, and not somebody's own file.
    pub fn is_learned(source: &Source) -> bool {
        source.text.lines().any(|line| line.starts_with(MARK)) && Mealy::read(source).is_ok()
    }

    pub fn dot(&self) -> String {
        let mut remarks = vec![Remark::Format(FORMAT)];
        remarks.extend(self.unfinished.clone().map(Remark::Unfinished));
        if let Some(Script { start, clauses, calls, steps }) = self.script.clone() {
            remarks.extend([Remark::Start(start), Remark::Clauses(clauses)]);
            remarks.extend(calls.into_iter().map(|(input, step)| Remark::Call(input, step)));
            remarks.extend(
                steps.into_iter().map(|((input, output), text)| Remark::Step(input, output, text)),
            );
        }
        let lines =
            remarks.iter().flat_map(serde_json::to_string).map(|json| format!("{MARK}{json}\n"));
        self.graph().dot() + &lines.collect::<String>()
    }

    /// This machine, with the numbers that `inputs` and `outputs` give its labels.
    pub(crate) fn over(&self, inputs: &[String], outputs: &mut Names) -> Machine {
        let own: Names = self.inputs.iter().collect();
        let inputs: Vec<_> = inputs.iter().map(|name| own.find(name)).collect();
        let outputs: Vec<_> = self.outputs.iter().map(|name| outputs.number(name)).collect();
        let edge = |state, input: &Option<usize>| match input
            .map(|input| self.machine.step(state, input))
        {
            None | Some((_, UNKNOWN)) => (state, UNKNOWN),
            Some((to, output)) => (to, outputs[output]),
        };
        let edges = (0..self.machine.states())
            .flat_map(|state| inputs.iter().map(move |input| edge(state, input)));
        Machine { width: inputs.len(), edges: edges.collect() }
    }

    /// A shortest word of the inputs that both have, to which they give other outputs.
    pub fn difference(&self, other: &Mealy) -> Option<Word> {
        self.machine
            .differences(&other.over(&self.inputs, &mut self.outputs.iter().collect()))
            .next()
    }

    /// A word's inputs with their outputs, one on each line. `other` differs in the last.
    pub fn show_difference(
        &self,
        other: &Mealy,
        word: &[usize],
        [ours, theirs]: [&str; 2],
    ) -> String {
        let mut outputs = self.outputs.iter().collect();
        let other = other.over(&self.inputs, &mut outputs);
        let mut text = String::new();
        for (input, (a, b)) in word.iter().zip(self.machine.run(0, word).zip(other.run(0, word))) {
            let (input, own, others) = (&self.inputs[*input], &outputs.all[a.1], &outputs.all[b.1]);
            let _ = match own == others {
                true => writeln!(text, "  {input} / {own}"),
                false => writeln!(text, "  {input}\n    {ours}: {own}\n    {theirs}: {others}"),
            };
        }
        printable(&text)
    }
}
