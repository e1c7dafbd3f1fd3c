//! The system under test: two coffee machines behind one server.
//!
//! It knows nothing of ite. A request is the line `NUMBER COMMAND`, and the answer is the line
//! `ok ON CUPS DEGREES` or `refused REASON`.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub const CUPS: i32 = 4;

const TIME_PER_CUP: Duration = Duration::from_millis(10);

#[derive(Default)]
struct Machine {
    on: bool,
    brewing_since: Option<Instant>,
}

impl Machine {
    fn obey(&mut self, command: &str) -> Result<String, &'static str> {
        let brewed = self
            .brewing_since
            .map_or(0, |since| since.elapsed().div_duration_f32(TIME_PER_CUP) as i32);
        match command {
            "on" => self.on = true,
            "standby" => self.on = false,
            "brew" if !self.on => return Err("the machine is on standby"),
            "brew" if self.brewing_since.is_some() => return Err("the pot is not empty"),
            "brew" => self.brewing_since = Some(Instant::now()),
            "take" => self.brewing_since = None,
            "look" => {}
            _ => return Err("there is no such command"),
        }
        Ok(format!("{} {} {}", self.on, brewed.min(CUPS), if brewed > 0 { 92 } else { 20 }))
    }
}

pub fn run(listen: &str) -> io::Result<()> {
    let (listener, machines) = (TcpListener::bind(listen)?, Mutex::default());
    std::thread::scope(|scope| {
        for client in listener.incoming().flatten() {
            scope.spawn(|| answer(client, &machines));
        }
    });
    Ok(())
}

fn answer(mut client: TcpStream, machines: &Mutex<[Machine; 2]>) -> io::Result<()> {
    for line in BufReader::new(client.try_clone()?).lines() {
        let line = line?;
        let (number, command) = line.split_once(' ').unwrap_or_default();
        let mut machines = machines.lock().map_err(|_| io::Error::other("the server is broken"))?;
        let machine = number.parse().ok().and_then(|number: usize| machines.get_mut(number));
        let answer = match machine
            .ok_or("there is no such machine")
            .and_then(|machine| machine.obey(command))
        {
            Ok(state) => format!("ok {state}\n"),
            Err(reason) => format!("refused {reason}\n"),
        };
        client.write_all(answer.as_bytes())?;
    }
    Ok(())
}
