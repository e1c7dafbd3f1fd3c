//! The file stays the only truth.

use super::{BOILS, TEST_FILE, kettle};
use crate::support::studio::{Client, Reply, Studio};

const PAGE: &str = "/edit?file=first.ite&item=0";

fn edit(client: &Client, page: &Reply, fields: &[(&str, &str)]) -> Reply {
    let place =
        [("file", TEST_FILE), ("item", "0"), ("version", page.values("data-version=\"")[0])];
    client.post("/edit", &[fields, &place].concat())
}

const WAIT: [(&str, &str); 3] = [("do", "add"), ("at", "end"), ("text", "wait 1ms")];

#[test]
fn a_file_that_changed_outside_is_reloaded_and_never_overwritten() {
    let project = kettle(BOILS);
    let studio = Studio::start(&project, "");
    let owner = studio.owner();
    edit(&owner, &owner.get(PAGE), &WAIT).is(303);
    let (page, stamp, theirs) =
        (owner.get(PAGE), owner.get("/stamp").body, BOILS.replace("100", "99"));
    assert_eq!(page.values("data-stamp=\""), [&stamp]);

    project.write(TEST_FILE, &theirs);
    assert_ne!(owner.get("/stamp").body, stamp);
    edit(&owner, &page, &WAIT).is(409);
    edit(&owner, &page, &[("do", "undo")]).is(409);
    owner
        .post(
            "/text",
            &[("file", TEST_FILE), ("version", page.values("data-version=\"")[0]), ("text", "")],
        )
        .is(409);
    edit(&owner, &owner.get(PAGE).says("degrees: 99"), &[("do", "undo")]).is(303);
    assert_eq!(project.read(TEST_FILE), theirs);

    project.replace("kettle.proto", "range 40 100", "range 40 50");
    owner.get(PAGE).says("99 is outside the range").says("wrong");
}

#[test]
fn edits_keep_the_encoding_and_can_be_undone_and_redone() {
    let project = kettle("");
    let studio = Studio::start(&project, "");
    let (owner, read) = (studio.owner(), || std::fs::read(project.path(TEST_FILE)).unwrap());
    let windows = |text: &str| format!("\u{feff}// größer\n{text}").replace('\n', "\r\n");
    let encodings: [fn(String) -> Vec<u8>; 2] =
        [String::into_bytes, |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect()];
    for encode in encodings {
        let [before, after] =
            [BOILS, &BOILS.replace("\n}", "\n    wait 1ms\n}")].map(|text| encode(windows(text)));
        project.write(TEST_FILE, &before);
        for (fields, expected) in [
            (&WAIT[..], &after),
            (&[("do", "undo")], &before),
            (&[("do", "undo")], &before),
            (&[("do", "redo")], &after),
        ] {
            edit(&owner, &owner.get(PAGE), fields).is(303);
            assert_eq!(read(), *expected);
        }
    }
    let latin = [b"// gr\xf6\xdfer\n", BOILS.as_bytes()].concat();
    project.write(TEST_FILE, &latin);
    edit(&owner, &owner.get(PAGE), &WAIT).is(422).says("save the file as UTF-8");
    assert_eq!(read(), latin);
}

#[test]
fn a_rule_is_made_from_a_pattern_and_lights_the_path_that_breaks_it() {
    let project = kettle(
        "test \"t\" {\n    kettle.Heat(degrees: 50)\n    kettle.IsHot()\n    kettle.Heat(degrees: 50)\n    kettle.GetDisplay()\n}\n",
    );
    let studio = Studio::start(&project, "");
    let owner = studio.owner();
    let fields = [
        ("file", "rules"),
        ("name", "look"),
        ("pattern", "response"),
        ("first", "kettle.Heat"),
        ("second", "kettle.GetDisplay"),
        ("all", "degrees"),
    ];
    let listed = owner.submit("/rules", &fields).says("In every test, for every degrees, every kettle.Heat(degrees: degrees) is followed, sooner or later, by kettle.GetDisplay.");
    assert_eq!(
        project.read("rules.ite"),
        "rule \"look\" forall degrees { response(kettle.Heat(degrees: degrees), kettle.GetDisplay) }\n"
    );
    project.ite("check").exits(1);

    let page = owner.get(PAGE).says("breaks the rule");
    let lit =
        page.body.lines().filter(|line| line.starts_with("<button") && line.contains(" lit\""));
    let lit: Vec<_> = lit
        .map(|line| line.split("aria-label=\"").nth(1).unwrap().split('"').next().unwrap())
        .collect();
    assert_eq!(
        lit,
        [
            "Start",
            "After Start",
            "kettle.Heat",
            "After kettle.Heat",
            "kettle.IsHot",
            "On false of kettle.IsHot",
            "Add cleanup",
            "End"
        ]
    );

    let link = listed.values("<a class=\"button\" href=\"")[0].replace("&#38;", "&");
    let filled: Vec<(String, String)> =
        serde_urlencoded::from_str(link.split_once('?').unwrap().1).unwrap();
    let changes =
        [("scope", "after until"), ("start", "kettle.IsHot"), ("end", "fail"), ("tags", "@a, b")];
    let all: Vec<_> =
        changes.into_iter().chain(filled.iter().map(|(name, value)| (&**name, &**value))).collect();
    owner.submit("/rules", &all).says("In every test tagged @a or @b, for every degrees, from each kettle.IsHot to the next fail or else the end, every");
    assert_eq!(
        project.read("rules.ite"),
        "rule \"look\" on @a @b forall degrees { response(kettle.Heat(degrees: degrees), kettle.GetDisplay, after: kettle.IsHot, until: fail) }\n"
    );
    owner
        .post(
            "/rules",
            &[
                ("file", "rules"),
                ("name", "x"),
                ("pattern", "absence"),
                ("first", "kettle.Heat"),
                ("first.with", "degres: 1"),
            ],
        )
        .is(422)
        .says("degrees");
}

#[test]
fn a_form_that_would_break_its_test_is_refused() {
    let project = kettle(BOILS);
    let studio = Studio::start(&project, "");
    let (owner, at) = (studio.owner(), format!("s{}", BOILS.find("kettle").unwrap()));
    edit(&owner, &owner.get(PAGE), &[("do", "form"), ("at", &at), ("x.m.timeout", "5")])
        .is(422)
        .says("duration");
    assert_eq!(project.read(TEST_FILE), BOILS);
}

#[test]
fn a_model_is_drawn() {
    let project = kettle(BOILS);
    project.write(
        "models/m.dot",
        "digraph { __start0 -> a; a -> b [label=\"<x> / y\"]; b -> a [label=\"<x> / z\"] }",
    );
    Studio::start(&project, "")
        .owner()
        .get("/models")
        .says("2 states and 2 transitions")
        .says("&#60;x&#62;");
}
