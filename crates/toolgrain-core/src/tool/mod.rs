//! Tools: their definition, their output, and the way of a call.

mod call;
pub(crate) mod definition;
pub(crate) mod detach;
pub(crate) mod directory;
mod forward;
pub(crate) mod job;
pub(crate) mod layered;
mod listing;
pub(crate) mod marks;
pub mod middleware;
mod names;
pub(crate) mod output;
pub(crate) mod prelude;
mod reply;
pub(crate) mod service;
mod shorten;

use std::{collections::BTreeSet, fmt, sync::Arc};

use serde::Serialize;
use serde_json::Value;

use crate::{
    auth::access::guarding_methods,
    call::{
        entry::{Entry, Listings},
        error::ToolError,
    },
    handler::{
        BoxHandler, Handler,
        extract::{FromContext, Requirements},
        reply::IntoReply,
    },
    protocol::{
        listing::{describing_methods, meta_method},
        method::MethodInfo,
    },
    registry::{
        compiler::{Compiler, Inherited, Spec},
        page::list_method,
        shelf::Shelf,
        table::{Capability, CapabilityKind, MethodEntry, MethodTable},
    },
    schema::{input::InputSchema, output::OutputSchema, set::SchemaSet},
};
use definition::ToolDefinition;
use forward::Forwarding;
use marks::Marks;
use output::ToolOutput;
use prelude::Passed;
use service::{ToolLayer, ToolService};

const CALL: MethodInfo = MethodInfo::calling("tools/call", "name");

#[doc = include_str!("../docs/tool.md")]
#[must_use]
pub struct Tool {
    spec: Spec,
    handler: BoxHandler<ToolOutput>,
    input: Input,
    output_schema: Option<Value>,
    refuses_unknown: bool,
    annotations: ToolAnnotations,
    settings: ToolSettings,
    forwarding: Option<Forwarding>,
    prelude: Option<Box<BoxHandler<Passed>>>,
    marks: Marks,
}

/// Where a tool's input schema comes from.
enum Input {
    Derived,
    Given(Value),
    InSet { listed: String, set: SchemaSet, index: usize },
}

/// Hints about what a tool does. `None` leaves the protocol's cautious default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ToolAnnotations {
    /// It changes nothing.
    #[serde(rename = "readOnlyHint", skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
    /// It may delete or overwrite, rather than only add.
    #[serde(rename = "destructiveHint", skip_serializing_if = "Option::is_none")]
    pub destructive: Option<bool>,
    /// Repeating a call has no further effect.
    #[serde(rename = "idempotentHint", skip_serializing_if = "Option::is_none")]
    pub idempotent: Option<bool>,
    /// It reaches outside the server's own data, as a web search does.
    #[serde(rename = "openWorldHint", skip_serializing_if = "Option::is_none")]
    pub open_world: Option<bool>,
}

impl Tool {
    /// A tool whose schemas come from the handler's [`Args`](crate::Args) and
    /// [`Structured`](crate::Structured).
    pub fn new<H, P>(name: impl Into<String>, handler: H) -> Self
    where
        H: Handler<P, Output: IntoReply<ToolOutput>>,
        P: FromContext,
    {
        Self {
            spec: Spec::new(name.into()),
            handler: BoxHandler::with_outcome(handler, ToolOutput::into_outcome),
            input: Input::Derived,
            output_schema: None,
            refuses_unknown: true,
            annotations: ToolAnnotations::default(),
            settings: ToolSettings::default(),
            forwarding: None,
            prelude: None,
            marks: Marks::default(),
        }
    }

    /// A tool from run-time data. `input_schema` is published exactly as given, and enforced. The
    /// handler usually takes `Args<serde_json::Value>`.
    pub fn dynamic<H, P>(name: impl Into<String>, input_schema: Value, handler: H) -> Self
    where
        H: Handler<P, Output: IntoReply<ToolOutput>>,
        P: FromContext,
    {
        Self { input: Input::Given(input_schema), ..Self::new(name, handler) }
    }

    /// As [`dynamic`](Self::dynamic), for one of many tools whose schemas are large and shared. Hosts
    /// are shown the JSON text `listed`, and the schema at `index` of `set` is enforced.
    pub fn in_set<H, P>(
        name: impl Into<String>,
        listed: String,
        (set, index): (&SchemaSet, usize),
        handler: H,
    ) -> Self
    where
        H: Handler<P, Output: IntoReply<ToolOutput>>,
        P: FromContext,
    {
        Self { input: Input::InSet { listed, set: set.clone(), index }, ..Self::new(name, handler) }
    }

    /// Sets the output schema from run-time data. It is published as given, and enforced.
    pub fn output_schema(mut self, schema: Value) -> Self {
        self.output_schema = Some(schema);
        self
    }

    /// Lets the derived structs of the arguments ignore keys that they do not know, and a handler
    /// with no `Args` ignore any.
    pub fn allow_unknown_arguments(mut self) -> Self {
        self.refuses_unknown = false;
        self
    }

    /// Hints that the tool changes nothing. Its failures then carry no warning of an effect.
    pub fn read_only(mut self) -> Self {
        self.annotations.read_only = Some(true);
        self
    }

    /// Hints that repeating a call has no further effect.
    pub fn idempotent(mut self) -> Self {
        self.annotations.idempotent = Some(true);
        self
    }

    /// Hints whether the tool may delete or overwrite. Hosts assume that it may.
    pub fn destructive(mut self, is_destructive: bool) -> Self {
        self.annotations.destructive = Some(is_destructive);
        self
    }

