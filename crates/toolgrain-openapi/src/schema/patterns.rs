//! Patterns that a linear-time engine cannot run. They are told to the model, and left to the API.

use std::collections::HashMap;

use regex_syntax::ast::parse::Parser;
use serde_json::Value;

use super::{Keywords, add_sentence};

/// Whether each pattern so far is usable. Documents repeat a few of them hundreds of times.
#[derive(Default)]
pub(super) struct Patterns(HashMap<String, bool>);

impl Patterns {
    pub(super) fn describe_unusable(&mut self, schema: &mut Keywords) {
        if let Some(Value::String(pattern)) = schema.get("pattern")
            && !self.is_usable(pattern)
        {
            add_sentence(schema, &format!("Must match the regular expression {pattern}"));
            schema.remove("pattern");
        }
        if let Some(Value::Object(by_pattern)) = schema.get("patternProperties")
            && !by_pattern.keys().all(|pattern| self.is_usable(pattern))
        {
            schema.remove("patternProperties");
            schema.remove("additionalProperties");
        }
    }

    fn is_usable(&mut self, pattern: &str) -> bool {
        if let Some(known) = self.0.get(pattern) {
            return *known;
        }
        // JavaScript's `/^a+$/` is a valid pattern that nothing matches.
        let is_usable = !pattern.starts_with("/^") && Parser::new().parse(pattern).is_ok();
        self.0.insert(pattern.to_owned(), is_usable);
        is_usable
    }
}
