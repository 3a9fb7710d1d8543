//! The SQLite file: restarts, versions, neighbours and outages.

use std::{fs, path::PathBuf, time::Duration};

use futures_util::future::try_join_all;
use rusqlite::Connection;
use tempfile::TempDir;
use toolgrain_core::store::{Lifetime, Quota, StoreError};
use toolgrain_stores::SqliteStore;

use crate::support::*;

fn new_path() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    (folder, path)
}

fn number(connection: &Connection, sql: &str) -> i64 {
    connection.query_row(sql, [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn records_counters_deadlines_and_usage_survive_a_restart() {
    let (_folder, path) = new_path();
    let open = || space_with(SqliteStore::open(&path).unwrap(), Quota { records: 2, ..ROOMY });
    let before = open();
    before.insert("k", &note("a"), Lifetime::new(HOUR).due_in(Duration::ZERO)).await.unwrap();
    before.add("n", 3, HOUR).await.unwrap();
    drop(before);

    let after = open();
    assert_eq!(after.get("k").await.unwrap(), Some(note("a")));
    assert_eq!(after.add("n", 1, HOUR).await.unwrap().total, 4);
    assert_eq!(after.claim(9, HOUR).await.unwrap(), ["k"]);
    assert!(matches!(after.add("m", 1, HOUR).await, Err(StoreError::TooManyRecords { .. })));
}

#[tokio::test]
async fn two_stores_on_one_file_lose_no_write() {
    let (_folder, path) = new_path();
    let spaces = [(); 2].map(|()| space(SqliteStore::open(&path).unwrap()));
    try_join_all((0..200).map(|n| spaces[n % 2].add("n", 1, HOUR))).await.unwrap();
    assert_eq!(spaces[0].add("n", 0, HOUR).await.unwrap().total, 200);
}

#[tokio::test]
async fn it_shares_a_file_with_the_apps_tables() {
    let (_folder, path) = new_path();
    let app = Connection::open(&path).unwrap();
    let tables =
        "CREATE TABLE records (n); INSERT INTO records VALUES (5); PRAGMA user_version = 7";
    app.execute_batch(tables).unwrap();

    space(SqliteStore::open(&path).unwrap()).insert("k", &note("a"), HOUR).await.unwrap();
    assert_eq!(number(&app, "SELECT n FROM records"), 5);
    assert_eq!(number(&app, "PRAGMA user_version"), 7);
    assert_eq!(number(&app, "SELECT journal_mode = 'wal' FROM pragma_journal_mode"), 1);
    let stored = "SELECT count(*) FROM toolgrain_records
                  WHERE space = 'notes:drafts' AND name = 'r:k' AND value = CAST('1:\"a\"' AS BLOB)";
    assert_eq!(number(&app, stored), 1);
}

#[tokio::test]
async fn expired_records_leave_the_file() {
    let (_folder, path) = new_path();
    let space = space(SqliteStore::open(&path).unwrap());
    space.insert("old", &note("a"), Duration::from_millis(1)).await.unwrap();
    tokio::time::sleep(Duration::from_millis(20)).await;
    space.insert("new", &note("b"), HOUR).await.unwrap();
    let file = Connection::open(&path).unwrap();
    assert_eq!(number(&file, "SELECT count(*) FROM toolgrain_records"), 1);
}

#[tokio::test]
async fn a_locked_file_is_an_outage_that_ends_by_itself() {
    let (_folder, path) = new_path();
    let space = space(SqliteStore::open(&path).unwrap());
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();

    // This runtime has one thread, so its timer fires only if the wait is on another.
    let text = note("a");
    let mut insert = Box::pin(space.insert("k", &text, HOUR));
    assert!(tokio::time::timeout(Duration::from_millis(1), &mut insert).await.is_err());
    let error = insert.await.unwrap_err();
    assert_eq!(error.to_string(), "the store is unavailable: SQLite: database is locked");

    other.execute_batch("COMMIT").unwrap();
    assert!(space.insert("k", &text, HOUR).await.unwrap());
}

#[test]
fn a_file_that_cannot_serve_is_refused_with_the_cause() {
    let (folder, later) = new_path();
    SqliteStore::open(&later).unwrap();
    let raise = "UPDATE toolgrain_schema SET version = 2";
    Connection::open(&later).unwrap().execute_batch(raise).unwrap();
    let letter = folder.path().join("letter.txt");
    fs::write(&letter, "Dear reader, ".repeat(100)).unwrap();

    for (path, cause) in [
        (later, "it has schema version 2, and this program reads 1"),
        (letter, "not a database"),
        (folder.path().join("missing/state.db"), "unable to open"),
        (":memory:".into(), "not a file"),
    ] {
        let error = SqliteStore::open(&path).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains(path.to_str().unwrap()), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_a_new_file() {
    use std::os::unix::fs::PermissionsExt;

    let (_folder, path) = new_path();
    let _store = SqliteStore::open(&path).unwrap();
    for file in [path.with_extension("db-wal"), path] {
        assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn two_processes_can_create_one_file_at_once() {
    let folder = tempfile::tempdir().unwrap();
    for round in 0..40 {
        let (path, start) = (folder.path().join(format!("{round}.db")), std::sync::Barrier::new(2));
        let open = || {
            start.wait();
            SqliteStore::open(&path).unwrap()
        };
        std::thread::scope(|threads| {
            [threads.spawn(open), threads.spawn(open)].map(|it| drop(it.join().unwrap()))
        });
    }
}
