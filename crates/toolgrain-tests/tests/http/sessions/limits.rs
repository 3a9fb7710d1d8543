//! Each limit refuses by its name, and frees its room again.

use serde_json::json;
use toolgrain_core::{Context, Resource, Tool, ToolError, ask::Roots};

use super::host::*;
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn streams_of_the_server_and_of_one_caller() {
    let (_, mcp) = serve(protected_server(&Probe::new()).max_streams(2).max_streams_per_caller(1));
    let (ann, other) = (Host::join(&mcp).await, Host::join(&mcp).await);
    let _first = ann.listen(&mcp).await;
    answer(&mcp, other.get()).await.assert_refused(503, "`max_streams_per_caller`, 1");
    let bobs = other.as_caller("bob+read").listen(&mcp).await;
    let cat = other.as_caller("cat+read");
    answer(&mcp, cat.get()).await.assert_refused(503, "`max_streams`, 2");
    // A session can always replace its own stream.
    let mut second = ann.listen(&mcp).await;
    drop(bobs);
    assert_silent(&mut second).await;
    cat.listen(&mcp).await;
}

#[tokio::test(start_paused = true)]
async fn subscriptions() {
    let (_, mcp) = serve(open_server(&Probe::new()).max_subscriptions(1));
    let host = Host::join(&mcp).await;
    for _ in 0..2 {
        assert_eq!(answer(&mcp, host.subscribe(INBOX)).await.outcome(), (200, None));
    }
    let another = host.subscribe("notes://ann/1");
    answer(&mcp, another.clone()).await.assert_refused(200, "`max_subscriptions`");
    answer(&mcp, host.request("resources/unsubscribe", json!({ "uri": INBOX }))).await;
    assert_eq!(answer(&mcp, another).await.outcome(), (200, None));
    let long = format!("notes://ann/{}", "a".repeat(2048));
    answer(&mcp, host.subscribe(&long)).await.assert_refused(200, "2 KiB");
}

#[tokio::test(start_paused = true)]
async fn open_questions_which_take_no_calls_slot() {
    let (_, mcp) = serve(open_server(&Probe::new()).max_open_questions(2).max_running_calls(1));
    let host = Host::join(&mcp).await;
    let (_first, (mut second, question)) = (host.ask(&mcp).await, host.ask(&mcp).await);
    assert_silent(&mut second).await;
    let refusal = answer(&mcp, host.tool("ask_name")).await.json();
    assert!(text(&refusal).contains("`max_open_questions`, 2"), "{refusal}");
    answer(&mcp, host.reply(&question, "Ada")).await;
    assert_eq!(last_text(second).await, "Ada");
    host.ask(&mcp).await;
}

#[tokio::test(start_paused = true)]
async fn stored_sessions() {
    let (_, mcp) = serve(open_server(&Probe::new()).max_stored_sessions(2));
    for _ in 0..2 {
        let subscribe = Host::join(&mcp).await.subscribe(INBOX);
        assert_eq!(answer(&mcp, subscribe).await.outcome(), (200, None));
    }
    let host = Host::join(&mcp).await;
    answer(&mcp, host.subscribe(INBOX)).await.assert_refused(503, "`max_stored_sessions`");
    assert_eq!(answer(&mcp, host.tool("echo")).await.text(), "");
}

/// Subscribes to `uris` in one new session after another, until the server refuses.
async fn fill(
    mcp: &toolgrain_axum::HttpHandler,
    uris: &[String],
    caller: fn(Call) -> Call,
) -> Answer {
    for _ in 0..2_000 {
        let host = Host::join(mcp).await;
        for uri in uris {
            let answer = answer(mcp, caller(host.subscribe(uri))).await;
            if answer.outcome() != (200, None) {
                return answer;
            }
        }
    }
    panic!("nothing was refused");
}

#[tokio::test(start_paused = true)]
async fn no_caller_can_fill_the_store_for_the_others() {
    let long: Vec<_> = (0..100).map(|id| format!("notes://ann/{id:a>2000}")).collect();
    let signed_in: fn(Call) -> Call = |call| call;
    let anonymous: fn(Call) -> Call = |call| call.without("authorization");
    for (uris, caller) in [
        (vec![INBOX.to_owned()], signed_in),
        (long, signed_in),
        (vec!["a://news".to_owned()], anonymous),
    ] {
        let news = Resource::new("a://news", "news", || async { "" }).public().subscribable();
        let builder = protected_server(&Probe::new()).resource(news).max_stored_sessions(5_000);
        let (_, mcp) = serve(builder);
        fill(&mcp, &uris, caller).await.assert_refused(429, "`max_stored_sessions`");
        let bob = Host::join(&mcp).await.as_caller("bob+read");
        assert_eq!(answer(&mcp, bob.subscribe(INBOX)).await.outcome(), (200, None));
    }
}

#[tokio::test(start_paused = true)]
async fn no_caller_can_take_the_open_questions_of_the_others() {
    let roots = |context: Context| async move {
        Ok::<_, ToolError>(format!("{:?}", context.ask("roots", Roots)?))
    };
    let builder = protected_server(&Probe::new()).tool(Tool::new("roots", roots).public());
    let (_, mcp) = serve(builder.max_open_questions(4).max_open_questions_per_caller(1));
    let (ann, also_ann) = (Host::join(&mcp).await, Host::join(&mcp).await);
    let (first, question) = ann.ask(&mcp).await;
    let refusal = answer(&mcp, also_ann.tool("ask_name")).await.json();
    assert!(text(&refusal).contains("`max_open_questions_per_caller`, 1"), "{refusal}");

    let anonymous = || ann.tool("roots").without("authorization");
    let _open = (stream(&mcp, anonymous()).await, stream(&mcp, anonymous()).await);
    let refusal = answer(&mcp, anonymous()).await.json();
    assert!(text(&refusal).contains("half of the server's `max_open_questions`"), "{refusal}");

    let _bobs = ann.as_caller("bob+read").ask(&mcp).await;
    answer(&mcp, ann.reply(&question, "Ada")).await;
    assert_eq!(last_text(first).await, "Ada");
    also_ann.ask(&mcp).await;
}

#[tokio::test(start_paused = true)]
async fn a_refused_subscription_takes_nothing_of_the_callers_share() {
    let builder = protected_server(&Probe::new()).max_subscriptions(1).max_stored_sessions(500);
    let (_, mcp) = serve(builder);
    let host = Host::join(&mcp).await;
    answer(&mcp, host.subscribe(INBOX)).await;
    for _ in 0..10 {
        let long = host.subscribe(&format!("notes://ann/{:a>2000}", ""));
        answer(&mcp, long).await.assert_refused(200, "`max_subscriptions`");
    }
    assert_eq!(answer(&mcp, Host::join(&mcp).await.subscribe(INBOX)).await.outcome(), (200, None));
}
