//! A tool that does what a model says, and tells of the calls that the model forbids.

use std::sync::{Arc, Mutex};

use ite_core::interface::{Kind, MethodId, ProtocolId};
use ite_core::model::{Model, spelled, stream_of};
use ite_core::plan::{Op, Payload};
use ite_core::{Interface, Suite, Value, wire};
use ite_models::space::{Set, Space, Stop};
use ite_runtime::server::tokio_stream::wrappers::UnboundedReceiverStream;
use ite_runtime::server::{Call, Replies, Service, Status, Streaming};
use ite_runtime::tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::mock::status;

struct Player {
    interface: &'static Interface,
    model: &'static Model,
    space: Space<'static>,
    /// Where the caller has to reckon with it being.
    states: Set,
    random: fastrand::Rng,
    /// Each open stream, with its method.
    listeners: Vec<(MethodId, UnboundedSender<Result<Value, Status>>)>,
    forbidden: Box<dyn Fn(&str) + Send>,
}

/// `forbidden` is told why a call is not allowed.
pub fn service(
    suite: &'static Suite,
    model: &'static Model,
    protocols: &[ProtocolId],
    seed: u64,
    forbidden: Box<dyn Fn(&str) + Send>,
) -> Result<Service, Stop> {
    let (mut space, interface) = (Space::of_model(suite, model), Arc::new(suite.interface.clone()));
    let (states, random) = (space.at_rest()?, fastrand::Rng::with_seed(seed));
    let player = Arc::new(Mutex::new(Player {
        interface: &suite.interface,
        model,
        space,
        states,
        random,
        listeners: Vec::new(),
        forbidden,
    }));
    let methods = protocols.iter().flat_map(|id| &suite.interface[*id].methods);
    Ok(methods.fold(Service::default(), |service, id| {
        service.method(&interface, id.index(), &Arc::new((player.clone(), *id)), answer)
    }))
}

async fn answer(tool: Arc<(Arc<Mutex<Player>>, MethodId)>, call: Call) -> Result<Replies, Status> {
    let (mut player, method) =
        (tool.0.lock().map_err(|_| Status::internal("the mock is broken"))?, tool.1);
    let interface = player.interface;
    if player.model.alphabet.streams.iter().any(|stream| interface[stream.block].method == method) {
        let (listener, messages) = unbounded_channel();
        player.listeners.push((method, listener));
        return call
            .replies(Box::pin(UnboundedReceiverStream::new(messages)) as Streaming<Value>, false);
    }
    match player.reply(method, &call.request) {
        Ok(Some(Value::Error(error))) => Err(status(&error.name, String::new())),
        Ok(reply) => call.reply(
            reply.unwrap_or_else(|| {
                Value::zero_of(interface, Kind::Message(interface[method].reply))
            }),
            false,
        ),
        Err(cause) => {
            (player.forbidden)(&cause);
            Err(Status::failed_precondition(cause))
        }
    }
}

fn explained(stop: Stop) -> String {
    match stop {
        Stop::Limit(cause) => cause,
        Stop::Fault(error, _) => error.render(false),
    }
}

impl Player {
    fn reply(&mut self, method: MethodId, request: &Value) -> Result<Option<Value>, String> {
        let (interface, alphabet) = (self.interface, &self.model.alphabet);
        let is_call = |block: ite_core::interface::BlockId, bytes: Option<&_>| {
            let is_request = |bytes| {
                wire::decode_fields(interface, interface[method].request, bytes)
                    .is_ok_and(|own| Value::from(own).equals(request))
            };
            interface[block].method == method && bytes.is_none_or(is_request)
        };
        let input = alphabet.inputs.iter().position(|input| {
            input.call.is_some_and(|(_, block)| {
                interface[block].function().is_none() && is_call(block, input.request.as_ref())
            })
        });
        let nodes = alphabet
            .plan
            .iter()
            .flat_map(|plan| &plan.nodes)
            .take_while(|node| !matches!(node.op, Op::Choose(_)));
        let mut resets = nodes.filter_map(|node| node.op.step());
        if input.is_none()
            && resets.any(|step| {
                is_call(
                    step.block,
                    if let Some(Payload::Encoded(bytes)) = &step.request {
                        Some(bytes)
                    } else {
                        None
                    },
                )
            })
        {
            self.states = self.space.at_rest().map_err(explained)?;
            return Ok(None);
        }
        let allowed = self.space.sure_inputs(&self.states).map_err(explained)?;
        let Some(input) = input.map(|input| input as u32).filter(|input| allowed.contains(input))
        else {
            let allowed: Vec<&str> =
                allowed.iter().take(10).map(|label| &*self.space.labels[*label].text).collect();
            return Err(format!(
                "the model forbids `{}` with {} here; it allows: {}",
                interface[method].name,
                spelled(interface, request),
                allowed.join(", ")
            ));
        };
        let reactions = self.space.reactions(&self.states, Some(input), None).map_err(explained)?;
        let (outputs, reaction) =
            self.random.choice(reactions).ok_or("the model never comes to rest")?;
        self.states = reaction.states;
        let mut reply = None;
        for label in outputs.into_iter().map(|label| &self.space.labels[label]) {
            match alphabet
                .streams
                .iter()
                .find(|stream| Some(&*stream.name) == stream_of(&label.text))
                .map(|stream| interface[stream.block].method)
            {
                Some(stream) => self.listeners.retain(|(own, listener)| {
                    *own != stream
                        || listener.send(Ok(label.value.clone().unwrap_or_default())).is_ok()
                }),
                None => reply.clone_from(&label.value),
            }
        }
        Ok(reply)
    }
}
