//! The C preprocessor's directives: includes, conditionals, definitions and pragmas.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ite_core::{Diagnostic, Source};
use rustc_hash::FxHashMap;

use super::MAX_NESTING;
use super::cursor::Cursor;
use super::expression::{self, Constant, Mode};
use super::lexer::{Kind, Token, tokenize};
use super::macros::Macros;
use crate::{Idl, files};

/// The most includes in one file, counting those of the included files.
const MAX_INCLUSIONS: usize = 100_000;

/// Much IDL was written for omniidl and asks for it by this name.
const PREDEFINED: [&str; 2] = ["__ITE__", "__OMNIIDL__=0x2630"];

/// What `orb.idl` gives where no ORB's own is found.
const ORB: &str = "#pragma once\n#pragma prefix \"omg.org\"\nmodule CORBA {
    typedef string Identifier, RepositoryId, ScopedName;
    typedef sequence<any> AnySeq; typedef sequence<boolean> BooleanSeq; typedef sequence<char> CharSeq;
    typedef sequence<octet> OctetSeq; typedef sequence<short> ShortSeq; typedef sequence<long> LongSeq;
    typedef sequence<unsigned short> UShortSeq; typedef sequence<unsigned long> ULongSeq;
    typedef sequence<long long> LongLongSeq; typedef sequence<unsigned long long> ULongLongSeq;
    typedef sequence<float> FloatSeq; typedef sequence<double> DoubleSeq;
    typedef sequence<string> StringSeq; typedef sequence<wstring> WStringSeq;
};";

/// A file, read and tokenized.
pub struct Text {
    pub source: Source,
    pub path: PathBuf,
    /// Nothing for a built-in file.
    pub real_path: Option<PathBuf>,
    tokens: Vec<Token>,
}

/// Reads each file once.
#[derive(Default)]
pub struct Files(Mutex<FxHashMap<PathBuf, Arc<Text>>>);

impl Files {
    pub fn read(&self, path: &Path) -> Result<Arc<Text>, Diagnostic> {
        let real = path.canonicalize().map_err(|error| files::io_error("read", path, &error))?;
        if let Some(known) = self.0.lock().ok().and_then(|all| all.get(&real).cloned()) {
            return Ok(known);
        }
        let text = Text::new(files::read_source(path)?, path, Some(real.clone()));
        Ok(self.0.lock().map_or(text.clone(), |mut all| all.entry(real).or_insert(text).clone()))
    }
}

impl Text {
    fn new(source: Source, path: &Path, real_path: Option<PathBuf>) -> Arc<Text> {
        Arc::new(Text { tokens: tokenize(&source.text), source, path: path.to_owned(), real_path })
    }
}

/// One time that a file was included, with those of its comments that were not left out.
pub struct Inclusion {
    pub text: Arc<Text>,
    pub comments: Vec<Range<usize>>,
}

/// Something between two tokens that bears on repository ids.
pub enum Mark {
    EnterFile,
    LeaveFile,
    /// With the tokens after `#pragma`.
    Pragma(Vec<Token>),
}

#[derive(Default)]
pub struct Preprocessed {
    /// The first is the named file.
    pub inclusions: Vec<Inclusion>,
    pub tokens: Vec<Token>,
    /// Each with the index of the token after it.
    pub marks: Vec<(usize, Mark)>,
}

pub fn error_at(inclusions: &[Inclusion], token: &Token, message: impl Into<String>) -> Diagnostic {
    inclusions[token.inclusion].text.source.error(token.at.clone(), message)
}

struct Preprocessor<'a> {
    idl: &'a Idl,
    files: &'a Files,
    macros: Macros,
    /// The files with `#pragma once`.
    once: Vec<Option<PathBuf>>,
    out: Preprocessed,
}

/// An open `#if`.
struct Conditional {
    start: Token,
    active: bool,
    /// No later branch can be active.
    settled: bool,
    in_else: bool,
}

type Outcome<T = ()> = Result<T, Diagnostic>;

