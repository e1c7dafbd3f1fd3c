//! The graph editor. It keeps no state: a page is drawn from the file, and an edit is a change of its text.

pub mod draft;
mod entries;
mod examples;
pub mod files;
mod fold;
mod form;
mod gestures;
mod inputs;
pub mod palette;
mod panel;
pub mod remarks;
#[cfg(test)]
mod tests;

use askama::Template;
use ite_core::diagnostic::{Severity, quoted};
use ite_core::interface::Block;
use ite_core::{Diagnostic, Source, Suite};
use ite_lang::syntax::ast::{ExprKind, Item, Keep, StatementKind, Step};
use ite_lang::syntax::{self, SyntaxTree};

use crate::diagram::{Calls, Diagram, Site, Subject, Trail};
use crate::web::{Answer, Fields, Frame, Outcome, Problem, Request, link, page, redirect};
use crate::workspace::{Compilation, Compiled, Document};
use draft::Draft;
use form::{Callee, Form};
use panel::Panel;
use remarks::Remark;

/// A compiled project, with one of its subjects in view.
struct View<'a> {
    text: &'a str,
    suite: &'a Suite,
    sources: &'a [Source],
    trees: &'a [SyntaxTree<'a>],
    file: u32,
    calls: Calls,
    subject: Subject<'a>,
}

fn parse_all(compiled: &Compiled) -> Vec<SyntaxTree<'_>> {
    (0..).zip(&compiled.sources).map(|(index, source)| syntax::parse(source, index)).collect()
}

impl<'a> View<'a> {
    fn of(compiled: &'a Compiled, trees: &'a [SyntaxTree<'a>], item: usize) -> Option<View<'a>> {
        let Compiled { analysis, file, sources } = compiled;
        let text = &sources[*file as usize].text;
        let subject = Subject::at(&trees[*file as usize], text, item)?;
        Some(View {
            text,
            suite: &analysis.suite,
            sources,
            trees,
            file: *file,
            calls: Calls::of(analysis, *file),
            subject,
        })
    }

    fn diagram(&self) -> Diagram<'a> {
        let masked = self.suite.sources.get(self.file as usize);
        Diagram::of(&self.subject, masked.map_or(self.text, |source| &source.text), &self.calls)
    }

    fn callee(&self, step: &Step) -> Option<Callee<'a>> {
        if let Some(block) = self.calls.block(step) {
            return Some(Callee::Block(&self.suite.interface[block]));
        }
        if step.expect.is_some() {
            return self.stream(step).map(Callee::Stream);
        }
        let ExprKind::Call(callee, _) = &step.subject.kind else { return None };
        let name = callee.as_name()?;
        self.trees.iter().zip(self.sources).find_map(|(tree, source)| {
            tree.items.iter().find_map(|item| match item {
                Item::Macro(definition) if definition.name.text == name => {
                    Some(Callee::Macro(definition, &source.text))
                }
                _ => None,
            })
        })
    }

    /// The block that has opened the stream of an `expect`.
    fn stream(&self, expect: &Step) -> Option<&'a Block> {
        let (name, mut block) = (expect.subject.as_name()?, None);
        self.subject.body.walk(&mut |statement| {
            if let StatementKind::Step(step) = &statement.kind
                && step.span.end <= expect.span.start
                && matches!(&step.keep, Some(Keep::Let(own, _)) if own.text == name)
            {
                block = self.calls.block(step);
            }
        });
        block.map(|id| &self.suite.interface[id])
    }

    fn form(&self, site: Site<'a>) -> Option<Form<'a>> {
        let (Site::Statement(_, Some(step)) | Site::Condition(step)) = site else { return None };
        Form::of(step, self.callee(step)?, &self.suite.interface, self.text)
    }

    /// The test's plans: one for each of its cases.
    fn plans(&self) -> impl Iterator<Item = &'a ite_core::Plan> {
        let span = self.subject.name_span;
        self.suite.plans.iter().filter(move |plan| plan.span == span)
    }
}

#[derive(Template)]
#[template(path = "editor/editor.html")]
struct Editor<'a> {
    frame: Frame,
    stamp: String,
    document: &'a Document,
    subject: &'a Subject<'a>,
    line: u32,
    cases: Vec<&'a str>,
    can_undo: [bool; 2],
    palette: Vec<palette::Group>,
    diagram: &'a Diagram<'a>,
    panel: Option<Panel<'a>>,
    remarks: Vec<Remark<'a>>,
    errors: usize,
}

