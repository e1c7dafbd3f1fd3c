//! What learning and complete suites cost at the system, beside the counts of peers and of the thesis.
//!
//! `MODELS` names a folder with `protocols/`, whose `PEERS.tsv` has the peers' counts, and `telephones/`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;

use super::release;
use crate::Outcome;

/// Each scenario with its independent and its symmetric phones. Then the thesis's membership queries: of L* with no
/// filter, with 1 and 2, with 1 to 4 and with all (tables 8.1 and 8.2), and of L*i/o (table 8.3).
const TELEPHONES: [(&str, &str, &str, [u64; 5]); 7] = [
    ("S1", "A", "A", [108, 30, 15, 15, 10]),
    ("S1p", "A", "A", [672, 181, 31, 31, 10]),
    ("S2", "A,B", "A,B", [2431, 593, 218, 98, 26]),
    ("S2p", "A,B", "A,B", [15_425, 4080, 355, 145, 26]),
    ("S3", "A,B,C", "A,B,C", [19_426, 4891, 1217, 207, 42]),
    ("S3p", "A,B,C", "A,B,C", [132_340, 36_374, 2007, 289, 42]),
    ("S4", "A+B,C", "C", [132_300, 29_307, 3851, 1607, 341]),
];

const DIFFERENCES: &str = "\
The DFA counts differ from the thesis's because
  - our L* finds the output symbols as it goes, so its early rows and columns are fewer;
  - a word that is in several cells counts once;
  - counterexamples are shortest ones, from the observations or else from the exact oracle, and the thesis's came from
    a look-ahead, so other prefixes and suffixes enter the table;
  - filters 3 and 4 follow proposition 8.8, and know each member that was asked, not only the table.
L*i/o has no such freedom, as it needs no counterexample. S4 is a reconstruction, and has no symmetry declared.";

fn ite(task: &str, model: &Path, options: &str) -> Outcome<String> {
    let output = Command::new(release("ite"))
        .args(task.split(' '))
        .arg(model)
        .args(options.split_whitespace())
        .output()?;
    if output.status.success() {
        Ok(String::from_utf8(output.stdout)?)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

/// It is an error unless the model is learned exactly.
fn learn(model: &Path, options: &str) -> Outcome<Json> {
    let learned: Json = serde_json::from_str(&ite("learn --format json --model", model, options)?)?;
    if learned["until_right"].is_null() {
        Err(format!("{} is not learned with {options}", model.display()).into())
    } else {
        Ok(learned)
    }
}

fn number(json: &Json) -> f64 {
    json.as_f64().unwrap_or(f64::NAN)
}

fn mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn protocols(folder: &Path) -> Outcome {
    println!(
        "\nSymbols, and their ratio to the best peer's\n  {:20} {:>16} {:>16} {:>16}",
        "", "black box", "exact oracle", "suite"
    );
    let mut ratios = [Vec::new(), Vec::new(), Vec::new()];
    for line in std::fs::read_to_string(folder.join("PEERS.tsv"))?.lines().skip(1) {
        let [name, exact, _, _, black_box, _, _, suite, ..] =
            line.split('\t').collect::<Vec<_>>()[..]
        else {
            continue;
        };
        let model = folder.join(name).with_extension("dot");
        let mut seeded = (0..5)
            .map(|seed| {
                Ok(number(&learn(&model, &format!("--seed {seed}"))?["until_right"]["symbols"]))
            })
            .collect::<Outcome<Vec<_>>>()?;
        seeded.sort_by(f64::total_cmp);
        let tests = ite("derive", &model, "--format jsonl")?
            .lines()
            .map(|test| Ok(serde_json::from_str::<Vec<Json>>(test)?.len()))
            .sum::<Outcome<usize>>()?;
        let ours = [seeded[2], number(&learn(&model, "--oracle exact")?["symbols"]), tests as f64];
        print!("  {name:20}");
        for ((ours, theirs), all) in
            ours.into_iter().zip([black_box, exact, suite]).zip(&mut ratios)
        {
            let ratio = theirs.parse::<f64>().ok().map(|theirs| *all.push_mut(ours / theirs));
            print!(
                " {ours:10} {:>5}",
                ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default()
            );
        }
        let others = ["lstar", "lstar-io", "tree", "reduced"].into_iter().filter(|learner| {
            learn(&model, &format!("--oracle exact --learner {learner}")).is_ok()
        });
        println!("   also exact: {}", others.collect::<Vec<_>>().join(" "));
    }
    println!(
        "  {:20} {:16.3} {:16.3} {:16.3}",
        "geometric mean",
        mean(&ratios[0]),
        mean(&ratios[1]),
        mean(&ratios[2])
    );
    Ok(())
}

fn telephones(folder: &Path) -> Outcome {
    println!(
        "\nMembership queries, ours / the thesis's\n      {}",
        ["no filter", "1 and 2", "1 to 4", "1 to 6", "L*i/o", "reduced"]
            .map(|title| format!("{title:>17}"))
            .concat()
    );
    let (mut costs, mut ratios) = (String::new(), [Vec::new(), Vec::new()]);
    for (name, independent, symmetric, theirs) in TELEPHONES {
        let run = |options: &str| {
            learn(
                &folder.join(name).with_extension("dot"),
                &format!(
                    "--oracle exact --independent {independent} --symmetric {symmetric} {options}"
                ),
            )
        };
        print!("  {name:4}");
        for (options, theirs) in [
            "lstar --filters 0",
            "lstar --filters 1,2",
            "lstar --filters 1,2,3,4",
            "lstar",
            "lstar-io",
        ]
        .into_iter()
        .zip(theirs)
        {
            print!(
                "{:>17}",
                format!("{} / {theirs}", run(&format!("--learner {options}"))?["queries"])
            );
        }
        println!("{:>17}", run("--learner reduced")?["queries"].to_string());
        let (ours, table) = (run("")?, run("--learner lstar-io")?);
        for (key, all) in ["symbols", "resets"].into_iter().zip(&mut ratios) {
            all.push(number(&ours[key]) / number(&table[key]));
        }
        costs += &format!(
            "  {name:4} {} / {} symbols, {} / {} resets\n",
            ours["symbols"], table["symbols"], ours["resets"], table["resets"]
        );
    }
    println!(
        "{DIFFERENCES}\n\nAt the system, spot checks included: the default learner / L*i/o\n{costs}  geometric mean: {:.2} of the symbols, {:.2} of the resets",
        mean(&ratios[0]),
        mean(&ratios[1])
    );
    Ok(())
}

pub fn run() -> Outcome {
    let folder = PathBuf::from(
        std::env::var_os("MODELS")
            .ok_or("set MODELS to the folder of the models: see docs/performance.md")?,
    );
    telephones(&folder.join("telephones"))?;
    protocols(&folder.join("protocols"))
}
