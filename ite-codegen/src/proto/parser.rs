//! The cursor over the tokens, the top level of a file, and services.

use std::ops::Range;

use ite_core::{Diagnostic, Source};

use super::lexer::{Kind, Token, unescape};
use crate::decl::{File, Import, Method, Name, Service, Site, Syntax};

pub type Parsed<T = ()> = Result<T, Diagnostic>;

pub struct Parser<'a> {
    source: &'a Source,
    tokens: &'a [Token],
    at: usize,
    /// How many messages are open.
    pub depth: u32,
    pub file: File,
}

pub fn parse(source: &Source, tokens: &[Token]) -> Parsed<File> {
    let mut parser = Parser { source, tokens, at: 0, depth: 0, file: File::default() };
    parser.syntax()?;
    while parser.peek().kind != Kind::End {
        parser.top_level()?;
    }
    Ok(parser.file)
}

impl<'a> Parser<'a> {
    pub fn peek(&self) -> Token {
        self.tokens[self.at]
    }

    /// The text of the token `count` places on.
    pub fn ahead(&self, count: usize) -> &'a str {
        self.tokens.get(self.at + count).map_or("", |token| &self.source.text[token.range()])
    }

    pub fn bump(&mut self) -> &'a str {
        let text = self.ahead(0);
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        text
    }

    pub fn start(&self) -> usize {
        self.peek().range().start
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: usize) -> Range<usize> {
        start..self.tokens[self.at.saturating_sub(1)].range().end
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.ahead(0) == text;
        if found {
            self.bump();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed {
        if self.eat(text) {
            return Ok(());
        }
        let mut error = self.expected(&format!("`{text}`"));
        if text == ";" {
            // What is missing belongs at the end of the previous token, often a line earlier.
            let end = self.since(0).end;
            error = error.at(self.source.place(end..end));
        }
        Err(error)
    }

    pub fn error(&self, at: Range<usize>, message: impl Into<String>) -> Diagnostic {
        self.source.error(at, message)
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let found = self.ahead(0);
        let message = match self.peek().kind {
            Kind::End => format!("expected {what}, but the file ends"),
            _ => format!("expected {what}, found `{}`", &found[..found.floor_char_boundary(40)]),
        };
        self.error(self.peek().range(), message)
    }

    pub fn word(&mut self, what: &str) -> Parsed<Name> {
        match self.peek() {
            token if token.kind == Kind::Word => {
                Ok(Name { text: self.bump().to_owned(), at: token.range() })
            }
            _ => Err(self.expected(what)),
        }
    }

    /// `a.b.c` or `.a.b.c`
    pub fn path(&mut self, what: &str) -> Parsed<Name> {
        let start = self.start();
        let mut text = String::from(if self.eat(".") { "." } else { "" });
        loop {
            if self.peek().kind != Kind::Word {
                return Err(self.expected(what));
            }
            text.push_str(self.bump());
            if !self.eat(".") {
                return Ok(Name { text, at: self.since(start) });
            }
            text.push('.');
        }
    }

    /// One string, or several in a row.
    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        if self.peek().kind != Kind::String {
            return Err(self.expected("a string"));
        }
        let mut bytes = Vec::new();
        while self.peek().kind == Kind::String {
            let (at, text) = (self.peek().range(), self.bump().as_bytes());
            bytes.extend(
                unescape(&text[1..text.len() - 1])
                    .ok_or_else(|| self.error(at, "this string has an unknown escape"))?,
            );
        }
        Ok(bytes)
    }

    pub fn string(&mut self) -> Parsed<Name> {
        let start = self.start();
        let text = String::from_utf8_lossy(&self.bytes()?).into_owned();
        Ok(Name { text, at: self.since(start) })
    }

    /// Parses `{ … }`, with `member` for everything in it but empty statements.
    pub fn members(&mut self, mut member: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        let open = self.peek().range();
        self.expect("{")?;
        while !self.eat("}") {
            if self.peek().kind == Kind::End {
                return Err(self.error(open, "this `{` is never closed"));
            } else if !self.eat(";") {
                member(self)?;
            }
        }
        Ok(())
    }

    pub fn site(&self, name: Name, start: usize) -> Site {
        Site { extent: self.since(start), ..Site::new(name) }
    }

    fn syntax(&mut self) -> Parsed {
        if !matches!(self.ahead(0), "syntax" | "edition") {
            return Ok(());
        }
        let keyword = self.bump();
        self.expect("=")?;
        let value = self.string()?;
        self.file.syntax = match (keyword, value.text.as_str()) {
            ("syntax", "proto2") => Syntax::Proto2,
            ("syntax", "proto3") => Syntax::Proto3,
            ("edition", "2023" | "2024" | "2026") => Syntax::Edition,
            _ => {
                let error = self.error(value.at, format!("there is no {keyword} {:?}", value.text));
                return Err(error.note(
                    "ite reads the syntaxes proto2 and proto3, and the editions 2023, 2024 and 2026",
                ));
            }
        };
        self.expect(";")
    }

    fn top_level(&mut self) -> Parsed {
        match self.ahead(0) {
            ";" => self.expect(";"),
            "import" => self.import(),
            "package" if !self.file.package.text.is_empty() => {
                Err(self.error(self.peek().range(), "the file has a package already"))
            }
            "package" => {
                self.bump();
                if self.ahead(0) == "." {
                    return Err(self.expected("the package's name"));
                }
                self.file.package = self.path("the package's name")?;
                if self.file.package.text.len() > 511
                    || self.file.package.text.matches('.').count() > 100
                {
                    return Err(self.error(
                        self.file.package.at.clone(),
                        "a package's name has at most 511 characters and 101 parts",
                    ));
                }
                self.expect(";")
            }
            "option" => {
                let (option, mut features) = (self.option_statement()?, self.file.features);
                self.feature(&option, &mut features)?;
                self.file.features = features;
                Ok(())
            }
            "service" => self.service(),
            _ if self.definition(None)? => Ok(()),
            _ => {
                Err(self.expected("`message`, `enum`, `service`, `import`, `package` or `option`"))
            }
        }
    }

    fn import(&mut self) -> Parsed {
        self.bump();
        let public = self.eat("public");
        // `import option` brings in custom options only, and those are not interpreted.
        let options_only = !public && !self.eat("weak") && self.eat("option");
        let path = self.string()?;
        if !options_only {
            self.file.imports.push(Import { path, public });
        }
        self.expect(";")
    }

    fn service(&mut self) -> Parsed {
        let start = self.start();
        self.bump();
        let (name, mut methods) = (self.word("the service's name")?, Vec::new());
        self.members(|this| match this.ahead(0) {
            "option" => this.option_statement().map(drop),
            _ => this.method().map(|method| methods.push(method)),
        })?;
        self.file.services.push(Service {
            site: self.site(name, start),
            methods,
            ..Service::default()
        });
        Ok(())
    }

    fn method(&mut self) -> Parsed<Method> {
        let start = self.start();
        self.expect("rpc")?;
        let name = self.word("the method's name")?;
        let (client_streams, request) = self.method_type()?;
        self.expect("returns")?;
        let (server_streams, reply) = self.method_type()?;
        if self.ahead(0) == "{" {
            self.members(|this| this.option_statement().map(drop))?;
        } else {
            self.expect(";")?;
        }
        Ok(Method {
            site: self.site(name, start),
            request,
            reply,
            client_streams,
            server_streams,
            operation: None,
            script: None,
        })
    }

    fn method_type(&mut self) -> Parsed<(bool, Name)> {
        self.expect("(")?;
        let result = (self.eat("stream"), self.path("a message type")?);
        self.expect(")")?;
        Ok(result)
    }
}
