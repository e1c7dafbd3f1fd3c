//! Verifies plans against rules.
//!
//! `paths` unfolds a plan into the graph of its runs. `temporal` searches the product of that graph
//! and the automaton of a rule's negation.

mod deferred;
mod ground;
mod paths;
mod temporal;
mod threads;
mod values;
mod verified;

use std::rc::Rc;

use ite_core::diagnostic::{Breach, PathStep};
use ite_core::eval::Scope;
use ite_core::expr::Expr;
use ite_core::interface::BlockId;
use ite_core::logic::Exit;
use ite_core::pattern::Pattern;
use ite_core::plan::{Op, ToolId};
use ite_core::{Diagnostic, Plan, Span, Value, Verdict};

use crate::Project;
use crate::syntax::ast::Connective;
pub use ground::for_models;
use paths::{Event, Paths};
use temporal::Obligation;
pub use verified::{Verified, verify};

pub struct Rule {
    pub name: String,
    pub span: Span,
    pub tags: Vec<String>,
    /// It is for the tests that have none of the tags.
    pub excepts: bool,
    pub atoms: Vec<Atom>,
    pub variables: Vec<Variable>,
    pub formula: Rc<Formula>,
    /// For a local rule: what has to hold of each block's parameters, which are the slots.
    pub local: Vec<(BlockId, Expr, Pattern, bool)>,
    /// The one tool that a local rule is for.
    pub tool: Option<ToolId>,
}

impl Rule {
    pub fn is_for_models(&self) -> bool {
        self.atoms.iter().any(|atom| atom.label.is_some())
    }
}

#[derive(Default)]
pub struct Variable {
    pub name: String,
    /// What it ranges over, if it stands for a tool or a boolean.
    pub values: Option<Vec<Value>>,
    pub secret: bool,
}

impl Variable {
    pub fn admit(&mut self, values: impl IntoIterator<Item = Value>) {
        let all = self.values.get_or_insert_default();
        for value in values {
            if !all.iter().any(|known| known.equals(&value)) {
                all.push(value);
            }
        }
    }
}

#[derive(Clone, Default)]
pub struct Atom {
    pub verdict: Option<Verdict>,
    /// In a rule for models: whether it is about inputs, and the pattern of their labels.
    pub label: Option<(bool, Pattern)>,
    pub blocks: Vec<(BlockId, Vec<Condition>)>,
}

#[derive(Clone)]
pub struct Condition {
    /// The index of a parameter, then of the fields within it. Empty for the tool.
    pub path: Vec<u32>,
    pub wanted: Wanted,
}

#[derive(Clone)]
pub enum Wanted {
    Pattern(Rc<Pattern>),
    /// It is, or with `false` is not, the variable's value.
    Variable(usize, bool),
}

pub type Part = Rc<Formula>;

pub enum Formula {
    Constant(bool),
    Atom(usize),
    Not(Part),
    Next(Option<Exit>, Part),
    Binary(Connective, Part, Part),
    Forall(usize, Part),
    /// A built-in pattern with its chains and its count. Then what opens its scope, what closes it,
    /// and whether the path's end does too.
    Pattern(Sort, Vec<Vec<Part>>, u32, Option<Part>, Option<(Part, bool)>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Absence,
    Existence,
    Universality,
    Bounded,
    Precedence,
    Response,
    Balance,
}

impl Formula {
    pub fn parts(&self) -> Vec<&Part> {
        match self {
            Formula::Constant(_) | Formula::Atom(_) => Vec::new(),
            Formula::Not(a) | Formula::Next(_, a) | Formula::Forall(_, a) => vec![a],
            Formula::Binary(_, a, b) => vec![a, b],
            Formula::Pattern(_, chains, _, after, end) => {
                chains.iter().flatten().chain(after).chain(end.iter().map(|(end, _)| end)).collect()
            }
        }
    }

    pub fn any(&self, test: &dyn Fn(&Formula) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.any(test))
    }

