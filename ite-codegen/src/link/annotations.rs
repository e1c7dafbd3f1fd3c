//! Turns the annotations of fields into limits, and takes in those from `ite.toml`.

use ite_core::interface::{Field, Kind, Limits, Scalar, Shape, WellKnown};
use ite_core::{Diagnostic, Diagnostics, Value, time};
use rustc_hash::FxHashMap;

use super::{Extra, Linker, Unit, qualify};
use crate::annotation::{Annotation, Meaning, Target};
use crate::decl::Site;

impl Extra {
    /// Adds the annotation to a declaration, in place of one of its sort from the IDL.
    pub fn apply(&self, target: Target, site: &mut Site) -> Result<(), Diagnostic> {
        let annotation = &self.annotation;
        if !annotation.meaning.fits(target) {
            return Err(annotation.misplaced(Some(&self.target.text)));
        }
        site.annotations
            .retain(|old| old.place.file == annotation.place.file || !repeats(old, annotation));
        site.annotations.push(annotation.clone());
        Ok(())
    }
}

/// Adds each to the declaration that it names.
pub fn add_extras(units: &mut [Unit], extras: &[&Extra], diagnostics: &mut Diagnostics) {
    if extras.is_empty() {
        return;
    }
    let mut sites: FxHashMap<String, (Target, &mut Site)> = FxHashMap::default();
    for Unit { file, .. } in units {
        let mut names: Vec<String> = Vec::new();
        for message in &mut file.messages {
            let name = qualify(
                message
                    .parent
                    .map_or(message.package.as_ref().unwrap_or(&file.package.text), |parent| {
                        &names[parent]
                    }),
                &message.site.name.text,
            );
            sites.extend(
                message
                    .fields
                    .iter_mut()
                    .map(|f| (qualify(&name, &f.site.name.text), (Target::Field, &mut f.site))),
            );
            sites.insert(name.clone(), (Target::Other, &mut message.site));
            names.push(name);
        }
        for service in &mut file.services {
            let name = qualify(
                service.package.as_ref().unwrap_or(&file.package.text),
                &service.site.name.text,
            );
            sites.extend(
                service
                    .methods
                    .iter_mut()
                    .map(|m| (qualify(&name, &m.site.name.text), (Target::Method, &mut m.site))),
            );
            sites.insert(name, (Target::Protocol, &mut service.site));
        }
    }
    for extra @ Extra { target, .. } in extras {
        match sites.get_mut(&target.text) {
            Some((sort, site)) => diagnostics.extend(extra.apply(*sort, site).err()),
            None => {
                let error = target
                    .error(format!("the IDL has no field, method or protocol `{}`", target.text));
                diagnostics.push(error.suggest(&target.text, sites.keys()));
            }
        }
    }
}

fn repeats(a: &Annotation, b: &Annotation) -> bool {
    match (&a.meaning, &b.meaning) {
        (Meaning::Check(a), Meaning::Check(b)) => a.name == b.name,
        (a, b) => a.word() == b.word(),
    }
}

