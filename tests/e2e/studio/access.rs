//! Who may do what.

use std::collections::BTreeSet;

use super::{BOILS, TEST_FILE, kettle, log_of};
use crate::support::studio::{Client, PASSWORD, Studio, add_user};
use crate::support::{Scratch, free_port};

const ROLES: [&str; 4] = ["nobody", "guest", "engineer", "administrator"];

/// A method, a path with its query, a form, and the least role. `ROLE` stands for the role that asks.
const TABLE: &[(&str, &str, &str, &str)] = &[
    ("GET", "/assets/studio.css", "", "nobody"),
    ("GET", "/login", "", "nobody"),
    ("POST", "/login", "name=guest&password=a+long+password", "nobody"),
    ("GET", "/", "", "guest"),
    ("GET", "/account", "", "guest"),
    ("GET", "/runs", "", "guest"),
    ("GET", "/run?id=1", "", "guest"),
    ("GET", "/results", "", "guest"),
    ("GET", "/history?test=1", "", "guest"),
    ("GET", "/flaky", "", "guest"),
    ("GET", "/compare?run=1&run=2", "", "guest"),
    ("GET", "/result?run=1&position=0", "", "engineer"),
    ("GET", "/run/report?id=1", "", "engineer"),
    ("GET", "/run/log?id=1", "", "engineer"),
    ("POST", "/upload", "", "engineer"),
    ("POST", "/run/status", "run=1&status=accepted", "engineer"),
    ("POST", "/comment", "run=1&text=seen", "engineer"),
    ("POST", "/account/token", "", "engineer"),
    ("GET", "/tests", "", "engineer"),
    ("POST", "/tests", "file=ROLE&name=new", "engineer"),
    ("GET", "/text?file=first.ite", "", "engineer"),
    ("POST", "/text", "file=empty.ite&version=EMPTY&text=", "engineer"),
    ("GET", "/stamp", "", "engineer"),
    ("GET", "/edit?file=first.ite", "", "engineer"),
    ("POST", "/edit", "file=empty.ite&version=EMPTY&do=undo", "engineer"),
    ("GET", "/rules", "", "engineer"),
    ("POST", "/rules", "file=rules&name=ROLE&pattern=absence&first=inconclusive", "engineer"),
    ("GET", "/trace", "", "engineer"),
    ("POST", "/trace", "do=pause", "engineer"),
    ("GET", "/models", "", "engineer"),
    ("POST", "/comment/delete", "comment=1", "administrator"),
    ("POST", "/run/delete", "run=2", "administrator"),
    ("GET", "/users", "", "administrator"),
    ("POST", "/users", "do=add&name=new&role=guest&password=12345678", "administrator"),
    ("POST", "/account/password", "old=a+long+password&password=a+long+password", "guest"),
    ("POST", "/logout", "", "guest"),
];

fn with_accounts() -> (Scratch, Studio) {
    let project = kettle(BOILS);
    ROLES[1..].iter().for_each(|role| add_user(&project, role, role));
    let studio = Studio::start(&project, "");
    (project, studio)
}

