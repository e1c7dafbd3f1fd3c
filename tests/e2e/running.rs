//! `ite run` and linked suites: exit statuses, reports, signals, started tools and turns.

use std::process::Stdio;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::kettle::{project, project_with};
use crate::support::{Finished, Scratch, finish, repository};

const VERDICTS: &str = r#"
test "good" @smoke { kettle.IsHot() }
test "bad <&>" @smoke @slow { kettle.checkDisplay(text: "boiling") }
test "unsure" { inconclusive "no water" }
test "broken" { assert [1][1] == 1 }
"#;

#[test]
fn the_exit_status_follows_the_verdicts() {
    let (project, _) = project(VERDICTS);
    project.ite("run --name good").exits(0).says("1 passed, 0 failed");
    project.ite("run --tag smoke&&!slow").exits(0).says("1 passed, 0 failed");
    project
        .ite("run")
        .exits(1)
        .says("tests.ite:3:31")
        .says("expected: \"boiling\"")
        .says("actual: \"ready\"");
    project.ite("run --name unsure").exits(3);
    project.ite("run --name broken --name good").exits(3);
    project.ite("run --name nothing").exits(2).says("no test is selected");
    project.ite("run missing.ite").exits(2).says("missing.ite");
    project.ite("run kettle.proto").exits(2).says("no .ite file");
    project.ite("run --profile lab").exits(2).says("no profile `lab`");
    Scratch::new().ite("run").exits(2).says("no ite.toml");
}

#[test]
fn junit_is_never_green_for_a_test_that_did_not_pass() {
    let (project, _) = project(VERDICTS);
    project.ite("run --junit out/report.xml").exits(1);
    let report = project.read("out/report.xml");
    let cases: Vec<&str> = report.split("<testcase ").skip(1).collect();
    assert!(
        cases[0].starts_with("name=\"good\"")
            && !cases[0].contains("<error")
            && !cases[0].contains("<failure")
    );
    assert!(cases[1].starts_with("name=\"bad &lt;&amp;&gt;\"") && cases[1].contains("<failure "));
    assert!(cases[2].contains("<error ") && cases[2].contains("type=\"inconclusive\""));
    assert!(cases[3].contains("<error ") && cases[3].contains("type=\"error\""));

    project.write("tests.ite", "test").ite("run --junit out/report.xml").exits(2);
    assert!(
        !project.path("out/report.xml").exists(),
        "an earlier report would pass for this run's"
    );
    project.ite("run --junit tests.ite").exits(2).says("no place for a report");
}

#[test]
fn a_tools_text_cannot_steer_the_terminal() {
    let (project, _) = project(
        r#"test "t" { kettle.Heat(label: "refuse \u{1b}[2J\u{7}") } finally { fail "\u{1b}[2J" }"#,
    );
    let finished = project.ite("run --junit report.xml").exits(1).says(r"\u{1b}[2J");
    assert!(!(finished.out + &project.read("report.xml")).contains(['\x1b', '\x07']));
}

#[test]
fn missing_inputs_are_refused_before_any_call() {
    let (project, kettle) = project(
        "test \"first\" { kettle.Heat() }\ntest \"second\" { kettle.Heat(label: env(\"NOT_SET\")) }",
    );
    project.ite("check").exits(0);
    project.ite("run").exits(2).says("tests.ite:2:36").says("`NOT_SET` is not set");
    project.replace("tests.ite", "env(", "file(");
    project.ite("run").exits(2).says("tests.ite:2:36").says("cannot read");
    project.replace("ite.toml", "address = '", "address = '${NOT_SET}");
    project.ite("run --name first").exits(2).says("ite.toml:4:11").says("`NOT_SET` is not set");
    assert!(kettle.labels().is_empty());
}

#[test]
fn a_profile_moves_a_tool() {
    let (project, _) = project(VERDICTS);
    project.replace(
        "ite.toml",
        "address",
        "command = ['false', '{port}']\n[profiles.lab.tools.kettle]\naddress",
    );
    project.ite("run --name good").exits(3).says("exited with status 1 before it listened");
    project.ite("run --name good --profile lab").exits(0);
}

#[test]
fn a_tool_that_does_not_start_gives_errors() {
    for (settings, cause) in [
        ("command = ['./missing', '{port}']", "missing: No such file"),
        ("command = ['sh', '-c', 'echo no licence; exit 4', '{port}']", "no licence"),
        ("command = ['sleep', '{port}']\nstart_timeout = '100ms'", "did not listen"),
    ] {
        let project = project_with(settings);
        project.write("tests.ite", "test \"a\" { kettle.IsHot() }\ntest \"b\" { kettle.IsHot() }");
        project.ite("run").exits(3).says(cause).says("ite.toml:2").says("2 errors");
    }
    let (project, kettle) = project("test \"a\" { } finally { kettle.Heat() }");
    project.replace("ite.toml", "address", "command = ['sleep', '9']\naddress");
    project.ite("run").exits(3).says("something else listens");
    assert!(kettle.labels().is_empty());
}

const INTERRUPTED: &str = r#"
test "finished" { }
test "running" { kettle.Heat(label: "begun"); wait 1m; kettle.Heat(label: "unreached") } finally { kettle.Heat(label: "cleanup") }
test "unrun" { kettle.Heat(label: "unreached") }
"#;

