//! The linters and type checkers of everything that is not Rust.

use std::path::Path;
use std::process::Command;

use crate::{Outcome, peers, run};

fn files(extension: &str) -> Outcome<Vec<String>> {
    let listed = Command::new("git")
        .args(["ls-files", "--cached", "--others", "--exclude-standard", &format!("*.{extension}")])
        .output()?;
    let files: Vec<String> = String::from_utf8(listed.stdout)?.lines().map(str::to_owned).collect();
    if files.is_empty() { Err(format!("git lists no .{extension} file").into()) } else { Ok(files) }
}

fn check(program: impl AsRef<Path>, options: &str, files: &[String]) -> Outcome {
    run(Command::new(program.as_ref()).args(options.split_whitespace()).args(files))
}

pub fn all() -> Outcome {
    let (python, sources) = (peers::python()?, files("py")?);
    check(&python, "-m ruff check", &sources)?;
    check(&python, "-m ruff format --check", &sources)?;
    // One by one, because several are modules of one name.
    sources
        .chunks(1)
        .try_for_each(|source| check(&python, "-m mypy --strict --no-error-summary", source))?;

    let (node, scripts) = (peers::node_linters()?, files("js")?);
    check(node.join("oxlint"), "--deny-warnings", &scripts)?;
    let options = "--noEmit --allowJs --checkJs --strict --target es2025 --lib es2025,dom";
    scripts.chunks(1).try_for_each(|script| check(node.join("tsc"), options, script))?;

    check(
        "cppcheck",
        "--quiet --inline-suppr --error-exitcode=1 --enable=warning,portability",
        &files("cc")?,
    )?;
    check("shellcheck", ".ci/run", &[])
}
