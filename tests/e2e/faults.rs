//! A tool that breaks gRPC's rules never gives a pass.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use h2::server::{Connection, SendResponse};
use http::Response;
use tokio::net::TcpStream;

use crate::kettle::{listen, project_with};
use crate::support::Scratch;

/// `BoolValue { value: true }` with its prefix.
const TRUE: &[u8] = b"\0\0\0\0\x02\x08\x01";

type Fault = fn(SendResponse<Bytes>, &mut Connection<TcpStream, Bytes>);

fn start(mut respond: SendResponse<Bytes>) -> h2::SendStream<Bytes> {
    let head = Response::builder()
        .header("content-type", "application/grpc")
        .header("grpc-encoding", "gzip");
    respond.send_response(head.body(()).unwrap(), false).unwrap()
}

fn answer(respond: SendResponse<Bytes>, data: &[u8], trailers: &[(&str, &str)]) {
    let mut body = start(respond);
    body.send_data(Bytes::copy_from_slice(data), trailers.is_empty()).unwrap();
    if !trailers.is_empty() {
        body.send_trailers(
            trailers
                .iter()
                .map(|(key, value)| (key.parse().unwrap(), value.parse().unwrap()))
                .collect(),
        )
        .unwrap();
    }
}

const OK: &[(&str, &str)] = &[("grpc-status", "0")];

/// The first call of a block meets the fault, and every later one is answered well. Counts those calls.
fn serve(fault: Fault) -> (String, Arc<AtomicUsize>) {
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let address = listen(move |listener| async move {
        while let Ok((socket, _)) = listener.accept().await {
            let calls = calls.clone();
            tokio::spawn(async move {
                let mut connection = h2::server::handshake(socket).await.unwrap();
                while let Some(Ok((request, respond))) = connection.accept().await {
                    if !request.uri().path().starts_with("/cases.") {
                        answer(respond, b"", &[("grpc-status", "12")]);
                    } else if calls.fetch_add(1, Ordering::SeqCst) == 0 {
                        fault(respond, &mut connection);
                    } else {
                        answer(respond, TRUE, OK);
                    }
                }
            });
        }
    });
    (address, counted)
}

const TESTS: &str = "test \"a\" { kettle.IsHot() timeout 2s => true | error _ } finally { kettle.IsHot() }\ntest \"b\" { kettle.IsHot() }";

#[test]
fn a_broken_answer_is_an_error_and_the_run_goes_on() {
    let faults: [(Fault, &str); 15] = [
        (|respond, _| answer(respond, TRUE, &[]), "without a status"),
        (|respond, _| answer(respond, b"", OK), "OK without a message"),
        (|respond, _| answer(respond, &[TRUE, TRUE].concat(), OK), "several messages"),
        (|respond, _| answer(respond, &TRUE[..6], OK), "inside a message"),
        (|respond, _| answer(respond, TRUE, &[("grpc-status", "fine")]), "is no number"),
        (|respond, _| answer(respond, b"\0\0\0\0\x02\x0a\x00", OK), "does not fit the IDL"),
        (|respond, _| answer(respond, b"\0\xff\0\0\0", OK), "over the limit of 64 MiB"),
        (|respond, _| answer(respond, b"HTTP/1.1 200", OK), "no gRPC message"),
        (
            |respond, _| answer(respond, b"\x01\0\0\0\x02\x08\x01", OK),
            "compressed message is damaged",
        ),
        (
            |respond, _| {
                answer(respond, b"", &[("grpc-status", "5"), ("grpc-status-details-bin", "!!")])
            },
            "no google.rpc.Status",
        ),
        (
            |respond, _| {
                answer(respond, b"", &[("grpc-status", "5"), ("grpc-status-details-bin", "/////w")])
            },
            "no google.rpc.Status",
        ),
        (|mut respond, _| respond.send_reset(h2::Reason::INTERNAL_ERROR), "reset the call"),
        (
            |respond, connection| {
                (connection.abrupt_shutdown(h2::Reason::NO_ERROR), std::mem::forget(respond)).0
            },
            "got no answer",
        ),
        (|respond, _| std::mem::forget(respond), "timed out after 2s"),
        (
            |mut respond, _| {
                drop(respond.send_response(Response::builder().status(503).body(()).unwrap(), true))
            },
            "HTTP 503",
        ),
    ];
    for (fault, cause) in faults {
        let (address, calls) = serve(fault);
        let project = project_with(&format!("address = '{address}'"));
        project.write("tests.ite", TESTS).ite("run --log run.itelog").exits(3).says(cause);
        let log = project.log("run.itelog");
        assert_eq!(log.verdicts(), ["error", "pass"], "{cause}");
        assert_eq!(log.requests(0, "IsHot").len(), 2, "cleanup did not run");
        assert_eq!(
            calls.load(Ordering::SeqCst),
            3,
            "a call was sent again, or not at all: {cause}"
        );
    }
}

#[test]
fn a_flood_ends_at_its_deadline_and_does_not_fill_the_log() {
    let (address, _) = serve(|respond, _| {
        let (mut body, many) = (start(respond), Bytes::from(TRUE.repeat(5000)));
        tokio::spawn(async move {
            loop {
                body.reserve_capacity(many.len());
                if !matches!(
                    std::future::poll_fn(|context| body.poll_capacity(context)).await,
                    Some(Ok(_))
                ) || body.send_data(many.clone(), false).is_err()
                {
                    break;
                }
            }
        });
    });
    let project = Scratch::new();
    project.write("a.proto", "syntax = 'proto3'; package cases; message B { bool b = 1; } service S { rpc Watch(B) returns (stream B); rpc Get(B) returns (B); }");
    project.write(
        "ite.toml",
        format!("idl = ['a.proto']\n[tools.s]\nprotocols = ['cases.S']\naddress = '{address}'"),
    );
    project.write("a.ite", "test \"a\" { let w = s.Watch(); expect w => { b: false } within 2s }\ntest \"b\" { s.Get() => { b: true } }");
    project.ite("run --log run.itelog").exits(1).says("no more are recorded");
    let log = project.log("run.itelog");
    assert_eq!(log.verdicts(), ["fail", "pass"]);
    assert!(log.tests[0].events.len() < 10_100);
}

#[test]
fn control_characters_from_a_tool_stay_text_in_every_report() {
    let (address, _) = serve(|respond, _| {
        answer(
            respond,
            b"",
            &[("grpc-status", "5"), ("grpc-message", "%1B[2J%00%07</script><img src=x>]]>&")],
        )
    });
    let project = project_with(&format!("address = '{address}'"));
    let run = project
        .write("tests.ite", "test \"a\" { kettle.IsHot() }")
        .ite("run --junit j.xml --xml x.xml --html h.html --json r.json")
        .exits(1);
    for text in ["j.xml", "x.xml", "h.html", "r.json"]
        .map(|name| project.read(name))
        .iter()
        .chain([&run.out])
    {
        assert!(text.contains("u{1b}[2J") && !text.contains(['\x1b', '\0', '\x07']), "{text}");
    }
    assert!(["j.xml", "x.xml", "h.html"].iter().all(|name| !project.read(name).contains("<img")));
}
