//! Running tests: against a tonic counter on loopback, beside three runners and a bare tonic loop.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use super::{Server, compare, entrant, release};
use crate::{Outcome, cargo, peers, root};

const PINNED: [&str; 3] = ["taskset", "--cpu-list", "0"];

pub fn run() -> Outcome {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let server = Server::start(Command::new(release("peers")).arg("serve"))?;
    fs::copy(root().join("xtask/peers/counter.proto"), folder.join("counter.proto"))?;
    fs::copy(root().join("xtask/peers/CounterLibrary.py"), folder.join("CounterLibrary.py"))?;
    let protoc =
        "-m grpc_tools.protoc -I. --python_out=. --grpc_python_out=. -ocounter.binpb counter.proto";
    crate::run(Command::new(peers::python()?).args(protoc.split(' ')).current_dir(folder))?;
    suite("1,000 tests of 10 steps, with a report", folder, &server, 1000, 5, &[])?;
    suite("One test, cold", folder, &server, 1, 21, &[])?;
    suite("10,000 tests", folder, &server, 10_000, 1, &[])?;
    suite(
        "1,000 tests, pinned with the server to one core",
        folder,
        &Server::start(
            Command::new(PINNED[0]).args(&PINNED[1..]).arg(release("peers")).arg("serve"),
        )?,
        1000,
        5,
        &PINNED,
    )?;
    in_process(folder)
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
    let project = format!(
        "idl = ['counter.proto']\n[tools.counter]\nprotocols = ['bench.Counter']\naddress = '{address}'\n"
    );
    fs::write(folder.join("ite.toml"), project)?;
    let (mut ours, mut robot) = (
        String::new(),
        format!("*** Settings ***\nLibrary  CounterLibrary.py  {address}\n*** Test Cases ***\n"),
    );
    let _ = fs::remove_dir_all(folder.join("gctf"));
    fs::create_dir(folder.join("gctf"))?;
    for test in 1..=tests {
        writeln!(ours, "test \"count from {test}\" {{")?;
        writeln!(robot, "Count from {test}")?;
        let mut gctf = String::new();
        for step in 0..5 {
            let ((method, value), count) =
                (if step == 0 { ("Set", test) } else { ("Add", 1) }, test + step);
            writeln!(
                ours,
                "    counter.{method}(value: {value})\n    counter.Get() => {{ value: {count} }}"
            )?;
            writeln!(robot, "  {method} Count  {value}\n  Count Should Be  {count}")?;
            for (method, request, reply) in [
                (method, format!("\"value\": {value}"), String::new()),
                ("Get", String::new(), format!("\"value\": {count}")),
            ] {
                writeln!(
                    gctf,
                    "--- ADDRESS ---\n{address}\n--- ENDPOINT ---\nbench.Counter/{method}\n--- PROTO ---\ndescriptor: ../counter.binpb"
                )?;
                writeln!(gctf, "--- REQUEST ---\n{{{request}}}\n--- RESPONSE ---\n{{{reply}}}")?;
            }
        }
        ours.push_str("}\n");
        fs::write(folder.join(format!("gctf/{test}.gctf")), gctf)?;
    }
    fs::write(folder.join("suite.ite"), ours)?;
    fs::write(folder.join("suite.robot"), robot)?;
    fs::write(folder.join("suite.js"), k6_script(address, tests))?;
    let entrants = [
        entrant("ite run", release("ite"), "run --junit report.xml"),
        entrant(
            "grpctestify",
            peers::grpctestify()?,
            "run gctf -p 1 --log-format junit --log-output theirs.xml",
        ),
        entrant(
            "k6",
            peers::conda()?.join("k6"),
            "run --quiet --no-usage-report --summary-export report.json suite.js",
        ),
        entrant("Robot Framework", peers::python()?, "-m robot --quiet --pythonpath . suite.robot"),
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
    const STEPS: f64 = 1e7;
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
        "10 million steps on a tool in process",
        folder,
        3,
        &[entrant("ite run", release("ite"), "run --log run.itelog")],
    )?;
    println!("  {:.2} million steps a second, logged", STEPS / seconds[0] / 1e6);
    Ok(())
}
