//! The checks beyond clippy: other languages' linters and type checkers, licences, the API's docs and the minimum Rust.

use std::path::Path;
use std::process::Command;

use crate::{Outcome, cargo, peers, run};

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
    check("shellcheck", ".ci/run", &[])?;
    check(
        &python,
        "-m check_jsonschema --schemafile ite-coordinator/ite.schema.json",
        &files("toml")?.into_iter().filter(|path| path.ends_with("/ite.toml")).collect::<Vec<_>>(),
    )?;
    check(
        &python,
        "-m check_jsonschema --builtin-schema github-workflows docs/ci-workflow.yml",
        &[],
    )?;

    peers::require("cargo-deny", "--version", "run `cargo install --locked cargo-deny`")?;
    check("cargo-deny", "--workspace check licenses sources", &[])?;
    let api =
        "--package ite-runtime --package ite-codegen --package ite-macros --package ite-models";
    run(cargo(&format!("doc --quiet --no-deps --all-features {api}"))
        .env("RUSTDOCFLAGS", "--deny warnings --deny missing_docs"))?;
    minimum_rust()
}

/// If this is the oldest Rust that the crates allow, all other tests have covered it.
fn minimum_rust() -> Outcome {
    let (oldest, own) =
        (env!("CARGO_PKG_RUST_VERSION"), Command::new("rustc").arg("--version").output()?.stdout);
    if own.starts_with(format!("rustc {oldest}.").as_bytes()) {
        return Ok(());
    }
    check(
        "rustup",
        &format!("run --install {oldest} cargo check --workspace --all-features --locked"),
        &[],
    )
}
