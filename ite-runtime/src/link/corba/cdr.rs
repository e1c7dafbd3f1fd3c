//! The primitives of CDR, which is CORBA's wire format. We write little-endian, and read both orders.

use ite_core::config::LongDouble;

pub type Outcome<T = ()> = Result<T, String>;

/// What the two sides of a connection have agreed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dialect {
    /// GIOP is 1.0, 1.1 or 1.2.
    pub minor: u8,
    /// Narrow text is UTF-8, and not ISO 8859-1. Wide text is always UTF-16.
    pub utf8: bool,
    pub long_double: LongDouble,
}

/// For what we store, and for the encapsulations in a reference.
pub const NEUTRAL: Dialect = Dialect { minor: 2, utf8: true, long_double: LongDouble::Ieee };
const NO_WIDE: &str = "GIOP 1.0 has no wide characters";
const BYTE_ORDER_MARK: u16 = 0xfeff;
/// A GIOP message's header, from whose start its body is aligned.
pub const HEADER: usize = 12;

pub struct Writer {
    pub out: Vec<u8>,
    /// Where the present encapsulation starts.
    base: usize,
    pub dialect: Dialect,
}

impl Writer {
    pub fn new(dialect: Dialect) -> Writer {
        Writer { out: Vec::with_capacity(256), base: 0, dialect }
    }

    /// An encapsulation by itself.
    pub fn capsule(fill: impl FnOnce(&mut Writer) -> Outcome) -> Outcome<Vec<u8>> {
        let mut writer = Writer::new(NEUTRAL);
        writer.out.push(1);
        fill(&mut writer).map(|()| writer.out)
    }

    pub fn align(&mut self, size: usize) {
        self.out.resize(self.base + (self.out.len() - self.base).next_multiple_of(size), 0);
    }

    /// The low bytes of a number.
    pub fn number(&mut self, size: usize, bits: u128) {
        self.align(size.min(8));
        self.out.extend_from_slice(&bits.to_le_bytes()[..size]);
    }

    pub fn ulong(&mut self, n: u32) {
        self.number(4, n.into());
    }

    pub fn octets(&mut self, bytes: &[u8]) {
        self.ulong(bytes.len() as u32);
        self.out.extend_from_slice(bytes);
    }

    pub fn narrow(&self, text: &str) -> Outcome<Vec<u8>> {
        let latin = |c: char| {
            u8::try_from(c)
                .map_err(|_| format!("the tool's character set, ISO 8859-1, has no {c:?}"))
        };
        if self.dialect.utf8 || text.is_ascii() {
            Ok(text.into())
        } else {
            text.chars().map(latin).collect()
        }
    }

    pub fn string(&mut self, text: &str) -> Outcome {
        let mut bytes = self.narrow(text)?;
        if bytes.contains(&0) {
            return Err("a string cannot hold a NUL".to_owned());
        }
        bytes.push(0);
        self.octets(&bytes);
        Ok(())
    }

    /// A wide string, or with `single` one wide character.
    pub fn wide(&mut self, text: &str, single: bool) -> Outcome {
        let mut units: Vec<u16> = text.encode_utf16().collect();
        if single && units.len() > 1 {
            return Err(format!("{text:?} does not fit one wide character"));
        }
        units.extend(
            (single && units.is_empty() || !single && self.dialect.minor == 1).then_some(0),
        );
        match self.dialect.minor {
            0 => return Err(NO_WIDE.to_owned()),
            1 => {
                (!single).then(|| self.ulong(units.len() as u32));
                units.into_iter().for_each(|unit| self.number(2, unit.into()));
            }
            _ => {
                // Without a mark, it is big-endian.
                let mark = units
                    .first()
                    .filter(|first| matches!(**first, BYTE_ORDER_MARK | 0xfffe))
                    .map(|_| BYTE_ORDER_MARK);
                let bytes: Vec<u8> =
                    mark.into_iter().chain(units).flat_map(u16::to_be_bytes).collect();
                self.number(if single { 1 } else { 4 }, bytes.len() as u128);
                self.out.extend(bytes);
            }
        }
        Ok(())
    }

    /// An encapsulation, behind its length.
    pub fn nested(&mut self, fill: impl FnOnce(&mut Writer) -> Outcome) -> Outcome {
        self.ulong(0);
        let start = self.out.len();
        let outer = std::mem::replace(&mut self.base, start);
        self.out.push(1);
        fill(self)?;
        let length = (self.out.len() - start) as u32;
        self.out[start - 4..start].copy_from_slice(&length.to_le_bytes());
        self.base = outer;
        Ok(())
    }
}

