//! The protected resource metadata, and the challenges that lead to it.

use axum::Router;
use http::Method;
use serde_json::json;
use toolgrain_axum::{metadata_router, router};
use toolgrain_core::{Auth, Server};
use toolgrain_oauth::JwtVerifier;

use crate::support::*;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

fn server(resource: &str) -> Server {
    Probe::new().protected(auth(resource)).build().unwrap()
}

/// The path of the URL in the challenge for a call at `path`.
async fn challenged_path(running: &Running, path: &str) -> String {
    let answer = running.send(Call::named("whoami").at(path)).await;
    let url = answer.challenge()["resource_metadata"];
    url.strip_prefix("https://mcp.example.com").unwrap().to_owned()
}

#[tokio::test]
async fn the_document_is_public_at_the_root_and_where_the_challenge_points() {
    let document = json!({
        "resource": RESOURCE,
        "authorization_servers": [ISSUER],
        "scopes_supported": ["read"],
        "bearer_methods_supported": ["header"],
    });
    for (mount, protocol) in Mount::with_protocols() {
        let running = mount.start(server(RESOURCE)).await;
        let challenged = challenged_path(&running, PATH).await;
        assert_eq!(challenged == ROOT_METADATA, mount != Mount::Nested);
        let mut client = running.connect(protocol).await;
        for path in [challenged, ROOT_METADATA.into(), format!("{ROOT_METADATA}/")] {
            let get = Call::get(&path).with("origin", "https://a.example").token("unknown");
            let got = client.send(get.clone()).await;
            assert_eq!((got.status, &got.json()), (200, &document));

            let head = client.send(get.clone().method(Method::HEAD)).await;
            assert_eq!((head.status, head.body.len()), (200, 0));
            assert_eq!(head.header("content-length"), Some(&*got.body.len().to_string()));

            let post = client.send(get.clone().method(Method::POST)).await;
            assert_eq!((post.status, post.header("allow")), (405, Some("GET, HEAD")));
            assert_eq!(client.send(get.with("host", "a.example")).await.status, 403);
        }
    }
}

#[tokio::test]
async fn nesting_alone_makes_the_challenge_resolve() {
    for (resource, prefix, path) in [
        (RESOURCE, PATH, PATH),
        ("https://mcp.example.com/api/mcp/", PATH, PATH),
        ("https://mcp.example.com", PATH, PATH),
        ("https://mcp.example.com/", PATH, PATH),
        ("https://mcp.example.com/api", PATH, PATH),
        (RESOURCE, "/{area}/mcp", PATH),
    ] {
        let server = server(resource);
        let mcp = || router(handler(&server).build().unwrap());
        let (outer, inner) = prefix.split_at(prefix.rfind('/').unwrap());
        for app in [
            Router::new().nest(prefix, mcp()),
            Router::new().nest_service(prefix, mcp()),
            Router::new().nest(outer, Router::new().nest_service(inner, mcp())),
        ] {
            let running = host(server.clone(), app).await;
            let challenged = challenged_path(&running, path).await;
            assert_eq!(challenged, format!("{path}{WELL_KNOWN}"), "{resource} at {prefix}");
            assert_eq!(running.send(Call::get(&challenged)).await.json()["resource"], resource);
        }
    }
}

#[tokio::test]
async fn behind_a_proxy_that_rewrites_paths_the_challenge_has_the_public_path() {
    let server = server(RESOURCE);
    let app = Router::new().nest_service("/inner", router(handler(&server).build().unwrap()));
    let running = host(server, app).await;
    assert_eq!(challenged_path(&running, "/inner").await, format!("{PATH}{WELL_KNOWN}"));
}

#[tokio::test]
async fn a_resource_at_the_root_has_its_metadata_at_the_bare_well_known_path() {
    for resource in ["https://mcp.example.com", "https://mcp.example.com/"] {
        for mount in Mount::all() {
            let running = mount.start(server(resource)).await;
            assert_eq!(running.send(Call::get(WELL_KNOWN)).await.json()["resource"], resource);
        }
    }
}

#[tokio::test]
async fn a_resources_path_is_never_read_as_a_route_pattern() {
    for path in ["/:tenant/mcp", "/api/*", "/:a/*b/c:d"] {
        let resource = format!("https://mcp.example.com{path}");
        for mount in Mount::all() {
            let running = mount.start(server(&resource)).await;
            let get = |path: &str| running.send(Call::get(&format!("{WELL_KNOWN}{path}")));
            assert_eq!(get(path).await.json()["resource"], resource);
            assert_eq!(get(&path.replace([':', '*'], "x")).await.status, 404);
        }
    }
}

#[tokio::test]
async fn the_metadata_only_handler_serves_nothing_else() {
    let mcp = handler(&server(RESOURCE)).metadata_only().build().unwrap();
    assert!(mcp.matches(ROOT_METADATA) && !mcp.matches(PATH));
    assert_eq!(answer(&mcp, Call::get(ROOT_METADATA)).await.json()["resource"], RESOURCE);
    assert_eq!(answer(&mcp, Call::named("whoami").token("ann+read")).await.status, 404);
}

#[tokio::test]
async fn the_metadata_router_is_empty_for_an_open_server() {
    let server = Probe::new().server();
    let app: Router = metadata_router(handler(&server).build().unwrap());
    assert!(!app.has_routes());
}

#[tokio::test]
async fn the_verifiers_issuer_is_published_exactly_as_configured() {
    // No token is sent, so the verifier fetches nothing.
    for issuer in ["http://127.0.0.1", "http://127.0.0.1/", "http://127.0.0.1/realms/a"] {
        let auth = Auth::new(RESOURCE, JwtVerifier::new(issuer).unwrap());
        let mcp = handler(&Probe::new().protected(auth).build().unwrap()).build().unwrap();
        let document = answer(&mcp, Call::get(ROOT_METADATA)).await.json();
        assert_eq!(document["authorization_servers"], json!([issuer]));
    }
}

#[tokio::test]
async fn an_advertised_scope_is_named_wherever_clients_look_and_is_not_required() {
    for mount in Mount::all() {
        let auth = auth(RESOURCE).advertised_scopes(["offline_access", "read"]);
        let running = mount.start(Probe::new().protected(auth).build().unwrap()).await;
        let document = running.send(Call::get(ROOT_METADATA)).await.json();
        assert_eq!(document["scopes_supported"], json!(["read", "offline_access"]));

        for (call, status, scope) in [
            (Call::named("whoami"), 401, "read offline_access"),
            (Call::named("whoami").with("authorization", "Basic YTpi"), 401, "read offline_access"),
            (Call::named("whoami").token("expired+read"), 401, "read offline_access"),
            (Call::named("delete").token("ann+read"), 403, "read write offline_access"),
        ] {
            let answer = running.send(call).await;
            assert_eq!((answer.status, answer.challenge()["scope"]), (status, scope));
        }
        assert_eq!(running.send(Call::named("whoami").token("ann+read")).await.status, 200);
    }
}

#[test]
fn a_scope_that_cannot_be_advertised_is_a_mistake() {
    for (auth, mistake) in [
        (auth(RESOURCE).advertised_scopes(["a\"b"]), "must be printable ASCII"),
        (Auth::external(|_| None).advertised_scopes(["a"]), "takes no `advertised_scopes`"),
    ] {
        let error = Probe::new().protected(auth).build().unwrap_err().to_string();
        assert!(error.contains(mistake), "{error}");
    }
}
