//! Which variant of an enum serde takes for a value, as far as the schema can tell.

use jsonschema::json::{Array as _, Node as _};
use serde_json::Value;

use crate::{
    protocol::json::{self, Node},
    schema::{
        IN_PLACE, Keywords,
        alternatives::{Alternative, resolve},
        checker::Checker,
        numbers::{is_integer, literal},
        properties, strings, types,
    },
};

/// The errors that serde should swallow in one value's untagged enums, as the schema predicts them.
/// The audit compares this with the errors that it did swallow.
#[derive(Default)]
pub(super) struct Forecast<'s, 'de> {
    pub(super) has_untagged: bool,
    /// Variants that have the value's shape, but not its constraints. serde must have refused each.
    pub(super) must_refuse: Vec<(&'s Value, Node<'de>)>,
    /// A value that breaks the constraints of every variant of its shape, and the last such
    /// variant.
    pub(super) unfit: Option<(&'s Value, Node<'de>)>,
    /// Variants with fields that were offered a list that could fill them. `build()` takes a struct
    /// with `#[schemars(inline)]` for a variant's own fields, but only those refuse any list.
    pub(super) offered_lists: Vec<(&'s Value, Node<'de>)>,
    /// Lists of any length, whose variant comes before one that may be a struct.
    pub(super) lists_before_structs: Vec<Node<'de>>,
    /// The variants after the right one, which serde tries if it refuses that one.
    pub(super) fallbacks: Vec<(&'s [Value], Node<'de>)>,
    /// Variants that lack a key, and come before the right one. Each should raise an error.
    pub(super) passed_over: usize,
}

impl<'s, 'de> Forecast<'s, 'de> {
    /// Follows `schema` into the variants that serde should choose for `node`, and adds each part
    /// on the way to `alternative`.
    pub(super) fn follow(
        &mut self,
        checker: &'s Checker,
        schema: &'s Value,
        node: Node<'de>,
        alternative: &mut Alternative<'s>,
    ) {
        let Value::Object(part) = schema else { return };
        alternative.push(part);
        for (keyword, value) in part {
            let listed = value.as_array().map_or(&[][..], Vec::as_slice);
            let taken = match keyword.as_str() {
                "$ref" => value.as_str().map(|reference| resolve(checker.schema(), reference)),
                "oneOf" => tagged_variant(listed, node),
                "anyOf" if lists_values(listed) => tagged_variant(listed, node),
                "anyOf" => self.untagged_variant(checker, listed, node, flattens_enum(alternative)),
                "allOf" => {
                    listed.iter().for_each(|part| self.follow(checker, part, node, alternative));
                    None
                }
                _ => None,
            };
            if let Some(taken) = taken {
                self.follow(checker, taken, node, alternative);
            }
        }
    }

    fn untagged_variant(
        &mut self,
        checker: &'s Checker,
        variants: &'s [Value],
        node: Node<'de>,
        is_flattened: bool,
    ) -> Option<&'s Value> {
        let root = checker.schema();
        self.has_untagged |= is_untagged(variants);
        // The validator has accepted some variant, so if only one is possible, it is that one.
        // Numbers are the exception: the validator takes `5.0` as an integer, and serde does not.
        let outlined = variants.iter().filter(|variant| has_outline(variant, node));
        let is_settled = outlined.count() == 1 && !node.is_number();
        let known = self.must_refuse.len();
        for (at, variant) in variants.iter().enumerate() {
            if !has_outline(variant, node) {
                if could_fill(root, variant, node) {
                    self.offered_lists.push((variant, node));
                }
                self.passed_over +=
                    usize::from(node.as_object().is_some() && has_type(variant, node));
            } else if is_settled {
                self.note_list(&variants[at..], node);
                return Some(variant);
            } else if has_shape(root, variant, node) && !(is_flattened && is_absent(variant, node))
            {
                if checker.part_accepts(variant, node) {
                    self.note_list(&variants[at..], node);
                    self.fallbacks.push((&variants[at + 1..], node));
                    return Some(variant);
                }
                self.must_refuse.push((variant, node));
            }
        }
        self.unfit = self.unfit.or(self.must_refuse[known..].last().copied());
        None
    }

    /// `variants` begins with the one that `node` belongs to.
    fn note_list(&mut self, variants: &[Value], node: Node<'de>) {
        let may_be_struct = |it: &Value| it.get("type").is_none_or(|name| name == "object");
        if variants[0].get("items").is_some()
            && variants[0].get("maxItems").is_none()
            && variants[1..].iter().any(may_be_struct)
        {
            self.lists_before_structs.push(node);
        }
    }
}

/// Whether an `anyOf` only lists values, as a form's titled choices do. It is then no untagged enum,
/// whose variants schemars gives a `type`.
fn lists_values(variants: &[Value]) -> bool {
    variants.iter().all(|variant| variant.get("const").is_some() && variant.get("type").is_none())
}

