//! Changes to messages and enumerations.

use std::ops::RangeInclusive;

use ite_core::interface::{EnumId, Field, Kind, Message, MessageId, Origin, Scalar, Shape};
use ite_core::{Interface, Value};

use super::protocols::pair;
use super::{Affects, Differ, Impact};

/// Scalars of one group have the same encoding.
fn encoding(kind: Kind) -> Option<u8> {
    let Kind::Scalar(scalar) = kind else { return None };
    Some(match scalar {
        Scalar::Int32 | Scalar::Int64 | Scalar::Uint32 | Scalar::Uint64 | Scalar::Bool => 0,
        Scalar::Sint32 | Scalar::Sint64 => 1,
        Scalar::Fixed32 | Scalar::Sfixed32 => 2,
        Scalar::Fixed64 | Scalar::Sfixed64 => 3,
        other => 4 + other as u8,
    })
}

/// Whether every number of `inner` lies in one of the ranges.
fn covers(ranges: &[RangeInclusive<i64>], inner: &RangeInclusive<i64>) -> bool {
    let mut next = *inner.start();
    while let Some(range) =
        ranges.iter().find(|range| range.contains(&next)).filter(|_| next <= *inner.end())
    {
        next = range.end().saturating_add(1).max(next);
        if *range.end() == i64::MAX {
            return true;
        }
    }
    next > *inner.end()
}

/// The pair of fields that is being compared.
pub struct Fields<'a> {
    pub message: MessageId,
    pub index: u32,
    pub was: &'a Field,
    pub is: &'a Field,
    pub subject: (&'static str, String),
    pub origin: Origin,
    /// Reference values never travel.
    pub travels: bool,
}

impl<'a> Differ<'a> {
    pub(super) fn message(&mut self, id: MessageId, new_id: MessageId, sent: bool) {
        let (before, after): (&Message, &Message) = (&self.old[id], &self.new[new_id]);
        if !self.seen_messages.insert((id, new_id)) {
            return;
        }
        let subject = |field: &Field| {
            (
                if sent { "parameter" } else { "reply field" },
                format!("{}.{}", before.name, field.name),
            )
        };
        let (wire, origin) =
            (if before.reference { Impact::Tests } else { Impact::Wire }, |field: &Field| Origin {
                line: field.line,
                ..after.origin
            });
        let [own, others] =
            [before, after].map(|message| (0..message.fields.len()).collect::<Vec<_>>());
        let (pairs, removed, added) = pair(
            &own,
            &others,
            |a, b| before.fields[a].name == after.fields[b].name,
            |a, b| before.fields[a].number == after.fields[b].number,
        );
        for (index, field) in removed.into_iter().map(|at| (at as u32, &before.fields[at])) {
            let reserved = covers(&after.reserved, &(field.number.into()..=field.number.into()))
                && field.shape != Shape::Required;
            let (how, impact) = if reserved || before.reference {
                ("is removed".to_owned(), Impact::Tests)
            } else {
                (format!("is removed, and its number {} is not reserved", field.number), wire)
            };
            self.note(
                "removed",
                subject(field),
                &how,
                impact,
                Affects::Field(id, index),
                Some(after.origin),
            );
        }
        for field in added.into_iter().map(|at| &after.fields[at]) {
            let (how, impact, affects) = match before
                .fields
                .iter()
                .find(|other| other.number == field.number && !before.reference)
            {
                Some(other) => (
                    format!("is added with the number that `{}` had", other.name),
                    wire,
                    Affects::Carrying(id),
                ),
                None if field.shape == Shape::Required && !before.reference => {
                    ("is added as required".to_owned(), wire, Affects::Carrying(id))
                }
                None if field.is_required() => {
                    ("is added as required".to_owned(), Impact::Tests, Affects::Omitting(id, None))
                }
                None => ("is added".to_owned(), Impact::Compatible, Affects::Nothing),
            };
            self.note("added", subject(field), &how, impact, affects, Some(origin(field)));
        }
        for (a, b) in pairs {
            let (was, is) = (&before.fields[a], &after.fields[b]);
            let fields = Fields {
                message: id,
                index: a as u32,
                was,
                is,
                subject: subject(was),
                origin: origin(is),
                travels: !before.reference,
            };
            self.wire_changes(&fields, [before, after]);
            self.limit_changes(&fields);
            match (was.kind, is.kind) {
                (Kind::Message(a), Kind::Message(b)) => self.pending.push((a, b, sent)),
                (Kind::Enum(a), Kind::Enum(b)) => self.enumeration(a, b),
                _ => {}
            }
        }
        self.reservations(
            ("message", before.name.clone()),
            &before.reserved,
            &after.reserved,
            after.origin,
        );
    }

