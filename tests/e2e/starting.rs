//! `ite init`, `ite mock` and the catalogue.

use crate::support::Scratch;

#[test]
fn a_new_project_runs_and_overwrites_nothing() {
    let scratch = Scratch::new();
    scratch.ite("init").exits(0);
    scratch.ite("run").exits(0).says("2 passed");
    scratch.replace("mock.ite", "false then true", "false");
    scratch.replace("first.ite", "2s", "20ms");
    scratch.ite("run").exits(1).says("`IsHot`");
    scratch.ite("init").exits(2).says("exists already");
    scratch.write("other/first.ite", "mine").ite("init other").exits(2);
    assert!(scratch.read("other/first.ite") == "mine" && !scratch.path("other/ite.toml").exists());
    scratch.ite("blocks --format markdown").exits(0).says("Heat").says("boil").says("40 to 100");
}

#[test]
fn the_calls_that_a_first_test_suggests_run_against_the_mock() {
    let scratch = Scratch::copy_of("tests/cases/idl");
    for (index, idl) in [
        "annotated.proto",
        "annotated.idl",
        "diamond_import.proto",
        "map_fields.proto",
        "well_known_rpc_types.proto",
    ]
    .iter()
    .enumerate()
    {
        scratch.ite(&format!("init p{index} --idl {idl}")).exits(0);
        // Nothing listens, so this passes only if it calls nothing.
        scratch.ite(&format!("run p{index}")).exits(0).says("1 passed");
        let first = format!("p{index}/first.ite");
        let text = scratch.read(&first);
        let (head, calls) = text.split_once("For example:").unwrap();
        scratch.write(&first, head.to_owned() + &calls.replace("// ", ""));
        let finished = scratch.ite(&format!("run p{index} --profile mock"));
        assert!(finished.status <= 1, "{idl}: {finished:?}");
    }
}

#[test]
fn a_mock_answers_every_sort_of_method() {
    let project = Scratch::new();
    project.write("a.proto", "syntax = 'proto3'; message N { int32 n = 1; }
        service S { rpc One(N) returns (N); rpc Other(N) returns (N); rpc Down(N) returns (stream N);
        rpc Up(stream N) returns (N); rpc Both(stream N) returns (stream N); }");
    project.write("ite.toml", "idl = ['a.proto']\n[tools.s]\nprotocols = ['S']\ncommand = ['ite', 'mock', '--listen', '{port}']");
    project.write(
        "a.ite",
        r#"const STEP = 10
mock s {
    One(n: 1) => { n: request.n + STEP } then error ABORTED "no ${request.n}"
    Down() => [{ n: 1 }, { n: 2 }, error DATA_LOSS]
    Up() => request
    Both() => [request, { n: -request.n }]
}
test "t" {
    s.One(n: 1) => { n: 11 }
    repeat 2 { s.One(n: 1) => error ABORTED ~ "^no 1$" }
    s.One(n: 2) => error UNIMPLEMENTED
    s.Other(n: 2) => { n: 0 }
    let down = s.Down()
    expect next down => { n: 1 }
    expect next down => { n: 2 }
    expect down => error DATA_LOSS
    let up = s.Up(n: 1)
    send up(n: 5)
    close up
    expect up => { n: 5 }
    let both = s.Both(n: 3)
    expect both => { n: -3 }
}"#,
    );
    project.ite("run").exits(0).says("1 passed");
    project.replace("a.ite", "{ n: 2 }, error", "{ m: 2 }, error");
    project.ite("check").exits(2).says("a.ite:4:");
}
