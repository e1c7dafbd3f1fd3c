//! How the tools talk to the server.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::Mutex;

use coffee_adapter::coffee::Pot;
use coffee_adapter::ite_runtime::server::Status;

pub struct Client(Mutex<BufReader<TcpStream>>);

pub struct State {
    pub on: bool,
    pub pot: Pot,
}

impl Client {
    pub fn connect(server: &str) -> io::Result<Client> {
        Ok(Client(Mutex::new(BufReader::new(TcpStream::connect(server)?))))
    }

    pub fn ask(&self, number: i32, command: &str) -> Result<State, Status> {
        let mut server = self.0.lock().map_err(|_| Status::internal("the tool is broken"))?;
        server.get_mut().write_all(format!("{number} {command}\n").as_bytes())?;
        let mut answer = String::new();
        server.read_line(&mut answer)?;
        if let Some(reason) = answer.strip_prefix("refused ") {
            return Err(Status::failed_precondition(reason.trim_end()));
        }
        parse(&answer).ok_or_else(|| Status::unavailable(format!("the server answered {answer:?}")))
    }
}

fn parse(answer: &str) -> Option<State> {
    let ["ok", on, cups, degrees] = answer.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(State {
        on: on.parse().ok()?,
        pot: Pot { cups: cups.parse().ok()?, degrees: degrees.parse().ok()? },
    })
}
