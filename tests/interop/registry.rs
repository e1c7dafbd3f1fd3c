//! The name service, on a real etcd.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::etcd::Etcd;
use crate::support::{Finished, Scratch, Started};

const IDL: &str = "syntax = 'proto3'; package lab; message N { int32 n = 1; } service Bench { rpc Next(N) returns (N); }";

/// The mock counts its calls, so a run that another cuts into gets numbers that do not follow each other.
const TESTS: &str = r#"setup { let first = bench.Next() }
test "first" { wait 1s; bench.Next() => { n: first.n + 1 } }
test "second" { wait 1s; bench.Next() => { n: first.n + 2 } }
test "holds" @long { wait 1h; pass }
test "goes on" @paused { wait 1s; bench.Next() => _ }"#;

/// Two machines' copies of a project, and the tool that they both want.
fn lab(etcd: &Etcd) -> ([Scratch; 2], Started) {
    let answers = (1..20).map(|n| format!("{{ n: {n} }}")).collect::<Vec<_>>().join(" then ");
    let projects = [(); 2].map(|()| {
        let project = Scratch::new();
        project.write("a.proto", IDL).write("a.ite", format!("{TESTS}\nmock bench {{ Next() => {answers} }}"));
        let manifest = format!("idl = ['a.proto']\n[registry]\naddress = '{}'\nlease = '2s'\n[tools.bench]\nprotocols = ['lab.Bench']\nregistered = 'bench-{}'", etcd.address, std::process::id());
        project.write("ite.toml", manifest);
        project
    });
    projects[0].ite("tools").exits(3).says("no tool is registered as");
    let tool = Started(
        projects[0]
            .ite_command("mock --listen 0")
            .env("ITE_REGISTRY", &etcd.address)
            .env("ITE_NAME", format!("bench-{}", std::process::id()))
            .spawn()
            .unwrap(),
    );
    assert!((0..200).any(|_| projects[0].ite("tools").status == 0), "the tool did not register");
    (projects, tool)
}

fn start(project: &Scratch, arguments: &str) -> Child {
    project.ite_command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Starts a run, and waits until it has the lock.
fn holding(project: &Scratch, tag: &str) -> Child {
    project.write("0.ite", format!("test \"has it\" @{tag} {{ pass }}"));
    let mut run = start(project, &format!("run --tag {tag}"));
    assert!(
        BufReader::new(run.stdout.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap()
            .starts_with("pass")
    );
    run
}

#[test]
fn two_runs_take_turns_and_a_killed_runs_lock_expires() {
    let etcd = Etcd::start();
    let (projects, _tool) = lab(&etcd);
    let runs = projects.each_ref().map(|project| start(project, "run --tag !long&&!paused"));
    let runs = runs.map(|run| Finished::from(run.wait_with_output().unwrap()).exits(0));
    assert_eq!(
        runs.iter().filter(|run| run.errors.contains("which another run has locked")).count(),
        1
    );

    let mut killed = holding(&projects[0], "long");
    killed.kill().and_then(|()| killed.wait()).unwrap();
    projects[1].ite("run --name first").exits(0);
}

#[test]
fn a_run_that_has_lost_its_lock_sends_nothing_more() {
    let etcd = Etcd::start();
    let (projects, _tool) = lab(&etcd);
    let paused = holding(&projects[0], "paused");
    kill_process(Pid::from_child(&paused), Signal::STOP).unwrap();
    projects[1].ite("run --name first").exits(0);
    kill_process(Pid::from_child(&paused), Signal::CONT).unwrap();
    Finished::from(paused.wait_with_output().unwrap())
        .exits(3)
        .says("does not hold the tool's lock");
}

#[test]
fn any_address_can_be_registered_for_as_long_as_the_command_runs() {
    let etcd = Etcd::start();
    let (projects, _tool) = lab(&etcd);
    let mut keeper = start(&projects[0], "register other 127.0.0.1:1");
    BufReader::new(keeper.stderr.as_mut().unwrap()).lines().next();
    projects[1].ite("tools").exits(0).says("registered as other at 127.0.0.1:1");
    projects[1].ite("register other 127.0.0.1:2").exits(3).says("is taken");
    kill_process(Pid::from_child(&keeper), Signal::TERM).unwrap();
    assert!(keeper.wait().unwrap().success());
    assert!(!projects[1].ite("tools").out.contains("other"));
}
