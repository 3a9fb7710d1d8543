//! One operation of a document, and what its user changes about it.

use std::{fmt, sync::Arc};

use http::Method;
use serde_json::Value;
use toolgrain_core::{Context, Tool, ToolError};

use crate::document::{
    Document, Object, Span,
    parameter::{Location, Parameter},
    server::ServerUrl,
};

const METHODS: [&str; 8] = ["get", "post", "put", "patch", "delete", "head", "options", "trace"];

pub(crate) type FixedValue = Arc<dyn Fn(&Context) -> Result<Value, ToolError> + Send + Sync>;

/// A parameter or a body's field that the model does not set.
#[derive(Clone)]
pub(crate) struct Withheld {
    pub(crate) name: String,
    /// `None` if it is left out.
    pub(crate) value: Option<FixedValue>,
}

/// A method and a path of the document. [`Api::select`](crate::Api::select) chooses among them, and
/// [`Api::adjust`](crate::Api::adjust) changes the tool that one becomes.
#[must_use]
pub struct Operation {
    pub(crate) method: Method,
    pub(crate) path: String,
    id: Option<String>,
    tags: Vec<String>,
    pub(crate) summary: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) is_deprecated: bool,
    /// `None` if it is the document's.
    pub(crate) server: Option<ServerUrl>,
    /// Its path's, and its own.
    pub(crate) parameters: [Option<Span>; 2],
    pub(crate) request_body: Option<Span>,
    pub(crate) responses: Option<Span>,
    pub(crate) is_selected: bool,
    pub(crate) changes: Changes,
}

#[derive(Default)]
pub(crate) struct Changes {
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) withheld: Vec<Withheld>,
    pub(crate) has_output_schema: bool,
    pub(crate) to_tool: Vec<Box<dyn FnOnce(Tool) -> Tool + Send>>,
}

/// Defines the methods that take a parameter from the model, on a type that keeps them at `self.$list`.
macro_rules! withholding_methods {
    ($($list:ident).+) => {
        /// Always sends `value` for the parameter, or the body's field, that the document calls `name`.
        /// The model neither sees nor sets it.
        pub fn fix(self, name: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
            let value = value.into();
            self.fix_with(name, move |_| Ok(value.clone()))
        }

        /// As [`fix`](Self::fix), with a value for each call, such as the caller's tenant.
        pub fn fix_with(
            mut self,
            name: impl Into<String>,
            value: impl Fn(&toolgrain_core::Context) -> Result<serde_json::Value, toolgrain_core::ToolError>
            + Send
            + Sync
            + 'static,
        ) -> Self {
            self.$($list).+.push(Withheld { name: name.into(), value: Some(std::sync::Arc::new(value)) });
            self
        }

        /// Leaves out the parameter, or the body's field, that the document calls `name`. The model
        /// neither sees nor sets it.
        pub fn hide(mut self, name: impl Into<String>) -> Self {
            self.$($list).+.push(Withheld { name: name.into(), value: None });
            self
        }
    };
}
pub(crate) use withholding_methods;

impl Operation {
    /// Some generators leave their router's `/:id` in the path.
    pub(crate) fn path_with_braces(&self, document: &Document) -> String {
        let is_declared = |name: &&str| {
            let declared = Parameter::read_all(document, self.parameters).unwrap_or_default();
            declared.iter().any(|it| it.location == Location::Path && it.name == *name)
        };
        let braced = |segment: &str| match segment.strip_prefix(':').filter(is_declared) {
            Some(name) => format!("{{{name}}}"),
            None => segment.to_owned(),
        };
        self.path.split('/').map(braced).collect::<Vec<_>>().join("/")
    }

    /// Its `operationId`.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// Its HTTP method.
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// Its path as the document has it, such as `/issues/{id}`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Its tags.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// Whether it has this tag.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }

    /// Whether its method is GET, HEAD or OPTIONS.
    pub fn is_read_only(&self) -> bool {
        self.method.is_safe() && self.method != Method::TRACE
    }

    /// Whether the document marks it as deprecated.
    pub fn is_deprecated(&self) -> bool {
        self.is_deprecated
    }

    /// Sets its tool's name.
    pub fn rename(mut self, name: impl Into<String>) -> Self {
        self.changes.name = Some(name.into());
        self
    }

    /// Sets its tool's description, in place of the document's summary and description.
    pub fn describe(mut self, description: impl Into<String>) -> Self {
        self.changes.description = Some(description.into());
        self
    }

    withholding_methods!(changes.withheld);

    /// Publishes and enforces the schema of its JSON response, if all of its successes have that one.
    /// A response that has drifted from the document then fails the call.
    pub fn output_schema(mut self) -> Self {
        self.changes.has_output_schema = true;
        self
    }

    /// Changes its finished tool: scopes, visibility, layers, hints and limits are set here.
    pub fn tool(mut self, change: impl FnOnce(Tool) -> Tool + Send + 'static) -> Self {
        self.changes.to_tool.push(Box::new(change));
        self
    }

    /// The operations of one path.
    pub(crate) fn read_all(document: &Document, path: &str, item: &Object<'_>) -> Vec<Self> {
        let read = |name: &str| {
            let operation =
                document.object(Some(item.get(name).filter(|it| document.is_object(*it))?));
            let server_of = |it: &Object<'_>| ServerUrl::first_of(document, it.get("servers"));
            Some(Self {
                method: name.to_ascii_uppercase().parse().ok()?,
                path: path.to_owned(),
                id: operation.text("operationId"),
                tags: operation.read("tags").unwrap_or_default(),
                summary: operation.text("summary").or_else(|| item.text("summary")),
                description: operation.text("description").or_else(|| item.text("description")),
                is_deprecated: operation.flag("deprecated") == Some(true),
                server: server_of(&operation).or_else(|| server_of(item)),
                parameters: [item.get("parameters"), operation.get("parameters")],
                request_body: operation.get("requestBody"),
                responses: operation.get("responses"),
                is_selected: false,
                changes: Changes::default(),
            })
        };
        METHODS.into_iter().filter_map(read).collect()
    }
}

/// Its method and its path: `GET /issues/{id}`.
impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Operation")
            .field("method", &self.method)
            .field("path", &self.path)
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}
