//! Request ids and progress tokens.

use std::fmt;

use jsonschema::json::Node as _;

use super::json::{self, Node, Writer};

/// Below this, an `f64` holds every integer exactly.
const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;

/// The id of a JSON-RPC request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RequestId {
    /// An integer id.
    Number(i128),
    /// A string id. `"1"` is not `1`.
    String(String),
}

impl RequestId {
    pub(crate) fn read(node: Node<'_>) -> Option<Self> {
        match node.as_number() {
            Some(number) => Self::from_number(&number),
            None => node.as_string().map(|text| Self::String(text.into_owned())),
        }
    }

    pub(crate) fn from_number(number: &serde_json::Number) -> Option<Self> {
        number.as_i128().or_else(|| whole_number(number).map(i128::from)).map(Self::Number)
    }

    pub(crate) fn to_value(&self) -> serde_json::Value {
        match self {
            Self::Number(number) => serde_json::json!(number),
            Self::String(text) => text.as_str().into(),
        }
    }

    pub(crate) fn to_json(&self) -> String {
        match self {
            Self::Number(number) => itoa::Buffer::new().format(*number).to_owned(),
            Self::String(_) => self.to_value().to_string(),
        }
    }

    pub(crate) fn write(&self, out: &mut Writer) {
        match self {
            Self::Number(number) => out.integer(*number),
            Self::String(text) => out.string(text),
        };
    }
}

/// The integer that a number such as `5.0` or `1e3` stands for, if that is certain.
pub(crate) fn whole_number(number: &serde_json::Number) -> Option<i64> {
    let float = number.as_f64()?;
    (float.fract() == 0.0 && float.abs() < EXACT_INTEGERS).then_some(float as i64)
}

/// Fit for a log: a string id is quoted, escaped and shortened.
impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::String(text) => write!(f, "{:?}", json::clip(text, 128)),
        }
    }
}
