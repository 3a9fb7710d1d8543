//! Notices and log messages, apart from any transport.

mod access;
mod guards;
mod listen;
mod test_client;

use serde_json::json;
use toolgrain_core::{HandleOptions, Server};
use toolgrain_tests::{listening::Listener, talkative::gist};

const INBOX: &str = "notes://inbox";
const TOOLS: &str = "notifications/tools/list_changed";

async fn follow(server: &Server, uris: &[&str], options: HandleOptions) -> Listener {
    let filter = json!({ "toolsListChanged": true, "resourceSubscriptions": uris });
    Listener::open(server, filter, options).await
}

#[track_caller]
fn assert_follows(listener: &Listener, uris: &[&str]) {
    let honoured = &listener.first["params"]["notifications"]["resourceSubscriptions"];
    assert_eq!(*honoured, json!(uris), "{}", listener.first);
}

async fn assert_hears(listener: &mut Listener, expected: &[&str]) {
    assert_eq!(gist(&listener.take().await), expected);
}
