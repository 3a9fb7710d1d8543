//! The settings, from environment variables. None is required.

use std::env::{self, VarError};

use axum::http::uri::Authority;
use toolgrain_core::{Auth, BoxError};
use toolgrain_oauth::{IntrospectionVerifier, JwtVerifier};

pub struct Settings {
    pub database: String,
    /// The name by which clients reach the app through a proxy that ends TLS.
    pub public_host: Option<String>,
    issuer: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
}

impl Settings {
    pub fn from_env() -> Result<Self, BoxError> {
        let public_host = variable("NOTES_HOST")?;
        if public_host.as_ref().is_some_and(|host| host.parse::<Authority>().is_err()) {
            return Err("NOTES_HOST must be a host with no scheme, as in notes.example.com".into());
        }
        Ok(Self {
            database: variable("NOTES_DATABASE")?.unwrap_or("notes.db".into()),
            public_host,
            issuer: variable("NOTES_ISSUER")?,
            client_id: variable("NOTES_CLIENT_ID")?,
            client_secret: variable("NOTES_CLIENT_SECRET")?,
        })
    }

    /// How users sign in, if they do.
    pub fn auth(&self, local_url: &str) -> Result<Option<Auth>, BoxError> {
        let resource = match &self.public_host {
            Some(host) => format!("https://{host}/mcp"),
            None => local_url.to_owned(),
        };
        match (&self.issuer, &self.client_id, &self.client_secret) {
            (None, None, None) => Ok(None),
            (Some(issuer), None, None) => Ok(Some(Auth::new(resource, JwtVerifier::new(issuer)?))),
            (Some(issuer), Some(id), Some(secret)) => {
                Ok(Some(Auth::new(resource, IntrospectionVerifier::new(issuer, id, secret)?)))
            }
            _ => {
                Err("introspection needs NOTES_ISSUER, NOTES_CLIENT_ID and NOTES_CLIENT_SECRET"
                    .into())
            }
        }
    }
}

/// An empty value is an error: a script that fails to fill one in must not turn sign-in off.
fn variable(name: &str) -> Result<Option<String>, BoxError> {
    match env::var(name) {
        Ok(value) if value.is_empty() => Err(format!("{name} is set but empty").into()),
        Ok(value) => Ok(Some(value)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(format!("{name} is not UTF-8").into()),
    }
}
