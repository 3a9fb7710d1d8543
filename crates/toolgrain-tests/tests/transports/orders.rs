//! Any order of start, message, cancel and close gives each request at most one reply, and closes once.

use std::{collections::BTreeSet, time::Duration};

use fastrand::Rng;
use serde_json::Value;
use tokio::task::yield_now;
use toolgrain_core::{Context, ErrorCode, Progress, RequestId, Revision, Server, Tool};
use toolgrain_transport::TransportError;

use crate::support::{
    in_time,
    probe::{Kind, Probe, Step},
    rig::builder,
    wire::{call, cancel, initialize, said, with_progress},
};

/// Takes a few turns of the scheduler, and says its own id.
async fn work(context: Context) -> String {
    let RequestId::Number(id) = *context.request_id() else { unreachable!() };
    for turn in 0..(id % 5) as u8 {
        context.progress(Progress::new(turn.into()));
        yield_now().await;
    }
    id.to_string()
}

/// What a client has sent.
#[derive(Default)]
struct Script {
    requested: u64,
    cancelled: BTreeSet<u64>,
}

impl Script {
    fn next_one(&mut self, rng: &mut Rng) -> Value {
        if rng.u8(..4) == 0 {
            let id = self.requested.saturating_sub(rng.u64(..4)).max(1);
            self.cancelled.insert(id);
            return cancel(id);
        }
        self.requested += 1;
        with_progress(call(self.requested, "work"))
    }

    fn next(&mut self, rng: &mut Rng) -> Value {
        match rng.u8(..6) {
            0 => (0..rng.u8(1..5)).map(|_| self.next_one(rng)).collect(),
            _ => self.next_one(rng),
        }
    }
}

fn server(rng: &mut Rng) -> Server {
    let builder = builder().tool(Tool::new("work", work)).max_concurrent_calls(rng.usize(1..5));
    // Longer than `in_time`, so that no deadline hides a lost wake-up.
    let never = Duration::from_secs(3600);
    let builder = builder.shutdown_timeout(never).grace_period(never);
    let builder = builder.max_message_bytes(1 << 20).max_held_bytes(1 << 20);
    builder.max_queued_bytes(rng.usize(1..5000)).build().unwrap()
}

async fn play(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let (server, mut probe, mut script) = (server(rng), Probe::default(), Script::default());
    probe.early = vec![initialize(Revision::V2025_03_26)];
    probe.early.extend((0..rng.u8(..3)).map(|_| script.next(rng)));
    let handle = probe.run(Kind::Messages, &server).await.unwrap();
    let callbacks = probe.callbacks();

    // The requests that are owed a reply: those before the first ending, unless one is abrupt.
    let (mut owed, mut is_abrupt, mut is_closed) = (None, false, false);
    for _ in 0..rng.u8(..60) {
        let event = rng.u8(..100);
        match event {
            0 => callbacks.end_of_input(),
            1 => handle.close(),
            2 => handle.abort(),
            3 => callbacks.close(),
            4..8 => {
                let refusal = Probe::default().run(Kind::Messages, &server).await.unwrap_err();
                assert!(matches!(refusal, TransportError::Claimed | TransportError::Closed));
            }
            8..40 => yield_now().await,
            _ => {
                probe.deliver(script.next(rng));
                callbacks.ready().await;
            }
        }
        if event < 4 {
            owed.get_or_insert(script.requested);
        }
        is_closed |= (1..4).contains(&event);
        is_abrupt |= (2..4).contains(&event);
    }
    callbacks.end_of_input();
    handle.closed().await;

    let steps = probe.steps();
    assert_eq!(steps.iter().position(|step| *step == Step::Close), Some(steps.len() - 1));
    let mut answered = BTreeSet::new();
    let sent = probe.sent().into_iter();
    for message in sent.flat_map(|it| it.as_array().cloned().unwrap_or_else(|| vec![it])) {
        if let Some(id) = message["params"]["progressToken"].as_u64() {
            assert!(!answered.contains(&id), "progress after the reply to {id}");
            continue;
        }
        let id = message["id"].as_u64().unwrap();
        assert!(answered.insert(id), "two replies to {id}");
        let is_refused = is_closed && message["error"]["code"] == ErrorCode::UNAVAILABLE.0;
        assert!(id == 0 || is_refused || message == said(id, &id.to_string()), "{message}");
    }
    for id in (0..=owed.unwrap_or(script.requested)).filter(|_| !is_abrupt) {
        assert!(answered.contains(&id) || script.cancelled.contains(&id), "no reply to {id}");
    }
    // Every held byte comes back, if only a moment after the end.
    while server.lifecycle().reserve().grow(server.limits().max_message_bytes).is_err() {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

async fn play_many() {
    for seed in 0..200 {
        let played = tokio::spawn(in_time(play(seed))).await;
        assert!(played.is_ok(), "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn on_one_thread() {
    play_many().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn on_several_threads() {
    play_many().await;
}
