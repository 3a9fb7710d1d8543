//! One field of a form, in the shapes that the protocol has for it.

use serde_json::{Value, json};

use crate::schema::{Keywords, input::InputSchema, simplify::add_description, strings};

const NOT_FLAT: &str = "is not a string, number, boolean, enum or list of enums";

pub(super) struct Field(Keywords);

/// One of the options of a titled choice.
struct Titled {
    value: String,
    title: String,
}

impl Field {
    /// Takes the simplified schema of the field `name`. The error ends a sentence about the form.
    pub(super) fn new(name: &str, schema: &Value) -> Result<Self, String> {
        let not_flat = || format!("must be flat, but `{name}` {NOT_FLAT}");
        if !names_fit(schema) || !names_fit(&schema["items"]) {
            return Err(format!("needs one string in `enumNames` for each choice of `{name}`"));
        }
        let mut field = schema.as_object().ok_or_else(not_flat)?.clone();
        let items = &schema["items"];
        match (schema["type"].as_str(), items.as_object().and_then(titled_options)) {
            (Some("string" | "number" | "integer" | "boolean"), _) => {}
            (Some("array"), Some(options)) => {
                let options = options
                    .iter()
                    .map(|option| json!({ "const": option.value, "title": option.title }));
                field["items"] = json!({ "anyOf": options.collect::<Value>() });
                add_description(&mut field, items["description"].as_str().unwrap_or_default());
            }
            (Some("array"), None) if items["type"] == "string" && items["enum"].is_array() => {}
            _ => return Err(not_flat()),
        }
        // Clients know only these formats; any other is still checked in the answer.
        if !matches!(schema["format"].as_str(), Some("email" | "uri" | "date" | "date-time")) {
            field.remove("format");
        }
        // A default may break the field's bounds, or be written in another way than it is read.
        if field.get("default").is_some_and(|default| !accepts(schema, default)) {
            field.remove("default");
        }
        Ok(Self(field))
    }

    pub(super) fn is_multiple_choice(&self) -> bool {
        self.0["type"] == "array"
    }

    /// The field as 2025-11-25 and later have it.
    pub(super) fn current(&self) -> Value {
        self.0.clone().into()
    }

    /// The field as 2025-06-18 has it: titles are `enumNames`, and only a boolean has a default.
    pub(super) fn legacy(&self) -> Value {
        let mut field = self.0.clone();
        if let Some(options) = titled_options(&field) {
            let (values, titles): (Vec<_>, Vec<_>) =
                options.into_iter().map(|option| (option.value, option.title)).unzip();
            field.retain(|keyword, _| !matches!(keyword.as_str(), "oneOf" | "anyOf"));
            field.insert("enum".into(), values.into());
            field.insert("enumNames".into(), titles.into());
        }
        if field["type"] != "boolean" {
            field.remove("default");
        }
        field.into()
    }
}

/// The options of a choice that has titles, in any of the protocol's spellings.
fn titled_options(schema: &Keywords) -> Option<Vec<Titled>> {
    let titled = |value: &str, title: &str| Titled { value: value.into(), title: title.into() };
    if schema.contains_key("enumNames") {
        let pairs = strings(schema, "enum").zip(strings(schema, "enumNames"));
        return Some(pairs.map(|(value, title)| titled(value, title)).collect());
    }
    let options = schema.get("oneOf").or(schema.get("anyOf"))?.as_array()?;
    let read = |option: &Value| {
        let value = option["const"].as_str()?;
        Some(titled(value, option["title"].as_str().unwrap_or(value)))
    };
    options.iter().map(read).collect()
}

/// Whether `enumNames`, if it is there, has one string for each string in `enum`.
fn names_fit(schema: &Value) -> bool {
    let count = |keyword: &str| {
        schema[keyword].as_array().filter(|all| all.iter().all(Value::is_string)).map(Vec::len)
    };
    schema["enumNames"].is_null() || count("enumNames").is_some_and(|n| count("enum") == Some(n))
}

/// Whether a client can fill the field with `value`.
fn accepts(field: &Value, value: &Value) -> bool {
    let form = json!({ "type": "object", "properties": { "field": field } });
    InputSchema::given(form, false)
        .is_ok_and(|form| form.check_text(json!({ "field": value }).to_string()).is_ok())
}
