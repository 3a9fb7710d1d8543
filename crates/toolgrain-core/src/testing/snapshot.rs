//! What a server publishes, in a form to keep in a file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::Error as _};
use serde_json::{Value, json};

use super::client::Client;
use crate::{
    protocol::{error::ProtocolError, method},
    registry::page::WithUnlisted,
};

/// The version of the JSON that [`Snapshot::to_json`] writes.
const FORMAT: u64 = 1;

/// All that a server publishes to one client. Keep it in a file, and [`compare`](Self::compare)
/// it with a later one.
///
/// ```
/// use toolgrain_core::{Server, Tool, testing::{Client, Snapshot}};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), toolgrain_core::BoxError> {
/// let clock = || Server::builder("clock", "1.0.0").tool(Tool::new("now", || async { "noon" }));
/// let saved = Client::new(clock().build()?).snapshot().await?.to_json();
///
/// let server = clock().tool(Tool::new("today", || async { "Monday" })).build()?;
/// let current = Client::new(server).snapshot().await?;
/// Snapshot::from_json(&saved)?.compare(&current).assert_compatible();
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot(pub(super) Published);

/// The items of a list, by name or URI.
pub(super) type Listing = BTreeMap<String, Value>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Published {
    format: u64,
    pub(super) revision: String,
    pub(super) capabilities: Value,
    pub(super) instructions: Option<String>,
    pub(super) tools: Listing,
    pub(super) resources: Listing,
    pub(super) templates: Listing,
    pub(super) prompts: Listing,
}

impl Snapshot {
    /// The snapshot as indented JSON with sorted keys. The same server always gives the same text.
    pub fn to_json(&self) -> String {
        let mut file = json!(self.0);
        // Another crate may turn on serde_json's `preserve_order`, which must not change the text.
        file.sort_all_objects();
        format!("{file:#}\n")
    }

    /// Reads what [`to_json`](Self::to_json) wrote, also after an editor has added a byte order
    /// mark or changed the line ends.
    ///
    /// # Errors
    ///
    /// When the text is not a snapshot, or is in a format that this version does not know.
    pub fn from_json(text: &str) -> Result<Self, serde_json::Error> {
        let file: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        match file.get("format") {
            Some(format) if *format == FORMAT => serde_json::from_value(file).map(Self),
            Some(format) => Err(serde_json::Error::custom(format!(
                "the snapshot is in format {format}, and this version of Toolgrain reads format {FORMAT}"
            ))),
            None => Err(serde_json::Error::custom("this is not a snapshot: it has no `format`")),
        }
    }
}

impl Client {
    /// The server's capabilities, instructions, tools, resources, templates and prompts, as this
    /// client sees them with its identity and its revision. Tools that a plugin keeps out of the
    /// list are there too, since clients call them.
    ///
    /// # Errors
    ///
    /// When the server refuses one of the requests, as a protected one does with no identity.
    pub async fn snapshot(&self) -> Result<Snapshot, ProtocolError> {
        let about = if self.revision.has_handshake() {
            self.request(method::INITIALIZE, self.initialize_params()).await?.result
        } else {
            self.request(method::DISCOVER, json!({})).await?.result
        };
        let list = |capability: &str, method, member, key| {
            let is_offered = about["capabilities"].get(capability).is_some();
            async move {
                if is_offered {
                    self.every_page(method, member, key).await
                } else {
                    Ok(Listing::new())
                }
            }
        };
        Ok(Snapshot(Published {
            format: FORMAT,
            revision: self.revision.to_string(),
            capabilities: about["capabilities"].clone(),
            instructions: about["instructions"].as_str().map(str::to_owned),
            tools: list("tools", "tools/list", "tools", "name").await?,
            resources: list("resources", "resources/list", "resources", "uri").await?,
            templates: list(
                "resources",
                "resources/templates/list",
                "resourceTemplates",
                "uriTemplate",
            )
            .await?,
            prompts: list("prompts", "prompts/list", "prompts", "name").await?,
        }))
    }

    /// The items under `member` in each page of `method`, by their `key`.
    async fn every_page(
        &self,
        method: &str,
        member: &str,
        key: &str,
    ) -> Result<Listing, ProtocolError> {
        let (mut items, mut params) = (Listing::new(), json!({}));
        let mut client = self.clone();
        client.extensions.insert(WithUnlisted);
        loop {
            let page = client.request(method, params).await?.result;
            for item in page[member].as_array().into_iter().flatten() {
                items.insert(item[key].as_str().unwrap_or_default().to_owned(), item.clone());
            }
            let Some(cursor) = page["nextCursor"].as_str() else { return Ok(items) };
            params = json!({ "cursor": cursor });
        }
    }
}
