//! A server's behaviour through `Server::handle`, apart from tools' schemas and from transports.

mod asking;
mod asking_by_request;
mod authorization;
mod batches;
mod cancellation;
mod completion;
mod credentials;
mod default_report;
mod listings;
mod memory;
mod panics;
mod progress;
mod prompts;
mod published_schemas;
mod replacement;
mod request_state;
mod resources;
mod revisions;
mod shutdown;
mod support;
mod telemetry;
mod templates;
mod test_client;
mod typed_variables;
mod uri_access;
mod uri_property;
