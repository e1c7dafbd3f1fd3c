//! The project's rules as sentences, and the editor that makes one from a pattern and a scope.

mod form;
mod sentence;

use askama::Template;
use ite_core::diagnostic::Severity;
use ite_core::{Interface, Source};
use ite_lang::syntax;
use ite_lang::syntax::ast::Item;

use crate::diagram::words;
use crate::editor::draft::Draft;
use crate::editor::palette::{self, Group};
use crate::web::{Answer, Frame, Outcome, Problem, Request, link, page, redirect};
use crate::workspace::Compilation;
use form::{Form, PATTERNS, SCOPES};
use sentence::sentence;

/// Where a new rule goes in a project that has none.
const FIRST_FILE: &str = "rules.ite";

struct Row<'a> {
    name: String,
    sentence: String,
    text: String,
    file: &'a str,
    line: u32,
    item: usize,
    version: String,
    /// The form, filled with this rule. Nothing if it can only be edited as text.
    edit_link: Option<String>,
    /// The tests that break it.
    breaking: Vec<&'a str>,
}

#[derive(Template)]
#[template(path = "rules.html")]
struct Rules<'a> {
    frame: Frame,
    stamp: String,
    rows: Vec<Row<'a>>,
    /// Rules are only verified in tests that compile.
    is_verified: bool,
    form: Form<'a>,
    palette: &'a [Group],
    files: Vec<&'a str>,
    file: &'a str,
    /// The sentence and the text.
    preview: Outcome<(String, String)>,
}

impl Rules<'_> {
    fn is_in_palette(&self, block: &str) -> bool {
        block.is_empty()
            || self.palette.iter().flat_map(|group| &group.entries).any(|entry| entry.path == block)
    }
}

fn palette(request: &Request) -> Outcome<(Interface, Vec<Group>)> {
    request.studio.workspace.with_project(|project, interface, _| {
        let mut groups = palette::blocks(interface, &project.tools(interface)?);
        groups.push(palette::verdicts());
        Ok((interface.clone(), groups))
    })
}

/// A form's rule as a sentence, and as text.
fn read_back(form: &Form) -> Outcome<(String, String)> {
    let source = Source::new("the rule", form.text()?);
    let tree = syntax::parse(&source, 0);
    match (&tree.items[..], tree.errors.first()) {
        ([Item::Rule(rule)], None) => Ok((sentence(rule, &source.text), source.text.clone())),
        (_, error) => {
            Err(error
                .map_or(Problem::invalid("this is not one rule"), |error| error.clone().into()))
        }
    }
}

pub fn show(request: &Request) -> Answer {
    let (workspace, fields) = (&request.studio.workspace, &request.fields);
    let (stamp, documents, (interface, palette)) =
        (workspace.stamp(), workspace.documents()?, palette(request)?);
    let found = workspace
        .examine(Compilation { file: None, is_confined: request.is_confined() })?
        .analysis
        .errors;
    let errors = || found.iter().filter(|own| own.severity == Severity::Error);
    let mut rows = Vec::new();
    for document in &documents {
        let (tree, text, version) =
            (syntax::parse(&document.source, 0), &document.source.text, document.version());
        for (item, (own, extent)) in tree.items.iter().zip(&tree.extents).enumerate() {
            let Item::Rule(rule) = own else { continue };
            let name = words(&rule.name, text);
            let filled = form::fields_of(rule, text)
                .filter(|fields| Form::read(fields, &interface, &palette).is_faithful());
            let edit_link = filled.map(|fields| {
                let place =
                    [("file", &*document.name), ("item", &item.to_string()), ("version", &version)]
                        .map(|(name, value)| (name, value.to_owned()));
                let all = fields
                    .0
                    .iter()
                    .map(|(name, value)| (&**name, &**value))
                    .chain(place.iter().map(|(name, value)| (*name, &**value)));
                link("/rules", &all.collect::<Vec<_>>())
            });
            let breaking = errors()
                .filter(|error| error.breach.as_ref().is_some_and(|breach| breach.rule == name));
            rows.push(Row {
                sentence: sentence(rule, text),
                text: text[extent.range()].to_owned(),
                file: &document.name,
                line: document.source.line(extent.start as usize),
                item,
                version: version.clone(),
                edit_link,
                breaking: breaking.filter_map(|error| error.test.as_deref()).collect(),
                name,
            });
        }
    }
    let form = Form::read(fields, &interface, &palette);
    page(&Rules {
        frame: request.frame("rules", "Rules"),
        stamp,
        is_verified: errors().all(|error| error.breach.is_some()),
        file: fields.find("file").or(rows.last().map(|row| row.file)).unwrap_or(FIRST_FILE),
        rows,
        preview: read_back(&form),
        form,
        palette: &palette,
        files: documents.iter().map(|document| document.name.as_str()).collect(),
    })
}

/// Adds a rule, or with `item` replaces or deletes one.
pub fn save(request: &Request) -> Answer {
    let (workspace, fields) = (&request.studio.workspace, &request.fields);
    let document = workspace.document_or_new(fields.get("file").trim())?;
    let tree = syntax::parse(&document.source, 0);
    let mut draft = Draft::new(&document.source.text, &tree.tokens);
    let old = fields.optional::<usize>("item")?.map(|item| {
        document.expect(fields.get("version"))?;
        matches!(tree.items.get(item), Some(Item::Rule(_)))
            .then(|| tree.extents[item].range())
            .ok_or_else(|| Problem::missing("rule"))
    });
    match (old.transpose()?, tree.errors.first()) {
        (_, Some(error)) => return Err(error.clone().into()),
        (Some(old), _) if fields.get("do") == "delete" => draft.erase(old),
        _ if fields.get("name").trim().is_empty() => {
            return Err(Problem::invalid("a rule needs a name"));
        }
        (old, _) => {
            let (interface, palette) = palette(request)?;
            let (_, rule) = read_back(&Form::read(fields, &interface, &palette))?;
            match old {
                Some(old) => draft.rewrite(old.clone(), &(draft.comments_in(old) + &rule)),
                None => draft.add_item(None, &rule),
            }
        }
    }
    let (text, _) = draft.finish();
    workspace.vet(&document, &text, request.is_confined())?;
    workspace.save(&document, &text)?;
    redirect("/rules", &[])
}
