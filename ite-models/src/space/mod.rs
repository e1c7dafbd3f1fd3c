//! The states of any model, with inputs, outputs and hidden steps. They are found as they are asked for.

mod aut;
mod program;
mod store;
mod suspension;

use ite_core::model::{self, Graph, Model};
use ite_core::{Diagnostic, Source, Suite, Value};
use rustc_hash::FxHashMap;

use crate::machine::UNKNOWN;
use crate::names::Names;
use crate::{Mealy, dot};
use program::Program;
pub use suspension::{Reaction, Set};

pub const DEFAULT_LIMIT: usize = 20_000_000;

/// Why a search has no answer.
#[derive(Debug)]
pub enum Stop {
    /// It is not known what lies behind the limit.
    Limit(String),
    /// The model is at fault in a state.
    Fault(Diagnostic, usize),
}

#[derive(Clone, Debug)]
pub struct Label {
    pub text: String,
    pub is_input: bool,
    /// For an output of tools: the pattern that matches just it, and its value.
    pub pattern: Option<String>,
    pub value: Option<Value>,
}

#[derive(Default)]
pub struct Labels {
    pub all: Vec<Label>,
    numbers: FxHashMap<(String, bool), u32>,
}

impl Labels {
    pub fn find(&self, text: &str, is_input: bool) -> Option<u32> {
        self.numbers.get(&(text.to_owned(), is_input)).copied()
    }

    pub fn number(&mut self, text: &str, is_input: bool) -> u32 {
        *self.numbers.entry((text.to_owned(), is_input)).or_insert_with(|| {
            self.all.push(Label { text: text.to_owned(), is_input, pattern: None, value: None });
            self.all.len() as u32 - 1
        })
    }

    /// `?input` or `!output`
    pub fn show(&self, label: u32) -> String {
        format!("{}{}", if self[label].is_input { '?' } else { '!' }, self[label].text)
    }

    /// The texts of the inputs, or of the outputs, that have been met.
    pub fn texts(&self, is_input: bool) -> impl Iterator<Item = &str> {
        self.all.iter().filter(move |own| own.is_input == is_input).map(|own| &*own.text)
    }
}

impl std::ops::Index<u32> for Labels {
    type Output = Label;

    fn index(&self, label: u32) -> &Label {
        &self.all[label as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// A hidden step has none.
    pub label: Option<u32>,
    pub to: u32,
    /// Stands for the goals that it covers.
    pub covers: u32,
}

fn is_aut(source: &Source) -> bool {
    source.path.to_lowercase().ends_with(".aut")
}

enum States<'a> {
    Table(Vec<Vec<Edge>>),
    Program(Box<Program<'a>>),
}

/// It starts in state 0.
pub struct Space<'a> {
    pub labels: Labels,
    /// The most states that a search may meet.
    pub limit: usize,
    states: States<'a>,
    /// For some states that have only hidden steps: whether those never end, nor come to an output.
    livelocked: FxHashMap<u32, bool>,
}

impl<'a> Space<'a> {
    /// The labels of its inputs have the numbers that its alphabet gives them.
    pub fn of_model(suite: &'a Suite, model: &'a Model) -> Space<'a> {
        let mut labels = Labels::default();
        model.alphabet.inputs.iter().for_each(|input| _ = labels.number(&input.label, true));
        Space {
            labels,
            limit: DEFAULT_LIMIT,
            states: States::Program(Box::new(Program::new(suite, model))),
            livelocked: FxHashMap::default(),
        }
    }

    /// Edges are labelled `?input`, `!output`, or with nothing.
    pub fn of_edges<'l>(
        edges: impl IntoIterator<Item = (usize, Option<(&'l str, bool)>, usize)>,
    ) -> Space<'a> {
        let (mut labels, mut table) = (Labels::default(), vec![Vec::new()]);
        for (from, label, to) in edges {
            table.resize(table.len().max(from.max(to) + 1), Vec::new());
            table[from].push(Edge {
                label: label.map(|(text, is_input)| labels.number(text, is_input)),
                to: to as u32,
                covers: 0,
            });
        }
        Space {
            labels,
            limit: DEFAULT_LIMIT,
            states: States::Table(table),
            livelocked: FxHashMap::default(),
        }
    }

