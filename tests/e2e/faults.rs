//! A tool that breaks gRPC's rules never gives a pass.

use bytes::Bytes;
use h2::server::SendResponse;
use http::{HeaderMap, Response};

use crate::kettle::{listen, project_with};

/// `BoolValue { value: true }` with its prefix.
const TRUE: &[u8] = b"\0\0\0\0\x02\x08\x01";

type Fault = fn(SendResponse<Bytes>);

fn answer(mut respond: SendResponse<Bytes>, data: &[u8], status: Option<&'static str>) {
    let head = Response::builder().header("content-type", "application/grpc").body(()).unwrap();
    let mut body = respond.send_response(head, false).unwrap();
    body.send_data(Bytes::copy_from_slice(data), status.is_none()).unwrap();
    if let Some(status) = status {
        body.send_trailers(HeaderMap::from_iter([(
            "grpc-status".parse().unwrap(),
            status.parse().unwrap(),
        )]))
        .unwrap();
    }
}

/// The first call meets the fault, and every later one is answered well.
fn serve(fault: Fault) -> String {
    listen(move |listener| async move {
        let mut fault = Some(fault);
        while let Ok((socket, _)) = listener.accept().await {
            let mut connection = h2::server::handshake(socket).await.unwrap();
            while let Some(Ok((_request, respond))) = connection.accept().await {
                fault.take().unwrap_or(|respond| answer(respond, TRUE, Some("0")))(respond);
            }
        }
    })
}

const TESTS: &str = "test \"a\" { kettle.IsHot() => true | error _ } finally { kettle.IsHot() }\ntest \"b\" { kettle.IsHot() }";

#[test]
fn a_broken_answer_is_an_error_and_the_run_goes_on() {
    let faults: [(Fault, &str); 9] = [
        (|respond| answer(respond, TRUE, None), "without a status"),
        (|respond| answer(respond, b"", Some("0")), "OK without a message"),
        (|respond| answer(respond, &[TRUE, TRUE].concat(), Some("0")), "several messages"),
        (|respond| answer(respond, &TRUE[..6], Some("0")), "inside a message"),
        (|respond| answer(respond, TRUE, Some("fine")), "is no number"),
        (|respond| answer(respond, b"\0\0\0\0\x02\x0a\x00", Some("0")), "does not fit the IDL"),
        (|respond| answer(respond, b"\0\xff\0\0\0", Some("0")), "over the limit"),
        (|mut respond| respond.send_reset(h2::Reason::INTERNAL_ERROR), "reset the call"),
        (
            |mut respond| {
                drop(respond.send_response(Response::builder().status(503).body(()).unwrap(), true))
            },
            "HTTP 503",
        ),
    ];
    for (fault, cause) in faults {
        let project = project_with(&format!("address = '{}'", serve(fault)));
        project.write("tests.ite", TESTS).ite("run --log run.itelog").exits(3).says(cause);
        let log = project.log("run.itelog");
        assert_eq!(log.verdicts(), ["error", "pass"], "{cause}");
        assert_eq!(log.requests(0, "IsHot").len(), 2, "cleanup did not run");
    }
}
