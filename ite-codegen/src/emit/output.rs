//! Brings a folder up to date with generated files, and loses nothing that a user wrote.
//!
//! A list in the folder names each file that was generated, with a hash of its content. Before
//! anything changes, the list is written with the old and the new hashes, so a run that is killed
//! leaves only files that the next one knows as its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use ite_core::{Diagnostic, Diagnostics};
use xxhash_rust::xxh3::xxh3_64;

use super::HEADER;
use crate::files;

const LIST: &str = ".ite-generated";
const LIST_HEADER: &str = "# The files that `ite gen` wrote. Format 1.";

pub struct Output {
    folder: PathBuf,
    generated: BTreeMap<String, String>,
    /// The user's files that are to be written.
    shared: Vec<(String, String)>,
}

/// What was done, or would have to be.
#[derive(Debug, Default)]
pub struct Report {
    pub written: Vec<PathBuf>,
    pub removed: Vec<PathBuf>,
    /// The generated files that someone had edited.
    pub edited: Vec<PathBuf>,
    pub unchanged: usize,
}

type List = BTreeSet<(String, u64)>;

/// Git may have changed the line endings, and that is no edit.
fn hash(content: &[u8]) -> u64 {
    match memchr::memchr(b'\r', content) {
        Some(_) => {
            xxh3_64(&content.iter().copied().filter(|byte| *byte != b'\r').collect::<Vec<_>>())
        }
        None => xxh3_64(content),
    }
}

impl Report {
    /// Where the edited version of a generated file is kept.
    pub fn backup(path: &Path) -> PathBuf {
        let names = (1..).map(|n| {
            path.with_added_extension(if n == 1 {
                "edited".to_owned()
            } else {
                format!("edited-{n}")
            })
        });
        names.into_iter().find(|name| !name.exists()).unwrap_or_default()
    }
}

impl Output {
    pub(super) fn new(folder: &Path) -> Output {
        Output { folder: folder.to_owned(), generated: BTreeMap::new(), shared: Vec::new() }
    }

    pub(super) fn generated(&mut self, path: impl Into<String>, text: String) {
        self.generated.insert(path.into(), text);
    }

    /// A file that is written only if it is missing, and is the user's from then on.
    pub(super) fn starter(&mut self, path: &str, text: String) {
        if !self.folder.join(path).exists() {
            self.amended(path, text);
        }
    }

    /// A new version of a user's file, which keeps all that the user wrote.
    pub(super) fn amended(&mut self, path: &str, text: String) {
        self.shared.push((path.to_owned(), text));
    }

    fn read_list(&self) -> Result<List, Diagnostic> {
        let path = self.folder.join(LIST);
        if !path.exists() {
            return Ok(List::new());
        }
        let source = files::read_source(&path)?;
        let mut lines = source.text.lines();
        if lines.next() != Some(LIST_HEADER) {
            return Err(source.error(
                0..0,
                "this list of generated files is damaged, or from a later version of ite",
            ));
        }
        let entries = lines.filter_map(|line| {
            let (hash, name) = line.split_once(' ')?;
            let inside =
                Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
            inside.then_some((name.to_owned(), u64::from_str_radix(hash, 16).ok()?))
        });
        Ok(entries.collect())
    }

    fn write_list(&self, list: &List) -> Result<(), Diagnostic> {
        let lines = list.iter().map(|(name, hash)| format!("{hash:016x} {name}\n"));
        files::write_if_changed(
            &self.folder.join(LIST),
            format!("{LIST_HEADER}\n{}", lines.collect::<String>()).as_bytes(),
        )
    }

    /// Compares the folder with what it should hold. With `apply`, also makes it so.
    pub fn synchronise(&self, apply: bool) -> Result<Report, Diagnostics> {
        let old = self.read_list()?;
        let new: List = self
            .generated
            .iter()
            .map(|(name, text)| (name.clone(), hash(text.as_bytes())))
            .collect();
        let listed: BTreeSet<&String> = old.iter().map(|(name, _)| name).collect();
        let (mut report, mut refusals, mut writes) =
            (Report::default(), Diagnostics::default(), Vec::new());
        for name in listed.iter().copied().chain(self.generated.keys()).collect::<BTreeSet<_>>() {
            let (path, wanted) = (self.folder.join(name), self.generated.get(name));
            let present = if path.exists() {
                Some(fs::read(&path).map_err(|e| files::io_error("read", &path, &e))?)
            } else {
                None
            };
            let entry = present.as_ref().map(|content| (name.clone(), hash(content)));
            if entry.as_ref().is_some_and(|entry| new.contains(entry)) {
                report.unchanged += 1;
                continue;
            }
            let changed =
                present.as_ref().filter(|_| entry.is_some_and(|entry| !old.contains(&entry)));
            if let Some(content) = changed {
                let marked = content.starts_with(HEADER.as_bytes());
                if !(marked || (listed.contains(name) && !name.ends_with(".rs"))) {
                    let message = format!(
                        "{} is in the way, and ite did not write it",
                        files::display(&path)
                    );
                    refusals.extend(wanted.map(|_| {
                        Diagnostic::error(message).note("move it, or choose another `--out`")
                    }));
                    continue;
                }
                report.edited.push(path.clone());
            }
            match wanted {
                Some(text) => writes.push((path, text)),
                None => report.removed.extend(present.map(|_| path)),
            }
        }
        refusals.or(())?;
        writes.extend(self.shared.iter().map(|(name, text)| (self.folder.join(name), text)));
        if apply {
            self.write_list(&old.union(&new).cloned().collect())?;
            self.apply(&mut report, &writes)?;
            self.write_list(&new)?;
        }
        report.written = writes.into_iter().map(|(path, _)| path).collect();
        Ok(report)
    }

    fn apply(&self, report: &mut Report, writes: &[(PathBuf, &String)]) -> Result<(), Diagnostic> {
        for path in &mut report.edited {
            let backup = Report::backup(path);
            files::write(&backup, &files::read(path)?)?;
            *path = backup;
        }
        // A run that was killed may have left a half-written file beside those still to write.
        for folder in writes.iter().filter_map(|(path, _)| path.parent()).collect::<BTreeSet<_>>() {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            for entry in entries
                .filter(|entry| entry.file_name().to_string_lossy().starts_with(files::TEMPORARY))
            {
                let _ = fs::remove_file(entry.path());
            }
        }
        for (path, text) in writes {
            files::write(path, text.as_bytes())?;
        }
        for path in &report.removed {
            fs::remove_file(path).map_err(|error| files::io_error("remove", path, &error))?;
            // Only a folder that is now empty can be removed.
            let _ = path
                .ancestors()
                .skip(1)
                .take_while(|folder| *folder != self.folder)
                .try_for_each(fs::remove_dir);
        }
        Ok(())
    }
}
