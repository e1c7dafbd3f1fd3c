#![allow(clippy::unwrap_used)]

use ite_lang::syntax::TokenKind;

use super::*;
use crate::workspace::Workspace;

const PROTO: &str = r#"syntax = "proto3";
package shop;
import "google/protobuf/wrappers.proto";
service Shop {
  rpc Add(Item) returns (Basket);
  rpc Pay(Item) returns (Basket);
  rpc Watch(Item) returns (stream Basket);
  rpc Has(Item) returns (google.protobuf.BoolValue);
  rpc Count(Item) returns (google.protobuf.Int32Value);
}
message Item {
  string name = 1;
  int32 count = 2; // @ite range 0 9
  string size = 3; // @ite case small large
  Price price = 4;
}
message Price { int64 cents = 1; double rate = 2; }
message Basket { int32 count = 1; string label = 2; Price total = 3; }
"#;

struct Bench {
    workspace: Workspace,
    _folder: tempfile::TempDir,
}

impl Bench {
    fn new() -> Bench {
        let folder = tempfile::tempdir().unwrap();
        let manifest = "idl = ['shop.proto']\n[tools.shop]\nprotocols = ['shop.Shop']\naddress = '127.0.0.1:1'";
        for (name, text) in [("shop.proto", PROTO), ("ite.toml", manifest), ("a.ite", "")] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Bench { workspace: Workspace::open(folder.path().canonicalize().unwrap()), _folder: folder }
    }

    fn compile(&self, text: &str) -> Compiled {
        let document = self.workspace.document("a.ite").unwrap();
        let compilation = Compilation { file: Some((&document, text)), is_confined: false };
        self.workspace
            .with_project(|project, interface, _| {
                compilation.compile(project, interface.clone(), ite_lang::trace)
            })
            .unwrap()
    }

    fn attempt(&self, text: &str, fields: &[(&str, &str)]) -> Outcome<(String, Option<usize>)> {
        let fields = fields
            .iter()
            .chain(&[("item", "0")])
            .map(|(name, value)| (name.to_string(), value.to_string()));
        apply(&self.compile(text), &Fields(fields.collect()))
    }

    /// A node is named by its letter and the text that starts at its offset, as in `s:shop.Add`.
    #[track_caller]
    fn edit(&self, text: &str, action: &str, at: &str, more: &[(&str, &str)]) -> Outcome<String> {
        let id = |name: &str| {
            name.split_once(':').map_or(name.to_owned(), |(letter, start)| {
                format!("{letter}{}", text.find(start).unwrap())
            })
        };
        let (at, to) = (
            id(at),
            more.iter().find(|(name, _)| *name == "to").map_or(String::new(), |(_, name)| id(name)),
        );
        Ok(self.attempt(text, &[&[("do", action), ("at", &at), ("to", &to)], more].concat())?.0)
    }

    /// Saves a form for a step that stands alone in a test, and gives the new step.
    #[track_caller]
    fn form(&self, step: &str, fields: &[(&str, &str)]) -> String {
        let edited = self
            .edit(&format!("test \"t\" {{\n{step}\n}}"), "form", &format!("s:{step}"), fields)
            .unwrap();
        assert!(!self.compile(&edited).analysis.errors.has_errors(), "{edited}");
        edited["test \"t\" {\n".len()..edited.len() - 2].to_owned()
    }
}

#[test]
fn a_step_is_added_in_the_style_of_its_file() {
    let bench = Bench::new();
    let add =
        |text, at| bench.edit(text, "add", at, &[("text", "repeat 2 {\n    pass\n}")]).unwrap();
    assert_eq!(add("test \"t\" {}", "g:}"), "test \"t\" {\n    repeat 2 {\n        pass\n    }\n}");
    assert_eq!(
        add("test \"t\" {\r\n\twait 1s // one\r\n\t// two\r\n\twait 2s\r\n}\r\n", "g:wait 2s"),
        "test \"t\" {\r\n\twait 1s // one\r\n\trepeat 2 {\r\n\t\tpass\r\n\t}\r\n\t// two\r\n\twait 2s\r\n}\r\n"
    );
    assert_eq!(
        add("test \"t\" {\n  stop\n} // end\n", "cleanup"),
        "test \"t\" {\n  stop\n} finally {\n  repeat 2 {\n    pass\n  }\n} // end\n"
    );
}

