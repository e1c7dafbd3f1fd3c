//! `parallel`, `--jobs`, `setup`, and the options that steer a run.

use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::Ordering;

use crate::kettle::{project, project_with};
use crate::support::Finished;

#[test]
fn branches_overlap_and_cleanup_waits_for_all_of_them() {
    let (project, kettle) = project(
        r#"test "overlap" {
        let a = 0; let b = 0
        parallel {
            branch { kettle.Descale(); a = 1 }
            branch { parallel { branch { kettle.Descale() } branch { kettle.Descale(); b = 2 } } }
        }
        assert a + b == 3
    }
    test "one fails" {
        parallel {
            branch { defer { kettle.Heat(label: "deferred") }; not kettle.IsHot(); kettle.Heat(label: "never") }
            branch { wait 100ms; kettle.Heat(label: "late") }
            branch { wait 200ms; kettle.Heat(label: "refuse") ; kettle.Heat(label: "refuse it") }
        }
        kettle.Heat(label: "never")
    } on failure { kettle.Heat(label: "sink") } finally { kettle.Heat(label: "finally") }"#,
    );
    project.ite("run --log run.itelog").exits(1).says("is true, and should not be").says("ABORTED");
    assert_eq!(project.log("run.itelog").verdicts(), ["pass", "fail"]);
    assert_eq!(kettle.most_descaling.load(Ordering::SeqCst), 3);
    assert_eq!(kettle.labels(), ["late", "refuse", "refuse it", "sink", "deferred", "finally"]);
}

/// All orders of two lists that keep the order within each.
fn interleavings(a: &[char], b: &[char]) -> Vec<String> {
    if a.is_empty() || b.is_empty() {
        return vec![a.iter().chain(b).collect()];
    }
    let led_by = |first: &[char], other| {
        interleavings(&first[1..], other)
            .into_iter()
            .map(|rest| format!("{}{rest}", first[0]))
            .collect::<Vec<_>>()
    };
    [led_by(a, b), led_by(b, a)].concat()
}

