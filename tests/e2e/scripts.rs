//! Scripts as blocks.

use std::time::Duration;

use crate::support::{Scratch, Started, await_listener, finish, free_port};

const TOOL: &str = "idl = ['scripts/*.sh']\n[tools.shell]\ncommand = ['ite', 'tool', 'script']";

fn project(scripts: &[(&str, &str)], tests: &str) -> Scratch {
    let project = Scratch::new();
    scripts.iter().for_each(|(name, text)| _ = project.write(format!("scripts/{name}"), text));
    project.write("ite.toml", TOOL).write("a.ite", tests);
    project
}

#[test]
fn parameters_arrive_unchanged_in_another_process() {
    let scripts = [
        (
            "say.sh",
            "\u{feff}#!/bin/sh\r\n#PAR text STR\r\n#PAR count NUM 1 9 2\r\nprintf '%s|%s' \"$text\" \"$count\"\r\necho noted >&2\r\n",
        ),
        (
            "same.sh",
            "#SIB matches\n#PAR text\n#BR true\n#BR false\n[ \"$text\" = \"$(cat same.txt)\" ] && echo true || echo false",
        ),
        ("same.txt", "golden"),
    ];
    let tests = r#"const ODD = r"a  'b' $(touch x) `y` ; * \" + "\"\n"
        test "t" {
            shell.say(text: ODD) => { output: ODD + "|2", log: "noted\n" }
            shell.matches(text: "golden")
            not shell.matches(text: "leaden")
        }"#;
    let (project, lab, port) = (project(&scripts, tests), Scratch::new(), free_port());
    project.ite("run").exits(0);

    lab.ite("tool script").exits(2).says("needs a token");
    finish(lab.ite_command("tool script --listen 0.0.0.0:0").env("ITE_TOKEN", "right"))
        .exits(2)
        .says("TLS");
    let _tool = Started(
        lab.ite_command(&format!("tool script --listen {port}"))
            .env("ITE_TOKEN", "right")
            .spawn()
            .unwrap(),
    );
    await_listener(port);
    project.write(
        "ite.toml",
        format!(
            "{TOOL}\n[profiles.lab.tools.shell]\naddress = '127.0.0.1:{port}'\ntoken = 'right'"
        ),
    );
    project.ite("run --profile lab").exits(0);
    project.replace("ite.toml", "'right'", "'wrong'");
    project.ite("run --profile lab").exits(1).says("UNAUTHENTICATED");
    project.write("ite.toml", TOOL).add_adapter("scripted", "");
    project.ite("run").exits(0);
}

#[test]
fn a_crash_is_never_false() {
    for (body, cause) in [
        ("echo false; exit 3", "status 3"),
        ("echo false; kill -9 $$", "signal"),
        ("echo maybe", "neither"),
    ] {
        let project = project(
            &[("check.sh", &format!("#BR true false\n{body}"))],
            "test \"t\" { not shell.check() }",
        );
        project.ite("run").exits(1).says(cause);
    }
}

#[test]
fn a_time_out_ends_the_whole_group() {
    let script =
        "#PAR folder\n(sleep 1; touch \"$folder/survived\") &\ntouch \"$folder/started\"\nwait";
    let project = project(&[("slow.sh", script)], "");
    let test = format!(
        "test \"t\" {{ shell.slow(folder: {:?}) timeout 500ms => timeout; wait 1s }}",
        project.path("")
    );
    project.write("a.ite", test).ite("run").exits(0);
    std::thread::sleep(Duration::from_millis(200));
    assert!(project.path("started").exists() && !project.path("survived").exists());
}

#[test]
fn a_wrong_header_is_refused_with_its_line() {
    for (header, cause) in [
        ("#BR a b c", "at most two branches"),
        ("#PAR 1x", "a parameter is"),
        ("#PAR n NUM 1 5 9", "9"),
    ] {
        project(&[("a.sh", &format!("#!/bin/sh\n{header}\n"))], "")
            .ite("blocks")
            .exits(2)
            .says("a.sh:2")
            .says(cause);
    }
}
