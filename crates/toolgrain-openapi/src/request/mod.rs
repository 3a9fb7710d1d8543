//! From a call's arguments to its request.

pub(crate) mod body;
pub(crate) mod file;
mod multipart;
pub(crate) mod pairs;
pub(crate) mod path;
pub(crate) mod siblings;
pub(crate) mod style;

use std::{borrow::Cow, collections::BTreeMap};

use axum::body::Body;
use bytes::Bytes;
use http::{
    Extensions, HeaderMap, HeaderName, HeaderValue, Method, Request,
    header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, COOKIE},
};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};
use toolgrain_core::{Context, ToolError};

use crate::{
    document::parameter::{Location, Parameter, Style},
    operation::FixedValue,
};
use pairs::Pairs;

/// The members of an object, as they were written. JSON is passed on as it is, with every digit.
type Arguments<'a> = BTreeMap<String, &'a RawValue>;

/// Where a value comes from.
pub(crate) enum Source {
    Argument(String),
    Fixed(FixedValue),
}

impl Source {
    fn take<'a>(
        &self,
        arguments: &mut Arguments<'a>,
        context: &Context,
    ) -> Result<Option<Cow<'a, RawValue>>, ToolError> {
        Ok(match self {
            Self::Argument(name) => arguments.remove(name).map(Cow::Borrowed),
            Self::Fixed(value) => Some(Cow::Owned(to_raw_value(&value(context)?)?)),
        })
    }
}

fn refuse(argument: &str, why: &str) -> ToolError {
    ToolError::new(format!("Nothing was sent: `{argument}` {why}."))
}

/// A parameter, and where its value comes from.
pub(crate) struct Binding {
    name: String,
    location: Location,
    style: Style,
    source: Source,
}

impl Binding {
    pub(crate) fn new(Parameter { name, location, style, .. }: Parameter, source: Source) -> Self {
        Self { name, location, style, source }
    }

    fn is_models(&self) -> bool {
        matches!(self.source, Source::Argument(_))
    }

    /// The error for a value that cannot be sent. The model can do nothing about a fixed one.
    fn refuse(&self, why: &str) -> ToolError {
        match &self.source {
            Source::Argument(name) => refuse(name, why),
            Source::Fixed(_) => format!("the fixed value of `{}` {why}", self.name).into(),
        }
    }
}

/// How an operation's requests are made.
pub(crate) struct Route {
    pub(crate) method: Method,
    path: path::Template,
    pub(crate) parameters: Vec<Binding>,
    /// The names in a query or a cookie that no key of an object may stand in for.
    reserved: Vec<String>,
    pub(crate) body: Option<body::Body>,
    pub(crate) accept: Option<HeaderValue>,
}

/// A request that has yet to get its credentials.
pub(crate) struct Draft {
    method: Method,
    path: String,
    pub(crate) query: Pairs,
    pub(crate) cookies: Pairs,
    pub(crate) headers: HeaderMap,
    pub(crate) extensions: Extensions,
    body: Option<(HeaderValue, Bytes)>,
}

impl Route {
    pub(crate) fn new(method: Method, path: path::Template, mut reserved: Vec<String>) -> Self {
        reserved.extend(path.query.names().map(Into::into));
        Self { method, path, parameters: Vec::new(), reserved, body: None, accept: None }
    }

    pub(crate) fn may_reach_other(&self, paths: &siblings::Paths) -> bool {
        paths.has_rivals(&self.method, &self.path)
    }

    /// The call's arguments fit the tool's schema.
    pub(crate) fn draft(
        &self,
        context: &Context,
        paths: Option<&siblings::Paths>,
    ) -> Result<Draft, ToolError> {
        let mut arguments: Arguments<'_> = serde_json::from_slice(context.argument_text())?;
        let (mut query, mut cookies) = (self.path.query.clone(), Pairs::default());
        let (mut headers, mut in_path) = (HeaderMap::with_capacity(8), Vec::new());
        headers.insert(ACCEPT, self.accept.clone().unwrap_or(HeaderValue::from_static("*/*")));
        for binding @ Binding { name, location, style, source } in &self.parameters {
            let value = match source.take(&mut arguments, context)? {
                Some(json) if style.is_json => Value::String(json.get().into()),
                Some(json) if json.get() != "null" => serde_json::from_str(json.get())?,
                _ => continue,
            };
            let written = match location {
                Location::Path => {
                    style::in_path(name, &value, *style).map(|it| in_path.push((binding, it)))
                }
                Location::Query => query.add(name, &value, *style, &self.reserved),
                Location::Cookie => cookies.add(name, &value, *style, &self.reserved),
                Location::Header => style::in_header(&value, *style).map(|value| {
                    headers.extend(HeaderName::try_from(name).map(|name| (name, value)));
                }),
            };
            written.map_err(|why| binding.refuse(&why))?;
        }
        let path = self.path.fill(&in_path, &self.method, paths)?;
        let body =
            self.body.as_ref().map(|body| body.write(arguments, context)).transpose()?.flatten();
        let (method, extensions) = (self.method.clone(), Extensions::new());
        Ok(Draft { method, path, query, cookies, headers, extensions, body })
    }
}

impl Draft {
    /// `prefix` is all of the URL before the operation's path.
    pub(crate) fn into_request(self, prefix: &str) -> Result<Request<Body>, ToolError> {
        let Self { method, path, query, cookies, mut headers, extensions, body } = self;
        let mark = if query.is_empty() { "" } else { "?" };
        let url = [prefix, &path, mark, &query.join("&")].concat();
        if !cookies.is_empty() {
            headers.insert(COOKIE, with_cookies(&headers, cookies)?);
        }
        let (content_type, body) = body.unzip();
        headers.extend(content_type.map(|it| (CONTENT_TYPE, it)));
        // Some servers refuse a POST of no stated length, even an empty one.
        if body.is_some() || matches!(method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(CONTENT_LENGTH, body.as_ref().map_or(0, Bytes::len).into());
        }
        let mut request = Request::new(body.map_or_else(Body::empty, Body::from));
        *request.uri_mut() = url.try_into().map_err(|cause| {
            ToolError::new(format!("Nothing was sent: the request's URL is invalid ({cause})."))
        })?;
        (*request.method_mut(), *request.headers_mut(), *request.extensions_mut()) =
            (method, headers, extensions);
        Ok(request)
    }
}

/// The cookies that are credentials, and then the model's that have other names.
fn with_cookies(headers: &HeaderMap, mut chosen: Pairs) -> Result<HeaderValue, ToolError> {
    let mut all: Vec<_> = headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes).collect();
    for cookie in all.iter().flat_map(|list| list.split(|byte| *byte == b';')) {
        let name = cookie.split(|byte| *byte == b'=').next().unwrap_or_default();
        chosen.remove(&String::from_utf8_lossy(name.trim_ascii()));
    }
    let chosen = chosen.join("; ");
    all.extend(Some(chosen.as_bytes()).filter(|it| !it.is_empty()));
    let mut value = HeaderValue::try_from(all.join(&b"; "[..]))?;
    value.set_sensitive(true);
    Ok(value)
}
