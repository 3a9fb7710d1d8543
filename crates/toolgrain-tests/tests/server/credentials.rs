//! From credentials to an `AuthScope`, and what `handle` makes of one.

use std::time::{Duration, SystemTime};

use serde_json::json;
use toolgrain_core::{
    Auth, AuthError, BearerToken, Context, Credentials, ErrorCode, Extensions, HandleOptions,
    Identity, Server, TokenVerifier, Tool, ToolError, VerifyError, testing::Client, verifier_fn,
};
use toolgrain_tests::direct::Reports;

use crate::support::*;

fn whoami() -> Tool {
    Tool::new("whoami", |identity: Identity| async move {
        tokio::task::yield_now().await;
        identity.subject().to_owned()
    })
}

/// Tries to run the tool `run` in each revision and in a batch, and expects a refusal each time.
async fn assert_unauthorized(server: &Server, options: impl AsyncFn() -> HandleOptions, why: &str) {
    let singles = revisions().map(|revision| (revision, call(revision, "run")));
    for (revision, message) in singles.chain([(BATCHING, json!([call(BATCHING, "run")]))]) {
        let response = handle(server, message, options().await.revision(revision)).await.unwrap();
        assert_eq!(code(&response), ErrorCode::UNAUTHORIZED);
        assert_contains(response.to_string(), why);
    }
}

#[tokio::test]
async fn each_verdict_of_the_verifier_has_its_error() {
    let verifier = verifier_fn(|token: String| async move {
        match token.as_str() {
            "narrow" => Ok(Identity::new("ann")),
            "stale" => {
                Ok(Identity::new("ann").with_scopes(["read"]).with_expiry(SystemTime::now()))
            }
            "banned" => Err(VerifyError::Denied),
            "outage" => Err(VerifyError::Unavailable("the provider is down".into())),
            _ => Err(VerifyError::Invalid("unknown key")),
        }
    });
    let reports = Reports::default();
    let auth = Auth::new(RESOURCE, verifier).required_scopes(["read"]);
    let server = builder().auth(auth).on_error(reports.sink()).build().unwrap();
    let scopes = vec!["read".to_owned()];
    for (credentials, expected) in [
        (Credentials::none(), AuthError::Missing { scopes: scopes.clone() }),
        ("narrow".into(), AuthError::InsufficientScope { scopes }),
        ("stale".into(), AuthError::InvalidToken { reason: "it has expired" }),
        ("other".into(), AuthError::InvalidToken { reason: "unknown key" }),
        ("banned".into(), AuthError::Denied),
        ("outage".into(), AuthError::Unavailable),
    ] {
        assert_eq!(server.authorize(credentials).await.unwrap_err(), expected);
    }
    assert_contains(reports.take_one().text, "the provider is down");
}

#[tokio::test]
async fn the_verifier_is_given_the_resource_and_names_the_issuer() {
    struct Echo;
    impl TokenVerifier for Echo {
        async fn verify(&self, token: &str, resource: &str) -> Result<Identity, VerifyError> {
            Ok(Identity::new(format!("{token} for {resource}")))
        }

        fn issuer(&self) -> Option<&str> {
            Some("https://id.example.com/")
        }
    }
    let server = builder().auth(Auth::new(RESOURCE, Echo)).build().unwrap();
    let scope = server.authorize("key").await.unwrap();
    assert_eq!(scope.identity().unwrap().subject(), format!("key for {RESOURCE}"));
    assert_eq!(server.protection().unwrap().authorization_servers, ["https://id.example.com/"]);
}

#[tokio::test]
async fn handle_needs_a_scope_of_this_very_server() {
    let events = Events::default();
    let protected = || builder().auth(auth()).tool(events.tool("run").public()).build().unwrap();
    let server = protected();
    assert_unauthorized(&server, async || HandleOptions::new(), "Sign in").await;
    for other in [protected(), server.fork()] {
        assert_unauthorized(&server, async || signed_in(&other, "ann:").await, "another server")
            .await;
    }
    let open = server_of(events.tool("run"));
    assert_unauthorized(&open, async || signed_in(&server, "ann:").await, "another server").await;
    assert!(events.all().is_empty());

    handle(&server.clone(), call(LATEST, "run"), signed_in(&server, "ann:").await).await;
    assert_eq!(events.all(), ["run"]);
}

#[tokio::test]
async fn a_scope_is_refused_once_its_token_has_expired() {
    let verifier = verifier_fn(|_| async {
        Ok(Identity::new("ann").with_expiry(SystemTime::now() + Duration::from_millis(50)))
    });
    let events = Events::default();
    let server =
        builder().auth(Auth::new(RESOURCE, verifier)).tool(events.tool("run")).build().unwrap();
    // A stalled machine can let the token expire before it is authorized.
    let scope = loop {
        if let Ok(scope) = server.authorize("key").await {
            break scope;
        }
    };
    while let Ok(left) =
        scope.identity().unwrap().expiry().unwrap().duration_since(SystemTime::now())
    {
        tokio::time::sleep(left).await;
    }
    let response = handle(&server, call(LATEST, "run"), HandleOptions::new().auth(scope)).await;
    assert_contains(response.unwrap().to_string(), "it has expired");
    assert!(events.all().is_empty());
}

