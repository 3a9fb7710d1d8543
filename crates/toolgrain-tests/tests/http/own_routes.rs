//! An application's own routes, guarded as the endpoint is.

use toolgrain_axum::HttpHandler;
use toolgrain_core::Tool;

use crate::support::*;

/// The subject of the caller who is let in, or the refusal.
async fn admit(mcp: &HttpHandler, call: Call, scopes: &[&str]) -> Result<Option<String>, Answer> {
    match mcp.admit(&call.into_request().into_parts().0, scopes).await {
        Ok(caller) => Ok(caller.map(|caller| caller.subject().to_owned())),
        Err(refusal) => Err(Answer::read(refusal).await),
    }
}

#[tokio::test]
async fn with_no_auth_only_the_host_and_the_origin_are_checked() {
    let mcp = handler(&Probe::new().server()).build().unwrap();
    assert_eq!(admit(&mcp, Call::get("/notes"), &["write"]).await.unwrap(), None);
    for (header, setting) in [("host", "allowed_hosts"), ("origin", "allowed_origins")] {
        let foreign = Call::get("/notes").with(header, "a.example");
        admit(&mcp, foreign, &[]).await.unwrap_err().assert_refused(403, setting);
    }
}

#[tokio::test]
async fn a_caller_is_refused_as_by_a_tool_with_the_same_scopes() {
    // It makes the server admit anonymous callers, whom a route must still refuse.
    let hours = Tool::new("hours", || async { "9 to 5" }).public();
    let server = Probe::new().protected(auth(RESOURCE)).tool(hours).build().unwrap();
    let mcp = handler(&server).build().unwrap();
    for (tool, scopes) in [("whoami", &[][..]), ("delete", &["read", "write"])] {
        let call = Call::named(tool);
        let tokens = ["two words", "unknown", "expired+read", "ann+write", "banned+a", "unlucky+a"];
        let lacking = (tool == "delete").then_some("ann+read");
        let refused = tokens.into_iter().chain(lacking).map(|token| call.clone().token(token));
        for call in refused.chain([call.clone()]) {
            let by_route = admit(&mcp, call.clone(), scopes).await.unwrap_err();
            let by_tool = answer(&mcp, call).await;
            assert_eq!(by_route.outcome(), by_tool.outcome());
            assert_eq!(by_route.header("www-authenticate"), by_tool.header("www-authenticate"));
        }
        let admitted = admit(&mcp, call.token("ann+read+write"), scopes).await;
        assert_eq!(admitted.unwrap().as_deref(), Some("ann"));
    }
}
