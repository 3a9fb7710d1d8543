//! How a [`Reader`] hands out the parts of an array, an object or an enum.
//!
//! Where serde names the type of a part, that part goes through [`Reader::read`], so that its
//! errors are counted apart from those of its neighbours.

use std::{any::type_name, borrow::Cow, marker::PhantomData};

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, Error as _, IntoDeserializer,
    MapAccess, SeqAccess, Unexpected, VariantAccess, Visitor,
};

use super::{
    error::Error,
    reader::{Reader, visit_text},
};

pub(super) struct Elements<I>(pub(super) I);

impl<'de: 'r, 'r, I: Iterator<Item = Reader<'de, 'r>>> SeqAccess<'de> for Elements<I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.0.next().map(|element| seed.deserialize(element)).transpose()
    }

    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, Error> {
        self.0.next().map(Reader::read).transpose()
    }
}

pub(super) struct Members<'de, 'r, I> {
    rest: I,
    /// The value of the key that was given last.
    value: Option<Reader<'de, 'r>>,
}

impl<'de, 'r, I> Members<'de, 'r, I> {
    pub(super) fn new(rest: I) -> Self {
        Self { rest, value: None }
    }

    fn value(&self) -> Result<Reader<'de, 'r>, Error> {
        self.value.ok_or_else(|| Error::custom("a value was read before its key"))
    }
}

impl<'de, 'r, I> MapAccess<'de> for Members<'de, 'r, I>
where
    I: Iterator<Item = (Cow<'de, str>, Reader<'de, 'r>)>,
{
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some((key, value)) = self.rest.next() else { return Ok(None) };
        self.value = Some(value);
        value.log.key_type.set(type_name::<S::Value>());
        if value.has_number_key {
            return seed.deserialize(0_u64.into_deserializer()).map(Some);
        }
        seed.deserialize(Key(key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.value()?)
    }

    fn next_value<T: Deserialize<'de>>(&mut self) -> Result<T, Error> {
        self.value()?.read()
    }

    fn next_entry<K, T>(&mut self) -> Result<Option<(K, T)>, Error>
    where
        K: Deserialize<'de>,
        T: Deserialize<'de>,
    {
        self.next_key_seed(PhantomData)?.map(|key| Ok((key, self.next_value()?))).transpose()
    }
}

/// An enum's variant, by its name and its content.
pub(super) struct Variant<'de, 'r>(pub(super) Cow<'de, str>, pub(super) Reader<'de, 'r>);

impl<'de, 'r> EnumAccess<'de> for Variant<'de, 'r> {
    type Error = Error;
    type Variant = Reader<'de, 'r>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), Error> {
        Ok((seed.deserialize(Key(self.0))?, self.1))
    }
}

impl<'de> VariantAccess<'de> for Reader<'de, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.read()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn newtype_variant<T: Deserialize<'de>>(self) -> Result<T, Error> {
        self.read()
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_struct("", fields, visitor)
    }
}

/// An object's key, which a map may read as a number or a boolean.
struct Key<'de>(Cow<'de, str>);

/// Implements the `deserialize_*` methods that parse the key as JSON.
macro_rules! as_json {
    ($($method:ident => $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match serde_json::from_str(&self.0) {
                Ok(value) => visitor.$visit(value),
                Err(_) => Err(Error::invalid_value(Unexpected::Str(&self.0), &visitor)),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visit_text(self.0, visitor)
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

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self.0.into_deserializer())
    }

    as_json! {
        deserialize_bool => visit_bool deserialize_f32 => visit_f32 deserialize_f64 => visit_f64
        deserialize_i8 => visit_i8 deserialize_i16 => visit_i16 deserialize_i32 => visit_i32
        deserialize_u8 => visit_u8 deserialize_u16 => visit_u16 deserialize_u32 => visit_u32
        deserialize_i64 => visit_i64 deserialize_i128 => visit_i128
        deserialize_u64 => visit_u64 deserialize_u128 => visit_u128
    }

    serde::forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}
