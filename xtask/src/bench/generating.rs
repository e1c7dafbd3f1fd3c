//! Generating: beside protox with tonic-prost-build, protoc and omniidl, on real IDL.

use std::fs;
use std::path::Path;

use super::{Entrant, compare, entrant, release};
use crate::{Outcome, peers};

pub fn run() -> Outcome {
    peers::require("omniidl", "-V", "install Debian's omniidl")?;
    let (corpus, python, scratch) = (peers::corpus()?, peers::python()?, tempfile::tempdir()?);
    let out = scratch.path().join("out");
    let clear = || -> Outcome {
        let _ = fs::remove_dir_all(&out);
        Ok(fs::create_dir(&out)?)
    };
    let (out, clear) = (out.display(), Some(&clear as &dyn Fn() -> Outcome));
    let generate = |arguments: &str| Entrant {
        prepare: clear,
        ..entrant("ite gen", release("ite"), &format!("gen --out {out} {arguments}"))
    };
    let tonic = |files: &str| Entrant {
        prepare: clear,
        ..entrant(
            "protox with tonic-prost-build",
            release("peers"),
            &format!("generate {out} {files}"),
        )
    };

    let rpc = "etcd/api/etcdserverpb/rpc.proto";
    compare("etcd's API to Rust", &corpus.join("etcd/proto"), 21, &[generate(rpc), tonic(rpc)])?;

    let cos = corpus.join("omniorb-idl/usr/share/idl/omniORB");
    let accepted =
        |name: &String| entrant("", "omniidl", &format!("-I. -ICOS {name}")).run(&cos, &[]).is_ok();
    let files: Vec<String> = listed(&cos, "COS", "idl")?.into_iter().filter(accepted).collect();
    let omniidl = Entrant {
        prepare: clear,
        // Its C++ back end takes one file at a time.
        ..entrant("omniidl", "sh", &files.join(" ")).behind(&[
            "sh",
            "-ec",
            &format!("for file; do omniidl -bcxx -Wba -C{out} -I. -ICOS $file; done"),
        ])
    };
    compare(
        &format!("{} COS files to stubs", files.len()),
        &cos,
        5,
        &[generate(&format!("-I . -I COS {}", files.join(" "))), omniidl],
    )?;

    // A copy, because one file is edited.
    let apis = scratch.path().join("googleapis");
    crate::run(
        std::process::Command::new("cp").arg("-r").arg(corpus.join("googleapis")).arg(&apis),
    )?;
    let files = listed(&apis, "", "proto")?.join(" ");
    let protoc = entrant(
        "protoc, from grpcio-tools",
        python,
        &format!("-m grpc_tools.protoc -I. -o/dev/null {files}"),
    );
    compare(
        "googleapis, parsed and linked",
        &apis,
        3,
        &[
            entrant(
                "ite blocks --format json",
                release("ite"),
                &format!("blocks -I . --format json {files}"),
            ),
            protoc,
        ],
    )?;

    let edit = || -> Outcome {
        let path = apis.join("google/pubsub/v1/pubsub.proto");
        let text = fs::read_to_string(&path)?;
        Ok(fs::write(path, format!("{text}message Added{} {{}}\n", text.len()))?)
    };
    let again = format!("gen --out {} -I . {files}", scratch.path().join("kept").display());
    let again = Entrant {
        prepare: Some(&edit),
        ..entrant("ite gen, after one file changed", release("ite"), &again)
    };
    let seconds = compare(
        "googleapis to Rust",
        &apis,
        3,
        &[generate(&format!("-I . {files}")), tonic(&files), again],
    )?;
    println!(
        "  after one file changed, ite takes {:.2} of the peer's time",
        seconds[2] / seconds[1]
    );
    Ok(())
}

/// The files below `root/folder` with this extension, relative to `root`.
fn listed(root: &Path, folder: &str, extension: &str) -> Outcome<Vec<String>> {
    let mut names = Vec::new();
    for entry in walkdir::WalkDir::new(root.join(folder)).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|own| own == extension) {
            names.push(path.strip_prefix(root)?.display().to_string());
        }
    }
    Ok(names)
}
