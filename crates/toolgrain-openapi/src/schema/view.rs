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

pub(crate) struct View<'s> {
    /// Outermost first.
    parts: Vec<&'s Keywords>,
    /// The variants of each union that has more than one besides `null`.
    pub(crate) unions: Vec<&'s [Value]>,
    /// Whether a union adds `null` to its one other variant, which is among the parts.
    adds_null: bool,
}

impl Schemas<'_> {
    pub(crate) fn view<'s>(&'s self, schemas: impl IntoIterator<Item = &'s Value>) -> View<'s> {
        let mut view = View { parts: Vec::new(), unions: Vec::new(), adds_null: false };
        schemas.into_iter().for_each(|schema| self.gather(schema, &mut view));
        view
    }

    fn gather<'s>(&'s self, schema: &'s Value, view: &mut View<'s>) {
        let Value::Object(part) = schema else { return };
        if view.parts.len() == MAX_PARTS || view.parts.iter().any(|it| ptr::eq(*it, part)) {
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

    /// Whether it has this type, and none besides but `null`.
    pub(crate) fn is(&self, name: &str) -> bool {
        self.types().into_iter().filter(|it| *it != "null").eq([name])
    }

    /// The values that all parts list, if any lists some.
    pub(crate) fn choices(&self) -> Option<Vec<&'s Value>> {
        let lists = self.all("enum").filter_map(Value::as_array).map(Vec::as_slice);
        let mut lists = self.all("const").map(std::slice::from_ref).chain(lists);
        let mut choices: Vec<_> = lists.next()?.iter().collect();
        lists.for_each(|list| choices.retain(|choice| list.contains(choice)));
        if self.adds_null && !choices.contains(&&Value::Null) {
            choices.push(&Value::Null);
        }
        Some(choices)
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
    pub(crate) fn goes(&self, direction: Direction) -> bool {
        let keyword = if direction == Direction::Request { "readOnly" } else { "writeOnly" };
        self.get(keyword).is_none()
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
