//! The verifiers, against a mock provider on loopback.

mod claims;
mod discovery;
mod introspection;
mod outages;
mod rotation;
mod secrecy;
mod settings;
mod signatures;
mod support;
mod tls;