    /// Whether it asks anything of tests in which just these atoms ever hold.
    fn is_triggered(&self, seen: &[bool]) -> bool {
        let occurs = |part: &Part| part.may_hold(seen);
        match self {
            Formula::Pattern(_, _, _, Some(start), _) if !occurs(start) => false,
            Formula::Pattern(_, _, _, _, Some((end, false))) if !occurs(end) => false,
            Formula::Pattern(Sort::Response | Sort::Balance, chains, ..) => {
                chains[0].iter().all(occurs)
            }
            Formula::Pattern(Sort::Precedence | Sort::Bounded, chains, ..) => {
                chains[chains.len() - 1].iter().all(occurs)
            }
            Formula::Binary(Connective::Implies, a, _) => occurs(a),
            Formula::Binary(Connective::And, a, b) => a.is_triggered(seen) || b.is_triggered(seen),
            // `always A` is `A unless false`.
            Formula::Binary(Connective::Unless, a, _) | Formula::Forall(_, a) => {
                a.is_triggered(seen)
            }
            _ => true,
        }
    }

    /// Whether it cannot tell where the positions lie at which none of its atoms holds.
    fn ignores_other_steps(&self) -> bool {
        let ignores = |part: &Part| part.ignores_other_steps();
        match self {
            Formula::Constant(_) => true,
            Formula::Pattern(sort, ..) => {
                *sort != Sort::Universality && self.parts().iter().all(|part| part.needs_an_atom())
            }
            Formula::Binary(Connective::Until, a, b) => {
                matches!(**a, Formula::Constant(true)) && b.needs_an_atom()
            }
            // `always (A -> B)`
            Formula::Binary(Connective::Unless, a, b) => {
                matches!((&**a, &**b), (Formula::Binary(Connective::Implies, first, then), Formula::Constant(false)) if first.needs_an_atom() && ignores(then))
            }
            Formula::Not(_) | Formula::Forall(..) | Formula::Binary(..) => {
                self.parts().into_iter().all(ignores)
            }
            Formula::Atom(_) | Formula::Next(..) => false,
        }
    }

    /// Whether it speaks of one position, and is false there unless some atom holds.
    fn needs_an_atom(&self) -> bool {
        match self {
            Formula::Atom(_) => true,
            Formula::Binary(Connective::And | Connective::Or, a, b) => {
                a.needs_an_atom() && b.needs_an_atom()
            }
            _ => false,
        }
    }

    fn may_hold(&self, seen: &[bool]) -> bool {
        match self {
            Formula::Atom(atom) => seen[*atom],
            Formula::Binary(Connective::And, a, b) => a.may_hold(seen) && b.may_hold(seen),
            Formula::Binary(Connective::Or, a, b) => a.may_hold(seen) || b.may_hold(seen),
            Formula::Next(_, a) | Formula::Binary(Connective::Until, _, a) => a.may_hold(seen),
            _ => true,
        }
    }
}

/// A rule, and what checking it has found so far.
struct Checked<'a> {
    rule: &'a Rule,
    obligations: Vec<Obligation<'a>>,
    /// The atoms that hold somewhere.
    seen: Vec<bool>,
    applied: bool,
}

/// A path on which a rule does not hold, or may not.
struct Offence {
    certain: bool,
    /// "n = 1"
    values: Vec<String>,
    /// Vertices, and the indices of the edges that leave them.
    path: Vec<(u32, u32)>,
}

pub struct Verifier<'a> {
    project: &'a Project,
    rules: Vec<Checked<'a>>,
    /// The blocks whose parameters some rule looks at.
    watched: Vec<bool>,
}

