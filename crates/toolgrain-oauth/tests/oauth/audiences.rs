//! Which tokens are meant for this server.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn every_spelling_of_the_resource_is_its_audience() {
    let spellings = [
        RESOURCE,
        "HTTPS://mcp.example.com/mcp",
        "https://MCP.Example.COM/mcp",
        "https://mcp.example.com:443/mcp",
    ];
    for resource in spellings {
        let (mut by_default, mut by_setting) = (Both::start().await, Both::start().await);
        by_default.resource = resource;
        by_setting.jwt = by_setting.jwt.audiences([resource]);
        by_setting.introspection = by_setting.introspection.audiences([resource]);

        for both in [by_default, by_setting] {
            for audience in spellings {
                both.verify(json!({"aud": audience})).await.unwrap();
            }
            for audience in [
                "https://mcp.example.com/MCP",
                "http://mcp.example.com/mcp",
                "http://mcp.example.com:443/mcp",
                "https://mcp.example.com:80/mcp",
                "https://mcp.example.com:4443/mcp",
                "https://user@mcp.example.com/mcp",
                "https://mcp.example.com/mcp?a",
                "https://mcp.example.com/mcp#a",
            ] {
                let refusal = both.verify(json!({"aud": audience})).await.unwrap_err();
                assert_eq!(refusal, OTHER_AUDIENCE, "{audience}");
            }
        }
    }
}

#[tokio::test]
async fn an_application_id_is_compared_exactly() {
    let mut both = Both::start().await;
    both.jwt = both.jwt.audiences(["notes", "api://notes"]);
    both.introspection = both.introspection.audiences(["notes", "api://notes"]);
    both.verify(json!({"aud": "notes"})).await.unwrap();
    for audience in ["Notes", "api://Notes", "api://notes/"] {
        assert_eq!(both.verify(json!({"aud": audience})).await.unwrap_err(), OTHER_AUDIENCE);
    }
}

#[tokio::test]
async fn only_a_listed_clients_tokens_may_lack_an_audience() {
    const NO_AUDIENCE: &str = "the token has no audience";
    let cognito = json!({"aud": null, "client_id": "ours", "token_use": "access"});
    let mut both = Both::start().await;
    assert_eq!(both.verify(cognito.clone()).await.unwrap_err(), NO_AUDIENCE);

    both.jwt = both.jwt.clients_without_audience(["ours"]);
    both.introspection = both.introspection.clients_without_audience(["ours"]);
    both.verify(cognito).await.unwrap();
    both.verify(json!({"client_id": "theirs"})).await.unwrap();
    for (changes, reason) in [
        (json!({"aud": null, "client_id": "theirs"}), NO_AUDIENCE),
        (json!({"aud": null}), NO_AUDIENCE),
        (json!({"aud": "https://other.example.com", "client_id": "ours"}), OTHER_AUDIENCE),
        (json!({"aud": [], "client_id": "ours"}), OTHER_AUDIENCE),
        (json!({"aud": "ours", "token_use": "id"}), "the token is not an access token"),
    ] {
        assert_eq!(both.verify(changes.clone()).await.unwrap_err(), reason, "{changes}");
    }
}
