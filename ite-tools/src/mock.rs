//! A tool that serves any interface from canned replies.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ite_core::eval::{Evaluated, Host, Scope};
use ite_core::event::STATUS_NAMES;
use ite_core::interface::{Kind, MethodId, ProtocolId};
use ite_core::mock::{MockAnswer, MockRule};
use ite_core::{Interface, Value, wire};
use ite_runtime::server::tokio_stream::{self, StreamExt};
use ite_runtime::server::{Call, Replies, Service, Status, Streaming};

/// What all methods share.
pub struct World {
    pub interface: Arc<Interface>,
    pub constants: Vec<Evaluated>,
    pub host: Box<dyn Host + Send>,
}

struct MockMethod {
    world: Arc<World>,
    id: MethodId,
    /// Each with how often it has answered.
    rules: Vec<(MockRule, AtomicUsize)>,
}

pub fn service(world: World, protocols: &[ProtocolId], rules: &[&MockRule]) -> Service {
    let world = Arc::new(world);
    let methods = protocols.iter().flat_map(|id| &world.interface[*id].methods);
    methods.fold(Service::default(), |service, &id| {
        let rules = rules
            .iter()
            .filter(|rule| rule.method == id)
            .map(|rule| ((*rule).clone(), AtomicUsize::new(0)))
            .collect();
        service.method(
            &world.interface,
            id.index(),
            &Arc::new(MockMethod { world: world.clone(), id, rules }),
            answer,
        )
    })
}

async fn answer(mock: Arc<MockMethod>, mut call: Call) -> Result<Replies, Status> {
    let (interface, method) = (&mock.world.interface, &mock.world.interface[mock.id]);
    let mut requests = call.requests::<Value>(false);
    if method.client_streams && method.server_streams {
        let (replies, receiver) = ite_runtime::tokio::sync::mpsc::channel(16);
        let mock = mock.clone();
        ite_runtime::tokio::spawn(async move {
            while let Some(request) = requests.next().await {
                for reply in request
                    .map_or_else(|status| vec![Err(status)], |request| mock.replies(&request))
                {
                    if replies.send(reply).await.is_err() {
                        return;
                    }
                }
            }
        });
        return call.replies(
            Box::pin(tokio_stream::wrappers::ReceiverStream::new(receiver)) as Streaming<Value>,
            false,
        );
    }
    // A stream of requests is answered by its last one.
    let mut request = call.request.clone();
    while method.client_streams
        && let Some(next) = requests.next().await
    {
        request = next?;
    }
    if matches!(request, Value::Absent) {
        request = Value::message(interface, method.request, Vec::new());
    }
    let mut replies = mock.replies(&request);
    match replies.pop_if(|_| !method.server_streams) {
        Some(reply) => call.reply(reply?, false),
        None => call.replies(Box::pin(tokio_stream::iter(replies)), false),
    }
}

impl MockMethod {
    fn replies(&self, request: &Value) -> Vec<Result<Value, Status>> {
        let (interface, method) = (&*self.world.interface, &self.world.interface[self.id]);
        if self.rules.is_empty() {
            return (!method.server_streams)
                .then(|| Ok(sample(interface, Kind::Message(method.reply), 0)))
                .into_iter()
                .collect();
        }
        // Patterns name a request's fields, even if it is of a well-known type.
        let by_fields = wire::encode(interface, method.request, request)
            .and_then(|bytes| wire::decode_fields(interface, method.request, &bytes));
        let slots = [by_fields.map_or(Value::Absent, Value::from)];
        let scope = Scope {
            slots: &slots,
            constants: &self.world.constants,
            host: Some(&*self.world.host),
            ..Scope::empty(interface)
        };
        let broken =
            |fault| Status::internal(format!("the mock of `{}` is at fault: {fault}", method.name));
        for (rule, count) in &self.rules {
            match rule.pattern.matches(&scope, &slots[0]) {
                Ok(false) => {}
                Err(fault) => return vec![Err(broken(fault))],
                Ok(true) => {
                    let turn = count.fetch_add(1, Ordering::Relaxed).min(rule.turns.len() - 1);
                    return rule.turns[turn]
                        .iter()
                        .map(|answer| evaluate(&scope, answer).map_err(broken)?)
                        .collect();
                }
            }
        }
        vec![Err(Status::unimplemented(format!(
            "the mock has no reply to `{}` with {}",
            method.name,
            slots[0].display(interface)
        )))]
    }
}

/// The error of this name, which may be an exception's.
pub(crate) fn status(name: &str, message: String) -> Status {
    match STATUS_NAMES.iter().position(|status| *status == name) {
        Some(code) => Status::new((code as i32).into(), message),
        None => Status::unknown(format!("{name}: {message}")),
    }
}

fn evaluate(scope: &Scope, answer: &MockAnswer) -> Evaluated<Result<Value, Status>> {
    Ok(match answer {
        MockAnswer::Reply(reply) => Ok(scope.eval(reply)?),
        MockAnswer::Error(name, message) => {
            let message = scope.text(&scope.eval(message)?)?.into_owned();
            Err(status(name, message))
        }
    })
}

/// The emptiest value that is valid: a message still needs its required fields.
fn sample(interface: &Interface, kind: Kind, depth: u32) -> Value {
    match kind.message().filter(|id| interface[*id].well_known.is_none() && depth < 8) {
        Some(id) => {
            let required = (0..)
                .zip(&interface[id].fields)
                .filter(|(_, field)| field.shape == ite_core::interface::Shape::Required);
            Value::message(
                interface,
                id,
                required
                    .map(|(index, field)| (index, sample(interface, field.kind, depth + 1)))
                    .collect(),
            )
        }
        None => Value::zero_of(interface, kind),
    }
}
