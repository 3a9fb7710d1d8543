//! Where Redis is, and how to reach it.

use std::{fmt, sync::Arc};

use redis::{ConnectionAddr, IntoConnectionInfo, ProtocolVersion, RedisConnectionInfo};
use tokio::net::TcpStream;
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{
        ClientConfig, RootCertStore,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, ServerName, pem::PemObject},
    },
};
use tokio_util::either::Either;
use toolgrain_core::BoxError;

/// It has no `Debug`, since it holds the password.
pub(super) struct Address {
    host: String,
    port: u16,
    pub(super) login: RedisConnectionInfo,
    tls: Option<TlsConnector>,
}

impl Address {
    /// `roots` is PEM, in place of the system's root certificates. Reading those blocks.
    pub(super) fn parse(url: &str, roots: Option<&[u8]>) -> Result<Self, BoxError> {
        // No error quotes the URL, since a mistyped one can have its password anywhere.
        const MALFORMED: &str = "a Redis URL looks like `redis://user:password@host:6379/0`, or \
            `rediss://…` for TLS, with special characters in the password percent-encoded";
        let mut url = redis::parse_redis_url(url).ok_or(MALFORMED)?;
        let uses_tls = matches!(url.scheme(), "rediss" | "valkeys");
        // An `@` past the host means that a `/`, `?` or `#` in the password ended the host early.
        let is_cut = url.fragment().is_some() || url.query().is_some_and(|q| q.contains('@'));
        if is_cut || url.scheme().ends_with("unix") {
            return Err(MALFORMED.into());
        }
        if roots.is_some() && !uses_tls {
            return Err("root certificates were given, so the URL must be a `rediss://` one".into());
        }

        // The redis crate's own TLS lets rustls choose a crypto back end, which panics in a program
        // that enables two. So it sees a plain URL, and is given a stream that is already encrypted.
        url.set_scheme("redis").map_err(|()| MALFORMED)?;
        let info = url.into_connection_info().map_err(|_| MALFORMED)?;
        let ConnectionAddr::Tcp(host, port) = info.addr().clone() else {
            return Err(MALFORMED.into());
        };
        let login = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        Ok(Self { host, port, login, tls: uses_tls.then(|| tls(roots)).transpose()? })
    }

    pub(super) async fn dial(&self) -> Result<Either<TcpStream, TlsStream<TcpStream>>, BoxError> {
        let tcp = TcpStream::connect((&*self.host, self.port)).await?;
        tcp.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return Ok(Either::Left(tcp)) };
        Ok(Either::Right(tls.connect(ServerName::try_from(self.host.clone())?, tcp).await?))
    }

    /// An error's text, with this address.
    pub(super) fn describe(&self, error: impl fmt::Display) -> String {
        let error = error.to_string();
        // A server that does not know a command quotes its arguments, which can be the password.
        let error = error.split(", with args").next().unwrap_or_default();
        format!("{self}: {error}")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redis at {}:{}", self.host, self.port)
    }
}

fn tls(pem: Option<&[u8]>) -> Result<TlsConnector, BoxError> {
    let (certificates, advice) = match pem {
        Some(pem) => (CertificateDer::pem_slice_iter(pem).flatten().collect(), "give them as PEM"),
        None => (
            rustls_native_certs::load_native_certs().certs,
            "install the system's CA certificates or set SSL_CERT_FILE",
        ),
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    if roots.is_empty() {
        return Err(format!("found no root certificates: {advice}").into());
    }
    let config = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}
