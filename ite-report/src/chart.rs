//! A test's sequence chart: one lifeline for the test and one for each tool, as rows of a grid.

use std::collections::VecDeque;
use std::fmt::Write;
use std::time::Duration;

use ite_core::outline::{Outline, TestOutline};
use ite_core::plan::{Branch, ToolId};
use ite_core::{Event, Verdict};

use crate::{Escaped, Steps, seconds};

/// Of a long test, so many rows are shown from its start, and as many from its end.
const MAX_ROWS: usize = 2000;
/// The most bytes that are shown of a message.
const MAX_SHOWN: usize = 8 << 10;

pub struct Chart<'a> {
    outline: &'a Outline<'a>,
    test: &'a TestOutline<'a>,
    steps: Steps<'a>,
    tools: Vec<ToolId>,
    first: Vec<String>,
    /// The latest events that have a row. Most of them never become text.
    last: VecDeque<Event>,
    left_out: u64,
}

impl<'a> Chart<'a> {
    pub fn new(outline: &'a Outline<'a>, test: &'a TestOutline<'a>) -> Self {
        Chart {
            outline,
            test,
            steps: Steps::new(outline, MAX_SHOWN),
            tools: Vec::new(),
            first: Vec::new(),
            last: VecDeque::new(),
            left_out: 0,
        }
    }

    pub fn add(&mut self, event: Event) {
        if self.first.len() < MAX_ROWS {
            let row = self.row(&event);
            return self.first.extend(row);
        }
        self.last.push_back(event);
        if self.last.len() > MAX_ROWS {
            self.left_out += 1;
            // Later messages need to know their stream.
            if let Some(opened @ Event::Opened { .. }) = self.last.pop_front() {
                self.steps.follow(&opened);
            }
        }
    }

    fn row(&mut self, event: &Event) -> Option<String> {
        let Some(step) = self.steps.follow(event) else {
            return match event {
                Event::Finding(finding) if finding.verdict != Verdict::Pass => Some(format!(
                    "<p class=\"mark {}\">{}</p>",
                    finding.verdict.name(),
                    Escaped(&finding.message)
                )),
                Event::Branched { node, branch: Branch::False }
                    if matches!(&*self.test.nodes[node.index()].0, "call" | "expect") =>
                {
                    Some("<p class=\"mark\">false</p>".to_owned())
                }
                _ => None,
            };
        };
        let column = 1 + self
            .tools
            .iter()
            .position(|own| *own == step.tool)
            .unwrap_or_else(|| (self.tools.len(), self.tools.push(step.tool)).0);
        let span = self.test.nodes[step.node.index()].1;
        let line = self.outline.sources[span.file as usize].line(span.start as usize);
        let mut row = format!(
            "<time title=\"line {line}\">{}</time>",
            seconds(Duration::from_micros(step.time))
        );
        let sort = if step.answer.as_ref().is_some_and(Result::is_err) { "bad" } else { step.kind };
        for (text, class) in
            [(step.sent(self.outline), "to".to_owned()), (step.received(), format!("from {sort}"))]
        {
            row.extend(text.map(|text| {
                format!("<p class=\"{class}\" style=\"--n:{column}\">{}</p>", Escaped(text))
            }));
        }
        Some(row)
    }

    /// Nothing if the test called no tool.
    pub fn finish(mut self) -> String {
        let last: Vec<String> =
            std::mem::take(&mut self.last).iter().filter_map(|event| self.row(event)).collect();
        if self.tools.is_empty() {
            return String::new();
        }
        let mut out = format!(
            "<div class=\"chart\" style=\"--tools:{}\"><div class=\"heads\"><b>test</b>",
            self.tools.len()
        );
        self.tools.iter().for_each(|tool| {
            _ = write!(out, "<b>{}</b>", Escaped(&self.outline.tools[tool.index()].name))
        });
        let gap = (self.left_out > 0).then(|| {
            format!("<p class=\"mark\">… {} more events, which the run log has</p>", self.left_out)
        });
        out.extend(
            ["</div><div class=\"rows\">".to_owned()]
                .into_iter()
                .chain(self.first)
                .chain(gap)
                .chain(last),
        );
        out + "</div></div>"
    }
}
