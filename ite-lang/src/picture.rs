//! A test's graph as DOT or SVG, with an offending path marked.

use std::collections::BTreeSet;
use std::fmt::Write;

use ite_core::diagnostic::printable;
use ite_core::plan::{Branch, Edge, NodeId, Op};
use ite_core::{Plan, Suite};

pub struct Picture {
    title: String,
    /// Each with whether it is a check, and whether it is marked.
    boxes: Vec<(String, bool, bool)>,
    /// From, to, its label, and whether it is marked.
    arrows: BTreeSet<(usize, usize, &'static str, bool)>,
}

/// For each jump that runs in it: its first box, its last, and its target.
type Lane = Vec<(usize, usize, usize)>;

fn label(suite: &Suite, plan: &Plan, id: NodeId) -> Option<String> {
    let node = plan.node(id);
    let source = &suite.sources[node.span.file as usize];
    let words = source.text[node.span.range()].split_whitespace().collect::<Vec<_>>().join(" ");
    let text = match &node.op {
        Op::End => return Some("end".to_owned()),
        Op::ImpliedFail(_) => return Some("fail".to_owned()),
        Op::RunDeferred if plan.successors(id).count() > 1 => return Some("cleanup".to_owned()),
        Op::Jump
        | Op::Set(..)
        | Op::Again
        | Op::Report
        | Op::RunDeferred
        | Op::Settle
        | Op::Cleanup => return None,
        Op::Iterate { .. } => format!("loop over {words}"),
        Op::Retry(..) => format!("again: {words}"),
        _ => words,
    };
    let within = node
        .macro_call
        .map(|call| format!(" in {}", plan.macro_calls[call as usize].name))
        .unwrap_or_default();
    let short = if text.chars().count() > 60 {
        text.chars().take(59).chain(['…']).collect()
    } else {
        text
    };
    Some(printable(&format!("{}{within}: {short}", source.line(node.span.start as usize))))
}

impl Picture {
    /// `path` is that of a breach, or empty. An error's way is drawn only where the path takes it.
    pub fn of(suite: &Suite, plan: &Plan, title: &str, path: &[NodeId]) -> Picture {
        let labels: Vec<Option<String>> =
            (0..plan.nodes.len()).map(|at| label(suite, plan, NodeId::new(at))).collect();
        let shown = |from: NodeId| {
            std::iter::successors(Some(from), |id| Some(plan.node(*id).next))
                .take(labels.len())
                .find(|id| labels[id.index()].is_some())
        };
        let end = NodeId::new(labels.len() - 1);
        let marked = path
            .iter()
            .copied()
            .filter(|id| labels[id.index()].is_some())
            .chain(path.first().map(|_| end));
        let marked: Vec<Option<NodeId>> =
            path.first().map(|_| None).into_iter().chain(marked.map(Some)).collect();
        let taken: BTreeSet<_> = marked.windows(2).map(|pair| (pair[0], pair[1])).collect();
        let (mut edges, mut seen) = (vec![(None, shown(NodeId(0)), "")], BTreeSet::from([None]));
        let mut open: Vec<_> =
            shown(NodeId(0)).into_iter().chain(marked.iter().flatten().copied()).collect();
        // A sink with steps of its own is part of the test, though no branch leads there.
        let sinks = plan.nodes[0].sinks;
        for (sink, word) in [(sinks.failure, "on failure"), (sinks.comm_failure, "on comm_failure")]
        {
            if let Some(first) = shown(sink).filter(|first| *first < sinks.fault) {
                edges.push((None, Some(first), word));
                open.push(first);
            }
        }
        while let Some(from) = open.pop() {
            let successors =
                seen.insert(Some(from)).then(|| plan.successors(from)).into_iter().flatten();
            for (edge, to) in successors {
                let word = match edge {
                    Edge::Branch(Branch::Default) => "",
                    Edge::Branch(branch) => ["false", "true"][usize::from(branch == Branch::True)],
                    Edge::Deferred => "deferred",
                    _ => continue,
                };
                edges.push((Some(from), shown(to), word));
                open.extend(shown(to));
            }
        }
        let drawn: BTreeSet<_> = edges.iter().map(|(from, to, _)| (*from, *to)).collect();
        edges.extend(taken.difference(&drawn).map(|(from, to)| (*from, *to, "error")));
        let order: Vec<Option<NodeId>> = seen.into_iter().collect();
        let index = |id: Option<NodeId>| order.binary_search(&id).unwrap_or(0);
        let as_box = |id: &Option<NodeId>| {
            let text = id.and_then(|id| labels[id.index()].clone()).unwrap_or("start".to_owned());
            (text, id.is_some_and(|id| plan.node(id).otherwise.is_some()), marked.contains(id))
        };
        let arrows = edges
            .into_iter()
            .filter(|(_, to, _)| to.is_some())
            .map(|(from, to, word)| (index(from), index(to), word, taken.contains(&(from, to))));
        Picture {
            title: printable(title),
            boxes: order.iter().map(as_box).collect(),
            arrows: arrows.collect(),
        }
    }

