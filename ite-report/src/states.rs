//! A model as SVG: each state is a box that lists its transitions, in rows by distance from the start.

use std::collections::BTreeSet;
use std::fmt::Write;

use ite_core::model::Graph;

use crate::Escaped;

const LINE: usize = 16;
const LETTER: f64 = 7.3;
const GAP: usize = 56;
const MAX_LABEL: usize = 90;

#[derive(Clone, Default)]
struct Frame {
    lines: Vec<String>,
    left: usize,
    top: usize,
    width: usize,
}

impl Frame {
    fn height(&self) -> usize {
        LINE * (self.lines.len() + 2)
    }
}

fn rows(graph: &Graph) -> Vec<Vec<usize>> {
    let (mut next, mut seen) = (vec![Vec::new(); graph.states], BTreeSet::from([0]));
    graph.edges.iter().for_each(|(from, _, to)| next[*from].push(*to));
    let below = |row: &Vec<usize>| {
        let row: Vec<usize> = row
            .iter()
            .flat_map(|state| &next[*state])
            .copied()
            .filter(|to| seen.insert(*to))
            .collect();
        (!row.is_empty()).then_some(row)
    };
    std::iter::successors(Some(vec![0]), below).collect()
}

pub fn model_svg(graph: &Graph) -> String {
    let mut frames = vec![Frame::default(); graph.states];
    for (from, label, to) in &graph.edges {
        let short: String = label
            .chars()
            .take(MAX_LABEL)
            .chain(label.chars().nth(MAX_LABEL).map(|_| '…'))
            .collect();
        frames[*from].lines.push(if from == to {
            format!("↺ {short}")
        } else {
            format!("→ s{to}: {short}")
        });
    }
    for frame in &mut frames {
        let letters =
            frame.lines.iter().map(|line| line.chars().count()).max().unwrap_or(0).max(10);
        frame.width = (letters as f64 * LETTER) as usize + 16;
    }
    let rows = rows(graph);
    let breadth = |row: &[usize], frames: &[Frame]| {
        row.iter().map(|state| frames[*state].width + GAP).sum::<usize>()
    };
    let (width, mut top) = (rows.iter().map(|row| breadth(row, &frames)).max().unwrap_or(0), GAP);
    for row in &rows {
        let mut left = (width - breadth(row, &frames) + GAP) / 2;
        for &state in row {
            (frames[state].left, frames[state].top) = (left, top);
            left += frames[state].width + GAP;
        }
        top += GAP + row.iter().map(|state| frames[*state].height()).max().unwrap_or(0);
    }
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{top}\" font-family=\"monospace\" font-size=\"12\">\n\
             <marker id=\"head\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" markerWidth=\"8\" markerHeight=\"8\" orient=\"auto\"><path d=\"M0 0L8 4L0 8z\" fill=\"#456\"/></marker>\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n<text x=\"8\" y=\"16\">{}</text>\n",
        Escaped(&graph.title)
    );
    let pairs: BTreeSet<_> = graph
        .edges
        .iter()
        .map(|(from, _, to)| (*from, *to))
        .filter(|(from, to)| from != to && frames[*from].top > 0)
        .collect();
    pairs.into_iter().for_each(|(from, to)| arrow(&mut out, &frames[from], &frames[to]));
    for &state in rows.iter().flatten() {
        let (Frame { lines, left, top, width }, height) = (&frames[state], frames[state].height());
        let _ = writeln!(
            out,
            r##"<g transform="translate({left} {top})"><rect width="{width}" height="{height}" rx="6" fill="#f6f8fa" stroke="#456"/>"##
        );
        let _ = writeln!(
            out,
            r#"<text x="8" y="{LINE}" font-weight="bold">s{state}{}</text>"#,
            if state == 0 { " (start)" } else { "" }
        );
        (2..).zip(lines).for_each(|(row, line)| {
            _ = writeln!(out, r#"<text x="8" y="{}">{}</text>"#, row * LINE + 4, Escaped(line))
        });
        out.push_str("</g>\n");
    }
    out + "</svg>\n"
}

/// Arrows that do not lead down are lighter, and leave at the top.
fn arrow(out: &mut String, from: &Frame, to: &Frame) {
    let (is_down, is_up, bend) = (to.top > from.top, to.top < from.top, GAP as i64 * 3 / 4);
    let end = |frame: &Frame, at_bottom: bool| {
        let x = frame.left + frame.width / if is_down { 2 } else { 3 };
        if at_bottom {
            (x, (frame.top + frame.height()) as i64, bend)
        } else {
            (x, frame.top as i64, -bend)
        }
    };
    let ((x0, y0, out_of), (x1, y1, into)) = (end(from, is_down), end(to, is_up));
    let (path, colour) = (
        format!("M{x0} {y0}C{x0} {} {x1} {} {x1} {y1}", y0 + out_of, y1 + into),
        if is_down { "#456" } else { "#b8c2cc" },
    );
    let _ = writeln!(
        out,
        r#"<path d="{path}" fill="none" stroke="{colour}" marker-end="url(#head)"/>"#
    );
}
