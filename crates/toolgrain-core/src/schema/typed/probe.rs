//! Asks a type, once, how it reads each place of its schema.
//!
//! The probe gives the type a text that leads to one place and holds nothing else, and notes what
//! the type asks for there. So it needs no valid value of any field.

use std::{any::type_name, collections::HashSet, ptr};

use serde_json::Value;

use super::{
    reader::{Edit, Log, Reader, Request},
    variants::has_integer_keys,
};
use crate::{
    protocol::{json, panic::catch, scan::scan},
    schema::{
        derive::Derived,
        marks::is_decimal,
        paths::{Position, find, member_path},
        readings::{Reading, readings},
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
}

pub(super) fn probe(derived: Derived, root: &Value) -> Findings {
    let mut probe = Probe { derived, root, seen: HashSet::new(), findings: Findings::default() };
    probe.visit(root, &Way::default(), false);
    probe.findings
}

struct Probe<'a> {
    derived: Derived,
    root: &'a Value,
    seen: HashSet<*const Value>,
    findings: Findings,
}

/// The text on either side of a value, and its path.
#[derive(Default)]
struct Way {
    before: String,
    after: String,
    path: String,
    /// It leads into serde's copy, or past a tuple's first item, where the probe sees nothing.
    is_blind: bool,
}

/// What the type did at the end of a [`Way`].
#[derive(Default)]
struct Response {
    request: Option<Request>,
    key_type: &'static str,
    option_taker: &'static str,
}

impl Way {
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
    fn ask(&self, way: &Way) -> Response {
        let text = format!("{}null{}", way.before, way.after);
        let Some(scan) = scan(text.as_bytes()).ok().filter(|_| !way.is_blind) else {
            return Response::default();
        };
        let end = find(scan.root(), &|node| json::children(node).next().is_none());
        let (log, edit) = (Log::default(), Edit::Spoil(Position::of(end.unwrap_or(scan.root()))));
        _ = catch(|| (self.derived.attempt)(Reader::new(scan.root(), &log, &edit)));
        Response {
            request: log.request.get(),
            key_type: log.key_type.get(),
            option_taker: log.option_taker.get(),
        }
    }

    fn visit(&mut self, schema: &'a Value, way: &Way, is_optional: bool) {
        if !schema.is_object() || !self.seen.insert(ptr::from_ref(schema)) {
            return;
        }
        let Response { request, option_taker, .. } = self.ask(way);
        let options = readings(self.root, [schema]);
        if is_optional
            && option_taker.contains(CUSTOM_FIELD)
            && options.iter().any(|reading| reading.admits("null"))
        {
            self.findings.clearable.push(ptr::from_ref(schema));
        }
        match request {
            // serde writes the tag of a struct, but does not read it.
            Some(Request::Ignored) if schema.get("const").is_none() => {
                self.findings.unread.get_or_insert_with(|| way.path.clone());
            }
            Some(Request::Struct(fields)) if way.path.is_empty() => self.findings.order = fields,
            _ => {}
        }
        for reading in &options {
            let is_copied = is_copied(reading, request);
            let mut unions = reading.all("anyOf").filter_map(Value::as_array);
            self.findings.is_copied |= is_copied;
            self.findings.can_fail_silently |=
                unions.any(|variants| may_overlap(self.root, variants));
            // The fields of a struct that flattens another are still read directly.
            let is_blind = way.is_blind || request == Some(Request::Any);
            if reading.get("type").is_some() && reading.admits("object") {
                self.object(reading, way, request, is_blind);
            }
            for at in 0..=reading.tuple_len() {
                reading
                    .element(at)
                    .for_each(|it| self.visit(it, &way.element(at, is_blind), false));
            }
        }
    }

    fn object(
        &mut self,
        reading: &Reading<'a>,
        way: &Way,
        request: Option<Request>,
        is_blind: bool,
    ) {
        for (key, member) in reading.properties() {
            let is_optional = reading.required().all(|required| required != key);
            self.visit(member, &way.member(key, is_blind), is_optional);
        }
        if reading.refuses(OTHER_KEY) && reading.get("patternProperties").is_none() {
            return;
        }
        let way_to_other = way.member(OTHER_KEY, is_blind);
        let is_plain = match request {
            // Only a name that the schema lacks could get past it.
            Some(Request::Struct(fields)) => {
                !fields.is_empty() && fields.iter().all(|field| reading.declares(field))
            }
            // Only keys that are parsed could collide.
            Some(Request::Map) if reading.properties().next().is_none() => {
                reading.parts().any(has_integer_keys)
                    || self.ask(&way_to_other).key_type == type_name::<String>()
            }
            // This is a `Value`.
            Some(Request::Any) => way.path.is_empty() && reading.properties().next().is_none(),
            _ => false,
        };
        self.findings.can_fail_silently |= !is_plain;
        let others = reading.member(OTHER_KEY).chain(reading.all("unevaluatedProperties"));
        others.for_each(|member| self.visit(member, &way_to_other, false));
    }
}

/// Whether two variants take values of one JSON type. serde reads a struct from a list too.
fn may_overlap(root: &Value, variants: &[Value]) -> bool {
    let ways: Vec<_> = variants.iter().map(|variant| readings(root, [variant])).collect();
    [&["boolean"][..], &["integer"], &["string"], &["array", "object"]].iter().any(|names| {
        let admits = |reading: &Reading<'_>| names.iter().any(|name| reading.admits(name));
        ways.iter().filter(|readings| readings.iter().any(admits)).count() > 1
    })
}

/// Whether `request`, for a value of this reading, shows that serde copies some of it.
fn is_copied(reading: &Reading<'_>, request: Option<Request>) -> bool {
    let has_fields = reading.properties().next().is_some();
    match request {
        // A `Value` and a decimal ask for anything too.
        Some(Request::Any) => {
            let is_free_form = !has_fields && reading.member(OTHER_KEY).next().is_none();
            let is_value =
                reading.get("type").is_none() || (reading.admits("object") && is_free_form);
            !is_value
                && reading.get("type").is_some_and(|name| name != "null")
                && !reading.parts().any(is_decimal)
        }
        // A struct is read as a map when it flattens another.
        Some(Request::Map) => has_fields,
        // An enum with `tag` and `content` copies content that comes before its tag.
        Some(Request::Struct(_)) => reading.get("oneOf").is_some(),
        Some(Request::Ignored | Request::Other) => false,
        None => has_fields || (reading.get("type").is_some() && reading.admits("object")),
    }
}
