//! The remote-control tool.

use std::sync::atomic::{AtomicU32, Ordering};

use coffee_adapter::coffee::{
    RemoteControlPressRequest as Button, RemoteControlSelectRequest as Selection, remote_control,
};
use coffee_adapter::ite_runtime::server::Status;

use crate::client::{Client, State};
use crate::server::CUPS;

pub struct RemoteTool {
    server: Client,
    selected: AtomicU32,
}

impl RemoteTool {
    pub fn connect(server: &str) -> std::io::Result<RemoteTool> {
        Ok(RemoteTool { server: Client::connect(server)?, selected: AtomicU32::new(0) })
    }

    fn ask(&self, command: &str) -> Result<State, Status> {
        self.server.ask(self.selected.load(Ordering::Relaxed) as i32, command)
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
        // An OMG exception travels as a status whose message starts with its name.
        self.ask(command)
            .map(drop)
            .map_err(|status| Status::new(status.code(), format!("Refused: {}", status.message())))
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
