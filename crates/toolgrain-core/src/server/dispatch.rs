//! `handle`: the checks that every request gets, then its method's own, and only then its handler.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use parking_lot::Mutex;
use tracing::Instrument;

use super::{
    Server,
    options::{HandleOptions, SharedOptions},
    telemetry::Observation,
};
use crate::{
    auth::{
        guard::check_expiry,
        scope::{AuthScope, Caller},
    },
    call::{admission::Admission, request::Request},
    memory::Reservation,
    protocol::{
        auth_error::AuthError,
        error::ProtocolError,
        message::{Message, MessageKind},
        panic::catch,
        response::Response,
    },
    registry::table::{Incoming, MethodEntry, Plan},
};

/// A request that has been checked, and what is left to do for it.
pub(super) struct Accepted {
    observation: Observation,
    plan: Result<Plan, Response>,
}

impl Server {
    /// Answers one message, or one batch. It makes no HTTP checks.
    ///
    /// Gives `None` for a notification, a response, or a call that was cancelled. Dropping the
    /// future cancels the call, whose handler then has the grace period to return.
    ///
    /// ```
    /// use serde_json::json;
    /// use toolgrain_core::{HandleOptions, Message, Server, Tool};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), toolgrain_core::BoxError> {
    /// let server = Server::builder("clock", "1.0.0").tool(Tool::new("now", || async { "noon" })).build()?;
    /// let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "now" } });
    /// let response = server.handle(Message::from_value(call)?, HandleOptions::new()).await.unwrap();
    /// assert_eq!(response.into_bytes(), r#"{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"noon"}]}}"#);
    /// # Ok(())
    /// # }
    /// ```
    pub async fn handle(&self, message: Message, options: HandleOptions) -> Option<Response> {
        self.settings().relay.adopt_runtime();
        self.0.shared.background.start();
        let HandleOptions { auth, shared: options } = options;
        let mut caller = self.caller(auth);
        if message.kind() == MessageKind::Batch {
            return Box::pin(self.handle_batch(message, caller, options)).await;
        }
        if message.kind() != MessageKind::Request {
            return Box::pin(self.route(message, &caller, &options)).await;
        }
        if !self.0.shared.gates.is_empty() {
            caller = Box::pin(self.pass_gates(&message, caller, &options)).await;
        }
        self.accept(message, caller, options)?.finish().await
    }

    fn caller(&self, scope: Option<AuthScope>) -> Result<Caller, ProtocolError> {
        match (scope, self.protection()) {
            (Some(scope), _) if scope.server_id != self.0.id => {
                Err(AuthError::InvalidToken { reason: "another server authorized it" }.into())
            }
            (Some(scope), _) => Ok(check_expiry(&scope.caller).map(|()| scope.caller)?),
            (None, Some(protection)) => {
                Err(AuthError::Missing { scopes: protection.required_scopes.clone() }.into())
            }
            (None, None) => Ok(Caller::default()),
        }
    }

    /// Checks a request. The message is dropped here, so a slow handler does not hold its scan.
    pub(super) fn accept(
        &self,
        message: Message,
        caller: Result<Caller, ProtocolError>,
        options: Box<SharedOptions>,
    ) -> Option<Accepted> {
        if message.kind() != MessageKind::Request
            || options.cancel.as_ref().is_some_and(|token| token.is_cancelled())
        {
            return None;
        }
        let catalog = self.catalog();
        let method = catalog.table.method(message.method()?);
        let mut observation =
            Observation::begin(self, &message, method.map(|it| it.info.name), &options);
        // Users' visibility rules run in here.
        let plan = catch(|| self.plan(&message, method, caller?, *options))
            .unwrap_or_else(|panic| Err(self.settings().crashed(message.id(), panic)));
        observation.name(match &plan {
            Ok(Plan::Run { entry, .. }) => entry.as_deref(),
            _ => None,
        });
        Some(Accepted {
            observation,
            plan: plan.map_err(|error| Response::refusal(message.id(), error)),
        })
    }

    fn plan(
        &self,
        message: &Message,
        method: Option<&MethodEntry>,
        caller: Caller,
        options: SharedOptions,
    ) -> Result<Plan, ProtocolError> {
        let in_flight = self.lifecycle().admit()?;
        message.check_size(self.limits())?;
        let admission = Admission {
            _in_flight: in_flight,
            memory: options.memory.map_or_else(|| self.reserve(message), Ok)?,
            _permit: options.hold,
            is_in_batch: options.is_in_batch,
        };
        let revision = message.revision(options.revision)?;
        let refuse = |error| self.settings().unless_anonymous(&caller, error);
        let Some(method) = method.filter(|method| method.exists_for(&caller, revision)) else {
            return Err(refuse(ProtocolError::method_not_found(
                message.method().unwrap_or_default(),
            )));
        };
        let target = method.info.target_key.map(|key| {
            let missing =
                || ProtocolError::invalid_params(format!("`params.{key}` must be a string."));
            message.string_param(key).map(String::from).ok_or_else(|| refuse(missing()))
        });
        let envelope = message.envelope();
        let log_level = envelope
            .log_level
            .clone()
            .filter(|_| self.settings().has_client_logging && !revision.has_handshake());
        let request = Request {
            log_level: log_level.transpose()?,
            session: options.session.filter(|_| revision.has_handshake()),
            environment: self.0.environment.clone(),
            method: method.info,
            id: message.id().cloned().expect("a request has an id"),
            revision,
            target: target.transpose()?.unwrap_or_default(),
            namesake: None,
            progress_token: envelope.progress_token.clone(),
            meta: envelope.meta.map(|meta| message.slice(meta)),
            caller,
            handshake: options.handshake,
            extensions: options.extensions,
            cancel: options.cancel,
            peer: options.peer,
            detached: None,
        };
        let batch_memory = options.is_in_batch.then(|| admission.memory.clone());
        let param_headers = options.param_headers.as_ref();
        let plan = (method.accept)(Incoming { message, request, admission, param_headers })?;
        // Making such a reply had no effect, so it can still be refused.
        if let Plan::Reply(reply) = &plan
            && (reply.is_large() || options.is_in_batch)
        {
            self.lifecycle().check_room_for_large()?;
            batch_memory.inspect(|memory| memory.lock().add(reply.size()));
        }
        Ok(plan)
    }

    pub(super) fn reserve(
        &self,
        message: &Message,
    ) -> Result<Arc<Mutex<Reservation>>, ProtocolError> {
        let mut reservation = self.lifecycle().reserve();
        reservation.grow_for(message)?;
        Ok(Arc::new(Mutex::new(reservation)))
    }
}

impl Accepted {
    pub(super) fn is_unauthorized(&self) -> bool {
        self.plan
            .as_ref()
            .is_err_and(|refusal| refusal.error().is_some_and(|error| error.auth_error().is_some()))
    }

    pub(super) async fn finish(mut self) -> Option<Response> {
        let response = match self.plan {
            Err(response) | Ok(Plan::Reply(response)) => Some(response),
            Ok(Plan::Run { entry, response }) => {
                let response = response.instrument(self.observation.span.clone()).await;
                if let Some(entry) =
                    entry.filter(|_| response.as_ref().is_some_and(Response::is_large))
                {
                    entry.has_large_replies.store(true, Relaxed);
                }
                response
            }
        };
        self.observation.end(response.as_ref());
        response
    }
}