#[test]
fn a_step_on_a_false_branch_keeps_the_failure() {
    let (bench, text) = (Bench::new(), "test \"t\" {\n    shop.Has() // why\n    wait 1s\n}");
    let handled = bench.edit(text, "add", "f:shop.Has", &[("text", "shop.Pay()")]).unwrap();
    assert_eq!(
        handled,
        "test \"t\" {\n    if shop.Has() { // why\n    } else {\n        shop.Pay()\n        fail \"shop.Has is false\"\n        stop\n    }\n    wait 1s\n}"
    );
    assert_eq!(
        bench.edit(&handled, "unhandle", "s:if", &[]).unwrap(),
        "test \"t\" {\n    // why\n    shop.Has()\n    wait 1s\n}"
    );
    assert_eq!(
        bench.edit(&handled, "delete", "s:fail", &[]).unwrap(),
        "test \"t\" {\n    if shop.Has() { // why\n    } else {\n        shop.Pay()\n    }\n    wait 1s\n}"
    );
    let keeps = "test \"t\" {\n    let has = shop.Has()\n    assert has\n}";
    assert!(
        bench
            .edit(keeps, "add", "f:let", &[("text", "pass")])
            .unwrap_err()
            .message
            .contains("could not see `has`")
    );
}

#[test]
fn a_branch_is_connected_and_redirected() {
    let (bench, text) =
        (Bench::new(), "test \"t\" {\n    shop.Add()\n    shop.Pay()\n    shop.Has()\n}");
    let connected = bench.edit(text, "connect", "f:shop.Has", &[("to", "s:shop.Add")]).unwrap();
    let with = |above: &str, between: &str, jump: &str| {
        format!(
            "test \"t\" {{\n{above}    shop.Add()\n{between}    shop.Pay()\n    if shop.Has() {{\n    }} else {{\n        {jump}\n    }}\n}}"
        )
    };
    assert_eq!(connected, with("    step1:\n", "", "goto step1"));
    assert_eq!(
        bench.edit(&connected, "connect", "s:goto", &[("to", "s:shop.Pay")]).unwrap(),
        with("", "    step2:\n", "goto step2")
    );
    assert_eq!(
        bench.edit(&connected, "connect", "s:goto", &[("to", "end")]).unwrap(),
        with("", "", "stop")
    );
}

#[test]
fn a_form_changes_only_what_was_changed_in_it() {
    let bench = Bench::new();
    let unchanged = [
        ("v.p.name", "a"),
        ("f.p.count", "on"),
        ("x.p.count", "1+ 2"),
        ("v.p.size", ""),
        ("x.m.timeout", ""),
    ];
    assert_eq!(
        bench.form("shop.Add( name:r\"a\" , count: 1+ 2 )", &unchanged),
        "shop.Add( name:r\"a\" , count: 1+ 2 )"
    );
    for (step, fields, expected) in [
        (
            "shop.Add()",
            &[("v.p.name", "a\"${b}"), ("v.p.size", "\"large\"")][..],
            r#"shop.Add(name: "a\"\${b}", size: "large")"#,
        ),
        (
            "shop.Add(name: \"a\", count: 1,)",
            &[("v.p.count", ""), ("v.p.price.rate", ".5")],
            "shop.Add(name: \"a\", price: { rate: 0.5 })",
        ),
        (
            "shop.Add(price: { cents: 1 }, count: 1)",
            &[("v.p.price.cents", "")],
            "shop.Add(count: 1)",
        ),
        (
            "shop.Add(price: { cents: 1 })",
            &[("v.p.price.cents", ""), ("v.p.price.rate", "2")],
            "shop.Add(price: { rate: 2 })",
        ),
        (
            "shop.Add(\n    name: \"a\", // who\n    count: 1 // so many\n)",
            &[("v.p.name", ""), ("v.p.size", "\"small\"")],
            "shop.Add(\n    // who\n    count: 1, // so many\n    size: \"small\",\n)",
        ),
        (
            "shop.Add()",
            &[
                ("o.r.count", ">="),
                ("v.r.count", "2"),
                ("x.m.within", "2s"),
                ("x.m.timeout", "1s"),
                ("x.m.let", "b"),
            ],
            "let b = shop.Add() timeout 1s => { count: >= 2 } within 2s",
        ),
        (
            "let b = shop.Add() timeout 1s => { count: >= 2 }",
            &[("v.r.count", ""), ("x.m.timeout", ""), ("x.m.let", "")],
            "shop.Add()",
        ),
        (
            "shop.Add() => { count: 2 }",
            &[("o.r.label", "~"), ("v.r.label", "a.")],
            "shop.Add() => { count: 2, label: ~ \"a.\" }",
        ),
        (
            "shop.Add() => { count: 2 }",
            &[("v.e.error", "NOT_FOUND")],
            "shop.Add() => error NOT_FOUND",
        ),
        (
            "shop.Add() => error NOT_FOUND ~ \"x\"",
            &[("v.e.error", "NOT_FOUND"), ("v.p.count", "1")],
            "shop.Add(count: 1) => error NOT_FOUND ~ \"x\"",
        ),
        ("shop.Count() => 1", &[("o.r.", "<"), ("v.r.", "3")], "shop.Count() => < 3"),
        ("shop.Has()", &[("not", "on"), ("x.m.let", "h")], "let h = not shop.Has()"),
        ("let h = not shop.Has()", &[("x.m.let", "")], "shop.Has()"),
    ] {
        assert_eq!(bench.form(step, fields), expected);
    }
    for (field, value, cause) in [
        ("v.p.count", "10", "from 0 to 9"),
        ("v.p.count", "1) ; stop", "from 0 to 9"),
        ("v.p.size", "\"huge\"", "no case"),
        ("x.m.timeout", "1s, 2s", "takes one value"),
    ] {
        let refusal = bench
            .edit("test \"t\" { shop.Add() }", "form", "s:shop", &[(field, value)])
            .unwrap_err();
        assert!(refusal.message.contains(cause), "{}", refusal.message);
    }
}

