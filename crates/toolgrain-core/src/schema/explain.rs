//! Tells a model which arguments are wrong and what each must be, in bounded space.

use std::fmt::Write as _;

use jsonschema::{
    ValidationError,
    error::ValidationErrorKind as Kind,
    paths::{Location, LocationSegment},
};
use serde_json::Value;

use super::readings::{Reading, readings};
use crate::protocol::json::clip;

const MAX_PROBLEMS: usize = 20;
const MAX_PATH_BYTES: usize = 120;
const MAX_ADVICE_BYTES: usize = 600;
const MAX_TOTAL_BYTES: usize = 4096;

/// The text for arguments that broke `schema` with `errors`.
pub(crate) fn explain<'e>(
    schema: &Value,
    errors: impl IntoIterator<Item = ValidationError<'e>>,
) -> String {
    let mut explanation = Explanation { schema, lines: Vec::new(), bytes: 0, is_cut: false };
    for error in errors {
        explanation.add(&error);
        if explanation.is_cut {
            break;
        }
    }
    let mut text = format!("Invalid arguments:\n{}", explanation.lines.join("\n"));
    if explanation.is_cut {
        text.push_str("\n- and more");
    }
    text
}

/// The text for arguments that fit the schema, but not the Rust type.
pub(crate) fn explain_serde(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    let path =
        if error.path().iter().len() == 0 { String::new() } else { error.path().to_string() };
    format!("Invalid arguments:\n{}", line(&path, &format!("is wrong: {}", error.inner())))
}

fn line(path: &str, advice: &str) -> String {
    let path = if path.is_empty() { "arguments" } else { path };
    format!("- `{}` {}", clip(path, MAX_PATH_BYTES), clip(advice, MAX_ADVICE_BYTES))
}

struct Explanation<'s> {
    schema: &'s Value,
    lines: Vec<String>,
    bytes: usize,
    is_cut: bool,
}

impl<'s> Explanation<'s> {
    fn add(&mut self, error: &ValidationError<'_>) {
        let path = dotted(error.instance_path());
        let member = |key: &str| {
            if path.is_empty() {
                key.to_owned()
            } else {
                format!("{path}.{}", clip(key, MAX_PATH_BYTES))
            }
        };
        let holder = error
            .schema_path()
            .as_str()
            .rsplit_once('/')
            .and_then(|(holder, _)| self.schema.pointer(holder));
        let options = readings(self.schema, holder);
        match error.kind() {
            Kind::Required { property } => {
                let key = property.as_str().unwrap_or_default();
                let advice = match self.describe_member(&options, key) {
                    Some(wanted) => format!("is required, and must be {wanted}"),
                    None => "is required".to_owned(),
                };
                self.push(&member(key), &advice);
            }
            Kind::AdditionalProperties { unexpected }
            | Kind::UnevaluatedProperties { unexpected } => {
                let mut known: Vec<_> = options
                    .iter()
                    .flat_map(Reading::properties)
                    .map(|(key, _)| key.as_str())
                    .collect();
                known.sort_unstable();
                known.dedup();
                // A known key is also "unevaluated" when the variant that has it fails for another reason.
                for key in unexpected.iter().take(MAX_PROBLEMS + 1) {
                    let advice = match known.as_slice() {
                        known if known.contains(&key.as_str()) => {
                            "does not fit the other fields".to_owned()
                        }
                        [] => "is not a known field".to_owned(),
                        known => format!(
                            "is not a known field; the known fields are: {}",
                            known.join(", ")
                        ),
                    };
                    self.push(&member(key), &advice);
                }
            }
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                match closest_variant(error, context) {
                    Some(errors) => {
                        errors.iter().take(MAX_PROBLEMS + 1).for_each(|error| self.add(error))
                    }
                    None => self.push_wanted(&path, &options, error),
                }
            }
            Kind::Type { .. }
            | Kind::Enum { .. }
            | Kind::Constant { .. }
            | Kind::Minimum { .. }
            | Kind::Maximum { .. }
            | Kind::ExclusiveMinimum { .. }
            | Kind::ExclusiveMaximum { .. }
            | Kind::MultipleOf { .. }
            | Kind::MinLength { .. }
            | Kind::MaxLength { .. }
            | Kind::Pattern { .. }
            | Kind::Format { .. }
            | Kind::MinItems { .. }
            | Kind::MaxItems { .. } => self.push_wanted(&path, &options, error),
            _ => self.push_wanted(&path, &[], error),
        }
    }

    fn push_wanted(&mut self, path: &str, options: &[Reading<'s>], error: &ValidationError<'_>) {
        let advice = match describe(options) {
            Some(wanted) => format!("must be {wanted}"),
            None => format!("is wrong: {}", error.masked_with("it")),
        };
        self.push(path, &advice);
    }

    fn push(&mut self, path: &str, advice: &str) {
        let line = line(path, advice);
        if self.lines.contains(&line) {
            return;
        }
        self.bytes += line.len() + 1;
        self.is_cut |= self.lines.len() == MAX_PROBLEMS || self.bytes > MAX_TOTAL_BYTES - 64;
        if !self.is_cut {
            self.lines.push(line);
        }
    }

    fn describe_member(&self, options: &[Reading<'s>], key: &str) -> Option<String> {
        let inner: Vec<_> =
            options.iter().flat_map(|reading| readings(self.schema, reading.member(key))).collect();
        describe(&inner)
    }
}

/// The errors of the one variant of a union that the value was meant to be, if that is clear.
fn closest_variant<'c>(
    union: &ValidationError<'_>,
    variants: &'c [Vec<ValidationError<'static>>],
) -> Option<&'c [ValidationError<'static>]> {
    let depth = union.instance_path().segments().count();
    let rules_out = |error: &ValidationError<'_>| match error.kind() {
        Kind::Type { .. } | Kind::Enum { .. } => error.instance_path().segments().count() == depth,
        Kind::Constant { .. } => error.instance_path().segments().count() <= depth + 1,
        _ => false,
    };
    let lacks_key = |error: &ValidationError<'_>| {
        matches!(error.kind(), Kind::Required { .. })
            && error.instance_path().segments().count() == depth
    };
    let mut candidates: Vec<_> =
        variants.iter().filter(|errors| !errors.iter().any(rules_out)).collect();
    if candidates.len() > 1 {
        candidates.retain(|errors| !errors.iter().any(lacks_key));
    }
    candidates.into_iter().min_by_key(|errors| errors.len()).map(Vec::as_slice)
}

