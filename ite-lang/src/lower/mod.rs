//! From syntax trees to plans, in one pass that resolves, checks and emits.
//!
//! A macro is checked anew at each call, with the call's arguments, which is what lets a literal
//! argument be checked against a range inside it.

mod alphabets;
mod atoms;
mod builtins;
mod cases;
mod collections;
mod constants;
mod expr;
mod fixture;
mod functions;
mod graph;
mod groups;
mod macros;
mod messages;
mod metadata;
mod mocks;
mod models;
mod names;
mod objects;
mod operators;
mod patterns;
mod rules;
mod sanity;
mod secrets;
mod statements;
mod steps;
mod streams;
mod tables;
mod variables;

use std::collections::BTreeMap;

use ite_core::eval::Scope;
use ite_core::expr::Expr;
use ite_core::model::Models;
use ite_core::plan::{Needs, Tool, ToolId};
use ite_core::usage::{Usage, Used};
use ite_core::{Diagnostic, Diagnostics, Interface, Source, Span, Suite, Value};
use rustc_hash::FxHashMap;

use crate::rules::{Rule, Verified, verify};
use crate::syntax::{self, SyntaxTree, ast};
use crate::types::Type;
use constants::Constants;
use graph::Graph;
use macros::Frame;
use names::Names;
use secrets::Secrets;
use variables::Variables;

/// The deepest nesting of blocks and expressions, counted through macros and constants.
const MAX_DEPTH: u32 = 256;

/// What [`compile`] takes.
#[derive(Debug, Default)]
pub struct Project {
    pub interface: Interface,
    pub tools: Vec<Tool>,
    pub files: Vec<TestFile>,
    /// An adapter will be linked, which may hold comparisons written in Rust.
    pub linked: bool,
    pub read_beside: Option<ReadBeside>,
}

/// Reads the file at a path that is relative to a test file's folder.
pub type ReadBeside = fn(&Source, &str) -> Result<Source, Diagnostic>;

#[derive(Debug)]
pub struct TestFile {
    pub source: Source,
    /// The file's folder within the project, where `file("…")` starts.
    pub folder: String,
    /// Its tests are wanted. Its macros and constants are visible either way.
    pub selected: bool,
}

/// Compiles the tests of the selected files, or reports every error in them.
pub fn compile(project: Project) -> Result<Suite, Diagnostics> {
    let (Models { mut suite, .. }, mut diagnostics, _) = lower(project, Goal::Tests, None);
    diagnostics.sort();
    suite.warnings = diagnostics.to_vec();
    diagnostics.or(suite)
}

/// Compiles the `mock` declarations of the selected files, and none of their tests.
pub fn compile_mocks(project: Project) -> Result<Suite, Diagnostics> {
    let (Models { suite, .. }, diagnostics, _) = lower(project, Goal::Mocks, None);
    diagnostics.or(suite)
}

/// Compiles the alphabets, models and purposes of all files, and none of their tests.
pub fn compile_models(project: Project) -> Result<Models, Diagnostics> {
    let (models, diagnostics, _) = lower(project, Goal::Models, None);
    diagnostics.or(models)
}

/// What tests use of an interface, whether or not they compile.
pub struct Analysis {
    /// It has no sources if a file does not parse.
    pub suite: Suite,
    pub usages: Vec<Usage>,
    pub errors: Diagnostics,
}

pub fn analyse(project: Project) -> Analysis {
    let (Models { suite, .. }, all, usages) = lower(project, Goal::Usages, None);
    Analysis {
        suite,
        usages,
        errors: all
            .into_iter()
            .filter(|own| own.severity == ite_core::diagnostic::Severity::Error)
            .collect(),
    }
}

/// Like [`analyse`], with warnings, and with what is left of broken text. Without `verified`, rules are
/// not checked, and the errors that follow from broken text are kept.
pub fn examine(project: Project, verified: Option<&mut Verified>) -> Analysis {
    let goal = if verified.is_some() { Goal::Usages } else { Goal::Fragments };
    let (Models { suite, .. }, errors, usages) = lower(project, goal, verified);
    Analysis { suite, usages, errors }
}

/// Like [`compile`], with the [`views`](ite_core::Plan::views) that a tracer shows. The plans can only be
/// run if there is no error.
pub fn trace(project: Project) -> Analysis {
    let (Models { suite, .. }, errors, usages) = lower(project, Goal::Trace, None);
    Analysis { suite, usages, errors }
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Trace,
    Tests,
    Mocks,
    Models,
    Usages,
    Fragments,
}

