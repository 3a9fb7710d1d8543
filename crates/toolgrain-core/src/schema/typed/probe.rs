//! Finds out, once for each type, which of its parts serde could read wrongly.
//!
//! For each place in the schema, the probe deserializes a skeleton such as `{"a":[null]}`, and
//! notes which `deserialize_*` method the type calls at the innermost value. That shows how the
//! place is read, and needs no valid value of any field.

use std::{any::type_name, collections::HashSet, ptr};

use serde_json::Value;

use super::{
    reader::{Edit, Hint, Log, Reader},
    shared_names,
    variants::{has_integer_keys, is_untagged, tags},
};
use crate::{
    protocol::{json, panic::catch, scan::scan},
    schema::{
        alternatives::{Alternative, alternatives},
        derive::Derived,
        marks::{self, is_decimal},
        paths::{Position, find, member_path},
    },
};

/// The type that serde wraps a field's `deserialize_with` in.
const CUSTOM_FIELD: &str = "__DeserializeWith";

/// A key that no struct has, and that maps of strings and of integers both take.
const OTHER_KEY: &str = "0";

#[derive(Default)]
pub(in crate::schema) struct Findings {
    /// serde reads some part from a copy of its own, or the probe could not tell.
    pub(super) is_copied: bool,
    /// A value can be lost or misread though serde raises no error.
    pub(super) can_fail_silently: bool,
    /// The root's fields, as its struct declares them. The schema has lost their order.
    pub(in crate::schema) order: &'static [&'static str],
    /// The schemas of fields that tell `null` from no value, as `Option<Option<T>>` does.
    pub(in crate::schema) clearable: Vec<*const Value>,
    /// The path of a field that the schema has, and the type ignores.
    pub(super) unread: Option<String>,
    /// Why serde would fail, or lose a value, in valid calls.
    pub(super) mistake: Option<String>,
}

pub(super) fn probe(derived: Derived, root: &Value) -> Findings {
    let mut probe = Probe {
        derived,
        root,
        seen: HashSet::new(),
        is_in_copy: false,
        findings: Findings::default(),
    };
    probe.visit(root, &Skeleton::default(), false);
    probe.findings
}

struct Probe<'a> {
    derived: Derived,
    root: &'a Value,
    /// Each place is visited once outside serde's copy, and once inside.
    seen: HashSet<(*const Value, bool)>,
    is_in_copy: bool,
    findings: Findings,
}

/// The least JSON that reaches one place: the text before and after its value, and its path.
#[derive(Default)]
struct Skeleton {
    before: String,
    after: String,
    path: String,
    /// The probe can learn nothing here: the place is in serde's copy, or past a tuple's first
    /// item.
    is_blind: bool,
}

/// What the type asked for at the innermost value of a [`Skeleton`].
#[derive(Default)]
struct Reaction {
    hint: Option<Hint>,
    key_type: &'static str,
    option_taker: &'static str,
}

impl Skeleton {
    fn member(&self, key: &str, is_blind: bool) -> Self {
        let before = format!("{}{{{}:", self.before, Value::from(key));
        Self {
            before,
            after: format!("}}{}", self.after),
            path: member_path(&self.path, key),
            is_blind,
        }
    }

    fn element(&self, at: usize, is_blind: bool) -> Self {
        let (before, after) = (format!("{}[", self.before), format!("]{}", self.after));
        Self { before, after, path: format!("{}[{at}]", self.path), is_blind: is_blind || at > 0 }
    }
}

impl<'a> Probe<'a> {
    fn ask(&self, skeleton: &Skeleton) -> Reaction {
        let text = format!("{}null{}", skeleton.before, skeleton.after);
        let Some(scan) = scan(text.as_bytes()).ok().filter(|_| !skeleton.is_blind) else {
            return Reaction::default();
        };
        let end = find(scan.root(), &|node| json::children(node).next().is_none());
        let (log, edit) = (Log::default(), Edit::Spoil(Position::of(end.unwrap_or(scan.root()))));
        _ = catch(|| (self.derived.attempt)(Reader::new(scan.root(), &log, &edit)));
        Reaction {
            hint: log.hint.get(),
            key_type: log.key_type.get(),
            option_taker: log.option_taker.get(),
        }
    }

    fn visit(&mut self, schema: &'a Value, skeleton: &Skeleton, is_optional: bool) {
        if !schema.is_object() || !self.seen.insert((ptr::from_ref(schema), self.is_in_copy)) {
            return;
        }
        let Reaction { hint, option_taker, .. } = self.ask(skeleton);
        let options = alternatives(self.root, [schema]);
        if is_optional
            && option_taker.contains(CUSTOM_FIELD)
            && options.iter().any(|alternative| alternative.admits("null"))
        {
            self.findings.clearable.push(ptr::from_ref(schema));
        }
        match hint {
            // serde writes the tag of a struct, but does not read it.
            Some(Hint::Ignored) if schema.get("const").is_none() => {
                self.findings.unread.get_or_insert_with(|| skeleton.path.clone());
            }
            Some(Hint::Struct(fields)) if skeleton.path.is_empty() => self.findings.order = fields,
            _ => {}
        }
        let was_in_copy = self.is_in_copy;
        for alternative in &options {
            self.is_in_copy =
                was_in_copy || hint == Some(Hint::Any) || is_buffered_enum(alternative);
            self.check_readable(alternative, &skeleton.path);
            let is_copied = is_copied(alternative, hint);
            let mut unions = alternative.all("anyOf").filter_map(Value::as_array);
            self.findings.is_copied |= is_copied;
            self.findings.can_fail_silently |=
                unions.any(|variants| may_overlap(self.root, variants));
            // The fields of a struct that flattens another are still read directly.
            let is_blind = skeleton.is_blind || hint == Some(Hint::Any);
            if alternative.get("type").is_some() && alternative.admits("object") {
                self.object(alternative, skeleton, hint, is_blind);
            }
            for at in 0..=alternative.tuple_len() {
                alternative
                    .element(at)
                    .for_each(|it| self.visit(it, &skeleton.element(at, is_blind), false));
            }
        }
        self.is_in_copy = was_in_copy;
    }

