//! What is shown beside the graph for the selected node. Every gesture of the mouse has a control here.

use askama::Template;

use super::draft::Draft;
use super::form::{Callee, Form};
use super::{View, gestures};
use crate::diagram::{Diagram, Node, Site, Subject};
use crate::web::link;
use crate::workspace::Workspace;

/// The most statements that the form offers to fold at once.
const MAX_FOLDED: usize = 50;

#[derive(Template)]
#[template(path = "editor/panel.html")]
pub struct Panel<'a> {
    subject: &'a Subject<'a>,
    node: &'a Node<'a>,
    form: Option<Form<'a>>,
    /// The statement without its bodies.
    head: String,
    /// The page of the macro that it calls.
    macro_link: Option<String>,
    /// Where a branch from here can lead.
    targets: Vec<&'a Node<'a>>,
    /// The gaps above and below a statement.
    moves: [Option<&'a str>; 2],
    /// The statements that a fold from here can end with, each with its index, its node and its words.
    fold_ends: Vec<(usize, &'a str, String)>,
    can_unhandle: bool,
    /// How many statements go with it if it is deleted.
    nested: usize,
}

impl<'a> Panel<'a> {
    pub(super) fn of(
        workspace: &Workspace,
        view: &'a View<'a>,
        diagram: &'a Diagram<'a>,
        at: usize,
    ) -> Panel<'a> {
        let (node, draft) =
            (&diagram.nodes[at], Draft::new(view.text, &view.trees[view.file as usize].tokens));
        let connects =
            node.shape == "jump" || (node.is_opening() && !matches!(node.site, Site::Cleanup));
        let mut panel = Panel {
            subject: &view.subject,
            node,
            form: view.form(node.site),
            head: draft.lifted(node.head.clone()),
            macro_link: None,
            targets: diagram
                .nodes
                .iter()
                .filter(|other| connects && other.is_target() && other.shape != "jump")
                .collect(),
            moves: [None; 2],
            fold_ends: Vec::new(),
            nested: 0,
            can_unhandle: gestures::handled_check(node.site).is_some(),
        };
        let Site::Statement(position, step) = node.site else { return panel };

        let span = position.statement().span;
        panel.nested = diagram
            .nodes
            .iter()
            .filter(|other| {
                other.head.start > node.head.start && span.range().contains(&other.head.start)
            })
            .count();
        let is_landing = |other: &&Node| match other.site {
            Site::Gap(gap) if std::ptr::eq(gap.body, position.body) => {
                !(position.index..=position.index + 1).contains(&gap.index)
            }
            Site::Gap(gap) => !span.range().contains(&(gap.body.end.start as usize)),
            Site::Cleanup => true,
            _ => false,
        };
        let (above, below) = diagram.nodes.split_at(at);
        panel.moves = [above.iter().rfind(is_landing), below.iter().find(is_landing)]
            .map(|gap| gap.map(|gap| gap.id.as_str()));
        let ends = position
            .body
            .statements
            .iter()
            .enumerate()
            .skip(position.index)
            .take(MAX_FOLDED)
            .filter_map(|(index, own)| {
                let node = &diagram.nodes[diagram.node_at(own.span.start as usize)?];
                Some((index, node.id.as_str(), node.caption()))
            });
        panel.fold_ends = ends.collect();
        if let Some(Callee::Macro(definition, _)) = step.and_then(|step| view.callee(step)) {
            let file = definition.name.span.file as usize;
            let item = view.trees[file]
                .extents
                .partition_point(|extent| extent.end <= definition.name.span.start);
            let name = workspace.name_of(&ite_codegen::files::behind(&view.sources[file].path));
            panel.macro_link =
                name.map(|name| link("/edit", &[("file", &name), ("item", &item.to_string())]));
        }
        panel
    }
}
