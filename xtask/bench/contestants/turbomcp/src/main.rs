//! The plain workloads on turbomcp, with its SIMD codec.

use turbomcp::http::{HttpConfig, router};
use turbomcp::prelude::*;
use workload::fixtures::{self, LARGE_TEXT, SMALL_TEXT};
use workload::{Item, Items, Order, Orders, serve};

#[derive(Clone)]
struct Bench;

#[server(name = "bench", version = "1.0.0")]
impl Bench {
    #[tool]
    async fn greet(&self, name: String) -> McpResult<String> {
        Ok(workload::greeting(&name))
    }

    #[tool]
    async fn total(&self, items: Vec<Item>) -> McpResult<String> {
        Ok(Items { items }.total())
    }

    #[tool]
    async fn items(&self, count: usize) -> McpResult<Json<Items>> {
        Ok(Json(fixtures::items(count)))
    }

    #[tool]
    async fn prose(&self, count: usize) -> McpResult<String> {
        Ok(fixtures::prose(count))
    }

    #[tool]
    async fn echo(&self, text: String) -> McpResult<String> {
        Ok(text)
    }

    #[tool]
    async fn image(&self, count: usize) -> Image {
        Image { data: fixtures::image_base64(count), mime_type: "image/png".into() }
    }

    #[tool]
    async fn orders(&self, orders: Vec<Order>) -> McpResult<Json<Orders>> {
        Ok(Json(Orders { orders }))
    }

    #[resource("notes://small")]
    async fn small(&self) -> McpResult<String> {
        Ok(fixtures::prose(SMALL_TEXT))
    }

    #[resource("notes://large")]
    async fn large(&self) -> McpResult<String> {
        Ok(fixtures::prose(LARGE_TEXT))
    }

    #[prompt]
    async fn review(&self, text: String) -> McpResult<String> {
        Ok(text)
    }
}

fn main() -> anyhow::Result<()> {
    serve::main(async |mode, _| {
        if !mode.is_http() {
            return Ok(Bench.run_stdio().await?);
        }
        serve::router("/mcp", router(Bench.into_server().build(), HttpConfig::new())).await
    })
}
