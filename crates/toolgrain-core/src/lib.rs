//! Core.
mod auth {
    pub(crate) mod identity;
    pub(crate) mod verifier;
}
pub use auth::identity::Identity;
pub use auth::verifier::{TokenVerifier, VerifyError, verifier_fn};
/// Any error.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
