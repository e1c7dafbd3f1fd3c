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

    let idl = project.read("kettle.proto");
    project.replace(
        "kettle.proto",
        "boolean checkBand",
        "boolean checkAbove (in long floor); */\n/** boolean checkBand",
    );
    project.ite("gen --out compared").exits(0);
    project.ite("run").exits(2).says("comparisons.rs").says("fn check_above(");
    project.write("kettle.proto", idl).ite("gen --out compared").exits(0);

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
fn a_killed_generation_leaves_whole_files_and_the_next_one_finishes() {
    let scratch = Scratch::new();
    let version = |word: &str, packages: std::ops::Range<u32>| {
        let module = |n| format!("module p{n} {{ interface T {{ void {word}(in long a); }}; }};\n");
        scratch.write("a.idl", packages.map(module).collect::<String>());
    };
    let files = |folder: &str| -> std::collections::BTreeMap<_, _> {
        let all = walkdir::WalkDir::new(scratch.path(folder))
            .into_iter()
            .map(|entry| entry.unwrap().into_path())
            .filter(|path| path.is_file());
        all.map(|path| {
            (
                path.strip_prefix(scratch.path(folder)).unwrap().to_owned(),
                std::fs::read(path).unwrap(),
            )
        })
        .collect()
    };
    version("old", 0..300);
    scratch.ite("gen a.idl --out start/out").exits(0);
    version("new", 100..400);
    scratch.copy(&scratch.path("start/out"), "whole/out");
    scratch.ite("gen a.idl --out whole/out").exits(0);
    let (old, new, mut interrupted) = (files("start/out"), files("whole/out"), 0);
    for package in [100, 200, 310] {
        let (out, watched) = (format!("{package}/out"), format!("descriptors/p{package}.t.json"));
        scratch.copy(&scratch.path("start/out"), &out);
        let mut child = scratch.ite_command(&format!("gen a.idl --out {out}")).spawn().unwrap();
        while std::fs::read(scratch.path(&out).join(&watched)).ok().as_ref()
            != new.get(std::path::Path::new(&watched))
        {
            assert!(child.try_wait().unwrap().is_none_or(|status| status.success()));
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        let left = files(&out);
        interrupted += usize::from(left != new);
        for (path, content) in
            left.iter().filter(|(path, _)| !path.to_str().unwrap().contains(".ite-"))
        {
            assert!([old.get(path), new.get(path)].contains(&Some(content)), "{path:?}");
        }
        scratch.ite(&format!("gen a.idl --out {out}")).exits(0);
        assert_eq!(files(&out).keys().collect::<Vec<_>>(), new.keys().collect::<Vec<_>>());
        assert!(files(&out) == new);
    }
    assert!(interrupted > 0);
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
