//! The one evaluator, which folds constants for the compiler and computes for the engine.

mod arithmetic;
mod cell;
mod convert;
mod inside;

use std::cell::Cell;
use std::fmt;

use bytes::Bytes;

use crate::expr::{Binary, Expr, Input, Slot, Unary};
use crate::interface::{Interface, MessageId};
use crate::{Value, wire};

/// The most bytes in a string, and elements in a list, that a test may build.
pub const MAX_LENGTH: usize = 256 << 20;

/// The most elements that the lists of one expression may be made from.
const MAX_ROUNDS: u32 = 10_000_000;

/// A bound value, and those that are bound around it.
pub struct Local<'a> {
    number: u32,
    value: Value,
    outer: Option<&'a Local<'a>>,
    rounds: &'a Cell<u32>,
}

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// It reads a variable whose step failed, which only cleanup can do.
    Unset,
    Invalid(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::Unset => f.write_str("this needs the result of a step that failed"),
            Fault::Invalid(cause) => f.write_str(cause),
        }
    }
}

impl From<String> for Fault {
    fn from(cause: String) -> Fault {
        Fault::Invalid(cause)
    }
}

pub type Evaluated<T = Value> = Result<T, Fault>;

/// The head of a counted loop: whether a round is left, whose element is then set.
pub fn iterate(
    slots: &mut [Value],
    over: Slot,
    counter: Slot,
    element: Option<Slot>,
) -> Evaluated<bool> {
    let round = slots[counter.index()].as_int().ok_or(Fault::Unset)?;
    let item = match &slots[over.index()] {
        Value::Int(rounds) if *rounds < 0 => {
            return Err(format!("a loop cannot run {rounds} times").into());
        }
        Value::Int(rounds) => (round < *rounds).then_some(Value::Absent),
        Value::List(items) => items.get(round as usize).cloned(),
        _ => return Err(Fault::Unset),
    };
    let Some(item) = item else { return Ok(false) };
    slots[counter.index()] = Value::Int(round + 1);
    if let Some(slot) = element {
        slots[slot.index()] = item;
    }
    Ok(true)
}

/// The world outside a test.
pub trait Host: Sync {
    fn env(&self, name: &str) -> Evaluated;
    fn file(&self, folder: &str, path: &str) -> Evaluated<Bytes>;
    /// The encoded message of this type that a converter makes of `text`.
    fn convert(&self, message: &str, name: &str, text: &str) -> Evaluated<Bytes>;
    fn uuid(&self) -> String;
    /// Nanoseconds since 1970.
    fn now(&self) -> i128;
    /// Nanoseconds since some fixed moment.
    fn clock(&self) -> i128;
}

/// All that an expression can refer to.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub interface: &'a Interface,
    pub slots: &'a [Value],
    pub constants: &'a [Evaluated],
    pub host: Option<&'a dyn Host>,
    pub local: Option<&'a Local<'a>>,
}

impl<'a> Scope<'a> {
    /// A scope in which only literals have a value.
    pub fn empty(interface: &'a Interface) -> Self {
        Scope { interface, slots: &[], constants: &[], host: None, local: None }
    }

