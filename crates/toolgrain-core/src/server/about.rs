//! What the server says about itself: `initialize` and `server/discover`.

use serde_json::{Map, Value, json};

use super::request::Request;
use crate::{
    Response, Revision,
    catalog::Offers,
    protocol::{json::Writer, meta_key, revision::Feature},
};

pub(super) struct About {
    pub(super) name: String,
    info: Map<String, Value>,
    instructions: Option<String>,
    /// The `_meta` member that names the server in each result, serialized once.
    pub(super) signature: String,
}

impl About {
    pub(super) fn new(
        name: String,
        version: String,
        mut info: Map<String, Value>,
        instructions: Option<String>,
    ) -> Self {
        let signature = format!(
            r#""{}":{}"#,
            meta_key::SERVER_INFO,
            json!({ "name": name, "version": version })
        );
        info.extend([("name".into(), name.clone().into()), ("version".into(), version.into())]);
        Self { name, info, instructions, signature }
    }

    pub(super) fn initialize(
        &self,
        request: &Request,
        offers: Offers,
        revision: Revision,
    ) -> Response {
        request.reply(|out| {
            out.key("protocolVersion").string(revision.as_str());
            out.key("serverInfo").value(&revision.known_fields(&self.info).into());
            self.write_offers(out, offers, revision, request.peer.is_some());
        })
    }

    pub(super) fn discover(&self, request: &Request, offers: Offers) -> Response {
        let meta = Map::from_iter([(meta_key::SERVER_INFO.to_owned(), self.info.clone().into())]);
        request.reply_with_meta("complete", Some(&meta), |out| {
            out.key("supportedVersions").value(&Revision::names());
            self.write_offers(out, offers, request.revision, false);
            request.server.list_cache().write(out, request.revision);
        })
    }

    fn write_offers(&self, out: &mut Writer, offers: Offers, revision: Revision, can_notify: bool) {
        let list = if offers.list_changes && can_notify { r#"{"listChanged":true}"# } else { "{}" };
        let capabilities = [
            ("tools", offers.tools, list),
            ("resources", offers.resources, list),
            ("prompts", offers.prompts, list),
            (
                "completions",
                offers.completions && revision.has(Feature::CompletionsCapability),
                "{}",
            ),
        ];
        out.key("capabilities").raw("{");
        for (name, _, settings) in capabilities.into_iter().filter(|(_, is_offered, _)| *is_offered)
        {
            out.key(name).raw(settings);
        }
        out.raw("}");
        if let Some(instructions) = &self.instructions {
            out.key("instructions").string(instructions);
        }
    }
}
