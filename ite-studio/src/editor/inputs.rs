//! The controls of a form, made from the IDL's fields, and the values that they stand for.

use askama::Template;
use ite_core::diagnostic::quoted;
use ite_core::interface::{Field, Kind, Scalar};
use ite_core::{Interface, Value};
use ite_lang::syntax::ast::{Entry, Expr, ExprKind, Parameter, TypeName};
use ite_lang::syntax::tokenize;

use super::examples::{sample, spelt};
use crate::diagram::on_one_line;
use crate::web::{Fields, Outcome, Problem};

/// Messages that lie deeper, or that would make a form longer, are written as formulas.
const MAX_DEPTH: usize = 2;
const MAX_INPUTS: usize = 60;

/// The operators of a pattern, with their words.
const OPERATORS: [(&str, &str); 7] = [
    ("", "is"),
    ("!=", "is not"),
    ("<", "is below"),
    ("<=", "is at most"),
    (">", "is above"),
    (">=", "is at least"),
    ("~", "matches"),
];

#[derive(Clone, PartialEq)]
pub enum Control {
    /// Each choice as a test writes it.
    Menu(Vec<String>),
    Number {
        min: String,
        max: String,
        is_whole: bool,
    },
    Text {
        maxlen: Option<u64>,
        is_secret: bool,
    },
    Formula,
}

/// One row of a form. Its fields are `v.KEY` for the control, `f.KEY` to take the formula `x.KEY` instead, and `o.KEY`.
#[derive(Template)]
#[template(path = "editor/input.html")]
pub struct Input {
    /// Tells the form's parts apart.
    part: &'static str,
    /// The names that lead to it in its message.
    pub path: Vec<String>,
    pub label: String,
    ty: String,
    pub help: String,
    control: Control,
    is_required: bool,
    /// What is sent if it is left empty.
    preset: String,
    /// How a formula for it may look.
    sample: String,
    /// Only in a pattern.
    operator: Option<String>,
    value: String,
    /// The value as it is written.
    formula: String,
    is_formula: bool,
}

/// Whether a formula stays one value when it is put between brackets.
fn is_one_value(text: &str) -> bool {
    let depth = tokenize(text, 0..text.len()).iter().try_fold(0u32, |depth, token| {
        match &text[token.range()] {
            "(" | "[" | "{" => Some(depth + 1),
            ")" | "]" | "}" => depth.checked_sub(1),
            "," | ";" if depth == 0 => None,
            _ => Some(depth),
        }
    });
    depth == Some(0)
}

fn scalar_control(scalar: Scalar) -> Control {
    match (scalar, scalar.integers()) {
        (Scalar::Bool, _) => Control::Menu(vec!["true".to_owned(), "false".to_owned()]),
        (Scalar::String | Scalar::Bytes, _) => Control::Text { maxlen: None, is_secret: false },
        (_, Some(range)) => Control::Number {
            min: range.start().to_string(),
            max: range.end().to_string(),
            is_whole: true,
        },
        _ => Control::Number { min: String::new(), max: String::new(), is_whole: false },
    }
}

pub fn control_of(ty: &TypeName) -> Control {
    Scalar::named(if ty.path == "int" { "int64" } else { &ty.path })
        .map_or(Control::Formula, scalar_control)
}

/// In a pattern, annotations set no bounds: a test may expect any value.
fn control(interface: &Interface, field: &Field, in_pattern: bool) -> Control {
    let limits = field.limits();
    match (field.kind, interface.scalar(field.kind).map(scalar_control)) {
        _ if field.is_collection() => Control::Formula,
        _ if !limits.cases.is_empty() => {
            Control::Menu(limits.cases.iter().map(|case| spelt(interface, case)).collect())
        }
        _ if limits.converter.is_some() && !in_pattern => {
            Control::Text { maxlen: None, is_secret: limits.secret }
        }
        (Kind::Enum(id), _) => {
            Control::Menu(interface[id].values.iter().map(|value| value.name.clone()).collect())
        }
        (_, Some(Control::Text { .. })) => Control::Text {
            maxlen: limits.maxlen.filter(|_| !in_pattern),
            is_secret: limits.secret,
        },
        (_, Some(Control::Number { is_whole, .. }))
            if let Some((min, max)) = limits.range.as_ref().filter(|_| !in_pattern) =>
        {
            Control::Number { min: spelt(interface, min), max: spelt(interface, max), is_whole }
        }
        (_, other) => other.unwrap_or(Control::Formula),
    }
}

