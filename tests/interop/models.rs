//! Learning the switch and testing it from models, which needs an idle machine; Spin and Titan.

use crate::support::{Finished, Scratch, finish, telephony};

fn with_fault(project: &Scratch, fault: &str, arguments: &[&str]) -> Finished {
    finish(project.ite_command("").args(arguments).env("FAULT", fault))
}

#[test]
fn the_switch_is_learned_and_its_derived_suite_catches_the_faults_in_reach() {
    let (project, _) = telephony();
    project.ite("learn --alphabet one_call --out call.dot --effort 0.1 --extra-states 0 --jobs 2 --tests").exits(0).says("states: 11\n");
    project.ite("explore call.dot --rules models/alphabets.ite").exits(0);
    project.write("derived.ite", project.ite("derive call.dot").exits(0).out);
    project.ite("run derived.ite --jobs 2").exits(0);
    for fault in ["keeps-ringing", "lost-release", "rings-off-hook", "stale-display"] {
        with_fault(&project, fault, &["run", "derived.ite", "--fail-fast"]).exits(1);
    }
    project
        .ite("learn --alphabet receivers --out receivers.dot --effort 0 --extra-states 0")
        .exits(0)
        .says("states: 32\n");
    project.write(
        "derived.ite",
        project.ite("derive receivers.dot --method transition-tour").exits(0).out,
    );
    project.ite("run derived.ite").exits(0);
}

#[test]
fn purposes_catch_a_fault_that_no_test_of_one_feature_does() {
    let (project, fault) = (telephony().0, "hotline-evades-screening");
    for (purpose, faulty) in [
        ("phone 1 has made a call", 0),
        ("a hotline is used", 0),
        ("a call is screened", 0),
        ("a hotline is screened", 1),
        ("a screened caller gets through", 1),
    ] {
        let derived = |format| {
            with_fault(
                &project,
                "none",
                &["derive", "network", "--purpose", purpose, "--format", format],
            )
            .exits(0)
            .out
        };
        project
            .write("Derived_network.ttcn", derived("ttcn3"))
            .write("derived.ite", derived("ite"));
        assert!(derived("msc").contains("tester: out m1('switch.offHook("));
        finish(&mut project.command("ttcn3_compiler", "Derived_network.ttcn")).exits(0);
        project.ite("run derived.ite").exits(0);
        with_fault(&project, fault, &["run", "derived.ite"]).exits(faulty);
    }
    let unreachable =
        ["derive", "network", "--purpose", "a screened caller gets through the real network"];
    with_fault(&project, "none", &unreachable).exits(1).says("unreachable");
    with_fault(&project, "none", &[&unreachable[..], &["--limit", "10"]].concat())
        .exits(3)
        .says("limit reached");
}

#[test]
fn the_switch_is_tested_on_the_fly() {
    let (project, _) = telephony();
    project.ite("conform switch network --steps 300").exits(0);
    with_fault(&project, "keeps-ringing", &["conform", "switch", "network"])
        .exits(1)
        .says("saved as failure-1.ite");
    assert_eq!(project.read("failure-1.ite").matches("    switch.").count(), 4);
    with_fault(&project, "keeps-ringing", &["run", "failure-1.ite"]).exits(1);
    project.ite("run failure-1.ite").exits(0);
    project
        .write("covering.ite", project.ite("derive network").exits(0).out)
        .ite("run covering.ite")
        .exits(0);
}

#[test]
fn the_explorer_counts_what_spin_does() {
    let folder = Scratch::copy_of("tests/models");
    for (name, status) in [("phones", 0), ("pipeline", 0), ("philosophers", 1)] {
        finish(&mut folder.command("spin", &format!("-a -o2 {name}.pml"))).exits(0);
        finish(&mut folder.command("cc", "-DNOREDUCE -DSAFETY -o pan pan.c")).exits(0);
        let (theirs, ours) = (
            finish(&mut folder.command("./pan", "-c0 -m1000000")),
            folder.ite(&format!("explore counted.ite:{name} --format json")).exits(status).json(),
        );
        // Spin counts the way into the first state as a transition.
        theirs
            .says(&format!(" {} states, stored", ours["states"]))
            .says(&format!(" {} transitions", ours["transitions"].as_u64().unwrap() + 1))
            .says(&format!("errors: {status}"));
    }
}
