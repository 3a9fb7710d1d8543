//! What rmcp's server adds when its sessions are on.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::*;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::{Peer, RoleServer, tool, tool_router};
use workload::{Text, Touch};

use crate::{Bench, signer_form};

/// rmcp leaves it to the server to remember who follows which URI.
pub type Followers = Mutex<HashMap<String, Vec<Peer<RoleServer>>>>;

/// It keeps nothing for a client to resume a call with, since Toolgrain does not either.
pub fn manager() -> Arc<LocalSessionManager> {
    let mut manager = LocalSessionManager::default();
    manager.session_config.sse_retry = None;
    manager.session_config.completed_cache_ttl = Duration::ZERO;
    Arc::new(manager)
}

#[tool_router(router = session_tools, vis = "pub")]
impl Bench {
    /// Before 2026-07-28, a question is a request of the server's.
    #[tool(name = "sign")]
    async fn sign_in_session(
        &self,
        Parameters(input): Parameters<Text>,
        client: Peer<RoleServer>,
    ) -> Result<String, String> {
        let question = ServerRequest::ElicitRequest(signer_form());
        let answer = client.send_request(question).await.map_err(|error| error.to_string())?;
        let ClientResult::ElicitResult(ElicitResult { content: Some(form), .. }) = answer else {
            return Err("Nobody signed.".into());
        };
        Ok(input.signed_by(form["name"].as_str().ok_or("Nobody signed.")?))
    }

    #[tool]
    async fn touch(&self, Parameters(input): Parameters<Touch>) -> Result<String, String> {
        let followers = self.followers.lock().unwrap().get(&input.uri).cloned();
        for follower in followers.unwrap_or_default() {
            let notice = ResourceUpdatedNotificationParam::new(&input.uri);
            follower.notify_resource_updated(notice).await.map_err(|error| error.to_string())?;
        }
        Ok(input.uri)
    }
}
