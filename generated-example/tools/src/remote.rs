//! The remote-control tool.

use std::sync::atomic::{AtomicI32, Ordering};

use coffee_adapter::coffee::{Button, Selection, remote_control};
use coffee_adapter::ite_runtime::server::Status;

use crate::client::{Client, State};
use crate::server::CUPS;

pub struct RemoteTool {
    server: Client,
    selected: AtomicI32,
}

impl RemoteTool {
    pub fn connect(server: &str) -> std::io::Result<RemoteTool> {
        Ok(RemoteTool { server: Client::connect(server)?, selected: AtomicI32::new(0) })
    }

    fn ask(&self, command: &str) -> Result<State, Status> {
        self.server.ask(self.selected.load(Ordering::Relaxed), command)
    }
}

impl remote_control::Tool for RemoteTool {
    async fn select(&self, selection: Selection) -> Result<(), Status> {
        self.selected.store(selection.number, Ordering::Relaxed);
        Ok(())
    }

    async fn press(&self, button: Button) -> Result<(), Status> {
        let command = match button.label.as_str() {
            "Switch on" => "on",
            "Standby" => "standby",
            "Brew" => "brew",
            other => return Err(Status::invalid_argument(format!("there is no button {other:?}"))),
        };
        self.ask(command).map(drop)
    }

    async fn get_display(&self, (): ()) -> Result<String, Status> {
        let State { on, pot } = self.ask("look")?;
        let text = match (on, pot.cups) {
            (false, _) => "standby",
            (true, 0) => "ready",
            (true, CUPS) => "coffee is ready",
            (true, _) => "brewing",
        };
        Ok(text.to_owned())
    }
}