    /// Hints whether the tool reaches outside the server's own data. Hosts assume that it does.
    pub fn open_world(mut self, is_open: bool) -> Self {
        self.annotations.open_world = Some(is_open);
        self
    }

    /// Wraps this tool's calls in [middleware](crate::middleware). A layer added later is further out.
    pub fn layer(mut self, layer: impl ToolLayer) -> Self {
        self.settings.add_layer(layer);
        self
    }

    /// Cuts a result whose text is longer than `bytes`, in place of its group's or the server's
    /// limit. See [`ServerBuilder::max_result_text`](crate::ServerBuilder::max_result_text).
    pub fn max_result_text(mut self, bytes: usize) -> Self {
        self.settings.max_result_text = Some(bytes);
        self
    }

    describing_methods!(spec.fields);
    meta_method!(spec.fields);
    guarding_methods!(spec);

    pub(crate) fn compile(
        self,
        inherited: &Inherited,
        outer: &ToolSettings,
        compiler: &mut Compiler,
    ) -> Arc<ToolEntry> {
        let mut entry = compiler.entry("tool", None, self.spec, inherited);
        let requirements = &self.handler.requirements;
        compiler.check(&entry, requirements, 1);
        if let Some(prelude) = self.prelude.as_ref().map(|it| &it.requirements) {
            compiler.check(&entry, prelude, 1);
            let first_type = |it: &Requirements| it.arguments.first().map(|it| it.0.type_id);
            if first_type(prelude).is_some_and(|own| Some(own) != first_type(requirements)) {
                compiler.mistake(&entry, "both of its handlers must take the same `Args`");
            }
        }
        let repair = compiler.repair;
        let given = match self.input {
            Input::Derived => None,
            Input::Given(schema) => Some(InputSchema::given(schema, repair)),
            Input::InSet { listed, set, index } => {
                Some(InputSchema::in_set(&listed, set, index, repair))
            }
        };
        match given {
            Some(schema) => entry.input = compiler.accept(&entry, "input", schema.map(Arc::new)),
            None => compiler.derive_input(&mut entry, requirements, repair, self.refuses_unknown),
        }
        let output = match self.output_schema {
            Some(given) => Some(OutputSchema::given(given).map(Arc::new)),
            None => requirements.output.map(|derived| compiler.derive_output(derived)),
        };
        compiler.warnings.extend(names::warnings(&entry));
        let tool = Arc::new(ToolEntry {
            refuses_unknown: self.refuses_unknown,
            repair: compiler.repair,
            output: output.and_then(|schema| compiler.accept(&entry, "output", schema)),
            entry: Arc::new(entry),
            handler: self.handler,
            annotations: self.annotations,
            settings: self.settings.within(outer),
            forwarding: self.forwarding,
            prelude: self.prelude,
            marks: self.marks,
            listings_without_output: Default::default(),
        });
        let definition = ToolDefinition(tool.clone());
        for mistake in tool.marks.all().flat_map(|mark| mark.mistakes(&definition)) {
            compiler.mistake(&tool.entry, mistake);
        }
        tool
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool").field("name", &self.spec.name).finish_non_exhaustive()
    }
}

pub(crate) struct ToolEntry {
    pub(crate) entry: Arc<Entry>,
    handler: BoxHandler<ToolOutput>,
    output: Option<Arc<OutputSchema>>,
    // These two are for a handler with no `Args`. An input schema holds its own rules.
    refuses_unknown: bool,
    repair: bool,
    annotations: ToolAnnotations,
    settings: ToolSettings,
    forwarding: Option<Forwarding>,
    prelude: Option<Box<BoxHandler<Passed>>>,
    marks: Marks,
    listings_without_output: Listings,
}

impl ToolEntry {
    /// What the client is told of a failure.
    fn text_of<'e>(&self, error: &'e ToolError) -> &'e str {
        if self.annotations.read_only == Some(true) { error.read_only_text() } else { error.text() }
    }
}

/// What a server, a group and a tool can each set for tools.
#[derive(Clone, Default)]
pub(crate) struct ToolSettings {
    /// One stack each from the server, the groups and the tool, outermost first.
    layers: Vec<Arc<ToolService>>,
    pub(crate) max_result_text: Option<usize>,
    /// In a directory: the names of the only tools that are listed.
    pub(crate) listed: Option<Arc<BTreeSet<String>>>,
}

impl ToolSettings {
    pub(crate) fn add_layer(&mut self, layer: impl ToolLayer) {
        let inner = self.layers.pop().map(Arc::unwrap_or_clone).unwrap_or_default();
        self.layers.push(Arc::new(layer.wrap(inner)));
    }

    pub(crate) fn within(self, outer: &Self) -> Self {
        Self {
            layers: outer.layers.iter().cloned().chain(self.layers).collect(),
            max_result_text: self.max_result_text.or(outer.max_result_text),
            listed: self.listed.or_else(|| outer.listed.clone()),
        }
    }
}

pub(crate) fn register(table: &mut MethodTable, tools: &Arc<Shelf<ToolEntry>>) {
    table.add_capability(Capability::new("tools", CapabilityKind::Plain));
    table.add_method(list_method("tools/list", "tools", tools.clone()));
    let tools = tools.clone();
    table.add_method(MethodEntry::new(CALL, move |incoming| call::accept(incoming, &tools)));
}
