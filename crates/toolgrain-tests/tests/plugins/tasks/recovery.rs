//! Replicas that die or stand still. To the others, either is a replica that the store stops hearing.

use std::{future::pending, time::Duration};

use serde_json::json;
use tokio::time::sleep;
use toolgrain_core::{Context, Server, Tool, ToolError, testing::Client};
use toolgrain_plugins::{TaskTool, Tasks};
use toolgrain_tests::{
    direct::Reports,
    test_store::{Condition, TestStore},
};

use super::support::*;

struct Cluster {
    store: TestStore,
    effects: Effects,
}

impl Cluster {
    fn new() -> Self {
        Self { store: TestStore::default(), effects: Effects::default() }
    }

    fn join(&self) -> (Host, TestStore) {
        let connection = self.store.connect();
        (Host::of(&replica(connection.clone(), &self.effects)), connection)
    }
}

#[tokio::test(start_paused = true)]
async fn any_replica_answers_for_a_task_and_cancels_it() {
    let cluster = Cluster::new();
    let ((first, _), (second, _)) = (cluster.join(), cluster.join());
    let id = first.start("interview", json!({})).await;
    second.give_name(&id, "Ada").await;
    second.give_name(&id, "Bob").await;
    assert_eq!(text_of(&second.get_after(0, &id).await), "Ada and Bob");

    let id = first.start("hang", json!({})).await;
    assert_eq!(second.get_after(300, &id).await["status"], "working");
    second.send("tasks/cancel", &id).await.unwrap();
    pass(0).await;
    assert_eq!(cluster.effects.all(), ["greeted", "began", "cancelled"]);
}

#[tokio::test(start_paused = true)]
async fn the_task_of_a_dead_replica_fails_within_thirty_seconds() {
    let cluster = Cluster::new();
    let ((first, connection), (second, _)) = (cluster.join(), cluster.join());
    let id = first.start("hang", json!({})).await;
    pass(4).await;
    connection.set(Condition::Silent);
    assert_failed(&second.get_after(29, &id).await, "its server stopped");
    assert_eq!(cluster.effects.all(), ["began"]);
}

#[tokio::test(start_paused = true)]
async fn a_resumable_task_repeats_only_the_step_that_was_cut_off() {
    let cluster = Cluster::new();
    let (first, connection) = cluster.join();
    let id = first.start("resumable_work", steps(4)).await;
    pass(25).await;
    connection.set(Condition::Silent);
    // No replica runs for weeks.
    pass(20 * 24 * 3600).await;

    let task = cluster.join().0.get_after(30, &id).await;
    assert_eq!(receipts(&task), &json!([1, 2, 4, 5]), "{task}");
    assert_eq!(cluster.effects.all(), ["step 1", "step 2", "step 3", "step 3", "step 4"]);
}

/// The outage begins at each of the writes that make the task, in turn.
#[tokio::test(start_paused = true)]
async fn a_task_whose_id_was_given_in_a_short_outage_is_resumed() {
    let mut resumed = 0;
    for half_seconds in (1..12).step_by(2) {
        let cluster = Cluster::new();
        let (first, connection) = cluster.join();
        connection.set(Condition::Slow(Duration::from_secs(1)));
        let outage = async {
            sleep(Duration::from_millis(500 * half_seconds)).await;
            connection.set(Condition::Down);
            pass(5).await;
            connection.set(Condition::Up);
            pending().await
        };
        let created = tokio::select! {
            created = first.0.call("resumable_work", steps(1)) => created.unwrap(),
            never = outage => never,
        };
        connection.set(Condition::Silent);
        let Some(id) = created.result["taskId"].as_str() else { continue };
        let task = cluster.join().0.get_after(60, id).await;
        assert_eq!(task["status"], "completed", "{half_seconds}: {task}");
        resumed += 1;
    }
    assert!(resumed > 0);
}

#[tokio::test(start_paused = true)]
async fn a_review_keeps_the_steps_of_a_task_that_goes_on() {
    let cluster = Cluster::new();
    let (first, connection) = cluster.join();
    let id = first.start("resumable_work", steps(100)).await;
    pass(985).await;
    connection.set(Condition::Silent);
    assert_eq!(cluster.join().0.get_after(60, &id).await["status"], "completed");
    assert_eq!(cluster.effects.all().len(), 101);
}