#[test]
fn rules_hold_on_a_parallel_just_if_they_hold_on_every_interleaving() {
    type Holds = fn(&str) -> bool;
    let rules: [(&str, Holds); 4] = [
        ("response(Heat, Descale)", |path| path.rfind('h') <= path.rfind('d')),
        ("precedence(Heat, Descale)", |path| {
            path.find('d').is_none_or(|at| path[..at].contains('h'))
        }),
        ("always (Heat -> !next Descale)", |path| !path.contains("hd")),
        ("absence(Heat, after: Descale, before: GetLevel)", |path| {
            !path.match_indices('d').any(|(at, _)| {
                path[at..].split_once('g').is_some_and(|(segment, _)| segment.contains('h'))
            })
        }),
    ];
    let (project, mut random) = (project_with("address = 'a:1'"), fastrand::Rng::with_seed(6));
    project.write("kettle.proto", "syntax = 'proto3'; package cases.annotated; message E {} service Kettle { rpc Heat(E) returns (E); rpc Descale(E) returns (E); rpc GetLevel(E) returns (E); rpc Other(E) returns (E); }");
    let (mut text, mut expected) = (
        rules
            .iter()
            .enumerate()
            .map(|(at, (rule, _))| format!("rule \"{at}\" {{ {rule} }}\n"))
            .collect::<String>(),
        Vec::new(),
    );
    for test in 0..150 {
        let [a, b, after] = [3, 3, 2].map(|most| {
            (0..random.usize(..=most))
                .map(|_| ['h', 'd', 'g', 'o'][random.usize(..4)])
                .collect::<Vec<_>>()
        });
        let steps = |word: &[char]| {
            word.iter()
                .map(|c| {
                    format!(
                        "kettle.{}();",
                        ["Heat", "Descale", "GetLevel", "Other"]["hdgo".find(*c).unwrap()]
                    )
                })
                .collect::<String>()
        };
        text += &format!(
            "test \"{test}\" {{ parallel {{ branch {{ {} }} branch {{ {} }} }}; {} }}\n",
            steps(&a),
            steps(&b),
            steps(&after)
        );
        let paths: Vec<String> = interleavings(&a, &b)
            .into_iter()
            .map(|path| path + &String::from_iter(&after))
            .collect();
        expected.extend(
            (0..rules.len())
                .filter(|at| !paths.iter().all(|path| rules[*at].1(path)))
                .map(|at| format!("\"{test}\" \"{at}\"")),
        );
    }
    let json = project.write("a.ite", text).ite("check --format json").exits(1).json();
    let errors =
        json["diagnostics"].as_array().unwrap().iter().filter(|own| own["severity"] == "error");
    assert_eq!(
        errors.map(|own| format!("{} {}", own["test"], own["rule"])).collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn a_tool_at_an_address_has_one_test_at_a_time_unless_it_is_shared() {
    let (project, kettle) =
        project("test \"t\" for n in [1, 2, 3, 4, 5, 6] { repeat 3 { kettle.Descale() }; pass }");
    project.ite("run --jobs 3").exits(0).says("6 passed");
    assert_eq!(kettle.most_descaling.load(Ordering::SeqCst), 1);
    project
        .write("ite.toml", project.read("ite.toml") + "shared = true")
        .ite("run --jobs 3 --log run.itelog")
        .exits(0);
    assert!((2..=3).contains(&kettle.most_descaling.load(Ordering::SeqCst)));
    assert!((0..6).all(|test| project.log("run.itelog").requests(test, "Descale").len() == 3));
}

const STARTED: &str = "command = ['sh', '-c', 'echo started >> starts; exec \"$0\" mock kettle.proto --listen \"$1\"', '${ITE}', '{port}']";

#[test]
fn each_worker_starts_its_own_tool_and_sets_it_up() {
    let project = project_with(STARTED);
    project.write("a.ite", "setup { kettle.Descale() }\ntest \"t\" for n in [1, 2, 3, 4] { wait 500ms; not kettle.IsHot() }");
    Finished::from(
        project
            .ite_command("run --jobs 2 --log run.itelog")
            .env("ITE", env!("CARGO_BIN_EXE_ite"))
            .output()
            .unwrap(),
    )
    .exits(0)
    .says("4 passed");
    assert_eq!(project.read("starts").lines().count(), 2);
    assert_eq!(
        project.log("run.itelog").tests.iter().filter(|test| test.name == "setup").count(),
        2
    );
}

#[test]
fn a_started_tool_that_hangs_is_started_and_set_up_again() {
    let project = project_with(STARTED);
    project.write("a.ite", "setup { kettle.Descale() }\ntest \"hangs\" { kettle.IsHot() timeout 1ns }\ntest \"next\" { not kettle.IsHot() }");
    Finished::from(
        project
            .ite_command("run --log run.itelog")
            .env("ITE", env!("CARGO_BIN_EXE_ite"))
            .output()
            .unwrap(),
    )
    .exits(3)
    .says("1 passed");
    assert_eq!(project.read("starts").lines().count(), 2);
    let names: Vec<_> = project.log("run.itelog").tests.into_iter().map(|test| test.name).collect();
    assert_eq!(names, ["setup", "hangs", "teardown", "setup", "next", "teardown"]);
}

#[test]
fn setup_runs_once_and_no_test_runs_after_it_has_failed() {
    let (project, kettle) = project(
        r#"setup {
        let name = "in-" + uuid()
        defer { kettle.Heat(label: "deferred") }
        kettle.Heat(label: "setup")
        let later = "later"
    }
    teardown { kettle.Heat(label: later); kettle.Heat(label: "teardown") }
    const BOTH = name + later
    test "t" for n in [1, 2] { assert BOTH => ~ "^in-.{36}later$"; kettle.Heat(label: "test") }"#,
    );
    project.ite("run").exits(0).says("2 passed, 0 failed in");
    assert_eq!(kettle.labels(), ["setup", "test", "test", "deferred", "later", "teardown"]);
    kettle.heated.lock().unwrap().clear();
    project.replace("tests.ite", "\"setup\"", "\"refuse setup\"");
    project.ite("run").exits(1).says("`setup` did not pass").says("0 passed, 1 failed, 2 errors");
    assert_eq!(kettle.labels(), ["refuse setup", "deferred", "teardown"]);
    project
        .write("tests.ite", "teardown { not kettle.IsHot() }\ntest \"t\" { pass }")
        .ite("run --junit j.xml")
        .exits(1);
    assert!(project.read("j.xml").contains("name=\"teardown\""));
}

#[test]
fn fail_fast_skips_the_rest() {
    let (project, kettle) = project(
        "test \"a\" { fail } finally { kettle.Heat(label: \"a\") }\ntest \"b\" { kettle.Heat(label: \"b\"); pass }",
    );
    project.ite("run --fail-fast --junit j.xml").exits(1).says("0 passed, 1 failed, 1 skipped");
    assert_eq!(kettle.labels(), ["a"]);
    assert!(project.read("j.xml").contains("<skipped"));
}

#[test]
fn step_waits_before_each_step() {
    let (project, kettle) = project(
        "test \"t\" { for l in [\"a\", \"b\", \"c\"] { kettle.Heat(label: l) }; pass } finally { kettle.Heat(label: \"z\") }",
    );
    let mut run = project
        .ite_command("run --step")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut keys = run.stdin.take().unwrap();
    keys.write_all(b"\n").unwrap();
    kettle.wait_for("a");
    std::thread::sleep(std::time::Duration::from_millis(200));
    assert_eq!(kettle.labels(), ["a"]);
    keys.write_all(b"q\n").unwrap();
    Finished::from(run.wait_with_output().unwrap())
        .exits(3)
        .says("tests.ite:1: kettle.Heat(label: l)")
        .says("-> Heat {");
    assert_eq!(kettle.labels(), ["a", "z"]);
}
