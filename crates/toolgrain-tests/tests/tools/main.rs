//! Tools, from their definition to their result, through `Server::handle`.

mod argument_errors;
mod buffering;
mod build_mistakes;
mod content;
mod envelope;
mod extractors;
mod failures;
mod groups;
mod hosts;
mod listing;
mod middleware;
mod mirrors;
mod output;
mod paging;
mod properties;
mod repair;
mod result_size;
mod rewriting;
mod run_time;
mod schemas;
mod support;
mod timeouts;
mod values;
