//! The run-time code of a block: three sections, which fill a template.

use askama::Template;
use ite_core::{Diagnostic, Source};

use super::{push_indented, render};

const PLACEHOLDERS: [&str; 3] = ["@PARAMETER", "@EXEC", "@BRANCH"];

/// What the sections know of a block.
pub struct BlockView<'a> {
    pub name: &'a str,
    /// The block's own function, and the adapter's function for its method.
    pub function: &'a str,
    pub method: &'a str,
    pub checksum: String,
    pub request: String,
    pub reply: String,
    pub client_streams: bool,
    pub streams: bool,
    pub predicate: bool,
    /// The type of a check function's reference values.
    pub reference: Option<String>,
    pub body: String,
}

macro_rules! section {
    ($name:ident, $path:literal) => {
        #[derive(Template)]
        #[template(path = $path, escape = "none")]
        struct $name<'a> {
            block: &'a BlockView<'a>,
        }
    };
}
section!(Parameter, "block/parameter.rs.j2");
section!(Exec, "block/exec.rs.j2");
section!(Branch, "block/branch.rs.j2");

/// The body of every block's function, with `@PARAMETER`, `@EXEC` and `@BRANCH` in it.
#[derive(Clone, Debug)]
pub struct BlockTemplate(String);

impl Default for BlockTemplate {
    fn default() -> Self {
        BlockTemplate(include_str!("../../templates/block/default.rs.in").to_owned())
    }
}

impl BlockTemplate {
    pub fn new(source: &Source) -> Result<Self, Diagnostic> {
        for (at, _) in source.text.match_indices('@') {
            let length = source.text[at + 1..]
                .find(|c: char| !c.is_ascii_uppercase())
                .unwrap_or(source.text.len() - at - 1);
            let word = &source.text[at..=at + length];
            let line = source.text[..at].rsplit('\n').next().unwrap_or("");
            if length > 1 && line.trim().is_empty() && !PLACEHOLDERS.contains(&word) {
                return Err(source
                    .error(at..at + word.len(), format!("there is no placeholder `{word}`"))
                    .suggest(word, PLACEHOLDERS));
            }
        }
        // Without it, a block would pass and never have called its tool.
        if !source
            .text
            .lines()
            .any(|line| line.split("//").next().is_some_and(|code| code.contains("@EXEC")))
        {
            return Err(
                source.error(0..0, "the template has no `@EXEC`, so its blocks would call nothing")
            );
        }
        Ok(BlockTemplate(source.text.clone()))
    }

    pub(super) fn fill(&self, block: &BlockView, levels: usize) -> String {
        let sections =
            [render(&Parameter { block }), render(&Exec { block }), render(&Branch { block })];
        let mut body = String::new();
        for line in self.0.lines() {
            let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
            let indent = format!("\n{}", &line[..line.len() - line.trim_start().len()]);
            let mut code = code.to_owned();
            for (placeholder, section) in
                PLACEHOLDERS.iter().zip(&sections).filter(|(p, _)| line.contains(**p))
            {
                code = code.replace(placeholder, &section.trim().replace('\n', &indent));
            }
            push_indented(&mut body, &(code + comment + "\n"), levels);
        }
        body
    }
}
