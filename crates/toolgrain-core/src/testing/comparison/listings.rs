//! Compares all but the schemas: capabilities, the items of each list, and tools' hints.

use serde_json::{Value, json};

use super::{
    ChangeKind::{Addition, Breaking, Wording},
    Comparison, how_it_changed, keys_of_both, not_understood,
    schemas::{self, Direction},
};
use crate::testing::snapshot::{Listing, Published};

impl Comparison {
    pub(super) fn servers(&mut self, old: &Published, new: &Published) {
        if old.revision != new.revision {
            let (old, new) = (&old.revision, &new.revision);
            let message = format!("The snapshots are of two revisions, {old} and {new}.");
            self.add(Breaking, "revision", message);
        }
        self.capabilities("capabilities", &old.capabilities, &new.capabilities);
        if old.instructions != new.instructions {
            self.add(Wording, "instructions", "The instructions changed.");
        }
        self.listings("tool", &old.tools, &new.tools);
        self.listings("resource", &old.resources, &new.resources);
        self.listings("template", &old.templates, &new.templates);
        self.listings("prompt", &old.prompts, &new.prompts);
    }

    fn capabilities(&mut self, place: &str, old: &Value, new: &Value) {
        for name in keys_of_both(old, new) {
            let inner = format!("{place}.{name}");
            match (&old[name], &new[name]) {
                (old, new) if old == new => {}
                (Value::Null, Value::Bool(_) | Value::Object(_))
                | (Value::Bool(false), Value::Bool(true)) => {
                    self.add(Addition, &inner, "The capability was added.");
                }
                (_, Value::Null) | (Value::Bool(true), Value::Bool(false)) => {
                    self.add(Breaking, &inner, "The capability was removed.");
                }
                (old @ Value::Object(_), new @ Value::Object(_)) => {
                    self.capabilities(&inner, old, new)
                }
                _ => self.add(Breaking, place, not_understood(name)),
            }
        }
    }

    fn listings(&mut self, noun: &str, old: &Listing, new: &Listing) {
        for (key, item) in old {
            let place = format!("{noun} `{key}`");
            match new.get(key) {
                Some(newer) => self.items(noun, &place, item, newer),
                None => self.add(Breaking, &place, format!("The {noun} was removed.")),
            }
        }
        for key in new.keys().filter(|key| !old.contains_key(*key)) {
            self.add(Addition, &format!("{noun} `{key}`"), format!("The {noun} was added."));
        }
    }

    fn items(&mut self, noun: &str, place: &str, old: &Value, new: &Value) {
        for name in keys_of_both(old, new) {
            match (name, old.get(name), new.get(name)) {
                (_, old, new) if old == new => {}
                ("inputSchema", Some(old), Some(new)) => {
                    self.schemas(Direction::Input, &format!("{place} input"), old, new);
                }
                ("outputSchema", Some(old), Some(new)) => {
                    self.schemas(Direction::Output, &format!("{place} output"), old, new);
                }
                ("outputSchema" | "mimeType", None, _) => {
                    self.add(Addition, place, format!("`{name}` was added."));
                }
                ("outputSchema" | "mimeType", old, new) => {
                    self.add(Breaking, place, how_it_changed(name, old, new));
                }
                ("arguments", ..) => self.arguments(place, &old[name], &new[name]),
                ("annotations", ..) if noun == "tool" => self.hints(place, &old[name], &new[name]),
                // `name` differs only for a resource, which clients know by its URI.
                ("name" | "title" | "description" | "icons" | "annotations" | "size", ..) => {
                    self.add(Wording, place, format!("`{name}` changed."));
                }
                _ => self.add(Breaking, place, not_understood(name)),
            }
        }
    }

    fn schemas(&mut self, direction: Direction, place: &str, old: &Value, new: &Value) {
        self.changes.extend(schemas::compare(direction, place, old, new).changes);
    }

    fn arguments(&mut self, place: &str, old: &Value, new: &Value) {
        let place = format!("{place} arguments");
        let [old, new] = [old, new].map(|list| list.as_array().map_or(&[][..], Vec::as_slice));
        self.schemas(Direction::Input, &place, &as_schema(old), &as_schema(new));
        let has_moved = |(position, argument): &(usize, &Value)| {
            let now = new.iter().position(|other| other["name"] == argument["name"]);
            now.is_some_and(|now| now != *position)
        };
        if let Some((_, argument)) = old.iter().enumerate().find(has_moved) {
            let name = argument["name"].as_str().unwrap_or_default();
            let message = format!("`{name}` moved, and hosts fill arguments by position.");
            self.add(Breaking, &place, message);
        }
    }

    fn hints(&mut self, place: &str, old: &Value, new: &Value) {
        let count = self.changes.len();
        for ((quality, was), (_, is)) in qualities(old).into_iter().zip(qualities(new)) {
            match (was, is) {
                (true, false) => {
                    self.add(Breaking, place, format!("The tool is no longer {quality}."))
                }
                (false, true) => self.add(Addition, place, format!("The tool is now {quality}.")),
                _ => {}
            }
        }
        let has_same_qualities = self.changes.len() == count;
        for name in keys_of_both(old, new).into_iter().filter(|name| old[name] != new[name]) {
            let message = how_it_changed(name, old.get(name), new.get(name));
            match name {
                "title" => self.add(Wording, place, message),
                "readOnlyHint" | "destructiveHint" | "idempotentHint" | "openWorldHint" => {
                    if has_same_qualities {
                        self.add(Wording, place, message);
                    }
                }
                _ => self.add(Breaking, place, not_understood(name)),
            }
        }
    }
}

/// What a host may rely on, given a tool's hints and the protocol's defaults.
fn qualities(hints: &Value) -> [(&'static str, bool); 4] {
    let is_read_only = hints["readOnlyHint"] == true;
    [
        ("read-only", is_read_only),
        ("free of destructive effects", is_read_only || hints["destructiveHint"] == false),
        ("idempotent", is_read_only || hints["idempotentHint"] == true),
        ("confined to the server's own data", hints["openWorldHint"] == false),
    ]
}

/// A prompt's arguments as an input schema, so that the same rules judge both.
fn as_schema(arguments: &[Value]) -> Value {
    let (mut properties, mut required) = (json!({}), Vec::new());
    for argument in arguments {
        let name = argument["name"].as_str().unwrap_or_default();
        let mut described = argument.as_object().cloned().unwrap_or_default();
        if described.remove("required") == Some(true.into()) {
            required.push(name);
        }
        properties[name] = described.into();
    }
    json!({ "properties": properties, "required": required, "additionalProperties": false })
}
