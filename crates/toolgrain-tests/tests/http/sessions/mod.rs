//! `sessions()`: questions, cancellations and notices for clients that made a handshake.

mod answers;
mod host;
mod ids;
mod limits;
mod mounts;
mod outages;
mod replicas;
mod streams;
