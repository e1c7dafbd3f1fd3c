//! What the end-to-end tests and the interop tests share: running `ite` in a scratch folder.

mod log;
pub mod manual;
pub mod studio;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub use log::Log;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A folder outside the checkout.
pub struct Scratch(tempfile::TempDir);

#[derive(Debug)]
pub struct Finished {
    pub status: i32,
    pub out: String,
    pub errors: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Finished {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Finished {
            status: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            errors: text(output.stderr),
        }
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.out, self.errors);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.errors.contains(text),
            "no {text:?} in\n{}\n{}",
            self.out,
            self.errors
        );
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

pub fn finish(command: &mut Command) -> Finished {
    command.output().unwrap().into()
}

impl Default for Scratch {
    fn default() -> Scratch {
        Scratch::new()
    }
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(tempfile::Builder::new().prefix("ite-test-").tempdir().unwrap())
    }

    /// Starts with a copy of a folder of the repository.
    pub fn copy_of(folder: &str) -> Scratch {
        let scratch = Scratch::new();
        scratch.copy(&repository().join(folder), "");
        scratch
    }

    pub fn copy(&self, from: &Path, to: &str) {
        let entries = walkdir::WalkDir::new(from)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".ite-runs");
        for entry in entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
            let below = entry.path().strip_prefix(from).unwrap();
            let name =
                if below == Path::new("") { PathBuf::from(to) } else { Path::new(to).join(below) };
            self.write(name, fs::read(entry.path()).unwrap());
        }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn replace(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "no {old:?} in {name}");
        self.write(name, self.read(name).replace(old, new));
    }

    /// A program that runs in this folder. Any Cargo that it starts reuses the checkout's builds.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.path(""));
        command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
        command.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_TERM_COLOR", "never");
        std::env::vars().filter(|(name, _)| name.starts_with("NEXTEST")).for_each(|(name, _)| {
            command.env_remove(name);
        });
        command
    }

    pub fn ite_command(&self, arguments: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_ite"), arguments)
    }

    pub fn ite(&self, arguments: &str) -> Finished {
        finish(&mut self.ite_command(arguments))
    }

    pub fn cargo(&self, arguments: &str) -> Finished {
        finish(&mut self.command(env!("CARGO"), arguments))
    }

    pub fn git_command(&self, arguments: &str) -> Command {
        let mut git = self
            .command("git", &format!("-c user.name=ite -c user.email=ite@localhost {arguments}"));
        git.env("GIT_CONFIG_GLOBAL", "/dev/null");
        git
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> Finished {
        finish(&mut self.git_command(arguments)).exits(0)
    }

    /// Commits all that is here.
    pub fn commit(&self) {
        ["init", "add .", "commit -m version"]
            .iter()
            .for_each(|arguments| drop(self.git(arguments)));
    }

    /// Makes this folder a crate that may use the macros, the tool's side and the generator.
    pub fn add_crate(&self, name: &str) -> &Self {
        let root = repository().display();
        let manifest = format!(
            "[package]\nname = '{name}'\nedition = '2024'\n\
             [dependencies]\nite-runtime = {{ path = '{root}/ite-runtime', features = ['server'] }}\n\
             ite-macros = {{ path = '{root}/ite-macros' }}\n\
             [lints.cargo]\nunused_dependencies = 'allow'\n\
             [build-dependencies]\nite-codegen = {{ path = '{root}/ite-codegen' }}\n"
        );
        self.write("Cargo.toml", manifest).lock("");
        self
    }

    /// Gives a crate the checkout's versions of its dependencies, so that they are built already.
    pub fn lock(&self, folder: &str) {
        self.copy(
            &repository().join("Cargo.lock"),
            Path::new(folder).join("Cargo.lock").to_str().unwrap(),
        );
    }

    /// Generates the project's adapter into `folder`, and names it in `ite.toml`.
    pub fn add_adapter(&self, folder: &str, options: &str) {
        self.ite(&format!("gen --out {folder} {options}")).exits(0);
        self.lock(folder);
        self.write(
            "ite.toml",
            format!("adapter = '{folder}'\nadapter_profile = 'dev'\n{}", self.read("ite.toml")),
        );
    }

    /// Makes this folder a crate whose linked suite is the project in `project`.
    pub fn add_linked_suite(&self, name: &str, project: &str) {
        let root = repository().display();
        let manifest = format!(
            "[package]\nname = '{name}'\nedition = '2024'\n\
             [dependencies]\nite-runtime = {{ path = '{root}/ite-runtime', features = ['harness'] }}\n\
             [build-dependencies]\nite-codegen = {{ path = '{root}/ite-codegen' }}\n\
             [[test]]\nname = 'suite'\nharness = false\n"
        );
        let main = "ite_runtime::include_adapter!();\n\
             fn main() -> std::process::ExitCode { ite_runtime::harness::main(ite_runtime::include_suite!(), generated_bindings()) }";
        self.write("Cargo.toml", manifest).write("tests/suite.rs", main);
        self.write(
            "build.rs",
            format!("fn main() {{ ite_codegen::Build::project({project:?}).compile(); }}"),
        )
        .lock("");
    }
}

/// `task` is `build` or `check`.
pub fn assert_builds_cleanly(scratch: &Scratch, folder: &str, task: &str) {
    scratch.lock(folder);
    for task in [task, "test --doc", "fmt --check"]
        .into_iter()
        .filter(|other| task == "build" || *other != "test --doc")
    {
        let finished =
            scratch.cargo(&format!("{task} --manifest-path {folder}/Cargo.toml")).exits(0);
        assert!(!finished.errors.contains("warning"), "{}", finished.errors);
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn await_listener(port: u16) {
    let pause = |_: &_| std::thread::sleep(std::time::Duration::from_millis(20));
    let listens = (0..1500)
        .any(|_| std::net::TcpStream::connect(("127.0.0.1", port)).inspect_err(pause).is_ok());
    assert!(listens, "nothing listens at the port {port}");
}

/// A process that is killed when this is dropped.
pub struct Started(pub std::process::Child);

impl Drop for Started {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// A copy of the telephony example that starts the built program, and the names of its faults.
pub fn telephony() -> (Scratch, Vec<String>) {
    let project = Scratch::copy_of("examples/telephony");
    let mut build = project.command(env!("CARGO"), "build --quiet --package telephony");
    finish(build.current_dir(repository())).exits(0);
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_ite")).with_file_name("telephony");
    project.replace(
        "ite.toml",
        r#""cargo", "run", "--quiet", "--package", "telephony", "--""#,
        &format!("{program:?}"),
    );
    let help = finish(&mut project.command(program.to_str().unwrap(), "--help")).out;
    let faults = help
        .lines()
        .filter_map(|line| Some(line.trim().strip_prefix("- ")?.split_once(':')?.0.to_owned()));
    let faults = faults.collect();
    (project, faults)
}
