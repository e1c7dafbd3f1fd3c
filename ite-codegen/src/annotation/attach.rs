//! Gives each comment to its declaration.

use std::ops::Range;

use ite_core::{Diagnostic, Source};

use super::{Annotation, Meaning, Target, doc, syntax};
use crate::decl::Site;

/// How an annotation finds its declaration.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// `/** case: … */`
    SameLine,
    /// `/** boolean checkF(…); */`
    MethodBefore,
    /// `@ite …`
    SameLineOrNext,
}

type Found = (Rule, Range<usize>, Result<Meaning, String>);

/// Fills in the docs and the annotations of `sites`.
pub fn attach(
    source: &Source,
    comments: &[Range<usize>],
    mut sites: Vec<(Target, &mut Site)>,
) -> Vec<Diagnostic> {
    let text = &source.text;
    sites.sort_by_key(|(_, site)| (site.extent.start, usize::MAX - site.extent.end));
    let (mut errors, mut prose, mut layout) = (Vec::new(), Vec::new(), None);
    for comment in comments {
        let found = annotations(&text[comment.clone()]);
        if found.iter().all(|(rule, ..)| *rule == Rule::SameLineOrNext) {
            prose.push(comment.clone());
        }
        for (rule, at, meaning) in found {
            let at = comment.start + at.start..comment.start + at.end;
            let annotation = match meaning {
                _ if source.is_damaged(&text[at.clone()]) => {
                    Err("this is not UTF-8: save the file as UTF-8".to_owned())
                }
                meaning => {
                    meaning.map(|meaning| Annotation { meaning, place: source.place(at.clone()) })
                }
            };
            let annotation = match annotation {
                Ok(annotation) => annotation,
                Err(cause) => {
                    errors.push(source.error(at, cause));
                    continue;
                }
            };
            let layout = layout.get_or_insert_with(|| Layout::new(source, &sites));
            match layout.owner(rule, comment, &annotation.meaning).map(|index| &mut sites[index]) {
                Some((target, site)) if annotation.meaning.fits(*target) => {
                    site.annotations.push(annotation)
                }
                other => {
                    let error =
                        annotation.misplaced(other.map(|(_, site)| site.name.text.as_str()));
                    errors.push(error.note(match rule {
                        Rule::SameLine => "`/** case: … */` goes on the line where its field ends",
                        Rule::MethodBefore => "`/** boolean … */` goes right after its method",
                        Rule::SameLineOrNext => {
                            "`@ite` belongs to what ends on its line, or else to what comes next"
                        }
                    }));
                }
            }
        }
    }
    for (_, site) in sites {
        site.doc = doc::prose(
            around(text, &prose, &site.extent).iter().map(|comment| &text[comment.clone()]),
        );
    }
    errors
}

/// The comments right above a declaration, or else the one that follows it on its line.
fn around<'a>(
    text: &str,
    comments: &'a [Range<usize>],
    extent: &Range<usize>,
) -> &'a [Range<usize>] {
    let blank = |gap: Range<usize>, lines: usize| {
        let mut ends = 0;
        text.as_bytes()[gap].iter().all(|byte| {
            ends += usize::from(*byte == b'\n');
            byte.is_ascii_whitespace() && ends <= lines
        })
    };
    let starts_line = |at: usize| {
        matches!(text[..at].trim_end_matches([' ', '\t']).bytes().last(), None | Some(b'\n'))
    };
    let end = comments.partition_point(|comment| comment.end <= extent.start);
    let (mut first, mut next) = (end, extent.start);
    while first > 0
        && blank(comments[first - 1].end..next, 1)
        && starts_line(comments[first - 1].start)
    {
        first -= 1;
        next = comments[first].start;
    }
    if first < end {
        return &comments[first..end];
    }
    let after = comments.partition_point(|comment| comment.start < extent.end);
    comments.get(after..=after).filter(|found| blank(extent.end..found[0].start, 0)).unwrap_or(&[])
}

