//! The report service.

use std::sync::mpsc;

use super::{BOILS, TEST_FILE, kettle, log_of};
use crate::support::studio::Studio;

#[test]
fn a_killed_studio_loses_no_acknowledged_upload_or_comment() {
    let project = kettle(BOILS);
    let logs: Vec<_> = (0..12).map(|_| log_of(&project, "")).collect();
    let (mut runs, mut comments) = (Vec::new(), Vec::new());
    for (round, logs) in logs.chunks(4).enumerate() {
        let studio = Studio::start(&project, "");
        let (owner, (acknowledged, heard)) = (studio.owner(), mpsc::channel());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for (count, log) in logs.iter().cycle().enumerate() {
                    let Some(reply) = owner.upload(&[("log", log)]) else { break };
                    let id =
                        runs.push_mut(reply.is(303).header("location").replace("/run?id=", ""));
                    let text = format!("note-{round}-{count}.");
                    let Some(reply) = owner.attempt(
                        "POST",
                        "/comment",
                        format!("run={id}&text={text}").as_bytes(),
                    ) else {
                        break;
                    };
                    comments.push((reply.is(303).header("location").to_owned(), text));
                    acknowledged.send(()).unwrap();
                }
            });
            heard.iter().nth(round).unwrap();
            drop(studio);
        });
    }
    let studio = Studio::start(&project, "");
    let owner = studio.owner();
    assert!(runs.len() >= 6);
    runs.iter().for_each(|id| {
        drop(owner.get(&format!("/result?run={id}&position=0")).is(200).says("water is ready"))
    });
    comments.iter().for_each(|(page, text)| drop(owner.get(page).says(text)));
}

#[test]
fn an_upload_is_a_whole_run_or_is_refused() {
    let project = kettle(&format!("{BOILS}test \"second\" {{ fail }}"));
    let studio = Studio::start(&project, "");
    let (owner, [first, second]) =
        (studio.owner(), ["--shard 1/2", "--shard 2/2"].map(|options| log_of(&project, options)));
    let upload = |parts: &[(&str, &[u8])]| owner.upload(parts).unwrap();
    upload(&[("log", &first)]).is(422).says("the shard 2/2 is missing");
    upload(&[("log", b"<testsuites/>")]).is(422).says("sent.itelog: this is no run log");
    upload(&[("log", &first[..first.len() / 2])]).is(422);
    upload(&[]).is(422);
    for logs in [[&first, &second], [&second, &first]] {
        assert_eq!(upload(&[("log", logs[0]), ("log", logs[1])]).header("location"), "/run?id=1");
    }
    owner.get("/run?id=1").says("1 pass, 1 fail");
    let whole = log_of(&project, "--name boils");
    upload(&[("log", &whole[..whole.len() - 20])]).is(303);
    owner.get("/run?id=2").says("1 error").says("the log ends before this test does");
    assert_eq!(std::fs::read_dir(project.path(".ite-studio/logs")).unwrap().count(), 3);
}

#[test]
fn runs_are_searched_compared_and_found_flaky() {
    let project = kettle(&format!("{BOILS}test \"50%_off\" {{ pass }}"));
    let studio = Studio::start(&project, "");
    let owner = studio.owner();
    let answers = ["water is ready", "cold", "water is ready", "cold"];
    for (index, system) in ["v1", "v1", "v1", "v2"].into_iter().enumerate() {
        project.replace("mock.ite", answers[index.saturating_sub(1)], answers[index]);
        owner
            .upload(&[("system", system.as_bytes()), ("log", &log_of(&project, ""))])
            .unwrap()
            .is(303);
        assert_eq!(owner.get("/flaky").body.contains("water boils"), index >= 2);
    }
    owner.get("/flaky").says("2 of 3").lacks("50%");
    owner.submit("/run/status", &[("run", "2"), ("status", "accepted")]).says("Set the status");

    let today = owner.get("/run?id=1").values("<dt>Started<dd>")[0][..10].to_owned();
    for (query, expected) in [
        ("", "44332211"),
        ("verdict=fail", "42"),
        ("verdict=fail&system=V1", "2"),
        ("test=BOILS&verdict=pass", "31"),
        ("test=%25_", "4321"),
        ("test=%27", ""),
        ("status=accepted", "22"),
        (&format!("from={today}&system=v2"), "44"),
        (&format!("to={today}&status=accepted"), "22"),
        ("to=2001-01-01", ""),
        ("from=2999-01-01", ""),
    ] {
        assert_eq!(
            owner.get(&format!("/results?{query}")).is(200).values("href=\"/run?id=").concat(),
            expected,
            "{query}"
        );
    }
    owner.get("/results?from=yesterday").is(422).says("YYYY-MM-DD");
    assert_eq!(owner.get("/runs?verdict=fail&test=off").values("href=\"/run?id="), ["4", "2"]);
    assert_eq!(
        owner.get("/history?test=1").values("<td><span class=\"verdict "),
        ["fail", "pass", "fail", "pass"]
    );
    owner.get("/compare?run=2&run=1").says("no longer passes").says("1 test did not change");
    owner.get("/compare?run=2&run=3").says("passes now");
}

#[test]
fn the_projects_own_runs_appear_once_and_stay_deleted() {
    let project = kettle(&format!("{BOILS}test \"second\" {{ pass }}"));
    project.ite("run").exits(0);
    let studio = Studio::start(&project, "");
    let owner = studio.owner();
    project.ite(&format!("run --shard 2/2 {TEST_FILE}")).exits(0);
    project.write(".ite-runs/broken.itelog", "?");
    let page = owner.get("/runs").says("only shard 2/2").says("broken.itelog is left out");
    assert_eq!(page.values("href=\"/run?id="), ["2", "1"]);
    owner.submit("/run/delete", &[("run", "1")]);
    drop(studio);
    assert_eq!(Studio::start(&project, "").owner().get("/runs").values("href=\"/run?id="), ["2"]);
}

#[test]
fn a_database_of_a_later_version_is_left_alone() {
    let project = kettle(BOILS);
    crate::support::studio::add_user(&project, "guest", "guest");
    let mut bytes = std::fs::read(project.path(".ite-studio/studio.db")).unwrap();
    // SQLite keeps `user_version` in these bytes.
    assert_eq!(bytes[60..64], [0, 0, 0, 1]);
    bytes[63] = 2;
    project
        .write(".ite-studio/studio.db", &bytes)
        .ite("studio")
        .exits(2)
        .says("a later version of ite");
    assert_eq!(std::fs::read(project.path(".ite-studio/studio.db")).unwrap(), bytes);
}
