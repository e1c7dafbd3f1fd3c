//! The machine tool: an implementation of the generated trait.

use coffee_adapter::coffee::{Pot, Which, machine};
use coffee_adapter::ite_runtime::server::Status;

use crate::client::Client;
use crate::server::CUPS;

pub struct MachineTool(Client);

impl MachineTool {
    pub fn connect(server: &str) -> std::io::Result<MachineTool> {
        Client::connect(server).map(MachineTool)
    }
}

impl machine::Tool for MachineTool {
    async fn switch_on(&self, which: Which) -> Result<(), Status> {
        self.0.ask(which.number, "on").map(drop)
    }

    async fn standby(&self, which: Which) -> Result<(), Status> {
        self.0.ask(which.number, "standby").map(drop)
    }

    async fn brew(&self, which: Which) -> Result<(), Status> {
        self.0.ask(which.number, "brew").map(drop)
    }

    async fn get_coffee(&self, which: Which) -> Result<Pot, Status> {
        Ok(self.0.ask(which.number, "take")?.pot)
    }

    async fn is_on(&self, which: Which) -> Result<bool, Status> {
        Ok(self.0.ask(which.number, "look")?.on)
    }

    async fn is_full(&self, which: Which) -> Result<bool, Status> {
        Ok(self.0.ask(which.number, "look")?.pot.cups == CUPS)
    }

    async fn get_pot(&self, which: Which) -> Result<Pot, Status> {
        Ok(self.0.ask(which.number, "look")?.pot)
    }
}
