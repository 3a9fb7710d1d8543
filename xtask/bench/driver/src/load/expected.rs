//! What makes a reply right.

use std::collections::BTreeSet;

use serde_json::Value;

const TEXT: &str = "/result/content/0/text";
const INVALID_PARAMS: i32 = -32602;

#[derive(Clone)]
pub enum Expected {
    /// This string at this JSON pointer.
    At(&'static str, String),
    /// A text that begins like this.
    TextStart(&'static str),
    /// An array of this length at this JSON pointer.
    Count(&'static str, usize),
    /// This value, both as structured content and as text.
    Structured(Value),
    Tools(BTreeSet<String>),
    /// An error with any of these in its text: libraries name the field or the value, and differ
    /// on whether the error is the tool's or the protocol's.
    BadArguments(&'static [&'static str]),
}

impl Expected {
    pub fn text(text: impl Into<String>) -> Self {
        Self::At(TEXT, text.into())
    }

    pub fn is_met_by(&self, reply: &Value) -> bool {
        let result = &reply["result"];
        let string = |pointer| reply.pointer(pointer).and_then(Value::as_str);
        match self {
            Self::BadArguments(causes) => {
                let of_tool = string(TEXT).filter(|_| result["isError"] == true);
                let of_protocol =
                    string("/error/message").filter(|_| reply["error"]["code"] == INVALID_PARAMS);
                of_tool
                    .or(of_protocol)
                    .is_some_and(|text| causes.iter().any(|cause| text.contains(cause)))
            }
            _ if result["isError"] == true => false,
            Self::At(pointer, expected) => string(pointer) == Some(expected),
            Self::TextStart(start) => string(TEXT).is_some_and(|text| text.starts_with(start)),
            Self::Count(pointer, count) => reply
                .pointer(pointer)
                .and_then(Value::as_array)
                .is_some_and(|it| it.len() == *count),
            Self::Structured(value) => {
                let text = string(TEXT).and_then(|text| serde_json::from_str::<Value>(text).ok());
                result["structuredContent"] == *value && text.as_ref() == Some(value)
            }
            Self::Tools(names) => {
                let tools = result["tools"].as_array().into_iter().flatten();
                let described =
                    tools.filter(|tool| tool["inputSchema"]["properties"]["query"].is_object());
                described
                    .filter_map(|tool| tool["name"].as_str().map(String::from))
                    .collect::<BTreeSet<_>>()
                    == *names
            }
        }
    }
}
