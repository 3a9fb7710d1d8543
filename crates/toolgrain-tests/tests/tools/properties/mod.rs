//! Seeded property tests. A failure names its seed.

mod generate;
mod messages;
mod schemas;
mod values;