impl<'a> Verifier<'a> {
    pub fn new(project: &'a Project, rules: &'a [Rule]) -> Self {
        let mut watched = vec![false; project.interface.blocks.len()];
        let conditions = rules
            .iter()
            .flat_map(|rule| &rule.atoms)
            .flat_map(|atom| &atom.blocks)
            .filter(|(_, all)| !all.is_empty());
        let local = rules.iter().flat_map(|rule| &rule.local).map(|(block, ..)| block);
        conditions
            .map(|(block, _)| block)
            .chain(local)
            .for_each(|block| watched[block.index()] = true);
        let checked = |rule: &'a Rule| Checked {
            rule,
            obligations: Obligation::all_of(rule),
            seen: vec![false; rule.atoms.len()],
            applied: false,
        };
        Verifier { project, rules: rules.iter().map(checked).collect(), watched }
    }

    /// An error for each rule that the test breaks, and a warning for each that it may break.
    /// To `setup` and `teardown`, which are no test, only the local rules apply.
    pub fn verify(&mut self, plan: &Plan, is_test: bool) -> Vec<Diagnostic> {
        let forks = plan.nodes.iter().any(|node| matches!(node.op, Op::Fork(_)));
        let project = self.project;
        let applies = |checked: &&mut Checked| {
            checked.rule.tags.is_empty()
                || checked.rule.tags.iter().any(|tag| plan.tags.contains(tag))
                    != checked.rule.excepts
        };
        let (mut unfolded, mut found) = (None, Vec::new());
        for checked in self
            .rules
            .iter_mut()
            .filter(applies)
            .filter(|checked| is_test || !checked.rule.local.is_empty())
        {
            // Branches are only interleaved as far as the rule can tell.
            let atoms = (forks && checked.rule.formula.ignores_other_steps())
                .then_some(&checked.rule.atoms[..]);
            let (unfold, own) =
                (|| Paths::of(&project.interface, plan, &self.watched, atoms), &mut None);
            let paths =
                if atoms.is_some() { own } else { &mut unfolded }.get_or_insert_with(unfold);
            let offence = paths.as_ref().map_err(|limit| *limit).and_then(|paths| {
                Ok(checked.offence(project, paths)?.map(|offence| (offence, paths)))
            });
            if offence.is_err() {
                checked.applied = true;
                checked.seen.fill(true);
            }
            let mut diagnostic = match offence {
                Ok(None) => continue,
                Ok(Some((offence, paths))) => explain(project, plan, checked.rule, paths, &offence),
                Err(_) => error(project, plan.span, format!("the rule {:?} is too large to verify on this test", checked.rule.name))
                    .note("a rule that cannot be verified is never passed: use smaller counts and fewer variables, or narrow it with `on @tag`"),
            };
            diagnostic.test = Some(plan.name.clone());
            let Span { file, start, .. } = checked.rule.span;
            let source = &project.files[file as usize].source;
            found.push(diagnostic.note(format!(
                "the rule is at {}:{}",
                source.path,
                source.line(start as usize)
            )));
        }
        found
    }

    /// Warnings for the rules that asked nothing of the tests that were verified.
    pub fn idle_rules(&self) -> impl Iterator<Item = Diagnostic> {
        let idle = self.rules.iter().filter(|checked| {
            !checked.applied || !checked.rule.formula.is_triggered(&checked.seen)
        });
        idle.map(|Checked { rule, .. }| {
            error(self.project, rule.span, format!("no test triggers the rule {:?}", rule.name))
                .into_warning()
        })
    }
}

impl Checked<'_> {
    /// A certain offence if there is one, or else a possible one.
    fn offence(
        &mut self,
        project: &Project,
        paths: &Paths,
    ) -> Result<Option<Offence>, ite_core::logic::TooLarge> {
        self.applied |= self.rule.local.is_empty();
        let mut worst = self.local_offence(project, paths);
        for obligation in &mut self.obligations {
            worst = Offence::worse(worst, obligation.offence(project, paths, &mut self.seen)?);
        }
        Ok(worst)
    }

    fn local_offence(&mut self, project: &Project, paths: &Paths) -> Option<Offence> {
        let (interface, mut worst) = (&project.interface, None);
        for (block, subject, pattern, negated) in &self.rule.local {
            for &vertex in paths.calls(*block) {
                let Event::Call { tool, parameters, .. } = &paths.vertices[vertex as usize].event
                else {
                    continue;
                };
                if matches!((self.rule.tool, paths.values.known(*tool)), (Some(wanted), Some(Value::Tool(own))) if wanted != *own)
                {
                    continue;
                }
                self.applied = true;
                let known = parameters.iter().zip(interface.inputs(&interface[*block])).map(
                    |(value, (.., field))| match paths.values.known(*value) {
                        Some(Value::Absent) => Value::default_of(interface, field),
                        other => other.cloned().unwrap_or_default(),
                    },
                );
                let scope = Scope { slots: &known.collect::<Vec<_>>(), ..Scope::empty(interface) };
                let holds = scope
                    .eval(subject)
                    .and_then(|subject| pattern.matches(&scope, &subject))
                    .map(|holds| holds != *negated);
                let certain = holds != Err(ite_core::eval::Fault::Unset);
                if holds != Ok(true)
                    && worst.as_ref().is_none_or(|other: &Offence| certain && !other.certain)
                {
                    worst =
                        Some(Offence { certain, values: Vec::new(), path: paths.way_to(vertex) });
                }
            }
        }
        worst
    }
}

