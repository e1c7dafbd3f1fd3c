//! A test's graph as DOT or SVG, with a path marked.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use ite_core::diagnostic::printable;
use ite_core::outline::{NodeOutline, Outline, TestOutline};
use ite_core::plan::NodeId;

use crate::Escaped;
use crate::path::successors;

pub struct Picture {
    title: String,
    /// Each with whether it is a check, and whether it is marked.
    boxes: Vec<(String, bool, bool)>,
    /// From, to, its label, and whether it is marked.
    arrows: BTreeSet<(usize, usize, &'static str, bool)>,
}

/// For each jump that runs in it: its first box, its last, and its target.
type Lane = Vec<(usize, usize, usize)>;

/// Nothing for a node that only leads on.
fn label(outline: &Outline, test: &TestOutline, id: NodeId) -> Option<String> {
    let NodeOutline(kind, span, call, ..) = &test.nodes[id.index()];
    let text = match &**kind {
        "end" => return Some("end".to_owned()),
        "implied_fail" => return Some("fail".to_owned()),
        "run_deferred" if successors(test, id).len() > 1 => return Some("cleanup".to_owned()),
        "flush" => return Some("send the sequence".to_owned()),
        "suspend" => return Some("the tests".to_owned()),
        "jump" | "set" | "again" | "report" | "run_deferred" | "settle" | "cleanup" | "join"
        | "leave" => return None,
        "iterate" => format!("loop over {}", outline.words(*span)),
        "retry" => format!("again: {}", outline.words(*span)),
        _ => outline.words(*span),
    };
    let within = call
        .map(|call| format!(" in {}", test.macro_calls[call as usize].name))
        .unwrap_or_default();
    let short = if text.chars().count() > 50 {
        text.chars().take(49).chain(['…']).collect()
    } else {
        text
    };
    Some(printable(&format!(
        "{}{within}: {short}",
        outline.sources[span.file as usize].line(span.start as usize)
    )))
}

/// The pairs of boxes that the `taken` edges join, through any nodes that have no box. Nothing is the start.
fn marked(
    taken: &BTreeSet<(NodeId, NodeId)>,
    labels: &[Option<String>],
) -> BTreeSet<(Option<NodeId>, Option<NodeId>)> {
    let mut onward = BTreeMap::<Option<NodeId>, Vec<NodeId>>::new();
    taken.iter().for_each(|(from, to)| onward.entry(Some(*from)).or_default().push(*to));
    onward.extend(taken.first().map(|(first, _)| (None, vec![*first])));
    let mut pairs = BTreeSet::new();
    for (from, next) in
        onward.iter().filter(|(from, _)| from.is_none_or(|from| labels[from.index()].is_some()))
    {
        let (mut open, mut seen) = (next.clone(), BTreeSet::new());
        while let Some(id) = open.pop() {
            if labels[id.index()].is_some() {
                pairs.insert((*from, Some(id)));
            } else if seen.insert(id) {
                open.extend(onward.get(&Some(id)).into_iter().flatten());
            }
        }
    }
    pairs
}

impl Picture {
    /// An error's way is drawn only where it is `taken`.
    pub fn of(
        outline: &Outline,
        test: &TestOutline,
        title: &str,
        taken: &BTreeSet<(NodeId, NodeId)>,
    ) -> Picture {
        let labels: Vec<Option<String>> =
            (0..test.nodes.len()).map(|at| label(outline, test, NodeId::new(at))).collect();
        let shown = |from: NodeId| {
            std::iter::successors(Some(from), |id| Some(test.nodes[id.index()].3))
                .take(labels.len())
                .find(|id| labels[id.index()].is_some())
        };
        let taken = marked(taken, &labels);
        let marked: BTreeSet<Option<NodeId>> =
            taken.iter().flat_map(|(from, to)| [*from, *to]).collect();
        let (mut edges, mut seen) = (vec![(None, shown(NodeId(0)), "")], BTreeSet::from([None]));
        let mut open: Vec<_> =
            shown(NodeId(0)).into_iter().chain(marked.iter().flatten().copied()).collect();
        // A sink with steps of its own is part of the test, though no branch leads there.
        let [failure, comm_failure, fault] = test.nodes[0].5;
        for (sink, word) in [(failure, "on failure"), (comm_failure, "on comm_failure")] {
            if let Some(first) = shown(sink).filter(|first| *first < fault) {
                edges.push((None, Some(first), word));
                open.push(first);
            }
        }
        while let Some(from) = open.pop() {
            for (word, to) in
                if seen.insert(Some(from)) { successors(test, from) } else { Vec::new() }
            {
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
            (
                text,
                id.is_some_and(|id| {
                    successors(test, id).first().is_some_and(|(word, _)| *word == "true")
                }),
                marked.contains(id),
            )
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

    /// A file of its own, with the marked path in red.
    pub fn svg(&self) -> String {
        let style = "<style>rect{fill:white;stroke:black}path{fill:none;stroke:black}.on rect{fill:mistyrose;stroke:red}.on path{stroke:red}</style>";
        let head = format!(
            "{style}\n<rect width=\"100%\" height=\"100%\" style=\"stroke:none\"/>\n<text x=\"12\" y=\"24\">{}</text>\n",
            Escaped(&self.title)
        );
        self.drawing(
            r#" xmlns="http://www.w3.org/2000/svg" font-family="monospace" font-size="13""#,
            &head,
            60,
        )
    }

    /// For a page that has a style for the class `on`.
    pub fn inline_svg(&self) -> String {
        self.drawing("", "", 16)
    }

    /// One column in the order of the text. Jumps forward run to its right, and jumps back to its left.
    fn drawing(&self, attributes: &str, head: &str, top: i64) -> String {
        let class = |marked: bool| if marked { " class=\"on\"" } else { "" };
        let width = 24
            + 8 * self.boxes.iter().map(|(text, ..)| text.chars().count()).max().unwrap_or(0)
                as i64;
        let middle = |at: usize| top + 48 * at as i64;
        // Jumps to one box share a lane, and a lane is used again where it is free.
        let (mut lanes, mut body): ([Vec<Lane>; 2], _) = (Default::default(), String::new());
        let longest =
            self.arrows.iter().map(|(_, _, word, _)| word.len()).max().unwrap_or(0) as i64;
        let gap = 24 + 8 * longest;
        for &(from, to, word, marked) in self
            .arrows
            .iter()
            .filter(|arrow| !arrow.3)
            .chain(self.arrows.iter().filter(|arrow| arrow.3))
        {
            let (start, end, back) = (middle(from), middle(to), to <= from);
            let (route, x, y, anchor) = if to == from + 1 {
                (
                    format!("M{} {}V{}m-4-6l4 6l4-6", width / 2, start + 13, end - 13),
                    width / 2 + 8,
                    start + 28,
                    "",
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
                let route = format!(
                    "M{side} {}H{}V{}H{side}m{}-4l{} 4l{} 4",
                    start + 6,
                    side + way * (gap + 12 * lane as i64),
                    end - 6,
                    way * 6,
                    -way * 6,
                    way * 6
                );
                (route, side + way * 12, start + 3, if back { " text-anchor=\"end\"" } else { "" })
            };
            let word = if word.is_empty() {
                String::new()
            } else {
                format!(r#"<text x="{x}" y="{y}"{anchor}>{word}</text>"#)
            };
            let _ = writeln!(body, r#"<g{}><path d="{route}"/>{word}</g>"#, class(marked));
        }
        for (at, (text, is_check, marked)) in self.boxes.iter().enumerate() {
            let (y, round) = (middle(at), if *is_check { 13 } else { 2 });
            let _ = write!(
                body,
                r#"<g{}><rect y="{}" width="{width}" height="26" rx="{round}"/>"#,
                class(*marked),
                y - 13
            );
            let _ = writeln!(
                body,
                r#"<text x="{}" y="{}" text-anchor="middle">{}</text></g>"#,
                width / 2,
                y + 4,
                Escaped(text)
            );
        }
        let [right, left] =
            lanes.map(|lanes| if lanes.is_empty() { 12 } else { gap + 12 * lanes.len() as i64 });
        let (full, height) = (
            (left + width + right).max(24 + 8 * self.title.chars().count() as i64),
            middle(self.boxes.len()) - 30,
        );
        format!(
            "<svg{attributes} width=\"{full}\" height=\"{height}\">\n{head}<g transform=\"translate({left})\">\n{body}</g>\n</svg>\n"
        )
    }
}
