//! The manual's examples.
//!
//! A fenced block whose opening line ends in `file=PATH` is written to that path, and one in `console`
//! is a session: each `$ ite …` line runs, and has to print the lines after it, where `…` is any text.
//! One in `ite` without a path has to parse.

use crate::support::{Scratch, repository};

/// Each block's opening line and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

fn run_session(scratch: &Scratch, session: &str) {
    for exchange in session.split("$ ").skip(1) {
        let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
        let finished = match command.split_once(' ').unwrap() {
            ("ite", arguments) => scratch.ite(arguments),
            ("cargo", arguments) => scratch.cargo(arguments).exits(0),
            ("git", arguments) => scratch.git(arguments),
            _ => panic!("`{command}` cannot be run"),
        };
        assert!(finished.status == 0 || !expected.is_empty(), "`{command}` failed: {finished:?}");
        expected
            .lines()
            .flat_map(|line| line.split('…'))
            .fold(finished, |finished, part| finished.says(part.trim()));
    }
}

#[test]
fn the_examples_of_the_manual_work() {
    let pages =
        std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut sessions = 0;
    for path in pages.chain([repository().join("README.md")]) {
        let (page, scratch) = (std::fs::read_to_string(&path).unwrap(), Scratch::new());
        for (opening, text) in blocks(&page) {
            if let Some((_, name)) = opening.split_once("file=") {
                let text = text
                    .replace("/path/to/ite", repository().to_str().unwrap())
                    .replace("adapter = \"", "adapter_profile = 'dev'\nadapter = \"");
                scratch.write(name, text + "\n");
            } else if opening == "console" {
                sessions += 1;
                run_session(&scratch, text);
            } else if opening == "ite" {
                let is_item = [
                    "test ",
                    "macro ",
                    "const ",
                    "mock ",
                    "rule ",
                    "pattern ",
                    "fn ",
                    "setup ",
                    "alphabet ",
                    "model ",
                    "purpose ",
                ]
                .iter()
                .any(|word| text.starts_with(word));
                let source = ite_core::Source::new(
                    path.to_str().unwrap(),
                    if is_item { text.to_owned() } else { format!("macro m() {{\n{text}\n}}") },
                );
                assert_eq!(ite_lang::syntax::parse(&source, 0).errors, []);
            }
        }
        for link in page.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(
                link.starts_with("http") || path.parent().unwrap().join(link).exists(),
                "{}: {link}",
                path.display()
            );
        }
    }
    assert!(sessions > 3);
}
