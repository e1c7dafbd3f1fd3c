//! `ite report`, and the reports of `ite run`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ite_codegen::files;
use ite_codegen::project::{MANIFEST, Project};
use ite_core::{Diagnostic, Verdict};
use ite_report::{Run, html, json, junit, xml};
use ite_runtime::log;

use crate::{Answer, Outcome, terminal};

#[derive(clap::Args)]
pub struct Reports {
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write an XML report, with every step
    #[arg(long, value_name = "FILE")]
    xml: Option<PathBuf>,
    /// Write an HTML report, with graphs, sequence charts and block coverage
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

type Writer = fn(&Run, &mut dyn io::Write) -> io::Result<()>;

impl Reports {
    /// Each with a text that stands near the start of such a report.
    fn all(&self) -> impl Iterator<Item = (&Path, Writer, &'static str)> {
        let all: [(_, Writer, _); 4] = [
            (&self.junit, junit::write, "<testsuites"),
            (&self.json, json::write, "\"counts\""),
            (&self.xml, xml::write, "<Testreport>"),
            (&self.html, html::write, "img-src data:"),
        ];
        all.into_iter().filter_map(|(path, write, mark)| Some((path.as_deref()?, write, mark)))
    }

    pub fn any(&self) -> bool {
        self.all().next().is_some()
    }

    /// Removes earlier reports, which would pass for this run's if this run wrote none.
    pub fn clear(&self, logs: &[PathBuf]) -> Result<(), Diagnostic> {
        let mut taken: Vec<&Path> = logs.iter().map(PathBuf::as_path).collect();
        for (path, _, mark) in self.all() {
            if path.is_dir()
                || ["ite", "proto", "idl", "toml", "csv", log::EXTENSION]
                    .iter()
                    .any(|own| files::has_extension(path, own))
            {
                return Err(Diagnostic::error(format!(
                    "{} is no place for a report",
                    files::display(path)
                ))
                .note("the option takes the name of the file to write"));
            } else if taken.contains(&path) {
                return Err(Diagnostic::error(format!(
                    "two options name one file, {}",
                    files::display(path)
                )));
            }
            taken.push(path);
            let mut start = Vec::new();
            let is_earlier = path.is_file()
                && std::fs::File::open(path)
                    .and_then(|file| file.take(1024).read_to_end(&mut start))
                    .is_ok();
            if is_earlier && !path.is_symlink() && String::from_utf8_lossy(&start).contains(mark) {
                std::fs::remove_file(path)
                    .map_err(|error| files::io_error("replace", path, &error))?;
            }
        }
        Ok(())
    }

    /// Gives what could not be written.
    pub fn write(&self, run: &Run) -> Vec<Diagnostic> {
        self.all()
            .filter_map(|(path, write, _)| files::write_with(path, &|out| write(run, out)).err())
            .collect()
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Run logs or folders of them, or a project for its latest run [default: the current folder's project]
    #[arg(value_name = "LOG")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reports: Reports,
}

/// Sorted by name, which in a project's own folder is by age.
fn logs_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries
        .map(walkdir::DirEntry::into_path)
        .filter(|path| files::has_extension(path, log::EXTENSION))
        .collect()
}

fn logs(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let found = match path.join(MANIFEST).is_file() {
        true => logs_in(&path.join(log::FOLDER)).pop().into_iter().collect(),
        false if path.is_dir() => logs_in(path),
        false => vec![path.to_owned()],
    };
    if found.is_empty() {
        Err(Diagnostic::error(format!("{} has no run log", files::display(path))))
    } else {
        Ok(found)
    }
}

pub fn report(arguments: &Arguments) -> Outcome {
    let named = if arguments.paths.is_empty() {
        vec![Project::find(Path::new("."))?]
    } else {
        arguments.paths.clone()
    };
    arguments.reports.clear(&named)?;
    let run =
        Run::merged(&named.iter().map(|path| logs(path)).collect::<Result<Vec<_>, _>>()?.concat())?;
    let (colour, counts) = (terminal::has_colour(&io::stdout()), run.counts());
    let lines: String = run
        .counted()
        .filter(|entry| !entry.is_skipped)
        .map(|entry| ite_report::line(run.outline(entry), &entry.result, colour))
        .collect();
    let mut unwritten = arguments.reports.write(&run);
    unwritten
        .extend(terminal::print(&format!("{lines}\n{}\n", counts.summary(run.duration()))).err());
    terminal::diagnose(&unwritten);
    Ok(if counts.verdict() == Verdict::Pass && !unwritten.is_empty() {
        Answer::None
    } else {
        counts.verdict().into()
    })
}
