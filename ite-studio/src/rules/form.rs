//! The rule editor's form: from its fields to a rule's text, and back.

use ite_core::Interface;
use ite_core::diagnostic::quoted;
use ite_lang::syntax::ast::{Formula, FormulaKind, Rule, RuleBody, dotted};

use crate::diagram::{on_one_line, words};
use crate::editor::palette::Group;
use crate::web::{Fields, Outcome, Problem};

/// A pattern's name, its words, and the labels of its slots.
pub const PATTERNS: [(&str, &str, &[&str]); 8] = [
    ("response", "Response: one step is followed by another", &["First", "Then"]),
    ("precedence", "Precedence: one step needs another before it", &["First", "Then"]),
    ("absence", "Absence: a step never happens", &["Step"]),
    ("existence", "Existence: a step happens", &["Step"]),
    ("universality", "Universality: every step is of one sort", &["Step"]),
    ("bounded", "Bounded: a step happens at most so often", &["Step"]),
    ("balance", "Balance: what is taken is given back, even after an error", &["Take", "Give"]),
    ("exclusive", "Exclusion: nothing is taken twice at once", &["Take", "Give"]),
];

/// A scope's arguments, and its words.
pub const SCOPES: [(&str, &str); 6] = [
    ("", "The whole test"),
    ("before", "Before a step, if it comes"),
    ("until", "Up to a step, or to the end"),
    ("after", "After a step"),
    ("after before", "Between two steps"),
    ("after until", "After a step, up to another or to the end"),
];

/// A place in the pattern that a block fills.
pub struct Slot<'a> {
    /// The name of its field. Its conditions are in `KEY.with`.
    pub key: &'static str,
    pub label: &'static str,
    pub block: &'a str,
    pub conditions: &'a str,
    /// Those of the block's parameters that the conditions leave free.
    parameters: Vec<&'a str>,
}

pub struct Form<'a> {
    pub fields: &'a Fields,
    pub pattern: &'static str,
    /// Nothing if the pattern takes none.
    pub scope: Option<&'static str>,
    pub slots: Vec<Slot<'a>>,
}

impl<'a> Form<'a> {
    pub fn read(fields: &'a Fields, interface: &'a Interface, palette: &[Group]) -> Form<'a> {
        let (pattern, _, labels) = PATTERNS
            .into_iter()
            .find(|(name, ..)| *name == fields.get("pattern"))
            .unwrap_or(PATTERNS[0]);
        let scope = SCOPES
            .into_iter()
            .map(|(keys, _)| keys)
            .find(|keys| *keys == fields.get("scope"))
            .unwrap_or("");
        let scope = (!matches!(pattern, "balance" | "exclusive")).then_some(scope);
        let bounds = scope
            .unwrap_or("")
            .split_whitespace()
            .map(|key| if key == "after" { ("start", "Starts at") } else { ("end", "Ends at") });
        let slots = ["first", "second"].into_iter().zip(labels.iter().copied()).chain(bounds).map(
            |(key, label)| {
                let (block, conditions) =
                    (fields.get(key), fields.get(&format!("{key}.with")).trim());
                let known = palette
                    .iter()
                    .flat_map(|group| &group.entries)
                    .find(|entry| entry.path == block || entry.name == block);
                let all = known
                    .and_then(|entry| entry.block)
                    .into_iter()
                    .flat_map(|id| interface.parameters(&interface[id]));
                let is_free = |name: &&str| {
                    !conditions
                        .split(',')
                        .any(|own| own.split(':').next().map(str::trim) == Some(name))
                };
                Slot {
                    key,
                    label,
                    block,
                    conditions,
                    parameters: all.map(|field| field.name.as_str()).filter(is_free).collect(),
                }
            },
        );
        Form { fields, pattern, scope, slots: slots.collect() }
    }

    pub fn has_scope(&self, keys: &str) -> bool {
        self.scope == Some(keys)
    }

    /// The parameters that "for all" can be ticked for, each with whether it is.
    pub fn variables(&self) -> Vec<(&'a str, bool)> {
        let mut names: Vec<&str> =
            self.slots.iter().flat_map(|slot| &slot.parameters).copied().collect();
        names.sort_unstable();
        names.dedup();
        names
            .into_iter()
            .map(|name| (name, self.fields.all("all").any(|own| own == name)))
            .collect()
    }

    pub fn text(&self) -> Outcome<String> {
        let variables: Vec<&str> = self
            .variables()
            .into_iter()
            .filter(|(_, is_ticked)| *is_ticked)
            .map(|(name, _)| name)
            .collect();
        let atom = |slot: &Slot| {
            let bound = slot
                .parameters
                .iter()
                .filter(|name| variables.contains(name))
                .map(|name| format!("{name}: {name}"));
            let entries: Vec<_> = bound
                .chain(Some(slot.conditions.to_owned()).filter(|own| !own.is_empty()))
                .collect();
            match (slot.block, entries.is_empty()) {
                ("", _) => Err(Problem::invalid(format!("Choose a block for “{}”.", slot.label))),
                (block, true) => Ok(block.to_owned()),
                (block, false) => Ok(format!("{block}({})", entries.join(", "))),
            }
        };
        let keys: Vec<&str> = self.scope.unwrap_or("").split_whitespace().collect();
        let (own, bounds) = self.slots.split_at(self.slots.len() - keys.len());
        let mut arguments = own.iter().map(atom).collect::<Outcome<Vec<_>>>()?;
        if self.pattern == "bounded" {
            arguments.push(self.fields.optional::<u32>("count")?.unwrap_or(1).to_string());
        }
        for (key, slot) in keys.iter().zip(bounds) {
            arguments.push(format!("{key}: {}", atom(slot)?));
        }
        let tags: String = self
            .fields
            .get("tags")
            .split([' ', ',', '@'])
            .filter(|tag| !tag.is_empty())
            .flat_map(|tag| [" @", tag])
            .collect();
        let tags = if tags.is_empty() { tags } else { format!(" on{tags}") };
        let all = if variables.is_empty() {
            String::new()
        } else {
            format!(" forall {}", variables.join(", "))
        };
        Ok(format!(
            "rule {}{tags}{all} {{ {}({}) }}",
            quoted(self.fields.get("name").trim()),
            self.pattern,
            arguments.join(", ")
        ))
    }
}

