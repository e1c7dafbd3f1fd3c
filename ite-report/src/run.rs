//! One or more run logs as one run: its tests in their order, each with the place of its events.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ite_core::event::{Finding, ToolReport};
use ite_core::outline::{Outline, TestOutline};
use ite_core::{Diagnostic, Event, Verdict};
use ite_runtime::log;
use ite_runtime::report::TestResult;

use crate::Counts;

struct Part<'a> {
    path: PathBuf,
    outline: Held<'a>,
}

enum Held<'a> {
    Lent(&'a Outline<'a>),
    Read(Box<Outline<'a>>),
}

impl<'a> std::ops::Deref for Held<'a> {
    type Target = Outline<'a>;

    fn deref(&self) -> &Outline<'a> {
        match self {
            Held::Lent(outline) => outline,
            Held::Read(outline) => outline,
        }
    }
}

/// One run of a test.
pub struct Entry {
    part: usize,
    pub result: TestResult,
    pub is_skipped: bool,
    /// Microseconds since 1970.
    pub started: u64,
    /// Where its events start in the log, if it has any.
    offset: Option<u64>,
}

#[derive(Default)]
pub struct Run<'a> {
    parts: Vec<Part<'a>>,
    /// With `setup` and `teardown`, also where they pass.
    pub entries: Vec<Entry>,
    pub tools: Vec<ToolReport>,
    pub notices: BTreeSet<String>,
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!(
        "cannot read {}: {}",
        path.display(),
        ite_core::diagnostic::cause(error)
    ))
}

impl Entry {
    /// Nothing if it was skipped.
    pub fn verdict(&self) -> Option<Verdict> {
        (!self.is_skipped).then_some(self.result.verdict)
    }

    pub fn verdict_name(&self) -> &'static str {
        self.verdict().map_or("skipped", Verdict::name)
    }
}

