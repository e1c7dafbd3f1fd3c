//! The messages of GIOP 1.0 to 1.2.

use tokio::io::{AsyncRead, AsyncReadExt};

use super::cdr::{Dialect, HEADER, Outcome, Reader, Writer};
use super::reference::{LATIN_1, UTF_8, UTF_16};

const REPLY: u8 = 1;
const CLOSE_CONNECTION: u8 = 5;
const MESSAGE_ERROR: u8 = 6;
const FRAGMENT: u8 = 7;
const CODE_SET_CONTEXT: u32 = 1;

pub struct Request<'a> {
    pub id: u32,
    pub key: &'a [u8],
    pub operation: &'a str,
    pub oneway: bool,
}

impl Request<'_> {
    pub fn encode(
        &self,
        dialect: Dialect,
        arguments: &dyn Fn(&mut Writer) -> Outcome,
    ) -> Outcome<Vec<u8>> {
        let mut writer = Writer::new(dialect);
        writer.out.extend(*b"GIOP\x01\0\x01\0\0\0\0\0");
        writer.out[5] = dialect.minor;
        // A server takes the code sets from a connection's first request, and passes over them later.
        let contexts = |writer: &mut Writer| {
            writer.ulong((dialect.minor > 0).into());
            if dialect.minor == 0 {
                return Ok(());
            }
            writer.ulong(CODE_SET_CONTEXT);
            writer.nested(|writer| {
                writer.ulong(if dialect.utf8 { UTF_8 } else { LATIN_1 });
                writer.ulong(UTF_16);
                Ok(())
            })
        };
        let is_old = dialect.minor < 2;
        is_old.then(|| contexts(&mut writer)).transpose()?;
        writer.ulong(self.id);
        writer.ulong(if self.oneway {
            0
        } else if is_old {
            1
        } else {
            3
        });
        // The object is named by its key.
        (!is_old).then(|| writer.number(2, 0));
        writer.octets(self.key);
        writer.string(self.operation)?;
        // No principal.
        if is_old {
            writer.ulong(0)
        } else {
            contexts(&mut writer)?
        }
        let bare = writer.out.len();
        writer.align(if is_old { 1 } else { 8 });
        let padded = writer.out.len();
        arguments(&mut writer)?;
        if writer.out.len() == padded {
            writer.out.truncate(bare);
        }
        let size = (writer.out.len() - HEADER) as u32;
        writer.out[8..HEADER].copy_from_slice(&size.to_le_bytes());
        Ok(writer.out)
    }
}

/// A reply, with its fragments joined.
pub struct Reply {
    bytes: Vec<u8>,
    breaks: Vec<usize>,
    /// That of the request.
    dialect: Dialect,
}

impl Reply {
    pub async fn receive(
        input: &mut (impl AsyncRead + Unpin),
        dialect: Dialect,
        most: usize,
    ) -> Outcome<Reply> {
        let lost = |error: std::io::Error| match error.kind() {
            std::io::ErrorKind::UnexpectedEof => "the tool closed the connection".to_owned(),
            _ => format!("the connection was lost: {}", ite_core::diagnostic::cause(&error)),
        };
        let mut reply = Reply { bytes: Vec::new(), breaks: Vec::new(), dialect };
        loop {
            let mut header = [0; HEADER];
            input.read_exact(&mut header).await.map_err(lost)?;
            let [b'G', b'I', b'O', b'P', 1, minor @ 0..=2, flags, sort, size @ ..] = header else {
                return Err("the peer does not speak GIOP 1.0 to 1.2".to_owned());
            };
            let mut size =
                if flags & 1 == 1 { u32::from_le_bytes(size) } else { u32::from_be_bytes(size) }
                    as usize;
            match (sort, reply.bytes.is_empty()) {
                (REPLY, true) => reply.bytes.extend(header),
                (FRAGMENT, false) if minor == 1 && size > 0 => reply.breaks.push(reply.bytes.len()),
                (FRAGMENT, false) if minor == 1 => {}
                // It starts with the request's id, and only one request is under way.
                (FRAGMENT, false) if size >= 4 => {
                    size -= input.read_exact(&mut [0; 4]).await.map_err(lost)?
                }
                (CLOSE_CONNECTION, _) => return Err("the tool closed the connection".to_owned()),
                (MESSAGE_ERROR, _) => {
                    return Err("the tool did not understand the request".to_owned());
                }
                _ => {
                    return Err(format!(
                        "the tool sent a GIOP message of the type {sort}, and no reply"
                    ));
                }
            }
            if reply.bytes.len() + size > most {
                return Err(crate::link::over_limit(&(reply.bytes.len() + size), most));
            } else if input.take(size as u64).read_to_end(&mut reply.bytes).await.map_err(lost)?
                < size
            {
                return Err("the connection ended inside a message".to_owned());
            } else if minor == 0 || flags & 2 == 0 {
                return Ok(reply);
            }
        }
    }

    /// The id of its request, its status, and its body.
    pub fn open(&self) -> Outcome<(u32, u32, Reader<'_>)> {
        let dialect = Dialect { minor: self.bytes[5], ..self.dialect };
        let mut reader =
            Reader::message(&self.bytes, self.bytes[6] & 1 == 1, &self.breaks, dialect);
        let contexts = |reader: &mut Reader| {
            (0..reader.ulong()?)
                .try_for_each(|_| reader.ulong().and_then(|_| reader.octets()).map(drop))
        };
        (dialect.minor < 2).then(|| contexts(&mut reader)).transpose()?;
        let (id, status) = (reader.ulong()?, reader.ulong()?);
        if dialect.minor == 2 {
            contexts(&mut reader)?;
            reader.align(8);
        }
        Ok((id, status, reader))
    }
}