/// A path as a model would write it: `items[2].name`.
fn dotted(location: &Location) -> String {
    let mut path = String::new();
    for segment in location.segments() {
        _ = match segment {
            LocationSegment::Index(index) => write!(path, "[{index}]"),
            LocationSegment::Property(key) => {
                let dot = if path.is_empty() { "" } else { "." };
                write!(path, "{dot}{}", clip(&key, MAX_PATH_BYTES))
            }
        };
    }
    path
}

/// What a value must be, such as `an integer, at least 1, at most 100`.
fn describe(options: &[Reading<'_>]) -> Option<String> {
    let mut kinds: Vec<String> = options.iter().filter_map(describe_reading).collect();
    kinds.dedup();
    (!kinds.is_empty()).then(|| kinds.join("; or "))
}

fn describe_reading(reading: &Reading<'_>) -> Option<String> {
    const KINDS: [(&str, &str); 6] = [
        ("string", "a string"),
        ("number", "a number"),
        ("integer", "an integer"),
        ("boolean", "true or false"),
        ("array", "an array"),
        ("object", "an object"),
    ];
    const BOUNDS: [(&str, &str, &str); 11] = [
        ("minimum", "at least", ""),
        ("exclusiveMinimum", "above", ""),
        ("maximum", "at most", ""),
        ("exclusiveMaximum", "below", ""),
        ("multipleOf", "a multiple of", ""),
        ("minLength", "at least", " character(s) long"),
        ("maxLength", "at most", " character(s) long"),
        ("format", "in the format", ""),
        ("pattern", "matching", ""),
        ("minItems", "with at least", " item(s)"),
        ("maxItems", "with at most", " item(s)"),
    ];
    // `null` goes unmentioned: where it is admitted, it stands for leaving the field out.
    if let Some(choices) = reading.choices() {
        let choices: Vec<_> =
            choices.iter().filter(|choice| !choice.is_null()).map(Value::to_string).collect();
        return match choices.as_slice() {
            [] => None,
            [only] => Some(only.clone()),
            _ => Some(format!("one of {}", choices.join(", "))),
        };
    }
    let is_stated = |name| reading.admits(name) && !(name == "integer" && reading.admits("number"));
    let kinds: Vec<_> =
        KINDS.iter().filter(|(name, _)| is_stated(name)).map(|(_, words)| *words).collect();
    let mut phrases = match (reading.get("type"), kinds.is_empty()) {
        (_, true) => return None,
        (Some(_), _) => vec![kinds.join(" or ")],
        (None, _) => Vec::new(),
    };
    phrases.extend(BOUNDS.iter().filter_map(|(keyword, before, after)| {
        Some(format!("{before} {}{after}", reading.get(keyword)?))
    }));
    let tag = |key| reading.properties().find(|(name, _)| *name == key)?.1.get("const");
    let keys: Vec<_> = reading
        .required()
        .map(|key| tag(key).map_or_else(|| format!("`{key}`"), |tag| format!("`{key}`: {tag}")))
        .collect();
    if !keys.is_empty() {
        phrases.push(format!("with {}", keys.join(" and ")));
    }
    (!phrases.is_empty()).then(|| phrases.join(", "))
}
