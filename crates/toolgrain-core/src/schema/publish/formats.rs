//! The formats of strings: which ones clients know, and what each looks like.

use serde_json::Value;

use crate::schema::{Keywords, simplify::add_description};

/// The formats of JSON Schema 2020-12. Clients warn of any other.
const STANDARD: [&str; 19] = [
    "date",
    "date-time",
    "duration",
    "email",
    "hostname",
    "idn-email",
    "idn-hostname",
    "ipv4",
    "ipv6",
    "iri",
    "iri-reference",
    "json-pointer",
    "regex",
    "relative-json-pointer",
    "time",
    "uri",
    "uri-reference",
    "uri-template",
    "uuid",
];

/// An example of a string in this format. No format that has an example admits the empty string.
pub(in crate::schema) fn example(format: &Value) -> Option<&'static str> {
    Some(match format.as_str()? {
        "date" => "2026-01-31",
        "date-time" => "2026-01-31T09:30:00Z",
        "duration" => "P1DT2H30M",
        "email" | "idn-email" => "name@example.com",
        "hostname" | "idn-hostname" => "example.com",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "time" => "09:30:00Z",
        "uri" | "iri" => "https://example.com/page",
        "uuid" => "3f2b8c1e-5d4a-4e7b-9c60-1a2b3c4d5e6f",
        // The rest are schemars' own, for `IpAddr` and the types of chrono and jiff.
        "ip" => "192.0.2.1",
        "partial-date-time" => "2026-01-31T09:30:00",
        "partial-time" => "09:30:00",
        "zoned-date-time" => "2026-01-31T09:30:00+01:00[Europe/Paris]",
        _ => return None,
    })
}

pub(super) fn describe_nonstandard(schema: &mut Keywords) {
    describe_if(schema, |format| !STANDARD.contains(&format));
}

/// Moves the schema's format to its description, if it is one that `should_move`.
pub(super) fn describe_if(schema: &mut Keywords, should_move: impl Fn(&str) -> bool) {
    let Some(format @ Value::String(name)) = schema.get("format") else { return };
    if !should_move(name) {
        return;
    }
    let what = match name.as_str() {
        "ip" => "An IPv4 or IPv6 address".to_owned(),
        "partial-date-time" => "A date and time with no offset".to_owned(),
        "partial-time" => "A time with no offset".to_owned(),
        "uri" => "A URL".to_owned(),
        _ => format!("In the format {format}"),
    };
    let note = match example(format) {
        Some(example) => format!("{what}, such as \"{example}\"."),
        None => format!("{what}."),
    };
    schema.remove("format");
    add_description(schema, &note);
}