    fn reservations(
        &mut self,
        subject: (&str, String),
        before: &[RangeInclusive<i64>],
        after: &[RangeInclusive<i64>],
        origin: Origin,
    ) {
        for range in before.iter().filter(|range| !covers(after, range)) {
            let how =
                format!("no longer reserves the numbers {} to {}", range.start(), range.end());
            self.note(
                "changed",
                subject.clone(),
                &how,
                Impact::Wire,
                Affects::Nothing,
                Some(origin),
            );
        }
    }

    pub(super) fn change(
        &mut self,
        fields: &Fields,
        kind: &'static str,
        how: &str,
        impact: Impact,
        affects: Affects,
    ) -> &mut super::Change {
        let impact = if fields.travels { impact } else { impact.min(Impact::Tests) };
        self.note(kind, fields.subject.clone(), how, impact, affects, Some(fields.origin))
    }

    fn wire_changes(&mut self, fields: &Fields, messages: [&Message; 2]) {
        let &Fields { message, index, was, is, .. } = fields;
        let (named, (old_type, new_type)) =
            (|| Affects::Field(message, index), (self.old.type_name(was), self.new.type_name(is)));
        let carrying = || {
            if fields.travels {
                Affects::Carrying(message)
            } else {
                Affects::IfRefused(Box::new(named()))
            }
        };
        if was.name != is.name {
            let certain = old_type == new_type
                && fields.travels
                && self.succeeds(&messages[0].name, &messages[1].name);
            self.change(
                fields,
                "renamed",
                &format!("is renamed to `{}`", is.name),
                Impact::Tests,
                named(),
            )
            .fix = certain.then(|| is.name.clone());
        }
        if was.number != is.number && fields.travels {
            self.change(
                fields,
                "changed",
                &format!("has the number {}, and had {}", is.number, was.number),
                Impact::Wire,
                carrying(),
            );
        }
        let outer = |field: &Field| {
            (field.is_collection(), matches!(field.shape, Shape::Map(_)), field.delimited)
        };
        let keys = |field: &Field| {
            if let Shape::Map(key) = field.shape { encoding(Kind::Scalar(key)) } else { None }
        };
        if old_type != new_type || outer(was) != outer(is) {
            let (impact, affects) = match (was.kind, is.kind) {
                _ if outer(was) != outer(is) || keys(was) != keys(is) => (Impact::Wire, carrying()),
                // What differs inside is found by itself.
                (Kind::Message(_), Kind::Message(_)) | (Kind::Enum(_), Kind::Enum(_)) => {
                    (Impact::Wire, Affects::IfRefused(Box::new(named())))
                }
                (Kind::Scalar(Scalar::String), Kind::Scalar(Scalar::Bytes)) => {
                    (Impact::Compatible, Affects::IfRefused(Box::new(named())))
                }
                (a, b) if encoding(a).is_some() && encoding(a) == encoding(b) => {
                    let widens = |a: RangeInclusive<i128>, b: RangeInclusive<i128>| {
                        b.contains(a.start()) && b.contains(a.end())
                    };
                    let integers = |interface: &Interface, kind| {
                        interface.scalar(kind).and_then(Scalar::integers)
                    };
                    let wider = integers(self.old, a)
                        .zip(integers(self.new, b))
                        .is_some_and(|(a, b)| widens(a, b));
                    (
                        if wider { Impact::Compatible } else { Impact::Tests },
                        Affects::IfRefused(Box::new(named())),
                    )
                }
                _ => (Impact::Wire, carrying()),
            };
            self.change(
                fields,
                "retyped",
                &format!("is `{new_type}`, and was `{old_type}`"),
                impact,
                affects,
            );
        }
        let oneof = |message: &'_ Message, field: &Field| {
            field.oneof.map(|at| message.oneofs[at as usize].name.clone())
        };
        let (old_oneof, new_oneof) = (oneof(messages[0], was), oneof(messages[1], is));
        if old_oneof != new_oneof {
            let how = new_oneof.map_or("is no longer in a oneof".to_owned(), |name| {
                format!("is now in the oneof `{name}`")
            });
            self.change(fields, "changed", &how, Impact::Wire, carrying());
        } else if (was.shape == Shape::Required) != (is.shape == Shape::Required) && fields.travels
        {
            self.change(
                fields,
                "changed",
                if is.shape == Shape::Required {
                    "is now required"
                } else {
                    "is no longer required"
                },
                Impact::Wire,
                carrying(),
            );
        } else if was.has_presence() != is.has_presence()
            && outer(was) == outer(is)
            && old_type == new_type
        {
            // `{ n: 0 }` matches an unset field only if it has no presence.
            self.change(
                fields,
                "changed",
                if is.has_presence() { "now has presence" } else { "no longer has presence" },
                Impact::Tests,
                named(),
            );
        }
        let shown = |interface: &Interface, field| {
            Value::default_of(interface, field).display(interface).to_string()
        };
        if (was.default.is_some() || is.default.is_some())
            && shown(self.old, was) != shown(self.new, is)
        {
            self.change(
                fields,
                "changed",
                &format!(
                    "reads as {} when unset, and did as {}",
                    shown(self.new, is),
                    shown(self.old, was)
                ),
                Impact::Wire,
                named(),
            );
        }
    }

    fn enumeration(&mut self, id: EnumId, new_id: EnumId) {
        let (before, after) = (&self.old[id], &self.new[new_id]);
        if !self.seen_enums.insert((id, new_id)) {
            return;
        }
        let (subject, origin) =
            (|name: &str| ("case", format!("{}.{name}", before.name)), Some(after.origin));
        for value in &before.values {
            let (named, number) =
                (Affects::EnumValue(id, value.name.clone()), i64::from(value.number));
            // A name that had another number is no rename: the values have moved.
            let successor = after.values.iter().find(|other| {
                other.number == value.number
                    && before.number_of(&other.name).is_none_or(|own| own == value.number)
            });
            let (kind, how, impact, fix) = match (after.number_of(&value.name), successor) {
                (Some(own), _) if own == value.number => continue,
                (Some(own), _) => (
                    "changed",
                    format!("has the number {own}, and had {number}"),
                    Impact::Wire,
                    None,
                ),
                (None, Some(other)) => (
                    "renamed",
                    format!("is renamed to `{}`", other.name),
                    Impact::Tests,
                    Some(other.name.clone()),
                ),
                (None, None) if covers(&after.reserved, &(number..=number)) => {
                    ("removed", "is removed".to_owned(), Impact::Tests, None)
                }
                (None, None) => (
                    "removed",
                    format!("is removed, and its number {number} is not reserved"),
                    Impact::Wire,
                    None,
                ),
            };
            let affects = if kind == "changed" { Affects::CarryingEnum(id) } else { named };
            let fix = fix.filter(|_| self.succeeds(&before.name, &after.name));
            self.note(kind, subject(&value.name), &how, impact, affects, origin).fix = fix;
        }
        for value in after.values.iter().filter(|value| before.number_of(&value.name).is_none()) {
            if before.name_of(value.number).is_none_or(|own| after.number_of(own).is_some()) {
                self.note(
                    "added",
                    subject(&value.name),
                    "is added",
                    Impact::Compatible,
                    Affects::Nothing,
                    origin,
                );
            }
        }
        self.reservations(
            ("enumeration", before.name.clone()),
            &before.reserved,
            &after.reserved,
            after.origin,
        );
    }
}
