//! Notices, log messages, and the results of the methods that ask for them.

use serde_json::json;
use toolgrain_core::{HandleOptions, LogLevel, testing::Client};
use toolgrain_tests::{listening::Listener, talkative::talkative};

use super::schema::Schema;
use crate::support::*;

const INBOX: &str = "notes://inbox";

#[tokio::test]
#[ignore = "needs MCP_SCHEMA_DIR"]
async fn notices_and_log_messages() {
    for revision in revisions() {
        let (server, mut schema) = (talkative(builder()).build().unwrap(), Schema::of(revision));
        let client = Client::new(server.clone()).revision(revision).log_level(LogLevel::Debug);
        let (mut notices, notifier) = (client.listen([INBOX]).await.unwrap(), server.notifier());
        notifier.tools_changed();
        notifier.prompts_changed();
        notifier.resources_changed();
        notifier.resource_updated(INBOX);
        for name in
            ["ToolListChanged", "PromptListChanged", "ResourceListChanged", "ResourceUpdated"]
        {
            schema.check_message(
                &notices.next().await.unwrap(),
                "",
                &format!("{name}Notification"),
            );
        }
        let logged = run(&client, "log").await.unwrap().notifications;
        assert_eq!(logged.len(), 3);
        logged.iter().for_each(|it| schema.check_message(it, "", "LoggingMessageNotification"));
    }
}

#[tokio::test]
#[ignore = "needs MCP_SCHEMA_DIR"]
async fn a_sessions_results() {
    for revision in handshake_revisions() {
        let (client, mut schema) =
            (client(talkative(builder())).revision(revision), Schema::of(revision));
        for (method, params, name) in [
            ("initialize", hello(revision.as_str()), "InitializeResult"),
            ("resources/subscribe", json!({ "uri": INBOX }), "EmptyResult"),
            ("resources/unsubscribe", json!({ "uri": INBOX }), "EmptyResult"),
            ("logging/setLevel", json!({ "level": "error" }), "EmptyResult"),
        ] {
            schema.check(name, &client.request(method, params).await.unwrap().result);
        }
    }
}

#[tokio::test(start_paused = true)]
#[ignore = "needs MCP_SCHEMA_DIR"]
async fn the_two_ends_of_a_listen() {
    let (server, mut schema) = (talkative(builder()).build().unwrap(), Schema::of(LATEST));
    let filter = json!({ "toolsListChanged": true, "resourceSubscriptions": [INBOX] });
    let mut listener = Listener::open(&server, filter, HandleOptions::new()).await;
    schema.check_message(&listener.first, "", "SubscriptionsAcknowledgedNotification");
    server.shutdown().await;
    schema.check_message(&listener.take().await[0], "/result", "SubscriptionsListenResult");
}
