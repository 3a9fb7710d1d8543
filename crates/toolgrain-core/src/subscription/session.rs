//! The revisions with a handshake: a session says what it wants request by request, and has one stream.

use super::{Offer, stream::Sender};
use crate::{
    call::request::Request,
    protocol::{error::ProtocolError, log_level::LogLevel, message::Message, response::Response},
    registry::table::{Incoming, Plan},
    relay::{
        preferences::{CallersSession, Unchanged},
        signal::MAX_NAME_BYTES,
    },
    resource::follow,
};

pub(super) fn subscribe(incoming: Incoming<'_>, offer: &Offer) -> Result<Plan, ProtocolError> {
    let Incoming { message, request, admission, .. } = incoming;
    let (uri, resources, gates) =
        (uri_of(message)?, offer.resources.read().clone(), offer.gates.clone());
    Ok(plan(async move {
        match follow::check(&resources, &gates, &request, &uri, &admission).await {
            Ok(()) => reply(&request, session_of(&request).subscribe(&uri).await),
            Err(refused) => request.refuse(refused.error),
        }
    }))
}

pub(super) fn unsubscribe(incoming: Incoming<'_>) -> Result<Plan, ProtocolError> {
    let Incoming { message, request, admission, .. } = incoming;
    let uri = uri_of(message)?;
    Ok(plan(async move {
        let _in_flight = admission;
        reply(&request, session_of(&request).unsubscribe(&uri).await)
    }))
}

pub(super) fn set_log_level(incoming: Incoming<'_>) -> Result<Plan, ProtocolError> {
    let Incoming { message, request, admission, .. } = incoming;
    let level = LogLevel::read(message.param("level"))?;
    Ok(plan(async move {
        let _in_flight = admission;
        reply(&request, session_of(&request).set_log_level(level).await)
    }))
}

pub(super) fn open_stream(incoming: Incoming<'_>, offer: &Offer) -> Result<Plan, ProtocolError> {
    let Incoming { message, request, .. } = incoming;
    if !message.is_ours {
        return Err(ProtocolError::method_not_found(request.method.name));
    }
    let sender = Sender::open(request, offer, offer.lists.clone(), &[], 0)?;
    let response = async move {
        sender.run_session().await?;
        Some(sender.request().reply(|_| {}))
    };
    Ok(Plan::Run { entry: None, response: Box::pin(response) })
}

fn plan(response: impl Future<Output = Response> + Send + 'static) -> Plan {
    Plan::Run { entry: None, response: Box::pin(async { Some(response.await) }) }
}

fn uri_of(message: &Message) -> Result<String, ProtocolError> {
    let uri = message.string_param("uri").filter(|uri| uri.len() <= MAX_NAME_BYTES);
    uri.map(String::from).ok_or_else(|| {
        ProtocolError::invalid_params("`params.uri` must be a string of up to 2 KiB.")
    })
}

fn session_of(request: &Request) -> CallersSession<'_> {
    request.callers_session().expect("`in_sessions` has checked it")
}

fn reply(request: &Request, changed: Result<(), Unchanged>) -> Response {
    match changed {
        Ok(()) => request.reply(|_| {}),
        Err(Unchanged::Limit(error)) => request.refuse(error),
        Err(Unchanged::Store(cause)) => request.refuse(request.settings().store_failed(cause)),
    }
}
