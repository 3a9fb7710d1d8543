//! Who may read a URI. Its best match among all definitions decides, whichever handler reads it.

use std::{collections::BTreeMap, sync::Arc};

use super::{ResourceEntry, index::ResourceIndex};
use crate::{
    call::request::Request,
    protocol::{error::ProtocolError, uri::Uri},
};

/// Where one caller's read of a URI goes.
#[derive(Default)]
pub(super) struct Route<'i> {
    /// The best of the definitions that the URI fits and the caller sees.
    pub(super) chosen: Option<&'i Arc<ResourceEntry>>,
    /// The other definitions that the URI falls under, whose rules hold too.
    pub(super) guards: Vec<&'i Arc<ResourceEntry>>,
}

impl<'i> Route<'i> {
    pub(super) fn to(chosen: &'i Arc<ResourceEntry>) -> Self {
        Self { chosen: Some(chosen), guards: Vec::new() }
    }

    /// Checks the caller against each definition that it sees, so a refusal tells of no other.
    pub(super) fn permit(&self, request: &Request) -> Result<(), ProtocolError> {
        let seen = self.guards.iter().filter(|guard| request.sees(&guard.entry));
        seen.chain(&self.chosen).try_for_each(|resource| request.permit(&resource.entry))
    }

    /// Whether the URI belongs to a definition that is hidden from the caller.
    pub(super) fn is_hidden(&self, request: &Request) -> bool {
        self.guards.iter().any(|guard| {
            !request.sees(&guard.entry)
                && !self.chosen.is_some_and(|chosen| is_counterpart(chosen, guard))
        })
    }
}

/// Whether `chosen` serves other callers in place of `hidden`, as one tenant's template does for
/// another's: it is as specific, and has the very same paths or a visibility rule of its own.
fn is_counterpart(chosen: &ResourceEntry, hidden: &ResourceEntry) -> bool {
    hidden.is_template
        && chosen.template.rank == hidden.template.rank
        && (chosen.template.path.source == hidden.template.path.source
            || chosen.entry.access.has_rule_beyond(&hidden.entry.access))
}

/// Whether a template that ranks below `chosen` guards a URI that both fit. Only a template that
/// lies inside a guard is an exception to it: `{+path}.json` is none to `hr/{+path}`.
pub(super) fn still_guards(lower: &ResourceEntry, chosen: &ResourceEntry) -> bool {
    let lies_inside = || {
        let sample = chosen.template.expand(|_| None);
        Uri::parse(&sample).is_ok_and(|sample| lower.template.path.matches(&sample.path))
    };
    // Fixed text in a query can rank a template above one that says more of the path.
    lower.template.path_rank < chosen.template.path_rank
        || (asks_more(lower, chosen) && !lies_inside())
}

/// Whether a caller who may read `other` can be refused `resource`.
pub(super) fn asks_more(resource: &ResourceEntry, other: &ResourceEntry) -> bool {
    let (access, lesser) = (&resource.entry.access, &other.entry.access);
    (lesser.is_public && !access.is_public)
        || access.scopes.iter().any(|scope| !lesser.scopes.contains(scope))
        || access.has_rule_beyond(lesser)
}

impl ResourceIndex {
    /// Whether a listing or a completion may name `uri` to this caller.
    pub(super) fn may_show(&self, uri: &str, request: &Request) -> bool {
        request.guard().is_none()
            || Uri::parse(uri).is_ok_and(|uri| {
                let route = self.route(&uri, request);
                route.permit(request).is_ok() && !route.is_hidden(request)
            })
    }

    /// Whether a completion may suggest `value` for the variable `name`, beside the `others`.
    pub(crate) fn may_suggest(
        &self,
        resource: &ResourceEntry,
        (name, value): (&str, &str),
        others: &BTreeMap<String, String>,
        request: &Request,
    ) -> bool {
        let text = resource.template.expand(|variable| {
            if variable == name { Some(value) } else { others.get(variable).map(String::as_str) }
        });
        // The completer may have taken a misspelled variable for a guarded value.
        let values = Uri::parse(&text).and_then(|uri| resource.template.read(&uri));
        values.is_ok_and(|values| resource.variables.typed(&values).is_ok())
            && self.may_show(&text, request)
    }
}
