//! Whether a caller may follow a URI: only if it can read it, so the read runs.

use super::{Resources, read};
use crate::{
    call::{
        admission::Admission, context::Context, error::ToolErrorKind, outcome::Outcome,
        request::Request, rounds::run,
    },
    protocol::{
        error::{ErrorCode, ProtocolError},
        panic::catch,
    },
    registry::gate::{Arrival, Gates},
};

pub(crate) struct Refused {
    pub(crate) error: ProtocolError,
    /// Whether the server failed, so that another try could succeed.
    pub(crate) may_pass: bool,
}

impl Refused {
    fn for_now(error: ProtocolError) -> Self {
        Self { error, may_pass: true }
    }

    fn of_check(error: ProtocolError) -> Self {
        Self { may_pass: is_passing(&error), error }
    }
}

impl From<ProtocolError> for Refused {
    fn from(error: ProtocolError) -> Self {
        Self { error, may_pass: false }
    }
}

pub(crate) async fn check(
    resources: &Resources,
    gates: &Gates,
    subscriber: &Request,
    uri: &str,
    admission: &Admission,
) -> Result<(), Refused> {
    // With no way out to the client, the read can neither ask nor report.
    let request = Request {
        method: read::METHOD,
        target: uri.to_owned(),
        handshake: subscriber.client_handshake(),
        session: None,
        peer: None,
        ..subscriber.clone()
    };
    let identity = request.caller.identity.as_ref();
    let arrival = Arrival {
        method: read::METHOD.name,
        target: Some(uri),
        identity,
        extensions: &request.extensions,
    };
    gates.pass(arrival, &request.settings().errors).await.map_err(Refused::of_check)?;
    // Users' visibility rules run in here.
    let found = catch(|| read::find(&resources.index, &request)).map_err(|panic| {
        request.settings().errors.report("subscription", panic);
        ProtocolError::new(ErrorCode::INTERNAL_ERROR, "The server failed.")
    })??;
    if found.is_hidden {
        return Err(read::not_found(&request).into());
    }
    let resource = found.resource;
    let context = Context::with_arguments(request, &resource.entry, found.arguments);
    let request = context.request();
    let needs_user = || {
        ProtocolError::invalid_params("A resource whose read asks a question cannot be followed.")
    };
    // A resource that takes no subscriptions is read too, lest its refusal tell what exists.
    match run(&context, admission, || resource.handler.start(context.clone())).await {
        Some(Ok(Outcome::Complete(Some(_)))) if resource.is_subscribable => Ok(()),
        Some(Ok(Outcome::Complete(Some(_)))) => {
            Err(ProtocolError::invalid_params("This resource is not `subscribable`.").into())
        }
        Some(Ok(Outcome::Complete(None))) => Err(read::not_found(request).into()),
        Some(Ok(_)) => Err(needs_user().into()),
        Some(Err(failure)) => {
            let error = failure.to_protocol(ErrorCode::INTERNAL_ERROR, failure.read_only_text());
            let may_pass = match failure.kind() {
                ToolErrorKind::Shown | ToolErrorKind::InvalidArguments => false,
                ToolErrorKind::Refused => is_passing(&error),
                _ => true,
            };
            Err(Refused { error, may_pass })
        }
        None => Err(Refused::for_now(ProtocolError::closed())),
    }
}

/// Whether scopes and visibility rules still let the caller reach the request's target. No handler runs.
pub(crate) fn is_within_reach(resources: &Resources, request: &Request) -> bool {
    catch(|| read::find(&resources.index, request).is_ok_and(|found| !found.is_hidden))
        .unwrap_or(false)
}

fn is_passing(error: &ProtocolError) -> bool {
    matches!(error.code(), ErrorCode::UNAVAILABLE | ErrorCode::RATE_LIMITED)
}
