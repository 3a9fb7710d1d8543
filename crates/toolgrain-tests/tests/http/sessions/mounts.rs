//! Sessions on every mount, over real connections.

use axum::Router;
use http::Method;
use serde_json::{Value, json};
use toolgrain_axum::{cors, router};
use toolgrain_tests::talkative::{extra_tool, gist};

use super::host::*;
use crate::support::*;

async fn start(mount: Mount, probe: &Probe) -> (Running, Host) {
    let server = protected_server(probe).build().unwrap();
    let running = mount.start_with(server, |mcp| mcp.sessions()).await;
    let host = Host::from(&running.send(hello(OLD, "host")).await);
    (running, host)
}

#[tokio::test]
async fn a_question_is_asked_and_answered() {
    for (mount, protocol) in Mount::with_protocols() {
        let (running, host) = start(mount, &Probe::new()).await;
        let mut client = running.connect(protocol).await;
        let mut call = Events::new(client.open(host.tool("ask_name")).await);
        let question = call.message().await.unwrap();
        assert_eq!(question["params"]["message"], "Who are you?");
        assert_eq!(running.send(host.reply(&question, "Ada")).await.status, 202);
        assert_eq!(text(&in_time(call.rest()).await[0]), "Ada");
    }
}

#[tokio::test]
async fn a_cancellation_or_a_disconnect_stops_the_call() {
    for (mount, protocol) in Mount::with_protocols() {
        let probe = Probe::new();
        let (running, host) = start(mount, &probe).await;
        let mut client = running.connect(protocol).await;
        let cancel = async {
            probe.started().await;
            assert_eq!(running.send(host.cancel(1)).await.status, 202);
        };
        let (response, ()) = tokio::join!(client.open(host.tool("wait")), cancel);
        assert!(in_time(Events::new(response).rest()).await.is_empty());
        probe.cancelled().await;

        let socket = running.write_call(host.tool("wait")).await;
        probe.started().await;
        drop(socket);
        probe.cancelled().await;
        assert_eq!(probe.reports.take(), []);
    }
}

#[tokio::test]
async fn the_server_knows_the_clients_name_and_capabilities() {
    for mount in Mount::all() {
        let (running, host) = start(mount, &Probe::new()).await;
        let about = running.send(host.tool("about")).await.text();
        let capabilities = json!({ "elicitation": {}, "roots": {} });
        let expected =
            json!({ "revision": "2025-11-25", "name": "host", "capabilities": capabilities });
        assert_eq!(serde_json::from_str::<Value>(&about).unwrap(), expected);
    }
}

#[tokio::test]
async fn the_get_stream_carries_notices_and_does_not_hold_up_shutdown() {
    for (mount, protocol) in Mount::with_protocols() {
        let (running, host) = start(mount, &Probe::new()).await;
        let mut client = running.connect(protocol).await;
        let mut notices = Events::new(client.open(host.get()).await);
        assert_eq!(notices.block().await.unwrap(), "retry: 15000");
        assert_eq!(running.send(host.subscribe(INBOX)).await.json()["result"], json!({}));
        running.send(host.sign(Call::tool(OLD, "touch", json!({ "uri": INBOX })))).await;
        let updated = in_time(notices.message()).await.unwrap();
        assert_eq!(updated["params"], json!({ "uri": INBOX }));
        running.server.replace_group("extras", extra_tool()).unwrap();
        assert_eq!(gist(&[in_time(notices.message()).await.unwrap()]), [LISTS[0]]);

        running.server.lifecycle().close();
        assert!(in_time(notices.rest()).await.is_empty());
        running.stopped().await;
    }
}

#[tokio::test]
async fn a_listen_needs_no_sessions_and_ends_with_a_result_at_shutdown() {
    for (mount, protocol) in Mount::with_protocols() {
        let running = mount.start(open_server(&Probe::new()).build().unwrap()).await;
        let mut client = running.connect(protocol).await;
        let params = json!({ "notifications": { "resourceSubscriptions": [INBOX] } });
        let mut notices = Events::new(
            client.open(Call::request(NEW, "subscriptions/listen", params.clone())).await,
        );
        assert_eq!(
            notices.message().await.unwrap()["params"]["notifications"],
            params["notifications"]
        );
        running.server.notifier().resource_updated(INBOX);
        assert_eq!(gist(&[in_time(notices.message()).await.unwrap()]), [INBOX]);

        running.server.lifecycle().close();
        assert_eq!(in_time(notices.rest()).await[0]["result"]["resultType"], "complete");
        running.stopped().await;
    }
}

#[tokio::test]
async fn a_closed_connection_frees_its_stream() {
    for (mount, protocol) in Mount::with_protocols() {
        let server = open_server(&Probe::new()).max_streams(1).build().unwrap();
        let running = mount.start_with(server, |mcp| mcp.sessions()).await;
        for _ in 0..3 {
            let host = Host::from(&running.send(hello(OLD, "host")).await);
            in_time(async {
                while running.connect(protocol).await.open(host.get()).await.status() != 200 {
                    tokio::time::sleep(BRIEF / 10).await;
                }
            })
            .await;
        }
    }
}

#[tokio::test]
async fn delete_gets_405_and_ends_nothing() {
    for mount in Mount::all() {
        let (running, host) = start(mount, &Probe::new()).await;
        assert_eq!(running.send(host.get().method(Method::DELETE)).await.status, 405);
        assert!(running.send(host.tool("about")).await.text().contains("host"));
    }
}

#[tokio::test]
async fn a_page_can_read_the_id() {
    let (server, page) = (open_server(&Probe::new()).build().unwrap(), "https://app.example.com");
    let mcp = handler(&server).sessions().allowed_origins([page]).build().unwrap();
    let app = Router::new().nest_service(PATH, router(mcp.clone()).layer(cors(mcp)));
    let running = crate::support::host(server, app).await;
    let greeting = running.send(hello(OLD, "host").with("origin", page)).await;
    assert!(greeting.header("access-control-expose-headers").unwrap().contains(ID));
    assert!(greeting.header(ID).is_some());
}