#[derive(Clone)]
pub struct Reader<'a> {
    /// It ends where the present encapsulation does.
    bytes: &'a [u8],
    pub at: usize,
    base: usize,
    little: bool,
    /// Where the later fragments of a GIOP 1.1 message start. Each is aligned by itself.
    breaks: &'a [usize],
    pub dialect: Dialect,
}

impl<'a> Reader<'a> {
    /// The body of a message, behind its header.
    pub fn message(bytes: &'a [u8], little: bool, breaks: &'a [usize], dialect: Dialect) -> Self {
        Reader { bytes, at: HEADER, base: 0, little, breaks, dialect }
    }

    /// An encapsulation by itself.
    pub fn capsule(bytes: &'a [u8]) -> Outcome<Self> {
        Reader { bytes, at: 0, base: 0, little: false, breaks: &[], dialect: NEUTRAL }
            .enter(bytes.len())
    }

    fn enter(&mut self, length: usize) -> Outcome<Self> {
        let start = self.at;
        let order = *self.take(length)?.first().ok_or("an encapsulation is empty")?;
        Ok(Reader {
            bytes: &self.bytes[..self.at],
            at: start + 1,
            base: start,
            little: order & 1 == 1,
            breaks: &[],
            ..*self
        })
    }

    /// An encapsulation, behind its length.
    pub fn nested(&mut self) -> Outcome<Self> {
        let length = self.ulong()?;
        self.enter(length as usize)
    }

    pub fn left(&self) -> usize {
        self.bytes.len().saturating_sub(self.at)
    }

    pub fn take(&mut self, length: usize) -> Outcome<&'a [u8]> {
        let taken = self
            .bytes
            .get(self.at..)
            .and_then(|rest| rest.get(..length))
            .ok_or("the message is cut short")?;
        self.at += length;
        Ok(taken)
    }

    pub fn align(&mut self, size: usize) {
        while let Some(&next) = self.breaks.first().filter(|next| self.padded(size) + size > **next)
        {
            (self.at, self.base, self.breaks) =
                (self.at.max(next), next - HEADER, &self.breaks[1..]);
        }
        self.at = self.padded(size);
    }

    fn padded(&self, size: usize) -> usize {
        self.base + (self.at - self.base).next_multiple_of(size)
    }

    pub fn number(&mut self, size: usize) -> Outcome<u128> {
        self.align(size.min(8));
        let (bytes, join) =
            (self.take(size)?.iter(), |bits: u128, byte: &u8| bits << 8 | u128::from(*byte));
        Ok(if self.little { bytes.rev().fold(0, join) } else { bytes.fold(0, join) })
    }

    pub fn ulong(&mut self) -> Outcome<u32> {
        self.number(4).map(|n| n as u32)
    }

    pub fn octets(&mut self) -> Outcome<&'a [u8]> {
        let length = self.ulong()?;
        self.take(length as usize)
    }

    pub fn narrow(&self, bytes: &[u8]) -> Outcome<String> {
        match self.dialect.utf8 {
            true => {
                String::from_utf8(bytes.to_vec()).map_err(|_| "a string is not UTF-8".to_owned())
            }
            false => Ok(bytes.iter().copied().map(char::from).collect()),
        }
    }

    pub fn string(&mut self) -> Outcome<String> {
        // Some ORBs give an empty string no terminator.
        match self.octets()? {
            [] => Ok(String::new()),
            [text @ .., 0] => self.narrow(text),
            _ => Err("a string has no terminator".to_owned()),
        }
    }

    pub fn wide(&mut self, single: bool) -> Outcome<String> {
        let mut units: Vec<u16> = match self.dialect.minor {
            0 => return Err(NO_WIDE.to_owned()),
            1 => (0..if single { 1 } else { self.ulong()? })
                .map(|_| self.number(2).map(|unit| unit as u16))
                .collect::<Outcome<_>>()?,
            _ => {
                let length = self.number(if single { 1 } else { 4 })?;
                match self.take(length as usize)?.as_chunks() {
                    (_, [_, ..]) => return Err("wide text has an odd number of bytes".to_owned()),
                    ([[0xff, 0xfe], rest @ ..], _) => {
                        rest.iter().copied().map(u16::from_le_bytes).collect()
                    }
                    ([[0xfe, 0xff], rest @ ..] | rest, _) => {
                        rest.iter().copied().map(u16::from_be_bytes).collect()
                    }
                }
            }
        };
        units.pop_if(|last| *last == 0 && (single || self.dialect.minor == 1));
        String::from_utf16(&units).map_err(|_| "wide text is not UTF-16".to_owned())
    }
}
