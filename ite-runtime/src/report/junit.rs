//! The JUnit report: one suite for each file, and one case for each test.

use std::collections::BTreeMap;

use ite_core::diagnostic::printable;
use ite_core::outline::Outline;
use ite_core::{Event, Verdict};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Recorder, TestResult};

pub struct Junit<'a> {
    outline: &'a Outline<'a>,
    current: TestResult,
    /// By the index of their files.
    suites: BTreeMap<u32, TestSuite>,
}

impl<'a> Junit<'a> {
    pub fn new(outline: &'a Outline<'a>) -> Self {
        Junit { outline, current: TestResult::default(), suites: BTreeMap::new() }
    }

    pub fn finish(self) -> Result<String, String> {
        let mut report = Report::new("ite");
        report.set_time(self.suites.values().filter_map(|suite| suite.time).sum());
        report.add_test_suites(self.suites.into_values());
        report.to_string().map_err(|error| error.to_string())
    }

    fn status(&self, result: &TestResult) -> TestCaseStatus {
        let mut status = match result.verdict {
            Verdict::Pass => return TestCaseStatus::success(),
            Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Verdict::Inconclusive | Verdict::Error => {
                TestCaseStatus::non_success(NonSuccessKind::Error)
            }
        };
        if let Some(finding) =
            result.findings.iter().find(|finding| finding.verdict == result.verdict)
        {
            let values = finding
                .difference
                .as_ref()
                .map(|d| format!(": expected {}, actual {}", d.expected, d.actual));
            status.set_message(printable(&(finding.message.clone() + &values.unwrap_or_default())));
        }
        status.set_type(result.verdict.name()).set_description(result.explain(self.outline, false));
        status
    }
}

impl Recorder for Junit<'_> {
    fn record(&mut self, event: &Event) {
        let Some(result) = self.current.gather(event) else { return };
        let test = &self.outline.tests[result.test];
        let path = &self.outline.sources[test.span.file as usize].path;
        let mut case = TestCase::new(&*test.name, self.status(&result));
        case.set_classname(path).set_time(result.duration);
        let suite = self.suites.entry(test.span.file).or_insert_with(|| TestSuite::new(path));
        suite.set_time(suite.time.unwrap_or_default() + result.duration).add_test_case(case);
    }
}
