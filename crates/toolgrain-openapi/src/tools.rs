//! The selected operations as tools, before they are tied to a service.

use std::{
    collections::{BTreeSet, HashSet},
    fmt,
    sync::Arc,
    time::Duration,
};

use http::Method;
use toolgrain_core::{
    Context, Group, Tool,
    plugin::{SchemaSet, warn},
};

use crate::{
    Api, ApiError, ApiService, Operation,
    backend::{Backend, BaseUrl, RequestSettings},
    exchange::Exchange,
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

/// The tools of an [`Api`], from [`Api::tools`] or [`Api::remote_tools`].
#[must_use]
pub struct Tools {
    served: Vec<Served>,
    skipped: Vec<Skipped>,
    /// Each with all of its URL before its path.
    planned: Vec<(Operation, (Planned, String))>,
    schemas: SchemaSet,
    paths: Paths,
    base: BaseUrl,
    requests: RequestSettings,
    replies: ReplySettings,
}

impl Tools {
    pub(crate) fn plan(api: Api, base: BaseUrl) -> Result<Self, ApiError> {
        let selected: Vec<_> = api.operations.iter().filter(|it| it.is_selected).collect();
        let (mut mistakes, mut skipped) = (api.mistakes.clone(), api.unreadable_paths.clone());
        let (mut planner, mut served, mut plans) = (Planner::new(&api), Vec::new(), Vec::new());
        for (operation, name) in selected.iter().zip(names::of_tools(&selected)) {
            let prefix = base.prefix(&api, operation).map_err(Unplanned::Skipped);
            let plan = prefix.and_then(|prefix| Ok((planner.plan(operation, &name)?, prefix)));
            let operation = operation.to_string();
            match &plan {
                Ok(_) => served.push(Served { name, operation }),
                Err(Unplanned::Skipped(reason)) => {
                    skipped.push(Skipped { operation, reason: reason.clone() })
                }
                Err(Unplanned::Mistake(mistake)) => mistakes.push(mistake.clone()),
            }
            plans.push(plan.ok());
        }
        if mistakes.is_empty() {
            mistakes = overall_mistakes(&api, &planner.withheld_names, &served, &skipped);
        }
        if !mistakes.is_empty() {
            return Err(ApiError::new(mistakes.join("; ")));
        }

        let (schemas, mut paths) = (planner.schemas.into_set(), Paths::default());
        let mut plans_of_selected = plans.iter();
        for operation in &api.operations {
            match operation.is_selected.then(|| plans_of_selected.next()).flatten() {
                Some(Some((planned, _))) => paths.add_route(&planned.route),
                _ => paths.add_unserved(operation, &api.document),
            }
        }
        let Api { operations, requests, replies, .. } = api;
        let selected = operations.into_iter().filter(|it| it.is_selected);
        let planned = selected.zip(plans).filter_map(|(it, plan)| Some((it, plan?))).collect();
        Ok(Self { served, skipped, planned, schemas, paths, base, requests, replies })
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
        &self.base.replaced.base_path
    }

    /// The tools, as requests to `service`: the app, or for a remote API a client.
    ///
    /// The group has a `timeout` of 30 s and a `max_result_text` of 64 KiB. Set others on it, or on one
    /// tool.
    pub fn into_group(self, service: impl ApiService) -> Group {
        self.into_group_of(Arc::new(service))
    }

    pub(crate) fn with_skipped_logged(self) -> Self {
        self.skipped.iter().for_each(|it| warn(format_args!("an operation is no tool: {it}")));
        self
    }

    fn into_group_of(self, service: Arc<dyn ApiService>) -> Group {
        let backend = Arc::new(Backend::new(service, &self.base, self.requests));
        let (paths, replies) = (Arc::new(self.paths), Arc::new(self.replies));
        let mut group = Group::new().timeout(TIMEOUT).max_result_text(MAX_RESULT_TEXT);
        for (served, (operation, (planned, prefix))) in self.served.into_iter().zip(self.planned) {
            let exchange = Arc::new(Exchange {
                paths: planned.route.may_reach_other(&paths).then(|| paths.clone()),
                route: planned.route,
                prefix,
                has_output_schema: planned.output.is_some(),
                backend: backend.clone(),
                replies: replies.clone(),
            });
            let handler = move |context: Context| exchange.clone().run(context);
            let enforced = (&self.schemas, planned.enforced);
            let mut tool = Tool::in_set(served.name, planned.listed, enforced, handler);
            tool = with_hints(tool, &operation.method).description(planned.description);
            tool = planned.title.into_iter().fold(tool, Tool::title);
            tool = planned.output.into_iter().fold(tool, Tool::output_schema);
            tool = operation.changes.to_tool.into_iter().fold(tool, |tool, change| change(tool));
            group = group.tool(tool);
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
                let tags: BTreeSet<_> = api.operations.iter().flat_map(Operation::tags).collect();
                format!("no operation is selected: call `select`; the document's tags are {tags:?}")
            }
        }];
    }
    let absent = api.withheld.iter().filter(|it| !withheld_names.contains(&it.name));
    let text =
        |name| format!("no selected operation has a parameter or field `{name}` to fix or hide");
    absent.map(|it| text(&it.name)).collect()
}
