//! A rule, read back in English.

use ite_core::logic::Exit;
use ite_lang::syntax::ast::{Connective, Formula, FormulaKind, Name, Rule, RuleBody, dotted};

use crate::diagram::on_one_line;

pub fn sentence(rule: &Rule, text: &str) -> String {
    let tags =
        rule.tags.iter().map(|tag| format!("@{}", tag.text)).collect::<Vec<_>>().join(" or ");
    let tests = match (tags.is_empty(), rule.excepts) {
        (true, _) => "In every test".to_owned(),
        (false, false) => format!("In every test tagged {tags}"),
        (false, true) => format!("In every test not tagged {tags}"),
    };
    let claim = match &rule.body {
        RuleBody::Temporal(formula) => Reader(text).claim(formula),
        RuleBody::Each(path, body) => {
            let conditions: Vec<_> =
                body.statements.iter().map(|own| on_one_line(&text[own.span.range()])).collect();
            format!(
                "each call of {} has to satisfy: {}",
                dotted(path).replace('*', "any block"),
                conditions.join(" and ")
            )
        }
    };
    format!("{tests}, {claim}.")
}

struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn written(&self, formula: &Formula) -> String {
        on_one_line(&self.0[formula.span.range()])
    }

    /// A formula as something that happens.
    fn event(&self, formula: &Formula) -> String {
        match &formula.kind {
            FormulaKind::Atom(..) | FormulaKind::Count(_) | FormulaKind::Label(..) => {
                self.written(formula)
            }
            FormulaKind::Chain(parts) => {
                parts.iter().map(|part| self.event(part)).collect::<Vec<_>>().join(" and then ")
            }
            FormulaKind::Not(inner) if matches!(inner.kind, FormulaKind::Atom(..)) => {
                format!("a step other than {}", self.event(inner))
            }
            FormulaKind::Binary(Connective::Or, parts) => {
                format!("{} or {}", self.event(&parts[0]), self.event(&parts[1]))
            }
            _ => format!("a step where ({})", self.claim(formula)),
        }
    }

    /// A part of a claim, in brackets if it has parts itself.
    fn part(&self, formula: &Formula) -> String {
        match formula.kind {
            FormulaKind::Binary(..) | FormulaKind::Quantified { .. } => {
                format!("({})", self.claim(formula))
            }
            _ => self.claim(formula),
        }
    }

    fn claim(&self, formula: &Formula) -> String {
        match &formula.kind {
            FormulaKind::Quantified { every, variable, body } => {
                format!(
                    "for {} {}, {}",
                    if *every { "every" } else { "some" },
                    variable.text,
                    self.claim(body)
                )
            }
            FormulaKind::Pattern(name, arguments) => self
                .pattern(name.text, arguments)
                .unwrap_or_else(|| format!("{} holds", self.written(formula))),
            FormulaKind::Not(inner) if matches!(inner.kind, FormulaKind::Atom(..)) => {
                format!("the step is not {}", self.event(inner))
            }
            FormulaKind::Not(inner) => format!("it is not so that {}", self.part(inner)),
            FormulaKind::Next(inner) => {
                format!("there is a next step, and there {}", self.part(inner))
            }
            FormulaKind::Always(inner) => {
                format!("at every step from there on, {}", self.claim(inner))
            }
            FormulaKind::Eventually(inner) => format!("sooner or later {}", self.part(inner)),
            FormulaKind::Branch { exit, must, then } => {
                let branch = match exit {
                    Exit::True => "true",
                    Exit::False => "false",
                    _ => "default",
                };
                let (start, link) = if *must { ("", "and") } else { ("if ", "then") };
                format!("{start}the {branch} branch is taken, {link} next {}", self.part(then))
            }
            FormulaKind::Binary(connective, parts) => {
                let (left, right) = (self.part(&parts[0]), self.part(&parts[1]));
                match connective {
                    Connective::And => format!("{left}, and {right}"),
                    Connective::Or => format!("{left}, or {right}"),
                    Connective::Implies => format!("if {left}, then {right}"),
                    Connective::Until => format!("{left} until {right}, which has to come"),
                    Connective::Unless => format!("{left} until {right}, or to the end"),
                }
            }
            _ => format!("the step is {}", self.event(formula)),
        }
    }

    /// Nothing for a pattern of the user's own.
    fn pattern(&self, name: &str, arguments: &[(Option<Name>, Formula)]) -> Option<String> {
        let named = |wanted: Option<&'static str>| {
            arguments
                .iter()
                .filter(move |(key, _)| key.map(|key| key.text) == wanted)
                .map(|(_, own)| self.event(own))
        };
        let claim = match (name, &named(None).collect::<Vec<_>>()[..]) {
            ("absence", [p]) => format!("{p} never happens"),
            ("existence", [p]) => format!("{p} happens at least once"),
            ("universality", [p]) => format!("every step is {p}"),
            ("bounded", [p, k]) => {
                format!("{p} happens at most {k} time{}", if k == "1" { "" } else { "s" })
            }
            ("precedence" | "initialised", [first, then]) => {
                format!("every {then} has {first} somewhere before it")
            }
            ("response", [first, then]) => {
                format!("every {first} is followed, sooner or later, by {then}")
            }
            ("exclusive", [take, give]) => {
                format!("after {take}, no second one comes before {give}")
            }
            ("balance", [take, give]) => format!(
                "every {take} is followed by its own {give}, even if a step ends in an error"
            ),
            _ => return None,
        };
        Some(match ["after", "before", "until"].map(|key| named(Some(key)).next()) {
            [None, None, None] => claim,
            [None, Some(end), _] => format!("before the first {end}, if there is one, {claim}"),
            [None, _, Some(end)] => format!("up to the first {end} or else the end, {claim}"),
            [Some(start), None, None] => format!("from the first {start} on, {claim}"),
            [Some(start), Some(end), _] => {
                format!("between each {start} and the next {end}, {claim}")
            }
            [Some(start), _, Some(end)] => {
                format!("from each {start} to the next {end} or else the end, {claim}")
            }
        })
    }
}
