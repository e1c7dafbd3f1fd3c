//! Object references: `IOR:`, `corbaloc:` and `corbaname:`.

use std::io;

use ite_core::config::LongDouble;
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;

use super::cdr::{Dialect, NEUTRAL, Outcome, Reader, Writer};

const IIOP_PROFILE: u32 = 0;
const ORB_TYPE: u32 = 0;
const OMNIORB: u32 = 0x4154_5400;
const CODE_SETS: u32 = 1;
const ALTERNATE_ADDRESS: u32 = 3;
pub const LATIN_1: u32 = 0x0001_0001;
pub const UTF_8: u32 = 0x0501_0001;
pub const UTF_16: u32 = 0x0001_0109;
const USUAL_PORT: u16 = 2809;

/// A reference as it travels. A nil one has no profile.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ior {
    type_id: String,
    profiles: Vec<(u32, Vec<u8>)>,
}

/// Where an object is, and how to speak to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// As it was written.
    pub text: String,
    /// Never empty. They are tried in turn.
    pub(super) endpoints: Vec<(String, u16)>,
    pub(super) key: Vec<u8>,
    /// The first that can carry a call is used.
    pub(super) dialects: Vec<Dialect>,
    /// The `id` and `kind` of each part of a name, if the object is only the naming context that has it.
    pub(super) name: Vec<[String; 2]>,
}

impl Ior {
    pub fn is_nil(&self) -> bool {
        self.profiles.is_empty()
    }

    pub fn read(reader: &mut Reader) -> Outcome<Ior> {
        let type_id = reader.string()?;
        let profiles =
            (0..reader.ulong()?).map(|_| Ok((reader.ulong()?, reader.octets()?.to_vec())));
        Ok(Ior { type_id, profiles: profiles.collect::<Outcome<_>>()? })
    }

    pub fn write(&self, writer: &mut Writer) -> Outcome {
        writer.string(&self.type_id)?;
        writer.ulong(self.profiles.len() as u32);
        for (tag, bytes) in &self.profiles {
            writer.ulong(*tag);
            writer.octets(bytes);
        }
        Ok(())
    }

    /// A nil one has none.
    pub fn text(&self) -> Outcome<String> {
        Ok(if self.is_nil() {
            String::new()
        } else {
            format!("IOR:{}", hex::encode(Writer::capsule(|writer| self.write(writer))?))
        })
    }

    pub fn parse(text: &str) -> Outcome<Ior> {
        if let Some(digits) = strip_scheme(text, "IOR:") {
            let bytes = hex::decode(digits)
                .map_err(|_| "an IOR is an even number of hexadecimal digits")?;
            return Reader::capsule(&bytes)
                .and_then(|mut reader| Ior::read(&mut reader))
                .map_err(|cause| format!("the IOR is damaged: {cause}"));
        } else if text.is_empty() {
            return Ok(Ior::default());
        }
        let located = Reference::parse(text)
            .transpose()?
            .filter(|own| own.name.is_empty())
            .ok_or("a reference that is sent is `IOR:…` or `corbaloc:…`")?;
        let profile = |(host, port): &(String, u16)| {
            Writer::capsule(|writer| {
                writer.out.extend([1, located.dialects[0].minor]);
                writer.string(host)?;
                writer.number(2, (*port).into());
                writer.octets(&located.key);
                (located.dialects[0].minor > 0).then(|| writer.ulong(0));
                Ok(())
            })
        };
        Ok(Ior {
            type_id: String::new(),
            profiles: located
                .endpoints
                .iter()
                .map(|own| Ok((IIOP_PROFILE, profile(own)?)))
                .collect::<Outcome<_>>()?,
        })
    }

    pub fn locate(&self) -> Outcome<Reference> {
        let mut profiles = self
            .profiles
            .iter()
            .filter(|(tag, _)| *tag == IIOP_PROFILE)
            .map(|(_, bytes)| profile(bytes));
        let mut first =
            profiles.next().ok_or("the reference is nil, or has no address for IIOP")??;
        let others: Vec<_> = profiles
            .flatten()
            .filter(|other| other.key == first.key)
            .flat_map(|other| other.endpoints)
            .collect();
        first.endpoints.extend(others);
        Ok(first)
    }
}

fn strip_scheme<'a>(text: &'a str, scheme: &str) -> Option<&'a str> {
    text.trim()
        .split_at_checked(scheme.len())
        .filter(|(own, _)| own.eq_ignore_ascii_case(scheme))
        .map(|(_, rest)| rest)
}

/// A server that names no character set has ISO 8859-1, but most take UTF-8 when they are told.
fn unannounced(minor: u8) -> Vec<Dialect> {
    [Dialect { minor, utf8: false, ..NEUTRAL }]
        .into_iter()
        .chain((minor > 0).then_some(Dialect { minor, ..NEUTRAL }))
        .collect()
}

