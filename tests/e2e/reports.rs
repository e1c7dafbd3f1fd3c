//! Reports, shards, and what is left of a run that is cut short.

use serde_json::Value as Json;

use crate::kettle::project;
use crate::support::{Scratch, finish, repository};

const TESTS: &str = r#"setup { kettle.IsHot() }
test "t" for n in [1, 2, 3, 4, 5, 6, 7] { kettle.Heat(label: "n${n}"); assert n != 3; if n == 5 { inconclusive "why" } }"#;

fn tests_of(project: &Scratch, name: &str) -> Json {
    let mut json: Json = serde_json::from_str(&project.read(name)).unwrap();
    json["tests"].as_array_mut().unwrap().iter_mut().for_each(|test| test["seconds"] = Json::Null);
    serde_json::json!([json["tests"], json["counts"], json["verdict"]])
}

#[test]
fn merged_shards_equal_the_whole_run_and_none_may_be_missing() {
    let (project, _) = project(TESTS);
    project.ite("run --json whole.json").exits(1);
    for (count, folder) in [(3, "three"), (9, "nine")] {
        (1..=count).for_each(|index| {
            drop(project.ite(&format!(
                "run --shard {index}/{count} --jobs 2 --log {folder}/{}.itelog",
                count - index
            )))
        });
        project
            .ite(&format!("report {folder} --json merged.json"))
            .exits(1)
            .says("5 passed, 1 failed, 1 inconclusive");
        assert_eq!(tests_of(&project, "merged.json"), tests_of(&project, "whole.json"));
    }
    project
        .ite("report three/1.itelog three/2.itelog --json merged.json")
        .exits(2)
        .says("the shard 3/3 is missing");
    assert!(!project.path("merged.json").exists());
    project.ite("report three three/0.itelog").exits(2).says("both have the test");
    project.replace("tests.ite", "n != 3", "n != 9");
    project.ite("run --shard 3/3 --log three/0.itelog").exits(0);
    project.ite("report three").exits(2).says("not shards of one run");
    project.ite("run --shard 0/3").exits(2);
}

#[test]
fn a_log_gives_the_reports_of_its_run() {
    let (project, _) = project(TESTS);
    project.ite("run --junit a.junit --json a.json --xml a.xml --html a.html").exits(1);
    project
        .ite("report --junit b.junit --json b.json --xml b.xml --html b.html")
        .exits(1)
        .says("tests.ite:2");
    ["junit", "json", "xml", "html"].iter().for_each(|own| {
        assert_eq!(project.read(&format!("a.{own}")), project.read(&format!("b.{own}")))
    });
    assert!(
        ["label: &#34;n7&#34;", "<svg", "Kettle: 2 of "]
            .iter()
            .all(|text| project.read("a.html").contains(text)),
        "{}",
        project.read("a.html")
    );
    finish(
        project
            .ite_command("report --html old.html --xml old.xml")
            .arg(repository().join("tests/logs/format-1.itelog")),
    )
    .says(" passed");
    assert!(project.read("old.html").contains("<svg"));
}

#[test]
fn a_cut_or_damaged_log_never_passes_or_panics() {
    let (project, _) =
        project("test \"t\" for n in [1, 2] { kettle.Heat(label: \"a\"); kettle.IsHot() }");
    project.ite("run --log whole.itelog").exits(0);
    let (whole, mut random) =
        (std::fs::read(project.path("whole.itelog")).unwrap(), fastrand::Rng::with_seed(2));
    project
        .write("cut.itelog", &whole[..whole.len() - 8])
        .ite("report cut.itelog")
        .exits(3)
        .says("1 passed")
        .says("the log ends before");
    for _ in 0..60 {
        let mut damaged = whole.clone();
        let at = if random.bool() {
            whole.len() - random.usize(1..300)
        } else {
            whole
                .iter()
                .enumerate()
                .filter(|(_, byte)| byte.is_ascii_digit())
                .map(|(at, _)| at)
                .nth(random.usize(..300))
                .unwrap()
        };
        damaged[at] = if at > whole.len() - 300 { random.u8(..) } else { b'9' };
        let run =
            project.write("bad.itelog", damaged).ite("report bad.itelog --html r.html --xml r.xml");
        assert!((0..=3).contains(&run.status), "{}", run.errors);
    }
}

#[test]
fn a_full_disk_stops_the_run_and_every_test_that_passed_is_in_the_log() {
    let (project, kettle) = project(&format!(
        "test \"t\" for n in {:?} {{ kettle.Heat(label: string(n), degrees: 50) with {{ \"{}\": \"v\" }}; pass }}",
        Vec::from_iter(0..100),
        "k".repeat(2000)
    ));
    let mut limited = project.command("sh", "-c");
    let run = finish(limited.args([
        "trap '' XFSZ; ulimit -f 300; exec \"$0\" run --log run.itelog",
        env!("CARGO_BIN_EXE_ite"),
    ]))
    .exits(3)
    .says("cannot write the run log");
    let passed = run.out.lines().filter(|line| line.starts_with("pass")).count();
    assert!(passed > 0 && kettle.labels().len() == passed + 1, "{}", run.out);
    assert_eq!(project.log("run.itelog").verdicts(), vec!["pass"; passed]);
}

#[test]
fn metadata_values_are_recorded_only_on_request_and_secrets_never() {
    let (project, _) = project(
        r#"macro heat(key: string) { kettle.Heat(label: "refuse ${env("ECHO")}") with { "x-key": "Key ${key}", "x-user": "an" + "ne" } }
        test "t" { kettle.Heat(label: env("KEY")); heat(key: env("KEY")) }"#,
    );
    // The secret within base64 at each alignment, percent-encoded, wrapped, and in upper case.
    let forms = [
        "hunter/2 x.y",
        "aHVudGVyLzIgeC55",
        "h1bnRlci8yIHgue",
        "odW50ZXIvMiB4Ln",
        "hunter%2F2+x.y",
        "%68unter%2f2%20x%2Ey",
        "aHVudGVy\nLzIgeC55",
        "HUNTER/2 X.Y",
    ];
    for option in ["", "--record-metadata"] {
        let mut command = project.ite_command(&format!(
            "run --log r.itelog --html r.html --xml r.xml --json r.json --junit r.junit {option}"
        ));
        let run = finish(command.env("KEY", forms[0]).env("ECHO", forms.join(" "))).exits(1);
        assert!(!run.out.contains("LzIgeC55"), "{}", run.out);
        let stored = ["itelog", "html", "xml", "json", "junit"].map(|own| {
            String::from_utf8_lossy(&std::fs::read(project.path(format!("r.{own}"))).unwrap())
                .into_owned()
        });
        assert!(
            stored
                .iter()
                .chain([&run.out])
                .all(|text| forms.iter().all(|form| !text.contains(form))),
            "{}",
            run.out
        );
        assert_eq!(
            (stored[0].contains("anne"), stored[1].contains("anne")),
            (!option.is_empty(), !option.is_empty())
        );
    }
}
