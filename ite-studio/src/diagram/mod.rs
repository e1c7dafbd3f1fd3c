//! A test as its author sees it: one box for each statement, with macros left folded.
//!
//! It is drawn from the syntax tree and not from the plan, so that a test with errors has one too,
//! and so that each box and each gap between boxes stands for a place in the text.

mod geometry;
mod layout;
mod trail;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use askama::Template;
use ite_core::Span;
use ite_core::interface::BlockId;
use ite_core::plan::Op;
use ite_core::usage::Used;
use ite_lang::Analysis;
use ite_lang::syntax::SyntaxTree;
use ite_lang::syntax::ast::{Body, ExprKind, Item, Statement, Step, Test};

pub use trail::Trail;

/// A test, a macro, `setup` or `teardown`: whatever has steps.
pub struct Subject<'a> {
    /// Its position among the items of its file.
    pub index: usize,
    pub keyword: &'a str,
    pub name: String,
    pub name_span: Span,
    pub extent: Span,
    pub body: &'a Body<'a>,
    pub test: Option<&'a Test<'a>>,
}

impl<'a> Subject<'a> {
    pub fn all(tree: &'a SyntaxTree<'a>, text: &'a str) -> impl Iterator<Item = Subject<'a>> {
        tree.items.iter().zip(&tree.extents).enumerate().filter_map(|(index, (item, &extent))| {
            let (keyword, name_span, body, test) = match item {
                Item::Test(test) => ("test", test.name.span, &test.body, Some(test)),
                Item::Macro(own) => ("macro", own.name.span, &own.body, None),
                Item::Fixture(name, body) => (name.text, name.span, body, None),
                _ => return None,
            };
            let name =
                test.map_or(text[name_span.range()].to_owned(), |test| words(&test.name, text));
            Some(Subject { index, keyword, name, name_span, extent, body, test })
        })
    }

    /// Where the variables of one of its bodies go out of sight. The error sinks see the main body's.
    pub fn reach_of(&self, body: &Body) -> u32 {
        let sinks =
            self.test.iter().flat_map(|test| [&test.on_failure, &test.on_comm_failure]).flatten();
        sinks
            .filter(|_| std::ptr::eq(body, self.body))
            .map(|sink| sink.end.end)
            .max()
            .unwrap_or(body.end.end)
    }

    pub fn at(tree: &'a SyntaxTree<'a>, text: &'a str, index: usize) -> Option<Subject<'a>> {
        Subject::all(tree, text).find(|subject| subject.index == index)
    }
}

/// A name in quotes, as a person reads it.
pub fn words(name: &ite_lang::syntax::ast::Expr, text: &str) -> String {
    match &name.kind {
        ExprKind::Literal(ite_core::Value::Str(own)) => own.to_string(),
        _ => text[name.span.range()].trim_matches('"').to_owned(),
    }
}

/// Code without its comments and line breaks.
pub fn on_one_line(text: &str) -> String {
    let tokens = ite_lang::syntax::tokenize(text, 0..text.len());
    let code: String = tokens
        .iter()
        .filter(|token| token.kind != ite_lang::syntax::TokenKind::Comment)
        .map(|token| &text[token.range()])
        .collect();
    code.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// What the compiler has found out about the calls in a file.
#[derive(Default)]
pub struct Calls {
    /// By where their names start.
    blocks: HashMap<u32, (BlockId, bool)>,
    /// Where the steps start whose macros can be false.
    macro_checks: HashSet<u32>,
}

impl Calls {
    pub fn of(analysis: &Analysis, file: u32) -> Calls {
        let blocks = analysis.usages.iter().filter_map(|usage| match usage.item {
            Used::Block(id) if usage.span.file == file => {
                Some((usage.span.start, (id, analysis.suite.interface[id].is_check())))
            }
            _ => None,
        });
        let nodes = analysis.suite.all_plans().flat_map(|plan| &plan.nodes);
        let checks = nodes
            .filter(|node| matches!(node.op, Op::ImpliedFail(Some(_))) && node.span.file == file);
        Calls {
            blocks: blocks.collect(),
            macro_checks: checks.map(|node| node.span.start).collect(),
        }
    }

    fn find(&self, step: &Step) -> Option<(BlockId, bool)> {
        let ExprKind::Call(callee, _) = &step.subject.kind else { return None };
        let ExprKind::Field(_, name) = &callee.kind else { return None };
        self.blocks.get(&name.span.start).copied()
    }

    pub fn block(&self, step: &Step) -> Option<BlockId> {
        self.find(step).map(|(block, _)| block)
    }

    fn is_check(&self, step: &Step) -> bool {
        step.pattern.is_some()
            || step.negated
            || step.expect.is_some()
            || self.find(step).is_some_and(|(_, is_check)| is_check)
            || self.macro_checks.contains(&step.span.start)
    }
}

/// A place among the statements of a body: that of a statement, or that before it.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub body: &'a Body<'a>,
    pub index: usize,
}

impl<'a> Position<'a> {
    pub fn statement(self) -> &'a Statement<'a> {
        &self.body.statements[self.index]
    }

    pub fn next(self) -> Position<'a> {
        Position { index: self.index + 1, ..self }
    }
}

/// What a node stands for.
#[derive(Clone, Copy)]
pub enum Site<'a> {
    Start,
    /// With its step, or its condition.
    Statement(Position<'a>, Option<&'a Step<'a>>),
    /// The condition of an `else if`.
    Condition(&'a Step<'a>),
    Gap(Position<'a>),
    /// The false branch of a check that the test does not handle.
    False {
        step: &'a Step<'a>,
        statement: &'a Statement<'a>,
        in_cleanup: bool,
    },
    /// The `else` that an `if` lacks.
    Else(&'a Statement<'a>),
    /// The `finally` that a test lacks.
    Cleanup,
    End,
    /// A heading.
    Nothing,
}

pub struct Node<'a> {
    /// A letter and a byte offset, so it only holds for one version of the file.
    pub id: String,
    /// Its class in the style sheet.
    pub shape: &'static str,
    pub title: String,
    pub detail: String,
    /// A statement's text, without its bodies.
    pub head: Range<usize>,
    pub site: Site<'a>,
    /// More classes.
    pub marks: Vec<&'static str>,
    frame: geometry::Frame,
}

impl Node<'_> {
    /// What dragging it does.
    fn gesture(&self) -> &'static str {
        match self.site {
            Site::Statement(..) if self.shape == "jump" => "connect",
            Site::Statement(..) => "move",
            Site::Gap(_) | Site::False { .. } | Site::Else(_) => "connect",
            _ => "",
        }
    }

    fn has(&self, mark: &str) -> bool {
        self.marks.contains(&mark)
    }

    /// Whether a step can be put there.
    pub fn is_opening(&self) -> bool {
        matches!(self.site, Site::Gap(_) | Site::False { .. } | Site::Else(_) | Site::Cleanup)
    }

    /// Whether a branch can lead there.
    pub fn is_target(&self) -> bool {
        matches!(self.site, Site::Statement(..) | Site::End)
    }

    pub fn caption(&self) -> String {
        format!("{} {}", self.title, self.detail).trim().to_owned()
    }
}

