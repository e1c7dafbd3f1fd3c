//! Durations and timestamps as text. Both are counted in nanoseconds.

use std::fmt::Write;
use std::ops::RangeInclusive;

use chrono::{DateTime, SecondsFormat};

pub const SECOND: i128 = 1_000_000_000;

/// What `google.protobuf.Duration` can hold: 10,000 years either way.
pub const DURATIONS: RangeInclusive<i128> =
    -315_576_000_001 * SECOND + 1..=315_576_000_001 * SECOND - 1;

/// What `google.protobuf.Timestamp` can hold: the years 1 to 9999.
pub const TIMESTAMPS: RangeInclusive<i128> =
    -62_135_596_800 * SECOND..=253_402_300_800 * SECOND - 1;

const UNITS: [(&str, i128); 7] = [
    ("d", 86_400 * SECOND),
    ("h", 3_600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

/// Reads `1500ms`, `1.5s` or `1m30s`, exactly.
pub fn parse_duration(mut text: &str) -> Option<i128> {
    let mut total = 0i128;
    loop {
        let (number, rest) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
        let (unit, rest) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
        let (_, nanos) = UNITS.iter().find(|(name, _)| *name == unit)?;
        let number = number.replace('_', "");
        let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
        let digits: u64 = format!("{whole}{fraction}").parse().ok()?;
        let scale = 10i128.checked_pow(fraction.len() as u32)?;
        let scaled = i128::from(digits) * nanos;
        total += (scaled % scale == 0).then(|| scaled / scale)?;
        text = rest;
        if !DURATIONS.contains(&total) {
            return None;
        } else if text.is_empty() {
            return Some(total);
        }
    }
}

/// Writes a duration so that [`parse_duration`] reads its magnitude back.
pub fn format_duration(nanos: i128) -> String {
    let mut text = String::from(if nanos < 0 { "-" } else { "" });
    let mut rest = nanos.abs();
    for (name, unit) in &UNITS[..3] {
        if rest >= *unit {
            let _ = write!(text, "{}{name}", rest / unit);
            rest %= unit;
        }
    }
    if rest > 0 || nanos == 0 {
        let (name, unit) = UNITS[3..].iter().find(|(_, unit)| rest >= *unit).unwrap_or(&UNITS[3]);
        let fraction = format!("{:09}", rest % unit * (SECOND / unit));
        let number = format!("{}.{fraction}", rest / unit);
        let _ = write!(text, "{}{name}", number.trim_end_matches('0').trim_end_matches('.'));
    }
    text
}

/// Reads RFC 3339.
pub fn parse_timestamp(text: &str) -> Option<i128> {
    let time = DateTime::parse_from_rfc3339(text).ok()?;
    let nanos = i128::from(time.timestamp()) * SECOND + i128::from(time.timestamp_subsec_nanos());
    TIMESTAMPS.contains(&nanos).then_some(nanos)
}

/// Writes RFC 3339, in UTC.
pub fn format_timestamp(nanos: i128) -> String {
    let seconds = i64::try_from(nanos.div_euclid(SECOND)).unwrap_or(i64::MAX);
    match DateTime::from_timestamp(seconds, nanos.rem_euclid(SECOND) as u32) {
        Some(time) => time.to_rfc3339_opts(SecondsFormat::AutoSi, true),
        None => format!("{} after 1970", format_duration(nanos)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_and_write() {
        for (text, nanos) in [
            ("0s", 0),
            ("1.5s", 1_500_000_000),
            ("1m30s", 90 * SECOND),
            ("2h", 7200 * SECOND),
            ("100ms", 100_000_000),
            ("1.001us", 1001),
        ] {
            assert_eq!(parse_duration(text), Some(nanos));
            assert_eq!(format_duration(nanos), text);
        }
        for text in ["", "5", "s", "5sec", "0.5ns", "1s5", "99999999999999d", "-1s"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }

    #[test]
    fn timestamps_keep_nanoseconds_over_the_whole_range() {
        assert_eq!(parse_timestamp("1970-01-01T01:00:01.5+01:00"), Some(1_500_000_000));
        assert_eq!(format_timestamp(*TIMESTAMPS.start()), "0001-01-01T00:00:00Z");
        assert_eq!(format_timestamp(*TIMESTAMPS.end()), "9999-12-31T23:59:59.999999999Z");
    }
}
