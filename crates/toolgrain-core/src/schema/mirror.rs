//! Arguments that a client mirrors in `Mcp-Param-*` headers, as `x-mcp-header` asks.

use http::HeaderName;
use jsonschema::json::Node as _;
use serde_json::Value;

use super::{paths::find, properties, subschemas};
use crate::protocol::{
    error::{ErrorCode, ProtocolError},
    json::{self, Node},
};

const KEYWORD: &str = "x-mcp-header";

/// The `Mcp-Param-*` headers of an HTTP request, which a tool's arguments must agree with.
#[derive(Clone, Debug, Default)]
pub struct ParamHeaders(Vec<(String, Option<String>)>);

impl ParamHeaders {
    /// No headers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the header `Mcp-Param-{name}` with its decoded value, or `None` if it is malformed.
    pub fn push(&mut self, name: &str, value: Option<String>) {
        self.0.push((name.to_owned(), value));
    }
}

struct Mirror {
    header: String,
    path: Vec<String>,
}

impl Mirror {
    /// The argument that a header would mirror, if it is there and a header can hold it.
    fn value<'a>(&self, arguments: Node<'a>) -> Option<Node<'a>> {
        let value = self.path.iter().try_fold(arguments, |node, key| json::member(node, key))?;
        (value.as_object().is_none() && value.as_array().is_none()).then_some(value)
    }
}

pub(crate) struct Mirrors(Vec<Mirror>);

impl Mirrors {
    pub(super) fn may_be_in(schema: Node<'_>) -> bool {
        find(schema, &|part| json::has_member(part, KEYWORD)).is_some()
    }

    pub(crate) fn find(schema: &Value) -> Result<Self, String> {
        let mut mirrors = Self(Vec::new());
        mirrors.collect(schema, &mut Vec::new())?;
        if mirrors.0.len() != count_annotations(schema) {
            return Err(format!(
                "has an `{KEYWORD}` that is not reached from the root through `properties` alone"
            ));
        }
        Ok(mirrors)
    }

    fn collect(&mut self, schema: &Value, path: &mut Vec<String>) -> Result<(), String> {
        let Value::Object(schema) = schema else { return Ok(()) };
        if let Some(header) = schema.get(KEYWORD) {
            let mistake =
                |what| Err(format!("has an `{KEYWORD}` on `{}` that {what}", path.join(".")));
            let Some(header) = header.as_str().filter(|name| HeaderName::try_from(*name).is_ok())
            else {
                return mistake("is not a header name");
            };
            let kind = schema.get("type").unwrap_or(&Value::Null);
            if kind.is_array() {
                return mistake(
                    "has a list of types, for which clients drop the tool: give it one type, and \
                     leave it out of `required` if it is optional",
                );
            }
            if !matches!(kind.as_str(), Some("string" | "integer" | "boolean")) {
                return mistake("is not on a string, an integer or a boolean");
            }
            if self.0.iter().any(|other| other.header.eq_ignore_ascii_case(header)) {
                return mistake("repeats another's name");
            }
            self.0.push(Mirror { header: header.to_owned(), path: path.clone() });
        }
        for (name, property) in properties(schema) {
            path.push(name.clone());
            self.collect(property, path)?;
            path.pop();
        }
        Ok(())
    }

    /// Checks `headers` against the arguments as sent. Older revisions may leave them out.
    pub(crate) fn check(
        &self,
        arguments: Option<Node<'_>>,
        headers: &ParamHeaders,
        required: bool,
    ) -> Result<(), ProtocolError> {
        for mirror @ Mirror { header, path } in &self.0 {
            let value = arguments.and_then(|arguments| mirror.value(arguments));
            let mut sent = headers.0.iter().filter(|(name, _)| name.eq_ignore_ascii_case(header));
            let problem = match (value, sent.next(), sent.next()) {
                (None, None, _) => continue,
                (Some(_), None, _) if !required => continue,
                (Some(value), Some((_, Some(sent))), None) if agrees(value, sent) => continue,
                (Some(_), None, _) => "is missing, and must mirror",
                (_, Some((_, None)), _) | (_, _, Some(_)) => {
                    "is malformed or repeated, and must mirror"
                }
                _ => "does not match",
            };
            let message = format!(
                "The header Mcp-Param-{header} {problem} the argument `{}`.",
                path.join(".")
            );
            return Err(ProtocolError::new(ErrorCode::HEADER_MISMATCH, message));
        }
        Ok(())
    }

    /// Whether two forms of the arguments have the same mirrored values.
    pub(super) fn are_equal(&self, one: Node<'_>, other: Node<'_>) -> bool {
        self.0.iter().all(|mirror| match (mirror.value(one), mirror.value(other)) {
            (Some(one), Some(other)) => one.equals_value(&other.to_value()),
            (one, other) => one.is_none() && other.is_none(),
        })
    }
}

fn agrees(value: Node<'_>, header: &str) -> bool {
    match value.as_string() {
        Some(text) => text == header,
        None => serde_json::from_str(header).is_ok_and(|sent| value.equals_value(&sent)),
    }
}

fn count_annotations(schema: &Value) -> usize {
    let within: usize = subschemas(schema).map(|(_, part)| count_annotations(part)).sum();
    within + usize::from(schema.get(KEYWORD).is_some())
}
