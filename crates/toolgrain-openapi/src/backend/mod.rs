//! Where requests go, and what they get on the way besides the model's arguments.

mod base_url;
mod credentials;
mod forwarding;
mod link;
mod secrets;
mod service;
mod stall;

use std::sync::Arc;

use axum::body::Body;
use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, header::USER_AGENT};
use toolgrain_core::{BoxError, Context, Identity, ToolError};

pub(crate) use base_url::BaseUrl;
pub use credentials::ApiCredentials;
pub(crate) use forwarding::copy_extension;
pub use link::AppLink;
pub(crate) use link::NotConnected;
pub(crate) use secrets::Secrets;
pub use service::ApiService;

use crate::request::Draft;

/// Some APIs, such as GitHub's, refuse a request with none.
const OWN_USER_AGENT: &str = concat!("toolgrain-openapi/", env!("CARGO_PKG_VERSION"));

type FindCredentials =
    dyn Fn(Option<Identity>) -> BoxFuture<'static, Result<ApiCredentials, ToolError>> + Send + Sync;

#[derive(Default)]
pub(crate) struct RequestSettings {
    pub(crate) headers: HeaderMap,
    /// Those among `headers`.
    pub(crate) secrets: Secrets,
    pub(crate) credentials: Option<Arc<FindCredentials>>,
    pub(crate) forwarded_headers: Vec<HeaderName>,
    pub(crate) forwarded_extensions: Vec<forwarding::CopyExtension>,
}

impl RequestSettings {
    /// `name` is in lower case, with `-` for each `_`.
    pub(crate) fn sets_header(&self, name: &str) -> bool {
        let mut names = self.headers.keys().chain(&self.forwarded_headers);
        names.any(|own| own.as_str().replace('_', "-") == name)
    }
}

pub(crate) struct Backend {
    service: Arc<dyn ApiService>,
    pub(crate) is_in_process: bool,
    settings: RequestSettings,
    stall_watch: stall::StallWatch,
}

impl Backend {
    pub(crate) fn new(
        service: Arc<dyn ApiService>,
        base: &BaseUrl,
        settings: RequestSettings,
    ) -> Self {
        Self {
            service,
            is_in_process: base.is_in_process(),
            settings,
            stall_watch: Default::default(),
        }
    }

    /// Adds the program's headers and all credentials, and gives the secrets among them.
    pub(crate) async fn complete(
        &self,
        draft: &mut Draft,
        context: &Context,
    ) -> Result<Secrets, ToolError> {
        let mut secrets = self.settings.secrets.clone();
        if self.is_in_process {
            forwarding::forward(context, &self.settings, draft, &mut secrets).await?;
        } else {
            draft.headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(OWN_USER_AGENT));
        }
        for (name, value) in &self.settings.headers {
            draft.headers.insert(name, value.clone());
        }
        if let Some(find) = &self.settings.credentials {
            find(context.identity().cloned()).await?.apply(draft, &mut secrets)?;
        }
        Ok(secrets)
    }

    pub(crate) async fn send(
        &self,
        request: Request<Body>,
        context: &Context,
    ) -> Result<Response<Body>, BoxError> {
        let response = self.service.send(request);
        match context.extensions().get().filter(|_| self.is_in_process) {
            Some(mcp_request) => self.stall_watch.wait(response, mcp_request).await,
            None => response.await,
        }
    }
}
