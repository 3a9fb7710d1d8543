//! `handle`: every check of a request comes first, with no await, and only then does anything run.

use futures_util::future::join_all;
use tracing::Instrument;

use super::{options::SharedOptions, request::Request, supervise::Holds, telemetry::Observation};
use crate::{
    AuthError, AuthScope, ErrorCode, HandleOptions, Handshake, Message, MessageKind, Page,
    ProtocolError, Response, Server, ToolCall,
    auth::{guard::check_expiry, scope::Caller},
    completion::CompletionCall,
    handler::error::catch,
    prompt::PromptCall,
    protocol::method::Method,
    resource::{list::ListCall, read::ReadCall},
};

/// A request that has been checked, and what is left to do for it.
struct Accepted {
    observation: Observation,
    plan: Result<(Plan, Holds), Response>,
}

enum Plan {
    Reply(Response),
    CallTool(ToolCall),
    GetPrompt(PromptCall),
    ReadResource(ReadCall),
    ListResources(Box<ListCall>),
    Complete(CompletionCall),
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
        let caller = self.caller(options.auth);
        if message.kind() == MessageKind::Batch {
            return Box::pin(self.handle_batch(message, caller, options.shared)).await;
        }
        self.accept(message, caller, options.shared)?.finish().await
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

    async fn handle_batch(
        &self,
        batch: Message,
        caller: Result<Caller, ProtocolError>,
        options: SharedOptions,
    ) -> Option<Response> {
        let checked = caller.clone().and_then(|_| batch.check_size(self.limits()));
        let messages =
            match checked.and_then(|()| batch.split_batch(options.revision, self.limits())) {
                Ok(messages) => messages,
                Err(error) => return Some(Response::refusal(None, error)),
            };
        drop(batch);
        let mut responses = Vec::new();
        let mut accepted = Vec::new();
        for message in messages {
            match message {
                Ok(message) => {
                    accepted.extend(self.accept(message, caller.clone(), options.clone()))
                }
                Err(error) => responses.push(error.into()),
            }
        }
        // HTTP has one status for the batch, and a client that steps up sends all of it again.
        if let Some(refused) = accepted.iter().position(Accepted::is_unauthorized) {
            return accepted.swap_remove(refused).finish().await;
        }
        let finished: Vec<_> = accepted.into_iter().map(Accepted::finish).collect();
        responses.extend(join_all(finished).await.into_iter().flatten());
        Response::batch(responses)
    }

    /// Checks a request. The message is dropped here, so a slow handler does not hold its scan.
    fn accept(
        &self,
        mut message: Message,
        caller: Result<Caller, ProtocolError>,
        options: SharedOptions,
    ) -> Option<Accepted> {
        if message.kind() != MessageKind::Request
            || options.cancel.as_ref().is_some_and(|token| token.is_cancelled())
        {
            return None;
        }
        let mut observation = Observation::begin(self, &message, options.revision);
        // Users' visibility rules run in here.
        let plan = catch(|| self.plan(&mut message, caller?, options)).unwrap_or_else(|panic| {
            let error = self.report_failure("request", None, message.id(), panic);
            Err(ProtocolError::new(ErrorCode::INTERNAL_ERROR, error.read_only_text()))
        });
        observation.name(match &plan {
            Ok((Plan::CallTool(call), _)) => Some(call.name()),
            Ok((Plan::GetPrompt(call), _)) => Some(call.name()),
            _ => None,
        });
        Some(Accepted {
            observation,
            plan: plan.map_err(|error| Response::refusal(message.id(), error)),
        })
    }

