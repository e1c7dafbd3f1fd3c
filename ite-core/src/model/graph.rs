//! Any model, as it is shown.

use std::fmt::Write;

use crate::diagnostic::printable;

/// It starts in state 0.
pub struct Graph {
    pub title: String,
    pub states: usize,
    pub edges: Vec<(usize, String, usize)>,
}

impl Graph {
    pub fn dot(&self) -> String {
        let quoted = |text: &str| {
            format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\""))
        };
        let mut out = "digraph model {\n".to_owned();
        if !self.title.is_empty() {
            let _ = writeln!(out, "label={};", quoted(&self.title));
        }
        (0..self.states).for_each(|state| _ = writeln!(out, "s{state} [label=\"s{state}\"];"));
        self.edges.iter().for_each(|(from, label, to)| {
            _ = writeln!(out, "s{from} -> s{to} [label={}];", quoted(label))
        });
        out + "__start0 [label=\"\", shape=none];\n__start0 -> s0;\n}\n"
    }
}
