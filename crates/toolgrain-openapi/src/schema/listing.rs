//! The schema that hosts are shown: with no reference, and in as much detail as fits.
//!
//! Each try stops when it has written too much, so its cost does not depend on how schemas refer to
//! each other.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use toolgrain_core::plugin::SchemaSet;

use super::{
    Keywords, Schemas, add_sentence,
    detail::{DETAILS, Detail},
    own_keywords::own_keywords,
    view::{Direction, View},
};
use crate::text::{json_size, shortened};

/// A schema that takes less is written again, and not pointed to.
const MIN_SHARED_BYTES: usize = 400;
/// A schema is pointed to even where it was written with this many levels fewer.
const MAX_LOST_LEVELS: usize = 2;
const MAX_FIELD_NAMES_BYTES: usize = 240;

impl Schemas<'_> {
    /// `None` if not even its own fields fit in `max_bytes`.
    pub(crate) fn listed(
        &self,
        schema: &Value,
        direction: Direction,
        max_bytes: usize,
    ) -> Option<Value> {
        let attempt = |at: usize| {
            let detail = DETAILS[at];
            let (open, written) = Default::default();
            let mut writer =
                Writer { schemas: self, direction, detail, room: max_bytes, open, written };
            let levels = (detail.whole_levels, detail.outline_levels);
            let listed = writer.write(
                &self.view([schema]),
                &Spot { path: "", depth: 0, levels, is_repeat: false },
            )?;
            let listed = match direction {
                Direction::Request => SchemaSet::for_hosts(listed),
                Direction::Response => listed,
            };
            (json_size(&listed) <= max_bytes).then_some(listed)
        };
        // Nearly all fit whole. For the rest, a binary search finds the most detail that does.
        let (mut too_large, mut enough, mut best) = (0, DETAILS.len(), attempt(0));
        while enough - too_large > 1 && (best.is_none() || enough < DETAILS.len()) {
            let middle = (too_large + enough) / 2;
            match attempt(middle) {
                Some(listed) => (enough, best) = (middle, Some(listed)),
                None => too_large = middle,
            }
        }
        best
    }
}

#[derive(Clone, Copy)]
struct Spot<'p> {
    /// Such as `filter.must[]`.
    path: &'p str,
    /// How many objects it is inside.
    depth: usize,
    /// What is left of the whole levels, and of the outline levels.
    levels: (usize, usize),
    /// Whether it is within a shape that is told in full elsewhere.
    is_repeat: bool,
}

struct Writer<'s> {
    schemas: &'s Schemas<'s>,
    direction: Direction,
    detail: Detail,
    /// About how many bytes may still be written.
    room: usize,
    /// The shapes that are being written, outermost first, and their paths.
    open: Vec<(Vec<usize>, String)>,
    /// Where each large shape was written, and how many whole levels it had there.
    written: HashMap<Vec<usize>, (String, usize)>,
}

impl<'s> Writer<'s> {
    fn write(&mut self, view: &View<'s>, spot: &Spot<'_>) -> Option<Value> {
        // The outermost schema is what the tool's own description is about.
        let is_described = spot.depth > 0 && !spot.is_repeat;
        let text_bytes =
            if is_described { self.detail.text_bytes[usize::from(spot.depth > 1)] } else { 0 };
        let choice_bytes = self.detail.choice_bytes.min(self.room);
        let mut schema = own_keywords(view, text_bytes.min(self.room), choice_bytes);
        self.spend(json_size(&schema))?;
        let shape = view.shape();
        if shape.is_empty() {
            self.write_fields(view, spot, &mut schema)?;
            return Some(schema.into());
        }
        let mut spot = *spot;
        let outer: Vec<_> = self.open.iter().filter(|(open, _)| *open == shape).collect();
        let is_endless = outer.len() > 1 || self.open.len() == self.detail.nesting;
        let earlier = self
            .written
            .get(&shape)
            .filter(|(_, levels)| levels + MAX_LOST_LEVELS >= spot.levels.0);
        if let Some(path) = outer.first().map(|it| &it.1).or(earlier.map(|it| &it.0))
            && !spot.is_repeat
        {
            let sentence = format!("It has the same shape as {}.", name_of(path));
            self.room = self.room.checked_sub(sentence.len())?;
            add_sentence(&mut schema, &sentence);
            (spot.levels.0, spot.is_repeat) = (0, true);
        }
        if is_endless {
            return Some(schema.into());
        }
        let room_before = self.room;
        self.open.push((shape, spot.path.to_owned()));
        self.write_fields(view, &spot, &mut schema)?;
        self.write_items(view, &spot, &mut schema)?;
        self.write_unions(view, &spot, &mut schema)?;
        let (shape, path) = self.open.pop()?;
        if self.detail.shares && spot.levels.0 > 0 && room_before - self.room > MIN_SHARED_BYTES {
            self.written.insert(shape, (path, spot.levels.0));
        }
        Some(schema.into())
    }