    pub fn eval(&self, expr: &Expr) -> Evaluated {
        let interface = self.interface;
        match expr {
            Expr::Literal(value) => Ok(value.clone()),
            Expr::Slot(slot) => match self.slots.get(slot.index()) {
                None | Some(Value::Absent) => Err(Fault::Unset),
                Some(value) => Ok(value.clone()),
            },
            Expr::Constant(id) => {
                self.constants.get(id.index()).cloned().unwrap_or(Err(Fault::Unset))
            }
            Expr::Field(base, index) | Expr::Observe(base, index) => match self.eval(base)? {
                Value::Message(m) if matches!(expr, Expr::Field(..)) => {
                    Ok(m.read(interface, *index))
                }
                Value::Message(m) => Ok(m.observe(interface, *index)),
                other => Err(self.unfit(&other, "has no fields")),
            },
            Expr::Index(base, index) => self.index(&self.eval(base)?, &self.eval(index)?),
            Expr::List(items) => {
                items.iter().map(|item| self.eval(item)).collect::<Evaluated<_>>().map(Value::list)
            }
            Expr::Map(entries) => entries
                .iter()
                .map(|(key, value)| Ok((self.eval(key)?, self.eval(value)?)))
                .collect::<Evaluated<_>>()
                .map(Value::map),
            Expr::Message(id, fields) => {
                let fields = fields.iter().map(|field| Ok((field.index, self.eval(&field.value)?)));
                self.message(*id, fields.collect::<Evaluated<_>>()?)
            }
            Expr::Text(parts) => {
                let mut text = String::new();
                for part in parts {
                    text.push_str(&self.text(&self.eval(part)?)?);
                    within_limit(text.len())?;
                }
                Ok(text.into())
            }
            Expr::Unary(op, operand) => self.unary(*op, self.eval(operand)?),
            Expr::Binary(op, left, right) => match (op, self.eval(left)?) {
                (Binary::And, decided @ Value::Bool(false))
                | (Binary::Or, decided @ Value::Bool(true)) => Ok(decided),
                (Binary::And | Binary::Or, _) => self.eval(right),
                (Binary::Compare(relation), left) => {
                    Ok(Value::Bool(relation.holds(&left, &self.eval(right)?)))
                }
                (Binary::In, left) => self.contains(&self.eval(right)?, &left).map(Value::Bool),
                (_, left) => self.arithmetic(*op, &left, &self.eval(right)?),
            },
            Expr::Convert(conversion, value) => self.convert(conversion, self.eval(value)?),
            Expr::Admit { message, field, value } => {
                let value = self.eval(value)?;
                interface.admit(&interface[*message].fields[*field as usize], &value, true)?;
                Ok(value)
            }
            Expr::Pack { any, content, url, value } => {
                let bytes = wire::encode(interface, *content, &self.eval(value)?)?;
                Ok(Value::message(
                    interface,
                    *any,
                    vec![(0, url.as_str().into()), (1, Value::Bytes(bytes))],
                ))
            }
            Expr::Input(input) => self.input(input),
            Expr::Local(number) => {
                let mut all = std::iter::successors(self.local, |local| local.outer);
                all.find(|local| local.number == *number)
                    .map(|local| local.value.clone())
                    .ok_or(Fault::Unset)
            }
            Expr::Let(number, parts) => {
                self.with(*number, self.eval(&parts[0])?, &Cell::new(0), |scope| {
                    scope.eval(&parts[1])
                })
            }
            Expr::Each(number, parts) => self.each(*number, parts),
            Expr::Replace(parts) => {
                self.replace(self.eval(&parts[0])?, self.eval(&parts[1])?, self.eval(&parts[2])?)
            }
        }
    }

    /// `rounds` counts for an expression that no other holds.
    fn with<T>(
        &self,
        number: u32,
        value: Value,
        rounds: &Cell<u32>,
        then: impl FnOnce(&Scope) -> Evaluated<T>,
    ) -> Evaluated<T> {
        let rounds = self.local.map_or(rounds, |outer| outer.rounds);
        if rounds.replace(rounds.get() + 1) >= MAX_ROUNDS {
            return Err(
                format!("the expression goes through more than {MAX_ROUNDS} elements").into()
            );
        }
        then(&Scope { local: Some(&Local { number, value, outer: self.local, rounds }), ..*self })
    }

    fn each(&self, number: u32, [list, condition, element]: &[Expr; 3]) -> Evaluated {
        let (list, rounds, mut made) = (self.eval(list)?, Cell::new(0), Vec::new());
        let Value::List(items) = &list else { return Err(self.unfit(&list, "is no list")) };
        for item in items.iter() {
            made.extend(self.with(number, item.clone(), &rounds, |scope| {
                scope.eval(condition)?.is_true().then(|| scope.eval(element)).transpose()
            })?);
        }
        Ok(Value::list(made))
    }

    fn replace(&self, base: Value, index: Value, element: Value) -> Evaluated {
        match &base {
            Value::Map(entries) => {
                Ok(Value::map(entries.iter().cloned().chain([(index, element)]).collect()))
            }
            Value::List(items) => {
                self.index(&base, &index)?;
                let (mut items, at) = (items.to_vec(), index.as_int().unwrap_or(0) as usize);
                items.splice(at..=at, Some(element).filter(|own| !matches!(own, Value::Absent)));
                Ok(Value::list(items))
            }
            _ => Err(self.unfit(&base, "is no list or map")),
        }
    }

    fn contains(&self, whole: &Value, part: &Value) -> Evaluated<bool> {
        match (whole, whole.as_bytes().zip(part.as_bytes())) {
            (Value::List(items), _) => Ok(items.iter().any(|item| item.equals(part))),
            (Value::Map(_), _) => Ok(whole.entry(part).is_some()),
            (_, Some((text, part))) => Ok(memchr::memmem::find(text, part).is_some()),
            _ => Err(self.unfit(whole, "has nothing in it")),
        }
    }

