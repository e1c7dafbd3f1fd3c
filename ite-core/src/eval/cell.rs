//! The text of a table's cell, read as the type that it fills.

use super::{Evaluated, Scope};
use crate::expr::CellSort;
use crate::{Value, time};

impl Scope<'_> {
    pub(super) fn cell(&self, sort: CellSort, value: &Value) -> Evaluated {
        let text = self.text(value)?;
        let text = text.trim();
        let (read, why) = match sort {
            CellSort::Bool => (boolean(text).map(Value::Bool), "is neither true nor false"),
            CellSort::Int => {
                (integer(text).map(Value::Int), "is no integer: format the cell as plain digits")
            }
            CellSort::Float if is_ambiguous(text) => {
                (None, "could have a decimal comma or a thousands separator")
            }
            CellSort::Float => {
                (text.replacen(',', ".", 1).parse().ok().map(Value::Float), "is no number")
            }
            CellSort::Duration => (
                time::parse_duration(&text.replace(' ', "")).map(Value::Duration),
                "is no duration, such as 5s",
            ),
            CellSort::Enum(id) => {
                let declared = &self.interface[id];
                let alike: Vec<_> = declared
                    .values
                    .iter()
                    .filter(|own| own.name.eq_ignore_ascii_case(text))
                    .collect();
                let number = declared
                    .number_of(text)
                    .or(alike.first().filter(|_| alike.len() == 1).map(|own| own.number));
                let why = format!("is no value of `{}`", declared.short_name());
                return number
                    .or(text.parse().ok())
                    .map(|number| Value::Enum(id, number))
                    .ok_or_else(|| self.unfit(value, &why));
            }
        };
        read.ok_or_else(|| self.unfit(value, why))
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// `1.000` and `1E+15` are refused, because a spreadsheet may have grouped or dropped digits. So is
/// `1.0` with more digits than a float keeps.
fn integer(text: &str) -> Option<i128> {
    let whole = text
        .split_once(['.', ','])
        .filter(|(whole, rest)| matches!(*rest, "0" | "00") && whole.len() <= 15);
    let text = whole.map_or(text, |(whole, _)| whole);
    let number = text
        .strip_prefix("0x")
        .map_or_else(|| text.parse().ok(), |hex| i128::from_str_radix(hex, 16).ok());
    number.filter(|number| crate::value::INTEGERS.contains(number))
}

/// `1,500`
fn is_ambiguous(text: &str) -> bool {
    text.trim_start_matches('-').split_once(',').is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len()) && whole != "0" && rest.len() == 3
    })
}
