//! The HTML report: one page that needs nothing beside it.
//!
//! Up to a budget, the tests' details stand in the page. The rest are packed, and the page's script
//! unpacks them when a test is opened, which keeps a page of many tests quick to open.

use std::collections::BTreeMap;
use std::io::{self, Write};

use askama::Template;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::write::GzEncoder;
use ite_core::plan::Branch;
use ite_core::{Event, Verdict};

use crate::chart::Chart;
use crate::path::Trail;
use crate::{Entry, Escaped, Picture, Run, seconds};

/// The bytes of details that stand in the page as they are.
const PLAIN_BUDGET: usize = 1 << 20;
/// The bytes of details in one pack.
const PACK_SIZE: usize = 512 << 10;
/// A larger graph is not drawn.
const MAX_NODES: usize = 5000;
/// So many tests that did not pass are open from the start.
const MAX_OPEN: usize = 5;

#[derive(Template)]
#[template(path = "head.html")]
struct Head<'a> {
    run: &'a Run<'a>,
    counts: crate::Counts,
}

#[derive(Template)]
#[template(path = "foot.html")]
struct Foot<'a> {
    run: &'a Run<'a>,
    coverage: &'a Coverage,
}

impl Head<'_> {
    /// Each verdict that some test has, and how many do.
    fn verdicts(&self) -> Vec<(&'static str, usize)> {
        let all = [Verdict::Fail, Verdict::Error, Verdict::Inconclusive, Verdict::Pass]
            .map(|verdict| (verdict.name(), self.counts.of(verdict)));
        all.into_iter()
            .chain([("skipped", self.counts.skipped)])
            .filter(|(_, count)| *count > 0)
            .collect()
    }
}

/// By tool and protocol, and then by block.
type Coverage = BTreeMap<(String, String), BTreeMap<String, Use>>;

#[derive(Default)]
struct Use {
    calls: u64,
    errors: u64,
    /// How often a step on it was true, and false.
    branches: [u64; 2],
}

impl Foot<'_> {
    fn called(blocks: &BTreeMap<String, Use>) -> usize {
        blocks.values().filter(|own| own.calls > 0).count()
    }
}

pub fn write(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    Head { run, counts: run.counts() }.write_into(out)?;
    let (mut coverage, mut plain, mut pack) = (offered(run), 0, Vec::new());
    // Those that did not pass come first, and so get the budget.
    let (mut entries, mut packed): (Vec<&Entry>, _) = (run.entries.iter().collect(), 0);
    entries.sort_by_key(|entry| {
        entry.verdict().map_or(2, |verdict| u8::from(verdict == Verdict::Pass))
    });
    for (at, entry) in entries.into_iter().enumerate() {
        let (test, details) = (run.test(entry), details(run, entry, &mut coverage)?);
        let is_troubled = entry.verdict().is_some_and(|verdict| verdict != Verdict::Pass);
        let class = if run.is_counted(entry) { entry.verdict_name() } else { "fixture" };
        let tags: String = test.tags.iter().flat_map(|tag| [" @", tag]).collect();
        let open = if is_troubled && at < MAX_OPEN && plain < PLAIN_BUDGET { " open" } else { "" };
        write!(
            out,
            "<details class=\"{class}\"{open}><summary><b>{}</b><span>{}",
            entry.verdict_name(),
            Escaped(&test.name)
        )?;
        write!(
            out,
            "<small>{}</small></span>",
            Escaped(format!("{tags} {}", run.outline(entry).locate(test.span)))
        )?;
        write!(out, "<time>{}</time></summary>", seconds(entry.result.duration))?;
        if plain < PLAIN_BUDGET {
            plain += details.len();
            writeln!(out, "<div>{details}</div></details>")?;
            continue;
        }
        writeln!(out, "</details>")?;
        packed += details.len();
        pack.push(details);
        if packed > PACK_SIZE {
            packed = write_pack(&mut pack, out).map(|()| 0)?;
        }
    }
    write_pack(&mut pack, out)?;
    Foot { run, coverage: &coverage }.write_into(out)
}

