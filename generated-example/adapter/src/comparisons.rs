//! Your comparisons for check functions. `ite gen` never touches this file.

use crate::coffee::Pot;
use crate::coffee::machine::{self, CheckTemperature};

struct MachineComparisons;

impl machine::Comparisons for MachineComparisons {
    fn check_temperature(reply: &Pot, reference: &CheckTemperature) -> bool {
        (reference.low..=reference.high).contains(&reply.degrees)
    }
}

/// Called once, after the generated blocks have been bound.
pub fn register(bindings: &mut ite_runtime::Bindings) {
    machine::compare_with::<MachineComparisons>(bindings);
}
