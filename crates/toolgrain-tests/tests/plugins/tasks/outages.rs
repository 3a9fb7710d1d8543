//! The store is down for every replica.

use std::time::Duration;

use serde_json::json;
use tokio::time::{sleep, timeout};
use toolgrain_core::{ErrorCode, testing::Client};
use toolgrain_plugins::Tasks;
use toolgrain_tests::test_store::{Condition, TestStore};

use super::support::*;

#[tokio::test(start_paused = true)]
async fn no_task_begins_and_polls_are_told_to_try_again() {
    let (store, effects) = (TestStore::default(), Effects::default());
    let host = Host::of(&replica(store.clone(), &effects));
    let id = host.start("work", steps(0)).await;
    store.set(Condition::Down);
    for tool in ["work", "resumable_work"] {
        let text = host.refusal(tool, steps(1)).await;
        assert!(text.contains("did not run") && !text.contains("unplugged"), "{text}");
    }
    assert_eq!(host.send("tasks/get", &id).await.unwrap_err().code(), ErrorCode::UNAVAILABLE);
    store.restart().await;
    pass(60).await;
    assert!(effects.all().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_long_outage_costs_no_task_its_lease_or_its_result() {
    let (store, effects) = (TestStore::default(), Effects::default());
    let [host, other] = [0, 1].map(|_| Host::of(&replica(store.clone(), &effects)));
    let (ends_meanwhile, goes_on) =
        (host.start("work", steps(1)).await, host.start("hang", json!({})).await);
    let resumable = host.start("resumable_work", steps(3)).await;
    pass(1).await;
    store.set(Condition::Down);
    pass(300).await;
    store.restart().await;

    assert_eq!(other.get_after(60, &goes_on).await["status"], "working");
    for id in [ends_meanwhile, resumable] {
        assert_eq!(other.get(&id).await["status"], "completed");
    }
    assert_eq!(effects.all().len(), 5, "{:?}", effects.all());
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_through_an_outage_still_gives_its_id() {
    let (store, effects) = (TestStore::default(), Effects::default());
    let client = Client::new(replica(store.clone(), &effects));
    let fail_soon = async {
        pass(1).await;
        store.set(Condition::Down);
    };
    let (reply, ()) = tokio::join!(client.call("work", steps(1)), fail_soon);
    let id = id_in(&reply.unwrap());
    store.restart().await;
    let result = client.call("wait_for_task", json!({ "task_id": id })).await.unwrap();
    assert_eq!(result.text(), r#"{"receipts":[1]}"#);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_leaves_while_its_id_waits_for_the_store_leaves_no_work() {
    let (store, effects) = (TestStore::default(), Effects::default());
    let host = Host::of(&replica(store.clone(), &effects));
    store.set(Condition::Slow(Duration::from_secs(1)));
    // The task is stored by then, but its id is not yet noted as sent.
    let fail_soon = async {
        sleep(Duration::from_millis(1500)).await;
        store.set(Condition::Down);
    };
    let call = timeout(Duration::from_secs(5), host.0.call("resumable_work", steps(2)));
    assert!(tokio::join!(call, fail_soon).0.is_err());
    pass(1).await;
    store.restart().await;
    pass(300).await;
    assert!(effects.all().is_empty());
}

#[tokio::test(start_paused = true)]
async fn lost_messages_only_delay_an_answer_and_a_cancellation() {
    let (store, effects) = (TestStore::default(), Effects::default());
    let [host, other] = [0, 1].map(|_| Host::of(&replica(store.clone(), &effects)));
    let (asks, hangs) =
        (host.start("interview", json!({})).await, host.start("hang", json!({})).await);
    store.hold_messages();
    let first = other.give_name(&asks, "Ada").await;
    other.send("tasks/cancel", &hangs).await.unwrap();
    pass(5).await;
    assert_ne!(other.give_name(&asks, "Bob").await, first);
    assert!(effects.all().contains(&"cancelled".to_owned()));
}

/// Each write in turn is made but seems to fail, and the store is then down for longer than a lease.
#[tokio::test(start_paused = true)]
async fn a_write_whose_reply_is_lost_changes_no_outcome() {
    for (tool, earlier) in
        ["resumable_work", "work"].into_iter().flat_map(|it| (0..14).map(move |n| (it, n)))
    {
        let (store, effects) = (TestStore::default(), Effects::default());
        let [host, other] = [0, 1].map(|_| Host::of(&replica(store.clone(), &effects)));
        store.set(Condition::LosesReplyAfter(earlier));
        let created = host.0.call(tool, steps(2)).await.unwrap();
        pass(90).await;
        store.restart().await;
        pass(90).await;
        match created.result["taskId"].as_str() {
            Some(id) => {
                assert_eq!(receipts(&other.get(id).await), &json!([1, 2]), "{tool} {earlier}");
                assert_eq!(effects.all().len(), 2);
            }
            None => assert!(created.text().contains("did not run") && effects.all().is_empty()),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_takeover_whose_reply_is_lost_uses_no_attempt() {
    let (store, effects) = (TestStore::default(), Effects::default());
    let [old, new] = [0, 1].map(|_| {
        builder(&effects, Tasks::new().max_attempts(1)).store(store.clone()).build().unwrap()
    });
    let id = Host::of(&old).start("resumable_work", steps(2)).await;
    pass(5).await;
    old.shutdown().await;
    store.set(Condition::LosesReplyAfter(0));
    new.lifecycle().claim();
    pass(3).await;
    store.restart().await;
    assert_eq!(receipts(&Host::of(&new).get_after(60, &id).await), &json!([1, 2]));
}
