//! The order in which an enum declares its variants. Its schema does not tell: schemars lists the
//! variants that have a title or a doc comment after all the others.

use std::{cell::Cell, iter::once};

use serde::{
    de::{
        DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor,
        value::{Error, MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};
use serde_json::Value;

#[derive(Clone, Copy, Default)]
pub(super) struct VariantOrder(&'static [&'static str]);

impl VariantOrder {
    /// The order of the enum in one field of `T`. It is empty where serde names no variants.
    pub(super) fn of_field<T: DeserializeOwned>(field: &str) -> Self {
        let found = Cell::default();
        _ = T::deserialize(MapDeserializer::new(once((field, Probe(&found)))));
        found.get()
    }

    pub(super) fn position(self, name: &Value) -> Option<usize> {
        self.0.iter().position(|declared| name == declared)
    }
}

/// Stands in for a field's value, and notes the variants that serde asks it for.
#[derive(Clone, Copy)]
struct Probe<'a>(&'a Cell<VariantOrder>);

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.0.set(VariantOrder(variants));
        self.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(SeqDeserializer::new(once(self)))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("a probe has no value"))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
