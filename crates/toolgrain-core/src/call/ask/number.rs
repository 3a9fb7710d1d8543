//! The canonical form of a number, for binding `requestState` to a call's arguments. Two numbers
//! get the same bytes only if they have the same value, however each is spelled.

use crate::protocol::json::Writer;

/// Writes the JSON number `text`.
///
/// A number that fits a 64-bit integer or an `f64` is written as serde_json writes that type. This
/// must not change, or state that clients already hold would not open. It avoids `Value`, whose
/// output depends on the `arbitrary_precision` feature.
pub(super) fn write<'w>(out: &'w mut Writer, text: &str) -> &'w mut Writer {
    if let Ok(integer) = text.parse::<u64>() {
        out.integer(integer)
    } else if let Some(integer) = text.parse::<i64>().ok().filter(|integer| *integer != 0) {
        out.integer(integer)
    } else if let Some(float) = as_float(text) {
        out.raw(float)
    } else {
        out.raw(exact(text))
    }
}

/// The shortest text of the nearest `f64`, if that is the same number. JavaScript sends it back so.
fn as_float(text: &str) -> Option<String> {
    let float = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
    serde_json::to_string(&float).ok().filter(|short| short == text || exact(short) == exact(text))
}

/// The number as its significant digits and a power of ten.
fn exact(text: &str) -> String {
    let (sign, unsigned) = text.split_at(text.starts_with('-').into());
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let Ok(exponent) = exponent.parse::<i64>() else { return text.to_owned() };
    let digits = [whole, fraction].concat();
    let significant = digits.trim_matches('0');
    if significant.is_empty() {
        return format!("{sign}0");
    }
    let zeros = digits.len() - digits.trim_end_matches('0').len();
    format!("{sign}{significant}e{}", i128::from(exponent) + zeros as i128 - fraction.len() as i128)
}
