//! The front end for OMG IDL.

use ite_core::interface::omg::{Body, Type};
use serde_json::{Value, json};

use crate::support::{Scratch, repository};

fn names(protocol: &Value) -> Vec<String> {
    let blocks = protocol["blocks"].as_array().unwrap().iter();
    blocks
        .map(|block| {
            format!("{} {}", block["kind"].as_str().unwrap(), block["name"].as_str().unwrap())
        })
        .collect()
}

#[test]
fn the_annotated_case_gives_its_blocks() {
    let cases = Scratch::copy_of("tests/cases/idl");
    let protocols = &cases.ite("blocks annotated.idl --format json").exits(0).json()["protocols"];
    assert_eq!(protocols.as_array().unwrap().len(), 1);
    assert_eq!(
        names(&protocols[0]),
        ["action open", "action feed", "check isJammed", "check checkTray"]
    );
    assert_eq!(protocols[0]["blocks"][1]["params"][0]["cases"], json!(["A4", "A5", "Letter"]));
    assert_eq!(protocols[0]["blocks"][3]["comparison"], "equality");
    cases.ite("blocks annotated.idl --format sib").says("SIB checkTray\nCLS Printer\n");
    cases.ite("blocks invalid_redefinition.idl").exits(2).says("invalid_redefinition.idl:4:");
}

#[test]
fn inherited_blocks_bounds_and_skipped_methods_are_listed() {
    let project = Scratch::copy_of("tests/omg");
    let till = &project.ite("blocks --format json").exits(0).json()["protocols"][3];
    assert_eq!(
        (&till["name"], &till["repository_id"]),
        (&json!("Shop::Till"), &json!("IDL:Shop/Till:1.2"))
    );
    assert_eq!(
        names(till)[..6],
        [
            "action get_name",
            "action set_name",
            "check get_open",
            "action feel",
            "check checkStock",
            "action arrange"
        ]
    );
    assert_eq!(
        till["skipped"],
        json!([{ "name": "redeem", "reason": "it uses the valuetype `Goods::Voucher`" }])
    );
    project.ite("blocks shop.idl").exits(2).says("shop.idl:8:").says("the shop needs shelves");
    project.ite("blocks shop.idl -D SHELVES=3").exits(0).says("none    redeem");

    for (step, error) in [
        ("scan(value: { count: 65536 })", "0 to 65535"),
        ("scan(value: { name: \"123456789\" })", "maxlen 8"),
        ("scan(value: { grade: \"AB\" })", "maxlen 1"),
        ("scan(value: { code: hex\"00\" })", "the length 2"),
        ("arrange(value: [[1, 2, 3], [1, 2]])", "the length 3"),
        ("arrange(value: [[1, 2, 3], [1, 2, 32768]])", "-32768 to 32767"),
        ("tags(value: [\"abc\"])", "maxlen 2"),
        ("tags(value: [\"\", \"\", \"\"])", "maxlen 2"),
        ("price(percent: 101)", "0 to 100"),
        ("price(reduced: true)", "no parameter `reduced`"),
        ("pay(value: { cash: 1, card: \"c\" })", "members of the oneof"),
        ("ring() => error Closed", "does not raise `Closed`"),
        ("redeem()", "it uses the valuetype"),
    ] {
        project
            .write("shop.ite", format!("test \"t\" {{ shop.{step} }}"))
            .ite("check")
            .exits(2)
            .says(error);
    }
}

#[test]
fn the_interface_keeps_the_exact_types() {
    let project =
        ite_codegen::project::Project::open(&repository().join("tests/omg"), None).unwrap();
    let interface = project.idl.load().unwrap().interface;
    let short = Type::Integer { bits: 16, signed: true };
    assert_eq!(
        interface.omg["Shop::Shelves"].body,
        Body::Alias(Type::Array(Type::Array(short.into(), 3).into(), 2))
    );
    assert_eq!(interface.omg["Goods::Item"].repository_id, "IDL:example.org/Goods/Item:1.0");
    assert_eq!(interface.omg["Shop::Counter::Closed"].repository_id, "IDL:Shop/Counter/Closed:1.0");
    let Body::Union(_, members) = &interface.omg["Goods::Payment"].body else { panic!() };
    assert_eq!(
        members.iter().map(|member| &member.labels[..]).collect::<Vec<_>>(),
        [&[Some(1)][..], &[Some(2), Some(3)], &[None]]
    );
    let operation = |name: &str| {
        interface
            .methods
            .iter()
            .find(|method| method.name == name)
            .unwrap()
            .operation
            .as_ref()
            .unwrap()
    };
    assert!(operation("set_name").name == "_set_name" && operation("ring").oneway);
}