pub fn show(request: &Request) -> Answer {
    let (workspace, fields) = (&request.studio.workspace, &request.fields);
    let (stamp, document) = (workspace.stamp(), workspace.document(fields.get("file"))?);
    let compiled = workspace.examine(Compilation {
        file: Some((&document, &document.source.text)),
        is_confined: request.is_confined(),
    })?;
    let trees = parse_all(&compiled);
    let Some(view) = View::of(&compiled, &trees, fields.optional("item")?.unwrap_or(0)) else {
        return match trees[compiled.file as usize].errors.is_empty() {
            true => redirect("/tests", &[]),
            false => redirect("/text", &[("file", &document.name)]),
        };
    };
    let mut diagram = view.diagram();
    // A selection is a place in one version of the text.
    diagram.selected = diagram
        .find(fields.get("at"))
        .filter(|_| fields.find("version").is_none_or(|version| version == document.version()));

    let item = view.subject.index.to_string();
    let here = |name, value: &str| {
        Some(link("/edit", &[("file", &document.name), ("item", &item), (name, value)]))
    };
    let plan_of = |own: &Diagnostic| {
        view.plans().find(|plan| {
            own.test.as_ref() == Some(&plan.name)
                && own.breach.as_ref().is_some_and(|breach| breach.file == view.file)
        })
    };
    let offset_of = |own: &Diagnostic| {
        document
            .source
            .offset(own.place.as_ref()?)
            .filter(|at| view.subject.extent.range().contains(at))
    };
    let is_elsewhere = |own: &Diagnostic| {
        plan_of(own).is_none() && (own.breach.is_some() || offset_of(own).is_none())
    };
    let mut diagnostics: Vec<_> = compiled
        .analysis
        .errors
        .iter()
        .filter(|own| own.severity == Severity::Error || !is_elsewhere(own))
        .collect();
    diagnostics.sort_by_key(|own| (is_elsewhere(own), own.severity != Severity::Error));

    let (wanted, mut breaches) = (fields.optional("rule")?.unwrap_or(0usize), 0);
    let mut remarks = Vec::new();
    for diagnostic in diagnostics {
        let mut remark = Remark::in_text(workspace, diagnostic);
        if let Some((plan, breach)) = plan_of(diagnostic).zip(diagnostic.breach.as_ref()) {
            (remark.link, remark.is_current) =
                (here("rule", &breaches.to_string()), breaches == wanted);
            breaches += 1;
            if remark.is_current {
                diagram.light(plan, &Trail::along(plan, &breach.nodes));
            }
        } else if let Some(offset) = offset_of(diagnostic) {
            let node = &mut diagram.node_at(offset).map(|at| &mut diagram.nodes[at]);
            remark.link = here("at", node.as_ref().map_or("start", |node| &node.id));
            node.iter_mut().for_each(|node| {
                node.marks.push(if remark.is_error() { "wrong" } else { "doubtful" })
            });
        }
        remarks.push(remark);
    }
    let palette = workspace.with_project(|project, interface, _| {
        Ok(palette::all(interface, &project.tools(interface)?, &trees))
    })?;
    page(&Editor {
        frame: request.frame("tests", &view.subject.name),
        stamp,
        document: &document,
        subject: &view.subject,
        line: document.source.line(view.subject.extent.start as usize),
        cases: view.plans().map(|plan| plan.name.as_str()).collect(),
        can_undo: workspace.can_undo(&document),
        palette,
        panel: diagram.selected.map(|at| Panel::of(workspace, &view, &diagram, at)),
        diagram: &diagram,
        errors: remarks.iter().filter(|remark| remark.is_error()).count(),
        remarks,
    })
}

pub fn edit(request: &Request) -> Answer {
    let (workspace, fields) = (&request.studio.workspace, &request.fields);
    let (document, action) = (workspace.document(fields.get("file"))?, fields.get("do"));
    document.expect(fields.get("version"))?;
    let mut query = vec![("file", document.name.as_str()), ("item", fields.get("item"))];
    if matches!(action, "undo" | "redo") {
        workspace.undo(&document, action == "redo")?;
        return redirect("/edit", &query);
    }

    let compilation = Compilation {
        file: Some((&document, &document.source.text)),
        is_confined: request.is_confined(),
    };
    let compiled = workspace.with_project(|project, interface, _| {
        compilation.compile(project, interface.clone(), |input| {
            if action == "fold" { ite_lang::trace(input) } else { ite_lang::examine(input, None) }
        })
    })?;
    let (text, focus) = apply(&compiled, fields)?;
    if action == "fold" {
        workspace.vet(&document, &text, request.is_confined()).map_err(|cause| {
            Problem::invalid(format!("these steps cannot be folded:\n{}", cause.message))
        })?;
    }
    if action == "form" && !compiled.analysis.errors.has_errors() {
        workspace.vet(&document, &text, request.is_confined())?;
    }
    workspace.save(&document, &text)?;
    if (action, fields.get("at")) == ("delete", "start") {
        return redirect("/tests", &[]);
    }
    let at = focus.map_or_else(
        || if action == "rename" { "start" } else { "" }.to_owned(),
        |offset| format!("s{offset}"),
    );
    query.extend((!at.is_empty()).then_some(("at", at.as_str())));
    redirect("/edit", &query)
}

