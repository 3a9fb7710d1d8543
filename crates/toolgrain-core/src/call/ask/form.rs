//! Forms: flat structs for the user to fill in.

use std::{
    any::{TypeId, type_name},
    collections::BTreeMap,
    fmt,
    marker::PhantomData,
    sync::Arc,
};

use bytes::Bytes;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::question::{Ask, Question, QuestionKind, Wording};
use crate::{
    protocol::{BoxError, json::Writer, revision::Revision},
    schema::{
        derive::Derived,
        input::{InputRules, InputSchema},
    },
};

/// A program has few forms and asks them often, so each is compiled once.
static COMPILED: Mutex<BTreeMap<TypeId, Arc<Compiled>>> = Mutex::new(BTreeMap::new());

/// Asks the user to fill in the fields of `T`: strings, numbers, booleans, field-less enums, and
/// `Vec`s of such enums. Never ask for a password or a key this way; use a [`Visit`](super::Visit).
///
/// The fields are shown in the order of the struct. An answer that breaks the schema of `T` is no
/// answer, and the user is asked again.
pub struct Form<T> {
    message: String,
    fields: PhantomData<fn() -> T>,
}

struct Compiled {
    input: InputSchema,
    requested: Bytes,
    kind: QuestionKind,
}

impl<T: DeserializeOwned + JsonSchema + 'static> Form<T> {
    /// A form that the user sees under `message`.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), fields: PhantomData }
    }

    fn compiled() -> Result<Arc<Compiled>, String> {
        if let Some(compiled) = COMPILED.lock().get(&TypeId::of::<T>()) {
            return Ok(compiled.clone());
        }
        let compiled = compile(Derived::of_input::<T>())
            .map_err(|what| format!("the form `{}` {what}", type_name::<T>()))?;
        Ok(COMPILED.lock().entry(TypeId::of::<T>()).or_insert(Arc::new(compiled)).clone())
    }
}

fn compile(derived: Derived) -> Result<Compiled, String> {
    let input = InputSchema::derived(
        derived,
        InputRules { repair: true, refuse_unknown: false, optional: false },
    )?;
    let mut kind = QuestionKind::Form;
    let mut out = Writer::new();
    out.raw("{").key("type").string("object").key("properties").raw("{");
    for (name, field) in input.fields() {
        match field["type"].as_str() {
            Some("string" | "number" | "integer" | "boolean") => {}
            Some("array")
                if field["items"]["type"] == "string" && field["items"]["enum"].is_array() =>
            {
                kind = QuestionKind::MultipleChoiceForm;
            }
            _ => {
                return Err(format!(
                    "must be flat, but `{name}` is not a string, number, boolean, enum or list of enums"
                ));
            }
        }
        let mut field = field.clone();
        // Clients know only these formats; any other is still checked here.
        if !matches!(field["format"].as_str(), Some("email" | "uri" | "date" | "date-time")) {
            field.as_object_mut().map(|field| field.remove("format"));
        }
        out.element().string(name).raw(":").value(&field);
    }
    out.raw("}");
    if let Some(required) = input.root().get("required") {
        out.key("required").value(required);
    }
    out.raw("}");
    Ok(Compiled { input, requested: out.into_bytes(), kind })
}

impl<T: DeserializeOwned + JsonSchema + 'static> Question for Form<T> {
    type Answer = T;
}

impl<T: DeserializeOwned + JsonSchema + 'static> Ask<T> for Form<T> {
    fn wording(&self, _: Revision) -> Result<Wording, BoxError> {
        let form = Self::compiled()?;
        Ok(Wording::new(form.kind, |out| {
            out.key("message").string(&self.message).key("requestedSchema").raw(&form.requested);
        }))
    }

    fn read(&self, response: &Value) -> Option<T> {
        let form = Self::compiled().ok().filter(|_| response["action"] == "accept")?;
        let content = Some(&response["content"]).filter(|content| !content.is_null());
        let text =
            form.input.check_text(content.map_or_else(|| "{}".into(), Value::to_string)).ok()?;
        form.input.read_all(&text).ok()
    }
}

impl<T> fmt::Debug for Form<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Form").field("message", &self.message).finish()
    }
}
