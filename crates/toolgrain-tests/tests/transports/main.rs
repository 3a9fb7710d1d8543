//! The transport traits, the driver behind message connections, and stdio.

mod backpressure;
mod batches;
mod blocking;
mod calls;
mod cancellation;
mod framing;
mod identities;
mod life_cycle;
mod notifications;
mod orders;
mod process;
#[cfg(unix)]
mod process_unix;
mod questions;
mod shutdown;
mod standstill;
mod subscriptions;
mod support;