impl<'a> Run<'a> {
    /// The log of a run whose outline is at hand.
    pub fn of(path: &Path, outline: &'a Outline<'a>) -> Result<Run<'a>, Diagnostic> {
        let mut run = Run::default();
        run.add(path, Some(outline)).map_err(|error| unreadable(path, &error))?;
        run.sort();
        Ok(run)
    }

    /// One log, even if it is only a share of a run.
    pub fn alone(path: &Path) -> Result<Run<'a>, Diagnostic> {
        let mut run = Run::default();
        run.add(path, None).map_err(|error| unreadable(path, &error))?;
        run.sort();
        Ok(run)
    }

    /// It is an error if the logs are shares of a run, and do not make up just that run.
    pub fn merged(paths: &[PathBuf]) -> Result<Run<'a>, Diagnostic> {
        let mut run = Run::default();
        paths
            .iter()
            .try_for_each(|path| run.add(path, None).map_err(|error| unreadable(path, &error)))?;
        run.check_shares()?;
        run.sort();
        Ok(run)
    }

    fn add(&mut self, path: &Path, known: Option<&'a Outline<'a>>) -> io::Result<()> {
        let mut input = Counted(BufReader::with_capacity(1 << 16, File::open(path)?), 0);
        let header = log::read_header(&mut input.0)?;
        let outline = match known {
            Some(outline) => Held::Lent(outline),
            None => Held::Read(
                serde_json::from_slice::<Box<Outline>>(&header)
                    .ok()
                    .filter(|outline| crate::path::is_sound(outline))
                    .ok_or_else(damaged)?,
            ),
        };
        drop(header);
        input.1 = input.0.stream_position()?;
        let (part, mut open) = (
            self.parts.len(),
            (0..outline.tests.len())
                .filter(|at| !outline.tests[*at].fixture)
                .collect::<BTreeSet<_>>(),
        );
        let (mut current, mut running, mut record) =
            (TestResult::default(), None::<(usize, u64, u64)>, Vec::new());
        loop {
            let offset = input.1;
            let Some(event) = log::read_value(&mut input, &mut record).map_err(|_| damaged())?
            else {
                break;
            };
            if !crate::path::fits(&outline, running.map(|(test, ..)| test), &event) {
                return Err(damaged());
            }
            let entry = match (current.gather(&event), event) {
                (Some(result), _) => running.take().map(|(_, started, offset)| Entry {
                    part,
                    result,
                    is_skipped: false,
                    started,
                    offset: Some(offset),
                }),
                (_, Event::Skipped { test }) => Some(Entry {
                    part,
                    result: TestResult::of(test as usize),
                    is_skipped: true,
                    started: 0,
                    offset: None,
                }),
                (_, Event::TestStarted { test, time }) => {
                    (running = Some((test as usize, time, offset)), None).1
                }
                (_, Event::Notice(text)) => (self.notices.insert(text), None).1,
                (_, Event::Surveyed(tool))
                    if self.tools.iter().all(|known| {
                        (&known.name, &known.components) != (&tool.name, &tool.components)
                    }) =>
                {
                    (self.tools.push(*tool), None).1
                }
                _ => None,
            };
            self.entries.extend(entry.inspect(|entry| _ = open.remove(&entry.result.test)));
        }
        // The run was killed, or its disk was full.
        for test in running
            .iter()
            .map(|(test, ..)| *test)
            .chain(open.into_iter().filter(|test| running.is_none_or(|(own, ..)| own != *test)))
        {
            let (mut result, own) =
                (std::mem::take(&mut current), running.filter(|(own, ..)| *own == test));
            (result.test, result.verdict) = (test, Verdict::Error);
            result.findings.push(Finding {
                verdict: Verdict::Error,
                message: "the log ends before this test does".to_owned(),
                ..Finding::default()
            });
            self.entries.push(Entry {
                part,
                result,
                is_skipped: false,
                started: own.map_or(0, |(_, time, _)| time),
                offset: own.map(|(.., offset)| offset),
            });
        }
        self.parts.push(Part { path: path.to_owned(), outline });
        Ok(())
    }

    fn check_shares(&self) -> Result<(), Diagnostic> {
        let Some((first, share)) =
            self.parts.iter().find_map(|part| Some((part, part.outline.share?)))
        else {
            return Ok(());
        };
        let (mut holders, mut shards) = (BTreeMap::new(), BTreeSet::new());
        for part in &self.parts {
            let [first_name, name] = [first, part].map(|part| part.path.display());
            let Some(own) = part.outline.share.filter(|own| own.fingerprint == share.fingerprint)
            else {
                let error =
                    Diagnostic::error(format!("{name} and {first_name} are not shards of one run"));
                return Err(
                    error.note("shards need the same tests and the same `--name` and `--tag`")
                );
            };
            shards.extend(own.shard.map(|(index, _)| index));
            for test in part.outline.tests.iter().filter(|test| !test.fixture) {
                if let Some(other) = holders.insert(test.position, &part.path) {
                    return Err(Diagnostic::error(format!(
                        "{} and {name} both have the test {:?}",
                        other.display(),
                        test.name
                    )));
                }
            }
        }
        let missing: Vec<String> = share
            .shard
            .iter()
            .flat_map(|&(_, count)| {
                (1..=count)
                    .filter(|index| !shards.contains(index))
                    .map(move |index| format!("{index}/{count}"))
            })
            .take(20)
            .collect();
        match &missing[..] {
            [] if holders.len() == share.total as usize => Ok(()),
            [] => Err(Diagnostic::error(format!(
                "some logs are missing: these have {} of the {} tests",
                holders.len(),
                share.total
            ))),
            [one] => Err(Diagnostic::error(format!("the shard {one} is missing"))),
            _ => Err(Diagnostic::error(format!("the shards {} are missing", missing.join(", ")))),
        }
    }

    fn sort(&mut self) {
        let mut entries = std::mem::take(&mut self.entries);
        entries.sort_by_cached_key(|entry| {
            let (test, is_share) = (self.test(entry), self.outline(entry).share.is_some());
            let stage = if test.fixture { 2 * usize::from(test.name != "setup") } else { 1 };
            if is_share {
                (0, stage, test.position as usize)
            } else {
                (entry.part, stage, entry.result.test)
            }
        });
        self.entries = entries;
    }

    pub fn outlines(&self) -> impl Iterator<Item = &Outline<'a>> {
        self.parts.iter().map(|part| &*part.outline)
    }

    pub fn outline(&self, entry: &Entry) -> &Outline<'a> {
        &self.parts[entry.part].outline
    }

    pub fn test(&self, entry: &Entry) -> &TestOutline<'a> {
        &self.outline(entry).tests[entry.result.test]
    }

    pub fn file(&self, entry: &Entry) -> &str {
        &self.outline(entry).sources[self.test(entry).span.file as usize].path
    }

    pub fn is_counted(&self, entry: &Entry) -> bool {
        !self.test(entry).fixture || entry.result.verdict != Verdict::Pass
    }

    /// The tests, and any `setup` or `teardown` that did not pass.
    pub fn counted(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| self.is_counted(entry))
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        self.counted().for_each(|entry| counts.add(entry.verdict()));
        counts
    }

    /// The names of the project and of the version of ite.
    pub fn origin(&self) -> (&str, &str) {
        self.outlines().next().map_or(("", ""), |outline| (&outline.project, &outline.version))
    }

    /// In RFC 3339, to the second.
    pub fn started(&self) -> String {
        let first = self
            .entries
            .iter()
            .map(|entry| entry.started)
            .filter(|time| *time > 0)
            .min()
            .unwrap_or(0);
        ite_core::time::format_timestamp(i128::from(first / 1_000_000) * ite_core::time::SECOND)
    }

    /// From the first test's start to the last one's end.
    pub fn duration(&self) -> Duration {
        let begun = || {
            self.entries
                .iter()
                .filter(|entry| entry.started > 0)
                .map(|entry| (Duration::from_micros(entry.started), entry.result.duration))
        };
        let end = begun().map(|(start, length)| start + length).max().unwrap_or_default();
        end - begun().map(|(start, _)| start).min().unwrap_or_default()
    }

    /// A test's events, after its start and before its end.
    pub fn events(&self, entry: &Entry) -> io::Result<impl Iterator<Item = Event> + use<>> {
        let open = |offset| {
            File::open(&self.parts[entry.part].path).and_then(|mut file| {
                file.seek(SeekFrom::Start(offset)).map(|_| BufReader::new(file))
            })
        };
        let events = entry.offset.map(open).transpose()?.into_iter().flat_map(log::events);
        Ok(events
            .map_while(Result::ok)
            .skip(1)
            .take_while(|event| !matches!(event, Event::TestFinished { .. })))
    }
}

fn damaged() -> io::Error {
    io::Error::other("the log is damaged")
}

/// A reader that knows where it stands without asking the system.
struct Counted<R>(R, u64);

impl<R: io::Read> io::Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1 += *count as u64)
    }
}
