//! Test cases from models that can choose: a run to follow, and a verdict for each way in which a system may leave it.

mod chart;
mod ite;
mod ttcn;

use std::collections::BTreeMap;

use fastrand::Rng;
use ite_core::Verdict;
use ite_core::model::{Alphabet, stream_of};

use crate::space::{Set, Space, Stop};
use crate::witness::{Exchange, Witness};
pub use chart::chart;
pub use ite::tests;
pub use ttcn::module;

const MAX_STEPS: usize = 100_000;

/// What a tester looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Point<'a> {
    Reply,
    /// The outputs of a model without tools are one stream, which has no name.
    Stream(Option<&'a str>),
}

/// A label, or else an empty reply or a silence.
pub type Sight = Option<u32>;

#[derive(Debug)]
pub enum Step<'a> {
    Give(u32),
    /// With `wanted`, the test goes on. Each of `others` has steps of its own, which end it. All else gives `otherwise`.
    See {
        point: Point<'a>,
        wanted: Sight,
        others: Vec<(Sight, Vec<Step<'a>>)>,
        otherwise: Verdict,
    },
    End(Verdict),
}

pub struct Case<'a> {
    pub name: String,
    pub steps: Vec<Step<'a>>,
}

type Sights<'a> = Vec<(Point<'a>, Sight)>;
/// A reaction as a tester sees it, with the steps that follow it.
type Option_<'a> = (Sights<'a>, Vec<Step<'a>>);

pub struct Maker<'t, 's, 'a> {
    pub space: &'t mut Space<'s>,
    /// How its labels are bound to tools, if they are.
    pub alphabet: Option<&'a Alphabet>,
}

/// Tells reactions apart sight by sight. The first is the one to go on with.
fn decided<'a>(mut options: Vec<Option_<'a>>, from: usize, otherwise: Verdict) -> Vec<Step<'a>> {
    let (sights, rest) = options.remove(0);
    let mut steps = Vec::new();
    for (at, &(point, wanted)) in sights.iter().enumerate().skip(from) {
        let mut parting = BTreeMap::<Sight, Vec<Option_>>::new();
        options
            .extract_if(.., |(own, _)| own[at].1 != wanted)
            .for_each(|option| parting.entry(option.0[at].1).or_default().push(option));
        let others = parting
            .into_iter()
            .map(|(sight, options)| (sight, decided(options, at + 1, otherwise)))
            .collect();
        steps.push(Step::See { point, wanted, others, otherwise });
    }
    steps.into_iter().chain(rest).collect()
}

impl<'a> Maker<'_, '_, 'a> {
    fn sights(&self, outputs: &[u32]) -> Sights<'a> {
        let Some(alphabet) = self.alphabet else {
            return outputs
                .iter()
                .copied()
                .map(Some)
                .chain([None])
                .map(|sight| (Point::Stream(None), sight))
                .collect();
        };
        let of = |stream: Option<&'a str>| {
            outputs
                .iter()
                .copied()
                .filter(move |label| stream_of(&self.space.labels[*label].text) == stream)
        };
        let streams = alphabet.streams.iter().flat_map(|own| {
            of(Some(&own.name))
                .map(Some)
                .chain([None])
                .map(|sight| (Point::Stream(Some(&*own.name)), sight))
        });
        [(Point::Reply, of(None).next())].into_iter().chain(streams).collect()
    }

    /// A test that follows a run. Where the model does not allow the run, what it does allow passes. Gives whether it came to that.
    pub fn along(
        &mut self,
        Witness { run, preamble }: &Witness,
    ) -> Result<(Vec<Step<'a>>, bool), Stop> {
        let (mut set, mut steps) = (self.space.at_rest()?, Vec::new());
        for (at, Exchange { input, outputs }) in run.iter().enumerate() {
            let mut reactions = self.space.reactions(&set, Some(*input), None)?;
            let (own, otherwise) = (
                reactions.remove(outputs),
                if at < *preamble { Verdict::Inconclusive } else { Verdict::Fail },
            );
            let is_last = own.is_none() || at + 1 == run.len();
            let others = reactions.keys().map(|outputs| {
                (
                    self.sights(outputs),
                    vec![Step::End(if own.is_some() {
                        Verdict::Inconclusive
                    } else {
                        Verdict::Pass
                    })],
                )
            });
            let options: Vec<_> = own
                .iter()
                .map(|_| {
                    (
                        self.sights(outputs),
                        Vec::from_iter(is_last.then_some(Step::End(Verdict::Pass))),
                    )
                })
                .chain(others)
                .collect();
            if options.is_empty() {
                return Err(Stop::Limit(format!(
                    "the model does not say what follows {}",
                    self.space.labels.show(*input)
                )));
            }
            steps.push(Step::Give(*input));
            steps.extend(decided(
                options,
                0,
                if own.is_none() { Verdict::Fail } else { otherwise },
            ));
            match own {
                Some(reaction) => set = reaction.states,
                None => return Ok((steps, true)),
            }
        }
        Ok((steps, false))
    }

    /// A random test of so many inputs, which goes on after every reaction that is allowed.
    pub fn tree(&mut self, random: &mut Rng, depth: usize) -> Result<Vec<Step<'a>>, Stop> {
        let set = self.space.at_rest()?;
        self.subtree(&set, random, depth, &mut 0)
    }

    fn subtree(
        &mut self,
        set: &Set,
        random: &mut Rng,
        depth: usize,
        count: &mut usize,
    ) -> Result<Vec<Step<'a>>, Stop> {
        *count += 1;
        if *count > MAX_STEPS {
            return Err(Stop::Limit(format!("a test would have more than {MAX_STEPS} inputs")));
        }
        let input = random.choice(self.space.sure_inputs(set)?).filter(|_| depth > 0);
        let mut options = Vec::new();
        for (outputs, reaction) in input
            .map(|input| self.space.reactions(set, Some(input), None))
            .transpose()?
            .into_iter()
            .flatten()
        {
            options.push((
                self.sights(&outputs),
                self.subtree(&reaction.states, random, depth - 1, count)?,
            ));
        }
        Ok(match input.filter(|_| !options.is_empty()) {
            Some(input) => {
                [Step::Give(input)].into_iter().chain(decided(options, 0, Verdict::Fail)).collect()
            }
            None => vec![Step::End(Verdict::Pass)],
        })
    }
}
