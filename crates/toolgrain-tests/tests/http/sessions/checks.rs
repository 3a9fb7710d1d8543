//! The reads by which a stream checks its access, when they are slow or fail.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::sleep;
use toolgrain_axum::HttpHandler;
use toolgrain_core::{
    Auth, Context, Identity, Resource, Server, ServerBuilder, ToolError, verifier_fn,
};

use super::host::*;
use crate::support::*;

const SECOND: Duration = Duration::from_secs(1);
const ODD: &str = "a://odd";
const SOUND: &str = "a://sound";

#[derive(Clone, Copy, Default)]
enum Read {
    #[default]
    Works,
    Hangs,
    Fails,
    FindsNothing,
}

/// How a read of `ODD` goes, and how often each URI was read.
#[derive(Clone, Default)]
struct Reads(Arc<Mutex<(Read, BTreeMap<String, usize>)>>);

impl Reads {
    fn serve(&self, builder: ServerBuilder) -> (Server, HttpHandler) {
        let reads = self.clone();
        let read = move |context: Context| reads.clone().read(context);
        serve(builder.resource(Resource::template("a://{name}", "it", read).subscribable()))
    }

    async fn read(self, context: Context) -> Result<Option<&'static str>, ToolError> {
        *self.0.lock().1.entry(context.target().to_owned()).or_default() += 1;
        let read = if context.target() == ODD { self.0.lock().0 } else { Read::Works };
        match read {
            Read::Works => {}
            Read::Hangs => context.cancelled().await,
            Read::Fails => return Err("the database is away".into()),
            Read::FindsNothing => return Ok(None),
        }
        Ok(Some(""))
    }

    fn set(&self, read: Read) {
        *self.0.lock() = (read, BTreeMap::new());
    }

    fn count(&self, uri: &str) -> usize {
        self.0.lock().1.get(uri).copied().unwrap_or(0)
    }

    /// The stream of a session that subscribed to both URIs before reads of `ODD` went this way.
    async fn reopen(&self, mcp: &HttpHandler, read: Read) -> Stream {
        let host = Host::join(mcp).await;
        for uri in [ODD, SOUND] {
            assert_eq!(answer(mcp, host.subscribe(uri)).await.outcome(), (200, None));
        }
        self.set(read);
        let mut notices = host.listen(mcp).await;
        assert_eq!(heard(&mut notices).await, [SOUND]);
        notices
    }
}

fn listen(uri: &str) -> Call {
    let filter = json!({ "notifications": { "resourceSubscriptions": [uri] } });
    Call::request(NEW, "subscriptions/listen", filter).token("ann+read")
}

#[tokio::test(start_paused = true)]
async fn a_read_that_hangs_holds_up_no_other_notice() {
    let reads = Reads::default();
    let (server, mcp) = reads.serve(open_server(&Probe::new()));
    let mut notices = reads.reopen(&mcp, Read::Hangs).await;
    server.notifier().tools_changed();
    [ODD, SOUND].iter().for_each(|uri| server.notifier().resource_updated(uri));
    assert_eq!(heard(&mut notices).await, [LISTS[0], SOUND]);
}

#[tokio::test(start_paused = true)]
async fn only_the_read_that_failed_is_tried_again() {
    let reads = Reads::default();
    let (_, mcp) = reads.serve(open_server(&Probe::new()));
    let mut notices = reads.reopen(&mcp, Read::Fails).await;
    sleep(35 * SECOND).await;
    assert_eq!([reads.count(ODD), reads.count(SOUND)], [4, 1]);
    reads.set(Read::Works);
    sleep(10 * SECOND).await;
    assert_eq!(heard(&mut notices).await, [ODD]);
}

#[tokio::test(start_paused = true)]
async fn what_was_gone_is_read_again_when_it_is_updated_at_a_bounded_rate() {
    let reads = Reads::default();
    let (server, mcp) = reads.serve(open_server(&Probe::new()));
    let mut notices = reads.reopen(&mcp, Read::FindsNothing).await;
    sleep(60 * SECOND).await;
    assert_eq!(reads.count(ODD), 1);
    for _ in 0..50 {
        server.notifier().resource_updated(ODD);
        sleep(SECOND / 10).await;
    }
    sleep(60 * SECOND).await;
    assert_eq!(reads.count(ODD), 3);
    assert_silent(&mut notices).await;
    reads.set(Read::Works);
    server.notifier().resource_updated(ODD);
    assert_eq!(heard(&mut notices).await, [ODD]);
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_is_still_reading_ends_with_its_token() {
    let brief = verifier_fn(|_| async {
        Ok(Identity::new("ann").with_expiry(SystemTime::now() + 60 * SECOND))
    });
    let auth = Auth::new(RESOURCE, brief).authorization_servers([ISSUER]);
    let reads = Reads::default();
    let (_, mcp) = reads.serve(open_server(&Probe::new()).auth(auth));
    let mut notices = reads.reopen(&mcp, Read::Hangs).await;
    in_time(answer(&mcp, listen(ODD))).await.assert_refused(503, "token expired");
    sleep(SECOND).await;
    assert_eq!(heard(&mut notices).await, ["end"]);
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_is_still_reading_ends_at_shutdown() {
    let reads = Reads::default();
    let (server, mcp) = reads.serve(open_server(&Probe::new()));
    let mut notices = reads.reopen(&mcp, Read::Hangs).await;
    let close = async {
        sleep(SECOND).await;
        server.lifecycle().close();
    };
    let (refusal, ()) = tokio::join!(in_time(answer(&mcp, listen(ODD))), close);
    refusal.assert_refused(503, "closed");
    assert_eq!(heard(&mut notices).await, ["end"]);
}

#[tokio::test(start_paused = true)]
async fn a_listen_that_gets_no_turn_to_read_is_refused() {
    let reads = Reads::default();
    let (_, mcp) = reads.serve(open_server(&Probe::new()).max_running_calls(4));
    let host = Host::join(&mcp).await;
    answer(&mcp, host.subscribe(ODD)).await;
    reads.set(Read::Hangs);
    let mut holds_the_turn = host.listen(&mcp).await;
    assert_silent(&mut holds_the_turn).await;
    in_time(answer(&mcp, listen(SOUND))).await.assert_refused(503, "`max_running_calls`");
}
