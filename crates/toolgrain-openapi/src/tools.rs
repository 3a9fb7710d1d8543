//! The selected operations as tools, before they are tied to a service.

use std::{collections::HashSet, fmt, sync::Arc, time::Duration};

use http::Method;
use serde_json::Value;
use toolgrain_core::{
    Args, Context, Group, Tool,
    plugin::{SchemaSet, warn},
};

use crate::{
    Api, ApiError, ApiService, Operation,
    backend::{Backend, BaseUrl, RequestSettings},
    call::Call,
    document::server::ServerUrl,
    plan::{Planned, Planner, Unplanned, names},
    reply::ReplySettings,
    request::siblings::Paths,
};

/// Hosts give up on a call after about a minute.
const TIMEOUT: Duration = Duration::from_secs(30);
/// About 16,000 tokens, which every host passes on to its model.
const MAX_RESULT_TEXT: usize = 64 << 10;

/// An operation that has become a tool.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Served {
    /// The tool's name.
    pub name: String,
    /// Its method and path, such as `GET /issues/{id}`.
    pub operation: String,
}

/// A selected operation that cannot be served.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Skipped {
    /// Its method and path. Only the path, if none of its operations could be read.
    pub operation: String,
    /// Why.
    pub reason: String,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Both may quote the document, which must not forge lines in a log.
        let line = format!("{}: {}", self.operation, self.reason);
        f.write_str(&line.replace(char::is_control, " "))
    }
}

/// The tools of an [`Api`], from [`Api::tools`].
///
/// The group that they become has a `timeout` of 30 s and a `max_result_text` of 64 KiB. Set others
/// on it, or on one tool.
#[must_use]
pub struct Tools {
    served: Vec<Served>,
    skipped: Vec<Skipped>,
    planned: Vec<(Operation, Planned)>,
    schemas: SchemaSet,
    paths: Paths,
    /// That of most operations, and the one that the user has set in its place.
    base_path: (String, Option<String>),
    requests: RequestSettings,
    replies: ReplySettings,
}

impl Tools {
    pub(crate) fn plan(api: Api) -> Result<Self, ApiError> {
        let selected: Vec<_> = api.operations.iter().filter(|it| it.is_selected).collect();
        let server = main_server(&api, &selected).clone();
        let (mut mistakes, mut skipped) = (api.mistakes.clone(), api.unreadable_paths.clone());
        let (mut planner, mut served, mut plans) = (Planner::new(&api), Vec::new(), Vec::new());
        for (operation, name) in selected.iter().zip(names::of_tools(&selected)) {
            let plan = check_host(operation, &server).and_then(|()| planner.plan(operation, &name));
            let operation = operation.to_string();
            plans.push(match plan {
                Ok(plan) => {
                    served.push(Served { name, operation });
                    Some(plan)
                }
                Err(Unplanned::Skipped(reason)) => {
                    skipped.push(Skipped { operation, reason });
                    None
                }
                Err(Unplanned::Mistake(mistake)) => {
                    mistakes.push(mistake);
                    None
                }
            });
        }
        if mistakes.is_empty() {
            mistakes = overall_mistakes(&api, &planner.withheld_names, &served, &skipped);
        }
        if !mistakes.is_empty() {
            return Err(ApiError::new(mistakes.join("; ")));
        }

        let (schemas, paths) = (planner.schemas.into_set(), Paths::of(&api.operations));
        let selected = api.operations.into_iter().filter(|it| it.is_selected);
        let planned = selected.zip(plans).filter_map(|(it, plan)| Some((it, plan?))).collect();
        let (base_path, requests, replies) =
            ((server.base_path, api.base_path), api.requests, api.replies);
        Ok(Self { served, skipped, planned, schemas, paths, base_path, requests, replies })
    }

    /// The operations that have become tools.
    pub fn served(&self) -> &[Served] {
        &self.served
    }

    /// The selected operations that have not.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// The path of the document's server, such as `/api/v3`. It is empty if there is none.
    pub fn base_path(&self) -> &str {
        &self.base_path.0
    }

    /// The tools, as requests to `app` with no network between. Only the layers of `app` run, so
    /// pass an [`AppLink`](crate::AppLink), which stands for the finished app.
    ///
    /// A request has its caller's `Host`, `Authorization` and `Cookie`, its `ConnectInfo`, and the
    /// [`VerifiedCaller`](toolgrain_core::VerifiedCaller).
    pub fn in_process(self, app: impl ApiService) -> Group {
        let (of_document, given) = &self.base_path;
        let base = BaseUrl::in_process(given.as_ref().unwrap_or(of_document));
        self.into_group(&base, Arc::new(app))
    }

