//! Searching runs and results.

use std::collections::{BTreeMap, HashMap};

use rusqlite::{Params, Row};

use super::Store;
use crate::web::{Outcome, Problem};

pub struct RunRow {
    pub id: i64,
    pub(super) digest: String,
    pub logs: i64,
    pub project: String,
    pub system: String,
    pub origin: String,
    pub started: i64,
    pub duration: i64,
    pub verdict: String,
    pub status: String,
    /// Each verdict that some test has, and how many do.
    pub counts: Vec<(&'static str, i64)>,
}

pub struct ResultRow {
    pub run: i64,
    pub position: i64,
    pub test: i64,
    pub name: String,
    pub file: String,
    pub verdict: String,
    pub duration: i64,
    pub headline: String,
    pub started: i64,
    pub system: String,
}

pub struct Flaky {
    pub test: i64,
    pub name: String,
    pub file: String,
    /// How often it went from passing to not passing, or back.
    pub flips: i64,
    pub passed: i64,
    pub runs: i64,
}

/// An empty text lets everything through.
pub struct Filter<'a> {
    pub times: std::ops::Range<i64>,
    pub verdict: &'a str,
    pub status: &'a str,
    pub system: &'a str,
    pub test: &'a str,
    pub count: i64,
    pub skip: i64,
}

impl Filter<'_> {
    fn values(&self) -> impl Params {
        let Filter { times, verdict, status, system, test, count, skip } = self;
        (times.start, times.end, verdict, status, system, test, count, skip)
    }
}

const RUNS_WANTED: &str = "started >= ?1 AND started < ?2 AND ?4 IN ('', status)
    AND instr(lower(system || ' ' || runs.project || ' ' || origin), lower(?5))";
const TESTS_WANTED: &str =
    "(SELECT id FROM tests WHERE instr(lower(file || ' ' || name), lower(?6)))";

/// How many of the latest runs decide whether a test is flaky.
const RECENT: u32 = 100;

fn run_row(row: &Row) -> rusqlite::Result<RunRow> {
    let columns = [
        ("pass", "passed"),
        ("fail", "failed"),
        ("error", "errors"),
        ("inconclusive", "inconclusive"),
        ("skipped", "skipped"),
    ];
    let mut counts = columns
        .iter()
        .map(|(verdict, column)| Ok((*verdict, row.get(*column)?)))
        .collect::<rusqlite::Result<Vec<_>>>()?;
    counts.retain(|(_, count)| *count > 0);
    Ok(RunRow {
        id: row.get("id")?,
        digest: row.get("digest")?,
        logs: row.get("logs")?,
        project: row.get("project")?,
        system: row.get("system")?,
        origin: row.get("origin")?,
        started: row.get("started")?,
        duration: row.get("duration")?,
        verdict: row.get("verdict")?,
        status: row.get("status")?,
        counts,
    })
}

impl Store {
    pub fn run(&self, id: i64) -> Outcome<RunRow> {
        self.rows("SELECT * FROM runs WHERE id = ?", [id], run_row)?
            .pop()
            .ok_or_else(|| Problem::missing("run"))
    }

    /// The latest run of the same project before this one.
    pub fn run_before(&self, run: &RunRow) -> Outcome<Option<i64>> {
        let query =
            "SELECT id FROM runs WHERE project = ? AND started < ? ORDER BY started DESC LIMIT 1";
        Ok(self.rows(query, (&run.project, run.started), |row| row.get(0))?.pop())
    }

    pub fn runs(&self, filter: &Filter) -> Outcome<Vec<RunRow>> {
        let query = format!(
            "SELECT * FROM runs WHERE {RUNS_WANTED} AND ?3 IN ('', verdict)
             AND (?6 = '' OR EXISTS (SELECT 1 FROM results WHERE run = runs.id AND +test IN {TESTS_WANTED}))
             ORDER BY started DESC, id DESC LIMIT ?7 OFFSET ?8"
        );
        self.rows(&query, filter.values(), run_row)
    }

