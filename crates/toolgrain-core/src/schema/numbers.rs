//! Whether a Rust type holds a number as it was written.

use std::{
    cmp::Ordering,
    fmt::LowerExp,
    str::{self, FromStr},
};

use jsonschema::json::Node as _;

use crate::protocol::json::{self, Node};

/// From these sizes on, a float skips some integers.
const F32_INTEGERS: f64 = (1_u64 << f32::MANTISSA_DIGITS) as f64;
const F64_INTEGERS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// No float has more significant digits than this.
const MAX_FLOAT_DIGITS: usize = 767;

/// A `rust_decimal::Decimal` is a 96-bit integer, with up to 28 of its digits after the point.
const DECIMAL_BITS: u32 = 96;
const DECIMAL_PLACES: i64 = 28;

/// A number with every digit that was written: `0.{digits}` times ten to the `exponent`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Exact {
    is_negative: bool,
    exponent: i64,
    /// With no zero at either end, so zero has none.
    digits: String,
}

impl Exact {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let digits = all.trim_start_matches('0');
        if digits.is_empty() {
            return Some(Self::default());
        }
        let shift = digits.len() as i64 - fraction.len() as i64;
        Some(Self {
            is_negative: text.starts_with('-'),
            exponent: i64::from(exponent.parse::<i32>().ok()?) + shift,
            digits: digits.trim_end_matches('0').to_owned(),
        })
    }

    /// The shortest number that stands for `float`.
    pub(super) fn of_float(float: impl LowerExp) -> Option<Self> {
        Self::parse(&format!("{float:e}"))
    }

    /// Whether this is `float` rounded to some number of digits, as a JSON writer would print it.
    fn prints(&self, float: impl LowerExp + Copy) -> bool {
        let places = self.digits.len().clamp(1, MAX_FLOAT_DIGITS) - 1;
        Self::of_float(float).as_ref() == Some(self)
            || Self::parse(&format!("{float:.places$e}")).as_ref() == Some(self)
    }

    /// How many digits come after the point; not above zero for an integer.
    fn places(&self) -> i64 {
        self.digits.len() as i64 - self.exponent
    }

    /// Whether a decimal type takes this without rounding. It refuses large integers by itself.
    pub(super) fn fits_decimal(&self) -> bool {
        let fits_bits = || self.digits.parse::<u128>().is_ok_and(|all| all >> DECIMAL_BITS == 0);
        self.places() <= 0 || (self.places() <= DECIMAL_PLACES && fits_bits())
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        let sign =
            |it: &Self| i8::from(!it.digits.is_empty()) * if it.is_negative { -1 } else { 1 };
        let size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        sign(self).cmp(&sign(other)).then(if self.is_negative { size.reverse() } else { size })
    }
}

/// The text of a number; `None` for any other value.
pub(super) fn literal(node: Node<'_>) -> Option<&str> {
    str::from_utf8(node.is_number().then(|| json::text(node))?).ok()
}

/// Whether serde is given this number as an integer, and not as a float.
pub(super) fn is_integer(literal: &str) -> bool {
    literal.parse::<u64>().is_ok() || literal.parse::<i64>().is_ok()
}

pub(super) fn fits_f64(literal: &str) -> bool {
    fits_float::<f64>(literal, f64::MIN_POSITIVE, F64_INTEGERS)
}

pub(super) fn fits_f32(literal: &str) -> bool {
    // A huge number with an exponent, such as `1e30`, is a measurement and not an exact count, so
    // rounding it to an `f32` loses nothing that the sender meant.
    let is_vast = || {
        literal.contains(['e', 'E'])
            && literal.parse::<f64>().is_ok_and(|float| float.abs() >= F64_INTEGERS)
            && literal.parse::<f32>().is_ok_and(f32::is_finite)
    };
    fits_float::<f32>(literal, f32::MIN_POSITIVE.into(), F32_INTEGERS) || is_vast()
}

/// Between `least` and `integers`, a float loses only the far digits of a fraction, as everyone
/// expects of it. Any other number must be one that the float prints as.
fn fits_float<F>(literal: &str, least: f64, integers: f64) -> bool
where
    F: FromStr + LowerExp + Copy + Into<f64>,
{
    if is_ordinary(literal.as_bytes()) {
        return true;
    }
    literal.parse::<F>().is_ok_and(|float| {
        (least..integers).contains(&float.into().abs())
            || Exact::parse(literal).is_some_and(|exact| exact.prints(float))
    })
}

/// Whether the node is a number that an `f64` would change.
pub(super) fn is_rounded_in_f64(node: Node<'_>) -> bool {
    node.is_number()
        && !is_ordinary(json::text(node))
        && literal(node).is_some_and(|it| !fits_f64(it))
}

/// Most numbers are plainly in the range of either float, so they need no parsing.
fn is_ordinary(literal: &[u8]) -> bool {
    let whole_digits = || literal.iter().take_while(|byte| **byte != b'.').count();
    let has_exponent = literal.iter().any(|byte| matches!(byte, b'e' | b'E'));
    !has_exponent && (literal.len() <= 7 || (literal.len() <= 32 && whole_digits() <= 7))
}

/// Whether the node is a number that a `serde_json::Value` would change.
pub(super) fn is_rounded_in_value(node: Node<'_>) -> bool {
    is_rounded_in_f64(node) && literal(node).is_some_and(|literal| !is_integer(literal))
}

/// Whether the node is a fraction that the validator, which reads an `f64`, takes for an integer.
pub(super) fn only_seems_whole(node: Node<'_>) -> bool {
    literal(node).is_some_and(|literal| {
        literal.contains(['.', 'e', 'E'])
            && literal.parse::<f64>().is_ok_and(|float| float.fract() == 0.0)
            && Exact::parse(literal).is_none_or(|exact| exact.places() > 0)
    })
}
