//! Checks definitions, and gathers every mistake in them.

use std::{
    any::TypeId,
    collections::HashMap,
    fmt::{self, Display},
    sync::Arc,
    time::Duration,
};

use http::Extensions;

use crate::{
    auth::access::{Access, invalid_scopes},
    call::{entry::Entry, report::warn},
    handler::extract::Requirements,
    protocol::listing::{Described, DescriptiveFields},
    schema::{
        derive::Derived,
        input::{InputRules, InputSchema},
        output::OutputSchema,
    },
};

type Compiled<T> = Result<Arc<T>, String>;

/// A prefix with a dot can earn a thousand tools the same warning.
const MAX_WARNINGS: usize = 20;

/// Every mistake in a server's definitions.
#[derive(Clone, thiserror::Error)]
#[error("the server's definitions have mistakes:\n- {}", .0.join("\n- "))]
pub struct BuildError(Vec<String>);

impl BuildError {
    /// The mistakes, one sentence each.
    pub fn mistakes(&self) -> &[String] {
        &self.0
    }
}

// `main` prints the error that it returns with `Debug`.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// What a user said of a definition.
pub(crate) struct Spec {
    pub(crate) name: String,
    pub(crate) fields: DescriptiveFields,
    pub(crate) access: Access,
    pub(crate) timeout: Option<Duration>,
}

impl Spec {
    pub(crate) fn new(name: String) -> Self {
        Self {
            name,
            fields: DescriptiveFields::default(),
            access: Access::default(),
            timeout: None,
        }
    }
}

/// The settings of a group and of all the groups around it.
#[derive(Clone, Default)]
pub(crate) struct Inherited {
    pub(crate) prefix: String,
    pub(crate) state: Arc<Extensions>,
    pub(crate) access: Access,
    pub(crate) timeout: Option<Duration>,
}

#[derive(Default)]
pub(crate) struct Compiler {
    pub(crate) mistakes: Vec<String>,
    /// What the protocol allows, but a host refuses.
    pub(crate) warnings: Vec<String>,
    pub(crate) repair: bool,
    is_protected: bool,
    // Tools often share a type, whose schema is then made once.
    inputs: HashMap<(TypeId, InputRules), Compiled<InputSchema>, ahash::RandomState>,
    outputs: HashMap<TypeId, Compiled<OutputSchema>, ahash::RandomState>,
}

impl Compiler {
    pub(crate) fn new(is_protected: bool, repair: bool) -> Self {
        Self { repair, is_protected, ..Self::default() }
    }

    /// Fails with the mistakes, or else logs the warnings as one.
    pub(crate) fn finish(self) -> Result<(), BuildError> {
        let Self { mistakes, mut warnings, .. } = self;
        if !mistakes.is_empty() {
            return Err(BuildError(mistakes));
        }
        if warnings.len() > MAX_WARNINGS {
            let rest = warnings.split_off(MAX_WARNINGS);
            warnings.push(format!("and {} more", rest.len()));
        }
        if !warnings.is_empty() {
            warn(format_args!("some hosts will drop this server: {}", warnings.join("; ")));
        }
        Ok(())
    }

    pub(crate) fn mistake(&mut self, entry: &Entry, what: impl Display) {
        self.mistakes.push(format!("{entry}: {what}"));
    }

    /// Joins `spec` with what it inherits. A resource or a method has a `key`, and the others go by
    /// their names.
    pub(crate) fn entry(
        &mut self,
        kind: &'static str,
        key: Option<String>,
        spec: Spec,
        inherited: &Inherited,
    ) -> Entry {
        let Spec { mut name, mut fields, mut access, timeout } = spec;
        let is_unnamed = name.is_empty();
        name.insert_str(0, &inherited.prefix);
        if key.is_some() {
            *fields.field("name") = name.as_str().into();
        }
        access.inherit(&inherited.access);
        let is_named_well = match key {
            Some(_) => true,
            None => {
                name.len() <= 128
                    && name
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
            }
        };
        let entry = Entry {
            kind,
            key: key.unwrap_or(name),
            fields,
            access,
            timeout: timeout.or(inherited.timeout),
            state: inherited.state.clone(),
            input: None,
            has_large_replies: Default::default(),
            listings: Default::default(),
        };
        if is_unnamed || !is_named_well {
            self.mistake(
                &entry,
                "a name is 1 to 128 of the characters A-Z, a-z, 0-9, `_`, `.` and `-`",
            );
        }
        if entry.access.is_restricted() && !self.is_protected {
            self.mistake(&entry, "`required_scopes` and `visible_if` need `auth` on the server");
        }
        if entry.access.is_restricted() && entry.access.is_public {
            self.mistake(
                &entry,
                "what is `public` cannot have `required_scopes` or `visible_if`, nor inherit them",
            );
        }
        for mistake in invalid_scopes(&entry.access.scopes) {
            self.mistake(&entry, mistake);
        }
        entry
    }

    /// Checks that one of the entry's handlers gets what it takes. It may take `arguments` `Args`.
    pub(crate) fn check(&mut self, entry: &Entry, handler: &Requirements, arguments: usize) {
        for state in handler.state.iter().filter(|state| !(state.is_in)(&entry.state)) {
            self.mistake(
                entry,
                format!("it takes `State<{}>`, but no `.state(..)` gives one", state.type_name),
            );
        }
        if handler.identity && !self.is_protected {
            self.mistake(entry, "it takes the caller's identity, which needs `auth` on the server");
        } else if handler.identity && entry.access.admits_anonymous() {
            self.mistake(
                entry,
                "it is `public`, so the caller may be anonymous: take `Option<Identity>`",
            );
        }
        match arguments {
            _ if handler.arguments.len() <= arguments => {}
            0 => self
                .mistake(entry, "only the handler of a tool, a prompt or a template takes `Args`"),
            _ => self.mistake(entry, "a handler takes one `Args`; put all arguments in one struct"),
        }
    }

    /// Gives the entry the schema of its handler's `Args`, if it has any.
    pub(crate) fn derive_input(
        &mut self,
        entry: &mut Entry,
        handler: &Requirements,
        repair: bool,
        refuse_unknown: bool,
    ) {
        let Some(&(derived, optional)) = handler.arguments.first() else { return };
        let rules = InputRules { repair, refuse_unknown, optional };
        let compile = || InputSchema::derived(derived, rules).map(Arc::new);
        let schema = self.inputs.entry((derived.type_id, rules)).or_insert_with(compile).clone();
        entry.input = self.accept(entry, "input", schema);
    }

    pub(crate) fn derive_output(&mut self, derived: Derived) -> Compiled<OutputSchema> {
        self.outputs
            .entry(derived.type_id)
            .or_insert_with(|| OutputSchema::derived(derived.output()).map(Arc::new))
            .clone()
    }

    pub(crate) fn accept<T>(
        &mut self,
        entry: &Entry,
        side: &str,
        schema: Compiled<T>,
    ) -> Option<Arc<T>> {
        schema.map_err(|what| self.mistake(entry, format!("its {side} schema {what}"))).ok()
    }
}
