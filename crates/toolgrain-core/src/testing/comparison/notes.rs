//! Reads back the constraints that Toolgrain publishes as lines of a description, because some
//! model APIs refuse their keywords.

use serde_json::Value;

/// The line by which an optional field says that it takes `null`.
pub(super) const NULL_CLEARS: &str = "Send `null` to clear it.";

const PATTERNS: [&str; 2] =
    ["Must match the regular expression ", "Keys must match the regular expression "];

const FORMATS: [&str; 5] = [
    "In the format \"",
    "An IPv4 or IPv6 address, such as \"192.0.2.1\".",
    "A date and time with no offset, such as \"2026-01-31T09:30:00\".",
    "A time with no offset, such as \"09:30:00\".",
    "A URL, such as \"https://example.com/page\".",
];

/// A description, taken apart.
#[derive(Default)]
pub(super) struct Notes<'s> {
    /// The lines that constrain nothing.
    pub(super) prose: Vec<&'s str>,
    /// The patterns and formats.
    pub(super) rules: Vec<&'s str>,
    pub(super) choices: Option<Vec<Value>>,
    pub(super) null_clears: bool,
}

impl<'s> Notes<'s> {
    pub(super) fn of(schema: &'s Value) -> Self {
        let mut notes = Self::default();
        let mut rest = schema["description"].as_str().unwrap_or_default();
        let mut is_in_pattern = false;
        while !rest.is_empty() {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            if PATTERNS.iter().any(|start| line.starts_with(start)) {
                // A pattern may have several lines, and nothing marks its end.
                notes.rules.push(rest);
                is_in_pattern = true;
            } else if FORMATS.iter().any(|start| line.starts_with(start)) {
                notes.rules.push(line);
            } else if let Some(choices) = choices(line) {
                notes.choices = Some(choices);
            } else if line == NULL_CLEARS {
                notes.null_clears = true;
            } else if !is_in_pattern {
                notes.prose.push(line);
            }
            rest = after;
        }
        notes
    }
}

/// The values in a line such as `One of 1, 2.` Strings alone are published as an `enum` instead.
fn choices(line: &str) -> Option<Vec<Value>> {
    let listed =
        line.strip_prefix("Must be ").or(line.strip_prefix("One of "))?.strip_suffix('.')?;
    let values: Vec<Value> = serde_json::from_str(&format!("[{listed}]")).ok()?;
    (!values.iter().all(Value::is_string)).then_some(values)
}
