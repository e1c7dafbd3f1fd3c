//! Active learning of Mealy machines.
//!
//! A learner asks a `Teacher`, which deduces what it can from the user's declarations and asks the `Cache` for the
//! rest. Only the cache reaches the system. Each hypothesis goes back to the teacher, which searches for a counterexample.

mod analysis;
mod apart;
mod cache;
mod classification;
mod dfa;
mod journal;
mod reduced;
mod reduction;
mod search;
mod table;
mod teacher;
#[cfg(test)]
mod tests;
mod tree;

use std::fmt;
use std::sync::atomic::AtomicBool;

use ite_core::model::Declared;

use crate::{Lost, Mealy, System, Word};
use cache::Cache;
pub use journal::Journal;
use reduction::Reduction;
use teacher::Teacher;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Algorithm {
    /// L# with likelihoods.
    #[default]
    Apart,
    /// L* on the DFA of inputs and outputs.
    Dfa,
    /// L*i/o
    InputOutput,
    ClassificationTree,
    /// L*i/o that leaves out the rows which reordering gives.
    Reduced,
}

impl Algorithm {
    fn is_of_the_thesis(self) -> bool {
        self != Algorithm::Apart
    }
}

/// Gives a counterexample to a hypothesis, if there is one.
pub type Oracle<'a> = &'a dyn Fn(&Mealy) -> Option<Word>;
/// Gives the words at which a hypothesis looks wrong.
pub type Suspects<'a> = &'a dyn Fn(&Mealy) -> Vec<Word>;

pub struct Options<'a> {
    pub algorithm: Algorithm,
    /// The thesis's filters 1 to 6. The first four are for its DFA, and the others use what is declared.
    pub filters: [bool; 6],
    pub declared: Declared,
    pub seed: u64,
    /// The most symbols that may reach the system.
    pub budget: u64,
    /// Scales the random search that a hypothesis has to survive.
    pub effort: f64,
    /// It also has to pass a suite that is complete for so many more states.
    pub extra_states: usize,
    /// In place of any search.
    pub oracle: Option<Oracle<'a>>,
    pub suspects: Option<Suspects<'a>>,
    pub tests: Vec<Word>,
    /// A model of an earlier version of the system.
    pub earlier: Option<&'a Mealy>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        let (algorithm, declared, seed, oracle, suspects, tests, earlier) = Default::default();
        Options {
            algorithm,
            filters: [true; 6],
            declared,
            seed,
            budget: u64::MAX,
            effort: 1.0,
            extra_states: 1,
            oracle,
            suspects,
            tests,
            earlier,
        }
    }
}

/// What has reached the system.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub resets: u64,
    pub symbols: u64,
}

pub trait Observer {
    fn progress(&mut self, _: Cost) {}

    /// It agrees with all that has been seen.
    fn hypothesis(&mut self, _: &Mealy, _: Cost) {}
}

impl Observer for () {}

/// Why learning has not come to its end.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    Budget,
    Interrupted,
    Limit(String),
    Failed(String),
    /// Two traces with the same inputs.
    NotDeterministic([Vec<String>; 2]),
    /// The last output of the trace is not what follows from the declarations.
    FalseDeclaration {
        trace: Vec<String>,
        deduced: String,
    },
}

impl From<Lost> for Halt {
    fn from(lost: Lost) -> Halt {
        match lost {
            Lost::Interrupted => Halt::Interrupted,
            Lost::Failed(cause) => Halt::Failed(cause),
        }
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Halt::Budget => "the budget is used up",
            Halt::Interrupted => "the run was interrupted",
            Halt::Limit(cause) => cause,
            Halt::Failed(_) => "the system gave no answer",
            Halt::NotDeterministic(_) => "the system is not deterministic",
            Halt::FalseDeclaration { .. } => "the declared independence or symmetry does not hold",
        })
    }
}

pub struct Learned {
    /// After a halt, the best so far.
    pub model: Option<Mealy>,
    pub halt: Option<Halt>,
    pub cost: Cost,
    /// The membership queries of a learner with a table that its filters have let through.
    pub queries: u64,
    /// The hypotheses that were tested.
    pub rounds: u64,
}

/// What is learned.
pub struct Subject<'a> {
    /// At least one.
    pub inputs: &'a [String],
    /// Instances of one system, and at least one.
    pub systems: Vec<Box<dyn System + 'a>>,
    pub journal: Option<Journal>,
    pub interrupted: &'a AtomicBool,
}

/// It is an error if the declarations do not fit the inputs.
pub fn learn(
    subject: Subject,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Learned, String> {
    let mut declared = options.declared.clone();
    declared.independent.retain(|_| options.filters[4]);
    declared.symmetric.retain(|_| options.filters[5]);
    let reduction = (declared != Declared::default())
        .then(|| Reduction::new(subject.inputs, &declared))
        .transpose()?;
    let mut cache =
        Cache::new(subject.inputs, subject.systems, options.budget, subject.interrupted);
    subject.journal.map(|journal| cache.resume(journal)).transpose()?;
    let mut teacher = Teacher::new(cache, reduction, options, observer);
    let result = match options.algorithm {
        Algorithm::Apart => apart::learn(&mut teacher),
        Algorithm::Dfa => dfa::learn(&mut teacher, options.filters),
        Algorithm::InputOutput => table::learn(&mut teacher),
        Algorithm::ClassificationTree => classification::learn(&mut teacher),
        Algorithm::Reduced => reduced::learn(&mut teacher),
    };
    Ok(teacher.finish(result.err()))
}
