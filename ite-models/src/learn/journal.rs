//! What a system has answered, in a file of JSON lines, so that an interrupted run can go on.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize, PartialEq)]
struct Header {
    ite_journal: u32,
    /// What is learned, and how its outputs are read.
    subject: String,
}

/// A new node of the tree: its parent, its input, its output, and the statements for those if they are new.
pub type Entry = (usize, usize, String, Option<String>);

pub struct Journal {
    file: File,
    pub path: PathBuf,
    /// What an earlier run has left.
    pub(super) entries: Vec<Entry>,
}

impl Journal {
    /// Opens it, or makes it. A last line that was cut short is dropped.
    pub fn open(path: &Path, subject: &str) -> io::Result<Journal> {
        let (mut file, mut bytes) =
            (File::options().read(true).append(true).create(true).open(path)?, Vec::new());
        file.try_lock().map_err(|_| io::Error::other("another run is writing it"))?;
        file.read_to_end(&mut bytes)?;
        let (header, whole) = (
            Header { ite_journal: FORMAT, subject: subject.to_owned() },
            bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1),
        );
        let mut lines = bytes[..whole].split_inclusive(|byte| *byte == b'\n');
        if !bytes.is_empty()
            && lines.next().and_then(|line| serde_json::from_slice::<Header>(line).ok()).as_ref()
                != Some(&header)
        {
            return Err(io::Error::other(
                "it is not the journal of this alphabet; remove it to start anew",
            ));
        }
        let entries = lines.map(serde_json::from_slice).collect::<Result<_, _>>()?;
        file.set_len(whole as u64)?;
        let mut journal = Journal { file, path: path.to_owned(), entries };
        bytes.is_empty().then(|| journal.write(&header)).transpose()?;
        Ok(journal)
    }

    /// The number of answers that an earlier run has left.
    pub fn answers(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn write(&mut self, line: &impl Serialize) -> io::Result<()> {
        self.file.write_all((serde_json::to_string(line)? + "\n").as_bytes())
    }
}
