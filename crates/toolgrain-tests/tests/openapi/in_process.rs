//! Tools that call the app which their endpoint is a part of.

use std::{net::SocketAddr, time::Duration};

use axum::{
    Extension, Router,
    body::to_bytes,
    extract::{ConnectInfo, Path, Request, State},
    middleware::{Next, from_fn, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::get,
};
use futures_util::future::join_all;
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use toolgrain_axum::HttpHandler;
use toolgrain_core::{
    Auth, Identity, Server, VerifiedCaller, VerifyError, adapter::Session, testing::Client,
    verifier_fn,
};
use toolgrain_openapi::{Api, AppLink, Body};
use toolgrain_tests::in_time;
use tower::{
    ServiceExt,
    limit::{ConcurrencyLimit, GlobalConcurrencyLimitLayer},
};

use crate::support::*;

fn api() -> Api {
    let theme = json!([{ "name": "theme", "in": "cookie" }]);
    let paths = json!({
        "/items/{id}": { "get": { "operationId": "read", "parameters": theme }, "delete": { "operationId": "remove" } },
        "/mcp": { "post": { "operationId": "loop" } },
    });
    all_of(&document(paths, json!({})))
}

/// A token is a name and its scopes.
fn auth(resource: &str) -> Auth {
    let verifier = verifier_fn(|token: String| async move {
        let (name, scopes) = token.split_once('+').ok_or(VerifyError::Invalid("it is forged"))?;
        Ok(Identity::new(name).with_scopes(scopes.split('+')))
    });
    Auth::new(resource, verifier).required_scopes(["base"])
}

fn serve(api: Api, auth: Option<Auth>) -> (AppLink, Server, HttpHandler) {
    let link = AppLink::new();
    let builder = Server::builder("app", "1").group(api.in_process(link.clone()).unwrap());
    let server =
        auth.into_iter().fold(builder, |builder, auth| builder.auth(auth)).build().unwrap();
    let mcp =
        HttpHandler::builder(server.clone()).allowed_hosts(["app.example.com"]).sessions().build();
    (link, server, mcp.unwrap())
}

fn items(mcp: HttpHandler) -> Router {
    let item = async |Path(id): Path<String>| format!("item {id}");
    Router::new()
        .route("/items/{id}", get(item).delete(item))
        .nest_service("/mcp", toolgrain_axum::router(mcp))
}

fn call(path: &str, tool: &str, headers: &[(&str, &str)]) -> Request {
    let arguments = if tool == "loop" { json!({}) } else { json!({ "id": "7" }) };
    call_with(path, tool, arguments, headers)
}

fn call_with(path: &str, tool: &str, arguments: Value, headers: &[(&str, &str)]) -> Request {
    let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": tool, "arguments": arguments } });
    let head = Request::post(path)
        .header("host", "app.example.com")
        .header("content-type", "application/json");
    headers
        .iter()
        .fold(head, |head, it| head.header(it.0, it.1))
        .body(Body::from(message.to_string()))
        .unwrap()
}

async fn text(response: Response) -> String {
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
    let message = str::from_utf8(&body).unwrap().trim_start_matches("event: message\ndata: ");
    let message: Value = serde_json::from_str(message).unwrap();
    message["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{message}")).into()
}

async fn text_of(app: &Router, request: Request) -> String {
    text(app.clone().oneshot(request).await.unwrap()).await
}

async fn guard(State(mcp): State<HttpHandler>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let scopes: &[_] = if head.method == "DELETE" { &["delete"] } else { &[] };
    match mcp.admit(&head, scopes).await {
        Ok(_) => next.run(Request::from_parts(head, body)).await,
        Err(refusal) => refusal.into_response(),
    }
}

