//! The language's verdicts, values, patterns and streams, against a Python grpcio server.

use crate::support::{Log, Scratch, finish};

fn run(project: &Scratch) -> Log {
    let mut command = project.ite_command("run --log run.itelog --junit report.xml");
    command
        .env("PYTHON", crate::provided("PYTHON"))
        .env("PROBE_SECRET", "swordfish")
        .env("PROBE_PIN", "0031415926")
        .env("PROBE_VALUE", "from the environment");
    let finished = finish(&mut command).exits(1);
    let stored =
        String::from_utf8_lossy(&std::fs::read(project.path("run.itelog")).unwrap()).into_owned();
    for text in [&finished.out, &finished.errors, &stored, &project.read("report.xml")] {
        for secret in ["swordfish", "sesame", "271828", "31415926"] {
            assert!(!text.contains(secret), "{secret} has leaked");
        }
    }
    let log = project.log("run.itelog");
    assert_eq!(log.tests.len(), log.outline.tests.len());
    for (index, test) in log.tests.iter().enumerate() {
        assert_eq!(
            Some(test.verdict.name()),
            test.name.split(':').next(),
            "{}\n{}",
            test.name,
            finished.out
        );
        let notes = test.name.split(" -> ").nth(1).unwrap_or_default().split_whitespace();
        let notes: Vec<_> = notes.map(|note| format!("{{ text: {note:?} }}")).collect();
        assert_eq!(log.requests(index, "Note"), notes, "{}", test.name);
    }
    log
}

#[test]
fn both_bindings_give_the_named_verdicts_and_the_same_events() {
    let project = Scratch::copy_of("tests/probe");
    project.write("ite.toml", format!("\n\n{}", project.read("ite.toml")));
    let described = run(&project);
    project.add_adapter("probe", "");
    run(&project).assert_same_events(&described);
}