/// The file's text after the edit that `fields` ask for, and where the statement to select starts in it.
fn apply(compiled: &Compiled, fields: &Fields) -> Outcome<(String, Option<usize>)> {
    let trees = parse_all(compiled);
    let tree = &trees[compiled.file as usize];
    if let Some(error) = tree.errors.first() {
        return Err(error.clone().note("repair the file as text first").into());
    }
    let view = View::of(compiled, &trees, fields.parsed("item")?)
        .ok_or_else(|| Problem::missing("test"))?;
    let (subject, diagram, mut draft) =
        (&view.subject, view.diagram(), Draft::new(view.text, &tree.tokens));
    let node = |name| {
        diagram
            .find(fields.get(name))
            .map(|at| &diagram.nodes[at])
            .ok_or_else(|| Problem::missing("step"))
    };
    let at = node("at")?;
    match (fields.get("do"), at.site) {
        ("add", site) => {
            gestures::put(&mut draft, subject, site, &fields.get("text").replace("\r\n", "\n"))?
        }
        ("move", site) => gestures::shift(&mut draft, subject, site, node("to")?.site)?,
        ("connect", site) => gestures::connect(&mut draft, subject, site, node("to")?.site)?,
        ("delete", site) => gestures::delete(&mut draft, subject, site)?,
        ("unhandle", site) => gestures::unhandle(&mut draft, site)?,
        ("form", site) => {
            draft.focus_on(at.head.start as u32);
            view.form(site)
                .ok_or_else(|| Problem::invalid("this step has no form"))?
                .save(&mut draft, fields)?;
            if let Site::Statement(position, Some(step)) = site {
                // What a condition keeps is only seen in its own statement.
                let statement = position.statement().span;
                let end = if statement.end > step.span.end {
                    statement.end
                } else {
                    subject.reach_of(position.body)
                };
                gestures::rename_uses(&mut draft, step, end, fields.get("x.m.let").trim())?;
            }
        }
        ("text", _) if !at.head.is_empty() => {
            draft.focus_on(at.head.start as u32);
            draft.rewrite(at.head.clone(), fields.get("text").trim());
        }
        ("rename", Site::Start) if let Some(test) = subject.test => {
            rename(&mut draft, subject, test, fields)
        }
        ("fold", Site::Statement(first, _)) => {
            let span = first.statement().span;
            let views = view.suite.all_plans().flat_map(|plan| &plan.views);
            let in_sight =
                views.filter(|own| own.span == span).map(|own| &own.variables[..]).next();
            fold::fold(
                &mut draft,
                subject,
                first,
                fields.parsed("last")?,
                fields.get("name").trim(),
                in_sight.unwrap_or_default(),
            )?;
        }
        _ => return Err(Problem::invalid("this edit does not fit this step")),
    }

    let (text, focus) = draft.finish();
    let edited = Source::new(&compiled.sources[compiled.file as usize].path, text);
    match syntax::parse(&edited, 0).errors.into_iter().next() {
        Some(error) => Err(error.note("the edit was not made").into()),
        None => Ok(gestures::without_orphans(subject, &edited, focus)),
    }
}

fn rename(draft: &mut Draft, subject: &Subject, test: &syntax::ast::Test, fields: &Fields) {
    let name = fields.get("name").trim();
    if name != subject.name {
        // The name of a test with cases may hold their values.
        let is_template = matches!(test.name.kind, ExprKind::Text(_))
            || (!test.cases.is_empty() && name.contains("${"));
        draft.replace(
            test.name.span.range(),
            if is_template { format!("\"{name}\"") } else { quoted(name) },
        );
    }
    let tags: Vec<_> =
        fields.get("tags").split([' ', ',', '@']).filter(|tag| !tag.is_empty()).collect();
    let added = tags.iter().filter(|tag| test.tags.iter().all(|old| old.text != **tag));
    draft.insert(
        test.tags.last().map_or(test.name.span, |tag| tag.span).end,
        added.flat_map(|tag| [" @", tag]).collect::<String>(),
    );
    for old in test.tags.iter().filter(|old| !tags.contains(&old.text)) {
        draft.replace(
            draft.text[..old.span.start as usize].trim_end_matches(' ').len()
                ..old.span.end as usize,
            "",
        );
    }
}
