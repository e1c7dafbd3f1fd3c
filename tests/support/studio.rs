//! A running `ite studio`, and a plain client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use super::{Finished, Scratch, Started};

pub const PASSWORD: &str = "a long password";

pub struct Studio {
    pub process: Started,
    /// What it printed.
    pub link: String,
    /// The host and the port.
    pub address: String,
}

#[derive(Clone)]
pub struct Client {
    pub address: String,
    pub headers: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    head: String,
    pub body: String,
}

pub fn add_user(project: &Scratch, name: &str, role: &str) {
    let mut command = project.ite_command(&format!("studio --add-user {name} --role {role}"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{PASSWORD}").unwrap();
    Finished::from(child.wait_with_output().unwrap()).exits(0);
}

impl Studio {
    pub fn start(project: &Scratch, options: &str) -> Studio {
        let mut process = Started(
            project
                .ite_command(&format!("studio {options}"))
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let link =
            BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Studio { address: link.split('/').nth(2).unwrap().to_owned(), link, process }
    }

    pub fn stranger(&self) -> Client {
        let headers =
            vec![("Host", self.address.clone()), ("Origin", format!("http://{}", self.address))];
        Client { address: self.address.clone(), headers }
    }

    /// Whoever has opened the printed link.
    pub fn owner(&self) -> Client {
        let stranger = self.stranger();
        stranger.logged_in(&stranger.get(&self.link[self.link.find("/login").unwrap()..]))
    }

    pub fn user(&self, name: &str) -> Client {
        self.stranger().log_in(name)
    }
}

impl Client {
    /// An empty value leaves the header out.
    pub fn with(&self, name: &'static str, value: &str) -> Client {
        let mut client = self.clone();
        client.headers.retain(|(own, _)| *own != name);
        client.headers.extend((!value.is_empty()).then(|| (name, value.to_owned())));
        client
    }

    pub fn log_in(&self, name: &str) -> Client {
        self.logged_in(&self.post("/login", &[("name", name), ("password", PASSWORD)]))
    }

    #[track_caller]
    fn logged_in(&self, reply: &Reply) -> Client {
        assert_eq!(reply.status, 303, "{reply:?}");
        self.with("Cookie", reply.header("set-cookie").split(';').next().unwrap())
    }

    /// Nothing if the server did not answer.
    pub fn attempt(&self, method: &str, path: &str, body: &[u8]) -> Option<Reply> {
        let mut socket = TcpStream::connect(&self.address).ok()?;
        let headers: String =
            self.headers.iter().flat_map(|(name, value)| [name, ": ", value, "\r\n"]).collect();
        let head =
            format!("{method} {path} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
        // A server that refuses need not read on.
        let _ = socket.write_all(&[head.as_bytes(), body].concat());
        let mut bytes = Vec::new();
        let _ = socket.read_to_end(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n")?;
        Some(Reply {
            status: head.split(' ').nth(1)?.parse().ok()?,
            head: head.to_owned(),
            body: body.to_owned(),
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.attempt("GET", path, &[]).unwrap()
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        self.attempt("POST", path, serde_urlencoded::to_string(fields).unwrap().as_bytes()).unwrap()
    }

    /// Posts, and gets the page that the answer leads to.
    #[track_caller]
    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        self.get(self.post(path, fields).is(303).header("location")).is(200)
    }

    pub fn upload(&self, parts: &[(&str, &[u8])]) -> Option<Reply> {
        let mut body = Vec::new();
        for (name, content) in parts {
            body.extend(format!("--cut-here\r\nContent-Disposition: form-data; name=\"{name}\"; filename=\"sent.itelog\"\r\n\r\n").bytes());
            body.extend([content, &b"\r\n"[..]].concat());
        }
        body.extend(b"--cut-here--\r\n");
        self.with("Content-Type", "multipart/form-data; boundary=cut-here")
            .attempt("POST", "/upload", &body)
    }
}

impl Reply {
    #[track_caller]
    pub fn is(self, status: u16) -> Reply {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Reply {
        assert!(self.body.contains(text), "no {text:?} in\n{}", self.body);
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Reply {
        assert!(!self.body.contains(text), "{text:?} is in\n{}", self.body);
        self
    }

    pub fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("")
    }

    /// What follows each `start`, up to the next quote or bracket.
    pub fn values(&self, start: &str) -> Vec<&str> {
        self.body
            .split(start)
            .skip(1)
            .filter_map(|rest| rest.split(['"', '<', '\n']).next())
            .collect()
    }
}
