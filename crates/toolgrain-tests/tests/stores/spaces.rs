//! What a space adds to any store: formats, limits and errors.

use std::{collections::HashSet, time::Duration};

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::store::{
    Change, Delivery, Lifetime, MemoryStore, Quota, Record, StoreError, key,
};

use crate::support::*;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct TitledNote {
    title: String,
}

impl Record for TitledNote {
    const VERSION: u32 = 2;

    fn upgrade(version: u32, json: &[u8]) -> Option<Self> {
        (version == 1).then_some(Self { title: serde_json::from_slice(json).ok()? })
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Reading(f64, Value);

impl Record for Reading {
    const VERSION: u32 = 1;
}

#[test]
fn a_store_in_memory_needs_no_runtime() {
    let space = space(MemoryStore::new());
    assert!(space.insert("k", &note("a"), HOUR).now_or_never().unwrap().unwrap());
    assert_eq!(space.get("k").now_or_never().unwrap().unwrap(), Some(note("a")));
}

#[tokio::test]
async fn an_earlier_version_is_upgraded_and_a_later_one_is_left_alone() {
    let space = space(MemoryStore::new());
    space.insert("old", &note("a"), HOUR).await.unwrap();
    assert_eq!(space.get("old").await.unwrap(), Some(TitledNote { title: "a".into() }));

    space.insert("new", &TitledNote { title: "b".into() }, HOUR).await.unwrap();
    let overwrite = space.update("new", |_| (Change::Put(note("c"), HOUR.into()), ()));
    let error = overwrite.await.unwrap_err().to_string();
    assert!(error.ends_with("Note` has format version 2, and this program reads 1"), "{error}");
    assert_eq!(space.get("new").await.unwrap(), Some(TitledNote { title: "b".into() }));
}

#[tokio::test]
async fn a_record_of_another_type_is_an_error_that_does_not_quote_it() {
    let space = space(MemoryStore::new());
    space.insert("k", &note("secret"), HOUR).await.unwrap();
    let error = space.get::<Reading>("k").await.unwrap_err();
    assert!(matches!(error, StoreError::Format { .. }));
    assert!(!format!("{error} {error:?}").contains("secret"));
}

#[tokio::test]
async fn a_value_that_could_not_be_read_back_is_refused() {
    let space = space(MemoryStore::new());
    let deep = (0..200).fold(json!(0), |inner, _| Value::Array(vec![inner]));
    for reading in [Reading(f64::NAN, json!(0)), Reading(0.0, deep)] {
        let refused = space.insert("k", &reading, HOUR).await;
        assert!(matches!(refused, Err(StoreError::Format { .. })), "{refused:?}");
    }
    assert!(space.get::<Reading>("k").await.unwrap().is_none());
}

#[tokio::test]
async fn a_refusal_names_the_quota() {
    let space = space_with(MemoryStore::new(), Quota { records: 1, bytes: 50 });
    let error = space.insert("a", &note("x".repeat(50)), HOUR).await.unwrap_err();
    assert_eq!(error.to_string(), "`notes:drafts` would pass its quota of 50 bytes in the store");
    space.insert("a", &note(""), HOUR).await.unwrap();
    let error = space.insert("b", &note(""), HOUR).await.unwrap_err();
    assert_eq!(error.to_string(), "`notes:drafts` has used up its quota of 1 records in the store");
}

#[tokio::test(start_paused = true)]
async fn everything_expires_however_long_was_asked() {
    let space = space(MemoryStore::new());
    let for_ever = Lifetime::new(Duration::MAX).due_in(Duration::MAX);
    space.insert("k", &note("a"), for_ever).await.unwrap();
    let count = space.add("k", 1, Duration::ZERO).await.unwrap();
    assert_eq!(count.expires_in, Duration::from_millis(1));

    tokio::time::advance(HOUR * 24 * 365 * 9).await;
    assert_eq!(space.get("k").await.unwrap(), Some(note("a")));
    tokio::time::advance(HOUR * 24 * 365).await;
    assert_eq!(space.get::<Note>("k").await.unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn an_update_that_always_loses_gives_up() {
    let space = space(MemoryStore::new());
    let mut rounds = 0;
    let update = space.update("k", |_| {
        rounds += 1;
        let rival = Change::Put(note(rounds.to_string()), HOUR.into());
        space.update("k", |_| (rival.clone(), ())).now_or_never().unwrap().unwrap();
        (Change::Put(note("loser"), HOUR.into()), ())
    });
    assert!(matches!(update.await, Err(StoreError::Contended { .. })));
    assert_eq!(space.get("k").await.unwrap(), Some(note(rounds.to_string())));
}

#[tokio::test]
async fn a_subscribers_backlog_is_bounded_in_bytes() {
    let space = space(MemoryStore::new());
    let mut slow = space.subscribe("news").await.unwrap();
    let large = |letter: &str| note(letter.repeat(3 << 20));
    for letter in ["a", "b", "c"] {
        space.publish("news", &large(letter)).await.unwrap();
    }
    assert!(slow.recv().await == Delivery::Missed);
    assert!(slow.recv().await == Delivery::Message(large("c")));

    let refused = space.publish("news", &note("x".repeat(8 << 20))).await;
    assert!(matches!(refused, Err(StoreError::MessageTooLarge { .. })));
    assert!(slow.recv().now_or_never().is_none());
}

#[tokio::test]
async fn a_message_in_an_unknown_format_counts_as_missed() {
    let space = space(MemoryStore::new());
    let mut old = space.subscribe("news").await.unwrap();
    space.publish("news", &TitledNote { title: "a".into() }).await.unwrap();
    space.publish("news", &note("b")).await.unwrap();
    assert_eq!(old.recv().await, Delivery::Missed);
    assert_eq!(old.recv().await, Delivery::Message(note("b")));
}

#[test]
fn different_parts_make_different_keys() {
    let texts = ["", "a", ",", ":", "1", "1:a", "1:a,", "a,1:a", "0:,"];
    let mut keys = HashSet::from([key([])]);
    for first in texts {
        assert!(keys.insert(key([first])));
        for second in texts {
            assert!(keys.insert(key([first, second])));
        }
    }
}
