//! What else keeps a notice from a caller: gates, rules that change, and the size of what it follows.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use serde_json::json;
use toolgrain_core::{
    ErrorCode, HandleOptions, ProtocolError, Resource,
    plugin::{Arrival, Gate, Plugin, Registry},
    store::MemoryStore,
};
use toolgrain_tests::listening::Listener;

use crate::support::*;

fn anything() -> Resource {
    Resource::template("a://{name}", "it", || async { "" }).subscribable()
}

struct NoSecrets;

impl Plugin for NoSecrets {
    fn register(self, registry: &mut Registry) {
        registry.gate(self);
    }
}

impl Gate for NoSecrets {
    async fn admit(&self, request: Arrival<'_>) -> Result<(), ProtocolError> {
        match (request.method, request.target) {
            ("resources/read", Some("a://secret")) => {
                Err(ProtocolError::new(ErrorCode::INVALID_PARAMS, "No."))
            }
            _ => Ok(()),
        }
    }
}

#[tokio::test]
async fn what_a_gate_keeps_from_being_read_cannot_be_followed() {
    let server = builder().resource(anything()).plugin(NoSecrets).build().unwrap();
    let filter = json!({ "resourceSubscriptions": ["a://secret", "a://open"] });
    let listener = Listener::open(&server, filter, HandleOptions::new()).await;
    assert_eq!(
        listener.first["params"]["notifications"]["resourceSubscriptions"],
        json!(["a://open"])
    );
}

#[tokio::test(start_paused = true)]
async fn a_rule_that_turns_false_stops_the_notices_at_once() {
    let is_member = Arc::new(AtomicBool::new(true));
    let rule = is_member.clone();
    let resource = anything().visible_if(move |_| rule.load(SeqCst));
    let server = builder().auth(auth()).resource(resource).build().unwrap();
    let filter = json!({ "resourceSubscriptions": ["a://b"] });
    let mut listener = Listener::open(&server, filter, signed_in(&server, "ann:").await).await;
    for notices in [1, 0] {
        server.notifier().resource_updated("a://b");
        assert_eq!(listener.take().await.len(), notices);
        is_member.store(false, SeqCst);
    }
}

#[tokio::test]
async fn long_uris_count_toward_the_subscriptions_of_a_stream() {
    let server = builder().resource(anything()).build().unwrap();
    let uris: Vec<_> = (0..40).map(|at| format!("a://{at:02000}")).collect();
    let filter = json!({ "resourceSubscriptions": uris });
    let refusal = Listener::open(&server, filter, HandleOptions::new()).await.first;
    assert_contains(refusal.to_string(), "`max_subscriptions`");
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_shuts_down_first_passes_on_its_last_notice() {
    let store = MemoryStore::new();
    let replica = || builder().resource(anything()).store(store.clone()).build().unwrap();
    let (staying, leaving) = (replica(), replica());
    let filter = json!({ "resourceSubscriptions": ["a://b"] });
    let mut listener = Listener::open(&staying, filter, HandleOptions::new()).await;
    leaving.notifier().resource_updated("a://b");
    leaving.shutdown().await;
    drop(leaving);
    assert_eq!(listener.methods().await, ["notifications/resources/updated"]);
}
