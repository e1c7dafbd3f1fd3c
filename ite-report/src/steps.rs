//! What crossed the links in a test, as text.

use ite_core::interface::{BlockId, MessageId};
use ite_core::outline::Outline;
use ite_core::plan::{NodeId, ToolId};
use ite_core::{Event, Failure, wire};

pub struct Step {
    pub node: NodeId,
    pub tool: ToolId,
    pub block: BlockId,
    /// Microseconds since the test started.
    pub time: u64,
    /// `call`, `open`, `send`, `receive`, `unexpected`, `close`, `cancel` or `end`.
    pub kind: &'static str,
    /// What went to the tool.
    pub request: Option<String>,
    /// What came from it, or why nothing did.
    pub answer: Option<Result<String, Failure>>,
    /// A value is there if it was recorded.
    pub metadata: Vec<(String, Option<String>)>,
}

/// Follows a test's events.
pub struct Steps<'a> {
    outline: &'a Outline<'a>,
    /// The most bytes that are shown of a message.
    most: usize,
    streams: Vec<(ToolId, BlockId)>,
    /// For each node whose call is under way.
    metadata: std::collections::HashMap<NodeId, Vec<(String, Option<String>)>>,
}

impl<'a> Steps<'a> {
    pub fn new(outline: &'a Outline<'a>, most: usize) -> Self {
        Steps { outline, most, streams: Vec::new(), metadata: Default::default() }
    }

    fn show(&self, id: MessageId, bytes: &ite_runtime::prost::bytes::Bytes) -> String {
        let interface = &self.outline.interface;
        match wire::decode(interface, id, bytes) {
            Ok(value) => value.display(interface).up_to(self.most).to_string(),
            Err(cause) => format!("{} bytes that do not fit the IDL: {cause}", bytes.len()),
        }
    }

    pub fn follow(&mut self, event: &Event) -> Option<Step> {
        let interface = &self.outline.interface;
        let of = |stream: &u32| self.streams.get(*stream as usize).copied();
        let (node, time, (tool, block)) = match event {
            Event::TestStarted { .. } => return (self.streams.clear(), None).1,
            Event::Metadata { node, entries } => {
                return (self.metadata.insert(*node, entries.clone()), None).1;
            }
            Event::Called { node, time, tool, block, .. } => (*node, *time, (*tool, *block)),
            Event::Opened { node, time, tool, block, .. } => {
                (*node, *time, *self.streams.push_mut((*tool, *block)))
            }
            Event::Sent { node, time, stream, .. }
            | Event::Received { node, time, stream, .. }
            | Event::Closed { node, time, stream }
            | Event::Cancelled { node, time, stream }
            | Event::Ended { node, time, stream, .. } => (*node, *time, of(stream)?),
            _ => return None,
        };
        let method = &interface[interface[block].method];
        let (request, reply) = (
            |bytes| Some(self.show(method.request, bytes)),
            |bytes| self.show(method.reply, bytes),
        );
        let (kind, request, answer) = match event {
            Event::Called { request: bytes, answer, .. } => {
                ("call", request(bytes), Some(answer.as_ref().map(reply).map_err(Clone::clone)))
            }
            Event::Sent { message, .. } => ("send", request(message), None),
            Event::Received { message, unexpected, .. } => {
                (if *unexpected { "unexpected" } else { "receive" }, None, Some(Ok(reply(message))))
            }
            Event::Ended { status, .. } => {
                ("end", None, Some(status.clone().map(|()| "end".to_owned())))
            }
            Event::Opened { .. } => ("open", Some(String::new()), None),
            Event::Closed { .. } => ("close", Some(String::new()), None),
            _ => ("cancel", Some(String::new()), None),
        };
        Some(Step {
            node,
            tool,
            block,
            time,
            kind,
            request,
            answer,
            metadata: self.metadata.remove(&node).unwrap_or_default(),
        })
    }
}

impl Step {
    /// `Put { key: "a" }`, `close Watch`
    pub fn sent(&self, outline: &Outline) -> Option<String> {
        let (name, request) = (&outline.interface[self.block].name, self.request.as_ref()?);
        let entry = |(key, value): &(String, Option<String>)| {
            format!("{key:?}: {}", value.as_deref().unwrap_or("…"))
        };
        let with = self.metadata.iter().map(entry).collect::<Vec<_>>().join(", ");
        let parts = [
            if self.kind == "call" { "" } else { self.kind },
            name,
            if request == "{}" { "" } else { request },
        ];
        let text = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
        Some(if with.is_empty() { text } else { format!("{text} with {{ {with} }}") })
    }

    pub fn received(&self) -> Option<String> {
        self.answer
            .as_ref()
            .map(|answer| answer.as_ref().map_or_else(Failure::to_string, String::clone))
    }
}
