//! The handlers that complete a prompt's arguments or a template's variables.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

use super::compiler::Compiler;
use crate::{
    call::entry::Entry,
    handler::{
        BoxHandler,
        extract::{FromContext, look_up},
        reply::{IntoReply, replies},
    },
    schema::alternatives::alternatives,
};

/// What the user has typed so far. An extractor for a completion's handler.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Partial {
    /// The start of the value to complete.
    pub value: String,
    /// The other arguments, as far as the user has filled them in. They are not validated.
    pub arguments: BTreeMap<String, String>,
}

impl FromContext for Partial {
    look_up!(
        |context| context.extensions().get().cloned(),
        "only a completion's handler can take `Partial`"
    );
}

/// The completer of each argument that has one.
#[derive(Default)]
pub(crate) struct Completers(pub(crate) BTreeMap<String, Arc<BoxHandler<Vec<String>>>>);

impl Completers {
    pub(crate) fn offers_any(&self) -> bool {
        !self.0.is_empty()
    }

    /// Checks the user's completers, and adds one for each other argument with a fixed set of values.
    pub(crate) fn compile(
        &mut self,
        entry: &Entry,
        arguments: Vec<String>,
        compiler: &mut Compiler,
    ) {
        for (name, handler) in &self.0 {
            compiler.check(entry, &handler.requirements, 0);
            if !arguments.contains(name) {
                compiler.mistake(
                    entry,
                    format!("it completes `{name}`, which is not one of its arguments"),
                );
            }
        }
        let Some(input) = &entry.input else { return };
        let schema = input.exact();
        for name in arguments {
            let choices: Arc<[String]> = choices(&schema, &name).into();
            if choices.is_empty() {
                continue;
            }
            let complete = move |partial: Partial| async move {
                let typed = partial.value.to_lowercase();
                choices
                    .iter()
                    .filter(|choice| choice.to_lowercase().starts_with(&typed))
                    .cloned()
                    .collect::<Vec<_>>()
            };
            self.0.entry(name).or_insert_with(|| Arc::new(BoxHandler::new(complete)));
        }
    }
}

fn choices(schema: &Value, argument: &str) -> Vec<String> {
    let options = alternatives(schema, schema["properties"].get(argument));
    let listed = options.iter().flat_map(|alternative| match alternative.choices() {
        Some(choices) => choices,
        None if alternative.get("type").is_some_and(|name| name == "boolean") => {
            &[Value::Bool(true), Value::Bool(false)]
        }
        None => &[],
    });
    listed.map(|choice| choice.as_str().map_or_else(|| choice.to_string(), str::to_owned)).collect()
}

/// Defines the builder method for completion, on a type with a `completers` field.
macro_rules! completing_method {
    () => {
        /// Suggests values for `argument` while the user types. The handler takes
        /// [`Partial`](crate::Partial). Enums and booleans complete without one.
        pub fn complete<H, P>(mut self, argument: impl Into<String>, handler: H) -> Self
        where
            H: Handler<P, Output: IntoReply<Vec<String>>>,
            P: FromContext,
        {
            self.completers.0.insert(argument.into(), Arc::new(BoxHandler::new(handler)));
            self
        }
    };
}
pub(crate) use completing_method;

replies! {
    Vec<String> {
        values: Vec<String> => values,
    }
}
