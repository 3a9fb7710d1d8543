//! What an operation says of its successes.

use http::HeaderValue;
use serde_json::Value;

use super::Planner;
use crate::{Operation, document::Object, media, schema::view::Direction};

impl<'a> Planner<'a> {
    /// JSON if the operation offers it, and otherwise whatever it does.
    pub(super) fn accept(&self, operation: &Operation) -> Option<HeaderValue> {
        let contents = self.successes(operation);
        let mut offered: Vec<_> =
            contents.iter().flat_map(Object::members).map(|it| it.0).collect();
        offered.sort_by_key(|it| (*it != media::JSON, *it));
        offered.dedup();
        let json =
            offered.iter().find(|it| media::is_json(&media::essence(it)) && !it.contains('*'));
        let accepted = json.map_or_else(|| offered.join(", "), |json| (*json).to_owned());
        accepted.parse().ok().filter(|_| !accepted.is_empty())
    }

    /// `None` unless every success is JSON of one schema.
    pub(super) fn output_schema(
        &mut self,
        operation: &Operation,
        max_bytes: usize,
    ) -> Result<Option<Value>, String> {
        let mut indices = Vec::new();
        for content in self.successes(operation) {
            let json = content.members().find(|it| media::is_json(&media::essence(it.0)));
            let Some(schema) = json.and_then(|it| self.document.object(Some(it.1)).get("schema"))
            else {
                return Ok(None);
            };
            let index = self.schemas.load(Some(schema))?;
            indices.push(self.schemas.without_alias(index));
        }
        indices.dedup();
        let [only] = indices[..] else { return Ok(None) };
        Ok(self.schemas.listed(self.schemas.get(only), Direction::Response, max_bytes))
    }

    /// The `content` of each.
    fn successes(&self, operation: &Operation) -> Vec<Object<'a>> {
        let responses = self.document.object(operation.responses);
        let successes = responses.members().filter(|(status, _)| status.starts_with('2'));
        let mut spans: Vec<_> = successes.map(|(_, response)| response).collect();
        spans.extend(responses.get("default").filter(|_| spans.is_empty()));
        let content = |span| Some(self.document.resolved(span).ok()?.object("content"));
        spans.into_iter().filter_map(content).collect()
    }
}
