//! Tool access, `ite tools` and `ite call`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::kettle::{self, listen, project_with};
use crate::support::{Scratch, finish};

/// A project whose kettle speaks tool access too, and how often that was restarted.
fn project(files: &Scratch, settings: &str) -> (Scratch, Arc<kettle::Kettle>, Arc<AtomicUsize>) {
    let (kettle, restarts) = (Arc::default(), Arc::new(AtomicUsize::new(0)));
    let counted = restarts.clone();
    let service = kettle::service(&kettle)
        .named("Kettle rig", "1.2")
        .system("heater", "rev B")
        .system_interfaces("cases.annotated.Kettle", &["usb", "lan"]);
    let service = service
        .token("open-sesame")
        .files(files.path("inside"))
        .on_restart(move || _ = counted.fetch_add(1, Ordering::SeqCst));
    let project = project_with(&format!(
        "address = '{}'\n{settings}",
        listen(|listener| service.serve(listener))
    ));
    project.replace("ite.toml", "Kettle']", "Kettle', 'ite.v1.ToolAccess']");
    (project, kettle, restarts)
}

#[test]
fn a_check_refers_to_a_named_command_on_the_tools_clock() {
    let (project, ..) = project(&Scratch::new(), "");
    project.write(
        "a.ite",
        r#"test "timed" {
        kettle.SyncTime(time: "2001-01-01T00:00:00Z")
        kettle.Descale() as "first" via "usb"
        let run = kettle.GetExecutionInformation(command: "first")
        assert run.end - run.start >= 30ms && run.start < "2001-01-02T00:00:00Z"
        kettle.Ping() => { time: >= run.end }
        kettle.GetExecutionInformation(command: "second") => error NOT_FOUND
        kettle.Descale() via "serial" => error FAILED_PRECONDITION ~ "usb, lan"
    }"#,
    );
    project.ite("run --xml r.xml").exits(0);
    assert!(
        project.read("r.xml").contains(r#"Toolversion="1.2""#)
            && project.read("r.xml").contains("rev B")
    );
    project
        .ite("tools")
        .exits(0)
        .says("Kettle rig 1.2")
        .says("heater rev B")
        .says("cases.annotated.Kettle via usb or lan");
    project_with("address = '127.0.0.1:1'").ite("tools").exits(3).says("unreachable");
}

#[test]
fn restart_and_files_need_the_token_and_files_stay_in_their_folder() {
    let files = Scratch::new();
    files.write("inside/keep", "").write("outside", "private");
    std::os::unix::fs::symlink(files.path(""), files.path("inside/up")).unwrap();
    std::os::unix::fs::symlink(files.path("new"), files.path("inside/dangling")).unwrap();
    let (project, _, restarts) = project(&files, "token = '${TOKEN}'");
    let call = |token, arguments: &str| {
        finish(project.ite_command(&format!("call kettle.{arguments}")).env("TOKEN", token))
    };
    for arguments in ["Restart", "PutFile path=a content=b", "GetFile path=keep"] {
        call("wrong", arguments).exits(1).says("UNAUTHENTICATED");
    }
    assert_eq!(restarts.load(Ordering::SeqCst), 0);
    call("open-sesame", "Restart").exits(0);
    assert_eq!(restarts.load(Ordering::SeqCst), 1);
    call("open-sesame", "PutFile path=a/b.txt content=hello").exits(0);
    assert_eq!(
        call("open-sesame", "GetFile path=a/b.txt").exits(0).out,
        "{ path: \"a/b.txt\", content: \"hello\" }\n"
    );
    for path in
        ["../outside", "up/outside", "up/new", "dangling", files.path("outside").to_str().unwrap()]
    {
        call("open-sesame", &format!("GetFile path={path}")).exits(1).says("PERMISSION_DENIED");
        call("open-sesame", &format!("PutFile path={path}")).exits(1).says("PERMISSION_DENIED");
    }
    assert!(files.read("outside") == "private" && !files.path("new").exists());
}

