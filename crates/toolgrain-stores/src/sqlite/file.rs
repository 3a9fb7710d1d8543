//! Opens the database, and makes or checks its tables.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, TransactionBehavior};
use toolgrain_core::BoxError;

const SCHEMA_VERSION: i64 = 1;
/// How long to wait for another connection's write.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) fn open(path: &Path) -> Result<Connection, BoxError> {
    #[cfg(unix)]
    let existed = path.exists();
    let mut connection =
        Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI)?;
    // It will hold callers' results and grants. SQLite gives its other files the same mode.
    #[cfg(unix)]
    if !existed && path.exists() {
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }

    connection.busy_timeout(LOCK_TIMEOUT)?;
    if switch_to_wal(&connection)? != "wal" {
        return Err(
            "it is not a file that can have a write-ahead log; in memory, use `MemoryStore`".into(),
        );
    }
    prepare_tables(&mut connection)?;
    Ok(connection)
}

/// Gives the journal mode. SQLite does not wait for the lock here, as when two processes start together.
fn switch_to_wal(connection: &Connection) -> rusqlite::Result<String> {
    let started = Instant::now();
    loop {
        match connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0)) {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < LOCK_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            mode => return mode,
        }
    }
}

/// The version has a table of its own, since `user_version` belongs to an app that shares the file.
fn prepare_tables(connection: &mut Connection) -> Result<(), BoxError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction
        .execute_batch("CREATE TABLE IF NOT EXISTS toolgrain_schema (version INTEGER NOT NULL)")?;
    let version = transaction.query_row("SELECT version FROM toolgrain_schema", [], |r| r.get(0));
    match version.optional()? {
        None => {
            transaction.execute_batch(include_str!("schema.sql"))?;
            transaction.execute("INSERT INTO toolgrain_schema VALUES (?)", [SCHEMA_VERSION])?;
        }
        Some(SCHEMA_VERSION) => {}
        Some(found) => {
            let reason =
                format!("it has schema version {found}, and this program reads {SCHEMA_VERSION}");
            return Err(reason.into());
        }
    }
    Ok(transaction.commit()?)
}
