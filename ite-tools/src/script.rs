//! A tool that runs the scripts that it is sent.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ite_runtime::Group;
use ite_runtime::server::{Service, Status};

use crate::ite::v1::{Script, ScriptResult, script_runner};

/// The most bytes of a script's output, and again of its log.
const MAX_OUTPUT: u64 = 16 << 20;

#[derive(Default)]
struct Runner {
    /// What finished scripts have left running, such as a server. It ends with the tool.
    lingering: Mutex<Vec<Group>>,
}

pub fn service() -> Service {
    script_runner::service(Runner::default())
        .named("ite tool script", env!("CARGO_PKG_VERSION"))
        .guarded()
}

/// The program for a script, with its arguments.
fn interpreter(name: &str, text: &[u8]) -> Result<Vec<String>, Status> {
    let first =
        String::from_utf8_lossy(text.split(|byte| *byte == b'\n').next().unwrap_or_default());
    let line =
        first.strip_prefix("#!").or(ite_core::interface::Script::interpreter_of(name.as_ref()));
    let words: Vec<String> =
        line.unwrap_or_default().split_whitespace().map(str::to_owned).collect();
    if words.is_empty() {
        Err(Status::invalid_argument(format!("{name} needs a `#!` line")))
    } else {
        Ok(words)
    }
}

/// No shell reads what Windows editors save.
fn plain(name: &str, bytes: &[u8]) -> Vec<u8> {
    let source = ite_core::Source::decode(name, bytes);
    let text = if source.lossy { bytes } else { source.text.as_bytes() };
    text.iter()
        .enumerate()
        .filter(|(at, _)| !text[*at..].starts_with(b"\r\n"))
        .map(|(_, byte)| *byte)
        .collect()
}

fn start(script: &Script, outputs: &[File; 2]) -> Result<Group, Status> {
    let (folder, text) = (
        tempfile::Builder::new().prefix("ite-script-").tempdir()?,
        plain(&script.name, &script.text),
    );
    for (name, content) in script.files.iter().chain([(&script.name, &text)]) {
        if Path::new(name).file_name() != Some(name.as_ref()) {
            return Err(Status::invalid_argument(format!("{name:?} is no plain file name")));
        }
        fs::write(folder.path().join(name), content)?;
    }
    if let Some((name, _)) = script
        .parameters
        .iter()
        .find(|(name, value)| name.contains(['=', '\0']) || value.contains('\0'))
    {
        return Err(Status::invalid_argument(format!(
            "the parameter `{name}` holds a NUL, which no environment can"
        )));
    }
    let words = interpreter(&script.name, &text)?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).arg(folder.path().join(&script.name)).current_dir(&folder);
    command
        .env_remove(ite_runtime::access::TOKEN_VARIABLE)
        .envs(&script.parameters)
        .stdout(outputs[0].try_clone()?)
        .stderr(outputs[1].try_clone()?);
    Group::spawn(&mut command, Some(&folder.keep()))
        .map_err(|error| Status::failed_precondition(format!("cannot start {}: {error}", words[0])))
}

fn read(mut file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Whole lines, so that no secret is cut in two.
fn last_lines(text: &str) -> String {
    let lines: Vec<&str> =
        text.trim_end().lines().rev().take(5).take_while(|line| line.len() < 600).collect();
    lines.into_iter().rev().flat_map(|line| ["\n", line]).collect()
}

impl script_runner::Tool for Runner {
    async fn run(&self, script: Script) -> Result<ScriptResult, Status> {
        let (outputs, began, name) =
            ([tempfile::tempfile()?, tempfile::tempfile()?], Instant::now(), &script.name);
        // If the call is cancelled, this is dropped, and the group with it.
        let mut group = start(&script, &outputs)?;
        let status = loop {
            let exit = group.exit();
            if outputs.iter().any(|file| file.metadata().is_ok_and(|own| own.len() > MAX_OUTPUT)) {
                return Err(Status::resource_exhausted(format!(
                    "{name} printed more than {} MiB",
                    MAX_OUTPUT >> 20
                )));
            }
            match exit {
                Some(status) => break status,
                None => {
                    ite_runtime::tokio::time::sleep(
                        (began.elapsed() / 20).min(Duration::from_millis(20)),
                    )
                    .await
                }
            }
        };
        let (output, log) = (read(&outputs[0])?, read(&outputs[1])?);
        if let Ok(mut lingering) = self.lingering.lock() {
            lingering.push(group);
            lingering.retain_mut(|group| !group.is_empty());
        }
        let last = output.trim_end().lines().last().unwrap_or_default().trim().to_lowercase();
        if !status.success() {
            Err(Status::aborted(format!(
                "{name} {}{}",
                Group::describe(status),
                last_lines(if log.trim().is_empty() { &output } else { &log })
            )))
        } else if script.check && last != "true" && last != "false" {
            Err(Status::failed_precondition(format!(
                "{name} is a check, and its last line is neither `true` nor `false`{}",
                last_lines(&output)
            )))
        } else {
            Ok(ScriptResult { holds: script.check && last == "true", output, log })
        }
    }
}