struct Edge {
    from: usize,
    to: usize,
    label: String,
    /// Nothing if it is not drawn.
    line: Option<geometry::Line>,
    is_lit: bool,
}

#[derive(Template, Default)]
#[template(path = "graph.html")]
pub struct Diagram<'a> {
    /// In the order of the text, apart from the error sinks and cleanup. The first is the start.
    pub nodes: Vec<Node<'a>>,
    edges: Vec<Edge>,
    /// The nodes that have heads, in the order of those.
    by_offset: Vec<usize>,
    width: i32,
    height: i32,
    pub selected: Option<usize>,
}

impl<'a> Diagram<'a> {
    /// `shown` is the file's text, in which secrets may be starred.
    pub fn of(subject: &Subject<'a>, shown: &str, calls: &Calls) -> Diagram<'a> {
        let mut diagram = layout::lay_out(subject, shown, calls);
        diagram.by_offset =
            (0..diagram.nodes.len()).filter(|at| !diagram.nodes[*at].head.is_empty()).collect();
        diagram.by_offset.sort_by_key(|at| diagram.nodes[*at].head.start);
        diagram
    }

    /// The edges that are drawn, lit or not. A browser is quicker with one path for all of them.
    fn lines(&self, is_lit: &bool) -> impl Iterator<Item = (&Edge, &geometry::Line)> {
        self.edges
            .iter()
            .filter(move |edge| edge.is_lit == *is_lit)
            .filter_map(|edge| Some((edge, edge.line.as_ref()?)))
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.id == id)
    }

    /// The node whose head holds this byte.
    pub fn node_at(&self, offset: usize) -> Option<usize> {
        let after = self.by_offset.partition_point(|at| self.nodes[*at].head.start <= offset);
        self.by_offset[..after].last().copied().filter(|at| self.nodes[*at].head.contains(&offset))
    }
}
