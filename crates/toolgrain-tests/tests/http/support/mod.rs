//! A server to test, the four ways to mount it, and clients.

mod answer;
mod call;
mod client;
mod fixture;
mod mounts;

use std::time::Duration;

pub(crate) use answer::{Answer, Events};
pub(crate) use call::Call;
pub(crate) use client::{Client, Protocol, read_until};
pub(crate) use fixture::{ISSUER, Probe, RESOURCE, auth, log, verifier};
pub(crate) use mounts::{Mount, Running, answer, handler, host, managed};
use toolgrain_core::Revision;
pub(crate) use toolgrain_tests::in_time;

pub(crate) const PATH: &str = "/api/mcp";
pub(crate) const ROOT_METADATA: &str = "/.well-known/oauth-protected-resource/api/mcp";
pub(crate) const NEW: Revision = Revision::V2026_07_28;
pub(crate) const OLD: Revision = Revision::V2025_11_25;
/// A limit that a test waits for.
pub(crate) const BRIEF: Duration = Duration::from_millis(200);
