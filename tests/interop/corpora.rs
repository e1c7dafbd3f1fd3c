//! Real IDL: what protoc and omniidl make of each file is the truth.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ite_codegen::Idl;
use ite_core::Interface;
use ite_core::interface::Shape;
use serde_json::Value;

use crate::support::{Scratch, assert_builds_cleanly, finish, repository};

const OMG: &str = "omniorb-idl/usr/share/idl/omniORB";

/// Each corpus's include folders. Its files are those in the first.
const CORPORA: [&[&str]; 5] = [
    &["etcd/proto"],
    &["otel/src/proto/opentelemetry-proto"],
    &["grpc-proto/usr/share/grpc-proto", "googleapis"],
    &["protobuf"],
    &["googleapis"],
];

fn folders(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| crate::provided("ITE_CORPUS").join(name)).collect()
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

fn includes(folders: &[PathBuf]) -> Vec<String> {
    folders.iter().map(|folder| format!("-I{}", folder.display())).collect()
}

/// Whether protoc takes the files. If so, `set.binpb` is their descriptor set.
fn protoc(scratch: &Scratch, folders: &[PathBuf], files: &[PathBuf], options: &str) -> bool {
    let mut command = scratch.command(
        crate::provided("PYTHON").to_str().unwrap(),
        &format!("-m grpc_tools.protoc -oset.binpb {options}"),
    );
    finish(command.args(includes(folders)).args(files)).status == 0
}

/// The files of a corpus that protoc takes. ite has to refuse those that lack a dependency.
fn accepted(scratch: &Scratch, folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut all = files(&folders[0], "proto");
    if all.len() < 100 {
        all.retain(|file| protoc(scratch, folders, std::slice::from_ref(file), ""));
    }
    all
}

/// For each file, a line for every method, field and enumeration value.
fn facts(interface: &Interface) -> BTreeMap<&str, BTreeSet<String>> {
    let mut facts = BTreeMap::<&str, BTreeSet<String>>::new();
    let mut add = |origin: ite_core::interface::Origin, fact| {
        facts.entry(&interface[origin.file].name).or_default().insert(fact)
    };
    for method in &interface.methods {
        let (request, reply) = (&interface[method.request].name, &interface[method.reply].name);
        add(
            method.origin,
            format!(
                "{} {request} {reply} {} {}",
                method.path, method.client_streams, method.server_streams
            ),
        );
    }
    for (message, field) in interface
        .messages
        .iter()
        .flat_map(|message| message.fields.iter().map(move |field| (message, field)))
    {
        let (oneof, default) = (
            field.oneof.map(|at| &message.oneofs[at as usize].name),
            field.default.as_ref().map(|value| value.display(interface).to_string()),
        );
        let (ty, shape): (_, Shape) = (interface.type_name(field), field.shape);
        add(
            message.origin,
            format!(
                "{}.{} {} {ty} {shape:?} {oneof:?} {} {default:?}",
                message.name, field.name, field.number, field.delimited
            ),
        );
    }
    for (declared, value) in interface
        .enums
        .iter()
        .flat_map(|declared| declared.values.iter().map(move |value| (declared, value)))
    {
        add(declared.origin, format!("{}.{} {}", declared.name, value.name, value.number));
    }
    facts
}

#[test]
fn protobuf_agrees_with_protoc_file_by_file() {
    let scratch = Scratch::new();
    for folders in CORPORA.map(folders) {
        let all = accepted(&scratch, &folders);
        // Not all of these can be used together.
        let groups: Vec<&[PathBuf]> =
            if all.len() < 100 { all.chunks(1).collect() } else { vec![&all] };
        for group in groups {
            assert!(protoc(&scratch, &folders, group, "--include_imports"));
            let ours = Idl::new(group.to_vec(), folders.clone()).load().unwrap().interface;
            let theirs =
                Idl::new(vec![scratch.path("set.binpb")], Vec::new()).load().unwrap().interface;
            let (our_facts, their_facts) = (facts(&ours), facts(&theirs));
            for file in ours.files.iter().filter(|file| file.root) {
                assert_eq!(
                    our_facts.get(&*file.name),
                    their_facts.get(&*file.name),
                    "{}",
                    file.name
                );
            }
            // The set's methods are also counted without any of our code.
            let set: prost_reflect::prost_types::FileDescriptorSet =
                prost::Message::decode(&std::fs::read(scratch.path("set.binpb")).unwrap()[..])
                    .unwrap();
            assert_eq!(
                ours.methods.len(),
                set.file
                    .iter()
                    .flat_map(|file| &file.service)
                    .map(|service| service.method.len())
                    .sum::<usize>()
            );
        }
        assert!(all.len() >= 8, "{folders:?}");
    }
}

