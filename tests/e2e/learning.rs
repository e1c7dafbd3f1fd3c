//! `ite learn`, and what takes its models.

use crate::support::{Finished, Scratch, finish};

const LEARN: &str = "learn --tool machine --reset Reset --all-blocks";

pub fn against(project: &Scratch, model: &str, arguments: &str) -> Finished {
    finish(project.ite_command(arguments).env("MODEL", model))
}

#[test]
fn a_live_tool_is_learned_and_the_next_release_is_told_from_it() {
    let project = Scratch::copy_of("tests/models/vending");
    project
        .ite(&format!("{LEARN} --out old.dot"))
        .exits(0)
        .says("states: 3\n")
        .says("`Rename` is no input");
    assert!(
        project
            .read("old.dot")
            .contains(r#"s0 -> s0 [label="Press(key: \"a/b\") / error FAILED_PRECONDITION"];"#)
    );
    project.write("derived.ite", project.ite("derive old.dot").exits(0).out);
    project.ite("fmt --check derived.ite").exits(0);
    for (model, status) in [("vending", 0), ("old.dot", 0), ("greedy", 1), ("sweet", 1)] {
        against(&project, model, "run --log run.itelog").exits(status);
        against(&project, model, "conform machine old.dot --steps 200 --out failure.ite")
            .exits(status);
    }
    against(
        &project,
        "greedy",
        &format!("{LEARN} --out new.dot --from old.dot --runs run.itelog --jobs 2"),
    )
    .exits(0)
    .says("differ after 3 inputs");
    project.ite("compare old.dot new.dot").exits(1).says("old.dot: error RESOURCE_EXHAUSTED");
    project.ite("compare old.dot old.dot").exits(0);
    project.ite("graph old.dot").exits(0).says("s2").says("&#34;a/b&#34;");
    project.add_adapter("adapter", "");
    project.ite(&format!("{LEARN} --out linked.dot")).exits(0);
    assert_eq!(project.read("linked.dot"), project.read("old.dot"));
}

#[test]
fn a_run_that_is_cut_short_leaves_a_marked_model_and_goes_on() {
    let project = Scratch::copy_of("tests/models/vending");
    let learn =
        |options: &str| project.ite(&format!("{LEARN} --out m.dot --format json {options}"));
    let whole = learn("").exits(0).json()["symbols"].as_u64().unwrap();
    let first = learn("--budget 100").exits(3).json()["symbols"].as_u64().unwrap();
    assert!(
        first <= 100
            && project.read("m.dot").contains("unfinished: the budget")
            && project.path("m.dot.previous").exists()
    );
    project.ite("compare m.dot m.dot").exits(3).says("cut short");
    let second = learn("").exits(0).says("going on from").json()["symbols"].as_u64().unwrap();
    assert!(
        (whole..whole + 20).contains(&(first + second)) && !project.path("m.dot.journal").exists()
    );
    project.ite(&format!("{LEARN} --out vending.ite")).exits(2).says("not overwritten");
    project.write("own.dot", "digraph { a -> a [label=\"x / y\"] }");
    project.ite("learn --model own.dot --out own.dot").exits(2).says("not overwritten");
    project.write("a.ite", "alphabet a { input machine.Coin() }");
    project.ite("learn --alphabet a --out a.dot").exits(2).says("no `reset`");
}

#[test]
fn a_tool_that_chooses_or_is_lost_gives_no_model() {
    let project = Scratch::copy_of("tests/models/vending");
    against(&project, "either", &format!("{LEARN} --out m.dot"))
        .exits(1)
        .says("not deterministic")
        .says("sugar: 1");
    project.write("ite.toml", "idl = ['vending.proto']\n[tools.machine]\nprotocols = ['Vending']\naddress = '127.0.0.1:1'");
    project.ite(&format!("{LEARN} --out m.dot")).exits(3).says("cannot connect");
    assert!(!project.path("m.dot").exists());
}

#[test]
fn every_dialect_of_dot_gives_one_machine() {
    let folder = Scratch::new();
    let dialects = [
        "digraph g {\n__start0 [label=\"\" shape=\"none\"];\ns1 -> s0 [label=\"a / y\"]; s1 -> s1 [label=\"b / y\"]\ns0 -> s1[label=\"a/x \"];\ns0 -> s1 [label=\"b/x\"];\n__start0 -> s0;\n}",
        "\u{feff}/* title */\r\nDiGraph \"a b\" {\r\n  node [shape=circle]\r\n  rankdir=LR\r\n  7 -> 3 [label=<a | b<br />x>];\r\n  3 -> 7 [color=red, label=<a<br/>y>]\r\n  3 -> 3 [label=\"b/y\"]\r\n}\r\n",
    ];
    folder
        .write("a.dot", dialects[0])
        .write("b.dot", dialects[1])
        .ite("compare a.dot b.dot")
        .exits(0);
    for learner in ["apart", "lstar", "lstar-io", "tree", "reduced"] {
        assert_eq!(folder.ite(&format!("learn --model b.dot --learner {learner} --oracle exact --format json --out c.dot")).exits(0).json()["states"], 2);
        folder.ite("compare a.dot c.dot").exits(0);
    }
    assert_eq!(folder.ite("derive a.dot --method state-tour --format jsonl").out, "[\"a\"]\n");
    for (old, new, cause) in [
        ("b/x", "a/z", "a second transition"),
        ("b/x", "b", "`input / output`"),
        ("b/x", "c/x", "no transition for"),
        ("\n}", "", "expected `}`"),
    ] {
        folder
            .write("bad.dot", dialects[0].replace(old, new))
            .ite("derive bad.dot")
            .exits(2)
            .says(cause)
            .says("bad.dot:");
    }
}
