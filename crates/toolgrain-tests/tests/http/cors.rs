//! Pages on another origin, with the CORS helper.

use axum::Router;
use http::Method;
use toolgrain_axum::{McpLayer, cors, router};
use tower::ServiceBuilder;

use crate::support::*;

const PAGE: &str = "https://app.example.com";

async fn apps() -> [Running; 3] {
    let server = Probe::new().protected(auth(RESOURCE)).build().unwrap();
    let mcp = handler(&server).allowed_origins([PAGE]).build().unwrap();
    let nest = |mcp: toolgrain_axum::HttpHandler| {
        Router::new().nest_service(PATH, router(mcp.clone()).layer(cors(mcp)))
    };
    let layers = ServiceBuilder::new().layer(cors(mcp.clone())).layer(McpLayer::new(mcp.clone()));
    [
        host(server.clone(), nest(mcp)).await,
        host(server.clone(), layers.service(Router::new())).await,
        managed(server, |listener| {
            listener.configure(|mcp| mcp.allowed_origins([PAGE])).router(nest)
        })
        .await,
    ]
}

fn preflight(origin: &str) -> Call {
    Call::get(PATH)
        .method(Method::OPTIONS)
        .with("origin", origin)
        .with("access-control-request-method", "POST")
        .with("access-control-request-headers", "authorization,mcp-method,mcp-param-region")
}

#[tokio::test]
async fn a_preflight_is_answered_before_authorization() {
    for running in apps().await {
        let answer = running.send(preflight(PAGE)).await;
        assert_eq!(
            (answer.status, answer.header("access-control-allow-origin")),
            (200, Some(PAGE))
        );
        assert!(answer.header("access-control-allow-methods").unwrap().contains("POST"));
        let allowed = answer.header("access-control-allow-headers");
        assert_eq!(allowed, Some("authorization,mcp-method,mcp-param-region"));
        assert_eq!(answer.header("access-control-allow-credentials"), None);
    }
}

#[tokio::test]
async fn a_page_can_read_the_challenge_the_metadata_and_a_result() {
    for running in apps().await {
        let send = async |call: Call| {
            let answer = running.send(call.with("origin", PAGE)).await;
            assert_eq!(answer.header("access-control-allow-origin"), Some(PAGE), "{answer:?}");
            answer
        };
        let refused = send(Call::named("whoami")).await;
        let exposed = refused.header("access-control-expose-headers").unwrap();
        assert!(exposed.contains("www-authenticate"));
        let url: http::Uri = refused.challenge()["resource_metadata"].parse().unwrap();
        assert_eq!(send(Call::get(url.path())).await.json()["resource"], RESOURCE);
        assert_eq!(send(Call::named("whoami").token("ann+read")).await.text(), "ann");
    }
}

#[tokio::test]
async fn any_other_origin_is_refused() {
    for running in apps().await {
        for origin in ["https://a.example", "null"] {
            let answer = running.send(preflight(origin)).await;
            assert_eq!(answer.header("access-control-allow-origin"), None);
            let call = Call::named("whoami").token("ann+read").with("origin", origin);
            running.send(call).await.assert_refused(403, "`allowed_origins`");
        }
    }
}
