//! The mounts inside an application: its login, its state, and its other routes.

use std::convert::Infallible;

use axum::{
    Router,
    extract::{Request, State},
    middleware::{Next, from_fn},
    response::{IntoResponse, Response},
    routing::get,
};
use http::{Method, StatusCode};
use toolgrain_axum::{McpLayer, router};
use toolgrain_core::{Auth, Identity};
use tower::{Layer, service_fn};

use crate::support::*;

async fn login(mut request: Request, next: Next) -> Response {
    let Some(user) = request.headers().get("x-user") else {
        return StatusCode::IM_A_TEAPOT.into_response();
    };
    let identity = Identity::new(user.to_str().unwrap());
    request.extensions_mut().insert(identity);
    next.run(request).await
}

#[tokio::test]
async fn an_apps_route_layer_guards_the_nested_router() {
    let probe = Probe::new();
    let auth = Auth::external(|extensions| extensions.get::<Identity>().cloned());
    let server = probe.protected(auth).build().unwrap();
    let mcp = || router(handler(&server).path("/ignored").build().unwrap());
    let apps = [
        (Router::new().nest(PATH, mcp()), 404),
        (Router::new().nest_service(PATH, mcp()), 418),
        (Router::new().nest("/api", Router::new().nest_service("/mcp", mcp())), 418),
    ];
    for (app, with_final_slash) in apps {
        let running = host(server.clone(), app.route_layer(from_fn(login))).await;
        let call = Call::named("whoami");
        for method in [Method::POST, Method::GET, Method::PUT] {
            assert_eq!(running.send(call.clone().method(method)).await.status, 418);
        }
        assert_eq!(running.send(call.clone().at("/api/mcp/")).await.status, with_final_slash);
        assert_eq!(running.send(call.clone().at("/other")).await.status, 404);
        assert_eq!(probe.take_runs(), 0);
        assert_eq!(running.send(call.with("x-user", "ann")).await.text(), "ann");
        assert_eq!(probe.take_runs(), 1);
    }
}

#[tokio::test]
async fn the_router_fits_an_app_with_state_and_leaves_it_its_fallback() {
    let server = Probe::new().server();
    let app = Router::new()
        .route("/name", get(|State(name): State<&'static str>| async move { name }))
        .nest("/{tenant}/mcp", router(handler(&server).build().unwrap()))
        .fallback(|| async { "fallback" })
        .with_state("notes");
    let running = host(server, app).await;
    assert_eq!(running.send(Call::echo("a")).await.text(), "a");
    assert_eq!(running.send(Call::get("/name")).await.body, "notes");
    assert_eq!(running.send(Call::get("/api/mcp/more")).await.body, "fallback");
}

#[tokio::test]
async fn the_layer_passes_another_request_on_whole_and_unchecked() {
    let server = Probe::new().server();
    let mirror = service_fn(|request: Request| async {
        Ok::<_, Infallible>(Response::new(request.into_body()))
    });
    let app = McpLayer::new(handler(&server).build().unwrap()).layer(mirror);
    let upload = Call::plain("not JSON").at("/upload").with("host", "a.example");
    assert_eq!(host(server, app).await.send(upload).await.body, "not JSON");
}

#[tokio::test]
async fn the_handler_answers_other_paths_with_404() {
    let mcp = handler(&Probe::new().server()).build().unwrap();
    for path in ["/", "/mcp", "/api/mcp//", "/api/mcp/x", ROOT_METADATA] {
        assert!(!mcp.matches(path), "{path}");
        assert_eq!(answer(&mcp, Call::echo("a").at(path)).await.status, 404, "{path}");
    }
}
