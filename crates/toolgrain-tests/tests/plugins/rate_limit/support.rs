use std::time::Duration;

use serde_json::json;
use toolgrain_core::{
    Auth, ErrorCode, Identity, ProtocolError, Server, ServerBuilder, Tool, testing::Client,
};
use toolgrain_plugins::RateLimit;

pub(super) const SECOND: Duration = Duration::from_secs(1);
pub(super) const MINUTE: Duration = Duration::from_secs(60);

/// A server with no `auth`, and the tool `now`.
pub(super) fn open(limit: RateLimit) -> ServerBuilder {
    Server::builder("clock", "1.0.0")
        .tool(Tool::new("now", || async { "noon" }).public())
        .plugin(limit)
}

/// As [`open`], but callers can sign in.
pub(super) fn protected(limit: RateLimit) -> ServerBuilder {
    open(limit).auth(Auth::external(|request| request.get::<Identity>().cloned()))
}

pub(super) fn user(server: &Server, subject: &str) -> Client {
    Client::new(server.clone()).identity(Identity::new(subject))
}

#[derive(Clone)]
struct Address(String);

/// Counts by what [`from_address`] attaches.
pub(super) fn by_address(limit: RateLimit) -> RateLimit {
    limit.key("address", |request| Some(request.extensions.get::<Address>()?.0.clone()))
}

pub(super) fn from_address(server: &Server, address: &str) -> Client {
    Client::new(server.clone()).extension(Address(address.into()))
}

/// Makes a call, and gives its refusal if it is rate-limited.
pub(super) async fn refusal(client: &Client) -> Option<ProtocolError> {
    match client.call("now", json!({})).await {
        Ok(reply) => assert_eq!(reply.text(), "noon"),
        Err(error) if error.code() == ErrorCode::RATE_LIMITED => return Some(error),
        Err(error) => panic!("{error}"),
    }
    None
}

/// How many of `calls` calls run.
pub(super) async fn admitted(client: &Client, calls: usize) -> usize {
    let mut admitted = 0;
    for _ in 0..calls {
        admitted += usize::from(refusal(client).await.is_none());
    }
    admitted
}
