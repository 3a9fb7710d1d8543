//! The client: who it is, and how it sends a request.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    exchange::{Exchange, parse},
    reply::Reply,
};
use crate::{
    auth::{
        identity::Identity,
        protection::Protection,
        scope::{AuthScope, BearerToken, Credentials},
    },
    call::{ask::Answer, progress::Progress},
    protocol::{
        auth_error::AuthError, error::ProtocolError, handshake::Handshake, message::Message,
        meta_key, revision::Revision,
    },
    server::{Server, options::HandleOptions},
};

/// A client of one server. It speaks the latest revision, and supports every kind of question.
#[derive(Clone, Debug)]
#[must_use]
pub struct Client {
    server: Server,
    pub(super) revision: Revision,
    is_over_http: bool,
    identity: Option<Identity>,
    token: Option<BearerToken>,
    extensions: http::Extensions,
    capabilities: Value,
    answers: HashMap<String, Answer<Value>>,
}

impl Client {
    /// A client of `server`; anonymous, if that is protected.
    pub fn new(server: Server) -> Self {
        Self {
            is_over_http: server.protection().is_some(),
            server,
            revision: Revision::LATEST,
            identity: None,
            token: None,
            extensions: http::Extensions::new(),
            capabilities: json!({ "elicitation": { "form": {}, "url": {} }, "sampling": {}, "roots": {} }),
            answers: HashMap::new(),
        }
    }

    /// Speaks `revision`.
    pub fn revision(mut self, revision: Revision) -> Self {
        self.revision = revision;
        self
    }

    /// Calls as over HTTP, the default on a server with `auth`. Before 2026-07-28, the server
    /// then cannot ask the client, and does not know its name or capabilities.
    pub fn over_http(mut self) -> Self {
        self.is_over_http = true;
        self
    }

    /// Calls as over stdio, the default on a server with no `auth`. A server with `auth` is served
    /// there by `serve_as`, so it then needs an [`identity`](Self::identity).
    pub fn over_stdio(mut self) -> Self {
        self.is_over_http = false;
        self
    }

    /// Calls as `identity`, with no token. Its scopes and its expiry are checked as usual. A server
    /// with no `auth` never learns who calls.
    pub fn identity(self, identity: Identity) -> Self {
        Self { identity: Some(identity), token: None, ..self }
    }

    /// Calls with a bearer token, which the server's verifier checks.
    pub fn token(self, token: &str) -> Self {
        Self { identity: None, token: Some(BearerToken(token.into())), ..self }
    }

    /// Attaches a value for [`Extension<T>`](crate::Extension), as a layer would. With no
    /// [`identity`](Self::identity), [`Auth::external`](crate::Auth::external) sees it too.
    pub fn extension<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.extensions.insert(value);
        self
    }

    /// Declares these capabilities instead of all.
    pub fn capabilities(mut self, capabilities: Value) -> Self {
        self.capabilities = capabilities;
        self
    }

    /// Scripts the answer to the question of this name. Any other question is cancelled.
    ///
    /// An accepted answer holds a form's fields, a model's text, or an array of roots; for a
    /// visit, it holds anything.
    pub fn answer(mut self, name: impl Into<String>, answer: Answer<Value>) -> Self {
        self.answers.insert(name.into(), answer);
        self
    }

    /// Calls a tool.
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request). A tool's own failure is a [`Reply`] that [`is_error`](Reply::is_error).
    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Reply, ProtocolError> {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments })).await
    }

    /// Reads a resource.
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request).
    pub async fn read(&self, uri: &str) -> Result<Reply, ProtocolError> {
        self.request("resources/read", json!({ "uri": uri })).await
    }

    /// Gets a prompt.
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request).
    pub async fn prompt(&self, name: &str, arguments: Value) -> Result<Reply, ProtocolError> {
        self.request("prompts/get", json!({ "name": name, "arguments": arguments })).await
    }

    /// Sends any request, and answers its questions until it has a result.
    ///
    /// # Errors
    ///
    /// When the server answers with a JSON-RPC error, or shuts down first.
    ///
    /// # Panics
    ///
    /// When `params` is neither an object nor `null`.
    pub async fn request(&self, method: &str, mut params: Value) -> Result<Reply, ProtocolError> {
        let exchange = Arc::new(Exchange {
            is_two_way: !self.is_over_http,
            answers: self.answers.clone(),
            questions: Mutex::default(),
            notifications: Mutex::default(),
        });
        params["_meta"][meta_key::PROGRESS_TOKEN] = 1.into();
        if !self.revision.has_handshake() {
            params["_meta"][meta_key::REVISION] = self.revision.as_str().into();
            params["_meta"][meta_key::CAPABILITIES] = self.capabilities.clone();
            params["_meta"][meta_key::CLIENT_INFO] = client_info();
        }
        loop {
            let mut options = self.options(&exchange)?;
            if let Some(protection) = self.server.protection() {
                options = options.auth(self.sign_in(protection).await?);
            }
            let response = self
                .server
                .handle(message(method, &params)?, options)
                .await
                .ok_or_else(ProtocolError::closed)?;
            if let Some(error) = response.error() {
                return Err(error.clone());
            }
            let result = parse(&response.into_bytes())["result"].take();
            let Some(questions) = result["inputRequests"].as_object() else {
                let sent = std::mem::take(&mut *exchange.notifications.lock());
                let (reports, notifications): (Vec<_>, _) =
                    sent.into_iter().partition(|it| it["method"] == "notifications/progress");
                return Ok(Reply {
                    result,
                    progress: reports
                        .iter()
                        .flat_map(|it| Progress::deserialize(&it["params"]))
                        .collect(),
                    notifications,
                    questions: exchange.questions.lock().clone(),
                    revision: self.revision,
                });
            };
            let responses: Map<_, _> = questions
                .iter()
                .map(|(name, request)| (name.clone(), exchange.respond(name, request)))
                .collect();
            params["inputResponses"] = responses.into();
            params["requestState"] = result["requestState"].clone();
        }
    }

    pub(super) fn initialize_params(&self) -> Value {
        json!({ "protocolVersion": self.revision.as_str(), "capabilities": self.capabilities, "clientInfo": client_info() })
    }

    async fn sign_in(&self, protection: &Protection) -> Result<AuthScope, AuthError> {
        match (&self.identity, &self.token) {
            (Some(identity), _) => self.server.authorize_as(identity.clone()),
            // stdio carries no credentials, and has no anonymous callers.
            _ if !self.is_over_http => {
                Err(AuthError::Missing { scopes: protection.required_scopes.clone() })
            }
            _ if protection.is_own_login() => self.server.authorize(&self.extensions).await,
            (None, Some(token)) => self.server.authorize(token.expose()).await,
            (None, None) => self.server.authorize(Credentials::none()).await,
        }
    }

    fn options(&self, exchange: &Arc<Exchange>) -> Result<HandleOptions, ProtocolError> {
        let options = HandleOptions::new()
            .extensions(self.extensions.clone())
            .revision(self.revision)
            .peer(exchange.clone());
        // HTTP keeps nothing of a handshake.
        if self.is_over_http || !self.revision.has_handshake() {
            return Ok(options);
        }
        Ok(match Handshake::of(&message("initialize", &self.initialize_params())?) {
            Some(handshake) => options.handshake(handshake),
            None => options,
        })
    }
}

fn client_info() -> Value {
    json!({ "name": "toolgrain-testing", "version": env!("CARGO_PKG_VERSION") })
}

fn message(method: &str, params: &Value) -> Result<Message, ProtocolError> {
    Message::from_value(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
        .map_err(|error| error.error().clone())
}