#[tokio::test]
async fn a_scope_that_the_route_needs_becomes_the_mcp_challenge() {
    let (link, server, mcp) = serve(api(), Some(auth("https://app.example.com/mcp")));
    let app = link.connect(items(mcp.clone()).layer(from_fn_with_state(mcp, guard)));
    let remove = |token| call("/mcp", "remove", &[("authorization", token)]);
    let refused = app.clone().oneshot(remove("Bearer ann+base")).await.unwrap();
    let challenge = refused.headers()["www-authenticate"].to_str().unwrap();
    assert!(refused.status() == 403 && challenge.contains(r#"scope="base delete""#), "{challenge}");
    assert_eq!(text_of(&app, remove("Bearer ann+base+delete")).await, "item 7");

    // The test client has no token and no host.
    let client = Client::new(server.fork()).identity(Identity::new("ann").with_scopes(["base"]));
    assert_eq!(client.call("read", json!({ "id": "7" })).await.unwrap().text(), "item 7");
    assert!(client.call("remove", json!({ "id": "7" })).await.unwrap_err().auth_error().is_some());
}

#[tokio::test]
async fn another_servers_guard_does_not_take_the_caller_on_trust() {
    let (link, server, mcp) = serve(api(), Some(auth("https://app.example.com/mcp")));
    let (_, _, other) = serve(api(), Some(auth("https://app.example.com/admin")));
    _ = link.connect(items(mcp).layer(from_fn_with_state(other, guard)));
    let client = Client::new(server).identity(Identity::new("ann").with_scopes(["base"]));
    assert!(client.call("read", json!({ "id": "7" })).await.unwrap().text().contains("401"));
}

#[tokio::test]
async fn the_apps_own_login_on_the_outermost_router_sees_the_real_request() {
    #[derive(Clone)]
    struct User(String);

    async fn login(mut request: Request, next: Next) -> Response {
        let cookie = request
            .headers()
            .get("cookie")
            .and_then(|it| it.to_str().unwrap().strip_prefix("user="));
        let verified =
            request.extensions().get().and_then(VerifiedCaller::identity).map(Identity::subject);
        match cookie.or(verified).map(str::to_owned) {
            None => StatusCode::UNAUTHORIZED.into_response(),
            Some(user) if request.method() == "DELETE" && user != "root" => {
                (StatusCode::FORBIDDEN, "Only root.").into_response()
            }
            Some(user) => {
                request.extensions_mut().insert(User(user));
                next.run(request).await
            }
        }
    }

    let auth = Auth::external(|found| found.get().map(|User(name)| Identity::new(name)));
    let (link, server, mcp) = serve(api(), Some(auth));
    let app = link.connect(items(mcp).layer(from_fn(login)));
    for (user, expected) in
        [("ann", "The API answered 403 Forbidden.\nOnly root."), ("root", "item 7")]
    {
        assert_eq!(
            text_of(&app, call("/mcp", "remove", &[("cookie", &format!("user={user}"))])).await,
            expected
        );
        let client = Client::new(server.clone()).identity(Identity::new(user));
        assert_eq!(client.call("remove", json!({ "id": "7" })).await.unwrap().text(), expected);
    }
}

#[tokio::test]
async fn a_request_gets_only_what_is_named_even_under_a_path_parameter() {
    let api = api().base_path("/v1/").forward_header("x-trace").forward_extension::<u8>();
    let (link, _, mcp) = serve(api, Some(auth("https://app.example.com/mcp")));
    let echo = async |Path(id): Path<String>,
                      ConnectInfo(peer): ConnectInfo<SocketAddr>,
                      Extension(named): Extension<u8>,
                      unnamed: Option<Extension<u16>>,
                      headers: HeaderMap| {
        let mut lines: Vec<_> = headers
            .iter()
            .map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()))
            .collect();
        lines.sort();
        format!("{id} {peer} {named} {unnamed:?}; {}", lines.join("; "))
    };
    let app = link.connect(
        Router::new()
            .route("/v1/items/{id}", get(echo))
            .nest("/{tenant}/mcp", toolgrain_axum::router(mcp)),
    );
    for (cookie, sent) in [("a=1", "a=1; theme=dark"), ("theme=own", "theme=own")] {
        let headers = [
            ("authorization", "Bearer ann+base"),
            ("cookie", cookie),
            ("x-trace", "t"),
            ("x-other", "o"),
        ];
        let mut request =
            call_with("/acme/mcp", "read", json!({ "id": "a/b", "theme": "dark" }), &headers);
        request.extensions_mut().insert(ConnectInfo(SocketAddr::from(([192, 0, 2, 1], 80))));
        request.extensions_mut().insert(1_u8);
        request.extensions_mut().insert(2_u16);
        let expected = format!(
            "a/b 192.0.2.1:80 1 None; accept: */*; authorization: Bearer REDACTED; cookie: {sent}; host: app.example.com; x-trace: t"
        );
        assert_eq!(text_of(&app, request).await, expected);
    }
}

#[tokio::test]
async fn a_request_never_enters_the_endpoint_and_an_unconnected_link_says_so() {
    let (link, _, mcp) = serve(api(), None);
    let app = items(mcp);
    assert!(text_of(&app, call("/mcp", "read", &[])).await.contains("never connected"));
    let app = link.connect(app);
    assert!(text_of(&app, call("/mcp", "loop", &[])).await.contains("cannot call an MCP endpoint"));
}

#[tokio::test(start_paused = true)]
async fn a_concurrency_limit_on_the_whole_app_holds_and_does_not_hang() {
    let limits: [fn(Router) -> Router; 2] = [
        |app| app.layer(GlobalConcurrencyLimitLayer::new(1)),
        |app| Router::new().fallback_service(ConcurrencyLimit::new(app, 2)),
    ];
    for limit in limits {
        let (link, _, mcp) = serve(api(), None);
        let app = link.connect(limit(items(mcp)));
        let id = Session::from_id("1.AAAAAAAAAAAAAAAAAAAAAA.2025-11-25.0...").unwrap();
        let in_session =
            [("mcp-session-id", id.id()), ("accept", "application/json, text/event-stream")];
        for headers in [&[][..], &in_session] {
            let calls = (0..20).map(|_| text_of(&app, call("/mcp", "read", headers)));
            assert_eq!(in_time(join_all(calls)).await, ["item 7"; 20]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_begun_response_still_cancels_its_call_when_it_is_dropped() {
    let (link, _, mcp) = serve(api(), None);
    let (alive, mut dropped) = tokio::sync::mpsc::unbounded_channel();
    let slow = async move || {
        let (_running, ended) = tokio::sync::oneshot::channel::<()>();
        alive.send(ended).unwrap();
        std::future::pending::<()>().await;
    };
    let app = link.connect(
        Router::new()
            .route("/items/{id}", get(slow))
            .nest_service("/mcp", toolgrain_axum::router(mcp)),
    );
    drop(app.oneshot(call("/mcp", "read", &[])).await.unwrap());
    let ended = tokio::time::timeout(Duration::from_secs(1), dropped.recv().await.unwrap()).await;
    assert!(ended.is_ok());
}
