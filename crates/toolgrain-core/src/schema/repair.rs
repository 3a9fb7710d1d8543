//! Mends arguments as models send them, where the schema admits only one reading.

use serde_json::{Map, Value};

use super::readings::{Reading, readings, type_of};
use crate::protocol::id::whole_number;

/// Strings that hold JSON can nest further than the message did.
const MAX_DEPTH: usize = 128;

/// Repairs `arguments` in place. The caller validates the result.
pub(crate) fn repair(schema: &Value, arguments: &mut Value) {
    let root = readings(schema, [schema]);
    Repair { schema }.value(arguments, &root, 0);

    // Models make up an argument for a tool that has none.
    let takes_nothing = |reading: &Reading<'_>| {
        reading.properties().next().is_none()
            && reading.get("patternProperties").is_none()
            && reading.get("additionalProperties") == Some(&Value::Bool(false))
    };
    if root.iter().all(takes_nothing) {
        *arguments = Value::Object(Map::new());
    }
}

struct Repair<'s> {
    schema: &'s Value,
}

impl<'s> Repair<'s> {
    fn value(&self, value: &mut Value, options: &[Reading<'s>], depth: usize) {
        let admits = |name| options.iter().any(|reading| reading.admits(name));
        if let Value::String(text) = value
            && !admits("string")
            && let Some(meant) = unquote(text)
        {
            *value = meant;
        }
        match value {
            Value::Number(number) if number.is_f64() && admits("integer") && !admits("number") => {
                if let Some(whole) = whole_number(number) {
                    *value = whole.into();
                }
            }
            Value::Array(elements) if depth < MAX_DEPTH => {
                for (index, element) in
                    elements.iter_mut().enumerate().filter(|(_, element)| may_need_repair(element))
                {
                    let arrays = options.iter().filter(|reading| reading.admits("array"));
                    let inner: Vec<_> = arrays
                        .flat_map(|reading| readings(self.schema, reading.element(index)))
                        .collect();
                    self.value(element, &inner, depth + 1);
                }
            }
            Value::Object(members) if depth < MAX_DEPTH => self.object(members, options, depth),
            _ => {}
        }
    }

    fn object(&self, members: &mut Map<String, Value>, options: &[Reading<'s>], depth: usize) {
        let mut options: Vec<_> =
            options.iter().filter(|reading| reading.admits("object")).collect();
        if options.len() > 1 {
            options.retain(|reading| self.is_variant_of(members, reading));
        }
        members.retain(|key, value| {
            if !may_need_repair(value) {
                return true;
            }
            let inner: Vec<_> = options
                .iter()
                .flat_map(|reading| readings(self.schema, reading.member(key)))
                .collect();
            self.value(value, &inner, depth + 1);
            let stands_for_absent = value.is_null()
                && !inner.iter().any(|reading| reading.admits("null"))
                && options.iter().any(|reading| {
                    reading.declares(key) && reading.required().all(|name| name != key)
                });
            !stands_for_absent
        });
    }

    /// Whether an object has the required keys and the tags of one variant of a union.
    fn is_variant_of(&self, members: &Map<String, Value>, variant: &Reading<'s>) -> bool {
        let has_tag = |(key, schema): (&String, &'s Value)| {
            let Some(sent @ Value::String(_)) = members.get(key) else { return true };
            readings(self.schema, [schema]).iter().any(|tag| {
                !tag.admits("string") || tag.choices().is_none_or(|choices| choices.contains(sent))
            })
        };
        variant.required().all(|key| members.contains_key(key)) && variant.properties().all(has_tag)
    }
}

fn may_need_repair(value: &Value) -> bool {
    !matches!(type_of(value), "boolean" | "integer")
}

/// The value that was sent as a string, though the schema has no place for one.
fn unquote(text: &str) -> Option<Value> {
    // Models that learned Python write `True`.
    let boolean =
        [true, false].into_iter().find(|boolean| text.eq_ignore_ascii_case(&boolean.to_string()));
    boolean
        .map(Value::Bool)
        .or_else(|| serde_json::from_str(text).ok().filter(|value: &Value| !value.is_string()))
}
