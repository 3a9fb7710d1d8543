//! What travels on the wire: messages in, responses out, and the revisions that shape them.

pub(crate) mod auth_error;
pub(crate) mod content;
pub(crate) mod content_serde;
mod envelope;
pub(crate) mod error;
pub(crate) mod handshake;
pub(crate) mod id;
pub(crate) mod json;
pub(crate) mod limits;
pub(crate) mod listing;
pub(crate) mod log_level;
pub(crate) mod message;
pub(crate) mod method;
pub(crate) mod panic;
pub(crate) mod parse_error;
pub(crate) mod response;
pub(crate) mod revision;
pub(crate) mod scan;
pub(crate) mod tree_cost;
pub(crate) mod uri;

/// Any error.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The text of `error` and of each of its causes.
pub(crate) fn with_causes(error: &BoxError) -> String {
    let first: &dyn std::error::Error = &**error;
    let causes = std::iter::successors(Some(first), |cause| (*cause).source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The keys that the protocol reserves in `_meta`.
pub(crate) mod meta_key {
    pub(crate) const REVISION: &str = "io.modelcontextprotocol/protocolVersion";
    pub(crate) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub(crate) const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub(crate) const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
    pub(crate) const PROGRESS_TOKEN: &str = "progressToken";
}
