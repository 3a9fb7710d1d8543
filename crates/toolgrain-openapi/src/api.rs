//! Choosing a document's operations, and setting how their tools behave.

use std::{fmt, sync::Arc};

use futures_util::FutureExt;
use http::{HeaderName, HeaderValue};
use serde::Serialize;
use toolgrain_core::{Group, Identity, ToolError};

use crate::{
    ApiCredentials, ApiError, ApiService, Operation, Skipped, Tools,
    backend::{BaseUrl, RequestSettings, copy_extension},
    document::{Document, server},
    operation::{Withheld, withholding_methods},
    reply::ReplySettings,
};

/// An OpenAPI document on its way to becoming tools. Nothing is exposed until it is
/// [selected](Self::select).
///
/// ```
/// use toolgrain_openapi::Api;
///
/// # let document = r#"{"openapi":"3.0.3","paths":{"/repos/{owner}/issues":{"post":{"operationId":"issues/create"}}}}"#;
/// let tools = Api::parse(document)?
///     .select(|operation| operation.path().contains("/issues"))
///     .fix("owner", "acme")
///     .adjust("issues/create", |operation| {
///         operation.rename("open_issue").tool(|tool| tool.required_scopes(["issues:write"]))
///     })
///     .tools()?;
/// assert_eq!(tools.served()[0].name, "open_issue");
/// # Ok::<(), toolgrain_openapi::ApiError>(())
/// ```
///
/// A name that the document lacks is an error, so a typing mistake leaves nothing unguarded.
#[must_use]
pub struct Api {
    pub(crate) document: Document,
    pub(crate) operations: Vec<Operation>,
    pub(crate) unreadable_paths: Vec<Skipped>,
    pub(crate) withheld: Vec<Withheld>,
    pub(crate) server: server::ServerUrl,
    pub(crate) base_path: Option<String>,
    pub(crate) max_definition_bytes: usize,
    pub(crate) requests: RequestSettings,
    pub(crate) replies: ReplySettings,
    pub(crate) mistakes: Vec<String>,
    title: Option<String>,
}

impl Api {
    /// Reads a document that is a value: utoipa's, aide's, or a `serde_json::Value`.
    ///
    /// # Errors
    ///
    /// When it is not OpenAPI 3.
    pub fn new(document: &impl Serialize) -> Result<Self, ApiError> {
        let json = serde_json::to_string(document).map_err(|cause| {
            ApiError::new(format!("the OpenAPI document cannot be written as JSON: {cause}"))
        })?;
        if json.starts_with('"') {
            return Err(ApiError::new("the document is a text: read it with `Api::parse`"));
        }
        Self::read(Document::of_json(json))
    }