pub fn run(idl: &Idl, files: &Files, root: Arc<Text>) -> Outcome<Preprocessed> {
    let mut preprocessor = Preprocessor {
        idl,
        files,
        macros: Macros::default(),
        once: Vec::new(),
        out: Preprocessed::default(),
    };
    for definition in PREDEFINED.into_iter().chain(idl.defines.iter().map(String::as_str)) {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        let defined = preprocessor
            .macros
            .define(&tokenize(&format!("{name} {value}")))
            .ok()
            .filter(|()| !name.trim().is_empty());
        defined.ok_or_else(|| {
            Diagnostic::error(format!("{definition:?} is no definition: write NAME or NAME=VALUE"))
        })?;
    }
    preprocessor.file(root, 0)?;
    Ok(preprocessor.out)
}

impl Preprocessor<'_> {
    fn error(&self, token: &Token, message: impl Into<String>) -> Diagnostic {
        error_at(&self.out.inclusions, token, message)
    }

    fn expand(&mut self, tokens: Vec<Token>) -> Outcome<Vec<Token>> {
        self.macros.expand(tokens).map_err(|(token, message)| self.error(&token, message))
    }

    fn file(&mut self, text: Arc<Text>, depth: u32) -> Outcome {
        let inclusion = self.out.inclusions.len();
        self.out.inclusions.push(Inclusion { text: text.clone(), comments: Vec::new() });
        let (mut open, mut pending) = (Vec::<Conditional>::new(), Vec::new());
        let own = |token: &Token| Token { inclusion, ..token.clone() };
        let mut tokens = text.tokens.iter().peekable();
        if let Some(last) = text
            .tokens
            .last()
            .filter(|last| last.kind == Kind::Unterminated && last.text.starts_with('/'))
        {
            return Err(self.error(&own(last), "this comment has no end"));
        }
        if let Some(first) = text.tokens.first() {
            self.macros
                .spend(text.tokens.len() / 8)
                .map_err(|message| self.error(&own(first), message))?;
        }
        while let Some(token) = tokens.next() {
            if token.starts_line && token.is("#") {
                let rest = std::iter::from_fn(|| tokens.next_if(|next| !next.starts_line));
                let line: Vec<Token> =
                    rest.filter(|token| token.kind != Kind::Comment).map(own).collect();
                let expanded = self.expand(std::mem::take(&mut pending))?;
                self.out.tokens.extend(expanded);
                self.directive(&line, &mut open, depth)?;
            } else if open.last().is_none_or(|conditional| conditional.active) {
                match token.kind {
                    Kind::Comment => self.out.inclusions[inclusion].comments.push(token.at.clone()),
                    _ => pending.push(own(token)),
                }
            }
        }
        let expanded = self.expand(pending)?;
        self.out.tokens.extend(expanded);
        open.last().map_or(Ok(()), |conditional| {
            Err(self.error(&conditional.start, "this has no `#endif`"))
        })
    }

    fn directive(&mut self, line: &[Token], open: &mut Vec<Conditional>, depth: u32) -> Outcome {
        let Some((word, rest)) = line.split_first() else { return Ok(()) };
        let active = open.last().is_none_or(|conditional| conditional.active);
        match &*word.text {
            "if" | "ifdef" | "ifndef" => {
                let holds = active && self.condition(word, rest)?;
                open.push(Conditional {
                    start: word.clone(),
                    active: holds,
                    settled: holds || !active,
                    in_else: false,
                });
            }
            "elif" | "else" => {
                let Some(last) = open.last_mut().filter(|last| !last.in_else) else {
                    return Err(self.error(word, "this follows no `#if`"));
                };
                last.in_else = word.is("else");
                last.active = !last.settled && (last.in_else || self.condition(word, rest)?);
                last.settled |= last.active;
            }
            "endif" => drop(open.pop().ok_or_else(|| self.error(word, "this follows no `#if`"))?),
            _ if !active || word.kind == Kind::Number => {}
            "define" => self
                .macros
                .define(rest)
                .map_err(|message| self.error(rest.first().unwrap_or(word), message))?,
            "undef" => self.macros.undefine(
                &rest.first().ok_or_else(|| self.error(word, "expected a macro's name"))?.text,
            ),
            "include" => self.include(word, rest, depth)?,
            "pragma" if rest.first().is_some_and(|name| name.is("once")) => {
                self.once.push(self.out.inclusions[word.inclusion].text.real_path.clone())
            }
            "pragma" => self.out.marks.push((self.out.tokens.len(), Mark::Pragma(rest.to_vec()))),
            "error" => {
                return Err(self.error(word, format!("#error {}", super::macros::spell(rest))));
            }
            "line" | "warning" | "ident" => {}
            other => return Err(self.error(word, format!("there is no directive `#{other}`"))),
        }
        Ok(())
    }

    fn condition(&mut self, word: &Token, rest: &[Token]) -> Outcome<bool> {
        if word.is("ifdef") || word.is("ifndef") {
            let name = rest
                .first()
                .filter(|name| name.kind == Kind::Word)
                .ok_or_else(|| self.error(word, "expected a macro's name"))?;
            return Ok(self.macros.is_defined(&name.text) == word.is("ifdef"));
        }
        let (mut tokens, mut rest) = (Vec::new(), rest);
        while let [first, after @ ..] = rest {
            let name;
            (name, rest) = match after {
                [open, name, close, after @ ..]
                    if first.is("defined") && open.is("(") && close.is(")") =>
                {
                    (Some(name), after)
                }
                [name, after @ ..] if first.is("defined") => (Some(name), after),
                _ => (None, after),
            };
            let answer =
                name.map(|name| if self.macros.is_defined(&name.text) { "1" } else { "0" });
            tokens.push(answer.map_or(first.clone(), |answer| Token {
                kind: Kind::Number,
                text: answer.into(),
                ..first.clone()
            }));
        }
        let tokens = self.expand(tokens)?;
        let mut cursor = Cursor::new(&self.out.inclusions, tokens, word);
        let value = expression::evaluate(&mut cursor, Mode::Condition, &|cursor| {
            cursor.word("a name").map(|_| Constant::Int(0))
        })?;
        match value {
            Constant::Int(n) if cursor.at_end() => Ok(n != 0),
            _ => Err(cursor.expected("an operator on integers")),
        }
    }

    fn include(&mut self, word: &Token, rest: &[Token], depth: u32) -> Outcome {
        let expanded = if rest.first().is_some_and(|first| first.kind == Kind::Word) {
            self.expand(rest.to_vec())?
        } else {
            rest.to_vec()
        };
        let written = super::macros::spell(&expanded);
        let name = [('"', '"'), ('<', '>')]
            .iter()
            .find_map(|(open, close)| written.strip_prefix(*open)?.split_once(*close));
        let (name, _) =
            name.ok_or_else(|| self.error(word, "expected a file's name in quotes or in `<>`"))?;
        let (name, whole) = (
            name.replace('\\', "/"),
            Token { at: rest[0].at.start..rest[rest.len() - 1].at.end, ..word.clone() },
        );
        let own = self.out.inclusions[word.inclusion]
            .text
            .path
            .parent()
            .unwrap_or(Path::new(""))
            .to_owned();
        let folders = written
            .starts_with('"')
            .then_some(&own)
            .into_iter()
            .chain(&self.idl.includes)
            .chain([&self.idl.base, &own]);
        let text = match folders.map(|folder| folder.join(&name)).find(|path| path.is_file()) {
            Some(path) => self.files.read(&path)?,
            None if name == "orb.idl" => {
                Text::new(Source::new("orb.idl", ORB), Path::new("orb.idl"), None)
            }
            None => {
                return Err(self
                    .error(&whole, format!("cannot find {name:?}"))
                    .note("name its folder with `-I`, or under `include` in ite.toml"));
            }
        };
        if depth >= MAX_NESTING || self.out.inclusions.len() >= MAX_INCLUSIONS {
            let message = format!(
                "includes are nested more than {MAX_NESTING} deep, or number more than {MAX_INCLUSIONS}"
            );
            return Err(self
                .error(&whole, message)
                .note("files that include each other in a cycle need `#ifndef` guards"));
        }
        if !self.once.contains(&text.real_path) {
            self.out.marks.push((self.out.tokens.len(), Mark::EnterFile));
            self.file(text, depth + 1)?;
            self.out.marks.push((self.out.tokens.len(), Mark::LeaveFile));
        }
        Ok(())
    }
}
