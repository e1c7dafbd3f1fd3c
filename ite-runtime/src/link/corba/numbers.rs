//! The two numbers of CDR that Rust has no type for.

use ite_core::config::LongDouble;

use super::cdr::Outcome;

const EXTRA_BITS: u32 = 112 - 52;
const BIAS_DIFFERENCE: i32 = 16383 - 1023;

/// The bits of a `long double`, which is IEEE's binary128.
pub fn widen(x: f64) -> u128 {
    // A subnormal double is a normal number there.
    let (scaled, shift) = if x.is_subnormal() { (x * 2f64.powi(64), 64) } else { (x, 0) };
    let bits = scaled.to_bits();
    let exponent = match (bits >> 52 & 0x7ff) as i32 {
        0 => 0,
        0x7ff => 0x7fff,
        own => own + BIAS_DIFFERENCE - shift,
    };
    u128::from(bits >> 63) << 127
        | (exponent as u128) << 112
        | u128::from(bits & ((1 << 52) - 1)) << EXTRA_BITS
}

/// x87 has the same sign and exponent, and then 64 bits that include the leading one.
pub fn to_layout(bits: u128, layout: LongDouble) -> u128 {
    match layout {
        LongDouble::Ieee => bits,
        LongDouble::X87 => bits >> 112 << 64 | u128::from(bits << 1 != 0) << 63 | bits << 16 >> 65,
    }
}

pub fn from_layout(bits: u128, layout: LongDouble) -> u128 {
    match layout {
        LongDouble::Ieee => bits,
        LongDouble::X87 => bits >> 64 << 112 | bits << 65 >> 16,
    }
}

pub fn shorten(bits: u128) -> f64 {
    let (exponent, fraction) = ((bits >> 112 & 0x7fff) as i32, bits & ((1 << 112) - 1));
    let size = match exponent {
        0 => 0.0,
        0x7fff if fraction == 0 => f64::INFINITY,
        0x7fff => f64::NAN,
        // In two steps, because the whole power may be out of range where the result is not.
        _ => {
            (fraction | 1 << 112) as f64 / 2f64.powi(112)
                * 2f64.powi((exponent - 16383) / 2)
                * 2f64.powi(exponent - 16383 - (exponent - 16383) / 2)
        }
    };
    if bits >> 127 == 1 { -size } else { size }
}

/// A `fixed` is a half byte for each digit, and one for its sign.
pub fn pack(text: &str, digits: u16, scale: u16) -> Outcome<Vec<u8>> {
    let (size, negative) = text.strip_prefix('-').map_or((text, false), |size| (size, true));
    let (whole, fraction) = size.split_once('.').unwrap_or((size, ""));
    let (whole, fraction, scale) =
        (whole.trim_start_matches('0'), fraction.trim_end_matches('0'), usize::from(scale));
    if !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
        || fraction.len() > scale
        || whole.len() + scale > digits.into()
    {
        return Err(format!("{text:?} is no fixed<{digits}, {scale}>"));
    }
    let halves = format!(
        "{whole:0>0$}{fraction:0<scale$}{1}",
        usize::from(digits | 1) - scale,
        if negative { 'd' } else { 'c' }
    );
    hex::decode(halves).map_err(|error| error.to_string())
}

pub fn unpack(bytes: &[u8], scale: u16) -> Outcome<String> {
    let halves = hex::encode(bytes);
    let parts = halves
        .strip_suffix(['c', 'd'])
        .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    let (whole, fraction) = parts
        .and_then(|digits| digits.split_at_checked(digits.len().checked_sub(scale.into())?))
        .ok_or("a fixed has something else than digits")?;
    let (sign, point) =
        (if halves.ends_with('d') { "-" } else { "" }, if fraction.is_empty() { "" } else { "." });
    Ok(format!("{sign}{:0>1}{point}{fraction}", whole.trim_start_matches('0')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_double_is_a_long_double() {
        assert_eq!(widen(-2.5), 0xc000_4000 << 96);
        assert_eq!(widen(f64::from_bits(1)), (16383 - 1074) << 112);
        let mut random = fastrand::Rng::with_seed(1);
        for x in (0..20_000)
            .map(|_| f64::from_bits(random.u64(..) >> (random.u32(..3) * 6)))
            .chain([0.0, f64::MAX, f64::NEG_INFINITY])
            .filter(|x| !x.is_nan())
        {
            assert_eq!(shorten(widen(x)).to_bits(), x.to_bits());
        }
    }

    #[test]
    fn a_fixed_keeps_its_digits_or_is_refused() {
        assert_eq!(pack("-12.5", 4, 2), Ok(vec![0x01, 0x25, 0x0d]));
        assert_eq!(unpack(&[0x01, 0x25, 0x0d], 2).as_deref(), Ok("-12.50"));
        assert_eq!(unpack(&pack("", 3, 3).unwrap(), 3).as_deref(), Ok("0.000"));
        assert!(["123", "1.234", "1e2", "1.2.3"].iter().all(|text| pack(text, 4, 2).is_err()));
    }
}
