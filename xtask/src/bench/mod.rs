//! Benchmarks. Times drift between runs, so each is taken in turns with its peers and shown as a ratio.

mod building;
mod generating;
mod learning;
mod running;
mod scaling;
mod searching;
mod studio;
mod tools;
mod verifying;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use crate::{Outcome, cargo, peers, target};

pub fn run(groups: &[String]) -> Outcome {
    let all = [
        ("generating", generating::run as fn() -> Outcome),
        ("building", building::run),
        ("verifying", verifying::run),
        ("running", running::run),
        ("tools", tools::run),
        ("learning", learning::run),
        ("searching", searching::run),
        ("studio", studio::run),
        ("scaling", scaling::run),
    ];
    if let Some(unknown) = groups.iter().find(|group| all.iter().all(|(name, _)| name != group)) {
        return Err(format!(
            "there is no group `{unknown}`: there are {:?}",
            all.map(|(name, _)| name)
        )
        .into());
    }
    peers::require("time", "--version", "install GNU time")?;
    crate::run(&mut cargo("build --quiet --release --package ite-coordinator"))?;
    crate::run(&mut cargo("build --quiet --release --package peers"))?;
    all.iter()
        .filter(|(name, _)| groups.is_empty() || groups.iter().any(|group| group == name))
        .try_for_each(|(_, run)| run())
}

fn release(program: &str) -> PathBuf {
    target().join("release").join(program)
}

/// A program whose first line of output is its address.
struct Server {
    process: Child,
    address: String,
}

impl Server {
    fn start(command: &mut Command) -> Outcome<Server> {
        let mut process = command.stdout(Stdio::piped()).spawn()?;
        let address = BufReader::new(process.stdout.take().ok_or("no output")?)
            .lines()
            .next()
            .ok_or("the server did not start")??;
        Ok(Server { process, address })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

/// One of the programs in a comparison.
struct Entrant<'a> {
    name: &'a str,
    /// The program and its arguments.
    command: Vec<String>,
    /// Runs before each round, and is not timed.
    prepare: Option<&'a dyn Fn() -> Outcome>,
}

fn entrant<'a>(name: &'a str, program: impl AsRef<Path>, arguments: &str) -> Entrant<'a> {
    let program = program.as_ref().display().to_string();
    Entrant {
        name,
        command: [program].into_iter().chain(arguments.split(' ').map(str::to_owned)).collect(),
        prepare: None,
    }
}

impl Entrant<'_> {
    fn behind(mut self, wrapper: &[&str]) -> Self {
        self.command.splice(0..0, wrapper.iter().map(|word| (*word).to_owned()));
        self
    }

    /// Gives the seconds that it took, and what it wrote to standard error.
    fn run(&self, folder: &Path, wrapper: &[&str]) -> Outcome<(f64, String)> {
        self.prepare.map_or(Ok(()), |prepare| prepare())?;
        let words: Vec<&str> =
            wrapper.iter().copied().chain(self.command.iter().map(String::as_str)).collect();
        let start = Instant::now();
        let output = Command::new(words[0])
            .args(&words[1..])
            .current_dir(folder)
            .stdout(Stdio::null())
            .output()?;
        let (seconds, errors) =
            (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr).into_owned());
        if output.status.success() {
            Ok((seconds, errors))
        } else {
            Err(format!("{} ended with {}:\n{errors}", self.name, output.status).into())
        }
    }
}

/// Each entrant's median seconds, and its peak memory in MB.
fn measure(folder: &Path, rounds: usize, entrants: &[Entrant]) -> Outcome<Vec<(f64, f64)>> {
    let mut megabytes = Vec::new();
    for entrant in entrants {
        let (_, errors) = entrant.run(folder, &["time", "--format", "%M"])?;
        megabytes.push(errors.lines().last().unwrap_or_default().parse::<f64>()? / 1024.0);
    }
    let mut times = vec![Vec::new(); entrants.len()];
    for _ in 0..rounds {
        for (entrant, times) in entrants.iter().zip(&mut times) {
            times.push(entrant.run(folder, &[])?.0);
        }
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    Ok(times.iter().map(|times| times[rounds / 2]).zip(megabytes).collect())
}

/// Prints each entrant's figures, and how the first one's time compares.
fn compare(title: &str, folder: &Path, rounds: usize, entrants: &[Entrant]) -> Outcome<Vec<f64>> {
    let (medians, megabytes): (Vec<_>, Vec<_>) =
        measure(folder, rounds, entrants)?.into_iter().unzip();
    println!("\n{title} (median of {rounds})");
    for (index, entrant) in entrants.iter().enumerate() {
        let ratio = if index == 0 {
            String::new()
        } else {
            format!("   ite takes {:.2} of this", medians[0] / medians[index])
        };
        println!(
            "  {:34} {:9.1} ms {:7.1} MB{ratio}",
            entrant.name,
            medians[index] * 1000.0,
            megabytes[index]
        );
    }
    Ok(medians)
}
