//! What the client's transport would add to each message: the caller, the handshake and the session.

use std::convert::Infallible;

use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::client::Client;
use crate::{
    auth::{
        protection::Protection,
        scope::{AuthScope, Credentials},
    },
    protocol::{
        auth_error::AuthError, error::ProtocolError, handshake::Handshake, message::Message,
        meta_key, method,
    },
    relay::session::Session,
    server::options::HandleOptions,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Transport {
    Stdio,
    Http,
    HttpWithSessions,
}

impl Client {
    /// A request, with the `_meta` that the client's revision needs.
    pub(super) fn message(
        &self,
        method: &str,
        mut params: Value,
    ) -> Result<Message, ProtocolError> {
        if !self.revision.has_handshake() {
            let meta = &mut params["_meta"];
            meta[meta_key::REVISION] = self.revision.as_str().into();
            meta[meta_key::CAPABILITIES] = self.capabilities.clone();
            meta[meta_key::CLIENT_INFO] = client_info();
            if let Some(level) = self.log_level {
                meta[meta_key::LOG_LEVEL] = json!(level);
            }
        }
        Message::from_value(
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }),
        )
        .map_err(|error| error.error().clone())
    }

    pub(super) fn initialize_params(&self) -> Value {
        json!({ "protocolVersion": self.revision.as_str(), "capabilities": self.capabilities, "clientInfo": client_info() })
    }

    pub(super) async fn options(&self) -> Result<HandleOptions, ProtocolError> {
        let options = self.options_of_caller().await?;
        if self.transport == Transport::Http || !self.revision.has_handshake() {
            return Ok(options);
        }
        let initialize = self.message(method::INITIALIZE, self.initialize_params())?;
        let Some(handshake) = Handshake::of(&initialize) else { return Ok(options) };
        let session = self.session.get_or_try_init(|| self.begin_session(&handshake)).await?;
        let options = options.session(session.clone());
        // Only a connection keeps the whole handshake.
        Ok(if self.transport == Transport::Stdio { options.handshake(handshake) } else { options })
    }

    /// Sends a session's answers, until the server refuses one.
    pub(super) async fn post_each(
        &self,
        answers: &mut UnboundedReceiver<Message>,
    ) -> Result<Infallible, ProtocolError> {
        while let Some(answer) = answers.recv().await {
            let response = self.server.handle(answer, self.options().await?).await;
            if let Some(refusal) = response.as_ref().and_then(|it| it.error()) {
                return Err(refusal.clone());
            }
        }
        Err(ProtocolError::closed())
    }

    async fn begin_session(&self, handshake: &Handshake) -> Result<Session, ProtocolError> {
        let session = match self.transport {
            Transport::Stdio => Session::of_connection(handshake),
            _ => Session::begin(handshake),
        };
        let method = "logging/setLevel";
        if let Some(level) = self.log_level.filter(|_| self.server.method_info(method).is_some()) {
            let options = self.options_of_caller().await?.session(session.clone());
            let request = self.message(method, json!({ "level": level }))?;
            let response = self.server.handle(request, options).await;
            if let Some(refusal) = response.as_ref().and_then(|it| it.error()) {
                return Err(refusal.clone());
            }
        }
        Ok(session)
    }

    async fn options_of_caller(&self) -> Result<HandleOptions, ProtocolError> {
        let options =
            HandleOptions::new().extensions(self.extensions.clone()).revision(self.revision);
        let Some(protection) = self.server.protection() else { return Ok(options) };
        if self.token.is_some() && self.transport == Transport::Stdio {
            return Err(ProtocolError::invalid_request(
                "stdio carries no token: give the test client an `identity`.",
            ));
        }
        Ok(options.auth(self.sign_in(protection).await?))
    }

    async fn sign_in(&self, protection: &Protection) -> Result<AuthScope, AuthError> {
        match (&self.identity, &self.token) {
            (Some(identity), _) => self.server.authorize_as(identity.clone()),
            // stdio carries no credentials, and has no anonymous callers.
            _ if self.transport == Transport::Stdio => {
                Err(AuthError::Missing { scopes: protection.required_scopes.clone() })
            }
            _ if protection.is_own_login() => self.server.authorize(&self.extensions).await,
            (None, Some(token)) => self.server.authorize(token.expose()).await,
            (None, None) => self.server.authorize(Credentials::none()).await,
        }
    }
}

fn client_info() -> Value {
    json!({ "name": "toolgrain-testing", "version": env!("CARGO_PKG_VERSION") })
}
