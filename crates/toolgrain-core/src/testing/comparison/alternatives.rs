//! Spells a schema as a list of alternatives, so that two spellings of one meaning compare equal.
//!
//! An alternative has no `$ref`, `allOf`, `anyOf` or `enum`, and at most one `type` and one `const`.

use serde_json::{Value, json};

use super::{keywords::WORDING, notes::Notes, references::resolve};
use crate::schema::Keywords;

/// Past these, a schema counts as not understood. A reference to itself would otherwise never end.
const MAX_DEPTH: usize = 32;
const MAX_STEPS: usize = 20_000;

/// Keywords that apply other schemas to the same value, and that stay as they are.
pub(super) const CONDITIONS: [&str; 6] =
    ["oneOf", "not", "if", "dependentSchemas", "dependentRequired", "dependencies"];

/// A keyword on the left changes its meaning when one on the right joins it.
const ENTANGLED: [(&[&str], &[&str]); 4] = [
    (&["additionalProperties"], &["properties", "patternProperties"]),
    (&["items", "additionalItems"], &["prefixItems", "items"]),
    (&["then", "else"], &["if"]),
    (&["minContains", "maxContains"], &["contains"]),
];

/// `None` if the schema cannot be spelled so.
pub(super) fn alternatives(schema: &Value, root: &Value) -> Option<Vec<Value>> {
    let joined = Expansion { root, steps_left: MAX_STEPS }.expand(schema, 0)?;
    Some(joined.into_iter().flat_map(|keywords| split(keywords.into())).collect())
}

struct Expansion<'s> {
    root: &'s Value,
    steps_left: usize,
}

impl Expansion<'_> {
    fn expand(&mut self, schema: &Value, depth: usize) -> Option<Vec<Keywords>> {
        let mut own = match schema {
            Value::Bool(true) => Keywords::new(),
            Value::Bool(false) => return Some(Vec::new()),
            Value::Object(keywords) if depth < MAX_DEPTH => keywords.clone(),
            _ => return None,
        };
        own.retain(|keyword, _| keyword != "$defs" && keyword != "definitions");
        // A value must fit one schema from each of these lists.
        let mut lists = Vec::new();
        if let Some(reference) = own.remove("$ref") {
            lists.push(vec![resolve(self.root, reference.as_str()?)?.clone()]);
        }
        if let Some(parts) = own.remove("allOf") {
            lists.extend(parts.as_array()?.iter().map(|part| vec![part.clone()]));
        }
        if let Some(options) = own.remove("anyOf") {
            lists.push(options.as_array()?.clone());
        }
        let unevaluated = own.remove("unevaluatedProperties");

        let mut all = vec![own];
        for list in lists {
            let mut joined = Vec::new();
            for option in &list {
                self.steps_left = self.steps_left.checked_sub(1)?;
                for inner in self.expand(option, depth + 1)? {
                    self.steps_left = self.steps_left.checked_sub(all.len())?;
                    for outer in &all {
                        joined.push(join(outer, &inner)?);
                    }
                }
            }
            all = joined;
        }
        for keywords in &mut all {
            let has_conditions = CONDITIONS.iter().any(|it| keywords.contains_key(*it));
            if keywords.contains_key("unevaluatedItems")
                || (unevaluated.is_some() && has_conditions)
            {
                return None;
            }
            // With all the fields in one place, the two keywords mean the same.
            if let Some(others) = &unevaluated {
                keywords.entry("additionalProperties").or_insert(others.clone());
            }
        }
        Some(all)
    }
}

/// One schema that asks what both do.
fn join(outer: &Keywords, inner: &Keywords) -> Option<Keywords> {
    let has = |schema: &Keywords, any: &[&str]| any.iter().any(|it| schema.contains_key(*it));
    if ENTANGLED.iter().any(|(left, right)| {
        (has(outer, left) && has(inner, right)) || (has(inner, left) && has(outer, right))
    }) {
        return None;
    }
    let mut joined = outer.clone();
    for (keyword, value) in inner {
        match (keyword.as_str(), joined.entry(keyword).or_insert(value.clone()), value) {
            (_, known, _) if known == value => {}
            ("description", Value::String(known), Value::String(more)) => {
                *known = format!("{known}\n{more}");
            }
            ("required", Value::Array(known), Value::Array(more)) => known.extend(more.clone()),
            ("properties", Value::Object(known), Value::Object(more)) => {
                for (name, field) in more {
                    let known = known.entry(name).or_insert(field.clone());
                    if known != field {
                        *known = json!({ "allOf": [known.take(), field] });
                    }
                }
            }
            (keyword, ..) if WORDING.contains(&keyword) => {}
            _ => return None,
        }
    }
    Some(joined)
}

/// An alternative for each of the schema's fixed values, or else for each of its types.
fn split(mut schema: Value) -> Vec<Value> {
    let noted = Notes::of(&schema).choices;
    let mut take = |keyword| schema.as_object_mut().and_then(|it| it.remove(keyword));
    let as_list = |value| if let Value::Array(list) = value { list } else { vec![value] };
    let types = take("type").map(as_list);
    let lists = [take("const").map(|only| vec![only]), take("enum").map(as_list), noted];
    let choices = lists.into_iter().flatten().reduce(|mut choices, others| {
        choices.retain(|choice| others.contains(choice));
        choices
    });
    let with_type = |name: Value| {
        let mut alternative = schema.clone();
        alternative["type"] = name;
        alternative
    };
    let Some(choices) = choices else {
        return types.map_or(vec![schema.clone()], |it| it.into_iter().map(with_type).collect());
    };
    let with_value = |choice: Value| {
        let name = Value::from(type_of(&choice));
        let fits = types.as_ref().is_none_or(|types| types.iter().any(|it| includes(it, &name)));
        let mut alternative = with_type(name);
        // The type `null` has only one value anyway.
        if !choice.is_null() {
            alternative["const"] = choice;
        }
        fits.then_some(alternative)
    };
    choices.into_iter().filter_map(with_value).collect()
}

/// Whether each value of the type `inner` is of the type `outer`. No type stands for all.
pub(super) fn includes(outer: &Value, inner: &Value) -> bool {
    outer.is_null() || outer == inner || (outer == "number" && inner == "integer")
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64().is_some_and(|it| it.fract() == 0.0) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