/// The annotations in one comment, with their places in it.
fn annotations(comment: &str) -> Vec<Found> {
    if comment.starts_with("/**")
        && let Some((start, first)) = doc::lines(comment).find(|(_, line)| !line.is_empty())
        && (first.trim_start().starts_with("case:") || first.trim_start().starts_with("boolean"))
    {
        let at = start + first.len() - first.trim_start().len()..start + first.len();
        let before_marker = |line: &str| {
            line[..doc::markers(line).first().copied().unwrap_or(line.len())].to_owned()
        };
        let whole =
            doc::lines(comment).map(|(_, line)| before_marker(line)).collect::<Vec<_>>().join(" ");
        let thesis_form = match whole.trim() {
            cases if cases.starts_with("case:") => vec![(Rule::SameLine, at, syntax::parse(cases))],
            checks => check_functions(checks)
                .into_iter()
                .map(|check| (Rule::MethodBefore, at.clone(), check))
                .collect(),
        };
        return thesis_form.into_iter().chain(marked(comment)).collect();
    }
    marked(comment)
}

/// Nothing, if the text is prose that happens to start with "boolean".
fn check_functions(text: &str) -> Vec<Result<Meaning, String>> {
    let all: Vec<_> = text
        .split(';')
        .filter(|part| !part.trim().is_empty())
        .map(syntax::check_function)
        .collect();
    let second = text.strip_prefix("boolean ").unwrap_or("").trim_start();
    let name = &second
        [..second.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(second.len())];
    let after_name = second[name.len()..].trim_start();
    let named_like_one = name
        .strip_prefix("check")
        .is_some_and(|rest| rest.starts_with(|c: char| !c.is_lowercase()));
    let meant = named_like_one
        || (after_name.starts_with('(')
            && (text.ends_with(");")
                || after_name[1..].trim_start().starts_with("in ") && all[0].is_ok()));
    all.into_iter().filter(|_| meant).map(|check| check.map(Meaning::Check)).collect()
}

/// Each `@ite` reaches to the next one, or to the end of its line.
fn marked(comment: &str) -> Vec<Found> {
    let mut found = Vec::new();
    if memchr::memchr(b'@', comment.as_bytes()).is_some() {
        for (offset, line) in doc::lines(comment) {
            let starts = doc::markers(line);
            for (&start, &end) in starts.iter().zip(starts.iter().skip(1).chain([&line.len()])) {
                found.push((
                    Rule::SameLineOrNext,
                    offset + start..offset + end,
                    syntax::parse(&line[start + 4..end]),
                ));
            }
        }
    }
    found
}

/// Where the declarations lie. Indices are those of the sorted sites.
struct Layout<'s> {
    source: &'s Source,
    sites: Vec<(Target, Range<usize>)>,
    parents: Vec<Option<usize>>,
    by_end: Vec<usize>,
}

impl<'s> Layout<'s> {
    fn new(source: &'s Source, sites: &[(Target, &mut Site)]) -> Self {
        let sites: Vec<_> =
            sites.iter().map(|(target, site)| (*target, site.extent.clone())).collect();
        let (mut parents, mut open) = (Vec::new(), Vec::<usize>::new());
        for (index, (_, extent)) in sites.iter().enumerate() {
            while open.pop_if(|outer| sites[*outer].1.end <= extent.start).is_some() {}
            parents.push(open.last().copied());
            open.push(index);
        }
        let mut by_end: Vec<usize> = (0..sites.len()).collect();
        by_end.sort_by_key(|&index| sites[index].1.end);
        Layout { source, sites, parents, by_end }
    }

    fn owner(&self, rule: Rule, comment: &Range<usize>, meaning: &Meaning) -> Option<usize> {
        let next = self.sites.partition_point(|(_, extent)| extent.start < comment.start);
        let mut outwards = std::iter::successors(next.checked_sub(1), |&index| self.parents[index]);
        let inside = outwards.find(|&index| self.sites[index].1.end > comment.start);
        let split = self.by_end.partition_point(|&index| self.sites[index].1.end <= comment.start);
        let (before, after) =
            (self.by_end[..split].iter().rev().copied(), self.by_end[split..].iter().copied());
        if rule == Rule::MethodBefore {
            return before.take(1).find(|&index| self.parents[index] == inside);
        }
        let line = self.source.line(comment.start);
        let on_line = |index: &usize| self.source.line(self.sites[*index].1.end - 1) == line;
        let mut same_line = before.take_while(on_line).chain(after.take_while(on_line)).peekable();
        let nearest = same_line.peek().copied();
        let owner = same_line.find(|&index| meaning.fits(self.sites[index].0)).or(nearest);
        if rule == Rule::SameLine {
            return owner;
        }
        // In the options of a field or a method, nothing comes next.
        let leaf =
            inside.filter(|&index| matches!(self.sites[index].0, Target::Field | Target::Method));
        owner.or(self.parents.get(next).filter(|parent| **parent == inside).map(|_| next)).or(leaf)
    }
}
