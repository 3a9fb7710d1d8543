//! YAML as JSON text.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy, budget, options};

/// The JSON text of each of the documents in `text`.
pub(super) fn to_json(text: &str) -> Result<Vec<String>, serde_saphyr::Error> {
    // The parser's own limits are for small files. These grow with the document, and still stop
    // aliases that multiply.
    let most = text.len().max(1 << 20);
    let options = options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: budget! {
            max_events: most,
            max_nodes: most,
            max_depth: 100,
            enforce_alias_anchor_ratio: false,
        },
    };
    let documents: Vec<JsonText> = serde_saphyr::from_str_multiple_with_options(text, options)?;
    Ok(documents.into_iter().map(|JsonText(json)| json).collect())
}

/// A `serde_json::Value` would take many times the memory, and refuses the integers past 64 bits that
/// real documents have as bounds.
#[derive(Default)]
struct JsonText(String);

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self::default())
    }
}

macro_rules! visit_scalars {
    ($($visit:ident($scalar:ty)),*) => {$(
        fn $visit<E: Error>(self, value: $scalar) -> Result<Self, E> {
            serde_json::to_string(&value).map(Self).map_err(E::custom)
        }
    )*};
}

impl<'de> Visitor<'de> for JsonText {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON has")
    }

    visit_scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(Self("null".into()))
    }

    fn visit_none<E: Error>(self) -> Result<Self, E> {
        self.visit_unit()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        let mut json = String::new();
        while let Some(Self(item)) = items.next_element()? {
            json.extend([&*item, ","]);
        }
        Ok(Self(["[", json.trim_end_matches(','), "]"].concat()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut json = String::new();
        while let Some((key, Self(value))) = members.next_entry::<Option<String>, _>()? {
            let key = Value::from(key.unwrap_or_else(|| "null".into())).to_string();
            json.extend([&*key, ":", &value, ","]);
        }
        Ok(Self(["{", json.trim_end_matches(','), "}"].concat()))
    }
}
