//! `ite` as strangers get it: from its packages, and from a git URL.

use std::path::Path;
use std::process::Command;

use crate::support::{Scratch, finish, repository};

/// A program whose Cargo shares what the checkout has built, and leaves the checkout's programs alone.
fn apart(scratch: &Scratch, program: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = scratch.command(program.as_ref().to_str().unwrap(), arguments);
    command.env("CARGO_TARGET_DIR", scratch.path("target"));
    command.env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    command
}

/// A repository with the checkout's files as they are now.
fn sources() -> Scratch {
    let scratch = Scratch::new();
    let copy = "git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C \"$0\"";
    finish(Command::new("sh").args(["-c", copy]).arg(scratch.path("")).current_dir(repository()))
        .exits(0);
    scratch.commit();
    scratch
}

/// Installs `ite`, and has it run a new project through a generated crate. Gives that crate's manifest.
fn install_and_use(source: &[&str]) -> String {
    let user = Scratch::new();
    finish(apart(&user, env!("CARGO"), "install --debug --root .").args(source)).exits(0);
    let ite = |arguments| finish(&mut apart(&user, user.path("bin/ite"), arguments)).exits(0);
    ite("init demo");
    user.write("demo/own.rs", "#[ite_macros::block]\nfn is_even(n: u32) -> bool { n % 2 == 0 }")
        .write("demo/own.ite", "test \"own\" { own.is_even(n: 2) }");
    user.replace("demo/ite.toml", "idl = [", "adapter = 'adapter'\nadapter_profile = 'dev'\ntools.own.protocols = ['own']\nidl = ['own.rs', ");
    ite("gen demo --server --out demo/adapter");
    let built =
        finish(&mut apart(&user, env!("CARGO"), "build --manifest-path demo/adapter/Cargo.toml"))
            .exits(0);
    assert!(!built.errors.contains("warning"), "{}", built.errors);
    ite("run demo").says("3 passed, 0 failed");
    user.read("demo/adapter/Cargo.toml")
}

#[test]
fn it_is_installed_from_a_git_url() {
    let sources = sources();
    let url = format!("file://{}", sources.path("").display());
    let manifest = install_and_use(&["--locked", "--git", &url, "ite-coordinator"]);
    assert!(
        manifest.contains(&format!("rev = \"{}\"", sources.git("rev-parse HEAD").out.trim())),
        "{manifest}"
    );
}

#[test]
fn it_is_installed_from_its_packages() {
    let (sources, unpacked) = (sources(), Scratch::new());
    // The packages are built below, together.
    finish(&mut apart(&sources, env!("CARGO"), "package --package ite-* --no-verify")).exits(0);
    let (mut patches, version) = ("[patch.crates-io]\n".to_owned(), env!("CARGO_PKG_VERSION"));
    let folders = std::fs::read_dir(repository())
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for name in folders.filter(|name| name.starts_with("ite-")) {
        finish(
            unpacked
                .command("tar", "xzf")
                .arg(sources.path(format!("target/package/{name}-{version}.crate"))),
        )
        .exits(0);
        assert!(unpacked.path(format!("{name}-{version}/LICENSE-MIT")).is_file());
        patches +=
            &format!("{name} = {{ path = {:?} }}\n", unpacked.path(format!("{name}-{version}")));
    }
    drop(sources);
    let [config, command] = ["patches.toml".to_owned(), format!("ite-coordinator-{version}")]
        .map(|name| unpacked.path(name).display().to_string());
    unpacked.write(&config, patches);
    let manifest = install_and_use(&["--config", &config, "--path", &command]);
    assert!(manifest.contains(&format!("ite-runtime-{version}")), "{manifest}");
}
