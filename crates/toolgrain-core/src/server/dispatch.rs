//! `handle`: every check of a request comes first, with no await, and only then does anything run.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use parking_lot::Mutex;
use tracing::Instrument;

use super::{holds::Holds, options::SharedOptions, request::Request, telemetry::Observation};
use crate::{
    AuthError, AuthScope, Context, ErrorCode, HandleOptions, Handshake, Message, MessageKind, Page,
    ProtocolError, Reservation, Response, Server, ToolCall,
    auth::{guard::check_expiry, scope::Caller},
    completion::CompletionCall,
    handler::error::catch,
    prompt::PromptCall,
    protocol::method::Method,
    resource::{list::ListCall, read::ReadCall},
};

/// A request that has been checked, and what is left to do for it.
pub(super) struct Accepted {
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

    /// Checks a request. The message is dropped here, so a slow handler does not hold its scan.
    pub(super) fn accept(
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
        let in_flight = self.lifecycle().admit()?;
        message.check_size(self.limits())?;
        let holds = Holds {
            _in_flight: in_flight,
            memory: options.memory.map_or_else(|| self.reserve(message), Ok)?,
            _permit: options.hold,
            is_in_batch: options.is_in_batch,
        };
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
        self.count(&plan, message, &holds)?;
        Ok((plan, holds))
    }

    pub(super) fn reserve(
        &self,
        message: &Message,
    ) -> Result<Arc<Mutex<Reservation>>, ProtocolError> {
        let mut reservation = self.lifecycle().reserve();
        message.reserve(&mut reservation)?;
        Ok(Arc::new(Mutex::new(reservation)))
    }

    /// Counts the memory that the plan needs beyond its message.
    fn count(&self, plan: &Plan, message: &Message, holds: &Holds) -> Result<(), ProtocolError> {
        match (plan, plan.context()) {
            // Making this reply had no effect, so it can still be refused.
            (Plan::Reply(reply), _) if holds.is_in_batch || is_large(reply) => {
                self.lifecycle().check_room_for_large()?;
                holds.memory.lock().add(reply.size());
                Ok(())
            }
            // Repair can find JSON in a string whose escapes hid its cost.
            (_, Some(context)) if !message.holds(&context.0.arguments) => {
                holds.memory.lock().grow_to_parse(&context.0.arguments)
            }
            _ => Ok(()),
        }
    }
}

impl Plan {
    /// The call of the one handler that the plan runs.
    fn context(&self) -> Option<&Context> {
        match self {
            Self::CallTool(call) => Some(call.context()),
            Self::GetPrompt(call) => Some(&call.0),
            Self::ReadResource(call) => Some(&call.0),
            Self::Complete(call) => Some(&call.context),
            Self::Reply(_) | Self::ListResources(_) => None,
        }
    }

    async fn run(self, holds: &Holds) -> Option<Response> {
        let entry = self.context().map(|context| context.0.entry.clone());
        let response = match self {
            Self::Reply(response) => return Some(response),
            Self::CallTool(call) => call.finish(holds).await,
            // Boxed, to keep the future of a tool's call small.
            Self::GetPrompt(call) => Box::pin(call.finish(holds)).await,
            Self::ReadResource(call) => Box::pin(call.finish(holds)).await,
            Self::ListResources(call) => Box::pin(call.finish(holds)).await,
            Self::Complete(call) => Box::pin(call.finish(holds)).await,
        }?;
        if let Some(entry) = entry.filter(|_| is_large(&response)) {
            entry.has_large_replies.store(true, Relaxed);
        }
        // It waits for the rest of its batch. A single reply is its transport's to count.
        if holds.is_in_batch {
            holds.memory.lock().add(response.size());
        }
        Some(response)
    }
}

pub(crate) fn is_large(response: &Response) -> bool {
    response.size() > Reservation::SMALL_BYTES
}

impl Accepted {
    pub(super) fn is_unauthorized(&self) -> bool {
        self.plan
            .as_ref()
            .is_err_and(|refusal| refusal.error().is_some_and(|error| error.auth_error().is_some()))
    }

    pub(super) async fn finish(self) -> Option<Response> {
        let span = self.observation.span.clone();
        let response = match self.plan {
            Err(response) => Some(response),
            Ok((plan, holds)) => plan.run(&holds).instrument(span).await,
        };
        self.observation.end(response.as_ref());
        response
    }
}
