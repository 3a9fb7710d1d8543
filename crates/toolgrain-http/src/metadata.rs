//! The protected resource metadata of RFC 9728, by which a client finds where to sign in.

use bytes::Bytes;
use http::{Method, StatusCode, Uri};
use serde_json::json;
use toolgrain_core::adapter::Protection;

use crate::{
    body::{self, HttpResponse},
    refusal::Refusal,
};

/// Where a protected resource's metadata is: at the root followed by the resource's path, or under
/// a nested router's own prefix.
pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

pub(crate) struct Metadata {
    origin: String,
    /// With no final slash.
    resource_path: String,
    pub(crate) path: String,
    document: Bytes,
}

impl Metadata {
    /// `None` when there is no authorization server to name.
    pub(crate) fn of(protection: &Protection) -> Option<Self> {
        let resource = protection.resource.as_deref()?;
        if protection.authorization_servers.is_empty() {
            return None;
        }
        let mut document = json!({
            "resource": resource,
            "authorization_servers": protection.authorization_servers,
            "bearer_methods_supported": ["header"],
        });
        let scopes = protection.scopes_to_request(&protection.required_scopes);
        if !scopes.is_empty() {
            document["scopes_supported"] = json!(scopes);
        }
        let url: Uri = resource.parse().ok()?;
        let resource_path = url.path().trim_end_matches('/').to_owned();
        Some(Self {
            origin: format!("{}://{}", url.scheme()?, url.authority()?),
            path: format!("{METADATA_PATH}{resource_path}"),
            resource_path,
            document: document.to_string().into(),
        })
    }

    /// The URL for a challenge. It comes from the configuration alone, never from a request.
    pub(crate) fn url(&self, nested_at: Option<&str>) -> String {
        let Some(prefix) = nested_at else { return format!("{}{}", self.origin, self.path) };
        // The resource may be a parent of the endpoint, such as the root. Otherwise a proxy rewrites
        // paths, or the prefix has a parameter, and the resource is the endpoint's public address.
        let is_below_resource = !prefix.contains('{')
            && prefix
                .strip_prefix(&self.resource_path)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let prefix = if is_below_resource { prefix } else { &self.resource_path };
        format!("{}{}{METADATA_PATH}", self.origin, prefix.trim_end_matches('/'))
    }

    pub(crate) fn respond(&self, method: &Method) -> Result<HttpResponse, Refusal> {
        match *method {
            Method::GET | Method::HEAD => Ok(body::json(StatusCode::OK, self.document.clone())),
            _ => Err(Refusal::method_not_allowed("GET, HEAD")),
        }
    }
}
