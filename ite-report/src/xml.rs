//! The XML report, in the document type of Niese's thesis (appendix B.2).

use std::io::{self, Write};

use ite_core::event::{Component, Finding, ToolReport};
use ite_core::plan::{Branch, NodeId};
use ite_core::time::format_timestamp;
use ite_core::{Event, Verdict, wire};

use crate::{Entry, Escaped, Run, Step, Steps};

/// The most bytes that are shown of a message.
const MAX_SHOWN: usize = 64 << 10;

/// For one tool: its executed blocks, its responses, and the unexpected ones among those.
type Tally = std::collections::BTreeMap<String, [u64; 3]>;

pub fn write(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let ((project, version), started, counts) = (run.origin(), run.started(), run.counts());
    let ((date, time), project) = (started.split_once('T').unwrap_or_default(), Escaped(project));
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Testreport>\n<Testinformation>\n<Testexecution>"
    )?;
    writeln!(out, "<DateandTimeofTest><Date>{date}</Date><Time>{time}</Time></DateandTimeofTest>")?;
    writeln!(
        out,
        "<SUTName>{project}</SUTName><Testcoordrevision>ite {}</Testcoordrevision>\n</Testexecution>",
        Escaped(version)
    )?;
    configuration(run, out)?;
    writeln!(
        out,
        "<Testscenario><Scenarioname>{project}</Scenarioname></Testscenario>\n</Testinformation>"
    )?;

    let (mut tally, mut controls) = (Tally::new(), 0);
    if !run.entries.is_empty() {
        writeln!(out, "<Testlog>")?;
        run.entries.iter().try_for_each(|entry| {
            Log { run, entry, out, tally: &mut tally, controls: &mut controls, time: 0 }.write()
        })?;
        writeln!(out, "</Testlog>")?;
    }
    let (total, passed) = (counts.total(), counts.of(Verdict::Pass));
    writeln!(out, "<Testresult>\n<Resultcode>{}</Resultcode>", counts.verdict().name())?;
    writeln!(
        out,
        "<ExecSummary><ControlExecutions>{controls}</ControlExecutions><TCExecutions><SumOfTestcases>{total}</SumOfTestcases>"
    )?;
    writeln!(
        out,
        "<TestcasesPassed>{passed}</TestcasesPassed><TestcasesFailed>{}</TestcasesFailed></TCExecutions></ExecSummary>",
        total - passed
    )?;
    if tally.is_empty() {
        tally.insert(String::new(), [0; 3]);
    }
    for (name, [blocks, received, unexpected]) in tally {
        let name = Escaped(name);
        writeln!(
            out,
            r#"<ComponentSummary SIBExecutions="{blocks}" ReceivedResponses="{received}" UnexpectedResponses="{unexpected}">{name}</ComponentSummary>"#
        )?;
    }
    writeln!(out, "</Testresult>\n</Testreport>")
}

/// The document type wants at least one tool and one part of the system.
fn configuration(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "<Testconfiguration>")?;
    for ToolReport { name, address, components, unreachable, .. } in &run.tools {
        let own = components.first().cloned().unwrap_or_default();
        let [name, version, address, description] =
            [name, &own.version, address, &own.name].map(Escaped);
        let comment = unreachable
            .as_ref()
            .map(|cause| format!("<Comment>{}</Comment>", Escaped(cause)))
            .unwrap_or_default();
        write!(
            out,
            r#"<Testenvironment><Testtool><Tooldescription ToolId="{name}" Toolversion="{version}" ToolIPAddress="{address}">"#
        )?;
        writeln!(out, "{description}</Tooldescription>{comment}</Testtool></Testenvironment>")?;
    }
    if run.tools.is_empty() {
        writeln!(
            out,
            "<Testenvironment><Errormessage>the log describes no tool</Errormessage></Testenvironment>"
        )?;
    }
    for Component { name, version, .. } in run.tools.iter().flat_map(|tool| &tool.system) {
        write!(
            out,
            "<Systemenvironment><Systemcomponent><Componentname>{}</Componentname>",
            Escaped(name)
        )?;
        writeln!(
            out,
            r#"<Configuration Configparameter="version" IsRevisioned="false">{}</Configuration></Systemcomponent></Systemenvironment>"#,
            Escaped(version)
        )?;
    }
    if run.tools.iter().all(|tool| tool.system.is_empty()) {
        writeln!(
            out,
            "<Systemenvironment><Errormessage>no tool describes the system</Errormessage></Systemenvironment>"
        )?;
    }
    writeln!(out, "</Testconfiguration>")
}

/// The entries of one test.
struct Log<'a> {
    run: &'a Run<'a>,
    entry: &'a Entry,
    out: &'a mut dyn Write,
    tally: &'a mut Tally,
    controls: &'a mut u64,
    /// Microseconds since the test started.
    time: u64,
}

