//! From an operation to its tool's definition, and to the route that its calls take.

mod arguments;
mod body;
mod fields;
mod format;
pub(crate) mod names;
mod parameters;
mod responses;

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use http::Method;
use serde_json::Value;

use crate::{
    Api, Operation,
    document::{Document, parameter::Location},
    operation::Withheld,
    request::Route,
    schema::{Schemas, view::Direction},
    text::{json_size, shortened},
};
use arguments::Arguments;

/// For a definition's keys and hints, and for what its user adds: a prefix, an icon, `_meta`.
const SPARE_BYTES: usize = 400;
const MAX_TITLE_BYTES: usize = 120;
/// A description takes at most this part of a definition.
const DESCRIPTIONS_PART: usize = 4;

pub(crate) struct Planned {
    pub(crate) route: Route,
    pub(crate) title: Option<String>,
    pub(crate) description: String,
    /// As JSON text, which takes a tenth of the memory.
    pub(crate) listed: String,
    /// The index of the schema that is enforced.
    pub(crate) enforced: usize,
    pub(crate) output: Option<Value>,
}

pub(crate) struct Planner<'a> {
    api: &'a Api,
    document: &'a Document,
    pub(crate) schemas: Schemas<'a>,
    /// Where the document's security schemes put an API key.
    keys: Vec<(Location, String)>,
    /// By a body's schema, and whether its files are parts.
    fields: HashMap<(usize, bool), Rc<[fields::Field]>>,
    /// The names that `fix` or `hide` gave, and that some operation has.
    pub(crate) withheld_names: HashSet<String>,
}

/// What one operation keeps from the model.
struct Withholding<'a> {
    /// The operation's own come first.
    all: Vec<&'a Withheld>,
    /// The names that a parameter or a field has had.
    found: Vec<&'a str>,
}

impl<'a> Withholding<'a> {
    fn find(&mut self, is_named: impl Fn(&str) -> bool) -> Option<&'a Withheld> {
        let matching: Vec<_> = self.all.iter().copied().filter(|it| is_named(&it.name)).collect();
        self.found.extend(matching.iter().map(|it| it.name.as_str()));
        matching.first().copied()
    }

    fn names(&self) -> impl Iterator<Item = String> {
        self.all.iter().map(|it| it.name.clone())
    }
}

pub(crate) enum Unplanned {
    /// The document's fault.
    Skipped(String),
    /// The program's fault.
    Mistake(String),
}

impl From<String> for Unplanned {
    fn from(reason: String) -> Self {
        Self::Skipped(reason)
    }
}

impl<'a> Planner<'a> {
    pub(crate) fn new(api: &'a Api) -> Self {
        let document = &api.document;
        let (schemas, keys) = (Schemas::new(document), parameters::api_keys(document));
        Self {
            api,
            document,
            schemas,
            keys,
            fields: HashMap::new(),
            withheld_names: HashSet::new(),
        }
    }

    pub(crate) fn plan(
        &mut self,
        operation: &'a Operation,
        name: &str,
    ) -> Result<Planned, Unplanned> {
        if operation.method == Method::TRACE {
            return Err("TRACE would show the model the request's credentials".to_owned().into());
        }
        let own = &operation.changes.withheld;
        let all = own.iter().rev().chain(self.api.withheld.iter().rev()).collect();
        let (mut withholding, mut arguments) =
            (Withholding { all, found: Vec::new() }, Arguments::default());
        let route = self.route(operation, &mut withholding, &mut arguments);
        self.withheld_names.extend(withholding.found.iter().map(|name| (*name).to_owned()));
        let route = route?;
        if let Some(absent) = own.iter().find(|it| !withholding.found.contains(&it.name.as_str())) {
            let text =
                format!("`{operation}` has no parameter or field `{}` to fix or hide", absent.name);
            return Err(Unplanned::Mistake(text));
        }

        let max_bytes = self.api.max_definition_bytes;
        let title = operation.summary.as_ref().filter(|_| operation.changes.description.is_none());
        let title = title
            .map(|it| it.trim())
            .filter(|it| it.len() <= MAX_TITLE_BYTES && !it.contains('\n'));
        let description = describe(operation, max_bytes / DESCRIPTIONS_PART);
        // The oldest revisions have the title twice.
        let mut room =
            max_bytes.saturating_sub(SPARE_BYTES + json_size(&(name, title, title, &description)));
        let output = match operation.changes.has_output_schema {
            true => self.output_schema(operation, room / 3)?,
            false => None,
        };
        room -= output.as_ref().map_or(0, json_size);
        let enforced = arguments.into_schema();
        let listed = self.schemas.listed(&enforced, Direction::Request, room).ok_or_else(|| {
            format!("its arguments alone take more than `max_definition_bytes`, {max_bytes}")
        })?;
        let (title, enforced) = (title.map(str::to_owned), self.schemas.add(enforced));
        Ok(Planned { route, title, description, listed: listed.to_string(), enforced, output })
    }

    fn route(
        &mut self,
        operation: &Operation,
        withholding: &mut Withholding<'_>,
        arguments: &mut Arguments,
    ) -> Result<Route, String> {
        let mut route = self.parameters(operation, withholding, arguments)?;
        route.body = self.body(operation, withholding, arguments)?;
        route.accept = self.accept(operation);
        Ok(route)
    }
}

fn describe(operation: &Operation, max_bytes: usize) -> String {
    if let Some(given) = &operation.changes.description {
        return given.clone();
    }
    let [summary, details] =
        [&operation.summary, &operation.description].map(|it| it.as_deref().map(str::trim));
    let text = match (summary, details) {
        (Some(summary), Some(details)) if !details.starts_with(summary) => {
            format!("{summary}\n\n{details}")
        }
        _ => details.or(summary).map_or_else(|| operation.to_string(), str::to_owned),
    };
    let warning = if operation.is_deprecated { "Deprecated. " } else { "" };
    format!("{warning}{}", shortened(&text, max_bytes))
}
