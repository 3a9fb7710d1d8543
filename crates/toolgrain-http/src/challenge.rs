//! Refusing a caller, with the `WWW-Authenticate` challenge that lets its client sign in or step up.

use http::{HeaderValue, StatusCode, header::WWW_AUTHENTICATE};
use toolgrain_core::{AuthError, ErrorCode, ProtocolError, Response, adapter::Protection};

use crate::{metadata::Metadata, refusal::Refusal};

pub(crate) struct Challenger<'a> {
    pub(crate) protection: Option<&'a Protection>,
    pub(crate) metadata: Option<&'a Metadata>,
    pub(crate) nested_at: Option<&'a str>,
}

impl Challenger<'_> {
    /// `response` is the body, which has the request's id if that has been read.
    pub(crate) fn refuse(&self, error: &AuthError, response: Response) -> Refusal {
        let (status, code, scopes) = match error {
            AuthError::Missing { scopes } => (StatusCode::UNAUTHORIZED, None, &**scopes),
            AuthError::InvalidToken { .. } => {
                (StatusCode::UNAUTHORIZED, Some("invalid_token"), self.required_scopes())
            }
            AuthError::InsufficientScope { scopes } => {
                (StatusCode::FORBIDDEN, Some("insufficient_scope"), &**scopes)
            }
            AuthError::Unavailable => {
                return Refusal::new(StatusCode::SERVICE_UNAVAILABLE, response);
            }
            _ => return Refusal::new(StatusCode::FORBIDDEN, response),
        };
        // Clients prefer a challenge's scopes to the metadata's, and some ask for no others when they
        // step up. So each challenge names the advertised scopes too.
        let scopes = self.protection.map(|protection| protection.scopes_to_request(scopes));
        let description = error.to_string();
        self.challenge(
            Refusal::new(status, response),
            code.map(|code| (code, &*description)),
            &scopes.unwrap_or_default(),
        )
    }

    pub(crate) fn malformed(&self, text: &str) -> Refusal {
        let response = Response::refusal(None, ProtocolError::new(ErrorCode::UNAUTHORIZED, text));
        let refusal = Refusal::new(StatusCode::BAD_REQUEST, response);
        self.challenge(refusal, Some(("invalid_request", text)), &[])
    }

    fn required_scopes(&self) -> &[String] {
        self.protection.map_or(&[], |protection| &protection.required_scopes)
    }

    fn challenge(&self, refusal: Refusal, error: Option<(&str, &str)>, scopes: &[&str]) -> Refusal {
        // An application's own login has no bearer tokens to ask for.
        if self.protection.is_none_or(Protection::is_own_login) {
            return refusal;
        }
        let url = self.metadata.map(|metadata| metadata.url(self.nested_at));
        let scope = Some(scopes.join(" ")).filter(|scope| !scope.is_empty());
        let parameters = [
            ("error", error.map(|(code, _)| code)),
            ("resource_metadata", url.as_deref()),
            ("scope", scope.as_deref()),
            ("error_description", error.map(|(_, description)| description)),
        ];
        let parameters: Vec<_> = parameters
            .iter()
            .filter_map(|(name, value)| Some(format!(" {name}=\"{}\"", quotable((*value)?))))
            .collect();
        let challenge = HeaderValue::try_from(format!("Bearer{}", parameters.join(",")));
        refusal.with(WWW_AUTHENTICATE, challenge.expect("`quotable` leaves only visible ASCII"))
    }
}

/// Keeps to the characters that RFC 6750 allows between the quotes.
fn quotable(text: &str) -> String {
    text.replace(|letter| !matches!(letter, ' '..='~') || matches!(letter, '"' | '\\'), "?")
}
