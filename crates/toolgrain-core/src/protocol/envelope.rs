//! The JSON-RPC envelope of a scanned message.

use std::borrow::Cow;

use jsonschema::{JsonType, json::Node as _};

use super::{
    error::ProtocolError,
    id::RequestId,
    json::{self, Node},
    log_level::LogLevel,
    message::MessageKind,
    meta_key,
    parse_error::ParseError,
    revision::Revision,
};

/// Every report repeats the token, so a longer one gets no reports.
const MAX_PROGRESS_TOKEN_BYTES: usize = 1024;

/// What adapters and dispatch ask of every message, read once.
pub(crate) struct Envelope<'a> {
    pub(super) kind: MessageKind,
    pub(crate) id: Option<RequestId>,
    pub(super) method: Option<Cow<'a, str>>,
    params: Option<Node<'a>>,
    name: Option<Node<'a>>,
    arguments: Option<Node<'a>>,
    pub(crate) progress_token: Option<RequestId>,
    pub(crate) meta: Option<Node<'a>>,
    /// The revision in `_meta`, or its name if it is unknown.
    pub(super) revision: Option<Result<Revision, Box<str>>>,
    pub(super) has_capabilities: bool,
    /// Whether `params` has `inputResponses` or `requestState`.
    pub(crate) may_resume: bool,
    /// The level in `_meta`, or why it is none.
    pub(crate) log_level: Option<Result<LogLevel, ProtocolError>>,
}

impl<'a> Envelope<'a> {
    fn new(kind: MessageKind, id: Option<RequestId>) -> Self {
        Self {
            kind,
            id,
            method: None,
            params: None,
            name: None,
            arguments: None,
            progress_token: None,
            meta: None,
            revision: None,
            has_capabilities: false,
            may_resume: false,
            log_level: None,
        }
    }

    pub(super) fn read(root: Node<'a>) -> Result<Self, ParseError> {
        if root.json_type() == JsonType::Array {
            return Ok(Self::new(MessageKind::Batch, None));
        }
        let (mut version, mut id_node, mut method, mut params, mut is_answer) =
            (None, None, None, None, false);
        for (name, value) in json::members(root) {
            match &*name {
                "jsonrpc" => version = value.as_string(),
                "id" => id_node = Some(value),
                "method" => method = Some(value),
                "params" if !value.is_null() => params = Some(value),
                "result" | "error" => is_answer = true,
                _ => {}
            }
        }
        let id = id_node.and_then(RequestId::read);
        // A response is never answered, however odd, lest two peers trade errors for ever.
        if is_answer && method.is_none() {
            return Ok(Self::new(MessageKind::Response, id));
        }
        if version.as_deref() != Some("2.0") {
            return Err(ParseError::invalid(
                id,
                r#"A message is an object with "jsonrpc": "2.0"."#,
            ));
        }
        let Some(method) = method.and_then(|method| method.as_string()) else {
            return Err(ParseError::invalid(id, "`method` must be a string."));
        };
        if id_node.is_some() && id.is_none() {
            return Err(ParseError::invalid(None, "`id` must be a string or a 64-bit integer."));
        }
        if params.is_some_and(|params| params.json_type() != JsonType::Object) {
            return Err(ParseError::invalid(id, "`params` must be an object."));
        }

        let kind = if id.is_some() { MessageKind::Request } else { MessageKind::Notification };
        let mut envelope = Self { method: Some(method), params, ..Self::new(kind, id) };
        for (name, value) in params.into_iter().flat_map(json::members) {
            match &*name {
                "inputResponses" | "requestState" => envelope.may_resume = true,
                _ if value.is_null() => {}
                "name" => envelope.name = Some(value),
                "arguments" => envelope.arguments = Some(value),
                "_meta" => envelope.read_meta(value),
                _ => {}
            }
        }
        Ok(envelope)
    }

    pub(super) fn param(&self, key: &str) -> Option<Node<'a>> {
        match key {
            "name" => self.name,
            "arguments" => self.arguments,
            _ => json::member(self.params?, key),
        }
    }

    fn read_meta(&mut self, meta: Node<'a>) {
        self.meta = Some(meta);
        for (name, value) in json::members(meta) {
            match &*name {
                meta_key::REVISION => {
                    self.revision =
                        value.as_string().map(|name| name.parse().map_err(|_| name.into()));
                }
                meta_key::CAPABILITIES => {
                    self.has_capabilities = value.json_type() == JsonType::Object
                }
                meta_key::LOG_LEVEL if !value.is_null() => {
                    self.log_level = Some(LogLevel::read(Some(value)))
                }
                meta_key::PROGRESS_TOKEN if json::text(value).len() <= MAX_PROGRESS_TOKEN_BYTES => {
                    self.progress_token = RequestId::read(value);
                }
                _ => {}
            }
        }
    }
}