#[test]
fn every_route_checks_every_role() {
    let listed = TABLE.iter().map(|(method, path, ..)| {
        (*method, path.split('?').next().unwrap().replace("studio.css", "{name}"))
    });
    let served = ite_studio::routes().map(|(method, path)| (method, path.to_owned()));
    assert_eq!(listed.collect::<BTreeSet<_>>(), served.collect());

    let (project, studio) = with_accounts();
    project.write("empty.ite", "");
    let (owner, log) = (studio.owner(), log_of(&project, ""));
    [&log, &log_of(&project, "")]
        .iter()
        .for_each(|log| drop(owner.upload(&[("log", log)]).unwrap().is(303)));
    let empty = owner.get("/text?file=empty.ite").values("name=\"version\" value=\"")[0].to_owned();
    for (rank, role) in ROLES.into_iter().enumerate() {
        let mut client = if rank == 0 { studio.stranger() } else { studio.user(role) };
        for (method, path, form, least) in TABLE {
            let form = form.replace("ROLE", role).replace("EMPTY", &empty);
            let send = |client: &Client| match *path {
                "/upload" => client.upload(&[("log", &log)]).unwrap(),
                _ => client.attempt(method, path, form.as_bytes()).unwrap(),
            };
            for (header, value) in [
                ("Host", "elsewhere.test"),
                ("Host", ""),
                ("Origin", "http://127.0.0.1:1"),
                ("Origin", "null"),
            ] {
                assert_eq!(
                    send(&client.with(header, value)).status,
                    403,
                    "{role} {method} {path} with {header}: {value}"
                );
            }
            if rank > 0 && *method == "POST" {
                assert_eq!(
                    send(&client.with("Origin", "")).status,
                    403,
                    "{role} {path} with no origin"
                );
            }
            let reply = send(&client);
            let expected: &[u16] = match rank {
                _ if ROLES[..=rank].contains(least) => &[200, 303],
                0 => &[401],
                _ => &[403],
            };
            assert!(expected.contains(&reply.status), "{role} {method} {path}: {reply:?}");
            assert!(
                reply.header("content-security-policy").contains("frame-ancestors 'none'"),
                "{path}"
            );
            if *path == "/account/password" && rank > 0 {
                client.get("/runs").is(401);
                client = studio.user(role);
            }
        }
        client.get("/runs").is(401);
        assert_eq!(project.path(format!("{role}.ite")).exists(), rank >= 2);
    }
}

#[test]
fn a_guest_sees_nothing_that_a_tool_or_an_engineer_said() {
    let (project, studio) = with_accounts();
    let (guest, engineer) = (studio.user("guest"), studio.user("engineer"));
    project.ite("run").exits(0);
    project.replace("mock.ite", "water is ready", "<script>private</script>");
    project.ite("run").exits(1);
    engineer.get("/runs").is(200);
    engineer.submit("/comment", &[("run", "2"), ("text", "<b>private too")]);
    for path in ["/run?id=2", "/results", "/history?test=1", "/compare?run=1&run=2"] {
        guest.get(path).is(200).says("water boils").lacks("private");
        engineer
            .get(path)
            .says("&#60;script&#62;private")
            .lacks("<script>private")
            .lacks("<b>private");
    }
    engineer
        .get("/result?run=2&position=0")
        .says("&#60;script&#62;private")
        .lacks("<script>private");
}

#[test]
fn only_the_printed_token_opens_a_private_studio() {
    let project = kettle(BOILS);
    let studio = Studio::start(&project, "");
    assert!(studio.link.starts_with("http://127.0.0.1:"));
    for token in ["", "0", &"0".repeat(64)] {
        studio.stranger().get(&format!("/login?token={token}")).is(401);
        studio.stranger().with("Authorization", &format!("Bearer {token}")).get("/runs").is(401);
    }
    studio.stranger().post("/login", &[("name", "(owner)"), ("password", "")]).is(401);
    studio.owner().get("/users").is(200);
}

#[test]
fn a_change_of_an_account_counts_at_once() {
    let (project, studio) = with_accounts();
    let (engineer, administrator) = (studio.user("engineer"), studio.user("administrator"));
    let token =
        engineer.post("/account/token", &[]).values("class=\"code\" value=\"")[0].to_owned();
    let (ci, log) = (
        studio.stranger().with("Origin", "").with("Authorization", &format!("Bearer {token}")),
        log_of(&project, ""),
    );
    ci.upload(&[("log", &log)]).unwrap().is(201).says("/run?id=1");
    ci.get("/tests").is(401);

    administrator.submit("/users", &[("do", "change"), ("name", "engineer"), ("role", "guest")]);
    engineer.get("/tests").is(403);
    ci.upload(&[("log", &log)]).unwrap().is(403);
    administrator.submit("/users", &[("do", "remove"), ("name", "engineer")]);
    engineer.get("/runs").is(401);
    administrator.post("/users", &[("do", "remove"), ("name", "ADMINISTRATOR")]).is(422);

    let stored = ["studio.db", "studio.db-wal"]
        .map(|name| std::fs::read(project.path(".ite-studio").join(name)).unwrap())
        .concat();
    let stored = String::from_utf8_lossy(&stored);
    assert!(
        stored.contains("$argon2id$") && !stored.contains(PASSWORD) && !stored.contains(&token)
    );

    let guess = |password| {
        studio.stranger().post("/login", &[("name", "guest"), ("password", password)]).status
    };

    assert!((0..10).all(|_| guess("wrong") == 401));
    assert_eq!(guess(PASSWORD), 429);
}

