//! Schemas that refer to each other, and that many tools share.
//!
//! A validator that followed `$ref`s would hold a copy of all that its tool can reach. Here each
//! schema is compiled alone, when a value first reaches it, and a reference is a keyword of our own.

use std::{
    collections::BTreeMap,
    fmt, ptr,
    sync::{Arc, OnceLock, Weak},
};

use jsonschema::{
    Keyword, ValidationError, Validator,
    json::{JsonText, Node as _},
};
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    checker::options, each_subschema, publish::published_input, simplify, subschemas, types,
    verdicts::Visit,
};
use crate::protocol::json::Node;

const REFERENCE_KEYWORD: &str = "x-schema-of-set";
/// Refuses `5.0` for an integer, so that repair makes it `5`. Valid arguments then need no search for one.
const INTEGER_KEYWORD: &str = "x-spelled-as-integer";
const REFERENCE_PREFIX: &str = "#/$defs/";

/// JSON Schemas that refer to each other, for tools made with [`Tool::in_set`](crate::Tool::in_set).
/// Each is compiled once, when a call first needs it. Cloning is cheap.
///
/// `{"$ref": "#/$defs/7"}` stands for the schema at index 7, and no other form of reference works.
/// A schema that cannot be compiled accepts nothing, but a `pattern` that cannot is left out.
#[derive(Clone)]
pub struct SchemaSet(Arc<Schemas>);

struct Schemas {
    /// An object whose `$defs` is the list.
    root: Value,
    whole: Box<[OnceLock<Compiled>]>,
    /// By address: the parts that repair and explanations have asked about.
    parts: Mutex<BTreeMap<usize, Arc<Compiled>>>,
}

struct Compiled {
    validator: Option<Box<Validator<JsonText>>>,
    has_references: bool,
}

impl SchemaSet {
    /// A set of these schemas.
    pub fn new(schemas: Vec<Value>) -> Self {
        let whole = schemas.iter().map(|_| OnceLock::new()).collect();
        let root = Value::from_iter([("$defs", schemas)]);
        Self(Arc::new(Schemas { root, whole, parts: Mutex::default() }))
    }

    /// The `$ref` for the schema at `index`.
    pub fn reference(index: usize) -> String {
        format!("{REFERENCE_PREFIX}{index}")
    }

    /// The index that a [`reference`](Self::reference) stands for.
    pub fn index_in(reference: &str) -> Option<usize> {
        reference.strip_prefix(REFERENCE_PREFIX)?.parse().ok()
    }

    /// Rewrites a schema that has no `$ref` in the keywords that hosts and model APIs accept, as a
    /// derived one is. What a keyword no longer says goes in a description.
    pub fn for_hosts(mut schema: Value) -> Value {
        simplify::simplify(&mut schema);
        published_input(schema)
    }

    pub(super) fn root(&self) -> &Value {
        &self.0.root
    }

    /// `null` if there is no such schema.
    pub(super) fn get(&self, index: usize) -> &Value {
        &self.0.root["$defs"][index]
    }

    pub(super) fn accepts(&self, index: usize, node: Node<'_>) -> bool {
        let Some(slot) = self.0.whole.get(index) else { return false };
        let compiled = slot.get_or_init(|| self.compile(self.get(index)));
        if !compiled.has_references {
            return compiled.accepts(node);
        }
        let visit = match Visit::begin(index, node) {
            Ok(visit) => visit,
            Err(known) => return known,
        };
        visit.end(compiled.accepts(node))
    }

    /// `part` is borrowed from [`root`](Self::root).
    pub(super) fn part_accepts(&self, part: &Value, node: Node<'_>) -> bool {
        let address = ptr::from_ref(part).addr();
        let compile = || Arc::new(self.compile(part));
        let compiled = self.0.parts.lock().entry(address).or_insert_with(compile).clone();
        compiled.accepts(node)
    }

    fn compile(&self, schema: &Value) -> Compiled {
        let (mut schema, has_references) = (schema.clone(), has_references(schema));
        use_own_keywords(&mut schema);
        let set = Arc::downgrade(&self.0);
        let options = options(false).with_keyword(REFERENCE_KEYWORD, move |_, target, _| {
            let index = target.as_str().and_then(Self::index_in);
            let index = index.ok_or_else(|| ValidationError::custom("it is not in the set"))?;
            Ok(Box::new(Own::Reference { set: set.clone(), index }))
        });
        let options = options.with_keyword(INTEGER_KEYWORD, |_, _, _| Ok(Box::new(Own::Integer)));
        let validator = loop {
            let (place, cause) = match options.build(&schema) {
                Ok(validator) => break Some(Box::new(validator)),
                Err(error) => (error.instance_path().to_string(), error.to_string()),
            };
            let holder = place.strip_suffix("/pattern").and_then(|it| schema.pointer_mut(it));
            if holder.and_then(|it| it.as_object_mut()?.remove("pattern")).is_none() {
                tracing::error!(place, cause, "a schema of a set is invalid, and accepts nothing");
                break None;
            }
        };
        Compiled { validator, has_references }
    }
}

impl fmt::Debug for SchemaSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SchemaSet").field("len", &self.0.whole.len()).finish()
    }
}

impl Compiled {
    fn accepts(&self, node: Node<'_>) -> bool {
        self.validator.as_ref().is_some_and(|validator| validator.is_valid(node))
    }
}

fn has_references(schema: &Value) -> bool {
    schema.get("$ref").is_some() || subschemas(schema).any(|(_, part)| has_references(part))
}

fn use_own_keywords(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    if let Some(target) = schema.remove("$ref") {
        schema.insert(REFERENCE_KEYWORD.into(), target);
    }
    if types(schema).any(|it| it == "integer") && types(schema).all(|it| it != "number") {
        schema.insert(INTEGER_KEYWORD.into(), true.into());
    }
    each_subschema(schema, &mut |_, part| use_own_keywords(part));
}

/// The keywords of our own.
enum Own {
    Reference { set: Weak<Schemas>, index: usize },
    Integer,
}

impl<'a> Keyword<'a, JsonText> for Own {
    fn is_valid(&self, node: Node<'a>) -> bool {
        match self {
            Self::Reference { set, index } => {
                set.upgrade().is_some_and(|set| SchemaSet(set).accepts(*index, node))
            }
            Self::Integer => node.as_number().is_none_or(|number| !number.is_f64()),
        }
    }

    fn validate(&self, node: Node<'a>) -> Result<(), ValidationError<'a>> {
        self.is_valid(node).then_some(()).ok_or_else(|| ValidationError::custom("it does not fit"))
    }
}
