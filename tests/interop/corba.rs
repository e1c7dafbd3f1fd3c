//! CORBA, against omniORB's naming service and an omniORB server that echoes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Scratch, Started, await_listener, finish, free_port};

struct Names {
    port: u16,
    _process: Started,
    folder: Scratch,
}

impl Names {
    fn start() -> Names {
        let (port, folder) = (free_port(), Scratch::new());
        let arguments = format!("-start {port} -datadir . -ORBendPoint giop:tcp:127.0.0.1:{port}");
        let process =
            Started(folder.command("omniNames", &arguments).stderr(Stdio::null()).spawn().unwrap());
        let names = Names { port, _process: process, folder };
        await_listener(port);
        assert!((0..100).any(|_| names.nameclt("list").status == 0), "omniNames did not start");
        names
    }

    fn nameclt(&self, arguments: &str) -> crate::support::Finished {
        let arguments = format!(
            "-ORBInitRef NameService=corbaloc::127.0.0.1:{}/NameService {arguments}",
            self.port
        );
        finish(&mut self.folder.command("nameclt", &arguments))
    }
}

#[test]
fn a_suite_works_omninames_through_both_bindings() {
    let project = Scratch::copy_of("tests/corba/naming");
    project.copy(
        &crate::provided("ITE_CORPUS").join("omniorb-idl/usr/share/idl/omniORB/COS/CosNaming.idl"),
        "CosNaming.idl",
    );
    for linked in [false, true] {
        if linked {
            project.add_adapter("naming", "");
        }
        let names = Names::start();
        finish(project.ite_command("run").env("PORT", names.port.to_string())).exits(0);
        assert_eq!(names.nameclt("list").out, "shop/\n");
        assert_eq!(names.nameclt("list shop").out, "till.one\n");
    }
}

#[test]
fn a_mistyped_key_is_no_answer() {
    let (project, names) = (Scratch::new(), Names::start());
    let settings = format!(
        "idl = ['n.idl']\n[tools.n]\nprotocols = ['N']\naddress = 'corbaloc::127.0.0.1:{}/Nameservice'",
        names.port
    );
    project.write("n.idl", "interface N { void f(); };").write("ite.toml", settings);
    project
        .write("a.ite", "test \"t\" { n.f() => error _ }")
        .ite("run")
        .exits(3)
        .says("has no object at");
}

#[test]
fn every_type_comes_back_unchanged() {
    let project = Scratch::copy_of("tests/corba");
    finish(&mut project.command("omniidl", "-bcxx -Wba echo.idl")).exits(0);
    let build = "-Wall -Werror echo.cc echoSK.cc echoDynSK.cc -Wno-unused-variable -o server -lomniDynamic4 -lomniORB4 -lomnithread";
    finish(&mut project.command("c++", build)).exits(0);
    let start = |options: &str| {
        let mut server = project.command(
            "./server",
            &format!("-ORBendPoint giop:tcp:127.0.0.1: -ORBgiopMaxMsgSize 9000000 {options}"),
        );
        let mut server = Started(server.stdout(Stdio::piped()).spawn().unwrap());
        (BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap(), server)
    };
    let run = |address: &str, arguments: &str| {
        finish(project.ite_command(arguments).env("ECHO", address))
    };
    // omniORB has wide text only in GIOP 1.2, and its references of GIOP 1.0 do not name it.
    let old =
        if cfg!(target_arch = "x86_64") { "!wide&&!utf8 --profile x87" } else { "!wide&&!utf8" };
    for (options, tags) in
        [("-ORBmaxGIOPVersion 1.0", old), ("-ORBmaxGIOPVersion 1.1", "!wide&&!utf8"), ("", "!utf8")]
    {
        run(&start(options).0, &format!("run --tag {tags}")).exits(0);
    }
    run(&start("").0, "run --tag utf8").exits(3).says("cannot be sent");

    let ((reference, server), names) = (start("-ORBnativeCharCodeSet UTF-8"), Names::start());
    names.nameclt(&format!("bind echo.test {reference}")).exits(0);
    let name = format!("corbaname::127.0.0.1:{}#echo.test", names.port);
    run(&name, "run").exits(0);
    run(&name, "tools").exits(0);
    run(&format!("{name}s"), "call echo.get_name").exits(3).says("cannot be resolved");
    project.add_adapter("echo", "");
    run(&reference, "run").exits(0);
    drop(server);
    run(&reference, "run --name oneway").exits(3).says("cannot connect");
}
