//! Rules: their formulas, and the patterns in those.

use std::rc::Rc;

use ite_core::{Span, Value};

use super::Lower;
use crate::rules::{Formula, Part, Rule, Sort, Variable};
use crate::syntax::ast::{self, Connective, FormulaKind, Name, RuleBody};

/// The most parts of a rule with its patterns unfolded, and the largest count of `bounded`.
const MAX_PARTS: usize = 10_000;

/// Each with the number of its arguments. The last two are made of the others.
pub const PATTERNS: [(&str, usize); 9] = [
    ("absence", 1),
    ("existence", 1),
    ("universality", 1),
    ("bounded", 2),
    ("precedence", 2),
    ("response", 2),
    ("balance", 2),
    ("initialised", 2),
    ("exclusive", 2),
];

/// What a name in a formula stands for.
#[derive(Clone)]
pub enum Bound<'a> {
    Variable(usize),
    /// A pattern's argument, with the names that it sees.
    Argument(&'a ast::Formula<'a>, Names<'a>),
}

pub type Names<'a> = Rc<Vec<(&'a str, Bound<'a>)>>;

pub fn look_up<'a, 'n>(names: &'n Names<'a>, name: &str) -> Option<&'n Bound<'a>> {
    names.iter().rev().find(|(own, _)| *own == name).map(|(_, bound)| bound)
}

/// What a formula stands for, if it only names an argument.
pub fn resolved<'a>(
    ast: &'a ast::Formula<'a>,
    names: &Names<'a>,
) -> (&'a ast::Formula<'a>, Names<'a>) {
    match &ast.kind {
        FormulaKind::Atom(path, entries)
            if let ([_], [], Some(Bound::Argument(own, names))) =
                (&path[..], &entries[..], look_up(names, path[0].text)) =>
        {
            resolved(own, names)
        }
        _ => (ast, names.clone()),
    }
}

/// A rule while it is lowered.
pub struct Draft<'a> {
    pub rule: Rule,
    parts: usize,
    /// The patterns that are being unfolded.
    open: Vec<&'a str>,
}

fn not(part: Part) -> Part {
    Rc::new(Formula::Not(part))
}

fn binary(connective: Connective, a: Part, b: Part) -> Part {
    Rc::new(Formula::Binary(connective, a, b))
}

fn constant(holds: bool) -> Part {
    Rc::new(Formula::Constant(holds))
}

impl<'a> Lower<'a> {
    pub(super) fn rule(&mut self, ast: &'a ast::Rule<'a>) -> Rule {
        let name = self.value(&ast.name, &crate::types::Type::String);
        let name = name
            .expr
            .literal()
            .and_then(Value::as_bytes)
            .map(|name| String::from_utf8_lossy(name).into_owned());
        let name = name.unwrap_or_else(|| {
            (
                self.error(ast.name.span, "a rule's name has to be known before the run"),
                String::new(),
            )
                .1
        });
        let tags = ast.tags.iter().map(|tag| tag.text.to_owned()).collect();
        let rule = Rule {
            name,
            span: ast.name.span,
            tags,
            excepts: ast.excepts,
            atoms: Vec::new(),
            variables: Vec::new(),
            formula: constant(true),
            local: Vec::new(),
            tool: None,
        };
        let mut draft = Draft { rule, parts: 0, open: Vec::new() };
        match &ast.body {
            RuleBody::Temporal(formula) => {
                draft.rule.formula = self.formula(&mut draft, formula, &Names::default())
            }
            RuleBody::Each(path, body) => self.local_rule(&mut draft.rule, path, body),
        }
        (self.graph, self.needs) = Default::default();
        draft.rule
    }

    pub(super) fn label_rule(
        &mut self,
        ast: &'a ast::Rule<'a>,
    ) -> Option<ite_core::model::LabelRule> {
        let rule = self.rule(ast);
        let found = crate::rules::for_models(&rule).filter(|_| rule.is_for_models());
        if found.is_none() {
            self.error(
                rule.span,
                "a rule for models has only the atoms `input` and `output`, and no variable",
            );
        }
        found
    }

    fn refuse_formula(&mut self, span: Span, message: impl Into<String>) -> Part {
        self.error(span, message);
        constant(true)
    }

