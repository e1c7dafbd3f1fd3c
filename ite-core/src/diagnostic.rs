//! Messages about a user's files.

use std::collections::HashSet;
use std::fmt;
use std::ops::{Deref, DerefMut, Range};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// A position, with the line that it lies on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub text: String,
    /// The bytes of `text` to underline.
    pub marked: Range<usize>,
}

/// One error or warning. It carries all that is needed to show it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    pub severity: Severity,
    pub message: String,
    pub place: Option<Place>,
    /// Shown beside the underline.
    pub label: Option<String>,
    pub notes: Vec<String>,
    /// The test that was being compiled.
    pub test: Option<String>,
    pub breach: Option<Breach>,
    /// What could stand in place of a name that ends in [`CURSOR`].
    pub choices: Vec<String>,
}

/// An editor puts this where the user types, and the error about it then lists what fits there.
pub const CURSOR: &str = "ite_cursor";

/// A rule, and a path on which it does not hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breach {
    pub rule: String,
    pub path: Vec<PathStep>,
    /// The index of the test's file.
    pub file: u32,
    /// The path in the test's plan, with the nodes that are no positions.
    pub nodes: Vec<crate::plan::NodeId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathStep {
    pub file: String,
    pub line: u32,
    pub branch: String,
    pub text: String,
}

impl Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Diagnostic(Box::new(Details {
            severity: Severity::Error,
            message: message.into(),
            place: None,
            label: None,
            notes: Vec::new(),
            test: None,
            breach: None,
            choices: Vec::new(),
        }))
    }

    pub fn into_warning(mut self) -> Self {
        self.severity = Severity::Warning;
        self
    }

    pub fn at(mut self, place: Place) -> Self {
        self.place = Some(place);
        self
    }

    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Offers the candidate that is closest to a misspelt name, or else lists a few.
    pub fn suggest<S: AsRef<str>>(mut self, name: &str, all: impl IntoIterator<Item = S>) -> Self {
        let mut all: Vec<S> = all.into_iter().collect();
        all.sort_by(|a, b| a.as_ref().cmp(b.as_ref()));
        all.dedup_by(|a, b| a.as_ref() == b.as_ref());
        if name.ends_with(CURSOR) {
            self.choices = all.iter().map(|choice| choice.as_ref().to_owned()).collect();
        }
        match closest(name, all.iter().map(S::as_ref)) {
            Some(best) => self.label(format!("did you mean `{best}`?")),
            None if (1..=12).contains(&all.len()) => {
                self.label(format!("expected one of {}", quoted_list(&all)))
            }
            None => self,
        }
    }

    /// The message as a terminal shows it, under the heading `error` or `warning`.
    pub fn render(&self, colour: bool) -> String {
        self.render_as(None, colour)
    }

    /// Like [`Diagnostic::render`], with another word as the heading.
    pub fn render_as(&self, heading: Option<&str>, colour: bool) -> String {
        let mut level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        if let Some(heading) = heading {
            level = level.with_name(heading);
        }
        let mut group = Group::with_title(level.primary_title(printable(&self.message)));
        let mut label = self.label.as_deref().map(printable);
        if let Some(place) = &self.place {
            let mark = AnnotationKind::Primary.span(place.marked.clone()).label(label.take());
            let snippet = Snippet::source(&place.text).line_start(place.line as usize);
            group = group.element(snippet.path(printable(&place.file)).annotation(mark));
        }
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let mut text = renderer.render(&[group]);
        for note in label.into_iter().chain(self.notes.iter().map(|note| printable(note))) {
            text.push_str("\nnote: ");
            text.push_str(&note.replace('\n', "\n      "));
        }
        text
    }
}

/// The candidate that a misspelt name most likely meant.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > 200 {
        return None;
    }
    let name = name.to_lowercase();
    let scored = candidates.into_iter().filter_map(|candidate| {
        let lower = candidate.to_lowercase();
        let distance = strsim::damerau_levenshtein(&name, &lower);
        let (short, long) =
            if name.len() < lower.len() { (&name, &lower) } else { (&lower, &name) };
        let part = short.len() >= 3 && (long.starts_with(short) || long.ends_with(short));
        (distance <= long.len() / 3 || part).then_some((distance, candidate))
    });
    scored.min().map(|(_, candidate)| candidate)
}

/// "`a`, `b`, `c`"
pub fn quoted_list<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// Spells out the characters that a terminal would obey, except for line feeds.
pub fn printable(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() && c != '\n') || reorders || matches!(c, '\u{fffe}' | '\u{ffff}') {
            result.extend(c.escape_default());
        } else {
            result.push(c);
        }
    }
    result
}

/// What to say of the character that `text` starts with, which may be one that cannot be seen.
pub fn stray(text: &str) -> String {
    match text.chars().next().unwrap_or_default() {
        c if c.is_whitespace() => {
            format!("this is U+{:04X}, and no plain space: type the space anew", u32::from(c))
        }
        c => format!("the character U+{:04X} has no meaning here", u32::from(c)),
    }
}

/// An error of the operating system, without its number.
pub fn cause(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

/// Any text as a string of the test language.
pub fn quoted(text: &str) -> String {
    format!("{text:?}").replace("${", "\\${")
}

/// Collects diagnostics, each once.
#[derive(Clone, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    seen: HashSet<(String, Option<Place>)>,
    /// For each severity, so that warnings crowd out no error.
    counts: [usize; 2],
}

/// More diagnostics than this help nobody, so later ones are dropped.
const MAX_DIAGNOSTICS: usize = 1000;

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        let count = &mut self.counts[diagnostic.severity as usize];
        if *count < MAX_DIAGNOSTICS
            && self.seen.insert((diagnostic.message.clone(), diagnostic.place.clone()))
        {
            *count += 1;
            self.list.push(diagnostic);
        }
    }

    pub fn is_full(&self) -> bool {
        self.counts[Severity::Error as usize] >= MAX_DIAGNOSTICS
    }

    pub fn has_errors(&self) -> bool {
        self.counts[Severity::Error as usize] > 0
    }

    /// Orders by file and position.
    pub fn sort(&mut self) {
        self.list
            .sort_by_cached_key(|d| d.place.as_ref().map(|p| (p.file.clone(), p.line, p.column)));
    }

    /// `value` if there is no error.
    pub fn or<T>(mut self, value: T) -> Result<T, Diagnostics> {
        self.sort();
        if self.has_errors() { Err(self) } else { Ok(value) }
    }

    pub fn render(&self, colour: bool) -> String {
        self.iter().map(|d| d.render(colour)).collect::<Vec<_>>().join("\n\n")
    }
}

impl Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.list
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        diagnostics.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        let mut all = Diagnostics::default();
        all.extend(diagnostics);
        all
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        [diagnostic].into_iter().collect()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// The same as `Display`, because that is what `main` and `unwrap` print.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostics {}
