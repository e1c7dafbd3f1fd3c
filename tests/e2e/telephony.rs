//! The telephony example.

use crate::support::{Scratch, finish, repository};

/// A copy of the example that starts the built program, and the names of its faults.
pub fn project() -> (Scratch, Vec<String>) {
    let project = Scratch::copy_of("examples/telephony");
    let mut build = project.command(env!("CARGO"), "build --quiet --package telephony");
    finish(build.current_dir(repository())).exits(0);
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_ite")).with_file_name("telephony");
    project.replace(
        "ite.toml",
        r#""cargo", "run", "--quiet", "--package", "telephony", "--""#,
        &format!("{program:?}"),
    );
    let help = finish(&mut project.command(program.to_str().unwrap(), "--help")).out;
    let faults = help
        .lines()
        .filter_map(|line| Some(line.trim().strip_prefix("- ")?.split_once(':')?.0.to_owned()));
    let faults = faults.collect();
    (project, faults)
}

#[test]
fn the_suite_passes_and_catches_each_fault() {
    let (project, faults) = project();
    project.ite("run").exits(0);
    assert_eq!(faults.len(), 10);
    for fault in faults {
        finish(project.ite_command("run --fail-fast").env("FAULT", &fault)).exits(1);
    }
}