/// It stands after the tests whose details it holds.
fn write_pack(pack: &mut Vec<String>, out: &mut dyn Write) -> io::Result<()> {
    if !pack.is_empty() {
        let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(&serde_json::to_vec(&std::mem::take(pack))?)?;
        writeln!(
            out,
            "<script type=\"application/gzip\">{}</script>",
            STANDARD.encode(packed.finish()?)
        )?;
    }
    Ok(())
}

fn offered(run: &Run) -> Coverage {
    let mut coverage = Coverage::new();
    for outline in run.outlines() {
        let protocols = outline
            .tools
            .iter()
            .flat_map(|tool| tool.protocols.iter().map(move |id| (tool, &outline.interface[*id])));
        for (tool, protocol) in protocols.filter(|(_, protocol)| !protocol.is_housekeeping()) {
            let blocks = coverage.entry((tool.name.clone(), protocol.name.clone())).or_default();
            protocol
                .blocks
                .iter()
                .for_each(|id| _ = blocks.entry(outline.interface[*id].name.clone()).or_default());
        }
    }
    coverage
}

/// The style sheet of [`test_details`].
pub const STYLE: &str = include_str!("../templates/report.css");

/// One test's findings, path and sequence chart, for another page to hold.
pub fn test_details(run: &Run, entry: &Entry) -> io::Result<String> {
    details(run, entry, &mut Coverage::new())
}

fn details(run: &Run, entry: &Entry, coverage: &mut Coverage) -> io::Result<String> {
    let (outline, test) = (run.outline(entry), run.test(entry));
    let (mut chart, mut trail, mut output) =
        (Chart::new(outline, test), Trail::default(), String::new());
    let (mut uses, mut called, mut pictures) =
        (BTreeMap::<_, Use>::new(), BTreeMap::new(), String::new());
    for event in run.events(entry)? {
        match &event {
            Event::Called { node, tool, block, .. } | Event::Opened { node, tool, block, .. } => {
                let own = uses
                    .entry(*called.entry(*node).insert_entry((*tool, *block)).get())
                    .or_default();
                own.calls += 1;
                own.errors += u64::from(matches!(event, Event::Called { answer: Err(_), .. }));
            }
            Event::Branched { node, branch } if let Some(key) = called.get(node) => {
                uses.entry(*key).or_default().branches[usize::from(*branch == Branch::False)] += 1
            }
            Event::Screenshot { tool, png } => {
                let name = Escaped(&outline.tools[tool.index()].name);
                pictures += &match png.is_empty() {
                    true => format!(
                        "<p>A screenshot of {name} is left out, because it shows a secret.</p>"
                    ),
                    false => format!(
                        "<figure><figcaption>{name}</figcaption><img alt=\"the page\" src=\"data:image/png;base64,{}\"></figure>",
                        STANDARD.encode(png)
                    ),
                }
            }
            Event::Output { tool, text } => {
                output += &format!(
                    "<h3>Output of {}</h3><pre>{}</pre>",
                    Escaped(&outline.tools[tool.index()].name),
                    Escaped(text.replace('\t', "    ").replace("\r\n", "\n"))
                )
            }
            _ => {}
        }
        trail.note(&event);
        chart.add(event);
    }
    for ((tool, block), own) in uses {
        let block = &outline.interface[block];
        let key = (
            outline.tools[tool.index()].name.clone(),
            outline.interface[block.protocol].name.clone(),
        );
        let all = coverage.entry(key).or_default().entry(block.name.clone()).or_default();
        *all = Use {
            calls: all.calls + own.calls,
            errors: all.errors + own.errors,
            branches: [0, 1].map(|at| all.branches[at] + own.branches[at]),
        };
    }

    let findings = entry.result.explain(outline, false);
    let findings = if findings.is_empty() {
        findings
    } else {
        format!("<pre class=\"findings\">{}</pre>", Escaped(findings.trim_end()))
    };
    let graph = match test.nodes.len() <= MAX_NODES {
        true => Picture::of(
            outline,
            test,
            "",
            &if entry.is_skipped { Default::default() } else { trail.edges(test) },
        )
        .inline_svg(),
        false => format!("<p>The graph has more than {MAX_NODES} nodes, and is not drawn.</p>"),
    };
    Ok(format!(
        "{findings}{pictures}<div class=\"views\"><section><h3>Path taken</h3>{graph}</section><section><h3>Sequence</h3>{}</section></div>{output}",
        chart.finish()
    ))
}
