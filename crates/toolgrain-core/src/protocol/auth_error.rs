//! Why a caller is refused.

/// Why a caller is refused. Its text is safe to show to that caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AuthError {
    /// There are no credentials.
    #[error("Sign in to use this server.")]
    Missing {
        /// The scopes to ask for.
        scopes: Vec<String>,
    },
    /// The token is bad, expired, or meant for another server.
    #[error("The token is not valid: {reason}.")]
    InvalidToken {
        /// What is wrong with it.
        reason: &'static str,
    },
    /// The caller lacks a scope.
    #[error("This needs the scopes: {}.", scopes.join(" "))]
    InsufficientScope {
        /// All that the request needs: the server's scopes and the tool's together.
        scopes: Vec<String>,
    },
    /// The verifier denies this caller access.
    #[error("Access is denied.")]
    Denied,
    /// The verifier cannot decide. The cause went to `on_error`.
    #[error("The credentials cannot be checked now. Try again later.")]
    Unavailable,
}
