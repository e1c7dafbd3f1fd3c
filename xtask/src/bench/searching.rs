//! All states of nine independent phones, beside Spin with no reduction.

use std::fs;
use std::process::Command;

use super::{compare, entrant, release};
use crate::{Outcome, peers, root};

pub fn run() -> Outcome {
    peers::require("spin", "-V", "install Debian's spin")?;
    let (scratch, models) = (tempfile::tempdir()?, root().join("tests/models"));
    let folder = scratch.path();
    fs::write(
        folder.join("counted.ite"),
        fs::read_to_string(models.join("counted.ite"))?.replacen(
            "[1, 2, 3, 4]",
            "[1, 2, 3, 4, 5, 6, 7, 8, 9]",
            1,
        ),
    )?;
    fs::copy(models.join("phones.pml"), folder.join("phones.pml"))?;
    crate::run(
        Command::new("sh")
            .args([
                "-c",
                "spin -a -DPHONES=9 phones.pml && cc -O2 -DNOREDUCE -DSAFETY -o pan pan.c",
            ])
            .current_dir(folder),
    )?;
    let entrants = [
        entrant("ite explore", release("ite"), "explore counted.ite:phones"),
        entrant("Spin, compiled before", folder.join("pan"), "-m2000000 -w22"),
    ];
    compare("1,953,125 states", folder, 3, &entrants).map(drop)
}
