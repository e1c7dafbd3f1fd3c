//! `cargo xtask codegen [--check]`, `cargo xtask interop [FILTER]`, `cargo xtask lint`, `cargo xtask bench [GROUP]`

mod bench;
mod lint;
mod peers;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = std::env::set_current_dir(root()).map_err(Into::into).and_then(|()| {
        match arguments.split_first() {
            Some((task, rest)) if task == "codegen" => codegen(rest),
            Some((task, rest)) if task == "interop" => interop(rest),
            Some((task, [])) if task == "lint" => lint::all(),
            Some((task, rest)) if task == "bench" => bench::run(rest),
            _ => Err(
                "usage: cargo xtask codegen [--check] | interop [FILTER] | lint | bench [GROUP]"
                    .into(),
            ),
        }
    });
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new("."))
}

fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments.split(' '));
    command
}

fn run(command: &mut Command) -> Outcome {
    let status = command.status().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} ended with {status}").into()) }
}

/// Regenerates what is committed of generated code.
fn codegen(options: &[String]) -> Outcome {
    run(cargo("run --quiet --package ite-coordinator -- gen generated-example --server --out generated-example/adapter").args(options))?;
    // Our own protocols: the files, whether with the tool's side, and what of that goes to which crate.
    let own: [(_, _, &[&str], _); 3] = [
        (["access", "script"].as_slice(), "", &["ite.v1.package.rs"], "ite-runtime"),
        (&["access"], " --server", &["reflection.base64"], "ite-runtime"),
        (
            &["browser", "script"],
            " --server",
            &["adapter.rs", "ite.v1.package.rs", "reflection.base64"],
            "ite-tools",
        ),
    ];
    for (protocols, side, files, package) in own {
        let (out, idl) =
            (tempfile::tempdir()?, protocols.iter().map(|name| format!("idl/ite/v1/{name}.proto")));
        run(cargo(&format!("run --quiet --package ite-coordinator -- gen -I idl{side} --out"))
            .arg(out.path().join("own"))
            .args(idl))?;
        for file in files {
            let (new, path) = (
                std::fs::read(out.path().join("own/src/generated").join(file))?,
                Path::new(package).join("src/generated").join(file),
            );
            match std::fs::read(&path).is_ok_and(|old| old == new) {
                true => {}
                false if options.is_empty() => std::fs::write(path, new)?,
                false => {
                    return Err(
                        format!("{} is stale: run `cargo xtask codegen`", path.display()).into()
                    );
                }
            }
        }
    }
    Ok(())
}

/// Runs the tests that need real peers.
fn interop(filter: &[String]) -> Outcome {
    peers::require("etcd", "--version", "install Debian's etcd-server or conda-forge's etcd")?;
    peers::require("omniidl", "-V", "install Debian's omniidl")?;
    peers::require(
        "omniNames",
        "-help",
        "install Debian's omniorb-nameserver, omniorb and libomniorb4-dev",
    )?;
    peers::require("chromedriver", "--version", "install Debian's chromium and chromium-driver")?;
    peers::require("xmllint", "--version", "install Debian's libxml2-utils")?;
    peers::require("spin", "-V", "install Debian's spin")?;
    peers::require("ttcn3_compiler", "-v", "install Debian's eclipse-titan")?;
    peers::require("cargo-nextest", "--version", "run `cargo install --locked cargo-nextest`")?;
    let (python, corpus) = (peers::python()?, peers::corpus()?);
    run(cargo("test --test interop -- --test-threads 1")
        .args(filter)
        .env("PYTHON", python)
        .env("BUF", peers::buf()?)
        .env("ITE_CORPUS", corpus))
}
