//! Runs the examples on a page of the manual.
//!
//! A fenced block whose opening line ends in `file=PATH` is written to that path. One in `console` is a
//! session: each `$` line runs, and has to print the lines after it, where `…` is any text. It has to
//! succeed unless one of those says otherwise. One in `ite` without a path has to parse.

use std::path::{Path, PathBuf};

use super::{Scratch, Started, await_listener, finish, free_port, repository};

/// The page that needs a Python with gRPC, which the interop tests have.
pub const PYTHON_GUIDE: &str = "guide-vendor-python.md";

/// The address of a server that a session starts with `&`.
const ADDRESS: &str = "127.0.0.1:50051";

struct Shell<'a> {
    scratch: &'a Scratch,
    folder: PathBuf,
    /// Each with the address that stands in for [`ADDRESS`].
    servers: Vec<(Started, String)>,
}

impl Shell<'_> {
    fn command(&self, line: &str) -> std::process::Command {
        let line = self
            .servers
            .last()
            .map_or(line.to_owned(), |(_, address)| line.replace(ADDRESS, address));
        let mut command = match line.split_once(' ').unwrap() {
            ("ite", arguments) => self.scratch.ite_command(arguments),
            ("cargo", arguments) => self.scratch.command(env!("CARGO"), arguments),
            ("git", arguments) => self.scratch.git_command(arguments),
            _ => panic!("`{line}` cannot be run"),
        };
        let programs = Path::new(env!("CARGO_BIN_EXE_ite")).parent().unwrap().display();
        command
            .current_dir(&self.folder)
            .env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
        command
    }

    fn run(&mut self, line: &str, expected: &str) {
        if let Some(folder) = line.strip_prefix("cd ") {
            self.folder.push(folder);
        } else if let Some(line) = line.strip_suffix(" &") {
            let port = free_port();
            let address = format!("127.0.0.1:{port}");
            self.servers.push((
                Started(self.command(&line.replace(ADDRESS, &address)).spawn().unwrap()),
                address,
            ));
            await_listener(port);
        } else {
            let finished = finish(&mut self.command(line));
            let may_fail = expected.contains("error")
                || (line.starts_with("ite ")
                    && !expected.is_empty()
                    && !expected.contains(" 0 failed"));
            assert!(finished.status == 0 || may_fail, "`{line}` failed: {finished:?}");
            expected
                .lines()
                .flat_map(|line| line.split('…'))
                .fold(finished, |finished, part| finished.says(part.trim()));
        }
    }
}

/// Gives the number of sessions.
pub fn follow(path: &Path, scratch: &Scratch) -> usize {
    let page = std::fs::read_to_string(path).unwrap();
    let (mut shell, mut sessions) =
        (Shell { scratch, folder: scratch.path(""), servers: Vec::new() }, 0);
    for (opening, text) in
        page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
    {
        if let Some((_, name)) = opening.split_once("file=") {
            let text = text
                .replace("/path/to/ite", repository().to_str().unwrap())
                .replace("adapter = \"", "adapter_profile = 'dev'\nadapter = \"");
            scratch.write(shell.folder.join(name), text + "\n");
        } else if opening == "console" {
            sessions += 1;
            for exchange in text.split("$ ").skip(1) {
                let (line, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
                shell.run(line, expected);
            }
        } else if opening == "ite" {
            let items = [
                "test", "macro", "const", "mock", "rule", "pattern", "fn", "setup", "alphabet",
                "model", "purpose",
            ];
            let is_item = items.contains(&text.split(' ').next().unwrap());
            let source = ite_core::Source::new(
                path.to_str().unwrap(),
                if is_item { text.to_owned() } else { format!("macro m() {{\n{text}\n}}") },
            );
            assert_eq!(ite_lang::syntax::parse(&source, 0).errors, []);
        }
    }
    sessions
}