#[test]
fn constants_and_macros_have_the_values_of_c() {
    let scratch = Scratch::new();
    for (text, size, expected) in [
        ("const unsigned long N = ~0 >> 28;", "N", 15),
        ("const long A = 010 + 0x10; module M { const long A = ::A % 5 * 2 | 1; };", "M::A", 9),
        ("#define TWICE(x) ((x) + (x))\n#define N TWICE(TWICE(2)) - 1", "N", 7),
        ("#define F G\n#define G(a, ...) a * __VA_ARGS__", "F(2, 3)", 6),
        ("#define JOIN(a, b) a ## b\nconst long N2 = JOIN(1, 2);", "JOIN(N, 2)", 12),
        ("#define N N\nconst long N = 4;", "N", 4),
        (
            "#if 0\n don't\n#elif !defined N && (1 || 1 / 0) ? 2 >= 2 : 0\n#define N \\\n 5\n#else\n#define N 6\n#endif",
            "N",
            5,
        ),
        (
            "interface A { const long N = 1; }; interface B : A { const long N = 2; }; interface C : B, A { };",
            "C::N",
            2,
        ),
    ] {
        scratch.write("a.idl", format!("{text}\ninterface Z {{ void f(in string<{size}> s); }};"));
        let protocols = scratch.ite("blocks a.idl --format json").exits(0).json()["protocols"]
            .as_array()
            .unwrap()
            .clone();
        assert_eq!(
            protocols.last().unwrap()["blocks"][0]["params"][0]["maxlen"],
            expected,
            "{text}"
        );
    }
}

#[test]
fn mistakes_and_bombs_are_refused_at_their_line() {
    let doubling: String = (0..40).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    let pasting = "#define P(x) x ## x\n#define Q(x) P(x)\n".to_owned()
        + &"Q(".repeat(50)
        + "a"
        + &")".repeat(50);
    let typedefs: String =
        (0..100).map(|n| format!("typedef sequence<T{n}> T{};", n + 1)).collect();
    let scratch = Scratch::new();
    for (text, cause) in [
        ("struct S { Thing t; };", "`Thing` is not defined"),
        ("struct S { long a; }; struct s { long b; };", "only in letter case"),
        ("struct S { S inner; };", "only a sequence can hold it"),
        ("struct S { long string; };", "`_string`"),
        ("interface A; interface B : A { };", "has to be defined before"),
        ("interface A { void f(); }; interface B : A { void f(); };", "defined twice"),
        (
            "interface A { void f(); }; interface B { void f(); }; interface C : A, B { };",
            "would be inherited",
        ),
        (
            "interface A { typedef long T; }; interface B { typedef long T; }; interface C : A, B { T f(); };",
            "inherited more than once",
        ),
        ("interface A { oneway long f(); };", "has no result"),
        ("interface A { void f(long x); };", "`in`, `out` or `inout`"),
        ("struct S { long a; }; interface A { void f() raises (S); };", "no exception"),
        ("union U switch (long) { case 1: long a; case 1: long b; };", "used twice"),
        ("const short N = 40000;", "does not fit"),
        ("const long N = 1 / 0;", "no result"),
        ("typedef long A[0];", "an integer from 1"),
        ("interface A { void f(in short n); /* @ite range 0 40000 */ };", "outside the range"),
        ("interface A { void f() }; ", "expected `;`"),
        ("#if 1", "no `#endif`"),
        ("#include \"missing.idl\"", "cannot find"),
        ("#include \"a.idl\"", "need `#ifndef` guards"),
        (&(doubling + "M0"), "more than 2000000 tokens"),
        (&pasting, "more than 2000000 tokens"),
        (&"module m {".repeat(10_000), "nested more than 64"),
        (&format!("typedef {}", "sequence<".repeat(10_000)), "nested more than 64"),
        (&format!("const long N = {}", "-(".repeat(10_000)), "nested more than 64"),
        (&format!("typedef long T0; {typedefs}"), "nested more than 64"),
    ] {
        let line = 1 + text.lines().count();
        scratch
            .write("a.idl", format!("// A line before.\n{text}"))
            .ite("blocks a.idl")
            .exits(2)
            .says(cause)
            .says(&format!("a.idl:{line}:"));
    }
}

/// Runs one test against a mock of `M::B` with these replies.
fn run_mocked(idl: &str, replies: &str, steps: &str) -> crate::support::Finished {
    let project = Scratch::new();
    project
        .write("a.idl", idl)
        .write("a.ite", format!("mock b {{ {replies} }}\ntest \"t\" {{ {steps} }}"));
    project.write("ite.toml", "idl = ['a.idl']\n[tools.b]\nprotocols = ['M::B']\ncommand = ['ite', 'mock', '--listen', '{port}']");
    project.ite("run")
}

#[test]
fn exceptions_of_one_name_are_told_apart_by_their_scopes() {
    let idl = "module M { exception No {}; module X { exception No {}; }; interface B { void f() raises (No, X::No); void g(); }; };";
    let run = |steps| run_mocked(idl, "f() => error X::No", steps);
    run("b.f() => error M::X::No").exits(0);
    run("b.f() => error M::No").exits(1);
    run("b.f() => error No").exits(2).says("names several exceptions");
    run("b.g() => error M::No").exits(2).says("`g` does not raise `M::No`");
}

#[test]
fn a_secret_attribute_is_masked_when_it_is_read() {
    let idl = "module M { interface B { readonly attribute string pw; // @ite secret\n}; };";
    let finished =
        run_mocked(idl, "get_pw() => \"hunter\" + \"22\"", "b.get_pw() => \"x\"").exits(1);
    assert!(!finished.out.contains("hunter22"), "{}", finished.out);
}

#[test]
fn an_interfaces_annotations_go_with_its_inherited_methods() {
    let idl = "module M { /* @ite hidden */\ninterface A { void wipe(); }; interface B : A { void f(); }; };".replace("{ /*", "{\n/*");
    run_mocked(&idl, "", "b.f()").exits(0);
    run_mocked(&idl, "", "b.wipe()").exits(2).says("no block `wipe`");
}
