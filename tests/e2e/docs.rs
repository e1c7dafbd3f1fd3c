//! The manual's examples and links, and the files that come with the command.

use std::collections::BTreeSet;
use std::fs;

use crate::support::manual::{PYTHON_GUIDE, follow};
use crate::support::{Scratch, repository};

fn pages() -> impl Iterator<Item = std::path::PathBuf> {
    let paths = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().unwrap() == "md").chain([repository().join("README.md")])
}

#[test]
fn the_examples_of_the_manual_work() {
    let sessions = pages()
        .filter(|path| !path.ends_with(PYTHON_GUIDE))
        .map(|path| follow(&path, &Scratch::new()));
    assert!(sessions.sum::<usize>() > 30);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim()
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
            .replace(' ', "-")
    };
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        for link in page
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.starts_with("http"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                fs::read_to_string(&target).unwrap().lines().any(|line| {
                    line.starts_with('#') && anchor(line.trim_start_matches('#')) == heading
                })
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{}: {link}",
                path.display()
            );
        }
    }
}

#[test]
fn the_commands_of_the_example_workflow_give_one_report() {
    let project = Scratch::new();
    project.ite("init").exits(0);
    let workflow = fs::read_to_string(repository().join("docs/ci-workflow.yml")).unwrap();
    for command in workflow.lines().filter_map(|line| line.trim().strip_prefix("- run: ite ")) {
        let shards = BTreeSet::from(
            ["1", "2", "3"].map(|shard| command.replace("${{ matrix.shard }}", shard)),
        );
        shards.iter().for_each(|command| drop(project.ite(command).exits(0)));
    }
    assert_eq!(project.read("junit.xml").matches("<testcase").count(), 2);
}

#[test]
fn every_command_is_in_the_manual_the_man_pages_and_the_completions() {
    let (scratch, page) =
        (Scratch::new(), fs::read_to_string(repository().join("docs/command.md")).unwrap());
    let (help, whole, script) =
        (scratch.ite("--help").out, scratch.ite("man").out, scratch.ite("completions fish").out);
    scratch.ite("man --out man1").exits(0);
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|name| *name != "help").collect();
    assert!(commands.len() > 20 && whole.matches(".TH").count() == 1);
    for name in commands {
        assert!(page.contains(&format!("`ite {name}")), "{name}");
        assert!(
            whole.contains(&format!(".SH \"ite {name}\""))
                && script.contains(&format!("-a \"{name}\"")),
            "{name}"
        );
        assert!(scratch.read(&format!("man1/ite-{name}.1")).contains(".SH SYNOPSIS"));
    }
}

#[test]
fn the_schema_has_just_the_keys_that_a_project_file_takes() {
    let project = Scratch::new();
    let schema = project.ite("schema").json();
    for (table, definition) in [
        ("", ""),
        ("[tools.t]", "tool"),
        ("[profiles.p]", "profile"),
        ("[limits]", "limits"),
        ("[registry]", "registry"),
        ("[tools.t.tls]", "tls"),
    ] {
        let errors =
            project.write("ite.toml", format!("{table}\nstray = 1")).ite("check").exits(2).errors;
        let taken: BTreeSet<_> =
            errors.lines().next().unwrap().split('`').skip(3).step_by(2).collect();
        let described =
            if definition.is_empty() { &schema } else { &schema["definitions"][definition] };
        assert_eq!(
            described["properties"]
                .as_object()
                .unwrap()
                .keys()
                .map(String::as_str)
                .collect::<BTreeSet<_>>(),
            taken
        );
    }
}

#[test]
fn a_crate_with_a_build_script_pulls_in_no_studio_browser_or_learning_code() {
    let scratch = Scratch::new();
    scratch.add_crate("user").replace("Cargo.toml", "'server'", "'server', 'harness'");
    let tree = scratch.write("src/lib.rs", "").cargo("tree --prefix none").exits(0).out;
    let names: BTreeSet<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    let ours: Vec<_> = names.iter().filter(|name| name.starts_with("ite-")).copied().collect();
    assert_eq!(ours, ["ite-codegen", "ite-core", "ite-lang", "ite-macros", "ite-runtime"]);
    assert!(["axum", "rusqlite", "argon2"].iter().all(|name| !names.contains(name)), "{tree}");
}
