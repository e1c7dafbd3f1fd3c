//! Options and constants. Only the options that change the wire are interpreted.

use std::ops::Range;

use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::decl::{Constant, Features, Presence, Syntax};

pub struct Setting {
    pub name: String,
    pub value: Constant,
    pub at: Range<usize>,
}

/// A decimal, octal or hexadecimal integer, or a float.
pub fn number(text: &str) -> Option<Constant> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        all if !all.iter().all(u8::is_ascii_digit) => {
            return text.parse().ok().map(Constant::Float);
        }
        [b'0', _, ..] => (text, 8),
        _ => (text, 10),
    };
    let float = || text.parse().ok().filter(|_| radix == 10).map(Constant::Float);
    u64::from_str_radix(digits, radix).ok().map(|n| Constant::Int(n.into())).or_else(float)
}

impl Parser<'_> {
    /// `option name = value;`
    pub fn option_statement(&mut self) -> Parsed<Vec<Setting>> {
        self.expect("option")?;
        let mut settings = Vec::new();
        self.option(&mut settings)?;
        self.expect(";")?;
        Ok(settings)
    }

    /// `[name = value, …]`, if it is there.
    pub fn option_list(&mut self) -> Parsed<Vec<Setting>> {
        let mut settings = Vec::new();
        if self.eat("[") {
            self.option(&mut settings)?;
            while self.eat(",") {
                self.option(&mut settings)?;
            }
            self.expect("]")?;
        }
        Ok(settings)
    }

    /// Keeps the option unless it is a custom one.
    fn option(&mut self, settings: &mut Vec<Setting>) -> Parsed {
        let (mut name, mut custom) = (String::new(), false);
        loop {
            if self.eat("(") {
                custom = true;
                self.path("an option's name")?;
                self.expect(")")?;
            } else {
                name.push_str(&self.word("an option's name")?.text);
            }
            if !self.eat(".") {
                break;
            }
            name.push('.');
        }
        self.expect("=")?;
        let start = self.start();
        let value = match self.ahead(0) {
            "{" => self.aggregate((name == "features").then_some(&mut *settings))?,
            _ => self.constant()?,
        };
        settings.extend((!custom).then(|| Setting { name, value, at: self.since(start) }));
        Ok(())
    }

    /// Skips a value in braces. For `features = { a: B }`, it gives `features.a = B`.
    fn aggregate(&mut self, mut features: Option<&mut Vec<Setting>>) -> Parsed<Constant> {
        let (open, mut depth) = (self.peek().range(), 0u32);
        loop {
            let token = self.peek();
            match self.bump() {
                "" => return Err(self.error(open, "this `{` is never closed")),
                "{" => depth += 1,
                "}" if depth == 1 => return Ok(Constant::Aggregate),
                "}" => depth -= 1,
                name if depth == 1
                    && self.ahead(0) == ":"
                    && let Some(features) = &mut features =>
                {
                    let value = Constant::Word(self.ahead(1).to_owned());
                    features.push(Setting {
                        name: format!("features.{name}"),
                        value,
                        at: token.range(),
                    });
                }
                _ => {}
            }
        }
    }

    pub fn constant(&mut self) -> Parsed<Constant> {
        let negative = self.eat("-");
        let token = self.peek();
        let value = match token.kind {
            Kind::String if !negative => Constant::Bytes(self.bytes()?),
            Kind::Word if !negative => Constant::Word(self.bump().to_owned()),
            Kind::Number | Kind::Word => {
                number(self.bump()).ok_or_else(|| self.error(token.range(), "this is no number"))?
            }
            _ => return Err(self.expected("a value")),
        };
        Ok(match value {
            Constant::Int(n) if negative => Constant::Int(-n),
            Constant::Float(x) if negative => Constant::Float(-x),
            other => other,
        })
    }

    pub fn integer(&mut self) -> Parsed<i64> {
        let start = self.start();
        match self.constant()? {
            Constant::Int(n) if let Ok(n) = n.try_into() => Ok(n),
            _ => Err(self.error(self.since(start), "expected an integer")),
        }
    }

    pub fn flag(&self, setting: &Setting) -> Parsed<bool> {
        self.choice(setting, &[("true", true), ("false", false)])
    }

    fn choice<T: Copy>(&self, setting: &Setting, choices: &[(&str, T)]) -> Parsed<T> {
        let chosen = choices
            .iter()
            .find(|(word, _)| matches!(&setting.value, Constant::Word(w) if w == word));
        chosen.map(|(_, value)| *value).ok_or_else(|| {
            let error =
                self.error(setting.at.clone(), format!("this is no value of `{}`", setting.name));
            error.suggest("", choices.iter().map(|(word, _)| word))
        })
    }

    /// Applies those of the settings that are features.
    pub fn feature(&self, settings: &[Setting], features: &mut Features) -> Parsed {
        for setting in settings {
            let Some(name) = setting.name.strip_prefix("features.") else { continue };
            if self.file.syntax != Syntax::Edition {
                return Err(self.error(
                    setting.at.clone(),
                    "features need an edition, such as `edition = \"2023\";`",
                ));
            }
            let either = |yes, no| self.choice(setting, &[(yes, true), (no, false)]).map(Some);
            match name {
                "field_presence" => {
                    let all = [
                        ("EXPLICIT", Presence::Explicit),
                        ("IMPLICIT", Presence::Implicit),
                        ("LEGACY_REQUIRED", Presence::Required),
                    ];
                    features.presence = Some(self.choice(setting, &all)?);
                }
                "repeated_field_encoding" => features.packed = either("PACKED", "EXPANDED")?,
                "message_encoding" => features.delimited = either("DELIMITED", "LENGTH_PREFIXED")?,
                "enum_type" => features.closed_enum = either("CLOSED", "OPEN")?,
                _ => {}
            }
        }
        Ok(())
    }
}
