//! Results go to standard output, and everything else to standard error.

use std::io::{self, IsTerminal, Write};

use ite_core::Diagnostic;

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// A reader that has left, as `head` does, is no error.
pub fn print(text: &str) -> Result<(), Diagnostic> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "{}", ite_core::diagnostic::printable(text));
}

pub fn diagnose(diagnostics: &[Diagnostic]) {
    let colour = has_colour(&io::stderr());
    let text: String =
        diagnostics.iter().map(|diagnostic| diagnostic.render(colour) + "\n\n").collect();
    let _ = io::stderr().write_all(text.as_bytes());
}

/// "1 test", "2 tests"
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