#[tokio::test(start_paused = true)]
async fn a_resumed_task_has_its_answers_and_its_open_question() {
    let cluster = Cluster::new();
    let (first, connection) = cluster.join();
    let id = first.start("interview", json!({})).await;
    first.give_name(&id, "Ada").await;
    let asked = keys(&first.get_after(0, &id).await);
    connection.set(Condition::Silent);

    let (second, _) = cluster.join();
    pass(30).await;
    assert_eq!([second.give_name(&id, "Bob").await], &asked[..]);
    assert_eq!(text_of(&second.get_after(0, &id).await), "Ada and Bob");
    assert_eq!(cluster.effects.all(), ["greeted"]);
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_comes_back_cannot_write_over_its_successor() {
    let cluster = Cluster::new();
    let [(first, connection), (second, _)] = ["first", "second"].map(|name| {
        let slow = Tool::new("slow", move || async move {
            pass(60).await;
            name
        });
        let connection = cluster.store.connect();
        let builder = builder(&cluster.effects, Tasks::new()).store(connection.clone());
        let server = builder.tool(slow.resumable()).build().unwrap();
        server.lifecycle().claim();
        (Host::of(&server), connection)
    });
    let id = first.start("slow", json!({})).await;
    connection.set(Condition::Down);
    cluster.store.hold_messages();
    // The first has its result, while the second still works.
    pass(65).await;
    connection.set(Condition::Up);
    assert_eq!(second.get_after(5, &id).await["status"], "working");
    assert_eq!(text_of(&second.get_after(60, &id).await), "second");
}

#[tokio::test(start_paused = true)]
async fn a_resumed_task_recalls_a_step_before_it_comes_to_it() {
    async fn recalls(context: Context) -> Result<String, ToolError> {
        let earlier: Option<u8> = context.recall("step").await?;
        context.once("step", async { Ok::<_, ToolError>(7_u8) }).await?;
        pass(10).await;
        Ok(format!("{earlier:?}"))
    }
    let (store, effects) = (TestStore::default(), Effects::default());
    let [old, new] = [0, 1].map(|_| {
        let builder = builder(&effects, Tasks::new()).store(store.clone());
        builder.tool(Tool::new("recalls", recalls).resumable()).build().unwrap()
    });
    let id = Host::of(&old).start("recalls", json!({})).await;
    pass(1).await;
    old.shutdown().await;
    new.lifecycle().claim();
    assert_eq!(text_of(&Host::of(&new).get_after(15, &id).await), "Some(7)");
}

#[tokio::test(start_paused = true)]
async fn the_operator_hears_of_a_lost_task_but_not_its_whole_id() {
    let (cluster, reports) = (Cluster::new(), Reports::default());
    let (first, connection) = cluster.join();
    let id = first.start("hang", json!({})).await;
    connection.set(Condition::Silent);
    let second = builder(&cluster.effects, Tasks::new()).store(cluster.store.clone());
    let second = second.on_error(reports.sink()).build().unwrap();
    second.lifecycle().claim();
    pass(30).await;
    let text = reports.take_one().text;
    assert!(text.contains(&id[..8]) && text.contains("\"hang\"") && !text.contains(&id), "{text}");
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_comes_back_begins_no_step() {
    let cluster = Cluster::new();
    let ((first, connection), (second, _)) = (cluster.join(), cluster.join());
    let id = first.start("resumable_work", steps(4)).await;
    pass(5).await;
    connection.set(Condition::Down);
    pass(35).await;
    connection.set(Condition::Up);
    assert_eq!(receipts(&second.get_after(60, &id).await), &json!([2, 3, 4, 5]));
    assert_eq!(cluster.effects.all(), ["step 1", "step 1", "step 2", "step 3", "step 4"]);
}

#[tokio::test(start_paused = true)]
async fn a_task_is_begun_a_bounded_number_of_times() {
    let cluster = Cluster::new();
    let (mut host, mut connection) = cluster.join();
    let id = host.start("resumable_work", steps(100)).await;
    for _ in 0..3 {
        assert_eq!(host.get_after(30, &id).await["status"], "working");
        connection.set(Condition::Silent);
        (host, connection) = cluster.join();
    }
    assert_failed(&host.get_after(29, &id).await, "`max_attempts`, 3");
}

#[tokio::test(start_paused = true)]
async fn a_task_whose_id_was_never_sent_is_not_resumed() {
    let cluster = Cluster::new();
    let connection = cluster.store.connect();
    let client = Client::new(replica(connection.clone(), &cluster.effects));
    let _second = cluster.join();
    tokio::spawn(async move { client.call("resumable_work", steps(9)).await });
    pass(5).await;
    connection.set(Condition::Silent);
    pass(300).await;
    assert_eq!(cluster.effects.all(), ["step 1"]);
}

#[tokio::test(start_paused = true)]
async fn a_task_that_no_longer_fits_its_tool_fails_and_says_why() {
    let changed = Tool::new("resumable_work", |_: toolgrain_core::Args<Name>| async {});
    for (tool, cause) in [(changed, "name"), (Tool::new("other", || async {}), "Unknown tool")] {
        let cluster = Cluster::new();
        let (first, connection) = cluster.join();
        let id = first.start("resumable_work", steps(9)).await;
        connection.set(Condition::Silent);
        let upgraded = Server::builder("test", "2.0.0").store(cluster.store.clone());
        let host = Host::of(&upgraded.plugin(Tasks::new()).tool(tool.resumable()).build().unwrap());
        host.get(&id).await;
        assert_failed(&host.get_after(29, &id).await, cause);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_takes_no_task_before_it_serves_or_beyond_its_limit() {
    let cluster = Cluster::new();
    let (first, connection) = cluster.join();
    let ids = [
        first.start("resumable_work", steps(3)).await,
        first.start("resumable_work", steps(3)).await,
    ];
    pass(1).await;
    connection.set(Condition::Silent);
    let small =
        builder(&cluster.effects, Tasks::new().max_running_tasks(1)).store(cluster.store.clone());
    let second = Host::of(&small.build().unwrap());
    pass(60).await;
    assert_eq!(cluster.effects.all().len(), 2);

    second.get(&ids[0]).await;
    pass(100).await;
    assert_eq!(
        cluster.effects.all()[2..],
        ["step 1", "step 2", "step 3", "step 1", "step 2", "step 3"]
    );
}
