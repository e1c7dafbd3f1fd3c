//! `table("rows.csv")`

use crate::kettle::project;

const TEST: &str = r#"test "heats" for row in table("rows.csv") {
    kettle.Heat(label: row.label, degrees: row.top_degrees)
    kettle.IsHot() => row.hot
}
test "all in one" {
    for row in table("rows.csv") { if row.hot && row["Top Degrees"] != "" { assert row.top_degrees + 1 > 40 } }
}"#;

#[test]
fn cells_take_the_types_of_their_parameters_however_the_file_is_saved() {
    let (project, kettle) = project(TEST);
    let utf16: Vec<u8> = "\u{feff}label\ttop degrees\thot\r\n007\t50\ttrue\r\na, b\t\ttrue\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [&b"label,top_degrees,hot\n007,50,true\n\"a, b\",,true\n"[..], b"\xef\xbb\xbfKettles;;\r\n;;\r\nLabel;Top Degrees;HOT\r\n007; 50 ;TRUE\r\n;;\r\na, b;;TRUE\r\n", &utf16] {
        project.write("rows.csv", saved).ite("run").exits(0).says("heats (row = 2)").says("3 passed");
        let heated = std::mem::take(&mut *kettle.heated.lock().unwrap());
        assert_eq!((&heated[0], &*heated[1].0), (&("007".to_owned(), 50), "a, b"));
    }
}

#[test]
fn a_bad_table_is_refused_with_its_line_before_anything_runs() {
    let (project, kettle) = project(TEST);
    for (rows, cause, place) in [
        ("label,top_degrees,hot\na,50,true\nb,warm,true\n", "\"warm\" is no integer", "rows.csv:3"),
        ("label,top_degrees,hot\n\na,500,true\n", "outside the range", "rows.csv:3"),
        ("label,top_degrees,hot\na,5E+01,true\n", "plain digits", "rows.csv:2"),
        ("label,top_degree,hot\na,50,true\n", "did you mean `top_degree`", "rows.csv:1"),
        ("label,top_degrees,hot\na,50,true,x\n", "has 4 cells", "rows.csv:2"),
        ("label,top_degrees,hot\n", "has no row", "tests.ite:1"),
    ] {
        project.write("rows.csv", rows).ite("run").exits(2).says(cause).says(place);
    }
    assert!(kettle.labels().is_empty());
}

#[test]
fn a_table_that_was_typed_by_hand_or_exported_with_decimals_gives_the_same_requests() {
    let project = crate::support::Scratch::new();
    project.ite("init").exits(0);
    project.write("first.ite", r#"test "t" { for row in table("rows.csv") { kettle.Heat(mode: row.mode, degrees: row.degrees) }; pass }"#);
    for rows in [
        "degrees, mode\n50, simmer\n",
        "mode,degrees\n SIMMER ,50.0\n",
        "mode;degrees\nSimmer;50,00\n",
    ] {
        project.write("rows.csv", rows).ite("run --log l.itelog").exits(0);
        assert_eq!(
            project.log("l.itelog").requests(0, "Heat"),
            [r#"{ mode: "simmer", degrees: 50 }"#]
        );
    }
    project
        .write("rows.csv", "mode,degrees\nsimmer,50.000\n")
        .ite("check")
        .exits(2)
        .says("is no integer");
    project
        .write("rows.csv", "degrees, mode\n50, \"simmer\"\n")
        .ite("check")
        .exits(2)
        .says("no space between");
    project
        .write("first.ite", r#"test "t" { kettle.Heat(mode: "SIMMER", degrees: 50) }"#)
        .ite("check")
        .exits(2)
        .says("is not a case");
    project.replace("kettle.proto", "string mode", "string\u{a0}mode");
    project.ite("check").exits(2).says("U+00A0, and no plain space");
}