#[test]
fn a_descriptor_set_keeps_the_annotations_that_protoc_keeps() {
    let scratch = Scratch::copy_of("tests/cases/idl");
    let compile =
        |options| assert!(protoc(&scratch, &[".".into()], &["annotated.proto".into()], options));
    compile("");
    let bare = scratch
        .ite("blocks set.binpb")
        .exits(0)
        .says("any annotations in the IDL are lost")
        .says("action  GetLevel()");
    assert!(!bare.out.contains("boil"));
    compile("--include_source_info --include_imports");
    scratch
        .ite("blocks set.binpb")
        .exits(0)
        .says("some annotations may be lost")
        .says("\"keep warm\"")
        .says("40 to 100")
        .says("checkDisplay");
}

/// What omniidl lists for each file that it takes.
fn omniidl(scratch: &Scratch, folders: &[PathBuf], file: &Path) -> Option<String> {
    let mut command = scratch.command("omniidl", "-bomniidl_listing");
    command
        .arg(format!("-p{}", repository().join("tests/interop").display()))
        .env("PYTHONDONTWRITEBYTECODE", "1");
    Some(finish(command.args(includes(folders)).arg(file)))
        .filter(|finished| finished.status == 0)
        .map(|finished| finished.out)
}

fn listing(blocks: &Value) -> String {
    let line = |protocol: &Value| {
        let named = |key: &str, name: &'static str| {
            protocol[key]
                .as_array()
                .into_iter()
                .flatten()
                .map(move |entry| entry[name].as_str().unwrap().to_owned())
        };
        let methods: BTreeSet<String> =
            named("blocks", "method").chain(named("skipped", "name")).collect();
        let head = ["name", "repository_id"].map(|key| protocol[key].as_str().unwrap().to_owned());
        head.into_iter().chain(methods).collect::<Vec<_>>().join(" ") + "\n"
    };
    blocks["protocols"].as_array().unwrap().iter().map(line).collect()
}

fn sorted(text: &str) -> BTreeSet<&str> {
    text.lines().collect()
}

#[test]
fn omg_idl_agrees_with_omniidl_file_by_file_and_compiles() {
    let (scratch, folders) = (Scratch::new(), folders(&[OMG, &format!("{OMG}/COS")]));
    let mut cos = Vec::new();
    for file in files(&folders[0], "idl") {
        let ours =
            finish(scratch.ite_command("blocks --format json").args(includes(&folders)).arg(&file));
        match omniidl(&scratch, &folders, &file) {
            Some(theirs) => {
                assert_eq!(
                    sorted(&listing(&ours.exits(0).json())),
                    sorted(&theirs),
                    "{}",
                    file.display()
                );
                cos.extend(file.starts_with(&folders[1]).then_some(file));
            }
            None => drop(ours.exits(2)),
        }
    }
    assert_eq!(cos.len(), 47);
    finish(scratch.ite_command("gen --server --out cos").args(includes(&folders)).args(&cos))
        .exits(0);
    assert!(protoc(
        &scratch,
        &[scratch.path("cos/proto")],
        &files(&scratch.path("cos/proto"), "proto"),
        ""
    ));
    assert_builds_cleanly(&scratch, "cos", "check");
}

#[test]
fn the_adapters_of_real_apis_compile() {
    let scratch = Scratch::new();
    for (index, folders) in CORPORA.map(folders).iter().enumerate().take(3) {
        // grpc-proto declares some types in two files.
        let mut taken = Vec::new();
        for file in accepted(&scratch, folders) {
            taken.push(file);
            if Idl::new(taken.clone(), folders.clone()).load().is_err() {
                assert!(!protoc(&scratch, folders, &taken, ""));
                taken.pop();
            }
        }
        finish(
            scratch
                .ite_command(&format!("gen --server --out api{index}"))
                .args(includes(folders))
                .args(taken),
        )
        .exits(0);
        assert_builds_cleanly(&scratch, &format!("api{index}"), "check");
    }
}

#[test]
fn a_sample_of_googleapis_compiles_by_its_features() {
    let (scratch, folders) = (Scratch::new(), folders(&["googleapis"]));
    finish(
        scratch
            .ite_command("gen --server --out apis")
            .args(includes(&folders))
            .args(files(&folders[0], "proto")),
    )
    .exits(0);
    let manifest = scratch.read("apis/Cargo.toml");
    let features: Vec<&str> = manifest
        .lines()
        .filter_map(|line| line.strip_prefix("\"pkg-")?.split('"').next())
        .collect();
    let sample = fastrand::Rng::with_seed(50).choose_multiple(features, 50);
    assert_eq!(sample.len(), 50);
    let sample: Vec<String> = sample.iter().map(|package| format!("pkg-{package}")).collect();
    scratch.lock("apis");
    let checked = scratch
        .cargo(&format!(
            "check --lib --manifest-path apis/Cargo.toml --no-default-features --features {}",
            sample.join(",")
        ))
        .exits(0);
    assert!(!checked.errors.contains("warning"), "{}", checked.errors);
}
