//! The methods that are about the connection itself. All others are in a server's table.

pub(crate) const CANCELLED: &str = "notifications/cancelled";
pub(crate) const DISCOVER: &str = "server/discover";
pub(crate) const INITIALIZE: &str = "initialize";
pub(crate) const PING: &str = "ping";
/// Stands for the opening of a session's stream, for which the protocol has no message.
pub(crate) const SESSION_STREAM: &str = "toolgrain/session_stream";

/// What a method has declared of itself, for the checks that every method gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MethodInfo {
    /// The method's name.
    pub name: &'static str,
    /// The parameter that names what it acts on. Over HTTP, `Mcp-Name` repeats it.
    pub target_key: Option<&'static str>,
    /// Whether it can stop to ask the client a question.
    pub can_ask: bool,
    /// Whether it can send notifications besides progress.
    pub streams: bool,
}

impl MethodInfo {
    pub(crate) const fn plain(name: &'static str) -> Self {
        Self { name, target_key: None, can_ask: false, streams: false }
    }

    /// A method that runs the definition which `target_key` names, and lets it ask.
    pub(crate) const fn calling(name: &'static str, target_key: &'static str) -> Self {
        Self { target_key: Some(target_key), can_ask: true, ..Self::plain(name) }
    }
}
