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

use super::{
    choices,
    field::Field,
    question::{Ask, Question, QuestionKind, Wording},
};
use crate::{
    protocol::{
        BoxError,
        json::Writer,
        revision::{Feature, Revision},
    },
    schema::{
        derive::Derived,
        input::{InputRules, InputSchema},
    },
};

/// A program has few forms and asks them often, so each is compiled once.
static COMPILED: Mutex<BTreeMap<TypeId, Arc<Compiled>>> = Mutex::new(BTreeMap::new());

/// Asks the user to fill in the fields of `T`: strings, numbers, booleans, field-less enums, and
/// `Vec`s or sets of such enums. Never ask for a password or a key this way; use a
/// [`Visit`](super::Visit).
///
/// `#[schemars(title = "...")]` on a variant is the label that the user sees. `#[serde(default)]`
/// fills a field that the user leaves out, and is shown beforehand if its type is `Serialize`.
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
    /// The same form in the shapes of 2025-06-18.
    requested_legacy: Bytes,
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
        let compiled = compile(Derived::of_input::<T>(), choices::prepare::<T>)
            .map_err(|what| format!("the form `{}` {what}", type_name::<T>()))?;
        Ok(COMPILED.lock().entry(TypeId::of::<T>()).or_insert(Arc::new(compiled)).clone())
    }
}

fn compile(derived: Derived, prepare: fn(&mut Value)) -> Result<Compiled, String> {
    let input = InputSchema::derived(
        derived,
        InputRules { repair: true, refuse_unknown: false, optional: false },
    )?;
    // Request state knows a question by its text. So a form does not use the schema that tools
    // publish, which changes with what model APIs accept.
    let schema = derived.form(prepare);
    let mut fields = Vec::new();
    let mut kind = QuestionKind::Form;
    for (name, _) in input.fields() {
        let field = Field::new(name, &schema["properties"][name])?;
        if field.is_multiple_choice() {
            kind = QuestionKind::MultipleChoiceForm;
        }
        fields.push((name, field));
    }
    let write = |shape: fn(&Field) -> Value| {
        let mut out = Writer::new();
        out.raw("{").key("type").string("object").key("properties").raw("{");
        for (name, field) in &fields {
            out.element().string(name).raw(":").value(&shape(field));
        }
        out.raw("}");
        if let Some(required) = schema.get("required") {
            out.key("required").value(required);
        }
        out.raw("}");
        out.into_bytes()
    };
    let (requested, requested_legacy) = (write(Field::current), write(Field::legacy));
    Ok(Compiled { input, requested, requested_legacy, kind })
}

impl<T: DeserializeOwned + JsonSchema + 'static> Question for Form<T> {
    type Answer = T;
}

impl<T: DeserializeOwned + JsonSchema + 'static> Ask<T> for Form<T> {
    fn wording(&self, revision: Revision) -> Result<Wording, BoxError> {
        let form = Self::compiled()?;
        // Today's titles and defaults came in the same revision as multiple choice.
        let is_current = revision.has(Feature::MultipleChoice);
        let requested = if is_current { &form.requested } else { &form.requested_legacy };
        Ok(Wording::new(form.kind, |out| {
            out.key("message").string(&self.message).key("requestedSchema").raw(requested);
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
