//! A keyword of our own, for what a Rust type asks of a value and JSON Schema cannot say.
//!
//! It marks places in the schema that is enforced, and is never published. So only the values at
//! those places pay for the check, and unions and explanations need no code of their own for it.

use std::cmp::Ordering;

use jsonschema::{
    Keyword, ValidationError,
    json::{JsonText, Node as _},
};
use serde_json::Value;

use super::{
    IN_PLACE, Keywords, each_subschema,
    numbers::{self, Exact},
    paths::find,
    sets, types,
};
use crate::protocol::json::Node;

pub(super) const KEYWORD: &str = "x-rust-type";

pub(super) const ROUNDED: &str = "would be rounded into another number; send fewer digits";

/// Each bound, and how a number compares with it when it breaks it.
const BOUNDS: [(&str, &[Ordering]); 4] = [
    ("minimum", &[Ordering::Less]),
    ("exclusiveMinimum", &[Ordering::Less, Ordering::Equal]),
    ("maximum", &[Ordering::Greater]),
    ("exclusiveMaximum", &[Ordering::Greater, Ordering::Equal]),
];

/// The mark of an `i128` or a `u128`, which serde cannot read from its copy. It checks nothing.
pub(super) const WIDE: &str = "wide";

/// The marks of a `PathBuf` and a `SocketAddr`, which check nothing either. One place may have both,
/// with a space between them.
pub(crate) const PATH: &str = "path";
pub(crate) const SOCKET: &str = "socket";

/// Marks each `f32` and 128-bit integer. Only the schema as schemars wrote it tells a width.
pub(super) fn mark_widths(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    match schema.get("format").and_then(Value::as_str) {
        Some("float") => _ = schema.insert(KEYWORD.into(), "f32".into()),
        Some("int128" | "uint128") => _ = schema.insert(KEYWORD.into(), WIDE.into()),
        _ => {}
    }
    each_subschema(schema, &mut |_, subschema| mark_widths(subschema));
}

/// Marks the other places, in a schema that is simplified.
pub(super) fn mark(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    let is_set_of_spelled_values =
        schema.contains_key("uniqueItems") && schema.get("items").is_some_and(sets::has_spellings);
    let name = match () {
        () if is_decimal(schema) => Some("decimal"),
        () if types(schema).any(|name| name == "number") => Some("f64"),
        () if is_set_of_spelled_values => Some("set"),
        () => is_free_form(schema).then_some("value"),
    };
    if let Some(name) = name {
        schema.entry(KEYWORD).or_insert(name.into());
    }
    each_subschema(schema, &mut |keyword, subschema| {
        if !matches!(keyword, "not" | "if") {
            mark(subschema);
        }
    });
}

pub(super) fn unmark(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    schema.retain(|keyword, _| keyword != KEYWORD);
    each_subschema(schema, &mut |_, subschema| unmark(subschema));
}

/// Whether this is the schema that schemars gives `Decimal` and `BigDecimal`.
pub(super) fn is_decimal(schema: &Keywords) -> bool {
    let pattern = schema.get("pattern").and_then(Value::as_str);
    pattern.is_some_and(|pattern| pattern.starts_with(r"^-?\d+(\.\d+)?"))
        && types(schema).any(|name| name == "number")
}

/// Whether the schema takes arrays or objects, and says nothing of what is in them.
fn is_free_form(schema: &Keywords) -> bool {
    let says_more = schema.iter().any(|(keyword, value)| match keyword.as_str() {
        "properties" => value.as_object().is_some_and(|named| !named.is_empty()),
        "$ref" | "items" | "prefixItems" | "enum" | "const" => true,
        other => other.ends_with("Properties") || IN_PLACE.contains(&other),
    });
    let holds_values = types(schema).any(|name| matches!(name, "object" | "array"));
    !says_more && (holds_values || !schema.contains_key("type"))
}

/// The check that a mark stands for.
pub(super) enum Mark {
    F32(Bounds),
    F64,
    Decimal(Bounds),
    /// With the schema of its items.
    Set(Value),
    Wide,
    Value,
}

