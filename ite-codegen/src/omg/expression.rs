//! Constant expressions, of declarations and of `#if`.

use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token};
use crate::decl;

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Int(i128),
    Float(f64),
    Bool(bool),
    Char(u32),
    String(String),
    /// An enumeration's scoped name, and the position of one of its values.
    Enumerator(String, u32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// With the mask under which `~` works, or 0 for a signed type.
    Declaration(i128),
    /// Inside `<…>`, where `>>` may close two brackets.
    Bound,
    /// With C's further operators.
    Condition,
    /// A part of a condition whose value does not count, so that it cannot divide by zero.
    Skipped,
}

/// Reads a name, and gives its value.
type Resolve<'r> = &'r dyn Fn(&mut Cursor) -> Parsed<Constant>;

pub fn evaluate(cursor: &mut Cursor, mode: Mode, resolve: Resolve) -> Parsed<Constant> {
    let value = binary(cursor, mode, resolve, 0)?;
    if !matches!(mode, Mode::Condition | Mode::Skipped) || !cursor.eat("?") {
        return Ok(value);
    }
    let holds = value != Constant::Int(0);
    cursor.enter()?;
    let first = evaluate(cursor, if holds { mode } else { Mode::Skipped }, resolve)?;
    cursor.expect(":")?;
    let second = evaluate(cursor, if holds { Mode::Skipped } else { mode }, resolve)?;
    cursor.leave();
    Ok(if holds { first } else { second })
}

/// The next operator, with its precedence.
fn operator(cursor: &Cursor, mode: Mode) -> Option<(&'static str, u8)> {
    const ALL: [&[&str]; 10] = [
        &["||"],
        &["&&"],
        &["|"],
        &["^"],
        &["&"],
        &["==", "!="],
        &["<", ">", "<=", ">="],
        &["<<", ">>"],
        &["+", "-"],
        &["*", "/", "%"],
    ];
    let (first, second, third) = (cursor.peek(), cursor.ahead(1), cursor.ahead(2));
    let shift = first.is(">")
        && second.is(">")
        && second.joined
        && (mode != Mode::Bound || third.kind == Kind::Number || third.is("("));
    let text = if shift { ">>" } else { &first.text };
    let (level, found) = (1..)
        .zip(ALL)
        .find_map(|(level, group)| Some((level, *group.iter().find(|known| **known == text)?)))?;
    (matches!(mode, Mode::Condition | Mode::Skipped) || !matches!(level, 1 | 2 | 6 | 7))
        .then_some((found, level))
}

fn binary(cursor: &mut Cursor, mode: Mode, resolve: Resolve, floor: u8) -> Parsed<Constant> {
    let mut left = unary(cursor, mode, resolve)?;
    while let Some((op, level)) = operator(cursor, mode).filter(|(_, level)| *level > floor) {
        let token = cursor.bump();
        cursor.position += usize::from(op == ">>");
        let decided =
            (op == "&&" && left == Constant::Int(0)) || (op == "||" && left != Constant::Int(0));
        let right = binary(cursor, if decided { Mode::Skipped } else { mode }, resolve, level)?;
        let result =
            apply(op, &left, &right).or((mode == Mode::Skipped).then_some(Constant::Int(0)));
        left = result.ok_or_else(|| {
            cursor.error(&token, format!("`{op}` has no result for these values"))
        })?;
    }
    Ok(left)
}

fn apply(op: &str, left: &Constant, right: &Constant) -> Option<Constant> {
    let float = |value: &Constant| match value {
        Constant::Int(n) => Some(*n as f64),
        Constant::Float(x) => Some(*x),
        _ => None,
    };
    let (&Constant::Int(a), &Constant::Int(b)) = (left, right) else {
        let (a, b) = (float(left)?, float(right)?);
        let result = [("+", a + b), ("-", a - b), ("*", a * b), ("/", a / b)]
            .into_iter()
            .find(|(known, _)| *known == op);
        return result.filter(|(_, x)| x.is_finite()).map(|(_, x)| Constant::Float(x));
    };
    let count = || u32::try_from(b).ok().filter(|count| *count < 64);
    let result = match op {
        "+" => a + b,
        "-" => a - b,
        "*" => a.checked_mul(b)?,
        "/" => a.checked_div(b)?,
        "%" => a.checked_rem(b)?,
        "<<" => a.checked_mul(1 << count()?)?,
        ">>" => a >> count()?,
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "||" => (a != 0 || b != 0).into(),
        "&&" => (a != 0 && b != 0).into(),
        _ => (op.contains('<') && a < b
            || op.contains('>') && a > b
            || op.ends_with('=') && (a == b) != (op == "!="))
            .into(),
    };
    ite_core::value::INTEGERS.contains(&result).then_some(Constant::Int(result))
}

