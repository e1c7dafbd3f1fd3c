//! The nodes of the syntax tree.

use ite_core::expr::{Binary, Relation, Unary};
use ite_core::{Span, Value, Verdict};

#[derive(Clone, Copy, Debug)]
pub struct Name<'s> {
    pub text: &'s str,
    pub span: Span,
}

#[derive(Debug)]
pub enum Item<'s> {
    Test(Test<'s>),
    Macro(Macro<'s>),
    Const(Const<'s>),
    Mock(Mock<'s>),
    Rule(Rule<'s>),
    Pattern(PatternDefinition<'s>),
    Function(Function<'s>),
    /// `setup` or `teardown`.
    Fixture(Name<'s>, Body<'s>),
    Model(super::models::Declaration<'s>),
}

#[derive(Debug)]
pub struct Function<'s> {
    pub name: Name<'s>,
    pub parameters: Vec<Parameter<'s>>,
    pub result: Option<TypeName<'s>>,
    pub body: Expr<'s>,
}

/// `[element for variable in list if condition]`
#[derive(Debug)]
pub struct Each<'s> {
    pub element: Expr<'s>,
    pub variable: Name<'s>,
    pub list: Expr<'s>,
    pub condition: Option<Expr<'s>>,
}

#[derive(Debug)]
pub struct Rule<'s> {
    pub name: Expr<'s>,
    pub tags: Vec<Name<'s>>,
    /// It is for the tests that have none of the tags.
    pub excepts: bool,
    pub body: RuleBody<'s>,
}

#[derive(Debug)]
pub enum RuleBody<'s> {
    /// `each Protocol.* { … }`
    Each(Vec<Name<'s>>, Body<'s>),
    Temporal(Formula<'s>),
}

#[derive(Debug)]
pub struct PatternDefinition<'s> {
    pub name: Name<'s>,
    pub parameters: Vec<Name<'s>>,
    pub body: Formula<'s>,
}

#[derive(Debug)]
pub struct Formula<'s> {
    pub kind: FormulaKind<'s>,
    pub span: Span,
}

#[derive(Debug)]
pub enum FormulaKind<'s> {
    Atom(Vec<Name<'s>>, Vec<Entry<'s>>),
    Pattern(Name<'s>, Vec<(Option<Name<'s>>, Formula<'s>)>),
    Chain(Vec<Formula<'s>>),
    Count(Value),
    /// `input "coin"` with `true`, and `output ~ "tea"` with `false`.
    Label(bool, Expr<'s>),
    Not(Box<Formula<'s>>),
    Next(Box<Formula<'s>>),
    Always(Box<Formula<'s>>),
    Eventually(Box<Formula<'s>>),
    /// `<true> …` with `must`, and `[true] …` without.
    Branch {
        exit: ite_core::logic::Exit,
        must: bool,
        then: Box<Formula<'s>>,
    },
    Binary(Connective, Box<[Formula<'s>; 2]>),
    Quantified {
        every: bool,
        variable: Name<'s>,
        body: Box<Formula<'s>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Connective {
    And,
    Or,
    Implies,
    Until,
    Unless,
}

#[derive(Debug)]
pub struct Mock<'s> {
    pub tool: Name<'s>,
    pub rules: Vec<MockRule<'s>>,
}

/// `Method(field: PATTERN) => ANSWER then ANSWER`
#[derive(Debug)]
pub struct MockRule<'s> {
    pub method: Vec<Name<'s>>,
    pub patterns: Vec<Entry<'s>>,
    /// Each answer, with the message of an error.
    pub turns: Vec<(Expr<'s>, Option<Expr<'s>>)>,
}

#[derive(Debug)]
pub struct Test<'s> {
    pub name: Expr<'s>,
    pub tags: Vec<Name<'s>>,
    /// `for n in [1, 2]`
    pub cases: Vec<(Name<'s>, Expr<'s>)>,
    pub body: Body<'s>,
    pub on_failure: Option<Body<'s>>,
    pub on_comm_failure: Option<Body<'s>>,
    pub finally: Option<Body<'s>>,
}

#[derive(Debug)]
pub struct Macro<'s> {
    pub name: Name<'s>,
    pub parameters: Vec<Parameter<'s>>,
    pub body: Body<'s>,
}

#[derive(Debug)]
pub struct Parameter<'s> {
    pub name: Name<'s>,
    pub ty: TypeName<'s>,
    pub default: Option<Expr<'s>>,
}

#[derive(Debug)]
pub struct Const<'s> {
    pub name: Name<'s>,
    pub ty: Option<TypeName<'s>>,
    pub value: Expr<'s>,
}

/// `int`, `pkg.Type`, `map<string, int>`
#[derive(Debug)]
pub struct TypeName<'s> {
    pub path: String,
    pub arguments: Vec<TypeName<'s>>,
    pub name: Name<'s>,
}

/// Statements in braces.
#[derive(Debug)]
pub struct Body<'s> {
    pub statements: Vec<Statement<'s>>,
    /// The closing brace.
    pub end: Span,
}

#[derive(Debug)]
pub struct Statement<'s> {
    pub kind: StatementKind<'s>,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind<'s> {
    Step(Box<Step<'s>>),
    Assert(Box<Step<'s>>),
    /// Each `if` and `else if`, then the `else`.
    If(Vec<(Step<'s>, Body<'s>)>, Option<Body<'s>>),
    While(Box<Step<'s>>, Body<'s>),
    Repeat(Expr<'s>, Body<'s>),
    For(Name<'s>, Box<Expr<'s>>, Body<'s>),
    Match(Expr<'s>, Vec<Arm<'s>>),
    Label(Name<'s>),
    Goto(Name<'s>),
    Verdict(Verdict, Option<Expr<'s>>),
    Stop,
    Wait(Expr<'s>),
    Defer(Body<'s>),
    Return(Option<Expr<'s>>),
    Exit(Name<'s>),
    /// Holds the call `w(…)`.
    Send(Expr<'s>),
    Close(Expr<'s>),
    Cancel(Expr<'s>),
    Parallel(Vec<Body<'s>>),
    Sequence(Expr<'s>, Body<'s>),
    /// `use TOOL with MAP`
    Use(Box<[Expr<'s>; 2]>),
    /// `x[i] = …`
    Replace(Box<[Expr<'s>; 2]>),
    Act(Box<super::models::Act<'s>>),
}

#[derive(Debug)]
pub struct Arm<'s> {
    pub exits: Vec<Name<'s>>,
    pub body: Body<'s>,
}

/// A call, an `expect` or an expression, with all that may stand around it.
#[derive(Debug)]
pub struct Step<'s> {
    pub keep: Option<Keep<'s>>,
    pub negated: bool,
    /// For an `expect`, the stream.
    pub subject: Expr<'s>,
    pub expect: Option<Expect<'s>>,
    pub metadata: Option<Box<Expr<'s>>>,
    /// `as`
    pub command: Option<Box<Expr<'s>>>,
    pub via: Option<Box<Expr<'s>>>,
    pub timeout: Option<Box<Expr<'s>>>,
    pub pattern: Option<Box<Expr<'s>>>,
    pub within: Option<Box<Expr<'s>>>,
    pub during: Option<Box<Expr<'s>>>,
    pub every: Option<Box<Expr<'s>>>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Keep<'s> {
    Let(Name<'s>, Option<Box<TypeName<'s>>>),
    Assign(Name<'s>),
}

#[derive(Debug)]
pub enum Expect<'s> {
    Some,
    Next,
    End,
    Silent(Box<Expr<'s>>),
}

/// An expression or a pattern. They share one grammar, and their place decides which one it is.
#[derive(Debug)]
pub struct Expr<'s> {
    pub kind: ExprKind<'s>,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind<'s> {
    Literal(Value),
    /// A string with `${…}` in it.
    Text(Vec<Expr<'s>>),
    Name(&'s str),
    Field(Box<Expr<'s>>, Name<'s>),
    Index(Box<Expr<'s>>, Box<Expr<'s>>),
    Call(Box<Expr<'s>>, Vec<Entry<'s>>),
    List(Vec<Expr<'s>>),
    Each(Box<Each<'s>>),
    /// `unordered [a, b, ..]`
    Unordered(Vec<Expr<'s>>),
    /// A message, a map or a record.
    Braces(Vec<Entry<'s>>),
    Unary(Unary, Box<Expr<'s>>),
    Binary(Binary, Box<Expr<'s>>, Box<Expr<'s>>),
    /// `..`
    Rest,
    /// `< 5`
    Compare(Relation, Box<Expr<'s>>),
    /// `~ "regex"`
    Search(Box<Expr<'s>>),
    /// `a | b`
    Either(Vec<Expr<'s>>),
    /// `error CODE(member: PATTERN) ~ "regex"`
    Error(Name<'s>, Option<Vec<Entry<'s>>>, Option<Box<Expr<'s>>>),
}

/// An argument, or an entry in braces.
#[derive(Debug)]
pub struct Entry<'s> {
    pub key: Option<Expr<'s>>,
    pub value: Expr<'s>,
}

impl<'s> Expr<'s> {
    pub fn as_name(&self) -> Option<&'s str> {
        match self.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The names of `a.b.c`.
    pub fn as_path(&self) -> Option<Vec<Name<'s>>> {
        match &self.kind {
            ExprKind::Name(text) => Some(vec![Name { text, span: self.span }]),
            ExprKind::Field(base, name) => {
                let mut path = base.as_path()?;
                path.push(*name);
                Some(path)
            }
            _ => None,
        }
    }

    /// The arguments, if this calls the function `name`.
    pub fn as_call_of(&self, name: &str) -> Option<&[Entry<'s>]> {
        match &self.kind {
            ExprKind::Call(callee, arguments) if callee.as_name() == Some(name) => Some(arguments),
            _ => None,
        }
    }
}

pub fn dotted(path: &[Name]) -> String {
    path.iter().map(|name| name.text).collect::<Vec<_>>().join(".")
}

impl<'s> Body<'s> {
    /// Visits every statement, nested ones included.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Statement<'s>)) {
        Body::walk_all(&self.statements, visit);
    }

    pub fn walk_all<'a>(
        statements: &'a [Statement<'s>],
        visit: &mut impl FnMut(&'a Statement<'s>),
    ) {
        for statement in statements {
            visit(statement);
            match &statement.kind {
                StatementKind::If(arms, otherwise) => {
                    arms.iter().map(|(_, body)| body).chain(otherwise).for_each(|b| b.walk(visit));
                }
                StatementKind::Match(_, arms) => arms.iter().for_each(|arm| arm.body.walk(visit)),
                StatementKind::Parallel(bodies) => bodies.iter().for_each(|body| body.walk(visit)),
                StatementKind::While(_, body)
                | StatementKind::Sequence(_, body)
                | StatementKind::Repeat(_, body)
                | StatementKind::For(_, _, body)
                | StatementKind::Defer(body) => body.walk(visit),
                _ => {}
            }
        }
    }
}
