//! The run-time code of a block: three sections, which fill a template.

use std::collections::BTreeMap;
use std::path::Path;

use askama::Template;
use ite_core::interface::ProtocolId;
use ite_core::{Diagnostic, Interface, Source};

use super::{push_indented, render};
use crate::files;

const PLACEHOLDERS: [&str; 3] = ["@PARAMETER", "@EXEC", "@BRANCH"];

/// How an adapter is generated.
#[derive(Default)]
pub struct Options {
    /// Also emit the tool's side.
    pub(crate) server: bool,
    pub(crate) sections: Option<Box<dyn Sections>>,
    /// By the protocol that each is for, unless it is for all.
    templates: BTreeMap<Option<ProtocolId>, BlockTemplate>,
}

/// Replaces sections of the blocks' run-time code. Each method gets the generated section.
///
/// ```
/// struct Twice;
///
/// impl ite_codegen::Sections for Twice {
///     fn exec(&self, block: &ite_codegen::BlockView, generated: String) -> String {
///         if block.name == "Bake" { format!("{generated}\n{generated}") } else { generated }
///     }
/// }
///
/// let build = ite_codegen::Build::idl(["no-such.proto"]).sections(Twice);
/// assert!(build.try_compile().is_err());
/// ```
#[allow(unused_variables)]
pub trait Sections: Sync {
    /// Defines `request`, and for a check function `reference`.
    fn parameter(&self, block: &BlockView, generated: String) -> String {
        generated
    }

    /// Calls the tool, and defines `reply`.
    fn exec(&self, block: &BlockView, generated: String) -> String {
        generated
    }

    /// Gives the block's result.
    fn branch(&self, block: &BlockView, generated: String) -> String {
        generated
    }
}

impl Options {
    /// With `server`, the tool's side is generated too.
    pub fn new(server: bool) -> Options {
        Options { server, ..Options::default() }
    }

    /// Builds the blocks of one protocol, or of all others, from the template at `path`.
    pub fn add_template(
        &mut self,
        interface: &Interface,
        protocol: Option<&str>,
        path: &Path,
    ) -> Result<(), Diagnostic> {
        let find = |name| {
            let unknown =
                || Diagnostic::error(format!("there is no protocol `{name}` for the template"));
            interface.protocol_named(name).ok_or_else(|| {
                unknown().suggest(name, interface.protocols.iter().map(|own| &own.name))
            })
        };
        match self.templates.insert(
            protocol.map(find).transpose()?,
            BlockTemplate::new(&files::read_source(path)?)?,
        ) {
            Some(_) => Err(Diagnostic::error(format!(
                "there are two templates for {}",
                protocol.unwrap_or("all blocks")
            ))),
            None => Ok(()),
        }
    }

    /// The body of a block's function.
    pub(super) fn body(&self, protocol: ProtocolId, block: &BlockView, levels: usize) -> String {
        let [parameter, exec, branch] =
            [render(&Parameter { block }), render(&Exec { block }), render(&Branch { block })];
        let sections = match &self.sections {
            Some(own) => {
                [own.parameter(block, parameter), own.exec(block, exec), own.branch(block, branch)]
            }
            None => [parameter, exec, branch],
        };
        let template = self.templates.get(&Some(protocol)).or(self.templates.get(&None));
        fill(
            template.map_or(include_str!("../../templates/block/default.rs.in"), |own| &own.0),
            &sections,
            levels,
        )
    }
}

/// What the sections know of a block.
pub struct BlockView<'a> {
    /// The protocol's full name.
    pub protocol: &'a str,
    /// The block's name, as the IDL spells it.
    pub name: &'a str,
    /// The block's own function.
    pub function: &'a str,
    /// The adapter's function for its method.
    pub method: &'a str,
    /// What ties the code to its version of the IDL.
    pub checksum: String,
    /// The request's Rust type.
    pub request: String,
    /// The reply's Rust type.
    pub reply: String,
    /// The test sends a stream of requests.
    pub client_streams: bool,
    /// Either side streams.
    pub streams: bool,
    /// The reply itself is true or false.
    pub predicate: bool,
    /// It runs a script, whose reply has a check's answer in the field `holds`.
    pub script: bool,
    /// The type of a check function's reference values.
    pub reference: Option<String>,
    pub(super) body: String,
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
struct BlockTemplate(String);

impl BlockTemplate {
    fn new(source: &Source) -> Result<Self, Diagnostic> {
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
}

fn fill(template: &str, sections: &[String; 3], levels: usize) -> String {
    let mut body = String::new();
    for line in template.lines() {
        let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
        let indent = format!("\n{}", &line[..line.len() - line.trim_start().len()]);
        let mut code = code.to_owned();
        for (placeholder, section) in
            PLACEHOLDERS.iter().zip(sections).filter(|(p, _)| line.contains(**p))
        {
            code = code.replace(placeholder, &section.trim().replace('\n', &indent));
        }
        push_indented(&mut body, &(code + comment + "\n"), levels);
    }
    body
}
