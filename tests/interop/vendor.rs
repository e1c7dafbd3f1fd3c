//! The tools of the vendors' guides, with Python on the other side.

use crate::support::{Scratch, finish, manual, repository};

#[test]
fn a_python_client_calls_a_tool_that_is_exported_from_rust() {
    let (scratch, page) = (
        Scratch::new(),
        std::fs::read_to_string(repository().join("docs/guide-vendor.md")).unwrap(),
    );
    let source = page.split_once("file=src/main.rs\n").unwrap().1.split_once("```").unwrap().0;
    scratch.add_crate("lamp").write("src/main.rs", source).cargo("run").exits(0);
    let python =
        |arguments: &str| scratch.command(crate::provided("PYTHON").to_str().unwrap(), arguments);
    finish(&mut python("-m grpc_tools.protoc -I. --python_out=. --grpc_python_out=. home.proto"))
        .exits(0);

    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
        .to_string();
    let mut tool = scratch.command(env!("CARGO"), &format!("run {port}")).spawn().unwrap();
    let client = finish(
        python("")
            .arg(repository().join("tests/interop/lamp_client.py"))
            .arg(&port)
            .env("PYTHONPATH", scratch.path("")),
    );
    tool.kill().and_then(|()| tool.wait()).unwrap();
    assert_eq!(client.exits(0).out, "40 Cold\nUNKNOWN the fuse has blown\n");
}

#[test]
fn the_guide_to_a_tool_in_python_works() {
    let (scratch, python) = (Scratch::new(), crate::provided("PYTHON"));
    std::os::unix::fs::symlink(python.ancestors().nth(2).unwrap(), scratch.path(".venv")).unwrap();
    assert_eq!(manual::follow(&repository().join("docs").join(manual::PYTHON_GUIDE), &scratch), 1);
}
