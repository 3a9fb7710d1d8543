//! The definitions of the tools that are listed in place of the group.

use std::sync::Arc;

use serde_json::{Value, json};
use toolgrain_core::{
    Group, Tool, ToolAnnotations,
    plugin::{Directory, ToolDefinition},
};

use super::{
    Names,
    finder::{self, DEFAULT_MATCHES, Finder},
    is_read_only,
};

const MAX_QUERY_CHARACTERS: usize = 1000;
const MAX_MATCHES: usize = 25;
/// No tool has a longer name.
const MAX_NAME_CHARACTERS: usize = 128;

/// Leaves out what would have no tool to serve, such as `call_changing_tool` for a group that
/// only reads.
pub(super) fn group(directory: &Directory, names: Names, about: Option<&str>) -> Group {
    let all: Vec<_> = directory.all().collect();
    let (reading, changing): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_read_only);
    let read = call_read_only(directory, &names, &reading);
    let change = call_changing(directory, &names, &all);
    let tools = [
        (search(&names, about), all.clone()),
        (describe(&names), all),
        (read, reading),
        (change, changing),
    ];
    let needed = tools.into_iter().filter(|(_, served)| !served.is_empty());
    needed
        .map(|(tool, served)| for_callers_of(tool, served))
        .fold(Group::new(), Group::tool)
        .state(Arc::new(Finder::new(directory.clone(), names)))
}

/// Opens `tool` to anonymous callers if one of `served` is, and hides it from those who see none of them.
fn for_callers_of(tool: Tool, served: Vec<ToolDefinition>) -> Tool {
    if served.iter().any(ToolDefinition::is_public) {
        tool.public()
    } else if served.iter().any(|it| it.is_visible_to(None)) {
        tool
    } else {
        tool.visible_if(move |caller| served.iter().any(|it| it.is_visible_to(Some(caller))))
    }
}

fn search(names: &Names, about: Option<&str>) -> Tool {
    let properties = json!({
        "query": {
            "type": "string",
            "description": "An action and what it acts on, such as \"list open invoices\". Leave out values, such as names and ids.",
            "maxLength": MAX_QUERY_CHARACTERS,
        },
        "limit": {
            "type": "integer",
            "description": "How many tools to give at most.",
            "minimum": 1,
            "maximum": MAX_MATCHES,
            "default": DEFAULT_MATCHES,
        },
    });
    let what = "Finds this server's tools by keywords. Most of them are not listed, so search before \
                you decide that something cannot be done. Each match says which tool to call it with.";
    Tool::dynamic(&names.search, arguments(properties, "query"), finder::search)
        .title("Search for tools")
        .description(about.map_or(what.into(), |about| format!("{what} What they cover: {about}")))
        .read_only()
        .open_world(false)
}

fn describe(names: &Names) -> Tool {
    let properties = json!({ "name": name_property() });
    Tool::dynamic(&names.describe, arguments(properties, "name"), finder::describe)
        .title("Describe a tool")
        .description(format!(
            "Gives the whole definition of a tool that `{}` found, with its input schema.",
            names.search
        ))
        .read_only()
        .open_world(false)
        // No request could ask for the rest of a definition that was cut.
        .max_result_text(usize::MAX)
}

fn call_read_only(directory: &Directory, names: &Names, reading: &[ToolDefinition]) -> Tool {
    calling(&names.read, reading)
        .forwards_to(directory, is_read_only)
        .title("Call a read-only tool")
        .description(format!(
            "Calls a tool that `{}` found and that only reads. It refuses any other.",
            names.search
        ))
        .read_only()
}

/// It takes a read-only tool too: a host then only asks when it need not.
fn call_changing(directory: &Directory, names: &Names, all: &[ToolDefinition]) -> Tool {
    let each_change = |has: fn(ToolAnnotations) -> bool| {
        all.iter().all(|tool| is_read_only(tool) || has(tool.annotations()))
    };
    let tool = calling(&names.change, all)
        .forwards_to(directory, |_| true)
        .title("Call a tool that makes changes")
        .description(format!(
            "Calls a tool that `{}` found and that may create, change or delete something.",
            names.search
        ))
        .destructive(!each_change(|hints| hints.destructive == Some(false)));
    if each_change(|hints| hints.idempotent == Some(true)) { tool.idempotent() } else { tool }
}

/// A tool that calls any of `reached`. Each of its hints is the most cautious one among theirs.
fn calling(name: &str, reached: &[ToolDefinition]) -> Tool {
    let properties = json!({
        "name": name_property(),
        "arguments": {
            "type": "object",
            "description": "That tool's arguments, as its input schema says.",
            "additionalProperties": true,
        },
    });
    Tool::dynamic(name, arguments(properties, "name"), finder::refuse)
        .open_world(reached.iter().any(|tool| tool.annotations().open_world != Some(false)))
}

fn name_property() -> Value {
    json!({ "type": "string", "description": "The tool's name.", "maxLength": MAX_NAME_CHARACTERS })
}

fn arguments(properties: Value, required: &str) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": [required],
        "additionalProperties": false,
    })
}
