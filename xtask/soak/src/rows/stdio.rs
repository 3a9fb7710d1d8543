//! A stdio connection whose queue or outbox is full.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use toolgrain_core::adapter::Limits;

use crate::rig::{
    Neighbour, Pipes, Subject, in_time,
    message::{Outcome, Outcomes, call, echo, filler, large},
};

const PROGRESS: &str = "notifications/progress";

/// 256 calls wait for answers, which come behind a full queue.
pub(super) async fn answers(subject: &Subject) -> Result<String> {
    let pipes = subject.pipes()?;
    let load = async {
        let (mut replies, mut answers) = (Vec::new(), Vec::new());
        for _ in 0..Limits::default().max_concurrent_calls {
            replies.push(pipes.reply_to(&call("ask", json!({}))));
            let question = pipes.next("elicitation/create").await?;
            let result = json!({ "action": "accept", "content": { "name": "Ann" } });
            answers.push(json!({ "jsonrpc": "2.0", "id": question["id"], "result": result }));
        }
        let outcomes = send_behind_full_queue(pipes, &answers).await?;
        for reply in in_time(try_join_all(replies)).await.context("the calls that asked")? {
            Outcome::of(&reply, Some("Ann"))?.answered()?;
        }
        Ok(format!("Each answer arrived; of the large calls, {outcomes}"))
    };
    subject.beside(Neighbour::AnsweredOrRefused, load).await
}

/// 256 calls are stuck, and their cancellations come behind a full queue.
pub(super) async fn cancellations(subject: &Subject) -> Result<String> {
    let pipes = subject.pipes()?;
    let load = async {
        let mut cancellations = Vec::new();
        for _ in 0..Limits::default().max_concurrent_calls {
            let stuck = with_progress(call("wait", json!({})));
            pipes.send(&stuck);
            pipes.next(PROGRESS).await?;
            let (method, params) = ("notifications/cancelled", json!({ "requestId": stuck["id"] }));
            cancellations.push(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
        }
        let outcomes = send_behind_full_queue(pipes, &cancellations).await?;
        Ok(format!("Of the large calls, {outcomes}"))
    };
    subject.beside(Neighbour::AnsweredOrRefused, load).await
}

/// Two large calls fill the queue, and a third does not fit. Gives what became of those three.
async fn send_behind_full_queue(pipes: &Pipes, messages: &[Value]) -> Result<Outcomes> {
    let text = filler(Limits::default().max_queued_bytes / 2);
    let replies = [(); 3].map(|()| pipes.reply_to(&echo(&text)));
    messages.iter().for_each(|message| pipes.send(message));
    let replies = in_time(try_join_all(replies)).await.context("the large calls")?;
    replies.iter().map(|reply| Outcome::of(reply, Some(&text))).collect()
}

/// A call makes its last progress report while a large result fills the outbox.
pub(super) async fn last_progress(subject: &Subject) -> Result<String> {
    let pipes = subject.pipes()?;
    let load = async {
        let reply = pipes.reply_to(&with_progress(call("two_steps", json!({}))));
        pipes.next(PROGRESS).await?;
        // Longer than the time between the tool's two steps.
        pipes.stop_reading_for(Duration::from_secs(5));
        let bytes = 2 * Limits::default().max_queued_bytes;
        in_time(subject.expect(&large(bytes), Some(&filler(bytes)))).await?;
        Outcome::of(&in_time(reply).await?, Some("done"))?.answered()?;
        let last = pipes.next(PROGRESS).await.context("the last report was dropped")?;
        ensure!(last["params"]["progress"] == 2.0, "the last report is {last}");
        Ok("The last report arrived".into())
    };
    subject.beside(Neighbour::AnsweredOrRefused, load).await
}

fn with_progress(mut request: Value) -> Value {
    request["params"]["_meta"]["progressToken"] = request["id"].clone();
    request
}
