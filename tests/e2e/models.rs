//! Declared models, purposes and conformance.

use crate::learning::against;
use crate::support::{Scratch, finish};

#[test]
fn on_the_fly_a_tool_that_chooses_passes_and_a_wrong_one_is_caught() {
    let project = Scratch::copy_of("tests/models/vending");
    for model in ["either", "sweet"] {
        against(&project, model, "conform machine either --steps 300")
            .exits(0)
            .says("3 of 3 goals");
        project.ite(&format!("conform {model} either --relation wioco")).exits(0);
    }
    for (model, length) in [("greedy", 3), ("sugary", 2)] {
        let found = against(
            &project,
            model,
            &format!("conform machine either --relation uioco --out {model}.ite"),
        )
        .exits(1);
        assert_eq!(found.out.matches("\n  machine.").count(), length, "{}", found.out);
        against(&project, "sweet", &format!("run {model}.ite")).exits(0);
        project.ite(&format!("conform {model} either")).exits(1);
    }
    against(&project, "greedy", "run greedy.ite").exits(1);
}

#[test]
fn nothing_passes_because_it_was_not_looked_at() {
    let folder = Scratch::new();
    let explore = |text: &str| folder.write("m.ite", text).ite("explore m.ite");
    let rule = "rule \"r\" { absence(output \"beer\") }";
    explore(&format!("model m {{\nstep {{ emit \"beer\" }}\n{rule}\n}}")).exits(1);
    explore(&format!("model m {{\non \"a\" {{ emit \"beer\" }}\nstep {{}}\n{rule}\n}}")).exits(1);
    explore(&format!("model m {{ on \"a\" {{ emit \"beer\" }} }}\n{rule}")).exits(1);
    explore(&format!("model m {{ on \"a\" {{ emit \"bear\" }} }}\n{rule}"))
        .exits(0)
        .says("did you mean `output \"bear\"`");
    folder.write("spec.aut", "des (0,2,2)\n(0,?coin,1)\n(1,!tea,0)");
    folder
        .write("a.aut", "des (0,2,2)\n(0,?coin,1)\n(1,tau,1)")
        .ite("conform a.aut spec.aut")
        .exits(1)
        .says("quiescence");
    folder
        .write("a.aut", "des (0,1,1)\n(0,?Coin,0)")
        .ite("conform a.aut spec.aut")
        .exits(3)
        .says("nothing was compared");
}

#[test]
fn an_allowed_alternative_never_fails() {
    let project = Scratch::copy_of("tests/models/vending");
    let purpose =
        finish(project.ite_command("derive either --purpose").arg("two cups")).exits(0).out;
    project
        .write("purpose.ite", purpose)
        .write("trees.ite", project.ite("derive either --method tree --depth 6").exits(0).out);
    project
        .write("cover.ite", project.ite("derive either").exits(0).out)
        .ite("fmt --check purpose.ite trees.ite cover.ite")
        .exits(0);
    let statuses: Vec<i32> = (0..12)
        .map(|seed| {
            finish(
                project
                    .ite_command("run purpose.ite")
                    .env("MODEL", "either")
                    .env("SEED", seed.to_string()),
            )
            .status
        })
        .collect();
    assert!(
        statuses.contains(&0)
            && statuses.contains(&3)
            && statuses.iter().all(|status| [0, 3].contains(status)),
        "{statuses:?}"
    );
    against(&project, "either", "run trees.ite").exits(0);
    against(&project, "sugary", "run trees.ite").exits(1);
    // Its reply to the first cup is wrong, and that is in the preamble.
    against(&project, "strict", "run purpose.ite").exits(3).says("in the preamble");
}

#[test]
fn a_mock_tells_of_a_call_that_its_model_forbids() {
    let project = Scratch::copy_of("tests/models/vending");
    project.write("a.ite", "test \"pays\" { machine.Coin(); machine.Press() => _ }\ntest \"steals\" { machine.Press() => _ | error _ }");
    against(&project, "strict", "run --name pays").exits(0);
    against(&project, "strict", "run --name steals").exits(3).says("forbids `Press`");
}

#[test]
fn files_of_states_are_bound_to_a_tool_by_their_labels() {
    let project = Scratch::copy_of("tests/models/vending");
    let spec = "des (0, 4, 3)\r\n\r\n(0, \"?Coin\", 1)\r\n(1, tau, 2)\r\n(2, ?Coin(), 2)\r\n(2, ?Reset, 0)\r\n";
    project
        .write("a.aut", spec)
        .ite("conform machine a.aut --reset Reset")
        .exits(1)
        .says("Coin() / error RESOURCE_EXHAUSTED");
    project
        .write("a.aut", spec.replace("?Coin(), 2", "?Reset, 0"))
        .ite("conform machine a.aut --reset Reset --steps 50")
        .exits(0);
    project.ite("conform machine a.aut").exits(2).says("--reset");
    let customer =
        "des (0, 3, 2)\n(0, !Coin, 1)\n(1, !Coin, 1)\n(1, \"?error RESOURCE_EXHAUSTED\", 1)";
    project
        .write("customer.aut", customer)
        .ite("conform machine customer.aut --relation eco --reset Reset --steps 50")
        .exits(0);
    project
        .write("customer.aut", customer.replace("RESOURCE_EXHAUSTED", "ABORTED"))
        .ite("conform machine customer.aut --relation eco --reset Reset")
        .exits(1);
    project
        .write("a.aut", spec.replace("tau", "coin"))
        .ite("explore a.aut")
        .exits(2)
        .says("a.aut:4");
}

#[test]
fn the_explorer_shows_the_way_to_each_flaw() {
    let folder = Scratch::new();
    let model = r#"model m {
        let n = 0
        on "up" if n < 3 { n = n + 1; if n == 2 { emit "two" } }
        invariant n != 2
        rule "two comes after up" { precedence(input "up", output "two") }
        rule "up gives two" { response(input "up", output ~ "tw") }
    }"#;
    let found = folder
        .write("m.ite", model)
        .ite("explore m.ite")
        .exits(1)
        .says("5 states, 4 transitions")
        .says("invariant does not hold")
        .says("deadlock");
    assert!(
        found.errors.contains("breaks the rule \"up gives two\"")
            && !found.errors.contains("\"two comes"),
        "{}",
        found.errors
    );
    folder
        .write("m.ite", "model m { let n = 0; step if n < 3 { n = n + 1 }; end n == 3 }")
        .ite("explore m.ite")
        .exits(0);
    folder
        .write("m.ite", "model m { let n = 0; step { n = n + 1 } }")
        .ite("explore m.ite --limit 1000")
        .exits(3)
        .says("limit reached");
    folder
        .write("m.ite", "model m { let n = [0]; step { n[0] = 1 / (1 - n[0]) } }")
        .ite("explore m.ite")
        .exits(1)
        .says("n = [1]");
}
