//! The arguments and results of the tools, and the little work that the tools do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct Greet {
    /// Who to greet.
    #[schemars(length(min = 1))]
    pub name: String,
}

pub fn greeting(name: &str) -> String {
    format!("Hello, {name}!")
}

#[derive(Deserialize, JsonSchema)]
pub struct Text {
    pub text: String,
}

impl Text {
    pub fn signed_by(&self, name: &str) -> String {
        format!("{name} signed {} bytes.", self.text.len())
    }
}

/// The form that asks who signs.
#[derive(Deserialize, JsonSchema)]
pub struct Signer {
    pub name: String,
}

/// The resource that has changed.
#[derive(Deserialize, JsonSchema)]
pub struct Touch {
    pub uri: String,
}

/// How many bytes or objects to return.
#[derive(Deserialize, JsonSchema)]
pub struct Count {
    pub count: usize,
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// The words to look for.
    pub query: String,
    /// The most matches to return.
    pub limit: Option<u32>,
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
pub struct Items {
    pub items: Vec<Item>,
}

impl Items {
    pub fn total(&self) -> String {
        let total: f64 = self.items.iter().map(|item| item.price).sum();
        total.to_string()
    }
}

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
pub struct Item {
    pub id: u32,
    pub name: String,
    pub price: f64,
    pub tags: Vec<String>,
}

/// A second shape, unlike [`Items`]: nested, with an enum, bounds and an optional field.
#[derive(Deserialize, JsonSchema, Serialize)]
pub struct Orders {
    pub orders: Vec<Order>,
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub struct Order {
    pub number: u64,
    pub status: Status,
    pub address: Address,
    #[schemars(length(min = 1))]
    pub lines: Vec<Line>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Open,
    Paid,
    Shipped,
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub struct Address {
    pub street: String,
    #[schemars(length(min = 2, max = 2))]
    pub country: String,
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub struct Line {
    pub sku: String,
    #[schemars(range(min = 1, max = 99))]
    pub quantity: u8,
    pub gift: bool,
}
