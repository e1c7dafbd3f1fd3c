//! The summaries of runs, which guests see too. Their templates show no tool's text to a guest.

pub mod logs;
pub mod review;

use std::collections::HashMap;
use std::time::Duration;

use askama::Template;
use ite_core::time::{SECOND, format_timestamp, parse_timestamp};

use crate::store::{Comment, Filter, Flaky, ResultRow, RunRow, STATUSES};
use crate::web::{Answer, Fields, Frame, Outcome, Problem, Request, link, page};

/// The rows of one page.
const ROWS: i64 = 100;
const VERDICTS: [&str; 5] = ["pass", "fail", "error", "inconclusive", "skipped"];
const DAY: i64 = 86_400_000_000;

/// `2030-05-01 12:00:00`, in UTC.
fn moment(micros: &i64) -> String {
    let text = format_timestamp(i128::from(*micros / 1_000_000).clamp(0, 253_402_300_799) * SECOND);
    text.replace('T', " ").replace('Z', "")
}

fn length(micros: &i64) -> String {
    ite_report::seconds(Duration::from_micros(micros.unsigned_abs()))
}

/// One page of rows, with the links to its neighbours.
struct Paged<T> {
    rows: Vec<T>,
    before: Option<String>,
    after: Option<String>,
}

/// `fetch` takes how many rows to give, and how many to skip.
fn paged<T>(
    request: &Request,
    fetch: impl FnOnce(i64, i64) -> Outcome<Vec<T>>,
) -> Outcome<Paged<T>> {
    let number = i64::from(request.fields.optional::<u32>("page")?.unwrap_or(1).max(1));
    let mut rows = fetch(ROWS + 1, (number - 1) * ROWS)?;
    let to = |number: i64| {
        let mut fields = request.fields.clone();
        fields.set("page", number);
        link(
            &request.path,
            &fields.0.iter().map(|(name, value)| (&**name, &**value)).collect::<Vec<_>>(),
        )
    };
    let after = (rows.len() as i64 > ROWS).then(|| to(number + 1));
    rows.truncate(ROWS as usize);
    Ok(Paged { rows, before: (number > 1).then(|| to(number - 1)), after })
}

fn filter(fields: &Fields, count: i64, skip: i64) -> Outcome<Filter<'_>> {
    let day = |name| {
        let start = |text: String| {
            let nanos = parse_timestamp(&format!("{text}T00:00:00Z"));
            let nanos = nanos.ok_or_else(|| {
                Problem::invalid(format!("`{name}` is no date: write YYYY-MM-DD"))
            })?;
            Outcome::Ok((nanos / 1000) as i64)
        };
        fields.optional(name)?.map(start).transpose()
    };
    let times = day("from")?.unwrap_or(i64::MIN)..day("to")?.map_or(i64::MAX, |start| start + DAY);
    let [verdict, status, system, test] =
        ["verdict", "status", "system", "test"].map(|name| fields.get(name).trim());
    Ok(Filter { times, verdict, status, system, test, count, skip })
}

#[derive(Template)]
#[template(path = "reports/runs.html")]
struct Runs<'a> {
    frame: Frame,
    fields: &'a Fields,
    found: Paged<RunRow>,
    unreadable: Vec<(String, String)>,
}

pub fn runs(request: &Request) -> Answer {
    let (store, fields) = (&request.studio.store, &request.fields);
    let unreadable = store.import(&request.studio.workspace.root);
    let found = paged(request, |count, skip| store.runs(&filter(fields, count, skip)?))?;
    page(&Runs { frame: request.frame("reports", "Runs"), fields, found, unreadable })
}

#[derive(Template)]
#[template(path = "reports/results.html")]
struct Results<'a> {
    frame: Frame,
    fields: &'a Fields,
    found: Paged<ResultRow>,
}

pub fn results(request: &Request) -> Answer {
    let (store, fields) = (&request.studio.store, &request.fields);
    store.import(&request.studio.workspace.root);
    let found = paged(request, |count, skip| store.results(&filter(fields, count, skip)?))?;
    page(&Results { frame: request.frame("reports", "Results"), fields, found })
}

#[derive(Template)]
#[template(path = "reports/run.html")]
struct RunPage {
    frame: Frame,
    run: RunRow,
    before: Option<i64>,
    found: Paged<ResultRow>,
    comments: Vec<Comment>,
}

