//! A server that hands out request state and cursors. `cargo xtask released` builds it on the
//! released crates and on today's, so it uses only what both have.

use std::env;

use schemars::JsonSchema;
use serde::Deserialize;
use toolgrain_axum::HttpListener;
use toolgrain_core::{
    Args, Auth, BoxError, Context, Server, Tool, ToolError,
    ask::{Answer, Form},
};
use toolgrain_oauth::IntrospectionVerifier;

#[derive(Deserialize, JsonSchema)]
struct Booking {
    show: String,
    price: f64,
    rows: Vec<i64>,
}

#[derive(Deserialize, JsonSchema)]
struct Guest {
    /// The name on the ticket.
    #[schemars(length(min = 1))]
    name: String,
    #[schemars(range(max = 120))]
    age: Option<u8>,
}

#[derive(Deserialize, JsonSchema)]
struct Payment {
    method: Method,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Method {
    Card,
    Cash,
}

/// Each process has a seat of its own, so the reply shows whether `once` ran again.
async fn book(context: Context, Args(booking): Args<Booking>) -> Result<String, ToolError> {
    let seat =
        context.once("seat", async { env::var("TICKETS_SEAT").map_err(BoxError::from) }).await?;
    let Answer::Accepted(guest) = context.ask("guest", Form::<Guest>::new("Who is it for?"))?
    else {
        return Ok("There is no guest.".into());
    };
    let Answer::Accepted(payment) = context.ask("payment", Form::<Payment>::new("Pay how?"))?
    else {
        return Ok("There is no payment.".into());
    };
    let (Booking { show, price, rows }, Guest { name, age }) = (booking, guest);
    Ok(format!("{show} {price} {rows:?}: {seat} for {name}, {age:?}, by {:?}", payment.method))
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let mut server = Server::builder("tickets", "1.0.0")
        .state_keys(["a fixed key, for this check alone"])
        .page_size(2)
        .tool(Tool::new("book", book));
    for name in ["cancel", "exchange", "refund", "upgrade"] {
        server = server.tool(Tool::new(name, || async { "Done." }));
    }
    if let Ok(issuer) = env::var("TICKETS_ISSUER") {
        let verifier = IntrospectionVerifier::new(issuer, "tickets", "secret")?;
        server = server.auth(Auth::new("https://localhost/mcp", verifier));
    }
    let listener = HttpListener::bind("127.0.0.1:0").await?;
    println!("Listening on http://{}/mcp", listener.local_addr());
    Ok(listener.serve(server.build()?).await?)
}
