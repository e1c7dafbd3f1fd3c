//! Reads DOT, as far as state machines use it, with the position of each edge.

use std::ops::Range;

use ite_core::{Diagnostic, Source};

use crate::names::Names;

/// Its first state is the start.
pub struct File {
    pub states: Vec<String>,
    pub edges: Vec<Edge>,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: String,
    /// The label stood in angle brackets.
    is_html: bool,
    pub at: Range<usize>,
}

impl Edge {
    pub fn step(&self, source: &Source) -> Result<(Vec<String>, String), Diagnostic> {
        let step = self
            .inputs_and_output()
            .filter(|(inputs, _)| inputs.iter().all(|input| !input.is_empty()));
        step.ok_or_else(|| {
            source
                .error(self.at.clone(), "an edge of a Mealy machine has the label `input / output`")
        })
    }

    /// `input / output`, or in HTML `one | another<br/>output`.
    fn inputs_and_output(&self) -> Option<(Vec<String>, String)> {
        if let Some((inputs, rest)) = self.label.split_once("<br").filter(|_| self.is_html) {
            let plain = |text: &str| {
                [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")]
                    .iter()
                    .fold(text.trim().to_owned(), |text, (name, c)| text.replace(name, c))
            };
            return Some((inputs.split('|').map(plain).collect(), plain(rest.split_once('>')?.1)));
        }
        // A slash in quotes or brackets belongs to the input.
        let (mut depth, mut quoted, mut escaped) = (0, false, false);
        let at = self.label.find(|c| {
            quoted ^= c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            depth += if quoted { 0 } else { i32::from(c == '(') - i32::from(c == ')') };
            c == '/' && depth == 0 && !quoted
        });
        let (input, output) = self.label.split_at(at.or(self.label.find('/'))?);
        Some((vec![input.trim().to_owned()], output[1..].trim().to_owned()))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Word,
    Quoted,
    Html,
    Mark,
    End,
}

struct Reader<'a> {
    source: &'a Source,
    sort: Sort,
    text: String,
    at: Range<usize>,
    /// Where the token before this one ended.
    end: usize,
}

type Attributes = Vec<(String, String, Sort)>;

impl Reader<'_> {
    /// Goes to the next token, and gives the text of this one.
    fn bump(&mut self) -> Result<String, Diagnostic> {
        let mut rest = self.source.text[self.at.end..].trim_start();
        while let Some((_, end)) = [("//", "\n"), ("#", "\n"), ("/*", "*/")]
            .iter()
            .find(|(start, _)| rest.starts_with(start))
        {
            rest = rest.split_once(end).map_or("", |(_, rest)| rest.trim_start());
        }
        let start = self.source.text.len() - rest.len();
        let unclosed = || self.source.error(start..start + 1, "this is never closed");
        let is_plain = |c: char| c.is_alphanumeric() || c == '_' || c == '.' || !c.is_ascii();
        let (sort, length) = match rest.chars().next() {
            None => (Sort::End, 0),
            Some('"') => {
                let mut escaped = false;
                let ends = |c| {
                    !std::mem::replace(&mut escaped, false)
                        && (c == '"' || std::mem::replace(&mut escaped, c == '\\'))
                };
                (Sort::Quoted, rest[1..].find(ends).ok_or_else(unclosed)? + 2)
            }
            Some('<') => {
                let mut depth = 0;
                let ends = |c| {
                    depth += i32::from(c == '<') - i32::from(c == '>');
                    depth == 0
                };
                (Sort::Html, rest.find(ends).ok_or_else(unclosed)? + 1)
            }
            _ if rest.starts_with("->") || rest.starts_with("--") => (Sort::Mark, 2),
            Some(first) if is_plain(first) || first == '-' => (
                Sort::Word,
                rest.char_indices()
                    .skip(1)
                    .find(|(_, c)| !is_plain(*c))
                    .map_or(rest.len(), |(at, _)| at),
            ),
            Some(_) => (Sort::Mark, 1),
        };
        if self.source.is_damaged(&rest[..length]) {
            return Err(self
                .source
                .error(start..start + length, "this is not UTF-8: save the file as UTF-8"));
        }
        let text = match sort {
            Sort::Quoted => unescaped(&rest[1..length - 1]),
            Sort::Html => rest[1..length - 1].to_owned(),
            _ => rest[..length].to_owned(),
        };
        (self.sort, self.end, self.at) = (sort, self.at.end, start..start + length);
        Ok(std::mem::replace(&mut self.text, text))
    }

