//! The tracer's page, and its buttons.

use std::time::Duration;

use askama::Template;
use ite_lang::syntax;

use super::trace::{Phase, Trace, Traced};
use super::{Order, start};
use crate::diagram::{Diagram, Subject};
use crate::lock;
use crate::web::{Answer, Frame, Problem, Request, page, redirect};

/// The milliseconds before each step, with their words.
const DELAYS: [(u64, &str); 5] = [
    (0, "Full speed"),
    (100, "10 steps a second"),
    (500, "2 steps a second"),
    (1000, "1 step a second"),
    (3000, "A step in 3 seconds"),
];

/// How long a page may wait for a change, and how long it lets more changes gather.
const PATIENCE: Duration = Duration::from_secs(20);
const GATHERING: Duration = Duration::from_millis(30);

#[derive(Template)]
#[template(path = "trace.html")]
struct Page<'a> {
    frame: Frame,
    trace: &'a Trace,
    diagram: Option<Diagram<'a>>,
}

impl Page<'_> {
    fn is_held(&self) -> bool {
        self.trace.is_paused && !self.trace.waiting.is_empty()
    }
}

fn with_diagram<T>(traced: &Traced, work: impl FnOnce(Option<Diagram>) -> T) -> T {
    let (tree, masked) =
        (syntax::parse(&traced.source, 0), &traced.job.suite.sources[traced.file as usize].text);
    work(
        Subject::at(&tree, &traced.source.text, traced.item)
            .map(|subject| Diagram::of(&subject, masked, &traced.calls)),
    )
}

/// With `after`, it waits until the trace has another revision.
pub fn show(request: &Request) -> Answer {
    let tracer = &request.studio.tracer;
    if let Some(seen) = request.fields.optional::<u64>("after")? {
        drop(tracer.wait_until(PATIENCE, |trace| trace.revision != seen));
        std::thread::sleep(GATHERING);
    }
    let trace = lock(&tracer.trace).clone();
    let Some(traced) = &trace.traced else {
        let title = if trace.phase != Phase::Idle && trace.subject.is_none() {
            "All tests"
        } else {
            "Tracer"
        };
        return page(&Page { frame: request.frame("trace", title), trace: &trace, diagram: None });
    };
    let plan = &traced.job.suite.plans[0];
    with_diagram(traced, |mut diagram| {
        if let Some(diagram) = &mut diagram {
            diagram.light(plan, &trace.trail);
            diagram
                .pauses(plan)
                .into_iter()
                .for_each(|at| diagram.nodes[at].marks.push("pausable"));
            let current = trace.waiting.iter().map(|pause| (pause.offset, "current"));
            for (offset, mark) in
                trace.breakpoints.iter().map(|head| (head.start, "breakpoint")).chain(current)
            {
                diagram
                    .node_at(offset)
                    .into_iter()
                    .for_each(|at| diagram.nodes[at].marks.push(mark));
            }
        }
        page(&Page { frame: request.frame("trace", &plan.name), trace: &trace, diagram })
    })
}

pub fn command(request: &Request) -> Answer {
    let (studio, fields) = (&request.studio, &request.fields);
    let tracer = &studio.tracer;
    match fields.get("do") {
        action @ ("run" | "trace") => {
            let test = match fields.find("file") {
                Some(name) => Some((
                    studio.workspace.document(name)?,
                    fields.parsed("item")?,
                    fields.optional("case")?.unwrap_or(0),
                )),
                None => None,
            };
            let is_paused = action == "trace" && test.is_some();
            start(
                studio,
                Order {
                    test,
                    is_paused,
                    user: request.user_name().to_owned(),
                    is_confined: request.is_confined(),
                },
            )?;
        }
        "step" => tracer.update(|trace| (trace.is_paused = true, trace.step()).1),
        "pause" => tracer.update(|trace| trace.is_paused = true),
        "continue" => tracer.update(|trace| trace.is_paused = false),
        "stop" => tracer.update(Trace::stop),
        "delay" => {
            let delay = Duration::from_millis(fields.parsed::<u16>("delay")?.into());
            tracer.update(|trace| trace.delay = delay);
        }
        "break" => {
            let traced = lock(&tracer.trace).traced.clone();
            let head = traced.and_then(|traced| {
                with_diagram(&traced, |diagram| {
                    diagram?
                        .nodes
                        .into_iter()
                        .find(|node| node.id == fields.get("at"))
                        .map(|node| node.head)
                })
            });
            let head = head.ok_or_else(|| Problem::missing("step"))?;
            tracer.update(|trace| match trace.breakpoints.iter().position(|own| *own == head) {
                Some(at) => _ = trace.breakpoints.remove(at),
                None => trace.breakpoints.push(head),
            });
        }
        _ => {
            return Err(Problem::invalid(
                "`do` is run, trace, step, pause, continue, stop, delay or break",
            ));
        }
    }
    redirect("/trace", &[])
}
