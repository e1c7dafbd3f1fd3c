//! What omniORB does not send: big-endian replies, and wrong ones.

use std::io::{Read, Write};
use std::net::TcpListener;

use crate::support::{Finished, Scratch};

const IDL: &str = "struct P { short s; double d; string t; wstring w; }; interface I { P get(); };";
const BODY: &[u8] =
    b"\xff\xfe\0\0\0\0\0\0\x40\x04\0\0\0\0\0\0\0\0\0\x03h\xe9\0\0\0\0\0\x02\x20\xac";

/// A big-endian message of GIOP 1.2 for the first request.
fn message(sort: u8, has_more: bool, body: &[u8]) -> Vec<u8> {
    [
        b"GIOP\x01\x02",
        &[u8::from(has_more) << 1, sort][..],
        &(body.len() as u32 + 4).to_be_bytes(),
        &[0; 4],
        body,
    ]
    .concat()
}

fn reply(has_more: bool, body: &[u8]) -> Vec<u8> {
    message(1, has_more, &[&[0; 8], body].concat())
}

fn run(answer: Vec<u8>) -> Finished {
    let (listener, project) = (TcpListener::bind("127.0.0.1:0").unwrap(), Scratch::new());
    let address = format!("corbaloc:iiop:1.2@{}/key", listener.local_addr().unwrap());
    project.write("a.idl", IDL).write(
        "ite.toml",
        format!("idl = ['a.idl']\n[tools.t]\nprotocols = ['I']\naddress = '{address}'"),
    );
    project.write("a.ite", r#"test "t" { t.get() => { s: -2, d: 2.5, t: "hé", w: "€" } }"#);
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let mut request = [0; 200];
            let (length, mut answer) = (socket.read(&mut request).unwrap_or(0), answer.clone());
            // Each message starts with the request's id.
            let starts: Vec<usize> = (0..answer.len().saturating_sub(15))
                .filter(|at| answer[*at..].starts_with(b"GIOP"))
                .collect();
            starts.into_iter().for_each(|at| answer[at + 15] += request[12]);
            let _ = socket.write_all(&answer[..if length > 0 { answer.len() } else { 0 }]);
        }
    });
    project.ite("run")
}

#[test]
fn a_big_endian_reply_is_read_whole_and_in_fragments() {
    run(reply(false, BODY)).exits(0);
    run([reply(true, &BODY[..8]), message(7, true, &BODY[8..16]), message(7, false, &BODY[16..])]
        .concat())
    .exits(0);
}

#[test]
fn a_wrong_reply_is_no_answer() {
    let mut other_request = reply(false, BODY);
    other_request[14] = 1;
    for (answer, cause) in [
        (Vec::new(), "closed the connection"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec(), "does not speak GIOP"),
        (reply(false, &BODY[..20]), "cut short"),
        (reply(false, &[BODY, &[0; 9]].concat()), "left over"),
        (reply(true, BODY), "closed the connection"),
        (b"GIOP\x01\x02\0\x01\x7f\0\0\0".to_vec(), "over the limit"),
        (other_request, "another request"),
    ] {
        run(answer).exits(3).says(cause);
    }
}
