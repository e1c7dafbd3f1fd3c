//! What is learned or tested.

use crate::Mealy;

/// Why a system has given no answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Lost {
    Interrupted,
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output {
    pub label: String,
    /// For each part of the label, the pattern that matches just that.
    pub patterns: Vec<String>,
    /// The statements by which a test gives the input and expects this.
    pub statements: Option<String>,
}

/// Takes the inputs of an alphabet, by their numbers.
pub trait System: Send {
    fn reset(&mut self) -> Result<(), Lost>;

    /// Gives an input, and waits for all that follows from it.
    fn step(&mut self, input: usize) -> Result<Output, Lost>;

    /// Lets others have its tools until the next reset.
    fn rest(&mut self) -> Result<(), Lost> {
        Ok(())
    }
}

/// A complete model as a system.
pub struct Simulated<'a> {
    model: &'a Mealy,
    state: usize,
}

impl Simulated<'_> {
    pub fn new(model: &Mealy) -> Simulated<'_> {
        Simulated { model, state: 0 }
    }
}

impl System for Simulated<'_> {
    fn reset(&mut self) -> Result<(), Lost> {
        self.state = 0;
        Ok(())
    }

    fn step(&mut self, input: usize) -> Result<Output, Lost> {
        let (state, output) = self.model.machine.step(self.state, input);
        self.state = state;
        let label = self
            .model
            .outputs
            .get(output)
            .ok_or_else(|| Lost::Failed("the model lacks this transition".to_owned()))?;
        Ok(Output { label: label.clone(), ..Output::default() })
    }
}