    fn formula(
        &mut self,
        draft: &mut Draft<'a>,
        ast: &'a ast::Formula<'a>,
        names: &Names<'a>,
    ) -> Part {
        draft.parts += 1;
        if draft.parts > MAX_PARTS {
            self.give_up(
                draft.rule.span,
                format!("with its patterns unfolded, the rule has more than {MAX_PARTS} parts"),
            );
        }
        let (ast, names) = &resolved(ast, names);
        let lowered = self.nested(ast.span, |this| {
            let mut part = |part| this.formula(draft, part, names);
            match &ast.kind {
                FormulaKind::Not(a) => not(part(a)),
                FormulaKind::Next(a) => Rc::new(Formula::Next(None, part(a))),
                FormulaKind::Branch { exit, must: true, then } => {
                    Rc::new(Formula::Next(Some(*exit), part(then)))
                }
                FormulaKind::Branch { exit, then, .. } => {
                    not(Rc::new(Formula::Next(Some(*exit), not(part(then)))))
                }
                FormulaKind::Always(a) => binary(Connective::Unless, part(a), constant(false)),
                FormulaKind::Eventually(a) => binary(Connective::Until, constant(true), part(a)),
                FormulaKind::Binary(connective, both) => {
                    binary(*connective, part(&both[0]), part(&both[1]))
                }
                FormulaKind::Quantified { every, variable, body } => {
                    let index = draft.rule.variables.len();
                    draft
                        .rule
                        .variables
                        .push(Variable { name: variable.text.to_owned(), ..Variable::default() });
                    let body = this.formula(
                        draft,
                        body,
                        &Rc::new([&names[..], &[(variable.text, Bound::Variable(index))]].concat()),
                    );
                    if *every {
                        Rc::new(Formula::Forall(index, body))
                    } else {
                        not(Rc::new(Formula::Forall(index, not(body))))
                    }
                }
                FormulaKind::Atom(path, entries)
                    if matches!(
                        (&path[..], &entries[..]),
                        ([Name { text: "true" | "false", .. }], [])
                    ) =>
                {
                    constant(path[0].text == "true")
                }
                FormulaKind::Atom(path, entries) => {
                    let atom = this.atom(&mut draft.rule, path, entries, names);
                    draft.rule.atoms.push(atom);
                    Rc::new(Formula::Atom(draft.rule.atoms.len() - 1))
                }
                FormulaKind::Label(is_input, pattern) => {
                    let pattern = this.pattern(
                        pattern,
                        &super::patterns::Subject::value(crate::types::Type::String),
                    );
                    draft.rule.atoms.push(crate::rules::Atom {
                        label: Some((*is_input, pattern)),
                        ..Default::default()
                    });
                    Rc::new(Formula::Atom(draft.rule.atoms.len() - 1))
                }
                FormulaKind::Pattern(name, arguments) => {
                    this.rule_pattern(draft, *name, arguments, names)
                }
                FormulaKind::Chain(_) => {
                    this.refuse_formula(ast.span, "only `precedence` and `response` take a chain")
                }
                FormulaKind::Count(_) => {
                    this.refuse_formula(ast.span, "expected a block or a pattern, found a number")
                }
            }
        });
        lowered.unwrap_or_else(|| constant(true))
    }

