//! The preprocessor's macros.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::MAX_NESTING;
use super::lexer::{Kind, Token, tokenize};

/// The most tokens that macros and includes may give in one file. A long token counts as several.
const MAX_TOKENS: usize = 2_000_000;

struct Macro {
    /// Nothing for a macro that is used without brackets.
    parameters: Option<Vec<Arc<str>>>,
    body: Vec<Token>,
}

#[derive(Default)]
pub struct Macros {
    all: FxHashMap<Arc<str>, Arc<Macro>>,
    /// Those being expanded, which stand for themselves meanwhile.
    active: FxHashSet<Arc<str>>,
    spent: usize,
    depth: u32,
}

enum Input {
    Token(Token),
    /// The expansion of this macro ends here.
    EndOf(Arc<str>),
}

type Outcome<T> = Result<T, (Token, String)>;

const VARIADIC: &str = "__VA_ARGS__";

/// Tokens as they were written, with single spaces.
pub fn spell(tokens: &[Token]) -> String {
    let pieces = tokens.iter().flat_map(|token| [if token.joined { "" } else { " " }, &token.text]);
    pieces.collect::<String>().trim_start().to_owned()
}

impl Macros {
    pub fn is_defined(&self, name: &str) -> bool {
        self.all.contains_key(name)
    }

    pub fn undefine(&mut self, name: &str) {
        self.all.remove(name);
    }

    /// Takes what follows `#define`.
    pub fn define(&mut self, line: &[Token]) -> Result<(), String> {
        let (name, mut body) = line
            .split_first()
            .filter(|(name, _)| name.kind == Kind::Word)
            .ok_or("expected a macro's name")?;
        let mut parameters = None;
        if body.first().is_some_and(|open| open.is("(") && open.joined) {
            let close = body
                .iter()
                .position(|token| token.is(")"))
                .ok_or("the macro's parameters have no `)`")?;
            let names = body[1..close].iter().filter(|token| !token.is(","));
            parameters = Some(
                names
                    .map(|name| if name.is("...") { VARIADIC.into() } else { name.text.clone() })
                    .collect(),
            );
            body = &body[close + 1..];
        }
        self.all.insert(name.text.clone(), Arc::new(Macro { parameters, body: body.to_vec() }));
        Ok(())
    }

    pub fn spend(&mut self, tokens: usize) -> Result<(), String> {
        self.spent += tokens;
        if self.spent > MAX_TOKENS {
            Err(format!("macros and includes give more than {MAX_TOKENS} tokens"))
        } else {
            Ok(())
        }
    }

    pub fn expand(&mut self, tokens: Vec<Token>) -> Outcome<Vec<Token>> {
        let mut out = Vec::with_capacity(tokens.len());
        let mut input: Vec<Input> = tokens.into_iter().rev().map(Input::Token).collect();
        while let Some(token) = self.next(&mut input) {
            let found = self
                .all
                .get(&token.text)
                .filter(|_| token.kind == Kind::Word && !self.active.contains(&token.text))
                .cloned();
            let opens = || matches!(input.iter().rev().find(|next| matches!(next, Input::Token(_))), Some(Input::Token(next)) if next.is("("));
            let Some(found) = found.filter(|found| found.parameters.is_none() || opens()) else {
                out.push(token);
                continue;
            };
            let arguments = found
                .parameters
                .as_ref()
                .map(|parameters| self.arguments(&token, parameters, &mut input))
                .transpose()?;
            let body = self.substitute(&token, &found, &arguments.unwrap_or_default())?;
            self.active.insert(token.text.clone());
            input.push(Input::EndOf(token.text.clone()));
            input.extend(body.into_iter().rev().map(|part| {
                Input::Token(Token { inclusion: token.inclusion, at: token.at.clone(), ..part })
            }));
        }
        Ok(out)
    }

    fn next(&mut self, input: &mut Vec<Input>) -> Option<Token> {
        loop {
            match input.pop()? {
                Input::Token(token) => return Some(token),
                Input::EndOf(name) => drop(self.active.remove(&name)),
            }
        }
    }

    fn arguments(
        &mut self,
        name: &Token,
        parameters: &[Arc<str>],
        input: &mut Vec<Input>,
    ) -> Outcome<Vec<Vec<Token>>> {
        let variadic = parameters.last().is_some_and(|last| **last == *VARIADIC);
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        self.next(input);
        loop {
            let token = self
                .next(input)
                .ok_or_else(|| (name.clone(), "the macro's arguments have no `)`".to_owned()))?;
            self.spend(1).map_err(|message| (name.clone(), message))?;
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            if depth < 0 {
                break;
            } else if depth == 0
                && token.is(",")
                && !(variadic && arguments.len() + 1 == parameters.len())
            {
                arguments.push(std::mem::take(&mut current));
            } else {
                current.push(token);
            }
        }
        if !(parameters.is_empty() && arguments.is_empty() && current.is_empty()) {
            arguments.push(current);
        }
        if variadic && arguments.len() + 1 == parameters.len() {
            arguments.push(Vec::new());
        }
        match arguments.len() == parameters.len() {
            true => Ok(arguments),
            false => Err((
                name.clone(),
                format!(
                    "`{}` takes {} arguments, not {}",
                    name.text,
                    parameters.len(),
                    arguments.len()
                ),
            )),
        }
    }

    /// The macro's body with its arguments in place, under `#` and `##`.
    fn substitute(
        &mut self,
        name: &Token,
        found: &Macro,
        arguments: &[Vec<Token>],
    ) -> Outcome<Vec<Token>> {
        let argument = |token: &Token| {
            Some(
                &arguments
                    [found.parameters.as_ref()?.iter().position(|name| *name == token.text)?],
            )
        };
        let (mut out, mut body, mut paste) =
            (Vec::<Token>::new(), found.body.iter().peekable(), false);
        while let Some(token) = body.next() {
            let mut part = if let Some(quoted) =
                body.peek().and_then(|next| argument(next)).filter(|_| token.is("#"))
            {
                body.next();
                vec![Token {
                    kind: Kind::String,
                    text: format!("{:?}", spell(quoted)).into(),
                    ..token.clone()
                }]
            } else {
                match argument(token) {
                    Some(given) if paste || body.peek().is_some_and(|next| next.is("##")) => {
                        given.clone()
                    }
                    Some(given) => self.expand_argument(name, given)?,
                    None => vec![token.clone()],
                }
            };
            self.spend(part.iter().map(|token| 1 + token.text.len() / 16).sum::<usize>() + 1)
                .map_err(|message| (name.clone(), message))?;
            let has_left = paste || !part.is_empty();
            if paste
                && !part.is_empty()
                && let Some(left) = out.pop()
            {
                self.spend(left.text.len() / 16).map_err(|message| (name.clone(), message))?;
                let pasted = tokenize(&format!("{}{}", left.text, part[0].text));
                part.splice(..1, pasted.into_iter().filter(|token| token.kind != Kind::Comment));
            }
            out.extend(part);
            paste = body.next_if(|next| next.is("##")).is_some() && has_left;
        }
        Ok(out)
    }

    fn expand_argument(&mut self, name: &Token, argument: &[Token]) -> Outcome<Vec<Token>> {
        if self.depth >= MAX_NESTING {
            return Err((name.clone(), format!("macros are nested more than {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let expanded = self.expand(argument.to_vec());
        self.depth -= 1;
        expanded
    }
}
