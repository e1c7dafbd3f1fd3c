//! Annotations and the descriptors of blocks.

use serde_json::{Value, json};

use crate::support::Scratch;

fn blocks(scratch: &Scratch, file: &str) -> Vec<Value> {
    scratch.ite(&format!("blocks {file} --format json")).exits(0).json()["protocols"][0]["blocks"]
        .as_array()
        .unwrap()
        .clone()
}

fn summary(blocks: &[Value]) -> Vec<String> {
    let line = |block: &Value| {
        ["kind", "name", "comparison"]
            .map(|key| block[key].as_str().unwrap_or(""))
            .join(" ")
            .trim()
            .to_owned()
    };
    blocks.iter().map(line).collect()
}

#[test]
fn the_annotated_case_gives_its_blocks() {
    let cases = Scratch::copy_of("tests/cases/idl");
    let blocks = blocks(&cases, "annotated.proto");
    let expected = [
        "action Heat",
        "check IsHot",
        "check checkDisplay equality",
        "action Descale",
        "check checkLevel equality",
        "check checkBand custom",
    ];
    assert_eq!(summary(&blocks), expected);
    let parameters = json!([
        { "name": "mode", "type": "string", "cases": ["boil", "simmer", "keep warm"], "default": "boil" },
        { "name": "label", "type": "string", "doc": "case: upper or lower" },
        { "name": "note", "type": "string", "doc": "Use case: a line for the log." },
        { "name": "degrees", "type": "int32", "range": [40, 100] },
    ]);
    assert_eq!(blocks[0]["params"], parameters);
    assert_eq!(
        (&blocks[0]["branches"], &blocks[1]["branches"]),
        (&json!(["default"]), &json!(["true", "false"]))
    );
    assert_eq!(
        (&blocks[3]["timeout"], &blocks[4]["timeout"], &blocks[5]["method"]),
        (&json!("5m"), &Value::Null, &json!("GetLevel"))
    );

    let sib = "SIB Heat\nCLS Kettle\nPAR toolName STR 40 \"Kettle\"\nPAR commandName STR 40 \"Heat\"\n\
               PAR OPT mode SEL \"boil\" \"simmer\" \"keep warm\" END 1\nPAR OPT label STR 2147483647 \"\"\n\
               PAR OPT note STR 2147483647 \"\"\nPAR OPT degrees NUM 40 100 40\nBR default\n\nSIB IsHot\n";
    cases.ite("blocks annotated.proto --format sib").exits(0).says(sib).says("BR true\nBR false\n");
}

#[test]
fn annotations_find_their_declarations() {
    let scratch = Scratch::new();
    scratch.write(
        "a.proto",
        r#"syntax = "proto3";
        import "google/protobuf/wrappers.proto";
        service S {
          rpc GetTray(M) returns (One);
          /**
             boolean checkTray (in string size);
             boolean checkOther (in string size); */
          /** boolean checkWide (in long long count); */
          // @ite hidden
          rpc Secret(M) returns (M);
          rpc Toggle(M) returns (google.protobuf.BoolValue) { // @ite action
            option deprecated = true;
          }
          // Prose about `@ite hidden`, by ann@ite.example.
          /** boolean flags are not used here. */
          // @ite check boolean checkCount(in long count)
          // @ite action
          rpc Look(M) returns (Two);
          rpc Watch(M) returns (stream M);
        }
        message One { string text = 1; }
        message Two { string text = 1; sint32 count = 2; }
        message M {
          /* @ite secret */ string a = 1; string b = 2; /** case: x "y, \"z\"" */
          // The size. @ite range -1 1.5 @ite default 1
          double c = 3;
          int32 d = 4 [
            deprecated = true
          ]; /** case: 3, 4 */
          string e = 5; // @ite hidden
        }"#,
    );
    let blocks = blocks(&scratch, "a.proto");
    let expected = [
        "check checkTray equality",
        "check checkOther custom",
        "check checkWide custom",
        "action Toggle",
        "action Look",
        "check checkCount equality",
        "stream Watch",
    ];
    assert_eq!(summary(&blocks), expected);
    let parameters = json!([
        { "name": "a", "type": "string", "secret": true },
        { "name": "b", "type": "string", "cases": ["x", "y, \"z\""], "default": "x" },
        { "name": "c", "type": "double", "range": [-1.0, 1.5], "default": 1.0, "doc": "The size." },
        { "name": "d", "type": "int32", "cases": [3, 4], "default": 3 },
    ]);
    assert_eq!(blocks[3]["params"], parameters);
}