    /// serde's copy has no 128-bit integers, and keeps every key a string.
    fn check_readable(&mut self, alternative: &Alternative<'a>, path: &str) {
        let is_flattened = alternative.properties().next().is_some();
        let (what, change) = if alternative.parts().any(has_integer_keys)
            && (self.is_in_copy || is_flattened)
        {
            ("a map with integer keys", "use `String` keys")
        } else if self.is_in_copy && alternative.all(marks::KEYWORD).any(|it| it == marks::WIDE) {
            ("a 128-bit integer", "use a 64-bit integer or a string")
        } else {
            return;
        };
        let path = if path.is_empty() { "its root".to_owned() } else { format!("`{path}`") };
        self.findings.mistake.get_or_insert(format!(
            "has {what} at {path}, which serde cannot read within `flatten`, `tag` or `untagged`: \
             {change}"
        ));
    }

    /// Whether a required field is no `Option`, though its schema is that of one. A flattened
    /// field of the same name has then replaced its schema.
    fn has_others_schema(&self, member: &Value, skeleton: &Skeleton) -> bool {
        member["type"].as_array().is_some_and(|names| names.contains(&"null".into()))
            && matches!(
                self.ask(skeleton),
                Reaction { hint: Some(Hint::Other), option_taker: "", .. }
            )
    }

    fn object(
        &mut self,
        alternative: &Alternative<'a>,
        skeleton: &Skeleton,
        hint: Option<Hint>,
        is_blind: bool,
    ) {
        for (key, member) in alternative.properties() {
            let is_optional = alternative.required().all(|required| required != key);
            let inner = skeleton.member(key, is_blind);
            if hint == Some(Hint::Map) && !is_optional && self.has_others_schema(member, &inner) {
                self.findings.mistake.get_or_insert(shared_names::mistake(key));
            }
            // A struct lists its aliases among its fields.
            if let Some(Hint::Struct(fields)) = hint
                && fields.iter().filter(|field| *field == key).count() > 1
            {
                self.findings.mistake.get_or_insert(shared_names::alias_mistake(&inner.path));
            }
            self.visit(member, &inner, is_optional);
        }
        if alternative.refuses(OTHER_KEY) && alternative.get("patternProperties").is_none() {
            return;
        }
        let other_skeleton = skeleton.member(OTHER_KEY, is_blind);
        let is_plain = match hint {
            // A name that serde knows and the schema lacks is an alias or a hidden field.
            Some(Hint::Struct(fields)) => {
                !fields.is_empty() && fields.iter().all(|field| alternative.declares(field))
            }
            // Two keys can collide only if the map parses them, as it does a UUID or a path.
            Some(Hint::Map) if alternative.properties().next().is_none() => {
                alternative.parts().any(has_integer_keys)
                    || self.ask(&other_skeleton).key_type == type_name::<String>()
            }
            // At the root, a type that asks for anything and has no fields is a
            // `serde_json::Value`.
            Some(Hint::Any) => {
                skeleton.path.is_empty() && alternative.properties().next().is_none()
            }
            _ => false,
        };
        self.findings.can_fail_silently |= !is_plain;
        let others = alternative.member(OTHER_KEY).chain(alternative.all("unevaluatedProperties"));
        others.for_each(|member| self.visit(member, &other_skeleton, false));
    }
}

/// Whether this is a variant of an enum with `tag` or `untagged`, which no struct flattens.
fn is_buffered_enum(alternative: &Alternative<'_>) -> bool {
    alternative.parts().take_while(|part| !part.contains_key("type")).any(|part| {
        let variants = |keyword| part.get(keyword).and_then(Value::as_array);
        variants("anyOf").is_some_and(|all| is_untagged(all))
            || variants("oneOf").into_iter().flatten().any(|it| tags(it).next().is_some())
    })
}

/// Whether two variants take values of one JSON type. serde reads a struct from a list too.
fn may_overlap(root: &Value, variants: &[Value]) -> bool {
    let by_variant: Vec<_> = variants.iter().map(|variant| alternatives(root, [variant])).collect();
    [&["boolean"][..], &["integer"], &["string"], &["array", "object"]].iter().any(|names| {
        let admits =
            |alternative: &Alternative<'_>| names.iter().any(|name| alternative.admits(name));
        by_variant.iter().filter(|alternatives| alternatives.iter().any(admits)).count() > 1
    })
}

/// Whether `hint`, for a value of this alternative, shows that serde copies some of it.
fn is_copied(alternative: &Alternative<'_>, hint: Option<Hint>) -> bool {
    let has_fields = alternative.properties().next().is_some();
    match hint {
        // A `Value` and a decimal ask for anything too.
        Some(Hint::Any) => {
            let is_free_form = !has_fields && alternative.member(OTHER_KEY).next().is_none();
            let is_value =
                alternative.get("type").is_none() || (alternative.admits("object") && is_free_form);
            !is_value
                && alternative.get("type").is_some_and(|name| name != "null")
                && !alternative.parts().any(is_decimal)
        }
        // A struct is read as a map when it flattens another.
        Some(Hint::Map) => has_fields,
        // An enum with `tag` and `content` copies content that comes before its tag.
        Some(Hint::Struct(_)) => alternative.get("oneOf").is_some(),
        Some(Hint::Ignored | Hint::Other) => false,
        None => has_fields || (alternative.get("type").is_some() && alternative.admits("object")),
    }
}
