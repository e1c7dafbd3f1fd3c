//! Numbers, durations, strings and bytes.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use ite_core::time::parse_duration;
use ite_core::{Span, Value};

use super::ast::{Expr, ExprKind};
use super::lexer::{interpolation_end, tokenize};
use super::parser::{Lexeme, Parsed, Parser};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

impl<'s> Parser<'s> {
    pub fn number(&mut self) -> Parsed<Value> {
        let Lexeme { text, span, .. } = self.bump();
        let digits = text.replace('_', "");
        let value = if let Some(hex) = digits.strip_prefix("0x") {
            i128::from_str_radix(hex, 16).ok().map(Value::Int)
        } else if digits.bytes().all(|b| b.is_ascii_digit()) {
            match digits.parse() {
                Ok(n) => Some(Value::Int(n)),
                Err(_) => return self.error(span, "this integer is too large"),
            }
        } else if let Ok(x) = digits.parse::<f64>() {
            if x.is_infinite() {
                return self.error(span, "this number is too large: write `inf` for infinity");
            }
            Some(Value::Float(x))
        } else {
            parse_duration(text).map(Value::Duration)
        };
        match value {
            Some(value) => Ok(value),
            None => self.error(
                span,
                "this is no number, and no duration: the units are ns, us, ms, s, m, h and d, from 1ns to 10,000 years",
            ),
        }
    }

    pub fn string(&mut self) -> Parsed<Expr<'s>> {
        let Lexeme { text, span, .. } = self.bump();
        if self.source.is_damaged(text) {
            return self.damaged(span);
        }
        let (prefix, content) = text[..text.len() - 1].split_once('"').unwrap_or_default();
        let compact = || content.split_whitespace().collect::<String>();
        let bytes = match prefix {
            "" if content.contains(['\\', '$']) => return self.interpolated(span),
            "hex" => hex::decode(compact()).map_err(|error| error.to_string()),
            "base64" => BASE64
                .decode(compact().replace('-', "+").replace('_', "/"))
                .map_err(|error| error.to_string()),
            _ => return Ok(Expr { kind: ExprKind::Literal(content.into()), span }),
        };
        match bytes {
            Ok(bytes) => Ok(Expr { kind: ExprKind::Literal(Value::Bytes(bytes.into())), span }),
            Err(cause) => self.error(span, format!("this is not {prefix}: {cause}")),
        }
    }

    fn interpolated(&mut self, span: Span) -> Parsed<Expr<'s>> {
        let all = &self.source.text[..span.end as usize - 1];
        let literal = |text: String| Expr { kind: ExprKind::Literal(text.into()), span };
        let (mut parts, mut text) = (Vec::new(), String::new());
        let mut at = span.start as usize + 1;
        while let Some(c) = all[at..].chars().next() {
            let here = |length: usize| Span { start: at as u32, end: (at + length) as u32, ..span };
            if all[at..].starts_with("${") {
                let Some(end) = interpolation_end(all.as_bytes(), at + 2, 0) else {
                    return self.error(here(2), "this `${` is never closed");
                };
                parts.push(literal(std::mem::take(&mut text)));
                parts.push(self.embedded(Span {
                    start: at as u32 + 2,
                    end: end as u32,
                    ..span
                })?);
                at = end + 1;
            } else if c == '\\' {
                let Some((c, length)) = escape(&all[at..]) else {
                    let message = "unknown escape: write `\\\\` for a backslash, and hex\"…\" for bytes above `\\x7f`";
                    return self.error(here(2), message);
                };
                text.push(c);
                at += length;
            } else {
                text.push(c);
                at += c.len_utf8();
            }
        }
        if parts.is_empty() {
            return Ok(literal(text));
        }
        parts.push(literal(text));
        Ok(Expr { kind: ExprKind::Text(parts), span })
    }

    /// Parses the expression inside `${…}`.
    fn embedded(&mut self, span: Span) -> Parsed<Expr<'s>> {
        let tokens = tokenize(&self.source.text, span.range());
        let mut inner = Parser::new(self.source, span.file, &tokens, span.start);
        inner.depth = self.depth;
        let expr = inner.expr().and_then(|expr| match inner.at_end() {
            true => Ok(expr),
            false => inner.expected("`}`"),
        });
        self.errors.append(&mut inner.errors);
        expr
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let simple = match text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'0' => '\0',
        c @ (b'\\' | b'"' | b'\'' | b'$') => char::from(*c),
        b'x' => {
            let byte = u8::from_str_radix(text.get(2..4)?, 16).ok().filter(u8::is_ascii)?;
            return Some((byte.into(), 4));
        }
        b'u' => {
            let (digits, length) = match text[2..].strip_prefix('{') {
                Some(rest) => rest.split_once('}').map(|(digits, _)| (digits, digits.len() + 4))?,
                None => (text.get(2..6)?, 6),
            };
            return Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length));
        }
        _ => return None,
    };
    Some((simple, 2))
}