impl Offence {
    fn worse(a: Option<Offence>, b: Option<Offence>) -> Option<Offence> {
        a.into_iter().chain(b).min_by_key(|offence| (!offence.certain, offence.path.len()))
    }
}

fn error(project: &Project, span: Span, message: String) -> Diagnostic {
    project.files[span.file as usize].source.error(span.range(), message)
}

fn explain(
    project: &Project,
    plan: &Plan,
    rule: &Rule,
    paths: &Paths,
    offence: &Offence,
) -> Diagnostic {
    let place = |span: Span| project.files[span.file as usize].source.place(span.range());
    let (mut path, mut nodes, mut check) = (Vec::new(), Vec::new(), plan.span);
    for &(vertex, edge) in &offence.path {
        let vertex = &paths.vertices[vertex as usize];
        let (node, exit) = (
            plan.node(vertex.node),
            vertex.edges.get(edge as usize).map_or(Exit::Default, |(exit, _)| *exit),
        );
        // The implied `fail` has no text, so it is shown at the check that leads to it.
        let span = if matches!(node.op, Op::ImpliedFail(None)) { check } else { node.span };
        check = if node.otherwise.is_some() { span } else { check };
        nodes.push(vertex.node);
        let what = match &vertex.event {
            Event::None => continue,
            Event::Call { block, .. } => project.interface[*block].name.clone(),
            Event::Verdict(verdict) => verdict.name().to_owned(),
            Event::Stream(word) => (*word).to_owned(),
        };
        let calls =
            std::iter::successors(node.macro_call, |call| plan.macro_calls[*call as usize].parent)
                .map(|call| &plan.macro_calls[call as usize]);
        let through = calls
            .map(|call| (&call.name, place(call.span)))
            .map(|(name, at)| format!(", in `{name}` called at {}:{}", at.file, at.line));
        let (at, branch) = (place(span), ["default", "true", "false", "error"][exit as usize]);
        let outcome = ["", " is true", " is false", " ends in an error"][exit as usize];
        path.push(PathStep {
            file: at.file,
            line: at.line,
            branch: branch.to_owned(),
            text: format!("{what}{outcome}{}", through.collect::<String>()),
        });
    }
    let values = if offence.values.is_empty() {
        String::new()
    } else {
        format!(" for {}", offence.values.join(", "))
    };
    let at = paths.vertices[offence.path.last().map_or(0, |(vertex, _)| *vertex as usize)].node;
    let at = if rule.local.is_empty() { plan.span } else { plan.node(at).span };
    let mut diagnostic = match offence.certain {
        true => {
            error(project, at, format!("{:?} breaks the rule {:?}{values}", plan.name, rule.name))
        }
        false => error(
            project,
            at,
            format!("the rule {:?} is unproven in {:?}{values}", rule.name, plan.name),
        )
        .label("it depends on a value that is only known at run time")
        .into_warning(),
    };
    let width =
        path.iter().map(|step| format!("{}:{}", step.file, step.line).len()).max().unwrap_or(0);
    let line = |(index, step): (usize, &PathStep)| match (index, path.len() - index) {
        (..25, _) | (_, ..=25) => {
            format!("\n{:width$}  {}", format!("{}:{}", step.file, step.line), step.text)
        }
        (25, _) => format!("\n… {} more", path.len() - 50),
        _ => String::new(),
    };
    diagnostic.notes.push(match path.is_empty() {
        true => "on a path with no step".to_owned(),
        false => format!("on this path:{}", path.iter().enumerate().map(line).collect::<String>()),
    });
    diagnostic.breach = Some(Breach { rule: rule.name.clone(), path, file: plan.span.file, nodes });
    diagnostic
}
