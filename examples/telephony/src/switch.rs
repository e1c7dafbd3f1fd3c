//! The system under test: five lines and their features.

use std::collections::BTreeSet;

use crate::fault::Fault;
use crate::telephony::{Kind, Lamps};

pub const PHONES: usize = 5;
const CALL_CENTRE: usize = 100;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Line {
    #[default]
    Idle,
    DialTone,
    Calling(usize),
    Ringing(usize),
    Talking {
        peer: usize,
        is_caller: bool,
    },
    Queued,
    /// Only hanging up is left, and the display says why.
    Over(&'static str),
}

#[derive(Clone, Default)]
struct Phone {
    line: Line,
    hotline: Option<usize>,
    forwarding: Option<usize>,
    screened: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Switch {
    fault: Fault,
    /// By number, so the first is not used.
    phones: [Phone; PHONES + 1],
    /// What has happened to which phone, and with which peer, since this was last emptied.
    pub events: Vec<(Kind, usize, usize)>,
}

impl Switch {
    pub fn new(fault: Fault) -> Switch {
        Switch { fault, ..Switch::default() }
    }

    pub fn reset(&mut self) {
        self.phones = Default::default();
        self.events.push((Kind::Reset, 0, 0));
    }

    pub fn line(&self, phone: usize) -> Line {
        self.phones[phone].line
    }

    fn change(&mut self, phone: usize, line: Line, kind: Kind, peer: usize) {
        self.phones[phone].line = line;
        self.events.push((kind, phone, peer));
    }

    pub fn off_hook(&mut self, phone: usize) {
        match self.line(phone) {
            Line::Idle => self.change(phone, Line::DialTone, Kind::Initiated, 0),
            Line::Ringing(caller) => {
                self.phones[caller].line = Line::Talking { peer: phone, is_caller: true };
                self.change(
                    phone,
                    Line::Talking { peer: caller, is_caller: false },
                    Kind::Established,
                    caller,
                );
            }
            _ => {}
        }
    }

    pub fn on_hook(&mut self, phone: usize) {
        let line = self.line(phone);
        if matches!(line, Line::Idle | Line::Ringing(_)) {
            return;
        }
        self.change(phone, Line::Idle, Kind::Cleared, 0);
        match line {
            Line::Calling(_) if self.fault == Fault::KeepsRinging => {}
            Line::Calling(peer) => self.change(peer, Line::Idle, Kind::Cleared, 0),
            Line::Talking { peer, is_caller: true } if self.fault == Fault::LostRelease => {
                self.phones[peer].line = Line::Over("call ended");
            }
            Line::Talking { peer, .. } => {
                self.change(peer, Line::Over("call ended"), Kind::Released, phone)
            }
            _ => {}
        }
    }

    pub fn dial(&mut self, phone: usize, number: usize) {
        if self.line(phone) != Line::DialTone {
            return;
        }
        let (own, other) = (&mut self.phones[phone], number % 100);
        let target = (other != phone).then_some(other);
        match (number / 100, (1..=PHONES).contains(&other)) {
            (66, true) => own.hotline = target,
            (77, true) if target.is_none() && self.fault == Fault::ForwardingSticks => {}
            (77, true) => own.forwarding = target,
            (88, true) => own.screened.extend([other]),
            (89, true) => own.screened.retain(|screened| *screened != other),
            _ => return self.call(phone, number),
        }
        self.change(phone, Line::Over("done"), Kind::Feature, 0);
    }

    fn call(&mut self, caller: usize, dialled: usize) {
        let number = self.phones[caller].hotline.unwrap_or(dialled);
        if number == CALL_CENTRE {
            return self.change(caller, Line::Queued, Kind::Queued, 0);
        }
        match self.destination(caller, number) {
            Ok(phone) => self.ring(caller, phone),
            Err(cause) => self.change(caller, Line::Over(cause), Kind::Failed, 0),
        }
    }

    /// Follows forwardings. Each phone on the way may screen the caller.
    fn destination(&self, caller: usize, number: usize) -> Result<usize, &'static str> {
        if !(1..=PHONES).contains(&number) {
            return Err("no such number");
        }
        let mut phone = number;
        for hop in 0..PHONES {
            let (own, theirs) = (&self.phones[caller], &self.phones[phone]);
            let is_screened = match self.fault {
                Fault::HotlineEvadesScreening if own.hotline.is_some() => false,
                Fault::ForwardingEvadesScreening if hop > 0 => false,
                Fault::MutualScreening if own.screened.contains(&phone) => true,
                _ => theirs.screened.contains(&caller),
            };
            match (theirs.forwarding, theirs.line) {
                _ if is_screened => return Err("refused"),
                (Some(next), _) => phone = next,
                (None, Line::Idle) => return Ok(phone),
                (None, Line::DialTone) if self.fault == Fault::RingsOffHook && phone != caller => {
                    return Ok(phone);
                }
                (None, _) => break,
            }
        }
        Err("busy")
    }

    pub fn ring(&mut self, caller: usize, phone: usize) {
        self.phones[caller].line = Line::Calling(phone);
        self.change(phone, Line::Ringing(caller), Kind::Delivered, caller);
    }

    pub fn display(&self, phone: usize) -> String {
        match self.line(phone) {
            Line::Idle => String::new(),
            Line::DialTone => "please dial".to_owned(),
            Line::Calling(peer) => format!("calling {peer}"),
            Line::Ringing(peer) => format!("call from {peer}"),
            Line::Talking { peer, is_caller: false } if self.fault == Fault::StaleDisplay => {
                format!("call from {peer}")
            }
            Line::Talking { peer, .. } => format!("talking to {peer}"),
            Line::Queued => "please hold".to_owned(),
            Line::Over(cause) => cause.to_owned(),
        }
    }

    pub fn lamps(&self, phone: usize) -> Lamps {
        let Phone { line, hotline, forwarding, screened } = &self.phones[phone];
        Lamps {
            line: *line != Line::Idle,
            forwarding: forwarding.is_some(),
            hotline: hotline.is_some(),
            screening: !screened.is_empty(),
        }
    }
}
