//! Untagged variants that serde would take for a value of a later variant.
//!
//! These checks need the schema as schemars writes it, with a `$ref` for each named type. Only that
//! tells a variant that wraps a struct, which serde also reads from a list, from one that has
//! fields of its own, which it does not.

use std::{collections::HashSet, ptr};

use serde_json::Value;

use super::variants::{is_untagged, tags};
use crate::schema::{
    IN_PLACE, Keywords,
    alternatives::{Alternative, alternatives},
    marks::is_decimal,
};

const TYPES: [&str; 6] = ["null", "boolean", "integer", "string", "array", "object"];

/// The constraints that schemars' attributes add, and the type that each applies to.
const CONSTRAINTS: [(&str, &str); 11] = [
    ("minimum", "integer"),
    ("maximum", "integer"),
    ("exclusiveMinimum", "integer"),
    ("exclusiveMaximum", "integer"),
    ("multipleOf", "integer"),
    ("minLength", "string"),
    ("maxLength", "string"),
    ("pattern", "string"),
    ("minItems", "array"),
    ("maxItems", "array"),
    ("uniqueItems", "array"),
];

const LIST_AS_STRUCT: &str = "has an untagged enum in which serde would read a later variant's \
    list as a struct: put the list first (before a `Value`, add a `Vec<Value>` as the first \
    variant), or give the enum a `#[serde(tag = \"...\")]`";

const OBJECT_AS_NAME: &str = "has an untagged enum in which serde would read a later variant's \
    object, such as `{\"name\": null}`, as the unit variant of that name: put the object first \
    (before a `Value`, add a `serde_json::Map` as the first variant), or give the enum a \
    `#[serde(tag = \"...\")]`";

pub(super) fn check(root: &Value, schema: &Value) -> Result<(), String> {
    let variants = schema["anyOf"].as_array().filter(|variants| is_untagged(variants));
    let mut earlier: Vec<Alternative<'_>> = Vec::new();
    let mut pairs = Pairs { root, seen: HashSet::new() };
    // `{}` is the `None` of a flattened `Option`, which takes nothing.
    let is_none = |variant: &Value| variant.as_object().is_some_and(Keywords::is_empty);
    for variant in variants.into_iter().flatten().filter(|variant| !is_none(variant)) {
        let options = alternatives(root, [variant]);
        for later in &options {
            let mut offered_lists = earlier.iter().take_while(|it| !takes_every_list(it));
            if offered_lists.any(|it| pairs.reads_list_as_struct(it, later)) {
                return Err(LIST_AS_STRUCT.into());
            }
            let mut offered_objects = earlier.iter().take_while(|it| !takes_every_object(it));
            if offered_objects.any(|it| pairs.reads_object_as_name(it, later)) {
                return Err(OBJECT_AS_NAME.into());
            }
            earlier.iter().try_for_each(|it| pairs.check(it, later))?;
        }
        earlier.extend(options);
    }
    Ok(())
}

/// Walks an earlier and a later variant side by side.
struct Pairs<'s> {
    root: &'s Value,
    seen: HashSet<[Option<*const Keywords>; 2]>,
}

impl<'s> Pairs<'s> {
    fn check(&mut self, earlier: &Alternative<'s>, later: &Alternative<'s>) -> Result<(), String> {
        let id = [earlier, later].map(|it| it.parts().last().map(ptr::from_ref));
        if id[0] == id[1] || !self.seen.insert(id) {
            return Ok(());
        }
        let both_admit = |name| earlier.admits(name) && later.admits(name);
        let only_difference = CONSTRAINTS.iter().find(|(keyword, name)| {
            both_admit(name)
                && earlier.get(keyword) != later.get(keyword)
                && earlier.get(keyword).is_some_and(|it| !serde_enforces(earlier, keyword, it))
        });
        if let Some((keyword, _)) = only_difference {
            return Err(format!(
                "has an untagged enum with variants that only `{keyword}` tells apart, which serde \
                 does not check: give the enum a `#[serde(tag = \"...\")]`, or check it with \
                 `#[serde(try_from = \"...\")]` and leave it out of the schema"
            ));
        }
        if both_admit("object") && self.may_take_object(earlier, later) {
            let keys = earlier.properties().chain(later.properties()).map(|(key, _)| key.as_str());
            for key in keys.chain([""]).filter(|key| may_have(later, key)) {
                self.check_within(earlier.member(key).collect(), later.member(key).collect())?;
            }
        }
        let lengths = [earlier, later].map(fixed_length);
        if both_admit("array") && !matches!(lengths, [Some(one), Some(other)] if one != other) {
            for at in 0..=earlier.tuple_len().max(later.tuple_len()) {
                self.check_within(earlier.element(at).collect(), later.element(at).collect())?;
            }
        }
        Ok(())
    }

    fn check_within(
        &mut self,
        earlier: Vec<&'s Value>,
        later: Vec<&'s Value>,
    ) -> Result<(), String> {
        if earlier == later {
            return Ok(());
        }
        let later = alternatives(self.root, later);
        for earlier in alternatives(self.root, earlier) {
            for later in &later {
                if later.get("type").is_some() && self.reads_list_as_struct(&earlier, later) {
                    return Err(LIST_AS_STRUCT.into());
                } else if self.reads_object_as_name(&earlier, later) {
                    return Err(OBJECT_AS_NAME.into());
                }
                self.check(&earlier, later)?;
            }
        }
        Ok(())
    }

