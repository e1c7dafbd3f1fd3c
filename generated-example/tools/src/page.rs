//! The web page of the coffee machines: `/NUMBER` shows one, and `/NUMBER/COMMAND` works it.

use std::io;

use tiny_http::{Header, Response, Server};

use crate::client::{Client, State};

pub fn run(listen: &str, server: &str) -> io::Result<()> {
    let (client, pages) =
        (Client::connect(server)?, Server::http(listen).map_err(io::Error::other)?);
    for request in pages.incoming_requests() {
        let response = match page(&client, request.url()) {
            Some(page) => Response::from_data(page),
            None => Response::from_data("There is no such page.").with_status_code(404),
        };
        let sort = Header::from_bytes("Content-Type", "text/html")
            .map_err(|()| io::ErrorKind::InvalidData)?;
        // A browser may leave before it has its page.
        let _ = request.respond(response.with_header(sort));
    }
    Ok(())
}

fn page(client: &Client, path: &str) -> Option<String> {
    let (number, command) = match path.split('/').collect::<Vec<_>>()[..] {
        ["", number] => (number.parse().ok()?, "look"),
        ["", number, command @ ("on" | "standby" | "brew")] => (number.parse().ok()?, command),
        _ => return None,
    };
    let state = match client.ask(number, command) {
        Ok(State { on, pot }) => {
            format!("It is {}, and has {} cups.", if on { "on" } else { "on standby" }, pot.cups)
        }
        Err(refusal) => format!("Sorry, {}.", refusal.message()),
    };
    let links =
        [("/on", "Switch on"), ("/standby", "Standby"), ("/brew", "Brew"), ("", "Look again")];
    let links = links
        .map(|(command, label)| format!("<li><a href=\"/{number}{command}\">{label}</a>"))
        .concat();
    Some(format!(
        "<!doctype html><title>Coffee machine {number}</title><h1>Coffee machine {number}</h1><p>{state}<ul>{links}</ul>"
    ))
}
