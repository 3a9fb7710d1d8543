//! A view as resources. Hosts keep a view by its URI, so that ends in a version of all that it is.

use std::{borrow::Cow, fs, sync::Arc, time::Duration};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toolgrain_core::{CacheHint, Group, Resource, ResourceContents, State, ToolError};

use super::{
    MIME_TYPE,
    view::{Source, View},
};

/// For a URI whose content never changes.
const FRESH_FOR: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Served {
    name: String,
    source: Source,
    policy: Value,
    /// As it was at start-up.
    first_uri: String,
    pub(super) is_public: bool,
}

impl Served {
    pub(super) fn new(view: View) -> (Arc<Self>, Group) {
        let View { name, source, policy, description, is_public, access } = view;
        let policy = json!(policy);
        let first_uri = uri_of(&name, &source, &policy);
        let served = Arc::new(Self { name, source, policy, first_uri, is_public });
        let name = &served.name;
        let mut current =
            Resource::new(&served.first_uri, name, read).meta("ui", served.policy.clone());
        if let Some(description) = description {
            current = current.description(description);
        }
        if !served.can_change() {
            current = current.cache(CacheHint::private(FRESH_FOR));
        }
        // An old conversation, or a host's old list of tools, still has an earlier URI.
        let any = Resource::template(format!("ui://{name}/{{version}}.html"), name, read);
        let resources = [current, any.unlisted()].map(|resource| resource.mime_type(MIME_TYPE));
        let group = resources.into_iter().fold(access.state(served.clone()), Group::resource);
        (served, group)
    }

    pub(super) fn can_change(&self) -> bool {
        matches!(self.source, Source::File(_))
    }

    pub(super) fn uri(&self) -> String {
        match self.can_change() {
            true => uri_of(&self.name, &self.source, &self.policy),
            false => self.first_uri.clone(),
        }
    }
}

fn uri_of(name: &str, source: &Source, policy: &Value) -> String {
    let digest = Sha256::new_with_prefix(policy.to_string());
    let digest = match source {
        Source::Embedded(html) => digest.chain_update(&**html),
        // A file that is missing now is reported when the view is read.
        Source::File(path) => digest.chain_update(fs::read(path).unwrap_or_default()),
    };
    format!("ui://{name}/{}.html", hex::encode(&digest.finalize()[..8]))
}

async fn read(State(view): State<Arc<Served>>) -> Result<ResourceContents, ToolError> {
    let html = match &view.source {
        Source::Embedded(html) => Cow::Borrowed(&**html),
        // Read in place, so that each reply is counted in memory before the next read begins.
        Source::File(path) => Cow::Owned(
            fs::read_to_string(path).map_err(|error| format!("cannot read {path:?}: {error}"))?,
        ),
    };
    // In a frame's `srcdoc`, a byte-order mark would be text before the doctype.
    let html = html.trim_start_matches('\u{feff}');
    Ok(ResourceContents::text("", html).meta("ui", view.policy.clone()))
}