#[tokio::test]
async fn an_external_login_supplies_the_identity() {
    let auth = Auth::external(|extensions| extensions.get().cloned()).required_scopes(["read"]);
    let server = builder().auth(auth).tool(whoami()).build().unwrap();
    assert_eq!(server.protection().unwrap().resource, None);
    let mut extensions = Extensions::new();
    assert!(matches!(server.authorize(&extensions).await, Err(AuthError::Missing { .. })));
    assert!(matches!(server.authorize("ann:read").await, Err(AuthError::InvalidToken { .. })));
    extensions.insert(Identity::new("ann"));
    assert!(matches!(
        server.authorize(&extensions).await,
        Err(AuthError::InsufficientScope { .. })
    ));
    extensions.insert(Identity::new("ann").with_scopes(["read"]));
    let options = HandleOptions::new().auth(server.authorize(&extensions).await.unwrap());
    assert_eq!(text(&handle(&server, call(LATEST, "whoami"), options).await.unwrap()), "ann");
}

#[tokio::test]
async fn a_server_with_no_auth_authorizes_nobody() {
    let reports = Reports::default();
    let server = builder().on_error(reports.sink()).build().unwrap();
    assert_eq!(server.authorize("ann:").await.unwrap_err(), AuthError::Unavailable);
    assert_contains(reports.take_one().text, "no `auth`");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn concurrent_callers_never_see_each_others_identity() {
    let server = builder().auth(auth()).tool(whoami()).build().unwrap();
    let users = (0..50).map(|user| {
        let server = server.clone();
        tokio::spawn(async move {
            for _ in 0..20 {
                let options = signed_in(&server, &format!("user-{user}:")).await;
                let response = handle(&server, call(LATEST, "whoami"), options).await.unwrap();
                assert_eq!(text(&response), format!("user-{user}"));
            }
        })
    });
    futures_util::future::try_join_all(users).await.unwrap();
}

#[tokio::test]
async fn a_token_shows_only_where_a_handler_asks_for_it() {
    const TOKEN: &str = "s3cr3t-t0k3n";
    let log = Log::capture();
    let verifier = verifier_fn(|token: String| async move {
        if token != TOKEN {
            return Err(VerifyError::Unavailable(format!("GET /keys/{token} timed out").into()));
        }
        let claims = json!({ "access_token": token });
        Ok(Identity::new("ann").with_claims(serde_json::from_value(claims).unwrap()))
    });
    let dump =
        Tool::new("dump", |context: Context, token: BearerToken, who: Identity| async move {
            Err::<(), ToolError>(format!("dumped {context:?} {token:?} {who:?}").into())
        });
    let expose = Tool::new("expose", |token: BearerToken| async move { token.expose().to_owned() });
    let server =
        builder().auth(Auth::new(RESOURCE, verifier)).tool(dump).tool(expose).build().unwrap();

    let options = signed_in(&server, TOKEN).await;
    let outage = server.authorize(&format!("other-{TOKEN}")).await;
    let mut seen = format!("{server:?} {options:?} {:?} {outage:?}", Credentials::from(TOKEN));
    seen += &handle(&server, call(LATEST, "dump"), options).await.unwrap().to_string();
    seen += &log.text();
    assert_contains(&seen, "dumped Context");
    assert_contains(&seen, "GET /keys/<token> timed out");
    assert!(!seen.contains(TOKEN), "{seen}");

    let response = handle(&server, call(LATEST, "expose"), signed_in(&server, TOKEN).await).await;
    assert_eq!(text(&response.unwrap()), TOKEN);
}

#[tokio::test]
async fn claims_are_read_into_the_handlers_type() {
    #[derive(serde::Deserialize)]
    struct Claims {
        tenant: String,
    }
    let tenant = Tool::new("tenant", |identity: Identity| async move {
        Ok::<_, ToolError>(identity.claims::<Claims>()?.tenant)
    });
    let claims = serde_json::from_value(json!({ "tenant": "acme", "other": 1 })).unwrap();
    let server = builder().auth(auth()).tool(tenant).build().unwrap();
    let client = Client::new(server).identity(Identity::new("ann").with_claims(claims));
    assert_eq!(run(&client, "tenant").await.unwrap().text(), "acme");
}

#[test]
fn urls_and_scopes_that_could_break_a_challenge_fail_the_build() {
    let at = |url: &str| {
        builder().auth(Auth::new(url, verifier_fn(|_| async { Err(VerifyError::Denied) }))).build()
    };
    for url in
        ["https://a.example", "http://localhost:3000/mcp", "http://127.0.0.1/", "http://[::1]:1"]
    {
        at(url).unwrap();
    }
    for url in [
        "http://a.example/mcp",
        "http://localhost.example/mcp",
        "/mcp",
        "https://ann@a.example",
        "https://a.example/mcp?x=1",
        "https://a.example/mcp#x",
        "https://a.example/\"",
        "https://a.example/\r\nSet-Cookie: x",
    ] {
        assert_mistake(at(url), "must be an HTTPS URL");
    }
    for scope in ["", "a b", "a\"", "a\\", "a\n", "é"] {
        assert_mistake(builder().auth(auth().required_scopes([scope])).build(), "printable ASCII");
        let tool = named("t").required_scopes([scope]);
        assert_mistake(builder().auth(auth()).tool(tool).build(), "printable ASCII");
    }
}
