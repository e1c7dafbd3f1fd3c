//! What people say of a run: its status, and comments.

use std::time::SystemTime;

use rusqlite::Connection;

use super::Store;
use crate::lock;
use crate::web::{Outcome, Problem};

pub const STATUSES: [&str; 5] =
    ["new", "in review", "fault in the system", "fault in the test", "accepted"];

pub struct Comment {
    pub id: i64,
    /// The position and the name of the test that it is about.
    pub test: Option<(i64, String)>,
    pub author: String,
    pub time: i64,
    pub text: String,
}

fn add(
    database: &Connection,
    run: i64,
    position: Option<i64>,
    author: &str,
    text: &str,
) -> Outcome {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64;
    let statement = "INSERT INTO comments (run, position, author, time, text)
        SELECT ?1, ?2, ?3, ?4, ?5 WHERE EXISTS (SELECT 1 FROM results WHERE run = ?1 AND (?2 IS NULL OR position = ?2))";
    match database.execute(statement, (run, position, author, now, text))? {
        0 => Err(Problem::missing("run")),
        _ => Ok(()),
    }
}

impl Store {
    pub fn comment(&self, run: i64, position: Option<i64>, author: &str, text: &str) -> Outcome {
        add(&lock(&self.database), run, position, author, text)
    }

    /// A comment records who did it.
    pub fn set_status(&self, run: i64, status: &str, author: &str) -> Outcome {
        let mut database = lock(&self.database);
        let transaction = database.transaction()?;
        transaction.execute("UPDATE runs SET status = ? WHERE id = ?", (status, run))?;
        add(&transaction, run, None, author, &format!("Set the status to “{status}”."))?;
        Ok(transaction.commit()?)
    }

    /// With a position, only those about that result.
    pub fn comments(&self, run: i64, position: Option<i64>) -> Outcome<Vec<Comment>> {
        let query = "SELECT comments.id, position, name, author, time, text
            FROM comments LEFT JOIN results USING (run, position) LEFT JOIN tests ON tests.id = test
            WHERE run = ?1 AND (?2 IS NULL OR position = ?2) ORDER BY comments.id";
        self.rows(query, (run, position), |row| {
            let test = Option::zip(row.get(1)?, row.get(2)?);
            Ok(Comment {
                id: row.get(0)?,
                test,
                author: row.get(3)?,
                time: row.get(4)?,
                text: row.get(5)?,
            })
        })
    }

    /// Gives its run.
    pub fn delete_comment(&self, id: i64) -> Outcome<i64> {
        let mut runs =
            self.rows("DELETE FROM comments WHERE id = ? RETURNING run", [id], |row| row.get(0))?;
        runs.pop().ok_or_else(|| Problem::missing("comment"))
    }
}