fn profile(bytes: &[u8]) -> Outcome<Reference> {
    let mut reader = Reader::capsule(bytes)?;
    let minor = reader.take(2)?[1].min(2);
    let endpoint =
        |reader: &mut Reader| Ok::<_, String>((reader.string()?, reader.number(2)? as u16));
    let (mut endpoints, key, mut dialects) =
        (vec![endpoint(&mut reader)?], reader.octets()?.to_vec(), unannounced(minor));
    let mut is_omniorb = false;
    for _ in 0..if minor > 0 { reader.ulong()? } else { 0 } {
        match (reader.ulong()?, reader.octets()?) {
            (ORB_TYPE, bytes) => is_omniorb = Reader::capsule(bytes)?.ulong()? == OMNIORB,
            (ALTERNATE_ADDRESS, bytes) => endpoints.push(endpoint(&mut Reader::capsule(bytes)?)?),
            // Any other character set falls back to UTF-8.
            (CODE_SETS, bytes) if Reader::capsule(bytes)?.ulong()? != LATIN_1 => {
                dialects = vec![Dialect { minor, ..NEUTRAL }]
            }
            (CODE_SETS, _) => dialects.truncate(1),
            _ => {}
        }
    }
    // A reference does not name its server's processor, which is most likely of our own family.
    if is_omniorb && cfg!(target_arch = "x86_64") {
        dialects.iter_mut().for_each(|own| own.long_double = LongDouble::X87);
    }
    Ok(Reference {
        text: format!("{}:{}", endpoints[0].0, endpoints[0].1),
        endpoints,
        key,
        dialects,
        name: Vec::new(),
    })
}

impl Reference {
    /// Nothing if the text has none of the three schemes.
    pub fn parse(text: &str) -> Option<Outcome<Reference>> {
        let located = match (strip_scheme(text, "corbaloc:"), strip_scheme(text, "corbaname:")) {
            (Some(rest), _) => location(rest, ""),
            (_, Some(rest)) => {
                let (place, name) = rest.split_once('#').unwrap_or((rest, ""));
                location(place, "NameService").map(|context| Reference {
                    name: name_parts(&percent_decode_str(name).decode_utf8_lossy()),
                    ..context
                })
            }
            _ => {
                strip_scheme(text, "IOR:").map(|_| Ior::parse(text).and_then(|ior| ior.locate()))?
            }
        };
        let is_long = strip_scheme(text, "IOR:").is_some();
        Some(located.map(|own| {
            if is_long { own } else { Reference { text: text.trim().to_owned(), ..own } }
        }))
    }

    pub(crate) fn endpoint(&self) -> (&str, u16) {
        (&self.endpoints[0].0, self.endpoints[0].1)
    }

    pub(crate) async fn connect(&self) -> io::Result<TcpStream> {
        let mut result = Err(io::ErrorKind::AddrNotAvailable.into());
        for (host, port) in &self.endpoints {
            result = crate::link::address::connect_tcp((host.as_str(), *port)).await;
            if result.is_ok() {
                break;
            }
        }
        result
    }
}

/// `iiop:1.2@host:port,:other/key`
fn location(text: &str, usual_key: &str) -> Outcome<Reference> {
    let (list, key) = text.split_once('/').unwrap_or((text, ""));
    let endpoint = |own: &str| {
        let own = own.strip_prefix("iiop:").or(own.strip_prefix(':'))?;
        let (minor, place) = match own.split_once('@') {
            Some((version, place)) => {
                (Some(version.strip_prefix("1.")?.parse::<u8>().ok()?.min(2)), place)
            }
            None => (None, own),
        };
        let (host, port) = place
            .rsplit_once(':')
            .filter(|_| !place.ends_with(']'))
            .map_or(Some((place, USUAL_PORT)), |(host, port)| Some((host, port.parse().ok()?)))?;
        Some((
            minor,
            (
                if host.is_empty() { "localhost" } else { host.trim_matches(['[', ']']) }
                    .to_owned(),
                port,
            ),
        ))
    };
    let all: Option<(Vec<_>, Vec<_>)> = list.split(',').map(endpoint).collect();
    let (minors, endpoints) =
        all.ok_or("a location is `corbaloc::host:port/key` or `corbaloc:iiop:1.2@host:port/key`")?;
    // With no version it is 1.0, unless a call needs more than that.
    let dialects = minors[0].map_or_else(|| [unannounced(0), unannounced(2)].concat(), unannounced);
    Ok(Reference {
        text: String::new(),
        endpoints,
        key: percent_decode_str(if key.is_empty() { usual_key } else { key }).collect(),
        dialects,
        name: Vec::new(),
    })
}

/// `a/b.kind`, in which a backslash takes the next character as it is.
fn name_parts(text: &str) -> Vec<[String; 2]> {
    let (mut parts, mut side, mut chars) = (vec![<[String; 2]>::default()], 0, text.chars());
    while let (Some(c), Some(part)) = (chars.next(), parts.last_mut()) {
        match c {
            '/' => (side, _) = (0, parts.push(Default::default())),
            '.' if side == 0 => side = 1,
            '\\' => part[side].extend(chars.next()),
            _ => part[side].push(c),
        }
    }
    if text.is_empty() { Vec::new() } else { parts }
}