pub fn entry_named<'a>(entries: &'a [Entry<'a>], name: &str) -> Option<&'a Entry<'a>> {
    entries.iter().find(|entry| entry.key.as_ref().and_then(Expr::as_name) == Some(name))
}

/// Makes the rows of one part of a form.
pub struct Rows<'a> {
    pub interface: &'a Interface,
    pub text: &'a str,
    pub part: &'static str,
    pub in_pattern: bool,
    pub inputs: Vec<Input>,
}

impl Rows<'_> {
    pub fn fields<'f>(
        &mut self,
        fields: impl IntoIterator<Item = &'f Field>,
        entries: &[Entry],
        path: &[String],
    ) {
        for field in fields.into_iter().filter(|field| !field.limits().hidden) {
            let path = [path, std::slice::from_ref(&field.name)].concat();
            let given = entry_named(entries, &field.name).map(|entry| &entry.value);
            let message = field.kind.message().map(|id| &self.interface[id]).filter(|message| {
                let fits = path.len() <= MAX_DEPTH
                    && self.inputs.len() + message.fields.len() <= MAX_INPUTS;
                fits && message.well_known.is_none()
                    && !message.fields.is_empty()
                    && !field.is_collection()
                    && field.limits().converter.is_none()
            });
            match (message, given.map(|value| &value.kind)) {
                (Some(message), None) => self.fields(&message.fields, &[], &path),
                (Some(message), Some(ExprKind::Braces(inner))) => {
                    self.fields(&message.fields, inner, &path)
                }
                _ => self.field(field, given, path),
            }
        }
    }

    pub fn field(&mut self, field: &Field, given: Option<&Expr>, path: Vec<String>) {
        let (interface, is_sent) = (self.interface, !self.in_pattern);
        let mut input = self.row(path, control(interface, field, self.in_pattern), given);
        input.ty = interface.type_name(field);
        if let Some((min, max)) = field.limits().range.as_ref().filter(|_| is_sent) {
            input.ty += &format!(", {} to {}", spelt(interface, min), spelt(interface, max));
        }
        input.help.clone_from(&field.doc);
        input.sample = sample(interface, field);
        if field.oneof.is_some() && is_sent {
            input.ty += ", one of a choice";
        }
        input.is_required = is_sent && field.is_required() && input.path.len() == 1;
        input.preset = field
            .preset()
            .filter(|_| is_sent && !field.limits().secret)
            .map(|value| spelt(interface, value))
            .unwrap_or_default();
        self.inputs.push(input);
    }

    pub fn parameter(&mut self, parameter: &Parameter, entries: &[Entry], declared_in: &str) {
        let name = parameter.name.text;
        let mut input = self.row(
            vec![name.to_owned()],
            control_of(&parameter.ty),
            entry_named(entries, name).map(|entry| &entry.value),
        );
        input.ty.clone_from(&parameter.ty.path);
        input.is_required = parameter.default.is_none();
        input.preset = parameter
            .default
            .as_ref()
            .map_or("", |value| &declared_in[value.span.range()])
            .to_owned();
        self.inputs.push(input);
    }

    /// A row that takes any text of the language.
    pub fn formula(&mut self, name: &str, label: &str, help: &str, written: &str) {
        let mut input = self.row(vec![name.to_owned()], Control::Formula, None);
        (input.label, input.help, input.operator, input.formula) =
            (label.to_owned(), help.to_owned(), None, on_one_line(written));
        self.inputs.push(input);
    }

    pub fn menu(&mut self, name: &str, label: &str, choices: Vec<String>, chosen: &str) {
        let mut input = self.row(vec![name.to_owned()], Control::Menu(choices), None);
        (input.label, input.operator, input.value) = (label.to_owned(), None, chosen.to_owned());
        self.inputs.push(input);
    }

    fn row(&self, path: Vec<String>, control: Control, given: Option<&Expr>) -> Input {
        let (operator, given) = match given.map(|value| &value.kind) {
            Some(ExprKind::Compare(relation, value)) if relation.symbol() != "==" => {
                (relation.symbol(), Some(&**value))
            }
            Some(ExprKind::Search(value)) => ("~", Some(&**value)),
            _ => ("", given),
        };
        let written = given.map_or("", |value| &self.text[value.span.range()]);
        let value = match (&control, given.map(|value| &value.kind)) {
            (Control::Formula, _) => None,
            (_, None) => Some(String::new()),
            (Control::Menu(choices), _) if choices.iter().any(|choice| choice == written) => {
                Some(written.to_owned())
            }
            (Control::Number { .. }, _) if is_number(written) => Some(written.to_owned()),
            // A pattern for the empty text differs from no pattern, and an empty control means none.
            (Control::Text { .. }, Some(ExprKind::Literal(Value::Str(own))))
                if !own.contains(char::is_control) && !(own.is_empty() && self.in_pattern) =>
            {
                Some(own.to_string())
            }
            _ => None,
        };
        Input {
            part: self.part,
            label: if path.is_empty() { "reply".to_owned() } else { path.join(".") },
            path,
            ty: String::new(),
            help: String::new(),
            control,
            is_required: false,
            preset: String::new(),
            sample: String::new(),
            operator: self.in_pattern.then(|| operator.to_owned()),
            is_formula: value.is_none(),
            value: value.unwrap_or_default(),
            formula: on_one_line(written),
        }
    }
}

