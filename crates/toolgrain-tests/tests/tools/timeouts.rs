//! A time limit cancels the call, which then has its grace period.

use std::time::Duration;

use tokio::time::sleep;
use toolgrain_core::{Context, Group, Tool, ToolErrorKind};
use toolgrain_tests::direct::Reports;
use tower::limit::ConcurrencyLimitLayer;

use crate::support::*;

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn takes(name: &str, time: Duration) -> Tool {
    Tool::new(name, move || sleep(time))
}

#[tokio::test(start_paused = true)]
async fn a_call_has_no_limit_unless_one_is_set() {
    assert!(!call(&serve([takes("a", seconds(86_400))]), "a").await.is_error());
}

#[tokio::test(start_paused = true)]
async fn the_innermost_limit_counts() {
    let group = Group::new()
        .timeout(seconds(20))
        .tool(takes("within_group", seconds(15)))
        .tool(takes("past_group", seconds(25)))
        .tool(takes("within_own", seconds(25)).timeout(seconds(30)))
        .tool(takes("past_own", seconds(5)).timeout(seconds(1)));
    let server = builder()
        .tool(takes("within_server", seconds(5)))
        .tool(takes("past_server", seconds(15)))
        .group(group)
        .timeout(seconds(10))
        .build()
        .unwrap();
    for name in names(&tools(&server, toolgrain_core::Revision::LATEST).await) {
        assert_eq!(call(&server, name).await.is_error(), name.starts_with("past"), "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_call_is_answered_at_once_and_keeps_its_permit_while_it_tidies_up() {
    let (tidied, reports) = (Signal::new(), Reports::default());
    let signal = tidied.clone();
    let slow = Tool::new("slow", |context: Context| async move {
        context.cancelled().await;
        sleep(seconds(5)).await;
        signal.give();
    });
    let server = builder()
        .tool(slow.timeout(seconds(1)))
        .tool(Tool::new("next", || async {}))
        .layer(ConcurrencyLimitLayer::new(1))
        .on_error(reports.sink())
        .build()
        .unwrap();
    let text = call(&server, "slow").await.text();
    assert!(text.contains("`timeout`") && text.contains("may already have had its effect"));
    assert_eq!(tidied.count(), 0);
    assert!(!call(&server, "next").await.is_error());
    assert_eq!(tidied.count(), 1);
    assert_eq!(reports.take_one().kind, ToolErrorKind::Timeout);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_ignores_its_cancellation_is_dropped_after_the_grace_period() {
    let (started, release) = (Signal::new(), Signal::new());
    let server = builder()
        .tool(held("deaf", &started, &release).timeout(seconds(1)))
        .tool(Tool::new("next", || async {}).timeout(seconds(3)))
        .layer(ConcurrencyLimitLayer::new(1))
        .grace_period(seconds(2))
        .build()
        .unwrap();
    assert!(call(&server, "deaf").await.is_error());
    assert!(!call(&server, "next").await.is_error());
}
