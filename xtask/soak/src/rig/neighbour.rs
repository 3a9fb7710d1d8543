//! The well-behaved client that makes small calls while a row strains the server.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::{FutureExt, StreamExt, stream};
use tokio::time::sleep;

use super::{
    Subject, in_time,
    message::{Outcome, Outcomes, echo, filler, ping},
};

const INTERVAL: Duration = Duration::from_millis(200);

/// What the neighbour's calls must get.
#[derive(Clone, Copy)]
pub(crate) enum Neighbour {
    Answered,
    /// The row uses up a limit, so a refusal that names it is right too.
    AnsweredOrRefused,
}

impl Subject {
    /// Runs `load` with the neighbour beside it. Afterwards the server must have room again.
    pub(crate) async fn beside<T>(
        &self,
        neighbour: Neighbour,
        load: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut loaded = None;
        let turns = stream::iter(0..).then(|turn| sleep(INTERVAL).map(move |()| turn));
        // The first call waits for no turn, so that even a short load has company.
        let turns = stream::iter([1]).chain(turns.take_until(async { loaded = Some(load.await) }));
        // A call does not wait for the one before, so a slow answer hides no bad moment.
        let calls = turns.map(|turn| self.neighbour_call(neighbour, turn));
        let calls: Vec<_> = calls.buffer_unordered(usize::MAX).collect().await;

        let good = calls.iter().flatten();
        let outcomes: Outcomes = good.clone().map(|(outcome, _)| *outcome).collect();
        let mut summary = outcomes.to_string();
        if let Some(slowest) = good.clone().map(|(_, time)| time).max() {
            summary += &format!(" within {} ms", slowest.as_millis() + 1);
        }
        if good.clone().count() < calls.len() {
            summary += &format!(", {} failed", calls.len() - good.count());
        }
        self.neighbour_summary.replace(summary);

        let loaded = loaded.context("the load did not end")??;
        calls.into_iter().try_for_each(|call| call.map(drop)).context("the neighbour's call")?;
        in_time(self.regains_room()).await.context("a large call after the load")?;
        Ok(loaded)
    }

    async fn neighbour_call(&self, neighbour: Neighbour, turn: u64) -> Result<(Outcome, Duration)> {
        let started = Instant::now();
        let text = (turn % 2 == 1).then(|| format!("turn {turn}"));
        let reply = in_time(self.reply_to(&text.as_deref().map_or_else(ping, echo))).await?;
        let outcome = Outcome::of(&reply, text.as_deref())?;
        let outcome = match neighbour {
            Neighbour::Answered => outcome.answered()?,
            Neighbour::AnsweredOrRefused => outcome,
        };
        Ok((outcome, started.elapsed()))
    }

    async fn regains_room(&self) -> Result<()> {
        let text = filler(1 << 20);
        loop {
            // A refusal can close the connection while the call is still being sent.
            if let Ok(reply) = self.reply_to(&echo(&text)).await
                && Outcome::of(&reply, Some(&text))? == Outcome::Answered
            {
                return Ok(());
            }
            sleep(INTERVAL).await;
        }
    }
}
