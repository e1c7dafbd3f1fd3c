//! Changes to the annotations of a field.

use ite_core::interface::{Field, Limits};
use ite_core::{Interface, Value};

use super::types::Fields;
use super::{Affects, Differ, Impact};

impl Differ<'_> {
    pub(super) fn limit_changes(&mut self, fields: &Fields) {
        let &Fields { message, index, was, is, .. } = fields;
        let (old, new, before, after) = (self.old, self.new, was.limits(), is.limits());
        let refused = |limits| {
            Affects::Literals(
                message,
                index,
                Box::new(Field { limits: Some(Box::new(limits)), ..is.clone() }),
            )
        };
        let texts = |interface: &Interface, values: &[Value]| {
            values.iter().map(|value| value.display(interface).to_string()).collect::<Vec<_>>()
        };
        let (old_cases, new_cases) = (texts(old, &before.cases), texts(new, &after.cases));
        let gone: Vec<&str> = old_cases
            .iter()
            .filter(|case| !new_cases.is_empty() && !new_cases.contains(case))
            .map(String::as_str)
            .collect();
        let come: Vec<&str> =
            new_cases.iter().filter(|case| !old_cases.contains(case)).map(String::as_str).collect();
        let by_cases = || refused(Limits { cases: after.cases.clone(), ..Default::default() });
        if !gone.is_empty() {
            self.change(
                fields,
                "removed",
                &format!("loses the case {}", gone.join(", ")),
                Impact::Tests,
                by_cases(),
            );
        }
        match (old_cases.is_empty(), come.is_empty()) {
            (true, false) => {
                _ = self.change(
                    fields,
                    "changed",
                    &format!("now takes only {}", come.join(", ")),
                    Impact::Tests,
                    by_cases(),
                )
            }
            (false, false) => {
                _ = self.change(
                    fields,
                    "added",
                    &format!("gains the case {}", come.join(", ")),
                    Impact::Compatible,
                    Affects::Nothing,
                )
            }
            (false, true) if new_cases.is_empty() => {
                _ = self.change(
                    fields,
                    "changed",
                    "now takes any value",
                    Impact::Compatible,
                    Affects::Nothing,
                )
            }
            _ => {}
        }
        let bounds = |interface: &Interface, limits: &Limits| {
            let range = limits.range.as_ref().map(|(min, max)| {
                format!("the range {} to {}", min.display(interface), max.display(interface))
            });
            Some(
                range
                    .into_iter()
                    .chain(limits.maxlen.map(|most| format!("maxlen {most}")))
                    .collect::<Vec<_>>()
                    .join(" and "),
            )
            .filter(|text| !text.is_empty())
        };
        if bounds(old, before) != bounds(new, after) {
            let [is_now, was_then] = [bounds(new, after), bounds(old, before)]
                .map(|text| text.unwrap_or("no bounds".to_owned()));
            let at_most = |a: &Value, b: &Value| a.compare(b).is_some_and(|order| order.is_le());
            let wider = after.range.as_ref().is_none_or(|(min, max)| {
                before
                    .range
                    .as_ref()
                    .is_some_and(|own| at_most(min, &own.0) && at_most(&own.1, max))
            }) && after
                .maxlen
                .is_none_or(|most| !after.exact && before.maxlen.is_some_and(|own| own <= most));
            let by_bounds = refused(Limits { cases: Vec::new(), ..after.clone() });
            self.change(
                fields,
                "changed",
                &format!("has {is_now}, and had {was_then}"),
                if wider { Impact::Compatible } else { Impact::Tests },
                by_bounds,
            );
        }
        let preset = |interface: &Interface, field: &Field| {
            field
                .preset()
                .map_or("nothing".to_owned(), |value| value.display(interface).to_string())
        };
        if after.required && !was.is_required() {
            self.change(
                fields,
                "changed",
                "now has to be given",
                Impact::Tests,
                Affects::Omitting(message, Some(index)),
            );
        } else if preset(old, was) != preset(new, is) {
            let how = if after.secret {
                "has another default".to_owned()
            } else {
                format!(
                    "is sent as {} when left out, and was as {}",
                    preset(new, is),
                    preset(old, was)
                )
            };
            self.change(
                fields,
                "changed",
                &how,
                Impact::Tests,
                Affects::Omitting(message, Some(index)),
            );
        }
        if after.secret != before.secret {
            let how = if after.secret {
                "is now secret"
            } else {
                "is no longer secret, so reports show it"
            };
            self.change(fields, "changed", how, Impact::Compatible, Affects::Nothing);
        }
        if after.converter != before.converter {
            let impact =
                if before.converter.is_none() { Impact::Compatible } else { Impact::Tests };
            self.change(
                fields,
                "changed",
                "has another converter",
                impact,
                Affects::IfRefused(Box::new(Affects::Field(message, index))),
            );
        }
        if after.hidden && !before.hidden {
            self.change(
                fields,
                "removed",
                "is now hidden",
                Impact::Tests,
                Affects::IfRefused(Box::new(Affects::Field(message, index))),
            );
        }
    }
}
