//! The protocol's own files, from the folder that `MCP_SCHEMA_DIR` names.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use jsonschema::Validator;
use serde_json::Value;
use toolgrain_core::Revision;

fn folder() -> PathBuf {
    std::env::var_os("MCP_SCHEMA_DIR").expect("`MCP_SCHEMA_DIR` names the schemas' folder").into()
}

fn read(path: &Path) -> Value {
    let text = fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_slice(&text).unwrap()
}

/// The examples of one type of 2026-07-28; at least one.
pub(super) fn examples(name: &str) -> Vec<Value> {
    let files = fs::read_dir(folder().join("examples-2026-07-28").join(name)).unwrap();
    let examples: Vec<_> = files.map(|file| read(&file.unwrap().path())).collect();
    assert!(!examples.is_empty(), "{name}");
    examples
}

/// One revision's schema.
pub(super) struct Schema {
    revision: Revision,
    document: Value,
    validators: HashMap<String, Validator>,
}

impl Schema {
    pub(super) fn of(revision: Revision) -> Self {
        let document = read(&folder().join(format!("{revision}.json")));
        Self { revision, document, validators: HashMap::new() }
    }

    /// How `value` differs from the type of this name.
    pub(super) fn errors(&mut self, name: &str, value: &Value) -> Vec<String> {
        let validator = self.validators.entry(name.to_owned()).or_insert_with(|| {
            let mut root = self.document.clone();
            let types = if root["$defs"].is_object() { "$defs" } else { "definitions" };
            root["$ref"] = format!("#/{types}/{name}").into();
            jsonschema::options().should_validate_formats(true).build(&root).unwrap()
        });
        let errors = validator.iter_errors(value);
        errors.map(|error| format!("{}: {error}", error.instance_path())).collect()
    }

    #[track_caller]
    pub(super) fn check(&mut self, name: &str, value: &Value) {
        let errors = self.errors(name, value);
        assert!(errors.is_empty(), "not a {name} of {}: {value}\n{errors:#?}", self.revision);
    }

    /// Checks a whole message, and the part of it at `pointer` as the type of this name.
    #[track_caller]
    pub(super) fn check_message(&mut self, message: &Value, pointer: &str, name: &str) {
        self.check("JSONRPCMessage", message);
        self.check(name, message.pointer(pointer).unwrap_or_else(|| panic!("{message}")));
    }
}
