//! The JUnit report: one suite for each file, and one case for each test.

use std::io;

use ite_core::Verdict;
use ite_core::diagnostic::printable;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::{Entry, Run};

pub fn write(run: &Run, out: &mut dyn io::Write) -> io::Result<()> {
    let mut suites = std::collections::BTreeMap::new();
    for entry in run.counted() {
        let (path, duration) = (run.file(entry), entry.result.duration);
        let mut case = TestCase::new(&*run.test(entry).name, status(run, entry));
        case.set_classname(path).set_time(duration);
        let suite: &mut TestSuite = suites.entry(path).or_insert_with(|| TestSuite::new(path));
        suite.set_time(suite.time.unwrap_or_default() + duration).add_test_case(case);
    }
    let mut report = Report::new("ite");
    report.set_time(suites.values().filter_map(|suite| suite.time).sum());
    report.add_test_suites(suites.into_values());
    report.serialize(out).map_err(io::Error::other)
}

fn status(run: &Run, entry: &Entry) -> TestCaseStatus {
    let mut status = match entry.verdict() {
        None => return TestCaseStatus::skipped(),
        Some(Verdict::Pass) => return TestCaseStatus::success(),
        Some(Verdict::Fail) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Some(Verdict::Inconclusive | Verdict::Error) => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
    };
    status.set_message(printable(&entry.result.headline())).set_type(entry.verdict_name());
    status.set_description(entry.result.explain(run.outline(entry), false));
    status
}