    /// Whether no key, tag or member's type keeps the objects of `later` from `earlier`.
    fn may_take_object(&self, earlier: &Alternative<'s>, later: &Alternative<'s>) -> bool {
        let agrees = |key: &str| {
            let [ones, others] = [earlier, later].map(|it| alternatives(self.root, it.member(key)));
            let reads = |one, other| may_read(one, other) || self.reads_object_as_name(one, other);
            ones.iter().any(|one| others.iter().any(|other| reads(one, other)))
        };
        earlier.required().all(|key| may_have(later, key))
            && earlier.required().chain(later.required()).all(agrees)
    }

    /// serde takes `{"name": null}` for the unit variant `name`.
    fn reads_object_as_name(&self, earlier: &Alternative<'s>, later: &Alternative<'s>) -> bool {
        // A tag is no enum of its own, and so has no `$ref`.
        let names = earlier.choices().filter(|_| earlier.get("$ref").is_some());
        names.into_iter().flatten().filter_map(Value::as_str).any(|name| {
            later.admits("object")
                && may_have(later, name)
                && later.required().all(|key| key == name)
                && alternatives(self.root, later.member(name)).iter().any(|it| it.admits("null"))
        })
    }

    /// serde takes a list's items as the fields in order. The schema has lost that order, so it is
    /// enough that each required field could read some item.
    fn reads_list_as_struct(&self, earlier: &Alternative<'s>, later: &Alternative<'s>) -> bool {
        if !takes_lists(earlier) || !later.admits("array") {
            return false;
        }
        let places = 0..later.tuple_len().max(1);
        let items: Vec<_> =
            places.flat_map(|at| alternatives(self.root, later.element(at))).collect();
        earlier.required().all(|key| {
            alternatives(self.root, earlier.member(key)).iter().any(|field| {
                // A tag may also be given as its variant's number.
                let is_tag = field.get("const").is_some();
                items.iter().any(|item| may_read(field, item) || (is_tag && item.admits("integer")))
            })
        })
    }
}

/// Whether serde could read some value of `sent` as `target`, going by its type alone.
fn may_read(target: &Alternative<'_>, sent: &Alternative<'_>) -> bool {
    match (target.choices(), sent.choices()) {
        (Some(ones), Some(others)) => ones.iter().any(|one| others.contains(one)),
        _ => {
            TYPES.iter().any(|name| target.admits(name) && sent.admits(name))
                || (takes_lists(target) && sent.admits("array"))
        }
    }
}

fn may_have(object: &Alternative<'_>, key: &str) -> bool {
    object.get("type").is_none() || object.member(key).any(|schema| *schema != false)
}

/// Whether this is a named struct, or an enum with a `tag`.
fn takes_lists(alternative: &Alternative<'_>) -> bool {
    let is_struct = |part: &Keywords| {
        part.get("type").is_some_and(|name| name == "object")
            && part.get("additionalProperties").is_none_or(|rest| *rest == false)
            && !IN_PLACE.iter().chain(&["patternProperties"]).any(|it| part.contains_key(*it))
    };
    let has_tag = |part: &Keywords| {
        let variants = part.get("oneOf").and_then(Value::as_array);
        !part.contains_key("type") && variants.into_iter().flatten().any(|it| tags(it).count() > 0)
    };
    let mut steps = alternative.parts().zip(alternative.parts().skip(1));
    steps.any(|(outer, part)| outer.contains_key("$ref") && (is_struct(part) || has_tag(part)))
}

fn takes_every_list(alternative: &Alternative<'_>) -> bool {
    alternative.admits("array") && alternative.element(0).all(|items| *items == true)
}

fn takes_every_object(alternative: &Alternative<'_>) -> bool {
    alternative.properties().next().is_none()
        && alternative.get("additionalProperties").is_some_and(|rest| *rest == true)
}

fn fixed_length<'s>(list: &Alternative<'s>) -> Option<&'s Value> {
    list.get("maxItems").filter(|most| list.get("minItems") == Some(most))
}

/// Whether the constraint is the Rust type's own: that of an integer's width, a `char`, a tuple or
/// a decimal.
fn serde_enforces(alternative: &Alternative<'_>, keyword: &str, value: &Value) -> bool {
    let format = alternative.get("format").and_then(Value::as_str).unwrap_or_default();
    match (keyword, format) {
        ("minimum", "int8") => *value == i8::MIN,
        ("maximum", "int8") => *value == i8::MAX,
        ("minimum", "int16") => *value == i16::MIN,
        ("maximum", "int16") => *value == i16::MAX,
        ("maximum", "uint8") => *value == u8::MAX,
        ("maximum", "uint16") => *value == u16::MAX,
        ("minimum", _) => format.starts_with("uint") && *value == 0,
        ("minLength" | "maxLength", _) => {
            ["minLength", "maxLength"].iter().all(|it| alternative.get(it).is_some_and(|n| *n == 1))
        }
        ("minItems" | "maxItems", _) => fixed_length(alternative).is_some(),
        ("pattern", _) => alternative.parts().any(is_decimal),
        _ => false,
    }
}
