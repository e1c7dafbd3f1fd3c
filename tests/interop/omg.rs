//! OMG IDL over gRPC: tools written in Python from the `.proto` files that `ite gen` emits.

use crate::support::{Scratch, finish, repository};

#[test]
fn every_sort_of_type_reaches_a_python_tool_through_both_bindings() {
    let project = Scratch::copy_of("tests/omg");
    project.ite("gen --out shop --server").exits(0).says("`Shop::Till::redeem` has no block");
    let run = || {
        finish(
            project.ite_command("run --log run.itelog").env("PYTHON", crate::provided("PYTHON")),
        )
        .exits(1)
        .says("5 passed, 1 failed, 1 error");
        project.log("run.itelog")
    };
    let described = run();
    assert!(described.tests.iter().all(|test| test.name.starts_with(test.verdict.name())));
    project.add_adapter("shop", "--server");
    run().assert_same_events(&described);
}

/// The coffee example, with its remote control in Python.
fn coffee() -> Scratch {
    let (project, example) = (Scratch::new(), repository().join("generated-example"));
    for part in ["ite.toml", "idl", "tests"] {
        project.copy(&example.join(part), part);
    }
    let (python, script) =
        (crate::provided("PYTHON"), repository().join("tests/interop/remote_control.py"));
    let remote = format!(
        "[profiles.python.tools.remote]\ncommand = [{python:?}, {script:?}, '127.0.0.1:{{port}}', '{{server.address}}']\ncwd = {:?}\n",
        example.join("adapter/proto")
    );
    project.write("ite.toml", project.read("ite.toml") + &remote);
    project.replace("ite.toml", "\"adapter\"", &format!("{:?}", example.join("adapter")));
    project.replace(
        "ite.toml",
        "\"--quiet\",",
        &format!("'--quiet', '--manifest-path', {:?},", repository().join("Cargo.toml")),
    );
    project
}

#[test]
fn a_python_remote_control_passes_the_tests_of_the_rust_one() {
    let project = coffee();
    project.ite("run").exits(0).says("5 passed");
    project.ite("run --profile python").exits(0).says("5 passed");
}

#[test]
fn a_python_tool_is_asked_by_v1alpha_reflection() {
    let project = coffee();
    let settings = project.read("ite.toml");
    let (server, remote) = (
        &settings
            [settings.find("[tools.server]").unwrap()..settings.find("[tools.machine]").unwrap()],
        settings.split("[profiles.python.").nth(1),
    );
    project.write("ite.toml", format!("{server}protocols = []\n[{}", remote.unwrap()));
    std::fs::remove_dir_all(project.path("tests")).unwrap();
    project.write(
        "a.ite",
        "test \"t\" { remote.press(label: \"Switch on\"); remote.get_display() => \"ready\" }",
    );
    project.ite("run").exits(0).says("annotations in the IDL are lost");
}
