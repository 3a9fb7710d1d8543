//! The tools. They keep nothing between requests, so any replica can serve any of them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolgrain_core::{
    Args, Context, Group, Identity, Progress, Structured, Tool, ToolError, ask::Form,
};

pub fn group() -> Group {
    Group::new()
        .tool(Tool::new("whoami", whoami).description("Say who is signed in.").read_only())
        .tool(Tool::new("wait", wait).description("Wait for a while.").read_only())
        .tool(Tool::new("split_bill", split_bill).description("Split a bill.").read_only())
}

async fn whoami(identity: Option<Identity>) -> String {
    identity.as_ref().map_or("Nobody is signed in.", Identity::subject).to_owned()
}

#[derive(Deserialize, JsonSchema)]
struct Wait {
    #[schemars(range(max = 10_000))]
    milliseconds: u32,
}

async fn wait(context: Context, Args(input): Args<Wait>) -> Result<&'static str, ToolError> {
    const STEPS: u32 = 4;
    let step = Duration::from_millis(input.milliseconds.into()) / STEPS;
    for done in 0..STEPS {
        context.progress(Progress::new(done.into()).total(STEPS.into()));
        tokio::select! {
            () = tokio::time::sleep(step) => {}
            () = context.cancelled() => return Err(ToolError::new("The wait was cancelled.")),
        }
    }
    Ok("The time is up.")
}

#[derive(Deserialize, JsonSchema)]
struct Bill {
    /// The amount before the tip.
    cents: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Party {
    #[schemars(range(min = 1))]
    people: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Tip {
    percent: u8,
}

#[derive(Serialize, JsonSchema)]
struct Share {
    /// What each person pays, rounded up.
    cents: u64,
}

/// In 2026-07-28 each question ends a request, and the first answer comes back in the third, sealed
/// by `STATE_KEYS`. In a session the call waits, and the store brings it the answers.
async fn split_bill(
    context: Context,
    Args(bill): Args<Bill>,
) -> Result<Structured<Share>, ToolError> {
    let party = context.ask("party", Form::<Party>::new("How many people share the bill?"))?;
    let party = party.accepted().ok_or_else(|| ToolError::new("The user did not say how many."))?;
    let tip = context.ask("tip", Form::<Tip>::new("How much do you tip?"))?;
    let percent = 100 + tip.accepted().map_or(0, |tip| u64::from(tip.percent));
    let cents = (u64::from(bill.cents) * percent).div_ceil(100 * u64::from(party.people));
    Ok(Structured(Share { cents }))
}