fn unary(cursor: &mut Cursor, mode: Mode, resolve: Resolve) -> Parsed<Constant> {
    let token = cursor.peek().clone();
    if !matches!(&*token.text, "(" | "+" | "-" | "~" | "!") {
        return match (primary(cursor, resolve)?, mode) {
            (Constant::Char(code), Mode::Condition | Mode::Skipped) => {
                Ok(Constant::Int(code.into()))
            }
            (value, _) => Ok(value),
        };
    }
    cursor.bump();
    cursor.enter()?;
    let value = match token.is("(") {
        true => evaluate(
            cursor,
            if mode == Mode::Bound { Mode::Declaration(u32::MAX.into()) } else { mode },
            resolve,
        )?,
        false => unary(cursor, mode, resolve)?,
    };
    cursor.leave();
    Ok(match (&*token.text, value, mode) {
        ("(", value, _) => cursor.expect(")").map(|()| value)?,
        ("+", value @ (Constant::Int(_) | Constant::Float(_)), _) => value,
        ("-", Constant::Int(n), _) => Constant::Int(-n),
        ("-", Constant::Float(x), _) => Constant::Float(-x),
        ("~", Constant::Int(n), Mode::Declaration(mask @ 1..)) => Constant::Int(!n & mask),
        ("~", Constant::Int(n), _) => Constant::Int(!n),
        ("!", Constant::Int(n), Mode::Condition | Mode::Skipped) => Constant::Int((n == 0).into()),
        (op, ..) => {
            return Err(cursor.error(&token, format!("`{op}` has no result for this value")));
        }
    })
}

fn primary(cursor: &mut Cursor, resolve: Resolve) -> Parsed<Constant> {
    let token = cursor.peek().clone();
    match token.kind {
        Kind::Number => {
            number(&cursor.bump().text).ok_or_else(|| cursor.error(&token, "this is no number"))
        }
        Kind::String => string(cursor).map(Constant::String),
        Kind::Char => {
            let text = unquote(cursor)?;
            match text.chars().collect::<Vec<_>>()[..] {
                [c] => Ok(Constant::Char(c.into())),
                _ => Err(cursor.error(&token, "expected one character")),
            }
        }
        _ if cursor.eat("TRUE") || cursor.eat("FALSE") => Ok(Constant::Bool(token.is("TRUE"))),
        _ if token.kind == Kind::Word || token.is("::") => resolve(cursor),
        _ => Err(cursor.expected("a value")),
    }
}

fn number(text: &str) -> Option<Constant> {
    let is_hex = text.starts_with("0x") || text.starts_with("0X");
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    match digits.strip_suffix(['d', 'D']).filter(|_| !is_hex) {
        Some(fixed) => fixed.parse().ok().map(Constant::Float),
        None => match crate::proto::number(digits)? {
            decl::Constant::Int(n) => Some(Constant::Int(n)),
            decl::Constant::Float(x) => Some(Constant::Float(x)),
            _ => None,
        },
    }
}

/// One string, or several in a row.
pub fn string(cursor: &mut Cursor) -> Parsed<String> {
    if cursor.peek().kind != Kind::String {
        return Err(cursor.expected("a string"));
    }
    let mut text = String::new();
    while cursor.peek().kind == Kind::String {
        text.push_str(&unquote(cursor)?);
    }
    Ok(text)
}

fn unquote(cursor: &mut Cursor) -> Parsed<String> {
    if cursor.is_damaged(cursor.peek()) {
        return Err(cursor.expected("text"));
    }
    let token: Token = cursor.bump();
    let quoted = token.text.trim_start_matches('L').as_bytes();
    let bytes = crate::proto::unescape(&quoted[1..quoted.len() - 1])
        .ok_or_else(|| cursor.error(&token, "this has an unknown escape"))?;
    // An escaped byte is a Latin-1 character.
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| error.into_bytes().into_iter().map(char::from).collect()))
}