pub(super) struct Bounds(Vec<(Exact, &'static [Ordering])>);

/// Why a value fails its mark.
pub(super) enum Fault<'a> {
    /// The advice for this value, which may lie inside the one that was checked.
    At(Node<'a>, &'static str),
    /// It breaks a constraint that the schema states, once it is read as its type.
    Constraint,
}

impl Mark {
    pub(super) fn of(schema: &Keywords) -> Option<Self> {
        Some(match schema.get(KEYWORD)?.as_str()? {
            "f32" => Self::F32(Bounds::of(schema)),
            "f64" => Self::F64,
            "decimal" => Self::Decimal(Bounds::of(schema)),
            "set" => Self::Set(schema.get("items")?.clone()),
            WIDE => Self::Wide,
            _ => Self::Value,
        })
    }

    pub(super) fn fault<'a>(&self, node: Node<'a>) -> Option<Fault<'a>> {
        let rounded = Fault::At(node, ROUNDED);
        match self {
            Self::F64 => numbers::is_rounded_in_f64(node).then_some(rounded),
            Self::F32(bounds) => {
                let literal = numbers::literal(node)?;
                (!numbers::fits_f32(literal) || bounds.are_crossed_by_f32(literal))
                    .then_some(rounded)
            }
            Self::Decimal(bounds) => decimal_fault(node, bounds),
            Self::Wide => None,
            Self::Set(items) => sets::has_repeat(items, node)
                .then_some(Fault::At(node, "has an item twice, in two spellings; send it once")),
            Self::Value => {
                find(node, &numbers::is_rounded_in_value).map(|at| Fault::At(at, ROUNDED))
            }
        }
    }
}

/// A string's value, or a number's text.
fn spelling(node: Node<'_>) -> Option<std::borrow::Cow<'_, str>> {
    node.as_string().or_else(|| numbers::literal(node).map(Into::into))
}

fn decimal_fault<'a>(node: Node<'a>, bounds: &Bounds) -> Option<Fault<'a>> {
    let text = spelling(node)?;
    let Some(exact) = Exact::parse(&text) else { return Some(Fault::Constraint) };
    // A bare fraction reaches the decimal type as an `f64`.
    let survives_f64 = || text.parse::<f64>().ok().and_then(Exact::of_float) == Some(exact.clone());
    if !bounds.admit(&exact) {
        Some(Fault::Constraint)
    } else if !exact.fits_decimal() {
        Some(Fault::At(node, "has more digits than a decimal holds; send at most 28"))
    } else if node.is_number() && !numbers::is_integer(&text) && !survives_f64() {
        Some(Fault::At(node, "would be rounded as a number; send it as a string"))
    } else {
        None
    }
}

impl Bounds {
    fn of(schema: &Keywords) -> Self {
        let stated = BOUNDS.iter().filter_map(|(keyword, breaks)| {
            Some((Exact::parse(&schema.get(*keyword)?.to_string())?, *breaks))
        });
        Self(stated.collect())
    }

    fn admit(&self, number: &Exact) -> bool {
        self.0.iter().all(|(bound, breaks)| !breaks.contains(&number.compare(bound)))
    }

    /// Whether the number is within the bounds, and its `f32` is not.
    fn are_crossed_by_f32(&self, literal: &str) -> bool {
        // An `f32` keeps six digits, and only an exclusive bound can be met by rounding.
        let may_cross = literal.len() > 6 && self.0.iter().any(|(_, breaks)| breaks.len() > 1);
        may_cross
            && Exact::parse(literal).is_some_and(|sent| self.admit(&sent))
            && literal
                .parse::<f32>()
                .ok()
                .and_then(Exact::of_float)
                .is_some_and(|it| !self.admit(&it))
    }
}

impl<'a> Keyword<'a, JsonText> for Mark {
    fn is_valid(&self, node: Node<'a>) -> bool {
        self.fault(node).is_none()
    }

    fn validate(&self, node: Node<'a>) -> Result<(), ValidationError<'a>> {
        self.is_valid(node).then_some(()).ok_or_else(|| ValidationError::custom(ROUNDED))
    }
}
