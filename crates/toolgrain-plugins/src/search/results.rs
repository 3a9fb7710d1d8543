//! What a model reads: JSON, as text.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolgrain_core::{Revision, ToolError, plugin::ToolDefinition};

use super::{Names, start_of};

const MAX_RESULT_BYTES: usize = 16 << 10;
/// Room for the note, and for the JSON around the matches.
const FRAME_BYTES: usize = 512;
const MAX_SUMMARY_BYTES: usize = 200;
/// So many of the best matches come with their input schemas, where those fit.
const DETAILED_MATCHES: usize = 3;

#[derive(Serialize)]
struct Found<'a> {
    tools: Vec<Match<'a>>,
    note: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Match<'a> {
    name: &'a str,
    call_with: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_schema: Option<&'a RawValue>,
}

impl<'a> Match<'a> {
    fn brief(tool: &'a ToolDefinition, names: &'a Names) -> Self {
        let whole = description(tool);
        let start = start_of(whole, MAX_SUMMARY_BYTES);
        let description =
            if start.len() < whole.len() { format!("{start}…").into() } else { whole.into() };
        Self { name: tool.name(), call_with: names.to_call(tool), description, input_schema: None }
    }

    fn detailed(
        tool: &'a ToolDefinition,
        names: &'a Names,
        revision: Revision,
    ) -> serde_json::Result<Self> {
        // As text, so that its fields keep their order.
        #[derive(Deserialize)]
        struct Listed<'a> {
            #[serde(borrow, rename = "inputSchema")]
            input_schema: &'a RawValue,
        }
        let Listed { input_schema } = serde_json::from_str(tool.json(revision))?;
        Ok(Self {
            description: description(tool).into(),
            input_schema: Some(input_schema),
            ..Self::brief(tool, names)
        })
    }

    /// With its comma.
    fn size(&self) -> serde_json::Result<usize> {
        Ok(serde_json::to_vec(self)?.len() + 1)
    }
}

fn description(tool: &ToolDefinition) -> &str {
    tool.description().or(tool.title()).unwrap_or_default()
}

/// The first `limit` of `ranked`. Each gets a line, and the room that is left goes to the best.
pub(super) fn matches(
    ranked: &[&ToolDefinition],
    limit: usize,
    names: &Names,
    revision: Revision,
) -> Result<String, ToolError> {
    let (mut tools, mut room) = (Vec::new(), MAX_RESULT_BYTES - FRAME_BYTES);
    for tool in ranked.iter().take(limit) {
        let brief = Match::brief(tool, names);
        let Some(left) = room.checked_sub(brief.size()?) else { break };
        room = left;
        tools.push(brief);
    }
    for (shown, tool) in tools.iter_mut().zip(ranked).take(DETAILED_MATCHES) {
        let detailed = Match::detailed(tool, names, revision)?;
        if let Some(left) = (room + shown.size()?).checked_sub(detailed.size()?) {
            (*shown, room) = (detailed, left);
        }
    }
    let note = format!(
        "These are the best {} of {} matches. Where `inputSchema` is missing, `{}` gives it. If none \
         fits, search with other words.",
        tools.len(),
        ranked.len(),
        names.describe,
    );
    Ok(serde_json::to_string(&Found { tools, note })?)
}

pub(super) fn no_match(samples: &str) -> Result<String, ToolError> {
    let note = format!(
        "No tool has any of these words. Search with others, in the language of the tools' names. \
         Some of the tools are: {samples}."
    );
    Ok(serde_json::to_string(&Found { tools: Vec::new(), note })?)
}

pub(super) fn definition(
    tool: &ToolDefinition,
    names: &Names,
    revision: Revision,
) -> Result<String, ToolError> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Described<'a> {
        call_with: &'a str,
        tool: &'a RawValue,
    }
    let call_with = names.to_call(tool);
    let tool = serde_json::from_str(tool.json(revision))?;
    Ok(serde_json::to_string(&Described { call_with, tool })?)
}
