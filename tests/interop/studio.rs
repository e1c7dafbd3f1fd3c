//! The studio in Chromium, worked by our own browser tool, and over TLS.

use crate::support::studio::{PASSWORD, Studio, add_user};
use crate::support::{Scratch, finish};

/// Runs the test of `tests/studio` with this tag against a new studio, and gives the studio's project.
fn work(tag: &str) -> Scratch {
    let project = Scratch::new();
    project.ite("init").exits(0);
    project.write("first.ite", "");
    let (studio, driver) = (Studio::start(&project, ""), Scratch::copy_of("tests/studio"));
    finish(driver.ite_command(&format!("run --tag {tag}")).env("STUDIO", &studio.link))
        .exits(0)
        .says("1 passed");
    project.ite("fmt --check first.ite").exits(0);
    project
}

#[test]
fn a_test_is_built_with_the_mouse_repaired_stepped_through_and_found_in_the_reports() {
    let project = work("mouse");
    let expected = "test \"tea\" {\n    heat()\n    kettle.IsHot() within 2s\n} finally {\n    let shown = kettle.GetDisplay() => { text: ~ \"ready\" }\n    pass\n}\n\n\
                    macro heat() {\n    kettle.Heat(degrees: 90, mode: \"simmer\")\n}\n";
    assert_eq!(project.read("first.ite"), expected);
    project.ite("run").exits(0);
}

#[test]
fn a_test_is_built_and_run_from_the_keyboard() {
    let project = work("keyboard");
    let expected = "test \"tea\" {\n    kettle.Heat(degrees: 55)\n    step1:\n    if kettle.IsHot() {\n    } else {\n        goto step1\n    }\n}\n";
    assert_eq!(project.read("first.ite"), expected);
}

#[test]
fn the_studio_speaks_tls_and_takes_an_upload_from_curl() {
    let project = Scratch::new();
    project.ite("init").exits(0);
    project.ite("run --log run.itelog").exits(0);
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=studio -addext subjectAltName=IP:127.0.0.1";
    finish(&mut project.command("openssl", request)).exits(0);
    add_user(&project, "ci", "engineer");
    let port = crate::support::free_port();
    let studio = Studio::start(
        &project,
        &format!(
            "--cert cert.pem --key key.pem --listen 127.0.0.1:{port} --url https://127.0.0.1:{port}"
        ),
    );
    let curl = |path: &str, arguments: &[&str]| {
        let mut curl = project.command(
            "curl",
            "--silent --show-error --fail-with-body --noproxy * --cacert cert.pem",
        );
        finish(curl.args(arguments).arg(format!("{}{path}", studio.link)))
    };
    curl("runs", &[]).exits(22).says("log in first");
    curl(
        "login",
        &["-c", "jar", "-d", "name=ci", "--data-urlencode", &format!("password={PASSWORD}")],
    )
    .exits(0);
    let page = curl(
        "account/token",
        &["-b", "jar", "-d", "", "-H", &format!("Origin: https://{}", studio.address)],
    )
    .exits(0)
    .out;
    let token = &page.split("class=\"code\" value=\"").nth(1).unwrap()[..64];
    curl(
        "upload",
        &[
            "-H",
            &format!("Authorization: Bearer {token}"),
            "-F",
            "log=@run.itelog",
            "-F",
            "system=kettle 2",
        ],
    )
    .exits(0)
    .says("/run?id=1");
    curl("results?system=kettle+2", &["-b", "jar", "--http1.1"]).exits(0).says("water boils");
}
