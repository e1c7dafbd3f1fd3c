//! Feeds the parser that `PARSER` names: `ite`, `reply`, `giop`, or a file extension of IDL.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use ite_codegen::Idl;
use ite_codegen::emit::{Options, crate_output};
use ite_codegen::project::Project;
use ite_core::interface::MessageId;
use ite_core::plan::Tool;
use ite_core::{Interface, Source, wire};

static PARSER: LazyLock<String> =
    LazyLock::new(|| std::env::var("PARSER").expect("PARSER is not set"));

static FOLDER: LazyLock<tempfile::TempDir> =
    LazyLock::new(|| tempfile::tempdir().expect("a folder"));

static PROBE: LazyLock<(Interface, Vec<Tool>)> = LazyLock::new(|| {
    let project =
        Project::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/probe"), None)
            .expect("the probe project");
    let interface = project.idl.load().expect("the probe's IDL").interface;
    (interface.clone(), project.tools(&interface).expect("the probe's tools"))
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| match PARSER.as_str() {
    "ite" => test(data),
    "reply" => reply(data),
    "giop" => giop(data),
    extension => idl(extension, data),
});

fn test(data: &[u8]) {
    let (interface, tools) = PROBE.clone();
    let files = vec![ite_lang::TestFile {
        source: Source::decode("a.ite", data),
        folder: String::new(),
        selected: true,
    }];
    if let Err(errors) =
        ite_lang::compile(ite_lang::Project { interface, tools, files, ..Default::default() })
    {
        errors.render(false);
    }
}

fn reply(data: &[u8]) {
    let interface = &PROBE.0;
    let id = MessageId::new(
        interface
            .messages
            .iter()
            .position(|message| message.name == "probe.Values")
            .expect("probe.Values"),
    );
    if let Ok(value) = wire::decode(interface, id, &data.to_vec().into()) {
        let _ = (value.display(interface).to_string(), wire::encode(interface, id, &value));
    }
}

/// The first byte chooses the operation.
fn giop(data: &[u8]) {
    static ECHO: LazyLock<Interface> = LazyLock::new(|| {
        let project =
            Project::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/corba"), None);
        project.expect("the echo project").idl.load().expect("the echo's IDL").interface
    });
    let Some((choice, message)) = data.split_first() else { return };
    let method = &ECHO.methods[usize::from(*choice) % ECHO.methods.len()];
    if let Some(Ok(reply)) = ite_runtime::link::corba::decode_reply(&ECHO, method, message) {
        drop(wire::decode(&ECHO, method.reply, &reply));
    }
}

/// What links has to generate, because emitters cannot fail.
fn idl(extension: &str, data: &[u8]) {
    let path = FOLDER.path().join("a").with_extension(extension);
    std::fs::write(&path, data).expect("a file");
    let mut idl = Idl::new(vec![path], Vec::new());
    idl.base = FOLDER.path().to_owned();
    match idl.load() {
        Ok(loaded) => {
            let options = Options::new(true);
            crate_output(&loaded, &[], &options, &FOLDER.path().join("out")).expect("an adapter");
        }
        Err(errors) => drop(errors.render(false)),
    }
}
