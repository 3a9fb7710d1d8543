//! Building a server.

use std::{fmt, sync::Arc, time::Duration};

use serde_json::{Map, Value};

use super::{
    Server, Shared,
    about::About,
    background::Background,
    catalog::{Definitions, PermanentParts},
    changes::LiveCatalog,
    group::{Group, Surroundings},
    handle::ServerHandle,
    plugins::{self, BoxPlugin, ServerParts},
};
use crate::{
    auth::Auth,
    call::{
        ask::seal::Keys,
        environment::{Environment, Settings},
        lifecycle::Lifecycle,
        report::{ErrorReport, ErrorSink},
    },
    prompt::Prompt,
    protocol::{
        limits::Limits,
        listing::{CacheHint, describing_methods},
    },
    registry::{
        compiler::{BuildError, Compiler, Spec},
        gate::Gates,
        plugin::Plugin,
    },
    relay::Relay,
    resource::Resource,
    store::{MemoryStore, Store},
    tool::{Tool, service::ToolLayer},
};

/// Builds a [`Server`]. The order of the calls matters only among layers, and among plugins.
#[must_use]
pub struct ServerBuilder {
    name: String,
    version: String,
    info: Map<String, Value>,
    instructions: Option<String>,
    root: Group,
    replaceable: Vec<(String, Group)>,
    auth: Option<Auth>,
    limits: Limits,
    max_running_calls: Option<usize>,
    list_cache: CacheHint,
    repair: bool,
    secrets: Option<Vec<Vec<u8>>>,
    accepts_answers_without_state: bool,
    errors: ErrorSink,
    plugins: Vec<BoxPlugin>,
    store: Option<Arc<dyn Store>>,
    has_client_logging: bool,
}

macro_rules! limit_methods {
    ($($(#[$doc:meta])* $name:ident: $kind:ty,)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, limit: $kind) -> Self {
            self.limits.$name = limit;
            self
        }
    )*};
}

impl ServerBuilder {
    pub(super) fn new(name: String, version: String) -> Self {
        Self {
            name,
            version,
            info: Map::new(),
            instructions: None,
            root: Group::new(),
            replaceable: Vec::new(),
            auth: None,
            limits: Limits::default(),
            max_running_calls: None,
            list_cache: CacheHint::public(Duration::ZERO),
            repair: true,
            secrets: None,
            accepts_answers_without_state: false,
            errors: ErrorSink::default(),
            plugins: Vec::new(),
            store: None,
            has_client_logging: false,
        }
    }

    describing_methods!(info);

    /// Sets the address of the server's web site.
    pub fn website_url(mut self, url: impl Into<String>) -> Self {
        self.info.insert("websiteUrl".into(), url.into().into());
        self
    }

