//! The ready tools: a CORBA call beside omniORB's Python client, and a browser step beside Selenium's.
//!
//! Each program runs once with few steps and once with many, so that its start drops out.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{Entrant, Server, compare, entrant, release};
use crate::{Outcome, peers, root};

pub fn run() -> Outcome {
    corba()?;
    browser()
}

/// `entrants` prepares a run of so many rounds, each of which has `steps` steps.
fn per_step(
    title: &str,
    folder: &Path,
    rounds: usize,
    steps: usize,
    entrants: &dyn Fn(usize) -> Outcome<Vec<Entrant<'static>>>,
) -> Outcome {
    let few = compare(&format!("{title}: {steps}"), folder, 5, &entrants(1)?)?;
    let all = entrants(rounds + 1)?;
    let many = compare(&format!("{title}: {}", (rounds + 1) * steps), folder, 5, &all)?;
    let each: Vec<f64> =
        many.iter().zip(few).map(|(many, few)| (many - few) / (rounds * steps) as f64).collect();
    for (entrant, own) in all.iter().zip(&each) {
        println!(
            "  one step of {:30} {:9.1} µs   ite takes {:.2} of this",
            entrant.name,
            own * 1e6,
            each[0] / own
        );
    }
    Ok(())
}

fn corba() -> Outcome {
    let (scratch, python) = (tempfile::tempdir()?, peers::conda()?.join("python3"));
    let folder = scratch.path();
    for name in ["echo.idl", "echo.cc"] {
        fs::copy(root().join("tests/corba").join(name), folder.join(name))?;
    }
    let build = "omniidl -bcxx -Wba echo.idl && c++ -O2 echo*.cc -o server -lomniDynamic4 -lomniORB4 -lomnithread";
    crate::run(Command::new("sh").args(["-c", build]).current_dir(folder))?;
    let server = Server::start(
        Command::new(folder.join("server")).args(["-ORBendPoint", "giop:tcp:127.0.0.1:"]),
    )?;
    let (address, client) = (&server.address, root().join("xtask/peers/omniorb_client.py"));
    fs::write(
        folder.join("ite.toml"),
        format!(
            "idl = ['echo.idl']\n[tools.echo]\nprotocols = ['Sample::Echo']\naddress = '{address}'"
        ),
    )?;
    let path = format!("PATH={}", peers::conda()?.display());
    per_step("CORBA calls", folder, 50_000, 1, &|calls| {
        fs::write(
            folder.join("a.ite"),
            format!(
                "test \"t\" {{ let n = 0; repeat {calls} {{ echo.echoLong(value: n) => n; n = n + 1 }} }}"
            ),
        )?;
        Ok(vec![
            entrant("ite run", release("ite"), "run"),
            entrant(
                "omniORB's Python client",
                &python,
                &format!("{} {address} {calls}", client.display()),
            )
            .behind(&["env", &path]),
            entrant("bytes to and fro on loopback", release("peers"), &format!("floor {calls}")),
        ])
    })
}

fn browser() -> Outcome {
    let (scratch, python) = (tempfile::tempdir()?, peers::python()?);
    let (folder, url) =
        (scratch.path(), format!("file://{}", root().join("tests/browser/form.html").display()));
    fs::write(
        folder.join("ite.toml"),
        "idl = []\n[tools.b]\ncommand = ['ite', 'tool', 'browser']",
    )?;
    let steps = r#"b.setTextfield(field: "user", text: "Ann"); b.pressButton(button: "one"); b.checkContent(text: "Your name"); not b.checkCheckBox(box: "gift")"#;
    per_step("browser steps", folder, 50, 4, &|rounds| {
        fs::write(
            folder.join("a.ite"),
            format!("test \"t\" {{ b.gotoURL(url: {url:?}); repeat {rounds} {{ {steps} }} }}"),
        )?;
        let script = root().join("xtask/peers/selenium_steps.py");
        Ok(vec![
            entrant("ite run", release("ite"), "run"),
            entrant("Selenium", &python, &format!("{} {url} {rounds}", script.display())),
        ])
    })
}