    /// Each input is followed by the parts of its output.
    fn of_steps<'l>(
        mut count: usize,
        steps: impl Iterator<Item = (usize, &'l str, &'l str, usize)>,
    ) -> Space<'a> {
        let mut edges = Vec::new();
        for (mut from, input, output, to) in steps {
            let labels: Vec<_> = [(input, true)]
                .into_iter()
                .chain(model::parts(output).into_iter().map(|part| (part, false)))
                .collect();
            for (at, label) in labels.iter().enumerate() {
                let next = if at + 1 == labels.len() { to } else { (count, count += 1).0 };
                edges.push((std::mem::replace(&mut from, next), Some(*label), next));
            }
        }
        Space::of_edges(edges)
    }

    pub fn of_mealy(Mealy { machine, inputs, outputs, .. }: &Mealy) -> Space<'a> {
        let known = machine.edges.iter().enumerate().filter(|(_, (_, output))| *output != UNKNOWN);
        Space::of_steps(
            machine.states(),
            known.map(|(at, (to, output))| {
                (at / machine.width, &*inputs[at % machine.width], &*outputs[*output], *to)
            }),
        )
    }

    /// The file marks its labels with `?` and `!`, and so is no Mealy machine.
    pub fn has_marks(source: &Source) -> bool {
        is_aut(source)
            || dot::read(source)
                .is_ok_and(|file| file.edges.iter().all(|edge| aut::label(&edge.label).is_some()))
    }

    /// Reads `.aut`, or DOT whose edges are labelled `input / output` or as those of `.aut` are.
    pub fn read(source: &Source) -> Result<Space<'a>, Diagnostic> {
        if is_aut(source) {
            return aut::read(source);
        }
        let file = dot::read(source)?;
        if let Some(edges) = file
            .edges
            .iter()
            .map(|edge| Some((edge.from, aut::label(&edge.label)?, edge.to)))
            .collect::<Option<Vec<_>>>()
        {
            return Ok(Space::of_edges(edges));
        }
        let steps = file
            .edges
            .iter()
            .map(|edge| edge.step(source).map(|step| (edge, step)))
            .collect::<Result<Vec<_>, _>>()?;
        let steps = steps.iter().flat_map(|(edge, (inputs, output))| {
            inputs.iter().map(|input| (edge.from, &**input, &**output, edge.to))
        });
        Ok(Space::of_steps(file.states.len(), steps))
    }

    pub fn model(&self) -> Option<&'a Model> {
        if let States::Program(program) = &self.states { Some(program.model) } else { None }
    }

    /// Replaces `edges` by those of a state.
    pub fn edges_into(&mut self, state: u32, edges: &mut Vec<Edge>) -> Result<(), Stop> {
        edges.clear();
        match &mut self.states {
            States::Table(table) => edges.extend(&table[state as usize]),
            States::Program(program) => {
                program
                    .edges(state, &mut self.labels, edges)
                    .map_err(|error| Stop::Fault(error, state as usize))?;
                let count = program.count();
                self.check_limit(count)?;
            }
        }
        Ok(())
    }

    pub fn edges(&mut self, state: u32) -> Result<Vec<Edge>, Stop> {
        let mut edges = Vec::new();
        self.edges_into(state, &mut edges).map(|()| edges)
    }

    pub fn check_limit(&self, count: usize) -> Result<(), Stop> {
        if count > self.limit {
            Err(Stop::Limit(format!("the search has met more than {} states", self.limit)))
        } else {
            Ok(())
        }
    }

    pub fn is_input(&self, edge: &Edge) -> bool {
        edge.label.is_some_and(|label| self.labels[label].is_input)
    }

    pub fn goals(&self, covers: u32) -> &[usize] {
        if let States::Program(program) = &self.states {
            &program.goals[covers as usize]
        } else {
            &[]
        }
    }

    pub fn holds(&self, state: u32, condition: &model::Condition) -> Result<bool, Stop> {
        let States::Program(program) = &self.states else { return Ok(true) };
        program.holds(state, condition).map_err(|error| Stop::Fault(error, state as usize))
    }

    /// The values of its variables.
    pub fn describe(&self, state: u32) -> Vec<String> {
        if let States::Program(program) = &self.states {
            program.describe(state)
        } else {
            Vec::new()
        }
    }

    /// All of it, with states numbered nearest first.
    pub fn graph(&mut self) -> Result<Graph, Stop> {
        let (mut states, mut edges, mut done) = (Names::from_iter(["0"]), Vec::new(), 0);
        while let Some(state) = states.all.get(done).and_then(|name| name.parse().ok()) {
            for Edge { label, to, .. } in self.edges(state)? {
                edges.push((
                    done,
                    label.map_or("tau".to_owned(), |label| self.labels.show(label)),
                    states.number(&to.to_string()),
                ));
            }
            done += 1;
        }
        Ok(Graph { title: String::new(), states: done, edges })
    }
}
