//! `ite studio`, over HTTP. The interop tests work it in a browser.

mod access;
mod editing;
mod reports;
mod tracing;

use crate::support::Scratch;

/// The project of `ite init`, whose mock stands in for a kettle, with `test` as its only test file.
fn kettle(test: &str) -> Scratch {
    let project = Scratch::new();
    project.ite("init").exits(0);
    project.write(TEST_FILE, test);
    project
}

const TEST_FILE: &str = "first.ite";
const BOILS: &str = "test \"water boils\" {\n    kettle.Heat(mode: \"boil\", degrees: 100)\n    kettle.GetDisplay() => { text: ~ \"ready\" }\n}\n";

/// The log of a new run of the project.
fn log_of(project: &Scratch, options: &str) -> Vec<u8> {
    project.ite(&format!("run --log new.itelog {options}"));
    std::fs::read(project.path("new.itelog")).unwrap()
}
