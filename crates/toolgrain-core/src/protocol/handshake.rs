//! What a client says about itself.

use std::sync::Arc;

use jsonschema::json::Node as _;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    json,
    message::{Message, MessageKind},
    method,
    revision::Revision,
};

/// Capabilities are kept as a tree, many times their size. Larger ones count as none.
const MAX_CAPABILITIES_BYTES: usize = 64 << 10;

/// What an `initialize` request settles. A message connection keeps it, and passes it with each
/// later request through [`HandleOptions::handshake`](crate::HandleOptions::handshake).
#[derive(Clone, Debug)]
pub struct Handshake {
    pub(crate) revision: Revision,
    pub(crate) client: Arc<Client>,
}

impl Handshake {
    /// The handshake that `message` makes, if it is a well-formed `initialize` request.
    pub fn of(message: &Message) -> Option<Self> {
        let is_initialize = message.kind() == MessageKind::Request
            && message.method() == Some(method::INITIALIZE)
            && message.revision(None).is_ok_and(Revision::has_handshake);
        if !is_initialize {
            return None;
        }
        let revision = Revision::negotiate(&message.param("protocolVersion")?.as_string()?);
        let client = Client::read(message.param("clientInfo"), message.param("capabilities"));
        Some(Self { revision, client: Arc::new(client) })
    }

    /// The revision that the server answers with.
    pub fn revision(&self) -> Revision {
        self.revision
    }
}

/// The name and version that a client gives for itself. Nothing verifies them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClientInfo {
    /// The client program's name.
    pub name: String,
    /// Its version.
    #[serde(default)]
    pub version: String,
    /// Its name for people.
    pub title: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Client {
    pub(crate) info: Option<ClientInfo>,
    pub(crate) capabilities: Value,
}

impl Client {
    /// Whether it has the capability at this path, such as `["elicitation", "url"]`.
    pub(crate) fn declares(&self, capability: &[&str]) -> bool {
        capability.iter().fold(&self.capabilities, |it, key| &it[key]).is_object()
    }

    pub(crate) fn read(info: Option<json::Node<'_>>, capabilities: Option<json::Node<'_>>) -> Self {
        Self {
            info: info.and_then(|info| serde_json::from_slice(json::text(info)).ok()),
            capabilities: read_capabilities(capabilities),
        }
    }
}

pub(crate) fn read_capabilities(node: Option<json::Node<'_>>) -> Value {
    let node = node.filter(|node| json::text(*node).len() <= MAX_CAPABILITIES_BYTES);
    node.map(|node| node.to_value().into_owned()).unwrap_or_default()
}
