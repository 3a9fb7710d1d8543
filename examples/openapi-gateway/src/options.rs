//! The command line, and the environment.

use std::{collections::BTreeSet, env, path::PathBuf};

use clap::Parser;
use toolgrain_core::BoxError;
use toolgrain_openapi::{Api, Operation};

const KEY_VARIABLE: &str = "API_HEADER";

/// Serves an API's operations as MCP tools.
#[derive(Parser)]
#[command(
    after_help = "API_HEADER in the environment is sent with each request: \"Authorization: Bearer ...\""
)]
pub struct Options {
    /// A file of OpenAPI 3.0 or 3.1, as JSON or YAML
    pub document: PathBuf,
    /// Where the API is, with its base path: https://api.example.com/v1
    pub base_url: String,
    /// Where to serve MCP over HTTP
    #[arg(default_value = "127.0.0.1:3000", conflicts_with = "stdio")]
    pub address: String,
    /// Serve MCP on stdio instead
    #[arg(long)]
    pub stdio: bool,
    /// Expose only operations with this tag; it can be given again
    #[arg(long = "tag", value_name = "TAG")]
    pub tags: Vec<String>,
    /// Expose operations of every method, and not only GET
    #[arg(long)]
    pub all: bool,
    /// List every tool, even if there are more than 40
    #[arg(long)]
    pub no_search: bool,
}

impl Options {
    pub fn select(&self, api: Api) -> Result<Api, BoxError> {
        let known: BTreeSet<_> = api.operations().iter().flat_map(Operation::tags).collect();
        if let Some(unknown) = self.tags.iter().find(|tag| !known.contains(tag)) {
            return Err(
                format!("no operation has the tag {unknown:?}; the tags are {known:?}").into()
            );
        }
        let is_tagged =
            |it: &Operation| self.tags.is_empty() || self.tags.iter().any(|tag| it.has_tag(tag));
        let is_wanted = |it: &Operation| is_tagged(it) && (self.all || it.method() == "GET");
        if api.operations().iter().any(is_tagged) && !api.operations().iter().any(is_wanted) {
            return Err(
                "none of these operations is a GET, and only --all exposes the others".into()
            );
        }
        Ok(api.select(is_wanted))
    }
}

/// A shell leaves only the scheme of `Bearer $TOKEN` when that variable is not set.
fn has_key(value: &str) -> bool {
    !["", "basic", "bearer", "token"].contains(&&*value.trim().to_ascii_lowercase())
}

/// The name and the value of the header that carries the API's key. It is no option, since other users
/// of a machine can read a command line.
pub fn key_header() -> Result<Option<(String, String)>, BoxError> {
    let Some(header) = env::var_os(KEY_VARIABLE).filter(|it| !it.is_empty()) else {
        return Ok(None);
    };
    let (name, value) = header
        .to_str()
        .and_then(|header| header.split_once(':'))
        .filter(|(name, value)| !name.trim().contains(' ') && has_key(value))
        .ok_or(format!(
            "{KEY_VARIABLE} must be a whole header with its key, such as \"X-Api-Key: your-key\""
        ))?;
    Ok(Some((name.trim().to_owned(), value.to_owned())))
}
