//! Every interface on a project of the usual size, and on one of ten times that.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{Entrant, entrant, measure, release};
use crate::{Outcome, root};

/// Services of 10 methods each. For each there are 20 tests of 10 steps, and 10 states of a model.
const SIZES: [usize; 2] = [5, 50];

const COMMANDS: [&str; 24] = [
    "--version",
    "init new --idl api.proto",
    "blocks",
    "blocks api.idl",
    "blocks api.rs",
    "gen --server --out new",
    "check",
    "fmt --check",
    "graph --name =0.0=",
    "diff --against HEAD",
    "tools",
    "call tool.Get0_0 name=a",
    "run --log run.itelog",
    "report run.itelog --junit junit.xml",
    "report run.itelog --html report.html",
    "learn --model ring.dot",
    "compare ring.dot ring.dot",
    "derive ring.dot",
    "graph ring.dot",
    "explore ring.aut",
    "conform ring.aut ring.aut --relation ioco",
    "completions bash",
    "man",
    "schema",
];

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn project(folder: &Path, size: usize) -> Outcome {
    let methods =
        |service, text: fn(&str) -> String| each(10, |method| text(&format!("{service}_{method}")));
    let proto = each(size, |service| {
        let rpcs = methods(service, |id| format!("  rpc Get{id}(Ask{id}) returns (Tell{id});\n"));
        let messages = methods(service, |id| {
            format!(
                "message Ask{id} {{\n  string name = 1;\n  int32 count = 2; // @ite range 0 99\n}}\nmessage Tell{id} {{ int64 total = 1; repeated string notes = 2; }}\n"
            )
        });
        format!("service Service{service} {{\n{rpcs}}}\n{messages}")
    });
    let idl = each(size, |service| {
        format!(
            "interface Service{service} {{\n{}}};\n",
            methods(service, |id| format!("  long get{id}(in string name, in long count);\n"))
        )
    });
    let traits = each(size, |service| {
        format!(
            "pub trait Service{service} {{\n{}}}\n",
            methods(service, |id| format!(
                "  fn get{id}(&self, name: String, count: i32) -> i64;\n"
            ))
        )
    });
    let protocols = each(size, |service| format!("'api.Service{service}', "));
    let (states, ite) = (size * 10, release("ite"));
    let next = |state: usize| [(state + 1) % states, (state * 7 + 3) % states];
    let dot = each(states, |state| {
        let [a, b] = next(state);
        format!(
            "s{state} -> s{a} [label=\"a / {}\"]\ns{state} -> s{b} [label=\"b / {}\"]\n",
            state % 7,
            state / 7 % 11
        )
    });
    let aut = each(states, |state| {
        format!("({state}, \"?a\", {})\n({state}, \"!x\", {})\n", next(state)[0], next(state)[1])
    });
    let mut files = vec![
        ("api.proto".to_owned(), format!("syntax = \"proto3\";\npackage api;\n{proto}")),
        ("api.idl".to_owned(), idl),
        ("api.rs".to_owned(), format!("#[ite_macros::protocol]\npub mod api {{\n{traits}}}\n")),
        (
            "ite.toml".to_owned(),
            format!(
                "idl = ['api.proto']\n[tools.tool]\nprotocols = [{protocols}]\ncommand = [{ite:?}, 'mock', 'api.proto', '--listen', '{{port}}']\n"
            ),
        ),
        (
            "rules.ite".to_owned(),
            "rule \"order\" forall n { precedence(Get0_0(name: n), Get0_1(name: n)) }\n".to_owned(),
        ),
        ("ring.dot".to_owned(), format!("digraph {{\n__start0 -> s0\n{dot}}}\n")),
        ("ring.aut".to_owned(), format!("des (0, {}, {states})\n{aut}", 2 * states)),
    ];
    files.extend((0..size).map(|service| {
        let steps = methods(service, |id| {
            format!("    tool.Get{id}(name: \"a\", count: 3) => {{ total: 0 }}\n")
        });
        (
            format!("tests{service}.ite"),
            each(20, |test| format!("test \"={service}.{test}=\" {{\n{steps}}}\n")),
        )
    }));
    fs::create_dir_all(folder)?;
    files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    let commit = "git init -q && git add . && git -c user.name=ite -c user.email=ite@localhost commit -qm first";
    crate::run(Command::new("sh").args(["-c", commit]).current_dir(folder))
}

/// Prints the time and the memory at both sizes.
fn row(
    title: &str,
    rounds: usize,
    mut at: impl FnMut(usize, &mut dyn FnMut(&Path, Entrant) -> Outcome) -> Outcome,
) -> Outcome {
    let mut figures = Vec::new();
    for index in 0..SIZES.len() {
        at(index, &mut |folder, entrant| {
            measure(folder, rounds, &[entrant]).map(|own| figures.extend(own))
        })?;
    }
    let [(small, small_memory), (large, large_memory)] = figures[..] else {
        return Err("a size was not measured".into());
    };
    println!(
        "  {title:48} {:9.1} ms {small_memory:6.1} MB {:9.1} ms {large_memory:6.1} MB   ×{:.1}",
        small * 1000.0,
        large * 1000.0,
        large / small
    );
    Ok(())
}