#[test]
fn an_expect_has_a_form_and_a_renamed_result_keeps_its_uses() {
    let bench = Bench::new();
    let text = "test \"t\" { let w = shop.Watch(); expect next w => _; shop.Add(name: \"w\"); cancel w } finally { let w = 1 }";
    let fields = [("v.r.count", "2"), ("not", "on"), ("x.m.within", "1s")];
    assert_eq!(
        bench.edit(text, "form", "s:expect", &fields).unwrap(),
        text.replace("expect next w => _", "not expect next w => { count: 2 } within 1s")
    );
    assert_eq!(
        bench.edit(text, "form", "s:let w", &[("x.m.let", "all")]).unwrap(),
        "test \"t\" { let all = shop.Watch(); expect next all => _; shop.Add(name: \"w\"); cancel all } finally { let w = 1 }"
    );
    assert!(bench.edit(text, "form", "s:let w", &[("x.m.let", "shop")]).is_err());
}

#[test]
fn folding_passes_variables_in_and_one_out() {
    let bench = Bench::new();
    let text = "test \"t\" {\n    let n = 2\n    let old = shop.Add()\n    // fill\n    let b = shop.Add(name: \"${n}\") // it\n    shop.Pay(count: old.count)\n    assert b.count == 2\n}\n";
    let folded = bench.edit(text, "fold", "s:let b", &[("last", "3"), ("name", "fill")]).unwrap();
    assert_eq!(
        folded,
        "test \"t\" {\n    let n = 2\n    let old = shop.Add()\n    let b = fill(n: n, old: old)\n    assert b.count == 2\n}\n\n\
         macro fill(n: int, old: shop.Basket) {\n    // fill\n    let b = shop.Add(name: \"${n}\") // it\n    shop.Pay(count: old.count)\n    return b\n}\n"
    );
    assert!(!bench.compile(&folded).analysis.errors.has_errors());
    let refusal = |text: &str, at| {
        bench.edit(text, "fold", at, &[("last", "1"), ("name", "m")]).unwrap_err().message
    };
    assert!(
        refusal("test \"t\" { let n = 1; n = 2; assert n == 2 }", "s:n = 2")
            .contains("they change `n`")
    );
    assert!(
        refusal("test \"t\" { let a = 1; let b = 2; assert a < b }", "s:let a")
            .contains("both `a` and `b`")
    );
}