fn lower(
    project: Project,
    goal: Goal,
    verified: Option<&mut Verified>,
) -> (Models, Diagnostics, Vec<Usage>) {
    // Only an editor has a use for the tokens.
    let trees = (0..).zip(&project.files).map(|(index, file)| SyntaxTree {
        tokens: Vec::new(),
        ..syntax::parse(&file.source, index)
    });
    let trees: Vec<_> = trees.collect();
    let mut diagnostics: Diagnostics =
        trees.iter().flat_map(|tree| &tree.errors).cloned().collect();
    // What is left of a broken file would give errors that are not real.
    if diagnostics.has_errors() && goal != Goal::Fragments {
        return (Models::default(), diagnostics, Vec::new());
    }
    let items = || trees.iter().flat_map(|tree| &tree.items);
    let mut lower = Lower {
        project: &project,
        interface: &project.interface,
        names: Names::new(&project, items(), &mut diagnostics),
        diagnostics,
        failures: 0,
        quiet: false,
        exhausted: false,
        depth: 0,
        comparing: false,
        dead: false,
        constants: Constants::default(),
        secrets: Secrets::default(),
        graph: Graph::default(),
        needs: Needs::default(),
        variables: Variables::default(),
        frame: Frame::default(),
        modelling: None,
        is_traced: goal == Goal::Trace,
        unfolded: Default::default(),
        functions: Default::default(),
        shared: Default::default(),
        tables: Default::default(),
        usages: matches!(goal, Goal::Usages | Goal::Fragments | Goal::Trace).then(Vec::new),
    };
    let (mut plans, mut mocks, mut fixture) = (Vec::new(), Vec::new(), None);
    let selected = || {
        trees
            .iter()
            .zip(&project.files)
            .filter(|(_, file)| file.selected)
            .map(|(tree, _)| &tree.items)
    };
    for item in selected().flatten() {
        if let ast::Item::Mock(mock) = item {
            lower.mock(mock, &mut mocks);
        }
    }
    let (mut models, mut rules) = (Models::default(), Vec::<Rule>::new());
    if goal != Goal::Mocks {
        fixture = lower.fixture(items());
        if goal == Goal::Models
            || selected().flatten().any(|item| matches!(item, ast::Item::Model(_)))
        {
            models = lower.declarations(items());
        }
        for item in items() {
            let ast::Item::Rule(ast) = item else { continue };
            match lower.rule(ast) {
                rule if rule.is_for_models() => models.rules.extend(lower.label_rule(ast)),
                rule => rules.push(rule),
            }
        }
    }
    if !matches!(goal, Goal::Mocks | Goal::Models) {
        selected().for_each(|items| lower.file(items, &mut plans));
        selected().for_each(|items| lower.unused(items));
        if !rules.is_empty() && !lower.diagnostics.has_errors() && goal != Goal::Fragments {
            let tables = lower.tables.values().map(|(source, _)| &source.text).collect::<Vec<_>>();
            lower.diagnostics.extend(verify(
                &project,
                &trees,
                &tables,
                &rules,
                (&plans, fixture.as_ref()),
                verified,
            ));
        }
    }
    let Lower { diagnostics, constants, secrets, usages, tables, .. } = lower;
    let tables = tables.into_values().map(|(source, _)| source.path).collect();
    let constants = constants.into_values();
    drop(trees);

    let Project { interface, tools, files, .. } = project;
    let (mut sources, folders): (Vec<Source>, _) =
        files.into_iter().map(|file| (file.source, file.folder)).unzip();
    let mut diagnostics: Vec<Diagnostic> = diagnostics.into_iter().collect();
    let secrets = secrets.mask(&mut sources, &mut diagnostics, &mut plans);
    let suite = Suite {
        interface,
        sources,
        folders,
        tools,
        constants,
        plans,
        fixture,
        secrets,
        mocks,
        tables,
        ..Suite::default()
    };
    (Models { suite, ..models }, diagnostics.into_iter().collect(), usages.unwrap_or_default())
}

