//! The verifiers, against a mock provider on loopback.

mod audiences;
mod callers;
mod claims;
mod discovery;
mod floods;
mod introspection;
mod outages;
mod rotation;
mod secrecy;
mod settings;
mod signatures;
mod support;
mod tls;
