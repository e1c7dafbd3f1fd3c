//! The tools of an alphabet as one system, which is given inputs one by one through the engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use ite_codegen::project::Project;
use ite_core::config::{Job, RunOptions, Settings};
use ite_core::model::{Alphabet, Observation, SILENCE};
use ite_core::outline::Outline;
use ite_core::plan::Branch;
use ite_core::{Diagnostics, Event, Failure, Suite, Value, Verdict, wire};
use ite_models::{Lost, Output, System};
use ite_runtime::Signal;
use ite_runtime::report::{Recorder, TestResult};

use crate::{Controller, Executor};

pub struct Live<'a> {
    job: Arc<Job>,
    alphabet: &'a Alphabet,
    controller: Controller,
    events: Receiver<Event>,
    engine: Option<JoinHandle<()>>,
    /// The engine waits for an input.
    is_open: bool,
    /// The number of the first watched stream among those that are open.
    first_stream: u32,
    result: TestResult,
    interrupted: &'a AtomicBool,
}

struct Forwarder(Sender<Event>);

impl Recorder for Forwarder {
    fn record(&mut self, event: &Event) {
        let _ = self.0.send(event.clone());
    }
}

impl<'a> Live<'a> {
    /// Starts so many instances, each with its own of the tools that are started.
    pub fn start(
        project: &Project,
        suite: &Suite,
        alphabet: &'a Alphabet,
        instances: usize,
        interrupted: &'a AtomicBool,
    ) -> Result<Vec<Live<'a>>, Diagnostics> {
        let settings = Settings {
            options: RunOptions { on_demand: true, ..RunOptions::default() },
            ..project.settings.clone()
        };
        let job = Arc::new(Job {
            suite: Suite { plans: alphabet.plan.iter().cloned().collect(), ..suite.clone() },
            settings,
        });
        let instance = |_| {
            let (mut executor, (sender, events)) = (Executor::prepare(project, &job)?, channel());
            let controller = executor.controller()?;
            executor.survey()?;
            let engine = Some(std::thread::spawn(move || executor.run(&mut Forwarder(sender))));
            Ok(Live {
                job: job.clone(),
                alphabet,
                controller,
                events,
                engine,
                is_open: false,
                first_stream: 0,
                result: TestResult::default(),
                interrupted,
            })
        };
        (0..instances).map(instance).collect()
    }

    pub fn controller(&self) -> Controller {
        self.controller.clone()
    }

    /// The events up to the engine's next question, or the test's end if it is to end.
    fn choose(&mut self, choice: Option<u32>) -> Result<Vec<Event>, Lost> {
        (self.controller)(Signal::Choose(choice));
        self.is_open = false;
        let (mut events, mut explanation) = (Vec::new(), String::new());
        while let Ok(event) = self.events.recv() {
            match self.result.gather(&event) {
                _ if event == Event::Choosing => {
                    self.is_open = true;
                    return Ok(events);
                }
                Some(result) if result.verdict == Verdict::Pass && choice.is_none() => {
                    return Ok(events);
                }
                Some(result) => {
                    explanation += &result.explain(&Outline::of(&self.job.suite), false);
                    // The others are `setup` and `teardown`.
                    if result.test == 0 {
                        break;
                    }
                }
                None => events.push(event),
            }
        }
        Err(if self.interrupted.load(Ordering::SeqCst) {
            Lost::Interrupted
        } else {
            Lost::Failed(explanation.trim_end().to_owned())
        })
    }

    /// The reply, and the messages of each stream.
    fn observations(
        &self,
        events: &[Event],
        input: usize,
    ) -> (Option<Observation>, Vec<Vec<Observation>>) {
        let (interface, Alphabet { ignored, streams, .. }) =
            (&self.job.suite.interface, self.alphabet);
        let seen = |block: ite_core::interface::BlockId, stream, bytes| {
            Observation::of(
                interface,
                ignored,
                stream,
                &wire::decode(interface, interface[interface[block].method].reply, bytes).ok()?,
            )
        };
        let compares = self.alphabet.inputs[input]
            .call
            .is_some_and(|(_, block)| interface[block].function().is_some());
        let (mut reply, mut messages) = (None, vec![Vec::new(); streams.len()]);
        let watched = |stream: &u32| {
            stream.checked_sub(self.first_stream).map(|at| (at as usize, &streams[at as usize]))
        };
        for event in events {
            match event {
                Event::Called { answer: Ok(bytes), block, .. } if !compares => {
                    reply = seen(*block, None, bytes)
                }
                Event::Called { answer: Err(Failure::Tool(error)), .. } => {
                    reply = Some(Observation::error(None, &self.error_name(input, error)))
                }
                Event::Branched { branch, .. } if compares && reply.is_none() => {
                    reply =
                        Observation::of(interface, &[], None, &Value::Bool(*branch == Branch::True))
                }
                Event::Received { stream, message, .. }
                    if let Some((at, own)) = watched(stream) =>
                {
                    messages[at].extend(seen(own.block, Some(&own.name), message))
                }
                Event::Ended { stream, status, .. } if let Some((at, own)) = watched(stream) => {
                    messages[at].push(match status {
                        Err(Failure::Tool(error)) => {
                            Observation::error(Some(&own.name), &error.name)
                        }
                        _ => Observation {
                            label: format!("{}: end", own.name),
                            pattern: String::new(),
                        },
                    })
                }
                _ => {}
            }
        }
        (reply, messages)
    }

    /// An exception is named as a test would name it, also where it has come as a status.
    fn error_name(&self, input: usize, error: &ite_core::ToolError) -> String {
        let interface = &self.job.suite.interface;
        let operation = self.alphabet.inputs[input]
            .call
            .and_then(|(_, block)| interface[interface[block].method].operation.as_ref());
        operation
            .into_iter()
            .flat_map(|own| &own.raises)
            .find(|name| error.is(name))
            .unwrap_or(&error.name)
            .clone()
    }
}