struct Lower<'a> {
    project: &'a Project,
    interface: &'a Interface,
    names: Names<'a>,
    diagnostics: Diagnostics,
    /// Counts errors, also those that `quiet` hides.
    failures: u32,
    /// This is only a trial, whose errors are not reported.
    quiet: bool,
    /// A limit was passed, so nothing more is compiled.
    exhausted: bool,
    depth: u32,
    /// The value is only compared with and never sent, so annotations do not apply to it.
    comparing: bool,
    /// A constant condition rules this code out, so its values may be out of range.
    dead: bool,
    constants: Constants<'a>,
    secrets: Secrets,
    graph: Graph,
    needs: Needs,
    variables: Variables<'a>,
    frame: Frame<'a>,
    modelling: Option<models::Modelling<'a>>,
    is_traced: bool,
    functions: functions::Functions<'a>,
    /// The variables of `setup`, each with the tools that it may stand for.
    shared: FxHashMap<&'a str, (Typed, Vec<ToolId>)>,
    /// By the test file and the path that it gives.
    tables: BTreeMap<(u32, String), (Source, Typed)>,
    /// The macros and functions that some test calls.
    unfolded: rustc_hash::FxHashSet<&'a str>,
    /// Only gathered where they are asked for.
    usages: Option<Vec<Usage>>,
}

/// A checked expression.
#[derive(Clone, Debug)]
struct Typed {
    expr: Expr,
    ty: Type,
    /// Where the value was written, which for a macro's parameter is at the call.
    origin: Span,
    /// It went through `unchecked(…)`.
    unchecked: bool,
    /// The tool whose reply it comes from, which matters for the references in it.
    home: Option<ToolId>,
}

impl Typed {
    fn new(expr: impl Into<Expr>, ty: Type, origin: Span) -> Typed {
        Typed { expr: expr.into(), ty, origin, unchecked: false, home: None }
    }

    /// Stands for something whose error has been reported.
    fn unknown(origin: Span) -> Typed {
        Typed::new(Expr::Slot(Default::default()), Type::Unknown, origin)
    }
}

impl<'a> Lower<'a> {
    fn source(&self, span: Span) -> &'a Source {
        &self.project.files[span.file as usize].source
    }

    fn locate(&self, span: Span) -> String {
        let source = self.source(span);
        format!("{}:{}", source.path, source.line(span.start as usize))
    }

    fn diagnostic(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.source(span).error(span.range(), message)
    }

    /// Records an error, and gives what stands in for the faulty expression.
    fn report(&mut self, mut diagnostic: Diagnostic) -> Typed {
        self.failures += 1;
        if !self.quiet && !self.exhausted {
            diagnostic.test = Some(self.graph.plan.name.clone()).filter(|name| !name.is_empty());
            for call in self.graph.open_calls().take(5) {
                diagnostic.notes.push(format!(
                    "in `{}`, called at {}",
                    call.name,
                    self.locate(call.span)
                ));
            }
            for (name, value) in self.variables.literals() {
                diagnostic.notes.extend(
                    tables::origin(value).map(|(_, place, _)| format!("`{name}` is {place}")),
                );
            }
            self.diagnostics.push(diagnostic);
            self.exhausted = self.diagnostics.is_full();
        }
        Typed::unknown(Span::default())
    }

    /// Notes that the text at `span` names a part of the interface.
    fn note_use(&mut self, span: Span, item: impl FnOnce() -> Used) {
        if let Some(usages) = &mut self.usages {
            let mut calls: Vec<Span> = self.graph.open_calls().map(|call| call.span).collect();
            calls.reverse();
            let test = Some(self.graph.plan.name.clone()).filter(|name| !name.is_empty());
            usages.push(Usage { item: item(), span, test, calls });
        }
    }

    fn error(&mut self, span: Span, message: impl Into<String>) -> Typed {
        self.report(self.diagnostic(span, message))
    }

    /// Reports that a limit was passed, and ends the compilation.
    fn give_up(&mut self, span: Span, message: String) {
        self.quiet = false;
        self.error(span, message);
        self.exhausted = true;
    }

    /// Runs `lower` one level deeper, unless that is too deep.
    fn nested<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            self.give_up(
                span,
                format!("with its macros and constants, this is nested more than {MAX_DEPTH} deep"),
            );
        }
        if self.exhausted {
            return None;
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        Some(result)
    }

    fn describe(&self, ty: &Type) -> String {
        ty.describe(self.interface)
    }

    /// Evaluates an expression on literals. One that faults is left to fault when it runs.
    fn fold(&self, expr: Expr) -> Expr {
        self.try_fold(&expr).and_then(Result::ok).map_or(expr, Expr::Literal)
    }

    fn try_fold(&self, expr: &Expr) -> Option<Result<Value, String>> {
        let value = expr.is_foldable().then(|| Scope::empty(self.interface).eval(expr));
        value.map(|value| value.map_err(|fault| fault.to_string()))
    }
}

type Ast<'a> = &'a ast::Expr<'a>;