    fn result_rows(&self, clauses: &str, values: impl Params) -> Outcome<Vec<ResultRow>> {
        let query = format!(
            "SELECT run, position, test, name, file, results.verdict, results.duration, headline, started, system {clauses}"
        );
        self.rows(&query, values, |row| {
            let (run, position, test, name, file, verdict, duration, headline, started, system) =
                row.try_into()?;
            Ok(ResultRow {
                run,
                position,
                test,
                name,
                file,
                verdict,
                duration,
                headline,
                started,
                system,
            })
        })
    }

    pub fn results(&self, filter: &Filter) -> Outcome<Vec<ResultRow>> {
        // The joins and the `+` keep SQLite to the order of time, so that it can stop at the limit.
        let clauses = format!(
            "FROM runs CROSS JOIN results ON run = runs.id CROSS JOIN tests ON tests.id = test
             WHERE {RUNS_WANTED} AND ?3 IN ('', results.verdict) AND (?6 = '' OR +test IN {TESTS_WANTED})
             ORDER BY started DESC, runs.id DESC, position LIMIT ?7 OFFSET ?8"
        );
        self.result_rows(&clauses, filter.values())
    }

    fn joined(&self, clauses: &str, values: impl Params) -> Outcome<Vec<ResultRow>> {
        self.result_rows(
            &format!(
                "FROM results JOIN runs ON runs.id = run JOIN tests ON tests.id = test {clauses}"
            ),
            values,
        )
    }

    /// Those that did not pass come first. A negative `count` gives all.
    pub fn results_of(&self, run: i64, count: i64, skip: i64) -> Outcome<Vec<ResultRow>> {
        let order = "ORDER BY results.verdict = 'pass', results.verdict = 'skipped', position";
        self.joined(&format!("WHERE run = ? {order} LIMIT ? OFFSET ?"), [run, count, skip])
    }

    pub fn result(&self, run: i64, position: i64) -> Outcome<ResultRow> {
        self.joined("WHERE run = ? AND position = ?", [run, position])?
            .pop()
            .ok_or_else(|| Problem::missing("result"))
    }

    /// The latest come first.
    pub fn history(&self, test: i64, count: i64, skip: i64) -> Outcome<Vec<ResultRow>> {
        self.joined(
            "WHERE test = ? ORDER BY started DESC, run DESC LIMIT ? OFFSET ?",
            [test, count, skip],
        )
    }

    /// The tests whose verdict changed and changed back, while their file and the system stayed the same.
    pub fn flaky(&self, count: i64, skip: i64) -> Outcome<Vec<Flaky>> {
        // For a test under one set of conditions: whether it passed last, and its flips, passes and runs.
        let mut tallies = HashMap::<(i64, i64), (bool, [i64; 3])>::new();
        for run in self.rows(
            "SELECT id FROM runs ORDER BY started DESC, id DESC LIMIT ?",
            [RECENT],
            |row| row.get::<_, i64>(0),
        )? {
            let query = "SELECT test, conditions, verdict = 'pass' FROM results WHERE run = ? AND conditions IS NOT NULL";
            for (test, conditions, passed) in
                self.rows(query, [run], |row| <(i64, i64, bool)>::try_from(row))?
            {
                let (last, [flips, passes, runs]) =
                    tallies.entry((test, conditions)).or_insert((passed, [0; 3]));
                (*flips, *passes, *runs) =
                    (*flips + i64::from(*last != passed), *passes + i64::from(passed), *runs + 1);
                *last = passed;
            }
        }
        let mut flaky = BTreeMap::<i64, [i64; 3]>::new();
        for ((test, _), (_, own)) in tallies.into_iter().filter(|(_, (_, [flips, ..]))| *flips > 1)
        {
            flaky.entry(test).or_default().iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
        }
        let (mut flaky, mut shown) = (Vec::from_iter(flaky), Vec::new());
        flaky.sort_by_key(|(_, [flips, ..])| -flips);
        for (test, [flips, passed, runs]) in
            flaky.into_iter().skip(skip as usize).take(count as usize)
        {
            let named = |row: &Row| {
                Ok(Flaky { test, name: row.get(0)?, file: row.get(1)?, flips, passed, runs })
            };
            shown.extend(self.rows("SELECT name, file FROM tests WHERE id = ?", [test], named)?);
        }
        Ok(shown)
    }
}
