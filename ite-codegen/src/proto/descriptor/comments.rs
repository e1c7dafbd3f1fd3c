//! The comments that a descriptor has kept.
//!
//! They are laid out as text again, each beside its declaration, and then attached like any others.

use std::ops::Range;

use ite_core::{Diagnostic, Source};
use rustc_hash::FxHashMap;

use super::wire::Location;
use crate::annotation;
use crate::decl::{File, Site};

/// The text that is being made up.
#[derive(Default)]
pub struct Layout {
    locations: FxHashMap<Vec<i32>, Location>,
    text: String,
    comments: Vec<Range<usize>>,
    /// The way to the present declaration, in the numbers of `descriptor.proto`.
    path: Vec<i32>,
}

impl Layout {
    pub fn new(locations: Vec<Location>) -> Layout {
        let commented = locations.into_iter().filter(|at| {
            !at.leading.is_empty() || !at.trailing.is_empty() || !at.detached.is_empty()
        });
        Layout {
            locations: commented.map(|location| (location.path.clone(), location)).collect(),
            ..Layout::default()
        }
    }

    fn comment(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes).replace("*/", "* /");
        if !text.is_empty() {
            let start = self.text.len();
            // A `/** … */` keeps its second star, and lines of `//` start with something else.
            self.text.push_str(&if text.starts_with('*') {
                format!("/*{text} */")
            } else {
                format!("/* \n{text} */")
            });
            self.comments.push(start..self.text.len());
        }
    }

    /// Lays out the declaration at `step`, with what `inside` lays out within it.
    pub fn site<T>(
        &mut self,
        step: [usize; 2],
        name: String,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> (Site, T) {
        self.path.extend(step.map(|part| part as i32));
        let location = self.locations.remove(&self.path).unwrap_or_default();
        for comment in &location.detached {
            self.comment(comment);
            self.text.push_str("\n\n");
        }
        self.comment(&location.leading);
        self.text.push('\n');
        let start = self.text.len();
        self.text.push_str("{\n");
        let result = inside(self);
        self.text.push('}');
        let site =
            Site { extent: start..self.text.len(), ..Site::new(crate::decl::Name::new(name)) };
        self.comment(&location.trailing);
        self.text.push('\n');
        self.path.truncate(self.path.len() - 2);
        (site, result)
    }

    /// Gives warnings, because protoc itself puts some comments with the wrong declaration.
    pub fn attach(self, file: &mut File) -> Vec<Diagnostic> {
        if self.comments.is_empty() {
            return Vec::new();
        }
        let source = Source::new(file.source.path.clone(), self.text);
        let errors = annotation::attach(&source, &self.comments, file.sites().0);
        let warning = |error: Diagnostic| {
            let text = error.place.as_ref().map_or("", |place| place.text.trim());
            Diagnostic::error(format!(
                "{}: `{text}` is passed over: {}",
                source.path, error.message
            ))
            .into_warning()
        };
        errors.into_iter().map(warning).collect()
    }
}
