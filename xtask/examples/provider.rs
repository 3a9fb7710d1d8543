//! An identity provider for `cargo xtask released`. A token is its user's name.

use std::io;

use axum::{
    Form, Json, Router,
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

#[derive(Deserialize)]
struct Question {
    token: String,
}

async fn introspect(Form(question): Form<Question>) -> Json<Value> {
    Json(json!({
        "active": true,
        "sub": question.token,
        "client_id": "host",
        "aud": "https://localhost/mcp",
        "scope": "notes notes:delete",
    }))
}

#[tokio::main]
async fn main() -> io::Result<()> {
    let socket = TcpListener::bind("127.0.0.1:0").await?;
    let issuer = format!("http://{}", socket.local_addr()?);
    let metadata =
        json!({ "issuer": issuer, "introspection_endpoint": format!("{issuer}/introspect") });
    let app = Router::new()
        .route("/.well-known/openid-configuration", get(Json(metadata)))
        .route("/introspect", post(introspect));
    println!("Listening on {issuer}");
    axum::serve(socket, app).await
}
