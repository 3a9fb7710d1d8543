//! Compares what is inside two alternatives: an object's fields, and an array's items.

use serde_json::Value;

use super::{
    ChangeKind::{Addition, Breaking},
    alternatives::CONDITIONS,
    keys_of_both, not_understood,
    schemas::{Direction, Walk},
};

static ANYTHING: Value = Value::Bool(true);

impl Walk<'_> {
    pub(super) fn fields(&mut self, place: &str, old: &Value, new: &Value) {
        let (old_fields, new_fields) = (&old["properties"], &new["properties"]);
        for name in keys_of_both(old_fields, new_fields) {
            let place = format!("{place}.{name}");
            match (old_fields.get(name), new_fields.get(name)) {
                (Some(old), Some(new)) => self.schemas(&place, old, new),
                (None, Some(field)) => self.new_field(&place, name, field, old),
                // An input that stays open would take the field, and then ignore it.
                (_, None) => self.found.add(Breaking, &place, "The field was removed."),
            }
        }
        for name in required(new).filter(|name| !requires(old, name)) {
            self.narrowed(&format!("{place}.{name}"), "The field is now required.");
        }
        let was_removed = |name| old_fields.get(name).is_some() && new_fields.get(name).is_none();
        for name in required(old).filter(|name| !requires(new, name) && !was_removed(*name)) {
            self.widened(&format!("{place}.{name}"), "The field is no longer required.");
        }
        self.other_fields(place, old, new);
    }

    fn new_field(&mut self, place: &str, name: &str, field: &Value, old: &Value) {
        self.found.add(Addition, place, "The field was added.");
        // Clients send a struct only the fields that it names, even if it would ignore others.
        let was_struct = old.get("properties").is_some()
            && !requires(old, name)
            && CONDITIONS.iter().all(|keyword| old.get(keyword).is_none());
        match (self.direction, old.get("additionalProperties")) {
            _ if old.get("patternProperties").is_some() => {
                self.found.add(
                    Breaking,
                    place,
                    "The field is new, and a pattern may cover its name.",
                );
            }
            (Direction::Output, Some(Value::Bool(false))) => {
                let message =
                    "Clients that check results against the old schema refuse the new field.";
                self.found.add(Breaking, place, message);
            }
            (Direction::Output, None) | (Direction::Input, Some(Value::Bool(false))) => {}
            (Direction::Input, None) if was_struct => {}
            (_, others) => self.schemas(place, others.unwrap_or(&ANYTHING), field),
        }
    }

    /// The fields that have no name of their own, as in a map.
    fn other_fields(&mut self, place: &str, old: &Value, new: &Value) {
        let [old_others, new_others] = [old, new].map(|it| part(it, "additionalProperties"));
        match (old_others == false, new_others == false) {
            (false, true) => self.narrowed(place, "It can no longer have other fields."),
            (true, false) => self.widened(place, "It can now have other fields."),
            _ => self.schemas(&format!("{place}.*"), old_others, new_others),
        }
        let [old_keys, new_keys] = [old, new].map(|it| part(it, "propertyNames"));
        self.schemas(&format!("{place} keys"), old_keys, new_keys);

        let (old, new) = (&old["patternProperties"], &new["patternProperties"]);
        for pattern in keys_of_both(old, new) {
            match old.get(pattern).zip(new.get(pattern)) {
                Some((old, new)) => self.schemas(&format!("{place}.*"), old, new),
                None => self.found.add(Breaking, place, not_understood("patternProperties")),
            }
        }
    }

    pub(super) fn items(&mut self, place: &str, old: &Value, new: &Value) {
        let [old_count, new_count] =
            [old, new].map(|it| it["prefixItems"].as_array().map_or(0, Vec::len));
        for at in 0..old_count.max(new_count) {
            let [old, new] =
                [old, new].map(|it| it["prefixItems"].get(at).unwrap_or(part(it, "items")));
            self.schemas(&format!("{place}[{at}]"), old, new);
        }
        self.schemas(&format!("{place}[]"), part(old, "items"), part(new, "items"));
    }
}

fn part<'s>(schema: &'s Value, keyword: &str) -> &'s Value {
    schema.get(keyword).unwrap_or(&ANYTHING)
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn requires(schema: &Value, name: &str) -> bool {
    required(schema).any(|other| other == name)
}