impl Linker<'_> {
    pub(super) fn refuse_repeats(&mut self, annotations: &[Annotation]) {
        for (index, annotation) in annotations.iter().enumerate() {
            let is_check = matches!(annotation.meaning, Meaning::Check(_));
            if !is_check && annotations[..index].iter().any(|earlier| repeats(earlier, annotation))
            {
                self.diagnostics.push(
                    annotation.error(format!("`{}` is given twice", annotation.meaning.word())),
                );
            }
        }
    }

    pub(super) fn annotate(&mut self, field: &mut Field, annotations: &[Annotation]) {
        if annotations.is_empty() {
            return;
        }
        self.refuse_repeats(annotations);
        let mut limits = field.limits().clone();
        for annotation in annotations {
            if let Err(cause) = self.limit(field, &annotation.meaning, &mut limits) {
                self.diagnostics.push(annotation.error(cause));
            }
        }
        field.limits = Some(Box::new(limits));
        // Each value that the annotations name has to obey all of them.
        let limits = field.limits();
        for annotation in annotations {
            let checked = match annotation.meaning {
                Meaning::Case(_) if !field.is_collection() => {
                    limits.cases.iter().try_for_each(|case| self.interface.admit(field, case, true))
                }
                Meaning::Default(_) => limits
                    .default
                    .iter()
                    .try_for_each(|value| self.interface.admit(field, value, true)),
                Meaning::Hidden if field.is_required() => {
                    Err("a hidden field cannot be required".to_owned())
                }
                Meaning::Required if limits.default.is_some() => {
                    Err("a required field has no use for a default".to_owned())
                }
                _ => Ok(()),
            };
            self.diagnostics.extend(checked.err().map(|cause| annotation.error(cause)));
        }
    }

    fn limit(&self, field: &Field, meaning: &Meaning, limits: &mut Limits) -> Result<(), String> {
        let scalar = self.interface.scalar(field.kind);
        let unfit = || {
            format!(
                "`{}` does not apply to `{}`, which is {}",
                meaning.word(),
                field.name,
                self.interface.type_name(field)
            )
        };
        // An annotation can only narrow what the type allows.
        let own = Field {
            shape: Shape::Implicit,
            limits: Some(Box::new(Limits {
                range: field.limits().range.clone(),
                ..Limits::default()
            })),
            ..field.clone()
        };
        let value = |text: &String| {
            let value = self.value(field, text).ok_or_else(unfit)??;
            self.interface.admit(&own, &value, true).map(|()| value)
        };
        match meaning {
            Meaning::Case(cases) => {
                limits.cases = cases.iter().map(value).collect::<Result<_, _>>()?;
                let repeated = (0..cases.len()).find(|&at| {
                    limits.cases[..at].iter().any(|case| case.equals(&limits.cases[at]))
                });
                if let Some(at) = repeated {
                    return Err(format!("the case `{}` is given twice", cases[at]));
                }
            }
            Meaning::Range(..)
                if matches!(scalar, Some(Scalar::String | Scalar::Bytes | Scalar::Bool)) =>
            {
                return Err(unfit());
            }
            Meaning::Range(min, max) => {
                let (min, max) = (value(min)?, value(max)?);
                if !min.compare(&max).is_some_and(|order| order.is_le()) {
                    return Err("the range is empty".to_owned());
                }
                limits.range = Some((min, max));
            }
            Meaning::Maxlen(most)
                if field.is_collection()
                    || matches!(scalar, Some(Scalar::String | Scalar::Bytes)) =>
            {
                if limits.exact || limits.maxlen.is_some_and(|own| own < *most) {
                    return Err(format!(
                        "the type of `{}` has the bound {}",
                        field.name,
                        limits.maxlen.unwrap_or(0)
                    ));
                }
                limits.maxlen = Some(*most);
            }
            Meaning::Default(text)
                if !matches!(field.shape, Shape::List { .. } | Shape::Map(_)) =>
            {
                limits.default = Some(value(text)?);
            }
            Meaning::Convert(name)
                if !field.is_collection()
                    && field
                        .kind
                        .message()
                        .is_some_and(|id| self.interface[id].well_known.is_none()) =>
            {
                limits.converter = Some(name.clone());
            }
            Meaning::Required => limits.required = true,
            Meaning::Secret => limits.secret = true,
            Meaning::Hidden => limits.hidden = true,
            _ => return Err(unfit()),
        }
        Ok(())
    }

    /// Reads a value of the field's type. Gives nothing for a type whose values have no such spelling.
    fn value(&self, field: &Field, text: &str) -> Option<Result<Value, String>> {
        let duration = || match text.strip_prefix('-') {
            Some(rest) => time::parse_duration(rest).map(|nanos| -nanos),
            None => time::parse_duration(text),
        };
        let value = match (field.kind, self.interface.scalar(field.kind)) {
            (_, Some(Scalar::String)) => Some(text.into()),
            (_, Some(Scalar::Bytes)) => Some(Value::Bytes(text.to_owned().into())),
            (_, Some(Scalar::Bool)) => text.to_ascii_lowercase().parse().ok().map(Value::Bool),
            (_, Some(Scalar::Double)) => text.parse().ok().map(Value::Float),
            (_, Some(Scalar::Float)) => text.parse().ok().map(Value::Single),
            (_, Some(scalar)) => {
                let number = text
                    .strip_prefix("0x")
                    .map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16));
                number
                    .ok()
                    .filter(|n| scalar.integers().is_some_and(|all| all.contains(n)))
                    .map(Value::Int)
            }
            (Kind::Enum(id), _) => self.interface[id]
                .number_of(text)
                .or_else(|| text.parse().ok())
                .map(|n| Value::Enum(id, n)),
            (kind, None) => match self.interface[kind.message()?].well_known? {
                WellKnown::Duration => duration().map(Value::Duration),
                WellKnown::Timestamp => time::parse_timestamp(text).map(Value::Timestamp),
                _ => return None,
            },
        };
        let kind = self.interface.kind_name(field.kind);
        Some(
            value.ok_or_else(|| {
                format!("`{text}` is no value of `{}`, which is {kind}", field.name)
            }),
        )
    }

    /// Marks every message that leads to a secret field.
    pub(super) fn mark_secrets(&mut self) {
        let messages = &mut self.interface.messages;
        let secret =
            |index: &usize| messages[*index].fields.iter().any(|field| field.limits().secret);
        let mut pending: Vec<usize> = (0..messages.len()).filter(secret).collect();
        if pending.is_empty() {
            return;
        }
        let mut holders = vec![Vec::new(); messages.len()];
        for (index, message) in messages.iter().enumerate() {
            message
                .fields
                .iter()
                .filter_map(|field| field.kind.message())
                .for_each(|id| holders[id.index()].push(index));
        }
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut messages[index].holds_secret, true) {
                pending.extend(&holders[index]);
            }
        }
    }
}