#[test]
fn a_sequence_is_one_call_and_ends_at_its_first_error() {
    let (project, kettle, _) = project(&Scratch::new(), "");
    project.write(
        "a.ite",
        r#"test "whole" {
        sequence kettle {
            for label in ["a", "b"] { kettle.Heat(label: label) as label; wait 50ms }
        }
        let a = kettle.GetExecutionInformation(command: "a")
        kettle.GetExecutionInformation(command: "b") => { start: >= a.end + 50ms }
    }
    test "cut" {
        sequence kettle {
            kettle.Heat(label: "refuse c")
            kettle.Heat(label: "d")
        }
        pass
    } on failure { kettle.Heat(label: "sink") }"#,
    );
    let run = project.ite("run --log run.itelog").exits(1).says("a.ite:10");
    assert!(!run.errors.contains("one by one"));
    assert_eq!(kettle.labels(), ["a", "b", "refuse c", "sink"]);
    let described = project.log("run.itelog");
    assert_eq!(described.verdicts(), ["pass", "fail"]);
    project.add_adapter("adapter", "");
    project.ite("run --log run.itelog").exits(1);
    assert_eq!(project.log("run.itelog").requests(1, "Heat"), described.requests(1, "Heat"));
}

const MOCKED: &str = "command = ['ite', 'mock', 'theirs.proto', '--listen', '{port}']";

#[test]
fn an_address_alone_gives_the_annotated_blocks_and_a_started_tool_restarts() {
    let project = project_with(MOCKED);
    project.write("theirs.proto", project.read("kettle.proto"));
    let blocks = |project: &Scratch| {
        let json = project.ite("blocks --format json").exits(0);
        assert_eq!(json.errors, "");
        let protocol = json.json()["protocols"]
            .as_array()
            .unwrap()
            .iter()
            .find(|own| own["name"] == "cases.annotated.Kettle")
            .unwrap()
            .clone();
        protocol["blocks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|block| ["name", "kind", "params"].map(|key| block[key].clone()))
            .collect::<Vec<_>>()
    };
    let declared = blocks(&project);
    project.write("ite.toml", format!("[tools.kettle]\n{MOCKED}"));
    assert_eq!(blocks(&project), declared);
    project.write(
        "a.ite",
        r#"test "anew" {
        kettle.SyncTime(time: "2001-01-01T00:00:00Z")
        kettle.Restart()
        kettle.Ping() => { time: > "2020-01-01T00:00:00Z" }
    }"#,
    );
    project.ite("run").exits(0);
}

#[test]
fn a_conflicting_interface_is_reported_before_any_test_runs() {
    let ours = "syntax = 'proto3'; package p; enum E { A = 0; B = 1; } message M { int32 n = 1; E e = 2; map<string, M> m = 3; } service S { rpc Get(M) returns (M); }";
    let project = Scratch::new();
    project.write("ours.proto", ours).write(
        "ite.toml",
        format!("idl = ['ours.proto']\n[tools.s]\nprotocols = ['p.S']\n{MOCKED}"),
    );
    project.write("a.ite", "test \"a\" { s.Get() => { n: 0 } }");
    for (old, new, conflict) in [
        ("n = 1", "n = 9", Some("has the number 1 here, and 9 in the tool")),
        ("int32 n", "string n", Some("is int32 here, and string in the tool")),
        ("int32 n", "repeated int32 n", Some("list<int32> in the tool")),
        ("B = 1", "B = 2", Some("`B` whose number is 2")),
        ("string, M", "string, E", Some("`p.M.m` is map<string, p.M> here")),
        ("rpc Get", "rpc Fetch", Some("no method `Get`")),
        ("returns (M)", "returns (stream M)", Some("which sides of `Get` stream")),
        ("int32 n = 1;", "int64 count = 1; bool more = 7;", None),
    ] {
        let run = project.write("theirs.proto", ours.replace(old, new)).ite("run");
        match conflict {
            Some(cause) => assert_eq!(run.exits(2).says(cause).says("a.ite:1").out, ""),
            None => drop(run.exits(0)),
        }
    }
}

#[test]
fn call_runs_one_block_and_its_exit_status_is_the_verdict() {
    let (project, kettle) = kettle::project("this file is broken");
    project.ite("call kettle.Heat label=$(x)${y} degrees=50").exits(0);
    finish(project.ite_command("call").arg("kettle.Heat(label: \"b\", degrees: 6 * 10)")).exits(0);
    assert_eq!(*kettle.heated.lock().unwrap(), [("$(x)${y}".to_owned(), 50), ("b".to_owned(), 60)]);
    assert_eq!(project.ite("call kettle.IsHot").exits(0).out, "true\n");
    let refused =
        project.ite("call kettle.Heat label=c degrees=500").exits(2).says("outside the range");
    assert!(!refused.errors.contains("cell("), "{}", refused.errors);
    finish(project.ite_command("call kettle.Heat").arg("label=refuse this"))
        .exits(1)
        .says("ABORTED");
}
