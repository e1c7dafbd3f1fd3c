//! Patterns and their scopes, as formulas.
//!
//! Each pattern is written once, with operators that see no further than the segment that they are in.

use super::{Formula, Formulas};

/// A slice is a chain, and is never empty.
#[derive(Clone, Copy, Debug)]
pub enum Shape<'a> {
    Absence(Formula),
    Existence(Formula),
    Universality(Formula),
    Bounded(Formula, u32),
    Precedence(&'a [Formula], &'a [Formula]),
    Response(&'a [Formula], &'a [Formula]),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Scope {
    pub after: Option<Formula>,
    /// What closes a segment, and whether the path's end does too.
    pub end: Option<(Formula, bool)>,
}

/// Builds formulas for a position that lies in a segment.
struct Segment<'a> {
    all: &'a mut Formulas,
    /// Holds at the later positions that do not close it.
    open: Formula,
}

impl Segment<'_> {
    fn next(&mut self, then: Formula) -> Formula {
        let inside = self.all.and(self.open, then);
        self.all.next(inside)
    }

    fn until(&mut self, meanwhile: Formula, goal: Formula) -> Formula {
        if self.open == Formula::TRUE {
            return self.all.until(meanwhile, goal);
        }
        let [waits, arrives] = [meanwhile, goal].map(|part| self.all.and(self.open, part));
        let rest = self.all.until(waits, arrives);
        let rest = self.all.next(rest);
        let later = self.all.and(meanwhile, rest);
        self.all.or(goal, later)
    }

    fn eventually(&mut self, goal: Formula) -> Formula {
        self.until(Formula::TRUE, goal)
    }

    /// `now` holds, and `then` at the next position.
    fn followed(&mut self, now: Formula, then: Formula) -> Formula {
        let next = self.next(then);
        self.all.and(now, next)
    }

    /// The chain starts here.
    fn chain(&mut self, chain: &[Formula]) -> Formula {
        let links = chain.iter().rev().copied().reduce(|rest, link| {
            let rest = self.eventually(rest);
            self.followed(link, rest)
        });
        links.unwrap_or(Formula::TRUE)
    }

    /// Holds where the pattern does not.
    fn breach(&mut self, shape: Shape) -> Formula {
        let somewhere = match shape {
            Shape::Absence(event) => event,
            Shape::Existence(event) => return !self.eventually(event),
            Shape::Universality(state) => !state,
            Shape::Bounded(event, most) => self.chain(&vec![event; most as usize + 1]),
            Shape::Precedence(causes, effects) => {
                // The effect starts before the causes are complete, each taken as early as it can be.
                let effect = self.chain(effects);
                return causes.iter().rev().fold(Formula::FALSE, |early, &cause| {
                    let later =
                        if early == Formula::FALSE { early } else { self.followed(cause, early) };
                    let goal = self.all.or(effect, later);
                    self.until(!cause, goal)
                });
            }
            Shape::Response(stimuli, responses) => {
                let response = self.chain(responses);
                let response = self.eventually(response);
                let unanswered = !self.next(response);
                let last = self.all.and(stimuli[stimuli.len() - 1], unanswered);
                stimuli.windows(2).rev().fold(last, |rest, pair| {
                    let first = self.until(!pair[1], rest);
                    self.followed(pair[0], first)
                })
            }
        };
        self.eventually(somewhere)
    }
}

impl Formulas {
    pub fn pattern(&mut self, shape: Shape, scope: Scope) -> Formula {
        let open = scope.end.map_or(Formula::TRUE, |(end, _)| !end);
        let breach = Segment { all: self, open }.breach(shape);
        let Some((end, or_last)) = scope.end else {
            let Some(start) = scope.after else { return !breach };
            let at_start = self.and(start, breach);
            return !self.until(!start, at_start);
        };
        let closed = if or_last { Formula::TRUE } else { self.eventually(end) };
        if let Some(start) = scope.after {
            let closed_later = if or_last { closed } else { self.next(closed) };
            let broken = self.all(&[start, closed_later, breach]);
            return !self.eventually(broken);
        }
        // Only a segment that no position opens can be empty, and only existence fails in that.
        let filled = self.and(Formula::HERE, open);
        let broken = if matches!(shape, Shape::Existence(_)) {
            self.or(!filled, breach)
        } else {
            self.and(filled, breach)
        };
        !self.and(closed, broken)
    }
}