    /// Reads a document's JSON or YAML text.
    ///
    /// # Errors
    ///
    /// When it is neither, or is not OpenAPI 3.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self, ApiError> {
        Self::read(Document::parse(text.as_ref())?)
    }

    fn read(document: Document) -> Result<Self, ApiError> {
        let root = document.root()?;
        let (mut operations, mut unreadable_paths) = (Vec::new(), Vec::new());
        for (path, item) in root.object("paths").members().filter(|it| !it.0.starts_with("x-")) {
            match document.resolved(item) {
                Ok(item) => operations.extend(Operation::read_all(&document, path, &item)),
                Err(reason) => unreadable_paths.push(Skipped { operation: path.into(), reason }),
            }
        }
        Ok(Self {
            title: root.object("info").text("title"),
            server: server::ServerUrl::first_of(&document, root.get("servers")).unwrap_or_default(),
            document,
            operations,
            unreadable_paths,
            withheld: Vec::new(),
            base_path: None,
            max_definition_bytes: 16 << 10,
            requests: RequestSettings::default(),
            replies: ReplySettings::default(),
            mistakes: Vec::new(),
        })
    }

    /// The document's title.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// All of the document's operations, selected or not.
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    /// Exposes the operations for which `is_wanted` is true, besides those selected before.
    pub fn select(mut self, mut is_wanted: impl FnMut(&Operation) -> bool) -> Self {
        for operation in &mut self.operations {
            operation.is_selected |= is_wanted(operation);
        }
        self
    }

    /// Changes the operation that has this `operationId`, or this method and path, such as
    /// `GET /issues/{id}`. It does not select it.
    pub fn adjust(mut self, id: &str, mut change: impl FnMut(Operation) -> Operation) -> Self {
        let is_meant = |it: &Operation| it.id() == Some(id) || it.to_string() == id;
        if !self.operations.iter().any(is_meant) {
            self.mistakes.push(format!("`adjust` names `{id}`, which is no `operationId` of the document, nor a method and a path"));
        }
        self.adjust_all(|it| if is_meant(&it) { change(it) } else { it })
    }

    /// Changes every operation.
    pub fn adjust_all(mut self, change: impl FnMut(Operation) -> Operation) -> Self {
        self.operations = self.operations.into_iter().map(change).collect();
        self
    }

    withholding_methods!(withheld);

    /// Sends a secret header with every request. The model cannot set it, and where a response repeats
    /// its value, neither the model nor the log is shown that.
    pub fn api_key(mut self, header: &str, value: &str) -> Self {
        self.requests.secrets.add(value);
        self.header(header, value)
    }

    /// Sends a header that is no secret with every request, such as an API's version. The model cannot
    /// set it.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        match (self.header_name(name), HeaderValue::from_str(value.trim())) {
            (Some(name), Ok(mut value)) => {
                value.set_sensitive(true);
                self.requests.headers.insert(name, value);
            }
            (_, Err(_)) => {
                self.mistakes.push(format!("the value of the header {name:?} is invalid"))
            }
            (None, _) => {}
        }
        self
    }

    /// Finds the API's credentials for each call, from its caller. That is `None` if the caller is
    /// anonymous, or the server has no `auth`.
    pub fn credentials<F>(
        mut self,
        find: impl Fn(Option<Identity>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ApiCredentials, ToolError>> + Send + 'static,
    {
        self.requests.credentials = Some(Arc::new(move |caller| find(caller).boxed()));
        self
    }

    /// In process, passes on this header of the MCP request too. `Host`, `Authorization` and `Cookie`
    /// always are. The model cannot set it.
    pub fn forward_header(mut self, name: &str) -> Self {
        let name = self.header_name(name);
        self.requests.forwarded_headers.extend(name);
        self
    }

    /// In process, passes on the MCP request's extension of type `T` too. `ConnectInfo<SocketAddr>`
    /// and the [`VerifiedCaller`](toolgrain_core::VerifiedCaller) always are.
    pub fn forward_extension<T: Clone + Send + Sync + 'static>(mut self) -> Self {
        self.requests.forwarded_extensions.push(copy_extension::<T>);
        self
    }

    /// Shows the model this header of a response, besides those that page a list.
    pub fn show_header(mut self, name: &str) -> Self {
        let name = self.header_name(name);
        self.replies.shown_headers.extend(name);
        self
    }

    /// In process, puts `path` before each operation's, in place of the path of the document's first
    /// server.
    pub fn base_path(mut self, path: &str) -> Self {
        self.base_path = Some(server::base_path(path));
        self
    }

    /// Sets the most that one tool's definition takes in a list: 16 KiB by default. Deeper parts of
    /// its schema are listed as plain objects, and still enforced.
    pub fn max_definition_bytes(mut self, bytes: usize) -> Self {
        self.max_definition_bytes = bytes;
        self
    }

    /// Sets how much of a response's body is read: 4 MiB by default. A longer text is cut, and a
    /// longer file fails the call.
    pub fn max_response_bytes(mut self, bytes: usize) -> Self {
        self.replies.max_bytes = bytes;
        self
    }

    /// The tools, as requests to `app` with no network between. Only the layers of `app` run, so
    /// pass an [`AppLink`](crate::AppLink), which stands for the finished app.
    ///
    /// A request has its caller's `Host`, `Authorization` and `Cookie`, its `ConnectInfo`, and the
    /// [`VerifiedCaller`](toolgrain_core::VerifiedCaller). Operations that are skipped are logged.
    ///
    /// # Errors
    ///
    /// When no operation can be served, or a setting names what the document lacks.
    pub fn in_process(self, app: impl ApiService) -> Result<Group, ApiError> {
        Ok(self.tools()?.with_skipped_logged().into_group(app))
    }

    /// The tools, as requests through `client`, such as hyper's. The caller's token and cookies are
    /// never sent. Operations that are skipped are logged.
    ///
    /// `base_url` takes the place of the document's whole server URL, so it includes any base path.
    ///
    /// # Errors
    ///
    /// As [`in_process`](Self::in_process), and when `base_url` is no plain HTTP or HTTPS URL.
    pub fn remote(self, base_url: &str, client: impl ApiService) -> Result<Group, ApiError> {
        Ok(self.remote_tools(base_url)?.with_skipped_logged().into_group(client))
    }

    /// The first step of [`in_process`](Self::in_process), for a program that wants to see what is
    /// served and what is skipped.
    ///
    /// # Errors
    ///
    /// As `in_process`.
    pub fn tools(self) -> Result<Tools, ApiError> {
        let base = BaseUrl::in_process(&self);
        Tools::plan(self, base)
    }

    /// The first step of [`remote`](Self::remote), as [`tools`](Self::tools) is of `in_process`.
    ///
    /// # Errors
    ///
    /// As `remote`.
    pub fn remote_tools(self, base_url: &str) -> Result<Tools, ApiError> {
        let base = BaseUrl::remote(&self, base_url)?;
        Tools::plan(self, base)
    }

    fn header_name(&mut self, name: &str) -> Option<HeaderName> {
        name.parse().map_err(|_| self.mistakes.push(format!("{name:?} is no header's name"))).ok()
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Api")
            .field("title", &self.title)
            .field("operations", &self.operations.len())
            .finish_non_exhaustive()
    }
}