    fn message(&self, id: MessageId, fields: Vec<(u32, Value)>) -> Evaluated {
        for (index, value) in &fields {
            self.interface.admit(&self.interface[id].fields[*index as usize], value, false)?;
        }
        Ok(Value::message(self.interface, id, fields))
    }

    fn index(&self, base: &Value, index: &Value) -> Evaluated {
        let at = index.as_int().and_then(|at| usize::try_from(at).ok());
        let found = match base {
            Value::List(items) => at.and_then(|at| items.get(at).cloned()),
            Value::Bytes(bytes) => at.and_then(|at| bytes.get(at)).map(|b| Value::Int((*b).into())),
            Value::Map(_) => base.entry(index).cloned(),
            _ => return Err(self.unfit(base, "is no list or map")),
        };
        found.ok_or_else(|| {
            let index = index.display(self.interface);
            match (base, base.length().unwrap_or(0)) {
                (Value::Map(_), _) => format!("the map has no key {index}").into(),
                (_, length) => {
                    format!("index {index} is out of range: the length is {length}").into()
                }
            }
        })
    }

    fn unary(&self, op: Unary, value: Value) -> Evaluated {
        match (op, &value) {
            (Unary::Not, Value::Bool(b)) => Ok(Value::Bool(!b)),
            (Unary::Negate, Value::Float(x)) => Ok(Value::Float(-x)),
            (Unary::Negate, Value::Single(x)) => Ok(Value::Single(-x)),
            (Unary::Negate, Value::Duration(n)) => Ok(Value::Duration(-n)),
            (Unary::Negate, _) => self.arithmetic(Binary::Subtract, &Value::Int(0), &value),
            (Unary::ErrorCode, Value::Error(error)) => Ok(error.name.as_str().into()),
            (Unary::ErrorMessage, Value::Error(error)) => Ok(error.message.as_str().into()),
            (Unary::ErrorDetails, Value::Error(error)) => error
                .detail_list()
                .ok_or_else(|| self.unfit(&value, "has details that are no google.rpc.Status")),
            (Unary::ErrorCode | Unary::ErrorMessage | Unary::ErrorDetails, _) => {
                Err(self.unfit(&value, "is no error"))
            }
            (Unary::Zeros, _) => {
                let length = value
                    .as_int()
                    .and_then(|n| usize::try_from(n).ok())
                    .ok_or_else(|| self.unfit(&value, "is no length"))?;
                within_limit(length).map(|()| Value::Bytes(vec![0; length].into()))
            }
            (Unary::ParseJson, _) => serde_json::from_slice(value.as_bytes().unwrap_or_default())
                .map(inside::from_json)
                .map_err(|error| format!("this is no JSON: {error}").into()),
            (Unary::Not, _) => Err(self.unfit(&value, "is no boolean")),
            (Unary::Length, _) => match value.length() {
                Some(length) => Ok(Value::Int(length as i128)),
                None => Err(self.unfit(&value, "has no length")),
            },
        }
    }

    fn input(&self, input: &Input) -> Evaluated {
        let host = self.host.ok_or(Fault::Unset)?;
        match input {
            Input::Env(name) | Input::Secret(name) => host.env(name),
            Input::File { folder, path } => {
                host.file(folder, &self.text(&self.eval(path)?)?).map(Value::Bytes)
            }
            Input::Converted { message, name, text } => {
                let bytes = host.convert(
                    &self.interface[*message].name,
                    name,
                    &self.text(&self.eval(text)?)?,
                )?;
                Ok(wire::decode(self.interface, *message, &bytes)?)
            }
            Input::Uuid => Ok(host.uuid().into()),
            Input::Now => Ok(Value::Timestamp(host.now())),
            Input::Clock => Ok(Value::Duration(host.clock())),
        }
    }

    fn unfit(&self, value: &Value, why: &str) -> Fault {
        format!("{} {why}", value.display(self.interface)).into()
    }
}

fn within_limit(length: usize) -> Evaluated<()> {
    match length <= MAX_LENGTH {
        true => Ok(()),
        false => {
            Err(format!("the value is larger than the limit of {} MiB", MAX_LENGTH >> 20).into())
        }
    }
}
