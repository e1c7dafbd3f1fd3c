//! The list of tests, and a file as text.

use askama::Template;
use axum::response::IntoResponse;
use ite_core::diagnostic::{Severity, quoted};
use ite_lang::syntax;

use super::draft::Draft;
use super::remarks::Remark;
use crate::diagram::Subject;
use crate::web::{Answer, Frame, Problem, Request, page, redirect};
use crate::workspace::Compilation;

struct Row {
    index: usize,
    keyword: String,
    name: String,
    tags: String,
    has_errors: bool,
}

#[derive(Template)]
#[template(path = "editor/tests.html")]
struct Tests<'a> {
    frame: Frame,
    stamp: String,
    files: Vec<(&'a str, Vec<Row>)>,
    remarks: Vec<Remark<'a>>,
}

pub fn list(request: &Request) -> Answer {
    let workspace = &request.studio.workspace;
    let (stamp, documents) = (workspace.stamp(), workspace.documents()?);
    let analysis =
        workspace.examine(Compilation { file: None, is_confined: request.is_confined() })?.analysis;
    let errors = || analysis.errors.iter().filter(|own| own.severity == Severity::Error);
    let plans: std::collections::HashMap<_, _> =
        analysis.suite.plans.iter().map(|plan| ((plan.span.file, &plan.name), plan.span)).collect();
    let files = documents.iter().map(|document| {
        let source = &document.source;
        // A broken rule may have its place in a macro, and is about the test.
        let offsets: Vec<usize> = errors()
            .filter_map(|error| match error.breach.as_ref().zip(error.test.as_ref()) {
                Some((breach, test)) => plans
                    .get(&(breach.file, test))
                    .filter(|span| analysis.suite.sources[span.file as usize].path == source.path)
                    .map(|span| span.start as usize),
                None => source.offset(error.place.as_ref()?),
            })
            .collect();
        let tree = syntax::parse(source, 0);
        let rows = Subject::all(&tree, &source.text).map(|subject| Row {
            index: subject.index,
            keyword: subject.keyword.to_owned(),
            tags: subject
                .test
                .iter()
                .flat_map(|test| &test.tags)
                .flat_map(|tag| [" @", tag.text])
                .collect(),
            has_errors: offsets.iter().any(|offset| subject.extent.range().contains(offset)),
            name: subject.name,
        });
        (document.name.as_str(), rows.collect())
    });
    let remarks = analysis.errors.iter().map(|own| Remark::in_text(workspace, own)).collect();
    page(&Tests { frame: request.frame("tests", "Tests"), stamp, files: files.collect(), remarks })
}

pub fn add_test(request: &Request) -> Answer {
    let (workspace, name) = (&request.studio.workspace, request.fields.get("name").trim());
    let document = workspace.document_or_new(request.fields.get("file").trim())?;
    let (tree, text) = (syntax::parse(&document.source, 0), &document.source.text);
    if let Some(error) = tree.errors.first() {
        return Err(error.clone().into());
    } else if name.is_empty() {
        return Err(Problem::invalid("a test needs a name"));
    } else if Subject::all(&tree, text)
        .any(|subject| subject.test.is_some() && subject.name == name)
    {
        return Err(Problem::conflict(format!(
            "{} has a test of this name already",
            document.name
        )));
    }
    let mut draft = Draft::new(text, &tree.tokens);
    draft.add_item(None, &format!("test {} {{\n}}", quoted(name)));
    workspace.save(&document, &draft.finish().0)?;
    redirect("/edit", &[("file", &document.name), ("item", &tree.items.len().to_string())])
}

#[derive(Template)]
#[template(path = "editor/text.html")]
struct Text<'a> {
    frame: Frame,
    stamp: String,
    name: &'a str,
    version: String,
    text: &'a str,
    remarks: Vec<Remark<'a>>,
}

pub fn text(request: &Request) -> Answer {
    let workspace = &request.studio.workspace;
    let (stamp, document) = (workspace.stamp(), workspace.document(request.fields.get("file"))?);
    let (name, text) = (&document.name, &document.source.text);
    let errors = workspace
        .examine(Compilation { file: Some((&document, text)), is_confined: request.is_confined() })?
        .analysis
        .errors;
    let remarks = errors.iter().map(|own| Remark::in_text(workspace, own)).collect();
    page(&Text {
        frame: request.frame("tests", name),
        stamp,
        name,
        version: document.version(),
        text,
        remarks,
    })
}

pub fn save_text(request: &Request) -> Answer {
    let workspace = &request.studio.workspace;
    let document = workspace.document(request.fields.get("file"))?;
    document.expect(request.fields.get("version"))?;
    let text = request.fields.find("text").ok_or_else(|| Problem::invalid("`text` is missing"))?;
    // A browser keeps no line ends.
    let (old, new) = (&document.source.text, text.replace("\r\n", "\n"));
    let line_end = old
        .find(['\r', '\n'])
        .map_or("\n", |at| if old[at..].starts_with("\r\n") { "\r\n" } else { &old[at..=at] });
    if old.replace("\r\n", "\n") != new {
        workspace.save(&document, &new.replace('\n', line_end))?;
    }
    redirect("/text", &[("file", &document.name)])
}

pub fn stamp(request: &Request) -> Answer {
    Ok(request.studio.workspace.stamp().into_response())
}
