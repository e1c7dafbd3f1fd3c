//! The JSON report: each test's verdict and findings.

use std::io;

use ite_core::Verdict;
use ite_core::event::Finding;
use serde_json::{Value as Json, json};

use crate::{Entry, Run};

const VERSION: u32 = 1;

pub fn write(run: &Run, out: &mut dyn io::Write) -> io::Result<()> {
    let (counts, (project, version)) = (run.counts(), run.origin());
    let head = json!({
        "version": VERSION,
        "ite": version,
        "project": project,
        "started": run.started(),
        "seconds": run.duration().as_secs_f64(),
        "verdict": counts.verdict(),
        "counts": {
            "pass": counts.of(Verdict::Pass),
            "inconclusive": counts.of(Verdict::Inconclusive),
            "fail": counts.of(Verdict::Fail),
            "error": counts.of(Verdict::Error),
            "skipped": counts.skipped,
        },
        "tools": run.tools,
        "notices": run.notices,
    });
    // The tests are written one by one, each on its line.
    write!(out, "{},\n  \"tests\": [", format!("{head:#}").trim_end_matches(['\n', '}']))?;
    for (at, entry) in run.counted().enumerate() {
        write!(out, "{}\n    {}", if at == 0 { "" } else { "," }, test(run, entry))?;
    }
    writeln!(out, "\n  ]\n}}")
}

fn test(run: &Run, entry: &Entry) -> Json {
    let (outline, test) = (run.outline(entry), run.test(entry));
    let finding = |finding: &Finding| {
        let diagnostic = outline.explain(test, finding);
        let (place, difference) = (diagnostic.place.as_ref(), finding.difference.as_ref());
        json!({
            "verdict": finding.verdict,
            "message": finding.message,
            "file": place.map(|place| &place.file),
            "line": place.map(|place| place.line),
            "at": difference.map(|own| &own.path),
            "expected": difference.map(|own| &own.expected),
            "actual": difference.map(|own| &own.actual),
            "notes": diagnostic.notes,
        })
    };
    json!({
        "name": test.name,
        "file": run.file(entry),
        "line": outline.sources[test.span.file as usize].line(test.span.start as usize),
        "tags": test.tags,
        "verdict": entry.verdict_name(),
        "seconds": entry.result.duration.as_secs_f64(),
        "findings": entry.result.findings.iter().map(finding).collect::<Vec<_>>(),
    })
}