#[test]
fn a_studio_for_others_needs_tls_and_accounts() {
    let (project, port) = (kettle(BOILS), free_port());
    project.ite("studio --listen 0.0.0.0:0").exits(2).says("needs TLS");
    project.ite("studio --url https://studio.test").exits(2).says("needs TLS");
    project.ite("studio --proxy 127.0.0.1").exits(2).says("--url");
    project.ite("studio --proxy 127.0.0.1 --url http://studio.test").exits(2).says("https://HOST");
    project
        .ite("studio --proxy 127.0.0.1 --url https://studio.test")
        .exits(2)
        .says("needs accounts");
    add_user(&project, "guest", "guest");

    let start = |proxy| {
        Studio::start(
            &project,
            &format!("--listen 127.0.0.1:{port} --proxy {proxy} --url https://Studio.test/"),
        )
    };
    let headers =
        vec![("Host", "studio.test".to_owned()), ("Origin", "https://studio.test".to_owned())];
    let (proxied, studio) =
        (Client { address: format!("127.0.0.1:{port}"), headers }, start("127.0.0.1"));
    assert_eq!(studio.link, "https://studio.test/");
    assert!(
        proxied
            .post("/login", &[("name", "guest"), ("password", PASSWORD)])
            .header("set-cookie")
            .contains("HttpOnly; SameSite=Lax; Secure")
    );
    proxied.log_in("guest").get("/runs").is(200);
    proxied.with("Host", &proxied.address).get("/login").is(403);
    drop(studio);
    let _studio = start("127.0.0.2");
    proxied.get("/login").is(403).says("only answers its proxy");
}

#[test]
fn paths_stay_in_the_project() {
    let ((project, studio), outside) = (with_accounts(), Scratch::new());
    outside
        .write("far.ite", "// private")
        .write("far.csv", "private\n1\n")
        .write("far.dot", "digraph { private }");
    for (name, target) in [("link.ite", "far.ite"), ("linked", ""), ("link.dot", "far.dot")] {
        std::os::unix::fs::symlink(outside.path(target), project.path(name)).unwrap();
    }
    let (engineer, far) = (studio.user("engineer"), outside.path("far.ite").display().to_string());
    let climbing = format!("..{}", &far[far[..far.rfind('/').unwrap()].rfind('/').unwrap()..]);
    for name in [
        &far,
        &climbing,
        "link.ite",
        "linked/far.ite",
        "tests/../link.ite",
        "ite.toml",
        ".ite-studio/studio.db",
        "link.dot",
    ] {
        for page in ["text", "edit", "models"] {
            engineer.get(&format!("/{page}?file={name}")).is(404);
        }
    }
    for name in [
        &far,
        &climbing,
        "link.ite",
        "linked/new.ite",
        "../new.ite",
        ".git/new.ite",
        "tests/../../new.ite",
        "a\0b",
    ] {
        engineer.post("/tests", &[("file", name), ("name", "new")]).is(422);
    }
    assert_eq!(
        (outside.read("far.ite").as_str(), outside.path("new.ite").exists()),
        ("// private", false)
    );

    project.write(
        TEST_FILE,
        format!(
            "test \"t\" for row in table({:?}) {{ assert row.missing }}",
            outside.path("far.csv")
        ),
    );
    engineer.get("/tests").says("outside the project").lacks("private");
    for path in [far.as_str(), ".ite-studio/studio.db"] {
        project.write(TEST_FILE, format!("test \"t\" {{ assert file({path:?}) => \"\" }}"));
        engineer.submit("/trace", &[("do", "run")]);
        super::tracing::settled(&engineer).says("outside the project").lacks("private");
    }
}
