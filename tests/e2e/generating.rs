//! `ite gen`: crates that build as they are, and whose code is what runs.

use crate::kettle::project;
use crate::support::{Scratch, assert_builds_cleanly, finish, repository};

const PACKAGE: &str = "src/generated/cases.annotated.package.rs";

#[test]
fn the_committed_example_is_up_to_date() {
    let arguments = "gen generated-example --server --out generated-example/adapter --check";
    finish(Scratch::new().ite_command(arguments).current_dir(repository())).exits(0);
}

#[test]
fn each_section_of_a_blocks_code_is_what_runs() {
    let (project, kettle) =
        project(r#"test "t" { kettle.Heat(label: "test's", degrees: 50); kettle.IsHot() }"#);
    project.add_adapter("sections", "");
    let (path, heat) =
        (format!("sections/{PACKAGE}"), |label: &str, degrees| (label.to_owned(), degrees));
    let generated = project.read(&path);
    let run_with = |old: &str, new: &str| {
        project.write(&path, &generated).replace(&path, old, new);
        (project.ite("run"), std::mem::take(&mut *kettle.heated.lock().unwrap()))
    };
    let (unchanged, calls) = run_with("// exec", "// exec");
    assert!(!unchanged.exits(0).errors.contains("warning"));
    assert_eq!(calls, [heat("test's", 50)]);

    let parameter = "step.parameters::<super::HeatRequest>()?";
    assert_eq!(
        run_with(parameter, &format!("super::HeatRequest {{ degrees: 99, ..{parameter} }}")).1,
        [heat("test's", 99)]
    );
    let exec = "Adapter(step.channel()).heat(&request).await?";
    assert_eq!(
        run_with(exec, &format!("({exec}, {exec})")).1,
        [heat("test's", 50), heat("test's", 50)]
    );
    run_with("rt::Branch::from(reply)", "rt::Branch::from(!reply)")
        .0
        .exits(1)
        .says("`IsHot` is false");
    run_with("Ok(rt::Branch::Default)", "Ok(rt::Branch::False)").0.exits(1);
    run_with("Ok(rt::Branch::Default)", "panic!(\"boiled over\")")
        .0
        .exits(3)
        .says("panicked: boiled over");
    run_with("Ok(rt::Branch::Default)", "std::process::exit(0)")
        .0
        .exits(3)
        .says("ended before this test did");
    project.write(
        "ite.toml",
        project.read("ite.toml") + "[limits]\ntest_time = '100ms'\ncleanup_time = '100ms'\n",
    );
    run_with("Ok(rt::Branch::Default)", "loop { std::thread::park() }")
        .0
        .exits(3)
        .says("does not return");
}

#[test]
fn a_custom_comparison_is_needed_and_then_decides() {
    let tests = "test \"t\" {\nkettle.checkBand(low: 400, high: 600)\nnot kettle.checkBand(low: 0, high: 1)\nkettle.checkDisplay(text: \"ready\")\n}";
    let (project, _) = project(tests);
    project.ite("check").exits(2).says("tests.ite:2:").says("needs a comparison written in Rust");
    project.add_adapter("compared", "");
    project.ite("run").exits(2).says("tests.ite:2:").says("the adapter has none");

    let own = "compared/src/comparisons.rs";
    let body = "(reference.low..=reference.high).contains(&reply.millilitres)";
    project.replace(own, "// Whether `reply` is what `checkBand` asks for.", body);
    project.write(
        own,
        project.read(own).replace("\n//\n", "\n").replace("\n// ", "\n").replace(" // ", " "),
    );
    project.ite("run").exits(0);
    let replaced = "fn check_display(_: &crate::cases::annotated::Display, _: &crate::cases::annotated::kettle::CheckDisplay) -> bool { false }";
    project.replace(own, "fn check_band(", &format!("{replaced}\nfn check_band("));
    project.ite("run").exits(1).says("`checkDisplay` is false");

    project.replace("kettle.proto", "int32 millilitres = 1", "int32 millilitres = 2");
    project.ite("run").exits(2).says("generated from another version of the IDL");
}

#[test]
fn regeneration_loses_nothing_that_a_user_wrote() {
    let scratch = Scratch::copy_of("tests/cases/idl");
    let generate = |arguments: &str| scratch.ite(&format!("gen --out out {arguments}"));
    generate("annotated.proto --check").exits(1);
    assert!(!scratch.path("out").exists());
    generate("annotated.proto crlf.proto").exits(0);
    generate("crlf.proto annotated.proto").exits(0).says("0 files written, 0 removed");

    scratch.write("out/src/comparisons.rs", "mine").write("out/src/generated/mine.rs", "mine");
    scratch.replace("out/Cargo.toml", "[dependencies]", "[dependencies] # mine");
    scratch.replace(&format!("out/{PACKAGE}"), "// exec", "// mine");
    generate("annotated.proto --check").exits(1).says("cases.crlf.package.rs").says(PACKAGE);
    generate("annotated.proto --server").exits(0).says("3 removed").says("had been edited");
    for kept in
        ["src/comparisons.rs", "src/generated/mine.rs", "Cargo.toml", &format!("{PACKAGE}.edited")]
    {
        assert!(scratch.read(&format!("out/{kept}")).contains("mine"), "{kept}");
    }
    generate("annotated.proto --server --check").exits(0);

    scratch.write("out/src/main.rs", "mine");
    generate("annotated.proto").exits(2).says("out/src/main.rs is in the way");
    assert_eq!(scratch.read("out/src/main.rs"), "mine");
    scratch
        .write("app/Cargo.toml", "[package]\nname = 'app'")
        .ite("gen annotated.proto --out app")
        .exits(2)
        .says("no adapter");
}

#[test]
fn every_legal_case_compiles_without_a_warning() {
    let scratch = Scratch::copy_of("tests/cases/idl");
    let names = std::fs::read_dir(scratch.path(""))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<String> = names.filter(|name| !name.starts_with("invalid")).collect();
    for name in &names {
        scratch.ite(&format!("gen {name} --out alone --server")).exits(0);
    }
    scratch.copy(&repository().join("tests/probe"), "probe");
    scratch
        .ite(&format!(
            "gen {} probe/probe.proto probe/legacy.proto --out cases --server",
            names.join(" ")
        ))
        .exits(0);
    assert_builds_cleanly(&scratch, "cases", "build");
}
