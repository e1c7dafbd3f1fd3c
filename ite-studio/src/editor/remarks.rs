//! What the compiler has to say, as a page shows it.

use askama::Template;
use ite_core::Diagnostic;
use ite_core::diagnostic::Severity;

use crate::web::link;
use crate::workspace::Workspace;

#[derive(Template)]
#[template(path = "editor/remark.html")]
pub struct Remark<'a> {
    pub diagnostic: &'a Diagnostic,
    /// Where a click on it leads.
    pub link: Option<String>,
    pub is_current: bool,
}

impl<'a> Remark<'a> {
    /// It leads to its line in the text, if that is in a test file.
    pub fn in_text(workspace: &Workspace, diagnostic: &'a Diagnostic) -> Remark<'a> {
        let link = diagnostic.place.as_ref().and_then(|place| {
            let path = ite_codegen::files::behind(&place.file);
            let name = workspace
                .name_of(&path)
                .filter(|_| ite_codegen::files::has_extension(&path, "ite"))?;
            Some(link("/text", &[("file", &name), ("line", &place.line.to_string())]))
        });
        Remark { diagnostic, link, is_current: false }
    }

    pub fn is_error(&self) -> bool {
        self.diagnostic.severity == Severity::Error
    }
}
