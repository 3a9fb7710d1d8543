//! `sessions()`: questions, cancellations and notices for clients that made a handshake.

mod answers;
mod checks;
mod host;
mod ids;
mod limits;
mod lists;
mod mounts;
mod outages;
mod races;
mod replicas;
mod streams;
