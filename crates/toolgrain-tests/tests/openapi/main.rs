//! `toolgrain-openapi`: documents, requests, replies, and calls into an app.

mod bodies;
mod definitions;
mod documents;
mod in_process;
mod parameters;
mod replies;
mod schemas;
mod settings;
mod support;
