//! `ite diff`, before and after each kind of change.

use crate::support::Scratch;

const IDL: &str = r#"syntax = "proto3";
package shop;
service Till {
  rpc Sell(Sale) returns (Receipt);
  rpc Void(Ticket) returns (Ticket);
  rpc GetTotal(Ticket) returns (Total); /** boolean checkTotal (in long cents); */
}
message Sale {
  string item = 1; /** case: tea cake */
  int32 count = 2; // @ite range 1 9
  Kind kind = 3;
  string note = 4;
}
enum Kind { CASH = 0; CARD = 1; }
message Receipt { int32 price = 1; string text = 2; reserved 9; }
message Ticket {}
message Total { int32 cents = 1; }
"#;

const TESTS: &str = r#"macro sell(n: int) {
    till.Sell(item: "cake", count: n)
}
test "one" {
    let r = till.Sell(kind: CARD) => { price: 3 }
    assert r.text == "count"
    till.Void()
    till.checkTotal(cents: 3)
    sell(n: 8)
}
"#;

fn project() -> Scratch {
    let project = Scratch::new();
    project.write("shop.proto", IDL).write("a.ite", TESTS);
    project.write("ite.toml", "idl = ['shop.proto']\n[tools.till]\nprotocols = ['shop.Till']\naddress = '127.0.0.1:1'\n").commit();
    project
}

#[test]
fn each_kind_of_change_has_its_mark_and_its_steps() {
    // The old text and the new; then kind, subject, impact and the lines of the steps.
    let changes: &[(&str, &str, &str, &[u64])] = &[
        (
            "rpc Void",
            "rpc Open(Sale) returns (Sale); rpc Void",
            "added shop.Till.Open compatible",
            &[],
        ),
        ("rpc Void(Ticket) returns (Ticket);", "", "removed shop.Till.Void wire", &[7]),
        ("rpc Void", "rpc Cancel", "renamed shop.Till.Void wire", &[7]),
        ("returns (Ticket)", "returns (stream Ticket)", "retyped shop.Till.Void wire", &[7]),
        ("checkTotal", "checkSum", "renamed shop.Till.checkTotal tests", &[8]),
        ("note = 4;", "note = 4; bool gift = 5;", "added shop.Sale.gift compatible", &[]),
        (
            "note = 4;",
            "note = 4;\nbool gift = 5; // @ite required",
            "added shop.Sale.gift tests",
            &[5, 2],
        ),
        ("Kind kind = 3;", "reserved 3;", "removed shop.Sale.kind tests", &[5]),
        ("string note = 4;", "", "removed shop.Sale.note wire", &[]),
        ("int32 count", "int32 amount", "renamed shop.Sale.count tests", &[2]),
        ("int32 count", "int64 count", "retyped shop.Sale.count compatible", &[]),
        ("int32 count", "sint32 count", "retyped shop.Sale.count wire", &[5, 2]),
        ("count = 2", "count = 7", "changed shop.Sale.count wire", &[5, 2]),
        ("range 1 9", "range 1 5", "changed shop.Sale.count tests", &[9]),
        ("range 1 9", "range 0 99", "changed shop.Sale.count compatible", &[]),
        ("note = 4;", "note = 4; // @ite default x", "changed shop.Sale.note tests", &[5, 2]),
        ("tea cake", "tea cake bun", "added shop.Sale.item compatible", &[]),
        ("tea cake", "tea", "removed shop.Sale.item tests", &[2]),
        ("CARD = 1;", "CARD = 1; COUPON = 2;", "added shop.Kind.COUPON compatible", &[]),
        ("CARD = 1;", "", "removed shop.Kind.CARD wire", &[5]),
        ("CARD", "PLASTIC", "renamed shop.Kind.CARD tests", &[5]),
        ("CARD = 1", "CARD = 2", "changed shop.Kind.CARD wire", &[5, 2]),
        (
            "string note = 4;",
            "oneof o { string note = 4; }",
            "changed shop.Sale.note wire",
            &[5, 2],
        ),
        ("note = 4;", "note = 4; // @ite secret", "changed shop.Sale.note compatible", &[]),
        ("(Receipt);", "(Receipt); // @ite timeout 1s", "changed shop.Till.Sell tests", &[]),
        ("text = 2;", "text = 2; bool paid = 3;", "added shop.Receipt.paid compatible", &[]),
        ("string text = 2;", "", "removed shop.Receipt.text wire", &[6]),
        ("int32 price", "int32 cost", "renamed shop.Receipt.price tests", &[5]),
        ("int32 price", "double price", "retyped shop.Receipt.price wire", &[5, 2]),
        ("reserved 9;", "", "changed shop.Receipt wire", &[]),
    ];
    let project = project();
    project.ite("diff --against HEAD").exits(0).says("0 changes");
    for (old, new, change, lines) in changes {
        project.write("shop.proto", IDL).replace("shop.proto", old, new);
        let report = project
            .ite("diff --against HEAD --format json")
            .exits((!lines.is_empty()).into())
            .json();
        let all = |key: &str| report[key].as_array().unwrap().iter();
        let found: Vec<_> = all("changes")
            .map(|own| {
                ["kind", "subject", "impact"].map(|key| own[key].as_str().unwrap()).join(" ")
            })
            .collect();
        let steps: Vec<_> = all("diagnostics")
            .filter(|own| own["file"] == "a.ite")
            .map(|own| own["line"].as_u64().unwrap())
            .collect();
        assert_eq!((found, &steps[..]), (vec![change.to_string()], *lines), "{old} to {new}");
    }
}

