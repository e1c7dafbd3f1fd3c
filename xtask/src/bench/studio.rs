//! The studio, as Chromium shows it: edits of long tests, and searches over 100,000 results.

use std::fs;
use std::process::{Command, Stdio};

use super::{Server, release};
use crate::{Outcome, peers, root};

pub fn run() -> Outcome {
    let (scratch, python) = (tempfile::tempdir()?, peers::python()?);
    let ite = |arguments: &str| {
        let mut command = Command::new(release("ite"));
        command.args(arguments.split(' ')).current_dir(scratch.path()).stdout(Stdio::null());
        command
    };
    crate::run(ite("init").stderr(Stdio::null()))?;
    let write = |name: &str, text: String| fs::write(scratch.path().join(name), text);
    write("rules.ite", "rule \"heat first\" forall d { precedence(Heat, IsHot) && bounded(Heat(degrees: d, mode: \"simmer\"), 3) }".to_owned())?;
    for steps in [200, 2000] {
        let pairs: String = (0..steps / 2)
            .map(|n| format!("    kettle.Heat(degrees: {})\n    kettle.IsHot()\n", 40 + n % 60))
            .collect();
        write(&format!("long{steps}.ite"), format!("test \"long\" {{\n{pairs}}}\n"))?;
    }
    write(
        "cases.ite",
        (0..1000)
            .map(|n| {
                format!("test \"case {n}\" {{ assert int(env(\"ROUND\")) + {n} % 50 != 60 }}\n")
            })
            .collect(),
    )?;

    let studio = Server::start(&mut ite("studio"))?;
    let (base, token) =
        studio.address.split_once("/login?token=").ok_or("the link has no token")?;
    for round in 0..100 {
        ite("run cases.ite --log run.itelog").env("ROUND", round.to_string()).status()?;
        let mut curl = Command::new("curl");
        curl.args([
            "--silent",
            "--fail",
            "--noproxy",
            "*",
            "-F",
            "log=@run.itelog",
            "-F",
            "system=project",
            "-H",
        ]);
        crate::run(
            curl.arg(format!("Authorization: Bearer {token}"))
                .arg(format!("{base}/upload"))
                .current_dir(scratch.path())
                .stdout(Stdio::null()),
        )?;
    }
    println!("\nthe studio in Chromium (median of 15)");
    crate::run(
        Command::new(python).arg(root().join("xtask/peers/studio_pages.py")).arg(&studio.address),
    )
}
