//! A protected server on a message connection, for a caller whom the program names.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use toolgrain_core::{Auth, ErrorCode, Identity, Server, Tool, VerifyError, verifier_fn};
use toolgrain_transport::{
    TransportError, connect_as,
    memory::{self, MemoryClient},
};

use crate::support::{
    child::{Host, command},
    in_time,
    wire::{assert_refused, call, said},
};

fn protected() -> Server {
    let nobody = verifier_fn(|_| async { Err(VerifyError::Invalid("it is unknown")) });
    let auth = Auth::new("https://mcp.example.com/mcp", nobody)
        .required_scopes(["read"])
        .scope_implies("write", ["read"]);
    let whoami = |caller: Identity| async move { caller.subject().to_owned() };
    Server::builder("test", "1.0.0")
        .auth(auth)
        .tool(Tool::new("whoami", whoami))
        .tool(Tool::new("purge", whoami).required_scopes(["admin"]))
        .tool(Tool::new("hidden", whoami).visible_if(|caller| caller.subject() == "root"))
        .build()
        .unwrap()
}

async fn connected(identity: Identity) -> Result<MemoryClient, TransportError> {
    let (transport, client) = memory::pair();
    connect_as(protected(), transport, identity).await.map(|_| client)
}

async fn exchange(client: &mut MemoryClient, request: Value) -> Value {
    client.send(request.to_string()).await.unwrap();
    serde_json::from_slice(&client.receive().await.unwrap()).unwrap()
}

#[tokio::test]
async fn scopes_and_visibility_hold_for_the_named_caller() {
    let client = &mut connected(Identity::new("ann").with_scopes(["write"])).await.unwrap();
    assert_eq!(exchange(client, call(1, "whoami")).await, said(1, "ann"));
    assert_refused(
        &exchange(client, call(2, "purge")).await,
        Some(2),
        ErrorCode::UNAUTHORIZED,
        "admin",
    );
    let hidden = exchange(client, call(3, "hidden")).await;
    assert_refused(&hidden, Some(3), ErrorCode::INVALID_PARAMS, "hidden");
}

#[tokio::test]
async fn a_caller_who_could_do_nothing_is_refused_at_the_start() {
    let error = connected(Identity::new("ann")).await.unwrap_err();
    assert!(matches!(error, TransportError::Unauthorized(_)), "{error}");
    assert!(error.to_string().contains("read"), "{error}");
}

#[tokio::test]
async fn an_identity_expires_on_an_open_connection() {
    let expiry = SystemTime::now() + Duration::from_secs(2);
    let identity = Identity::new("ann").with_scopes(["read"]).with_expiry(expiry);
    let client = &mut connected(identity).await.unwrap();
    let refusal = in_time(async {
        loop {
            let reply = exchange(client, call(1, "whoami")).await;
            if reply != said(1, "ann") {
                return reply;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    });
    assert_refused(&refusal.await, Some(1), ErrorCode::UNAUTHORIZED, "expired");
}

#[tokio::test]
async fn serve_as_serves_a_protected_server_on_stdio() {
    let mut host = Host::of(command().args(["as", "ann"]));
    assert_eq!(host.exchange(call(1, "whoami")).await, said(1, "ann"));
}
