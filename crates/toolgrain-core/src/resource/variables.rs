//! A template's variables, as the arguments of its handler.

use std::{collections::HashMap, fmt};

use bytes::Bytes;
use serde_json::Value;

use super::{
    spelling::{Spelling, Verdict},
    template::{STAND_IN, Values},
};
use crate::{
    call::entry::Entry,
    handler::extract::Requirements,
    protocol::json::{Writer, clip},
    registry::compiler::Compiler,
    schema::{self, input::InputSchema},
};

/// The spelling of each variable. It is empty if the handler takes no `Args`.
#[derive(Default)]
pub(super) struct Variables(HashMap<String, Spelling>);

/// A variable that is not in its type's one spelling.
pub(super) enum Misspelled<'t> {
    Value { name: &'t str, right: String },
    Unlike { name: &'t str, advice: &'static str },
}

impl Variables {
    /// Checks that the variables `names` and the fields of the handler's `Args` go together.
    pub(super) fn compile(
        entry: &Entry,
        handler: &Requirements,
        names: &[String],
        compiler: &mut Compiler,
    ) -> Self {
        let mut variables = Self::default();
        // The published schema may leave out a format that tells a type.
        let schema = handler.arguments.first().and_then(|(derived, _)| derived.variables().ok());
        let (Some(input), Some(schema)) = (&entry.input, schema) else { return variables };
        let is_struct = input.root().get("additionalProperties").is_some_and(|more| *more == false);
        let path = entry.key.split(['?', '#']).next().unwrap_or_default();
        for name in names {
            let is_in_path =
                ["{", "{+"].iter().any(|open| path.contains(&format!("{open}{name}}}")));
            if is_struct && schema::properties(input.root()).all(|(field, _)| field != name) {
                compiler
                    .mistake(entry, format!("the variable `{name}` is not a field of its `Args`"));
            } else if let Some(spelling) = Spelling::of_field(&schema, name, is_in_path) {
                variables.0.insert(name.clone(), spelling);
            } else {
                compiler.mistake(
                    entry,
                    format!(
                        "the type of the variable `{name}` has no one spelling in a URI: give each \
                         of its parts a variable, or take a `String`"
                    ),
                );
            }
        }
        for field in schema::strings(input.root(), "required") {
            if names.iter().all(|name| name != field) {
                compiler.mistake(
                    entry,
                    format!("the field `{field}` of its `Args` is not a variable of the template"),
                );
            }
        }
        variables
    }

    /// The values as a JSON object, each of its field's type. The schema has not checked it.
    pub(super) fn typed<'t>(&self, values: &Values<'t>) -> Result<Bytes, Misspelled<'t>> {
        let mut out = Writer::new();
        out.raw("{");
        for &(name, ref text) in values {
            let Some(spelling) = self.0.get(name) else { continue };
            // Forms and template libraries write `?limit=` for a value that is left out.
            if text.is_empty() && !spelling.takes_blank() {
                continue;
            }
            out.element().string(name).raw(":");
            match spelling.judge(text) {
                Verdict::Value { spelled: right, .. } if right != **text => {
                    return Err(Misspelled::Value { name, right: right.into_owned() });
                }
                Verdict::Unlike(advice) => return Err(Misspelled::Unlike { name, advice }),
                Verdict::Value { is_string: false, .. } => out.raw(text),
                Verdict::Value { .. } | Verdict::Foreign => out.string(text),
            };
        }
        out.raw("}");
        Ok(out.into_bytes())
    }

    /// How a URI that differs from the one with these values could give the handler the same.
    pub(super) fn other_spelling(&self, values: &Values<'_>) -> Option<String> {
        if let Err(wrong @ Misspelled::Value { .. }) = self.typed(values) {
            return Some(wrong.to_string());
        }
        let (name, _) = values.iter().find(|(name, text)| {
            text != STAND_IN
                && self.0.get(*name).is_some_and(|it| {
                    it.is_loose() && matches!(it.judge(text), Verdict::Value { .. })
                })
        })?;
        Some(format!("the type of `{name}` may read several texts as one value: take a `String`"))
    }

    /// The checked arguments of a read.
    pub(super) fn arguments(
        &self,
        values: &Values<'_>,
        input: &InputSchema,
    ) -> Result<Bytes, String> {
        let typed = self.typed(values).map_err(|wrong| format!("{wrong}."))?;
        // A repair would let in another spelling, such as `null` for a variable that is left out.
        let repaired = input.check_text(typed.clone())?;
        if repaired == typed {
            return Ok(typed);
        }
        let [sent, repaired] = [typed, repaired]
            .map(|text| serde_json::from_slice::<Value>(&text).unwrap_or_default());
        let changed = values.iter().find(|(name, _)| sent[*name] != repaired[*name]);
        let name = changed.map_or("A variable".to_owned(), |(name, _)| format!("`{name}`"));
        Err(format!("{name} must be a value of its type, plainly written, or be left out."))
    }
}

impl fmt::Display for Misspelled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value { name, right } => {
                write!(f, "`{name}` must be written `{}`", clip(right, 512))
            }
            Self::Unlike { name, advice } => write!(f, "`{name}` must be written {advice}"),
        }
    }
}
