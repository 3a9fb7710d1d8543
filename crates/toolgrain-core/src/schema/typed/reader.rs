//! A serde deserializer over scanned JSON, which notes what the type did with it.
//!
//! Of two equal keys, the type sees only the last, as the validator did. Numbers arrive as numbers,
//! even where another crate has turned on serde_json's `arbitrary_precision`.

use std::{
    any::type_name,
    borrow::Cow,
    cell::{Cell, RefCell},
    collections::{HashMap, HashSet},
    iter,
};

use jsonschema::{JsonType, json::Node as _};
use serde::de::{
    Deserialize, Deserializer, Error as _, IntoDeserializer, Unexpected, Visitor,
    value::MapDeserializer,
};

use super::{
    access::{Elements, Members, Variant},
    error::{Error, Tally},
};
use crate::{
    protocol::json::{self, Node},
    schema::{numbers::literal, paths::Position},
};

/// The name by which serde_json's `RawValue` asks for a value's text.
const RAW_VALUE: &str = "$serde_json::private::RawValue";

/// Reads a value as some type, and keeps only whether that worked.
pub(in crate::schema) type Attempt<'de> = for<'r> fn(Reader<'de, 'r>) -> Result<(), Error>;

pub(in crate::schema) fn attempt<'de, T: Deserialize<'de>>(
    reader: Reader<'de, '_>,
) -> Result<(), Error> {
    T::deserialize(reader).map(drop)
}

/// What happened during one read.
#[derive(Default)]
pub(super) struct Log<'de> {
    /// The values during which errors were raised, and how to read each again.
    pub(super) raised: RefCell<HashMap<Position, (Tally, Attempt<'de>)>>,
    /// What the type asked for at the value that [`Edit::Spoil`] replaced.
    pub(super) hint: Cell<Option<Hint>>,
    /// The type of the last map's keys.
    pub(super) key_type: Cell<&'static str>,
    /// The type that last asked for an `Option` of a spoiled value.
    pub(super) option_taker: Cell<&'static str>,
}

/// Which `deserialize_*` method a type called. serde calls this a type hint.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hint {
    /// `deserialize_any`, which is also how serde makes its copy.
    Any,
    Ignored,
    Struct(&'static [&'static str]),
    Map,
    Other,
}

/// A change to the arguments, by which an experiment learns how they are read.
pub(super) enum Edit<'e> {
    None,
    /// Puts a value that no type takes in place of this one.
    Spoil(Position),
    /// Adds a spoiled value after this one. In an object, it gets this key.
    Insert {
        after: Position,
        key: &'e str,
    },
    /// Gives each of these members or elements twice.
    Repeat(&'e HashSet<Position>),
    /// Leaves these members out.
    Omit(&'e HashSet<Position>),
    /// Gives this member a key that only a plain string takes.
    Rename(Position),
    /// Adds a spoiled member after this one, with the number 0 as its key. A struct reads that as
    /// its first field, unless it flattens another.
    NumberKey(Position),
    /// Puts other strings in place of these.
    Replace(&'e HashMap<Position, &'e str>),
}

#[derive(Clone, Copy)]
pub(in crate::schema) struct Reader<'de, 'r> {
    node: Node<'de>,
    pub(super) log: &'r Log<'de>,
    edit: &'r Edit<'r>,
    is_spoiled: bool,
    pub(super) has_number_key: bool,
    /// The type that this value is read as, where serde tells.
    target: &'static str,
}

impl<'de, 'r> Reader<'de, 'r> {
    pub(super) fn new(node: Node<'de>, log: &'r Log<'de>, edit: &'r Edit<'r>) -> Self {
        let is_spoiled = matches!(edit, Edit::Spoil(spoiled) if *spoiled == Position::of(node));
        Self { node, log, edit, is_spoiled, has_number_key: false, target: "" }
    }

    /// Reads the value, and logs the errors that were raised on the way.
    pub(super) fn read<T: Deserialize<'de>>(self) -> Result<T, Error> {
        let (result, tally) =
            Tally::during(|| T::deserialize(Self { target: type_name::<T>(), ..self }));
        // No part of a scalar can be dropped, so one that was read is logged only if a type refused
        // it.
        let is_scalar = || self.node.as_object().is_none() && self.node.as_array().is_none();
        if tally.refusals > 0 || (tally.total > 0 && (result.is_err() || !is_scalar())) {
            self.log.raised.borrow_mut().insert(Position::of(self.node), (tally, attempt::<T>));
        }
        // The outer type may swallow the error in turn, so it counts there too.
        result.map_err(|mut error| {
            error.at.get_or_insert_with(|| Position::of(self.node));
            error.refusal()
        })
    }

    fn members(self) -> impl Iterator<Item = (Cow<'de, str>, Self)> {
        json::members(self.node).flat_map(move |(key, node)| {
            let value = Self::new(node, self.log, self.edit);
            let (key, added) = match *self.edit {
                Edit::Insert { after, key: added } if after == Position::of(node) => {
                    (key, Some((added.to_owned().into(), Self { is_spoiled: true, ..value })))
                }
                Edit::Repeat(repeated) if repeated.contains(&Position::of(node)) => {
                    (key.clone(), Some((key, Self { edit: &Edit::None, ..value })))
                }
                Edit::NumberKey(after) if after == Position::of(node) => (
                    key,
                    Some(("".into(), Self { has_number_key: true, is_spoiled: true, ..value })),
                ),
                Edit::Rename(renamed) if renamed == Position::of(node) => ("?".into(), None),
                _ => (key, None),
            };
            let is_omitted =
                matches!(self.edit, Edit::Omit(all) if all.contains(&Position::of(node)));
            (!is_omitted).then_some((key, value)).into_iter().chain(added)
        })
    }

    fn elements(self) -> impl Iterator<Item = Self> {
        json::children(self.node).flat_map(move |node| {
            let element = Self::new(node, self.log, self.edit);
            let adds =
                matches!(self.edit, Edit::Insert { after, .. } if *after == Position::of(node));
            let repeats =
                matches!(self.edit, Edit::Repeat(all) if all.contains(&Position::of(node)));
            iter::once(element)
                .chain(adds.then_some(Self { is_spoiled: true, ..element }))
                .chain(repeats.then_some(Self { edit: &Edit::None, ..element }))
        })
    }

    fn replacement(self) -> Option<&'r str> {
        let Edit::Replace(texts) = self.edit else { return None };
        texts.get(&Position::of(self.node)).copied()
    }

    fn visit<V: Visitor<'de>>(self, hint: Hint, visitor: V) -> Result<V::Value, Error> {
        if self.is_spoiled {
            self.log.hint.set(Some(hint));
            // No JSON type accepts bytes that are not UTF-8. serde's copy keeps them unchanged, so
            // the read fails only if some field really takes this value.
            return visitor.visit_bytes(b"\xff");
        }
        match self.node.json_type() {
            JsonType::Null => visitor.visit_unit(),
            JsonType::Boolean => visitor.visit_bool(self.node.as_boolean() == Some(true)),
            JsonType::String => match self.replacement() {
                Some(text) => visitor.visit_str(text),
                None => visit_text(self.node.as_string().unwrap_or_default(), visitor),
            },
            JsonType::Object => visitor.visit_map(Members::new(self.members())),
            JsonType::Array => {
                let mut elements = Elements(self.elements());
                let value = visitor.visit_seq(&mut elements)?;
                let is_whole = elements.0.next().is_none();
                is_whole.then_some(value).ok_or_else(|| Error::custom("too many items"))
            }
            JsonType::Integer | JsonType::Number => {
                let literal = literal(self.node).unwrap_or_default();
                match (literal.parse(), literal.parse()) {
                    (Ok(unsigned), _) => visitor.visit_u64(unsigned),
                    (_, Ok(signed)) => visitor.visit_i64(signed),
                    _ => visitor.visit_f64(literal.parse().map_err(Error::custom)?),
                }
            }
        }
    }
}

