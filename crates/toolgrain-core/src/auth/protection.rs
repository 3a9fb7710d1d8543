//! How a server is protected, and the scopes that follow from it.

use super::identity::Identity;
use crate::protocol::auth_error::AuthError;

/// What adapters need to know of a protected server to challenge a caller and publish metadata.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Protection {
    /// The server's public URL, if it takes bearer tokens; `None` with
    /// [`Auth::external`](crate::Auth::external).
    pub resource: Option<String>,
    /// Who issues the tokens. With none, no metadata is published.
    pub authorization_servers: Vec<String>,
    /// The scopes that every signed-in caller must hold.
    pub required_scopes: Vec<String>,
    /// The scopes that clients are told to ask for, and that a caller need not hold.
    pub advertised_scopes: Vec<String>,
}

impl Protection {
    /// Whether callers come from the application's own login, and not from bearer tokens.
    pub fn is_own_login(&self) -> bool {
        self.resource.is_none()
    }

    /// Requires a signed-in caller who holds the server's scopes and `more`.
    ///
    /// # Errors
    ///
    /// Names all of those scopes, for the client to ask for.
    pub fn require<'i>(
        &self,
        identity: Option<&'i Identity>,
        more: &[impl AsRef<str>],
    ) -> Result<&'i Identity, AuthError> {
        let needed = || {
            self.required_scopes.iter().map(String::as_str).chain(more.iter().map(AsRef::as_ref))
        };
        let scopes = || distinct(needed()).into_iter().map(str::to_owned).collect();
        match identity {
            Some(identity) if needed().all(|scope| identity.has_scope(scope)) => Ok(identity),
            Some(_) => Err(AuthError::InsufficientScope { scopes: scopes() }),
            None => Err(AuthError::Missing { scopes: scopes() }),
        }
    }

    /// Requires a signed-in caller who holds the server's scopes.
    pub(crate) fn require_sign_in(&self, identity: Option<&Identity>) -> Result<(), AuthError> {
        self.require(identity, &[""; 0]).map(drop)
    }

    /// What to tell a client to ask for: the scopes that it `needs`, the server's, and then the
    /// advertised ones.
    pub fn scopes_to_request<'a>(&'a self, needs: &'a [String]) -> Vec<&'a str> {
        distinct(
            needs
                .iter()
                .chain(&self.required_scopes)
                .chain(&self.advertised_scopes)
                .map(String::as_str),
        )
    }
}

fn distinct<'a>(scopes: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut distinct = Vec::new();
    for scope in scopes {
        if !distinct.contains(&scope) {
            distinct.push(scope);
        }
    }
    distinct
}
