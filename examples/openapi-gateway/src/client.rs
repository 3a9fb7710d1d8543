//! The HTTP client that takes the tools' requests.

use std::time::Duration;

use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use rustls::crypto::aws_lc_rs;
use toolgrain_core::{BoxError, Group};
use toolgrain_openapi::Tools;

/// Shorter than servers keep an idle connection, so that no request is written to a closing one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

pub fn connect(tools: Tools, base_url: &str) -> Result<Group, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    let mut client = Client::builder(TokioExecutor::new());
    client.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
    // Plain HTTP must work on a machine that has no root certificates.
    if !base_url.trim().to_ascii_lowercase().starts_with("https:") {
        return Ok(tools.into_group(client.build(tcp)));
    }
    tcp.enforce_http(false);
    let tls = HttpsConnectorBuilder::new()
        .with_provider_and_native_roots(aws_lc_rs::default_provider())?
        .https_only()
        .enable_http1();
    Ok(tools.into_group(client.build(tls.wrap_connector(tcp))))
}