const TANGLED: &str = "// head\ntest \"t\" { // open\n    // above\n    shop.Add(name: \"ä\", /* inside */ count: 1) // behind\n\n    if shop.Has() { shop.Pay(); wait 1s } else if shop.Has(count: 2) {\n        // alone\n    }\n    again:\n    shop.Has(\n        count: 3, // three\n    )\n    repeat 2 { while shop.Has() { shop.Count() => 1 /* block */ } }\n    parallel { branch { shop.Add() } branch {} }\n    defer { shop.Has(count: 4) }\n    match pick() { a => shop.Add(), b => { pass } }\n    if shop.Has(count: 5) { goto again }\n} on failure { inconclusive } // tail\n\nmacro pick() { if shop.Has() { exit a }; exit b } // other\n";

#[test]
fn random_gestures_lose_no_comment_and_no_other_step() {
    let bench = Bench::new();
    let census = |text: &str, wanted: fn(TokenKind, &str) -> bool| {
        let tokens = syntax::tokenize(text, 0..text.len())
            .into_iter()
            .map(|token| (token.kind, &text[token.range()]));
        let mut found: Vec<String> = tokens
            .filter(|(kind, own)| wanted(*kind, own))
            .map(|(_, own)| own.trim_end().to_owned())
            .collect();
        found.sort();
        found
    };
    let comments = |text: &str| census(text, |kind, _| kind == TokenKind::Comment);
    let calls =
        |text: &str| census(text, |_, word| matches!(word, "Add" | "Pay" | "Has" | "Count"));
    let mut made = 0;
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let line_end = ["\n", "\r\n"][seed as usize % 2];
        let mut text = TANGLED.replace('\n', line_end);
        for _ in 0..12 {
            let compiled = bench.compile(&text);
            let trees = parse_all(&compiled);
            let diagram = View::of(&compiled, &trees, 0).unwrap().diagram();
            let [at, to] = [(); 2].map(|()| &diagram.nodes[random.usize(1..diagram.nodes.len())]);
            let action =
                random.choice(["add", "move", "move", "connect", "delete", "fold"]).unwrap();
            let (last, name) = (random.usize(0..6).to_string(), format!("m{}", random.u32(..)));
            let fields = [
                ("do", action),
                ("at", &at.id),
                ("to", &to.id),
                ("text", "wait 7ms"),
                ("last", &last),
                ("name", &name),
            ];
            let (edited, focus) = match bench.attempt(&text, &fields) {
                Ok(result) => result,
                Err(refusal) => {
                    assert!(
                        !refusal.message.contains("the edit was not made"),
                        "{fields:?}\n{text}\n{}",
                        refusal.message
                    );
                    continue;
                }
            };
            let context = format!("{fields:?}\n{text}\n{edited}");
            assert_eq!(comments(&edited), comments(&text), "{context}");
            assert!(action == "delete" || calls(&edited) == calls(&text), "{context}");
            assert!(
                action != "add" || edited[focus.unwrap()..].starts_with("wait 7ms"),
                "{context}"
            );
            assert!(!edited.replace(line_end, "").contains(['\r', '\n']), "{context}");
            assert!(
                edited.starts_with("// head") && edited.trim_end().ends_with("exit b } // other"),
                "{context}"
            );
            (text, made) = (edited, made + 1);
        }
    }
    assert!(made > 250, "{made}");
}

#[test]
fn moves_and_deletions_in_a_list_of_steps_are_those_of_a_list_of_lines() {
    let (bench, mut random) = (Bench::new(), fastrand::Rng::with_seed(1));
    let mut lines: Vec<String> =
        (0..40).map(|n| format!("\t// about {n}\n\twait {n}ms  // {n}\n")).collect();
    let file = |lines: &[String]| format!("test \"t\" {{\n{}}}\n", lines.concat());
    let call = |line: &str| line[line.find("wait").unwrap()..line.find("  //").unwrap()].to_owned();
    for _ in 0..60 {
        let (text, from, to) =
            (file(&lines), random.usize(..lines.len()), random.usize(..=lines.len()));
        let gap = format!("g:{}", lines.get(to).map_or("}".to_owned(), |line| call(line)));
        let moved = bench
            .edit(&text, "move", &format!("s:{}", call(&lines[from])), &[("to", &gap)])
            .unwrap();
        let line = lines.remove(from);
        lines.insert(to - usize::from(from < to), line);
        assert_eq!(moved, file(&lines));
        let added = bench.edit(&text, "add", &gap, &[("text", "pass")]).unwrap();
        assert_eq!(bench.edit(&added, "delete", "s:pass", &[]).unwrap(), text);
    }
}