    pub fn dot(&self) -> String {
        let quoted = |text: &str| {
            format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
        };
        let mark = |marked: bool| if marked { ", color=red, penwidth=2" } else { "" };
        let mut out = format!(
            "digraph {{\n  label={};\n  labelloc=t;\n  node [shape=box];\n",
            quoted(&self.title)
        );
        for (at, (text, is_check, marked)) in self.boxes.iter().enumerate() {
            let _ = writeln!(
                out,
                "  n{at} [label={}{}{}];",
                quoted(text),
                if *is_check { ", style=rounded" } else { "" },
                mark(*marked)
            );
        }
        for (from, to, word, marked) in &self.arrows {
            let _ = writeln!(out, "  n{from} -> n{to} [label={}{}];", quoted(word), mark(*marked));
        }
        out + "}\n"
    }

    /// One column in the order of the text. Jumps forward run to its right, and jumps back to its left.
    pub fn svg(&self) -> String {
        let escaped =
            |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let colour = |marked: bool| if marked { "red" } else { "black" };
        let width = 24
            + 8 * self.boxes.iter().map(|(text, ..)| text.chars().count()).max().unwrap_or(0)
                as i64;
        let middle = |at: usize| 60 + 56 * at as i64;
        // Jumps to one box share a lane, and a lane is used again where it is free.
        let (mut lanes, mut body): ([Vec<Lane>; 2], _) = (Default::default(), String::new());
        for &(from, to, word, marked) in self
            .arrows
            .iter()
            .filter(|arrow| !arrow.3)
            .chain(self.arrows.iter().filter(|arrow| arrow.3))
        {
            let (start, end, back) = (middle(from), middle(to), to <= from);
            let (route, x, y, anchor) = if to == from + 1 {
                (
                    format!("M{} {}V{}", width / 2, start + 14, end - 14),
                    width / 2 + 6,
                    start + 32,
                    "start",
                )
            } else {
                let (own, lanes) =
                    ((from.min(to), from.max(to), to), &mut lanes[usize::from(back)]);
                let is_free = |lane: &Lane| {
                    lane.iter().all(|other| other.2 == to || other.1 < own.0 || own.1 < other.0)
                };
                let lane = lanes.iter().position(is_free).unwrap_or(lanes.len());
                lanes.resize(lanes.len().max(lane + 1), Vec::new());
                lanes[lane].push(own);
                let (side, way) = if back { (0, -1) } else { (width, 1) };
                (
                    format!(
                        "M{side} {}H{}V{}H{side}",
                        start + 6,
                        side + way * (80 + 14 * lane as i64),
                        end - 6
                    ),
                    side + way * 12,
                    start + 3,
                    if back { "end" } else { "start" },
                )
            };
            let _ = writeln!(
                body,
                r#"<path d="{route}" fill="none" stroke="{0}" marker-end="url(#{0})"/><text x="{x}" y="{y}" text-anchor="{anchor}" fill="{0}">{word}</text>"#,
                colour(marked)
            );
        }
        for (at, (text, is_check, marked)) in self.boxes.iter().enumerate() {
            let (y, round, fill) = (
                middle(at),
                if *is_check { 14 } else { 2 },
                if *marked { "mistyrose" } else { "white" },
            );
            let _ = writeln!(
                body,
                r#"<rect y="{}" width="{width}" height="28" rx="{round}" fill="{fill}" stroke="{}"/><text x="{}" y="{}" text-anchor="middle">{}</text>"#,
                y - 14,
                colour(*marked),
                width / 2,
                y + 4,
                escaped(text)
            );
        }
        let [right, left] = lanes.map(|lanes| 90 + 14 * lanes.len() as i64);
        let (full, height) = (
            left + (width + right).max(8 * self.title.chars().count() as i64),
            middle(self.boxes.len()) - 30,
        );
        let heads = ["black", "red"].map(|name| format!(r#"<marker id="{name}" markerWidth="8" markerHeight="8" refX="8" refY="4" orient="auto"><path d="M0 0L8 4L0 8" fill="{name}"/></marker>"#));
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{full}\" height=\"{height}\" font-family=\"monospace\" font-size=\"13\">\n{}\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n<g transform=\"translate({left})\">\n<text y=\"24\">{}</text>\n{body}</g>\n</svg>\n",
            heads.concat(),
            escaped(&self.title)
        )
    }
}
