//! Keys that serde reads as another name: aliases, and two spellings of one key of a map.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    mem,
    path::{Path, is_separator},
};

use serde_json::Value;

use super::{Audit, Member, Object, alias_of};
use crate::{
    protocol::json::clip,
    schema::{
        paths::{MAX_KEY_BYTES, Position},
        spellings::{meaning, number},
        typed::{
            SchemaKind,
            experiments::{Rereader, TooCostly},
            variants::{flattens_enum, tags},
        },
    },
};

impl<'a, 'de> Audit<'a, 'de> {
    pub(super) fn check_names(
        &mut self,
        object: &Object<'_, 'a, 'de>,
        rereader: &Rereader<'de, '_>,
    ) -> Result<(), TooCostly> {
        if object.is_map() {
            self.find_equal_keys(&object.others, rereader)?;
            self.find_rounded_key(&object.others, rereader)?;
        }
        if self.schema_kind == SchemaKind::RunTime {
            return Ok(());
        } else if object.has_fields() {
            self.unnamed.extend(positions(&object.others));
        }
        if flattens_enum(object.alternative) {
            self.find_variant_alias(object, rereader)?;
        }
        Ok(())
    }

    /// Refuses an alias of a field. One experiment covers all the members that could be one.
    pub(super) fn find_alias(&mut self, whole: &Rereader<'de, '_>) -> Result<(), TooCostly> {
        let unnamed = mem::take(&mut self.unnamed);
        if !unnamed.is_empty()
            && self.problems.is_empty()
            && let Some((member, field)) = whole.first_field_among(&unnamed)?
        {
            // A `#[schemars(skip)]` field matches under its own name, so "send it as" would
            // mislead.
            let is_hidden = member.path_from(self.root).rsplit('.').next() == Some(field);
            let advice = if is_hidden { "is not a known field".into() } else { alias_of(field) };
            self.report(member, &advice);
        }
        Ok(())
    }

    /// A flattened enum with no tag takes the first key that names a variant, or is an alias of one.
    fn find_variant_alias(
        &mut self,
        object: &Object<'_, 'a, 'de>,
        rereader: &Rereader<'de, '_>,
    ) -> Result<(), TooCostly> {
        let unions = object.variants.iter().flat_map(|alternative| alternative.all("oneOf"));
        let variants = unions.filter_map(Value::as_array).flatten();
        let keyed: Vec<_> = variants.filter(|variant| tags(variant).next().is_none()).collect();
        let keys = || object.others.iter().map(|(key, _)| key.clone()).collect();
        if keyed.is_empty() || !self.tried.insert((std::ptr::from_ref(keyed[0]).addr(), keys())) {
            return Ok(());
        }
        let names_variant =
            |(key, _): &&Member<'de>| keyed.iter().any(|it| it["properties"].get(&**key).is_some());
        let own = positions(object.named.iter().filter(names_variant));
        if rereader
            .stand_in_for(positions(&object.others).collect(), &own.collect::<HashSet<_>>())?
        {
            let advice = "has a key that is another name for a variant; use the listed names";
            self.report(Position::of(object.node), advice);
        }
        Ok(())
    }

    /// Refuses a key that a decimal would round.
    fn find_rounded_key(
        &mut self,
        members: &[Member<'de>],
        rereader: &Rereader<'de, '_>,
    ) -> Result<(), TooCostly> {
        let is_rounded =
            |key: &str| key.contains('.') && number(key).is_some_and(|it| !it.fits_decimal());
        if let Some(member) = positions(members.iter().filter(|(key, _)| is_rounded(key))).next()
            && rereader.parses_key(member)?
        {
            self.report(member, "is a key with more digits than a decimal holds; send at most 28");
        }
        Ok(())
    }

    /// Refuses two keys of a map that its key type reads as one.
    fn find_equal_keys(
        &mut self,
        members: &[Member<'de>],
        rereader: &Rereader<'de, '_>,
    ) -> Result<(), TooCostly> {
        let mut twice = None;
        if members.len() < 2 {
            return Ok(());
        } else if let Some(pair) = first_repeat(members, meaning)
            && rereader.parses_key(pair.1)?
        {
            twice = Some(pair);
        } else if members.iter().any(|(key, _)| key.contains(is_separator))
            && let Some(pair) = first_repeat(members, |key| Some(Path::new(key)))
            && rereader.has_path_key(pair.1)?
        {
            twice = Some(pair);
        }
        if let Some((first, second)) = twice {
            let first = clip(first, MAX_KEY_BYTES);
            self.report(second, &format!("is the same key as `{first}`; send it once"));
        }
        Ok(())
    }
}

/// The first two members whose keys have one meaning: the key of one, and the other.
fn first_repeat<'m, M: Hash + Eq>(
    members: &'m [Member<'_>],
    meaning: impl Fn(&'m str) -> Option<M>,
) -> Option<(&'m str, Position)> {
    let mut seen = HashMap::new();
    (members.iter())
        .find_map(|(key, value)| Some((seen.insert(meaning(key)?, &**key)?, Position::of(*value))))
}

fn positions<'m, 'de: 'm>(
    members: impl IntoIterator<Item = &'m Member<'de>>,
) -> impl Iterator<Item = Position> {
    members.into_iter().map(|(_, value)| Position::of(*value))
}
