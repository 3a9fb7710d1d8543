//! The methods of the skills extension. A caller has a skill if it has the skill's `SKILL.md`.

use std::{collections::BTreeMap, sync::Arc};

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolgrain_core::{
    Args, Context, ErrorCode, Page, ProtocolError, State, ToolError,
    plugin::{Method, PluginResult, Registry, ServerHandle},
};

use super::{
    library::Library,
    skill::{Skill, uri_of},
};

pub(super) struct Served {
    pub(super) library: Library,
    pub(super) server: ServerHandle,
}

pub(super) fn register(registry: &mut Registry) {
    let methods = [
        Method::new("skills/list", list),
        Method::new("skills/get", get),
        Method::new("resources/directory/read", read_directory),
    ];
    methods.into_iter().for_each(|method| registry.method(method.open_to_any_caller()));
}

#[derive(Deserialize, JsonSchema)]
struct Listing {
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Reading {
    uri: String,
    cursor: Option<String>,
}

async fn list(
    State(served): State<Arc<Served>>,
    context: Context,
    Args(listing): Args<Listing>,
) -> Result<PluginResult, ToolError> {
    let page = Page::from_cursor(listing.cursor.as_deref(), &context)?;
    let skills = served.readable_under("", &context).map(|skill| (&*skill.uri, &skill.entry));
    page.result(&context, "skills", skills)
}

async fn get(
    State(served): State<Arc<Served>>,
    context: Context,
    Args(reading): Args<Reading>,
) -> Result<PluginResult, ToolError> {
    let skill = plain_spelling(&reading.uri).and_then(|uri| served.library.get(&uri));
    let skill = served.permit(skill, &context, "There is no skill whose SKILL.md has this URI.")?;
    Ok(PluginResult::new("complete", &BTreeMap::from([("skill", &skill.entry)]))?
        .cached_as_list(&context))
}

async fn read_directory(
    State(served): State<Arc<Served>>,
    context: Context,
    Args(reading): Args<Reading>,
) -> Result<PluginResult, ToolError> {
    const UNKNOWN: &str = "There is no folder of a skill at this URI.";
    let page = Page::from_cursor(reading.cursor.as_deref(), &context)?;
    let root = plain_spelling(&reading.uri).unwrap_or_default() + "/";
    // A folder outside any skill holds the skills that this caller may read.
    let mut skills: Vec<_> = served.readable_under(&root, &context).collect();
    let around = served.library.around(&root);
    if around.is_some() || skills.is_empty() {
        skills = vec![served.permit(around, &context, UNKNOWN)?];
    }
    let files = skills.into_iter().flat_map(Skill::files);
    let children: BTreeMap<_, _> = files.filter_map(|file| child_of(&root, file)).collect();
    if children.is_empty() {
        return Err(ToolError::new(UNKNOWN));
    }
    page.result(&context, "resources", children)
}

/// What stands directly in the folder at `root` on the way to a file: that file, or a folder.
fn child_of<'a>(root: &str, (uri, about): (&'a str, Value)) -> Option<(&'a str, Value)> {
    let within = uri.strip_prefix(root)?;
    let (name, mut child) = match within.split_once('/') {
        Some((name, _)) => (name, json!({ "mimeType": "inode/directory" })),
        None => (within, about),
    };
    let uri = &uri[..root.len() + name.len()];
    child["uri"] = uri.into();
    child["name"] = percent_decode_str(name).decode_utf8_lossy().into();
    Some((uri, child))
}

impl Served {
    /// An entry has a skill's whole front matter and the names of its files, so only a reader gets it.
    fn readable_under(&self, start: &str, context: &Context) -> impl Iterator<Item = &Skill> {
        let may_read =
            |skill: &&Skill| matches!(self.server.may_read(&skill.uri, context), Ok(true));
        self.library.under(start).filter(may_read)
    }

    /// A skill that is hidden from the caller gets the same error as none.
    fn permit<'s>(
        &self,
        skill: Option<&'s Skill>,
        context: &Context,
        unknown: &str,
    ) -> Result<&'s Skill, ToolError> {
        let may_read =
            |skill: &Skill| self.server.may_read(&skill.uri, context).map_err(ToolError::refusal);
        match skill {
            Some(skill) if may_read(skill)? => Ok(skill),
            _ => {
                let error = ProtocolError::new(ErrorCode::INVALID_PARAMS, unknown);
                Err(ToolError::refusal(context.unless_anonymous(error)))
            }
        }
    }
}

/// A client may escape other characters than we do, or end a folder with a slash.
fn plain_spelling(uri: &str) -> Option<String> {
    /// No file system has a longer path.
    const MAX_BYTES: usize = 16 << 10;
    let path = uri.strip_prefix("skill://").filter(|path| path.len() <= MAX_BYTES)?;
    Some(uri_of(percent_decode_str(path).decode_utf8().ok()?.trim_end_matches('/')))
}
