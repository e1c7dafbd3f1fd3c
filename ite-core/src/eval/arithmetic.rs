use super::{Evaluated, Fault, Scope, within_limit};
use crate::Value;
use crate::expr::Binary;
use crate::time::{DURATIONS, TIMESTAMPS};
use crate::value::INTEGERS;

impl Scope<'_> {
    pub(super) fn arithmetic(&self, op: Binary, left: &Value, right: &Value) -> Evaluated {
        let fault = |what: &str| {
            let (left, right) = (left.display(self.interface), right.display(self.interface));
            Fault::Invalid(format!("{left} {} {right} {what}", op.symbol()))
        };
        let exact = |a: i128, b: i128, range: std::ops::RangeInclusive<i128>| {
            let result = match op {
                Binary::Divide | Binary::Remainder if b == 0 => {
                    return Err(fault("divides by zero"));
                }
                Binary::Add => a.checked_add(b),
                Binary::Subtract => a.checked_sub(b),
                Binary::Multiply => a.checked_mul(b),
                Binary::Divide => a.checked_div(b),
                _ => a.checked_rem(b),
            };
            result.filter(|n| range.contains(n)).ok_or_else(|| fault("overflows"))
        };
        match (left, right) {
            (Value::Int(a), Value::Int(b)) => exact(*a, *b, INTEGERS).map(Value::Int),
            (Value::Duration(a), Value::Duration(b) | Value::Int(b))
            | (Value::Int(a), Value::Duration(b))
            | (Value::Timestamp(a), Value::Timestamp(b)) => {
                exact(*a, *b, DURATIONS).map(Value::Duration)
            }
            (Value::Timestamp(a), Value::Duration(b))
            | (Value::Duration(a), Value::Timestamp(b)) => {
                exact(*a, *b, TIMESTAMPS).map(Value::Timestamp)
            }
            (Value::Str(a), Value::Str(b)) if op == Binary::Add => {
                within_limit(a.len() + b.len())?;
                Ok([&**a, &**b].concat().into())
            }
            (Value::List(a), Value::List(b)) if op == Binary::Add => {
                within_limit((a.len() + b.len()) * size_of::<Value>())?;
                Ok(Value::list([a.as_slice(), b].concat()))
            }
            _ => {
                match (left.as_bytes().zip(right.as_bytes()), left.as_float().zip(right.as_float()))
                {
                    (Some((a, b)), _) if op == Binary::Add => {
                        within_limit(a.len() + b.len())?;
                        Ok(Value::Bytes([a, b].concat().into()))
                    }
                    (_, Some((a, b))) => Ok(Value::Float(match op {
                        Binary::Add => a + b,
                        Binary::Subtract => a - b,
                        Binary::Multiply => a * b,
                        Binary::Divide => a / b,
                        _ => a % b,
                    })),
                    _ => Err(fault("is not defined")),
                }
            }
        }
    }
}