    fn rule_pattern(
        &mut self,
        draft: &mut Draft<'a>,
        name: Name<'a>,
        arguments: &'a [(Option<Name<'a>>, ast::Formula<'a>)],
        names: &Names<'a>,
    ) -> Part {
        let own = self.names.patterns.get(name.text).copied();
        let Some(count) = own
            .map(|own| own.parameters.len())
            .or(PATTERNS.iter().find(|(known, _)| *known == name.text).map(|(_, count)| *count))
        else {
            let all = PATTERNS.iter().map(|(known, _)| known).chain(self.names.patterns.keys());
            let error = self
                .diagnostic(name.span, format!("there is no pattern `{}`", name.text))
                .suggest(name.text, all);
            self.report(
                error.note("the parameters of a block need names, as in `brew(number: 1)`"),
            );
            return constant(true);
        };
        let plain: Vec<_> = arguments
            .iter()
            .filter(|(key, _)| key.is_none())
            .map(|(_, argument)| argument)
            .collect();
        if plain.len() != count {
            return self.refuse_formula(
                name.span,
                format!(
                    "`{}` takes {}",
                    name.text,
                    if count == 1 {
                        "one argument".to_owned()
                    } else {
                        format!("{count} arguments")
                    }
                ),
            );
        }
        let (mut after, mut end) = (None, None);
        for (key, argument) in
            arguments.iter().filter_map(|(key, argument)| Some(((*key)?, argument)))
        {
            let part = self.formula(draft, argument, names);
            let problem = match key.text {
                _ if own.is_some() || matches!(name.text, "balance" | "exclusive") => {
                    Some(format!("`{}` takes no scope", name.text))
                }
                "after" => after.replace(part).map(|_| "the scope has a start already".to_owned()),
                "before" | "until" => end
                    .replace((part, key.text == "until"))
                    .map(|_| "the scope has an end already".to_owned()),
                _ => Some("expected `after`, `before` or `until`".to_owned()),
            };
            problem.map(|problem| self.error(key.span, problem));
        }
        if let Some(own) = own {
            if draft.open.contains(&name.text) && draft.open.len() > 32 {
                self.give_up(
                    name.span,
                    format!("`{}` uses itself, so it cannot be unfolded", name.text),
                );
            }
            let bound = own.parameters.iter().zip(plain).map(|(parameter, argument)| {
                (parameter.text, Bound::Argument(argument, names.clone()))
            });
            draft.open.push(name.text);
            let body = self.formula(draft, &own.body, &Rc::new(bound.collect()));
            draft.open.pop();
            return body;
        }
        let sorts = [
            Sort::Absence,
            Sort::Existence,
            Sort::Universality,
            Sort::Bounded,
            Sort::Precedence,
            Sort::Response,
            Sort::Balance,
            Sort::Precedence,
            Sort::Absence,
        ];
        let sort = PATTERNS
            .iter()
            .zip(sorts)
            .find(|((known, _), _)| *known == name.text)
            .map_or(Sort::Absence, |(_, sort)| sort);
        let (mut chains, mut most) = (Vec::new(), 0);
        for (index, argument) in plain.into_iter().enumerate() {
            let (argument, names) = &resolved(argument, names);
            match &argument.kind {
                FormulaKind::Count(Value::Int(count))
                    if sort == Sort::Bounded && index == 1 && *count <= MAX_PARTS as i128 =>
                {
                    most = *count as u32
                }
                _ if sort == Sort::Bounded && index == 1 => {
                    return self.refuse_formula(
                        argument.span,
                        format!("expected a count from 0 to {MAX_PARTS}"),
                    );
                }
                FormulaKind::Chain(links)
                    if matches!(sort, Sort::Precedence | Sort::Response)
                        && (1..=16).contains(&links.len()) =>
                {
                    chains
                        .push(links.iter().map(|link| self.formula(draft, link, names)).collect());
                }
                FormulaKind::Chain(_) if matches!(sort, Sort::Precedence | Sort::Response) => {
                    return self.refuse_formula(argument.span, "a chain has 1 to 16 links");
                }
                _ => chains.push(vec![self.formula(draft, argument, names)]),
            }
        }
        let is_temporal = |part: &Formula| {
            matches!(
                part,
                Formula::Next(..)
                    | Formula::Pattern(..)
                    | Formula::Binary(Connective::Until | Connective::Unless, ..)
            )
        };
        if sort == Sort::Balance
            && chains.iter().flatten().any(|part: &Part| part.any(&is_temporal))
        {
            return self.refuse_formula(
                name.span,
                "the arguments of `balance` can only speak of one step",
            );
        } else if name.text == "exclusive" {
            let (take, give) = (chains[0][0].clone(), chains[1][0].clone());
            let again =
                Rc::new(Formula::Next(None, binary(Connective::Until, not(give), take.clone())));
            return binary(
                Connective::Unless,
                binary(Connective::Implies, take, not(again)),
                constant(false),
            );
        }
        Rc::new(Formula::Pattern(sort, chains, most, after, end))
    }
}
