//! Running tests: against a tonic counter on loopback, beside k6 and a bare tonic loop.

use std::fmt::Write;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::{compare, entrant, release};
use crate::{Outcome, cargo, peers, root};

const PINNED: [&str; 3] = ["taskset", "--cpu-list", "0"];

pub fn run() -> Outcome {
    peers::require("k6", "version", "install conda-forge's k6")?;
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let server = Server::start(&["env"])?;
    suite("1,000 tests of 10 steps, with a report", folder, &server, 1000, 7, &[])?;
    suite("One test, cold", folder, &server, 1, 41, &[])?;
    suite("10,000 tests", folder, &server, 10_000, 3, &[])?;
    suite(
        "1,000 tests, pinned with the server to one core",
        folder,
        &Server::start(&PINNED)?,
        1000,
        7,
        &PINNED,
    )?;
    in_process(folder)
}

struct Server {
    process: Child,
    address: String,
}

impl Server {
    fn start(wrapper: &[&str]) -> Outcome<Server> {
        let mut process = Command::new(wrapper[0])
            .args(&wrapper[1..])
            .arg(release("peers"))
            .arg("serve")
            .stdout(Stdio::piped())
            .spawn()?;
        let address = BufReader::new(process.stdout.take().ok_or("no output")?)
            .lines()
            .next()
            .ok_or("the server did not start")??;
        Ok(Server { process, address })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

/// Every runner makes the same calls: a `Set`, then `Get` and `Add` in turn, with each `Get` checked.
fn suite(
    title: &str,
    folder: &Path,
    server: &Server,
    tests: usize,
    rounds: usize,
    wrapper: &[&str],
) -> Outcome {
    let address = &server.address;
    fs::copy(root().join("xtask/peers/counter.proto"), folder.join("counter.proto"))?;
    let project = format!(
        "idl = ['counter.proto']\n[tools.counter]\nprotocols = ['bench.Counter']\naddress = '{address}'\n"
    );
    fs::write(folder.join("ite.toml"), project)?;
    let mut text = String::new();
    for test in 1..=tests {
        writeln!(text, "test \"count from {test}\" {{")?;
        for step in 0..5 {
            let stimulus =
                if step == 0 { format!("Set(value: {test})") } else { "Add(value: 1)".to_owned() };
            writeln!(
                text,
                "    counter.{stimulus}\n    counter.Get() => {{ value: {} }}",
                test + step
            )?;
        }
        text.push_str("}\n");
    }
    fs::write(folder.join("suite.ite"), text)?;
    fs::write(folder.join("suite.js"), k6_script(address, tests))?;
    let entrants = [
        entrant("ite run", release("ite"), "run --junit report.xml"),
        entrant("k6", "k6", "run --quiet --no-usage-report --summary-export report.json suite.js"),
        entrant(
            "a bare loop on tonic, no report",
            release("peers"),
            &format!("loop {address} {tests}"),
        ),
    ];
    compare(title, folder, rounds, &entrants.map(|entrant| entrant.behind(wrapper))).map(drop)
}

fn k6_script(address: &str, tests: usize) -> String {
    format!(
        "import grpc from 'k6/net/grpc';
import {{ check }} from 'k6';
export const options = {{ vus: 1, iterations: {tests}, thresholds: {{ checks: ['rate==1'] }} }};
const client = new grpc.Client();
client.load(['.'], 'counter.proto');
export default function () {{
  if (__ITER === 0) client.connect('{address}', {{ plaintext: true }});
  for (let step = 0; step < 5; step++) {{
    if (step === 0) client.invoke('bench.Counter/Set', {{ value: __ITER + 1 }});
    else client.invoke('bench.Counter/Add', {{ value: 1 }});
    const reply = client.invoke('bench.Counter/Get', {{}});
    check(reply, {{ value: (r) => r.message.value === __ITER + 1 + step }});
  }}
}}
"
    )
}

/// Steps on a block that does nothing, through generated code and into the run log.
fn in_process(folder: &Path) -> Outcome {
    const STEPS: f64 = 5e6;
    let counter = root().join("examples/counter");
    crate::run(cargo("build --quiet --release --bins").current_dir(&counter))?;
    let (idl, adapter) = (counter.join("suite/counter.proto"), counter.display());
    let project = format!(
        "idl = ['{}']\nadapter = '{adapter}'\n[tools.counter]\nprotocols = ['counting.Counter']\n",
        idl.display()
    );
    fs::write(folder.join("ite.toml"), project)?;
    fs::write(
        folder.join("suite.ite"),
        format!("test \"many\" {{ repeat {STEPS} {{ counter.Reset() }} }}"),
    )?;
    let seconds = compare(
        "5 million steps on a tool in process",
        folder,
        3,
        &[entrant("ite run", release("ite"), "run --log run.itelog")],
    )?;
    println!("  {:.2} million steps a second, logged", STEPS / seconds[0] / 1e6);
    Ok(())
}
