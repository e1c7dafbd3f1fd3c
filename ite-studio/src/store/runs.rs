//! Taking runs in, and deleting them. A run's logs are kept whole, and the tables only index them.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};

use ite_core::Verdict;
use ite_core::diagnostic::printable;
use ite_report::Run;
use ite_runtime::log;
use rusqlite::{OptionalExtension, Transaction};
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{RunRow, Store};
use crate::lock;
use crate::web::{Outcome, Problem};

/// The most characters that the tables keep of a text from a log.
const MAX_TEXT: usize = 1000;

/// Where a run comes from.
#[derive(Default)]
pub struct Origin {
    pub label: String,
    /// What it ran against, beside what its tools say.
    pub system: String,
    /// Someone set its pace, so that it says nothing of flakiness.
    pub is_stepped: bool,
}

fn short(text: &str) -> String {
    printable(&text[..text.floor_char_boundary(MAX_TEXT)])
}

fn micros(duration: std::time::Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}

fn digest_of(path: &Path) -> io::Result<Vec<u8>> {
    let (mut input, mut hash) =
        (io::BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
    while let chunk @ [_, ..] = input.fill_buf()? {
        let length = chunk.len();
        hash.update(chunk);
        input.consume(length);
    }
    Ok(hash.finalize().to_vec())
}

/// The parts of the system under test, or else the tools.
fn system_of(run: &Run, named: &str) -> String {
    let parts = run.tools.iter().flat_map(|tool| &tool.system);
    let mut names: BTreeSet<_> =
        parts.map(|part| format!("{} {}", part.name, part.version).trim().to_owned()).collect();
    if names.is_empty() && named.is_empty() {
        names.extend(run.tools.iter().map(|tool| tool.name.clone()));
    }
    let all = Some(named.to_owned()).filter(|named| !named.is_empty()).into_iter().chain(names);
    short(&all.collect::<Vec<_>>().join(", "))
}

fn index(
    transaction: &Transaction,
    run: &Run,
    (digest, logs): (&str, usize),
    origin: &Origin,
) -> Outcome<i64> {
    let (counts, project, system) =
        (run.counts(), short(run.origin().0), system_of(run, &origin.system));
    let started = run.entries.iter().map(|entry| entry.started).filter(|time| *time > 0).min();
    let [passed, failed, errors, inconclusive] =
        [Verdict::Pass, Verdict::Fail, Verdict::Error, Verdict::Inconclusive]
            .map(|own| counts.of(own) as i64);
    transaction.execute(
        "INSERT INTO runs (digest, logs, project, system, origin, started, duration, verdict, passed, failed, errors, inconclusive, skipped)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        rusqlite::params![
            digest, logs as i64, project, system, short(&origin.label), started.unwrap_or(0) as i64, micros(run.duration()),
            counts.verdict().name(), passed, failed, errors, inconclusive, counts.skipped as i64
        ],
    )?;
    let id = transaction.last_insert_rowid();

    let mut find_test =
        transaction.prepare("SELECT id FROM tests WHERE (project, file, name) = (?, ?, ?)")?;
    let mut add_test =
        transaction.prepare("INSERT INTO tests (project, file, name) VALUES (?, ?, ?)")?;
    let mut add_result = transaction.prepare("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    let mut conditions = HashMap::new();
    for (position, entry) in (0i64..).zip(&run.entries).filter(|(_, entry)| run.is_counted(entry)) {
        let (outline, test) = (run.outline(entry), run.test(entry));
        let file = short(&outline.path_in_project(test.span.file));
        let key = (&project, &file, &short(&test.name));
        let known = find_test.query_row(key, |row| row.get::<_, i64>(0)).optional()?;
        let test_id = known.map_or_else(|| add_test.insert(key), Ok)?;
        let own = *conditions.entry(file).or_insert_with(|| {
            let lines = outline.sources[test.span.file as usize].text.lines().chain([&*system]);
            lines.fold(0, |seed, line| xxh3_64_with_seed(line.as_bytes(), seed)) as i64
        });
        let own = (!origin.is_stepped && !entry.is_skipped).then_some(own);
        let (duration, headline) = (micros(entry.result.duration), short(&entry.result.headline()));
        add_result.execute((
            id,
            position,
            test_id,
            entry.verdict_name(),
            duration,
            headline,
            own,
        ))?;
    }
    Ok(id)
}

impl Store {
    fn log_path(&self, digest: &str, index: usize) -> PathBuf {
        self.logs.join(format!("{digest}-{index}.{}", log::EXTENSION))
    }

    pub fn logs_of(&self, run: &RunRow) -> Vec<PathBuf> {
        (0..run.logs as usize).map(|index| self.log_path(&run.digest, index)).collect()
    }

    /// Stores `run`, which was read from the [temporary](Store::temporary) files `logs`. Logs that
    /// are here already give the run that they have.
    pub fn add(&self, run: &Run, logs: &[PathBuf], origin: &Origin) -> Outcome<i64> {
        if run.counts().total() == 0 {
            return Err(Problem::invalid("the run has no test"));
        }
        let mut digests =
            logs.iter().map(|path| digest_of(path)).collect::<io::Result<Vec<_>>>()?;
        digests.sort();
        if digests.array_windows().any(|[a, b]| a == b) {
            return Err(Problem::invalid("one log is given twice"));
        }
        let digest = hex::encode(Sha256::digest(digests.concat()));
        logs.iter().try_for_each(|path| File::open(path)?.sync_all())?;

        let mut database = lock(&self.database);
        let transaction = database.transaction()?;
        let known =
            transaction
                .query_row("SELECT id FROM runs WHERE digest = ?", [&digest], |row| row.get(0));
        if let Some(id) = known.optional()? {
            return Ok(id);
        }
        let id = index(&transaction, run, (&digest, logs.len()), origin)?;
        for (index, path) in logs.iter().enumerate() {
            fs::rename(path, self.log_path(&digest, index))?;
        }
        File::open(&self.logs)?.sync_all()?;
        transaction.commit()?;
        Ok(id)
    }

    /// Stores a copy of one of the project's own logs.
    pub fn add_own(&self, path: &Path, mut origin: Origin) -> Outcome<i64> {
        let copy = self.temporary()?.into_temp_path();
        io::copy(&mut File::open(path)?, &mut File::create(&copy)?)?;
        let run = Run::alone(path)?;
        if let Some(share) = run.outlines().find_map(|outline| outline.share) {
            let shard = share.shard.map(|(index, count)| format!("shard {index}/{count}"));
            origin.label += &format!(", only {}", shard.as_deref().unwrap_or("a part"));
        }
        let id = self.add(&run, &[copy.to_path_buf()], &origin)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.execute("INSERT OR IGNORE INTO imported VALUES (?)", [name])?;
        Ok(id)
    }

    /// Takes in the finished runs of the project in `root`. Gives the logs that cannot be read, with why.
    pub fn import(&self, root: &Path) -> Vec<(String, String)> {
        let mut unreadable = lock(&self.unreadable);
        let entries = fs::read_dir(root.join(log::FOLDER)).into_iter().flatten().flatten();
        let paths: BTreeSet<PathBuf> = entries.map(|entry| entry.path()).collect();
        unreadable.retain(|name, _| paths.iter().any(|path| path.ends_with(name)));
        for path in
            paths.iter().filter(|path| ite_codegen::files::has_extension(path, log::EXTENSION))
        {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let take = || {
                if !log::is_being_written(path)?
                    && self
                        .rows("SELECT 1 FROM imported WHERE name = ?", [&name], |_| Ok(()))?
                        .is_empty()
                {
                    self.add_own(
                        path,
                        Origin { label: "this project".to_owned(), ..Origin::default() },
                    )?;
                }
                Outcome::Ok(())
            };
            if !unreadable.contains_key(&name)
                && let Err(problem) = take()
            {
                unreadable.insert(name, problem.message);
            }
        }
        unreadable.clone().into_iter().collect()
    }

    pub fn delete(&self, run: &RunRow) -> Outcome {
        let mut database = lock(&self.database);
        let transaction = database.transaction()?;
        transaction.execute("DELETE FROM runs WHERE id = ?", [run.id])?;
        transaction.execute(
            "DELETE FROM tests WHERE NOT EXISTS (SELECT 1 FROM results WHERE test = tests.id)",
            [],
        )?;
        transaction.commit()?;
        Ok(self.logs_of(run).iter().try_for_each(fs::remove_file)?)
    }
}
