//! HTTP, on every mount, with real clients on loopback.

mod authorization;
mod cancellation;
mod checks;
mod connections;
mod cors;
mod layers;
mod limits;
mod listener;
mod memory;
mod metadata;
mod mirrors;
mod nesting;
mod options;
mod own_routes;
mod panics;
mod parts;
mod plugins;
mod progress;
mod quirks;
mod sessions;
mod shutdown;
#[cfg(unix)]
mod signals;
mod stalls;
mod support;
