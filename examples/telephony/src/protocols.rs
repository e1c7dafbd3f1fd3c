//! The three protocols of the switch.

use std::sync::{Arc, Mutex};

use ite_runtime::server::{Service, Status, Streaming};
use ite_runtime::tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::fault::Fault;
use crate::switch::{Line, PHONES, Switch};
use crate::telephony::*;

struct Exchange {
    switch: Switch,
    monitors: Vec<UnboundedSender<Result<Event, Status>>>,
    serial: u64,
}

#[derive(Clone)]
struct Tool(Arc<Mutex<Exchange>>);

pub fn service(fault: Fault) -> Service {
    let tool = Tool(Arc::new(Mutex::new(Exchange {
        switch: Switch::new(fault),
        monitors: Vec::new(),
        serial: 0,
    })));
    let all = phones::service(tool.clone())
        .and(csta::service(tool.clone()))
        .and(maintenance::service(tool));
    all.system("simulated switch", env!("CARGO_PKG_VERSION"))
}

pub fn index(phone: i32) -> Result<usize, Status> {
    let index = usize::try_from(phone).ok().filter(|index| (1..=PHONES).contains(index));
    index.ok_or_else(|| Status::not_found(format!("there is no phone {phone}")))
}

impl Tool {
    /// Tells the monitors what `work` has caused.
    fn with<T>(&self, work: impl FnOnce(&mut Exchange) -> T) -> Result<T, Status> {
        let mut exchange = self.0.lock().map_err(|_| Status::internal("the switch is broken"))?;
        let result = work(&mut exchange);
        for (kind, phone, peer) in std::mem::take(&mut exchange.switch.events) {
            exchange.serial += 1;
            let event = Event {
                kind: kind.into(),
                phone: phone as i32,
                peer: peer as i32,
                serial: exchange.serial,
            };
            exchange.monitors.retain(|monitor| monitor.send(Ok(event.clone())).is_ok());
        }
        Ok(result)
    }

    fn at<T>(&self, phone: i32, work: impl FnOnce(&mut Switch, usize) -> T) -> Result<T, Status> {
        let phone = index(phone)?;
        self.with(|exchange| work(&mut exchange.switch, phone))
    }
}

impl phones::Tool for Tool {
    async fn off_hook(&self, Phone { phone }: Phone) -> Result<(), Status> {
        self.at(phone, Switch::off_hook)
    }

    async fn on_hook(&self, Phone { phone }: Phone) -> Result<(), Status> {
        self.at(phone, Switch::on_hook)
    }

    async fn dial(&self, Dialling { phone, number }: Dialling) -> Result<(), Status> {
        self.at(phone, |switch, phone| switch.dial(phone, number.try_into().unwrap_or(0)))
    }

    async fn get_display(&self, Phone { phone }: Phone) -> Result<Display, Status> {
        self.at(phone, |switch, phone| Display { text: switch.display(phone) })
    }

    async fn get_lamps(&self, Phone { phone }: Phone) -> Result<Lamps, Status> {
        self.at(phone, |switch, phone| switch.lamps(phone))
    }

    async fn is_ringing(&self, Phone { phone }: Phone) -> Result<bool, Status> {
        self.at(phone, |switch, phone| matches!(switch.line(phone), Line::Ringing(_)))
    }
}

impl csta::Tool for Tool {
    async fn monitor(&self, (): ()) -> Result<Streaming<Event>, Status> {
        let (monitor, events) = unbounded_channel();
        monitor.send(Ok(Event::default())).map_err(|_| Status::cancelled("nobody listens"))?;
        self.with(|exchange| exchange.monitors.push(monitor))?;
        Ok(Box::pin(UnboundedReceiverStream::new(events)))
    }

    async fn answer_call(&self, Phone { phone }: Phone) -> Result<(), Status> {
        let answered = self.at(phone, |switch, phone| {
            matches!(switch.line(phone), Line::Ringing(_)).then(|| switch.off_hook(phone))
        })?;
        answered.ok_or_else(|| Status::failed_precondition("the phone does not ring"))
    }

    async fn route_call(&self, Route { caller, phone }: Route) -> Result<(), Status> {
        let caller = index(caller)?;
        let routed = self.at(phone, |switch, phone| {
            (switch.line(caller) == Line::Queued && switch.line(phone) == Line::Idle)
                .then(|| switch.ring(caller, phone))
        })?;
        routed.ok_or_else(|| {
            Status::failed_precondition("the caller does not wait, or the phone is in use")
        })
    }
}

impl maintenance::Tool for Tool {
    async fn reset(&self, (): ()) -> Result<(), Status> {
        self.with(|exchange| exchange.switch.reset())
    }
}
