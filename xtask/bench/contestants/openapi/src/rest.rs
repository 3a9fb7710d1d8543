//! The API that `api.json` describes, and the work that it shares with the tools written by hand.

use axum::extract::{Path, Query};
use axum::routing::{get, post};
use axum::{Json, Router};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use workload::{Count, Item, Items, fixtures};

#[derive(JsonSchema, Serialize)]
pub struct Shelf {
    shelf: String,
    items: Vec<Item>,
}

#[derive(JsonSchema, Serialize)]
pub struct Total {
    total: String,
}

pub fn list_items(shelf: String, count: usize) -> Shelf {
    Shelf { shelf, items: fixtures::items(count).items }
}

pub fn add_up(items: &Items) -> Total {
    Total { total: items.total() }
}

pub fn router() -> Router {
    let list = async |Path(shelf), Query(Count { count })| Json(list_items(shelf, count));
    Router::new()
        .route("/shelves/{shelf}/items", get(list))
        .route("/totals", post(async |Json(items): Json<Items>| Json(add_up(&items))))
        // Every operation of the driver's generated documents.
        .route("/things/{kind}", post(async |thing: Json<Value>| thing))
}
