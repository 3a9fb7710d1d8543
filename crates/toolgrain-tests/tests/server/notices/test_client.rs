//! The test client has a session where the real transports have one.

use serde_json::{Value, json};
use toolgrain_core::{ErrorCode, Identity, LogLevel, Revision, ask::Answer, testing::Client};
use toolgrain_tests::talkative::{extra_tool, gist, talkative};

use super::{INBOX, TOOLS};
use crate::support::*;

const OLD: Revision = Revision::V2025_11_25;

fn with_sessions(client: &Client) -> [Client; 2] {
    [client.clone().over_stdio(), client.clone().over_http_with_sessions()]
}

#[tokio::test(start_paused = true)]
async fn it_listens_in_every_revision() {
    for revision in revisions() {
        for over in [Client::over_stdio, Client::over_http_with_sessions] {
            let server = talkative(builder().auth(auth())).build().unwrap();
            let ann = Client::new(server.clone()).identity(Identity::new("ann"));
            let ann = over(ann.revision(revision));
            let mut notices = ann.listen([INBOX, "notes://bob/1"]).await.unwrap();
            assert_eq!(notices.following, [INBOX]);
            ann.call("touch", json!({ "uri": INBOX })).await.unwrap();
            assert_eq!(gist(&[notices.next().await.unwrap()]), [INBOX]);
            server.replace_group("extras", extra_tool()).unwrap();
            assert_eq!(gist(&[notices.next().await.unwrap()]), [TOOLS]);
            server.shutdown().await;
            assert_eq!(notices.next().await, None);
        }
    }
    let plain = client(talkative(builder())).revision(OLD).over_http();
    assert_refused(
        plain.listen([]).await,
        ErrorCode::METHOD_NOT_FOUND,
        "`over_http_with_sessions()`",
    );
}

#[tokio::test]
async fn it_gets_log_messages_in_each_revisions_way() {
    let client = client(talkative(builder()));
    let logged =
        async |client: Client| gist(&run(&client, "log").await.unwrap().notifications).join(" ");
    for revision in revisions() {
        let client = client.clone().revision(revision);
        let is_older = revision.has_handshake();
        for client in with_sessions(&client) {
            assert_eq!(logged(client.clone().log_level(LogLevel::Debug)).await, "debug info error");
            assert_eq!(logged(client).await, if is_older { "info error" } else { "" });
        }
        let plain = client.over_http().log_level(LogLevel::Error);
        assert_eq!(logged(plain).await, if is_older { "" } else { "error" });
    }
}

#[tokio::test]
async fn a_server_that_has_not_opted_in_logs_nothing() {
    let log =
        |context: toolgrain_core::Context| async move { context.log(LogLevel::Alert, "!").await };
    let client = client(builder().tool(toolgrain_core::Tool::new("log", log)));
    for revision in revisions() {
        let client = client.clone().revision(revision).log_level(LogLevel::Debug);
        assert!(run(&client, "log").await.unwrap().notifications.is_empty());
    }
}

#[tokio::test]
async fn a_session_over_http_is_asked_and_keeps_less_of_the_handshake() {
    let declared = json!({ "elicitation": {}, "experimental": { "a": {} } });
    let client = client(talkative(builder()))
        .revision(OLD)
        .capabilities(declared.clone())
        .answer("who", Answer::Accepted(json!({ "name": "Ada" })));
    for (client, known) in
        with_sessions(&client).iter().zip([declared, json!({ "elicitation": {} })])
    {
        let reply = run(client, "ask_name").await.unwrap();
        assert_eq!((reply.text().as_str(), reply.questions[0].0.as_str()), ("Ada", "who"));
        assert!(reply.notifications.is_empty());
        let about: Value =
            serde_json::from_str(&run(client, "about").await.unwrap().text()).unwrap();
        assert_eq!((&about["name"], &about["capabilities"]), (&json!("toolgrain-testing"), &known));
        let offered = client.request("initialize", hello(OLD.as_str())).await.unwrap().result;
        assert_eq!(offered["capabilities"]["resources"]["subscribe"], true);
    }
}
