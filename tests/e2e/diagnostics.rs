//! Static errors. Each file in `tests/invalid` marks every line that has one with `//~ TEXT` or
//! `#~ TEXT`, and no other line may have any.

use crate::support::{Scratch, repository};

fn assert_marked_errors(project: &Scratch, name: &str) {
    let text = project.read(name);
    let marks = text.lines().zip(1..).filter_map(|(line, number)| {
        Some((number, line.rsplit_once("//~ ").or(line.rsplit_once("#~ "))?.1))
    });
    let marks: Vec<(u64, &str)> = marks.collect();
    let report = project.ite("check --format json").exits(2).json();
    let found: Vec<(u64, &str)> = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|d| {
            assert_eq!(d["file"], name, "{d:#}");
            (d["line"].as_u64().unwrap(), d["message"].as_str().unwrap())
        })
        .collect();
    let fits =
        |mark: &(u64, &str), error: &(u64, &str)| mark.0 == error.0 && error.1.contains(mark.1);
    let missing: Vec<_> =
        marks.iter().filter(|mark| !found.iter().any(|error| fits(mark, error))).collect();
    let unmarked: Vec<_> =
        found.iter().filter(|error| !marks.iter().any(|mark| fits(mark, error))).collect();
    assert!(
        missing.is_empty() && unmarked.is_empty(),
        "{name}\nmissing: {missing:#?}\nunmarked: {unmarked:#?}"
    );
}

#[test]
fn each_marked_line_has_its_error() {
    let mut count = 0;
    for entry in std::fs::read_dir(repository().join("tests/invalid")).unwrap().map(Result::unwrap)
    {
        let (project, name) = (Scratch::new(), entry.file_name().into_string().unwrap());
        for file in ["ite.toml", "probe.proto", "legacy.proto"] {
            project.copy(&repository().join("tests/probe").join(file), file);
        }
        let name = if name.ends_with(".toml") { "ite.toml".to_owned() } else { name };
        project.copy(&entry.path(), &name);
        if !name.ends_with(".ite") && name != "ite.toml" {
            project.write("ite.toml", format!("idl = ['{name}']"));
        }
        assert_marked_errors(&project, &name);
        count += 1;
    }
    assert!(count > 5);
}

#[test]
fn a_message_shows_the_line_the_cause_and_the_declaration() {
    let project = crate::kettle::project_with("");
    let expected = "\
error: `Heat` has no parameter `lable`
 --> a.ite:2:17
  |
2 |     kettle.Heat(lable: \"b\")
  |                 ^^^^^ did you mean `label`?
note: declared in kettle.proto:12

";
    assert_eq!(
        project
            .write("a.ite", "test \"t\" {\n    kettle.Heat(lable: \"b\")\n}")
            .ite("check")
            .exits(2)
            .errors,
        expected
    );
}

#[test]
fn a_message_does_not_show_a_secret_on_its_line() {
    let project = Scratch::copy_of("tests/probe");
    project.write("a.ite", "test \"t\" { probe.Login(password: \"hunter2\", pin: 4711, usr: 1) }");
    let errors = project.ite("check a.ite").exits(2).says("usr").errors;
    assert!(!errors.contains("hunter2") && !errors.contains("4711"), "{errors}");
}