pub fn run(request: &Request) -> Answer {
    let store = &request.studio.store;
    let run = store.run(request.fields.parsed("id")?)?;
    page(&RunPage {
        frame: request.frame("reports", format!("Run {}", run.id)),
        before: store.run_before(&run)?,
        found: paged(request, |count, skip| store.results_of(run.id, count, skip))?,
        comments: store.comments(run.id, None)?,
        run,
    })
}

#[derive(Template)]
#[template(path = "reports/history.html")]
struct History {
    frame: Frame,
    file: String,
    found: Paged<ResultRow>,
    longest: i64,
}

pub fn history(request: &Request) -> Answer {
    let test = request.fields.parsed("test")?;
    let found = paged(request, |count, skip| request.studio.store.history(test, count, skip))?;
    let latest = found.rows.first().ok_or_else(|| Problem::missing("test"))?;
    let longest = found.rows.iter().map(|row| row.duration).max().unwrap_or(0).max(1);
    page(&History {
        frame: request.frame("reports", &latest.name),
        file: latest.file.clone(),
        found,
        longest,
    })
}

impl History {
    /// A bar's height, in percent.
    fn height(&self, row: &ResultRow) -> f64 {
        (12.0 + 88.0 * row.duration as f64 / self.longest as f64).round()
    }
}

#[derive(Template)]
#[template(path = "reports/flaky.html")]
struct FlakyPage {
    frame: Frame,
    found: Paged<Flaky>,
}

pub fn flaky(request: &Request) -> Answer {
    let found = paged(request, |count, skip| request.studio.store.flaky(count, skip))?;
    page(&FlakyPage { frame: request.frame("reports", "Flaky tests"), found })
}

/// How a test differs between two runs. They are shown in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Broken,
    Changed,
    Gone,
    Fixed,
    New,
    Slower,
}

impl Change {
    fn between(earlier: Option<&ResultRow>, later: Option<&ResultRow>) -> Option<Change> {
        let Some((earlier, later)) = earlier.zip(later) else {
            return Some(if later.is_some() { Change::New } else { Change::Gone });
        };
        match (&*earlier.verdict, &*later.verdict) {
            (before, after) if before == after => (later.duration / 2 > earlier.duration
                && later.duration - earlier.duration > 100_000)
                .then_some(Change::Slower),
            ("skipped", _) | (_, "skipped") => Some(Change::Changed),
            ("pass", _) => Some(Change::Broken),
            (_, "pass") => Some(Change::Fixed),
            _ => Some(Change::Changed),
        }
    }

    fn name(self) -> &'static str {
        ["no longer passes", "changed", "gone", "passes now", "new", "slower"][self as usize]
    }
}

#[derive(Template)]
#[template(path = "reports/compare.html")]
struct Comparison<'a> {
    frame: Frame,
    runs: [RunRow; 2],
    found: Paged<(Change, &'a ResultRow, [Option<&'a ResultRow>; 2])>,
    same: usize,
}

pub fn compare(request: &Request) -> Answer {
    let store = &request.studio.store;
    let ids: Vec<i64> = request.fields.all("run").filter_map(|id| id.parse().ok()).collect();
    let [a, b] = ids[..] else { return Err(Problem::invalid("tick two runs to compare")) };
    let mut runs = [store.run(a)?, store.run(b)?];
    runs.sort_by_key(|run| run.started);
    let sides = [store.results_of(runs[0].id, -1, 0)?, store.results_of(runs[1].id, -1, 0)?];

    // By name, because the project's folder may be named otherwise in CI. Of a test that ran
    // several times, the worst result comes first.
    let mut pairs = HashMap::<_, (_, [_; 2])>::new();
    for (side, rows) in sides.iter().enumerate() {
        for row in rows {
            pairs.entry((&row.file, &row.name)).or_insert((row, [None; 2])).1[side]
                .get_or_insert(row);
        }
    }
    let changed = pairs
        .values()
        .filter_map(|&(row, both)| Some((Change::between(both[0], both[1])?, row, both)));
    let mut changes: Vec<_> = changed.collect();
    changes.sort_by_key(|(change, row, _)| (*change, &row.file, &row.name));
    let same = pairs.len() - changes.len();
    let found = paged(request, |count, skip| {
        Ok(changes.into_iter().skip(skip as usize).take(count as usize).collect())
    })?;
    page(&Comparison { frame: request.frame("reports", "Two runs compared"), runs, found, same })
}