/// Sends a signal in the middle of a run, and checks that a started process does not outlive it.
fn interrupt(project: &Scratch, kettle: &crate::kettle::Kettle, signal: Signal) -> Finished {
    kettle.heated.lock().unwrap().clear();
    let _ = std::fs::remove_file(project.path("pid"));
    let run = project
        .ite_command("run --log run.itelog")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    kettle.wait_for("begun");
    eventually(|| project.path("pid").exists());
    kill_process(Pid::from_child(&run), signal).unwrap();
    let finished = run.wait_with_output().unwrap().into();
    let pid = project.read("pid").trim().parse().unwrap();
    let is_zombie = || {
        std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z"))
    };
    eventually(|| test_kill_process(Pid::from_raw(pid).unwrap()).is_err() || is_zombie());
    finished
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    assert!((0..1000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        condition()
    }));
}

#[test]
fn a_signal_runs_cleanup_and_leaves_no_process() {
    let (project, kettle) = project(INTERRUPTED);
    let service =
        "[tools.service]\ncommand = ['sh', '-c', 'sleep 600 & echo $! > new; mv new pid; wait']\n";
    project.write("ite.toml", project.read("ite.toml") + service);
    for linked in [false, true] {
        if linked {
            project.add_adapter("signalled", "");
        }
        for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
            interrupt(&project, &kettle, signal).exits(3).says("interrupted");
            assert_eq!(kettle.labels(), ["begun", "cleanup"]);
            assert_eq!(project.log("run.itelog").verdicts(), ["pass", "error", "error"]);
        }
        interrupt(&project, &kettle, Signal::KILL);
        assert_eq!(project.log("run.itelog").verdicts(), ["pass"]);
    }
}

#[test]
fn runs_take_turns_on_an_address() {
    let (project, kettle) = project("test \"t\" for n in [1, 2, 3] { kettle.Descale() }");
    project.copy(&project.path("ite.toml"), "other/ite.toml");
    project.copy(&project.path("tests.ite"), "other/tests.ite");
    project.replace("other/ite.toml", "127.0.0.1", "localhost");
    project.replace("other/ite.toml", "kettle.proto", "../kettle.proto");
    let runs = ["run", "run other", "run"]
        .map(|arguments| project.ite_command(arguments).stdout(Stdio::null()).spawn().unwrap());
    assert!(runs.map(|mut run| run.wait().unwrap().success()).iter().all(|passed| *passed));
    assert_eq!(kettle.most_descaling.load(Ordering::SeqCst), 1);
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let utf16 = |text: &str| {
        [0xfeff]
            .into_iter()
            .chain(text.encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>()
    };
    let (project, kettle) = project("// é\ntest \"t\" {\n\tkettle.Heat(label: \"é\")\n}\n");
    let names = ["ite.toml", "kettle.proto", "tests.ite"];
    let texts = names.map(|name| project.read(name));
    type Saver = fn(&str) -> Vec<u8>;
    let savers: [Saver; 3] =
        [|text| format!("\u{feff}{text}").into(), |text| text.replace('\n', "\r\n").into(), utf16];
    for save in savers {
        names
            .iter()
            .zip(&texts)
            .fold(&project, |project, (name, text)| project.write(name, save(text)))
            .ite("run")
            .exits(0);
    }
    assert_eq!(kettle.labels(), ["é"; 3]);
    project.write("tests.ite", b"// \xe9\ntest \"t\" { }").ite("run").exits(0);
    project
        .write("tests.ite", b"test \"t\" {\n kettle.Heat(label: \"\xe9\") }")
        .ite("run")
        .exits(2)
        .says("tests.ite:2:")
        .says("not UTF-8");
}

#[test]
fn a_linked_suite_in_the_crates_own_folder_sees_every_change() {
    let (project, _) = project(VERDICTS);
    project.add_linked_suite("kettle-suite", ".");
    project.cargo("test -- --list").exits(0).says("bad <&>: test");
    project.cargo("test").exits(101).says("1 passed; 3 failed").says("the verdict is inconclusive");
    project.cargo("test -- --exact good").exits(0).says("1 passed");
    project.write("more.ite", "test \"good\" {\n  kettle.Heat(degrees: 1)\n}");
    project.cargo("test").exits(101).says("more.ite:2:24: 1 is outside the range");
    project.replace("more.ite", "1", "50");
    project.cargo("test good").exits(0).says("more.ite::good").says("2 passed");
}

#[test]
fn the_examples_pass() {
    let run = |project| finish(Scratch::new().ite_command("run").arg(repository().join(project)));
    run("generated-example").exits(0).says("5 passed");
    run("examples/counter/suite").exits(0).says("3 passed");
}

#[test]
fn the_first_format_of_the_run_log_still_opens() {
    let log = Scratch::copy_of("tests/logs").log("format-1.itelog");
    assert_eq!(log.verdicts(), ["pass", "fail", "error"]);
    assert_eq!(log.tests[0].name, "calls and streams");
    assert_eq!(log.requests(0, "Echo"), ["{ text: \"a\", double: nan }"]);
    let finding = log.tests[1].events.iter().find_map(|event| match event {
        ite_core::Event::Finding(finding) => Some(finding),
        _ => None,
    });
    assert_eq!(
        log.outline.explain(&log.outline.tests[1], finding.unwrap()).place.as_ref().unwrap().line,
        11
    );
}
