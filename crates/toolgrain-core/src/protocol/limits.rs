//! The limits of a server.

use std::time::Duration;

/// A request or a reply of up to this size is small. Small requests have memory of their own.
pub(crate) const SMALL_BYTES: usize = 16 << 10;

/// The limits in force, for adapters to read. Each is set by the [`ServerBuilder`](crate::ServerBuilder)
/// method of its name, and a refusal names it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The size of one message.
    pub max_message_bytes: usize,
    /// The messages in one batch.
    pub max_batch_len: usize,
    /// The calls running on the server and its forks.
    pub max_running_calls: usize,
    /// The calls running on one message connection.
    pub max_concurrent_calls: usize,
    /// The waiting requests, and likewise the unsent replies, of one message connection.
    pub max_queued_bytes: usize,
    /// The memory that the server and its forks hold for requests, calls and replies.
    pub max_held_bytes: usize,
    /// The most items on one page of a list.
    pub page_size: usize,
    /// The rounds of questions in one call.
    pub max_rounds: usize,
    /// The questions that running calls wait on, on the server and its forks.
    pub max_open_questions: usize,
    /// Those of one signed-in caller.
    pub max_open_questions_per_caller: usize,
    /// The streams of notices that are open on the server and its forks.
    pub max_streams: usize,
    /// Those of one signed-in caller.
    pub max_streams_per_caller: usize,
    /// The resources that one stream follows.
    pub max_subscriptions: usize,
    /// The sessions that keep subscriptions or a log level in the store.
    pub max_stored_sessions: usize,
    /// The time that a user has to answer a question.
    pub answer_timeout: Duration,
    /// The time that a cancelled call has to return.
    pub grace_period: Duration,
    /// The time that calls have to finish once the server closes.
    pub shutdown_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_message_bytes: 4 << 20,
            max_batch_len: 100,
            max_running_calls: 1024,
            max_concurrent_calls: 256,
            max_queued_bytes: 4 << 20,
            max_held_bytes: 256 << 20,
            page_size: 1000,
            max_rounds: 10,
            max_open_questions: 2048,
            max_open_questions_per_caller: 256,
            max_streams: 8000,
            max_streams_per_caller: 64,
            max_subscriptions: 256,
            max_stored_sessions: 100_000,
            answer_timeout: Duration::from_secs(600),
            grace_period: Duration::from_secs(10),
            shutdown_timeout: Duration::from_secs(15),
        }
    }
}

impl Limits {
    pub(crate) fn check(&self, mistakes: &mut Vec<String>) {
        let counts = [
            ("max_message_bytes", self.max_message_bytes),
            ("max_batch_len", self.max_batch_len),
            ("max_running_calls", self.max_running_calls),
            ("max_concurrent_calls", self.max_concurrent_calls),
            ("max_queued_bytes", self.max_queued_bytes),
            ("max_open_questions", self.max_open_questions),
            ("max_open_questions_per_caller", self.max_open_questions_per_caller),
            ("max_streams", self.max_streams),
            ("max_streams_per_caller", self.max_streams_per_caller),
            ("max_subscriptions", self.max_subscriptions),
            ("max_stored_sessions", self.max_stored_sessions),
            ("page_size", self.page_size),
        ];
        mistakes.extend(
            counts
                .iter()
                .filter(|(_, limit)| *limit == 0)
                .map(|(name, _)| format!("`{name}` must be at least 1")),
        );
        if self.max_held_bytes < self.max_message_bytes {
            mistakes.push("`max_held_bytes` must be at least `max_message_bytes`".into());
        }
    }
}
