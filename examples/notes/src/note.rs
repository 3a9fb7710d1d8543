//! The data that REST and MCP share. Doc comments on the fields become the schemas' descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_TITLE: usize = 200;
const MAX_BODY: usize = 10_000;
const MAX_TAG: usize = 50;
pub const MAX_LIMIT: u8 = 100;

/// Each user reads their own notes at this one URI.
pub const LATEST_URI: &str = "notes://latest";

pub fn uri(id: i64) -> String {
    format!("notes://note/{id}")
}

#[derive(Serialize, JsonSchema)]
pub struct Note {
    pub id: i64,
    pub title: String,
    pub body: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct NoteId {
    /// The note's id.
    pub id: i64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewNote {
    /// A short heading.
    #[schemars(length(min = 1, max = MAX_TITLE))]
    pub title: String,
    /// The text, in Markdown.
    #[serde(default)]
    #[schemars(length(max = MAX_BODY))]
    pub body: String,
    /// A word that groups related notes, such as "work".
    #[schemars(length(min = 1, max = MAX_TAG))]
    pub tag: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Only notes with this text in their title or body. The case of A to Z does not matter.
    pub text: Option<String>,
    /// Only notes with this tag.
    pub tag: Option<String>,
    /// Only notes older than the one with this id. For the next page, pass the last id found.
    pub before: Option<i64>,
    /// How many notes to return at most. The default is 20.
    #[schemars(range(min = 1, max = MAX_LIMIT))]
    pub limit: Option<u8>,
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    /// Newest first.
    pub notes: Vec<Note>,
    /// Whether older notes match too.
    pub has_more: bool,
}

// Toolgrain enforces the `schemars` limits before a handler runs. axum does not, so the REST
// routes call these.

impl NewNote {
    pub fn check(&self) -> Result<(), Error> {
        check_length("title", &self.title, 1, MAX_TITLE)?;
        check_length("body", &self.body, 0, MAX_BODY)?;
        self.tag.as_ref().map_or(Ok(()), |tag| check_length("tag", tag, 1, MAX_TAG))
    }
}

impl Search {
    pub fn check(&self) -> Result<(), Error> {
        match self.limit {
            None | Some(1..=MAX_LIMIT) => Ok(()),
            Some(_) => Err(Error::Invalid(format!("`limit` must be from 1 to {MAX_LIMIT}."))),
        }
    }
}

fn check_length(field: &str, text: &str, min: usize, max: usize) -> Result<(), Error> {
    if (min..=max).contains(&text.chars().count()) {
        return Ok(());
    }
    Err(Error::Invalid(format!("`{field}` must have {min} to {max} characters.")))
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    /// Also the answer for another user's note.
    #[error("There is no note {0}.")]
    NotFound(i64),
    /// For the log, never for the caller.
    #[error("the database failed: {0}")]
    Database(#[source] toolgrain_core::BoxError),
}
