//! Builds a project's adapter crate with Cargo.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ite_codegen::files;
use ite_codegen::project::AdapterCrate;
use ite_core::Diagnostic;
use serde_json::Value as Json;

/// Gives the program that the crate's `src/main.rs` makes.
pub fn build(adapter: &AdapterCrate) -> Result<PathBuf, Diagnostic> {
    let (folder, error) = (&adapter.folder, |message: String| adapter.setting.error(message));
    let main = folder
        .join("src/main.rs")
        .canonicalize()
        .ok()
        .filter(|_| folder.join("Cargo.toml").is_file());
    let main = main.ok_or_else(|| {
        let folder = files::display(folder);
        error(format!("there is no crate with a src/main.rs in {folder}"))
            .note(format!("`ite gen --out {folder}` writes one"))
    })?;
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args([
        "build",
        "--bins",
        "--message-format=json-render-diagnostics",
        "--profile",
        &adapter.profile,
    ]);
    let output = cargo.current_dir(folder).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|cause| {
        error(format!("building the adapter needs Cargo, which does not start: {cause}"))
    })?;
    if !output.status.success() {
        return Err(error("the adapter does not build".to_owned()));
    }
    let lines = String::from_utf8_lossy(&output.stdout).into_owned();
    let program =
        lines.lines().rev().filter_map(|line| serde_json::from_str::<Json>(line).ok()).find_map(
            |artifact| {
                let is_main = Path::new(artifact["target"]["src_path"].as_str()?)
                    .canonicalize()
                    .is_ok_and(|path| path == main);
                artifact["executable"].as_str().filter(|_| is_main).map(PathBuf::from)
            },
        );
    program.ok_or_else(|| error("Cargo made no program of the adapter's src/main.rs".to_owned()))
}
