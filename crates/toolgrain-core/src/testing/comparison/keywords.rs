//! Compares two alternatives, keyword by keyword.

use std::cmp::Ordering;

use serde_json::Value;

use super::{
    ChangeKind::{Addition, Breaking, Wording},
    alternatives::includes,
    how_it_changed, keys_of_both, not_understood,
    notes::{NULL_CLEARS, Notes},
    schemas::{Direction, Walk, name},
};

pub(super) const WORDING: [&str; 5] = ["title", "examples", "$comment", "deprecated", "default"];

impl Walk<'_> {
    pub(super) fn keywords(&mut self, place: &str, old: &Value, new: &Value) {
        // A keyword for strings, say, changes nothing if either side admits only numbers.
        let applies_to = |name: &str| {
            let name = Value::from(name);
            [old, new].iter().all(|it| includes(&it["type"], &name) || includes(&name, &it["type"]))
        };
        self.types(place, old, new);
        self.descriptions(place, old, new, applies_to("string") || applies_to("object"));
        if applies_to("object") {
            self.fields(place, old, new);
        }
        if applies_to("array") {
            self.items(place, old, new);
        }
        let is_null = old["type"] == "null" || new["type"] == "null";
        // A format may be of any type but `null`.
        for keyword in keys_of_both(old, new).into_iter().filter(|it| !is_null || *it != "format") {
            let (old, new) = (old.get(keyword), new.get(keyword));
            if old.zip(new).is_none_or(|(old, new)| !self.are_same(old, new))
                && constrained_type(keyword).is_none_or(applies_to)
            {
                self.keyword(place, keyword, old, new);
            }
        }
    }

    fn keyword(&mut self, place: &str, keyword: &str, old: Option<&Value>, new: Option<&Value>) {
        let message = how_it_changed(keyword, old, new);
        // How the values that the new keyword admits compare to the old; `None` if neither holds the other.
        let extent = match keyword {
            // These have been compared together with their neighbours.
            "type"
            | "const"
            | "description"
            | "properties"
            | "required"
            | "additionalProperties"
            | "patternProperties"
            | "propertyNames"
            | "items"
            | "prefixItems" => return,
            // A call that leaves the field out would now do something else.
            "default" if self.direction == Direction::Input && old.is_some() => None,
            _ if WORDING.contains(&keyword) => {
                return self.found.add(Wording, place, format!("`{keyword}` changed."));
            }
            "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
                restriction(old, new, |old, new| order(new, old))
            }
            "minimum" | "exclusiveMinimum" => restriction(old, new, order),
            "minLength" | "minItems" | "minProperties" => {
                restriction(old.filter(|it| **it != 0), new.filter(|it| **it != 0), order)
            }
            "uniqueItems" => (old == Some(&true.into())).partial_cmp(&(new == Some(&true.into()))),
            "pattern" | "format" | "multipleOf" => restriction(old, new, |_, _| None),
            _ => return self.found.add(Breaking, place, not_understood(keyword)),
        };
        match extent {
            Some(Ordering::Less) => self.narrowed(place, message),
            Some(Ordering::Greater) => self.widened(place, message),
            Some(Ordering::Equal) => {}
            None => self.found.add(Breaking, place, message),
        }
    }

    fn types(&mut self, place: &str, old: &Value, new: &Value) {
        match (old.get("const"), new.get("const")) {
            (None, Some(_)) => self.narrowed(place, "It is now limited to fixed values."),
            (Some(_), None) => self.widened(place, "It is no longer limited to fixed values."),
            _ => {}
        }
        let message = || format!("It was {}, and is now {}.", name(old), name(new));
        let (sent, taken) = self.orient(old, new);
        if !includes(&taken["type"], &sent["type"]) {
            self.found.add(Breaking, place, message());
        } else if old["type"] != new["type"] && sent.get("const").is_none() {
            self.found.add(Addition, place, message());
        }
    }

    fn descriptions(&mut self, place: &str, old: &Value, new: &Value, rules_apply: bool) {
        let (old, new) = (Notes::of(old), Notes::of(new));
        if old.prose != new.prose {
            self.found.add(Wording, place, "`description` changed.");
        }
        for rule in new.rules.iter().filter(|rule| rules_apply && !old.rules.contains(rule)) {
            self.narrowed(place, format!("It has a new rule: {rule}"));
        }
        for rule in old.rules.iter().filter(|rule| rules_apply && !new.rules.contains(rule)) {
            self.widened(place, format!("It no longer has the rule: {rule}"));
        }
        match (old.null_clears, new.null_clears) {
            (true, false) => self.narrowed(place, format!("It no longer says: {NULL_CLEARS}")),
            (false, true) => self.widened(place, format!("It now says: {NULL_CLEARS}")),
            _ => {}
        }
    }
}

/// A new restriction admits less, and a dropped one more. `changed` judges one that stays.
fn restriction(
    old: Option<&Value>,
    new: Option<&Value>,
    changed: fn(&Value, &Value) -> Option<Ordering>,
) -> Option<Ordering> {
    match (old, new) {
        (Some(old), Some(new)) => changed(old, new),
        _ => Some(old.is_some().cmp(&new.is_some())),
    }
}

/// Integers are compared as such, since an `f64` rounds the large ones.
fn order(one: &Value, other: &Value) -> Option<Ordering> {
    match (one.as_number()?.as_i128(), other.as_number()?.as_i128()) {
        (Some(one), Some(other)) => Some(one.cmp(&other)),
        _ => one.as_f64()?.partial_cmp(&other.as_f64()?),
    }
}

fn constrained_type(keyword: &str) -> Option<&'static str> {
    Some(match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => "number",
        "minLength" | "maxLength" | "pattern" => "string",
        "minItems" | "maxItems" | "uniqueItems" => "array",
        "minProperties" | "maxProperties" => "object",
        _ => return None,
    })
}
