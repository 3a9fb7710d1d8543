//! Which parameters the model sets, and under which names.

use http::HeaderName;
use serde_json::json;

use super::{Planner, Withholding, arguments::Arguments};
use crate::{
    Operation,
    document::{
        Document,
        parameter::{Location, Parameter, Style},
    },
    request::{Binding, Route, Source, path::Template},
};

/// Credentials, the headers of a connection or a proxy, those that we write, and those by which a
/// server lets a request stand for another.
const RESERVED_HEADERS: [&str; 26] = [
    "accept",
    "accept-encoding",
    "authorization",
    "cf-connecting-ip",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "cookie",
    "expect",
    "forwarded",
    "host",
    "keep-alive",
    "origin",
    "te",
    "trailer",
    "transfer-encoding",
    "true-client-ip",
    "upgrade",
    "via",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-real-ip",
    "x-rewrite-url",
];
const RESERVED_HEADER_PREFIXES: [&str; 2] = ["proxy-", "x-forwarded-"];

pub(super) fn api_keys(document: &Document) -> Vec<(Location, String)> {
    let Ok(schemes) = document.target("#/components/securitySchemes") else { return Vec::new() };
    let key = |(_, scheme)| {
        let scheme = document.resolved(scheme).ok()?;
        Some((Location::read(&scheme.text("in")?)?, scheme.text("name")?))
    };
    document.object(Some(schemes)).members().filter_map(key).collect()
}

impl Planner<'_> {
    /// A route with no body yet.
    pub(super) fn parameters(
        &mut self,
        operation: &Operation,
        withholding: &mut Withholding<'_>,
        arguments: &mut Arguments,
    ) -> Result<Route, String> {
        let mut declared = Parameter::read_all(self.document, operation.parameters)?;
        let path = Template::parse(&operation.path_with_braces(self.document))?;
        fit_to_path(&mut declared, &path);
        let places = declared.iter().map(|it| (it.location, &it.name));
        let places = places.chain(self.keys.iter().map(|(location, name)| (*location, name)));
        let in_pairs = places.filter(|it| matches!(it.0, Location::Query | Location::Cookie));
        let reserved = in_pairs.map(|it| it.1.clone()).chain(withholding.names()).collect();
        let mut route = Route::new(operation.method.clone(), path, reserved);

        let mut chosen = Vec::new();
        for parameter in declared {
            let is_header = parameter.location == Location::Header;
            if is_header && HeaderName::try_from(&parameter.name).is_err() {
                return Err(format!("{:?} is no header's name", parameter.name));
            }
            match withholding.find(|name| parameter.is_named(name)).map(|it| &it.value) {
                Some(Some(value)) => {
                    route.parameters.push(Binding::new(parameter, Source::Fixed(value.clone())))
                }
                Some(None) if parameter.location == Location::Path => {
                    return Err(format!(
                        "`{}` is in its path, so it can be fixed but not hidden",
                        parameter.name
                    ));
                }
                None if !self.is_reserved(&parameter) => chosen.push(parameter),
                _ => {}
            }
        }
        let wanted: Vec<_> =
            chosen.iter().map(|it| (it.name.as_str(), it.location.name())).collect();
        for (name, mut parameter) in arguments.names.choose(&wanted).into_iter().zip(chosen) {
            let mut schema = match parameter.schema {
                None if !parameter.style.is_json => self.schemas.add(json!({ "type": "string" })),
                schema => self.schemas.load(schema)?,
            };
            if parameter.is_required && !parameter.style.is_json {
                schema = self.without_null(schema);
            }
            arguments.add(&name, schema, parameter.description.take(), parameter.is_required);
            route.parameters.push(Binding::new(parameter, Source::Argument(name)));
        }
        Ok(route)
    }

    fn is_reserved(&self, parameter: &Parameter) -> bool {
        let is_key = |(location, name): &(Location, String)| {
            *location == parameter.location && parameter.is_named(name)
        };
        let is_reserved_header = || {
            // Many servers read `_` as `-`.
            let name = parameter.name.to_ascii_lowercase().replace('_', "-");
            RESERVED_HEADERS.contains(&name.as_str())
                || RESERVED_HEADER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                || self.api.requests.sets_header(&name)
        };
        self.keys.iter().any(is_key)
            || (parameter.location == Location::Header && is_reserved_header())
    }

    /// A URL has no way to say `null`, so a required parameter cannot be it.
    fn without_null(&mut self, index: usize) -> usize {
        let mut types = self.schemas.view([self.schemas.get(index)]).types();
        if !types.contains(&"null") || types.len() == 1 {
            return index;
        }
        types.retain(|name| *name != "null");
        let mut schema = crate::schema::reference(index);
        schema["type"] = json!(types);
        self.schemas.add(schema)
    }
}

/// Documents leave a path's variables undeclared, and declare some that it does not have. Where the
/// path has a query, that has the last word.
fn fit_to_path(declared: &mut Vec<Parameter>, path: &Template) {
    for (name, variable) in &path.query_variables {
        match declared.iter_mut().find(|it| it.location <= Location::Query && it.name == *variable)
        {
            Some(found) if found.location == Location::Query && name == variable => {}
            Some(found) => {
                *found = Parameter {
                    schema: found.schema,
                    description: found.description.take(),
                    ..undeclared(name, Location::Query)
                };
            }
            None => declared.push(undeclared(name, Location::Query)),
        }
    }
    declared.retain(|it| match it.location {
        Location::Path => path.variables().any(|name| name == it.name),
        Location::Query => path.query.names().all(|name| name != it.name),
        _ => true,
    });
    for name in path.variables() {
        if !declared.iter().any(|it| it.location == Location::Path && it.name == name) {
            declared.push(undeclared(name, Location::Path));
        }
    }
    // Where two share a name, the one in the path keeps it.
    declared.sort_by_key(|it| it.location);
}

fn undeclared(name: &str, location: Location) -> Parameter {
    let (name, style) = (name.to_owned(), Style::default_in(location));
    Parameter { name, location, style, schema: None, description: None, is_required: true }
}
