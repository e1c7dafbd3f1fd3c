//! What a reply means for a step.

use bytes::Bytes;
use ite_core::interface::omg::{Operation, Type};
use ite_core::interface::{Interface, Kind, MessageId};
use ite_core::{Failure, ToolError, Value, wire};

use super::cdr::{Outcome, Reader};
use super::giop::Reply;
use super::mapping::Mapping;
use crate::channel::undecodable;

pub const NO_EXCEPTION: u32 = 0;
const USER_EXCEPTION: u32 = 1;
const SYSTEM_EXCEPTION: u32 = 2;
pub const FORWARDS: [u32; 2] = [3, 4];

/// The body of a reply that is no exception.
pub fn body<'r>(interface: &Interface, reply: &'r Reply) -> Result<Reader<'r>, Failure> {
    let (_, status, mut reader) = reply.open().map_err(undecodable)?;
    Err(match status {
        NO_EXCEPTION => return Ok(reader),
        USER_EXCEPTION => user_exception(interface, reader).map_or_else(undecodable, Failure::from),
        SYSTEM_EXCEPTION => system_exception(&mut reader).map_or_else(undecodable, Failure::from),
        _ => Failure::NoAnswer(format!("the tool answered with the reply status {status}")),
    })
}

fn system_exception(reader: &mut Reader) -> Outcome<ToolError> {
    let (id, minor, completed) = (reader.string()?, reader.ulong()?, reader.ulong()?);
    let name = id
        .strip_prefix("IDL:omg.org/CORBA/")
        .and_then(|rest| rest.split(':').next())
        .unwrap_or("UNKNOWN")
        .to_owned();
    let completed = ["yes", "no"].get(completed as usize).unwrap_or(&"maybe");
    Ok(ToolError {
        name,
        message: format!("minor code {minor:#x}, completed {completed}"),
        details: Bytes::new(),
    })
}

fn user_exception(interface: &Interface, mut reader: Reader) -> Outcome<ToolError> {
    let (id, mapping) = (reader.clone().string()?, Mapping(interface));
    let Some((Type::Named(name), packing)) =
        mapping.by_id(&id).and_then(|ty| Some((ty.clone(), interface.packing(&ty)?)))
    else {
        return Ok(ToolError {
            name: "UNKNOWN".to_owned(),
            message: format!("the exception {id}, which the IDL does not have"),
            details: Bytes::new(),
        });
    };
    let members =
        mapping.value(&packing.ty, reader.data(&interface.omg, &packing.ty)?, packing.kind)?;
    let packed = prost_types::Any {
        type_url: packing.url,
        value: wire::encode(interface, packing.message, &members)?.into(),
    };
    Ok(ToolError::exception(name, members.display(interface).to_string(), packed))
}

/// An operation's result and its `out` parameters, as the message `id`.
pub fn results(
    interface: &Interface,
    operation: &Operation,
    id: MessageId,
    reply: &Reply,
) -> Result<Bytes, Failure> {
    let (mut reader, mapping) = (body(interface, reply)?, Mapping(interface));
    let outputs = operation.parameters.iter().filter(|own| own.returned).map(|own| &own.ty);
    let mut read = || {
        let parts = operation
            .result
            .iter()
            .chain(outputs.clone())
            .map(|ty| Ok((ty, reader.data(&interface.omg, ty)?)));
        let mut parts = parts.collect::<Outcome<Vec<_>>>()?;
        // Padding may follow, but nothing more.
        if reader.left() >= 8 {
            return Err(format!("{} bytes are left over", reader.left()));
        }
        let value = match parts.pop_if(|_| outputs.clone().next().is_none()) {
            Some((ty, data)) => mapping.value(ty, data, Kind::Message(id))?,
            None if parts.is_empty() => Value::Null,
            None => mapping.message(id, parts.into_iter())?,
        };
        wire::encode(interface, id, &value)
    };
    read().map_err(undecodable)
}

/// Decodes bytes as they would come over a connection. The fuzzer calls this.
#[doc(hidden)]
pub fn decode_reply(
    interface: &Interface,
    method: &ite_core::interface::Method,
    mut bytes: &[u8],
) -> Option<Result<Bytes, Failure>> {
    let receiving = std::pin::pin!(Reply::receive(&mut bytes, super::cdr::NEUTRAL, 1 << 20));
    let std::task::Poll::Ready(Ok(reply)) =
        receiving.poll(&mut std::task::Context::from_waker(std::task::Waker::noop()))
    else {
        return None;
    };
    Some(results(interface, method.operation.as_ref()?, method.reply, &reply))
}
