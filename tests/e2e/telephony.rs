//! The telephony example.

use crate::support::{finish, telephony};

#[test]
fn the_suite_passes_and_catches_each_fault() {
    let (project, faults) = telephony();
    project.ite("run").exits(0);
    assert_eq!(faults.len(), 10);
    for fault in faults {
        finish(project.ite_command("run --fail-fast").env("FAULT", &fault)).exits(1);
    }
}