pub fn run() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let folders = SIZES.map(|size| scratch.path().join(format!("project{size}")));
    folders.iter().zip(SIZES).try_for_each(|(folder, size)| project(folder, size))?;
    println!("\nthe usual size, and ten times that (median of 5, and for Cargo of 3)");
    for command in COMMANDS {
        row(&format!("ite {command}"), 5, |index, time| {
            let clear = || {
                let _ = fs::remove_dir_all(folders[index].join("new"));
                Ok(())
            };
            time(
                &folders[index],
                Entrant { prepare: Some(&clear), ..entrant(command, release("ite"), command) },
            )
        })?;
    }
    crates(scratch.path(), &folders)
}

/// Each way to build with Cargo, after an edit of the IDL. The dependencies are built already.
fn crates(scratch: &Path, projects: &[std::path::PathBuf]) -> Outcome {
    let ite = |name: &str, features: &str| {
        format!("{name} = {{ path = {:?}, features = [{features}] }}\n", root().join(name))
    };
    let (runtime, codegen, macros) =
        (ite("ite-runtime", "'server', 'harness'"), ite("ite-codegen", ""), ite("ite-macros", ""));
    let manifest = format!(
        "[package]\nname = 'user'\nedition = '2024'\n[dependencies]\n{runtime}{macros}[build-dependencies]\n{codegen}"
    );
    let harness = "ite_runtime::include_adapter!(); fn main() -> std::process::ExitCode { ite_runtime::harness::main(ite_runtime::include_suite!(), generated_bindings()) }";
    let ways = [
        (
            "build.rs with the tests, rebuilt",
            harness,
            "ite_codegen::Build::project(\"PROJECT\").compile()",
            "api.proto",
            "build",
        ),
        (
            "the linked harness, run",
            harness,
            "ite_codegen::Build::project(\"PROJECT\").compile()",
            "",
            "run",
        ),
        (
            "include_protocol!, rebuilt",
            "ite_macros::include_protocol!(\"PROJECT/api.proto\"); fn main() { generated_bindings(); }",
            "",
            "api.proto",
            "build",
        ),
        (
            "#[protocol], rebuilt",
            "include!(\"PROJECT/api.rs\"); fn main() {}",
            "",
            "api.rs",
            "build",
        ),
    ];
    let target = scratch.join("target");
    let cargo = |task: &str| {
        entrant(
            "cargo",
            env!("CARGO"),
            &format!("{task} --quiet --target-dir {}", target.display()),
        )
    };
    for (title, main, script, edited, task) in ways {
        row(title, 3, |index, time| {
            let (folder, project) = (scratch.join(format!("crate{index}")), &projects[index]);
            let placed = |text: &str| text.replace("PROJECT", &project.to_string_lossy());
            fs::create_dir_all(folder.join("src"))?;
            fs::write(
                folder.join("Cargo.toml"),
                manifest.replace("'user'", &format!("'user{index}'")),
            )?;
            fs::write(folder.join("src/main.rs"), placed(main))?;
            fs::write(folder.join("build.rs"), format!("fn main() {{ {} }}", placed(script)))?;
            fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
            cargo("build").run(&folder, &[])?;
            let edit = || if edited.is_empty() { Ok(()) } else { add_field(&project.join(edited)) };
            time(&folder, Entrant { prepare: Some(&edit), ..cargo(task) })
        })?;
    }
    row("a crate of ite gen, built from nothing", 3, |index, time| {
        let folder = scratch.join(format!("adapter{index}"));
        crate::run(
            Command::new(release("ite"))
                .args(["gen", "--out"])
                .arg(&folder)
                .current_dir(&projects[index])
                .stdout(std::process::Stdio::null()),
        )?;
        fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
        cargo("build").run(&folder, &[])?;
        let clean = || {
            cargo(&format!("clean --package adapter{index}-adapter")).run(&folder, &[]).map(drop)
        };
        time(&folder, Entrant { prepare: Some(&clean), ..cargo("build") })
    })
}

/// Gives the file's last message, or its last method, one more field.
fn add_field(path: &Path) -> Outcome {
    let mut text = fs::read_to_string(path)?;
    let length = text.len();
    match text.rfind(") -> i64") {
        Some(at) => text.insert_str(at, &format!(", more{length}: bool")),
        None => text.insert_str(length - 2, &format!("bool more{length} = {}; ", 20_000 + length)),
    }
    Ok(fs::write(path, text)?)
}
