//! Messages, their fields, and enumerations.

use std::ops::RangeInclusive;

use ite_core::interface::Scalar;

use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::decl::{
    Enum, Extension, Field, MAX_FIELD_NUMBER, Message, Name, Presence, Reserved, Syntax,
};

/// The deepest nesting of message declarations, as in protoc.
const MAX_NESTING: u32 = 32;

impl Parser<'_> {
    /// Parses a message, an enumeration or an extension, if one starts here.
    pub fn definition(&mut self, parent: Option<usize>) -> Parsed<bool> {
        let start = self.start();
        if matches!(
            (self.ahead(0), self.ahead(1), self.ahead(3)),
            ("export" | "local", "message" | "enum", "{")
        ) {
            self.bump();
        }
        if self.eat("message") {
            let name = self.word("the message's name")?;
            self.message_body(name, start, parent)?;
        } else if self.eat("enum") {
            self.enumeration(start, parent)?;
        } else if self.eat("extend") {
            let (extendee, mut fields) = (self.path("a message type")?, Vec::new());
            self.members(|this| this.field(parent, None).map(|field| fields.push(field)))?;
            self.file.extensions.push(Extension { parent, extendee, fields });
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn message_body(&mut self, name: Name, start: usize, parent: Option<usize>) -> Parsed {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(
                self.error(name.at, format!("messages are nested more than {MAX_NESTING} deep"))
            );
        }
        let (index, mut message) =
            (self.file.messages.len(), Message { parent, ..Message::default() });
        self.file.messages.push(Message::default());
        self.members(|this| this.message_member(&mut message, index))?;
        self.file.messages[index] = Message { site: self.site(name, start), ..message };
        self.depth -= 1;
        Ok(())
    }

    fn message_member(&mut self, message: &mut Message, index: usize) -> Parsed {
        let start = self.start();
        match self.ahead(0) {
            "option" => drop(self.option_statement()?),
            "reserved" => self.reserved(&mut message.reserved, MAX_FIELD_NUMBER)?,
            "extensions" if self.file.syntax == Syntax::Proto3 => {
                return Err(self.error(self.peek().range(), "proto3 has no extension ranges"));
            }
            "extensions" => {
                self.bump();
                message.extension_ranges.extend(self.ranges(i32::MAX.into())?);
                self.option_list()?;
                self.expect(";")?;
            }
            "oneof" => {
                self.bump();
                let (name, count) = (self.word("the oneof's name")?, message.fields.len());
                let oneof = Some(message.oneofs.len() as u32);
                self.members(|this| match this.ahead(0) {
                    "option" => this.option_statement().map(drop),
                    _ => this.field(Some(index), oneof).map(|field| message.fields.push(field)),
                })?;
                if message.fields.len() == count {
                    return Err(self.error(name.at, "a oneof needs a field"));
                }
                message.oneofs.push(self.site(name, start));
            }
            _ if self.definition(Some(index))? => {}
            _ => message.fields.push(self.field(Some(index), None)?),
        }
        Ok(())
    }

    /// Reads a field's label, and checks that the syntax and the place allow it.
    fn label(&mut self, field: &mut Field) -> Parsed {
        let at = self.peek().range();
        let label =
            matches!(self.ahead(0), "optional" | "required" | "repeated").then(|| self.bump());
        let bare = field.oneof.is_some() || self.at_map();
        let refusal = match (label, self.file.syntax) {
            (Some(_), _) if bare => "a map, and a field of a oneof, takes no label",
            (None, Syntax::Proto2) if !bare => {
                "a proto2 field needs `optional`, `required` or `repeated`"
            }
            (Some("required"), Syntax::Proto3) => "proto3 has no required fields",
            (Some("optional" | "required"), Syntax::Edition) => {
                "an edition has `features.field_presence` in place of this label"
            }
            _ => "",
        };
        field.repeated = label == Some("repeated");
        field.features.presence = match label {
            Some("optional") => Some(Presence::Explicit),
            Some("required") => Some(Presence::Required),
            _ => None,
        };
        if refusal.is_empty() { Ok(()) } else { Err(self.error(at, refusal)) }
    }

    fn at_map(&self) -> bool {
        self.ahead(0) == "map" && self.ahead(1) == "<"
    }

    fn field(&mut self, parent: Option<usize>, oneof: Option<u32>) -> Parsed<Field> {
        let (start, mut field) = (self.start(), Field { oneof, ..Field::default() });
        self.label(&mut field)?;
        if self.at_map() {
            self.map_type(&mut field)?;
        } else {
            field.ty = self.path("a field's type")?;
        }
        let mut name = self.word("the field's name")?;
        self.expect("=")?;
        field.number = self.integer()?;
        let options = self.option_list()?;
        self.feature(&options, &mut field.features)?;
        for option in options {
            match option.name.as_str() {
                "packed" => field.features.packed = Some(self.flag(&option)?),
                "default" if self.file.syntax == Syntax::Proto3 => {
                    return Err(self
                        .error(option.at, "proto3 has no defaults")
                        .note("`// @ite default V` gives tests one"));
                }
                "default" => field.default = Some((option.value, option.at)),
                _ => {}
            }
        }
        if field.ty.text != "group" || field.map_key.is_some() {
            self.expect(";")?;
        } else if self.file.syntax == Syntax::Proto2 {
            self.message_body(name.clone(), start, parent)?;
            (field.ty, field.features.delimited) = (name.clone(), Some(true));
            name.text.make_ascii_lowercase();
        } else {
            return Err(self.error(field.ty.at, "only proto2 has groups"));
        }
        Ok(Field { site: self.site(name, start), ..field })
    }

    fn map_type(&mut self, field: &mut Field) -> Parsed {
        if field.oneof.is_some() {
            return Err(self.error(self.peek().range(), "a oneof cannot hold a map"));
        }
        self.bump();
        self.expect("<")?;
        let key = self.path("the type of the keys")?;
        field.map_key =
            Scalar::named(&key.text).filter(|key| !key.is_float() && *key != Scalar::Bytes);
        if field.map_key.is_none() {
            return Err(self.error(key.at, "a map's keys are integers, booleans or strings"));
        }
        self.expect(",")?;
        field.ty = self.path("the type of the values")?;
        self.expect(">")
    }

    fn ranges(&mut self, max: i64) -> Parsed<Vec<RangeInclusive<i64>>> {
        let mut ranges = Vec::new();
        loop {
            let (start, first) = (self.start(), self.integer()?);
            let last = match self.eat("to") {
                true if self.eat("max") => max,
                true => self.integer()?,
                false => first,
            };
            if last < first {
                return Err(self.error(self.since(start), "this range ends before it starts"));
            }
            ranges.push(first..=last);
            if !self.eat(",") {
                return Ok(ranges);
            }
        }
    }

    fn reserved(&mut self, reserved: &mut Reserved, max: i64) -> Parsed {
        self.bump();
        if !matches!(self.peek().kind, Kind::String | Kind::Word) {
            reserved.numbers.extend(self.ranges(max)?);
            return self.expect(";");
        }
        loop {
            let name = if self.file.syntax == Syntax::Edition {
                self.word("a name")?
            } else {
                self.string()?
            };
            reserved.names.push(name.text);
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn enumeration(&mut self, start: usize, parent: Option<usize>) -> Parsed {
        let (name, mut declared) =
            (self.word("the enumeration's name")?, Enum { parent, ..Enum::default() });
        self.members(|this| match this.ahead(0) {
            "option" => {
                let options = this.option_statement()?;
                if let Some(option) = options.iter().find(|option| option.name == "allow_alias") {
                    declared.allow_alias = this.flag(option)?;
                }
                this.feature(&options, &mut declared.features)
            }
            "reserved" => this.reserved(&mut declared.reserved, i32::MAX.into()),
            _ => {
                let (start, name) = (this.start(), this.word("a value's name")?);
                this.expect("=")?;
                let number = this.integer()?;
                this.option_list()?;
                this.expect(";")?;
                declared.values.push((this.site(name, start), number));
                Ok(())
            }
        })?;
        self.file.enums.push(Enum { site: self.site(name, start), ..declared });
        Ok(())
    }
}
