//! The database, and the run logs beside it. Whatever a function here has returned from is on disk.

mod queries;
mod review;
mod runs;
mod users;

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use ite_codegen::files;
use ite_core::Diagnostic;
use rusqlite::{Connection, Params, Row, TransactionBehavior};

pub use queries::{Filter, Flaky, ResultRow, RunRow};
pub use review::{Comment, STATUSES};
pub use runs::Origin;
pub use users::Account;

use crate::lock;
use crate::web::Outcome;

const VERSION: u32 = 1;

/// An upload that is older than this was cut off.
const ABANDONED: Duration = Duration::from_hours(24);

pub struct Store {
    database: Mutex<Connection>,
    logs: PathBuf,
    /// Held while the project's logs are read. It has those that could not be, with the causes.
    unreadable: Mutex<std::collections::BTreeMap<String, String>>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Store, Diagnostic> {
        let (logs, path) = (folder.join("logs"), folder.join("studio.db"));
        let is_new = !folder.exists();
        let prepare = || {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&logs)?;
            if is_new {
                fs::write(folder.join(".gitignore"), "*\n")?;
            }
            for entry in fs::read_dir(&logs)?.flatten() {
                let is_old = || {
                    entry
                        .metadata()
                        .and_then(|own| own.modified())
                        .is_ok_and(|time| time + ABANDONED < SystemTime::now())
                };
                if entry.file_name().to_string_lossy().starts_with(files::TEMPORARY) && is_old() {
                    fs::remove_file(entry.path())?;
                }
            }
            // SQLite gives its other files the same mode.
            std::os::unix::fs::OpenOptionsExt::mode(
                fs::File::options().create(true).append(true),
                0o600,
            )
            .open(&path)
            .map(drop)
        };
        prepare().map_err(|error| files::io_error("open", folder, &error))?;
        let refusal = |cause: String| {
            Diagnostic::error(format!("cannot open {}: {cause}", files::display(&path)))
        };
        match connect(&path).map_err(|error| refusal(error.to_string()))? {
            (database, VERSION) => {
                Ok(Store { database: Mutex::new(database), logs, unreadable: Mutex::default() })
            }
            _ => Err(refusal("it is from a later version of ite".to_owned())),
        }
    }

    /// A file that can become a stored log.
    pub fn temporary(&self) -> Outcome<tempfile::NamedTempFile> {
        Ok(tempfile::Builder::new().prefix(files::TEMPORARY).tempfile_in(&self.logs)?)
    }

    fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Outcome<Vec<T>> {
        let database = lock(&self.database);
        let mut statement = database.prepare_cached(query)?;
        Ok(statement.query_map(values, read)?.collect::<Result<_, _>>()?)
    }

    /// Gives the number of rows that changed.
    fn execute(&self, statement: &str, values: impl Params) -> Outcome<usize> {
        Ok(lock(&self.database).execute(statement, values)?)
    }
}

/// Gives the format's version too.
fn connect(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    let mut database = Connection::open(path)?;
    let version = |database: &Connection| {
        database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
    };
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;",
    )?;
    database.set_transaction_behavior(TransactionBehavior::Immediate);
    let transaction = database.transaction()?;
    if version(&transaction)? == 0 {
        transaction.execute_batch(include_str!("schema.sql"))?;
    }
    transaction.commit()?;
    version(&database).map(|version| (database, version))
}