/// Whether an `anyOf` is more than an `Option`.
pub(super) fn is_untagged(variants: &[Value]) -> bool {
    variants.iter().filter(|variant| variant["type"] != "null").count() > 1
}

/// Whether the alternative is of a struct that flattens an enum.
pub(super) fn flattens_enum(alternative: &Alternative<'_>) -> bool {
    let has_parts = |part: &Keywords| IN_PLACE.iter().any(|keyword| part.contains_key(*keyword));
    alternative.parts().any(|part| part.contains_key("type") && has_parts(part))
}

/// Whether `schema` is of an enum with no tag, and no key of the object names one of its variants.
fn is_absent(schema: &Value, object: Node<'_>) -> bool {
    let lacks = |variant: &Value| tags(variant).next().is_none() && !has_outline(variant, object);
    schema["oneOf"].as_array().is_some_and(|variants| variants.iter().all(lacks))
}

/// The variant that the value names, by its tag, its key or its text.
fn tagged_variant<'s>(variants: &'s [Value], node: Node<'_>) -> Option<&'s Value> {
    let is_named = |variant: &&Value| {
        let names = variant["enum"].as_array();
        has_outline(variant, node)
            && variant.get("const").is_none_or(|name| node.equals_value(name))
            && names.is_none_or(|names| names.iter().any(|name| node.equals_value(name)))
            && tags(variant)
                .all(|(key, tag)| json::member(node, key).is_none_or(|sent| sent.equals_value(tag)))
    };
    variants.iter().find(is_named)
}

pub(super) fn tags(variant: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let members = variant.as_object().into_iter().flat_map(properties);
    members.filter_map(|(key, member)| Some((key, member.get("const")?)))
}

/// Whether serde would find no wrong JSON type and no missing key, at any depth.
pub(super) fn has_shape(root: &Value, schema: &Value, node: Node<'_>) -> bool {
    let Value::Object(part) = schema else { return true };
    let fits = |schema: &Value| has_shape(root, schema, node);
    let listed = |keyword| part.get(keyword).and_then(Value::as_array);
    // serde refuses a variant's name that it does not know before it looks any further.
    let has_a_name = |variant: &Value| {
        has_type(variant, node) && tags(variant).all(|(key, _)| json::has_member(node, key))
    };
    let mut alternative = Alternative::default();
    alternative.push(part);
    let mut elements = node.as_array().into_iter().flat_map(|array| array.elements()).enumerate();
    has_outline(schema, node)
        && !(has_integer_keys(part) && json::members(node).next().is_some())
        && schema["$ref"].as_str().is_none_or(|reference| fits(resolve(root, reference)))
        && listed("allOf").is_none_or(|parts| parts.iter().all(fits))
        && listed("anyOf").is_none_or(|variants| variants.iter().any(fits))
        && listed("oneOf").is_none_or(|variants| match tagged_variant(variants, node) {
            Some(variant) => fits(variant),
            None => variants.iter().any(has_a_name),
        })
        && json::members(node)
            .all(|(key, value)| alternative.member(&key).all(|it| has_shape(root, it, value)))
        && elements.all(|(at, value)| alternative.element(at).all(|it| has_shape(root, it, value)))
}

/// Whether the value has the schema's own type and required keys.
fn has_outline(schema: &Value, node: Node<'_>) -> bool {
    let mut required = schema.as_object().into_iter().flat_map(|part| strings(part, "required"));
    has_type(schema, node) && required.all(|key| json::has_member(node, key))
}

fn has_type(schema: &Value, node: Node<'_>) -> bool {
    schema.as_object().is_none_or(|part| admits(part, node))
}

/// Whether the value has one of the schema's types. To serde, `5.0` and `1e30` are no integers.
pub(super) fn admits(part: &Keywords, node: Node<'_>) -> bool {
    !part.contains_key("type")
        || types(part).any(|name| match name {
            "integer" => literal(node).is_some_and(is_integer),
            name => name == node.json_type().as_str(),
        })
}

/// Whether this is a map with integer keys. It cannot be read from serde's copy, where keys stay
/// strings.
pub(super) fn has_integer_keys(part: &Keywords) -> bool {
    let patterns = part.get("patternProperties").and_then(Value::as_object);
    patterns.is_some_and(|all| all.contains_key(r"^\d+$") || all.contains_key(r"^-?\d+$"))
}

/// Whether the items of this list could be the fields of `variant`.
fn could_fill(root: &Value, variant: &Value, node: Node<'_>) -> bool {
    let (Some(list), Value::Object(part)) = (node.as_array(), variant) else { return false };
    let fills = |field| list.elements().any(|item| has_shape(root, field, item));
    let fields = properties(part).count();
    fields > 0
        && (strings(part, "required").count()..=fields).contains(&list.len())
        && strings(part, "required").all(|key| fills(&variant["properties"][key]))
}
