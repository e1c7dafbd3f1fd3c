//! The etcd cases, against a real etcd, under every runner.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use crate::support::{Finished, Scratch, await_listener, finish, repository};

const PASSES: usize = 9;
const FAILS: usize = 6;

pub struct Etcd {
    process: Child,
    pub address: String,
    _data: Scratch,
}

impl Etcd {
    pub fn start() -> Etcd {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [address, peer] = listeners.map(|listener| listener.local_addr().unwrap());
        let arguments = format!(
            "--data-dir data --listen-client-urls http://{address} --advertise-client-urls http://{address} \
             --listen-peer-urls http://{peer} --initial-advertise-peer-urls http://{peer} --initial-cluster default=http://{peer}"
        );
        let data = Scratch::new();
        let process = data.command("etcd", &arguments).stderr(Stdio::null()).spawn().unwrap();
        let etcd = Etcd { process, address: address.to_string(), _data: data };
        await_listener(address.port());
        etcd
    }

    fn run(&self, mut command: Command) -> Finished {
        finish(command.env("ETCD", &self.address))
    }

    fn assert_empty(&self) {
        let project = project("", "");
        project.write(
            "empty.ite",
            r#"test "empty" { etcd.Range(key: hex"00", range_end: hex"00") => { count: 0 } }"#,
        );
        self.run(project.ite_command("run")).exits(0);
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

/// The etcd project in `folder`, with the named folders of cases.
fn project(folder: &str, cases: &str) -> Scratch {
    let (scratch, source) = (Scratch::new(), repository().join("tests/cases/etcd"));
    scratch.copy(&crate::provided("ITE_CORPUS").join("etcd/proto"), &format!("{folder}proto"));
    for name in cases.split_whitespace().chain(["ite.toml"]) {
        scratch.copy(&source.join(name), &format!("{folder}{name}"));
    }
    scratch
}

#[test]
fn ite_run_gives_the_verdicts_with_and_without_an_adapter() {
    let (etcd, project) = (Etcd::start(), project("", "passes fails invalid"));
    for linked in [false, true] {
        if linked {
            project.add_adapter("etcd", "");
        }
        etcd.run(project.ite_command("run passes --log run.itelog")).exits(0);
        assert_eq!(project.log("run.itelog").verdicts(), ["pass"; PASSES]);
        etcd.run(project.ite_command("run fails --log run.itelog"))
            .exits(1)
            .says("expected: \"green\"")
            .says("actual: \"red\"");
        assert_eq!(project.log("run.itelog").verdicts(), ["fail"; FAILS]);
        etcd.assert_empty();
        for name in invalid_files() {
            etcd.run(project.ite_command(&format!("run invalid/{name}")))
                .exits(2)
                .says(&format!("--> invalid/{name}:3:"));
        }
    }
    project
        .ite("check invalid")
        .exits(2)
        .says("did you mean `value`?")
        .says("did you mean `count`?")
        .says("did you mean `DESCEND`?");
}

#[test]
fn a_small_alphabet_is_learned() {
    let (etcd, project) = (Etcd::start(), project("", ""));
    project.copy(&repository().join("tests/models/keys.ite"), "keys.ite");
    etcd.run(project.ite_command("learn --alphabet keys --out keys.dot --effort 0.2"))
        .exits(0)
        .says("states: 6\n");
    project.write("derived.ite", project.ite("derive keys.dot").exits(0).out);
    etcd.run(project.ite_command("run")).exits(0);
}

#[test]
fn the_map_contract_holds_and_catches_a_faulty_map() {
    let (etcd, project) = (Etcd::start(), project("", ""));
    project.copy(&repository().join("tests/models/map.rs"), "tests/map.rs");
    project.add_crate("map").write("src/lib.rs", "");
    project.write(
        "Cargo.toml",
        format!(
            "{}[dev-dependencies]\nbytes = '1'\nite-models = {{ path = {:?} }}",
            project.read("Cargo.toml"),
            repository().join("ite-models")
        ),
    );
    etcd.run(project.command(env!("CARGO"), "test")).exits(0).says("3 passed");
}

fn invalid_files() -> Vec<String> {
    let entries = std::fs::read_dir(repository().join("tests/cases/etcd/invalid")).unwrap();
    let names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    assert_eq!(names.len(), 8);
    names
}

#[test]
fn a_linked_suite_gives_the_verdicts_under_cargo_test_and_nextest() {
    let (etcd, project) = (Etcd::start(), project("suite/", "passes"));
    project.add_linked_suite("etcd-suite", "suite");
    let cargo = |arguments| etcd.run(project.command(env!("CARGO"), arguments));
    cargo("test").exits(0).says(&format!("{PASSES} passed; 0 failed"));
    cargo("nextest run").exits(0).says(&format!("{PASSES} tests run: {PASSES} passed"));

    cargo("nextest archive --archive-file suite.tar.zst").exits(0);
    let partition = |number| {
        let arguments = format!(
            "nextest run --archive-file suite.tar.zst --workspace-remap . --partition count:{number}/2"
        );
        let mut command = project.command(env!("CARGO"), &arguments);
        command.env("ITE_LOGS", project.path("logs"));
        etcd.run(command).exits(0);
        project.ite("report logs")
    };
    partition(1).exits(2);
    partition(2).exits(0).says(&format!("{PASSES} passed"));

    project.copy(&repository().join("tests/cases/etcd/fails"), "suite/fails");
    let failed = cargo("test").exits(101).says(&format!("{PASSES} passed; {FAILS} failed"));
    assert_eq!(failed.out.matches("the verdict is fail").count(), FAILS);
    cargo("nextest run --no-fail-fast")
        .exits(100)
        .says(&format!("{PASSES} passed, {FAILS} failed"));
    etcd.assert_empty();

    project.copy(&repository().join("tests/cases/etcd/invalid"), "suite/invalid");
    invalid_files().iter().fold(cargo("test").exits(101), |build, name| {
        build.says(&format!("suite/invalid/{name}:3:"))
    });
}