    fn eat(&mut self, text: &str) -> Result<bool, Diagnostic> {
        let found =
            matches!(self.sort, Sort::Mark | Sort::Word) && self.text.eq_ignore_ascii_case(text);
        if found { self.bump().map(|_| true) } else { Ok(false) }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        self.source.error(self.at.clone(), format!("expected {what}"))
    }

    fn name(&mut self) -> Result<String, Diagnostic> {
        if matches!(self.sort, Sort::Mark | Sort::End) {
            Err(self.expected("a name"))
        } else {
            self.bump()
        }
    }

    fn attributes(&mut self) -> Result<Attributes, Diagnostic> {
        let mut all = Vec::new();
        while self.eat("[")? {
            while !self.eat("]")? {
                let key = self.name()?.to_lowercase();
                self.eat("=")?.then_some(()).ok_or_else(|| self.expected("`=`"))?;
                let sort = self.sort;
                all.push((key, self.name()?, sort));
                _ = self.eat(",")? || self.eat(";")?;
            }
        }
        Ok(all)
    }
}

fn unescaped(text: &str) -> String {
    let parts = text
        .split("\\\\")
        .map(|part| part.replace("\\\"", "\"").replace("\\\r\n", "").replace("\\\n", ""));
    parts.collect::<Vec<_>>().join("\\")
}

pub fn read(source: &Source) -> Result<File, Diagnostic> {
    let mut reader = Reader { source, sort: Sort::End, text: String::new(), at: 0..0, end: 0 };
    reader.bump()?;
    reader.eat("strict")?;
    reader.eat("digraph")?.then_some(()).ok_or_else(|| reader.expected("`digraph`"))?;
    if !(reader.eat("{")? || reader.name().is_ok() && reader.eat("{")?) {
        return Err(reader.expected("`{`"));
    }
    let (mut states, mut edges, mut start, mut depth) = (Names::default(), Vec::new(), None, 1);
    while depth > 0 {
        let first = reader.at.start;
        if reader.sort == Sort::End {
            return Err(reader.expected("`}`"));
        } else if reader.eat("}")? {
            depth -= 1;
        } else if reader.eat("{")? {
            depth += 1;
        } else if reader.eat("subgraph")? {
            (reader.sort != Sort::Mark).then(|| reader.name()).transpose()?;
        } else if reader.eat("graph")? || reader.eat("node")? || reader.eat("edge")? {
            reader.attributes()?;
        } else if !reader.eat(";")? {
            let mut chain = vec![reader.name()?];
            if reader.eat("=")? {
                reader.name()?;
                continue;
            }
            while reader.eat("->")? {
                chain.push(reader.name()?);
            }
            let label = reader.attributes()?.into_iter().rfind(|(key, ..)| key == "label");
            let (label, is_html) =
                label.map_or((String::new(), false), |(_, text, sort)| (text, sort == Sort::Html));
            if chain[0].starts_with("__start") {
                let named = chain.get(1).map(|name| states.number(name));
                if named.is_some() && start.is_some_and(|start| Some(start) != named) {
                    return Err(source.error(first..reader.end, "the model has a start already"));
                }
                start = start.or(named);
                continue;
            }
            let chain: Vec<usize> = chain.iter().map(|name| states.number(name)).collect();
            edges.extend(chain.windows(2).map(|pair| Edge {
                from: pair[0],
                to: pair[1],
                label: label.clone(),
                is_html,
                at: first..reader.end,
            }));
        }
    }
    if reader.sort != Sort::End {
        return Err(reader.expected("the file's end"));
    }
    // Without an edge from `__start`, the first state is the start.
    let (mut states, start) = (states.all, start.unwrap_or(0));
    for end in edges.iter_mut().flat_map(|edge| [&mut edge.from, &mut edge.to]) {
        *end = if *end == start {
            0
        } else if *end == 0 {
            start
        } else {
            *end
        };
    }
    if start > 0 {
        states.swap(0, start);
    }
    Ok(File { states, edges })
}
