//! Log messages to the client.

use serde_json::{Value, json};

use super::context::Context;
use crate::protocol::{log_level::LogLevel, response::server_message};

/// For a session that has chosen none.
const USUAL_LEVEL: LogLevel = LogLevel::Info;
/// For a session whose choice cannot be read. A store that is down must not fail the call.
const LEVEL_IN_OUTAGE: LogLevel = LogLevel::Warning;

impl Context {
    /// Sends the client a log message, ahead of the result, if it wants those of this `level`. It
    /// waits while the client does not read; over HTTP, for up to `write_timeout`, after which the
    /// call is cancelled.
    ///
    /// It does nothing unless the server has [`client_logging`](crate::ServerBuilder::client_logging).
    /// Whoever calls can read `data`, so keep secrets out of it.
    ///
    /// ```
    /// use toolgrain_core::{Context, LogLevel};
    ///
    /// async fn import(context: Context) {
    ///     context.log(LogLevel::Warning, "Row 7 has no date, and was skipped.").await;
    /// }
    /// ```
    pub async fn log(&self, level: LogLevel, data: impl Into<Value>) {
        let data = data.into();
        // A handler that only logs must still yield, or its grace period could never end.
        tokio::task::coop::consume_budget().await;
        if self.log_level().await.is_some_and(|least| level >= least) {
            let message = server_message(None, "notifications/message", |out| {
                out.key("level").value(&json!(level)).key("data").value(&data);
                out.key("logger").string(&self.entry().key);
            });
            _ = self.send(message).await;
        }
    }

    /// The least level that the client wants, if it wants any.
    async fn log_level(&self) -> Option<LogLevel> {
        let request = self.request();
        if !request.may_log() {
            return None;
        }
        let Some(session) = request.callers_session() else { return request.log_level };
        let look_up = async || match session.preferences().await {
            Ok(preferences) => preferences.log_level.unwrap_or(USUAL_LEVEL),
            Err(_) => LEVEL_IN_OUTAGE,
        };
        Some(*self.session_log_level().get_or_init(look_up).await)
    }
}
