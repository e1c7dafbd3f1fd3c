//! Hostile input gets an error, and neither a panic nor a long wait.

use fastrand::Rng;
use ite_core::Source;
use ite_core::plan::Tool;
use ite_lang::{Project, TestFile};

use crate::kettle::project_with;
use crate::support::{Scratch, repository};

/// Replaces a few tokens by others of the text.
pub fn mutate(text: &str, random: &mut Rng) -> String {
    let mut pieces: Vec<&str> = text
        .split_inclusive(|c: char| !c.is_alphanumeric())
        .flat_map(|piece| {
            let (word, mark) = piece.split_at(piece.floor_char_boundary(piece.len() - 1));
            [word, mark]
        })
        .filter(|piece| !piece.is_empty())
        .collect();
    for _ in 0..random.u32(1..4) {
        let (at, other) = (random.usize(..pieces.len()), pieces[random.usize(..pieces.len())]);
        let alike = pieces[at].starts_with(char::is_alphanumeric)
            == other.starts_with(char::is_alphanumeric);
        pieces[at] =
            if alike { other } else { ["", "é", pieces[at], pieces[at]][random.usize(..4)] };
    }
    pieces.concat()
}

#[test]
fn mutated_tests_compile_or_are_refused_with_a_position() {
    let project =
        ite_codegen::project::Project::open(&repository().join("tests/probe"), None).unwrap();
    let interface = project.idl.load().unwrap().interface;
    let tools: Vec<Tool> = project.tools(&interface).unwrap();
    let paths = [
        "probe/control.ite",
        "probe/values.ite",
        "probe/streams.ite",
        "invalid/flow.ite",
        "invalid/values.ite",
    ];
    let texts =
        paths.map(|path| std::fs::read_to_string(repository().join("tests").join(path)).unwrap());
    let (mut random, mut compiled) = (Rng::with_seed(2), 0);
    for text in texts.iter().cycle().take(1500) {
        let source =
            Source::new("a.ite", mutate(text, &mut random) + "\nmacro note(text: string) { }");
        let tokens = ite_lang::syntax::parse(&source, 0).tokens;
        assert_eq!(
            tokens.iter().map(|token| &source.text[token.range()]).collect::<String>(),
            source.text
        );
        let files = vec![TestFile { source, folder: String::new(), selected: true }];
        match ite_lang::compile(Project {
            interface: interface.clone(),
            tools: tools.clone(),
            files,
            ..Project::default()
        }) {
            Ok(_) => compiled += 1,
            Err(errors) => assert!(
                errors.iter().all(|error| error.place.is_some())
                    && errors.render(false).contains("a.ite:")
            ),
        }
    }
    assert!(compiled > 50, "only {compiled} mutants were valid");
}

#[test]
fn mutated_idl_links_or_is_refused_with_a_position() {
    let (scratch, mut random) = (Scratch::new(), Rng::with_seed(3));
    let paths = [
        "probe/probe.proto",
        "probe/legacy.proto",
        "cases/idl/annotated.proto",
        "invalid/limits.proto",
        "omg/goods.idl",
        "cases/idl/annotated.idl",
    ];
    for path in paths.iter().cycle().take(1000) {
        let name = path.rsplit('/').next().unwrap();
        scratch.write(
            name,
            mutate(
                &std::fs::read_to_string(repository().join("tests").join(path)).unwrap(),
                &mut random,
            ),
        );
        match ite_codegen::Idl::new(vec![scratch.path(name)], Vec::new()).load() {
            Ok(loaded) => drop(
                ite_codegen::emit::crate_output(
                    &loaded,
                    &[],
                    &Default::default(),
                    &scratch.path("out"),
                )
                .unwrap(),
            ),
            Err(errors) => assert!(errors.iter().all(|error| error.place.is_some()), "{errors}"),
        }
    }
}

#[test]
fn limits_are_refused() {
    let doubling = |line: fn(usize) -> String| (0..40).map(line).collect::<String>();
    let macros = doubling(|n| format!("macro m{n}() {{ m{0}(); m{0}() }}\n", n + 1))
        + "macro m40() { }\ntest \"t\" { m0() }";
    let chain = (0..1000).map(|n| format!("const C{n} = C{}\n", n + 1)).collect::<String>()
        + "const C1000 = 1";
    let project = project_with("");
    for (text, cause) in [
        (format!("test \"t\" {{ assert {} }}", "(".repeat(100_000)), "nested more than 128 deep"),
        (
            format!("test \"t\" {{ assert 1{} }}", " + 1".repeat(100_000)),
            "nested more than 128 deep",
        ),
        (format!("test \"t\" {{ {} }}", "if true {".repeat(100_000)), "nested more than 128 deep"),
        (format!("test {}", "\"${".repeat(100_000)), "does not end"),
        (macros, "more than 500000 nodes"),
        (chain, "nested more than 256 deep"),
    ] {
        project.write("a.ite", text).ite("check").exits(2).says(cause);
    }
    project
        .write("a.proto", "message M {".repeat(100_000))
        .ite("blocks a.proto")
        .exits(2)
        .says("nested more than 32 deep");
}
