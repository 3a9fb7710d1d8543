//! The `Host` check, which keeps a web page from reaching a local server by DNS rebinding.

use std::{borrow::Cow, net::Ipv6Addr, sync::Arc};

use http::{StatusCode, header::HOST, request::Parts};
use toolgrain_core::{ErrorCode, ProtocolError, Response, adapter::catch};
use toolgrain_transport::Endpoint;

use crate::refusal::Refusal;

const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
const MAX_LOGGED_BYTES: usize = 300;

pub(crate) type Predicate = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// A host and its port, with nothing else.
pub(crate) struct Host<'a> {
    name: Cow<'a, str>,
    port: Option<u16>,
}

impl<'a> Host<'a> {
    // `http`'s `Authority` also takes a user name, a wildcard, and a port that is no number.
    pub(crate) fn parse(text: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        let (name, port) = match text.bytes().rposition(|byte| byte == b':') {
            Some(at) if !text.ends_with(']') => (&text[..at], Some(&text[at + 1..])),
            _ => (text, None),
        };
        let port = match port {
            Some(digits) if digits.starts_with('+') => return None,
            digits => digits.map(str::parse).transpose().ok()?,
        };
        let is_name_byte =
            |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
        let is_plain = match name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(address) => address.parse::<Ipv6Addr>().is_ok(),
            None => !name.is_empty() && name.bytes().all(is_name_byte),
        };
        is_plain.then(|| Self { name: name.into(), port })
    }

    pub(crate) fn into_owned(self) -> Host<'static> {
        Host { name: self.name.into_owned().into(), port: self.port }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn port(&self) -> Option<u16> {
        self.port
    }

    // Behind a proxy that ends TLS, the scheme is unknown, so either default port may be meant.
    fn has_default_port(&self) -> bool {
        matches!(self.port(), None | Some(80 | 443))
    }

    fn is(&self, other: &Host<'_>) -> bool {
        let same_port = match (self.port(), other.port()) {
            (Some(one), Some(another)) => one == another,
            _ => self.has_default_port() && other.has_default_port(),
        };
        same_port && self.name().eq_ignore_ascii_case(other.name())
    }
}

pub(crate) struct AllowedHosts {
    /// `None` is the default: the loopback names, on any port.
    pub(crate) list: Option<Vec<Host<'static>>>,
    pub(crate) predicate: Option<Predicate>,
}

impl AllowedHosts {
    pub(crate) fn check(&self, request: &Parts, endpoint: &dyn Endpoint) -> Result<(), Refusal> {
        let in_url = request.uri.authority().map(|authority| authority.as_str().as_bytes());
        let in_headers = request.headers.get_all(HOST).into_iter().map(|host| host.as_bytes());
        let mut named = in_url.into_iter().chain(in_headers);
        // A request with no host has the empty one, which is never allowed.
        let first = named.next().unwrap_or_default();
        for text in std::iter::once(first).chain(named) {
            let is_allowed = match Host::parse(text) {
                Some(host) => self.lists(&host) || self.ask_predicate(&host, endpoint)?,
                None => false,
            };
            if !is_allowed {
                let host = loggable(text);
                tracing::warn!(?host, "refused a request whose host is not in `allowed_hosts`");
                let text = "The request's host is not one of the server's `allowed_hosts`.";
                return Err(Refusal::invalid(StatusCode::FORBIDDEN, text));
            }
        }
        Ok(())
    }

    fn lists(&self, host: &Host<'_>) -> bool {
        match &self.list {
            Some(list) => list.iter().any(|allowed| allowed.is(host)),
            None => LOOPBACK_NAMES.iter().any(|name| name.eq_ignore_ascii_case(host.name())),
        }
    }

    fn ask_predicate(&self, host: &Host<'_>, endpoint: &dyn Endpoint) -> Result<bool, Refusal> {
        let Some(allows) = &self.predicate else { return Ok(false) };
        let text = match host.port().filter(|_| !host.has_default_port()) {
            Some(port) => format!("{}:{port}", host.name()),
            None => host.name().to_owned(),
        };
        catch(|| allows(&text.to_ascii_lowercase())).map_err(|panic| {
            endpoint.report(format!("`allow_host_if` {panic}").into());
            let text = "The server failed to check the request's host.";
            let error = ProtocolError::new(ErrorCode::INTERNAL_ERROR, text);
            Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, Response::refusal(None, error))
        })
    }
}

/// A refused host or origin, cut short, and without the password that may stand before an `@`.
pub(super) fn loggable(sent: &[u8]) -> String {
    let at = sent.iter().rposition(|byte| *byte == b'@').unwrap_or(0);
    String::from_utf8_lossy(&sent[at..sent.len().min(at + MAX_LOGGED_BYTES)]).into_owned()
}
