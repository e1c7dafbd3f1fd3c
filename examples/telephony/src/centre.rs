//! The call centre. All that it knows of the phones, it has from the switch's events.

use std::io;
use std::sync::Arc;

use ite_runtime::server::{Service, Status};
use ite_runtime::tokio::sync::Mutex;
use ite_runtime::{Channel, Failure, tokio};

use crate::fault::Fault;
use crate::protocols::index;
use crate::switch::PHONES;
use crate::telephony::*;

#[derive(Clone, Copy, Default)]
struct Desk {
    is_staffed: bool,
    /// What the phone is in use for, and with whom.
    activity: Option<(Duty, i32)>,
}

#[derive(Default)]
struct Floor {
    desks: [Desk; PHONES + 1],
    queue: Vec<i32>,
}

#[derive(Clone)]
struct Centre {
    switch: Arc<Channel>,
    fault: Fault,
    floor: Arc<Mutex<Floor>>,
}

pub fn service(switch: String, fault: Fault) -> io::Result<Service> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let switch = Arc::new(Channel::grpc(&switch).map_err(io::Error::other)?);
    let centre = Centre { switch, fault, floor: Arc::default() };
    let mut events =
        runtime.block_on(csta::Adapter(&centre.switch).monitor(&())).map_err(io::Error::other)?;
    runtime.block_on(events.next()).map_err(io::Error::other)?;
    let follower = centre.clone();
    std::thread::spawn(move || {
        runtime.block_on(async {
            while let Ok(Some(event)) = events.next().await {
                follower.change(|floor| floor.follow(&event)).await;
            }
        });
    });
    Ok(call_centre::service(centre))
}

impl Floor {
    fn follow(&mut self, event: &Event) {
        let Ok(phone) = index(event.phone) else {
            *self = Floor::default();
            return;
        };
        self.queue.retain(|caller| *caller != event.phone);
        self.queue.extend((event.kind() == Kind::Queued).then_some(event.phone));
        self.desks[phone].activity = match event.kind() {
            Kind::Cleared => None,
            Kind::Delivered => Some((Duty::Offered, event.peer)),
            Kind::Established => Some((Duty::Talking, event.peer)),
            _ => Some((Duty::Busy, 0)),
        };
    }
}

impl Centre {
    /// After each change, waiting calls go to the agents who are ready.
    async fn change(&self, change: impl FnOnce(&mut Floor)) {
        let floor = &mut *self.floor.lock().await;
        change(floor);
        for (phone, desk) in (0..)
            .zip(&mut floor.desks)
            .filter(|(_, desk)| desk.is_staffed && desk.activity.is_none())
        {
            let next = if self.fault == Fault::UnfairQueue {
                floor.queue.last()
            } else {
                floor.queue.first()
            };
            let Some(&caller) = next else { return };
            // If the switch refuses, the event that tells why is on its way.
            if csta::Adapter(&self.switch).route_call(&Route { caller, phone }).await.is_ok() {
                floor.queue.retain(|other| *other != caller);
                desk.activity = Some((Duty::Offered, caller));
            }
        }
    }

    async fn staff(&self, phone: i32, is_staffed: bool) -> Result<(), Status> {
        let phone = index(phone)?;
        self.change(|floor| floor.desks[phone].is_staffed = is_staffed).await;
        Ok(())
    }
}

impl call_centre::Tool for Centre {
    async fn login(&self, Phone { phone }: Phone) -> Result<(), Status> {
        self.staff(phone, true).await
    }

    async fn logout(&self, Phone { phone }: Phone) -> Result<(), Status> {
        self.staff(phone, self.fault == Fault::OffDutyAgent).await
    }

    async fn accept(&self, phone: Phone) -> Result<(), Status> {
        let refused = |failure: Failure| Status::failed_precondition(failure.to_string());
        csta::Adapter(&self.switch).answer_call(&phone).await.map_err(refused)
    }

    async fn get_agent(&self, Phone { phone }: Phone) -> Result<Agent, Status> {
        let desk = self.floor.lock().await.desks[index(phone)?];
        let (duty, caller) = if desk.is_staffed {
            desk.activity.unwrap_or((Duty::Ready, 0))
        } else {
            (Duty::OffDuty, 0)
        };
        Ok(Agent { duty: duty.into(), caller })
    }

    async fn get_queue(&self, (): ()) -> Result<Queue, Status> {
        Ok(Queue { callers: self.floor.lock().await.queue.clone() })
    }
}
