//! Requests for a JSON object of bounded size. Redirects are not followed.

use std::{error::Error, iter, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, Request, StatusCode, header, request};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_rustls::HttpsConnector;
use hyper_util::{
    client::legacy::{
        self,
        connect::{Connect, HttpConnector},
    },
    rt::{TokioExecutor, TokioTimer},
};
use serde_json::{Map, Value};
use tokio::{sync::OnceCell, task::spawn_blocking};
use toolgrain_core::BoxError;

use super::{
    ProviderUrl,
    connect::{self, ProxyOrDirect},
};
use crate::error::ProviderError;

const MAX_ANSWER_BYTES: usize = 1024 * 1024;
/// Shorter than load balancers keep an idle connection, so that we do not write to a closing one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

type Pool<C> = legacy::Client<C, Full<Bytes>>;
type Object = Map<String, Value>;

pub(crate) struct Client {
    loopback: Pool<HttpConnector>,
    /// Made on first use, since it reads files.
    https: OnceCell<Pool<HttpsConnector<ProxyOrDirect>>>,
}

impl Client {
    pub(crate) fn new() -> Self {
        Self { loopback: pool(connect::tcp()), https: OnceCell::new() }
    }

    pub(crate) async fn get(&self, url: &ProviderUrl) -> Result<Object, ProviderError> {
        let answer = self.send(url, Request::get(url.uri()), Bytes::new()).await;
        answer.map_err(|error| explain(url, &*error))
    }

    pub(crate) async fn post_form(
        &self,
        url: &ProviderUrl,
        authorization: &HeaderValue,
        form: String,
    ) -> Result<Object, ProviderError> {
        let request = Request::post(url.uri())
            .header(header::AUTHORIZATION, authorization)
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        self.send(url, request, form.into()).await.map_err(|error| explain(url, &*error))
    }

    // No error quotes the answer, which may echo a token or a secret.
    async fn send(
        &self,
        url: &ProviderUrl,
        request: request::Builder,
        body: Bytes,
    ) -> Result<Object, BoxError> {
        let request = request
            .header(header::ACCEPT, "application/json, application/jwk-set+json")
            .header(header::USER_AGENT, USER_AGENT)
            .body(Full::new(body))?;
        let response = if url.is_https() {
            let make = || async { spawn_blocking(connect::tls).await?.map(pool) };
            self.https.get_or_try_init(make).await?.request(request).await?
        } else {
            self.loopback.request(request).await?
        };

        let status = response.status();
        if status != StatusCode::OK {
            let note =
                if status.is_redirection() { ", and redirects are not followed" } else { "" };
            return Err(format!("the answer was {status}{note}").into());
        }
        let body = match Limited::new(response.into_body(), MAX_ANSWER_BYTES).collect().await {
            Err(error) if error.is::<LengthLimitError>() => Err("the answer is over 1 MiB".into()),
            read => read,
        };
        serde_json::from_slice(&body?.to_bytes())
            .map_err(|_| "the answer is not a JSON object".into())
    }
}

fn pool<C: Connect + Clone>(connector: C) -> Pool<C> {
    legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .build(connector)
}

/// hyper's errors keep their cause, such as a refused connection, out of their own text.
fn explain(url: &ProviderUrl, error: &(dyn Error + 'static)) -> ProviderError {
    let causes = iter::successors(Some(error), |&error| error.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    ProviderError::new(format!("{url}: {}", causes.join(": ")))
}
