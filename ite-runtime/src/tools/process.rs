//! A tool that the run starts.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use ite_core::time::format_duration;

use super::group::Group;
use crate::link::Address;

/// How long a tool may take to end after SIGTERM.
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

/// The most bytes of a tool's output that are recorded with one test.
const MAX_OUTPUT: u64 = 64 << 10;

pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    pub timeout: Duration,
    /// Every run would start it at the same address.
    pub fixed_address: bool,
    /// `{tmp}`, which is removed with this.
    pub folder: Option<tempfile::TempDir>,
}

pub struct Process {
    group: Group,
    output: File,
    /// How much of it has been handed out.
    taken: u64,
}

impl Process {
    /// Starts a tool and waits until it listens. A failure comes with the tool's output.
    pub async fn start(
        launch: &Launch,
        address: Option<&Address>,
    ) -> Result<Process, (String, Option<String>)> {
        let listens = async |address: &Address| {
            tokio::time::timeout(Duration::from_secs(1), address.connect())
                .await
                .is_ok_and(|s| s.is_ok())
        };
        if let Some(address) = address
            && listens(address).await
        {
            return Err((format!("cannot start: something else listens at {address}"), None));
        }
        let mut process = Process::spawn(launch).map_err(|error| {
            let culprit = if launch.cwd.is_dir() { &launch.program } else { &launch.cwd };
            (
                format!(
                    "cannot start: {}: {}",
                    culprit.display(),
                    ite_core::diagnostic::cause(&error)
                ),
                None,
            )
        })?;
        let start = Instant::now();
        while let Some(address) = address
            && !listens(address).await
        {
            if let Some(exit) = process.exit() {
                return Err((format!("{exit} before it listened"), process.output()));
            } else if start.elapsed() > launch.timeout {
                let timeout = format_duration(launch.timeout.as_nanos() as i128);
                return Err((
                    format!("did not listen at {address} within its `start_timeout` of {timeout}"),
                    process.output(),
                ));
            }
            tokio::time::sleep((start.elapsed() / 20).min(Duration::from_millis(50))).await;
        }
        Ok(process)
    }

    fn spawn(launch: &Launch) -> io::Result<Process> {
        let output = tempfile::tempfile()?;
        let mut tool = Command::new(&launch.program);
        tool.args(&launch.arguments).envs(launch.env.iter().cloned()).current_dir(&launch.cwd);
        tool.stdout(output.try_clone()?).stderr(output.try_clone()?);
        Ok(Process { group: Group::spawn(&mut tool, None)?, output, taken: 0 })
    }

    /// How the tool ended, if it has.
    pub fn exit(&mut self) -> Option<String> {
        self.group.exit().map(Group::describe)
    }

    /// The last lines that the tool wrote.
    pub fn output(&self) -> Option<String> {
        let text = String::from_utf8_lossy(&self.tail(0, 8192)?.1).into_owned();
        let lines: Vec<&str> = text.trim_end().lines().collect();
        (!lines.is_empty()).then(|| lines[lines.len().saturating_sub(20)..].join("\n"))
    }

    /// The whole lines that the tool has written since this was last called, or the last of them.
    pub fn new_output(&mut self) -> Option<String> {
        let (start, mut bytes) = self.tail(self.taken, MAX_OUTPUT)?;
        if self.exit().is_none() {
            bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n')? + 1);
        }
        let gap = if start > self.taken {
            format!("… {} bytes are left out\n", start - self.taken)
        } else {
            String::new()
        };
        self.taken = start + bytes.len() as u64;
        Some(gap + &String::from_utf8_lossy(&bytes))
    }

    /// At most so many bytes from the end of the output after `from`, and where they start.
    fn tail(&self, from: u64, most: u64) -> Option<(u64, Vec<u8>)> {
        let length = self
            .output
            .metadata()
            .ok()
            .map(|metadata| metadata.len())
            .filter(|length| *length > from)?;
        let mut tail = vec![0; (length - from).min(most) as usize];
        let start = length - tail.len() as u64;
        self.output.read_exact_at(&mut tail, start).ok()?;
        // A first line that is cut could hold part of a secret, which would not be recognised.
        let cut = if start > from { tail.iter().position(|byte| *byte == b'\n')? + 1 } else { 0 };
        Some((start + cut as u64, tail.split_off(cut)))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let start = Instant::now();
        self.group.ask_to_end();
        while self.exit().is_none() && start.elapsed() < STOP_TIMEOUT {
            std::thread::sleep(Duration::from_micros(100) + start.elapsed() / 20);
        }
    }
}
