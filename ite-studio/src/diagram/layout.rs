//! Places the nodes in columns. The true branch goes down, others go right, and loops return on the left.

use std::collections::HashMap;
use std::mem::{replace, take};
use std::ops::Range;

use ite_core::Span;
use ite_lang::syntax::ast::{Body, ExprKind, Statement, StatementKind, Step};

use super::geometry::{Frame, Route, line};
use super::{Calls, Diagram, Edge, Node, Position, Site, Subject, on_one_line};

// In pixels.
const BOX: (i32, i32) = (248, 46);
const COLUMN: i32 = 384;
const MARGIN: i32 = 44;
const SPACE: i32 = 13;
const LANE: i32 = 7;

/// An edge that has no target yet.
struct Open {
    from: usize,
    label: String,
    route: Route,
}

fn open(from: usize, label: &str, route: Route) -> Open {
    Open { from, label: label.to_owned(), route }
}

/// Where the next node goes, and what leads to it.
struct Cursor {
    column: i32,
    y: i32,
    open: Vec<Open>,
}

#[derive(Default)]
struct Jumps<'a> {
    labels: HashMap<&'a str, usize>,
    gotos: Vec<(usize, &'a str, i32)>,
}

struct Layout<'a, 'b> {
    text: &'b str,
    calls: &'b Calls,
    diagram: Diagram<'a>,
    /// The last column that is in use, and the depth of loops, since they were reset.
    widest: i32,
    loops: i32,
    in_cleanup: bool,
    jumps: Jumps<'a>,
    /// The nodes that leave the body.
    leaving: Vec<usize>,
    /// The first node of each deferred block, and its open ends.
    deferred: Vec<(usize, Vec<Open>)>,
}

fn left_of(column: i32) -> i32 {
    MARGIN + column * COLUMN
}

fn node<'a>(id: String, shape: &'static str, title: impl Into<String>, site: Site<'a>) -> Node<'a> {
    let (width, height) = match shape {
        "gap" => (20, 20),
        "false" => (44, 24),
        "start" | "end" | "heading" | "opening" | "label" | "jump" => (160, 28),
        _ => BOX,
    };
    let frame = Frame { width, height, ..Frame::default() };
    Node {
        id,
        shape,
        title: title.into(),
        detail: String::new(),
        head: 0..0,
        site,
        marks: Vec::new(),
        frame,
    }
}

pub fn lay_out<'a>(subject: &Subject<'a>, text: &str, calls: &Calls) -> Diagram<'a> {
    let mut layout = Layout {
        text,
        calls,
        diagram: Diagram::default(),
        widest: 0,
        loops: 0,
        in_cleanup: subject.keyword == "teardown",
        jumps: Jumps::default(),
        leaving: Vec::new(),
        deferred: Vec::new(),
    };
    let mut at = Cursor { column: 0, y: 20, open: Vec::new() };
    layout.add(&mut at, node("start".to_owned(), "start", "Start", Site::Start));
    layout.scope(subject.body, &mut at);

    let sinks = subject.test.iter().flat_map(|test| {
        [("On failure", &test.on_failure), ("On comm_failure", &test.on_comm_failure)]
    });
    for (title, body) in sinks.filter_map(|(title, body)| Some((title, body.as_ref()?))) {
        let mut own = Cursor { column: layout.widest + 1, y: 20, open: Vec::new() };
        layout.add(&mut own, node(format!("h{}", body.end.start), "heading", title, Site::Nothing));
        layout.scope(body, &mut own);
        at.join(own);
    }

    let cleanup = layout.diagram.nodes.len();
    at.open.extend(take(&mut layout.leaving).into_iter().map(|from| open(from, "", Route::Hidden)));
    match subject.test.map(|test| &test.finally) {
        Some(Some(body)) => {
            layout.add(&mut at, node("cleanup".to_owned(), "heading", "Cleanup", Site::Nothing));
            layout.in_cleanup = true;
            layout.scope(body, &mut at);
            at.open.extend(
                take(&mut layout.leaving).into_iter().map(|from| open(from, "", Route::Hidden)),
            );
        }
        Some(None) => {
            _ = layout
                .add(&mut at, node("cleanup".to_owned(), "opening", "Add cleanup", Site::Cleanup))
        }
        None => {}
    }
    layout.add(&mut at, node("end".to_owned(), "end", "End", Site::End));
    for (first, ends) in take(&mut layout.deferred) {
        layout.link(open(cleanup, "", Route::Hidden), first);
        ends.into_iter().for_each(|end| layout.link(Open { route: Route::Hidden, ..end }, cleanup));
    }
    Diagram { width: left_of(layout.widest + 1), height: at.y + 20, ..layout.diagram }
}

