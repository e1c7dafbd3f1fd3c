//! The run log.
//!
//! A log is the line `ite run log 2`, then records, each a 32-bit little-endian length and that many
//! bytes. The first record is the [`Outline`] as JSON, the second its checksum, and every other an
//! [`Event`] in postcard.

use std::fs::{self, File};
use std::io::{self, BufRead, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ite_core::outline::Outline;
use ite_core::{Diagnostic, Event};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::report::Recorder;

const FORMAT: &str = "ite run log 2\n";
/// It has no checksum and fewer sorts of events, and is otherwise the same.
const FORMAT_1: &str = "ite run log 1\n";

/// The folder in a project that its logs go to.
pub const FOLDER: &str = ".ite-runs";

/// How many logs that folder keeps.
const KEPT: usize = 20;

/// That of a log's file.
pub const EXTENSION: &str = "itelog";

/// Writes records. After an error it drops the rest, and `finish` gives that error.
pub(crate) struct RecordWriter<W: Write> {
    out: BufWriter<W>,
    buffer: Vec<u8>,
    error: Option<io::Error>,
}

impl<W: Write> RecordWriter<W> {
    pub fn new(out: W) -> Self {
        RecordWriter {
            out: BufWriter::with_capacity(1 << 16, out),
            buffer: Vec::new(),
            error: None,
        }
    }

    fn attempt(&mut self, write: impl FnOnce(&mut BufWriter<W>, &mut Vec<u8>) -> io::Result<()>) {
        if self.error.is_none() {
            self.error = write(&mut self.out, &mut self.buffer).err();
        }
    }

    pub fn write(&mut self, value: &impl Serialize) {
        self.attempt(|out, buffer| {
            buffer.clear();
            postcard::to_io(value, &mut *buffer).map_err(io::Error::other)?;
            write_record(out, buffer)
        });
    }

    pub fn flush(&mut self) {
        self.attempt(|out, _| out.flush());
    }

    pub fn into_inner(mut self) -> io::Result<W> {
        self.finish()?;
        self.out.into_inner().map_err(io::IntoInnerError::into_error)
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.flush();
        self.error.take().map_or(Ok(()), Err)
    }
}

impl<W: Write> Recorder for RecordWriter<W> {
    fn record(&mut self, event: &Event) {
        self.write(event);
        // Whatever becomes of this process, every finished test is out of it.
        if matches!(
            event,
            Event::TestFinished { .. }
                | Event::Notice(_)
                | Event::Paused { .. }
                | Event::Choosing
                | Event::RunFinished
        ) {
            self.flush();
        }
    }
}

pub(crate) fn write_record(out: &mut impl Write, record: &[u8]) -> io::Result<()> {
    out.write_all(&u32::try_from(record.len()).map_err(io::Error::other)?.to_le_bytes())?;
    out.write_all(record)
}

/// Fills `record` with the next one. False at the end, and at a record that was cut short.
pub(crate) fn read_record(input: &mut impl Read, record: &mut Vec<u8>) -> io::Result<bool> {
    let mut length = [0; 4];
    match input.read_exact(&mut length) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(false),
        other => other?,
    }
    let length = u32::from_le_bytes(length);
    record.clear();
    Ok(input.take(length.into()).read_to_end(record)? == length as usize)
}

/// The next record, decoded. `record` is a buffer to use again.
pub fn read_value<T: DeserializeOwned>(
    input: &mut impl Read,
    record: &mut Vec<u8>,
) -> io::Result<Option<T>> {
    read_record(input, record)?
        .then(|| postcard::from_bytes(record).map_err(io::Error::other))
        .transpose()
}

/// Records a run in a file.
pub struct LogWriter {
    /// Where the log is.
    pub path: PathBuf,
    records: RecordWriter<File>,
}

fn cannot_write(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!(
        "cannot write the run log {}: {}",
        path.display(),
        ite_core::diagnostic::cause(error)
    ))
}

impl LogWriter {
    /// Starts a log at `path`, which may hold an earlier log but nothing else.
    pub fn create(path: PathBuf, outline: &Outline) -> Result<LogWriter, Diagnostic> {
        let attempt = || {
            let mut start = Vec::new();
            if path.is_file()
                && File::open(&path)?.take(12).read_to_end(&mut start)? > 0
                && !FORMAT.as_bytes().starts_with(&start)
            {
                return Err(io::Error::other("the file exists, and is no run log"));
            }
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let file = File::create(&path)?;
            // The lock tells a reader that the run goes on. Not every file can have one.
            let _ = file.try_lock();
            let mut records = RecordWriter::new(file);
            records.out.write_all(FORMAT.as_bytes())?;
            let header = serde_json::to_vec(outline)?;
            write_record(&mut records.out, &header)?;
            write_record(&mut records.out, &checksum(&header))?;
            records.out.flush()?;
            Ok(records)
        };
        let records = attempt().map_err(|error| cannot_write(&path, &error))?;
        Ok(LogWriter { path, records })
    }

