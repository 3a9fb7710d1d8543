//! Progress: always increasing, paced, and never after the result.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;
use toolgrain_core::{
    CancellationToken, Context, HandleOptions, Progress, Revision, Server, Tool, testing::Client,
};
use toolgrain_tests::direct::request;

use crate::support::*;

fn watched_call(revision: Revision, token: Value) -> Value {
    request(revision, "tools/call", json!({ "name": "work", "_meta": { "progressToken": token } }))
}

fn reporting(values: Vec<f64>) -> Server {
    server_of(Tool::new("work", |context: Context| async move {
        values.into_iter().for_each(|done| context.progress(Progress::new(done)));
    }))
}

async fn reported(server: Server) -> Vec<f64> {
    let reply = run(&Client::new(server), "work").await.unwrap();
    reply.progress.iter().map(|progress| progress.done).collect()
}

fn amounts(sent: &Sent) -> Vec<f64> {
    sent.all().iter().filter_map(|sent| sent["params"]["progress"].as_f64()).collect()
}

#[tokio::test]
async fn a_notification_echoes_the_token_with_the_fields_of_its_revision() {
    let server = server_of(Tool::new("work", |context: Context| async move {
        context.progress(Progress::new(0.5).total(2.5).message("half\nway"));
    }));
    for revision in revisions() {
        for token in [json!(0), json!("a\"b"), json!(9_007_199_254_740_993_u64)] {
            let sent = Sent::default();
            let options = sent.take_progress(HandleOptions::new().revision(revision));
            handle(&server, watched_call(revision, token.clone()), options).await.unwrap();
            let mut params = json!({ "progressToken": token, "progress": 0.5, "total": 2.5 });
            if revision != Revision::V2024_11_05 {
                params["message"] = "half\nway".into();
            }
            let method = "notifications/progress";
            assert_eq!(
                sent.all(),
                [json!({ "jsonrpc": "2.0", "method": method, "params": params })]
            );
        }
    }
}

#[tokio::test]
async fn nothing_is_sent_without_a_token() {
    let sent = Sent::default();
    let options = sent.take_progress(HandleOptions::new());
    handle(&reporting(vec![1.0]), call(LATEST, "work"), options).await.unwrap();
    assert!(sent.all().is_empty());
}

#[tokio::test]
async fn only_finite_and_increasing_values_are_sent() {
    let values = vec![0.0, 2.0, 2.0, 1.0, f64::NAN, f64::INFINITY, 3.0];
    assert_eq!(reported(reporting(values)).await, [0.0, 2.0, 3.0]);
}

#[tokio::test(start_paused = true)]
async fn a_tight_loop_sends_a_burst_and_its_last_report() {
    let sent = reported(reporting((1..=100_000).map(f64::from).collect())).await;
    assert_eq!(sent, (1..=10).chain([100_000]).map(f64::from).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn a_steady_flood_is_paced_to_twenty_reports_a_second() {
    let sent = reported(server_of(Tool::new("work", |context: Context| async move {
        for millisecond in 1..=10_000 {
            context.progress(Progress::new(millisecond.into()));
            sleep(Duration::from_millis(1)).await;
        }
    })))
    .await;
    assert!((190..=212).contains(&sent.len()), "{}", sent.len());
    assert!(sent.is_sorted_by(|earlier, later| earlier < later));
    assert_eq!(sent.last(), Some(&10_000.0));
}

#[tokio::test(start_paused = true)]
async fn a_report_that_was_held_back_goes_out_while_the_handler_is_quiet() {
    let sent = Sent::default();
    let seen = sent.clone();
    let server = server_of(Tool::new("work", |context: Context| async move {
        (1..=50).for_each(|done| context.progress(Progress::new(done.into())));
        sleep(Duration::from_secs(1)).await;
        format!("{:?}", amounts(&seen).last())
    }));
    let options = sent.take_progress(HandleOptions::new());
    let response = handle(&server, watched_call(LATEST, json!(1)), options).await.unwrap();
    assert_eq!(text(&response), "Some(50.0)");
}

#[tokio::test(start_paused = true)]
async fn a_report_that_was_held_back_goes_out_while_a_question_is_open() {
    let server = server_of(Tool::new("work", |context: Context| async move {
        (1..=50).for_each(|done| context.progress(Progress::new(done.into())));
        // The run ends while the report is waiting for its turn.
        sleep(Duration::from_millis(1)).await;
        ask_name(context).await
    }));
    let (revision, sent) = (Revision::V2025_11_25, Sent::default());
    let seen = sent.clone();
    let peer = sent.peer(move |_| {
        let seen = seen.clone();
        async move {
            sleep(Duration::from_secs(1)).await;
            let content = json!({ "name": format!("{:?}", amounts(&seen).last()) });
            Some(json!({ "id": 7, "result": { "action": "accept", "content": content } }))
        }
    });
    let options = connected(revision, peer);
    let response = handle(&server, watched_call(revision, json!(1)), options).await.unwrap();
    assert_eq!(text(&response), "Some(50.0)");
    assert_eq!(amounts(&sent).len(), 11);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_after_the_result_a_timeout_or_a_cancellation() {
    for (busy_seconds, cancel_after) in [(0, 100), (20, 100), (20, 1)] {
        let (events, sent, token) = (Events::default(), Sent::default(), CancellationToken::new());
        let log = events.clone();
        let work = Tool::new("work", move |context: Context| async move {
            context.progress(Progress::new(1.0));
            tokio::spawn(async move {
                sleep(Duration::from_secs(5)).await;
                context.progress(Progress::new(2.0));
                log.push("reported");
            });
            sleep(Duration::from_secs(busy_seconds)).await;
        });
        let server = server_of(work.timeout(Duration::from_secs(2)));
        let options = sent.take_progress(HandleOptions::new().cancel(token.clone()));
        tokio::join!(handle(&server, watched_call(LATEST, json!(1)), options), async {
            sleep(Duration::from_secs(cancel_after)).await;
            token.cancel();
        });
        events.wait_for("reported").await;
        assert_eq!(amounts(&sent), [1.0]);
    }
}

#[tokio::test]
async fn reports_from_several_threads_still_increase() {
    let sent = reported(server_of(Tool::new("work", |context: Context| async move {
        std::thread::scope(|threads| {
            for first in 1..=4 {
                let context = &context;
                let values = (first..=40_000).step_by(4);
                threads.spawn(move || {
                    values.for_each(|done| context.progress(Progress::new(done.into())))
                });
            }
        });
    })))
    .await;
    assert!(sent.is_sorted_by(|earlier, later| earlier < later));
    assert_eq!(sent.last(), Some(&40_000.0));
}
