//! Rules and built-in checks, from text to verdict.

use crate::support::{Scratch, repository};

fn project() -> Scratch {
    let project = Scratch::new();
    project.write("a.proto", "syntax = 'proto3'; import 'google/protobuf/wrappers.proto'; message N { int32 n = 1; N inner = 2; bool on = 3; }
        service S { rpc take(N) returns (N); rpc give(N) returns (N); rpc other(N) returns (N);
        rpc ok(N) returns (google.protobuf.BoolValue); rpc flow(stream N) returns (stream N); }");
    project.write(
        "ite.toml",
        "idl = ['a.proto']\n[tools.s]\nprotocols = ['S']\n[tools.u]\nprotocols = ['S']",
    );
    project
}

/// `holds`, `broken` or `unproven`, or else the first error.
fn judge(project: &Scratch, rule: &str, body: &str) -> String {
    project.write("a.ite", format!("pattern paired(a, b) {{ response(a, b) && precedence(a, b) }}\nrule \"r\" {rule}\ntest \"t\" {{\n{body}\n}}"));
    let finished = project.ite("check --format json");
    let report = finished.json();
    let all = report["diagnostics"].as_array().unwrap();
    match finished.status {
        0 if all.iter().any(|own| own["rule"] == "r") => "unproven".to_owned(),
        0 => "holds".to_owned(),
        1 => "broken".to_owned(),
        _ => all.iter().find(|own| own["severity"] == "error").unwrap()["message"].to_string(),
    }
}

#[test]
fn each_rule_has_its_verdict_on_each_test() {
    let (answered, balanced) = (
        "forall n { response(take(n: n), give(n: n)) }",
        "forall n { balance(take(n: n), give(n: n)) }",
    );
    let cases = [
        (answered, "s.take(n: 1); s.give(n: 1)", "holds"),
        (answered, "s.take(n: 1); s.give(n: 2)", "broken"),
        (answered, "s.take(); assert len(uuid()) == 1; s.give()", "broken"),
        (answered, "s.take(n: 1); s.ok() } finally { s.give(n: 1)", "holds"),
        (answered, "for n in [1, 2] { s.take(n: n); defer { s.give(n: n) }; s.ok() }", "holds"),
        (answered, "for n in [1, 2] { s.take(n: n) }; s.give(n: 1)", "broken"),
        (
            answered,
            "let r = s.other(); repeat r.n { let k = s.other(); s.take(n: k.n); defer { s.give(n: k.n) }; defer { s.other() } }",
            "holds",
        ),
        ("{ bounded(give, 5) }", "let r = s.other(); repeat r.n { defer { s.give() } }", "broken"),
        (answered, "let n = 1; s.take(n: n); n = n + 1; s.give(n: n)", "broken"),
        (answered, "let r = s.other(); s.take(n: r.n + 1); s.give(n: r.n + 1)", "holds"),
        (answered, "let r = s.other(); s.take(n: r.n)", "broken"),
        (answered, "let r = s.other(); s.take(n: r.n); s.give(n: 1)", "unproven"),
        (answered, "let r = s.other(); s.take(n: r.n); r = s.other(); s.give(n: r.n)", "unproven"),
        (answered, "while s.ok() { let r = s.other(); s.take(n: r.n); s.give(n: r.n) }", "holds"),
        (
            answered,
            "let r = s.other(); s.take(n: r.n); while s.ok() { r = s.other(); s.take(n: r.n) }; s.give(n: r.n)",
            "unproven",
        ),
        (answered, "let n = 0; while s.ok() { s.take(n: n); s.give(n: n); n = n + 1 }", "holds"),
        (balanced, "s.take(); s.other(); s.give()", "broken"),
        (balanced, "let r = s.take(); let n = 1 / r.n; s.give()", "broken"),
        (balanced, "let r = s.take(); let n = r.n / 2; s.give()", "holds"),
        ("exists b { absence(take(on: b)) }", "s.take(on: true); s.take()", "broken"),
        (balanced, "s.take(); defer { s.give() }; s.other()", "holds"),
        (balanced, "s.take(); defer { s.give() }; s.take()", "broken"),
        ("{ bounded(take, 3) }", "repeat 3 { s.take() }", "holds"),
        ("{ bounded(take, 5) }", "repeat 3 { repeat 2 { s.take() } }", "broken"),
        ("{ bounded(take, 50) }", "while s.ok() { s.take() }", "broken"),
        ("{ existence(take) }", "repeat 1000000000 { s.take() }", "holds"),
        ("{ existence(take) }", "repeat 0 { s.take() }", "broken"),
        ("{ precedence(take, give) }", "defer { s.give() }; defer { s.take() }", "holds"),
        ("{ precedence(take, give) }", "defer { s.take() }; defer { s.give() }", "broken"),
        (
            "exists n { existence(take(n: n)) && existence(give(n: n)) }",
            "if s.ok() { s.take(n: 1); s.give(n: 1) } else { s.take(n: 2); s.give(n: 2) }",
            "holds",
        ),
        ("exists n { always (take -> take(n: n)) }", "s.take(n: 1); s.take(n: 2)", "broken"),
        (
            "{ always forall n { take(n: n) -> next give(n: != n) } }",
            "s.take(n: 1); s.give(n: 2)",
            "holds",
        ),
        ("forall t { paired(t.take, t.give) }", "s.take(); u.give()", "broken"),
        ("forall t { paired(t.take, t.give) }", "for t in [s, u] { t.take(); t.give() }", "holds"),
        (
            "forall n { response(take(inner: { n: n }), give(n: n)) }",
            "s.take(inner: { n: 4 }); s.give(n: 4)",
            "holds",
        ),
        ("{ absence(u.take(n: > 1)) }", "s.take(n: 2); u.take(n: 1)", "holds"),
        ("{ always (ok -> [false] fail) }", "s.ok(); s.other()", "holds"),
        ("{ always (ok -> [false] fail) }", "not s.ok(); s.other()", "broken"),
        ("{ always (take -> next true) }", "s.take()", "broken"),
        ("{ !give until take || take && give }", "s.take(); s.give()", "holds"),
        ("{ absence(give, after: take, until: other) }", "s.take(); s.other(); s.give()", "holds"),
        ("{ exclusive(take, give) }", "s.take(); if s.ok() { s.give() }; s.take()", "broken"),
        ("on @lab { absence(take) }", "s.take()", "holds"),
        ("each take { n < 2 }", "for n in [1, 2] { s.take(n: n) }", "broken"),
        ("each S.* { n < 2 }", "let r = s.other(); s.take(n: r.n)", "unproven"),
        ("each u.* { n => 0 | 1 }", "s.take(n: 5); u.give(n: 1)", "holds"),
        ("each * { m < 2 }", "", "`m` is not defined"),
        ("{ absence(tkae) }", "", "no block `tkae`"),
        ("{ absence(take(m: 1)) }", "", "no parameter `m`"),
        ("{ respones(take, give) }", "", "no pattern `respones`"),
        ("{ true }", "stop; s.take()", "never be reached"),
        ("{ true }", "if 1 > 2 { s.take() } else { s.give() }", "holds"),
        ("{ true }", "while true { s.take() }", "no way to its end"),
        ("{ true }", "let f = s.flow(); if s.ok() { close f }; send f()", "may be closed"),
        ("{ true }", "repeat 2 { let f = s.flow(); send f(); close f; expect f end }", "holds"),
    ];
    let project = project();
    let wrong: Vec<_> = cases
        .iter()
        .map(|(rule, body, expected)| (rule, body, expected, judge(&project, rule, body)))
        .filter(|(_, _, expected, found)| !found.contains(**expected))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    project
        .write("a.ite", "rule \"r\" { response(take, give) }\ntest \"t\" { s.give() }")
        .ite("check")
        .exits(0)
        .says("no test triggers")
        .says("checks nothing");
}

#[test]
fn many_branches_are_cheap_and_a_formula_that_blows_up_is_refused() {
    let (project, rule) = (project(), "forall n { response(take(n: n), give(n: n)) }");
    let branches: String = (0..200)
        .map(|n| format!("if s.ok() {{ s.take(n: {n}); s.give(n: {n}) }} else {{ s.other() }}\n"))
        .collect();
    assert_eq!(judge(&project, rule, &branches), "holds");
    assert_eq!(judge(&project, rule, &branches.replace("s.give(n: 150)", "")), "broken");
    let choices = "if s.ok() { s.take() } else { s.give() }\n".repeat(100);
    let remembers =
        format!("{{ eventually (take && {} take) || !eventually other }}", "next ".repeat(60));
    assert!(judge(&project, &remembers, &choices).contains("too large"));
}

#[test]
fn the_forgotten_pot_is_reported_with_its_path_and_is_not_run() {
    let project = Scratch::new();
    for part in ["ite.toml", "idl", "tests"] {
        project.copy(&repository().join("generated-example").join(part), part);
    }
    assert_eq!(project.ite("check").exits(0).errors, "");
    project.ite("fmt --check").exits(0);
    project.write("a.ite", "macro full() {\nmachine.isFull(number: 1)\n}\ntest \"<forgets>\" {\nmachine.brew(number: 1)\nfull()\nmachine.getCoffee(number: 1)\n}");
    let report = project.ite("check --format json").exits(1).json();
    let breach = &report["diagnostics"][0];
    let path: Vec<_> = breach["path"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| format!("{} {}", step["line"], step["branch"].as_str().unwrap()))
        .collect();
    assert_eq!(
        (breach["rule"].as_str(), path.join(", ").as_str()),
        (Some("a brewed pot is taken"), "5 default, 2 false, 2 default")
    );
    project.ite("run").exits(1).says("for n = 1").says("in `full` called at a.ite:6");
    assert!(!project.path(".ite-runs").exists());
    project
        .ite("graph a.ite --format dot")
        .exits(0)
        .says("[label=\"false\", color=red")
        .says("getCoffee(number: 1)\"]");
    project.ite("graph a.ite").exits(0).says("&#60;forgets&#62;").says("<g class=\"on\">");
    project.ite("graph a.ite --rule pot").exits(2).says("breaks no rule");
    project.ite("fmt --check").exits(1).says("a.ite");
    project.ite("fmt").exits(0);
    assert!(project.read("a.ite").contains("\n    full()\n"));
}
