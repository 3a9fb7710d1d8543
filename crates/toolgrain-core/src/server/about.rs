//! What the server says about itself: `initialize`, `server/discover` and `ping`.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::{
    call::request::Request,
    protocol::{
        error::ProtocolError,
        handshake::Handshake,
        json::{self, Writer},
        meta_key,
        method::{self, MethodInfo},
        response::Response,
        revision::Revision,
    },
    registry::table::{Capability, CapabilityKind, Incoming, MethodEntry, MethodTable, Plan},
};

pub(super) struct About {
    /// The name, the version, and what else describes the server.
    pub(super) info: Map<String, Value>,
    pub(super) instructions: Option<String>,
}

impl About {
    /// The `_meta` member that names the server in each result.
    pub(super) fn server_info_meta(&self) -> String {
        let info = json!({ "name": self.info["name"], "version": self.info["version"] });
        format!(r#""{}":{info}"#, meta_key::SERVER_INFO)
    }

    /// Adds the three methods, which name the capabilities that `table` has by now.
    pub(super) fn register(self: &Arc<Self>, table: &mut MethodTable) {
        let with_handshake = Revision::OLDEST..=Revision::LAST_WITH_HANDSHAKE;
        let ping = MethodEntry::new(MethodInfo::plain(method::PING), |incoming| {
            Ok(Plan::Reply(incoming.request.reply(|_| {})))
        });
        table.add_method(ping.only_in(with_handshake.clone()));

        let (about, capabilities) = (self.clone(), table.capabilities().to_vec());
        let initialize = MethodEntry::new(MethodInfo::plain(method::INITIALIZE), move |incoming| {
            about.initialize(&incoming, &capabilities).map(Plan::Reply)
        });
        table.add_method(initialize.only_in(with_handshake));

        let (about, capabilities) = (self.clone(), table.capabilities().to_vec());
        let discover = MethodEntry::new(MethodInfo::plain(method::DISCOVER), move |incoming| {
            Ok(Plan::Reply(about.discover(&incoming.request, &capabilities)))
        });
        table.add_method(discover.only_in(Revision::V2026_07_28..=Revision::LATEST));
    }

    fn initialize(
        &self,
        Incoming { message, request, .. }: &Incoming<'_>,
        capabilities: &[Capability],
    ) -> Result<Response, ProtocolError> {
        let Some(Handshake { revision, .. }) = Handshake::of(message) else {
            return Err(ProtocolError::invalid_params(
                "`params.protocolVersion` must be a string.",
            ));
        };
        Ok(request.reply(|out| {
            out.key("protocolVersion").string(revision.as_str());
            out.key("serverInfo").value(&revision.known_fields(&self.info).into());
            self.write_offer(out, &advertised(capabilities, revision, request.session.is_some()));
        }))
    }

    fn discover(&self, request: &Request, capabilities: &[Capability]) -> Response {
        let meta = Map::from_iter([(meta_key::SERVER_INFO.to_owned(), self.info.clone().into())]);
        request.reply_with_meta("complete", Some(&meta), |out| {
            out.key("supportedVersions").value(&Revision::names());
            self.write_offer(out, &advertised(capabilities, request.revision, true));
            request.list_cache().write(out, request.revision);
        })
    }

    fn write_offer(&self, out: &mut Writer, capabilities: &Value) {
        out.key("capabilities").value(capabilities);
        if let Some(instructions) = &self.instructions {
            out.key("instructions").string(instructions);
        }
    }
}

fn advertised(capabilities: &[Capability], revision: Revision, can_push: bool) -> Value {
    let mut all = json!({});
    for Capability { name, settings, kind, .. } in
        capabilities.iter().filter(|it| it.since <= revision)
    {
        match kind {
            CapabilityKind::Extension => all["extensions"][name] = settings.clone(),
            CapabilityKind::Plain => all[name] = settings.clone(),
            CapabilityKind::Pushed if can_push => {
                let mut merged = json::object(all[name].take());
                merged.extend(json::object(settings.clone()));
                all[name] = merged.into();
            }
            CapabilityKind::Pushed => {}
        }
    }
    all
}
