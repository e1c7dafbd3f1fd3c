//! `ite diff` beside `buf breaking`, between real releases of OpenTelemetry's API.

use crate::provided;
use crate::support::{Scratch, finish};

/// The name in quotes after `label`.
fn named<'a>(message: &'a str, label: &str) -> Option<&'a str> {
    message.split_once(&format!("{label} \""))?.1.split('"').next()
}

#[test]
fn every_wire_break_that_buf_finds_is_reported() {
    let (releases, mut compared) = (["otel-2022", "otel-2024", "otel"], 0);
    let folder =
        |release: &str| provided("ITE_CORPUS").join(release).join("src/proto/opentelemetry-proto");
    for (old, new) in releases
        .iter()
        .flat_map(|old| releases.map(|new| (*old, new)))
        .filter(|(old, new)| old != new)
    {
        let project = Scratch::new();
        let buf = |arguments: &str| {
            finish(
                project
                    .command(provided("BUF").to_str().unwrap(), arguments)
                    .current_dir(project.path("idl")),
            )
        };
        project
            .write("ite.toml", "idl = ['idl/**/*_service.proto']\ninclude = ['idl']")
            .copy(&folder(old), "idl");
        project.commit();
        buf("build -o ../old.binpb").exits(0);
        std::fs::remove_dir_all(project.path("idl")).unwrap();
        project.copy(&folder(new), "idl");

        let report = project.ite("diff --against HEAD --format json").exits(0).json();
        let ours = report["changes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|change| change["impact"] == "wire");
        let ours: Vec<&str> = ours.map(|change| change["subject"].as_str().unwrap()).collect();
        let theirs = buf(
            r#"breaking --against ../old.binpb --error-format json --config {"version":"v2","breaking":{"use":["WIRE"]}}"#,
        );
        assert_eq!(theirs.errors, "");
        for line in theirs.out.lines() {
            let finding: serde_json::Value = serde_json::from_str(line).unwrap();
            let (message, path) =
                (finding["message"].as_str().unwrap(), finding["path"].as_str().unwrap());
            let package = path.rsplit_once('/').unwrap().0.replace('/', ".");
            let owner = named(message, "on message").or(named(message, "on enum")).unwrap();
            // buf names a retyped field by its new name, so the line tells which it is.
            let found = match finding["type"].as_str().unwrap() {
                "FIELD_WIRE_COMPATIBLE_TYPE" => {
                    report["changes"].as_array().unwrap().iter().any(|change| {
                        change["impact"] == "wire"
                            && change["line"] == finding["start_line"]
                            && change["file"] == format!("idl/{path}")
                    })
                }
                _ => {
                    let end = format!(
                        ".{owner}{}",
                        named(message, "with name")
                            .map(|field| format!(".{field}"))
                            .unwrap_or_default()
                    );
                    ours.iter()
                        .any(|subject| subject.starts_with(&package) && subject.ends_with(&end))
                }
            };
            assert!(found, "from {old} to {new}: {message}\n{ours:#?}");
            compared += 1;
        }
    }
    assert!(compared > 20, "{compared}");
}
