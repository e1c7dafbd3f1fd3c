//! Verifying 1,000 tests against 100 quantified rules, by the command and in the editor.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use super::{compare, entrant, release};
use crate::Outcome;

const PAIRS: usize = 10;

pub fn run() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let root = scratch.path();
    let methods: String = (0..PAIRS)
        .map(|n| format!("void take{n}(in long id); void give{n}(in long id);\n"))
        .collect();
    fs::write(
        root.join("a.idl"),
        format!("interface S {{ boolean ok(in long id);\n{methods} }};"),
    )?;
    fs::write(root.join("ite.toml"), "idl = ['a.idl']\n[tools.s]\nprotocols = ['S']")?;
    let rule = |n: usize| {
        let (take, give) =
            (format!("take{}(id: n)", n % PAIRS), format!("give{}(id: n)", n % PAIRS));
        let formula = match n / PAIRS % 5 {
            0 => format!("response({take}, {give})"),
            1 => format!("precedence({take}, {give})"),
            2 => format!("balance({take}, {give})"),
            3 => format!("absence(ok(id: n), after: {give}, until: {take})"),
            _ => format!("always ({take} -> next eventually {give})"),
        };
        format!("rule \"r{n}\" forall n {{ {formula} }}\n")
    };
    fs::write(root.join("rules.ite"), (0..100).map(rule).collect::<String>())?;
    let test = |n: usize| {
        let part = |at: usize| {
            format!(
                "s.take{0}(id: {1})\ndefer {{ s.give{0}(id: {1}) }}\ns.ok(id: {1})\n",
                (n + at) % PAIRS,
                n + at
            )
        };
        format!(
            "test \"t{n}\" {{\n{}if s.ok() {{ pass }}\n}}\n",
            (0..3).map(part).collect::<String>()
        )
    };
    let tests: String = (0..1000).map(test).collect();
    fs::write(root.join("tests.ite"), &tests)?;
    compare(
        "1,000 tests of 10 steps, against 100 rules",
        root,
        9,
        &[entrant("ite check", release("ite"), "check")],
    )?;
    println!(
        "  from an edit to its diagnostics, all tests in the open file: {:.1} ms",
        editing(root, &tests)? * 1000.0
    );
    Ok(())
}

/// The median of the seconds that the language server takes.
fn editing(root: &Path, text: &str) -> Outcome<f64> {
    let mut server = Command::new(release("ite"))
        .arg("lsp")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let (mut input, mut output) = (
        server.stdin.take().ok_or("no input")?,
        BufReader::new(server.stdout.take().ok_or("no output")?),
    );
    let mut send = |rest: &str| {
        let message = format!(r#"{{"jsonrpc":"2.0",{rest}}}"#);
        input.write_all(format!("Content-Length: {}\r\n\r\n{message}", message.len()).as_bytes())
    };
    let mut receive = || -> Outcome<String> {
        let mut header = String::new();
        output.read_line(&mut header)?;
        let mut body =
            vec![0; 2 + header.trim().trim_start_matches("Content-Length: ").parse::<usize>()?];
        output.read_exact(&mut body)?;
        Ok(String::from_utf8(body)?)
    };
    send(r#""id":1,"method":"initialize","params":{"capabilities":{}}"#)?;
    receive()?;
    send(r#""method":"initialized","params":{}"#)?;
    let (uri, mut times) = (format!("file://{}/tests.ite", root.display()), Vec::new());
    for round in 0..22 {
        let edited = text.replacen("s.ok()", &format!("s.ok(id: {})", 5000 + round), 1);
        let change = format!(
            r#""method":"textDocument/didChange","params":{{"textDocument":{{"uri":{uri:?}}},"contentChanges":[{{"text":{edited:?}}}]}}"#
        );
        let start = Instant::now();
        send(&change)?;
        let answer = receive()?;
        times.push(start.elapsed().as_secs_f64());
        answer.contains(r#""diagnostics":[]"#).then_some(()).ok_or(answer)?;
    }
    server.kill().and_then(|()| server.wait())?;
    times[1..].sort_by(f64::total_cmp);
    Ok(times[11])
}