pub(super) fn visit_text<'de, V: Visitor<'de>>(
    text: Cow<'de, str>,
    visitor: V,
) -> Result<V::Value, Error> {
    match text {
        Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
        Cow::Owned(text) => visitor.visit_string(text),
    }
}

/// Implements the `deserialize_*` methods that give the value in its JSON type.
macro_rules! as_it_is {
    ($hint:ident: $($method:ident($($parameter:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $parameter,)* visitor: V) -> Result<V::Value, Error> {
            self.visit(Hint::$hint, visitor)
        }
    )*};
}

/// Implements the `deserialize_*` methods that parse a number straight from its text.
macro_rules! from_literal {
    ($($method:ident => $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match literal(self.node).filter(|_| !self.is_spoiled).map(str::parse) {
                Some(Ok(number)) => visitor.$visit(number),
                _ => self.visit(Hint::Other, visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'de, '_> {
    type Error = Error;

    as_it_is!(Any: deserialize_any());
    as_it_is!(Map: deserialize_map());
    as_it_is!(Other:
        deserialize_bool() deserialize_char() deserialize_str() deserialize_string()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_f64()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64()
        deserialize_bytes() deserialize_byte_buf() deserialize_identifier()
        deserialize_unit() deserialize_unit_struct(&'static str)
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize)
    );
    from_literal!(deserialize_i128 => visit_i128 deserialize_u128 => visit_u128 deserialize_f32 => visit_f32);

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.visit(Hint::Struct(fields), visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_spoiled {
            self.log.option_taker.set(self.target);
        } else if self.node.is_null() {
            return visitor.visit_none();
        }
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name != RAW_VALUE {
            return visitor.visit_newtype_struct(self);
        } else if self.is_spoiled {
            return self.visit(Hint::Other, visitor);
        }
        let text = String::from_utf8_lossy(json::text(self.node)).into_owned();
        visitor.visit_map(MapDeserializer::new(iter::once((name, text))))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut members = self.members();
        match (self.node.as_string(), members.next(), members.next()) {
            _ if self.is_spoiled => self.visit(Hint::Other, visitor),
            (Some(name), ..) => visitor.visit_enum(name.into_deserializer()),
            (_, Some((name, value)), None) => visitor.visit_enum(Variant(name, value)),
            (_, Some(_), _) => Err(Error::invalid_value(Unexpected::Map, &"a single key")),
            _ => self.visit(Hint::Other, visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_spoiled {
            self.log.hint.set(Some(Hint::Ignored));
        }
        visitor.visit_unit()
    }
}