/// The fields that give a rule, if the form can spell it.
pub fn fields_of(rule: &Rule, text: &str) -> Option<Fields> {
    let (RuleBody::Temporal(formula), false) = (&rule.body, rule.excepts) else { return None };
    let (mut formula, mut variables, mut fields) = (formula, Vec::new(), Fields::default());
    while let FormulaKind::Quantified { every: true, variable, body } = &formula.kind {
        variables.push(variable.text);
        formula = body;
    }
    let FormulaKind::Pattern(pattern, arguments) = &formula.kind else { return None };
    PATTERNS.iter().find(|(name, ..)| *name == pattern.text)?;
    fields.set("name", words(&rule.name, text));
    fields.set("pattern", pattern.text);
    fields.set(
        "tags",
        rule.tags.iter().map(|tag| format!("@{}", tag.text)).collect::<Vec<_>>().join(" "),
    );

    // The form names a variable after its parameter, so each has to stand for just one.
    let (mut bound, mut scope, mut places) =
        (Vec::new(), Vec::new(), ["first", "second"].into_iter());
    for (key, Formula { kind, span }) in arguments {
        let slot = match (key.map(|key| key.text), kind) {
            (None, FormulaKind::Count(_)) => {
                fields.set("count", &text[span.range()]);
                continue;
            }
            (None, _) => places.next()?,
            (Some(key), _) => (scope.push(key), if key == "after" { "start" } else { "end" }).1,
        };
        let FormulaKind::Atom(path, entries) = kind else { return None };
        let mut conditions = Vec::new();
        for entry in entries {
            let (name, value) =
                (entry.key.as_ref()?.as_name()?, on_one_line(&text[entry.value.span.range()]));
            match variables.iter().find(|own| {
                value.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == **own)
            }) {
                Some(variable) if *variable == value => bound.push((*variable, name)),
                Some(_) => return None,
                None => conditions.push(format!("{name}: {value}")),
            }
        }
        fields.set(slot, dotted(path));
        fields.set(&format!("{slot}.with"), conditions.join(", "));
        path.iter().all(|part| !variables.contains(&part.text)).then_some(())?;
    }
    scope.sort_unstable();
    fields.set("scope", scope.join(" "));
    fields.0.extend(bound.iter().map(|(_, name)| ("all".to_owned(), (*name).to_owned())));
    fields.set("uses", bound.len());
    bound.sort_unstable();
    bound.dedup();
    let names: std::collections::BTreeSet<_> = bound.iter().map(|(_, name)| name).collect();
    (bound.len() == variables.len() && names.len() == variables.len()).then_some(fields)
}

impl Form<'_> {
    /// Whether the form, filled by [`fields_of`], binds just the parameters that the rule does.
    pub fn is_faithful(&self) -> bool {
        let is_ticked = |name: &&&str| self.fields.all("all").any(|own| own == **name);
        let uses = self.slots.iter().flat_map(|slot| &slot.parameters).filter(is_ticked).count();
        self.fields.get("uses") == uses.to_string()
    }
}