impl System for Live<'_> {
    fn reset(&mut self) -> Result<(), Lost> {
        self.rest()?;
        let opened = self.choose(Some(0))?.into_iter().rev().find_map(|event| {
            if let Event::Opened { stream, .. } = event { Some(stream + 1) } else { None }
        });
        self.first_stream = opened.unwrap_or(0) - self.alphabet.streams.len() as u32;
        // A `fail` in the reset lets the test go on.
        if self.result.verdict == Verdict::Pass { Ok(()) } else { self.rest() }
    }

    fn step(&mut self, input: usize) -> Result<Output, Lost> {
        let events = self.choose(Some(input as u32))?;
        let ((reply, messages), own) =
            (self.observations(&events, input), &self.alphabet.inputs[input]);
        let compares =
            own.call.is_some_and(|(_, block)| self.job.suite.interface[block].function().is_some());
        let mut lines = vec![match reply.as_ref().map(|reply| &*reply.pattern) {
            Some("false") if compares => format!("not {}", own.step),
            Some(pattern) if !(compares && pattern == "true") => {
                format!("{} => {pattern}", own.step)
            }
            _ => own.step.clone(),
        }];
        for (stream, messages) in
            self.alphabet.streams.iter().map(|stream| &stream.name).zip(&messages)
        {
            let expected = |own: &Observation| {
                if own.pattern.is_empty() {
                    format!("{stream} end")
                } else {
                    format!("next {stream} => {}", own.pattern)
                }
            };
            lines.extend(messages.iter().map(|own| {
                format!("expect {} within {}", expected(own), self.alphabet.patience())
            }));
            lines.push(format!(
                "not expect next {stream} => _ within {}",
                ite_core::time::format_duration(self.alphabet.quiet)
            ));
            lines.pop_if(|_| {
                messages.last().is_some_and(|last| {
                    last.pattern.is_empty() || last.pattern.starts_with("error ")
                })
            });
        }
        let (labels, patterns): (Vec<_>, Vec<_>) = reply
            .into_iter()
            .chain(messages.into_iter().flatten())
            .map(|own| (own.label, own.pattern))
            .unzip();
        Ok(Output {
            label: if labels.is_empty() { SILENCE.to_owned() } else { labels.join(" + ") },
            patterns,
            statements: Some(lines.join("\n")),
        })
    }

    fn rest(&mut self) -> Result<(), Lost> {
        if self.is_open { self.choose(None).map(drop) } else { Ok(()) }
    }
}

impl Drop for Live<'_> {
    /// Lets cleanup and `teardown` run, and the started tools end.
    fn drop(&mut self) {
        let _ = self.rest();
        (self.controller)(Signal::Choose(None));
        self.engine.take().map(JoinHandle::join);
    }
}
