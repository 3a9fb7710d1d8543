//! The settings, from environment variables. With none, the server is open, to loopback only.

use std::{
    ffi::OsString,
    fmt::Display,
    num::{NonZeroU32, NonZeroUsize},
    str::FromStr,
};

use axum::http::Uri;
use toolgrain_core::BoxError;

const DEFAULT_CALLS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(600).unwrap();

// Not `Debug`: it holds secrets.
pub struct Config {
    /// `PUBLIC_URL`: where clients reach the endpoint, and so the audience of their tokens.
    pub url: String,
    /// The host of `PUBLIC_URL`, which is then the only one allowed.
    pub public_host: Option<String>,
    /// `OAUTH_ISSUER`: whose JWTs the server takes.
    pub issuer: Option<String>,
    /// `ALLOWED_ORIGINS`: the web origins whose pages may call.
    pub origins: Vec<String>,
    /// `STATE_KEYS`: the secrets that replicas share, of which the first seals.
    pub state_keys: Vec<String>,
    /// `REDIS_URL`: where replicas share the rate limit's counts, memos, tasks, and what sessions send.
    pub redis_url: Option<String>,
    /// `STATE_FILE`: where one process keeps the same through a restart, in place of Redis.
    pub state_file: Option<String>,
    /// `CALLS_PER_MINUTE`: each caller's requests, of any method.
    pub calls_per_minute: NonZeroU32,
    /// `PAGE_SIZE`: the most items on one page of a list.
    pub page_size: Option<NonZeroUsize>,
    /// Whether `OTEL_EXPORTER_OTLP_ENDPOINT` is set. OpenTelemetry reads its variables itself.
    pub has_collector: bool,
}

impl Config {
    pub fn read(env: impl Fn(&str) -> Option<OsString>, local_url: &str) -> Result<Self, BoxError> {
        let env = Env(env);
        let public_url = env.get::<String>("PUBLIC_URL")?;
        let issuer = env.get("OAUTH_ISSUER")?;
        if public_url.is_some() && issuer.is_none() {
            return Err("PUBLIC_URL needs OAUTH_ISSUER, or anyone could call".into());
        }
        Ok(Self {
            public_host: public_url.as_deref().map(host_of).transpose()?,
            url: public_url.unwrap_or_else(|| local_url.to_owned()),
            issuer,
            origins: env.list("ALLOWED_ORIGINS")?,
            state_keys: env.list("STATE_KEYS")?,
            redis_url: env.get("REDIS_URL")?,
            state_file: env.get("STATE_FILE")?,
            calls_per_minute: env.get("CALLS_PER_MINUTE")?.unwrap_or(DEFAULT_CALLS_PER_MINUTE),
            page_size: env.get("PAGE_SIZE")?,
            has_collector: env.get::<Uri>("OTEL_EXPORTER_OTLP_ENDPOINT")?.is_some(),
        })
    }
}

fn host_of(url: &str) -> Result<String, &'static str> {
    let url = url.parse::<Uri>().ok().filter(|url| url.scheme().is_some());
    let host = url.as_ref().and_then(Uri::authority).map(ToString::to_string);
    host.ok_or("PUBLIC_URL must be a URL, such as https://mcp.example.com/mcp")
}

struct Env<F>(F);

impl<F: Fn(&str) -> Option<OsString>> Env<F> {
    /// An empty variable counts as unset. An error never quotes the value, which may be a secret.
    fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, String> {
        let Some(value) = self.0(name).filter(|value| !value.is_empty()) else { return Ok(None) };
        let text = value.to_str().ok_or_else(|| format!("{name} is not UTF-8"))?;
        text.parse().map(Some).map_err(|error| format!("{name} is not valid: {error}"))
    }

    fn list(&self, name: &str) -> Result<Vec<String>, String> {
        let text = self.get::<String>(name)?;
        Ok(text.iter().flat_map(|text| text.split(',')).map(|item| item.trim().into()).collect())
    }
}