impl Cursor {
    fn join(&mut self, other: Cursor) {
        self.y = self.y.max(other.y);
        self.open.extend(other.open);
    }

    /// Names the edge from the node that has just been added.
    fn name_edge(&mut self, label: &str) {
        self.open.iter_mut().for_each(|edge| edge.label = label.to_owned());
        self.y += 8;
    }
}

impl<'a> Layout<'a, '_> {
    fn link(&mut self, Open { from, label, route }: Open, to: usize) {
        let line = line(self.diagram.nodes[from].frame, self.diagram.nodes[to].frame, route);
        self.diagram.edges.push(Edge { from, to, label, line, is_lit: false });
    }

    fn add(&mut self, at: &mut Cursor, mut node: Node<'a>) -> usize {
        (node.frame.x, node.frame.y) = (left_of(at.column) + (BOX.0 - node.frame.width) / 2, at.y);
        at.y += node.frame.height + SPACE;
        self.widest = self.widest.max(at.column);
        self.diagram.nodes.push(node);
        let index = self.diagram.nodes.len() - 1;
        replace(&mut at.open, vec![open(index, "", Route::Down)])
            .into_iter()
            .for_each(|edge| self.link(edge, index));
        index
    }

    /// A body with labels of its own.
    fn scope(&mut self, body: &'a Body<'a>, at: &mut Cursor) -> i32 {
        let outer = take(&mut self.jumps);
        let widest = self.body(body, at);
        let Jumps { labels, gotos } = replace(&mut self.jumps, outer);
        for (count, (from, name, column)) in (0..).zip(gotos) {
            if let Some(&to) = labels.get(name) {
                self.link(
                    open(
                        from,
                        "",
                        Route::Around(left_of(column) + BOX.0 + 92 + LANE * (count % 3)),
                    ),
                    to,
                );
            }
        }
        widest
    }

    /// Gives the last column that the body takes.
    fn body(&mut self, body: &'a Body<'a>, at: &mut Cursor) -> i32 {
        let outer = replace(&mut self.widest, at.column);
        // An arm of a `match` may have no braces.
        let has_room = body.statements.first().is_none_or(|first| first.span != body.end);
        for index in 0..=body.statements.len() {
            let (position, statement) = (Position { body, index }, body.statements.get(index));
            if has_room && !at.open.is_empty() {
                let before = &self.diagram.nodes[at.open[0].from];
                let title = match at.open.as_slice() {
                    [only] if !only.label.is_empty() => {
                        format!("On {} of {}", only.label, before.title)
                    }
                    [_] if before.shape != "gap" => format!("After {}", before.title),
                    _ => "After the branches".to_owned(),
                };
                let id = format!("g{}", statement.map_or(body.end, |own| own.span).start);
                self.add(at, node(id, "gap", title, Site::Gap(position)));
            }
            if statement.is_some() {
                self.statement(position, at);
            }
        }
        let own = self.widest;
        self.widest = outer.max(own);
        own
    }

    fn shown(&self, range: Range<usize>) -> String {
        on_one_line(self.text.get(range).unwrap_or(""))
    }

    /// A box for the text from `start` to the end of `last`. The title is a call up to its bracket, or else the first word.
    fn labelled(
        &self,
        shape: &'static str,
        start: u32,
        last: Span,
        step: Option<&Step>,
        site: Site<'a>,
    ) -> Node<'a> {
        let head = start as usize..last.end as usize;
        let (title, detail) = match step.map(|step| (step, &step.subject.kind)) {
            Some((step, ExprKind::Call(callee, _))) if shape != "value" => {
                let arguments =
                    self.shown(callee.span.end as usize..step.subject.span.end as usize);
                let arguments = arguments
                    .strip_prefix('(')
                    .and_then(|own| own.strip_suffix(')'))
                    .unwrap_or(&arguments);
                let rest = self.shown(step.subject.span.end as usize..head.end);
                (
                    self.shown(head.start..callee.span.end as usize),
                    format!("{arguments} {rest}").trim().to_owned(),
                )
            }
            _ if matches!(shape, "label" | "jump") => (self.shown(head.clone()), String::new()),
            _ => {
                let text = self.shown(head.clone());
                let (title, detail) = text
                    .split_once(" = ")
                    .map(|(name, value)| (name, format!("= {value}")))
                    .or_else(|| text.split_once(' ').map(|(word, rest)| (word, rest.to_owned())))
                    .unwrap_or((&text, String::new()));
                (title.to_owned(), detail)
            }
        };
        Node { detail, head, ..node(format!("s{start}"), shape, title, site) }
    }

    fn statement(&mut self, position: Position<'a>, at: &mut Cursor) {
        let statement = position.statement();
        let span = statement.span;
        let boxed = |this: &Self, shape, last, step| {
            this.labelled(shape, span.start, last, step, Site::Statement(position, step))
        };
        let keyword = |length: usize| Span { end: span.start + length as u32, ..span };
        match &statement.kind {
            StatementKind::Step(step) | StatementKind::Assert(step) => {
                let is_check =
                    matches!(statement.kind, StatementKind::Assert(_)) || self.calls.is_check(step);
                let shape = match &step.subject.kind {
                    _ if is_check => "check",
                    ExprKind::Call(callee, _) if callee.as_name().is_none() => "action",
                    ExprKind::Call(..) if step.keep.is_none() => "macro",
                    _ => "value",
                };
                let from = self.add(at, boxed(self, shape, span, Some(step)));
                if is_check {
                    self.false_branch(from, step, statement);
                }
            }
            StatementKind::If(arms, otherwise) => {
                self.conditional(position, arms, otherwise.as_ref(), at)
            }
            StatementKind::While(step, body) => {
                self.cycle(boxed(self, "check", step.span, Some(step)), ["true", "false"], body, at)
            }
            StatementKind::Repeat(count, body) => {
                self.cycle(boxed(self, "flow", count.span, None), ["again", "done"], body, at)
            }
            StatementKind::For(_, list, body) => {
                self.cycle(boxed(self, "flow", list.span, None), ["each", "done"], body, at)
            }
            StatementKind::Match(call, arms) => {
                let names = |arm: &ite_lang::syntax::ast::Arm| {
                    arm.exits.iter().map(|exit| exit.text).collect::<Vec<_>>().join(" | ")
                };
                let head = self.add(at, boxed(self, "macro", call.span, None));
                self.fan(
                    head,
                    arms.iter().map(|arm| (names(arm), &arm.body)).collect(),
                    Self::body,
                    at,
                );
            }
            StatementKind::Parallel(bodies) => {
                let head = self.add(at, boxed(self, "flow", keyword("parallel".len()), None));
                self.fan(
                    head,
                    (1..)
                        .zip(bodies)
                        .map(|(count, body)| (format!("branch {count}"), body))
                        .collect(),
                    Self::scope,
                    at,
                );
            }
            StatementKind::Sequence(tool, body) => {
                self.add(at, boxed(self, "flow", tool.span, None));
                self.scope(body, at);
                self.add(
                    at,
                    node(
                        format!("h{}", body.end.start),
                        "heading",
                        "Send the sequence",
                        Site::Nothing,
                    ),
                );
            }
            StatementKind::Defer(body) => {
                let head = self.add(at, boxed(self, "flow", keyword("defer".len()), None));
                let mut own = Cursor {
                    column: at.column + 1,
                    y: at.y,
                    open: vec![open(head, "at the end", Route::Right)],
                };
                let (first, outer) =
                    (self.diagram.nodes.len(), replace(&mut self.in_cleanup, true));
                self.scope(body, &mut own);
                self.in_cleanup = outer;
                at.y = own.y;
                self.deferred.push((first, own.open));
            }
            StatementKind::Label(name) => {
                let index = self.add(at, boxed(self, "label", span, None));
                self.jumps.labels.insert(name.text, index);
            }
            StatementKind::Goto(_)
            | StatementKind::Stop
            | StatementKind::Return(_)
            | StatementKind::Exit(_) => {
                let index = self.add(at, boxed(self, "jump", span, None));
                at.open.clear();
                match &statement.kind {
                    StatementKind::Goto(name) => {
                        self.jumps.gotos.push((index, name.text, at.column))
                    }
                    _ => self.leaving.push(index),
                }
            }
            StatementKind::Verdict(verdict, _) => {
                _ = self.add(at, boxed(self, verdict.name(), span, None))
            }
            StatementKind::Send(_) | StatementKind::Close(_) | StatementKind::Cancel(_) => {
                _ = self.add(at, boxed(self, "action", span, None))
            }
            _ => _ = self.add(at, boxed(self, "value", span, None)),
        }
    }

    fn false_branch(&mut self, from: usize, step: &'a Step<'a>, statement: &'a Statement<'a>) {
        let check = &self.diagram.nodes[from];
        let site = Site::False { step, statement, in_cleanup: self.in_cleanup };
        let mut stub = node(
            format!("f{}", statement.span.start),
            "false",
            format!("On false of {}", check.title),
            site,
        );
        (stub.frame.x, stub.frame.y) =
            (check.frame.x + BOX.0 + 42, check.frame.middle().1 - stub.frame.height / 2);
        self.diagram.nodes.push(stub);
        self.link(open(from, "false", Route::Right), from + 1);
        self.leaving.push(from + 1);
    }

    fn conditional(
        &mut self,
        position: Position<'a>,
        arms: &'a [(Step<'a>, Body<'a>)],
        otherwise: Option<&'a Body<'a>>,
        at: &mut Cursor,
    ) {
        let (statement, top) = (position.statement(), at.y);
        let mut next = Cursor { column: at.column, y: top, open: take(&mut at.open) };
        for (index, (step, body)) in arms.iter().enumerate() {
            let (start, site) = match index {
                0 => (statement.span.start, Site::Statement(position, Some(step))),
                _ => (step.span.start, Site::Condition(step)),
            };
            let head =
                self.add(&mut next, self.labelled("check", start, step.span, Some(step), site));
            next.name_edge("true");
            let column = self.body(body, &mut next) + 1;
            at.join(replace(
                &mut next,
                Cursor { column, y: top, open: vec![open(head, "false", Route::Right)] },
            ));
        }
        next.y += BOX.1 + SPACE + 8;
        match otherwise {
            Some(body) => _ = self.body(body, &mut next),
            None => {
                let title = format!("On false of {}", self.diagram.nodes[next.open[0].from].title);
                self.add(
                    &mut next,
                    node(format!("e{}", statement.span.start), "gap", title, Site::Else(statement)),
                );
            }
        }
        at.join(next);
    }

    /// Bodies side by side, below a head.
    fn fan(
        &mut self,
        head: usize,
        arms: Vec<(String, &'a Body<'a>)>,
        lay: fn(&mut Self, &'a Body<'a>, &mut Cursor) -> i32,
        at: &mut Cursor,
    ) {
        let (mut column, y) = (at.column, at.y + 8);
        for (index, (label, body)) in arms.into_iter().enumerate() {
            let mut own = Cursor {
                column,
                y,
                open: vec![open(head, &label, if index == 0 { Route::Down } else { Route::Right })],
            };
            let edge = self.diagram.edges.len();
            column = lay(self, body, &mut own) + 1;
            if index == 0 {
                at.open.clear();
            } else if let Some(line) = &mut self.diagram.edges[edge].line {
                // These edges start on one line, so each has its name where it ends.
                line.label_at = (left_of(own.column) + BOX.0 / 2 + 7, y - 8);
            }
            at.join(own);
        }
    }

    fn cycle(
        &mut self,
        head: Node<'a>,
        [inward, outward]: [&str; 2],
        body: &'a Body<'a>,
        at: &mut Cursor,
    ) {
        let head = self.add(at, head);
        at.name_edge(inward);
        let outer = take(&mut self.loops);
        let (widest, lane) = (self.body(body, at), LANE * self.loops.min(4));
        self.loops = outer.max(self.loops + 1);
        for end in take(&mut at.open) {
            self.link(Open { route: Route::Back(left_of(at.column) - 12 - lane), ..end }, head);
        }
        at.open.push(open(head, outward, Route::Around(left_of(widest) + BOX.0 + 96 + lane)));
    }
}
