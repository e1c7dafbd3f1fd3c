//! Running, stepping and stopping.

use super::{TEST_FILE, kettle};
use crate::support::studio::{Client, Reply, Studio};

/// The tracer's page, once the run has paused or ended.
pub fn settled(client: &Client) -> Reply {
    let mut page = client.get("/trace");
    while page.values("class=\"verdict accent\">").iter().any(|state| *state != "paused") {
        page = client.get(&format!("/trace?after={}", page.values("data-revision=\"")[0]));
    }
    page
}

fn press(client: &Client, fields: &[(&str, &str)]) -> Reply {
    client.post("/trace", &[fields, &[("file", TEST_FILE), ("item", "0")]].concat()).is(303);
    settled(client)
}

const TEST: &str = "test \"t\" {
    for n in [50, 60] { heat(to: n) }
    let shown = kettle.GetDisplay()
    assert shown.text => ~ \"ready\"
} finally {
    kettle.Heat(degrees: 40)
}
macro heat(to: int) { kettle.Heat(degrees: to); kettle.Heat(degrees: to + 1) }";

#[test]
fn a_test_is_stepped_broken_into_and_stored() {
    let project = kettle(TEST);
    let studio = Studio::start(&project, "");
    let (owner, id) = (studio.owner(), |start| format!("s{}", TEST.find(start).unwrap()));
    press(&owner, &[("do", "trace")]).says("Nothing was sent yet");
    owner.post("/trace", &[("do", "run")]).is(409);
    press(&owner, &[("do", "step")]).says("<dt>to<dd>50").says("Nothing was sent yet");
    press(&owner, &[("do", "step")]).says("degrees: 50").lacks("degrees: 51");
    for step in ["heat(to: n)", "assert"] {
        press(&owner, &[("do", "break"), ("at", &id(step))]);
    }
    press(&owner, &[("do", "continue")]).says("<dt>to<dd>60").lacks("degrees: 60");
    let page = press(&owner, &[("do", "continue")])
        .says("degrees: 61")
        .says("<dt>shown<dd>{ text: &#34;water is ready&#34; }");
    assert!(
        page.says(&format!(
            "id=\"{}\" class=\"node check lit pausable breakpoint current\"",
            id("assert")
        ))
        .body
        .contains(">paused<")
    );
    press(&owner, &[("do", "continue")])
        .says("class=\"verdict pass\"")
        .says("class=\"node end lit\"")
        .says("/run?id=1");
    owner.get("/runs").says("the studio").lacks("Run 2");
}

#[test]
fn stopping_the_run_or_the_studio_leaves_time_for_cleanup() {
    let project = kettle(TEST);
    let mut studio = Studio::start(&project, "");
    let owner = studio.owner();
    press(&owner, &[("do", "trace")]);
    press(&owner, &[("do", "stop")])
        .says("class=\"verdict error\"")
        .says("degrees: 40")
        .lacks("degrees: 50");
    press(&owner, &[("do", "trace")]).says(">paused<");
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&studio.process.0),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    assert!(studio.process.0.wait().unwrap().success());
    Studio::start(&project, "")
        .owner()
        .get("/result?run=2&position=0")
        .says("degrees: 40")
        .says("interrupted");
}

#[test]
fn the_verdicts_are_those_of_the_command() {
    let project = kettle(
        "test \"t\" { kettle.GetDisplay() => { text: \"\" } }\ntest \"u\" { kettle.Heat(mode: \"simmer\", degrees: 95); pass }\ntest \"v\" { pass }",
    );
    project.ite("run --log l.itelog").exits(1).says("1 passed, 2 failed");
    let studio = Studio::start(&project, "");
    let owner = studio.owner();
    press(&owner, &[("do", "run")]).says("class=\"verdict fail\"").says("class=\"node false lit\"");
    owner.submit("/trace", &[("do", "run")]);
    settled(&owner).says("3 of 3 tests have run, and 1 passed").says("too hot to simmer");
    project.write("rules.ite", "rule \"r\" { absence(Heat) }");
    press(&owner, &[("do", "run")]).says("not run").says("breaks the rule");
}

#[test]
fn a_secret_is_in_no_variable_and_no_request() {
    let project = kettle(
        "test \"t\" { let word = secret(\"CARGO_PKG_DESCRIPTION\"); let both = [word + \"x\"]; kettle.IsHot() with { \"key\": word } }",
    );
    let studio = Studio::start(&project, "");
    let (owner, secret) = (studio.owner(), env!("CARGO_PKG_DESCRIPTION"));
    press(&owner, &[("do", "trace")]).says("<dt>both").lacks(secret);
    press(&owner, &[("do", "continue")]).says("IsHot").lacks(secret);
}
