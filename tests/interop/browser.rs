//! The browser tool, in Chromium.

use ite_core::Event;

use crate::support::{Scratch, finish, repository};

#[test]
fn all_blocks_work_and_a_failure_has_a_picture() {
    let project = Scratch::copy_of("tests/browser");
    let mut run = project.ite_command("run --log run.itelog --html report.html");
    finish(run.env("PYTHON", crate::provided("PYTHON")).env("WHO", "swordfish"))
        .exits(1)
        .says("4 passed, 2 failed");
    let log = project.log("run.itelog");
    let pictures = log.tests.iter().map(|test| {
        test.events
            .iter()
            .filter(|event| matches!(event, Event::Screenshot { png, .. } if !png.is_empty()))
            .count()
    });
    assert_eq!(pictures.collect::<Vec<_>>(), [0, 0, 0, 0, 1, 0]);
    assert!(project.read("report.html").contains("iVBORw0KGgo"));
}

#[test]
fn the_coffee_machines_page_works_the_machine() {
    let (scratch, example) = (Scratch::new(), repository().join("generated-example/web"));
    finish(scratch.ite_command("run --log run.itelog").arg(example)).exits(0);
}