    fn plan(
        &self,
        message: &mut Message,
        caller: Caller,
        options: SharedOptions,
    ) -> Result<(Plan, Holds), ProtocolError> {
        let holds = Holds::new(self.lifecycle().admit()?, options.hold);
        message.check_size(self.limits())?;
        let revision = message.revision(options.revision)?;
        let envelope = &mut message.envelope;
        let (Some(id), Some(method)) = (envelope.id.clone(), envelope.method.clone()) else {
            unreachable!("a request has an id and a method");
        };
        let missing_target = method.target_key().filter(|_| envelope.target.is_none());
        let request = Request {
            server: self.clone(),
            method,
            id,
            revision,
            target: envelope.target.take().unwrap_or_default(),
            progress: envelope.progress_token.take().zip(options.progress),
            meta: envelope.meta.take(),
            caller,
            handshake: options.handshake,
            extensions: options.extensions,
            cancel: options.cancel,
            peer: options.peer,
        };
        if let Some(key) = missing_target {
            return Err(request.unless_anonymous(ProtocolError::invalid_params(format!(
                "`params.{key}` must be a string."
            ))));
        }

        let catalog = self.catalog();
        let (offers, about) = (catalog.offers, &self.0.shared.about);
        let page = || Page::requested(message, &request);
        let plan = match request.method {
            Method::CallTool if offers.tools => Plan::CallTool(ToolCall::accept(
                message,
                request,
                &catalog,
                options.param_headers.as_ref(),
            )?),
            Method::GetPrompt if offers.prompts => {
                Plan::GetPrompt(PromptCall::accept(message, request, &catalog)?)
            }
            Method::ReadResource if offers.resources => {
                Plan::ReadResource(ReadCall::accept(message, request, &catalog)?)
            }
            Method::Complete if offers.completions => {
                Plan::Complete(CompletionCall::accept(message, request, &catalog)?)
            }
            Method::ListTools if offers.tools => {
                Plan::Reply(page()?.list(&request, "tools", &catalog.tools))
            }
            Method::ListPrompts if offers.prompts => {
                Plan::Reply(page()?.list(&request, "prompts", &catalog.prompts))
            }
            Method::ListTemplates if offers.resources => {
                Plan::Reply(page()?.list(&request, "resourceTemplates", &catalog.templates))
            }
            Method::ListResources if offers.resources => {
                let page = page()?;
                Plan::ListResources(Box::new(ListCall::accept(request, page, catalog)))
            }
            Method::Discover if !revision.has_handshake() => {
                Plan::Reply(about.discover(&request, offers))
            }
            Method::Ping if revision.has_handshake() => Plan::Reply(request.reply(|_| {})),
            Method::Initialize if revision.has_handshake() => {
                let handshake = Handshake::of(message).ok_or_else(|| {
                    ProtocolError::invalid_params("`params.protocolVersion` must be a string.")
                })?;
                Plan::Reply(about.initialize(&request, offers, handshake.revision))
            }
            _ => {
                return Err(request
                    .unless_anonymous(ProtocolError::method_not_found(request.method.as_str())));
            }
        };
        Ok((plan, holds))
    }
}

impl Accepted {
    fn is_unauthorized(&self) -> bool {
        self.plan
            .as_ref()
            .is_err_and(|refusal| refusal.error().is_some_and(|error| error.auth_error().is_some()))
    }

    async fn finish(self) -> Option<Response> {
        let span = self.observation.span.clone();
        let response = match self.plan {
            Err(response) | Ok((Plan::Reply(response), _)) => Some(response),
            Ok((Plan::CallTool(call), holds)) => call.finish(&holds).instrument(span).await,
            // Boxed, to keep the future of a tool's call small.
            Ok((Plan::GetPrompt(call), holds)) => {
                Box::pin(call.finish(&holds)).instrument(span).await
            }
            Ok((Plan::ReadResource(call), holds)) => {
                Box::pin(call.finish(&holds)).instrument(span).await
            }
            Ok((Plan::ListResources(call), holds)) => {
                Box::pin(call.finish(&holds)).instrument(span).await
            }
            Ok((Plan::Complete(call), holds)) => {
                Box::pin(call.finish(&holds)).instrument(span).await
            }
        };
        self.observation.end(response.as_ref());
        response
    }
}
