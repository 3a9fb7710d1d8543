//! Two replicas on a real Redis, which goes away and comes back.

use std::time::Duration;

use tokio::{task::JoinSet, time::sleep};
use toolgrain_core::{CancellationToken, Server};
use toolgrain_plugins::RateLimit;
use toolgrain_tests::{direct::Reports, in_time, redis::Redis};

use super::support::*;

const LIMIT: usize = 10;

struct Replicas {
    servers: [Server; 2],
    reports: Reports,
    callers: usize,
}

impl Replicas {
    async fn start(redis: &Redis) -> Self {
        let reports = Reports::default();
        let servers = [redis.connect().await, redis.connect().await].map(|store| {
            let server = protected(RateLimit::per_hour(LIMIT as u32)).store(store);
            server.on_error(reports.sink()).build().unwrap()
        });
        Self { servers, reports, callers: 0 }
    }

    /// How many calls a new caller gets from both replicas together.
    async fn allowance(&mut self) -> usize {
        self.callers += 1;
        let name = format!("caller {}", self.callers);
        let [first, second] = self.servers.each_ref().map(|server| user(server, &name));
        in_time(admitted(&first, LIMIT + 2)).await + in_time(admitted(&second, LIMIT + 2)).await
    }

    async fn until_shared(&mut self) {
        in_time(async {
            while self.allowance().await != LIMIT {
                sleep(Duration::from_millis(100)).await;
            }
        })
        .await;
    }

    /// Eight callers on each replica call until they are stopped, and give how many calls ran.
    fn load(&self, stop: &CancellationToken) -> JoinSet<usize> {
        let call = |number: usize| {
            let client = user(&self.servers[number % 2], &format!("load {number}"));
            let stop = stop.clone();
            async move {
                let mut total = in_time(admitted(&client, LIMIT)).await;
                for _ in (0..5000).take_while(|_| !stop.is_cancelled()) {
                    total += in_time(admitted(&client, 1)).await;
                    sleep(Duration::from_millis(10)).await;
                }
                total
            }
        };
        (0..16).map(call).collect()
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server"]
async fn replicas_keep_limiting_while_redis_restarts_or_hangs() {
    let mut redis = Redis::start().await;
    let mut replicas = Replicas::start(&redis).await;
    let stop = CancellationToken::new();
    let load = replicas.load(&stop);
    replicas.until_shared().await;

    redis.stop().await;
    assert_eq!(replicas.allowance().await, 2 * LIMIT);
    let reports = replicas.reports.take();
    assert!((2..=4).contains(&reports.len()), "{reports:?}");
    assert!(reports.iter().all(|it| it.text.contains("by itself")), "{reports:?}");
    redis.restart().await;
    replicas.until_shared().await;

    redis.freeze().await;
    assert_eq!(replicas.allowance().await, 2 * LIMIT);
    redis.thaw().await;
    replicas.until_shared().await;

    stop.cancel();
    assert_eq!(load.join_all().await, [LIMIT; 16]);
}
