//! Which answers and cancellations reach a call.

use std::time::Duration;

use serde_json::json;
use toolgrain_core::Revision;
use toolgrain_tests::direct::call_request;

use super::host::*;
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn anothers_session_id_answers_cancels_and_follows_nothing() {
    let [(server, here), (_, there)] = replicas(&Probe::new());
    let ann = Host::join(&here).await;
    let mut notices = ann.follow(&here, "notes://ann/1").await;
    let (mut call, question) = ann.ask(&here).await;
    let bob = ann.as_caller("bob+read");
    for mcp in [&here, &there] {
        let mut overheard = bob.listen(mcp).await;
        heard(&mut overheard).await;
        for attempt in [
            bob.reply(&question, "Bob"),
            bob.cancel(1),
            bob.request("resources/unsubscribe", json!({ "uri": "notes://ann/1" })),
            bob.request("logging/setLevel", json!({ "level": "emergency" })),
        ] {
            assert_eq!(answer(mcp, attempt).await.outcome().1, None);
        }
        assert!(answer(mcp, bob.subscribe("notes://ann/1")).await.outcome().1.is_some());
        server.notifier().resource_updated("notes://ann/1");
        assert_eq!(heard(&mut notices).await, ["notes://ann/1"]);
        assert_silent(&mut overheard).await;
        assert_silent(&mut call).await;
    }
    assert_eq!(stream(&here, ann.tool("log")).await.rest().await.len(), 3);
    answer(&there, ann.reply(&question, "Ann")).await;
    assert_eq!(last_text(call).await, "Ann");
}

#[tokio::test(start_paused = true)]
async fn sessions_of_one_caller_are_apart() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    let (host, other) = (Host::join(&mcp).await, Host::join(&mcp).await);
    let (mut call, question) = host.ask(&mcp).await;
    for stray in [other.reply(&question, "Bob"), other.cancel(1), host.cancel("1"), host.cancel(2)]
    {
        assert_eq!(answer(&mcp, stray).await.status, 202);
        assert_silent(&mut call).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeated_or_late_answer_changes_nothing() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    let host = Host::join(&mcp).await;
    let (call, first) = host.ask(&mcp).await;
    for name in ["Ada", "Eve"] {
        assert_eq!(answer(&mcp, host.reply(&first, name)).await.status, 202);
    }
    assert_eq!(last_text(call).await, "Ada");

    let (mut call, second) = host.ask(&mcp).await;
    assert_eq!(answer(&mcp, host.reply(&first, "Eve")).await.status, 202);
    assert_silent(&mut call).await;
    tokio::time::sleep(Duration::from_secs(601)).await;
    assert_eq!(answer(&mcp, host.reply(&second, "Eve")).await.status, 202);
    let rest = call.rest().await;
    assert_eq!((&rest[0]["params"]["requestId"], text(&rest[1])), (&second["id"], "cancelled"));
}

#[tokio::test(start_paused = true)]
async fn a_malformed_answer_leaves_the_question_open() {
    let probe = Probe::new();
    let [(_, with_store), _] = replicas(&probe);
    for mcp in [serve(open_server(&probe)).1, with_store] {
        let host = Host::join(&mcp).await;
        let (mut call, question) = host.ask(&mcp).await;
        let id = &question["id"];
        for body in [
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"action":"#),
            format!(r#"{{"jsonrpc":"2.0","id":{id}}}"#),
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":null}}"#),
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":5}}"#),
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#),
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"action":"maybe"}}}}"#),
            format!(r#"{{"jsonrpc":"2.0","id":{id},"error":5}}"#),
            format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{}}}}"#),
            r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"?"}}"#.to_owned(),
            format!(r#"{{"jsonrpc":"2.0","id":"ask-{}","result":{{}}}}"#, "a".repeat(100_000)),
            r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":[1]}}"#
                .into(),
        ] {
            assert!(matches!(answer(&mcp, host.post(body)).await.status, 202 | 400));
            assert_silent(&mut call).await;
        }
        answer(&mcp, host.reply(&question, "Ada")).await;
        assert_eq!(last_text(call).await, "Ada");
    }
    assert_eq!(probe.reports.take(), []);
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_does_not_fit_is_asked_for_again() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    let host = Host::join(&mcp).await;
    let (mut call, first) = host.ask(&mcp).await;
    let result = json!({ "action": "accept", "content": {} });
    answer(&mcp, host.post(json!({ "jsonrpc": "2.0", "id": first["id"], "result": result }))).await;
    let second = call.message().await.unwrap();
    assert_ne!(second["id"], first["id"]);
    answer(&mcp, host.reply(&second, "Ada")).await;
    assert_eq!(last_text(call).await, "Ada");
}

