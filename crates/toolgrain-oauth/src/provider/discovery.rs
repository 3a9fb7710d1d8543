//! Finding a provider's endpoints from its issuer, by RFC 8414 and OpenID Connect Discovery.

use serde_json::Value;

use super::{Client, ProviderUrl};
use crate::error::ProviderError;

/// The URL under `field` in the first metadata document that is this issuer's and has one.
pub(crate) async fn discover(
    client: &Client,
    issuer: &str,
    field: &'static str,
) -> Result<ProviderUrl, ProviderError> {
    let issuer_url = ProviderUrl::parse_issuer(issuer).map_err(ProviderError::new)?;
    let mut failures = Vec::new();
    for location in locations(&issuer_url) {
        let location = ProviderUrl::parse("issuer", &location).map_err(ProviderError::new)?;
        match read_endpoint(client, &location, issuer, field).await {
            Ok(endpoint) => return Ok(endpoint),
            Err(failure) => failures.push(failure.to_string()),
        }
    }
    Err(ProviderError::new(format!("discovery failed: {}", failures.join("; "))))
}

/// Where the metadata may be, in the order in which MCP clients look.
fn locations(issuer: &ProviderUrl) -> Vec<String> {
    let origin = issuer.origin();
    let path = issuer.uri().path().trim_end_matches('/');
    let mut locations = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    locations.dedup();
    locations
}

async fn read_endpoint(
    client: &Client,
    location: &ProviderUrl,
    issuer: &str,
    field: &'static str,
) -> Result<ProviderUrl, ProviderError> {
    let metadata = client.get(location).await?;
    let unusable = |reason: String| ProviderError::new(format!("{location}: {reason}"));
    let text = |field: &str| {
        let text = metadata.get(field).and_then(Value::as_str);
        text.ok_or_else(|| unusable(format!("the metadata has no `{field}`")))
    };

    let named = text("issuer")?;
    if named != issuer {
        let named: String = named.chars().take(256).collect();
        return Err(unusable(format!("the metadata is for the issuer {named:?}, not {issuer:?}")));
    }
    let endpoint =
        ProviderUrl::parse(field, text(field)?).map_err(|error| unusable(error.to_string()))?;
    // A provider elsewhere has no business pointing us at this machine's own services.
    if endpoint.is_loopback() && !location.is_loopback() {
        return Err(unusable(format!("`{field}` is on loopback, and the issuer is not")));
    }
    Ok(endpoint)
}