/// Whether both a test and a browser read it as a number.
fn is_number(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    digits.starts_with(|c: char| c.is_ascii_digit())
        && digits.ends_with(|c: char| c.is_ascii_digit())
        && digits.parse::<f64>().is_ok()
}

impl Input {
    fn key(&self) -> String {
        format!("{}.{}", self.part, self.path.join("."))
    }

    fn is_secret_literal(&self) -> bool {
        matches!(self.control, Control::Text { is_secret: true, .. }) && self.formula.ends_with('"')
    }

    fn operators(&self) -> impl Iterator<Item = &'static (&'static str, &'static str)> {
        OPERATORS.iter().filter(|(symbol, _)| match (*symbol, &self.control) {
            _ if self.operator.as_deref() == Some(symbol) => true,
            ("" | "!=", _) | (_, Control::Formula) => true,
            ("~", control) => matches!(control, Control::Text { .. }),
            (_, control) => matches!(control, Control::Number { .. }),
        })
    }

    /// The text that the user has put in place of the old one, which is empty to leave the value out.
    pub fn change(&self, fields: &Fields) -> Outcome<Option<String>> {
        let field = |sort: &str| fields.find(&format!("{sort}.{}", self.key()));
        let is_formula = self.control == Control::Formula || field("f").is_some();
        let Some(value) = field(if is_formula { "x" } else { "v" }) else { return Ok(None) };
        let operator = self.operator.as_deref().map(|old| field("o").unwrap_or(old));
        if (is_formula, value, operator)
            == (
                self.is_formula,
                if is_formula { &self.formula } else { &self.value },
                self.operator.as_deref(),
            )
        {
            return Ok(None);
        }
        let text = match &self.control {
            _ if is_formula && !is_one_value(value) => {
                let sample = if self.sample.is_empty() {
                    String::new()
                } else {
                    format!(", such as {}", self.sample)
                };
                return Err(Problem::invalid(format!("`{}` takes one value{sample}", self.label)));
            }
            _ if is_formula => on_one_line(value),
            Control::Text { .. } if self.is_required || !value.is_empty() => quoted(value),
            Control::Number { min, max, .. } if !value.is_empty() => {
                let text = value.trim().replacen("-.", "-0.", 1);
                let text = if text.starts_with('.') { format!("0{text}") } else { text };
                let number = |text: &str| {
                    text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Float)).ok()
                };
                let is_below = |a: &str, b: &str| {
                    number(a)
                        .zip(number(b))
                        .is_some_and(|(a, b)| a.compare(&b).is_some_and(|order| order.is_lt()))
                };
                if !is_number(&text) || is_below(&text, min) || is_below(max, &text) {
                    let range = if min.is_empty() {
                        String::new()
                    } else {
                        format!(" from {min} to {max}")
                    };
                    return Err(Problem::invalid(format!("`{}` is a number{range}", self.label)));
                }
                text
            }
            Control::Menu(choices)
                if !value.is_empty() && !choices.iter().any(|choice| choice == value) =>
            {
                return Err(Problem::invalid(format!("{value} is no case of `{}`", self.label)));
            }
            _ => value.to_owned(),
        };
        Ok(Some(match operator {
            Some(symbol) if !symbol.is_empty() && !text.is_empty() => format!("{symbol} {text}"),
            _ => text,
        }))
    }
}
