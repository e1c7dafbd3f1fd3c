//! Building a crate with a client of etcd's API: from `build.rs` and from the macro, beside tonic-prost-build.

use std::fs;
use std::process::Command;

use super::{Entrant, compare, entrant};
use crate::{Outcome, peers, root};

const RPC: &str = "proto/etcd/api/etcdserverpb/rpc.proto";

pub fn run() -> Outcome {
    let (corpus, scratch) = (peers::corpus()?, tempfile::tempdir()?);
    let ite = |name: &str| format!("{name} = {{ path = {:?} }}\n", root().join(name));
    let modules = ["authpb", "etcdserverpb", "mvccpb"]
        .map(|name| format!("pub mod {name} {{ tonic::include_proto!({name:?}); }}\n"));
    let crates = [
        (
            "build.rs",
            format!("{}[build-dependencies]\n{}", ite("ite-runtime"), ite("ite-codegen")),
            "ite_runtime::include_adapter!();".to_owned(),
            Some(format!("ite_codegen::Build::idl([{RPC:?}]).include(\"proto\").compile()")),
        ),
        (
            "include_protocol!",
            ite("ite-runtime") + &ite("ite-macros"),
            format!("ite_macros::include_protocol!({RPC:?}, include = \"proto\");"),
            None,
        ),
        (
            "protox with tonic-prost-build",
            "prost = '0.14'\ntonic = '0.14'\ntonic-prost = '0.14'\n[build-dependencies]\nprotox = '0.10'\ntonic-prost-build = '0.14'\n".to_owned(),
            modules.concat(),
            Some(format!(
                "println!(\"cargo::rerun-if-changed=proto\");
                tonic_prost_build::configure().build_server(false).compile_fds(protox::compile([{RPC:?}], [\"proto\"]).unwrap()).unwrap()"
            )),
        ),
    ];
    let folders = [0, 1, 2].map(|index| scratch.path().join(index.to_string()));
    for ((_, dependencies, library, script), folder) in crates.iter().zip(&folders) {
        fs::create_dir_all(folder.join("src"))?;
        fs::write(
            folder.join("Cargo.toml"),
            format!("[package]\nname = 'client'\nedition = '2024'\n[dependencies]\n{dependencies}"),
        )?;
        fs::write(folder.join("src/lib.rs"), library)?;
        script.iter().try_for_each(|script| {
            fs::write(folder.join("build.rs"), format!("fn main() {{ {script} }}"))
        })?;
        fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
        crate::run(Command::new("cp").arg("-r").arg(corpus.join("etcd/proto")).arg(folder))?;
    }
    let clean = folders.each_ref().map(|folder| {
        move || -> Outcome {
            crate::run(crate::cargo("clean --quiet --target-dir target").current_dir(folder))
        }
    });
    let edit = folders.each_ref().map(|folder| {
        move || -> Outcome {
            let text = fs::read_to_string(folder.join(RPC))?;
            Ok(fs::write(folder.join(RPC), format!("{text}message Added{} {{}}\n", text.len()))?)
        }
    });
    let build = |index: usize, prepare| Entrant {
        prepare: Some(prepare),
        ..entrant(
            crates[index].0,
            env!("CARGO"),
            &format!("build --manifest-path {index}/Cargo.toml --target-dir {index}/target"),
        )
    };
    for (title, rounds, entrants) in [
        (
            "a clean build",
            1,
            [0, 1, 2].map(|index| build(index, &clean[index] as &dyn Fn() -> Outcome)),
        ),
        ("a rebuild after one edit", 7, [0, 1, 2].map(|index| build(index, &edit[index]))),
    ] {
        let seconds = compare(title, scratch.path(), rounds, &entrants)?;
        println!("  the macro takes {:.2} of the peer's time", seconds[1] / seconds[2]);
    }
    Ok(())
}