    /// Tells the model how to use the server as a whole.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = Some(instructions.into());
        self
    }

    /// Adds a value for [`State<T>`](crate::State), one for each type.
    pub fn state<T: Clone + Send + Sync + 'static>(self, state: T) -> Self {
        Self { root: self.root.state(state), ..self }
    }

    /// Sets where sessions, notices and plugins keep their state. By default it is in this process's memory, so replicas
    /// need a shared [store](crate::store).
    pub fn store(self, store: impl Store) -> Self {
        Self { store: Some(Arc::new(store)), ..self }
    }

    /// Lets handlers send [log messages](crate::Context::log) to clients that want them. Nothing
    /// from `tracing` ever goes to a client.
    pub fn client_logging(self) -> Self {
        Self { has_client_logging: true, ..self }
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.root = self.root.tool(tool);
        self
    }

    /// Adds a resource or a resource template.
    pub fn resource(self, resource: Resource) -> Self {
        Self { root: self.root.resource(resource), ..self }
    }

    /// Adds a prompt.
    pub fn prompt(self, prompt: Prompt) -> Self {
        Self { root: self.root.prompt(prompt), ..self }
    }

    /// Adds a group.
    pub fn group(self, group: Group) -> Self {
        Self { root: self.root.group(group), ..self }
    }

    /// Adds a group that [`Server::replace_group`] can replace, under a name that clients never see.
    pub fn replaceable_group(mut self, name: impl Into<String>, group: Group) -> Self {
        self.replaceable.push((name.into(), group));
        self
    }

    /// Wraps every tool's calls in one shared [middleware](crate::middleware). A layer added later
    /// is further out.
    pub fn layer(self, layer: impl ToolLayer) -> Self {
        Self { root: self.root.layer(layer), ..self }
    }

    /// Cancels a call that runs for longer than `limit`. By default, a call has no time limit.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { root: self.root.timeout(limit), ..self }
    }

    /// Cuts a tool's result whose text is longer than `bytes`. By default, none is cut.
    ///
    /// It holds for the blocks together, and for the structured output, after middleware. The
    /// model gets the beginning, the real size, that the call did run, and advice to narrow it. A
    /// result with structured output that is cut is an error with none, since clients check it.
    pub fn max_result_text(self, bytes: usize) -> Self {
        Self { root: self.root.max_result_text(bytes), ..self }
    }

    /// Adds a [plugin](crate::plugin).
    pub fn plugin(mut self, plugin: impl Plugin) -> Self {
        self.plugins.push(Box::new(|registry| plugin.register(registry)));
        self
    }

    /// Protects the server.
    pub fn auth(mut self, auth: Auth) -> Self {
        self.auth = Some(auth);
        self
    }

    /// Takes each error that is hidden from clients, once. The default is a `tracing` error, or a
    /// line on stderr if no subscriber would take that.
    pub fn on_error(mut self, on_error: impl Fn(&ErrorReport) + Send + Sync + 'static) -> Self {
        self.errors = ErrorSink::new(on_error);
        self
    }

    /// Whether to mend a tool's arguments where the schema admits one reading, such as `"5"` for
    /// an integer or `null` for an optional field. On by default.
    pub fn repair_arguments(mut self, repair: bool) -> Self {
        self.repair = repair;
        self
    }

    /// Says how lists may be cached. The default is public and stale at once. A list stays private
    /// on a protected server, and where a handler computes it.
    pub fn list_cache(mut self, hint: CacheHint) -> Self {
        self.list_cache = hint;
        self
    }

    /// Sets the secrets, of 32 or more random bytes, that encrypt a call's state between rounds of
    /// questions. The first seals and each opens, so that keys can rotate. Replicas must share
    /// them. By default, a key is made for the process.
    pub fn state_keys(mut self, secrets: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        self.secrets = Some(secrets.into_iter().map(|secret| secret.as_ref().to_vec()).collect());
        self
    }

    /// Limits the calls that run at once on the server and its forks. More wait for a few seconds,
    /// and are then refused. The default is 1,024, or `max_concurrent_calls` if that is more.
    pub fn max_running_calls(mut self, limit: usize) -> Self {
        self.max_running_calls = Some(limit);
        self
    }

    /// Whether an answer that comes with no `requestState` counts for the question of its name.
    /// Off by default, and the user is asked again: such an answer may be to another wording of the
    /// question, and [`once`](crate::Context::once) has run anew. The conformance suite needs it.
    pub fn accept_answers_without_state(mut self, accept: bool) -> Self {
        self.accepts_answers_without_state = accept;
        self
    }

    limit_methods! {
        /// Limits the size of a message. The default is 4 MiB.
        max_message_bytes: usize,
        /// Limits the messages in a batch. The default is 100.
        max_batch_len: usize,
        /// Limits the calls that run on one message connection; more wait. The default is 256.
        max_concurrent_calls: usize,
        /// Pauses the reader of a message connection while this many bytes of requests wait, or
        /// of replies are unsent. The default is 4 MiB.
        max_queued_bytes: usize,
        /// Limits the memory that the server and its forks hold for requests, their parsed
        /// arguments, waiting calls and unsent replies. The default is 256 MiB.
        max_held_bytes: usize,
        /// Limits the items on a page of a list, which also ends at 8 MiB. The default is 1,000.
        page_size: usize,
        /// Limits the rounds of questions in one call. The default is 10.
        max_rounds: usize,
        /// Sets how many questions running calls can wait on, on the server and its forks. A call
        /// that would ask another fails. In 2026-07-28 no call waits. The default is 2,048.
        max_open_questions: usize,
        /// Limits the open questions of one signed-in caller, on one replica. The default is 256.
        max_open_questions_per_caller: usize,
        /// Limits the streams of notices that are open on the server and its forks. The default is
        /// 8,000, which leaves some of the managed listener's connections to calls.
        max_streams: usize,
        /// Limits the streams of one signed-in caller, on one replica. The default is 64.
        max_streams_per_caller: usize,
        /// Limits the resources that one stream follows. The default is 256.
        max_subscriptions: usize,
        /// Limits the HTTP sessions that keep subscriptions or a log level in the store, with 1 KiB
        /// for each on average. The default is 100,000.
        max_stored_sessions: usize,
        /// Limits the time that a user has to answer a question. The default is 10 minutes.
        answer_timeout: Duration,
        /// Sets the time that a cancelled call has to return before it is dropped. The default is 10 s.
        grace_period: Duration,
        /// Sets the time that calls have to finish at shutdown before they are cancelled. The
        /// default is 15 s.
        shutdown_timeout: Duration,
    }

    /// Checks the definitions and builds the server.
    ///
    /// # Errors
    ///
    /// Names every mistake at once: a duplicate or invalid name, an invalid schema or template, a
    /// missing `State<T>`, a bad `x-mcp-header`, scopes without `auth`.
    pub fn build(mut self) -> Result<Server, BuildError> {
        let Limits { max_running_calls: usual, max_concurrent_calls, .. } = self.limits;
        self.limits.max_running_calls =
            self.max_running_calls.unwrap_or(usual.max(max_concurrent_calls));
        let mut compiler = Compiler::new(self.auth.is_some(), self.repair);
        self.limits.check(&mut compiler.mistakes);
        self.info.extend([
            ("name".into(), self.name.clone().into()),
            ("version".into(), self.version.into()),
        ]);
        let about = Arc::new(About { info: self.info, instructions: self.instructions });
        let keys = self.secrets.map(|secrets| Keys::derive(&secrets, &mut compiler.mistakes));
        let lifecycle = Lifecycle::new(self.limits.clone());
        let settings = Settings {
            relay: Relay::new(
                self.store.clone(),
                &self.name,
                &self.limits,
                lifecycle.reserve(),
                lifecycle.calls().clone(),
            ),
            has_client_logging: self.has_client_logging,
            name: self.name,
            server_info_meta: about.server_info_meta(),
            guard: self.auth.map(|auth| auth.build(&mut compiler.mistakes)),
            limits: self.limits,
            list_cache: self.list_cache,
            keys: keys.unwrap_or_default(),
            accepts_answers_without_state: self.accepts_answers_without_state,
            errors: self.errors,
        };

        let store = self.store.unwrap_or_else(|| Arc::new(MemoryStore::new()));
        let environment = Arc::new(Environment { settings: Arc::new(settings), lifecycle });
        let handle = ServerHandle { environment, shared: Arc::default() };
        let (ServerParts { root, background, .. }, mut registry) =
            plugins::register(self.plugins, self.root, store, &handle);
        compiler.mistakes.append(&mut registry.mistakes);
        let gates = Gates(registry.gates.into());
        let mut definitions = Definitions::default();
        let surroundings = root.compile(&Surroundings::default(), &mut compiler, &mut definitions);
        let feeds = registry.feeds.into_iter().map(|feed| {
            let (key, spec) = (Some(feed.key.into()), Spec::new(feed.key.into()));
            (feed, Arc::new(compiler.entry("feed", key, spec, &surroundings.0)))
        });
        let mut permanent = PermanentParts {
            about,
            definitions,
            plugins: registry.table,
            has_public_method: false,
            has_client_logging: self.has_client_logging,
            gates: gates.clone(),
            feeds: feeds.collect(),
            live_resources: Default::default(),
        };
        for method in registry.methods {
            let (method, entry) = method.compile(&surroundings.0, &mut compiler);
            permanent.plugins.add_method(method);
            permanent.has_public_method |= entry.access.is_public;
        }
        let shared = Arc::new(Shared {
            catalog: LiveCatalog::new(permanent, surroundings, self.replaceable, &mut compiler),
            gates,
            background: Background::new(background),
            #[cfg(feature = "opentelemetry")]
            metrics: super::otel::Metrics::new(),
        });
        compiler.finish()?;
        let weak = handle.shared.get_or_init(|| Arc::downgrade(&shared)).clone();
        handle.lifecycle().on_claim(move || _ = weak.upgrade().inspect(|it| it.background.start()));
        Ok(Server::new(shared, handle.environment))
    }
}

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder")
            .field("name", &self.name)
            .field("definitions", &self.root)
            .finish_non_exhaustive()
    }
}