    /// Starts a new log in `folder`, and removes the oldest ones there.
    pub fn create_in(folder: &Path, outline: &Outline) -> Result<LogWriter, Diagnostic> {
        if !folder.exists() {
            let made = fs::create_dir_all(folder)
                .and_then(|()| fs::write(folder.join(".gitignore"), "*\n"));
            made.map_err(|error| cannot_write(folder, &error))?;
        }
        let own = |path: &PathBuf| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            path.extension().is_some_and(|own| own == EXTENSION)
                && stem.len() > 19
                && stem.bytes().all(|b| b.is_ascii_digit() || b"-T".contains(&b))
        };
        let mut earlier: Vec<PathBuf> = fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(own)
            .collect();
        earlier.sort();
        earlier.iter().rev().skip(KEPT - 1).for_each(|path| drop(fs::remove_file(path)));
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let time =
            ite_core::time::format_timestamp(i128::from(now.as_secs()) * ite_core::time::SECOND)
                .replace([':', 'Z'], "");
        LogWriter::create(
            folder.join(format!(
                "{time}-{:03}-{}.{EXTENSION}",
                now.subsec_millis(),
                std::process::id()
            )),
            outline,
        )
    }

    /// Whether all that was flushed is in the file.
    pub fn is_whole(&self) -> bool {
        self.records.error.is_none()
    }

    /// Flushes the log, and gives the first error in writing it.
    pub fn finish(&mut self) -> Result<(), Diagnostic> {
        self.records.finish().map_err(|error| cannot_write(&self.path, &error))
    }
}

impl Recorder for LogWriter {
    fn record(&mut self, event: &Event) {
        self.records.record(event);
    }
}

/// Whether the run that writes this log has yet to end.
pub fn is_being_written(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    Ok(file.metadata()?.len() == 0
        || matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}

/// Reads a log's outline, and gives its events one by one. A log that was cut short just ends.
///
/// ```
/// use ite_runtime::log::{self, LogWriter};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("run.itelog");
/// # LogWriter::create(path.clone(), &ite_core::outline::Outline::of(&Default::default())).map_err(ite_core::Diagnostics::from)?;
///
/// let (outline, events) = log::read(std::io::BufReader::new(std::fs::File::open(path)?))?;
/// for event in events {
///     if let ite_core::Event::TestFinished { test, verdict, .. } = event? {
///         println!("{}: {}", outline.tests[test as usize].name, verdict.name());
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read(
    mut input: impl BufRead,
) -> io::Result<(Outline<'static>, impl Iterator<Item = io::Result<Event>>)> {
    let outline = serde_json::from_slice(&read_header(&mut input)?)?;
    Ok((outline, events(input)))
}

/// The events from where `input` stands.
pub fn events(mut input: impl Read) -> impl Iterator<Item = io::Result<Event>> {
    let mut record = Vec::new();
    std::iter::from_fn(move || read_value(&mut input, &mut record).transpose())
}

/// The outline, still as JSON.
pub fn read_header(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut record = Vec::new();
    input.take(32).read_until(b'\n', &mut record)?;
    if record != FORMAT.as_bytes() && record != FORMAT_1.as_bytes() {
        let later = record.starts_with(FORMAT.trim_end_matches(['2', '\n']).as_bytes());
        return Err(io::Error::other(if later {
            "the log is from a later version of ite"
        } else {
            "this is no run log"
        }));
    }
    let (has_checksum, mut stated) = (record == FORMAT.as_bytes(), Vec::new());
    if !read_record(input, &mut record)? || (has_checksum && !read_record(input, &mut stated)?) {
        return Err(io::Error::other("the log ends before its first test"));
    } else if has_checksum && stated != checksum(&record) {
        return Err(io::Error::other("the log is damaged"));
    }
    Ok(record)
}

fn checksum(header: &[u8]) -> [u8; 8] {
    xxhash_rust::xxh3::xxh3_64(header).to_le_bytes()
}