#[test]
fn a_fix_replaces_the_names_and_no_other_byte() {
    let renamed =
        TESTS.replace("count:", "amount:").replace("CARD", "PLASTIC").replace("r.text", "r.words");
    let savers: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| [b"\xef\xbb\xbf// gr\xfc\xdfe\r\n", text.replace('\n', "\r\n").as_bytes()].concat(),
        |text| format!("\u{feff}// 😀\n{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for save in savers {
        let project = project();
        project.write(
            "shop.proto",
            IDL.replace("count", "amount").replace("CARD", "PLASTIC").replace("text", "words"),
        );
        project
            .write("a.ite", save(TESTS))
            .ite("diff --against HEAD --fix")
            .exits(0)
            .says("3 names rewritten");
        assert_eq!(std::fs::read(project.path("a.ite")).unwrap(), save(&renamed));
    }
}

#[test]
fn a_fix_reaches_into_constants() {
    let (project, text) =
        (project(), "const S: Sale = { count: 3 }\ntest \"t\" { till.Sell(count: S.count) }");
    project.write("a.ite", text).replace("shop.proto", "count", "amount");
    project.ite("diff --against HEAD --fix").exits(0);
    assert_eq!(project.read("a.ite"), text.replace("count", "amount"));
}

#[test]
fn an_uncertain_rename_is_left_to_the_user() {
    for (old, new) in
        [("int32 count = 2", "int64 amount = 2"), ("int32 count = 2", "int32 amount = 8")]
    {
        let project = project();
        project.replace("shop.proto", old, new);
        project
            .ite("diff --against HEAD --fix")
            .exits(1)
            .says("a.ite:2:")
            .says("called at a.ite:9");
        assert_eq!(project.read("a.ite"), TESTS);
    }
    let other = project();
    other.write(
        "shop.proto",
        IDL.replace("Sell(Sale)", "Sell(Other)")
            + "message Other { string a = 1; int32 b = 2; Kind c = 3; }",
    );
    other.ite("diff --against HEAD --fix").exits(1).says("0 names rewritten");
    project().ite("diff --against v9").exits(2).says("no revision `v9`");
}

#[test]
fn reordering_omg_members_breaks_the_wire_and_reordering_rust_fields_does_not() {
    let versions = [
        (
            "a.idl",
            "module m { struct S { long a; long b; }; interface T { S get(); }; };",
            "long a; long b;",
            "long b; long a;",
            1,
        ),
        (
            "a.rs",
            "#[protocol] mod m { struct S { a: i32, b: i32 } trait T { fn get(&self) -> S; } }",
            "a: i32, b: i32",
            "b: i32, a: i32",
            0,
        ),
    ];
    for (name, text, old, new, status) in versions {
        let project = Scratch::new();
        project.write(name, text).write("a.ite", "test \"t\" { t.get() }");
        project
            .write("ite.toml", format!("idl = ['{name}']\n[tools.t]\nprotocols = ['m.T']\n"))
            .commit();
        project.replace(name, old, new);
        project
            .ite("diff --against HEAD")
            .exits(status)
            .says(["0 changes", "breaks the wire"][status as usize]);
    }
}
