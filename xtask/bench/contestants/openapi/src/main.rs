//! An axum API whose operations are tools three times: from its document, from its document with
//! output schemas, and written by hand. Over HTTP it is also the API that the gateways call.

mod rest;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;
use toolgrain_axum::HttpHandler;
use toolgrain_core::{Args, Server, Structured, Tool};
use toolgrain_openapi::{Api, AppLink, Operation};
use workload::{Items, Mode, serve};

const PATH: &str = "/mcp";

#[derive(Deserialize, JsonSchema)]
struct ListItems {
    shelf: String,
    count: usize,
}

fn with_output_schema(operation: Operation) -> Operation {
    let name = format!("{}_with_schema", operation.id().unwrap_or_default());
    operation.rename(name).output_schema()
}

fn server(app: &AppLink) -> Result<Server> {
    let api = || Api::parse(include_str!("../api.json")).map(|api| api.select(|_| true));
    let builder = Server::builder("bench", "1.0.0")
        .group(api()?.in_process(app.clone())?)
        .group(api()?.adjust_all(with_output_schema).in_process(app.clone())?)
        .tool(Tool::new("list_items_by_hand", |Args(input): Args<ListItems>| async move {
            Structured(rest::list_items(input.shelf, input.count))
        }))
        .tool(Tool::new("add_up_by_hand", |Args(items): Args<Items>| async move {
            Structured(rest::add_up(&items))
        }));
    Ok(builder.build()?)
}

fn main() -> Result<()> {
    serve::main(async |mode, _| {
        let app = AppLink::new();
        let server = server(&app)?;
        let rest = rest::router();
        match mode {
            Mode::Nested => {
                let mcp = toolgrain_axum::router(HttpHandler::builder(server).build()?);
                serve::router(PATH, app.connect(rest.nest_service(PATH, mcp))).await
            }
            Mode::Stdio => {
                let _ = app.connect(rest);
                Ok(toolgrain_stdio::serve(server).await?)
            }
            _ => bail!("this contestant has no mode {mode}"),
        }
    })
}
