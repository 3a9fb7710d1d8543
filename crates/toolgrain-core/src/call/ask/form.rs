//! Forms: flat structs for the user to fill in.

use std::{
    any::{TypeId, type_name},
    collections::{BTreeMap, HashSet},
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
    question::{Ask, Question, QuestionKind, Wording, check_accepted},
};
use crate::{
    protocol::{
        BoxError,
        json::Writer,
        revision::{Feature, Revision},
    },
    schema::{
        derive::Derived,
        input::{InputRules, InputSchema, ReadError},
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
/// answer: the user is asked again, and told what was wrong.
pub struct Form<T> {
    message: String,
    fields: PhantomData<fn() -> T>,
}

struct Compiled {
    input: InputSchema,
    requested: Bytes,
    /// The same form in the shapes of 2025-06-18.
    requested_legacy: Bytes,
    /// The names of the fields that are lists of choices.
    multiple_choices: Vec<String>,
}

impl Compiled {
    fn wording(&self, message: &str, revision: Revision) -> Wording {
        let has_lists = !self.multiple_choices.is_empty();
        let kind = if has_lists { QuestionKind::MultipleChoiceForm } else { QuestionKind::Form };
        // Today's titles and defaults came in the same revision as multiple choice.
        let is_current = revision.has(Feature::MultipleChoice);
        let requested = if is_current { &self.requested } else { &self.requested_legacy };
        Wording::new(kind, |out| {
            out.key("message").string(message).key("requestedSchema").raw(requested);
        })
    }

    /// The schema of a `Vec` admits a choice twice, which would count twice toward its `minItems`.
    fn refuse_repeats(&self, content: &[u8]) -> Result<(), String> {
        if self.multiple_choices.is_empty() {
            return Ok(());
        }
        let content: Value = serde_json::from_slice(content).unwrap_or_default();
        let has_repeat = |name: &&String| {
            let mut seen = HashSet::new();
            content[*name].as_array().into_iter().flatten().any(|choice| !seen.insert(choice))
        };
        match self.multiple_choices.iter().find(has_repeat) {
            Some(name) => Err(format!("- `{name}` must not have a choice twice")),
            None => Ok(()),
        }
    }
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
    let mut multiple_choices = Vec::new();
    for (name, _) in input.fields() {
        let field = Field::new(name, &schema["properties"][name])?;
        if field.is_multiple_choice() {
            multiple_choices.push(name.clone());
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
    Ok(Compiled { input, requested, requested_legacy, multiple_choices })
}

impl<T: DeserializeOwned + JsonSchema + 'static> Question for Form<T> {
    type Answer = T;
}

impl<T: DeserializeOwned + JsonSchema + 'static> Ask<T> for Form<T> {
    fn wording(&self, revision: Revision) -> Result<Wording, BoxError> {
        Ok(Self::compiled()?.wording(&self.message, revision))
    }

    fn read(&self, response: &Value) -> Result<T, String> {
        check_accepted(response)?;
        let form = Self::compiled()?;
        let content = Some(&response["content"]).filter(|content| !content.is_null());
        let content = content.map_or_else(|| "{}".into(), Value::to_string);
        let text = form.input.check_text(content).map_err(without_heading)?;
        form.refuse_repeats(&text)?;
        let read = form.input.read_all(&text);
        read.map_err(|(ReadError::Arguments(why) | ReadError::Type(why))| without_heading(why))
    }

    fn wording_after(&self, problems: &str, revision: Revision) -> Option<Wording> {
        let message = format!("{}\n\nThe last answer did not fit:\n{problems}", self.message);
        Some(Self::compiled().ok()?.wording(&message, revision))
    }
}

/// The heading of a schema's problems is meant for a tool's caller.
fn without_heading(problems: String) -> String {
    problems.trim_start_matches("Invalid arguments:").trim_start().to_owned()
}

impl<T> fmt::Debug for Form<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Form").field("message", &self.message).finish()
    }
}
