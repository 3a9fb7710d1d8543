//! Tools and prompts whose handler takes no `Args`.

use std::sync::OnceLock;

use jsonschema::json::{Node as _, Object as _};
use serde_json::{Value, json};

use super::input::InputSchema;
use crate::protocol::json::Node;

/// The schema that such a tool lists.
pub(crate) fn listed(refuses_unknown: bool) -> Value {
    let mut schema = json!({ "type": "object", "properties": {} });
    if refuses_unknown {
        schema["additionalProperties"] = false.into();
    }
    schema
}

/// The schema to check `sent` against, unless it is empty as it should be. All such handlers share
/// the schema, and it is compiled only when a client first sends something.
pub(crate) fn schema_for(sent: Option<Node<'_>>, repair: bool) -> Option<&'static InputSchema> {
    static REPAIRING: OnceLock<InputSchema> = OnceLock::new();
    static STRICT: OnceLock<InputSchema> = OnceLock::new();
    if sent?.as_object().is_some_and(|members| members.len() == 0) {
        return None;
    }
    let compile = || InputSchema::given(listed(true), repair).expect("the schema is valid");
    Some(if repair { &REPAIRING } else { &STRICT }.get_or_init(compile))
}