    /// The tools, as requests through `client`, such as hyper's. The caller's token and cookies are
    /// never sent.
    ///
    /// `base_url` takes the place of the document's whole server URL, so it includes any base path.
    ///
    /// # Errors
    ///
    /// When `base_url` is no plain HTTP or HTTPS URL.
    pub fn remote(self, base_url: &str, client: impl ApiService) -> Result<Group, ApiError> {
        Ok(self.into_group(&BaseUrl::remote(base_url)?, Arc::new(client)))
    }

    pub(crate) fn with_skipped_logged(self) -> Self {
        self.skipped.iter().for_each(|it| warn(format_args!("an operation is no tool: {it}")));
        self
    }

    fn into_group(self, base: &BaseUrl, service: Arc<dyn ApiService>) -> Group {
        let backend = Arc::new(Backend::new(service, base, self.requests));
        let (paths, replies) = (Arc::new(self.paths), Arc::new(self.replies));
        let mut group = Group::new().timeout(TIMEOUT).max_result_text(MAX_RESULT_TEXT);
        for (Served { name, .. }, (operation, planned)) in self.served.into_iter().zip(self.planned)
        {
            let own_base_path = operation.server.as_ref().map(|it| it.base_path.as_str());
            let call = Arc::new(Call {
                route: planned.route,
                prefix: base.prefix(&self.base_path.0, own_base_path),
                has_output_schema: planned.output.is_some(),
                paths: paths.clone(),
                backend: backend.clone(),
                replies: replies.clone(),
            });
            let handler = move |context: Context, Args(arguments): Args<Value>| {
                call.clone().run(context, arguments)
            };
            let mut tool =
                Tool::in_set(name, planned.listed, (&self.schemas, planned.enforced), handler);
            tool = with_hints(tool, &operation.method).description(planned.description);
            tool = planned.title.into_iter().fold(tool, Tool::title);
            tool = planned.output.into_iter().fold(tool, Tool::output_schema);
            group = group.tool(
                operation.changes.to_tool.into_iter().fold(tool, |tool, change| change(tool)),
            );
        }
        group
    }
}

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tools")
            .field("served", &self.served)
            .field("skipped", &self.skipped)
            .finish_non_exhaustive()
    }
}

/// A POST may do anything, so it keeps the protocol's cautious defaults.
fn with_hints(tool: Tool, method: &Method) -> Tool {
    match *method {
        Method::GET | Method::HEAD | Method::OPTIONS => tool.read_only().idempotent(),
        Method::PUT | Method::DELETE => tool.destructive(true).idempotent(),
        Method::PATCH => tool.destructive(true),
        _ => tool,
    }
}

/// The document's server, unless none of the selected operations is there.
fn main_server<'a>(api: &'a Api, selected: &[&'a Operation]) -> &'a ServerUrl {
    let mut servers = selected.iter().map(|it| it.server.as_ref().unwrap_or(&api.server));
    match servers.clone().any(|server| server.host == api.server.host) {
        true => &api.server,
        false => servers.next().unwrap_or(&api.server),
    }
}

fn check_host(operation: &Operation, main: &ServerUrl) -> Result<(), Unplanned> {
    let host = operation.server.as_ref().map_or("", |server| &server.host);
    if host.is_empty() || main.host.is_empty() || host == main.host {
        return Ok(());
    }
    Err(format!("it is served at another host, {host}: select it in an `Api` of its own").into())
}

fn overall_mistakes(
    api: &Api,
    withheld_names: &HashSet<String>,
    served: &[Served],
    skipped: &[Skipped],
) -> Vec<String> {
    if served.is_empty() {
        return vec![match skipped.first() {
            Some(first) => format!("no selected operation can be served; the first is {first}"),
            None if api.operations.is_empty() => "the document has no operation".into(),
            None => {
                format!("none of the document's {} operations is selected", api.operations.len())
            }
        }];
    }
    let absent = api.withheld.iter().filter(|it| !withheld_names.contains(&it.name));
    let text =
        |name| format!("no selected operation has a parameter or field `{name}` to fix or hide");
    absent.map(|it| text(&it.name)).collect()
}
