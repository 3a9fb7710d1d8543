//! Connections to the provider: TLS, through the environment's proxy if it has one.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use http::Uri;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::{
        legacy::connect::{HttpConnector, proxy::Tunnel},
        proxy::matcher::Matcher,
    },
    rt::TokioIo,
};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use toolgrain_core::BoxError;
use tower::{Service, ServiceExt};

/// Reads the system's root certificates, so it blocks.
pub(super) fn tls() -> Result<HttpsConnector<ProxyOrDirect>, BoxError> {
    let found = rustls_native_certs::load_native_certs();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(found.certs);
    if roots.is_empty() {
        let cause = found.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
        let advice = "install the system's CA certificates or set SSL_CERT_FILE";
        return Err(format!("found no root certificates{cause}: {advice}").into());
    }

    // Named here because rustls's own choice panics in a program that enables two back ends.
    let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let builder = HttpsConnectorBuilder::new().with_tls_config(config).https_only().enable_http1();
    Ok(builder.wrap_connector(ProxyOrDirect(Arc::new(Matcher::from_env()))))
}

pub(super) fn tcp() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector
}

/// Opens the stream that TLS runs over.
#[derive(Clone)]
pub(super) struct ProxyOrDirect(Arc<Matcher>);

impl Service<Uri> for ProxyOrDirect {
    type Response = TokioIo<TcpStream>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        let proxy = self.0.intercept(&target);
        Box::pin(async move {
            let Some(proxy) = proxy else {
                return Ok(tcp().oneshot(target).await?);
            };
            if proxy.uri().scheme_str() != Some("http") {
                return Err("the proxy in HTTPS_PROXY or ALL_PROXY is not an http:// one".into());
            }
            let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp());
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            Ok(tunnel.oneshot(target).await?)
        })
    }
}
