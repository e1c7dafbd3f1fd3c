//! The `ite` command.

mod call;
mod check;
mod companions;
mod diff;
mod format;
mod generate;
mod graph;
mod idl;
mod init;
mod mock;
mod modelling;
mod progress;
mod ready;
mod report;
mod run;
mod studio;
mod terminal;
mod tools;

use std::process::ExitCode;

use clap::Parser;

/// Compiles a tool's IDL into test blocks, verifies tests, and runs them.
#[derive(Parser)]
#[command(
    name = "ite",
    version,
    after_help = "Exit status: 0 yes, 1 no, 2 invalid input or usage, 3 no answer."
)]
enum Command {
    /// Verify tests, then run them
    Run(run::Arguments),
    /// Show, convert and merge run logs
    Report(report::Arguments),
    /// Design, verify, trace and review tests in a browser
    Studio(studio::Arguments),
    /// Run one block, and print its reply
    Call(call::Arguments),
    /// Show the project's tools, and whether they answer
    Tools(tools::Arguments),
    /// Serve a ready tool: scripts, or a browser
    Tool(ready::Arguments),
    /// Keep a tool's address in the registry
    Register(tools::RegisterArguments),
    /// Verify tests without running them
    Check(check::Arguments),
    /// List the blocks of IDL files, or of the project
    Blocks(idl::BlocksArguments),
    /// Generate an adapter crate
    Gen(generate::Arguments),
    /// Show what has changed in the IDL, and which test steps that breaks
    Diff(diff::Arguments),
    /// Serve an interface from canned replies
    Mock(mock::Arguments),
    /// Learn the state machine of a live system
    Learn(modelling::learn::Arguments),
    /// Find a shortest test that tells two learned models apart
    Compare(modelling::compare::Arguments),
    /// Search a model for deadlocks, false invariants and broken rules
    Explore(modelling::explore::Arguments),
    /// Derive tests from a model
    Derive(modelling::derive::Arguments),
    /// Check that a model, or a live tool, conforms to a model
    Conform(modelling::conform::Arguments),
    /// Format tests
    Fmt(format::Arguments),
    /// Draw a test, with the path that breaks a rule, or a model
    Graph(graph::Arguments),
    /// Serve an editor on standard input and output
    Lsp {
        /// Changes nothing; some editors pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Start a project
    Init(init::Arguments),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each command
    Man(companions::ManArguments),
    /// Print a JSON Schema of ite.toml
    Schema,
}

/// What a command found, which is its exit status.
#[derive(Clone, Copy)]
enum Answer {
    Yes = 0,
    No = 1,
    Invalid = 2,
    None = 3,
}

impl From<&ite_driver::Refusal> for Answer {
    fn from(refusal: &ite_driver::Refusal) -> Answer {
        let mut errors = refusal
            .diagnostics
            .iter()
            .filter(|own| own.severity == ite_core::diagnostic::Severity::Error);
        match refusal.no_answer {
            true => Answer::None,
            false if errors.all(|error| error.breach.is_some()) => Answer::No,
            false => Answer::Invalid,
        }
    }
}

impl From<ite_core::Verdict> for Answer {
    fn from(verdict: ite_core::Verdict) -> Answer {
        [Answer::Yes, Answer::None, Answer::No, Answer::None][verdict as usize]
    }
}

type Outcome = Result<Answer, ite_driver::Refusal>;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(arguments) => run::run(arguments),
        Command::Report(arguments) => report::report(&arguments),
        Command::Studio(arguments) => studio::studio(arguments),
        Command::Call(arguments) => call::call(&arguments),
        Command::Tools(arguments) => tools::tools(&arguments),
        Command::Tool(arguments) => ready::serve(arguments),
        Command::Register(arguments) => tools::register(&arguments),
        Command::Check(arguments) => check::check(&arguments),
        Command::Blocks(arguments) => idl::blocks(arguments),
        Command::Gen(arguments) => generate::generate(arguments),
        Command::Diff(arguments) => diff::diff(&arguments),
        Command::Mock(arguments) => mock::mock(arguments),
        Command::Learn(arguments) => modelling::learn::learn(&arguments),
        Command::Compare(arguments) => modelling::compare::compare(&arguments),
        Command::Explore(arguments) => modelling::explore::explore(&arguments),
        Command::Derive(arguments) => modelling::derive::derive(&arguments),
        Command::Conform(arguments) => modelling::conform::conform(&arguments),
        Command::Fmt(arguments) => format::format(&arguments),
        Command::Graph(arguments) => graph::graph(&arguments),
        Command::Lsp { .. } => ite_lsp::serve()
            .map(|()| Answer::Yes)
            .map_err(|error| ite_core::Diagnostic::error(error.to_string()).into()),
        Command::Init(arguments) => init::init(&arguments),
        Command::Completions { shell } => companions::completions(shell),
        Command::Man(arguments) => companions::man(&arguments),
        Command::Schema => companions::schema(),
    };
    let answer = outcome.unwrap_or_else(|refusal| {
        terminal::diagnose(&refusal.diagnostics);
        Answer::from(&refusal)
    });
    ExitCode::from(answer as u8)
}
