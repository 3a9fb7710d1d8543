//! Serves an API as MCP tools. README.md beside `Cargo.toml` explains the options.

mod client;
mod options;
mod report;

use std::process::ExitCode;

use clap::Parser;
use toolgrain_axum::HttpListener;
use toolgrain_core::{BoxError, Server};
use toolgrain_openapi::Api;
use toolgrain_plugins::Search;

use options::Options;

/// A model chooses badly among more tools than this, and some hosts drop the rest.
const MAX_LISTED_TOOLS: usize = 40;
const SEARCH_TOOLS: [&str; 4] =
    ["search_tools", "describe_tool", "call_read_only_tool", "call_changing_tool"];

#[tokio::main]
async fn main() -> ExitCode {
    serve(Options::parse()).await.map_or_else(report::failure, |()| ExitCode::SUCCESS)
}

async fn serve(options: Options) -> Result<(), BoxError> {
    let server = server(&options)?;
    if options.stdio {
        return Ok(toolgrain_stdio::serve(server).await?);
    }
    let listener = HttpListener::bind(&options.address).await.map_err(|cause| {
        format!("cannot listen on {}, which must be a free HOST:PORT: {cause}", options.address)
    })?;
    let listener = listener.configure(|mcp| mcp.sessions());
    println!("Listening on http://{}/mcp", listener.local_addr());
    Ok(listener.serve(server).await?)
}

fn server(options: &Options) -> Result<Server, BoxError> {
    let path = options.document.display();
    let document = std::fs::read(&options.document)
        .map_err(|cause| format!("cannot read the file {path}: {cause}"))?;
    let mut api = Api::parse(document).map_err(|cause| format!("{path}: {cause}"))?;
    if let Some((name, value)) = options::key_header()? {
        api = api.api_key(&name, &value);
    }
    let title = api.title().unwrap_or("An API").to_owned();
    let total = api.operations().len();
    let tools = options.select(api)?.remote_tools(&options.base_url)?;
    let has_search = tools.served().len() > MAX_LISTED_TOOLS && !options.no_search;
    let report = report::of(&tools, total, has_search, options);

    // The search's own tools make way for an operation of the same name.
    let is_taken = tools.served().iter().any(|tool| SEARCH_TOOLS.contains(&&*tool.name));
    let prefix = if is_taken { "gateway_" } else { "" };
    let group = client::connect(tools, &options.base_url)?;
    let builder = Server::builder("openapi-gateway", "1.0.0");
    let server = match has_search {
        true => builder.plugin(Search::new(group).prefix(prefix).about(format!("{title:.200}."))),
        false => builder.group(group),
    };
    let server = server.build()?;
    // On stdio, stdout is the protocol's.
    eprint!("{report}");
    Ok(server)
}
