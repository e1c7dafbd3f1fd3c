//! gRPC's interop cases against a Python server under mutual TLS, and the XML of that run.

use std::process::Command;

use crate::support::{Scratch, finish, repository};

/// Writes an authority `ca.pem`, and certificates from it for `tool` and `client`.
pub fn certify(scratch: &Scratch) {
    let openssl = |arguments: String| {
        finish(&mut scratch.command(
            "openssl",
            &format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {arguments}"),
        ))
        .exits(0)
    };
    openssl("-subj /CN=authority -keyout ca.key -out ca.pem".to_owned());
    for name in ["tool", "client"] {
        openssl(format!(
            "-CA ca.pem -CAkey ca.key -subj /CN={name} -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{name}.test -keyout {name}.key -out {name}.pem"
        ));
    }
}

fn project() -> Scratch {
    let (project, corpus) = (Scratch::copy_of("tests/grpc-interop"), crate::provided("ITE_CORPUS"));
    project
        .copy(&corpus.join("grpc-proto/usr/share/grpc-proto/grpc/testing"), "proto/grpc/testing");
    project.copy(&corpus.join("googleapis/google/rpc"), "proto/google/rpc");
    let files = "grpc/testing/test.proto grpc/testing/messages.proto grpc/testing/empty.proto google/rpc/status.proto google/rpc/error_details.proto";
    let protoc = format!(
        "-m grpc_tools.protoc -Iproto --python_out=generated --grpc_python_out=generated {files}"
    );
    finish(
        &mut project
            .write("generated/.keep", "")
            .command(crate::provided("PYTHON").to_str().unwrap(), &protoc),
    )
    .exits(0);
    certify(&project);
    project
}

fn ite(project: &Scratch, arguments: &str) -> Command {
    let mut command = project.ite_command(arguments);
    command.env("PYTHON", crate::provided("PYTHON"));
    command
}

#[test]
fn the_interop_cases_pass_and_the_xml_of_any_run_is_valid() {
    let project = project();
    finish(&mut ite(&project, "run --xml passes.xml")).exits(0).says("21 passed");
    project.write("more.ite", "test \"<&>\" { grpc.EmptyCall() => error _ } finally { fail \"\\u{1}\"; grpc.UnaryCall(response_status: { code: 3 }) }\ntest \"b\" { pass }");
    finish(&mut ite(&project, "run more.ite --fail-fast --xml fails.xml --junit junit.xml"))
        .exits(1);
    finish(&mut ite(&project, "run more.ite --shard 3/3 --xml empty.xml")).exits(0);
    finish(
        project
            .command("xmllint", "--noout passes.xml fails.xml empty.xml --dtdvalid")
            .arg(repository().join("docs/report.dtd")),
    )
    .exits(0);
    finish(&mut project.command("xmllint", "--noout junit.xml")).exits(0);

    project.write("ite.toml", project.read("ite.toml") + "[limits]\nmessage_size = '1MiB'");
    finish(&mut ite(&project, "run --tag large")).exits(3).says("over the limit of 1 MiB");
}

#[test]
fn tls_trusts_the_systems_roots_and_nothing_else() {
    let (project, call) = (project(), "call grpc.EmptyCall");
    project.replace("ite.toml", "ca = \"ca.pem\", ", "");
    finish(&mut ite(&project, call)).exits(3).says("UnknownIssuer");
    finish(ite(&project, call).env("SSL_CERT_FILE", project.path("ca.pem"))).exits(0);
    project.replace("ite.toml", "tool.test", "other.test");
    finish(ite(&project, call).env("SSL_CERT_FILE", project.path("ca.pem")))
        .exits(3)
        .says("not valid for name");
    project.replace(
        "ite.toml",
        "cert = \"client.pem\", key = \"client.key\", server_name = \"other",
        "ca = \"ca.pem\", server_name = \"tool",
    );
    finish(&mut ite(&project, call)).exits(3).says("no answer");
    project.replace("ite.toml", "ca.pem", "ca.key");
    finish(&mut ite(&project, call)).exits(2).says("holds no certificate");
}
