//! The store's operations, in SQL.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, OptionalExtension, Result, params};
use toolgrain_core::store::{Count, Quota, StoreError, Usage, Write};

/// Each write deletes up to this many expired records, so they go faster than they come.
const SWEEP: usize = 32;

/// The outer error is the database's. The inner one is a quota's refusal.
type Admitted<T> = Result<Result<T, StoreError>>;

/// The records of one space, at one moment.
pub(super) struct Table<'a> {
    connection: &'a Connection,
    space: &'a str,
    now: i64,
}

pub(super) struct Row {
    pub(super) value: Vec<u8>,
    expires_at: i64,
    due_at: Option<i64>,
}

impl<'a> Table<'a> {
    pub(super) fn new(connection: &'a Connection, space: &'a str) -> Self {
        let now = millis(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
        Self { connection, space, now }
    }

    pub(super) fn get(&self, name: &str) -> Result<Option<Row>> {
        let mut select = self.connection.prepare_cached(
            "SELECT value, expires_at, due_at FROM toolgrain_records
             WHERE space = ? AND name = ? AND expires_at > ?",
        )?;
        let row = select.query_row(params![self.space, name, self.now], |row| {
            Ok(Row { value: row.get(0)?, expires_at: row.get(1)?, due_at: row.get(2)? })
        });
        row.optional()
    }

    pub(super) fn swap(
        &self,
        name: &str,
        expected: Option<&[u8]>,
        write: Write,
        quota: Quota,
    ) -> Admitted<bool> {
        let old = self.get(name)?;
        if old.as_ref().map(|old| &old.value[..]) != expected {
            return Ok(Ok(false));
        }
        let new = match (write, &old) {
            (Write::Put(value, lifetime), _) => Row {
                value: value.into(),
                expires_at: self.now + millis(lifetime.ttl()),
                due_at: lifetime.deadline().map(|delay| self.now + millis(delay)),
            },
            (Write::Edit(value), Some(old)) => Row { value: value.into(), ..*old },
            (Write::Edit(_), None) => return Ok(Ok(true)),
            (Write::Delete, _) => return self.delete(name).map(|()| Ok(true)),
        };
        Ok(self.put(name, old.as_ref(), &new, quota)?.map(|()| true))
    }

    pub(super) fn add(
        &self,
        name: &str,
        amount: i32,
        ttl: Duration,
        quota: Quota,
    ) -> Admitted<Count> {
        let old = self.get(name)?;
        let before = old.as_ref().and_then(|old| old.value.first_chunk().copied());
        let total = before.map_or(0, i64::from_be_bytes).saturating_add(amount.into());
        let expires_at = old.as_ref().map_or(self.now + millis(ttl), |old| old.expires_at);

        let new = Row { value: total.to_be_bytes().into(), expires_at, due_at: None };
        let expires_in = Duration::from_millis(expires_at.abs_diff(self.now));
        Ok(self.put(name, old.as_ref(), &new, quota)?.map(|()| Count { total, expires_in }))
    }

    pub(super) fn claim(&self, limit: u32, lease: Duration) -> Result<Vec<String>> {
        self.sweep()?;
        // SQLite plans a statement anew each time that a bare `LIMIT ?` is bound.
        let mut select = self.connection.prepare_cached(
            "SELECT name FROM toolgrain_records
             WHERE space = ?1 AND due_at <= ?2 AND expires_at > ?2 ORDER BY due_at LIMIT ?3 + 0",
        )?;
        let due = select.query_map(params![self.space, self.now, limit], |row| row.get(0))?;
        let names = due.collect::<Result<Vec<String>>>()?;

        let mut postpone = self.connection.prepare_cached(
            "UPDATE toolgrain_records SET due_at = ? WHERE space = ? AND name = ?",
        )?;
        for name in &names {
            postpone.execute(params![self.now + millis(lease), self.space, name])?;
        }
        Ok(names)
    }

    /// `old` is the live record of that name.
    fn put(&self, name: &str, old: Option<&Row>, new: &Row, quota: Quota) -> Admitted<()> {
        let size = |row: &Row| (name.len() + row.value.len()) as u64;
        // Expired records count until they are swept, so only a full sweep justifies a refusal.
        loop {
            let swept = self.sweep()?;
            match quota.admit(self.space, self.usage()?, old.map(size), size(new)) {
                Ok(()) => break,
                Err(refusal) if swept < SWEEP => return Ok(Err(refusal)),
                Err(_) => {}
            }
        }
        let mut upsert = self.connection.prepare_cached(
            "INSERT INTO toolgrain_records VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET size = ?3, expires_at = ?4, due_at = ?5, value = ?6",
        )?;
        let Row { value, expires_at, due_at } = new;
        upsert.execute(params![self.space, name, size(new) as i64, expires_at, due_at, value])?;
        Ok(Ok(()))
    }

    fn delete(&self, name: &str) -> Result<()> {
        let sql = "DELETE FROM toolgrain_records WHERE space = ? AND name = ?";
        self.connection.prepare_cached(sql)?.execute([self.space, name]).map(drop)
    }

    /// It sweeps every space, so that one that is no longer used empties too.
    fn sweep(&self) -> Result<usize> {
        let mut delete = self.connection.prepare_cached(
            "DELETE FROM toolgrain_records WHERE rowid IN
             (SELECT rowid FROM toolgrain_records WHERE expires_at <= ? LIMIT ? + 0)",
        )?;
        delete.execute([self.now, SWEEP as i64])
    }

    fn usage(&self) -> Result<Usage> {
        let sql = "SELECT records, bytes FROM toolgrain_usage WHERE space = ?";
        let usage = self.connection.prepare_cached(sql)?.query_row([self.space], |row| {
            let (records, bytes): (i64, i64) = (row.get(0)?, row.get(1)?);
            Ok(Usage { records: records as u64, bytes: bytes as u64 })
        });
        Ok(usage.optional()?.unwrap_or_default())
    }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis() as i64
}
