//! A schema with its references and `allOf`s followed: the parts that all describe one value.

use std::{collections::BTreeMap, ptr};

use serde_json::Value;

use super::{Keywords, Schemas, referenced, types};

/// More parts than this are not looked at. They are still enforced.
const MAX_PARTS: usize = 128;

/// Keywords that tie an object's fields to each other.
const ACROSS_FIELDS: [&str; 8] = [
    "not",
    "if",
    "patternProperties",
    "propertyNames",
    "dependentRequired",
    "dependentSchemas",
    "minProperties",
    "maxProperties",
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Request,
    Response,
}

#[derive(Default)]
pub(crate) struct View<'s> {
    /// Outermost first.
    parts: Vec<&'s Keywords>,
    /// For a variant, the parts of the schemas whose union it is in. It may inherit from those.
    outer: Vec<&'s Keywords>,
    /// The variants of each union that has more than one besides `null`.
    pub(crate) unions: Vec<&'s [Value]>,
    /// Whether a union adds `null` to its one other variant, which is among the parts.
    adds_null: bool,
}

impl Schemas<'_> {
    pub(crate) fn view<'s>(&'s self, schemas: impl IntoIterator<Item = &'s Value>) -> View<'s> {
        let mut view = View::default();
        schemas.into_iter().for_each(|schema| self.gather(schema, &mut view));
        view
    }

    /// What a variant adds to the schema whose union it is in.
    pub(super) fn variant_view<'s>(&'s self, variant: &'s Value, holder: &View<'s>) -> View<'s> {
        let mut view =
            View { outer: [&holder.outer[..], &holder.parts].concat(), ..View::default() };
        self.gather(variant, &mut view);
        view
    }

    fn gather<'s>(&'s self, schema: &'s Value, view: &mut View<'s>) {
        let Value::Object(part) = schema else { return };
        if view.parts.len() == MAX_PARTS
            || view.parts.iter().chain(&view.outer).any(|it| ptr::eq(*it, part))
        {
            return;
        }
        view.parts.push(part);
        let list =
            |keyword| part.get(keyword).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        referenced(part).into_iter().for_each(|index| self.gather(self.get(index), view));
        list("allOf").iter().for_each(|schema| self.gather(schema, view));
        let variants = list("anyOf");
        let mut others = variants.iter().filter(|variant| variant["type"] != "null");
        match (others.next(), others.next()) {
            (Some(only), None) => {
                view.adds_null |= variants.len() > 1;
                self.gather(only, view);
            }
            _ if variants.is_empty() => {}
            _ => view.unions.push(variants),
        }
    }
}

impl<'s> View<'s> {
    /// The value of the outermost part that has `keyword`.
    pub(crate) fn get(&self, keyword: &str) -> Option<&'s Value> {
        self.all(keyword).next()
    }

    pub(crate) fn all(&self, keyword: &str) -> impl Iterator<Item = &'s Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    /// Those of all parts, outermost first.
    pub(super) fn keywords(&self) -> impl DoubleEndedIterator<Item = (&'s str, &'s Value)> {
        self.parts.iter().copied().flatten().map(|(keyword, value)| (keyword.as_str(), value))
    }

    pub(crate) fn text(&self, keyword: &str) -> Option<&'s str> {
        self.get(keyword)?.as_str()
    }

    /// The types that all parts allow. Where none says, the one that their keywords imply.
    pub(crate) fn types(&self) -> Vec<&'s str> {
        let is_number = |name: &str| matches!(name, "integer" | "number");
        let shared = self.parts.iter().filter_map(|part| types(part)).reduce(|so_far, next| {
            let both = |name: &'s str| match next.contains(&name) {
                true => Some(name),
                false => {
                    (is_number(name) && next.iter().any(|it| is_number(it))).then_some("integer")
                }
            };
            so_far.into_iter().filter_map(both).collect()
        });
        let mut names = shared.unwrap_or_else(|| match () {
            () if self.get("properties").or(self.get("additionalProperties")).is_some() => {
                vec!["object"]
            }
            () if self.get("items").is_some() => vec!["array"],
            () => Vec::new(),
        });
        if self.adds_null && !names.is_empty() && !names.contains(&"null") {
            names.push("null");
        }
        names
    }

    pub(crate) fn names_null(&self) -> bool {
        let mut variants = self.unions.iter().copied().flatten().filter_map(Value::as_object);
        self.adds_null
            || self.types().contains(&"null")
            || variants.any(|variant| types(variant).is_some_and(|names| names.contains(&"null")))
    }

    /// Whether it says nothing of its value. In a multipart body, OpenAPI takes that for a file.
    pub(crate) fn is_anything(&self) -> bool {
        self.types().is_empty() && self.unions.is_empty() && self.choices().is_none()
    }

    /// Whether it has this type, and none besides but `null`.
    pub(crate) fn is(&self, name: &str) -> bool {
        self.types().into_iter().filter(|it| *it != "null").eq([name])
    }

    /// The first list of choices, and those of it that the other parts allow too.
    pub(crate) fn choices(&self) -> Option<(&'s [Value], impl Iterator<Item = &'s Value>)> {
        let lists = self.all("enum").filter_map(Value::as_array).map(Vec::as_slice);
        let mut lists = self.all("const").map(std::slice::from_ref).chain(lists);
        let (first, others) = (lists.next()?, lists.collect::<Vec<_>>());
        let allowed = first.iter().filter(move |it| others.iter().all(|list| list.contains(it)));
        let null = self.adds_null.then_some(&Value::Null);
        Some((first, allowed.filter(move |it| null != Some(it)).chain(null)))
    }

    /// Each of an object's fields, with the schema that each part gives it.
    pub(crate) fn fields(&self) -> BTreeMap<&'s str, Vec<&'s Value>> {
        let mut fields = BTreeMap::<_, Vec<_>>::new();
        for (name, schema) in self.all("properties").filter_map(Value::as_object).flatten() {
            fields.entry(name.as_str()).or_default().push(schema);
        }
        fields
    }

    pub(crate) fn field(&self, name: &str) -> impl Iterator<Item = &'s Value> {
        self.all("properties").filter_map(move |fields| fields.get(name))
    }

    pub(crate) fn required(&self) -> impl Iterator<Item = &'s str> {
        self.all("required").filter_map(Value::as_array).flatten().filter_map(Value::as_str)
    }

    /// Whether a field with this schema is sent in that direction.
    pub(crate) fn is_sent_in(&self, direction: Direction) -> bool {
        let keyword = if direction == Direction::Request { "readOnly" } else { "writeOnly" };
        self.get(keyword).is_none_or(|flag| *flag == false)
    }

    /// Whether it is an object whose fields can each be checked alone.
    pub(crate) fn has_independent_fields(&self) -> bool {
        self.is("object")
            && self.unions.is_empty()
            && self.parts.len() < MAX_PARTS
            && ACROSS_FIELDS.iter().all(|keyword| self.get(keyword).is_none())
    }

    /// Equal for two views of one shape, whatever else is said beside the references to it.
    pub(crate) fn shape(&self) -> Vec<usize> {
        let inner = ["properties", "additionalProperties", "items", "prefixItems"]
            .map(|keyword| self.all(keyword));
        let inner = inner.into_iter().flatten().map(|schema| ptr::from_ref(schema).addr());
        inner.chain(self.unions.iter().map(|variants| variants.as_ptr().addr())).collect()
    }
}