impl Log<'_> {
    fn write(&mut self) -> io::Result<()> {
        let (run, entry) = (self.run, self.entry);
        let (outline, test) = (run.outline(entry), run.test(entry));
        self.entry(if test.fixture { "fixture" } else { "testcase" }, &test.name, "")?;
        let (mut steps, mut events) =
            (Steps::new(outline, MAX_SHOWN), run.events(entry)?.peekable());
        while let Some(event) = events.next() {
            match (steps.follow(&event), &event) {
                (Some(step), _) => {
                    let branch = events.next_if(
                        |next| matches!(next, Event::Branched { node, .. } if *node == step.node),
                    );
                    self.step(
                        &step,
                        &event,
                        if let Some(Event::Branched { branch, .. }) = branch {
                            branch
                        } else {
                            Branch::Default
                        },
                    )?;
                }
                (_, Event::Branched { node, branch }) => self.control(
                    "check",
                    Some(*node),
                    &format!("<Branchexecution>{}</Branchexecution>", word(*branch)),
                )?,
                (_, Event::Finding(finding)) => {
                    self.control(finding.verdict.name(), finding.node, &data(finding))?
                }
                _ => {}
            }
        }
        self.time = entry.result.duration.as_micros() as u64;
        self.entry("verdict", entry.verdict_name(), "")
    }

    fn entry(&mut self, sort: &str, element: &str, info: &str) -> io::Result<()> {
        let time =
            format_timestamp((i128::from(self.entry.started) + i128::from(self.time)) * 1000);
        writeln!(
            self.out,
            r#"<Logentry><Executiontime>{time}</Executiontime><Execelement Exectype="{sort}">{}</Execelement>{info}</Logentry>"#,
            Escaped(element)
        )
    }

    fn place(&self, node: Option<NodeId>) -> (String, String) {
        let (outline, test) = (self.run.outline(self.entry), self.run.test(self.entry));
        let span = node.map_or(test.span, |node| test.nodes[node.index()].1);
        (outline.words(span), outline.locate(span))
    }

    fn control(&mut self, name: &str, node: Option<NodeId>, rest: &str) -> io::Result<()> {
        *self.controls += 1;
        let (text, place) = self.place(node);
        self.entry("control", &text, &format!("<Execinfo><SIBName>{name}</SIBName><SIBActivator>{}</SIBActivator>{rest}</Execinfo>", Escaped(place)))
    }

    fn step(&mut self, step: &Step, event: &Event, branch: Branch) -> io::Result<()> {
        let (outline, (text, place)) = (self.run.outline(self.entry), self.place(Some(step.node)));
        let (interface, tool) = (&*outline.interface, &outline.tools[step.tool.index()].name);
        let (block, method) = (&interface[step.block], &interface[interface[step.block].method]);
        let counted = [
            matches!(step.kind, "call" | "open"),
            step.answer.as_ref().is_some_and(|answer| answer.is_ok()) && step.kind != "end",
            step.kind == "unexpected",
        ];
        self.tally
            .entry(tool.clone())
            .or_default()
            .iter_mut()
            .zip(counted)
            .for_each(|(count, counts)| *count += u64::from(counts));

        let mut info = format!(
            r#"<Execinfo><SIBName SIBClass="{}">{}</SIBName>"#,
            Escaped(&interface[block.protocol].name),
            Escaped(&block.name)
        );
        info += &format!("<SIBActivator>{}</SIBActivator>", Escaped(format!("{tool} at {place}")));
        if let Event::Called { request, .. } | Event::Sent { message: request, .. } = event {
            for (index, value) in wire::decode_fields(interface, method.request, request)
                .into_iter()
                .flat_map(|message| message.fields)
            {
                let (name, value) = (
                    &interface[method.request].fields[index as usize].name,
                    value.display(interface).up_to(MAX_SHOWN).to_string(),
                );
                info += &format!(
                    "<Actualparameter><Parametername>{}</Parametername><Parametervalue>{}</Parametervalue></Actualparameter>",
                    Escaped(name),
                    Escaped(value)
                );
            }
        }
        info.extend(step.answer.as_ref().map(|answer| {
            datablock(&match answer {
                Ok(reply) => format!(
                    r#"<ProcessedData Datatype="{}" DataId="reply">{}</ProcessedData>"#,
                    Escaped(&interface[method.reply].name),
                    Escaped(reply)
                ),
                Err(failure) => {
                    format!("<Errormessage>{}</Errormessage>", Escaped(failure.to_string()))
                }
            })
        }));
        self.time = step.time;
        self.entry(
            step.kind,
            &text,
            &format!("{info}<Branchexecution>{}</Branchexecution></Execinfo>", word(branch)),
        )
    }
}

fn word(branch: Branch) -> &'static str {
    ["default", "true", "false"][branch as usize]
}

fn datablock(data: &str) -> String {
    format!("<SIBDatablock><SIBData>{data}</SIBData></SIBDatablock>")
}

fn data(finding: &Finding) -> String {
    let message = Escaped(
        [&finding.message]
            .into_iter()
            .chain(&finding.notes)
            .cloned()
            .collect::<Vec<_>>()
            .join("\n"),
    );
    datablock(&match &finding.difference {
        Some(own) => {
            let [path, expected, actual] = [&own.path, &own.expected, &own.actual].map(Escaped);
            format!(
                r#"<ResultData Datatype="text" DataId="{path}"><Returncode>{message}</Returncode><Expectedresult>{expected}</Expectedresult><Obtainedresult>{actual}</Obtainedresult></ResultData>"#
            )
        }
        None if finding.verdict == Verdict::Pass => {
            format!(r#"<ProcessedData Datatype="text" DataId="reason">{message}</ProcessedData>"#)
        }
        None => format!("<Errormessage>{message}</Errormessage>"),
    })
}
