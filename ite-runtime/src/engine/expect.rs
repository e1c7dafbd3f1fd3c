//! Checks on a stream's messages.

use std::time::{Duration, Instant};

use ite_core::matching::Matching;
use ite_core::pattern::Pattern;
use ite_core::plan::{Expect, Wanted};
use ite_core::time::format_duration;
use ite_core::{Event, Value};

use super::findings::Why;
use super::machine::{Flow, Machine};
use super::streams::Next;
use crate::channel::{DEFAULT_TIMEOUT, timed_out};

const ENDED: &str = "the end of the stream";

/// What an `expect` found, before `not` is applied.
enum Found<'a> {
    /// With the value to keep, and the pattern that it matches.
    Yes(Value, Option<&'a Pattern>),
    No(Why<'a>),
}

fn shown(period: Duration) -> String {
    format_duration(period.as_nanos() as i128)
}

impl<'a> Machine<'a> {
    pub async fn expect(&mut self, expect: &'a Expect) -> Flow {
        let index = self.live_stream(&expect.stream)?;
        let period =
            expect.period.as_ref().map_or(Ok(DEFAULT_TIMEOUT), |period| self.duration(period))?;
        let (found, remark) = match &expect.wanted {
            Wanted::Some(pattern) => self.expect_match(index, pattern, period, true).await?,
            Wanted::Next(pattern) => self.expect_match(index, pattern, period, false).await?,
            Wanted::Several(pattern) => self.expect_several(index, pattern, period).await?,
            Wanted::End => (self.expect_no_message(index, period, true).await?, None),
            Wanted::Silence => (self.expect_no_message(index, period, false).await?, None),
        };
        let why = match (found, expect.negated) {
            (Found::Yes(value, _), false) => {
                expect
                    .keep
                    .into_iter()
                    .zip([value])
                    .for_each(|(slot, value)| self.set(slot, value));
                None
            }
            (Found::Yes(value, Some(pattern)), true) => Some(Why::Match(pattern, value)),
            (Found::Yes(value, None), true) => Some(Why::Other(
                format!("not {}", self.scope().text(&value)?),
                self.scope().text(&value)?.into_owned(),
            )),
            (Found::No(why), false) => Some(why),
            (Found::No(_), true) => None,
        };
        self.record(&Event::Branched { node: self.at, branch: why.is_none().into() });
        Ok(self.conclude(why, remark))
    }

    /// A stream's end is seen too, unless the tool is lost.
    pub async fn listen(
        &mut self,
        streams: &[ite_core::expr::Expr],
        quiet: &ite_core::expr::Expr,
    ) -> Flow<()> {
        let quiet = self.duration(quiet)?;
        for stream in streams {
            let index = self.live_stream(stream)?;
            while let Some(next) = self.peek(index, Instant::now() + quiet).await? {
                match next {
                    Next::Message(..) => self.take(index, false),
                    Next::End(Ok(()) | Err(ite_core::Failure::Tool(_))) => {
                        self.see_end(index);
                        break;
                    }
                    Next::End(Err(failure)) => return Err(self.fails(self.see_end(index), failure)),
                }
            }
        }
        Ok(())
    }

    async fn expect_match(
        &mut self,
        index: usize,
        pattern: &'a Pattern,
        period: Duration,
        pass_over: bool,
    ) -> Flow<(Found<'a>, Option<String>)> {
        let (deadline, mut passed, mut last) = (Instant::now() + period, 0u64, None);
        let instead = loop {
            match self.peek(index, deadline).await? {
                Some(Next::Message(_, value)) => match pattern.check(&self.scope(), &value)? {
                    None => {
                        self.take(index, false);
                        return Ok((Found::Yes(value, Some(pattern)), None));
                    }
                    Some(mismatch) if !pass_over => {
                        return Ok((Found::No(Why::Mismatch(mismatch, value)), None));
                    }
                    Some(_) => {
                        self.take(index, true);
                        (passed, last) = (passed + 1, Some(value));
                    }
                },
                Some(Next::End(Ok(()))) => break (self.see_end(index), ENDED.to_owned()).1,
                Some(Next::End(Err(failure))) => {
                    let tool = self.see_end(index);
                    let error = self
                        .asked_for(Some(pattern), &failure)?
                        .ok_or_else(|| self.fails(tool, failure))?;
                    return Ok((Found::Yes(error, Some(pattern)), None));
                }
                None => match self.asked_for(Some(pattern), &timed_out(period))? {
                    Some(timeout) => return Ok((Found::Yes(timeout, Some(pattern)), None)),
                    None => break format!("nothing that matches within {}", shown(period)),
                },
            }
        };
        let remark =
            last.map(|last| format!("{passed} passed over, the last being {}", self.show(&last)));
        Ok((Found::No(Why::Other(self.describe(pattern), instead)), remark))
    }

    /// Takes a message for each part of an `unordered`. Without `..`, any other message makes it false.
    async fn expect_several(
        &mut self,
        index: usize,
        pattern: &'a Pattern,
        period: Duration,
    ) -> Flow<(Found<'a>, Option<String>)> {
        let Pattern::Unordered { parts, open } = pattern else {
            return Err("this is no `unordered`".to_owned().into());
        };
        let (deadline, mut matching, mut taken) =
            (Instant::now() + period, Matching::new(parts.len()), Vec::new());
        while let Some(missing) = matching.missing() {
            let instead = match self.peek(index, deadline).await? {
                Some(Next::Message(_, value)) => {
                    let fits = matching.add(Pattern::fitting(parts, &self.scope(), &value)?);
                    if fits || *open {
                        self.take(index, !fits);
                        taken.extend(fits.then_some(value));
                        continue;
                    }
                    self.show(&value)
                }
                Some(Next::End(status)) => {
                    let tool = self.see_end(index);
                    status
                        .map(|()| ENDED.to_owned())
                        .map_err(|failure| self.fails(tool, failure))?
                }
                None => format!("nothing more that matches within {}", shown(period)),
            };
            let remark = format!(
                "{} of {} have come, and nothing for {}",
                taken.len(),
                parts.len(),
                self.describe(&parts[missing])
            );
            return Ok((Found::No(Why::Other(self.describe(pattern), instead)), Some(remark)));
        }
        Ok((Found::Yes(Value::list(taken), Some(pattern)), None))
    }

    /// Expects the stream's end, or else that it stays open and silent.
    async fn expect_no_message(
        &mut self,
        index: usize,
        period: Duration,
        end: bool,
    ) -> Flow<Found<'a>> {
        let (ended, silence) = (ENDED.to_owned(), format!("silence for {}", shown(period)));
        let expected = if end { ended.clone() } else { silence.clone() };
        let actual = match self.peek(index, Instant::now() + period).await? {
            Some(Next::Message(_, value)) => self.show(&value),
            Some(Next::End(status)) => {
                let tool = self.see_end(index);
                status.map(|()| ended).map_err(|failure| self.fails(tool, failure))?
            }
            None => silence,
        };
        Ok(if actual == expected {
            Found::Yes(actual.into(), None)
        } else {
            Found::No(Why::Other(expected, actual))
        })
    }
}
