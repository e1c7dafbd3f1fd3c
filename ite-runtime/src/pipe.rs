//! Runs a job in an adapter's own process.
//!
//! The adapter's standard input is a socket. The job goes in, and then five bytes at a time: signals, and the
//! orders to survey and to run. Back come the results of preparing and of surveying, and then the
//! events, in the records of the run log. So the integrator's code may print whatever it likes.

use std::collections::BTreeSet;
use std::io::{self, BufReader, IsTerminal, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode};
use std::sync::Arc;

use ite_core::config::Job;
use ite_core::{Diagnostic, Diagnostics, Event};

use crate::engine::record_unrun;
use crate::log::{RecordWriter, read_record, read_value, write_record};
use crate::report::Recorder;
use crate::{Bindings, Interrupt, Runner, Signal};

const SURVEY: [u8; 5] = [10; 5];
const RUN: [u8; 5] = [11; 5];

type Prepared = Result<(), Vec<Diagnostic>>;

/// The `main` of an adapter crate.
pub fn adapter_main(bindings: Bindings) -> ExitCode {
    let socket = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from);
    let Some(socket) =
        socket.ok().filter(|socket| !io::stdin().is_terminal() && socket.local_addr().is_ok())
    else {
        eprintln!(
            "This is an adapter for ite. Name its crate as `adapter` in ite.toml, and use `ite run`."
        );
        return ExitCode::from(2);
    };
    match serve(socket, &bindings) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::from(3),
    }
}

fn serve(mut socket: UnixStream, bindings: &Bindings) -> io::Result<()> {
    let (mut out, mut record) = (RecordWriter::new(socket.try_clone()?), Vec::new());
    read_record(&mut socket, &mut record)?;
    let interrupt = Interrupt::default();
    let prepared = Job::decode(&record).map_err(Diagnostics::from).and_then(|job| {
        let signalled = interrupt.clone();
        crate::on_signals(move || signalled.raise_to(1))?;
        Runner::new(Arc::new(job), Some(bindings), interrupt.clone())
    });
    drop(record);
    let mut answer = |result: Result<(), &Diagnostics>| {
        out.write(&result.map_err(|errors| errors.to_vec()));
        out.flush();
    };
    answer(prepared.as_ref().map(drop));
    let Ok(mut runner) = prepared else { return Ok(()) };
    let (orders, ordered) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let (mut requests, mut order) = (0, [0; 5]);
        while socket.read_exact(&mut order).is_ok() {
            match Signal::decode(order) {
                Some(Signal::Interrupt) => {
                    requests += 1;
                    interrupt.raise_to(requests);
                }
                Some(signal) => interrupt.send(signal),
                None => drop(orders.send(order)),
            }
        }
        // The command is gone, so only the cleanup is left to do.
        interrupt.raise_to(1);
    });
    for order in ordered {
        if order == RUN {
            runner.run_all(&mut out);
            break;
        }
        answer(runner.survey().as_ref().map(drop));
    }
    out.finish()
}

/// An adapter's process that has a job ready to run.
pub struct Remote {
    process: Child,
    socket: BufReader<UnixStream>,
    tests: u32,
}

impl Remote {
    pub fn start(program: &Path, job: &Job) -> Result<Remote, Diagnostics> {
        let attempt = || {
            let (socket, theirs) = UnixStream::pair()?;
            // In a group of its own, it hears of Ctrl-C only from us.
            let process = Command::new(program)
                .stdin(OwnedFd::from(theirs))
                .stdout(io::stderr())
                .process_group(0)
                .spawn()?;
            let mut remote = Remote {
                process,
                socket: BufReader::with_capacity(1 << 16, socket),
                tests: job.suite.plans.len() as u32,
            };
            write_record(remote.socket.get_mut(), &job.encode())?;
            let prepared: Option<Prepared> = read_value(&mut remote.socket, &mut Vec::new())?;
            Ok((remote, prepared.ok_or_else(|| io::Error::other("it ended without an answer"))?))
        };
        let (remote, prepared) = attempt().map_err(|error| {
            Diagnostic::error(format!(
                "cannot run the adapter {}: {}",
                program.display(),
                ite_core::diagnostic::cause(&error)
            ))
            .note("its `main` has to call `ite_runtime::adapter_main`")
        })?;
        prepared.map(|()| remote).map_err(Diagnostics::from_iter)
    }

    /// A function that any thread can signal the run with.
    pub fn controller(&self) -> io::Result<impl Fn(Signal) + Send + Sync + 'static> {
        let socket = self.socket.get_ref().try_clone()?;
        Ok(move |signal: Signal| drop((&socket).write_all(&signal.encode())))
    }

    /// If the adapter has died, its tests will tell.
    pub fn survey(&mut self) -> Result<(), Diagnostics> {
        let _ = self.socket.get_mut().write_all(&SURVEY);
        let answer: Option<Prepared> = read_value(&mut self.socket, &mut Vec::new()).ok().flatten();
        answer.unwrap_or(Ok(())).map_err(Diagnostics::from_iter)
    }

    pub fn run_all(&mut self, recorder: &mut dyn Recorder) {
        let _ = self.socket.get_mut().write_all(&RUN);
        let (mut record, mut open, mut started) =
            (Vec::new(), (0..self.tests).collect::<BTreeSet<_>>(), None);
        while let Ok(Some(event)) = read_value(&mut self.socket, &mut record) {
            recorder.record(&event);
            match event {
                Event::TestStarted { test, .. } => started = Some(test),
                Event::TestFinished { test, .. } | Event::Skipped { test } => {
                    (_, started) = (open.remove(&test), None)
                }
                Event::RunFinished => return,
                _ => {}
            }
        }

        // The adapter has died, and no test may go without a verdict.
        let _ = self.process.kill();
        let status =
            self.process.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        for test in
            started.into_iter().chain(open.into_iter().filter(|test| Some(*test) != started))
        {
            record_unrun(
                recorder,
                test,
                Some(test) == started,
                format!("the adapter's process ended before this test did ({status})"),
            );
        }
        recorder.record(&Event::RunFinished);
    }
}

impl Drop for Remote {
    /// Waits until the adapter has stopped the tools that it started.
    fn drop(&mut self) {
        let _ = self.socket.get_ref().shutdown(std::net::Shutdown::Both);
        let _ = self.process.wait();
    }
}
