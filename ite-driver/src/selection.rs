//! Which tests to run.

use std::iter::Peekable;
use std::str::FromStr;

use ite_core::{Diagnostic, Plan, Suite};

#[derive(Default)]
pub struct Selection {
    /// A test's name has to hold one of these, if there are any.
    pub names: Vec<String>,
    /// A test's tags have to satisfy one of these, if there are any.
    pub tags: Vec<TagExpr>,
    pub shard: Option<Shard>,
}

/// `2/5`: of the selected tests, the second and every fifth after it.
#[derive(Clone, Copy, Debug)]
pub struct Shard(u32, u32);

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let shard = text.split_once('/').and_then(|(index, count)| {
            Some(Shard(index.trim().parse().ok()?, count.trim().parse().ok()?))
        });
        shard
            .filter(|Shard(index, count)| (1..=*count).contains(index))
            .ok_or("expected I/N, with I from 1 to N")
    }
}

impl Selection {
    /// Drops the other tests. It is an error if none is left, unless it is a shard that has none.
    pub fn apply(&self, suite: &mut Suite) -> Result<(), Diagnostic> {
        let named = |plan: &Plan| {
            self.names.is_empty() || self.names.iter().any(|text| plan.name.contains(text))
        };
        let tagged = |plan: &Plan| {
            self.tags.is_empty() || self.tags.iter().any(|expr| expr.holds(&plan.tags))
        };
        let count = suite.plans.len();
        suite.plans.retain(|plan| named(plan) && tagged(plan));
        match (count, suite.plans.len()) {
            (0, _) => Err(Diagnostic::error("no test is selected: there is none in these files")
                .note("tests are written in files that end in .ite")),
            (_, 0) => Err(Diagnostic::error(format!(
                "no test is selected: `--name` and `--tag` leave none of the {count}"
            ))),
            _ => {
                if let Some(Shard(index, count)) = self.shard {
                    suite.split(Some((index, count)), |position| {
                        position as u32 % count == index - 1
                    });
                }
                Ok(())
            }
        }
    }
}

/// `smoke && !(slow || lab)`
#[derive(Clone, Debug)]
pub enum TagExpr {
    Tag(String),
    Not(Box<TagExpr>),
    All(Vec<TagExpr>),
    Any(Vec<TagExpr>),
}

type Words<'a> = Peekable<std::str::SplitWhitespace<'a>>;

const MAX_LENGTH: usize = 1000;

impl TagExpr {
    fn holds(&self, tags: &[String]) -> bool {
        match self {
            TagExpr::Tag(tag) => tags.contains(tag),
            TagExpr::Not(expr) => !expr.holds(tags),
            TagExpr::All(parts) => parts.iter().all(|part| part.holds(tags)),
            TagExpr::Any(parts) => parts.iter().any(|part| part.holds(tags)),
        }
    }

    fn any(words: &mut Words) -> Option<TagExpr> {
        let all =
            |words: &mut Words| Self::joined(words, ["&&", "and"], Self::one).map(TagExpr::All);
        Self::joined(words, ["||", "or"], all).map(TagExpr::Any)
    }

    fn joined(
        words: &mut Words,
        operators: [&str; 2],
        part: fn(&mut Words) -> Option<TagExpr>,
    ) -> Option<Vec<TagExpr>> {
        let mut parts = vec![part(words)?];
        while words.next_if(|word| operators.contains(word)).is_some() {
            parts.push(part(words)?);
        }
        Some(parts)
    }

    fn one(words: &mut Words) -> Option<TagExpr> {
        match words.next()? {
            "!" | "not" => Some(TagExpr::Not(Box::new(Self::one(words)?))),
            "(" => Self::any(words).filter(|_| words.next() == Some(")")),
            word => {
                let tag = word.strip_prefix('@').unwrap_or(word);
                tag.chars()
                    .all(|c| c.is_alphanumeric() || "_-".contains(c))
                    .then(|| TagExpr::Tag(tag.to_owned()))
            }
        }
    }
}

impl FromStr for TagExpr {
    type Err = String;

    fn from_str(text: &str) -> Result<TagExpr, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("a tag expression has at most {MAX_LENGTH} characters"));
        }
        let spaced = ["(", ")", "!", "&&", "||"]
            .iter()
            .fold(text.to_owned(), |text, mark| text.replace(mark, &format!(" {mark} ")));
        let mut words = spaced.split_whitespace().peekable();
        TagExpr::any(&mut words)
            .filter(|_| words.next().is_none())
            .ok_or_else(|| "expected tags with `&&`, `||`, `!` and brackets".to_owned())
    }
}