    fn write_fields(
        &mut self,
        view: &View<'s>,
        spot: &Spot<'_>,
        schema: &mut Keywords,
    ) -> Option<()> {
        let (whole, outline) = spot.levels;
        let levels = if whole > 0 { (whole - 1, outline) } else { (0, outline.saturating_sub(1)) };
        let mut required: BTreeSet<_> = view.required().collect();
        let (mut properties, mut left_out) = (Keywords::new(), Vec::new());
        for (name, schemas) in view.fields() {
            self.spend(1)?;
            let is_wanted = whole > 0 || (outline > 0 && required.contains(name));
            // A repeat does not name what it leaves out, so it need not look at that.
            if !is_wanted && spot.is_repeat {
                left_out.push(name);
                continue;
            }
            let field = self.schemas.view(schemas);
            if !field.is_sent_in(self.direction)
                || field.get("not").is_some_and(|it| *it == json!({}))
            {
                required.remove(name);
            } else if is_wanted {
                self.spend(name.len() + 3)?;
                let path = if spot.path.is_empty() {
                    name.into()
                } else {
                    format!("{}.{name}", spot.path)
                };
                let inner = Spot { path: &path, depth: spot.depth + 1, levels, ..*spot };
                properties.insert(name.into(), self.write(&field, &inner)?);
            } else {
                left_out.push(name);
            }
        }
        if !left_out.is_empty() && !spot.is_repeat && self.detail.text_bytes[0] > 0 {
            let names = shortened(&left_out.join(", "), MAX_FIELD_NAMES_BYTES);
            self.spend(names.len())?;
            add_sentence(schema, &format!("It also takes: {names}"));
        }
        if spot.levels == (0, 0) {
            return Some(());
        }
        if !properties.is_empty() || spot.depth == 0 && view.is("object") {
            schema.insert("properties".into(), properties.into());
        }
        if !required.is_empty() {
            schema.insert("required".into(), json!(required));
        }
        let is_complete = left_out.is_empty() && view.get("patternProperties").is_none();
        let others = match view.get("additionalProperties").filter(|_| is_complete) {
            Some(others @ Value::Object(_)) => {
                let inner = Spot {
                    path: &format!("{}.*", spot.path),
                    depth: spot.depth + 1,
                    levels,
                    ..*spot
                };
                self.write(&self.schemas.view([others]), &inner)?
            }
            Some(flag) => flag.clone(),
            None => return Some(()),
        };
        schema.insert("additionalProperties".into(), others);
        Some(())
    }

    fn write_items(
        &mut self,
        view: &View<'s>,
        spot: &Spot<'_>,
        schema: &mut Keywords,
    ) -> Option<()> {
        let inner = Spot { path: &format!("{}[]", spot.path), ..*spot };
        if let Some(Value::Array(tuple)) = view.get("prefixItems") {
            let write = |item| self.write(&self.schemas.view([item]), &inner);
            schema.insert("prefixItems".into(), tuple.iter().map(write).collect::<Option<_>>()?);
        }
        if view.get("items").is_some() {
            schema
                .insert("items".into(), self.write(&self.schemas.view(view.all("items")), &inner)?);
        }
        Some(())
    }

    fn write_unions(
        &mut self,
        view: &View<'s>,
        spot: &Spot<'_>,
        schema: &mut Keywords,
    ) -> Option<()> {
        let mut unions = Vec::new();
        for variants in &view.unions {
            let mut listed = Vec::new();
            for variant in *variants {
                let variant = self.write(&self.schemas.variant_view(variant, view), spot)?;
                // Hosts show a flat list better than a union within a union.
                let inner = match variant {
                    Value::Object(mut only) if only.keys().eq(["anyOf"]) => only.remove("anyOf"),
                    other => Some(json!([other])),
                };
                for variant in inner.iter().filter_map(Value::as_array).flatten() {
                    if !listed.contains(variant) {
                        listed.push(variant.clone());
                    }
                }
            }
            // One variant that takes anything makes the others pointless.
            if !listed.contains(&json!({})) {
                unions.push(json!({ "anyOf": listed }));
            }
        }
        match unions.as_mut_slice() {
            [] => {}
            [Value::Object(only)] => schema.append(only),
            _ => _ = schema.insert("allOf".into(), unions.into()),
        }
        Some(())
    }

    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.room = self.room.checked_sub(bytes)?;
        Some(())
    }
}

fn name_of(path: &str) -> String {
    if path.is_empty() { "the whole".into() } else { format!("`{path}`") }
}
