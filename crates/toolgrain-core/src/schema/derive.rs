//! Schemas from Rust types.

use std::any::TypeId;

use schemars::{
    JsonSchema, SchemaGenerator,
    generate::{Contract, SchemaSettings},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    IN_PLACE, each_subschema,
    marks::mark_widths,
    publish::without_optional_nulls,
    simplify::simplify,
    typed::{self, Reader, has_part},
    types,
};

/// A type's schema, not yet generated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Derived {
    pub(crate) type_id: TypeId,
    generate: fn(SchemaGenerator) -> schemars::Schema,
    /// Reads a value as the type, to learn how it does so.
    pub(super) attempt: for<'de, 'r> fn(Reader<'de, 'r>) -> Result<(), typed::Error>,
}

impl Derived {
    pub(crate) fn of_output<T: JsonSchema + 'static>() -> Self {
        let generate = SchemaGenerator::into_root_schema_for::<T>;
        Self { type_id: TypeId::of::<T>(), generate, attempt: |_| Ok(()) }
    }

    pub(crate) fn of_input<T: DeserializeOwned + JsonSchema + 'static>() -> Self {
        Self { attempt: |reader| typed::attempt::<T>(reader), ..Self::of_output::<T>() }
    }

    /// The schema of what the type reads, which takes unknown keys wherever the type does.
    pub(super) fn any_input(self) -> Result<Value, String> {
        let mut schema =
            self.portable(SchemaSettings::draft2020_12().for_deserialize(), mark_widths);
        typed::check_unions(self, &schema)?;
        if has_part(&schema, &|part| part.get("uniqueItems").is_some()) {
            typed::mark_texts(self, &mut schema, true);
        }
        Ok(schema)
    }

    /// The schema of the type as a template's variables, with each path and socket address marked.
    pub(crate) fn variables(self) -> Result<Value, String> {
        let mut schema = self.input(true)?;
        typed::mark_texts(self, &mut schema, false);
        Ok(schema)
    }

    /// The schema of the type as a handler's arguments. Its optional fields still admit `null`.
    pub(crate) fn input(self, refuse_unknown: bool) -> Result<Value, String> {
        let mut schema = self.any_input()?;
        let root = schema.as_object_mut().expect("`portable` spells out boolean schemas");
        if ["oneOf", "anyOf", "allOf"].iter().any(|keyword| root.contains_key(*keyword)) {
            return Err("has an enum at its root, which hosts refuse: wrap the enum in a struct, \
                        as a field that is not flattened"
                .into());
        }
        if *root.entry("type").or_insert("object".into()) != "object" {
            return Err("is not an object: wrap the type in a struct with named fields".into());
        }
        if refuse_unknown {
            close(&mut schema, true);
        }
        schema["properties"] = schema.get("properties").cloned().unwrap_or_else(|| json!({}));
        Ok(schema)
    }

    /// The schema as schemars writes it for `contract`, with a `$ref` for each named type.
    pub(super) fn unchanged(self, contract: Contract) -> Value {
        let settings = SchemaSettings::draft2020_12().with(|it| it.contract = contract);
        (self.generate)(settings.into_generator()).to_value()
    }

    /// The schema of the type as a form. `prepare` sees it as schemars wrote it.
    pub(crate) fn form(self, prepare: fn(&mut Value)) -> Value {
        let mut schema = self.portable(SchemaSettings::draft2020_12().for_deserialize(), prepare);
        without_optional_nulls(&mut schema);
        schema
    }

    /// The schema of what the type writes.
    pub(crate) fn output(self) -> Value {
        let mut schema = self.portable(SchemaSettings::draft2020_12().for_serialize(), |_| {});
        let variants = schema.get("oneOf").or(schema.get("anyOf")).and_then(Value::as_array);
        if variants
            .is_some_and(|variants| variants.iter().all(|variant| variant["type"] == "object"))
        {
            schema["type"] = "object".into();
        }
        schema
    }

    fn portable(self, mut settings: SchemaSettings, mark: fn(&mut Value)) -> Value {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
        let mut schema = (self.generate)(settings.into_generator()).to_value();
        mark(&mut schema);
        simplify(&mut schema);
        // The root's title is only the Rust type's name.
        schema.as_object_mut().map(|root| root.remove("title"));
        schema
    }
}

/// Makes each struct refuse unknown keys. A schema that is not `whole` is a flattened part of one.
fn close(schema: &mut Value, whole: bool) {
    let Value::Object(schema) = schema else { return };
    let has_parts = IN_PLACE.iter().any(|keyword| schema.contains_key(*keyword));
    let is_struct = schema.contains_key("properties")
        || (has_parts && types(schema).any(|name| name == "object"));
    let says_so_itself =
        schema.contains_key("additionalProperties") || schema.contains_key("unevaluatedProperties");
    if whole && is_struct && !says_so_itself {
        let keyword = if has_parts { "unevaluatedProperties" } else { "additionalProperties" };
        schema.insert(keyword.into(), false.into());
    }
    each_subschema(schema, &mut |keyword, subschema| {
        close(subschema, !IN_PLACE.contains(&keyword) || (whole && !is_struct));
    });
}
