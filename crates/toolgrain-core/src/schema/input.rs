//! Checks arguments against their schema, and reads them into the handler's type.

use std::fmt;

use bytes::Bytes;
use jsonschema::{
    Validator,
    json::{JsonText, Node as _},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Keywords, compile,
    derive::{Derived, without_optional_nulls},
    explain::{explain, explain_serde},
    mirror::Mirrors,
    repair::repair,
};
use crate::protocol::json::Node;

/// The validator gathers all errors at once, so past this many values it is asked for the first.
const MAX_VALUES_TO_EXPLAIN: usize = 50_000;

pub(crate) const NO_ARGUMENTS: Bytes = Bytes::from_static(b"{}");

/// How a derived schema is made and enforced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InputRules {
    pub(crate) repair: bool,
    pub(crate) refuse_unknown: bool,
    /// The whole of the arguments may be left out.
    pub(crate) optional: bool,
}

pub(crate) struct InputSchema {
    pub(crate) published: Value,
    /// Differs from `published` only in admitting `null` where the Rust type takes it.
    enforced: Value,
    validator: Validator<JsonText>,
    pub(crate) mirrors: Mirrors,
    repair: bool,
}

impl InputSchema {
    pub(crate) fn derived(derived: Derived, rules: InputRules) -> Result<Self, String> {
        let lenient = derived.input(rules.refuse_unknown)?;
        let mut published = lenient.clone();
        without_optional_nulls(&mut published);
        let mut enforced = if rules.repair { lenient } else { published.clone() };
        if rules.optional {
            for schema in [&mut published, &mut enforced] {
                schema.as_object_mut().map(|root| root.remove("required"));
            }
        }
        Self::new(published, enforced, rules.repair)
    }

    pub(crate) fn given(schema: Value, repair: bool) -> Result<Self, String> {
        if schema["type"] != "object" {
            return Err(r#"must have "type": "object" at its root"#.into());
        }
        Self::new(schema.clone(), schema, repair)
    }

    fn new(published: Value, enforced: Value, repair: bool) -> Result<Self, String> {
        Ok(Self {
            validator: compile(&enforced)?,
            mirrors: Mirrors::find(&published)?,
            published,
            enforced,
            repair,
        })
    }

    pub(crate) fn root(&self) -> &Keywords {
        self.published.as_object().expect("both constructors require an object")
    }

    /// Gives the text that the handler may read: `text` itself, or its repair. `node` is its scan.
    pub(crate) fn check(&self, node: Node<'_>, text: Bytes) -> Result<Bytes, String> {
        if self.validator.is_valid(node) {
            Ok(text)
        } else {
            self.check_value(node.to_value().into_owned())
        }
    }

    /// As [`check`](Self::check), for arguments that did not come as JSON text, or that failed.
    pub(crate) fn check_value(&self, mut arguments: Value) -> Result<Bytes, String> {
        self.repair(&mut arguments);
        let text = Bytes::from(serde_json::to_vec(&arguments).map_err(|error| error.to_string())?);
        let is_small = count_values(&arguments) <= MAX_VALUES_TO_EXPLAIN;
        drop(arguments);
        let scan = JsonText::parse(&text).map_err(|error| format!("Invalid arguments: {error}"))?;
        if self.validator.is_valid(scan.root()) {
            Ok(text.clone())
        } else if is_small {
            Err(explain(&self.enforced, self.validator.iter_errors(scan.root())))
        } else {
            let first = explain(&self.enforced, self.validator.validate(scan.root()).err());
            Err(first + "\n- and perhaps more")
        }
    }

    /// Reads text that passed [`check`](Self::check).
    pub(crate) fn read<T: DeserializeOwned>(&self, text: &[u8]) -> Result<T, String> {
        let text = simdutf8::basic::from_utf8(text).map_err(|error| error.to_string())?;
        serde_json::from_str(text).or_else(|_| {
            // Valid text can still trip serde, with `5.0` or a repeated key. A `Value` keeps the
            // last of two equal keys, as the validator did.
            let mut arguments = serde_json::from_str(text).map_err(|error| error.to_string())?;
            self.repair(&mut arguments);
            serde_path_to_error::deserialize(arguments).map_err(|error| explain_serde(&error))
        })
    }

    fn repair(&self, arguments: &mut Value) {
        if self.repair {
            self.mirrors.preserving(arguments, |arguments| repair(&self.enforced, arguments));
        }
    }
}

fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::Array(elements) => elements.iter().map(count_values).sum(),
        Value::Object(members) => members.values().map(count_values).sum(),
        _ => 0,
    }
}

impl fmt::Debug for InputSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.published.fmt(f)
    }
}
