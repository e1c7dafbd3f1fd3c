//! Values to protobuf bytes and back, guided by an [`Interface`](crate::Interface).

mod decode;
mod encode;
mod well_known;

pub use decode::{decode, decode_fields};
pub use encode::encode;

/// The deepest nesting of messages on the wire, as in other protobuf libraries.
pub const MAX_DEPTH: u32 = 100;