#[tokio::test(start_paused = true)]
async fn the_largest_answer_crosses_the_store() {
    let [(server, here), (_, there)] = replicas(&Probe::new());
    let host = Host::join(&here).await;
    let (call, question) = host.ask(&here).await;
    // Line ends are what grows most when the answer is written as a string.
    let reply = String::from_utf8(host.reply(&question, "Ada").bytes().to_vec()).unwrap();
    let padding = "\n".repeat(server.limits().max_message_bytes - reply.len());
    let padded = reply.replacen('{', &format!("{{{padding}"), 1);
    assert_eq!(answer(&there, host.post(padded)).await.status, 202);
    assert_eq!(last_text(call).await, "Ada");
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_withdraws_the_open_question() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    let host = Host::join(&mcp).await;
    let (mut call, _) = host.ask(&mcp).await;
    answer(&mcp, host.cancel(1)).await;
    assert_eq!(heard(&mut call).await, ["notifications/cancelled", "end"]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_logs_and_is_cancelled_member_by_member() {
    let (probe, revision) = (Probe::new(), Revision::V2025_03_26);
    let (_, mcp) = serve(open_server(&probe));
    let host = Host::from(&answer(&mcp, hello(revision, "host")).await);
    let batch = stream(&mcp, host.sign(Call::batch(&["wait", "log", "about"]))).await;
    probe.started().await;
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 0 } });
    let second = json!([cancel, call_request(revision, "echo", json!({ "text": "hi" }))]);
    assert_eq!(text(&answer(&mcp, host.post(second)).await.json()[0]), "hi");
    probe.cancelled().await;
    let messages = batch.rest().await;
    assert_eq!((messages.len(), messages[2].as_array().unwrap().len()), (3, 2));
    assert_eq!(text(&messages[2][0]), "logged");
    assert!(text(&messages[2][1]).contains("host"));
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_that_overtakes_its_call_keeps_it_from_running() {
    let probe = Probe::new();
    let [(_, here), (_, there)] = replicas(&probe);
    let host = Host::join(&here).await;
    drop(host.listen(&here).await);
    for mcp in [&here, &there] {
        answer(mcp, host.cancel(1)).await;
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(heard(&mut stream(&here, host.wait()).await).await, ["end"]);
        assert_eq!(probe.take_runs(), 0);
    }

    answer(&here, host.cancel(1)).await;
    tokio::time::sleep(Duration::from_secs(6)).await;
    assert_eq!(heard(&mut stream(&here, host.wait()).await).await, ["notifications/progress"]);
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_does_not_wait_for_an_answer_that_cannot_come() {
    let (server, mcp) = serve(open_server(&Probe::new()));
    let (mut call, _) = Host::join(&mcp).await.ask(&mcp).await;
    server.lifecycle().close();
    assert_eq!(heard(&mut call).await, ["notifications/cancelled", "response", "end"]);
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_shuts_down_takes_an_answer_from_another_until_its_timeout() {
    let [(server, here), (_, there)] = replicas(&Probe::new());
    let host = Host::join(&here).await;
    let (answered, question) = host.ask(&here).await;
    let (unanswered, _) = host.ask(&here).await;
    server.lifecycle().close();
    answer(&there, host.reply(&question, "Ada")).await;
    assert_eq!(last_text(answered).await, "Ada");
    in_time(server.shutdown()).await;
    assert!(unanswered.rest().await.last().unwrap()["error"].is_object());
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_is_answered_in_json_if_its_client_takes_nothing_else() {
    let probe = Probe::new();
    let (_, mcp) = serve(open_server(&probe));
    let host = Host::join(&mcp).await;
    let cancel = async {
        probe.started().await;
        answer(&mcp, host.cancel(1)).await;
    };
    let call = answer(&mcp, host.tool("wait").with("accept", "application/json"));
    tokio::join!(call, cancel).0.assert_refused(200, "cancelled");
}
